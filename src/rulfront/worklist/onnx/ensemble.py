"""A whole model: its members' mean, and the calibration for the unit's kind of history."""

from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from rulfront.fleet.histories import LATE_START, LENGTHS
from rulfront.ingest.layout import Layout
from rulfront.metrics import Scale
from rulfront.survival.history import History
from rulfront.worklist.model.file import LoadedModel
from rulfront.worklist.onnx.calibration import calibrated, hazards_of, in_shapes
from rulfront.worklist.onnx.members import member_graph
from rulfront.worklist.onnx.operations import Record, exact, summarised


def shortest_with_age(layout: Layout) -> float:
    """The graph cannot be told whether ages are real. It trusts them as the model's own tables would be trusted:
    for records of at least this length."""
    if layout.log is not None or layout.first_row == "new":
        return 0.0
    return layout.shortest_presumed if layout.first_row == "presumed new" else np.inf


class Graph(nn.Module):
    """(readings [steps, settings + sensors], age [steps]) to rul, rul_low and rul_high, each [1]."""

    def __init__(self, model: LoadedModel, level: float) -> None:
        super().__init__()
        self.members = nn.ModuleList(map(member_graph, model.members))
        self.layout, self.cap = model.card.layout, model.card.cap
        self.curves = nn.ModuleList(nn.ModuleList(map(member_graph, runs)) for runs in model.curves)
        self.calibration, self.level = model.calibration, level

    def forward(self, readings: Tensor, age: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        slot = torch.ones_like(readings[:, 0], dtype=torch.int64).cumsum(0) - 1
        last = slot[-1:]
        if self.layout.step:
            readings, age, last = summarised(readings, age, self.layout)
        length = age[last] - age[:1]
        known = length >= exact(shortest_with_age(self.layout))
        record = Record(readings, age / exact(Scale(self.cap).cycle), slot, last, known.float())
        rul = torch.cat([member(record) for member in self.members]).sum(0, keepdim=True) / len(self.members)

        longer = (length > exact(self.cap * np.array(LENGTHS))).long().sum(0, keepdim=True)
        with_age = (age[:1] > exact(LATE_START * self.cap)).long() * (int(History.LATE_GLIMPSE) + longer)
        history = torch.where(known, with_age, int(History.AGELESS_GLIMPSE) + longer)
        hazards = [self._hazards(runs, record) for runs in self.curves]
        return calibrated(self.calibration, rul, history, age[last], known, hazards, self.level)

    def _hazards(self, runs: Any, record: Record) -> Tensor:
        """[SHAPES, intervals]: the mean over one method's runs."""
        assert self.calibration.pool is not None
        wanted = self.calibration.pool.horizons
        shapes = [in_shapes(hazards_of(run.survival(record), run.horizons, wanted)) for run in runs]
        return torch.stack(shapes).sum(dim=0) / len(runs)
