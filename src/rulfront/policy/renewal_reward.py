"""Long-run cost rates by the renewal-reward theorem: the mean cost of a life over its mean length.

    C = (c_p + (c_f - c_p) P(the life ends in failure)) / E[time in service]

For replacement at a fixed age a, the chance is F(a) and the mean is E[min(T, a)] (Barlow and Proschan, 1965).
Records that start in mid-life hold the wrong mix of ages for a plain replay. So lives are put together age by age,
each age from the units that were on record at it.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import scipy

from rulfront.policy.costs import AGES_TRIED, Costs, Performance, missed
from rulfront.survival.lifetimes import FEWEST_AT_RISK, Lifetimes, Lives, kaplan_meier
from rulfront.survival.parametric import Law, LogNormal, Weibull, past_infancy, wears_out

# A Kaplan-Meier curve shows no failure before its first, which flatters a fixed age set just there. So it is blended
# with fitted laws, which get half the weight at the first of these numbers of failures, and none from the second on.
_EVEN_WEIGHT = 100
_ENOUGH_FAILURES = 400
# The laws lose their weight as their Kolmogorov distance from that curve, times the root of the failures, passes
# through this range. By chance alone it is seldom over 1.
_MISFIT = (1.0, 1.6)
# The records support a lifetime curve if no more than these shares of lives end before them, or after them.
_MOST_BEFORE = 0.1
_MOST_AFTER = 0.25
# A record starts late if it misses more than this share of a typical life.
_LATE = 0.1
# Where this many units are on record and a rule has pulled them all, it is taken to pull every unit by that age.
_TELLING = 3
_BANDS = 250


@dataclass(frozen=True)
class LongRun:
    """A policy's long-run cost rate for units followed from new: a life's expected cost over its expected length."""

    watched: Lives
    money: Costs
    least_waste: np.ndarray

    @cached_property
    def lives(self) -> Lives:
        """As `watched`, except that a late one enters a lead time later: no order could take effect sooner."""
        late = self.watched.entry > _LATE * np.median(self.watched.end[self.watched.failed])
        entry = np.where(late, self.watched.entry + self.money.lead_time, 0)
        return Lives(entry, self.watched.end, self.watched.failed)

    @cached_property
    def lifetimes(self) -> Lifetimes:
        return self._blend(self.watched, self._parametric_weight)

    @property
    def is_supported(self) -> bool:
        """Whether the records reach from young ages to old ones, so that little of a life is extrapolated."""
        if not (self.lives.failed & (self.lives.end > self.lives.entry)).any():
            return False
        youngest = np.sort(self.lives.entry)[min(_TELLING, len(self.lives)) - 1]
        before = max(-np.expm1(law.log_survival(np.array([youngest])))[0] for law in self._laws)
        return bool(before <= _MOST_BEFORE and self.unseen <= _MOST_AFTER)

    @property
    def unseen(self) -> float:
        """The share of lives that outlast the oldest age at which enough units were on record to tell."""
        if self.lives.failed.all():
            return 0.0
        oldest = np.sort(self.lives.end)[-min(_TELLING, len(self.lives))]
        by_law = float(np.exp(self._laws[0].log_survival(np.array([oldest])))[0])
        return min(by_law, float(self.lifetimes.mass[self.lifetimes.lives > oldest].sum()))

    def rules(self, units: np.ndarray, pulls: np.ndarray) -> Performance:
        """The chance of failure is the mean of the misses under the Kaplan-Meier masses."""
        exposed = (self.lives.end > self.lives.entry)[units]
        lives = self.lives.take(units[exposed])
        pulls = pulls[exposed]
        lifetimes = Lifetimes.estimate(lives)
        mass = lifetimes.mass[: len(lives)]
        failures = mass @ missed(lives, pulls) / max(mass.sum(), 1e-300)
        # Short records make the life table noisy. A rule loses at least what it cut from the lives seen to end.
        seen_lost = mass @ np.maximum(lives.end[:, None] - pulls, 0)
        in_service = np.minimum(mean_service(lives, pulls), lifetimes.mean - seen_lost)
        return Performance(self._cost_rate(failures, in_service), failures, np.maximum(lifetimes.mean - in_service, 0))

    def as_done(self, units: np.ndarray, pulls: np.ndarray) -> Performance:
        """Of the plant's own `pulls` [units]. Pulls and failures are competing risks (Aalen and Johansen, 1978)."""
        lives = self.watched.take(units)
        is_pulled = np.isfinite(pulls)
        renewals = Lifetimes.estimate(Lives(lives.entry, np.minimum(lives.end, pulls), lives.failed | is_pulled))
        mass = renewals.mass[: len(lives)]
        failures = np.array([mass @ ~is_pulled / max(mass.sum(), 1e-300)])
        life_lost = np.array([max(self.lifetimes.mean - renewals.mean, 0)])
        return Performance(self._cost_rate(failures, renewals.mean), failures, life_lost)

    @property
    def wears_out(self) -> bool:
        return wears_out(self.watched)

    def best_age(self) -> float:
        quantiles = self.lifetimes.quantile(np.linspace(0, 1, 2 * AGES_TRIED))
        # Just short of a failure, and never past the records.
        ages = np.unique(np.minimum(quantiles, self.lives.end.max())) * (1 - 1e-9)
        failures, life_lost = np.transpose([_age_replacement(self.lifetimes, age) for age in ages])
        return float(ages[self._cost_rate(failures, self.lifetimes.mean - life_lost).argmin()])

    def policies(
        self, units: np.ndarray, pulls: np.ndarray, age: float | None, rng: np.random.Generator | None = None
    ) -> Performance:
        """The rule, the fixed age, running to failure and perfect foresight, in that order.

        They share one lifetime distribution: the whole fleet's, or with `rng` the resample's.
        """
        lifetimes = self.lifetimes
        if rng is not None:
            lifetimes = self._blend(self.watched.take(units), float(rng.uniform() < self._parametric_weight))
        foresight_lost = self.least_waste[units][self.lives.failed[units]].mean()
        age_failures, age_lost = (1.0, 0.0) if age is None else _age_replacement(lifetimes, age)

        # The rule loses the share of life that it lost in its own life table, and never less than foresight would.
        rule = self.rules(units, pulls[:, None])
        rule_failures = rule.failures[0]
        served = self._cost_rate(rule_failures, 1) / rule.cost[0]
        least_lost = (1 - rule_failures) * foresight_lost
        lost = max(rule.life_lost[0], least_lost)
        rule_lost = max(lifetimes.mean * lost / (served + lost), least_lost)

        failures = np.array([rule_failures, age_failures, 1, 0])
        life_lost = np.array([rule_lost, age_lost, 0, foresight_lost])
        return Performance(self._cost_rate(failures, lifetimes.mean - life_lost), failures, life_lost)

    def with_unseen_failures(self, draws: np.ndarray, age: float, rng: np.random.Generator) -> np.ndarray:
        """A fixed age's resampled performance [draws, 3], with room for a failure that so few young units lacked.

        That room is Jeffreys' half of a failure, among as many lives as the time at risk below the age adds up to.
        """
        young_lives = np.maximum(np.minimum(self.watched.end, age) - self.watched.entry, 0).sum() / age
        cost, failures, life_lost = draws.T
        more = np.minimum(failures + rng.gamma(0.5, size=len(draws)) / max(young_lives, 1), 1)
        return np.column_stack([cost * self._cost_rate(more, 1) / self._cost_rate(failures, 1), more, life_lost])

    @cached_property
    def _laws(self) -> list[Law]:
        _, grown = past_infancy(self.watched)
        return [Weibull.fit(grown), LogNormal.fit(grown)]

    @cached_property
    def _parametric_weight(self) -> float:
        failures = int(self.watched.failed.sum())
        if failures >= _ENOUGH_FAILURES:
            return 0.0
        empirical = self._blend(self.watched, 0)
        fitted = self._blend(self.watched, 1)
        ages = np.unique(self.watched.end[self.watched.failed])
        distance = max(abs(empirical.cdf(age) - fitted.cdf(age)) for age in ages)
        fit = np.interp(distance * np.sqrt(failures), _MISFIT, [1, 0])
        return float(fit * _EVEN_WEIGHT / (_EVEN_WEIGHT + failures))

    def _blend(self, lives: Lives, parametric_weight: float) -> Lifetimes:
        """Kaplan-Meier through infancy, and from there on its mixture with the fitted laws."""
        empirical = Lifetimes.estimate(lives)
        if not parametric_weight:
            return empirical
        infancy, grown = past_infancy(lives)
        laws = [type(law).fit(grown, start=law) for law in self._laws]
        # Neither law is known to be right, and they differ most in the first failures, which set a fixed age.
        akaike_weights = scipy.special.softmax([law.log_likelihood(grown) for law in laws])
        ages = np.geomspace(max(infancy / lives.end.max(), 1e-6), 30, 3000) * lives.end.max()
        log_survival = np.array([law.log_survival(ages) for law in laws])
        survival = akaike_weights @ np.exp(log_survival - log_survival[:, :1])

        early = empirical.lives < infancy
        fitted_mass = max(1 - empirical.mass @ early, 0) * np.maximum(-np.diff(survival, append=0), 0)
        mass = np.append(np.where(early, 1, 1 - parametric_weight) * empirical.mass, parametric_weight * fitted_mass)
        return Lifetimes(np.append(empirical.lives, ages), mass)

    def _cost_rate(self, failures: np.ndarray, in_service: float | np.ndarray) -> np.ndarray:
        life_cost = self.money.replacement + (self.money.failure - self.money.replacement) * failures
        return life_cost / np.maximum(in_service, 1e-12)


def _age_replacement(lifetimes: Lifetimes, age: float) -> tuple[float, float]:
    """The chance of failing first, F(age), and the mean life lost, E[max(T - age, 0)]."""
    return lifetimes.cdf(age), lifetimes.mass @ np.maximum(lifetimes.lives - age, 0)


def mean_service(lives: Lives, pulls: np.ndarray) -> np.ndarray:
    """[rules]: E[min(T, pull)] for `pulls` [units, rules], as the area under a life table's survival curve.

    Its event is a pull or a failure. A unit that is past a rule when it enters would have been pulled before, so it is
    not at risk. No time is credited past the oldest age seen in service. With whole lives this is their plain mean.
    """
    width = lives.end.max() / _BANDS
    failed = lives.failed[:, None]
    entries = _Banded(lives.entry[:, None] / width)
    ends = _Banded(lives.end[:, None] / width)
    exits = _Banded(np.maximum(np.minimum(pulls / width, ends.ages), entries.ages))
    served = exits.ages > entries.ages
    renewed = (failed | (pulls / width <= ends.ages)) & (served | (entries.ages == 0))

    # From here on, arrays are [bands, rules]. As in an actuarial table, an event is at risk for all of its last band.
    unserved = exits.total(renewed * (1 - exits.within))
    at_risk = exits.exposure - entries.exposure + unserved
    on_record = ends.exposure - entries.exposure + ends.total(failed * (1 - ends.within))
    all_pulled = (at_risk < 1e-6) & (on_record >= _TELLING)
    at_risk = np.maximum(at_risk + np.clip(FEWEST_AT_RISK - on_record, 0, entries.beyond), 1e-9)
    events = np.where(all_pulled, at_risk, exits.total(renewed))
    survival_before = np.vstack([np.ones(pulls.shape[1]), kaplan_meier(events, at_risk)[:-1]])

    oldest_served = np.where(served, exits.ages, 0).max(axis=0)
    credited = (np.arange(_BANDS)[:, None] < oldest_served) & ~all_pulled
    return width * (survival_before * credited * (1 - unserved / at_risk)).sum(axis=0)


class _Banded:
    """`ages` [units, rules], in bands' widths. One that lies on a boundary belongs to the band that it ends."""

    def __init__(self, ages: np.ndarray) -> None:
        self.ages = ages
        band = (np.ceil(ages) - 1).clip(0, _BANDS - 1)
        self.within = ages - band
        self._cells = (band * ages.shape[1] + np.arange(ages.shape[1])).astype(int).ravel()
        # [bands, rules]: how many ages lie beyond each band, and the time in it of units that serve from 0 to these.
        self.beyond = len(ages) - np.cumsum(self.total(np.ones(ages.shape)), axis=0)
        self.exposure = self.beyond + self.total(self.within)

    def total(self, amounts: np.ndarray) -> np.ndarray:
        """[bands, rules]: the sums of `amounts` [units, rules] by band."""
        return np.bincount(self._cells, amounts.ravel(), _BANDS * self.ages.shape[1]).reshape(_BANDS, -1)
