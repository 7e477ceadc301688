"""Choose among a study's candidates. Everything here is computed from held-out training units."""

from collections.abc import Callable
from dataclasses import dataclass
from itertools import product

import numpy as np

from rulfront.errors import InputError, find_name
from rulfront.ingest.layout import Layout
from rulfront.pareto import evidence, preference
from rulfront.pareto.noise import from_units
from rulfront.phrases import number
from rulfront.policy.candidates import HeldOut
from rulfront.policy.risks import own_risk
from rulfront.predictors.age import AgeCurve
from rulfront.predictors.blend import Blend
from rulfront.predictors.degradation_fit import Degradation
from rulfront.predictors.trees import HazardTrees
from rulfront.study.lines import LINE, quantile_rule, split_rule
from rulfront.study.scores import Predictions

# `age` is favoured unless some candidate is trusted this far over it, at some horizon.
_SENSORS_TRUSTED = 0.99
# The best of many candidates is partly lucky. The blend goes first if it trails by less than one standard error, and
# its scores are at most this many times the best's.
_BLEND_LEEWAY = 1.04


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


def with_points_asked(held: HeldOut, options: SelectionOptions, declared: float | None) -> HeldOut:
    """With the points of each model's line that the options could choose. With no preference stated, there are none."""
    if options.method:
        method, rule = split_rule(options.method, held.methods)
        return held if rule is None else held.with_rules([(method, rule)])
    if options.late_cost is not None and options.early_cost is not None:
        level = preference.weight_from_costs(late=options.late_cost, early=options.early_cost)
        return held.with_rules(product(held.methods, [quantile_rule(level)]))
    weight = declared if options.rmse_weight is None else options.rmse_weight
    if weight is None or weight == 1 or options.failure_cost is not None:
        return held
    return held.with_rules(product(held.methods, LINE[1:]), only_front=True)


def by_options(held: HeldOut, options: SelectionOptions, declared: float | None, layout: Layout) -> Choice:
    if options.method:
        spelled = ":".join(filter(None, split_rule(options.method, held.methods)))
        name = find_name(spelled, list(held.candidates), "candidate")
        return Choice(name, [f"{name} was chosen by name."])
    if options.late_cost is not None and options.early_cost is not None:
        return by_costs(held, options.late_cost, options.early_cost)
    if declared is not None and options.rmse_weight in (None, declared):
        return by_weight(held, declared, "declared beforehand")
    if options.rmse_weight is not None:
        return by_weight(held, options.rmse_weight, "chosen after the results")
    if held.is_rare:
        return LogScores.of(held, layout).choice("over all horizons, as failures are rare")
    return by_weight(held, 0.5, "the even weight")


def by_weight(held: HeldOut, weight: float, origin: str) -> Choice:
    scores = held.scores.take(held.offered)
    spread = np.ptp(scores.values, axis=0)
    mix = np.array([weight, 1 - weight]) / np.where(spread > 0, spread, 1)
    shares = (scores.values[:, None] if scores.noise.shares is None else scores.noise.shares) @ mix
    best = preference.winner(scores.values, weight)
    preferred = f"preference score at RMSE weight {weight:.3g} ({origin})"
    blends = [i for i, name in enumerate(held.offered) if held.candidates[name].method == Blend.name]
    if blends and (blend := min(blends, key=lambda i: shares[i].sum())) != best:
        times_best = scores.values[blend] / np.maximum(scores.values[best], 1e-300) @ [weight, 1 - weight]
        if times_best <= _BLEND_LEEWAY and z_score(shares[blend], shares[best]) < 1:
            reason = f"all but ties for the best {preferred}, and a blend owes less to luck than a single winner"
            return ranked(held, held.offered, shares, reason, blend)
    return ranked(held, held.offered, shares, f"has the best {preferred}", best)


def by_costs(held: HeldOut, late: float, early: float) -> Choice:
    """By the mean of the asymmetric linear loss, max(late x error, -early x error)."""

    def loss(error: np.ndarray) -> np.ndarray:
        return np.maximum(late * error, -early * error)

    shares = np.array([loss_shares(held, held.scores.predictions[name], loss) for name in held.offered])
    lowest = number(shares.sum(axis=1).min())
    reason = f"has the lowest mean cost of error, {lowest}, at {late:g} late and {early:g} early"
    return ranked(held, held.offered, shares, reason)


@dataclass(frozen=True)
class LogScores:
    """Each candidate's calibrated chances, by `shares` [names, assets] of their log score.

    Decision rules are left out: they move the RUL, and not the chances. The score is noisy, and the best of many gains
    a little by luck. So some go first, in order, if they trail by less than their `leeway` in standard errors.
    """

    held: HeldOut
    names: list[str]
    shares: np.ndarray
    leeway: dict[str, int]

    @staticmethod
    def of(held: HeldOut, layout: Layout, horizon: float = np.inf) -> "LogScores":
        names = held.methods
        if layout.fails_when is None and HazardTrees.name in names:
            # Past the ages on record its path only steepens, which no held-out unit can show.
            names = [name for name in names if name != Degradation.name]
        risks = [own_risk(held, name) for name in names]
        shares = np.array([risk.log_scores(horizon) for risk in risks])
        leeway = {HazardTrees.name: 2} if held.is_rare else {Blend.name: 1}
        if max(risk.weights.trust.max() for risk in risks) < _SENSORS_TRUSTED:
            leeway = {AgeCurve.name: 1, **leeway}
        # With a stated limit, `degradation` learns from every unit's path where the others have only a few failures.
        if layout.fails_when is not None and held.is_rare:
            leeway = {Degradation.name: 2, **leeway}
        return LogScores(held, names, shares, leeway)

    def winner(self, assets: np.ndarray | slice = slice(None)) -> str:
        shares = dict(zip(self.names, self.shares[:, assets], strict=True))
        best = min(shares, key=lambda name: shares[name].sum())
        close = (
            name for name, most in self.leeway.items() if name in shares and z_score(shares[name], shares[best]) < most
        )
        return next(close, best)

    def choice(self, where: str) -> Choice:
        chosen = self.names.index(self.winner())
        standing = "has the best" if chosen == self.shares.sum(axis=1).argmin() else "all but ties for the best"
        return ranked(
            self.held, self.names, self.shares, f"{standing} chances of failing {where} (the log score)", chosen
        )


def z_score(own: np.ndarray, best: np.ndarray) -> float:
    """The paired z statistic, sum(d) / (sqrt(n) sd(d)), for the differences d between two criteria's shares [n]."""
    gap = own - best
    return float(gap.sum() / max(np.sqrt(len(gap)) * gap.std(), 1e-300))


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


def loss_shares(held: HeldOut, track: Predictions, loss: Callable[[np.ndarray], np.ndarray]) -> np.ndarray:
    """[units]: parts that sum to the mean `loss` of the errors."""
    losses = loss(track.predicted - track.labels(held.scores.scoring))
    return np.bincount(track.unit, track.weight * losses, len(held.scores.units)) / track.weight.sum()
