"""Forecasts from a limit alone: measured fleets, cut at half their lives, before any failure.

python benchmarks/limits.py DATA
"""

import sys
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd

import rulfront

FLEETS = {
    "cutters": ("condition/cutters.csv", "flute_1>=165 or flute_2>=165 or flute_3>=165"),
    "alloy cracks": ("real/crack_alloy.csv", "crack_in>=1.6"),
    "lamps": ("real/luminosity.csv", "luminosity<=0.6"),
}


def main(data: Path) -> None:
    for name, (file, limit) in FLEETS.items():
        rows = pd.read_csv(data / file).rename(columns={"tool": "unit", "cut": "time"}).astype({"unit": str})
        rows = rows.drop(columns="failed", errors="ignore")
        life = rows[rows.eval(limit)].groupby("unit")["time"].min()
        # A unit that never failed is cut at half its record.
        half = life.combine_first(rows.groupby("unit")["time"].max()) / 2
        early = rows[rows["time"] <= rows["unit"].map(half)]
        with tempfile.TemporaryDirectory() as folder:
            model = rulfront.select(rulfront.run(early, folder, fails_when=limit, workers=0, quiet=True))
        work = model.predict(early).set_index("unit").loc[life.index]
        left = (life - work["time"]).clip(upper=model.to_dict()["cap"])
        held, ratio = left.between(work["rul_low"], work["rul_high"] * (1 + 1e-9)), work["rul"] / left
        width = np.median((work["rul_high"] - work["rul_low"]) / left)
        print(f"{name}: {held.sum()} of {len(held)} held; forecast over truth {ratio.median():.2f}; width {width:.2f}")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
