"""A backtest's folder of format 1 still opens and resumes. The fixture must never be regenerated."""

import json
import tarfile
from pathlib import Path

import pandas as pd
import pytest

import rulfront

FIXTURES = Path(__file__).parent.parent / "fixtures" / "backtest-1"
TABLES = {name: FIXTURES / f"{name}.csv" for name in ("data", "failures", "replacements", "assets", "alarms")}
TERMS = {"start": "2024-05-20", "every": 5, "failure_cost": 10, "replacement_cost": 1, "lead_time": 1}
TERMS |= {"rule": "vibration>55", "methods": ["age", "trees"], "seeds": 2, "by_component": True}


@pytest.mark.parametrize("lost", ["nothing", "*.parquet"])
def test_it_resumes_to_the_same_lists_and_findings(lost, tmp_path):
    with tarfile.open(FIXTURES / "folder.tar.xz") as archive:
        archive.extractall(tmp_path, filter="data")
    lists, findings = pd.read_csv(tmp_path / "lists.csv"), json.loads((tmp_path / "findings.json").read_text())
    for file in list(tmp_path.glob(f"steps/{lost}"))[2:]:
        file.unlink()
    kept = {file: file.read_bytes() for file in tmp_path.glob("steps/*")}

    found = rulfront.backtest(folder=tmp_path, workers=0, quiet=True, **TABLES, **TERMS).to_dict()

    assert kept == {file: file.read_bytes() for file in kept}
    again = pd.read_csv(tmp_path / "lists.csv")
    if lost == "nothing":
        pd.testing.assert_frame_equal(again, lists, atol=0.005)
    else:
        # Lists that are made again are carried to their dates by today's arithmetic.
        both = again.merge(lists, on=["as_of", "unit", "component"])
        assert len(both) == len(lists) and (both["rul_x"] - both["rul_y"]).abs().max() < 0.25
        assert both["action_x"].eq("replace").equals(both["action_y"].eq("replace"))
    assert [found[key] for key in ("verdict", "warnings")] == [findings[key] for key in ("verdict", "warnings")]
