"""A trained network, as a fitted predictor."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Protocol

import numpy as np

from rulfront.fleet.fleet import Fleet
from rulfront.metrics import NASA_WEIGHTS, Scale
from rulfront.predictors.built_in import FeatureModel
from rulfront.predictors.contract import Saved, State, prefixed, under
from rulfront.predictors.forecast import Point, in_batches
from rulfront.predictors.neural.backbones import Backbone, as_architecture
from rulfront.predictors.neural.decision_rule import POINTS, chances, decided
from rulfront.predictors.neural.encoder import Encoder
from rulfront.predictors.neural.life import LifeWeights
from rulfront.survival.curves import Curve

# A network's work on this many steps fits the processor's cache.
_BATCH = 512


class Weights(Protocol):
    @property
    def distribution(self) -> bool:
        """Whether the RUL head gives logits."""

    def answer(self, inputs: np.ndarray) -> np.ndarray:
        """The RUL head's output for a batch."""

    def arrays(self) -> dict[str, np.ndarray]: ...


@dataclass(frozen=True)
class FittedNetwork(FeatureModel[Any]):
    """`nasa_weight` is the decision rule by which a distribution head reports its RUL."""

    bank: Encoder
    network: Weights
    cap: float
    curves: Mapping[str, np.ndarray] = field(default_factory=dict)
    nasa_weight: float = 0.0

    @property
    def kind(self) -> str:
        return self.bank.KIND

    @property
    def rules(self) -> tuple[float, ...]:
        return NASA_WEIGHTS if self.network.distribution else (0.0,)

    def forecast(self, features: np.ndarray) -> Point | Curve:
        output = in_batches(self.network.answer, features, _BATCH)
        rul = decided(output, self.nasa_weight) * self.bank.cycle
        if not self.network.distribution:
            return Point(rul)
        return Curve(np.linspace(0, self.cap, POINTS), _survival(output), rul)

    def ruls_by_rule(self, fleet: Fleet, steps: np.ndarray | None = None) -> np.ndarray:
        output = np.concatenate([in_batches(self.network.answer, part, _BATCH) for part in self.features(fleet, steps)])
        return np.array([decided(output, rule) for rule in self.rules]) * self.bank.cycle

    def state(self) -> State:
        about = {
            "backbone": self.bank.backbone.name,
            "distribution": self.network.distribution,
            "cap": self.cap,
            "nasa_weight": self.nasa_weight,
        }
        return about, prefixed("network.", self.network.arrays()) | self.bank.arrays()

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


def _survival(logits: np.ndarray) -> np.ndarray:
    """Each point's chance stands for the RULs around it, so half of it lies beyond the point, and all of the cap's."""
    at_point = chances(logits)
    from_here = np.cumsum(at_point[:, ::-1], axis=1)[:, ::-1]
    surviving = from_here - at_point / 2
    surviving[:, -1] = at_point[:, -1]
    return np.minimum(surviving, 1)
