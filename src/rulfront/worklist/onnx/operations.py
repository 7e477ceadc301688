"""What the graphs of several kinds of model share."""

from dataclasses import dataclass, replace

import numpy as np
import torch
from torch import Tensor, nn

from rulfront.features.normaliser import Normaliser, term_pairs
from rulfront.features.scan import Averages
from rulfront.ingest.layout import Layout


@dataclass(frozen=True)
class Record:
    """One unit's rows, with `age` in cycles. Rows after the one at `last` [1] are unused, and `slot` numbers them all.

    `known` [1] is 1 if the ages are real, else 0.
    """

    readings: Tensor
    age: Tensor
    slot: Tensor
    last: Tensor
    known: Tensor

    @property
    def elapsed(self) -> Tensor:
        return self.age - self.age[:1]

    def with_sensors(self, settings: int, sensors: np.ndarray | None) -> "Record":
        """With all the `settings`, but only the sensors at these positions, if any are given."""
        if sensors is None:
            return self
        return replace(
            self, readings=self.readings[:, torch.tensor([*range(settings), *(settings + sensors).tolist()])]
        )


class Conditions:
    """`Normaliser.locate`, and the z that follows from it."""

    def __init__(self, normaliser: Normaliser) -> None:
        self.fitted = {
            name: constant(values) for name, values in (vars(normaliser) | {"pull": normaliser.pull}).items()
        }
        self.settings = len(normaliser.held)
        self.pairs = [torch.tensor(columns) for columns in term_pairs(self.settings)]

    def standardise(self, record: Record, dtype: torch.dtype) -> tuple[Tensor, Tensor, Tensor]:
        """The settings and each sensor's unclipped z, in this precision, and the operating conditions."""
        fitted, k = self.fitted, self.settings
        scaled, sensors = (record.readings - fitted["centre"]) * fitted["factor"], record.readings[:, k:]
        settings = torch.where(fitted["held"] > 0, filled(scaled[:, :k]), scaled[:, :k]) if k else scaled[:, :0]
        condition = torch.zeros_like(record.slot)
        if len(fitted["places"]) > 1:
            nearby = torch.where(sensors.isnan(), sensors, scaled[:, k:].clamp(-3, 3))
            gaps = torch.cat([settings, nearby], dim=1)[:, None] - fitted["places"]
            condition = (zeroed(gaps) ** 2 * fitted["pull"]).sum(dim=2).argmin(dim=1)
        settings, sensors = settings.to(dtype), sensors.to(dtype)
        if len(fitted["trend"]):
            columns = torch.cat([torch.ones_like(settings[:, :1]), settings], dim=1)
            sensors = sensors - (columns[:, self.pairs[0]] * columns[:, self.pairs[1]]) @ fitted["trend"].to(dtype)
        return (
            settings,
            (sensors - fitted["mean"].to(dtype)[condition]) * fitted["scale"].to(dtype)[condition],
            condition,
        )


def latest_means(values: Tensor, record: Record, averages: Averages) -> Tensor:
    """[averages, columns]: `Scan.means` at the last step, in the precision of `values`."""
    elapsed = record.elapsed.to(values.dtype)
    before = (record.age[record.last] - record.age).to(values.dtype)
    counts = (elapsed[:, None] < torch.tensor(averages.reach, dtype=values.dtype)) & (record.slot <= record.last)[
        :, None
    ]
    weights = torch.exp(before.abs()[:, None] * torch.tensor(averages.log_decay, dtype=values.dtype)) * counts
    return weights.T @ values / weights.sum(dim=0)[:, None]


def exact(values: float | np.ndarray) -> Tensor:
    """Python floats would be exported as float32."""
    return torch.tensor(values, dtype=torch.float64)


def area(surviving: Tensor, horizons: np.ndarray) -> Tensor:
    """[1]: the mean capped RUL."""
    return ((surviving[1:] + surviving[:-1]) * exact(np.diff(horizons) / 2)).sum(0, keepdim=True).float()


class CurveGraph(nn.Module):
    """A predictor that gives the survival at its `horizons`, and reports its mean."""

    horizons: np.ndarray

    def survival(self, record: Record) -> Tensor:
        raise NotImplementedError

    def forward(self, record: Record) -> Tensor:
        return area(self.survival(record), self.horizons)


def constant(values: np.ndarray) -> Tensor:
    return torch.tensor(values, dtype=torch.float32)


def zeroed(values: Tensor) -> Tensor:
    return torch.where(values.isnan(), 0.0, values)


def filled(values: Tensor, span: int = 1) -> Tensor:
    """`Scan.filled`. Running sums are packed by the count of values present, and read back `span` counts earlier."""
    present, sums = ~values.isnan(), zeroed(values).double().cumsum(dim=0)
    count = present.long().cumsum(dim=0)
    empty = torch.zeros_like(torch.cat([sums[:1], sums]))
    packed = empty.scatter(0, count * present, sums * present)
    start = (count - span).clamp(min=0)
    return torch.where(present, values, ((sums - packed.gather(0, start)) / (count - start).double()).to(values.dtype))


def summarised(readings: Tensor, age: Tensor, layout: Layout) -> tuple[Tensor, Tensor, Tensor]:
    """Means over each step of time, packed into the first rows, with their ages and the position of the last.

    The extremes that the layout keeps follow the table's own sensors.
    """
    # Python floats would be exported as float32, which is too coarse to place a row on a boundary.
    nudge, length = torch.tensor(1e-6, dtype=torch.float64), torch.tensor(layout.step, dtype=torch.float64)
    number = torch.floor((age - age[:1]) / length + nudge)
    slot = (number != torch.cat([number[:1], number])[:-1]).long().cumsum(0)
    closes = slot != torch.cat([slot, slot[-1:] + 1])[1:]
    rows, empty = slot[:, None].expand_as(readings), torch.zeros_like(readings, dtype=torch.float64)
    sums, counts = (empty.scatter_add(0, rows, x.double()) for x in (zeroed(readings), ~readings.isnan()))
    means = sums / counts
    if layout.extremes:
        settings = len(layout.setting_names)
        columns = torch.tensor([settings + layout.sensors.index(name) for name in (*layout.peaks, *layout.dips)])
        signs = exact(np.repeat([1.0, -1.0], [len(layout.peaks), len(layout.dips)]))
        departures = zeroed((readings.double() - means[slot])[:, columns] * signs).float()
        furthest = torch.zeros_like(departures).scatter_reduce(
            0, slot[:, None].expand_as(departures), departures, "amax"
        )
        split = settings + len(layout.table_sensors)
        means = torch.cat([means[:, :split], furthest.double() + 0 * means[:, columns], means[:, split:]], dim=1)
    return means.float(), torch.zeros_like(age).scatter_add(0, slot, age * closes), slot[-1:]
