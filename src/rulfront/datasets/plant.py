"""A simulated plant that runs day by day, so that what is done about a work list changes what happens next."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from rulfront.datasets.simulators import flat_then_fast
from rulfront.fleet.unit import Unit

_LIVES_A_PUMP = 20


@dataclass
class _Place:
    life: Unit
    # The position of the life's next reading.
    step: int


class Plant:
    """Pumps that are replaced when they fail, or earlier if asked. Each is somewhere in its life on the first day."""

    def __init__(self, pumps: int, first_day: pd.Timestamp, seed: int) -> None:
        self.day, self._rng = first_day, np.random.default_rng(seed)
        self._spares = iter(flat_then_fast(_LIVES_A_PUMP * pumps, seed).fleet.units)
        lives = {f"P-{101 + number}": next(self._spares) for number in range(pumps)}
        self._places = {name: _Place(life, int(self._rng.integers(len(life)))) for name, life in lives.items()}
        self._orders = [
            (name, self.day - pd.Timedelta(days=at.step + 1), "replacement") for name, at in self._places.items()
        ]

    def replace(self, pump: str) -> None:
        """After the last day's reading. Whoever asks for it keeps the record."""
        self._places[pump] = _Place(next(self._spares), 0)

    def run(self, days: int) -> tuple[pd.DataFrame, pd.DataFrame]:
        """The readings of the next days, and the work orders since the last call."""
        rows = []
        for _ in range(days):
            for name, place in self._places.items():
                temperature, vibration = place.life.readings[place.step].tolist()
                rows.append(
                    (name, self.day, round(vibration, 2), round(temperature, 1), round(self._rng.normal(6, 0.2), 2))
                )
                place.step += 1
                if place.step == len(place.life):
                    self._orders.append((name, self.day, "failure"))
                    self.replace(name)
            self.day += pd.Timedelta(days=1)
        orders, self._orders = pd.DataFrame(self._orders, columns=["pump", "date", "event"]), []
        return pd.DataFrame(rows, columns=["pump", "date", "vibration", "temperature", "pressure"]), orders
