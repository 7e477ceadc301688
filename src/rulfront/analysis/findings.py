"""The result of an analysis, as an object, as JSON and as a table."""

from dataclasses import asdict, dataclass
from typing import Any

import numpy as np
import pandas as pd

from rulfront.analysis.front import Curve, Front
from rulfront.analysis.source import Source
from rulfront.scoring.scores import RUL_OBJECTIVES


@dataclass(frozen=True, repr=False)
class Analysis:
    """Use `to_dict()`, `table()`, `summary()` and `warnings`; the other fields are internal."""

    source: Source
    fronts: dict[str, Front]
    averaged: list[str]
    weight: float
    weight_origin: str
    warnings: list[str]

    @property
    def is_rul(self) -> bool:
        return self.source.objectives == RUL_OBJECTIVES

    def labels(self, front: Front) -> list[str]:
        """The objectives' names as a reader sees them."""
        usual = {"rmse": "RMSE", "nasa": "NASA score per unit" if front.scores.scoring.per_unit else "NASA score"}
        return [usual.get(objective.name, objective.name) for objective in self.source.objectives]

    def to_dict(self) -> dict[str, Any]:
        """What `rulfront front --json` prints."""
        return {
            "datasets": {name: self._front(front) for name, front in self.fronts.items()},
            "objectives": {o.name: "max" if o.maximise else "min" for o in self.source.objectives},
            "split": self.source.split,
            "mean_of": self.averaged,
            "rmse_weight": {"value": self.weight, "origin": self.weight_origin},
            "summary": self.summary(),
            "protocol": self.source.protocol,
            "warnings": self.warnings,
        }

    def table(self) -> pd.DataFrame:
        """A row for each data set and method: the scores, their SEM, the rank and the chance of being on the front."""
        names = [objective.name for objective in self.source.objectives]
        columns = ["dataset", "method", *names, *(f"{name}_sem" for name in names), "rank", "front_chance"]
        rows = [
            [name, method, *front.scores.values[i], *front.scores.sem[i], front.ranks[i], front.chances[i]]
            for name, front in self.fronts.items()
            for i, method in enumerate(front.scores.methods)
        ]
        return pd.DataFrame(rows, columns=columns)

    def summary(self) -> list[str]:
        """The findings in plain sentences."""
        from rulfront.analysis.sentences import about_front, across_sets

        prefix = "{}: " if len(self.fronts) > 1 else ""
        own = [prefix.format(name) + line for name, front in self.fronts.items() for line in about_front(self, front)]
        return own + across_sets(self)

    def __repr__(self) -> str:
        return "\n".join([*self.summary(), *(f"Warning: {warning}" for warning in self.warnings)])

    def _named(self, values: np.ndarray) -> dict[str, Any]:
        return dict(zip((objective.name for objective in self.source.objectives), plain(values), strict=True))

    def _curve(self, curve: Curve, setting: str) -> dict[str, Any]:
        points = [{setting: s, **self._named(p)} for s, p in zip(plain(curve.settings), curve.points, strict=True)]
        return {"method": curve.method, "points": points}

    def _front(self, front: Front) -> dict[str, Any]:
        scores = front.scores
        methods = {
            method: {
                "rank": int(front.ranks[i]),
                "sem": self._named(scores.sem[i]),
                "interval": self._named(front.intervals[i]),
                "seeds": len(scores.runs[method]) if method in scores.runs else None,
                "front_chance": plain(front.chances[i]),
                "hypervolume_share": plain(front.contributions[i] / (front.hypervolume or 1)),
                "beats_shift": front.beats_shift(method),
                "uncapped": self._named(front.raw[method]) if front.raw else None,
            }
            for i, method in enumerate(scores.methods)
        }
        result: dict[str, Any] = {
            "methods": {m: self._named(scores.values[i]) | methods[m] for i, m in enumerate(scores.methods)},
            "front": front.members,
            "dominance": [asdict(dominance) for dominance in front.dominance],
            "preference": [{"method": r.method, "from": r.start, "to": r.end} for r in front.ranges],
            "never_preferred": [m for m in front.members if front.ranges and m not in {r.method for r in front.ranges}],
            "pick": front.pick(self.weight) if front.ranges else None,
            "hypervolume": {"value": front.hypervolume, "reference": plain(front.reference)},
            "n_units": scores.n_units,
            "nasa_per_unit": scores.scoring.per_unit,
            "shift_curve": front.shift and self._curve(front.shift, "shift"),
            "rule_curves": [self._curve(curve, "nasa_weight") for curve in front.rules],
            "yardsticks": {y.name: self._named(y.values) | {"beaten_by": y.beaten_by} for y in front.yardsticks},
        }
        if pair := front.comparison:
            result["comparison"] = asdict(pair) | {"change": self._named(pair.change), "p": self._named(pair.p)}
        return result


def plain(values: Any) -> Any:
    """Numbers as JSON holds them: nested lists, with None for NaN and infinity."""
    array = np.asarray(values, dtype=float)
    return np.where(np.isfinite(array), array, np.array(None)).tolist()
