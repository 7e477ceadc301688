"""The stopping rule: order a replacement when waiting is expected to cost more than the life that is thrown away.

    (c_f - c_p) P(it fails before the next list's order could arrive) > v E[its life left, up to the cap]

The value v of a unit of life is the one with the least cost on the held-out units, as they stood on each list.
That cost counts each list's calibrated chances and not the failures that happened, so a lucky sample sets no cliff.
"""

from dataclasses import dataclass, replace

import numpy as np
import scipy

from rulfront.policy.costs import AGES_TRIED, Costs
from rulfront.policy.risks import HeldOutRisk
from rulfront.survival.age_law import AgeLaw
from rulfront.survival.curves import Curve
from rulfront.survival.horizons import ROUNDING
from rulfront.survival.lifetimes import Lives
from rulfront.survival.parametric import wears_out

_VALUES_TRIED = 90
# Neighbouring values' costs are blurred over this sd, in the log of the value.
_BLUR = 0.3
# Doing nothing, or heeding the plant's alarm, gives way only to a rule that costs under this share of it.
_WORTHWHILE = 0.98
# The units that are past the rule when first seen are cleared once. They get this many periods like the one on record
# to pay that back, or one life if that is shorter.
_PAYBACK_PERIODS = 10
# They are those marked within this share of the cap, as a forecast takes a while to settle.
SETTLING = 0.25
# A rise in cost is shown at this many standard errors.
_SHOWN = 2
# Fewer misses than these cannot show that they come with age.
_FEWEST_MISSES = 5
# A limit on age pulls many sound units, so it must bring the cost under this share.
_AGE_WORTHWHILE = 0.9
_ROWS_AT_ONCE = 50_000


def break_even_value(curves: Curve, notice: float, money_at_stake: float) -> np.ndarray:
    """[steps]: the v at which waiting costs as much as replacing. `notice` is a list's interval and the lead time."""
    chance = 1 - curves.survival(notice)
    life_left = Curve.with_mean(curves.horizons, curves.surviving).rul
    return money_at_stake * chance / np.maximum(life_left, 1e-9 * curves.horizons[-1])


@dataclass(frozen=True)
class StoppingRule:
    """It replaces a unit whose break-even value is over `life_value`, or that would pass the `age_limit`.

    If it `heeds_alarm`, it also replaces one on which the plant's own rule has held since the last list.
    """

    life_value: float
    heeds_alarm: bool
    age_limit: float = np.inf


@dataclass(frozen=True)
class Listings:
    """Each held-out `unit` at its `age` on each list, in order. The `risk` is that of leaving it in until the next."""

    unit: np.ndarray
    age: np.ndarray
    value: np.ndarray
    risk: np.ndarray
    alarmed: np.ndarray

    @staticmethod
    def of(risk: HeldOutRisk, money: Costs, every: float) -> "Listings":
        """Each unit's lists fall on other days, drawn at random."""
        held = risk.held
        steps, lives = held.steps, held.lives
        readings = max(round(every / held.horizons[1]), 1)
        first_list = lives.entry + np.random.default_rng(0).integers(readings, size=len(lives)) * (every / readings)

        def lists_before(ages: np.ndarray, unit: np.ndarray | slice) -> np.ndarray:
            return np.ceil((ages - first_list[unit]) / every - ROUNDING).clip(min=0)

        number = lists_before(steps.age, steps.unit)
        following = np.roll(number, -1)
        following[held.offsets[1:] - 1] = lists_before(held.ends_seen, slice(None))
        rows = np.flatnonzero((following > number) & held.shared_units[steps.unit])
        value, chance = np.empty((2, len(rows)))
        for start in range(0, len(rows), _ROWS_AT_ONCE):
            part = slice(start, start + _ROWS_AT_ONCE)
            curves = risk.curves(rows[part])
            value[part] = break_even_value(curves, money.lead_time + every, money.failure - money.replacement)
            chance[part] = curves.survival(money.lead_time) - curves.survival(money.lead_time + every)
        unit = steps.unit[rows]
        alarms = np.append(-1, steps.alarms)
        latest_alarm = alarms[np.searchsorted(alarms, rows, side="right") - 1]
        alarmed = (latest_alarm >= held.offsets[unit]) & (number[latest_alarm] == number[rows])
        age = first_list[unit] + every * number[rows]
        listings = Listings(unit, age, value, chance * (following - number)[rows], alarmed)
        # A record that began in its fault shows nothing of how a unit that was watched would have ended.
        was_watched = steps.failed & (lives.end - lives.entry >= SETTLING * held.cap)
        return listings._with_averted_ends(
            lives.end, held.ends_seen, was_watched if was_watched.any() else steps.failed
        )

    def _with_averted_ends(self, ends: np.ndarray, ends_seen: np.ndarray, really_failed: np.ndarray) -> "Listings":
        """A life that was pulled for wear goes on as the last lists of one that was left to fail."""
        donors = np.intersect1d(np.flatnonzero(really_failed), self.unit)
        averted = np.intersect1d(np.flatnonzero(ends > ends_seen), self.unit)
        if not (len(donors) and len(averted)):
            return self
        parts = [list(vars(self).values())]
        for unit, donor in zip(averted, np.resize(donors, len(averted)), strict=True):
            rows = np.arange(*np.searchsorted(self.unit, [donor, donor + 1]))
            rows = rows[ends[donor] - self.age[rows] <= ends[unit] - ends_seen[unit]]
            age = self.age[rows] + ends[unit] - ends[donor]
            parts.append([np.full(len(rows), unit), age, self.value[rows], self.risk[rows], self.alarmed[rows]])
        columns = list(map(np.concatenate, zip(*parts, strict=True)))
        order = np.argsort(columns[0], kind="stable")
        return Listings(*(column[order] for column in columns))

    def first_over(self, figures: np.ndarray, limits: np.ndarray, units: int) -> np.ndarray:
        """[units, limits]: the first row of each whose figure is over each of the sorted limits; else past its last."""
        keys = np.maximum.accumulate(self.unit * (len(limits) + 1) + np.searchsorted(limits, figures))
        return np.searchsorted(keys, np.arange(units)[:, None] * (len(limits) + 1) + np.arange(1, len(limits) + 1))


class Rules:
    """The stopping rule at each of many `values`, followed on the held-out lists. The last is infinite."""

    def __init__(self, risk: HeldOutRisk, money: Costs, every: float) -> None:
        self.held, self.money, self.every = risk.held, money, every
        self.listings = listings = Listings.of(risk, money, every)
        units = len(self.held.lives)
        least, most = np.quantile(listings.value, [0.5, 1]).clip(min=1e-300) if len(listings.value) else (1, 1)
        self.values = np.append(np.geomspace(least, most, _VALUES_TRIED), np.inf)
        self._starts, self._stops = np.searchsorted(listings.unit, np.arange(units) + np.array([[0], [1]]))
        first = listings.first_over(listings.value, self.values, units)
        self._expected = [self._costs(first)]
        if listings.alarmed.any():
            first_alarm = listings.first_over(listings.alarmed, np.array([0.5]), units)
            self._expected.append(self._costs(np.minimum(first, first_alarm)))

    def best(self, assets: np.ndarray | None = None) -> StoppingRule:
        """The one that is expected to cost least on these assets, or on all."""
        units = self._stops > self._starts
        if assets is not None:
            units &= assets[self.held.steps.asset]
        # [without and with the alarm, values]
        rates = np.array([(units @ spent) / np.maximum(units @ served, 1e-300) for spent, served in self._expected])
        spacing = max(np.log(self.values[1] / self.values[0]), 1e-3)
        rates[:, :-1] = scipy.ndimage.gaussian_filter1d(rates[:, :-1], _BLUR / spacing, mode="nearest", truncate=2)
        rates[0, -1] *= _WORTHWHILE
        rates[1:] *= _WORTHWHILE
        heeds_alarm, cheapest = map(int, np.unravel_index(rates.argmin(), rates.shape))
        spent, served = self._expected[heeds_alarm]
        net_costs = (spent - rates[heeds_alarm, cheapest] * served)[units]
        position = self._most_sparing(net_costs, self.held.steps.asset[units], cheapest)
        by_value = StoppingRule(float(self.values[position]), bool(heeds_alarm))
        aged = units & self.held.steps.age_known
        limit = _age_limit(self.held.lives.take(aged), self.marks(by_value)[aged] + self.money.lead_time, self.money)
        return replace(by_value, age_limit=limit)

    def _most_sparing(self, net_costs: np.ndarray, asset: np.ndarray, cheapest: int) -> int:
        """The highest value, up to the plain one, whose costs [units, values] are not shown to exceed the `cheapest`.

        The plain value is that at which a sound unit's life is worth one replacement. Near their least the costs are
        flat, and the lowest of them owes something to needless pulls that were lucky.
        """
        plain = np.searchsorted(self.values[:-1], self.money.replacement / self.held.cap)
        for position in range(plain - 1, cheapest, -1):
            rises = np.bincount(asset, net_costs[:, position] - net_costs[:, cheapest])[np.unique(asset)]
            if rises.sum() <= _SHOWN * np.sqrt(len(rises)) * rises.std():
                return position
        return cheapest

    def marks(self, rule: StoppingRule) -> np.ndarray:
        """[units]: the age at which each is first marked, or infinity."""
        listings, age_known = self.listings, self.held.steps.age_known
        is_old = age_known[listings.unit] & (listings.age + self.money.lead_time + self.every > rule.age_limit)
        marked = is_old | (listings.value > rule.life_value) | (listings.alarmed & rule.heeds_alarm)
        marks = np.full(len(age_known), np.inf)
        np.minimum.at(marks, listings.unit[marked], listings.age[marked])
        return marks

    def _costs(self, first: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The expected spending and the time in service [units, values], for rules that `first` mark at these rows."""
        held, money, lives = self.held, self.money, self.held.lives
        began_late = ~held.steps.age_known | (lives.entry > held.horizons[2])
        backlog_share = np.clip(lives.failed.sum() / max(began_late.sum(), 1), 1 / _PAYBACK_PERIODS, 1)
        is_marked = first < self._stops[:, None]
        marks = np.where(is_marked, np.append(self.listings.age, np.inf)[first], np.inf)
        is_backlog = began_late[:, None] & (marks <= lives.entry[:, None] + SETTLING * held.cap)
        renewals = np.where(is_backlog, backlog_share, is_marked | lives.failed[:, None])
        risk_before = np.append(0, np.cumsum(self.listings.risk))
        failures = risk_before[first] - risk_before[self._starts, None]
        spent = money.replacement * (renewals - failures) + money.failure * failures
        return spent, np.minimum(marks + money.lead_time, lives.end[:, None]) - lives.entry[:, None]


def _age_limit(lives: Lives, pulls: np.ndarray, money: Costs) -> float:
    """Against the failures that the forecasts miss, if those come with age. Otherwise it is infinite.

    Misses and `pulls` [lives] are competing risks, each with a Weibull law. With the survival S of both, a limit a has
    the cost rate (c_p + (c_f - c_p) P(a miss by a)) / (the area under S up to a).
    """
    is_missed = lives.failed & (pulls >= lives.end)
    missed = Lives(lives.entry, np.minimum(lives.end, pulls), is_missed)
    if is_missed.sum() < _FEWEST_MISSES or not (wears_out(missed) and wears_out(lives)):
        return np.inf
    pulled = Lives(missed.entry, missed.end, pulls < lives.end)
    ages = np.linspace(0, 2 * missed.end.max(), 2 * AGES_TRIED + 1)
    of_misses, of_pulls = (AgeLaw.fit(one, np.ones(len(one), bool)).law.log_survival(ages) for one in (missed, pulled))
    surviving = np.exp(of_misses + of_pulls)[:-1]
    misses = np.cumsum(surviving * -np.expm1(np.diff(of_misses)))
    rates = (money.replacement + (money.failure - money.replacement) * misses) / np.cumsum(surviving)
    best = rates[:AGES_TRIED].argmin()
    return float(ages[best + 1]) if rates[best] < _AGE_WORTHWHILE * rates[-1] else np.inf
