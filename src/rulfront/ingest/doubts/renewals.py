"""Whether orders such as "preventive" renewed the machine, as far as its readings show."""

from collections.abc import Iterable

import numpy as np
import pandas as pd

from rulfront.fleet.fleet import Fleet
from rulfront.notices import Notice

# Wear is compared between means of this many steps. A fall counts from this many standard errors.
_STEPS, _SHOWN = 3, 4


def words_that_renew(notices: Iterable[Notice], fleet: Fleet) -> list[str]:
    """Of the words that are in question, those after whose orders most of the wear is gone."""
    orders = {word: own for found in notices for word, own in found.values.get("may_renew", {}).items()}
    if not orders or not fleet.failed.any():
        return []
    wear, owner, times = pd.Series(_wear(fleet)).groupby(fleet.owner), fleet.owner, fleet.times()
    before = wear.rolling(_STEPS, min_periods=1).mean().to_numpy()
    after = pd.Series(before).groupby(owner).shift(-_STEPS).to_numpy()
    falls, worn = before - after, before - before[np.minimum(fleet.firsts + _STEPS - 1, fleet.lasts)][owner]
    if np.isnan(falls).all():
        return []
    noise = 1.5 * np.nanmedian(np.abs(falls - np.nanmedian(falls)))
    lives = pd.Series(np.arange(len(fleet))).groupby(fleet.assets).agg(list)

    def renews(own: list[tuple[str, float]]) -> bool:
        steps = np.array(
            [
                fleet.firsts[life] + np.searchsorted(times[fleet.firsts[life] : fleet.lasts[life]], time, "right") - 1
                for asset, time in own
                for life in lives.get(asset, ())
                if times[fleet.firsts[life]] <= time < times[fleet.lasts[life]]
            ],
            int,
        )
        steps = steps[np.isfinite(falls[steps])]
        return bool(
            len(steps) and falls[steps].mean() > max(_SHOWN * noise / np.sqrt(len(steps)), worn[steps].mean() / 2)
        )

    return [word for word, own in orders.items() if renews(own)]


def _wear(fleet: Fleet) -> np.ndarray:
    """[steps]: how far the readings lie along the way that failed lives went, each sensor weighted by its noise."""
    readings = pd.DataFrame(fleet.readings, dtype=float).ffill().bfill().fillna(0).to_numpy()
    way = np.median((readings[fleet.lasts] - readings[fleet.firsts])[fleet.failed], axis=0)
    noise = np.abs(np.diff(readings, axis=0)).mean(axis=0)
    return readings @ (way / np.where(noise > 0, noise, np.inf) ** 2)
