"""Time and memory on large simulated inputs. It needs about 4 GB of scratch space."""

import tempfile
from pathlib import Path

import h5py
import numpy as np
import pyarrow as pa
import pyarrow.csv
from common import measure, table

from rulfront.datasets.simulators import simulate


def write_fleet(path, units, length=None):
    """26 columns, as C-MAPSS has: the simulator's, and further noisy copies of its sensors."""
    rng, writer = np.random.default_rng(0), None
    for start in range(0, units, 1000):
        lives = simulate(3 * min(units - start, 1000) if length else min(units - start, 1000), seed=start).units
        lives = [u.until(length) for u in lives if len(u) > length][: min(units - start, 1000)] if length else lives
        readings = np.concatenate([np.c_[u.settings, u.readings, u.readings, u.readings[:, :1]] for u in lives]).astype(
            float
        )
        readings[:, 12:] += rng.normal(size=(len(readings), 11))
        columns = {
            "unit": np.repeat(start + np.arange(len(lives)), [len(u) for u in lives]),
            "cycle": np.concatenate([u.age for u in lives]),
            "failed": np.concatenate([np.full(len(u), int(u.failed)) for u in lives]),
        }
        names = ["setting_1", "setting_2", *(f"sensor_{i}" for i in range(21))]
        part = pa.table(columns | dict(zip(names, readings.round(3).T, strict=True)))
        writer = writer or pyarrow.csv.CSVWriter(path, part.schema)
        writer.write_table(part)
    writer.close()
    return path


def write_ds02(path):
    """Random numbers in the layout, and with the row counts, of N-CMAPSS DS02."""
    rng, widths = np.random.default_rng(0), {"A": 4, "W": 4, "X_s": 14, "X_v": 14, "T": 10, "Y": 1}
    flights = {"dev": {2: 75, 5: 89, 10: 82, 16: 63, 18: 71, 20: 66}, "test": {11: 59, 14: 76, 15: 67}}
    with h5py.File(path, "w") as file:
        file["X_s_var"] = np.array([f"sensor_{i}" for i in range(14)], "S")
        for part, rows in {"dev": 5_263_447, "test": 1_253_743}.items():
            about = np.array([(u, c, 3, 1, n - c) for u, n in flights[part].items() for c in range(1, n + 1)])
            about = about[np.arange(rows) * len(about) // rows]
            known = {"A": about[:, :4].astype(float), "Y": about[:, 4:]}
            for name, width in widths.items():
                file[f"{name}_{part}"] = known[name] if name in known else rng.random((rows, width))
    return path


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        folder, found = Path(scratch), {}
        for units, rows in ((293, "60 thousand"), (2930, "600 thousand")):
            fleet = write_fleet(folder / "fleet.csv", units)
            found[f"`check`, {rows} rows"] = measure("check", fleet)
            run = "run", fleet, "-o", folder / str(units), "--methods", "survival", "--workers", 0
            found[f"`run` of `survival` in one process, {rows} rows"] = measure(*run)
        found["`check`, 6 million rows"] = measure("check", write_fleet(fleet, 29_300))
        found["`check`, a file the size of N-CMAPSS DS02"] = measure(
            "check", f"ncmapss:{write_ds02(folder / 'ds02.h5')}"
        )
    table(
        "Simulated tables of 26 columns",
        ["Command", "Seconds", "Peak GB"],
        [[k, v.seconds, v.memory] for k, v in found.items()],
    )
