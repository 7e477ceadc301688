"""The result of an analysis, as an object, as JSON and as a table."""

from dataclasses import asdict, dataclass
from typing import Any

import numpy as np
import pandas as pd

from rulfront.analysis.differences import differences
from rulfront.analysis.front import Front, TradeOffCurve
from rulfront.analysis.mean import MEAN
from rulfront.analysis.measures import STAGE_COLUMNS, attainment_surfaces, by_stage
from rulfront.analysis.objectives import LABELS
from rulfront.analysis.recommendation import Recommendation
from rulfront.analysis.source import Source
from rulfront.study.scores import RUL_OBJECTIVES


@dataclass(frozen=True, repr=False)
class Analysis:
    """Use its methods and `warnings`; the other fields are internal. Those that are `held` are of validation."""

    source: Source
    fronts: dict[str, Front]
    averaged: list[str]
    weight: float
    weight_origin: str
    warnings: list[str]
    held: Source | None
    held_fronts: dict[str, Front]
    recommended: dict[str, Recommendation]
    against: str | None = None

    @property
    def is_rul(self) -> bool:
        return self.source.objectives == RUL_OBJECTIVES

    def labels(self, front: Front) -> list[str]:
        """The objectives' names as a reader sees them."""
        usual = LABELS | ({"nasa": "NASA score per unit"} if front.scores.scoring.per_unit else {})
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
            "protocol": self._protocol_sentences(),
            "warnings": self.warnings,
        }

    def table(self) -> pd.DataFrame:
        """A row for each data set and method: scores, SEM, rank, chance of being on the front, MAE and R²."""
        names = [objective.name for objective in self.source.objectives]
        columns = ["dataset", "method", *names, *(f"{name}_sem" for name in names), "rank", "front_chance"]
        rows = [
            [name, method, *front.scores.values[i], *front.scores.sem[i], front.ranks[i], front.chances[i]]
            for name, front in self.fronts.items()
            for i, method in enumerate(front.scores.methods)
        ]
        table = pd.DataFrame(rows, columns=columns)
        measures = [front.measures.get(method, {}) for front in self.fronts.values() for method in front.scores.methods]
        return table.join(pd.DataFrame(measures).drop(columns=names, errors="ignore"))

    def differences(self) -> pd.DataFrame:
        """A row for each data set, metric and method: mean, SD, and the difference from the method `against`, with its
        95% interval and adjusted p."""
        return pd.DataFrame(
            [{"dataset": name} | row for name, front in self.fronts.items() for row in self._differences(front)]
        )

    def compared_with(self, front: Front) -> str:
        """The method that was named, or else the recommended one, or else the best on the first objective."""
        chosen = self.recommended.get(front.name)
        return next(
            name
            for name in (self.against, chosen and chosen.name, front.members[0])
            if name in front.scores.methods and name
        )

    def lines(self) -> pd.DataFrame:
        """A row for each data set, method and decision rule, where the source has predictions on validation."""
        rows = [
            {"dataset": name, "method": curve.method} | point
            for name, front in self.fronts.items()
            for curve in front.rules
            for point in self._curve(curve, "nasa_weight")["points"]
        ]
        return pd.DataFrame(rows, columns=["dataset", "method", "nasa_weight", "rmse", "nasa"])

    def stages(self) -> pd.DataFrame:
        """A row for each data set, method and stage of life, where the source has predictions."""
        rows = [
            {"dataset": name, "method": method} | row
            for name, front in self.fronts.items()
            for method in filter(front.scores.predictions.get, front.scores.methods)
            for row in by_stage(front.scores.predictions[method], front.scores.scoring)
        ]
        return pd.DataFrame(rows, columns=["dataset", "method", *STAGE_COLUMNS])

    def attainment(self) -> pd.DataFrame:
        """The corners of each data set's best, median and worst attainment surface over seeds."""
        rows = [
            {"dataset": name, "surface": surface} | self._named(corner)
            for name, front in self.fronts.items()
            for surface, corners in attainment_surfaces(front).items()
            for corner in corners
        ]
        return pd.DataFrame(rows, columns=["dataset", "surface", *(goal.name for goal in self.source.objectives)])

    def protocol(self) -> str:
        """How the figures were obtained and tested, as one paragraph."""
        return " ".join(self._protocol_sentences())

    def _protocol_sentences(self) -> list[str]:
        from rulfront.analysis.sentences import about_testing

        return [*self.source.protocol, *about_testing(self)]

    def rmse_only(self, front: Front) -> dict[str, float]:
        """The published methods that have no NASA score."""
        return self.source.mean_rmse_only(self.averaged if front.name == MEAN else [front.name])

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

    def _curve(self, curve: TradeOffCurve, setting: str) -> dict[str, Any]:
        points = [{setting: s, **self._named(p)} for s, p in zip(plain(curve.settings), curve.points, strict=True)]
        return {"method": curve.method, "points": points}

    def _differences(self, front: Front) -> list[dict[str, Any]]:
        against = self.compared_with(front)
        return [
            {"metric": objective.name, "against": against} | asdict(row)
            for position, objective in enumerate(self.source.objectives)
            for row in differences(front, against, position)
        ]

    def _lines(self, front: Front) -> dict[str, Any] | None:
        if (lines := front.lines) is None:
            return None
        figures = zip(lines.verdicts().items(), *map(plain, vars(lines.volumes).values()), strict=True)
        methods = {
            method: {"volume": volume, "gain": gain, "margin": margin, "evidence": verdict}
            for (method, verdict), volume, gain, margin in figures
        }
        return {"control": lines.control, "methods": methods}

    def _measures(self, front: Front, method: str) -> dict[str, Any]:
        return {name: plain(front.measures.get(method, {}).get(name, np.nan)) for name in ("mae", "r2")}

    def _validation(self, front: Front) -> dict[str, Any] | None:
        """The validation front and its pick, and the recommendation that rests on them."""
        if (held := self.held_fronts.get(front.name)) is None:
            return None
        found, methods = self.recommended.get(front.name), zip(held.scores.methods, held.scores.values, strict=True)
        return {
            "methods": {method: self._named(values) for method, values in methods},
            "front": held.members,
            "pick": held.pick(self.weight) if held.ranges else None,
            "recommended": found and found.name,
            "recommended_on_test": None if found is None or found.test is None else self._named(found.test),
        }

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
                "inputs": self.source.inputs.get(method),
                "standing": self.source.standing.get(method),
            }
            for i, method in enumerate(scores.methods)
        }
        result: dict[str, Any] = {
            "methods": {
                m: self._measures(front, m) | self._named(scores.values[i]) | methods[m]
                for i, m in enumerate(scores.methods)
            },
            "front": front.members,
            "dominance": [{"winner": d.winner, "loser": d.loser, "evidence": d.evidence} for d in front.dominance],
            "preference": [{"method": r.method, "from": r.start, "to": r.end} for r in front.ranges],
            "never_preferred": [m for m in front.members if front.ranges and m not in {r.method for r in front.ranges}],
            "pick": front.pick(self.weight) if front.ranges else None,
            "hypervolume": {"value": front.hypervolume, "reference": plain(front.reference)},
            "n_units": scores.n_units,
            "nasa_per_unit": scores.scoring.per_unit,
            "shift_curve": front.shift and self._curve(front.shift, "shift"),
            "rule_curves": [self._curve(curve, "nasa_weight") for curve in front.rules],
            "lines": self._lines(front),
            "differences": [
                {name: value if isinstance(value, str) else plain(value) for name, value in row.items()}
                for row in self._differences(front)
            ],
            "yardsticks": {y.name: self._named(y.values) | {"beaten_by": y.beaten_by} for y in front.yardsticks},
            "rmse_only": {
                method: {"rmse": rmse, "standing": self.source.standing[method]}
                for method, rmse in self.rmse_only(front).items()
            },
            "validation": self._validation(front),
        }
        if pair := front.comparison:
            result["comparison"] = asdict(pair) | {"change": self._named(pair.change), "p": self._named(pair.p)}
        return result


def plain(values: Any) -> Any:
    """Numbers as JSON holds them: nested lists, with None for NaN and infinity."""
    array = np.asarray(values, dtype=float)
    return np.where(np.isfinite(array), array, np.array(None)).tolist()
