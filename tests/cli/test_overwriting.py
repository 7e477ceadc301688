"""No command harms a file that is not its own."""

import json
import shutil
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from typer.testing import CliRunner

import rulfront
from rulfront import InputError
from rulfront.cli import app
from rulfront.files import write_atomic
from rulfront.tables.write import write_csv

CASES = Path(__file__).parent.parent / "fixtures" / "cases"
DATA = CASES / "epoch-ms.csv"
QUICK = {"methods": ["age"], "seeds": 2, "workers": 0, "quiet": True}


def command(*arguments):
    return CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False)


@pytest.fixture(scope="module")
def small(tmp_path_factory):
    study = rulfront.run(DATA, tmp_path_factory.mktemp("small") / "study", **QUICK)
    rulfront.select(study, study.path.parent / "model")
    return study.path


@pytest.mark.parametrize("name", ["predict", "export", "select", "report", "check"])
def test_a_command_replaces_only_an_empty_file_or_its_own_kind(small, tmp_path, name):
    model = small.parent / "model"
    arguments = {
        "predict": [model, DATA, "-o"],
        "export": [model, "-o"],
        "select": [small, "-o"],
        "report": [small, "-o"],
        "check": [DATA, "--save-config"],
    }[name]
    others = [DATA, small / "study.json", small / "predictions.csv", next(small.glob("runs/*/*"))]
    others += [model] * (name != "select") + [small / "report.html"] * (name != "report")
    for other in others:
        target = Path(shutil.copy(other, tmp_path / "target.html"))
        with pytest.raises(InputError, match="left alone"):
            command(name, *arguments, target)
        assert target.read_bytes() == other.read_bytes()
    target.write_bytes(b"")
    for _ in range(2):
        assert command(name, *arguments, target).exit_code == 0 and target.stat().st_size


def test_figures_replace_their_own_and_no_notes_of_the_users(tmp_path):
    analysis = rulfront.analyse(pd.DataFrame({"method": ["a", "b"], "rmse": [1, 2], "nasa": [2, 1]}))
    assert rulfront.write_figures(analysis, tmp_path) == rulfront.write_figures(analysis, tmp_path)
    (tmp_path / "results-all.md").write_text("My notes")
    with pytest.raises(InputError, match="left alone"):
        rulfront.write_figures(analysis, tmp_path)


def test_a_damaged_model_can_be_replaced(small, tmp_path):
    (tmp_path / "model").write_bytes((small.parent / "model").read_bytes()[:-50])
    with pytest.raises(InputError, match="repeat `rulfront select`"):
        rulfront.load_model(tmp_path / "model")
    assert rulfront.select(small, tmp_path / "model").to_dict() == rulfront.load_model(tmp_path / "model").to_dict()


def test_decisions_made_at_once_are_all_kept(small, tmp_path):
    study = rulfront.run(DATA, shutil.copytree(small, tmp_path / "study"), **QUICK)
    with ThreadPoolExecutor(8) as pool:
        list(pool.map(lambda number: study.save_note("decisions", str(number), number), range(40)))
    assert set(map(str, range(40))) <= set(study.notes("decisions"))


def test_select_says_that_a_study_is_unfinished(small, tmp_path):
    study = rulfront.run(DATA, shutil.copytree(small, tmp_path / "study"), **QUICK | {"methods": ["trees"]})
    assert "lacked" not in repr(rulfront.select(study))
    next(study.path.glob("runs/*/trees*")).unlink()
    assert "still lacked 1 run" in repr(rulfront.select(study))


def test_times_keep_every_digit_and_json_is_json(small, tmp_path):
    for name in ("w.csv", "w.json"):
        command("predict", small.parent / "model", DATA, "-o", tmp_path / name)
    latest = set(pd.read_csv(DATA).groupby("unit")["time"].max())
    assert set(pd.read_csv(tmp_path / "w.csv")["time"]) == latest
    assert {row["time"] for row in json.loads((tmp_path / "w.json").read_text())["work_list"]} == latest


def test_run_spells_out_control_characters(tmp_path, capsys):
    rulfront.run(pd.read_csv(DATA).rename(columns={"s0": "\x1b[31ms0"}), tmp_path, **QUICK | {"quiet": False})
    assert r"\x1b[31ms0" in capsys.readouterr().err


def test_a_link_is_written_through_and_permissions_are_kept(tmp_path):
    (tmp_path / "real").touch(0o600)
    (tmp_path / "link").symlink_to("real")
    write_atomic(tmp_path / "link", "new")
    assert (tmp_path / "link").is_symlink() and (tmp_path / "real").read_text() == "new"
    assert (tmp_path / "real").stat().st_mode & 0o777 == 0o600


def test_a_missing_text_stays_empty(tmp_path):
    write_csv(pd.DataFrame({"note": ["a", None, "b"], "time": [1.5, np.nan, 2]}), tmp_path / "t.csv")
    assert (tmp_path / "t.csv").read_text() == "note,time\na,1.5\n,\nb,2\n"
