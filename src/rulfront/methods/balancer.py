"""The interface of a balancer of two tasks, and the fixed balance."""

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn


class Balancer(nn.Module):
    """Turns two task losses into gradients. A subclass overrides `weigh`.

    After `backward`, `weights` holds the weights used and `norms` each task's unweighted gradient norm on the shared
    parameters (NaN where the method does not compute them).
    """

    #: Whether `weigh` needs the task gradients, which costs a second backward pass.
    needs_gradients = False
    #: Whether the weights apply to the task-specific parameters too, as they do when they weight the losses.
    weighs_heads = True
    #: The attributes, each a NumPy array, that `state_dict` keeps so that training can resume.
    remembers: tuple[str, ...] = ()

    def __init__(self) -> None:
        super().__init__()
        self.weights = np.full(2, np.nan)
        self.norms = np.full(2, np.nan)

    def weigh(self, losses: np.ndarray, gram: np.ndarray) -> np.ndarray:
        """This step's two weights, from the losses [2] and the inner products of the task gradients [2, 2]."""
        raise NotImplementedError

    def end_epoch(self) -> None:
        """Call after each epoch, for the methods that count them."""

    def backward(self, losses: Sequence[Tensor], shared: Iterable[Tensor] = (), heads: Iterable[Tensor] = ()) -> None:
        """Add to each parameter's `.grad`, in place of `loss.backward()`.

        `shared` are the parameters of the trunk, and `heads` all the others.
        """
        first, second = losses
        values = np.array([first.item(), second.item()])
        if not self.needs_gradients:
            self.weights = np.asarray(self.weigh(values, np.full((2, 2), np.nan)))
            (float(self.weights[0]) * first + float(self.weights[1]) * second).backward()
            return
        trunk = [parameter for parameter in shared if parameter.requires_grad]
        if not trunk:
            raise ValueError(f"{type(self).__name__} compares gradients: pass the trunk's parameters as `shared`.")
        parameters = [*trunk, *(parameter for parameter in heads if parameter.requires_grad)]
        sizes = [parameter.numel() for parameter in parameters]
        cut = sum(sizes[: len(trunk)])
        # Two passes give both gradients, and any weighting of them follows without a third.
        flat = [
            gradient.reshape(-1)
            for loss in (first, second)
            for gradient in torch.autograd.grad(loss, parameters, retain_graph=loss is first, materialize_grads=True)
        ]
        jacobian = torch.cat(flat).view(2, -1)
        gram = np.array((jacobian[:, :cut] @ jacobian[:, :cut].T).tolist())
        self.norms = np.sqrt(gram.diagonal())
        self.weights = np.asarray(self.weigh(values, gram))
        total = jacobian.new_tensor(self.weights) @ jacobian
        if not self.weighs_heads:
            total[cut:] = jacobian[0, cut:] + jacobian[1, cut:]
        gradients = [part.view(parameter.shape) for parameter, part in zip(parameters, total.split(sizes), strict=True)]
        # Through autograd and not into `.grad`, so that hooks run: DistributedDataParallel averages in one.
        torch.autograd.backward(parameters, gradients)

    def _save_to_state_dict(self, destination: dict[str, Any], prefix: str, keep_vars: bool) -> None:
        super()._save_to_state_dict(destination, prefix, keep_vars)
        destination.update({prefix + name: torch.tensor(getattr(self, name)) for name in self.remembers})

    def _load_from_state_dict(self, state_dict: dict[str, Any], prefix: str, *rest: Any) -> None:
        # Checkpoints of release 62c6e2a have none of these.
        for name in self.remembers:
            if prefix + name in state_dict:
                setattr(self, name, state_dict.pop(prefix + name).cpu().numpy().copy())
        super()._load_from_state_dict(state_dict, prefix, *rest)


class Fixed(Balancer):
    """Constant weights."""

    def __init__(self, rul: float = 0.5, health: float = 0.5) -> None:
        super().__init__()
        self.rul, self.health = rul, health

    def weigh(self, losses: np.ndarray, gram: np.ndarray) -> np.ndarray:
        return np.array([self.rul, self.health])
