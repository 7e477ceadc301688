"""A known plant, written in random layouts and read back."""

import gzip
import lzma
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from plant import lives_of, plant

from rulfront import InputError, load

TABLES, LIVES = plant(4)
CLEAN = load(**TABLES, by_component=True).train
DATES = ["%Y-%m-%d %H:%M:%S", "%d.%m.%Y %H:%M", "%m/%d/%y %I:%M %p", "%Y-%m-%dT%H:%M", "%d %b %Y %H:%M"]
STYLES = st.fixed_dictionaries(
    {
        "separator": st.sampled_from([",", ";", "\t", "|"]),
        "encoding": st.sampled_from(["utf-8", "utf-8-sig", "utf-16", "cp1252"]),
        "ending": st.sampled_from([".csv", ".csv.gz", ".csv.bz2", ".csv.xz", ".csv.zip", ".parquet", ".xlsx"]),
        "dates": st.sampled_from(DATES),
        "names": st.sampled_from([str, str.upper, str.title]),
        "shuffle": st.integers(0, 9),
    }
)


def write(table, stem, style):
    table = table.sample(frac=1, random_state=style["shuffle"]).sample(frac=1, axis=1, random_state=style["shuffle"])
    path = stem.with_name(stem.name + style["ending"])
    table = table.rename(
        columns={name: style["names"](name) for name in ("machine", "datetime", "part", "tag", "value")}
    )
    if style["ending"] == ".parquet":
        table.to_parquet(path)
    elif style["ending"] == ".xlsx":
        table.to_excel(path, index=False, startrow=style["shuffle"] % 3)
    else:
        how = {"sep": style["separator"], "decimal": "," if style["separator"] == ";" else "."}
        # pandas leaves the byte-order mark out of some compressed files.
        encoding = style["encoding"] if style["ending"] == ".csv" else "utf-8"
        table.to_csv(path, index=False, encoding=encoding, date_format=style["dates"], **how)
    return path


@settings(max_examples=20)
@given(st.lists(STYLES, min_size=5, max_size=5), st.booleans(), st.booleans(), st.booleans())
def test_any_layout_gives_the_same_fleet(styles, long, in_files, stripped_zeros):
    tables = dict(TABLES)
    if long:
        tables["data"] = tables["data"].melt(["machine", "datetime"], var_name="tag")
    if stripped_zeros:
        tables |= {name: tables[name].astype({"machine": int}) for name in ("failures", "assets", "alarms")}
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        files = {
            name: write(table, folder / name, style)
            for (name, table), style in zip(tables.items(), styles, strict=True)
        }
        if in_files:
            (folder / "parts").mkdir()
            for machine, rows in tables["data"].groupby("machine"):
                write(rows.drop(columns="machine"), folder / "parts" / machine, styles[0])
            files["data"] = folder / "parts"
        fleet = load(**files, by_component=True).train
    assert lives_of(fleet) == LIVES and (fleet.sensors, fleet.settings) == (CLEAN.sensors, CLEAN.settings)
    for part in ("readings", "settings"):
        np.testing.assert_array_equal(fleet.stacked(part), CLEAN.stacked(part))


@settings(max_examples=15)
@given(st.integers(0, 1000), st.integers(2, 4))
def test_tags_that_are_read_at_different_times_and_rates_share_rows(seed, slower):
    rng, wide = np.random.default_rng(seed), TABLES["data"].assign(heat=lambda rows: 2 * rows["pressure"])
    wide.loc[wide.index % slower > 0, "heat"] = np.nan
    long = wide.melt(["machine", "datetime"], var_name="tag").dropna()
    delay = long["tag"].map({"vibration": 0, "pressure": 600, "heat": 7200}) + rng.uniform(-50, 50, len(long))
    long["datetime"] += pd.to_timedelta(delay.round(), unit="s")
    found, expected = (load(table, all_failed=True, settings=[]).train for table in (long, wide))
    np.testing.assert_array_equal(found.stacked("readings"), expected.stacked("readings"))


def test_a_pattern_of_monthly_files_and_a_message_that_names_the_file(tmp_path):
    for month, rows in TABLES["data"].groupby(TABLES["data"]["datetime"].dt.month):
        rows.to_csv(tmp_path / f"readings-{month}.csv", index=False)
    TABLES["assets"].to_csv(tmp_path / "assets.csv", index=False)
    assert lives_of(load(**TABLES | {"data": tmp_path / "readings-*.csv"}, by_component=True).train) == LIVES
    with pytest.raises(InputError, match=r"assets\.csv: its columns are not those of"):
        load(tmp_path, all_failed=True)
    (tmp_path / "readings-9.csv").write_text("machine,datetime,vibration,pressure\n001,soon,1,2\n")
    with pytest.raises(InputError, match=r"readings-9\.csv, line 2"):
        load(tmp_path / "readings-*.csv", all_failed=True)


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("t.csv", gzip.compress(b"unit,cycle,x\n1,1,1\n"), "it is compressed"),
        ("t.csv.gz", gzip.compress(b"unit,cycle,x\n1,1,1\n" * 50)[:-20], "cut short"),
        ("t.csv.xz", lzma.compress(b"unit,cycle,x\n1,1,1\n")[:-20], "cut short"),
        ("t.zip", b"unit,cycle,x\n", "damaged"),
    ],
    ids=range(4),
)
def test_a_compressed_file_that_cannot_be_read_is_named_as_such(tmp_path, name, content, message):
    (tmp_path / name).write_bytes(content)
    with pytest.raises(InputError, match=message):
        load(tmp_path / name)
