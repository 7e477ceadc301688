import h5py
import numpy as np
import pandas as pd
import pytest

import rulfront
from rulfront.datasets import ncmapss_samples

COLUMNS = {
    "A": ["unit", "cycle", "Fc", "hs"],
    "W": ["alt", "Mach", "TRA", "T2"],
    "X_s": ["T24", "T30", "T48", "T50", "P15", "P2", "P21", "P24", "Ps30", "P40", "P50", "Nf", "Nc", "Wf"],
}


def write(path, parts):
    with h5py.File(path, "w") as file:
        for name, columns in COLUMNS.items():
            file[f"{name}_var"] = np.array(columns, "S")
            for part, frame in parts.items():
                file[f"{name}_{part}"] = frame[columns].to_numpy(float)
        for part, frame in parts.items():
            file[f"Y_{part}"] = frame[["RUL"]].to_numpy("int64")
    return f"ncmapss:{path}"


def flights(units, rng):
    """Sensors are a steep function of an envelope that differs by flight, plus wear from flight 20 on."""
    frame = pd.DataFrame(
        [(u, c, 3, 1, 40 - c) for u in units for c in range(1, 41) for _ in range(25)], columns=[*COLUMNS["A"], "RUL"]
    )
    w = rng.uniform(0, 1, (len(frame), 4)) + np.repeat(rng.uniform(0, 1, (len(frame) // 25, 4)), 25, axis=0)
    frame[COLUMNS["W"]] = w
    frame[COLUMNS["X_s"]] = np.tile(
        100 * w[:, :1] * w[:, 1:2] + 30 * w[:, 2:3] ** 3 + np.maximum(frame[["cycle"]] - 20, 0), 14
    )
    return frame


def test_the_envelope_is_removed_whatever_the_chunks(tmp_path, monkeypatch):
    rng = np.random.default_rng(0)
    data = write(tmp_path / "f.h5", {"dev": flights([2, 5, 10], rng), "test": flights([11], rng)})
    whole = rulfront.load(data)
    monkeypatch.setattr(ncmapss_samples, "_CHUNK", 333)
    chunked = rulfront.load(data)
    np.testing.assert_allclose(chunked.train.stacked("readings"), whole.train.stacked("readings"), atol=1e-4)
    np.testing.assert_allclose(whole.test.units[0].readings[:, 0], np.maximum(np.arange(1, 41) - 20, 0), atol=0.1)
    assert whole.test_rul.tolist() == list(range(39, -1, -1)) and whole.train.sensors == tuple(COLUMNS["X_s"])


def by_flight(parts):
    """The table that sums up each flight, with a second subset beside it."""
    samples = pd.concat(frame.assign(split=split) for split, frame in parts.items())
    groups = samples.groupby(["split", "unit", "cycle", "RUL"])
    table = groups[[*COLUMNS["W"], *COLUMNS["X_s"]]].agg(["mean", "std", "min", "max"])
    table = table.set_axis(table.columns.map("_".join), axis=1).assign(samples=groups.size()).reset_index()
    return pd.concat([table.assign(subset="DS02"), table.query("unit != 5").assign(subset="DS05")])


def test_the_samples_and_the_table_by_flight_end_in_one_protocol(tmp_path):
    rng = np.random.default_rng(0)
    parts = {"dev": flights([2, 5, 10], rng), "test": flights([11, 14], rng).sample(frac=0.7, random_state=0)}
    parts["test"] = parts["test"].sort_index()
    by_flight(parts).sample(frac=1, random_state=0).to_csv(tmp_path / "flights.csv", index=False, sep=";")
    sources = write(tmp_path / "N-CMAPSS_DS02-006.h5", parts), f"ncmapss:{tmp_path / 'flights.csv'}:ds02"
    for number, source in enumerate(sources):
        study = rulfront.run(source, tmp_path / str(number), methods=["age"], seeds=1, workers=0, quiet=True)
        forecasts = study.predictions().astype({"unit": int}).rename(columns={"time": "cycle"})
        each_sample = parts["test"].merge(forecasts, on=["unit", "cycle"])
        expected = rulfront.rmse(each_sample["RUL"], each_sample["rul_pred"])
        assert len(each_sample) == len(parts["test"]) and each_sample["rul_pred"].max() > 35
        assert rulfront.analyse(study).table()["rmse"].item() == pytest.approx(expected, rel=1e-5)
        placed = rulfront.place(study, against="published")
        assert placed.on_front is None and placed.rmse_only["GRACE"] == 6.35
        assert [w.partition(": ")[2] for w in placed.warnings if w.startswith("Protocols differ")] == [
            "the unit count is 2 for your model but 3 for the reference."
        ]
    assert "Protocols differ" in " ".join(rulfront.place(rmse=5, against="published", dataset="DS02", cap=65).warnings)
    with pytest.raises(rulfront.InputError, match="holds DS02 and DS05"):
        rulfront.load(f"ncmapss:{tmp_path / 'flights.csv'}")


def test_a_file_that_is_not_ncmapss(tmp_path):
    h5py.File(tmp_path / "f.h5", "w").close()
    with pytest.raises(rulfront.InputError, match="cannot be read as N-CMAPSS"):
        rulfront.load(f"ncmapss:{tmp_path / 'f.h5'}")


def test_the_real_sample_runs_to_a_work_list(shared, tmp_path):
    data = write(
        tmp_path / "DS02.h5", {p: pd.read_csv(shared / "ncmapss-sample" / f"ds02_{p}.csv") for p in ("dev", "test")}
    )
    assert rulfront.load(data).train.ends.tolist() == [75, 89, 82, 63, 71, 66]
    study = rulfront.run(data, tmp_path / "study", methods=["baseline"], epochs=2, workers=0, quiet=True)
    assert sorted(rulfront.select(study).predict(data)["unit"]) == ["11", "14", "15"]
