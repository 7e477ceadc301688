"""What every kind of source is read into."""

from dataclasses import dataclass, field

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
    validated: bool = False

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

    def entry(self, dataset: str) -> DatasetEntry | None:
        """What the study, if this is one, knows of a data set."""
        return self.study.manifest.datasets.get(dataset) if self.study else None
