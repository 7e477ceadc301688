"""A training method, and the built-in ones by name."""

from collections.abc import Callable
from dataclasses import dataclass, field

from torch import Tensor, nn

from rulfront.errors import InputError
from rulfront.methods.balancer import Balancer, Fixed
from rulfront.methods.cagrad import CAGrad
from rulfront.methods.dwa import DWA
from rulfront.methods.gaba import GABA
from rulfront.methods.gradnorm import GradNorm
from rulfront.methods.losses import HybridLoss, WeightedMSE
from rulfront.methods.pcgrad import PCGrad
from rulfront.methods.uncertainty import Uncertainty
from rulfront.metrics import NASA_WEIGHTS
from rulfront.phrases import listing


@dataclass(frozen=True)
class Method:
    """A RUL loss and a balancer between it and the health task. Each run trains with its own copies.

    The loss sees RUL rescaled so that the cap is 125, whatever the fleet's time unit. A loss of None stands for the
    distribution head with its censored likelihood.
    """

    name: str
    loss: Callable[[Tensor, Tensor], Tensor] | None = field(default_factory=nn.MSELoss)
    balancer: Balancer = field(default_factory=Fixed)

    @property
    def predicts_distribution(self) -> bool:
        return self.loss is None


BUILT_IN = {
    method.name: method
    for method in (
        Method("baseline"),
        Method("amnl", WeightedMSE()),
        Method("gaba", balancer=GABA()),
        Method("grace", WeightedMSE(), GABA()),
        Method("dwa", balancer=DWA()),
        Method("gradnorm", balancer=GradNorm()),
        Method("uncertainty", balancer=Uncertainty()),
        Method("pcgrad", balancer=PCGrad()),
        Method("cagrad", balancer=CAGrad()),
        Method("single", balancer=Fixed(0.5, 0.0)),
        Method("survival", None),
        Method("v7", WeightedMSE(), Fixed(0.75, 0.25)),
    )
}
DEFAULTS = tuple(name for name in BUILT_IN if name != "v7")
# For a trunk that learns the RUL alone.
SINGLE_TASK = Method("single task", balancer=Fixed(1.0, 0.0))


def is_built_in(method: Method) -> bool:
    if type(method.loss) is HybridLoss and type(method.balancer) is Fixed:
        return True
    return method is SINGLE_TASK or method is BUILT_IN.get(method.name)


def named(name: str, others: tuple[str, ...] = ()) -> list[Method]:
    """The methods that a name stands for: one, or the sweep for plain "hybrid". An error lists `others` too."""
    kind, colon, weight = name.strip().lower().partition(":")
    if kind in BUILT_IN and not colon:
        return [BUILT_IN[kind]]
    if kind != "hybrid":
        raise InputError(
            f"'{name}' is not a method. They are {listing([*BUILT_IN, 'hybrid', 'hybrid:N', *others], 20)}."
        )
    try:
        weights = [float(weight)] if colon else NASA_WEIGHTS
    except ValueError:
        raise InputError(f"'{name}' needs a number from 0 to 1 after the colon, such as hybrid:0.9.") from None
    return [Method(f"hybrid:{value:g}", HybridLoss(value)) for value in weights]
