"""A trained network, as a fitted predictor."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np
import torch

from rulfront.errors import InputError
from rulfront.fleet.fleet import Fleet, in_pieces
from rulfront.metrics import NASA_WEIGHTS, Scale
from rulfront.predictors.contract import Saved, State
from rulfront.predictors.forecast import Curve, Forecast, Point
from rulfront.predictors.neural.backbones import Backbone, as_architecture
from rulfront.predictors.neural.encoder import Encoder
from rulfront.predictors.neural.fit import decided, outputs
from rulfront.predictors.neural.network import POINTS, Network


@dataclass(frozen=True)
class FittedNetwork:
    """`nasa_weight` is the decision rule by which a distribution head reports its RUL."""

    encoder: Encoder
    network: Network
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

    def _output(self, fleet: Fleet, steps: np.ndarray | None) -> torch.Tensor:
        pieces = in_pieces(fleet, steps)
        return torch.cat([outputs(self.network, self.encoder.inputs(units), wanted) for units, wanted in pieces])

    def state(self) -> State:
        about = {
            "backbone": self.encoder.backbone.name,
            "distribution": self.network.distribution,
            "cap": self.cap,
            "nasa_weight": self.nasa_weight,
        }
        weights = {f"network.{name}": values.cpu().numpy() for name, values in self.network.state_dict().items()}
        return about, weights | self.encoder.arrays()

    @staticmethod
    def restore(saved: Saved, encoder_type: type[Encoder], own: Sequence[object]) -> "FittedNetwork":
        """Files hold no code, so a backbone of the user's `own` has to be given again."""
        name, cap = saved.about["backbone"], saved.about["cap"]
        backbone = as_architecture(next((one for one in own if isinstance(one, Backbone) and one.name == name), name))
        encoder = encoder_type.restore(saved.arrays, backbone, Scale(cap).cycle)
        with torch.random.fork_rng(devices=[]):
            network = Network(backbone, encoder.width, saved.about["distribution"])
        weights = {
            key.removeprefix("network."): torch.tensor(values)
            for key, values in saved.arrays.items()
            if key.startswith("network.")
        }
        try:
            network.load_state_dict(weights)
        except RuntimeError as error:
            raise InputError(f"The backbone '{name}' is not the one that was trained: {error}") from error
        return FittedNetwork(encoder, network.eval(), cap, nasa_weight=saved.about["nasa_weight"])


def _lasting(logits: torch.Tensor) -> np.ndarray:
    """Each point's chance stands for the RULs around it, so half of it lies beyond the point, and all of the cap's."""
    chances = logits.softmax(dim=1).numpy()
    from_here = np.cumsum(chances[:, ::-1], axis=1)[:, ::-1]
    lasting = from_here - chances / 2
    lasting[:, -1] = chances[:, -1]
    return np.minimum(lasting, 1)
