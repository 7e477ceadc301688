"""Everything that `life` finds, as plain data."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import scipy

from rulfront.errors import InputError
from rulfront.fleet.cap import rounded
from rulfront.ingest.layout import DAYS_IN
from rulfront.ingest.life_tables.lives import UnitLives
from rulfront.ingest.options import flag_of
from rulfront.notices import notice, remarks, warnings_among
from rulfront.policy.costs import Costs
from rulfront.reliability.evidence import Evidence, grouped
from rulfront.reliability.fitting import LifeFit, best_fit, p_of_no_difference, sets_a_shape, weibull_fit
from rulfront.reliability.laws import LifeLaw, Parametric
from rulfront.reliability.power_law import PowerLaw
from rulfront.reliability.ranges import DRAWS, drawn_counts, ranged, ranged_count
from rulfront.reliability.renewals import renewals
from rulfront.reliability.replacement import AgePolicy, LifeCurve, best_age, planned, risks_of_waiting
from rulfront.survival.life_data import LifeData, turnbull
from rulfront.survival.recurrences import Recurrences, laplace_trend, mean_cumulative

Found = dict[str, Any]
PERIODS = 5
SIGNIFICANT = 0.05
_MOST_POINTS, _CURVE_POINTS, _AT_RISK = 150, 60, 20
# The logs of lives that a wide posterior can reach would overflow.
_LONGEST = 200.0
_FOR_A_TREND = 5
# The sd of the log of a shape about the one that it borrows.
_SHAPES_DIFFER = 0.4


@dataclass(frozen=True)
class LifeOptions:
    by: Sequence[str] = ()
    horizon: float | None = None
    failure_cost: float | None = None
    replacement_cost: float | None = None
    budget: float | None = None
    lead_time: float | None = None
    service_level: float = 0.95
    level: float = 0.9
    shape: float | None = None

    def __post_init__(self) -> None:
        for name in ("horizon", "failure_cost", "replacement_cost", "budget", "lead_time", "shape"):
            if (value := getattr(self, name)) is not None and not 0 < value < np.inf:
                raise InputError(f"{flag_of(name)} must be a positive number, not {value:g}.")
        for name in ("level", "service_level"):
            if not 0.5 <= (value := getattr(self, name)) <= 0.999:
                raise InputError(f"{flag_of(name)} must be from 0.5 to 0.999, not {value:g}.")
        if (self.failure_cost is None) != (self.replacement_cost is None):
            raise InputError("--failure-cost and --replacement-cost go together: give both or neither.")
        if self.budget and not self.failure_cost:
            raise InputError("--budget needs --failure-cost and --replacement-cost.")
        if self.budget and self.budget < (self.replacement_cost or 0):
            raise InputError("--budget is less than one --replacement-cost. Give what a whole period may cost.")

    @property
    def money(self) -> Costs | None:
        """Where a failure includes a new unit. A repair may well cost less than one."""
        return Costs(self.failure_cost, self.replacement_cost) if self.failure_cost and self.replacement_cost else None


@dataclass(frozen=True)
class _Counts:
    """The `expected` count in each period, and `samples` [samples, periods] of it."""

    expected: np.ndarray
    samples: np.ndarray

    @staticmethod
    def of(mean: np.ndarray, variance: np.ndarray, rng: np.random.Generator) -> "_Counts":
        return _Counts(mean[0], drawn_counts(mean, variance, rng))

    def __add__(self, other: "_Counts") -> "_Counts":
        return _Counts(self.expected + other.expected, self.samples + other.samples)

    def ranges(self, level: float) -> list[list[float]]:
        return [ranged_count(*period, level) for period in zip(self.expected, self.samples.T, strict=True)]

    def stock(self, service_level: float) -> int:
        return int(np.quantile(self.samples[:, 0], service_level, method="higher"))


class _Analysis:
    def __init__(self, evidence: Evidence, asked: LifeOptions) -> None:
        self.asked, self.level, self.rng = asked, asked.level, np.random.default_rng(0)
        ends = evidence.lives.data.end if evidence.lives else evidence.repairs.end if evidence.repairs else np.empty(0)
        if not (oldest := float(ends.max(initial=0))):
            raise InputError(f"{evidence.name}: no unit has any time on record. Check --age.")
        if asked.horizon and asked.horizon > 100 * oldest:
            raise InputError(f"--horizon is over 100 times the oldest age on record, {oldest:g} {evidence.time_unit}.")
        self.year = year_in(evidence.time_unit)
        self.horizon = asked.horizon or (self.year if self.year and self.year <= oldest else rounded(oldest / 4))
        self.failures: list[_Counts] = []

    def outlook(self, failures: _Counts, demand: _Counts) -> Found:
        self.failures.append(failures)
        periods = failures.ranges(self.level)
        return {"expected_failures": periods[0], "periods": periods, "spares": demand.stock(self.asked.service_level)}

    def weibull(self, law: Parametric) -> Found:
        logs = {
            "shape": -np.log(law.spread),
            "scale": law.centre,
            "b10": law.centre + law.spread * np.log(-np.log(0.9)),
            "mean": law.centre + scipy.special.gammaln(1 + law.spread),
        }
        return {name: ranged(np.exp(values.clip(max=_LONGEST)), self.level) for name, values in logs.items()}

    def described(self, data: LifeData, fit: LifeFit) -> Found:
        return {
            "failed": int(data.failures),
            "weibull": self.weibull(fit.weibull) if data.failures else None,
            "shape_borrowed": fit.borrowed,
            "plot": self._plot(data, fit),
        }

    def _plot(self, data: LifeData, fit: LifeFit) -> Found | None:
        """Shares failed: the `points` that the records show, the Weibull with its `band`, and any `other` law."""
        if not data.failures:
            return None
        found, survival = turnbull(data)
        share = 1 - survival if data.inspected.any() else 1 - (survival + np.append(1, survival[:-1])) / 2
        # The records say nothing of the ages before the first entry.
        unseen = np.exp(-fit.law.cumulative_hazard(data.entry.min(keepdims=True))[0, 0])
        points = np.column_stack([found, 1 - (1 - share) * unseen])[(share > 1e-7) & (share < 1 - 1e-7)]
        shown = np.unique(np.geomspace(1, max(len(points), 1), _MOST_POINTS).round().astype(int)) - 1
        ages = np.geomspace(0.7 * found[0], 1.5 * data.end.max(), _CURVE_POINTS)
        band = [ranged(column, self.level) for column in -np.expm1(-fit.weibull.cumulative_hazard(ages).T)]
        other = None if fit.law is fit.weibull else (-np.expm1(-fit.law.cumulative_hazard(ages)[0])).tolist()
        points = points if len(points) <= _MOST_POINTS else points[shown]
        return {"points": points.tolist(), "ages": ages.tolist(), "band": band, "other": other}

    def of_lives(self, lives: UnitLives, groups: dict[tuple[str, ...], np.ndarray]) -> tuple[list[Found], Found]:
        data, asked = lives.data, self.asked
        usable = data.end > 0
        whole = data.take(usable).merged()
        given = np.full(1 + DRAWS, asked.shape or 1.0)
        pooled = weibull_fit(whole, given, self.rng, own=not asked.shape and sets_a_shape(whole, 2))

        def fitted(part: LifeData, shapes_from: LifeFit) -> LifeFit:
            own_shape = np.append(1, self.rng.lognormal(0, 0 if asked.shape else _SHAPES_DIFFER, DRAWS))
            return weibull_fit(
                part, own_shape / shapes_from.weibull.spread, self.rng, own=not asked.shape and sets_a_shape(part)
            )

        found, parts = [], []
        chances, savings = np.zeros((2, len(data.end), PERIODS))
        for values, rows in groups.items():
            if not (data.end - data.entry)[rows].any():
                raise InputError(f"No unit of the group '{', '.join(values)}' has any time on record. Leave it out.")
            parts.append(own := data.take(rows & usable).merged())
            fit = pooled if len(groups) == 1 else fitted(own, pooled)
            by_mode = {name: data.only(failed).take(rows & usable).merged() for name, failed in lives.modes.items()}
            modes = {name: fitted(part, fit) for name, part in by_mode.items() if part.failures and len(by_mode) > 1}
            fit = best_fit(own, fit, list(modes.values()), self.rng)
            running = rows & lives.in_service
            decisions, policy = self._decisions(fit, own, data.take(running))
            found.append(
                {
                    "units": int(data.count[rows].sum()),
                    "in_service": int(data.count[running].sum()),
                    "oldest": float(own.end.max()),
                    **self.described(own, fit),
                    **decisions,
                    "modes": [{"name": name, **self.described(by_mode[name], mode)} for name, mode in modes.items()],
                }
            )
            chances[running], lived = risks_of_waiting(fit.law, data.end[running], self.horizon, PERIODS)
            if asked.money and policy and policy.age:
                at_stake = asked.money.failure - asked.money.replacement
                savings[running] = at_stake * chances[running] - policy.cost[0] * lived
        group = np.argmax(list(groups.values()), axis=0)
        order = [
            {
                "period": None if period is None else period + 1,
                "unit": lives.ids[row],
                "group": ", ".join(list(groups)[group[row]]),
                "count": count,
                "age": float(data.end[row]),
                "p_fail": float(chances[row, period or 0]),
                "saving": None if period is None else float(savings[row, period]),
            }
            for period, row, count in self._order(lives, chances, savings)
        ]
        return found, {"p_groups_alike": p_of_no_difference(whole, parts), "order": order}

    def _order(
        self, lives: UnitLives, chances: np.ndarray, savings: np.ndarray
    ) -> Sequence[tuple[int | None, int, int]]:
        """The replacements that pay, or without costs the units most at risk."""
        money, counts = self.asked.money, lives.data.count
        if money:
            return planned(savings, counts, np.floor((self.asked.budget or np.inf) / money.replacement + 1e-9))
        rows = np.flatnonzero(lives.in_service)
        return [(None, row, int(counts[row])) for row in rows[np.argsort(-chances[rows, 0], kind="stable")[:_AT_RISK]]]

    def _decisions(self, fit: LifeFit, data: LifeData, running: LifeData) -> tuple[Found, AgePolicy | None]:
        curve = LifeCurve.of(fit.law, data.end.max())
        policy = best_age(curve, self.asked.money) if self.asked.money else None
        if policy and not data.failures:
            policy = policy.never()
        age = policy.age if policy else None
        failures = self._renewals(fit.law, running, self.horizon, PERIODS, None)
        # Under a budget, the plan says how many planned replacements there are.
        followed = None if self.asked.budget else age
        is_plain = followed is None and self.asked.lead_time is None
        demand = (
            failures
            if is_plain
            else self._renewals(fit.law, running, self.asked.lead_time or self.horizon, 1, followed)
        )
        weibull = self.weibull(fit.weibull)
        is_weibull = fit.law is fit.weibull
        return {
            "law": fit.name,
            "b10": weibull["b10"] if is_weibull else ranged(curve.quantile(0.1), self.level),
            "mean_life": weibull["mean"] if is_weibull else ranged(curve.mean, self.level),
            "replace_at": age,
            "saving": ranged(policy.saving, self.level) if policy and age else None,
            "cost": float(policy.cost[0] * self.horizon) if policy else None,
            **self.outlook(failures, demand),
        }, policy

    def _renewals(self, law: LifeLaw, running: LifeData, period: float, periods: int, age: float | None) -> _Counts:
        return _Counts.of(*renewals(law, running.end, running.count, period, periods, age or np.inf), self.rng)

    def of_repairs(self, history: Recurrences) -> Found:
        """The mean cumulative function, and the trend."""
        ages = np.unique(history.age)
        ages = ages if len(ages) <= 400 else ages[np.linspace(0, len(ages) - 1, 400).astype(int)]
        mean, error = mean_cumulative(history, ages)
        factor = np.exp(scipy.special.ndtri((1 + self.level) / 2) * error / mean)
        statistic, p = laplace_trend(history)
        return {
            "machines": len(history.end),
            "repairs": len(history.age),
            "oldest": float(history.end.max()),
            "mcf": np.column_stack([ages, mean, mean / factor, mean * factor]).tolist(),
            "trend": "none" if p >= SIGNIFICANT else "rising" if statistic > 0 else "falling",
            "p_no_trend": p,
        }

    def of_machines(self, history: Recurrences, repairs: Found) -> Found:
        """Where a repair renews nothing. With no trend shown the rate is constant, but its range allows for one."""
        if not (history.end - history.entry).any():
            raise InputError("A group's machines have no time on record. Leave it out.")
        steady = PowerLaw.fit(history, self.rng, self.asked.shape or 1.0)
        has_shape = len(history.without_closing_repairs().age) >= _FOR_A_TREND
        free = PowerLaw.fit(history, self.rng) if has_shape and not self.asked.shape else steady
        followed, ages = steady if repairs["trend"] == "none" else free, history.end[history.in_service]

        def counts(period: float, periods: int) -> _Counts:
            mean = free.repairs(ages, period, periods)
            mean[0] = followed.repairs(ages, period, periods)[0]
            return _Counts.of(mean, free.dispersion * mean, self.rng)

        curve = np.linspace(0, repairs["oldest"], _CURVE_POINTS)
        fitted = np.diff(
            followed.first_failure.cumulative_hazard(curve.clip(min=history.entry.min()))[0], prepend=np.nan
        )
        repairs["fitted"] = np.column_stack([curve, np.nancumsum(fitted)]).tolist()
        repair, renewal = self.asked.failure_cost, self.asked.replacement_cost
        wears_out = repairs["trend"] == "rising" and free.first_failure.spread[0] < 1
        return {
            "units": len(history.end),
            "in_service": len(ages),
            "oldest": repairs["oldest"],
            "failed": len(history.age),
            "weibull": self.weibull(followed.first_failure) if len(history.age) else None,
            "law": "constant rate" if followed is steady else "power law",
            "replace_at": free.best_age(repair, renewal) if repair and renewal and wears_out else None,
            **self.outlook(counts(self.horizon, PERIODS), counts(self.asked.lead_time or self.horizon, 1)),
            "modes": [],
        }


def year_in(time_unit: str) -> float | None:
    """A year, where the unit is one of time."""
    whole = {"days": 365.0, "weeks": 52.0, "hours": 8760.0}
    return whole.get(time_unit) or (DAYS_IN["years"] / DAYS_IN[time_unit] if time_unit in DAYS_IN else None)


def findings(evidence: Evidence, asked: LifeOptions) -> Found:
    analysis, lives, notices = _Analysis(evidence, asked), evidence.lives, list(evidence.notices)
    table = lives.table if lives else evidence.machines
    assert table is not None
    by = list(dict.fromkeys(map(table.require, [*evidence.by, *asked.by])))
    histories = {}
    if evidence.repairs and evidence.machines:
        histories = {values: evidence.repairs.take(rows) for values, rows in grouped(evidence.machines, by).items()}
    repairs = {values: analysis.of_repairs(history) for values, history in histories.items()}

    groups = grouped(table, by)
    if lives:
        found, across = analysis.of_lives(lives, groups)
        if dead := int(lives.data.count @ (lives.data.failed & (lives.data.end == 0))):
            notices.append(notice("dead-on-arrival", units=dead))
    else:
        found = [analysis.of_machines(histories[values], repairs[values]) for values in groups]
        across = {"p_groups_alike": _p_of_equal_rates(list(histories.values())), "order": []}
    named = [
        {
            "name": ", ".join(values) or "all",
            "by": dict(zip(by, values, strict=True)),
            **one,
            "repairs": repairs.get(values),
        }
        for values, one in zip(groups, found, strict=True)
    ]
    return {
        "dataset": evidence.name,
        "simulated": evidence.simulated,
        "time_unit": evidence.time_unit,
        "repairs_renew": lives is not None,
        "horizon": analysis.horizon,
        "horizon_is_year": analysis.horizon == analysis.year,
        "level": asked.level,
        "service_level": asked.service_level,
        "lead_time": asked.lead_time,
        "shape": asked.shape,
        "failure_cost": asked.failure_cost,
        "replacement_cost": asked.replacement_cost,
        "budget": asked.budget,
        "groups": named,
        "periods": sum(analysis.failures[1:], analysis.failures[0]).ranges(asked.level),
        **across,
        "notices": list(map(str, remarks(notices))),
        "warnings": list(map(str, warnings_among(notices))),
    }


def _p_of_equal_rates(groups: list[Recurrences]) -> float | None:
    """The quasi-Poisson F test of the groups' repairs against one power law for all."""
    machines = sum(len(group.end) for group in groups)
    if not 1 < len(groups) < machines or not any(len(group.age) for group in groups):
        return None
    offsets = np.cumsum([0, *(len(group.end) for group in groups)])
    columns = {name: np.concatenate([getattr(group, name) for group in groups]) for name in vars(groups[0])}
    columns["machine"] = np.concatenate([group.machine + first for group, first in zip(groups, offsets, strict=False)])
    whole = Recurrences(**columns)
    shape = 1 / PowerLaw.fit(whole, np.random.default_rng(0)).first_failure.spread[0]
    group = np.repeat(np.arange(len(groups)), np.diff(offsets))
    exposure, observed = whole.end**shape - whole.entry**shape, np.bincount(whole.machine, minlength=machines)
    by_group, exposed = np.bincount(group, observed), np.bincount(group, exposure)
    deviance = 2 * scipy.special.kl_div(by_group, exposed * observed.sum() / exposure.sum()).sum()
    freedom = machines - len(groups)
    unexplained = np.square(observed - exposure * (by_group / exposed)[group]).sum() / observed.sum()
    dispersion = max(unexplained * machines / freedom, 1)
    return float(scipy.special.fdtrc(len(groups) - 1, freedom, deviance / (len(groups) - 1) / dispersion))
