"""A trained network, as a fitted predictor."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Protocol

import numpy as np

from rulfront.fleet.fleet import Fleet
from rulfront.metrics import NASA_WEIGHTS, Scale
from rulfront.predictors.contract import Saved, State, prefixed, under
from rulfront.predictors.forecast import Forecast, Point
from rulfront.predictors.neural.backbones import Backbone, as_architecture
from rulfront.predictors.neural.decision_rule import POINTS, chances, decided
from rulfront.predictors.neural.encoder import Encoder
from rulfront.predictors.neural.life import LifeWeights
from rulfront.survival.curves import Curve


class Weights(Protocol):
    @property
    def distribution(self) -> bool:
        """Whether the RUL head gives logits."""

    def answer(self, inputs: np.ndarray) -> np.ndarray:
        """The RUL head's output for a batch."""

    def arrays(self) -> dict[str, np.ndarray]: ...


@dataclass(frozen=True)
class FittedNetwork:
    """`nasa_weight` is the decision rule by which a distribution head reports its RUL."""

    encoder: Encoder
    network: Weights
    cap: float
    curves: Mapping[str, np.ndarray] = field(default_factory=dict)
    nasa_weight: float = 0.0

    @property
    def kind(self) -> str:
        return self.encoder.KIND

    @property
    def rules(self) -> tuple[float, ...]:
        return NASA_WEIGHTS if self.network.distribution else (0.0,)

    def predict(self, fleet: Fleet, steps: np.ndarray | None = None) -> Forecast:
        output = self._output(fleet, steps)
        rul = decided(output, self.nasa_weight) * self.encoder.cycle
        if not self.network.distribution:
            return Point(rul)
        return Curve(np.linspace(0, self.cap, POINTS), _lasting(output), rul)

    def ruls_by_rule(self, fleet: Fleet, steps: np.ndarray | None = None) -> np.ndarray:
        output = self._output(fleet, steps)
        return np.array([decided(output, rule) for rule in self.rules]) * self.encoder.cycle

    def _output(self, fleet: Fleet, steps: np.ndarray | None) -> np.ndarray:
        return np.concatenate([self.network.answer(batch) for batch in self.encoder.batches(fleet, steps)])

    def state(self) -> State:
        about = {
            "backbone": self.encoder.backbone.name,
            "distribution": self.network.distribution,
            "cap": self.cap,
            "nasa_weight": self.nasa_weight,
        }
        return about, prefixed("network.", self.network.arrays()) | self.encoder.arrays()

    @staticmethod
    def restore(saved: Saved, encoder_type: type[Encoder], own: Sequence[object]) -> "FittedNetwork":
        """Files hold no code, so a backbone of the user's `own` has to be given again."""
        name, cap = saved.about["backbone"], saved.about["cap"]
        backbone = as_architecture(next((one for one in own if isinstance(one, Backbone) and one.name == name), name))
        encoder = encoder_type.restore(saved.arrays, backbone, Scale(cap).cycle)
        arrays, distribution = under("network.", saved.arrays), saved.about["distribution"]
        network: Weights = LifeWeights(arrays, distribution)
        if not backbone.is_life:
            from rulfront.predictors.neural.network import Network

            network = Network.restore(backbone, encoder.width, distribution, arrays)
        return FittedNetwork(encoder, network, cap, nasa_weight=saved.about["nasa_weight"])


def _lasting(logits: np.ndarray) -> np.ndarray:
    """Each point's chance stands for the RULs around it, so half of it lies beyond the point, and all of the cap's."""
    at_point = chances(logits)
    from_here = np.cumsum(at_point[:, ::-1], axis=1)[:, ::-1]
    surviving = from_here - at_point / 2
    surviving[:, -1] = at_point[:, -1]
    return np.minimum(surviving, 1)
