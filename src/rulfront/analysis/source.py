"""What every kind of source is read into."""

from dataclasses import dataclass, field

from rulfront.scoring.scores import RUL_OBJECTIVES, Objective, Predictions, Scores
from rulfront.store.manifest import DatasetEntry
from rulfront.store.study import Study


@dataclass(frozen=True)
class Source:
    """`rules` holds, by data set, the predictions that a distribution head gives at each `nasa_weight`."""

    name: str
    sets: dict[str, Scores]
    objectives: tuple[Objective, ...] = RUL_OBJECTIVES
    split: str | None = None
    protocol: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    study: Study | None = None
    yardsticks: tuple[str, ...] = ()
    rules: dict[str, dict[str, dict[float, Predictions]]] = field(default_factory=dict)

    def entry(self, dataset: str) -> DatasetEntry | None:
        """What the study, if this is one, knows of a data set."""
        return self.study.manifest.datasets.get(dataset) if self.study else None
