import copy

import numpy as np
import pytest
import torch
from torchjd import aggregation, scalarization

from rulfront.methods import DWA, GABA, CAGrad, Fixed, GradNorm, PCGrad, Uncertainty

LOSSES = np.array([4.0, 1.0])


def gradients(balancer, jacobian):
    """The trunk's and the heads' gradients, for linear tasks with these trunk gradients and head gradients of 1."""
    trunk, heads = torch.ones(jacobian.shape[1], requires_grad=True), torch.ones(2, requires_grad=True)
    balancer.backward([jacobian[0] @ trunk + heads[0], jacobian[1] @ trunk + heads[1]], [trunk], [heads])
    return trunk.grad, heads.grad


def test_fixed():
    trunk, heads = gradients(Fixed(0.75, 0.25), torch.tensor([[4.0, 0], [0, 4]]))
    assert (trunk.tolist(), heads.tolist()) == ([3, 1], [0.75, 0.25])


def test_gaba_warms_up_smooths_and_settles_at_the_floor():
    gaba, gram = GABA(), np.diag([300.0**2, 1])
    weights = [gaba.weigh(LOSSES, gram) for _ in range(2000)]
    assert weights[99].tolist() == [0.5, 0.5]
    assert weights[100][0] == pytest.approx(0.99 * 0.5 + 0.01 / 301)
    assert weights[-1] == pytest.approx([0.048, 0.952], abs=5e-4)


def test_gaba_weighs_the_whole_network_by_the_trunks_norms():
    gaba = GABA(smoothing=0, warmup=0)
    trunk, heads = gradients(gaba, torch.tensor([[3.0, 0], [0, 1]]))
    assert trunk.tolist() == [0.75, 0.75] and heads.tolist() == [0.25, 0.75]
    assert gaba.norms.tolist() == [3, 1]


def test_dwa_by_hand_and_against_torchjd():
    ours, theirs, used = DWA(), scalarization.DWA(2.0), []
    for epoch in ([[8, 1], [12, 3]], [[5, 2]], [[4, 1]], [[1, 1]]):
        for step in epoch:
            losses = torch.tensor(step, dtype=float, requires_grad=True)
            theirs(losses).backward()
            used.append(ours.weigh(np.array(step, float), None))
            assert used[-1] == pytest.approx(losses.grad.numpy())
        ours.end_epoch(), theirs.step()
    assert used[2].tolist() == [1, 1]
    assert used[3] == pytest.approx([0.87565, 1.12435], abs=1e-5)  # r = 0.5 and 1


def test_gradnorm_by_hand_and_against_autograd():
    ours, logs = GradNorm(), torch.zeros(2, dtype=float, requires_grad=True)
    optimiser, rng, used = torch.optim.Adam([logs], 0.025), np.random.default_rng(0), []
    history = [
        (LOSSES, np.array([3.0, 1])),
        *((LOSSES * rng.uniform(0.3, 1, 2), rng.uniform(1, 3, 2)) for _ in range(20)),
    ]
    for losses, norms in history:
        used.append(ours.weigh(losses, np.diag(norms**2)))
        assert used[-1] == pytest.approx(logs.exp().detach().numpy())
        scaled, ratio = logs.exp() * torch.tensor(norms), torch.tensor(losses / LOSSES)
        optimiser.zero_grad()
        distance = (scaled - scaled.mean().detach() * (ratio / ratio.mean()) ** 1.5).abs().sum()
        (distance / scaled.sum().detach()).backward()
        optimiser.step()
        logs.data += (2 / logs.data.exp().sum()).log()
    assert used[1] == pytest.approx([0.975, 1.025], abs=1e-4)


def test_uncertainty_is_where_descent_on_torchjds_objective_ends():
    theirs, losses = scalarization.UW(2), torch.tensor([55.0, 0.1], requires_grad=True)
    optimiser = torch.optim.SGD(theirs.parameters(), 0.1)
    for _ in range(500):
        optimiser.zero_grad()
        losses.grad = None
        theirs(losses).backward()
        optimiser.step()
    ours = Uncertainty()
    weights = [ours.weigh(np.array(step), None) for step in [[1500.0, 1.0], *[[55.0, 0.1]] * 300]]
    assert weights[0] == pytest.approx([1 / 3000, 0.5])
    assert weights[-1] == pytest.approx(losses.grad.numpy(), rel=1e-3)


def test_pcgrad_by_hand():
    trunk, heads = gradients(PCGrad(), torch.tensor([[1.0, 0], [-1, 1]]))
    assert trunk.tolist() == [0.5, 1.5] and heads.tolist() == [1, 1]


def test_cagrad_by_hand():
    """With orthogonal unit gradients the mix is their mean, so the step is 1.4 times that."""
    assert gradients(CAGrad(), torch.eye(2))[0].tolist() == pytest.approx([0.7, 0.7])


@pytest.mark.parametrize("seed", range(25))
def test_gradient_surgery_against_torchjd(seed):
    generator = torch.Generator().manual_seed(seed)
    jacobian = torch.randn(2, 4, generator=generator) * torch.tensor([[1.0 + seed % 5 * 3], [1]])
    for ours, theirs in ((PCGrad(), aggregation.PCGrad()), (CAGrad(), aggregation.CAGrad(0.4))):
        torch.testing.assert_close(gradients(ours, jacobian)[0], theirs(jacobian), atol=2e-3, rtol=2e-3)


@pytest.mark.parametrize("balancer", [GABA(warmup=0), GradNorm(), PCGrad(), CAGrad()])
@pytest.mark.parametrize(
    "rows", [[[0, 0], [0, 0]], [[1, 0], [0, 0]], [[1, 2], [1, 2]], [[1, 2], [-1, -2]], [[3, 0], [-1, 0]]]
)
def test_degenerate_gradients_stay_finite(balancer, rows):
    assert gradients(copy.deepcopy(balancer), torch.tensor(rows, dtype=torch.float32))[0].isfinite().all()
