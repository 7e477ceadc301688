"""The charts' look. Colours also differ in lightness, fill, shape or dash, so they survive grey print."""

from typing import Any

BLUE, ORANGE, INK, GREY, FAINT = "#0b5394", "#e08a1e", "#1c2430", "#66707d", "#e6e9ee"
FONT = "Helvetica, Arial, 'Liberation Sans', sans-serif"
VEGA_LITE = "v6_4"
_TEXT = {"labelColor": GREY, "labelFontSize": 11, "titleColor": INK, "titleFontSize": 12, "titleFontWeight": "normal"}
CONFIG = {
    "font": FONT,
    "background": "white",
    # Vega-Lite builds its descriptions for screen readers by pasting titles into expressions. The page's own
    # tables say the same, with no such risk.
    "aria": False,
    "view": {"stroke": None},
    "axis": _TEXT | {"gridColor": FAINT, "domainColor": "#aab2bd", "tickColor": "#aab2bd", "titlePadding": 8},
    "axisX": {"tickCount": 6},
    "legend": {"orient": "top", "title": None, "labelFontSize": 12, "labelColor": INK},
    "header": {"labelFontSize": 12, "labelColor": INK},
    "title": {
        "anchor": "start",
        "fontSize": 14,
        "color": INK,
        "subtitleColor": GREY,
        "subtitleFontSize": 11,
        "offset": 10,
    },
}


def themed(chart: Any) -> Any:
    """For an Altair chart."""
    return chart.configure(**CONFIG)


def inline(rows: list[dict[str, Any]]) -> Any:
    import altair as alt

    return alt.Chart({"values": rows})
