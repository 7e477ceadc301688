"""What the commands load, and that their short cuts change no result."""

import re
import subprocess
import sys

import pytest
from support import as_table

import rulfront
from rulfront.datasets.simulators import simulate
from rulfront.tables import text
from rulfront.tables.read import read_table

HEAVY = {"torch", "altair", "vl_convert", "sklearn", "distributed"}
COSTS = {"failure_cost": 10, "replacement_cost": 1}


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("light")
    as_table(simulate(25)).to_csv(folder / "fleet.csv", index=False)
    methods = ["survival", "forest", "blend"]
    rulfront.run(folder / "fleet.csv", folder / "study", methods=methods, seeds=2, epochs=6, workers=0, quiet=True)
    rulfront.select(folder / "study", folder / "model", method="blend")
    return folder


def loaded(*arguments, cwd=None):
    command = [sys.executable, "-X", "importtime", "-m", "rulfront", *arguments]
    log = subprocess.run(command, cwd=cwd, capture_output=True, text=True, check=True).stderr
    return set(re.findall(r"(?m)^import time:.*\| +(\w+)", log))


def test_help_loads_no_arrays_and_select_and_predict_no_torch_or_charts(folder):
    assert not loaded("--help") & {"numpy", "pandas", *HEAVY}
    for command in ("select", "study", "-o", "network", "--method", "survival"), ("predict", "network", "fleet.csv"):
        assert loaded(*command, cwd=folder) & {"pandas", *HEAVY} == {"pandas"}


def test_a_report_that_keeps_its_charts_is_the_one_drawn_anew_after_damage(folder):
    report = folder / "study" / "report.html"
    before = report.read_text()
    rulfront.select(folder / "study", folder / "other", method="forest", **COSTS)
    updated = report.read_text()
    report.write_text(updated.replace('"sets":', '"damaged":'))
    rulfront.select(folder / "study", folder / "other", method="forest", **COSTS)
    # Altair numbers its views as it goes.
    assert (
        updated != before and len({re.sub(r"view_\w+|<!-- \w+ -->", "", p) for p in (updated, report.read_text())}) == 1
    )


def test_new_runs_get_new_charts(folder):
    rulfront.run(folder / "fleet.csv", folder / "study", methods=["age"], seeds=2, workers=0, quiet=True)
    assert '"methods":["survival","forest","blend","age"]' in (folder / "study" / "report.html").read_text()


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16-be", "utf-16-le"])
def test_a_name_beyond_the_head_of_a_file_keeps_its_accents(tmp_path, monkeypatch, encoding):
    monkeypatch.setattr(text, "_HEAD_BYTES", 2**10)
    content = "unit,note\n" + "north,the seal was replaced\n" * 200 + "Pümpe,leaking\n"
    (tmp_path / "t.csv").write_bytes(("\ufeff" * (encoding != "utf-8") + content).encode(encoding))
    table = read_table(tmp_path / "t.csv")
    assert table.text("unit").iloc[-1] == "Pümpe" and not table.notices


def test_text_that_cannot_be_western_is_read_with_a_notice(tmp_path):
    (tmp_path / "t.csv").write_bytes(
        ("設備,備考\n" + "ポンプ,軸受を交換した。異常なし、点検済み\n" * 20).encode("cp932")
    )
    table = read_table(tmp_path / "t.csv")
    assert table.columns == ["設備", "備考"] and table.notices[0].code == "encoding"


def test_an_open_quote_in_a_file_of_many_blocks_is_named(tmp_path, monkeypatch):
    monkeypatch.setattr(text, "MAX_ROW_BYTES", 2**10)
    (tmp_path / "t.csv").write_text("unit,size\n" + "a,1\n" * 1000 + 'a,"5 inch\n' + "a,1\n" * 1000)
    with pytest.raises(rulfront.InputError, match=r"line 1002.*quote"):
        read_table(tmp_path / "t.csv")
