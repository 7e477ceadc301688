"""The steps of a life that its state keeps, for reasons, warnings and charts. However long the life, they are few."""

import numpy as np

_SPREAD, _LATEST = 128, 32
_LOOKED_BACK_ON = 32


def in_outline(numbers: np.ndarray, lengths: np.ndarray) -> np.ndarray:
    """[steps]: of the steps with these numbers, in lives of these lengths, the latest and an even spread."""
    return _on_stride(numbers, lengths, _SPREAD) | (numbers >= lengths - _LATEST)


def is_looked_back_on(numbers: np.ndarray, lengths: np.ndarray) -> np.ndarray:
    """[steps]: the fewer among those whose forecasts a unit's page draws."""
    return _on_stride(numbers, lengths, _LOOKED_BACK_ON) | (numbers == lengths - 1)


def _on_stride(numbers: np.ndarray, lengths: np.ndarray, most: int) -> np.ndarray:
    """The stride only ever doubles, so a step that was let go is never wanted again."""
    _, doublings = np.frexp((lengths - 1) // most)
    return numbers & ((1 << doublings) - 1) == 0
