"""N-CMAPSS by flight: the model that `select` picks on the development engines, scored on the test engines.

Usage: python benchmarks/ncmapss.py DATA FOLDER

DATA holds ncmapss/flights.parquet. The studies are kept in FOLDER, and resume from there.
"""

import sys
from pathlib import Path

import numpy as np
import pandas as pd
from common import table

import rulfront

SUBSETS = ("DS01", "DS02", "DS03", "DS05")


def weighted_rmse(true, predicted, weight):
    return float(np.sqrt(np.average((predicted - true) ** 2, weights=weight)))


def age_alone(flights):
    """The development engines' mean life, less the age."""
    dev, test = (flights[flights["split"] == split] for split in ("dev", "test"))
    life = dev.groupby("unit")["cycle"].max().mean()
    return weighted_rmse(test["RUL"], np.maximum(life - test["cycle"], 0), test["samples"])


def selected(file, subset, folder):
    data = f"ncmapss:{file}:{subset}"
    model = rulfront.select(rulfront.run(data, folder / subset, refit=True, workers=0, quiet=True))
    card, scored = model.to_dict(), rulfront.score(model, data)
    rmse = weighted_rmse(scored["rul_true"], scored["rul_pred"], scored["weight"])
    by_engine = [weighted_rmse(own["rul_true"], own["rul_pred"], own["weight"]) for _, own in scored.groupby("unit")]
    age = age_alone(pd.read_parquet(file).query("subset == @subset"))
    engines = f"{min(by_engine):.2f} to {max(by_engine):.2f} ({len(by_engine)})"
    return [subset, card["method"], card["validation"]["rmse"], rmse, engines, age, rmse / age]


if __name__ == "__main__":
    file, folder = Path(sys.argv[1]) / "ncmapss" / "flights.parquet", Path(sys.argv[2])
    rows = [selected(file, subset, folder) for subset in SUBSETS]
    rows.append(["Geometric mean", "", "", "", "", "", float(np.exp(np.log([row[-1] for row in rows]).mean()))])
    header = ["Subset", "Selected", "Validation RMSE", "Test RMSE", "By test engine", "Age alone", "Of age"]
    table("N-CMAPSS", header, rows)
