"""The explorer of the trade-off: a synthetic predictor with normal errors, which the page's sliders move."""

from typing import Any

import numpy as np
from scipy.special import ndtri

from rulfront.analysis.findings import Analysis, plain
from rulfront.analysis.front import Front
from rulfront.metrics import nasa_cost
from rulfront.report.detail_charts import Canvas
from rulfront.report.theme import BLUE, GREY, INK, ORANGE
from rulfront.report.vega_lite import Spec, channel, mark

_QUANTILES = ndtri((np.arange(200) + 0.5) / 200)
# The sliders' ends: the lean toward early in RMSEs, and the halvings of the spread.
SLIDERS = {"bias": (-0.5, 1.0), "tightness": (-0.6, 1.0)}


def explorer_data(analysis: Analysis, front: Front) -> dict[str, Any] | None:
    """None where the objectives are not RMSE and NASA score, or the constants do not suit the errors."""
    scores, scoring = front.scores, front.scores.scoring
    rmse, nasa = np.median(scores.values[:, :2], axis=0)
    if not (analysis.is_rul and 0 < rmse < 8 * scoring.late and nasa > 0):
        return None
    units, note = 1 if scoring.per_unit else scores.n_units, ""
    if units is None:
        units = max(round(nasa / nasa_cost(rmse * _QUANTILES, scoring.early, scoring.late).mean()), 1)
        note = f"The source gives no unit count, so {units:,} units are assumed, which puts it among the real methods."
    real = zip(scores.methods, scores.values.tolist(), front.ranks.tolist(), strict=True)
    quantiles = _QUANTILES / _QUANTILES.std()
    # Wherever the sliders go, the point stays within these axes.
    reach = [
        rmse * (quantiles * 2.0**-tightness - bias)
        for tightness in SLIDERS["tightness"]
        for bias in np.linspace(*SLIDERS["bias"], 16)
    ]
    xs = [np.sqrt(np.mean(errors**2)) for errors in reach]
    ys = [units * nasa_cost(errors, scoring.early, scoring.late).mean() for errors in reach]
    return {
        "rmse": rmse,
        "units": units,
        "early": scoring.early,
        "late": scoring.late,
        "quantiles": plain(quantiles),
        "real": [{"method": method, "x": x, "y": y, "front": rank == 1} for method, (x, y), rank in real],
        "x": [0.93 * min(xs), 1.05 * max(xs)],
        "y": [0.8 * min(*ys, nasa), 1.4 * max(*ys, nasa)],
        "note": note,
    }


def explorer_charts(explorer: dict[str, Any], labels: list[str], canvas: Canvas) -> dict[str, Spec]:
    """Charts on the data named real, synthetic, errors and cost, which the page supplies."""
    x = channel("x:Q", title=canvas.timed("RMSE"), scale={"domain": explorer["x"], "nice": False, "zero": False})
    scale = {"type": "log", "domain": explorer["y"], "nice": False}
    y = channel("y:Q", title=f"{labels[1]}, log scale", scale=scale, axis={"tickCount": 4, "format": "~r"})
    fill = channel("front:N", scale={"domain": [True, False], "range": [BLUE, "white"]}, legend=None)
    methods = {"x": x, "y": y, "fill": fill, "tooltip": channel("method:N")}
    shown = {"opacity": 1, "clip": True}
    real = mark("point", methods, size=55, stroke=GREY, strokeWidth=1.2, **shown)
    synthetic = mark(
        "point", {"x": x, "y": y}, shape="diamond", size=190, fill=ORANGE, stroke=INK, strokeWidth=1, **shown
    )
    error = channel("x:Q", title=canvas.timed("Error") + ": − early, + late", scale={"nice": False})
    penalty = channel("y:Q", title="NASA cost of one error", axis={"orient": "left", "grid": True, "tickCount": 5})
    errors = mark("area", {"x": error, "y": channel("y:Q", axis=None)}, color=ORANGE, opacity=0.45)
    cost = mark("line", {"x": error, "y": penalty}, color=INK, strokeWidth=1.8)
    over = _layered(errors=errors, cost=cost) | {"resolve": {"scale": {"y": "independent"}}}
    return {"among": canvas.finished(_layered(real=real, synthetic=synthetic)), "over": canvas.finished(over)}


def _layered(**by_data: Spec) -> Spec:
    return {"layer": [layer | {"data": {"name": name}} for name, layer in by_data.items()]}
