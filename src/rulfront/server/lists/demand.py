"""Failures and spares to expect, counted from the rows' own chances, so that the counts follow the rows."""

from typing import Any

import numpy as np
import pandas as pd

from rulfront.worklist.demand import DemandForecast
from rulfront.worklist.spares import counts

# With the number of an edge between periods, these name the columns of the chances by that edge.
FAILING_BY, SPARE_BY = "failing by ", "spare by "


def chance_columns(ahead: DemandForecast, edges: list[float]) -> dict[str, np.ndarray]:
    """By the units' positions in the fleet."""
    columns = {"counted": ahead.assessment.counted, "spare": ahead.spare(ahead.horizon)}
    for name, chances in zip((FAILING_BY, SPARE_BY), ahead.by_edges(edges), strict=True):
        columns |= {f"{name}{edge}": chances[:, edge].astype(np.float32) for edge in range(len(edges))}
    return columns


class Demand:
    """Of a list's present `rows`. Each count is as `worklist.spares.counts` gives it."""

    def __init__(self, rows: pd.DataFrame, about: dict[str, Any]) -> None:
        self._rows = rows[rows["counted"].to_numpy(bool)]
        self._about = about

    def within_the_horizon(self) -> dict[str, Any]:
        return self._counted(self._rows["p_fail"].to_numpy(float), self._rows["spare"].fillna(0).to_numpy(float))

    def periods(self) -> list[dict[str, Any]]:
        """Each with its counts, and those `so_far` from the list's date to its end."""
        edges, step = self._about["edges"], self._about["step"]
        return [
            {"step": step, "from": edges[end - 1], "to": edges[end], "so_far": self.between(0, end, by_component=False)}
            | self.between(end - 1, end)
            for end in range(1, len(edges))
        ]

    def between(self, start: int, end: int, *, by_component: bool = True) -> dict[str, Any]:
        """From one edge to another. A row from an earlier list may lack the last."""
        failing, spare = (
            (self._rows[f"{name}{end}"] - self._rows[f"{name}{start}"]).fillna(0).to_numpy(float)
            for name in (FAILING_BY, SPARE_BY)
        )
        return self._counted(failing, spare, by_component=by_component)

    def _counted(self, failing: np.ndarray, spare: np.ndarray, *, by_component: bool = True) -> dict[str, Any]:
        summary, quiet = self._about["summary"], self._rows["quiet"].to_numpy(bool)
        evidence = self._about["past_failures"], summary["level"]
        parts = {part: (self._rows["component"] == part).to_numpy() for part in summary["components"] if by_component}
        components = {part: counts(failing[own], spare[own], quiet[own], *evidence) for part, own in parts.items()}
        return counts(failing, spare, quiet, *evidence) | {"components": components}
