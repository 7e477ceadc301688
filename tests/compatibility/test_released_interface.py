"""The commands and calls that the docs have shown since format 1 keep working."""

import inspect
import json
import pkgutil
import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import torch
import typer.main
from released import COMMANDS, FIXTURES, OWN_BACKBONES, key_paths, write_inputs
from typer.testing import CliRunner

import rulfront
from rulfront import methods, pareto
from rulfront.cli import app

DOCS = Path(__file__).parents[2] / "docs"
INTERFACE = json.loads((FIXTURES / "interface.json").read_text())
JSON_KEYS = json.loads((FIXTURES / "json-keys.json").read_text())


def documented(paths):
    """The paths whose last key the docs name. Methods and data sets on the way to it are named by the user."""
    docs = " ".join(page.read_text(encoding="utf-8") for page in DOCS.glob("*.md"))
    named = set(re.findall(r"\w+", " ".join(re.findall(r"(?s)```.*?```|`[^`]+`", docs))))
    # Only a stored study has yardsticks under those names.
    return {path for path in paths if path.rpartition("/")[2] in named and "/yardsticks/" not in path}


@pytest.fixture
def folder(tmp_path, monkeypatch):
    write_inputs(tmp_path)
    monkeypatch.chdir(tmp_path)
    return tmp_path


def test_every_command_line_runs_and_its_json_keeps_its_keys(folder):
    for line in COMMANDS:
        result = CliRunner().invoke(app, line.split())
        assert result.exit_code == 0, (line, result.exception, result.output)
        if "--json" in line:
            assert documented(JSON_KEYS[line]) - key_paths(json.loads(result.stdout)) == set(), line
    columns = "unit time rul rul_low rul_high p_fail health action warnings at_least"
    assert " ".join(pd.read_csv("work.csv")).startswith(columns)


def test_every_option_is_still_offered_and_is_called_above():
    commands = typer.main.get_command(app).commands
    called = {word for line in COMMANDS for word in line.split()}
    for name, options in INTERFACE["options"].items():
        offered = {flag for parameter in commands[name].params for flag in (*parameter.opts, *parameter.secondary_opts)}
        assert set(options) <= offered
        # A scheduler needs a cluster, which tests/study/test_processes.py starts.
        assert set(options) - called <= {"--scheduler"}


@pytest.mark.parametrize("name", sorted(INTERFACE["signatures"].keys() - {"rulfront.pareto.Segment"}))
def test_every_released_call_still_binds(name):
    released, current = INTERFACE["signatures"][name], pkgutil.resolve_name(name)
    assert callable(current)
    if released:
        signature = inspect.signature(current)
        positional = [parameter for parameter, kind, _ in released if kind == "POSITIONAL_OR_KEYWORD"]
        assert list(signature.parameters)[: len(positional)] == positional
        signature.bind(**{parameter: None for parameter, _, _ in released})
        signature.bind(**{parameter: None for parameter, _, optional in released if not optional})


def test_the_python_workflow(folder):
    options = {
        **{"unit": "unit", "time": "cycle", "event": "failed", "rul": None, "events": None, "fails_when": None},
        **{"all_failed": False, "settings": ["load", "speed"], "ignore": ["note"], "trust": "sensor_1", "cap": 125},
        **{"test": "test.csv", "test_rul": "left", "day_first": None, "name": "mine"},
    }
    data, audit = rulfront.load("fleet.csv", **options), rulfront.check("fleet.csv", **options)
    assert (data.name, len(data.train), len(data.test), len(data.test_rul)) == ("mine", 14, 6, 6)
    assert all(isinstance(line, str) for line in (*audit.notices, *audit.warnings, *audit.summary(), *data.notices))
    assert audit.units == audit.failed + audit.censored

    flat, huber = OWN_BACKBONES["flat"], methods.Method("huber", torch.nn.HuberLoss(), methods.GABA())
    training = {"seeds": 3, "epochs": 1, "backbone": "life", "workers": 0, "scheduler": None, "device": "cpu"}
    predictors_for = ["survival", huber, ("amnl", flat)]
    study = rulfront.run("fleet.csv", "s", methods=predictors_for, rmse_weight=0.5, quiet=True, **training, **options)
    assert study.failures() == []

    analysis = rulfront.analyse(study, reference=[90, 1e9], split="test", compare=["huber", "survival"])
    assert isinstance(analysis, rulfront.Analysis) and len(analysis.table()) == 3 and analysis.summary()
    assert analysis.to_dict()["warnings"] == analysis.warnings and "<img" in analysis._repr_html_()
    assert "front" in rulfront.charts(analysis, "mine", "huber")
    rulfront.write_report(analysis, "page.html")
    assert all(path.exists() for path in rulfront.write_figures(rulfront.analyse("book"), "figures"))
    assert rulfront.place(study, method="huber", against="measured", dataset="FD001").warnings
    placed = rulfront.evaluate_and_place(lambda unit: 80.0, data.test, rul=data.test_rul, cap=None)
    assert placed.rmse == pytest.approx(rulfront.rmse(data.test_rul, np.full(6, 80)))
    assert placed.nasa == pytest.approx(rulfront.nasa_score(data.test_rul, np.full(6, 80), early=13, late=10))

    for choice in ({"rmse_weight": 1}, {"late_cost": 5, "early_cost": 1}, {"failure_cost": 9, "replacement_cost": 1}):
        assert isinstance(rulfront.select(study, dataset="mine", lead_time=2, backbone=flat, **choice), rulfront.Model)
    rulfront.select(study, "model", method="amnl+flat", backbone=flat).save("copy")
    model = rulfront.load_model("copy", backbone=flat)
    work = model.predict(data.test, history=True, horizon=20, level=0.8, events=None)
    assert len(work) == data.test.lengths.sum() and all(isinstance(line, str) for line in work.attrs["notices"])
    assert model.to_dict()["method"] == "amnl+flat"
    with pytest.raises(rulfront.InputError):
        model.predict("log.csv")


def test_units_and_fleets():
    unit = rulfront.Unit("a", [1, 2, 3], np.zeros((3, 1)), np.ones((3, 1)), 4.0, "pump", 10.0)
    fleet = rulfront.Fleet([unit], ["x"], ["load"])
    assert (unit.failed, unit.end, unit.remaining.tolist(), len(unit.until(2))) == (True, 4, [3, 2, 1], 2)
    assert (fleet.lengths[0], fleet.ends[0], fleet.failed[0], len(fleet.take([0]))) == (3, 4, True, 1)
    assert fleet.stacked("age").tolist() == [1, 2, 3]


def test_losses_and_balancers_in_a_users_loop():
    balancers = [methods.Fixed(0.5, 0.5), methods.DWA(2.0), methods.GABA(0.99, 0.05, 100), methods.GradNorm(1.5, 0.025)]
    for balancer in (*balancers, methods.Uncertainty(), methods.PCGrad(), methods.CAGrad(0.4)):
        trunk, true = torch.ones(2, requires_grad=True), torch.tensor([5.0, 9.0])
        losses = (
            methods.WeightedMSE(125)(trunk, true),
            methods.HybridLoss(0.5, early=13, late=10, clamp=50)(trunk, true),
        )
        balancer.backward(losses, shared=[trunk], heads=[])
        balancer.end_epoch()
        assert isinstance(balancer, methods.Balancer) and (trunk.grad < 0).all()


def test_pareto():
    points = np.array([[1.0, 3], [2, 1], [3, 3]])
    assert pareto.on_front(points).tolist() == [True, True, False] and pareto.ranks(points).tolist() == [1, 1, 2]
    assert pareto.dominance(points).sum() == 2 and (pareto.default_reference(points) > 3).all()
    assert pareto.hypervolume(points, [4, 4]) == 7 and pareto.contributions(points, [4, 4])[2] == 0
    assert pareto.preference_scores(points, 1).argmin() == 0 and pareto.weight_from_costs(late=3, early=1) == 0.25
    assert [(one.index, one.start, one.end) for one in pareto.preference_segments(points)] == [
        (1, 0, pytest.approx(2 / 3)),
        (0, pytest.approx(2 / 3), 1),
    ]
