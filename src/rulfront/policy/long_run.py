"""Long-run costs by renewal-reward: the mean cost of a life over its mean length, for units followed from new.

Records that start in mid-life hold the wrong mix of ages for a plain replay. So lives are put together age by age,
each age from the units that were on record at it.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import scipy

from rulfront.policy.costs import AGES_TRIED, Alternatives, Figures, Money
from rulfront.survival.laws import Law, LogNormal, Weibull, past_infancy, wears_out
from rulfront.survival.lifetimes import FEWEST_AT_RISK, Lifetimes, Lives

# A Kaplan-Meier curve shows no failure before its first, which flatters a fixed age set just there. So it is blended
# with fitted laws, which get half the say at the first of these numbers of failures, and none from the second on.
_EVEN_SAY, _ENOUGH_FAILURES = 100, 400
# The laws lose their say as their largest gap from that curve, times the root of the failures, passes through this
# range. By chance alone it is seldom over 1.
_MISFIT = (1.0, 1.6)
# The records support a lifetime curve if no more than these shares of lives end before them, or after them.
_MOST_BEFORE, _MOST_AFTER = 0.1, 0.25
# A record starts late if it misses more than this share of a typical life.
_LATE = 0.1
# Where this many units are on record and a rule has pulled them all, it is taken to pull every unit by that age.
_TELLING = 3
_BANDS = 250


@dataclass(frozen=True)
class LongRun:
    """`lives` are as `watched`, except that a late one enters a lead time later: no order could take effect sooner."""

    watched: Lives
    money: Money
    least_waste: np.ndarray

    @cached_property
    def late(self) -> np.ndarray:
        return self.watched.entry > _LATE * np.median(self.watched.end[self.watched.failed])

    @cached_property
    def lives(self) -> Lives:
        entry = np.where(self.late, self.watched.entry + self.money.lead_time, 0)
        return Lives(entry, self.watched.end, self.watched.failed)

    @cached_property
    def curve(self) -> Lifetimes:
        return self._curve(np.arange(len(self.lives)))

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
        return min(by_law, float(self.curve.mass[self.curve.lives > oldest].sum()))

    def rules(self, units: np.ndarray, pulls: np.ndarray, risks: np.ndarray) -> Figures:
        lives = self.lives.take(units)
        on_record = lives.end > lives.entry
        lives, pulls, risks = lives.take(on_record), pulls[on_record], risks[on_record]
        lifetimes = Lifetimes.estimate(lives)
        mass = lifetimes.mass[: len(lives)]
        failing = mass @ risks / max(mass.sum(), 1e-300)
        # Short records make the life table noisy. A rule loses at least what it cut from the lives seen to end.
        seen_lost = mass @ np.maximum(lives.end[:, None] - pulls, 0)
        in_service = np.minimum(mean_service(lives, pulls), lifetimes.mean - seen_lost)
        return Figures(self._rate(failing, in_service), failing, np.maximum(lifetimes.mean - in_service, 0))

    @property
    def wears_out(self) -> bool:
        return wears_out(self.watched)

    def best_age(self) -> float:
        curve = self.curve
        quantiles = np.quantile(
            curve.lives, np.linspace(0, 1, 2 * AGES_TRIED), weights=curve.mass, method="inverted_cdf"
        )
        # Just short of a failure, and never past the records.
        ages = np.unique(np.minimum(quantiles, self.lives.end.max())) * (1 - 1e-9)
        return float(ages[np.argmin([self._at_age(curve, age).cost for age in ages])])

    def alternatives(
        self, units: np.ndarray, age: float | None, rng: np.random.Generator | None = None
    ) -> Alternatives:
        curve = self._curve(units, rng)
        waste = float(self.least_waste[units][self.lives.failed[units]].mean())
        foresight = Figures(self._rate(0, curve.mean - waste), 0.0, waste)
        run_to_failure = Figures(self._rate(1, curve.mean), 1.0, 0.0)
        return Alternatives(run_to_failure if age is None else self._at_age(curve, age), run_to_failure, foresight)

    def on_same_curve(self, rule: Figures, others: Alternatives) -> Figures:
        """A rule's figures for the lives that its alternatives were costed on, so that it cannot beat foresight."""
        own_service = self._rate(rule.failing, 1) / rule.cost
        life_lost = max(rule.life_lost, (1 - rule.failing) * others.foresight.life_lost)
        mean_life = self.money.failure / others.run_to_failure.cost
        in_service = min(
            mean_life * own_service / (own_service + life_lost),
            mean_life - (1 - rule.failing) * others.foresight.life_lost,
        )
        return Figures(self._rate(rule.failing, in_service), rule.failing, mean_life - in_service)

    def with_unseen_failures(self, draws: np.ndarray, age: float, rng: np.random.Generator) -> np.ndarray:
        """Resampled (cost, failing, life lost) of a fixed age, with room for a failure that so few young units lacked.

        That room is Jeffreys' half of a failure, among as many lives as the time on record below the age adds up to.
        """
        young_lives = np.maximum(np.minimum(self.watched.end, age) - self.watched.entry, 0).sum() / age
        cost, failing, life_lost = draws.T
        more = np.minimum(failing + rng.gamma(0.5, size=len(draws)) / max(young_lives, 1), 1)
        return np.column_stack([cost * self._rate(more, 1) / self._rate(failing, 1), more, life_lost])

    @cached_property
    def _laws(self) -> list[Law]:
        _, grown = past_infancy(self.watched)
        return [Weibull.fit(grown), LogNormal.fit(grown)]

    @cached_property
    def _law_say(self) -> float:
        failures = int(self.watched.failed.sum())
        if failures >= _ENOUGH_FAILURES:
            return 0.0
        plain = Lifetimes.estimate(self.watched)
        smooth, ages = self._smoothed(self.watched, plain), np.unique(self.watched.end[self.watched.failed])
        gap = max(abs(plain.mass @ (plain.lives <= age) - smooth.mass @ (smooth.lives <= age)) for age in ages)
        fits = np.interp(gap * np.sqrt(failures), _MISFIT, [1, 0])
        return float(fits * _EVEN_SAY / (_EVEN_SAY + failures))

    def _curve(self, units: np.ndarray, rng: np.random.Generator | None = None) -> Lifetimes:
        """With `rng`, it is one of the blend's parts, drawn by its say, so that intervals allow for their differing."""
        lives = self.watched.take(units)
        plain = Lifetimes.estimate(lives)
        say = self._law_say if rng is None else float(rng.uniform() < self._law_say)
        if not say:
            return plain
        smooth = self._smoothed(lives, plain)
        mass = np.concatenate([(1 - say) * plain.mass, say * smooth.mass])
        return Lifetimes(np.concatenate([plain.lives, smooth.lives]), mass)

    def _smoothed(self, lives: Lives, plain: Lifetimes) -> Lifetimes:
        """Early failures as they came, and fitted laws from there on."""
        infancy, grown = past_infancy(lives)
        laws = [type(law).fit(grown, law) for law in self._laws]
        # Neither law is known to be right, and they differ most in the first failures, which set a fixed age.
        credit = scipy.special.softmax([law.log_likelihood(grown) for law in laws])
        ages = np.geomspace(max(infancy / lives.end.max(), 1e-6), 30, 3000) * lives.end.max()
        log_survival = np.array([law.log_survival(ages) for law in laws])
        survival = credit @ np.exp(log_survival - log_survival[:, :1])
        early = plain.mass * (plain.lives < infancy)
        later = max(1 - early.sum(), 0) * np.maximum(-np.diff(survival, append=0), 0)
        return Lifetimes(np.concatenate([plain.lives, ages]), np.concatenate([early, later]))

    def _at_age(self, curve: Lifetimes, age: float) -> Figures:
        failing, life_lost = curve.mass @ (curve.lives <= age), curve.mass @ np.maximum(curve.lives - age, 0)
        return Figures(self._rate(failing, curve.mean - life_lost), failing, life_lost)

    def _rate(self, failing: float | np.ndarray, in_service: float | np.ndarray) -> np.ndarray:
        life_cost = self.money.replacement + (self.money.failure - self.money.replacement) * failing
        return life_cost / np.maximum(in_service, 1e-12)


def mean_service(lives: Lives, pulls: np.ndarray) -> np.ndarray:
    """[rules]: how long a life lasts under each rule, by a life table of pulls and failures over bands of age.

    A unit that is already past a rule when it enters would have been pulled before, so it is not at risk. No time is
    credited past the oldest age at which a unit was still in service. With whole lives this is their plain mean.
    """
    width = lives.end.max() / _BANDS
    entry, end = lives.entry[:, None] / width, lives.end[:, None] / width
    exits = np.maximum(np.minimum(pulls / width, end), entry)
    ends_life = (lives.failed[:, None] | (pulls / width <= end)) & ((exits > entry) | (entry == 0))
    exits_by_band, entries, ends = _Banded(exits), _Banded(entry), _Banded(end)
    endings = exits_by_band.total(ends_life)
    # The part of its last band that an ended life did not serve.
    unserved = exits_by_band.total(ends_life * (1 - exits_by_band.within))
    at_risk = exits_by_band.loaded() - entries.loaded() + unserved

    on_record = ends.loaded() - entries.loaded() + ends.total(lives.failed[:, None] * (1 - ends.within))
    still_to_enter = entries.passing()
    steadied = np.maximum(at_risk + np.clip(FEWEST_AT_RISK - on_record, 0, still_to_enter), 1e-9)
    all_pulled = (at_risk < 1e-6) & (on_record >= _TELLING)
    hazard = np.where(all_pulled, 1, np.minimum(endings / steadied, 1))

    reaching = np.vstack([np.ones(pulls.shape[1]), np.cumprod(1 - hazard, axis=0)[:-1]])
    last_served = np.where(exits > entry, exits, 0).max(axis=0)
    credited = (np.arange(_BANDS)[:, None] < last_served) & ~all_pulled
    return width * (reaching * credited * (1 - unserved / steadied)).sum(axis=0)


class _Banded:
    """Ages [units, rules], in bands' widths. One that lies on a boundary belongs to the band that it ends."""

    def __init__(self, ages: np.ndarray) -> None:
        band, self._rules = (np.ceil(ages) - 1).clip(0, _BANDS - 1), ages.shape[1]
        self._cells = (band * self._rules + np.arange(self._rules)).astype(int).ravel()
        self.within = ages - band

    def total(self, amounts: np.ndarray | None) -> np.ndarray:
        """[bands, rules]: the sums of `amounts` [units, rules] by band, or the counts."""
        sums = np.bincount(self._cells, None if amounts is None else amounts.ravel(), _BANDS * self._rules)
        return sums.reshape(_BANDS, self._rules)

    def passing(self) -> np.ndarray:
        """[bands, rules]: how many ages lie beyond each band."""
        return len(self.within) - np.cumsum(self.total(None), axis=0)

    def loaded(self) -> np.ndarray:
        """[bands, rules]: the time in each band that units serve from 0 to these ages."""
        return self.passing() + self.total(self.within)
