import math

import pytest
import torch

from rulfront import InputError
from rulfront.methods import HybridLoss, WeightedMSE
from rulfront.methods.losses import censored_likelihood
from rulfront.methods.method import named


def test_weighted_mse_divides_by_the_count():
    true = torch.tensor([0, 62.5, 125, 200])
    assert WeightedMSE()(true + 2, true).item() == pytest.approx(4 * (2 + 1.5 + 1 + 1) / 4)


def test_hybrid_keeps_the_books_values_and_a_gradient_past_the_clamp():
    predicted = torch.tensor([10.0, -20, 80, -70], requires_grad=True)
    expected = 0.25 * (100 + 400 + 6400 + 4900) / 4 + 0.75 * (1.718 + 3.657 + 147.413 + 45.813) / 4
    assert HybridLoss(0.75)(predicted, torch.zeros(4)).item() == pytest.approx(expected, abs=1e-3)
    HybridLoss(1)(predicted, torch.zeros(4)).backward()
    assert predicted.grad[2:].tolist() == pytest.approx([math.exp(5) / 40, -math.exp(50 / 13) / 52])


def test_mismatched_shapes_are_refused():
    with pytest.raises(ValueError, match="shape"):
        WeightedMSE()(torch.zeros(3, 1), torch.zeros(3))


def test_censored_likelihood_by_hand():
    chances = torch.arange(1.0, 27) / 351

    def loss(rul, exact):
        return censored_likelihood(chances.log()[None], torch.tensor([rul]), torch.tensor([exact])).item()

    assert loss(6.0, True) == pytest.approx(-0.8 * math.log(2 / 351) - 0.2 * math.log(3 / 351))
    assert loss(120.0, False) == pytest.approx(-math.log(51 / 351))
    assert loss(122.5, False) == pytest.approx(-math.log(38.5 / 351))
    assert loss(0.0, False) == pytest.approx(0, abs=1e-6)


def test_names():
    assert [m.name for m in named("Hybrid")] == [f"hybrid:{w}" for w in (0, 0.5, 0.8, 0.9, 0.97, 0.99, 1)]
    for bad in ("gabba", "hybrid:2", "hybrid:x", "gaba:1", "hybrid:nan"):
        with pytest.raises(InputError):
            named(bad)
