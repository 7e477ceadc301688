"""Tables as plants export them. Each is read right, or asked about and then read right. The files are synthetic."""

import sqlite3
import zipfile
from decimal import Decimal
from pathlib import Path

import numpy as np
import openpyxl
import pandas as pd
import pytest

from rulfront import InputError, check, load
from rulfront.notices import OpenQuestions
from rulfront.tables.query import Query, _exact
from rulfront.tables.read import read_table

EXPORTS = Path(__file__).parent.parent / "fixtures" / "exports"
# Lives, failures, and the shortest, median and longest failed life.
A, B, C = (16, 12, 38, 51, 66), (30, 20, 30, 37, 48), (18, 12, 31, 36.5, 47)
SAP_WORDS = {"PM01": "failure", "PM02": "replacement"}
IN_NORTH = {f"P{number:02}": f"NORTH-P{number:02}" for number in (4, 6, 8, 10)}


@pytest.fixture(autouse=True)
def _among_the_exports(monkeypatch):
    monkeypatch.chdir(EXPORTS)


def lives(data, **options):
    audit = check(data, **options)
    return pytest.approx((audit.units, audit.failed, *audit.lifetimes), abs=0.06)


def asked(data, **options):
    with pytest.raises(OpenQuestions) as caught:
        check(data, **options)
    return {question.code: str(question) for question in caught.value.questions}


@pytest.mark.parametrize(
    ("data", "options", "right"),
    [
        ("base.csv", {}, A),
        ("readings.csv", {"failures": "failures.csv"}, B),
        ("meter-ok.csv", {}, (16, 12, 760, 1020, 1320)),
        ("meter-replaced.csv", {}, (16, 12, 760, 1020, 1320)),
        ("meter-wraps.csv", {"age": "power_on_hours"}, (16, 12, 2663, 2710.4, 2759.75)),
        ("repeated-failures.csv", {}, B),
        ("flag-stays-on.csv", {}, A),
        ("readings.csv", {"events": "follow-up-orders.csv"}, B),
        ("readings.csv", {"events": "decommissioned.csv"}, B),
        ("readings.csv", {"failures": "sap-iw29-breakdown.csv"}, B),
        (
            "vehicle-readouts.csv",
            {"unit": "vehicle_id", "time": "time_step", "failures": "life-table-status.csv"},
            (16, 12, 160.6, 215.2, 278.2),
        ),
        ("readings.csv", {"events": "sap-iw39.csv", "event_words": SAP_WORDS}, B),
        ("readings.csv", {"events": "maximo-waiting.csv"}, (30, 20, 30.42, 37.42, 48)),
        ("mixed-orders", {}, A),
        ("mixed-orders-proven", {}, A),
        ("yyyymmdd.csv", {}, A),
        ("oracle-timestamps.csv", {"unit": "ASSETNUM", "time": "READINGDATE"}, A),
        ("epoch-readings.csv", {"failures": "failures-6.csv"}, C),
        ("cells-with-units.csv", {}, A),
        ("ignition-paths.csv", {"failures": "failures-6.csv", "unit_pattern": "plant/([^/]+)/"}, C),
        (
            "greenbyte",
            {"failures": "greenbyte-failures.csv", "time": "# Date and time", "unit_pattern": r"Hillside_\d+"},
            B,
        ),
        (
            "influx-two-tables.csv",
            {"failures": "failures-6.csv", "tag": "_field", "value": "_value", "time": "_time"},
            C,
        ),
        ("influx-repeated-header.csv", {"failures": "influx1-failures.csv", "unit": "tags"}, C),
        ("readings.csv", {"events": "sap-list.txt", "event_words": {"PM01": "failure"}}, B),
    ],
)
def test_a_table_that_settles_the_matter_is_read_right_unasked(data, options, right):
    assert lives(data, **options) == right


@pytest.mark.parametrize(
    ("data", "options", "code", "answer", "right"),
    [
        ("unit-renamed.csv", {}, "units-renamed", {"rename": IN_NORTH}, A),
        ("flag-renamed", {}, "columns-renamed", {"rename": {"is_failed": "failed"}}, A),
        ("sensor-renamed", {}, "columns-renamed", {"rename": {"vib": "vibration"}}, A),
        ("celsius-to-fahrenheit.csv", {}, "level-shift", {"ignore": ["temperature"]}, A),
        ("dst-local.csv", {}, "repeated-hour", {"timezone": "Europe/Berlin"}, A),
        (
            "readings.csv",
            {"events": "maximo.csv"},
            "log-time-doubted",
            {"log_time": ["REPORTDATE"]},
            (30, 20, 30.42, 37.42, 48),
        ),
        ("readings.csv", {"failures": "sap-iw29-dates.csv"}, "log-time-doubted", {"log_time": ["Malfunct. start"]}, B),
        (
            "readings.csv",
            {"failures": "failures-half-renamed.csv"},
            "ids-resemble",
            {"rename": {f"EQ-{number}": str(number) for number in range(10004100, 10004110)}},
            B,
        ),
    ],
)
def test_a_question_names_its_cause_and_the_option_that_answers_it(data, options, code, answer, right):
    with pytest.raises(OpenQuestions) as caught:
        check(data, **options)
    (question,) = caught.value.questions
    assert question.code == code and question.values["answers"] == answer
    assert f"--{next(iter(answer)).replace('_', '-')}" in str(question)
    assert lives(data, **options, **answer) == right


def test_a_renamed_column_is_one_sensor():
    assert check("sensor-renamed", rename="vib=vibration").sensors == ("temperature", "vibration")
    assert check("flag-renamed", rename="is_failed=failed").sensors == ("temperature", "vibration")
    assert len(check("sensor-renamed", confirm="columns-renamed").sensors) == 3


def test_a_retirement_ends_the_record():
    fleet = load("readings.csv", events="decommissioned.csv").train
    last = max(fleet.times(fleet.lasts)[fleet.assets == "10004100"])
    assert pd.Timestamp(last, unit="D") == pd.Timestamp("2024-04-10")


def test_cells_with_units_of_measure_are_converted():
    fleet, base = load("cells-with-units.csv").train, load("base.csv").train
    assert fleet.sensors == ("power", "temperature", "vibration")
    assert 700 < fleet.readings[:, 0].min() < fleet.readings[:, 0].max() < 1500
    assert np.array_equal(fleet.readings[:, 1:], base.readings)
    assert np.array_equal(load("one-column-with-units.csv").train.readings, base.readings)
    frame = pd.read_csv("cells-with-units.csv")
    frame.loc[9, "temperature"] = "140 °F"
    with pytest.raises(InputError, match="row 9, column 'temperature': '140 °F' is not in °C"):
        check(frame)


def test_a_historians_values_may_lie_in_several_columns_and_be_bad():
    fleet = load("ignition.csv", failures="failures-6.csv", tag="tagpath", value="floatvalue", time="t_stamp").train
    assert fleet.sensors == ("rpm", "temp", "vib") and np.isnan(fleet.readings).sum(axis=0).tolist() == [0, 18, 18]
    assert np.nanmin(fleet.readings) > 1 and fleet.readings[:, 0].std() > 0


def test_ids_in_other_names_are_asked_about():
    assert "--unit-pattern" in asked("ignition-paths.csv", failures="failures-6.csv")["which-unit"]
    questions = asked("greenbyte", failures="greenbyte-failures.csv", time="# Date and time")
    assert "--unit-pattern" in " ".join(questions.values())


@pytest.mark.parametrize("word", ["exchange oil", "replace filter", "preventive", "fault reset", "emergency stop"])
def test_words_that_may_end_no_life_are_asked_about(word):
    log = pd.read_csv("failures.csv").assign(type="corrective")
    log.loc[len(log)] = 10004100, "2024-01-20", word
    assert f"'{word}'" in asked("readings.csv", events=log)["unknown-words"]
    assert lives("readings.csv", events=log, event_words={word: "none"}) == B
    assert lives("readings.csv", events=log, event_words={word: "repair"}) == B
    assert check("readings.csv", events=log, event_words={word: "replacement"}).units == 31


def test_preventive_work_is_a_replacement_where_the_wear_is_then_gone():
    log = pd.read_csv("failures.csv").assign(type="corrective")
    log.loc[::5, "type"] = "preventive"
    audit = check("readings.csv", events=log)
    assert (audit.units, audit.failed) == (30, 16) and "The wear is gone" in " ".join(audit.notices)

    days_before = pd.to_datetime(log["date"]) - pd.Timedelta(days=8)
    serviced = pd.concat([log.assign(type="corrective"), log.assign(type="preventive", date=days_before.dt.date)])
    assert "'preventive'" in asked("readings.csv", events=serviced)["unknown-words"]


def test_an_unknown_status_is_asked_about():
    log = pd.read_csv("failures.csv").assign(type="corrective", status="closed")
    log.loc[len(log)] = 10004100, "2024-01-20", "overhaul", "Z40"
    assert "z40" in asked("readings.csv", events=log)["unknown-statuses"]
    assert [check("readings.csv", events=log, event_words={"Z40": kind}).units for kind in ("none", "done")] == [30, 31]


def test_a_table_of_readings_is_no_log_of_failures():
    with pytest.raises(InputError, match="it is a table of readings"):
        check("readings.csv", failures="readings.csv")


def test_every_open_question_is_asked_at_once_with_the_likely_columns():
    frame = pd.read_csv("base.csv").rename(columns={"pump": "SN", "date": "local_date", "failed": "currently_failed"})
    questions = asked(frame)
    assert questions["which-unit"].endswith("one of SN.") and questions["which-time"].endswith("one of local_date.")
    assert questions["which-failed"].endswith("Perhaps --event 'currently_failed'.")

    frame = pd.read_csv("unit-renamed.csv")
    frame.loc[[5, 50, 500], "vibration"] = -9999
    assert set(asked(frame)) == {"units-renamed", "error-code"}


def test_true_and_false_are_a_signal():
    frame = pd.read_csv("base.csv")
    fleet = load(frame.assign(noisy=np.where(frame.index % 3 == 0, "TRUE", "FALSE"))).train
    assert fleet.sensors[0] == "noisy" and np.array_equal(fleet.readings[:, 0], frame.index % 3 == 0)


@pytest.mark.parametrize(
    ("encoding", "name"),
    [
        ("cp1251", "вибрация подшипника"),
        ("gbk", "轴承振动速度"),
        ("cp1250", "drgania łożyska, ciśnienie"),
        ("cp1252", "Größe °C"),
    ],
)
def test_text_in_any_script_is_read(tmp_path, encoding, name):
    pd.read_csv("base.csv").rename(columns={"vibration": name}).to_csv(
        tmp_path / "a.csv", index=False, encoding=encoding
    )
    assert name in check(tmp_path / "a.csv").sensors


def test_a_first_accent_may_come_late(tmp_path):
    (tmp_path / "a.csv").write_bytes(b"unit,site\n" + b"1,Berlin\n" * 600_000 + "2,Köln Südbrücke\n".encode("cp1252"))
    assert read_table(tmp_path / "a.csv").text("site").iloc[-1] == "Köln Südbrücke"


def test_ids_from_a_database_keep_every_digit(tmp_path):
    ids = [10000123456, 2**60 + 1, 2**60 + 2, None]
    with sqlite3.connect(tmp_path / "a.db") as database:
        database.execute("create table log (unit bigint, day int)")
        database.executemany("insert into log values (?, 1)", [(one,) for one in ids])
    database.close()
    table = read_table(Query("log", f"sqlite:///{tmp_path}/a.db", "select * from log"))
    assert table.text("unit").tolist() == [*map(str, ids[:3]), ""]
    assert _exact([Decimal("10000123456.00"), None, Decimal(2**60 + 1)]).tolist() == [ids[0], pd.NA, ids[1]]
    assert read_table(pd.DataFrame({"unit": [10000123456, np.nan], "day": 1})).text("unit")[0] == "10000123456"


@pytest.mark.parametrize(("offset", "value", "cause"), [(8, 1, "has a password"), (10, 9, "packed in a way")])
def test_an_archive_that_cannot_be_opened_gets_a_message(tmp_path, offset, value, cause):
    with zipfile.ZipFile(tmp_path / "a.zip", "w") as archive:
        archive.write("base.csv")
    content = bytearray((tmp_path / "a.zip").read_bytes())
    content[content.rindex(b"PK\x01\x02") + offset] = value
    (tmp_path / "a.zip").write_bytes(content)
    with pytest.raises(InputError, match=cause):
        check(tmp_path / "a.zip")


def test_a_wild_date_cell_and_a_malformed_url_get_a_message(tmp_path):
    book = openpyxl.Workbook()
    for row in (["pump", "date", "vibration", "failed"], ["P1", -3.4e38, 1, 0], ["P1", 45000, 2, 1]):
        book.active.append(row)
    book.active["B2"].number_format = book.active["B3"].number_format = "yyyy-mm-dd"
    book.save(tmp_path / "a.xlsx")
    with pytest.raises(InputError, match="date"):
        check(tmp_path / "a.xlsx")
    for url in ("postgresql://me@localhost:port/plant", "no url"):
        with pytest.raises(InputError, match="its url is malformed"):
            check(Query("data", url, "select 1"))


def test_an_error_code_is_never_trained_on():
    frame = pd.read_csv("base.csv")
    frame.loc[::40, "temperature"] = -9999
    assert "--missing=-9999" in asked(frame)["error-code"]
    assert np.nanmin(load(frame, missing=["-9999"]).train.readings) > 0
    assert load(frame, trust=["temperature"]).train.readings.min() == -9999


def test_a_flag_is_inverted_by_its_name_only_if_the_readings_agree():
    frame = pd.read_csv("base.csv")
    failed = frame.pop("failed").groupby(frame["pump"]).transform("max")
    assert lives(frame.assign(censored=1 - failed), event="censored") == A
    assert "--event-means" in asked(frame.assign(censored=failed), event="censored")["event-inverted"]
    assert lives(frame.assign(censored=failed), event="censored", event_means="failed") == A


def test_row_numbers_and_a_noisy_countdown_are_no_sensors():
    frame = pd.read_csv("base.csv")
    assert check(frame.assign(row=np.arange(len(frame)))).sensors == ("temperature", "vibration")
    left = frame.groupby("pump").cumcount(ascending=False) + np.random.default_rng(0).normal(0, 3, len(frame))
    assert list(check(frame.assign(estimate=left)).leaks) == ["estimate"]


def test_rows_that_disagree_are_not_averaged_unasked():
    frame = pd.read_csv("base.csv")
    row = frame.iloc[[10]]
    frame = pd.concat([frame, row.assign(vibration=900.5), row.assign(temperature=np.nan)])
    assert "--duplicates last" in asked(frame)["rows-disagree"]
    assert np.array_equal(load(frame, duplicates="last").train.readings, load("base.csv").train.readings)
    assert load(frame, duplicates="mean").train.readings[10, 1] == pytest.approx(
        (900.5 + 2 * row["vibration"].item()) / 3
    )


def test_a_meter_that_starts_again_with_the_readings_is_asked_about():
    frame = pd.read_csv("repeated-failures.csv")
    life = frame.groupby("equipment")["failure"].shift(fill_value=0).groupby(frame["equipment"]).cumsum()
    frame["run_hours"] = 24 * frame.groupby(["equipment", life]).cumcount()
    assert check(frame, time="date", age="run_hours").failed == 20
    assert (
        "--events" in asked(frame.drop(columns="failure"), time="date", age="run_hours", all_failed=True)["meter-falls"]
    )


def test_a_meter_that_starts_again_with_no_dates_is_asked_about():
    frame = pd.read_csv("meter-replaced.csv").drop(columns="date")
    assert "--order-by" in asked(frame)["time-restarts"]
    assert lives(frame, order_by="(rows)") == (16, 12, 760, 1020, 1320)


def test_a_new_meter_may_read_higher():
    frame = pd.read_csv("meter-ok.csv")
    frame.loc[(frame["pump"] == "P12") & (frame["operating_hours"] > 500), "operating_hours"] += 20_000
    assert lives(frame) == (16, 12, 760, 1020, 1320)
    assert lives(frame, time="date", age="operating_hours") == A


def test_the_hours_run_each_day_are_not_the_time():
    frame = pd.read_csv("base.csv")
    assert lives(frame.assign(operating_hours=np.random.default_rng(0).uniform(8, 24, len(frame)))) == A


@pytest.mark.parametrize(
    ("column", "done", "undone"),
    [("status", "Closed", "Entered in error"), ("Phase", "Completed", "Cancelled"), ("cancelled", "N", "Y")],
)
def test_a_cancelled_order_is_no_failure_under_any_heading(column, done, undone):
    log = pd.read_csv("failures.csv").assign(type="corrective", **{column: done})
    log.loc[len(log)] = 10004100, "2024-01-20", "corrective", undone
    assert lives("readings.csv", events=log) == B


def test_a_countdown_label_is_not_taken_for_an_outage():
    frame = pd.read_csv("base.csv")
    soon = frame.groupby("pump")["failed"].transform("max") * (frame.groupby("pump").cumcount(ascending=False) < 10)
    assert lives(frame.assign(failed=soon)) == A

    frame = pd.read_csv("repeated-failures.csv")
    frame["failure"] = frame["failure"][::-1].rolling(7, min_periods=1).max().astype(int)
    assert "--event-marks" in asked(frame)["flag-runs"]
    assert lives(frame, event_marks="countdown") == B


def test_a_log_that_stops_long_before_the_readings_is_asked_about():
    days = np.arange(600)
    frame = pd.DataFrame(
        [(unit, day, np.sin(unit + day)) for unit in range(10) for day in days], columns=["unit", "day", "x"]
    )
    frame["date"] = pd.Timestamp("2020-01-01") + pd.to_timedelta(frame.pop("day"), "D")
    log = frame[(frame.index % 600 + 4 * frame["unit"]) % 50 == 49][["unit", "date"]]
    assert check(frame, failures=log).failed == len(log)
    assert "Export them again" in asked(frame, failures=log[log["date"] < "2020-09-01"])["log-stops"]


def test_the_audit_tells_machines_from_lives():
    audit = check("readings.csv", failures="failures.csv")
    assert "10 machines, with 30 lives (20 failed" in audit.summary()[0] and audit.machines == 10
    assert audit.mtbf == pytest.approx((1050 - 30) / 20) and audit.availability is None
    assert "16 units (12 failed" in check("base.csv").summary()[0]
