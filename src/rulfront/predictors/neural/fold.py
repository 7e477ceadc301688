"""Everything that the runs of one fold share, computed once."""

from dataclasses import dataclass

import numpy as np
import torch

from rulfront.features.health_index import project
from rulfront.fleet.fleet import Fleet, Problem
from rulfront.fleet.lifetimes import step_shares, validation_weights
from rulfront.fleet.splitters import held_out
from rulfront.metrics import CAP
from rulfront.predictors.neural.augment import variants
from rulfront.predictors.neural.backbones import Backbone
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
class Fold:
    """`units` are the held-out units' positions. `train` starts with the real steps of `fleet`; variants follow."""

    seed: int
    units: np.ndarray
    fleet: Fleet
    encoder: Encoder
    train: Examples
    validation: Examples
    test: Inputs | None
    test_steps: np.ndarray


def prepare(problem: Problem, seed: int, backbone: Backbone) -> Fold:
    held, cycle = held_out(problem.train, seed), problem.scale.cycle
    fleet, validation = problem.train.take(np.flatnonzero(~held)), problem.train.take(np.flatnonzero(held))
    encoder = Encoder.fit(fleet, backbone, cycle, problem.window_sensors)
    weights = validation_weights(problem.train, problem.scale.cap)[np.repeat(held, problem.train.lengths)]
    return Fold(
        seed,
        np.flatnonzero(held),
        fleet,
        encoder,
        _training(fleet, encoder, np.random.default_rng(seed)),
        Examples(encoder.encode(validation), *_labels(validation, cycle), weights),
        None if problem.test is None else encoder.encode(problem.test),
        problem.test_steps,
    )


def _labels(fleet: Fleet, cycle: float, stretch: np.ndarray | float = 1.0) -> tuple[np.ndarray, np.ndarray]:
    """A running unit's label is exact only where it is known to have outlasted the cap."""
    remaining = fleet.stacked("remaining") * stretch / cycle
    return np.minimum(remaining, CAP).astype(np.float32), np.repeat(fleet.failed, fleet.lengths) | (remaining >= CAP)


def _training(fleet: Fleet, encoder: Encoder, rng: np.random.Generator) -> Examples:
    backbone, lengths, steps = encoder.backbone, fleet.lengths, encoder.normaliser.apply(fleet)
    inputs, labels = encoder.encode(fleet, steps), [_labels(fleet, encoder.cycle)]
    count = min(backbone._recipe.variants, _ENOUGH_STEPS // len(inputs)) if backbone.window is None else 0
    if count:
        age, values = fleet.stacked("age") / encoder.cycle, [inputs.values]
        for indices, stretch in variants(fleet, project(steps, encoder.projections), encoder.cycle, count, rng):
            values.append(torch.from_numpy(backbone._features(indices, age * stretch, lengths)))
            labels.append(_labels(fleet, encoder.cycle, stretch))
        inputs = Inputs(torch.cat(values), inputs.first, None)
    rul, exact = map(np.concatenate, zip(*labels, strict=True))
    return Examples(inputs, rul, exact, np.tile(step_shares(fleet), count + 1))
