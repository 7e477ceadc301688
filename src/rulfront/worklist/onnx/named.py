"""Graphs for the predictors that read `Signals`: forest, kernel, similarity, degradation and wear, all in doubles."""

from dataclasses import replace

import numpy as np
import torch
from torch import Tensor, nn

from rulfront.features import named, signals, wear_index
from rulfront.features.extra_trees import DEPTH
from rulfront.features.named import Features
from rulfront.features.signals import Signals
from rulfront.metrics import CAP
from rulfront.predictors import paths, similarity, training_set
from rulfront.predictors.degradation import HORIZONS, FittedDegradation
from rulfront.predictors.forest import FittedForest
from rulfront.predictors.kernel import FittedKernel
from rulfront.predictors.paths import Moments
from rulfront.predictors.similarity import FittedSimilarity
from rulfront.predictors.training_set import Space
from rulfront.predictors.wear import FittedWear
from rulfront.worklist.onnx.operations import Conditions, CurveGraph, Record, exact, filled, latest_means, zeroed


class ForestGraph(nn.Module):
    def __init__(self, fitted: FittedForest) -> None:
        super().__init__()
        self.features, nodes = FeaturesGraph(fitted.bank), fitted.nodes
        self.roots, self.number = torch.tensor(nodes.roots), torch.tensor(nodes.number)
        self.feature = torch.tensor(np.maximum(nodes.feature, 0))
        self.moves = torch.tensor(nodes.moves, dtype=torch.int32)

    def forward(self, record: Record) -> Tensor:
        values, node = self.features.of(record), self.roots
        for _ in range(DEPTH):
            exceeds = values[self.feature[node].long()] > self.number[node].double()
            node = self.moves[2 * node + exceeds.long()].long()
        return self.features.in_time(self.number[node].double().sum() / len(self.roots))


class KernelGraph(nn.Module):
    def __init__(self, fitted: FittedKernel) -> None:
        super().__init__()
        self.fitted, self.features = fitted, FeaturesGraph(fitted.bank)

    def forward(self, record: Record) -> Tensor:
        distance = _squared_distances(self.features.of(record), self.fitted.space, self.fitted.centres).sqrt()
        pulls = (1 + distance) * torch.exp(-distance) * exact(self.fitted.coefficients)
        return self.features.in_time(exact(self.fitted.base) + pulls.sum())


class SimilarityGraph(nn.Module):
    def __init__(self, fitted: FittedSimilarity) -> None:
        super().__init__()
        self.fitted, self.features = fitted, FeaturesGraph(fitted.bank)

    def forward(self, record: Record) -> Tensor:
        squares = _squared_distances(self.features.of(record), self.fitted.space, self.fitted.points)
        nearest = squares.amin(dim=0, keepdim=True)
        width = exact(self.fitted.tolerance) * (nearest + exact(similarity.LEAST_SQUARE))
        weights = torch.exp((nearest - squares) / width) * exact(self.fitted.weight)
        return self.features.in_time((weights * exact(self.fitted.rul)).sum() / weights.sum())


class DegradationGraph(CurveGraph):
    def __init__(self, fitted: FittedDegradation) -> None:
        super().__init__()
        self.fitted, self.signals = fitted, SignalsGraph(fitted.gauge.signals)
        self.horizons = HORIZONS * fitted.cap

    def survival(self, record: Record) -> Tensor:
        fitted, gauge, record = self.fitted, self.fitted.gauge, _in_shares(record)
        values = self.signals.of(record)
        column = record.readings[:, gauge.signals.settings :].double() if gauge.raw else values
        wear = (column[:, gauge.wear.position] - exact(gauge.wear.start)) / exact(gauge.wear.limit - gauge.wear.start)
        present = (~wear.isnan() & (zeroed(wear) >= paths.LEAST_WEAR)).double()
        wear = zeroed(wear).clamp(paths.LEAST_WEAR, paths.WILDEST) * present
        age = torch.where(record.known > 0, record.age, record.elapsed) * exact(fitted.cap / fitted.typical_age)
        ahead = age[record.last] + exact(HORIZONS * fitted.cap / fitted.typical_age)

        curves, no_later = [], torch.tensor(np.tri(len(HORIZONS), dtype=bool))
        for account in fitted.accounts:
            # The pace's coefficients, spread over all the signals.
            by_signal = np.zeros(values.shape[1])
            by_signal[gauge.loads] = account.pace[1:]
            log_pace = exact(account.pace[0]) + (values[record.last] * exact(by_signal)).sum(dim=1, keepdim=True)
            shape = account.shape
            clock, later = (paths.clock_of(a, exact(shape.power), shape.growth, torch) for a in (age, ahead[None]))
            terms = torch.stack(Moments.terms(wear, present, clock), dim=1)
            seen = Moments.of(latest_means(terms, record, paths.AVERAGES)[None])
            centre, scale = shape.watchful_forecast(seen, torch.exp(log_pace), later, torch)
            below = fitted.chance_below(centre, scale, torch)
            curves.append(torch.where(no_later, below, exact(1.0)).amin(dim=1))
        credits = np.array([account.credit for account in fitted.accounts])
        mixed = (torch.stack(curves) * exact(credits[:, None] / credits.sum())).sum(dim=0)
        return torch.where(record.known > 0, mixed, curves[0])


class WearGraph(nn.Module):
    def __init__(self, fitted: FittedWear) -> None:
        super().__init__()
        self.fitted, self.signals = fitted, SignalsGraph(fitted.bank.signals)

    def forward(self, record: Record) -> Tensor:
        index = self.fitted.bank
        record = replace(record, age=record.age * exact(index.cap / CAP / index.life))
        means = latest_means(index.mixed(self.signals.of(record), torch), record, wear_index.AVERAGES)
        age, on_record = record.age[record.last], record.elapsed[record.last]
        terms = index.terms(means[None], age, on_record, record.known.double(), torch)
        return ((terms * exact(self.fitted.coefficients)).sum(dim=1).clamp(0, 1) * exact(index.cap)).float()


class SignalsGraph:
    def __init__(self, fitted: Signals) -> None:
        self.fitted, self.conditions = fitted, Conditions(fitted.normaliser)
        self.normalised = torch.tensor([*fitted.switches.tolist(), *range(fitted.settings, len(fitted.middle))])

    def of(self, record: Record) -> Tensor:
        """[steps, signals]"""
        fitted, count = self.fitted, self.fitted.settings
        _, z, condition = self.conditions.standardise(
            replace(record, readings=record.readings[:, self.normalised]), torch.float64
        )
        columns = torch.cat([record.readings[:, :count].double(), z], dim=1) if count else z
        values = zeroed(filled(_compressed((columns - exact(fitted.middle)) / exact(fitted.spread), signals.KNEE)))
        if not fitted.projections.shape[2]:
            return values
        return torch.cat([values, (values[:, count:, None] * exact(fitted.projections)[condition]).sum(dim=1)], dim=1)


class FeaturesGraph:
    def __init__(self, fitted: Features) -> None:
        self.fitted, self.signals = fitted, SignalsGraph(fitted.signals)

    def of(self, record: Record) -> Tensor:
        """[features], at the last step."""
        record = _in_shares(record).with_sensors(self.fitted.signals.settings, self.fitted.sensors)
        values = self.signals.of(record)
        jumps = (values - values[(record.slot - 1).clamp(min=0)]).abs()
        columns = torch.cat([values, jumps, record.elapsed[:, None]], dim=1)
        means = latest_means(columns, record, named.AVERAGES)
        age, on_record = record.age[record.last, None], record.elapsed[record.last, None]
        every = self.fitted.from_means(means[None], age, on_record, record.known.double()[:, None], torch)
        return every[0][torch.tensor(self.fitted.kept)]

    def in_time(self, share: Tensor) -> Tensor:
        """[1]: a share of the cap as a RUL."""
        return (share.clamp(0, 1) * exact(self.fitted.cap)).float().reshape(1)


def _in_shares(record: Record) -> Record:
    """With ages in shares of the cap."""
    return replace(record, age=record.age / exact(CAP))


def _compressed(values: Tensor, knee: float) -> Tensor:
    """ONNX has asinh in single precision only."""
    size = values.abs() / knee
    size = knee * torch.log(size + torch.sqrt(size * size + 1))
    return torch.where(values < 0, -size, size)


def _squared_distances(values: Tensor, space: Space, points: np.ndarray) -> Tensor:
    placed = _compressed((values - exact(space.middle)) / exact(space.spread), training_set.KNEE) * exact(space.scale)
    gaps = torch.tensor(points, dtype=torch.float32).double() - placed
    return (gaps * gaps).sum(dim=1)
