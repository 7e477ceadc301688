"""Fleets, tables and processes that several test files use."""

import subprocess
import sys
import time
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest

from rulfront.datasets.simulators import simulate
from rulfront.executors import THREADS
from rulfront.fleet.fleet import Fleet
from rulfront.fleet.problem import Problem
from rulfront.ingest.as_of import on_layouts_clock
from rulfront.ingest.config import chosen_options
from rulfront.ingest.current import LatestLives, with_newer_options
from rulfront.ingest.dataset import Dataset
from rulfront.ingest.layout import Layout
from rulfront.ingest.parsing import Parsing
from rulfront.ingest.readings import read_readings
from rulfront.metrics import Scale

COMMAND = [sys.executable, "-m", "rulfront"]
POSTGRES_PASSWORD = "s3cret:@/ word"
HOSTILE = ['</script><img src=x onerror="alert(1)">', 'a&b_c%d$e#{f}~^\\g "q" \'s', "../up/é 模型", "=1+1", "__proto__"]


def small_dataset(units=20):
    train, whole = simulate(units), simulate(12, seed=1)
    test = whole.with_units(
        [unit.until(unit.end * share) for unit, share in zip(whole.units, np.linspace(0.05, 0.95, 12), strict=True)],
    )
    layout = Layout(sensors=train.sensors, settings=train.settings)
    return Dataset("small", Problem(train, Scale(), test, test.lasts), layout, whole.ends - test.ends)


def as_table(fleet):
    """A clean export: unit, cycle, settings, sensors, and `failed` on a failed unit's last row."""
    frame = pd.DataFrame(
        np.c_[fleet.stacked("settings"), fleet.stacked("readings")].astype(float).round(3),
        columns=[*fleet.settings, *fleet.sensors],
    )
    frame.insert(0, "unit", np.repeat([unit.id for unit in fleet.units], fleet.lengths))
    frame.insert(1, "cycle", fleet.stacked("age").astype(int))
    frame["failed"] = (np.repeat(fleet.failed, fleet.lengths) & (fleet.stacked("remaining") == 0)).astype(int)
    return frame


def dated(fleet):
    """The same with a date in place of the cycle, and each row's age in `hours`."""
    frame = as_table(fleet)
    age = frame.pop("cycle")
    days = age + np.repeat([unit.origin for unit in fleet.units], fleet.lengths)
    return frame.assign(date=pd.Timestamp("2024-01-01") + pd.to_timedelta(days, unit="D"), hours=24 * age)


def cut_short(fleet, low, high, seed=0):
    rng = np.random.default_rng(seed)
    return fleet.with_units([unit.until(rng.integers(low, high + 1)) for unit in fleet.units])


def cli(*arguments, **options):
    return subprocess.run([*COMMAND, *map(str, arguments)], capture_output=True, text=True, check=False, **options)


def wait_for(condition, seconds=120, pause=0.05):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, "timed out"
        time.sleep(pause)


def scores(study):
    return pd.read_csv(study / "results.csv").drop(columns="seconds")


def compile_latex(folder):
    """Set every table and figure in two columns of 3.5 inches. Nothing may stick out."""
    tables = [rf"\input{{{path.name}}}\clearpage" for path in sorted(folder.glob("*.tex"))]
    figures = [rf"\noindent\includegraphics{{{path.name}}}\par" for path in sorted(folder.glob("*.pdf"))]
    head = r"\documentclass[twocolumn]{article}\usepackage{booktabs,graphicx}\textwidth=7.2in\columnsep=0.2in\sloppy"
    (folder / "paper.ltx").write_text("\n".join([head, r"\begin{document}", *tables, *figures, r"\end{document}"]))
    command = ["pdflatex", "-halt-on-error", "-no-shell-escape", "paper.ltx"]
    done = subprocess.run(command, cwd=folder, capture_output=True, text=True, errors="replace", check=False)
    assert done.returncode == 0 and r"Overfull \hbox" not in done.stdout, done.stdout[-2000:]


def one_of(case, *, quick):
    """A case of a parametrised test, which is marked slow unless it is among the `quick`."""
    return pytest.param(case, marks=[] if case in quick else [pytest.mark.slow])


def current_fleet(data, layout, events=None, as_of=None, **given):
    """What goes with a table's latest lives, and those as a `fleet`, as `predict` reads them."""
    source, options = chosen_options(data, given | {"events": events})
    layout = with_newer_options(layout, options)
    cut = None if as_of is None else on_layouts_clock(as_of, layout, "the table")
    with read_readings(source, Parsing(layout, cut), THREADS) as readings:
        lives = LatestLives(readings, layout, options)
        return SimpleNamespace(fleet=Fleet.concatenate(list(lives.whole())), **vars(lives.current))
