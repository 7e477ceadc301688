"""The explorer of the trade-off: a synthetic predictor with normal errors, which the page's sliders move."""

from typing import Any

import altair as alt
import numpy as np
from scipy.special import ndtri

from rulfront.analysis.findings import Analysis, plain
from rulfront.analysis.front import Front
from rulfront.metrics import nasa_cost
from rulfront.report.theme import BLUE, DARK_ORANGE, GREY, INK, ORANGE, themed

_QUANTILES = ndtri((np.arange(200) + 0.5) / 200)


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
    return {
        "rmse": rmse,
        "units": units,
        "early": scoring.early,
        "late": scoring.late,
        "quantiles": plain(_QUANTILES / _QUANTILES.std()),
        "real": [{"method": method, "x": x, "y": y, "front": rank == 1} for method, (x, y), rank in real],
        "note": note,
    }


def explorer_charts(width: int) -> dict[str, Any]:
    """Charts on the data named real, synthetic, errors and cost, which the page supplies."""
    real, synthetic, errors, cost = (alt.Chart(alt.NamedData(name)) for name in ("real", "synthetic", "errors", "cost"))
    scale = alt.Scale(zero=False, padding=36, nice=False)
    x = alt.X("x:Q", title="RMSE (← lower is better)", scale=scale, axis=alt.Axis(tickCount=5))
    y = alt.Y("y:Q", title="NASA score (← lower is better)", scale=scale, axis=alt.Axis(tickCount=5))
    fill = alt.Fill("front:N", scale=alt.Scale(domain=[True, False], range=[BLUE, "white"]), legend=None)
    among = alt.layer(
        real.mark_point(size=55, stroke=GREY, strokeWidth=1.2, opacity=1).encode(x, y, fill, tooltip="method:N"),
        synthetic.mark_point(shape="diamond", size=190, fill=ORANGE, stroke=INK, strokeWidth=1, opacity=1).encode(x, y),
        synthetic.mark_text(dy=-16, fontSize=12, color=DARK_ORANGE, fontWeight="bold", text="synthetic").encode(x, y),
    )
    title = "Error: ← early, late →"
    over = alt.layer(
        errors.mark_area(color=ORANGE, opacity=0.45).encode(
            alt.X("x:Q", title=title, scale=alt.Scale(nice=False)), alt.Y("y:Q", axis=None)
        ),
        cost.mark_line(color=INK, strokeWidth=1.8).encode(
            alt.X("x:Q", title=title),
            alt.Y("y:Q", title="NASA cost of one error", axis=alt.Axis(orient="left", grid=True, tickCount=5)),
        ),
    ).resolve_scale(y="independent")
    return {
        name: themed(chart.properties(width=width, height=240)) for name, chart in (("among", among), ("over", over))
    }
