"""Where the accuracy comes from, on validation folds only: less history, no variants, and a recurrent network."""

from concurrent.futures import ProcessPoolExecutor
from dataclasses import replace
from functools import partial
from multiprocessing import get_context

import numpy as np
import pandas as pd
import torch
from common import SUBSETS, table
from scipy.signal import lfilter
from torch import nn
from torch.nn.utils.rnn import pad_sequence

import rulfront
from rulfront.features import history
from rulfront.features.normaliser import Normaliser
from rulfront.fleet.splitters import AssetFold, held_out
from rulfront.fleet.weights import life_shares
from rulfront.methods.losses import censored_likelihood
from rulfront.methods.method import BUILT_IN
from rulfront.predictors.neural.backbones import LIFE, Recipe
from rulfront.predictors.neural.encoder import Encoder
from rulfront.predictors.neural.examples import judged_on, prepare
from rulfront.predictors.neural.fit import fit, weighted_rmse
from rulfront.predictors.neural.network import decide


def windowed(indices, age, lengths, steps):
    """The exponential averages of `life` and a plain mean, all cut off after 30 cycles."""
    kernels = np.exp(np.outer(history.LOG_DECAY[:6], np.arange(30)))
    parts = []
    for unit in np.split(np.c_[indices, np.ones(len(age))], np.cumsum(lengths)[:-1]):
        sums = np.stack([lfilter(kernel, 1, unit, axis=0) for kernel in kernels], axis=1)
        parts.append((history.CONTRASTS[:6, :6] @ (sums[..., :-1] / sums[..., -1:])).reshape(len(unit), -1))
    return np.concatenate(parts)[steps].astype(np.float32)


class WithoutAge(Encoder):
    def age_inputs(self, age, record, known, log):
        return [0 * age]


def life(problem, seed, *, encoder=Encoder, **changes):
    split = AssetFold(seed).split(problem.train)
    training = prepare(split.train, 125, seed, replace(LIFE, **changes), encoder)
    network, _ = fit(training, BUILT_IN["survival"], 30, torch.device("cpu"))
    return weighted_rmse(network, judged_on(split.held_out, training.encoder, life_shares(split.held_out))) ** 2


def recurrent(problem, seed):
    """A 48-wide LSTM over whole lives, on each sensor's averages and as-new mean, with the same distribution head."""
    held = held_out(problem.train, seed)
    normaliser = Normaliser.fit(problem.train.take(np.flatnonzero(~held)))
    used = np.isin(problem.train.sensors, problem.train.window_sensors)
    lives = []
    for z in np.split(normaliser.apply(problem.train).z[:, used], np.cumsum(problem.train.lengths)[:-1]):
        frame = pd.DataFrame(z)
        fast, middle, slow = (frame.ewm(span=span).mean() for span in (8, 24, 60))
        new = frame.head(30).reindex(frame.index).expanding().mean()
        columns = [fast, middle, slow, new, fast - middle, middle - slow, middle - new, np.arange(len(z)) / 100]
        lives.append((torch.tensor(np.column_stack(columns)).float(), torch.arange(len(z)).flip(0).clamp(max=125.0)))
    train = sorted((lives[i] for i in np.flatnonzero(~held)), key=lambda pair: len(pair[1]))
    batches = [
        [pad_sequence(list(p), True, -1) for p in zip(*train[i : i + 8], strict=True)] for i in range(0, len(train), 8)
    ]
    torch.manual_seed(seed)
    head = nn.Sequential(nn.Linear(96, 48), nn.GELU(), nn.Linear(48, 26))
    layers = nn.ModuleList([nn.Linear(lives[0][0].shape[1], 48), nn.LSTM(48, 48, batch_first=True), head])

    def forward(inputs):
        first = nn.functional.gelu(layers[0](inputs))
        return head(torch.cat([first, layers[1](first)[0]], dim=-1))

    optimiser = torch.optim.AdamW(layers.parameters(), weight_decay=0.1)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, 5e-3, total_steps=60 * len(batches))
    for inputs, rul in (batches[i] for _ in range(60) for i in torch.randperm(len(batches))):
        # An offset on a sensor moves its four averages alike, and leaves their differences.
        offset = nn.functional.pad(0.1 * torch.randn(len(rul), 1, used.sum()).repeat(1, 1, 4), (0, 3 * used.sum() + 1))
        optimiser.zero_grad()
        censored_likelihood(forward(inputs + offset)[rul >= 0], rul[rul >= 0], torch.tensor(True)).backward()
        nn.utils.clip_grad_norm_(layers.parameters(), 1)
        optimiser.step()
        schedule.step()
    with torch.no_grad():
        return np.mean([(decide(forward(x)) - y).square().mean() for x, y in (lives[i] for i in np.flatnonzero(held))])


ARMS = {
    "The last 30 cycles only": partial(life, features=windowed, encoder=WithoutAge),
    "The last 30 cycles, with age": partial(life, features=windowed),
    "The whole history, with age (`life`)": life,
    "`life` without variants": partial(life, recipe=Recipe(variants=0)),
    "An LSTM on every sensor's averages": recurrent,
}


def subset_scores(subset):
    torch.set_num_threads(1)
    problem, seeds = rulfront.load(f"cmapss:{subset}").problem, range(1, 6)
    sizes = [held_out(problem.train, seed).sum() for seed in seeds]
    return [np.average([arm(problem, seed) for seed in seeds], weights=sizes) ** 0.5 for arm in ARMS.values()]


if __name__ == "__main__":
    with ProcessPoolExecutor(2, get_context("spawn")) as pool:
        scores = np.array(list(pool.map(subset_scores, SUBSETS[::-1])))[::-1].T
    rows = [[name, *row, row.mean()] for name, row in zip(ARMS, scores, strict=True)]
    table("Validation RMSE with the distribution head", ["Model", *SUBSETS, "Mean"], rows)
