"""A whole model: its members' mean, and the interval for the unit's kind of history."""

import numpy as np
import torch
from torch import Tensor, nn

from rulfront.fleet.histories import LATE_START, LENGTHS
from rulfront.ingest.layout import Layout
from rulfront.metrics import Scale
from rulfront.survival.history import History
from rulfront.worklist.model.file import LoadedModel
from rulfront.worklist.onnx.members import member_graph
from rulfront.worklist.onnx.operations import Record, constant, exact, summarised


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
        self.bounds = [model.calibration.bounds(history, level) for history in History]

    def forward(self, readings: Tensor, age: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        slot = torch.ones_like(readings[:, 0], dtype=torch.int64).cumsum(0) - 1
        last = slot[-1:]
        if self.layout.step:
            readings, age, last = summarised(readings, age, self.layout.step)
        length = age[last] - age[:1]
        known = length >= exact(shortest_with_age(self.layout))
        record = Record(readings, age / exact(Scale(self.cap).cycle), slot, last, known.float())
        rul = torch.cat([member(record) for member in self.members]).sum(0, keepdim=True) / len(self.members)

        longer = (length > exact(self.cap * np.array(LENGTHS))).long().sum(0, keepdim=True)
        with_age = (age[:1] > exact(LATE_START * self.cap)).long() * (int(History.LATE_GLIMPSE) + longer)
        history = torch.where(known, with_age, int(History.AGELESS_GLIMPSE) + longer)
        low, high = torch.stack([_interpolated(rul, *bounds) for bounds in self.bounds])[history].T
        return rul, torch.minimum(low, rul), torch.maximum(high, rul)


def _interpolated(rul: Tensor, knots: np.ndarray, bounds: np.ndarray) -> Tensor:
    """[2]: the bounds [2, knots] at this RUL."""
    if len(knots) == 1:
        return constant(bounds[:, 0])
    passed = ((rul - constant(knots[:-1])) / constant(np.diff(knots))).clamp(0, 1)
    return constant(bounds[:, 0]) + (constant(np.diff(bounds)) * passed).sum(dim=1)
