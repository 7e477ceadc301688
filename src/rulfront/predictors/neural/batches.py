"""An epoch's batches for `LifeTrainer`. Fetching scattered examples is slow, so a fold's methods share the work."""

from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from rulfront.metrics import HEALTH_CLASSES
from rulfront.predictors.neural.examples import Examples

# A column for each class, and a last one of zeros, which UNKNOWN_HEALTH picks.
_ONE_HOT = np.eye(len(HEALTH_CLASSES), len(HEALTH_CLASSES) + 1, dtype=np.float32)
_BYTES_KEPT = 200 * 2**20


@dataclass(frozen=True)
class MiniBatch:
    """As in `Examples`, but that `health` is one-hot, [classes, batch]. `censored` is that of all the examples."""

    inputs: Tensor
    rul: np.ndarray
    exact: np.ndarray
    expected: np.ndarray | None
    health: np.ndarray
    censored: float

    @staticmethod
    def of(examples: Examples, steps: np.ndarray) -> "MiniBatch":
        return MiniBatch(
            torch.from_numpy(examples.inputs[steps]),
            examples.rul.take(steps),
            examples.exact.take(steps),
            None if examples.expected is None else examples.expected.take(steps),
            _ONE_HOT.take(examples.health.take(steps), axis=1),
            examples.censored,
        )

    def targets(self, predicted: np.ndarray) -> np.ndarray:
        """As `Trainer` has them."""
        if not self.censored:
            return self.rul
        if self.expected is not None:
            return self.expected
        return np.where(self.exact, self.rul, np.maximum(self.rul, predicted))


def gathered(examples: Examples, epoch: list[np.ndarray]) -> list[MiniBatch]:
    """The examples at each batch's positions. Every method of a fold asks for the same."""
    steps = np.array(epoch)
    if steps.tobytes() in examples.gathered:
        return examples.gathered[steps.tobytes()]
    batches = [MiniBatch.of(examples, batch) for batch in steps]
    if len(examples.gathered) * steps.size * examples.inputs.values[0].nbytes < _BYTES_KEPT:
        examples.gathered[steps.tobytes()] = batches
    return batches
