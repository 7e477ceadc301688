"""A table that is read in blocks, through Parquet and by partitions, is the table that is read whole."""

import numpy as np
import pandas as pd
import plant
import pytest
from support import as_table, dated

import rulfront
from rulfront.datasets.simulators import simulate
from rulfront.ingest import readings, store
from rulfront.ingest.inference import description, excerpt
from rulfront.tables import limits, text

ROWS = as_table(simulate(14))


def in_small_pieces(monkeypatch):
    monkeypatch.setattr(text, "MAX_ROW_BYTES", 2**13)
    monkeypatch.setattr(limits, "BLOCK_BYTES", 2**14)
    monkeypatch.setattr(excerpt, "WHOLE_BYTES", 2**16)
    monkeypatch.setattr(readings, "HELD_BYTES", 2**15)
    monkeypatch.setattr(store, "PARTITION_CELLS", 8000)


def with_states():
    rows = ROWS.astype(object)
    rows.iloc[[5, 1500, -40], -2] = "Scan Timeout"
    return pd.concat([rows, rows.iloc[[7, 2000]]]), {}


def european():
    """Its first blocks could be month/day."""
    rows = dated(simulate(14)).sort_values("date", kind="stable")
    rows["date"] = pd.Timestamp("2024-03-01") + (pd.to_datetime(rows["date"]) - pd.to_datetime(rows["date"]).min()) / 8
    return rows.assign(date=rows["date"].dt.strftime("%d.%m.%Y %H:%M")), {"age": "hours", "time": "date"}


def long_with_a_rare_tag():
    rows = ROWS.assign(rare=np.where((ROWS["unit"] == ROWS["unit"].iloc[-1]) & (ROWS["cycle"] == 70), 1.5, np.nan))
    return rows.melt(["unit", "cycle"], var_name="tag").dropna().sort_values("cycle", kind="stable"), {
        "event": "failed"
    }


def respelled():
    names = "Pump " + ROWS["unit"].astype(str)
    return ROWS.assign(unit=names.mask(ROWS["cycle"] > 150, names.str.upper())), {}


def restarting():
    return ROWS.drop(columns=["unit", "failed"]), {"all_failed": True}


def with_a_limit():
    rows = ROWS[["unit", "cycle"]].assign(wear=ROWS["cycle"] / (1.2 + ROWS["unit"].astype(int) / 10))
    return rows.assign(heat=ROWS["sensor_1"], flow=ROWS["sensor_2"]).round(3), {"fails_when": "wear>90"}


def with_logs():
    tables, _ = plant.plant(machines=25)
    return tables.pop("data"), tables | {"by_component": True}


@pytest.mark.parametrize(
    "case", [with_states, european, long_with_a_rare_tag, respelled, restarting, with_a_limit, with_logs]
)
def test_the_fleet_its_description_and_its_list_do_not_depend_on_the_pieces(case, tmp_path, monkeypatch):
    (rows, options), file = case(), tmp_path / "rows.csv"
    rows.to_csv(file, index=False, **({"sep": ";", "decimal": ","} if case is european else {}))
    whole = rulfront.load(file, **options)
    model = rulfront.select(rulfront.run(whole, tmp_path / "study", methods=["trees"], seeds=1, workers=0, quiet=True))
    logs = {name: table for name, table in options.items() if isinstance(table, pd.DataFrame)}
    expected = model.predict(file, **logs)

    in_small_pieces(monkeypatch)
    saved, save = [], store.Segment.saved
    monkeypatch.setattr(store.Segment, "saved", lambda *given: saved.append(given) or save(*given))
    pieces, found = rulfront.load(file, **options), model.predict(file, **logs)
    assert len(saved) > 3
    assert (pieces.train.digest(), pieces.layout, pieces.rows) == (whole.train.digest(), whole.layout, whole.rows)
    assert sorted(map(str, pieces.noticed)) == sorted(map(str, whole.noticed))
    pd.testing.assert_frame_equal(found, expected, atol=1e-3)
    assert sorted(found.attrs["notices"]) == sorted(expected.attrs["notices"])


def test_a_bad_cell_in_a_late_block_is_named_by_its_line(tmp_path, monkeypatch):
    rows = ROWS.astype(object)
    rows.loc[2500, "sensor_2"] = "12abc"
    rows.to_csv(tmp_path / "rows.csv", index=False)
    in_small_pieces(monkeypatch)
    with pytest.raises(rulfront.InputError, match="line 2502, column 'sensor_2': '12abc'"):
        rulfront.load(tmp_path / "rows.csv")


def test_a_fleet_with_more_steps_than_training_takes_is_averaged_to_fit(monkeypatch):
    monkeypatch.setattr(description, "MAX_STEPS", 2000)
    data = rulfront.load(ROWS)
    assert 300 < len(data.train.age) < 1000 and data.train.ends.tolist() == simulate(14).ends.tolist()
    assert "averaged" in " ".join(data.notices)
