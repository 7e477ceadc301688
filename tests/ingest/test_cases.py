"""Ordinary tables that can be misread in silence, or refused for the wrong reason. The files are synthetic."""

import uuid
from operator import attrgetter
from pathlib import Path

import numpy as np
import openpyxl
import pandas as pd
import pyarrow as pa
import pyarrow.parquet
import pytest
from support import as_table, current_fleet

from rulfront import InputError, check, load, run, select
from rulfront.datasets.simulators import simulate
from rulfront.notices import OpenQuestions
from rulfront.tables.read import read_table

CASES = Path(__file__).parent.parent / "fixtures" / "cases"
CLEAN = as_table(simulate(6))[["unit", "cycle", "sensor_1", "sensor_2", "failed"]]
LIMIT = {"fails_when": "QD<0.88"}


def said(audit):
    return " ".join([*audit.notices, *audit.warnings])


def asked(data, **options):
    with pytest.raises(OpenQuestions) as caught:
        check(data, **options)
    return str(caught.value)


def warned(audit):
    return " ".join(audit.warnings)


def test_a_meter_of_each_units_own_is_its_age():
    assert check(CASES / "power-on-hours.csv", time="smart_9_raw").lifetimes == pytest.approx(
        (18077, 31948, 39682), abs=1
    )


def test_a_flag_decides_beside_a_rul_that_counts_down_to_the_end_of_the_record():
    audit = check(CASES / "rul-and-flag.csv")
    assert (audit.failed, audit.censored, audit.sensors) == (10, 6, ("temp", "vib"))
    assert "'RUL' and 'failed' disagree" in warned(audit)
    assert check(CASES / "rul-and-flag.csv", ignore=["failed"]).failed == 16


def test_f_is_a_failure_unless_it_stands_beside_t():
    audit = check(CASES / "status-f.csv", event="status")
    assert (audit.failed, audit.censored) == (10, 6) and "'f' as a failure (10)" in said(audit)
    assert check(CLEAN.assign(failed=np.where(CLEAN["failed"] & (CLEAN["unit"] < "3"), "T", "F"))).failed == 2
    with pytest.raises(InputError, match="--event-words 'f=KIND'"):
        check(CLEAN.assign(failed="F"))


@pytest.mark.parametrize("name", ["censored", "is_running"])
@pytest.mark.parametrize("where", ["every row", "last row", "until it fails"])
def test_a_column_named_for_the_opposite_of_failed(name, where):
    running, last = CLEAN["unit"] > "2", CLEAN["failed"] == 1
    flags = {"every row": running, "last row": running & last, "until it fails": running | ~last}[where]
    table = CLEAN.drop(columns="failed").assign(**{name: flags.astype(int)})
    assert load(table, event=name).train.failed.tolist() == [True] * 2 + [False] * 4
    assert "has not failed" in said(check(table, event=name))


def test_a_long_table():
    fleet = load(CASES / "long.csv").train
    assert fleet.sensors == ("temp", "vib") and fleet.lengths.sum() == 472 and fleet.failed.sum() == 8
    assert fleet.units[0].readings[0] == pytest.approx([59.8, 2.27])
    unusual = pd.read_csv(CASES / "long.csv").rename(columns={"tag": "Messstelle", "value": "Wert"})
    assert "--tag 'Messstelle' --value 'Wert'" in asked(unusual)
    with pytest.raises(InputError, match="--tag 'Messstelle'"):
        check(unusual.assign(timestamp=unusual["timestamp"].str[:10]))


@pytest.mark.parametrize("log", ["orders-inspections.csv", "orders-words.csv"])
def test_an_inspection_ends_no_life(log):
    audit = check(CASES / "telemetry.csv", events=CASES / log)
    assert (audit.units, audit.failed, audit.lifetimes[1]) == (24, 16, 35.5) and "as a failure (16)" in said(audit)


def test_each_word_is_shown_as_read_and_can_be_mapped():
    options = {"events": CASES / "orders-inspections.csv"}
    assert "'scheduled inspection' as no end of life (24)" in said(check(CASES / "telemetry.csv", **options))
    assert check(CASES / "telemetry.csv", **options, event_words="Preventive Lubrication=replacement").units > 40


def test_a_dip_ends_no_life():
    audit = check(CASES / "dip.csv", **LIMIT)
    assert audit.lifetimes[1] == 106.5 and "b1c0, b1c2, b2c7 and b2c9 jumped" in warned(audit)
    assert check(CASES / "dip.csv", **LIMIT, count_dips=True).lifetimes[0] == 20


def test_a_jump_far_past_the_limit_on_the_last_row_is_doubted():
    table = pd.read_csv(CASES / "dip.csv").query("cell != 'b1c0' or cycle <= 20")
    assert "b1c0 jumped far past" in warned(check(table, **LIMIT))


def test_a_first_row_of_zeros_drops_no_unit():
    audit = check(CASES / "first-row-zero.csv", **LIMIT)
    assert (audit.failed, audit.lifetimes[1]) == (12, 106.5)


def test_records_that_stop_at_the_limit_are_named():
    assert "8 records end within 1% of the limit" in asked(CASES / "stopped-at-limit.csv", **LIMIT)
    assert check(CASES / "stopped-at-limit.csv", **LIMIT, confirm="stopped-at-limit").censored >= 8


def test_an_error_code_is_named_and_can_be_cleared():
    assert "16% of 'temp' is -9999" in asked(CASES / "error-code.csv")
    cleared = load(CASES / "error-code.csv", missing="-9999")
    assert np.nanmin(cleared.train.stacked("readings")) > 0 and "-9999" not in warned(check(cleared))
    assert np.nanmin(current_fleet(CASES / "error-code.csv", cleared.layout).fleet.stacked("readings")) > 0


def test_a_historians_states_are_missing_and_counted():
    dataset = load(CASES / "states.csv")
    assert np.isnan(dataset.train.stacked("readings")).sum() == 40
    assert "40 cells" in dataset.warnings[0] and "Scan Timeout" in dataset.warnings[0]


def test_a_header_of_numbers_is_no_unit():
    assert check(CASES / "numbered-header.csv", all_failed=True).units == 6


@pytest.mark.parametrize(("name", "units"), [("id-case.csv", 1), ("id-space.csv", 12)])
def test_two_spellings_of_an_id_are_one_unit(name, units):
    audit = check(CASES / name)
    assert audit.units == units and "taken for one unit" in warned(audit)


def test_two_spellings_that_run_side_by_side_are_two_units():
    audit = check(CLEAN.assign(unit=CLEAN["unit"].replace({"1": "a", "2": "A"})))
    assert audit.units == 6 and "kept apart" in warned(audit)


def test_points_that_group_thousands_and_commas_with_three_decimals(tmp_path):
    assert 700 < load(CASES / "thousands-dot.csv").train.stacked("readings")[:, 0].min() < 1000
    assert load(CASES / "three-decimals.csv").train.units[0].readings[0] == pytest.approx([10.02, 20.6, 30.369])
    (tmp_path / "t.csv").write_text((CASES / "thousands-dot.csv").read_text().replace(";", ","))
    with pytest.raises(InputError, match="--decimal"):
        load(tmp_path / "t.csv")
    assert load(tmp_path / "t.csv", decimal="comma").train.stacked("readings")[:, 0].min() > 700


def test_the_year_99_comes_before_the_year_00():
    assert 35 < check(CASES / "two-digit-year.csv").lifetimes[1] < 45


def test_small_changes_far_from_zero_are_kept():
    dataset = load(CASES / "large-offset.csv")
    offsets = np.array([dataset.layout.offsets[name] for name in dataset.train.sensors])
    assert dataset.train.units[0].readings[0] + offsets - 1e9 == pytest.approx([10.02, 20.6, 30.369], abs=1e-4)
    assert "never change" not in warned(check(dataset))


def test_a_counter_that_restarts_parts_the_units_where_no_column_does():
    audit = check(CASES / "no-id.csv")
    assert (audit.units, audit.failed) == (6, 6) and "wherever 'Cycle_Index' falls" in warned(audit)
    with pytest.raises(InputError, match="which column identifies the unit"):
        check(CLEAN.rename(columns={"unit": "Anlage"}))


@pytest.mark.parametrize("ending", [{"all_failed": True}, {"fails_when": "Discharge_Capacity (Ah)<0.9"}])
def test_several_rows_a_cycle_are_named_as_the_cause(ending):
    with pytest.raises(InputError, match=r"about 5 rows for each 'Cycle_Index'.*--time 'Test_Time \(s\)'"):
        check(CASES / "cycler.csv", **ending)


def test_units_with_one_row_are_refused_before_training(tmp_path):
    with pytest.raises(InputError, match="no histories"):
        check(CASES / "one-row-units.csv")
    with pytest.raises(InputError, match="no histories"):
        run(CASES / "one-row-units.csv", tmp_path / "s", unit="UDI", time="Tool wear [min]", event="Machine failure")
    assert not (tmp_path / "s").exists()


def test_zone_names_are_read_across_a_change_of_the_clocks():
    dataset = load(CASES / "zone-names.csv")
    assert np.diff(dataset.train.units[0].age) == pytest.approx(1)
    assert dataset.layout.shown_time(np.array([dataset.train.units[0].origin]))[0] == "2024-10-26 03:00:00+00:00"
    with pytest.raises(InputError, match="zone's name is not clear"):
        read_table(pd.DataFrame({"at": ["2024-01-01 10:00 IST"]})).days("at", None)


def test_columns_of_no_use_do_not_stand_in_the_way(tmp_path):
    odd = CLEAN.assign(
        until="9999-12-31", band=pd.cut(CLEAN["sensor_1"], 3), sensor_2=CLEAN["sensor_2"].astype("Sparse")
    )
    assert load(odd, settings=[]).train.digest() == load(CLEAN, settings=[]).train.digest()
    ids = pa.array([uuid.UUID(int=int(unit)).bytes for unit in CLEAN["unit"]], pa.uuid())
    table = pa.Table.from_pandas(CLEAN).set_column(0, "unit", ids).append_column("notes", pa.array([[1, 2]] * len(ids)))
    pyarrow.parquet.write_table(table, tmp_path / "t.parquet")
    assert load(tmp_path / "t.parquet").train.units[0].id == str(uuid.UUID(int=1))


def test_a_workbook_with_a_hidden_sheet_durations_and_serial_dates(tmp_path):
    book = openpyxl.Workbook()
    book.active.append(["old", "notes"])
    book.active.sheet_state, sheet = "hidden", book.create_sheet("Readings")
    sheet.append(["unit", "date", "runtime", "x", "failed"])
    for unit, cycle, x, _, failed in CLEAN.itertuples(index=False):
        sheet.append([unit, 45292 + cycle, pd.Timedelta(hours=12 * cycle).to_pytimedelta(), x, failed])
    book.active = 1
    book.save(tmp_path / "t.xlsx")
    dataset = load(tmp_path / "t.xlsx", age="runtime")
    assert dataset.train.ends == pytest.approx(load(CLEAN).train.ends) and dataset.layout.age_pace == 0.5
    assert dataset.layout.shown_time(np.array([dataset.train.units[0].origin]))[0] == "2024-01-01"


def test_a_stray_cell_is_named_before_the_sheet_is_loaded(tmp_path):
    with pytest.raises(InputError, match="XFD5000"):
        check(CASES / "stray-cell.xlsx")
    book = openpyxl.Workbook()
    book.active["A1"], book.active["ZZ1000000"] = "unit", "x"
    book.save(tmp_path / "t.xlsx")
    with pytest.raises(InputError, match="ZZ1000000"):
        check(tmp_path / "t.xlsx")


def test_the_order_of_dates_in_training_is_applied_to_another_table_with_a_notice():
    def dated(table):
        return table.assign(
            cycle=(pd.Timestamp("2024-01-01") + pd.to_timedelta(table["cycle"], "D")).dt.strftime("%d/%m/%Y")
        )

    layout, extract = load(dated(CLEAN)).layout, dated(CLEAN.query("cycle < 5"))
    fleet, notices = attrgetter("fleet", "notices")(current_fleet(extract, layout))
    assert np.diff(fleet.units[0].age) == pytest.approx(1) and "read as day/month" in " ".join(map(str, notices))
    fleet, notices = attrgetter("fleet", "notices")(current_fleet(extract, layout, day_first=False))
    assert np.diff(fleet.units[0].age).min() > 27 and not notices


def test_a_model_column_is_a_condition_even_where_only_pairs_share_it():
    dataset = load(CLEAN.assign(model="m" + ((CLEAN["unit"].astype(int) + 1) // 2).astype(str)))
    assert dataset.layout.categories == {"model": ("m1", "m2", "m3")}


def test_cells_with_short_lives_under_harsh_tests_are_not_said_to_start_in_mid_life(shared):
    assert "mid-life" not in warned(check(shared / "real" / "battery_tju.parquet"))


def test_a_benchmarks_own_test_units_are_not_far_outside_training(shared, tmp_path):
    study = run("cmapss:FD002", tmp_path, methods=["age"], seeds=1, workers=0, quiet=True)
    model, fleet = select(study), load("cmapss:FD002").test
    assert model.predict(fleet)["warnings"].str.contains("far outside").sum() <= 2
    fleet.units[0].readings[:, 1] /= 1.8
    assert "far outside" in model.predict(fleet.take([0]))["warnings"][0]
