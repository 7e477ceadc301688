import copy
from dataclasses import replace
from itertools import combinations

import numpy as np
import pytest
import torch
from support import cut_short, small_dataset

from rulfront import rmse
from rulfront.datasets.simulators import simulate
from rulfront.fleet.splitters import AssetFold
from rulfront.methods import GABA, Method, Uncertainty
from rulfront.methods.method import BUILT_IN, named
from rulfront.predictors.age import AgeCurve
from rulfront.predictors.built_in import TrainingFold
from rulfront.predictors.neural import schedules
from rulfront.predictors.neural.backbones import LIFE, WINDOW
from rulfront.predictors.neural.examples import training_data
from rulfront.predictors.neural.fit import fit
from rulfront.predictors.neural.life import LifeWeights
from rulfront.predictors.neural.life_trainer import LifeTrainer
from rulfront.predictors.neural.network import Network
from rulfront.predictors.neural.predictor import NetworkPredictor
from rulfront.predictors.neural.trainer import Trainer

CPU = torch.device("cpu")
METHODS = [*BUILT_IN.values(), *named("hybrid:0.9")]
torch.set_num_threads(1)


@pytest.fixture(scope="module", params=[LIFE, WINDOW], ids=["life", "window"])
def fold(request):
    return training_data(TrainingFold(small_dataset().train, 125, 1), request.param)


def untrained(fold):
    torch.manual_seed(0)
    return Network(fold.encoder.backbone, fold.encoder.width, False)


@pytest.mark.parametrize("device", ["cpu", "cuda"])
@pytest.mark.parametrize("method", METHODS, ids=lambda method: method.name)
def test_every_method_steps_on_either_backbone(fold, method, device):
    if device == "cuda" and not torch.cuda.is_available():
        pytest.skip("needs a GPU")
    trainer = Trainer(fold, method, torch.device(device))
    before = [parameter.clone() for parameter in trainer.network.parameters()]
    values = trainer.step(np.arange(0, 1600, 200), 1e-3)
    assert np.isfinite(values[:4]).all() and np.isfinite(values[4:]).all() == method.balancer.needs_gradients
    assert all(p.isfinite().all() for p in trainer.network.parameters())
    assert not torch.equal(before[0], next(trainer.network.parameters()))


@pytest.fixture(scope="module", params=["whole lives", "bounds", "expected labels"])
def life_fold(request):
    fleet = simulate(12) if request.param == "whole lives" else cut_short(simulate(30), 60, 230)
    fold = training_data(TrainingFold(fleet, 125, 1), LIFE)
    assert (fold.examples.expected is None) == (request.param == "whole lives")
    return replace(fold, examples=replace(fold.examples, expected=None)) if request.param == "bounds" else fold


@pytest.mark.parametrize("method", [*METHODS, Method("sum", torch.nn.MSELoss(reduction="sum"))], ids=lambda m: m.name)
def test_gradients_by_hand_take_the_steps_that_autograd_takes(life_fold, method):
    if isinstance(method.balancer, GABA):
        method = replace(method, balancer=GABA(smoothing=0.5, warmup=2))
    assert LifeTrainer.takes(LIFE, method, CPU)
    quick, plain = LifeTrainer(life_fold, method), Trainer(life_fold, method, CPU)
    batches = np.random.default_rng(0).integers(len(life_fold.examples.rul), size=(20, 256))
    for number, batch in enumerate(batches, 1):
        np.testing.assert_allclose(quick.step(*quick.gathered([batch]), 5e-3), plain.step(batch, 5e-3), rtol=2e-3)
        if number % 5 == 0:
            quick.balancer.end_epoch()
            plain.balancer.end_epoch()
    torch.testing.assert_close(quick.network.state_dict(), plain.network.state_dict(), rtol=0, atol=2e-4)
    inputs, weights = life_fold.examples.inputs[batches[0]], LifeWeights(plain.network.arrays(), method.loss is None)
    np.testing.assert_allclose(weights.answer(inputs), plain.network.answer(inputs), atol=1e-4)


def test_what_has_parameters_of_its_own_trains_by_autograd():
    class Doubled(Uncertainty):
        def backward(self, losses, shared=(), heads=()):
            super().backward([2 * loss for loss in losses])

    assert not LifeTrainer.takes(LIFE, Method("own", balancer=Doubled()), CPU)
    assert not LifeTrainer.takes(LIFE, Method("own", torch.nn.Bilinear(1, 1, 1)), CPU)
    assert not LifeTrainer.takes(WINDOW, Method("plain"), CPU)


def test_no_two_methods_give_the_same_update():
    """Errors are small, so neither task drowns the other; the gradients conflict; and the warm-ups are passed."""
    true, updates = torch.tensor([10.0, 120.0]), {}
    for method in (m for m in METHODS if m.loss is not None):
        balancer = copy.deepcopy(method.balancer)
        for step in range(300):
            trunk = torch.tensor([1.0, 2.0, 1.0], requires_grad=True)
            health = (trunk @ torch.tensor([-1.0, 0.2, 1.0]) + 1) * 0.995**step
            balancer.backward([method.loss(true + trunk[:2], true), health], [trunk])
            for parameter in balancer.parameters():
                parameter.data -= 0.01 * parameter.grad
                parameter.grad = None
            if step % 100 == 99:
                balancer.end_epoch()
        updates[method.name] = trunk.grad / trunk.grad.norm()
    for a, b in combinations(updates, 2):
        assert (updates[a] - updates[b]).norm() > 3e-3, (a, b)


def test_no_two_methods_train_the_same_network():
    fold = training_data(TrainingFold(small_dataset().train, 125, 1), LIFE)
    trunks = {m.name: fit(fold, m, 6, CPU)[0].trunk[0].weight for m in METHODS}
    assert torch.equal(trunks["gaba"], fit(fold, BUILT_IN["gaba"], 6, CPU)[0].trunk[0].weight)
    assert [pair for pair in combinations(trunks, 2) if torch.equal(trunks[pair[0]], trunks[pair[1]])] == []


def test_a_running_units_last_row_is_never_a_failure():
    fleet = cut_short(simulate(30), 60, 230)
    fold = training_data(TrainingFold(fleet, 125, 1), LIFE)
    running = np.flatnonzero(~fold.examples.exact & (fold.examples.rul == 0))
    assert len(running) >= (~fleet.failed).sum() > 0
    assert fold.examples.expected[running].min() > 0 and np.median(fold.examples.expected[running]) > 30
    bounds_only = replace(fold, examples=replace(fold.examples, expected=None))
    for name in ("baseline", "survival"):
        losses = Trainer(bounds_only, BUILT_IN[name], CPU).losses(running)
        assert [loss.item() for loss in losses] == pytest.approx([0, 0], abs=1e-6)


def test_life_learns_more_than_age_tells():
    split, errors = AssetFold(1).split(simulate(40)), []
    for predictor in (NetworkPredictor("plain", Method("plain"), LIFE, 8), AgeCurve()):
        forecast = predictor.fit(split.train, 125, np.random.default_rng(1)).predict(split.held_out)
        errors.append(rmse(np.minimum(split.held_out.stacked("remaining"), 125), forecast.rul))
    assert errors[0] < 0.75 * errors[1]


def test_batches_are_one_stream_of_draws_by_weight():
    fold = training_data(TrainingFold(small_dataset().train, 125, 3), LIFE)
    schedule, drawn = schedules.OneCycle(LIFE.recipe, fold, untrained(fold)), []
    for _ in range(3):
        for batch in schedule.batches():
            drawn.append(batch)
            schedule.end_step()
    cumulative = np.cumsum(fold.examples.weight)
    expected = np.searchsorted(cumulative, np.random.default_rng(3).uniform(0, cumulative[-1], np.shape(drawn)))
    np.testing.assert_array_equal(drawn, expected)


def test_the_books_schedule():
    fold = training_data(TrainingFold(small_dataset().train, 125, 1), LIFE)
    schedule = schedules.Plateau(WINDOW.recipe, fold, untrained(fold), lambda _: 1.0 if len(rates) == 15 else 2.0)
    assert sorted(np.concatenate(schedule.batches())) == list(range(len(fold.examples.rul)))
    rates, going = [], True
    while going:
        rates.append(schedule.rate())
        going = schedule.end_epoch()
        schedule.judged.health[0].bias.data.fill_(len(rates))
    assert [rates[0], rates[10], rates[44], rates[45], rates[75]] == pytest.approx([1e-4, 1e-3, 1e-3, 5e-4, 2.5e-4])
    assert len(rates) == 95 and schedule.result().health[0].bias[0] == 14
