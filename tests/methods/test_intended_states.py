"""Each of the book's methods, in a real training and at both scales of the loss, ends where its paper means it to."""

from dataclasses import replace
from functools import cache
from types import SimpleNamespace

import numpy as np
import pytest
import torch
from support import small_dataset

from rulfront.methods import Balancer
from rulfront.methods.method import BUILT_IN
from rulfront.predictors.built_in import TrainingFold
from rulfront.predictors.neural.backbones import LIFE, Recipe
from rulfront.predictors.neural.examples import training_data
from rulfront.predictors.neural.fit import fit

FOLD = TrainingFold(small_dataset(40).train, 125.0, 1)
LAST = slice(-150, None)

pytestmark = pytest.mark.parametrize("scale", [1, 125])


class Watched(Balancer):
    """Keeps what another balancer saw and did at each step."""

    needs_gradients = True

    def __init__(self, balancer, keep):
        super().__init__()
        self.balancer, self.keep, self.weighs_heads = balancer, keep, balancer.weighs_heads

    def weigh(self, losses, gram):
        weights = self.balancer.weigh(losses, gram)
        self.keep((losses, gram, weights))
        return weights

    def end_epoch(self):
        self.balancer.end_epoch()


@cache
def trained(name, scale):
    steps, method = [], BUILT_IN[name]
    watched = replace(method, balancer=Watched(method.balancer, lambda step: steps.append(step)))
    data = training_data(FOLD, replace(LIFE, recipe=Recipe(loss_scale=scale)))
    network, curves = fit(data, watched, 20, torch.device("cpu"))
    losses, grams, weights = map(np.array, zip(*steps, strict=True))
    norms = np.sqrt(np.diagonal(grams, axis1=1, axis2=2))
    predicted = network.answer(data.examples.inputs[np.arange(len(FOLD.fleet.age))])
    errors = predicted - data.examples.rul[: len(predicted)]
    return SimpleNamespace(losses=losses, grams=grams, weights=weights, norms=norms, curves=curves, errors=errors)


def test_the_scale_decides_which_task_is_the_larger(scale):
    run = trained("baseline", scale)
    ratio = np.median(run.norms[LAST, 0] / run.norms[LAST, 1])
    assert (run.weights == 0.5).all() and (ratio > 100 if scale == 1 else ratio < 1)


def test_the_control_learns_nothing_of_health(scale):
    control, baseline = trained("single", scale), trained("baseline", scale)
    assert control.losses[LAST, 1].mean() > 0.9 > 3 * baseline.losses[LAST, 1].mean()


@pytest.mark.parametrize(("weighted", "plain"), [("amnl", "baseline"), ("grace", "gaba")])
def test_the_weighted_loss_moves_accuracy_toward_failure(scale, weighted, plain):
    def near_over_far(name):
        squares, is_near = trained(name, scale).errors ** 2, FOLD.fleet.remaining < 100
        return squares[is_near].mean() / squares[~is_near].mean()

    assert near_over_far(weighted) < near_over_far(plain)


@pytest.mark.parametrize("name", ["gaba", "grace"])
def test_gaba_gives_each_task_the_others_share_of_the_norms(scale, name):
    run = trained(name, scale)
    shares = np.maximum((run.norms[LAST, ::-1] / run.norms[LAST].sum(axis=1, keepdims=True)).mean(axis=0), 0.05)
    assert run.weights[LAST].mean(axis=0) == pytest.approx(shares / shares.sum(), abs=0.02)


def test_dwa_favours_the_task_that_fell_less(scale):
    curves = trained("dwa", scale).curves
    rul, health = (curves[name][1:-1] / curves[name][:-2] for name in ("rul_loss", "health_loss"))
    assert curves["rul_weight"][2:] == pytest.approx(2 / (1 + np.exp((health - rul) / 2)))


def test_gradnorm_holds_the_weighted_norms_at_their_targets(scale):
    run = trained("gradnorm", scale)
    weighted, slowness = run.weights * run.norms, run.losses / run.losses[0]
    gaps = np.log(weighted[:, 0] / weighted[:, 1]) - 1.5 * np.log(slowness[:, 0] / slowness[:, 1])
    assert abs(np.median(gaps[LAST])) < np.log(1.5)
    assert np.log(run.weights[LAST]).std(axis=0).max() < 0.3


def test_uncertainty_ends_at_the_optimum_of_its_objective(scale):
    run = trained("uncertainty", scale)
    assert run.weights[LAST].mean(axis=0) == pytest.approx(1 / (2 * run.losses[LAST].mean(axis=0)), rel=0.05)


def test_no_step_of_pcgrad_harms_a_task(scale):
    run = trained("pcgrad", scale)
    gains = np.einsum("nij,nj->ni", run.grams, run.weights)
    assert (run.grams[:, 0, 1] < 0).any() and (gains >= 0).all()


def test_cagrad_helps_the_worse_off_task_within_its_radius(scale):
    run = trained("cagrad", scale)
    departure = run.weights - 0.5
    distance = np.sqrt(np.einsum("ni,nij,nj->n", departure, run.grams, departure))
    assert distance == pytest.approx(0.4 * np.sqrt(run.grams.sum(axis=(1, 2))) / 2, rel=1e-3)
    assert (np.einsum("nij,nj->ni", run.grams, run.weights).min(axis=1) >= run.grams.mean(axis=2).min(axis=1)).all()
