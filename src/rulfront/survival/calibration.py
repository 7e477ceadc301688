"""From what a model says of a step to the curve that is served. Every chance, range and action is read off it."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from rulfront.errors import InputError
from rulfront.survival.age_law import AgeLaw
from rulfront.survival.curves import Curve
from rulfront.survival.decisions import DecisionRule
from rulfront.survival.evidence import fewest_for_interval
from rulfront.survival.history import History
from rulfront.survival.horizons import ROUNDING, interval_of
from rulfront.survival.life_table import LifeTable
from rulfront.survival.outcomes import Outcomes
from rulfront.survival.parametric import Weibull

# A predictor's hazard for an interval is offered to the pool as it is. So are soft steps, at these levels, in its
# cumulative hazard up to the interval's end. Sums of those can take any rising shape.
STEP_LEVELS = (0.001, 0.01, 0.05, 0.2, 0.8)
SHAPES = 1 + len(STEP_LEVELS)
# A kind of history has its own table if it precedes this share of the failures, or this many.
_OWN_SHARE = 0.6
_OWN_FAILURES = 60
# Conformal prediction narrows each tail by one unit's worth. Only this share of that is needed, as a unit gives many
# errors, and the mean of the runs errs less than the single runs that are calibrated. Tuned on the simulators.
CONFORMAL_SHARE = 0.25
LEAST_TAIL = 0.004
# An interval that ends at the cap cannot miss above. Its lower end takes over that tail while the chance of outlasting
# the cap rises by this much.
HANDOVER = 0.1
# Past the oldest age on record the curve is extrapolated, and a range leaves out only this share of its usual tails.
EXTRAPOLATED_TAILS = 0.25
# A reported RUL is at most this many times its curve's mean, so as not to hide a warning that only the curve has.
FURTHEST = 2.0
# In shares of the cap: the RULs at which tails are scaled, so that ranges hold their level on held-out units.
BAND_CENTRES = np.linspace(0.1, 0.9, 5)
_TAIL_SCALES = np.geomspace(0.5, 3, 19)
TAIL_TESTED = 0.05
_LEVEL_TESTED = 1 - 2 * TAIL_TESTED
# With this many failures, half of the log of such a scale is believed.
_HALF_BELIEVED = 20
WIDEST_TAIL = 0.5
_TABLES = tuple(f"history_{history.value}" for history in History)


@dataclass(frozen=True)
class Evidence:
    """What is known of some steps: the predicted `rul`, the `history`, and the `age`, which is NaN where unknown.

    `hazards` [sources, steps, intervals] are those of the predictors that give curves, in each of the SHAPES.
    """

    rul: np.ndarray
    history: np.ndarray
    age: np.ndarray
    hazards: np.ndarray


@dataclass(frozen=True)
class Pool:
    """The `weights` [intervals, sources] of age, of the life table, and of the predictors' own hazards.

    The predicted RUL gets the share `trust` in the one that is reported, and the mean of the pool's curve the rest.
    """

    age_law: AgeLaw
    horizons: np.ndarray
    weights: np.ndarray
    trust: float = 1.0

    def curves(self, sources: np.ndarray, fine: np.ndarray) -> Curve:
        weights = self.weights[interval_of(fine[1:], self.horizons)]
        return Curve.from_hazards(fine, np.einsum("jnk,kj->nk", sources, weights.astype(sources.dtype)))


def shaped(hazards: Any) -> list[Any]:
    """The SHAPES of a predictor's hazards, as arrays or tensors."""
    cumulative = hazards.cumsum(-1)
    squared = cumulative * cumulative
    return [hazards, *(squared / (squared + level**2) for level in STEP_LEVELS)]


def sources_of(evidence: Evidence, by_table: Curve, age_law: AgeLaw, coarse: np.ndarray) -> np.ndarray:
    """[sources, steps, intervals]: each one's hazards, on the table's horizons."""
    fine = by_table.horizons
    within = interval_of(fine[1:], coarse)
    sources = np.empty((2 + len(evidence.hazards), len(evidence.rul), len(fine) - 1), np.float32)
    sources[0] = age_law.hazards(evidence.age, fine)
    sources[1] = by_table.hazards(fine)
    sources[2:] = evidence.hazards[:, :, within] * (np.diff(fine) / np.diff(coarse)[within]).astype(np.float32)
    return sources


@dataclass(frozen=True)
class Calibration:
    """A life table for each History, and the `pool` that joins it with the other sources, if any were tested.

    `usual` is the curve of a unit drawn at random from those in service, and `sound` that of one in good health.
    `reach` is the furthest that any record reached, and `oldest` the greatest age. Readings are a `step` apart.
    A `decision` moves the RUL that is reported, and leaves the curve as it is.
    """

    tables: list[LifeTable]
    usual: Curve
    sound: Curve
    failures: int
    reach: float
    step: float
    oldest: float = np.inf
    pool: Pool | None = None
    tail_scales: np.ndarray = field(default_factory=lambda: np.ones(len(BAND_CENTRES)))
    decision: DecisionRule | None = None

    @staticmethod
    def by_tables(whole: Outcomes, recent: list[Outcomes], horizons: np.ndarray, step: float) -> "Calibration":
        """`whole` are the held-out records as they are, and `recent` the same records cut into pieces."""
        cap = horizons[-1]
        failures = whole.failures(cap)
        pooled = LifeTable.fit(whole, horizons)
        everything = Outcomes.joined([whole, *recent])
        tables = []
        for history in History:
            source = whole if history == History.FROM_NEW else everything
            own = source.take(source.history == history)
            enough = own.failures(cap) >= max(min(_OWN_SHARE * failures, _OWN_FAILURES), 1)
            tables.append(LifeTable.fit(own, horizons) if enough else pooled)
        at_cap = np.array([cap])
        usual = LifeTable.fit(replace(whole, predicted=np.full(len(whole.predicted), cap)), horizons).curves(at_cap)
        reach = cap if whole.failed.all() else min(whole.remaining.max(), cap)
        return Calibration(tables, usual, pooled.curves(at_cap), failures, reach, step)

    @staticmethod
    def from_arrays(arrays: Mapping[str, np.ndarray], failures: int) -> "Calibration":
        horizons = arrays["horizons"]
        tables = [LifeTable(arrays[f"{name}.knots"], horizons, arrays[f"{name}.survival"]) for name in _TABLES]
        usual, sound = (Curve.with_mean(horizons, arrays[name]) for name in ("usual", "sound"))
        pool = None
        if "pool.weights" in arrays:
            age_law = AgeLaw(*(Weibull(*law) for law in arrays["pool.laws"].tolist()))
            pool = Pool(age_law, arrays["pool.horizons"], arrays["pool.weights"], arrays["pool.trust"].item())
        reach, step, oldest = arrays["spans"].tolist()
        decision = DecisionRule(*arrays["decision"]) if "decision" in arrays else None
        return Calibration(tables, usual, sound, failures, reach, step, oldest, pool, arrays["tail_scales"], decision)

    def to_arrays(self) -> dict[str, np.ndarray]:
        arrays = {"horizons": self.horizons, "usual": self.usual.surviving, "sound": self.sound.surviving}
        arrays |= {"spans": np.array([self.reach, self.step, self.oldest], float), "tail_scales": self.tail_scales}
        for name, table in zip(_TABLES, self.tables, strict=True):
            arrays |= {f"{name}.knots": table.knots, f"{name}.survival": table.survival}
        if self.pool:
            laws = np.array([[law.centre, law.spread] for law in vars(self.pool.age_law).values()])
            arrays |= {"pool.laws": laws, "pool.horizons": self.pool.horizons, "pool.weights": self.pool.weights}
            arrays["pool.trust"] = np.array([self.pool.trust])
        if self.decision:
            arrays["decision"] = np.array([self.decision.knots, self.decision.values])
        return arrays

    @property
    def horizons(self) -> np.ndarray:
        return self.usual.horizons

    @property
    def band_centres(self) -> np.ndarray:
        """As reported RULs. They rise strictly, for interpolation."""
        centres = BAND_CENTRES * self.horizons[-1]
        return self.decision(centres) + 1e-9 * centres if self.decision else centres

    def supports(self, level: float) -> bool:
        return self.failures >= fewest_for_interval(level)

    def usual_chance(self, horizon: float) -> float:
        return float(1 - self.usual.survival(horizon)[0])

    def sound_chance(self, horizon: float) -> float:
        return float(1 - self.sound.survival(horizon)[0])

    def curves(self, evidence: Evidence) -> Curve:
        surviving = np.empty((len(evidence.rul), len(self.horizons)))
        for history in np.unique(evidence.history).tolist():
            own = evidence.history == history
            surviving[own] = self.tables[history].curves(evidence.rul[own]).surviving
        curves = Curve(self.horizons, surviving, evidence.rul)
        if self.pool is None:
            return curves
        sources = sources_of(evidence, curves, self.pool.age_law, self.pool.horizons)
        curves = self.pool.curves(sources, self.horizons)
        rul = self.pool.trust * evidence.rul + (1 - self.pool.trust) * curves.rul
        if len(evidence.hazards):
            rul = np.minimum(rul, FURTHEST * curves.rul)
        return replace(curves, rul=self.decision(rul) if self.decision else rul)

    def interval(
        self, curves: Curve, history: np.ndarray, age: np.ndarray, level: float
    ) -> tuple[np.ndarray, np.ndarray]:
        """The range of the capped RUL at each step. It always holds the RUL that is reported."""
        scales = np.interp(curves.rul, self.band_centres, self.tail_scales)
        scales *= np.where(age > self.oldest, EXTRAPOLATED_TAILS, 1)
        below, above = tails(curves.surviving[:, -1], level, self.failures, scales)
        low = curves.quantile(below)
        # No curve can tell when a unit fails before its next reading.
        low = np.where(low < self.step, 0, np.minimum(low, self.reach))
        return np.minimum(low, curves.rul), np.maximum(curves.quantile(1 - above), curves.rul)

    def with_tested_ranges(self, curves: Curve, seen: Outcomes) -> "Calibration":
        """Curves are smoothed, and lives end on readings, so ranges stray from their level. Each band of the RUL gets
        the scale of the tails that comes nearest to it, for these held-out `curves` of steps whose label is known."""
        cap = self.horizons[-1]
        label = np.minimum(seen.remaining, cap)
        band = np.abs(curves.rul[:, None] / cap - BAND_CENTRES).argmin(axis=1)
        weight = np.bincount(band, seen.weight, len(BAND_CENTRES))
        wanted = _LEVEL_TESTED + CONFORMAL_SHARE / max(self.failures, 1)
        misfits = []
        for scale in _TAIL_SCALES:
            scaled = replace(self, tail_scales=np.full(len(BAND_CENTRES), scale))
            low, high = scaled.interval(curves, seen.history, np.zeros(len(label)), _LEVEL_TESTED)
            is_held = (low <= label + ROUNDING * cap) & (label <= high + ROUNDING * cap)
            misfit = np.abs(np.bincount(band, seen.weight * is_held, len(weight)) - wanted * weight)
            # A band that no scale changes keeps its tails.
            misfits.append(misfit + 1e-6 * (1 + weight) * abs(np.log(scale)))
        belief = self.failures / (self.failures + _HALF_BELIEVED)
        return replace(self, tail_scales=_TAIL_SCALES[np.argmin(misfits, axis=0)] ** belief)


def tails(
    beyond_cap: np.ndarray, level: float, failures: int, scales: np.ndarray | float
) -> tuple[np.ndarray, np.ndarray]:
    """The chances to leave below and above a range: (1 - level) / 2 or a little less.

    The `scales` were tested on tails of 5%, and change a wider one by no more than they would those.
    """
    # Survivors inform a curve too: where a tenth fail, it rests on ten times as many units as failures.
    one_unit = (1 - beyond_cap) / max(failures, 1)
    upper_level = (1 + level) / 2 * (1 + CONFORMAL_SHARE * one_unit)
    above = np.maximum(1 - upper_level, min(LEAST_TAIL, (1 - level) / 2))
    above = np.minimum(above + (scales - 1) * np.minimum(above, TAIL_TESTED), WIDEST_TAIL)
    return above * (1 + np.clip((beyond_cap - above) / HANDOVER, 0, 1)), above


def check_level(level: float) -> None:
    if not 0 < level < 1:
        raise InputError(f"--level must lie between 0 and 1, such as 0.9, not {level:g}.")
