"""Each model's line on the split that is analysed. Its rules are set on validation, and never by test labels."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from rulfront.analysis.front import Lines, TradeOffCurve
from rulfront.analysis.source import Source
from rulfront.metrics import NASA_WEIGHTS
from rulfront.pareto import on_front
from rulfront.pareto.lines import line_volumes
from rulfront.study.lines import FEWEST_UNITS, LINE, Line, split_rule
from rulfront.study.scores import RUL_OBJECTIVES, Predictions, Scores

# Lines are compared with that of the first of these that a source has, and else of its most accurate method.
_CONTROLS = ("baseline", "single")


@dataclass(frozen=True)
class ModelLines:
    """Of one data set. `held` is the validation split, and may be the `source` itself."""

    source: Source
    held: Source
    dataset: str

    @cached_property
    def _by_method(self) -> dict[str, Line]:
        scores, own = self.held.sets.get(self.dataset), self.held.rules.get(self.dataset, {})
        if scores is None or len(scores.units) < FEWEST_UNITS or not scores.predictions:
            return {}
        shared = [method for method in self.source.sets[self.dataset].methods if method in scores.methods]
        return {method: Line(scores.predictions[method], scores.scoring, own.get(method, {})) for method in shared}

    def under_rule(self, name: str) -> tuple[str, Predictions, Predictions] | None:
        """For a name such as gaba:0.9: the method, and its predictions on validation and on the split analysed."""
        method, rule = split_rule(name, self._by_method)
        return (
            None if rule is None else (method, self._by_method[method].on_validation(rule), self._track(method, rule))
        )

    def compared(self) -> Lines | None:
        """A line keeps the rules that validation does not find dominated: its far end can lose on both counts."""
        if self.source.objectives != RUL_OBJECTIVES or not self._by_method:
            return None
        scores, held, methods = self.source.sets[self.dataset], self.held.sets[self.dataset], list(self._by_method)
        curves, shares = [], []
        for method, line in self._by_method.items():
            judged = np.array([_shares(line.on_validation(rule), held) for rule in LINE])
            kept = on_front(_scores(judged))
            own = (
                judged
                if self.held is self.source
                else np.array([_shares(self._track(method, r), scores) for r in LINE])
            )
            curves.append(TradeOffCurve(method, np.array(NASA_WEIGHTS)[kept], _scores(own[kept])))
            # The plain forecast is always a choice too, and stands in for the rules that are left out.
            plain = _shares(scores.predictions[method], scores)
            shares += [plain, *np.where(kept[:, None, None, None], own, plain)]

        named = [method for wanted in _CONTROLS for method in methods if method.casefold() == wanted]
        control = named[0] if named else methods[held.take(methods).values[:, 0].argmin()]
        sample = replace(scores.noise.samples[0], shares=np.array(shares))
        return Lines(curves, control, line_volumes(sample, len(methods), methods.index(control)))

    def _track(self, method: str, rule: str) -> Predictions:
        line = self._by_method[method]
        if self.held is self.source:
            return line.on_validation(rule)
        own = self.source.rules.get(self.dataset, {}).get(method, {})
        return line.on_test(rule, self.source.sets[self.dataset].predictions[method], own)


def _shares(track: Predictions, scores: Scores) -> np.ndarray:
    """[runs, units, 2]"""
    return track.shares(scores.scoring, scores.noise.samples[0].shares.shape[1], len(scores.units))


def _scores(shares: np.ndarray) -> np.ndarray:
    return np.nanmean(shares.sum(axis=2), axis=1)
