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
    shares = brier_shares(held, names)
    best = int(shares.sum(axis=1).argmin())
    reason = "has the lowest Brier score, which decides because failures are rare"
    if AgeCurve.name not in names or len(names) == 1:
        return ranked(held, names, shares, reason)
    # The best of several models gains a little on noise too.
    age = names.index(AgeCurve.name)
    lead = shares[age] - shares[best]
    errors_ahead = lead.sum() / max(np.sqrt(len(lead)) * lead.std(), 1e-300)
    if errors_ahead < 1:
        best, reason = age, "is the simplest, and within a standard error of the lowest Brier score (failures are rare)"
    choice = ranked(held, names, shares, reason, best)
    return replace(choice, notices=[notice("no-better-than-age")]) if errors_ahead < 2 else choice


def brier_shares(held: HeldOut, names: list[str]) -> np.ndarray:
    """[names, assets]: parts that sum to each candidate's Brier score."""
    rows = np.flatnonzero(held.shared_units[held.steps.unit])

    def outcomes(name: str) -> Outcomes:
        return held.outcomes_at(rows, held.track(name)[rows], held.history[rows])

    brier = Brier(outcomes(names[0]), held.cap)
    return np.array([brier.shares(outcomes(name)) for name in names])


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
