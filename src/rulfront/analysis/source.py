"""What every kind of source is read into."""

from collections.abc import Collection
from dataclasses import dataclass, field, replace

from rulfront.study.folder import Study
from rulfront.study.manifest import DatasetEntry
from rulfront.study.scores import RUL_OBJECTIVES, Objective, Predictions, Scores

REFERENCES = ("book", "measured", "published")


@dataclass(frozen=True)
class Source:
    """`rules` holds, by data set, the predictions that a distribution head gives at each `nasa_weight`.

    By method, `inputs` says what it sees and `standing` how far its figures can be relied on. `rmse_only` holds, by
    data set, the published methods that have no NASA score. `validated` says that there is a validation split as well.

    `yardsticks` names the simple models that the rest are held against: a study's methods `age` and `trees`, or the
    yardsticks that it stored, which are in no set. `yardstick_sets` scores them and the methods on the same units.
    `ruled` gives the method of each model that is in a set under a decision rule.
    """

    name: str
    sets: dict[str, Scores]
    objectives: tuple[Objective, ...] = RUL_OBJECTIVES
    split: str | None = None
    protocol: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    study: Study | None = None
    yardsticks: tuple[str, ...] = ()
    yardstick_sets: dict[str, Scores] = field(default_factory=dict)
    rules: dict[str, dict[str, dict[float, Predictions]]] = field(default_factory=dict)
    inputs: dict[str, list[str]] = field(default_factory=dict)
    standing: dict[str, str] = field(default_factory=dict)
    rmse_only: dict[str, dict[str, float]] = field(default_factory=dict)
    rmse_only_protocols: dict[str, dict[str, str]] = field(default_factory=dict)
    validated: bool = False
    ruled: dict[str, str] = field(default_factory=dict)

    def limited_to(self, methods: Collection[str]) -> "Source":
        """Without the other methods, and without the data sets that have none of these."""
        stored = self.study.manifest.yardsticks if self.study else []

        def limited(sets: dict[str, Scores], names: Collection[str]) -> dict[str, Scores]:
            kept = {name: [method for method in scores.methods if method in names] for name, scores in sets.items()}
            return {name: sets[name].take(own) for name, own in kept.items() if own}

        return replace(
            self,
            sets=limited(self.sets, methods),
            yardstick_sets=limited(self.yardstick_sets, [*methods, *stored]),
            rmse_only={name: {m: own[m] for m in own if m in methods} for name, own in self.rmse_only.items()},
            inputs={method: seen for method, seen in self.inputs.items() if method in methods},
            standing=self.standing_in(methods),
        )

    def time_unit(self, dataset: str) -> str | None:
        """Where the source tells. The mean has one if all the data sets agree."""
        if self.study is None:
            return "cycles" if self.name in REFERENCES else None
        entries = self.study.manifest.datasets
        units = {entry.layout.time_unit for name, entry in entries.items() if name == dataset or dataset not in entries}
        return units.pop() if len(units) == 1 else None

    def mean_rmse_only(self, datasets: list[str]) -> dict[str, float]:
        """The RMSE of each published method that has no NASA score, as a mean over these data sets."""
        parts = [self.rmse_only[name] for name in datasets if name in self.rmse_only]
        return {method: sum(part[method] for part in parts) / len(parts) for method in (parts[0] if parts else ())}

    def standing_in(self, methods: Collection[str]) -> dict[str, str]:
        return {method: text for method, text in self.standing.items() if method in methods}

    def entry(self, dataset: str) -> DatasetEntry | None:
        """What the study, if this is one, knows of a data set."""
        return self.study.manifest.datasets.get(dataset) if self.study else None
