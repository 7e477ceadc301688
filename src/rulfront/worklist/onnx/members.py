"""A graph for each kind of fitted predictor. Each maps a Record to the RUL [1], in the fleet's time unit."""

from collections.abc import Callable
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from rulfront.features import history, normal_behaviour, summary
from rulfront.features.normaliser import FILL_SPAN, term_pairs
from rulfront.metrics import Scale
from rulfront.predictors.age import FittedAge
from rulfront.predictors.blend import FittedBlend
from rulfront.predictors.contract import Fitted
from rulfront.predictors.degradation import FittedDegradation
from rulfront.predictors.forest import FittedForest
from rulfront.predictors.kernel import FittedKernel
from rulfront.predictors.neural.decision_rule import POINTS
from rulfront.predictors.neural.fitted import FittedNetwork
from rulfront.predictors.neural.network import Network, decide
from rulfront.predictors.neural.own_module import FittedModule
from rulfront.predictors.similarity import FittedSimilarity
from rulfront.predictors.trees import FittedTrees
from rulfront.predictors.wear import FittedWear
from rulfront.worklist.onnx.calibration import log_survival
from rulfront.worklist.onnx.named import DegradationGraph, ForestGraph, KernelGraph, SimilarityGraph, WearGraph
from rulfront.worklist.onnx.operations import (
    Conditions,
    CurveGraph,
    Record,
    constant,
    exact,
    filled,
    latest_means,
    zeroed,
)


class NetworkGraph(CurveGraph):
    def __init__(self, fitted: FittedNetwork) -> None:
        super().__init__()
        weights, self.encoder, self.nasa_weight = fitted.network, fitted.bank, fitted.nasa_weight
        if not isinstance(weights, nn.Module):
            weights = Network.restore(self.encoder.backbone, self.encoder.width, weights.distribution, weights.arrays())
        self.network = weights
        self.conditions = Conditions(fitted.bank.normaliser)
        self.bounds, self.projections = constant(fitted.bank.normaliser.bounds), constant(fitted.bank.projections)
        self.horizons = np.linspace(0, fitted.cap, POINTS)

    def forward(self, record: Record) -> Tensor:
        return decide(self._output(record), self.nasa_weight) * self.encoder.cycle

    def survival(self, record: Record) -> Tensor:
        """Of a distribution head."""
        at_point = self._output(record)[0].softmax(dim=0).double()
        beyond = np.tri(POINTS) - np.diag(np.append(np.full(POINTS - 1, 0.5), 0))
        return at_point @ exact(beyond)

    def _output(self, record: Record) -> Tensor:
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
        return self.network(inputs[None])[0]


class TreesGraph(CurveGraph):
    def __init__(self, fitted: FittedTrees) -> None:
        super().__init__()
        self.fitted, self.conditions, trees = fitted, Conditions(fitted.bank.normaliser), fitted.trees
        self.feature = torch.tensor(np.maximum(trees.feature, 0), dtype=torch.int64)
        self.threshold = exact(trees.threshold)
        self.bits, self.tables = torch.tensor(trees.bits), torch.tensor(trees.tables.reshape(-1, trees.intervals))
        self.table_starts = torch.tensor(np.arange(len(trees.tables)) * trees.tables.shape[1])
        self.horizons = fitted.horizons

    def survival(self, record: Record) -> Tensor:
        answers = self._features(record)[self.feature] > self.threshold
        numbers = (answers * self.bits).sum(dim=1)
        log_odds = self.tables[self.table_starts + numbers].sum(dim=0).double() + exact(self.fitted.base)
        log_survival = -torch.log(1 + torch.exp(log_odds)).cumsum(dim=0)
        return torch.cat([exact(np.ones(1)), torch.exp(log_survival)])

    def _features(self, record: Record) -> Tensor:
        summariser, last = self.fitted.bank, record.last
        record = record.with_sensors(self.conditions.settings, summariser.sensors)
        settings, z, _ = self.conditions.standardise(record, torch.float64)
        distance = zeroed(filled((z - exact(summariser.middle)) / exact(summariser.spread)))
        if summariser.residuals.size:
            limit = exact(normal_behaviour.WILDEST)
            columns = torch.cat([torch.ones_like(distance[:, :1]), distance.minimum(limit).maximum(-limit)], dim=1)
            first, second = map(torch.tensor, term_pairs(len(summariser.middle)))
            residuals = (columns[:, first] * columns[:, second]) @ exact(summariser.residuals)
            reads = exact(normal_behaviour.sensors_in(summariser.residuals, len(summariser.middle)).astype(float))
            residuals = torch.where(z.isnan().double() @ reads > 0, exact(np.nan), residuals)
            distance = torch.cat([distance, zeroed(filled(residuals))], dim=1)
        size = torch.log(1 + distance.abs())
        signals = torch.where(distance < 0, -size, size)
        if self.conditions.settings:
            signals = torch.cat([zeroed(filled(settings)), signals], dim=1)
        previous, zero = signals[(last - 1).clamp(min=0)], exact(0.0)
        held = signals[last].maximum(previous.minimum(zero)).minimum(previous.maximum(zero))
        means = torch.cat([latest_means(signals, record, summariser.averages), held])
        age = torch.where(record.known > 0, record.age[last], exact(summary.UNKNOWN_AGE))
        length = torch.minimum(record.elapsed[last], exact(summary.SETTLED))
        columns = torch.cat([(exact(summariser.contrasts) @ means).flatten(), age, length])
        return torch.floor(columns * exact(summary.RESOLUTION) + exact(summary.NUDGE))


class AgeGraph(CurveGraph):
    def __init__(self, fitted: FittedAge) -> None:
        super().__init__()
        self.fitted, self.horizons = fitted, fitted.horizons
        self.ageless = exact(np.exp(fitted.ageless.log_survival(fitted.horizons)))

    def survival(self, record: Record) -> Tensor:
        ages = record.age[record.last] * exact(Scale(self.fitted.cap).cycle) + exact(self.horizons)
        logs = log_survival(self.fitted.law, ages)
        return torch.where(record.known > 0, torch.exp(logs - logs[:1]), self.ageless)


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
    FittedWear: WearGraph,
    FittedKernel: KernelGraph,
    FittedSimilarity: SimilarityGraph,
    FittedDegradation: DegradationGraph,
    FittedBlend: BlendGraph,
}


def has_graph(fitted: Fitted) -> bool:
    return type(fitted) in _GRAPHS


def member_graph(fitted: Fitted) -> nn.Module:
    return _GRAPHS[type(fitted)](fitted)
