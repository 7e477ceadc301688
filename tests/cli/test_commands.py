import json
import subprocess
import sys

import pandas as pd
import pytest
import torch
from support import as_table, cut_short

from rulfront.cli import main
from rulfront.datasets.simulators import simulate
from rulfront.methods import Method
from rulfront.methods.method import BUILT_IN


@pytest.fixture
def command(monkeypatch, capsys, tmp_path):
    monkeypatch.chdir(tmp_path)
    as_table(cut_short(simulate(14), 150, 300)).to_csv("fleet.csv", index=False)

    def call(line):
        monkeypatch.setattr(sys, "argv", ["rulfront", *line.split()])
        with pytest.raises(SystemExit) as ended:
            main()
        return ended.value.code, *capsys.readouterr()

    return call


def test_from_a_table_to_a_work_list(command):
    audit = json.loads(command("check fleet.csv --json")[1])
    assert audit["units"] == 14 == audit["failed"] + audit["censored"] and audit["rows"] == len(
        pd.read_csv("fleet.csv")
    )
    code, out, err = command("run fleet.csv --methods baseline,survival --epochs 2 --workers 0 --settings load,speed")
    assert code == 0 and "Protocol" in out and "age alone" in out and "Assumed that column" in err
    assert "Chance on front" in command("front study --compare baseline,survival")[1]
    assert command("report study -o page.html --rmse-weight 0.2")[0] == 0
    chosen = json.loads(command("select study -o model --failure-cost 9 --replacement-cost 1 --lead-time 4 --json")[1])
    assert chosen["lead_time"] == 4 and len(chosen["policy"]["policies"]) == 4
    assert "14 of 14 rows shown" in command("predict model fleet.csv -o work.csv")[1]
    assert (pd.read_csv("work.csv")["action"] == "failed").sum() == audit["failed"]
    assert command("predict model fleet.csv -o fleet.csv")[0] == 2 and "sensor_1" in pd.read_csv("fleet.csv")


def test_failed_runs_exit_1_and_the_rest_finish(command, monkeypatch):
    monkeypatch.setitem(BUILT_IN, "v7", Method("v7", lambda predicted, true: predicted.mean() * torch.nan))
    for methods, printed in (("v7", False), ("v7,baseline", True)):
        code, out, err = command(f"run fleet.csv -o study --methods {methods} --epochs 1 --seeds 1 --workers 0")
        assert code == 1 and "diverged" in err and ("baseline" in out) == printed


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("run demo -o s --methods gabba", "'gabba' is not a method"),
        ("run cmapss:FD009 -o s", "not a subset"),
        ("run demo -o s --seeds 0", "--seeds"),
        ("run demo -o s --cap -1", "--cap"),
        ("run demo -o s --rmse-weight 2", "between 0"),
        ("check nothing.csv", "nothing.csv: cannot read"),
        ("front fleet.csv", "no column 'method'"),
        ("front .", "not a study"),
        ("front book --ref 9", "2 finite numbers"),
        ("front book --objective rmse", "NAME:min"),
        ("front book --compare GABA,nope", "no method 'nope'"),
        ("place --rmse 8", "both --rmse and --nasa"),
        ("place --rmse nan --nasa 3", "finite"),
        ("predict fleet.csv demo", "not a rulfront file"),
    ],
)
def test_bad_input_exits_2_with_one_message(command, line, message):
    code, out, err = command(line)
    assert (code, out, err.count("\n")) == (2, "", 1) and message in err


def test_json_has_the_keys_that_people_script_against(command):
    front = json.loads(command("front book --json --objective RMSE:min --objective nasa:min")[1])["datasets"]["all"]
    assert front["methods"]["GRACE"].items() >= {"rmse": 7.92, "nasa": 232.7, "rank": 1}.items()
    placed = json.loads(command("place --rmse 8 --nasa 200 --json")[1])
    assert placed.keys() >= {"rmse", "nasa", "on_front", "dominators", "dominated", "warnings"}


def test_analysis_and_reports_import_no_torch(study, tmp_path):
    code = "import rulfront as r, rulfront.cli, sys; r.write_report(r.analyse(sys.argv[1]), sys.argv[2])\n"
    code += "r.place(rmse=1, nasa=1); print('torch' in sys.modules)"
    assert subprocess.check_output([sys.executable, "-c", code, study, tmp_path / "r.html"], text=True) == "False\n"
