"""Balancers across a checkpoint, and across processes."""

import io
import sys

import numpy as np
import pytest
import torch
from torch import distributed, nn

from rulfront.methods import DWA, GABA, GradNorm, PCGrad, Uncertainty


@pytest.mark.parametrize("make", [lambda: GABA(warmup=3), GradNorm, DWA, Uncertainty])
def test_a_checkpoint_resumes_with_the_same_weights(make):
    rng = np.random.default_rng(0)
    steps = [(rng.uniform(1, 9, 2), np.diag(rng.uniform(1, 99, 2))) for _ in range(20)]

    def weights(balancer, start, stop):
        found = []
        for step in range(start, stop):
            found.append(balancer.weigh(*steps[step]).copy())
            if step % 4 == 3:
                balancer.end_epoch()
        return np.array(found)

    first, resumed, file = make(), make(), io.BytesIO()
    weights(first, 0, 10)
    torch.save(nn.ModuleList([first]).state_dict(), file)
    nn.ModuleList([resumed]).load_state_dict(torch.load(io.BytesIO(file.getvalue()), weights_only=True))
    expected = weights(first, 10, 20)
    assert weights(resumed, 10, 20) == pytest.approx(expected) and weights(make(), 10, 20) != pytest.approx(expected)
    assert make().load_state_dict({}).missing_keys == []


def test_gradients_pass_through_distributed_data_parallel(tmp_path, monkeypatch):
    def as_if_another_process_had_zeros(_, bucket):
        done = torch.futures.Future()
        done.set_result(bucket.buffer() / 2)
        return done

    def gradient(model):
        layer.zero_grad()
        output = model(torch.ones(3, 2))
        PCGrad().backward([output[:, 0].square().sum(), output.sum()], shared=layer.parameters())
        return layer.weight.grad.clone()

    layer = nn.Linear(2, 2)
    alone = gradient(layer)
    monkeypatch.setenv("GLOO_SOCKET_IFNAME", "lo0" if sys.platform == "darwin" else "lo")
    distributed.init_process_group("gloo", init_method=(tmp_path / "store").as_uri(), rank=0, world_size=1)
    try:
        wrapped = nn.parallel.DistributedDataParallel(layer)
        wrapped.register_comm_hook(None, as_if_another_process_had_zeros)
        assert torch.allclose(gradient(wrapped), alone / 2) and torch.allclose(gradient(wrapped), alone / 2)
    finally:
        distributed.destroy_process_group()
