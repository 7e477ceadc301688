"""Choose among a study's candidates. Everything here is computed from held-out training units."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace

import numpy as np

from rulfront.errors import InputError, find_name
from rulfront.ingest.layout import Layout
from rulfront.notices import Notice, notice
from rulfront.pareto import evidence, preference
from rulfront.pareto.noise import from_units
from rulfront.phrases import number
from rulfront.policy.candidates import HeldOut
from rulfront.predictors.age import AGE_ALONE, AgeCurve
from rulfront.predictors.blend import Blend
from rulfront.predictors.degradation_fit import Degradation
from rulfront.predictors.trees import HazardTrees
from rulfront.study.scores import Predictions
from rulfront.survival.brier import Brier
from rulfront.survival.lifetimes import failures_are_rare

# By how many standard errors of the Brier score a simple predictor may trail the best, and still be chosen.
_LEEWAY = {AgeCurve.name: 1, HazardTrees.name: 2}
# The best of many candidates is partly lucky. The blend goes first if it trails by less than one standard error, and
# its scores are at most this many times the best's.
_BLEND_LEEWAY = 1.04
# The sensors are shown to help once a model leads age alone by this many standard errors.
_SHOWN = 2


@dataclass(frozen=True)
class SelectionOptions:
    """The options of `select`."""

    method: str | None = None
    rmse_weight: float | None = None
    late_cost: float | None = None
    early_cost: float | None = None
    failure_cost: float | None = None
    replacement_cost: float | None = None
    lead_time: float = 0.0
    every: float = 0.0

    def __post_init__(self) -> None:
        pairs = [(self.late_cost, self.early_cost), (self.failure_cost, self.replacement_cost)]
        if any(pair.count(None) == 1 for pair in pairs):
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


def by_options(held: HeldOut, options: SelectionOptions, declared: float | None, layout: Layout) -> Choice:
    if options.method:
        name = find_name(options.method, list(held.candidates), "candidate")
        return Choice(name, [f"{name} was chosen by name."])
    if options.late_cost is not None and options.early_cost is not None:
        return by_costs(held, options.late_cost, options.early_cost)
    if declared is not None and options.rmse_weight in (None, declared):
        return by_weight(held, declared, "declared beforehand")
    if options.rmse_weight is not None:
        return by_weight(held, options.rmse_weight, "chosen after the results")
    if failures_are_rare(held.steps.failed):
        return by_brier(held, limit_stated=layout.fails_when is not None)
    return by_weight(held, 0.5, "the even weight")


def by_weight(held: HeldOut, weight: float, origin: str) -> Choice:
    scores = held.scores.take(held.offered)
    spread = np.ptp(scores.values, axis=0)
    mix = np.array([weight, 1 - weight]) / np.where(spread > 0, spread, 1)
    shares = (scores.values[:, None] if scores.noise.shares is None else scores.noise.shares) @ mix
    best = preference.winner(scores.values, weight)
    preferred = f"preference score at RMSE weight {weight:.3g} ({origin})"
    if Blend.name in held.offered and (blend := held.offered.index(Blend.name)) != best:
        times_best = scores.values[blend] / np.maximum(scores.values[best], 1e-300) @ [weight, 1 - weight]
        if times_best <= _BLEND_LEEWAY and _z_score(shares[blend], shares[best]) < 1:
            reason = f"all but ties for the best {preferred}, and a blend owes less to luck than a single winner"
            return ranked(held, held.offered, shares, reason, blend)
    return ranked(held, held.offered, shares, f"has the best {preferred}", best)


def by_costs(held: HeldOut, late: float, early: float) -> Choice:
    """By the mean of the asymmetric linear loss, max(late x error, -early x error)."""
    preference.weight_from_costs(late=late, early=early)  # Refuses costs that are not positive.

    def loss(error: np.ndarray) -> np.ndarray:
        return np.maximum(late * error, -early * error)

    shares = np.array([_loss_shares(held, held.scores.predictions[name], loss) for name in held.offered])
    lowest = number(shares.sum(axis=1).min())
    reason = f"has the lowest mean cost of error, {lowest}, at {late:g} late and {early:g} early"
    return ranked(held, held.offered, shares, reason)


def by_brier(held: HeldOut, *, limit_stated: bool) -> Choice:
    """Decision rules are left out: they move the RUL, and not the chances."""
    names = [name for name in held.offered if not held.candidates[name].nasa_weight]
    constant = np.full(len(held.history), held.cap)
    with_constant = brier_shares(held, [*map(held.track, names), constant])
    shares = with_constant[:-1]
    best = int(shares.sum(axis=1).argmin())
    behind = {name: _z_score(own, shares[best]) for name, own in zip(names, shares, strict=True)}

    # The score is noisy, and the best of ten networks gains a little by luck. So the simpler go first. With a stated
    # limit, `degradation` learns from every unit's path where the others have only a few failures.
    leeway = {Degradation.name: 2, **_LEEWAY} if limit_stated else _LEEWAY
    simple = [name for name in leeway if name in names and behind[name] < leeway[name]]
    chosen = names.index(simple[0]) if simple else best
    reason = "does best" if chosen == best else "is the simplest that may be as good as the best"
    reason += ". As failures are rare, they are judged by their chances of failing (the Brier score)"
    choice = ranked(held, names, shares, reason, chosen)
    lead = min(_z_score(with_constant[-1], shares[best]), behind.get(AgeCurve.name, np.inf))
    if names == [AgeCurve.name] or lead >= _SHOWN:
        return choice
    within_noise = True if choice.runner_up else None
    return replace(
        choice, reasons=choice.reasons[:1], within_noise=within_noise, notices=[notice("no-better-than-age")]
    )


def against_age(held: HeldOut, chosen: str) -> list[Notice]:
    """A caution unless the most accurate candidate beats age alone beyond noise, and the chosen one at all."""
    by_sensors = [name for name in held.offered if name != AgeCurve.name]
    if not by_sensors:
        return []
    best = min(by_sensors, key=lambda name: held.values(name)[0])
    tracks = held.scores.predictions
    by_age = [tracks[name] for name in (AgeCurve.name, AGE_ALONE) if name in tracks]
    if AGE_ALONE not in tracks:
        # Even beside `age`: where lives are not Weibull, a model could beat it and read no sensor.
        by_age += held.age_forecasts(best)
    age_shares = min((_loss_shares(held, track, np.square) for track in by_age), key=np.sum)
    lead = {name: _z_score(age_shares, _loss_shares(held, tracks[name], np.square)) for name in (best, chosen)}
    if max(lead.values()) < _SHOWN:
        return [notice("no-better-than-age")]
    if chosen != AgeCurve.name and lead[chosen] < 0:
        return [notice("chosen-no-better-than-age", chosen, best=best)]
    return []


def _z_score(own: np.ndarray, best: np.ndarray) -> float:
    """The paired z statistic, sum(d) / (sqrt(n) sd(d)), for the differences d between two criteria's shares [n]."""
    gap = own - best
    return float(gap.sum() / max(np.sqrt(len(gap)) * gap.std(), 1e-300))


def brier_shares(held: HeldOut, tracks: list[np.ndarray]) -> np.ndarray:
    """[tracks, assets]: parts that sum to the Brier score of each of `tracks` [steps]."""
    rows = np.flatnonzero(held.shared_units[held.steps.unit] & (held.chance_weights > 0))
    elapsed = held.steps.age[rows] - held.lives.entry[held.steps.unit[rows]]
    steps = held.outcomes_at(rows, tracks[0][rows], held.history[rows])
    brier = Brier(steps, elapsed, held.lives, held.cap)
    return np.array([brier.shares(replace(steps, predicted=track[rows])) for track in tracks])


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
    verdict = "may be as good: the gap could be chance" if close else "is behind on this measure by more than chance"
    reasons = [f"Of {len(names)} candidates, {names[best]} {reason}.", f"The runner-up, {names[second]}, {verdict}."]
    return Choice(names[best], reasons, names[second], close)


def _loss_shares(held: HeldOut, track: Predictions, loss: Callable[[np.ndarray], np.ndarray]) -> np.ndarray:
    """[units]: parts that sum to the mean `loss` of the errors."""
    losses = loss(track.predicted - track.labels(held.scores.scoring))
    return np.bincount(track.unit, track.weight * losses, len(held.scores.units)) / track.weight.sum()
