"""A model's line: its predictions under each decision rule, from accurate to safe, with no more training.

A model under a rule is named METHOD:RULE. The rule is a `nasa_weight`, as in gaba:0.9, or a quantile, as in gaba:q0.1.
"""

import re
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from rulfront.metrics import NASA_WEIGHTS
from rulfront.study.scores import Predictions, Scoring
from rulfront.survival.decisions import CalibratedErrors, DecisionRule, hybrid_slope, quantile_slope

LINE = tuple(f"{weight:g}" for weight in NASA_WEIGHTS)
# A unit's rule is set by the units of the other groups.
_GROUPS = 5
FEWEST_UNITS = 2


def quantile_rule(level: float) -> str:
    return f"q{np.clip(level, 0.001, 0.999):.3g}"


def split_rule(name: str, methods: Collection[str]) -> tuple[str, str | None]:
    """The method and the rule that a name stands for. A name that is no method under a rule is given back as it is."""
    method, _, rule = name.rpartition(":")
    found = re.fullmatch(r"(q?)(\d*\.?\d+)", rule.strip().lower())
    by_spelling = {known.casefold(): known for known in methods}
    if name.casefold() in by_spelling or method.casefold() not in by_spelling or not found or float(found[2]) > 1:
        return name, None
    return by_spelling[method.casefold()], quantile_rule(float(found[2])) if found[1] else f"{float(found[2]):g}"


def about_rule(name: str) -> str:
    method, _, rule = name.rpartition(":")
    if rule.startswith("q"):
        return f"{method}, reporting the life left that {100 * (1 - float(rule[1:])):.3g}% of units like it outlast"
    return f"{method}, reporting the life left that costs least when the NASA score has the weight {rule}"


@dataclass(frozen=True)
class Line:
    """From one method's `held_out` predictions. A distribution head has its `own` rules, which need no calibration."""

    held_out: Predictions
    scoring: Scoring
    own: Mapping[float, Predictions] = field(default_factory=dict)
    _fitted: dict[str, tuple[DecisionRule, list[DecisionRule]]] = field(default_factory=dict, repr=False)

    @cached_property
    def _errors(self) -> CalibratedErrors:
        track, labels = self.held_out, self.held_out.labels(self.scoring)
        reach = self.scoring.cap or max(labels.max(), track.predicted.max(), 1e-9)
        group = track.unit % _GROUPS
        return CalibratedErrors.fit(track.predicted, labels, track.weight, group, track.unit.max() + 1, reach)

    def is_own(self, rule: str) -> bool:
        return not rule.startswith("q") and float(rule) in self.own

    def decision(self, rule: str) -> DecisionRule:
        return self._rules(rule)[0]

    def on_validation(self, rule: str) -> Predictions:
        if self.is_own(rule):
            return self.own[float(rule)]
        predicted = np.empty(len(self.held_out.predicted))
        for group, by_others in enumerate(self._rules(rule)[1]):
            rows = self.held_out.unit % _GROUPS == group
            predicted[rows] = by_others(self.held_out.predicted[rows])
        return replace(self.held_out, predicted=predicted)

    def on_test(self, rule: str, plain: Predictions, own: Mapping[float, Predictions]) -> Predictions:
        """From the method's `plain` test predictions, and those under its `own` rules."""
        if self.is_own(rule):
            return own[float(rule)]
        return replace(plain, predicted=self.decision(rule)(plain.predicted))

    def _rules(self, rule: str) -> tuple[DecisionRule, list[DecisionRule]]:
        if rule not in self._fitted:
            if rule.startswith("q"):
                slope = quantile_slope(float(rule[1:]))
            else:
                slope = hybrid_slope(float(rule), self.scoring.early, self.scoring.late)
            self._fitted[rule] = self._errors.rules(slope)
        return self._fitted[rule]
