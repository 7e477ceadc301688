"""Real processes on loopback: local workers, a Dask cluster, and the ways they end."""

import errno
import json
import os
import signal
import subprocess
import sys
from collections import Counter
from contextlib import contextmanager, suppress
from importlib import import_module
from pathlib import Path

import pandas as pd
import psutil
import pytest
import torch
from distributed import Client
from support import COMMAND, as_table, scores, wait_for

import rulfront
from rulfront.datasets.simulators import simulate
from rulfront.executors import Cluster
from rulfront.predictors.age import AgeCurve
from rulfront.study.dispatch import Stacks
from rulfront.study.job import PlannedRun
from rulfront.study.training import TrainingOptions

OPTIONS = {"methods": ["baseline", "pcgrad", "survival"], "seeds": 3, "epochs": 8, "quiet": True}


@pytest.fixture(scope="module")
def data(tmp_path_factory):
    path = tmp_path_factory.mktemp("data") / "fleet.csv"
    as_table(simulate(12)).to_csv(path, index=False)
    return path


@pytest.fixture(scope="module")
def expected(data):
    return scores(rulfront.run(data, data.parent / "study", workers=0, **OPTIONS).path)


def arguments(data, study):
    return ["run", data, "-o", study, "--methods", ",".join(OPTIONS["methods"]), "--seeds", 3, "--epochs", 8]


def finished(study):
    return {path: path.stat().st_mtime_ns for path in study.glob("runs/*/*.safetensors")}


@contextmanager
def started(*command, **options):
    with subprocess.Popen(
        list(map(str, command)), stdout=subprocess.DEVNULL, start_new_session=True, **options
    ) as process:
        try:
            yield process
        finally:
            with suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)


@pytest.mark.slow
def test_a_killed_study_resumes_to_the_same_results_with_other_workers(data, expected, tmp_path):
    with started(*COMMAND, *arguments(data, tmp_path), "--workers", 2) as client:
        wait_for(lambda: finished(tmp_path))
        family = [psutil.Process(client.pid), *psutil.Process(client.pid).children(recursive=True)]
        # With no socket open, no other account can give the workers anything.
        assert len(family) > 2 and not [
            found for process in family for found in process.net_connections("all") if found.laddr
        ]
        with pytest.raises(rulfront.InputError, match="another `rulfront run`"):
            rulfront.run(data, tmp_path, workers=0, **OPTIONS)
        client.kill()
        client.wait()
        wait_for(lambda: not any(p.is_running() and p.status() != "zombie" for p in family))
    kept = finished(tmp_path)
    assert 0 < len(kept) < 9
    rulfront.run(data, tmp_path, workers=1, **OPTIONS)
    assert kept.items() < finished(tmp_path).items()
    pd.testing.assert_frame_equal(scores(tmp_path), expected, check_exact=True)


@pytest.fixture
def interruptible():
    """A shell's background job ignores SIGINT, and its children would inherit that."""
    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    yield
    signal.signal(signal.SIGINT, before)


def test_ctrl_c_within_a_stack_keeps_its_finished_runs_and_says_how_to_resume(data, expected, tmp_path, interruptible):
    with started(*COMMAND, *arguments(data, tmp_path), "--workers", 1, stderr=subprocess.PIPE, text=True) as client:
        wait_for(lambda: finished(tmp_path))
        os.killpg(client.pid, signal.SIGINT)
        message = client.communicate(timeout=60)[1]
    assert client.returncode == 130 and "repeat the command" in message and "Traceback" not in message
    kept = finished(tmp_path)
    rulfront.run(data, tmp_path, workers=0, **OPTIONS)
    assert kept and kept.items() < finished(tmp_path).items()
    pd.testing.assert_frame_equal(scores(tmp_path), expected, check_exact=True)


def test_a_run_that_kills_its_worker_fails_alone(data, expected, tmp_path):
    class Poison:
        name = "poison"

        def settings(self):
            return {}

        def fit(self, train, cap, rng):
            if rng.bit_generator.seed_seq.entropy == 2 and not (tmp_path / "cured").exists():
                os._exit(1)
            return AgeCurve().fit(train, cap, rng)

    options = OPTIONS | {"methods": ["baseline", Poison(), "pcgrad", "survival"]}
    (failure,) = rulfront.run(data, tmp_path / "study", workers=1, **options).failures()
    assert failure.startswith("poison, seed 2") and "worker died" in failure
    healthy = scores(tmp_path / "study").query("method != 'poison'").reset_index(drop=True)
    pd.testing.assert_frame_equal(healthy, expected, check_exact=True)

    kept = finished(tmp_path / "study")
    (tmp_path / "cured").touch()
    assert not rulfront.run(data, tmp_path / "study", workers=0, **options).failures()
    (repeated,) = (path for path, written in finished(tmp_path / "study").items() if written != kept[path])
    assert repeated.name.startswith("poison")


def test_each_worker_keeps_to_a_fold_and_helps_with_the_last():
    jobs = [PlannedRun("fleet", AgeCurve(), seed) for seed in (1, 2, 3) for _ in range(4)]
    stacks = Stacks(jobs)
    taken = [[stacks.next_for(lane) for lane in (0, 1)] for _ in range(7)]
    assert [[job and job.seed for job in pair] for pair in taken] == [[1, 2]] * 4 + [[3, 3]] * 2 + [[None, None]]
    assert Counter(id(job) for pair in taken[:-1] for job in pair) == Counter(map(id, jobs))


def test_life_leaves_a_gpu_alone_and_other_networks_share_it(monkeypatch):
    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    for methods, device, workers in ((["gaba"], "cpu", None), (["lstm"], "cuda", 2)):
        (network,) = TrainingOptions(methods).predictors([])
        assert (network.trains_on.type, TrainingOptions(methods).workers_for([network])) == (device, workers)


def test_a_full_disk_loses_no_finished_run(data, expected, tmp_path, monkeypatch):
    def filling(_):
        if len(finished(tmp_path)) == 4:
            raise OSError(errno.ENOSPC, "No space left on device")

    with monkeypatch.context() as patch, pytest.raises(rulfront.InputError, match="No space left"):
        patch.setattr(os, "fsync", filling)
        rulfront.run(data, tmp_path, workers=0, **OPTIONS)
    kept = finished(tmp_path)
    pd.testing.assert_frame_equal(scores(rulfront.run(data, tmp_path, workers=0, **OPTIONS).path), expected)
    assert len(kept) == 4 and kept.items() < finished(tmp_path).items()


@contextmanager
def cluster(folder):
    """A scheduler's address, and a way to start its workers. They run in a folder of their own, and leave it empty."""
    dask, file = [sys.executable, "-m", "dask"], folder / "scheduler.json"
    loopback = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0", "--scheduler-file", file]
    (far := folder / "far").mkdir()
    with started(*dask, "scheduler", *loopback, "--port", 0, cwd=far):
        wait_for(lambda: file.exists() and file.read_text().strip().endswith("}"))
        worker = [*dask, "worker", *loopback, "--no-nanny", "--nthreads", 2]
        yield json.loads(file.read_text())["address"], lambda: started(*worker, cwd=far)
    assert not list(far.iterdir())


def test_an_existing_cluster_is_waited_for_and_survives_losing_a_worker(data, expected, tmp_path):
    """The client's paths are relative, and the workers run elsewhere, so they cannot reach its files."""
    with cluster(tmp_path) as (address, worker), (log := tmp_path / "log").open("w") as errors:
        command = [*arguments(os.path.relpath(data, tmp_path), "study"), "--scheduler", address]
        with started(*COMMAND, *command, cwd=tmp_path, stderr=errors) as client:
            wait_for(lambda: "Waiting for workers" in log.read_text())
            with worker() as doomed, worker():
                wait_for(lambda: finished(tmp_path / "study"))
                doomed.kill()
                assert client.wait(180) == 0
    pd.testing.assert_frame_equal(scores(tmp_path / "study"), expected, check_exact=True)


def test_a_cluster_reads_and_lists_by_partition_and_survives_losing_a_worker(tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(Path(__file__).parents[2] / "benchmarks")
    readings, failures = import_module("synthetic").write_historian(tmp_path, days=3, machines=12, tags=4)
    options = {"failures": failures, "unit": "machine"}
    study = rulfront.run(readings, tmp_path / "study", methods=["trees"], seeds=2, workers=0, quiet=True, **options)
    model = rulfront.select(study, failure_cost=10, replacement_cost=1)
    audit, work = rulfront.check(readings, **options), model.predict(readings, failures=failures)

    monkeypatch.setattr("rulfront.tables.limits.BLOCK_BYTES", 2**20)
    monkeypatch.setattr("rulfront.ingest.store.PARTITION_CELLS", 200_000)
    with cluster(tmp_path) as (address, worker), worker() as doomed, worker(), Client(address) as watcher:
        watcher.wait_for_workers(2)
        sent, submit = [], Cluster.submit

        def fatal(*given, **named):
            sent.append(submit(*given, **named))
            if len(sent) == 6:
                doomed.kill()
            return sent[-1]

        monkeypatch.setattr(Cluster, "submit", fatal)
        pd.testing.assert_frame_equal(model.predict(readings, failures=failures, scheduler=address), work)
        assert len(sent) > 20 and watcher.scheduler_info()["n_workers"] == 1
        assert rulfront.check(readings, scheduler=address, **options) == audit


SCRIPT = """
import os, sys, torch
import rulfront
from rulfront.methods import Method

class L1:
    def __call__(self, predicted, true):
        return (predicted - true).abs().mean()

def settings():
    cudnn, seed = torch.backends.cudnn, torch.get_rng_state().tolist()
    of_torch = torch.get_num_threads(), torch.get_default_dtype(), torch.is_grad_enabled(), seed
    return dict(os.environ), L1.__call__, of_torch, cudnn.conv.fp32_precision, cudnn.benchmark, cudnn.deterministic

os.environ["OMP_NUM_THREADS"] = "3"
torch.backends.cudnn.conv.fp32_precision, torch.backends.cudnn.benchmark = "ieee", True
torch.set_num_threads(2)
torch.set_default_dtype(torch.float64)
torch.set_grad_enabled(False)
before = settings()
for seeds, workers in ((1, 1), (2, 0)):
    study = rulfront.run(sys.argv[1], sys.argv[2], methods=[Method("l1", L1())], seeds=seeds, epochs=1, workers=workers)
    print("failures", study.failures(), "unchanged", settings() == before)
"""


def test_a_script_needs_no_main_guard_and_keeps_its_settings_and_its_method_reaches_the_workers(data, tmp_path):
    (script := tmp_path / "script.py").write_text(SCRIPT)
    printed = subprocess.check_output([sys.executable, script, data, tmp_path / "s"], text=True)
    assert printed == "failures [] unchanged True\n" * 2
