"""Choose among a study's candidates. Everything here is computed from held-out training units."""

from dataclasses import dataclass, field, replace

import numpy as np

from rulfront.decision.brier import Brier
from rulfront.decision.calibration import Outcomes
from rulfront.decision.held_out import HeldOut
from rulfront.errors import InputError
from rulfront.notices import Notice, notice
from rulfront.pareto import evidence, preference
from rulfront.pareto.noise import from_units
from rulfront.phrases import number
from rulfront.predictors.age import AgeCurve
from rulfront.predictors.trees import HazardTrees

# By how many standard errors of the Brier score a simple predictor may trail the best, and still be chosen.
_LEEWAY = {AgeCurve.name: 1, HazardTrees.name: 2}


@dataclass(frozen=True)
class Wishes:
    """The options of `select`."""

    method: str | None = None
    rmse_weight: float | None = None
    late_cost: float | None = None
    early_cost: float | None = None
    failure_cost: float | None = None
    replacement_cost: float | None = None
    lead_time: float = 0.0

    def __post_init__(self) -> None:
        if (self.late_cost is None) != (self.early_cost is None) or (self.failure_cost is None) != (
            self.replacement_cost is None
        ):
            raise InputError("--late-cost goes with --early-cost, and --failure-cost with --replacement-cost.")
        if sum(way is not None for way in (self.rmse_weight, self.late_cost, self.failure_cost or self.method)) > 1:
            raise InputError(
                "Choose in one way: by --rmse-weight, by --late-cost, or by --method and/or --failure-cost."
            )


@dataclass(frozen=True)
class Choice:
    name: str
    reasons: list[str]
    runner_up: str | None = None
    within_noise: bool | None = None
    notices: list[Notice] = field(default_factory=list)


def by_name(name: str) -> Choice:
    return Choice(name, [f"{name} was chosen by name."])


def by_weight(held: HeldOut, weight: float, origin: str) -> Choice:
    scores = held.scores.take(held.offered)
    spread = np.ptp(scores.values, axis=0)
    mix = np.array([weight, 1 - weight]) / np.where(spread > 0, spread, 1)
    shares = scores.values[:, None] if scores.noise.shares is None else scores.noise.shares
    reason = f"has the best preference score at RMSE weight {weight:.3g} ({origin})"
    return ranked(held, held.offered, shares @ mix, reason, preference.winner(scores.values, weight))


def by_costs(held: HeldOut, late: float, early: float) -> Choice:
    preference.weight_from_costs(late=late, early=early)
    shares = np.array([_cost_shares(held, name, late, early) for name in held.offered])
    lowest = number(shares.sum(axis=1).min())
    reason = f"has the lowest mean cost of error, {lowest}, at {late:g} late and {early:g} early"
    return ranked(held, held.offered, shares, reason)


def by_brier(held: HeldOut) -> Choice:
    """Decision rules are left out: they move the RUL, and not the chances."""
    names = [name for name in held.offered if not held.candidates[name].nasa_weight]
    with_constant = brier_shares(held, names, with_constant=True)
    shares, same_for_all = with_constant[:-1], with_constant[-1]
    best = int(shares.sum(axis=1).argmin())

    def errors_behind(own: np.ndarray) -> float:
        gap = own - shares[best]
        return float(gap.sum() / max(np.sqrt(len(gap)) * gap.std(), 1e-300))

    # The score is noisy, and the best of ten networks gains a little by luck. So the simpler go first.
    simple = [names.index(name) for name in _LEEWAY if name in names]
    chosen = next((position for position in simple if errors_behind(shares[position]) < _LEEWAY[names[position]]), best)
    reason = "has the best score" if chosen == best else "is the simplest whose score is within noise of the best"
    choice = ranked(held, names, shares, f"{reason}. That is the Brier score, because failures are rare", chosen)
    without_sensors = [same_for_all, *(shares[i] for i, name in enumerate(names) if name == AgeCurve.name)]
    if names != [AgeCurve.name] and min(map(errors_behind, without_sensors)) < 2:
        return replace(
            choice,
            reasons=choice.reasons[:1],
            within_noise=True if choice.runner_up else None,
            notices=[notice("no-better-than-age")],
        )
    return choice


def brier_shares(held: HeldOut, names: list[str], *, with_constant: bool = False) -> np.ndarray:
    """[names, assets]: parts that sum to each candidate's Brier score, and last those of one forecast for all."""
    rows = np.flatnonzero(held.shared_units[held.steps.unit] & (held.chance_weights > 0))
    elapsed = held.steps.age[rows] - held.lives.entry[held.steps.unit[rows]]

    def outcomes(predicted: np.ndarray) -> Outcomes:
        return held.outcomes_at(rows, predicted[rows], held.history[rows])

    constant = outcomes(np.full(len(held.history), held.cap))
    brier = Brier(constant, elapsed, held.lives, held.cap)
    shares = [brier.shares(outcomes(held.track(name))) for name in names]
    return np.array([*shares, brier.shares(constant)] if with_constant else shares)


def ranked(held: HeldOut, names: list[str], shares: np.ndarray, reason: str, best: int | None = None) -> Choice:
    """`shares` [names, units] sum to the criterion. The runner-up is the best of another method, if there is one."""
    totals = shares.sum(axis=1)
    best = int(totals.argmin()) if best is None else best
    if len(names) == 1:
        return Choice(names[0], [f"{names[0]} is the only candidate."])
    methods = [held.candidates[name].method for name in names]
    others = [i for i in np.argsort(totals, kind="stable") if i != best]
    second = next((i for i in others if methods[i] != methods[best]), others[0])
    p = evidence.p_values(totals[:, None], from_units(shares[:, None, :, None]), against=best)[best, second, 0]
    close = not (p <= evidence.ALPHA and totals[best] < totals[second])
    verdict = "is within noise of it" if close else "is behind on this measure by more than noise"
    reasons = [f"Of {len(names)} candidates, {names[best]} {reason}.", f"The runner-up, {names[second]}, {verdict}."]
    return Choice(names[best], reasons, names[second], close)


def _cost_shares(held: HeldOut, name: str, late: float, early: float) -> np.ndarray:
    track = held.scores.predictions[name]
    error = track.predicted - track.labels(held.scores.scoring)
    cost = np.where(error > 0, late * error, -early * error)
    return np.bincount(track.unit, track.weight * cost, len(held.scores.units)) / track.weight.sum()
