"""`baseline` on the book's network: FD001, one seed, 50 epochs. It takes about two hours on one core.

Usage: book.py FOLDER [--publish]

--publish redraws the training curve in the docs.
"""

import sys
from pathlib import Path

import altair as alt
import numpy as np
from common import table

import rulfront
from rulfront.report.figures import to_svg
from rulfront.report.theme import BLUE, inline, themed

EPOCHS = 50


def curve(training_rmse):
    rows = [{"epoch": epoch, "rmse": rmse} for epoch, rmse in enumerate(training_rmse.tolist(), 1)]
    x, y = alt.X("epoch:Q", title="Epoch"), alt.Y("rmse:Q", title="Training RMSE, cycles")
    title = alt.Title("The book's network on FD001", subtitle="One seed, on the training batches, with dropout on.")
    return themed(inline(rows).mark_line(color=BLUE).encode(x, y).properties(width=480, height=220, title=title))


if __name__ == "__main__":
    study = rulfront.run(
        "cmapss:FD001", sys.argv[1], methods=["baseline"], backbone="window", epochs=EPOCHS, seeds=1, workers=0
    )
    results = study.results()[["split", "n_units", "rmse", "nasa", "seconds"]]
    table("The book's network", list(results), results.to_numpy().tolist())
    print("", rulfront.analyse(study).to_dict()["datasets"]["FD001"]["methods"]["baseline"]["interval"], sep="\n")
    training_rmse = np.sqrt(study.run("FD001", "baseline", 1).curves["rul_loss"])
    print("Training RMSE by epoch:", training_rmse.round(1))
    if "--publish" in sys.argv:
        (Path(__file__).parents[1] / "docs" / "book-curve.svg").write_text(to_svg(curve(training_rmse)))
