"""The work list: the judged units in order, with their reasons, a summary and the notices."""

from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd

from rulfront.features.deviations import FEWEST_PEERS
from rulfront.fleet.fleet import Fleet
from rulfront.ingest.current import Current
from rulfront.ingest.derived import nearest_limits
from rulfront.ingest.layout import LIMIT_SIGNAL
from rulfront.metrics import HEALTH_CLASSES, Scale
from rulfront.monitoring.reasons import alert_reasons
from rulfront.notices import Notice, Severity, is_confirmed, notice
from rulfront.predictors.blend import FittedBlend, Part
from rulfront.survival.evidence import fewest_for_interval
from rulfront.worklist.actions import ACTIONS, standing_out
from rulfront.worklist.alerts import is_quiet, silences
from rulfront.worklist.assessment import Assessment, PredictOptions
from rulfront.worklist.due import due_columns
from rulfront.worklist.jobs import best_jobs
from rulfront.worklist.model.file import Card, LoadedModel
from rulfront.worklist.reasons import reasons
from rulfront.worklist.resemblance import resemblances, similarity_members
from rulfront.worklist.spares import chance_of_spare, counts
from rulfront.worklist.states import LifeStates

# A tenth of the units are expected past `seldom_older`. This share of at least this many shows an older fleet.
_MANY_OLDER, _ENOUGH_UNITS = 0.35, 10
# Reasons are sought for forecasts under this share of the cap, and each takes several more forecasts.
_SHORTENED, _MOST_EXPLAINED = 0.99, 500
_WHOLE_FLEET, _FAR_SICKER = 100, 4
_WARNED_OF = (Severity.CAUTION, Severity.QUESTION)
# A confirmed question is dropped, unless the list is the poorer for its answer.
_STILL_TOLD = ("stale-log", "alarms-lacking")


def work_list(
    model: LoadedModel,
    assessment: Assessment,
    current: Current,
    asked: PredictOptions,
    words: Callable[[Notice], str] = str,
) -> pd.DataFrame:
    """Its `attrs` hold the notices, in the front end's `words`, and the summary."""
    fleet, owner, horizon = assessment.fleet, assessment.owner, asked.horizon_for(model.card)
    place = _places(model, assessment, horizon)
    frame, omitted = _table(model, assessment, place)
    frame = frame.iloc[np.lexsort((assessment.steps, place[owner]))].reset_index(drop=True)
    chances = assessment.forecasts.chance[assessment.latest][assessment.counted]
    noticed = [
        *(
            found
            for found in current.notices
            if found.code in _STILL_TOLD or not is_confirmed(found, current.confirmed)
        ),
        *_notices(model, fleet, horizon, asked.level),
        *omitted,
        *_drift(model, chances, horizon),
        *_shared_alerts(assessment.in_alert[assessment.latest][assessment.counted]),
    ]
    noticed += _about_the_date(model.card, assessment, current)
    if asked.jobs is not None:
        frame, left_over = best_jobs(frame, asked.jobs, model.card, current.assets)
        noticed += left_over
    frame.attrs["notices"] = [f"Warning: {words(n)}" if n.severity in _WARNED_OF else words(n) for n in noticed]
    frame.attrs["summary"] = _summary(model, assessment, current, asked)
    return frame


def _places(model: LoadedModel, assessment: Assessment, horizon: float) -> np.ndarray:
    """Each unit's place in the list. A quiet unit comes no later than just behind those known to be at risk."""
    latest = assessment.latest
    action, quiet = assessment.action[latest], assessment.quiet[latest]
    # Rounding must not order the units that tie.
    rul = assessment.forecasts.rul[latest].astype(np.float32)
    at_risk = (action <= ACTIONS.index("plan")) & (rul <= Scale(model.card.cap).critical)
    at_risk |= standing_out(model, assessment.forecasts.curves.take(latest), horizon)
    ranked_as = np.where(quiet, np.minimum(rul, rul[at_risk & ~quiet].max(initial=0)), rul)
    can_wait = action != ACTIONS.index("replace")
    needs_no_look = (action > ACTIONS.index("inspect")) & ~quiet
    return np.lexsort((rul, quiet, ranked_as, needs_no_look, can_wait, assessment.fleet.failed)).argsort()


def _table(model: LoadedModel, assessment: Assessment, place: np.ndarray) -> tuple[pd.DataFrame, list[Notice]]:
    card = model.card
    fleet = assessment.fleet
    owner = assessment.owner
    latest = assessment.latest
    forecasts = assessment.forecasts
    explained, omitted = _most_urgent(assessment, place, card.cap)
    explanations = _explanations(model, assessment.states, explained)
    for position in np.flatnonzero(assessment.quiet[latest]).tolist():
        explanations["reasons"][position] = explanations["reasons"][position].replace(" (now ", " (last ")
    alerted = assessment.in_alert & (assessment.action == ACTIONS.index("inspect"))
    for position in np.flatnonzero(alerted[latest]).tolist():
        assert model.usual.normal is not None
        ratio, shift = assessment.states.by_life["alert"][position]
        alert = alert_reasons(model.usual.normal, ratio, shift, [*fleet.settings, *fleet.sensors])
        explanations["reasons"][position] = "; ".join(filter(None, [alert, explanations["reasons"][position]]))
    columns = {
        "unit": fleet.list_names["unit"][owner],
        "time": card.layout.shown_time(fleet.times(assessment.steps)),
        "rul": forecasts.rul,
        "rul_low": forecasts.low,
        "rul_high": assessment.high,
        "p_fail": forecasts.chance,
        "health": np.array(HEALTH_CLASSES, object)[Scale(card.cap).health(forecasts.rul)],
        "action": np.array(ACTIONS, object)[assessment.action],
        "warnings": np.where(latest, assessment.warnings[owner], ""),
        "at_least": assessment.at_least,
        "component": fleet.list_names["component"][owner],
        **due_columns(assessment.now, assessment.wait, card.lead_time, card.layout),
        **{name: np.where(latest, texts[owner], "") for name, texts in explanations.items()},
        "quiet": assessment.quiet,
    }
    return pd.DataFrame(columns), omitted


def _summary(model: LoadedModel, assessment: Assessment, current: Current, asked: PredictOptions) -> dict[str, Any]:
    as_of = current.as_of
    card, fleet, horizon = model.card, assessment.fleet, asked.horizon_for(model.card)
    forecasts = assessment.forecasts
    in_service = assessment.latest & ~forecasts.has_failed & ~assessment.silent
    failing = forecasts.chance[in_service]
    spare = chance_of_spare(model, forecasts.curves, forecasts.chance, assessment.action, forecasts.age, horizon)[
        in_service
    ]
    parts = fleet.list_names["component"][assessment.counted]
    quiet = assessment.quiet[in_service]
    evidence = model.calibration.failures, asked.level
    return {
        "dataset": card.dataset,
        "as_of": None if as_of is None else card.layout.shown_time(np.array([as_of])).tolist()[0],
        "time_unit": card.layout.time_unit,
        "horizon": horizon,
        "level": asked.level,
        "cap": card.cap,
        "lead_time": card.lead_time,
        "actions": {name: int((assessment.action[assessment.latest] == i).sum()) for i, name in enumerate(ACTIONS)},
        "quiet": int(assessment.quiet.sum()),
        "silent": int(assessment.silent.sum()),
        "feed_stopped": current.feed_stopped,
        **counts(failing, spare, quiet, *evidence),
        "components": {
            part: counts(failing[parts == part], spare[parts == part], quiet[parts == part], *evidence)
            for part in card.layout.component_logs
        },
    }


def _about_the_date(card: Card, assessment: Assessment, current: Current) -> list[Notice]:
    found, as_of, quiet = [], current.as_of, assessment.quiet & ~assessment.silent
    if quiet.any():
        expected = float(assessment.forecasts.chance[quiet].sum())
        found.append(notice("quiet-units", count=int(quiet.sum()), expected=expected))
    if assessment.silent.any():
        found.append(notice("silent-units", units=assessment.fleet.ids[assessment.owner[assessment.silent]].tolist()))
    unread = assessment.fleet.failed & is_quiet(silences(assessment.fleet, current), card)
    if card.layout.logs and card.layout.longest_outage is None and card.layout.date_unit and unread.any():
        found.append(notice("failed-and-unread", units=assessment.fleet.ids[unread].tolist()))
    if as_of is not None and card.trained_until is not None and card.trained_until > as_of + card.usual_step / 2:
        found.append(
            notice("trained-on-later-rows", until=card.layout.shown_time(np.array([card.trained_until])).tolist()[0])
        )
    return found


def _most_urgent(assessment: Assessment, place: np.ndarray, cap: float) -> tuple[np.ndarray, list[Notice]]:
    """The positions of the units to explain: those whose forecasts are short at all, as far as the limit allows."""
    order = np.lexsort((place, assessment.quiet[assessment.latest]))
    worth_it = (assessment.states.by_step["rul"][assessment.steps] < _SHORTENED * cap) | (
        assessment.action <= ACTIONS.index("inspect")
    )
    short = order[worth_it[assessment.latest][order]]
    omitted = [notice("reasons-limited", units=_MOST_EXPLAINED)] if len(short) > _MOST_EXPLAINED else []
    return short[:_MOST_EXPLAINED], omitted


def _explanations(model: LoadedModel, states: LifeStates, explained: np.ndarray) -> dict[str, np.ndarray]:
    """The columns of text, with a cell for every unit."""
    similar = similarity_members(model.members)
    columns = {
        name: np.full(len(states.fleet), "", object) for name in (["reasons", "resembles"] if similar else ["reasons"])
    }
    if not len(explained):
        return columns
    units = states.outlines(explained)
    # A model that is not shown to gain from the sensors would give noise for reasons.
    if model.curves or not any(found.code.endswith("no-better-than-age") for found in model.card.notices):
        # The runs of a method agree on what they go by, so one speaks for all.
        speakers = {id(runs[0]): runs[0] for runs in (model.members, *model.curves)}.values()
        mean = FittedBlend([Part(speaker.kind, 1 / len(speakers), speaker) for speaker in speakers])
        columns["reasons"][explained] = reasons(mean, model.usual, units, model.card.cap, model.card.layout)
    if model.card.layout.has_limit_signal:
        named = zip(columns["reasons"][explained], nearest_limits(units, model.card.layout), strict=True)
        columns["reasons"][explained] = [
            text.replace(LIMIT_SIGNAL, f"{signal}'s {LIMIT_SIGNAL}") for text, signal in named
        ]
    if similar:
        columns["resembles"][explained] = resemblances(similar, units)
    return columns


def _notices(model: LoadedModel, fleet: Fleet, horizon: float, level: float) -> list[Notice]:
    card, calibration, percent = model.card, model.calibration, 100 * level
    found = [notice("work-list-units", time_unit=card.layout.time_unit, percent=percent, horizon=horizon, cap=card.cap)]
    found += card.notices
    if card.seldom_older is not None and (running := ~fleet.failed & fleet.age_known).sum() >= _ENOUGH_UNITS:
        older = float(np.mean(fleet.ends[running] > card.seldom_older))
        if older >= _MANY_OLDER:
            found.append(notice("older-than-training", share=older, age=card.seldom_older))
    if calibration.pool is None and horizon > calibration.reach:
        found.append(notice("horizon-past-follow-up", reach=calibration.reach, horizon=horizon))
    if not (calibration.supports(level) or card.imagined):
        needed = fewest_for_interval(level)
        found.append(notice("level-unsupported", failures=card.failures, percent=percent, needed=needed))
    return found


def _shared_alerts(in_alert: np.ndarray) -> list[Notice]:
    """Readings cannot tell a fault that units share from a change of weather or of use, so each keeps its alert."""
    if len(in_alert) < FEWEST_PEERS or in_alert.mean() <= 0.5:
        return []
    return [notice("alerts-shared", count=int(in_alert.sum()))]


def _drift(model: LoadedModel, chances: np.ndarray, horizon: float) -> list[Notice]:
    """A whole fleet that looks far sicker than it was in training is more likely misread."""
    usual = model.calibration.usual_chance(horizon) * len(chances)
    if model.card.imagined or len(chances) < _WHOLE_FLEET or chances.sum() < _FAR_SICKER * max(usual, 2):
        return []
    return [notice("sicker-than-training", expected=float(chances.sum()), usual=usual)]
