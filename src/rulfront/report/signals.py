"""The bars that show which signals matter across a fleet."""

from typing import Any

from rulfront.phrases import number

_MOST_SHOWN = 12


def signals_shown(noted: dict[str, Any] | None) -> dict[str, Any] | None:
    """From a study's note. Each bar has its signal's name, the rise in RMSE without it, and its width in percent."""
    if not noted or not noted["signals"]:
        return None
    rmse, signals = max(noted["rmse"], 1e-300), noted["signals"]
    longest = max(signals[0]["rmse"] / rmse - 1, 0.1)
    bars = [
        {
            "name": signal["name"],
            "rise": f"{signal['rmse'] / rmse - 1:+z,.0%}",
            "width": round(100 * max(signal["rmse"] / rmse - 1, 0) / longest, 1),
            "clear": signal["clear"],
        }
        for signal in signals[:_MOST_SHOWN]
    ]
    return noted | {"rmse": number(rmse), "bars": bars, "more": len(signals) - len(bars)}
