"""Training speed, side by side on one core: against LightGBM, torchjd, and the plain form of the window network."""

import copy
from dataclasses import replace
from functools import partial
from unittest.mock import patch

import lightgbm
import numpy as np
import torch
from common import SUBSETS, table, timed
from torchjd import aggregation
from torchjd.autojac import jac_to_grad, mtl_backward

import rulfront
from rulfront.fleet.splitters import AssetFold
from rulfront.fleet.weights import life_shares
from rulfront.methods.method import BUILT_IN
from rulfront.predictors.neural import window
from rulfront.predictors.neural.backbones import LIFE, WINDOW, Recipe
from rulfront.predictors.neural.examples import judged_on, prepare
from rulfront.predictors.neural.fit import fit, weighted_rmse
from rulfront.predictors.neural.life_trainer import LifeTrainer
from rulfront.predictors.neural.trainer import Trainer

CPU = torch.device("cpu")
TREES = {"learning_rate": 0.03, "num_leaves": 24, "min_data_in_leaf": 100, "feature_fraction": 0.3, "extra_trees": True}


def race():
    """Both get the same examples. The network's schedule is lengthened until it ends at or below LightGBM's RMSE."""

    def trees(training, held_out):
        examples = training.examples
        data = lightgbm.Dataset(examples.inputs.values, examples.rul, weight=examples.weight / examples.weight.mean())
        seconds, model = timed(lightgbm.train, TREES | {"num_threads": 1, "verbose": -1}, data, 400)
        predicted = model.predict(held_out.inputs.values, num_threads=1).clip(0, 125)
        return seconds, np.average((predicted - held_out.rul) ** 2, weights=held_out.weight)

    def network(training, held_out, epochs):
        seconds, (trained, _) = timed(fit, training, BUILT_IN["baseline"], epochs, CPU)
        return seconds, weighted_rmse(trained, held_out) ** 2

    def fold(fleet, seed):
        split = AssetFold(seed).split(fleet)
        training = prepare(split.train, 125, seed, replace(LIFE, recipe=Recipe(variants=0)))
        return training, judged_on(split.held_out, training.encoder, life_shares(split.held_out))

    rows = []
    for subset in SUBSETS:
        fleet = rulfront.load(f"cmapss:{subset}").train
        folds = [fold(fleet, seed) for seed in range(1, 6)]
        theirs = np.mean([trees(*parts) for parts in folds], axis=0) ** [1, 0.5]
        for epochs in (2, 3, 4, 6, 8, 12, 20, 30):
            ours = np.mean([network(*parts, epochs) for parts in folds], axis=0) ** [1, 0.5]
            if ours[1] <= theirs[1]:
                break
        rows.append([subset, theirs[1], theirs[0], epochs, ours[1], ours[0], ours[0] / theirs[0]])
    header = ["Subset", "LightGBM RMSE", "Seconds", "Epochs to match", "RMSE", "Seconds", "Ratio"]
    table("Time to reach LightGBM's validation RMSE", header, rows)


def medians(steps, rounds):
    """Milliseconds a step. The contenders take turns, so that a slow spell hits them alike."""
    times = [[timed(step)[0] for step in steps.values()] for _ in range(rounds + 1)]
    return dict(zip(steps, 1000 * np.median(times[1:], axis=0), strict=True))


def bare_products(width, backward_passes):
    """The trunk's matrix products in one step, and nothing else."""
    inputs, first, second, hidden = (torch.randn(shape) for shape in ((256, width), (width, 96), (96, 96), (256, 96)))
    forward = [(inputs, first), (hidden, second)]
    backward = [(hidden.T, hidden), (hidden, second), (inputs.T, hidden)]
    products = [(a, b, a @ b) for a, b in forward + backward * backward_passes]
    return lambda: [torch.mm(a, b, out=out) for a, b, out in products]


def arithmetic(problem, batch):
    """How far a `life` step is from its matrix products. Each contender takes ten steps a turn, to warm the cache."""

    def ten(step, *arguments):
        return lambda: [step(*arguments) for _ in range(10)]

    fold, rows = prepare(problem.train, 125, 1, LIFE), []
    for name, passes in (("baseline", 1), ("gaba", 2)):
        plain, quick = Trainer(fold, BUILT_IN[name], CPU), LifeTrainer(fold, BUILT_IN[name])
        steps = {
            "autograd": ten(plain.step, batch, 1e-4),
            "by hand": ten(quick.step, *quick.gathered([batch]), 1e-4),
            "products": ten(bare_products(fold.encoder.width, passes)),
        }
        autograd, by_hand, products = (ms / 10 for ms in medians(steps, 40).values())
        rows.append([name, autograd, by_hand, products, by_hand / products])
    table("One `life` step", ["Method", "Autograd, ms", "By hand, ms", "Matrix products alone, ms", "Ratio"], rows)


def through_torchjd(trainer, aggregator, batch):
    features = []
    with trainer.network.trunk.register_forward_hook(lambda _, __, output: features.append(output)):
        losses = trainer.losses(batch)
    mtl_backward(list(losses), features=features)
    jac_to_grad(trainer.shared, aggregator)
    trainer.update(1e-4)


def surgery(problem, batch):
    fold, theirs = (
        prepare(problem.train, 125, 1, LIFE),
        {"pcgrad": aggregation.PCGrad(), "cagrad": aggregation.CAGrad(0.4)},
    )
    steps = {name: partial(Trainer(fold, BUILT_IN[name], CPU).step, batch, 1e-4) for name in ("baseline", *theirs)}
    for name, aggregator in theirs.items():
        steps[name, "torchjd"] = partial(through_torchjd, Trainer(fold, BUILT_IN["baseline"], CPU), aggregator, batch)
    ms = medians(steps, 500)
    rows = [
        [n, ms[n], ms[n, "torchjd"], ms["baseline"], ms[n] / ms[n, "torchjd"], ms[n] / ms["baseline"]] for n in theirs
    ]
    table(
        "One `life` step by autograd", ["Method", "ms", "torchjd ms", "Baseline ms", "Of torchjd", "Of baseline"], rows
    )


class PlainTrunk(window.WindowTrunk):
    def forward(self, windows):
        states = self.lstm(self.convolutions(windows.transpose(1, 2)).transpose(1, 2))[0]
        return self.funnel(self.norm(states + self.attention(states, states, states, need_weights=False)[0])[:, -1])


def windows(problem, batch):
    fold = prepare(problem.train, 125, 1, WINDOW)
    plain_fold = replace(fold, encoder=replace(fold.encoder, backbone=replace(WINDOW, trunk=PlainTrunk)))
    plain, ours = (Trainer(f, BUILT_IN["baseline"], CPU) for f in (plain_fold, fold))

    def in_float32(function):
        with patch.object(window, "has_bfloat16", lambda: False):
            return function()

    def output(trainer):
        trunk = copy.deepcopy(trainer.network.trunk)
        trunk.lstm.dropout = 0
        trunk.convolutions.eval()
        return trunk(torch.from_numpy(fold.examples.inputs[batch])).detach()

    expected = output(plain)
    outputs = [expected, in_float32(partial(output, ours)), output(ours)]
    step = partial(ours.step, batch, 1e-4)
    steps = {"Plain PyTorch": partial(plain.step, batch, 1e-4), "float32": partial(in_float32, step), "Default": step}
    ms = medians(steps, 7)
    errors = [f"{((found - expected).norm() / expected.norm()).item():.0e}" for found in outputs]
    rows = [[name, round(ms[name]), ms["Plain PyTorch"] / ms[name], e] for name, e in zip(ms, errors, strict=True)]
    table(f"One `window` step; bfloat16: {window.has_bfloat16()}", ["Form", "ms", "Speed-up", "Relative error"], rows)


if __name__ == "__main__":
    torch.set_num_threads(1)
    fd002, examples = rulfront.load("cmapss:FD002").problem, np.arange(256) * 150
    arithmetic(fd002, examples)
    surgery(fd002, examples)
    windows(fd002, examples)
    race()
