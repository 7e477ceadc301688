"""A graph for each kind of fitted predictor. Each maps a Record to the RUL [1], in the fleet's time unit."""

from collections.abc import Callable
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from rulfront.features import history, summary
from rulfront.features.normaliser import FILL_SPAN
from rulfront.metrics import Scale
from rulfront.predictors.age import FittedAge
from rulfront.predictors.blend import FittedBlend
from rulfront.predictors.contract import Fitted
from rulfront.predictors.degradation import FittedDegradation
from rulfront.predictors.forest import FittedForest
from rulfront.predictors.kernel import FittedKernel
from rulfront.predictors.neural.fitted import FittedNetwork
from rulfront.predictors.neural.network import Network, decide
from rulfront.predictors.neural.own_module import FittedModule
from rulfront.predictors.similarity import FittedSimilarity
from rulfront.predictors.trees import FittedTrees
from rulfront.worklist.onnx.named import DegradationGraph, ForestGraph, KernelGraph, SimilarityGraph
from rulfront.worklist.onnx.operations import Conditions, Record, area, constant, exact, filled, latest_means, zeroed


class NetworkGraph(nn.Module):
    def __init__(self, fitted: FittedNetwork) -> None:
        super().__init__()
        weights, self.encoder, self.nasa_weight = fitted.network, fitted.bank, fitted.nasa_weight
        if not isinstance(weights, nn.Module):
            weights = Network.restore(self.encoder.backbone, self.encoder.width, weights.distribution, weights.arrays())
        self.network = weights
        self.conditions = Conditions(fitted.bank.normaliser)
        self.bounds, self.projections = constant(fitted.bank.normaliser.bounds), constant(fitted.bank.projections)

    def forward(self, record: Record) -> Tensor:
        settings, raw, condition = self.conditions.standardise(record, torch.float32)
        z = torch.where(raw.isnan(), raw, torch.minimum(torch.maximum(raw, self.bounds[0]), self.bounds[1]))
        if self.encoder.COMPRESSES:
            z = z + torch.log(1 + (raw - z).relu()) - torch.log(1 + (z - raw).relu())
        values = (zeroed(filled(z, FILL_SPAN))[:, :, None] * self.projections[condition]).sum(dim=1)
        if self.conditions.settings:
            settings = zeroed(filled(settings)).clamp(-10, 10)
        window, last = self.encoder.backbone.window, record.last
        if window is None:
            if len(self.encoder.loads):
                values = torch.cat([values, settings[:, torch.tensor(self.encoder.loads)]], dim=1)
            contrasts = constant(history.CONTRASTS) @ latest_means(values, record, history.AVERAGES)
            age, elapsed = record.age[last].float(), record.elapsed[last].float()
            inputs = torch.cat([contrasts.flatten(), *self.encoder.age_inputs(age, elapsed, record.known, torch.log)])
        else:
            if self.conditions.settings:
                values = torch.cat([settings, values], dim=1)
            inputs = values[(last + torch.arange(1 - window, 1)).clamp(min=0)]
        return decide(self.network(inputs[None])[0], self.nasa_weight) * self.encoder.cycle


class TreesGraph(nn.Module):
    def __init__(self, fitted: FittedTrees) -> None:
        super().__init__()
        self.fitted, self.conditions, trees = fitted, Conditions(fitted.bank.normaliser), fitted.trees
        self.feature = torch.tensor(np.maximum(trees.feature, 0), dtype=torch.int64)
        self.threshold = exact(trees.threshold)
        self.bits, self.tables = torch.tensor(trees.bits), torch.tensor(trees.tables.reshape(-1, trees.intervals))
        self.table_starts = torch.tensor(np.arange(len(trees.tables)) * trees.tables.shape[1])

    def forward(self, record: Record) -> Tensor:
        answers = self._features(record)[self.feature] > self.threshold
        numbers = (answers * self.bits).sum(dim=1)
        log_odds = (self.tables[self.table_starts + numbers].sum(dim=0) + self.fitted.base).double()
        log_survival = -torch.log(1 + torch.exp(log_odds)).cumsum(dim=0)
        return area(torch.cat([exact(np.ones(1)), torch.exp(log_survival)]), self.fitted.cap)

    def _features(self, record: Record) -> Tensor:
        summariser, last = self.fitted.bank, record.last
        record = record.with_sensors(self.conditions.settings, summariser.sensors)
        settings, z, _ = self.conditions.standardise(record, torch.float64)
        distance = (z - exact(summariser.middle)) / exact(summariser.spread)
        size = torch.log(1 + distance.abs())
        signals = torch.where(distance < 0, -size, size)
        if self.conditions.settings:
            signals = torch.cat([settings, signals], dim=1)
        means = latest_means(zeroed(filled(signals)), record, summary.AVERAGES)
        age = torch.where(record.known > 0, record.age[last], exact(summary.UNKNOWN_AGE))
        length = torch.minimum(record.elapsed[last], exact(summary.SETTLED))
        columns = torch.cat([(exact(summary.CONTRASTS) @ means).flatten(), age, length])
        return torch.floor(columns * exact(summary.RESOLUTION) + exact(summary.NUDGE))


class AgeGraph(nn.Module):
    def __init__(self, fitted: FittedAge) -> None:
        super().__init__()
        self.fitted = fitted
        self.ageless = exact(np.exp(fitted.ageless.log_survival(fitted.horizons)))

    def forward(self, record: Record) -> Tensor:
        law, cap = self.fitted.law, self.fitted.cap
        ages = record.age[record.last] * exact(Scale(cap).cycle) + exact(self.fitted.horizons)
        ages = torch.maximum(ages, exact(1e-12 * np.exp(law.centre)))
        z = (torch.log(ages) - exact(law.centre)) / exact(law.spread)
        limit = exact(law.LINEAR_FROM)
        log_survival = -torch.exp(torch.minimum(z, limit)) * (1 + torch.maximum(z, limit) - limit)
        return area(torch.where(record.known > 0, torch.exp(log_survival - log_survival[:1]), self.ageless), cap)


class BlendGraph(nn.Module):
    def __init__(self, fitted: FittedBlend) -> None:
        super().__init__()
        self.parts = nn.ModuleList(member_graph(part.fitted) for part in fitted.parts)
        self.weights = constant(np.array([part.weight for part in fitted.parts]))

    def forward(self, record: Record) -> Tensor:
        return (torch.cat([part(record) for part in self.parts]) * self.weights).sum(0, keepdim=True)


_GRAPHS: dict[type, Callable[[Any], nn.Module]] = {
    FittedNetwork: NetworkGraph,
    FittedModule: NetworkGraph,
    FittedTrees: TreesGraph,
    FittedAge: AgeGraph,
    FittedForest: ForestGraph,
    FittedKernel: KernelGraph,
    FittedSimilarity: SimilarityGraph,
    FittedDegradation: DegradationGraph,
    FittedBlend: BlendGraph,
}


def has_graph(fitted: Fitted) -> bool:
    return type(fitted) in _GRAPHS


def member_graph(fitted: Fitted) -> nn.Module:
    return _GRAPHS[type(fitted)](fitted)
