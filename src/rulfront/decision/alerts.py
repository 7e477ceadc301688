"""Warnings, by unit, that its readings are unlike those the model learned from."""

import numpy as np

from rulfront.decision.model import Card
from rulfront.features.normaliser import Normalised, Normaliser, repeats
from rulfront.fleet.fleet import Fleet, last_steps
from rulfront.metrics import Scale
from rulfront.phrases import listing

_RECENT_ROWS = 10
_SHORT_CYCLES = 20
_LATE_START_CYCLES = 30


def unit_warnings(fleet: Fleet, normaliser: Normaliser, steps: Normalised, card: Card) -> list[str]:
    cycle, oldest = Scale(card.cap).cycle, card.oldest
    last = last_steps(fleet)
    recent = np.maximum(last[:, None] - np.arange(_RECENT_ROWS), (last - fleet.lengths + 1)[:, None])
    raw, used = steps.raw[recent], normaliser.scale.any(axis=0)
    outside = (raw < normaliser.bounds[0]) | (raw > normaliser.bounds[1])
    strange = steps.strange[recent].any(axis=1)
    for column, values in card.layout.categories.items():
        one_hot = [list(fleet.settings).index(f"{column}={value}") for value in values]
        strange |= fleet.stacked("settings")[last][:, one_hot].sum(axis=1) == 0
    absent = np.isnan(np.c_[fleet.stacked("settings"), fleet.stacked("readings")][recent]).all(axis=1)
    matters = np.full(len(fleet.settings), len(normaliser.places) > 1 or len(normaliser.trend) > 0)
    by_channel = [
        ("missing", (*fleet.settings, *fleet.sensors), absent & np.r_[matters, used]),
        ("stuck", fleet.sensors, (repeats(fleet)[last] >= np.maximum(1.5 * normaliser.steady, _RECENT_ROWS)) & used),
        ("far outside training (other units of measure?)", fleet.sensors, outside.any(axis=1)),
    ]
    result = []
    for i, unit in enumerate(fleet.units):
        flags = {
            "already failed": unit.failed,
            "short history": unit.age[-1] - unit.age[0] < _SHORT_CYCLES * cycle,
            "history starts in mid-life": unit.age[0] > _LATE_START_CYCLES * cycle,
            "older than any training unit": unit.age[-1] > oldest,
            "unseen operating condition": strange[i],
        }
        found = [text for text, raised in flags.items() if raised]
        for text, names, mask in by_channel:
            if mask[i].any():
                found.append(f"{text}: {listing((names[j] for j in np.flatnonzero(mask[i]).tolist()), 4)}")
        result.append("; ".join(found))
    return result
