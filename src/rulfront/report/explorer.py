"""The explorer of the trade-off: a synthetic predictor with normal errors, which the page's sliders move."""

from typing import Any

import altair as alt
import numpy as np
from scipy.special import ndtri

from rulfront.analysis.findings import Analysis, plain
from rulfront.analysis.front import Front
from rulfront.metrics import nasa_cost
from rulfront.report.detail_charts import Canvas
from rulfront.report.theme import BLUE, GREY, INK, ORANGE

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


def explorer_charts(explorer: dict[str, Any], labels: list[str], canvas: Canvas) -> dict[str, Any]:
    """Charts on the data named real, synthetic, errors and cost, which the page supplies."""
    real, synthetic, errors, cost = (alt.Chart(alt.NamedData(name)) for name in ("real", "synthetic", "errors", "cost"))
    x = alt.X("x:Q", title=canvas.timed("RMSE"), scale=alt.Scale(domain=explorer["x"], nice=False, zero=False))
    scale, axis = alt.Scale(type="log", domain=explorer["y"], nice=False), alt.Axis(tickCount=4, format="~r")
    y = alt.Y("y:Q", title=f"{labels[1]}, log scale", scale=scale, axis=axis)
    fill = alt.Fill("front:N", scale=alt.Scale(domain=[True, False], range=[BLUE, "white"]), legend=None)
    among = alt.layer(
        real.mark_point(size=55, stroke=GREY, strokeWidth=1.2, opacity=1, clip=True).encode(
            x, y, fill, tooltip="method:N"
        ),
        synthetic.mark_point(
            shape="diamond", size=190, fill=ORANGE, stroke=INK, strokeWidth=1, opacity=1, clip=True
        ).encode(x, y),
    )
    error = alt.X("x:Q", title=canvas.timed("Error") + ": − early, + late", scale=alt.Scale(nice=False))
    over = alt.layer(
        errors.mark_area(color=ORANGE, opacity=0.45).encode(error, alt.Y("y:Q", axis=None)),
        cost.mark_line(color=INK, strokeWidth=1.8).encode(
            error, alt.Y("y:Q", title="NASA cost of one error", axis=alt.Axis(orient="left", grid=True, tickCount=5))
        ),
    ).resolve_scale(y="independent")
    return {"among": canvas.finished(among), "over": canvas.finished(over)}
