"""Choose among a study's candidates. Everything here is computed from held-out training units."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from rulfront.decision.policy import Lives, Money, Outcomes, compare_policies, cross_checked
from rulfront.errors import InputError
from rulfront.fleet.lifetimes import Lifetimes
from rulfront.pareto import evidence, on_front, preference
from rulfront.pareto.noise import from_units
from rulfront.phrases import number, point
from rulfront.scoring.runs import rule_points, score_runs, study_scoring
from rulfront.scoring.scores import Predictions, Scores, score_predictions
from rulfront.store.manifest import YARDSTICKS
from rulfront.store.study import Study


@dataclass(frozen=True)
class Field:
    """The candidates. `origins` gives each one's method and decision rule, and `offered` those to choose among."""

    scores: Scores
    origins: dict[str, tuple[str, float]]
    offered: list[str]
    lives: Lives
    # The positions in `scores.units` of `lives.tracked`.
    failed_units: list[int]
    cap: float

    @staticmethod
    def of(study: Study, dataset: str, lead_time: float) -> "Field":
        entry, warnings = study.manifest.datasets[dataset], list[str]()
        scored = score_runs(study, dataset, "validation", study_scoring(entry, "validation"), warnings)
        if scored is None:
            raise InputError(f"{study.path}: no method has results to compare. {' '.join(warnings[-3:])}")
        base = scored.scores
        tracks, origins = dict(base.predictions), {m: (m, 0.0) for m in base.methods if m not in YARDSTICKS}
        offered = list(origins)
        for method, rules in scored.rules.items():
            points = rule_points(rules, base)
            undominated = np.array(list(rules))[on_front(points)]
            for weight in filter(None, rules):
                name = f"{method}:{weight:g}"
                tracks[name], origins[name] = rules[weight], (method, weight)
                offered += [name] * (weight in undominated)
        steps, used = study.steps(dataset, "validation"), {name: i for i, name in enumerate(base.units)}
        tracked = np.array([i for i, name in enumerate(steps.ids) if name in used and steps.failed[i]], int)
        assets = [steps.ids[i].rpartition("#")[0] if entry.layout.log is not None else steps.ids[i] for i in tracked]
        groups = np.unique(assets, return_inverse=True)[1] % 5
        spare = np.where(steps.rul > lead_time, steps.rul - lead_time, np.inf)
        least = np.minimum.reduceat(spare, np.searchsorted(steps.unit, np.arange(len(steps.ids))))[tracked]
        lives = Lives(steps.ends, steps.failed, tracked, groups, np.where(np.isfinite(least), least, 0))
        scores = score_predictions(dataset, tracks, base.units, base.scoring, {})
        return Field(scores, origins, offered, lives, [used[steps.ids[i]] for i in tracked], entry.cap)

    def values(self, name: str) -> np.ndarray:
        return np.asarray(self.scores.values[self.scores.methods.index(name)])


@dataclass(frozen=True)
class Choice:
    name: str
    reasons: list[str]
    runner_up: str | None = None
    within_noise: bool | None = None


def by_weight(field: Field, weight: float, origin: str) -> Choice:
    scores = field.scores.take(field.offered)
    spread = np.ptp(scores.values, axis=0)
    mix = np.array([weight, 1 - weight]) / np.where(spread > 0, spread, 1)
    shares = scores.values[:, None] if scores.noise.shares is None else scores.noise.shares
    best = preference.winner(scores.values, weight)
    return _ranked(field, shares @ mix, f"has the best preference score at RMSE weight {weight:.3g} ({origin})", best)


def by_costs(field: Field, late: float, early: float) -> Choice:
    preference.weight_from_costs(late=late, early=early)
    shares = np.array([_cost_shares(field.scores.predictions[name], field, late, early) for name in field.offered])
    lowest = number(shares.sum(axis=1).min())
    return _ranked(field, shares, f"has the lowest mean cost of error, {lowest}, at {late:g} late and {early:g} early")


def by_money(field: Field, money: Money, only: str | None) -> tuple[Choice, float, dict[str, Any]]:
    """The choice, its threshold, and the comparison with other policies."""
    lives = field.lives
    if len(set(lives.groups)) < 2:
        raise InputError("A policy needs held-out failures of two or more assets. Run the study with more --seeds.")
    names = [only] if only else field.offered
    outcomes = {
        n: Outcomes.of(field.scores.predictions[n], field.failed_units, field.cap, money.lead_time) for n in names
    }
    lifetimes = Lifetimes.estimate(lives.ends, lives.failed)
    mass = lifetimes.mass[lives.tracked] / lifetimes.mass[lives.tracked].sum()
    found = {name: outcome.best(mass, lifetimes.mean, money) for name, outcome in outcomes.items()}
    name = min(found, key=found.__getitem__)
    choice = Choice(name, [f"{name} was chosen by name."])
    if not only:
        extra, rate = money.failure - money.replacement, found[name][0]
        # Smoothed risks hardly vary from unit to unit, so the noise is judged on what really happened.
        shares = [mass * (extra * o.fails + rate * o.waste)[:, found[n][1]] for n, o in outcomes.items()]
        choice = _ranked(field, np.array(shares), "gives the cheapest replacement rule", names.index(name))
    threshold = float(outcomes[name].thresholds[found[name][1]])
    return choice, threshold, compare_policies(cross_checked(outcomes, lives, money), lives, money)


def standing(field: Field, name: str) -> list[str]:
    """The candidate's held-out scores, and whether a yardstick does as well."""
    values, labels = field.values(name), ["RMSE", "NASA score per unit"]
    lines = [f"On {len(field.scores.units):,} held-out units it has {point(values, labels)}; no test result was used."]
    for yardstick in filter(field.scores.methods.count, YARDSTICKS):
        if field.values(yardstick)[0] <= values[0]:
            lines.append(f"On RMSE it does not beat {yardstick}, which has {point(field.values(yardstick), labels)}.")
    return lines


def _cost_shares(track: Predictions, field: Field, late: float, early: float) -> np.ndarray:
    error = track.predicted - track.labels(field.scores.scoring)
    cost = np.where(error > 0, late * error, -early * error)
    return np.bincount(track.unit, track.weight * cost, len(field.scores.units)) / track.weight.sum()


def _ranked(field: Field, shares: np.ndarray, reason: str, best: int | None = None) -> Choice:
    """`shares` [offered, units] sum to the criterion. The runner-up is the best of another method, if there is one."""
    totals, names = shares.sum(axis=1), field.offered
    best = int(totals.argmin()) if best is None else best
    if len(names) == 1:
        return Choice(names[0], [f"{names[0]} is the only candidate."])
    reasons = [f"Of {len(names)} candidates, {names[best]} {reason}."]
    others = [i for i in np.argsort(totals, kind="stable") if i != best]
    second = next((i for i in others if field.origins[names[i]][0] != field.origins[names[best]][0]), others[0])
    p = evidence.p_values(totals[:, None], from_units(shares[:, None, :, None]), against=best)[best, second, 0]
    close = not (p <= evidence.ALPHA and totals[best] < totals[second])
    verdict = (
        "is within noise of it, and would serve as well" if close else "is behind on this measure by more than noise"
    )
    reasons.append(f"The runner-up, {names[second]}, {verdict}.")
    return Choice(names[best], reasons, names[second], close)
