import numpy as np
import pandas as pd
import pytest

from rulfront import InputError
from rulfront.tables import limits
from rulfront.tables.read import read_table
from rulfront.tables.write import unguarded, write_csv

CLEAN = "id,date,temp °C\n007,2024-01-02,1.25\nNA,2024-01-13,1234.5\nRoë,2024-02-01,-3\n"
SEMICOLONS = CLEAN.replace(",", ";")
VARIANTS = {
    "clean": CLEAN.encode(),
    "byte-order mark": CLEAN.encode("utf-8-sig"),
    "utf-16 tabs": CLEAN.replace(",", "\t").encode("utf-16"),
    "windows": CLEAN.replace("\n", "\r\n").encode("cp1252"),
    "old mac": CLEAN.replace("\n", "\r").encode(),
    "decimal commas": SEMICOLONS.replace(".", ",").encode(),
    "thousands points": SEMICOLONS.replace("1.25", "1,25").replace("1234.5", "1.234,5").encode(),
    "thousands commas": CLEAN.replace("1234.5", '"1,234.5"').encode(),
    "title": ("Export, 3 rows; site 4\n\n" + CLEAN).encode(),
    "padded title": ("Pump log;;\n;;\n" + SEMICOLONS).encode(),
    "line break in a name": CLEAN.replace("temp °C", '"temp\n°C"').encode(),
    "excel hint": ("sep=;\n" + SEMICOLONS).encode(),
    "empty rows": (CLEAN.replace("NA,", "\n  \nNA,") + ",,\n\n").encode(),
    "units row": CLEAN.replace("C\n", "C\n,,deg\n").encode(),
    "totals": (CLEAN + "Total,,1232.75\n").encode(),
    "spaces": CLEAN.replace(",", ", ").upper().replace("ROË", "Roë").encode(),
    "accountant": CLEAN.replace("-3", "(3)").encode(),
    "typographic minus": CLEAN.replace("-3", "−3").encode(),
    "day first": CLEAN.replace("2024-01-02", "2.1.2024")
    .replace("2024-01-13", "13.1.2024")
    .replace("2024-02-01", "1.2.2024")
    .encode(),
    "month first": CLEAN.replace("2024-01-02", "1/2/24")
    .replace("2024-01-13", "1/13/24")
    .replace("2024-02-01", "2/1/24")
    .encode(),
    "month names": CLEAN.replace("2024-01-02", "2 Jan 2024").replace("2024-01-13", "13 January 2024").encode(),
    "time zones": CLEAN.replace("2024-01-02", "2024-01-02T01:00+01:00").encode(),
}


def opened(tmp_path, content, name="table.csv"):
    (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
    return read_table(tmp_path / name, ["id", "date"])


def assert_clean(table):
    assert table.text(table.require("id")).tolist() == ["007", "NA", "Roë"]
    assert table.numbers(table.require("temp °C")).tolist() == [1.25, 1234.5, -3]
    assert table.kind(table.require("date")) == "date"
    assert table.days(table.require("date"), None).tolist() == [19724, 19735, 19754]


@pytest.mark.parametrize("name", VARIANTS)
def test_files_as_people_save_them(tmp_path, name):
    assert_clean(opened(tmp_path, VARIANTS[name]))
    assert (tmp_path / "table.csv").read_bytes() == VARIANTS[name]


def test_excel_parquet_and_dataframes(tmp_path):
    frame = pd.DataFrame(
        {
            "id": ["007", "NA", "Roë"],
            "date": pd.to_datetime(["2024-01-02", "2024-01-13", "2024-02-01"]),
            "temp °C": [1.25, 1234.5, -3],
        }
    )
    frame.to_excel(tmp_path / "t.xlsx", startrow=2, index=False)
    frame.to_parquet(tmp_path / "t.parquet")
    for source in (tmp_path / "t.xlsx", tmp_path / "t.parquet", frame, frame.set_index("id")):
        assert_clean(read_table(source))


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("id,x\n\na,1\n\nb,about 2\nc,3\n", "line 5, column 'x': 'about 2' is not a number"),
        ('id,x\na,"1,234"\nb,7\n', "line 2.*decimal or a thousands comma"),
        ("id;x\na;1,5\nb;2,5\nc;1.5\n", "line 4.*another decimal mark"),
        ("id,x\na,1\nb,2,3\nc,4\n", "line 3: the row has 3 fields"),
        ("id,x,x\na,1,2\n", "more than one column is named x"),
        ("id,x\n", "no data"),
        ("", "empty"),
        ("id,y\na,1\n", "no column 'x'"),
    ],
)
def test_unclear_files_get_a_message_that_names_the_cause(tmp_path, content, message):
    with pytest.raises(InputError, match=message):
        table = opened(tmp_path, content)
        table.numbers(table.require("x"))


def test_ambiguous_dates_need_an_order(tmp_path):
    table = opened(tmp_path, "id,date\na,01/02/2024\nb,01/03/2024\n")
    with pytest.raises(InputError, match="--day-first"):
        table.days("date", None)
    assert np.diff(table.days("date", True)) == 29
    assert np.diff(table.days("date", False)) == 1


def test_a_decimal_after_many_integers_is_kept(tmp_path):
    assert opened(tmp_path, "id;x\n" + "a;1\n" * 40_000 + "b;2,5\nc;1\n").numbers("x")[-2] == 2.5


def test_spreadsheet_errors_are_missing(tmp_path):
    assert np.isnan(opened(tmp_path, "id,x\na,1\nb,#DIV/0!\nc,n/a\n").numbers("x")).tolist() == [False, True, True]


@pytest.mark.parametrize("limit", ["MAX_BYTES", "MAX_ROWS", "MAX_COLUMNS"])
def test_input_past_a_limit_is_refused(tmp_path, monkeypatch, limit):
    monkeypatch.setattr(limits, limit, 2)
    with pytest.raises(InputError, match="over the limit"):
        opened(tmp_path, CLEAN)


def test_formulas_are_guarded_and_read_back(tmp_path):
    names = ["=1+1", "@x", "-a", "+SUM(1)", "-5", "'=q", "plain"]
    write_csv(pd.DataFrame({"id": names, "x": -1.5}), tmp_path / "out.csv")
    table = read_table(tmp_path / "out.csv", ["id"])
    assert table.text("id").tolist() == ["'=1+1", "'@x", "'-a", "'+SUM(1)", "-5", "''=q", "plain"]
    assert unguarded(table.text("id")).tolist() == names
    assert set(table.numbers("x")) == {-1.5}
