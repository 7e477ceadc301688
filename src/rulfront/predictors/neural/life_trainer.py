"""One step of training for `life` on the CPU, with its gradients worked out by hand.

The network is so small that autograd's bookkeeping takes several times as long as the arithmetic. This takes the steps
that `Trainer` would, to within rounding, and a test holds it to that. Large products go to torch and small sums to
NumPy, on memory that they share.
"""

import copy
import math
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor, nn

from rulfront.methods.balancer import Balancer
from rulfront.methods.method import Method
from rulfront.predictors.neural.backbones import Architecture
from rulfront.predictors.neural.batches import MiniBatch, gathered
from rulfront.predictors.neural.examples import TrainingData
from rulfront.predictors.neural.head_losses import distribution_loss, health_loss, point_loss
from rulfront.predictors.neural.life import HEALTH_HEAD, RUL_HEAD, TRUNK
from rulfront.predictors.neural.network import Network
from rulfront.predictors.neural.trainer import CLIP, check_finite

_NO_GRAM = np.full((2, 2), np.nan)


class LifeTrainer:
    @staticmethod
    def takes(backbone: Architecture, method: Method, device: torch.device) -> bool:
        """A loss or a balancer with parameters or a `backward` of its own needs autograd, as other trunks do."""
        balancer, loss = method.balancer, method.loss
        only_weighs = type(balancer).backward is Balancer.backward and not list(balancer.parameters())
        loss_learns = isinstance(loss, nn.Module) and bool(list(loss.parameters()))
        is_plain = backbone.is_life and not backbone.recipe.book and device.type == "cpu"
        return is_plain and not loss_learns and only_weighs

    def __init__(self, training: TrainingData, method: Method) -> None:
        torch.default_generator.manual_seed(training.seed)
        backbone, self.examples = training.encoder.backbone, training.examples
        self.network = Network(backbone, training.encoder.width, method.predicts_distribution)
        self.loss, self.balancer = copy.deepcopy(method.loss), copy.deepcopy(method.balancer)
        self.weights = Layers.holding(self.network)
        self.total, *self.by_task = (self.weights.zeros() for _ in range(3))
        self.optimiser = AdamW(self.weights.vector, backbone.recipe.decay)
        self.layers = [SiluLayer(*parts, backbone.recipe.batch) for parts in self.weights.trunk]
        self.rul_outputs = len(self.network.get_parameter(f"{RUL_HEAD}.bias"))
        self.rul_factor = backbone.recipe.rul_factor(method.predicts_distribution)

    def gathered(self, epoch: list[np.ndarray]) -> list[MiniBatch]:
        return gathered(self.examples, epoch)

    def step(self, batch: MiniBatch, rate: float) -> list[float]:
        """Update the weights, and return the step's values of CURVES."""
        hidden = batch.inputs
        for layer in self.layers:
            hidden = layer.forward(hidden)
        head_weight, head_bias = self.weights.heads
        shared = hidden.numpy()
        output = head_weight @ shared.T + head_bias[:, None]
        losses, slopes = self._losses(output, batch)

        if self.balancer.needs_gradients:
            task_weights, norms = self._balance_gradients(losses, slopes)
        else:
            task_weights, norms = np.array(self.balancer.weigh(losses, _NO_GRAM)), _NO_GRAM[0]
        if self.balancer.weighs_heads or not self.balancer.needs_gradients:
            slopes[: self.rul_outputs] *= float(task_weights[0])
            slopes[self.rul_outputs :] *= float(task_weights[1])
        if not self.balancer.needs_gradients:
            self._backward(slopes, slice(None), self.total)
        np.matmul(slopes, shared, out=self.total.heads[0])
        slopes.sum(axis=1, out=self.total.heads[1])

        gradient = self.total.vector
        gradient *= min(CLIP / (math.sqrt(gradient @ gradient) + 1e-6), 1.0)
        self.optimiser.step(gradient, rate)
        return [*losses, *task_weights, *norms]

    def _losses(self, output: np.ndarray, batch: MiniBatch) -> tuple[np.ndarray, np.ndarray]:
        """The two losses, and their slopes in the heads' `output`."""
        rul_output, logits = output[: self.rul_outputs], output[self.rul_outputs :]
        if self.loss is None:
            rul, rul_slopes = distribution_loss(rul_output, batch)
        else:
            rul, rul_slopes = point_loss(self.loss, rul_output, batch)
        health, health_slopes = health_loss(logits, batch)
        check_finite(rul, health)
        return np.array([self.rul_factor * rul, health]), np.concatenate([self.rul_factor * rul_slopes, health_slopes])

    def _balance_gradients(self, losses: np.ndarray, slopes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The tasks' weights and gradient norms. It sets the trunk's part of the total gradient."""
        self._backward(slopes, slice(self.rul_outputs), self.by_task[0])
        self._backward(slopes, slice(self.rul_outputs, None), self.by_task[1])
        rul, health = (gradient.vector for gradient in self.by_task)
        cross = float(rul @ health)
        gram = np.array([[float(rul @ rul), cross], [cross, float(health @ health)]])
        task_weights = np.array(self.balancer.weigh(losses, gram))
        np.add(float(task_weights[0]) * rul, float(task_weights[1]) * health, out=self.total.vector)
        return task_weights, np.sqrt(gram.diagonal())

    def _backward(self, slopes: np.ndarray, outputs: slice, gradient: "Layers") -> None:
        """Set the trunk's part of `gradient`, from the slopes in these of the heads' outputs."""
        first, second = self.layers
        np.dot(slopes[outputs].T, self.weights.heads[0][outputs], out=second.slopes.numpy())
        second.backward(*gradient.trunk[1])
        torch.mm(second.slopes, second.weight, out=first.slopes)
        first.backward(*gradient.trunk[0])


@dataclass(frozen=True)
class Layers:
    """One number for each of the network's parameters, as one `vector` and as each layer's weight and bias.

    The two heads are one layer, with the RUL's outputs first.
    """

    vector: np.ndarray
    trunk: list[tuple[Tensor, Tensor]]
    heads: tuple[np.ndarray, np.ndarray]

    @staticmethod
    def holding(network: Network) -> "Layers":
        """The network's own parameters, which become views of the vector."""
        names = [f"{layer}.{part}" for layer in TRUNK for part in ("weight", "bias")]
        names += [f"{layer}.{part}" for part in ("weight", "bias") for layer in (RUL_HEAD, HEALTH_HEAD)]
        parameters = [network.get_parameter(name) for name in names]
        vector = nn.utils.parameters_to_vector(parameters).detach()
        nn.utils.vector_to_parameters(vector, parameters)
        outputs, width = len(parameters[-1]) + len(parameters[-2]), parameters[-3].shape[1]
        return Layers._over(vector, [*(parameter.shape for parameter in parameters[:4]), (outputs, width), (outputs,)])

    def zeros(self) -> "Layers":
        shapes = [*(tuple(part.shape) for layer in self.trunk for part in layer), *(part.shape for part in self.heads)]
        return Layers._over(torch.zeros(len(self.vector)), shapes)

    @staticmethod
    def _over(vector: Tensor, shapes: list[tuple[int, ...]]) -> "Layers":
        pieces = vector.split([math.prod(shape) for shape in shapes])
        parts = [piece.view(shape) for piece, shape in zip(pieces, shapes, strict=True)]
        return Layers(
            vector.numpy(), [(parts[0], parts[1]), (parts[2], parts[3])], (parts[4].numpy(), parts[5].numpy())
        )


class SiluLayer:
    """A linear layer and its SiLU, with working arrays [batch, width] that every step uses again."""

    def __init__(self, weight: Tensor, bias: Tensor, batch: int) -> None:
        self.weight, self.bias, self._one, self._ones = weight, bias, torch.ones(()), torch.ones(batch)
        self._output, self._derivative, self.slopes = torch.empty(3, batch, len(bias))
        self._weight_by_input, self._slopes_by_unit = weight.T, self.slopes.T

    def forward(self, inputs: Tensor) -> Tensor:
        self._inputs = inputs
        torch.addmm(self.bias, inputs, self._weight_by_input, out=self._output)
        sigmoid = torch.sigmoid(self._output, out=self._derivative)
        self._output.mul_(sigmoid)
        # For y = x sigmoid(x), the derivative is y + sigmoid(x) (1 - y).
        torch.lerp(self._output, self._one, sigmoid, out=self._derivative)
        return self._output

    def backward(self, weight_gradient: Tensor, bias_gradient: Tensor) -> None:
        """`slopes` holds the loss's slopes in the output, and is left with those in the linear layer's."""
        self.slopes.mul_(self._derivative)
        torch.mm(self._slopes_by_unit, self._inputs, out=weight_gradient)
        torch.mv(self._slopes_by_unit, self._ones, out=bias_gradient)


class AdamW:
    """torch's, with its default betas and epsilon, on one array that it changes in place."""

    def __init__(self, values: np.ndarray, decay: float) -> None:
        self.values, self._decay, self._steps = values, decay, 0
        self._mean, self._square = np.zeros_like(values), np.zeros_like(values)

    def step(self, gradient: np.ndarray, rate: float) -> None:
        self._steps += 1
        # These are sums, which become means when multiplied by one less their beta.
        self._mean *= 0.9
        self._mean += gradient
        self._square *= 0.999
        self._square += gradient * gradient
        to_mean, to_root = 0.1 / (1 - 0.9**self._steps), math.sqrt(0.001 / (1 - 0.999**self._steps))
        change = np.sqrt(self._square)
        change += 1e-8 / to_root
        np.divide(self._mean, change, out=change)
        change *= rate * to_mean / to_root
        self.values *= 1 - rate * self._decay
        self.values -= change
