"""Every Python example in the docs, trained briefly on small simulated fleets. A page's examples share their names."""

import re
import shutil
import sys
from dataclasses import replace
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
from distributed import LocalCluster
from support import as_table, compile_latex, small_dataset

import rulfront

ROOT = Path(__file__).parents[2]
PAGES = {
    page.name: re.findall(r"```python\n(.*?)```", page.read_text(), re.S)
    for page in [ROOT / "README.md", *ROOT.glob("docs/*.md")]
}
DATA = small_dataset(8)


class ClusterOnLoopback(LocalCluster):
    """In place of SLURM's."""

    def __init__(self, **_):
        super().__init__(n_workers=1, threads_per_worker=1, host="127.0.0.1", dashboard_address="127.0.0.1:0")

    def scale(self, n=1, jobs=None):
        return super().scale(n)


@pytest.fixture
def small_world(monkeypatch, tmp_path):
    run = rulfront.run

    def brief(data, study, methods=("age",), **options):
        return run(data, study, methods=methods, **{"seeds": 2, "epochs": 1, "workers": 0, "quiet": True} | options)

    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(rulfront, "run", brief, raising=False)
    monkeypatch.setattr("rulfront.workflows.select.write_report", lambda *_: None)
    monkeypatch.setattr("rulfront.datasets.sources.demo", lambda *_, **__: replace(DATA, name="demo"))
    monkeypatch.setattr("rulfront.datasets.sources.read_cmapss", lambda name, *_, **__: replace(DATA, name=name))
    monkeypatch.setitem(sys.modules, "dask_jobqueue", SimpleNamespace(SLURMCluster=ClusterOnLoopback))


@pytest.mark.parametrize("page", sorted(page for page, examples in PAGES.items() if examples))
def test_the_examples_run(page, small_world, tmp_path):
    if page == "decisions.md":
        rulfront.select(rulfront.run("demo", "study")).export("model.onnx")
        np.savetxt("one-unit.txt", as_table(DATA.test.take([3]))[[*DATA.test.settings, *DATA.test.sensors]])
    names = {"__name__": "__main__"}
    for example in PAGES[page]:
        exec(compile(example, page, "exec"), names)
    for value in names.values():
        assert not hasattr(value, "manifest") or value.failures() == []
    if page == "research.md":
        assert len(PAGES[page][0].splitlines()) < 40
        table = (tmp_path / "paper" / "results.tex").read_text()
        assert all(f"\n{name} & " in table for name in ("gru", "cnn", "lstm", "baseline"))
        if shutil.which("pdflatex"):
            compile_latex(tmp_path / "paper")
