"""What one data set's scores show: the front, the evidence, the preference and the curves to beat."""

from dataclasses import dataclass, field, replace

import numpy as np

from rulfront import pareto
from rulfront.pareto import evidence
from rulfront.pareto.lines import Volumes
from rulfront.pareto.preference import winner
from rulfront.phrases import listing
from rulfront.predictors.age import AGE_ALONE, AgeCurve
from rulfront.study.scores import Objective, Scores

YARDSTICK_METHODS = (AgeCurve.name, "trees")
_POSITIVE = ("rmse", "nasa", "mae", "parameters", "seconds")
_TIE = 1e-9


@dataclass(frozen=True)
class Dominance:
    """`shown_on` has the positions of the objectives whose gaps are too large for chance, allowing for all pairs."""

    winner: str
    loser: str
    evidence: str
    shown_on: tuple[int, ...] = ()


@dataclass(frozen=True)
class Range:
    """The weights of the first objective that select a method."""

    method: str
    start: float
    end: float


@dataclass(frozen=True)
class TradeOffCurve:
    """Points [n, 2] that one method traces as a setting [n] changes."""

    method: str
    settings: np.ndarray
    points: np.ndarray


@dataclass(frozen=True)
class Lines:
    """Each model's `curves` under its decision rules, and their `volumes` beside that of the `control`."""

    curves: list[TradeOffCurve]
    control: str
    volumes: Volumes

    def verdicts(self) -> dict[str, str]:
        """By method: whether its line covers "more" or "less" than the control's, if that is too much for chance."""
        found = {}
        for curve, gain, margin in zip(self.curves, self.volumes.gain, self.volumes.margin, strict=True):
            shown = "more" if gain > 0 else "less"
            found[curve.method] = shown if abs(gain) > margin else evidence.WITHIN_NOISE
        return found | {self.control: "control"}


@dataclass(frozen=True)
class Comparison:
    """`change` is the first method's score relative to the second's, in percent, and `p` is for this pair alone."""

    first: str
    second: str
    change: np.ndarray
    p: np.ndarray
    verdict: str
    evidence: str | None


@dataclass(frozen=True)
class Yardstick:
    """A simple model on RMSE: of its `rivals`, `beaten_by` have a lower one, and `clearly` by more than noise.

    `explains` is its share of the labels' variance. A stored one may be scored on `fewer_units` than the front.
    """

    name: str
    values: np.ndarray
    rivals: list[str]
    beaten_by: list[str]
    clearly: list[str]
    explains: float | None
    fewer_units: bool

    @property
    def is_age(self) -> bool:
        return self.name in (AgeCurve.name, AGE_ALONE)


@dataclass(frozen=True)
class Front:
    """Arrays follow `scores.methods`. `front_ranges` are the `ranges` when scaling covers the front alone."""

    name: str
    scores: Scores
    maximise: list[bool]
    ranks: np.ndarray
    members: list[str]
    dominance: list[Dominance]
    intervals: np.ndarray
    chances: np.ndarray
    ranges: list[Range]
    front_ranges: list[Range]
    reference: np.ndarray
    hypervolume: float
    contributions: np.ndarray
    comparison: Comparison | None = None
    shift: TradeOffCurve | None = None
    rules: list[TradeOffCurve] = field(default_factory=list)
    lines: Lines | None = None
    yardsticks: list[Yardstick] = field(default_factory=list)
    raw: dict[str, np.ndarray] = field(default_factory=dict)
    measures: dict[str, dict[str, float]] = field(default_factory=dict)

    @property
    def stored_yardsticks(self) -> list[Yardstick]:
        """Those that are no method, and so need rows of their own."""
        return [yardstick for yardstick in self.yardsticks if yardstick.name not in self.scores.methods]

    def pick(self, weight: float) -> str:
        """The method that a weight selects."""
        return self.scores.methods[winner(self.scores.values, weight, maximise=self.maximise)]

    def pick_without_dominated(self, weight: float) -> str:
        """The same when only the front is scaled. Where that gives a tie, `pick` keeps its place."""
        winners = [r.method for r in self.front_ranges if r.start - _TIE <= weight <= r.end + _TIE]
        return self.pick(weight) if self.pick(weight) in winners else winners[0]

    def standing(self, method: str) -> str:
        """ "front", or the firmest verdict among those on the methods that dominate it."""
        verdicts = {dominance.evidence for dominance in self.dominance if dominance.loser == method}
        firmest_first = evidence.SUPPORTED, evidence.WITHIN_NOISE, evidence.POINT_ESTIMATE
        return next((verdict for verdict in firmest_first if verdict in verdicts), "front")

    def behind_on(self, method: str) -> tuple[int, ...]:
        """The objectives on which it is shown to be behind, against the method for which they are most."""
        return max((one.shown_on for one in self.dominance if one.loser == method), key=len, default=())

    def behind_in(self, method: str, labels: list[str]) -> str:
        """In words. Every gap may pass its own test, and the dominance still fail the stricter gate."""
        shown = [labels[objective] for objective in self.behind_on(method)]
        return "each, but narrowly" if len(shown) == len(labels) else f"{listing(shown)} only"

    @property
    def has_too_few_units(self) -> bool:
        shares = self.scores.noise.shares
        return shares is not None and shares.shape[1] < evidence.FEWEST_UNITS

    def beats_shift(self, method: str) -> bool | None:
        """Whether no constant shift of the baseline comes within 0.5% of the method on both scores."""
        if self.shift is None or method == self.shift.method:
            return None
        shifts = np.r_[self.shift.settings, np.linspace(self.shift.settings[0], self.shift.settings[-1], 3000)]
        curve = np.array([np.interp(shifts, self.shift.settings, column) for column in self.shift.points.T]).T
        return not (curve <= 1.005 * self.scores.values[self.scores.methods.index(method)]).all(axis=1).any()


def find_front(name: str, scores: Scores, objectives: tuple[Objective, ...], reference: np.ndarray) -> Front:
    values, methods, maximise = scores.values, scores.methods, [objective.maximise for objective in objectives]
    ranks = pareto.ranks(values, maximise=maximise)
    verdicts = evidence.verdicts(values, scores.noise, [objective.is_exact for objective in objectives])
    order = np.argsort(-values[:, 0] if maximise[0] else values[:, 0], kind="stable")
    wins = pareto.dominance(values, maximise=maximise)
    is_shown = np.broadcast_to((verdicts == evidence.SUPPORTED)[..., None], (*wins.shape, len(objectives)))
    if (verdicts[wins] == evidence.WITHIN_NOISE).any():
        is_shown = is_shown | (evidence.p_values(values, scores.noise) <= evidence.ALPHA)
    dominance = [
        Dominance(methods[a], methods[b], str(verdicts[a, b]), tuple(np.flatnonzero(is_shown[a, b]).tolist()))
        for a, b in zip(*np.nonzero(wins), strict=True)
    ]
    return Front(
        name,
        scores,
        maximise,
        ranks,
        [methods[i] for i in order if ranks[i] == 1],
        dominance,
        evidence.intervals(values, scores.noise, [objective.name in _POSITIVE for objective in objectives]),
        evidence.front_chances(values, scores.noise, maximise),
        _ranges(scores, maximise),
        _ranges(scores.take([methods[i] for i in np.flatnonzero(ranks == 1)]), maximise),
        reference,
        pareto.hypervolume(values, reference, maximise=maximise),
        pareto.contributions(values, reference, maximise=maximise),
    )


def compare(scores: Scores, first: str, second: str, objectives: tuple[Objective, ...]) -> Comparison:
    pair, maximise = scores.take([first, second]), [objective.maximise for objective in objectives]
    wins, p = pareto.dominance(pair.values, maximise=maximise), evidence.p_values(pair.values, pair.noise)[0, 1]
    with np.errstate(divide="ignore", invalid="ignore"):
        change = 100 * (pair.values[0] - pair.values[1]) / np.abs(pair.values[1])
    verdict = "dominates" if wins[0, 1] else "is dominated" if wins[1, 0] else "neither"
    firmness = evidence.verdicts(pair.values, pair.noise, [objective.is_exact for objective in objectives])[0, 1]
    return Comparison(first, second, change, p, verdict, str(firmness) if wins.any() else None)


def with_comparison(front: Front, first: str, second: str, objectives: tuple[Objective, ...]) -> Front:
    """The front with one pair tested alone, in its list of dominances too."""
    result = compare(front.scores, first, second, objectives)
    dominance = [
        replace(d, evidence=result.evidence) if result.evidence and {d.winner, d.loser} == {first, second} else d
        for d in front.dominance
    ]
    return replace(front, comparison=result, dominance=dominance)


def _ranges(scores: Scores, maximise: list[bool]) -> list[Range]:
    segments = pareto.preference_segments(scores.values, maximise=maximise) if len(maximise) == 2 else []
    return [Range(scores.methods[segment.index], segment.start, segment.end) for segment in segments]
