"""A replay's findings, as plain JSON: its lists, scored against the record."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
from scipy.stats import poisson

from rulfront.ingest.layout import Layout
from rulfront.policy.comparison import Follow
from rulfront.replay import cost_rates
from rulfront.replay.averted import with_averted_failures, with_later_marks
from rulfront.replay.cost_rates import FIXED_AGE, MODEL, PLANT, RULE, RULE_AT_ONCE, RUN_TO_FAILURE, Rates
from rulfront.replay.ledger import Ledger, Outcome, Period
from rulfront.replay.observed import ObservedLives
from rulfront.replay.verdict import failing_assets, judgement
from rulfront.worklist.model.file import Card

# The failure costs that are tried, as multiples of the one given.
_COST_FACTORS = (0.25, 0.5, 1, 2, 4)
_MOST_PERIODS = 12


@dataclass(frozen=True)
class Terms:
    """What a replay was asked for. Times are in the fleet's own unit."""

    every: float
    horizon: float
    lead_time: float
    window: float
    failure_cost: float
    replacement_cost: float
    rule: str | None
    currency: str | None

    @property
    def costs(self) -> tuple[float, float]:
        return self.failure_cost, self.replacement_cost


def findings(
    lists: pd.DataFrame, dates: np.ndarray, record: ObservedLives, cards: Mapping[float, Card], terms: Terms
) -> dict[str, Any]:
    """`cards` are those of the models, by the date from which each was used."""
    layout, period = next(iter(cards.values())).layout, Period(dates, record.end, terms.lead_time, terms.window)
    lists = lists.assign(life=record.life_of(lists)).query("life >= 0")
    lives = with_averted_failures(record.lives, lists, terms.every, terms.horizon)
    ledgers = _ledgers(lists, replace(record, lives=lives), period, terms.every)
    rates, idle = cost_rates.running_rates(ledgers), ledgers[RUN_TO_FAILURE]
    own_rule = any((card.policy or {}).get("follow") == Follow.MODEL for card in cards.values())
    judged, in_service = judgement(ledgers, rates, terms.costs, own_rule=own_rule), float(idle.in_service.sum())
    periods = _periods(lists, record, period, terms.every, layout)

    def with_failure_cost(cost: float) -> dict[str, Any]:
        other = judgement(ledgers, rates, (cost, terms.replacement_cost), own_rule=own_rule)
        savings = {name: [in_service * value for value in saving] for name, saving in other.savings.items()}
        return {"failure_cost": cost, "verdict": other.verdict.value, "savings": savings}

    tried = [factor * terms.failure_cost for factor in _COST_FACTORS]
    return {
        "verdict": judged.verdict.value,
        "ground": judged.ground.value,
        "rival": judged.rival,
        "followed_sensors": own_rule,
        "expected_failures": sum(one["expected"] for one in periods),
        "observed_failures": int(idle.really_failed.sum()),
        "failures_averted": int(idle.lives["pulled"].notna().sum()),
        "policies": {name: _totals(ledger, terms) for name, ledger in ledgers.items() if name != RULE_AT_ONCE},
        "details": {name: _details(ledger, rates[name], terms, in_service) for name, ledger in ledgers.items()},
        "savings": with_failure_cost(terms.failure_cost)["savings"],
        "other_costs": [with_failure_cost(cost) for cost in tried if cost > terms.replacement_cost],
        "periods": periods,
        "failures": _failures(ledgers[MODEL], layout),
        "failing_assets": failing_assets(idle),
        "assets": int(idle.lives["unit"].nunique()),
        "time_in_service": in_service,
        "from": _shown(layout, [period.start])[0],
        "to": _shown(layout, [period.end])[0],
        "lists": len(dates),
        "time_unit": layout.time_unit,
        "terms": vars(terms),
        "models": [_model(card, _shown(layout, [date])[0]) for date, card in cards.items()],
    }


def _ledgers(lists: pd.DataFrame, record: ObservedLives, period: Period, every: float) -> dict[str, Ledger]:
    def first_dates(marked: pd.Series) -> np.ndarray:
        firsts = lists[marked].groupby("life")["date"].min()
        return firsts.reindex(range(len(record.lives)), fill_value=np.inf).to_numpy(float)

    marks = {MODEL: first_dates(lists["action"] == "replace"), RUN_TO_FAILURE: np.full(len(record.lives), np.inf)}
    marks[FIXED_AGE] = first_dates(lists["of_age"])
    if record.alarmed is not None:
        alarms = np.maximum(record.first_alarms(period.start - every), period.start)
        marks[RULE] = np.append(period.dates, np.inf)[np.searchsorted(period.dates + period.margin, alarms)]
        marks[RULE_AT_ONCE] = alarms
    served = (record.lives["end"] > period.start + period.margin).to_numpy()
    ledgers = {
        name: with_later_marks(Ledger(record.lives[served], marked[served], period, name != RULE_AT_ONCE))
        for name, marked in marks.items()
    }
    if record.lives["pulled"][served].notna().any():
        pulled = record.lives["taken_out"][served]
        ledgers[PLANT] = Ledger(
            record.lives[served], pulled.fillna(np.inf).to_numpy() - period.lead_time, period, False
        )
    return ledgers


def _totals(ledger: Ledger, terms: Terms) -> dict[str, float]:
    return {
        "cost": float(ledger.cost(*terms.costs).sum()),
        "caught": ledger.count(Outcome.CAUGHT),
        "missed": ledger.count(Outcome.MISSED),
        "false_pulls": ledger.count(Outcome.FALSE_PULL),
    }


def _details(ledger: Ledger, rates: Rates, terms: Terms, whole_time: float) -> dict[str, Any]:
    warnings, backlog = ledger.warning[ledger.outcome == Outcome.CAUGHT], ledger.backlog & ledger.pulled
    rate = cost_rates.with_range(rates.cost(*terms.costs))
    return {
        **_totals(ledger, terms),
        "unresolved": ledger.count(Outcome.UNRESOLVED),
        "failed_later": int(((ledger.outcome == Outcome.FALSE_PULL) & ledger.lives["failed"]).sum()),
        "warning_time": np.quantile(warnings, [0.5, 0, 1]).tolist() if len(warnings) else None,
        "backlog": {
            "pulls": int(backlog.sum()),
            "cost": float(backlog.sum() * terms.replacement_cost),
            "missed": int((ledger.backlog & ledger.missed).sum()),
        },
        "time_in_service": float(ledger.in_service.sum()),
        "cost_rate": rate,
        "running_cost": [whole_time * value for value in rate],
    }


def _periods(
    lists: pd.DataFrame, record: ObservedLives, period: Period, every: float, layout: Layout
) -> list[dict[str, Any]]:
    """Each list answers for the time until the next, so that no failure is counted twice."""
    lives = record.lives.iloc[lists["life"]]
    left = lives["end"].to_numpy() - lists["date"].to_numpy()
    # A unit that leaves without failing was at risk only until then.
    watched = np.where(lives["failed"] & (left > period.margin), period.end - lists["date"], left).clip(0, every)
    expected = 1 - (1 - lists["p_until_next"].to_numpy()) ** (watched / every)

    starts = period.dates[:: -(-len(period.dates) // _MOST_PERIODS)]
    failures = record.lives.loc[record.lives["failed"], "end"] - period.margin
    observed = np.bincount(np.searchsorted(starts, failures), minlength=len(starts) + 1)[1:]
    totals = np.bincount(np.searchsorted(starts, lists["date"] + period.margin) - 1, expected, len(starts))
    ends = np.append(starts[1:], period.end)
    return [
        {"from": start, "to": end, "expected": total, "range": by_chance(total), "observed": count}
        for start, end, total, count in zip(
            _shown(layout, starts), _shown(layout, ends), totals.tolist(), observed.tolist(), strict=True
        )
    ]


def by_chance(expected: float) -> list[int]:
    """Where nine in ten counts would fall, if the expected number were right."""
    return [int(count) for count in poisson.interval(0.9, max(expected, 1e-9))]


def _failures(ledger: Ledger, layout: Layout) -> list[dict[str, Any]]:
    names = {Outcome.CAUGHT: "caught", Outcome.MISSED: "missed", Outcome.FALSE_PULL: "pulled too early"}
    lives = ledger.lives.assign(warning=ledger.warning, outcome=ledger.outcome)[ledger.really_failed].sort_values("end")
    marked = _shown(layout, lives["end"] - lives["warning"].fillna(0))
    return [
        {
            "unit": life.unit,
            "component": life.component,
            "failed": failed,
            "marked": None if np.isnan(life.warning) else mark,
            "warning_time": None if np.isnan(life.warning) else life.warning,
            "outcome": names[life.outcome],
        }
        for life, failed, mark in zip(lives.itertuples(), _shown(layout, lives["end"]), marked, strict=True)
    ]


def _model(card: Card, date: str | float) -> dict[str, Any]:
    policy = {name: (card.policy or {})[name] for name in ("follow", "threshold", "fixed_age")}
    policy["ages_known"] = all(found.code != "ages-unknown" for found in card.notices)
    return {"trained": date, "method": card.method, "failures": card.failures, **policy}


def _shown(layout: Layout, times: Sequence[float] | np.ndarray) -> list[Any]:
    return list(layout.shown_time(np.array(times, float)).tolist())
