"""What followed some forecasts."""

from dataclasses import dataclass, fields

import numpy as np


@dataclass(frozen=True)
class Outcomes:
    """Held-out steps: the predicted RUL, the time then `remaining` on record, and whether that ended in failure."""

    predicted: np.ndarray
    remaining: np.ndarray
    failed: np.ndarray
    weight: np.ndarray
    asset: np.ndarray
    history: np.ndarray

    @staticmethod
    def joined(parts: list["Outcomes"]) -> "Outcomes":
        return Outcomes(*(np.concatenate([getattr(part, f.name) for part in parts]) for f in fields(Outcomes)))

    def take(self, which: np.ndarray) -> "Outcomes":
        return Outcomes(*(getattr(self, f.name)[which] for f in fields(Outcomes)))

    def failures(self, cap: float) -> int:
        """The assets that failed within the cap of one of these steps."""
        return len(np.unique(self.asset[self.failed & (self.remaining <= cap)]))
