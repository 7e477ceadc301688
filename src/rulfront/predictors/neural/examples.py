"""The examples that a network learns from. All the methods of one fold share them."""

from dataclasses import dataclass

import numpy as np
import torch

from rulfront.features.health_index import project
from rulfront.fleet.fleet import Fleet
from rulfront.fleet.lifetimes import step_shares
from rulfront.metrics import CAP, Scale
from rulfront.predictors.neural.augment import variants
from rulfront.predictors.neural.backbones import Architecture
from rulfront.predictors.neural.encoder import Encoder, Inputs

# A fleet with this many steps has examples enough without variants.
_ENOUGH_STEPS = 500_000


@dataclass(frozen=True)
class Examples:
    """`rul` is capped, and only a lower bound where `exact` is false. `weight` makes lives count equally."""

    inputs: Inputs
    rul: np.ndarray
    exact: np.ndarray
    weight: np.ndarray


@dataclass(frozen=True)
class Training:
    """`examples` starts with the real steps of `fleet`, and variants follow. An epoch is `epoch_batches` long."""

    seed: int
    fleet: Fleet
    encoder: Encoder
    examples: Examples
    epoch_batches: int


def prepare(fleet: Fleet, cap: float, seed: int, backbone: Architecture) -> Training:
    encoder = Encoder.fit(fleet, backbone, Scale(cap).cycle)
    examples = _training(fleet, encoder, np.random.default_rng(seed))
    return Training(seed, fleet, encoder, examples, epoch_batches(fleet.lengths.sum(), fleet, backbone))


def judged_on(fleet: Fleet, encoder: Encoder, weight: np.ndarray) -> Examples:
    """The steps of units that training may be stopped by, but does not learn from."""
    return Examples(encoder.encode(fleet), *labels(fleet, encoder.cycle), weight)


def epoch_batches(steps: int, fleet: Fleet, backbone: Architecture) -> int:
    """Neighbouring steps are nearly the same example, so an epoch draws a quarter of them, within limits.

    With few failures it is shorter still, or the network would learn them by heart.
    """
    usual = np.clip(steps / (4 * backbone.recipe.batch), 50, 400)
    return int(usual * np.clip(fleet.failed.sum() / 40, 0.3, 1))


def labels(fleet: Fleet, cycle: float, stretch: np.ndarray | float = 1.0) -> tuple[np.ndarray, np.ndarray]:
    """A running unit's label is exact only where it is known to have outlasted the cap."""
    remaining = fleet.stacked("remaining") * stretch / cycle
    return np.minimum(remaining, CAP).astype(np.float32), np.repeat(fleet.failed, fleet.lengths) | (remaining >= CAP)


def _training(fleet: Fleet, encoder: Encoder, rng: np.random.Generator) -> Examples:
    backbone, lengths, steps = encoder.backbone, fleet.lengths, encoder.normaliser.apply(fleet)
    inputs, targets = encoder.encode(fleet, steps), [labels(fleet, encoder.cycle)]
    count = min(backbone.recipe.variants, _ENOUGH_STEPS // len(inputs)) if backbone.window is None else 0
    if count:
        age, values = fleet.stacked("age") / encoder.cycle, [inputs.values]
        for indices, stretch in variants(fleet, project(steps, encoder.projections), encoder.cycle, count, rng):
            values.append(torch.from_numpy(backbone.features(indices, age * stretch, lengths)))
            targets.append(labels(fleet, encoder.cycle, stretch))
        inputs = Inputs(torch.cat(values), inputs.first, None)
    rul, exact = map(np.concatenate, zip(*targets, strict=True))
    return Examples(inputs, rul, exact, np.tile(step_shares(fleet), count + 1))
