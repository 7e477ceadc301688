"""The examples that a network learns from. All the methods of one fold share them."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from rulfront.features.scan import Scan
from rulfront.fleet.fleet import Fleet
from rulfront.fleet.histories import cut_up
from rulfront.fleet.sampling import sample_of_units
from rulfront.fleet.weights import (
    is_field_data,
    lifetimes_from_new,
    shows_whole_lives,
    training_weights,
    validation_weights,
)
from rulfront.metrics import CAP, DEGRADING, Scale
from rulfront.predictors.built_in import TrainingFold
from rulfront.predictors.neural.augment import variants
from rulfront.predictors.neural.backbones import Architecture
from rulfront.predictors.neural.encoder import Encoder, Inputs
from rulfront.predictors.trees import expected_labels

# A fleet with this many steps has examples enough without variants, and a larger one is sampled down to it.
ENOUGH_STEPS = 500_000
# The share of training that goes to short recent records. Tuned on the simulators and the C-MAPSS validation folds.
_RECENT_SHARE = 0.2
UNKNOWN_HEALTH = -1


@dataclass(frozen=True, eq=False)
class Examples:
    """`rul` is capped, and only a lower bound where `exact` is false. Batches are drawn by `weight`.

    `expected`, where there is any, stands in for each label that is only a bound.
    """

    inputs: Inputs
    rul: np.ndarray
    exact: np.ndarray
    weight: np.ndarray
    expected: np.ndarray | None = None

    def drawn(self, seed: int, earlier_batches: int, shape: tuple[int, int]) -> np.ndarray:
        """[batches, batch]: the positions that the seed's stream draws next, alike for every method."""

        key = seed, earlier_batches, shape
        if key not in self._draws:
            stream = np.random.Generator(np.random.PCG64(seed).advance(earlier_batches * shape[1]))
            drawn = np.searchsorted(self._cumulative, stream.uniform(0, self._cumulative[-1], shape))
            self._draws[key] = drawn.astype(np.int32)
        return self._draws[key]

    @cached_property
    def _draws(self) -> dict[object, np.ndarray]:
        return {}

    @cached_property
    def gathered(self) -> dict[bytes, list[Any]]:
        """The batches of the epochs that have been gathered, by their positions."""
        return {}

    @cached_property
    def _cumulative(self) -> np.ndarray:
        return np.cumsum(self.weight)

    @cached_property
    def censored(self) -> float:
        """The share of labels that are only bounds."""
        return float(1 - self.exact.mean())

    @cached_property
    def health(self) -> np.ndarray:
        """Each example's health class."""
        if self.expected is not None:
            return Scale().health(self.expected)
        return np.where(self.exact | (self.rul > DEGRADING), Scale().health(self.rul), UNKNOWN_HEALTH)


@dataclass(frozen=True)
class TrainingData:
    """`examples` starts with the real steps, and variants follow. An epoch is `epoch_batches` long.

    `label_weights` are for the real steps, and for a learner that cannot use a label that is only a bound.
    """

    seed: int
    encoder: Encoder
    examples: Examples
    label_weights: np.ndarray
    epoch_batches: int

    def labelled(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The real steps that have a known or an expected label, with that label and their weight."""
        labels = self.examples.rul if self.examples.expected is None else self.examples.expected
        steps = np.flatnonzero(self.label_weights)
        return steps, labels[steps], self.label_weights[steps]


def training_data(fold: TrainingFold, backbone: Architecture) -> TrainingData:
    """Made once for all the methods whose backbones read the same inputs."""
    inputs = "network inputs", backbone.window, backbone.recipe.variants, backbone.recipe.batch
    shared = fold.shared(inputs, lambda: _prepare(fold, backbone))
    return replace(shared, encoder=replace(shared.encoder, backbone=backbone))


def _prepare(fold: TrainingFold, backbone: Architecture) -> TrainingData:
    fleet, cap, rng = fold.fleet, fold.cap, fold.rng()
    unseen = lifetimes_from_new(fleet).unseen if shows_whole_lives(fleet) else 0.0
    stands_for = sample_of_units(fleet, ENOUGH_STEPS, rng)
    by_step = np.repeat(stands_for, fleet.lengths)
    weights, label_weights = (
        (by_step * w)[by_step > 0] for w in (training_weights(fleet), validation_weights(fleet, cap))
    )
    sample = fleet.take(np.flatnonzero(stands_for))

    encoder = Encoder.fit(sample, backbone, Scale(cap).cycle)
    signals = encoder.signals(Scan(sample))
    parts = with_variants(sample, encoder, signals, weights, unseen, rng)
    if backbone.window is None:
        parts += _recent(sample, encoder, signals, parts, cap, rng)
    examples = joined(parts)
    if is_field_data(fleet):
        label_weights = weights
        in_cycles = expected_labels(fold, sample) / encoder.cycle
        expected = np.tile(in_cycles.astype(np.float32), len(parts))
        examples = replace(
            examples, expected=np.where(examples.exact, examples.rul, np.maximum(expected, examples.rul))
        )
    # Where few units fail, more healthy steps teach little.
    useful_steps = min(len(sample.age), 4 * sample.lengths[sample.failed].sum())
    return TrainingData(fold.seed, encoder, examples, label_weights, epoch_batches(useful_steps, sample, backbone))


def judged_on(fleet: Fleet, encoder: Encoder, weight: np.ndarray) -> Examples:
    """The steps of units that training may be stopped by, but does not learn from."""
    return Examples(encoder.encode(fleet, encoder.signals(Scan(fleet))), *labels(fleet, encoder.cycle), weight)


def epoch_batches(steps: int, fleet: Fleet, backbone: Architecture) -> int:
    """Neighbouring steps are nearly the same example, so an epoch draws a quarter of them, within limits.

    With few failures it is shorter still, or the network would learn them by heart.
    """
    usual = np.clip(steps / (4 * backbone.recipe.batch), 50, 400)
    return int(usual * np.clip(fleet.failed.sum() / 40, 0.3, 1))


def labels(fleet: Fleet, cycle: float, stretch: np.ndarray | float = 1.0) -> tuple[np.ndarray, np.ndarray]:
    """A running unit's label is exact only where it is known to have outlasted the cap."""
    remaining = fleet.remaining * stretch / cycle
    return np.minimum(remaining, CAP).astype(np.float32), np.repeat(fleet.failed, fleet.lengths) | (remaining >= CAP)


def with_variants(
    fleet: Fleet, encoder: Encoder, signals: np.ndarray, weights: np.ndarray, unseen: float, rng: np.random.Generator
) -> list[Examples]:
    """The real steps, then each variant of them; see augment.py."""
    backbone = encoder.backbone
    parts = [Examples(encoder.encode(fleet, signals), *labels(fleet, encoder.cycle), weights)]
    count = min(backbone.recipe.variants, ENOUGH_STEPS // len(weights)) if backbone.window is None else 0
    for noisy, stretch in variants(fleet, signals, encoder.cycle, count, unseen, rng) if count else ():
        inputs = encoder.encode(fleet.but(age=fleet.age * stretch), noisy)
        parts.append(Examples(inputs, *labels(fleet, encoder.cycle, stretch), weights))
    return parts


def _recent(
    fleet: Fleet, encoder: Encoder, signals: np.ndarray, whole: list[Examples], cap: float, rng: np.random.Generator
) -> list[Examples]:
    """The real steps or variants of them, seen through short pieces of their records, half of them with no age."""
    noisy = variants(fleet, signals, encoder.cycle, (len(whole) - 1) // 2, 0.0, rng)
    sources = [(signals, np.ones(len(signals))), *noisy]
    weight = whole[0].weight * _RECENT_SHARE / (1 - _RECENT_SHARE) * len(whole) / len(sources)
    parts = []
    for values, stretch in sources:
        pieces = cut_up(fleet, cap, rng, hide_age=0.5).but(age=fleet.age * stretch)
        parts.append(Examples(encoder.encode(pieces, values), *labels(fleet, encoder.cycle, stretch), weight))
    return parts


def joined(parts: Sequence[Examples]) -> Examples:
    return Examples(
        replace(parts[0].inputs, values=np.concatenate([part.inputs.values for part in parts])),
        np.concatenate([part.rul for part in parts]),
        np.concatenate([part.exact for part in parts]),
        np.concatenate([part.weight for part in parts]),
    )
