"""The two ways to pace training: which batches make an epoch, the learning rate, and which weights are kept."""

import copy
import math
from collections.abc import Callable

import numpy as np
import torch

from rulfront.predictors.neural.backbones import Recipe
from rulfront.predictors.neural.examples import TrainingData
from rulfront.predictors.neural.network import Network


class OneCycle:
    """Warm up, then anneal to zero, and keep the last weights."""

    def __init__(self, recipe: Recipe, training: TrainingData, network: Network) -> None:
        self.recipe, self.training, self.network = recipe, training, network
        self.length, self.steps = training.epoch_batches, 0

    def batches(self) -> list[np.ndarray]:
        return list(self.training.examples.drawn(self.training.seed, self.steps, (self.length, self.recipe.batch)))

    def rate(self) -> float:
        done = (self.steps + 0.5) / (self.length * self.recipe.epochs)
        if done < 0.15:
            return self.recipe.rate * (0.04 + 0.96 * math.sin(math.pi / 2 * done / 0.15) ** 2)
        return self.recipe.rate * math.cos(math.pi / 2 * (done - 0.15) / 0.85) ** 2

    def end_step(self) -> None:
        self.steps += 1

    def end_epoch(self) -> bool:
        """Whether to go on."""
        return True

    def result(self) -> Network:
        return self.network


class Plateau:
    """The book's recipe. It keeps the averaged weights of the epoch to which `judge` gave the lowest error."""

    WARMUP, HALVE_AFTER, STOP_AFTER, LEAST_RATE, AVERAGE = 10, 30, 80, 5e-6, 0.999

    def __init__(
        self, recipe: Recipe, training: TrainingData, network: Network, judge: Callable[[Network], float]
    ) -> None:
        self.recipe, self.network, self.judge, self.rng = recipe, network, judge, np.random.default_rng(training.seed)
        self.count, self.judged, self.best = len(training.examples.rul), copy.deepcopy(network), network
        self.steps, self.epochs, self.stalled, self.lowest, self.peak = 0, 0, 0, math.inf, recipe.rate

    def batches(self) -> list[np.ndarray]:
        return np.array_split(self.rng.permutation(self.count), math.ceil(self.count / self.recipe.batch))

    def rate(self) -> float:
        return self.peak * min(0.1 + 0.9 * self.epochs / self.WARMUP, 1)

    def end_step(self) -> None:
        self.steps += 1
        # The average starts short, or the first thousands of steps would be judged by the random initial weights.
        keep = min(self.AVERAGE, self.steps / (self.steps + 9))
        with torch.no_grad():
            for average, current in zip(
                self.judged.state_dict().values(), self.network.state_dict().values(), strict=True
            ):
                average.copy_(average.lerp(current, 1 - keep) if average.is_floating_point() else current)

    def end_epoch(self) -> bool:
        error = self.judge(self.judged)
        self.epochs, self.stalled = self.epochs + 1, self.stalled + 1
        if error < self.lowest:
            self.lowest, self.stalled, self.best = error, 0, copy.deepcopy(self.judged)
        elif self.stalled % self.HALVE_AFTER == 0:
            self.peak = max(self.peak / 2, self.LEAST_RATE)
        return self.stalled < self.STOP_AFTER

    def result(self) -> Network:
        return self.best
