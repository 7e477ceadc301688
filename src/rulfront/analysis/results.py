"""A study, as users hold it."""

from dataclasses import dataclass

import pandas as pd

from rulfront.analysis import study_tables
from rulfront.errors import InputError
from rulfront.files import PathLike
from rulfront.study.folder import Study


@dataclass(frozen=True)
class Results(Study):
    """A study. It can be passed wherever a path to one can, and its `failures()` lists the runs that failed."""

    def results(self) -> pd.DataFrame:
        """A row for each run and split, as in results.csv, and with its MAE, R² and number of parameters."""
        table = study_tables.results_table(self)
        return table[~table["method"].isin(self.manifest.yardsticks)].reset_index(drop=True)

    def predictions(self, split: str | None = None) -> pd.DataFrame:
        """A row for each scored prediction of "test" or "validation". The default is that of predictions.csv."""
        if split not in (None, "validation", study_tables.final_split(self)):
            raise InputError(f"{self.path} has no split '{split}'. Use 'validation', or 'test' if it has test units.")
        return study_tables.predictions_table(self, split or study_tables.final_split(self))

    def robustness(self) -> pd.DataFrame:
        """A row for each data set, method and fault in the readings, once `robustness=True` has tried them."""
        rows = [{"dataset": name} | row for name, noted in self.notes("robustness").items() for row in noted["rows"]]
        if not rows:
            raise InputError(f"{self.path}: robustness has not been tried. Repeat the run with --robustness.")
        return pd.DataFrame(rows)


def load_study(path: PathLike) -> Results:
    """Open the study that `run` wrote in this folder."""
    study = Study.open(path)
    return Results(study.path, study.manifest)
