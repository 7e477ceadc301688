"""A model's whole path, from one unit's raw readings to its latest RUL, in operations that ONNX has.

It repeats the NumPy steps of `models/` in closed form for the last step. Every export is checked against those.
"""

import numpy as np
import torch
from torch import Tensor, nn

from rulfront.decision.model import Model
from rulfront.features import history
from rulfront.features.normaliser import FILL_SPAN, term_pairs
from rulfront.predictors.neural.encoder import Encoder
from rulfront.predictors.neural.network import decide


class Graph(nn.Module):
    """(readings [steps, settings + sensors], age [steps]) to rul, rul_low and rul_high, each [1]."""

    def __init__(self, model: Model, level: float) -> None:
        super().__init__()
        self.members = nn.ModuleList(_Member(m.encoder, m.network) for m in model._members)
        self.step, self.cycle, self.nasa_weight = model._card.layout.step, model._scale.cycle, model._card.nasa_weight
        knots, bounds = model._calibration.knots, model._calibration.bounds(level)
        self.starts, self.widths = _constant(knots[:-1]), _constant(np.diff(knots))
        self.first, self.rises = _constant(bounds[:, 0]), _constant(np.diff(bounds))

    def forward(self, readings: Tensor, age: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        slot = torch.ones_like(age, dtype=torch.int64).cumsum(0) - 1
        last = slot[-1:]
        if self.step:
            readings, age, last = _summarised(readings, age, self.step)
        age = age / torch.tensor(self.cycle, dtype=torch.float64)
        outputs = [member(readings, age, slot, last) for member in self.members]
        rul = decide(torch.cat(outputs), self.nasa_weight).sum(0, keepdim=True) * (self.cycle / len(outputs))
        bounds = self.first + (self.rises * ((rul - self.starts) / self.widths).clamp(0, 1)).sum(dim=1)
        return rul, torch.minimum(bounds[:1], rul), torch.maximum(bounds[1:], rul)


class _Member(nn.Module):
    def __init__(self, encoder: Encoder, network: nn.Module) -> None:
        super().__init__()
        normaliser = encoder.normaliser
        self.network, self.window, self.settings = network, encoder.backbone.window, len(normaliser.held)
        self.pairs = [torch.tensor(columns) for columns in term_pairs(self.settings)]
        arrays = vars(normaliser) | {"pull": normaliser.pull, "projections": encoder.projections}
        arrays |= {"log_decay": history.LOG_DECAY, "reach": history.REACH, "contrasts": history.CONTRASTS}
        self.fitted = {name: _constant(values) for name, values in arrays.items()}

    def forward(self, readings: Tensor, age: Tensor, slot: Tensor, last: Tensor) -> Tensor:
        """The RUL head's output at row `last`. Rows after it are unused slots."""
        fitted, k = self.fitted, self.settings
        scaled, sensors = (readings - fitted["centre"]) * fitted["factor"], readings[:, k:]
        settings = torch.where(fitted["held"] > 0, _filled(scaled[:, :k]), scaled[:, :k]) if k else scaled[:, :0]
        condition = torch.zeros_like(slot)
        if len(fitted["places"]) > 1:
            nearby = torch.where(sensors.isnan(), sensors, scaled[:, k:].clamp(-3, 3))
            gaps = torch.cat([settings, nearby], dim=1)[:, None] - fitted["places"]
            condition = (_zeroed(gaps) ** 2 * fitted["pull"]).sum(dim=2).argmin(dim=1)
        if len(fitted["trend"]):
            columns = torch.cat([torch.ones_like(settings[:, :1]), settings], dim=1)
            sensors = sensors - (columns[:, self.pairs[0]] * columns[:, self.pairs[1]]) @ fitted["trend"]
        raw = (sensors - fitted["mean"][condition]) * fitted["scale"][condition]
        z = torch.where(raw.isnan(), raw, torch.minimum(torch.maximum(raw, fitted["bounds"][0]), fitted["bounds"][1]))
        values = (_zeroed(_filled(z, FILL_SPAN))[:, :, None] * fitted["projections"][condition]).sum(dim=1)
        if self.window is None:
            inputs = self._history(values, age, slot, last)
        else:
            values = torch.cat([_zeroed(_filled(settings)).clamp(-10, 10), values], dim=1) if k else values
            inputs = values[(last + torch.arange(1 - self.window, 1)).clamp(min=0)]
        output: Tensor = self.network(inputs[None])[0]
        return output

    def _history(self, indices: Tensor, age: Tensor, slot: Tensor, last: Tensor) -> Tensor:
        elapsed, before = (age - age[:1]).float(), (age[last] - age).float().clamp(min=0)
        counts = (elapsed[:, None] < self.fitted["reach"]) & (slot <= last)[:, None]
        weights = torch.exp(before[:, None] * self.fitted["log_decay"]) * counts
        contrasts = self.fitted["contrasts"] @ (weights.T @ indices / weights.sum(dim=0)[:, None])
        return torch.cat([contrasts.flatten(), *history.age_features(age[last].float(), elapsed[last], torch.log)])


def _constant(values: np.ndarray) -> Tensor:
    return torch.tensor(values, dtype=torch.float32)


def _zeroed(values: Tensor) -> Tensor:
    return torch.where(values.isnan(), 0.0, values)


def _filled(values: Tensor, span: int = 1) -> Tensor:
    """`fill_forward`. Running sums are packed by the count of values present, and read back `span` counts earlier."""
    present, sums = ~values.isnan(), _zeroed(values).double().cumsum(dim=0)
    count = present.long().cumsum(dim=0)
    empty = torch.zeros_like(torch.cat([sums[:1], sums]))
    packed = empty.scatter(0, count * present, sums * present)
    start = (count - span).clamp(min=0)
    return torch.where(present, values, ((sums - packed.gather(0, start)) / (count - start).double()).float())


def _summarised(readings: Tensor, age: Tensor, step: float) -> tuple[Tensor, Tensor, Tensor]:
    """Means over each step of time, packed into the first rows, with their ages and the position of the last."""
    # Python floats would be exported as float32, which is too coarse to place a row on a boundary.
    nudge, length = torch.tensor(1e-6, dtype=torch.float64), torch.tensor(step, dtype=torch.float64)
    number = torch.floor((age - age[:1]) / length + nudge)
    slot = (number != torch.cat([number[:1], number])[:-1]).long().cumsum(0)
    closes = slot != torch.cat([slot, slot[-1:] + 1])[1:]
    rows, empty = slot[:, None].expand_as(readings), torch.zeros_like(readings, dtype=torch.float64)
    sums, counts = (empty.scatter_add(0, rows, x.double()) for x in (_zeroed(readings), ~readings.isnan()))
    return (sums / counts).float(), torch.zeros_like(age).scatter_add(0, slot, age * closes), slot[-1:]
