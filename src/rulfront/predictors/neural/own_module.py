"""A user's whole torch module, with its own heads, loss and optimiser."""

import copy
import inspect
import math
from collections.abc import Callable, Mapping, Sequence
from contextlib import nullcontext
from dataclasses import KW_ONLY, dataclass, field
from typing import Any, ClassVar

import numpy as np
import torch
from torch import Tensor, nn
from torch.overrides import TorchFunctionMode

from rulfront.errors import Diverged, InputError
from rulfront.metrics import Scale
from rulfront.predictors.built_in import FoldPredictor, TrainingFold
from rulfront.predictors.contract import CODE, Saved, State, given_again, prefixed, under
from rulfront.predictors.fingerprint import fingerprint
from rulfront.predictors.neural.backbones import Architecture, Recipe
from rulfront.predictors.neural.encoder import Encoder
from rulfront.predictors.neural.examples import TrainingData, training_data
from rulfront.predictors.neural.fitted import FittedNetwork
from rulfront.predictors.neural.network import RulModule
from rulfront.predictors.neural.predictor import chosen_device


@dataclass(frozen=True)
class TorchModel(FoldPredictor["FittedModule"]):
    """Any torch module, trained in your way on a study's folds.

    `build(inputs, **options)` makes the module. It is given [batch, window, inputs] of normalised settings and sensors,
    or with `window=None` the [batch, inputs] that `life` gets. It returns the RUL, or a tuple that starts with it, in
    cycles: time rescaled so that the cap is 125.

    `loss(output, rul, health)` gets all that the module returned, the capped RUL [batch] and the health class [batch].
    A loss of two arguments, such as the default `MSELoss`, gets the predicted and the true RUL.
    `optimiser(parameters, lr=rate)` defaults to Adam, and
    `scheduler(optimiser)`, if any, is stepped after each epoch. An epoch draws as many steps as have labels.
    """

    name: str
    build: Callable[..., nn.Module]
    window: int | None = 30
    _: KW_ONLY
    loss: Callable[..., Tensor] | None = None
    optimiser: Callable[..., torch.optim.Optimizer] = torch.optim.Adam
    scheduler: Callable[[torch.optim.Optimizer], Any] | None = None
    epochs: int = 30
    batch: int = 256
    rate: float = 1e-3
    options: Mapping[str, Any] = field(default_factory=dict)
    device: str = "cpu"
    needs_autograd: ClassVar[bool] = True

    def __post_init__(self) -> None:
        if isinstance(self.build, nn.Module) or not callable(self.build):
            raise InputError(
                f"{self.name}: give the module's class, or a function of the number of inputs that makes one. Each run "
                "needs a fresh module."
            )
        for role in ("loss", "optimiser", "scheduler"):
            if not (callable(given := getattr(self, role)) or (given is None and role != "optimiser")):
                raise InputError(f"{self.name}: `{role}` must be a class or a function, not {given!r}.")
        Recipe(self.epochs, self.batch, self.rate)
        check_window(self.name, self.window)

    @property
    def trains_on(self) -> torch.device:
        return chosen_device(self.device)

    def settings(self) -> dict[str, Any]:
        plain = {"window": self.window, "epochs": self.epochs, "batch": self.batch, "rate": self.rate}
        code = fingerprint(self.build, self.loss, self.optimiser, self.scheduler, self.options)
        return plain | {"options": dict(self.options), f"{CODE} {self.name}": code}

    def fit_fold(self, fold: TrainingFold) -> "FittedModule":
        training, device = training_data(fold, reading(self.window)), self.trains_on
        torch.manual_seed(training.seed)
        module = self.build(training.encoder.width, **self.options).to(device)
        losses = self._train(module, training, device, fold.rng())
        network = _RulFirst(module).eval()
        return FittedModule(training.encoder, network, fold.cap, {"loss": losses}, name=self.name, options=self.options)

    def _train(
        self, module: nn.Module, training: TrainingData, device: torch.device, rng: np.random.Generator
    ) -> np.ndarray:
        """The mean loss of each epoch."""
        steps, labels, weights = training.labelled()
        inputs, rul = training.examples.inputs, torch.from_numpy(labels).to(device)
        health = torch.from_numpy(Scale().health(labels)).to(device)
        criterion: Any = copy.deepcopy(self.loss) or nn.MSELoss()
        learned = list(criterion.to(device).parameters()) if isinstance(criterion, nn.Module) else []
        optimiser = self.optimiser([*module.parameters(), *learned], lr=self.rate)
        scheduler, curve = self.scheduler(optimiser) if self.scheduler else None, list[float]()
        rul_only = _takes_two(criterion)
        for _ in range(self.epochs):
            drawn, losses = rng.choice(len(steps), len(steps), p=weights / weights.sum()), list[float]()
            for batch in np.array_split(drawn, math.ceil(len(steps) / self.batch)):
                output = module(torch.from_numpy(inputs[steps[batch]]).to(device))
                true = rul[batch]
                with nullcontext() if curve or losses else _NoBroadcasting(true):
                    loss = criterion(_rul_of(output), true) if rul_only else criterion(output, true, health[batch])
                losses.append(loss.item())
                if not math.isfinite(losses[-1]):
                    raise Diverged(f"the loss became {losses[-1]}")
                optimiser.zero_grad()
                loss.backward()
                optimiser.step()
            curve.append(float(np.mean(losses)))
            if isinstance(scheduler, torch.optim.lr_scheduler.ReduceLROnPlateau):
                scheduler.step(curve[-1])
            elif scheduler is not None:
                scheduler.step()
        return np.array(curve)


def check_window(name: str, window: object) -> None:
    if window is not None and not (isinstance(window, int) and window > 0):
        raise InputError(f"{name}: a window is a whole number of steps from 1, or None; not {window}.")


def reading(window: int | None) -> Architecture:
    """Stands for a backbone where only its inputs are wanted."""
    return Architecture("inputs", nn.Identity, 0, window, recipe=Recipe(variants=0))


def _rul_of(output: Any) -> Tensor:
    rul = output[0] if isinstance(output, tuple | list) else output
    if not torch.is_tensor(rul) or rul.ndim == 0 or rul.shape[1:] not in ((), (1,)):
        found = tuple(rul.shape) if torch.is_tensor(rul) else type(rul).__name__
        raise ValueError(f"the module must return the RUL first, as [batch] or [batch, 1], and not {found}")
    return rul.reshape(-1)


def _takes_two(loss: Any) -> bool:
    return len(inspect.signature(loss.forward if isinstance(loss, nn.Module) else loss).parameters) == 2


class _NoBroadcasting(TorchFunctionMode):
    """Watches a loss. Predictions [n, 1] against labels [n] would train, silently, on n x n wrong pairs."""

    def __init__(self, labels: Tensor) -> None:
        super().__init__()
        self.labels, self.column = labels, (len(labels), 1)

    def __torch_function__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        tensors = [argument for argument in args if isinstance(argument, Tensor)]
        meets_labels = any(one is self.labels for one in tensors) and not func.__name__.endswith("_as")
        if meets_labels and any(one.shape == self.column for one in tensors):
            raise ValueError("the loss sets predictions [batch, 1] against `rul`, which is [batch]. Use output[:, 0]")
        return func(*args, **(kwargs or {}))


class _RulFirst(RulModule):
    """The user's module, answering as a `Network` does."""

    def __init__(self, module: nn.Module) -> None:
        super().__init__()
        self.module = module

    def forward(self, inputs: Tensor) -> tuple[Tensor]:
        return (_rul_of(self.module(inputs)),)


@dataclass(frozen=True)
class FittedModule(FittedNetwork):
    KIND: ClassVar[str] = "module/1"

    network: RulModule
    name: str = ""
    options: Mapping[str, Any] = field(default_factory=dict)

    @property
    def kind(self) -> str:
        return self.KIND

    def state(self) -> State:
        about = {
            "name": self.name,
            "window": self.bank.backbone.window,
            "cap": self.cap,
            # Any other option is code, and comes with the model when that is given again.
            "options": {key: v for key, v in self.options.items() if isinstance(v, bool | int | float | str | None)},
            "parameters": sum(parameter.numel() for parameter in self.network.parameters()),
        }
        return about, prefixed("network.", self.network.arrays()) | self.bank.arrays() | {"probe": self._probe()}

    @torch.no_grad()
    def _probe(self) -> np.ndarray:
        """Its answers to fixed inputs. An edited `forward` can take the same weights, but will answer otherwise."""
        window = self.bank.backbone.window
        shape = (4, self.bank.width) if window is None else (4, window, self.bank.width)
        inputs = torch.arange(math.prod(shape), device=next(self.network.parameters()).device).sin().view(shape)
        with torch.random.fork_rng(devices=[]):
            torch.manual_seed(0)
            return self.network(inputs)[0].cpu().numpy()

    @staticmethod
    def rebuild(saved: Saved, own: Sequence[Any]) -> "FittedModule":
        name, cap, options = saved.about["name"], saved.about["cap"], saved.about["options"]
        model = given_again(name, own, TorchModel)
        encoder = Encoder.restore(saved.arrays, reading(saved.about["window"]), Scale(cap).cycle)
        with torch.random.fork_rng(devices=[]):
            network = _RulFirst(model.build(encoder.width, **{**model.options, **options})).eval()
        try:
            network.load_state_dict({key: torch.tensor(v) for key, v in under("network.", saved.arrays).items()})
        except RuntimeError as error:
            raise InputError(f"The module '{name}' is not the one that was trained: {error}") from error
        fitted = FittedModule(encoder, network, cap, name=name, options=options)
        if not np.allclose(fitted._probe(), saved.arrays["probe"], rtol=0.01, atol=0.05):
            raise InputError(f"The module '{name}' is not the one that was trained: it answers differently.")
        return fitted
