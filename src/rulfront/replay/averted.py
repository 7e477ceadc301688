"""The units that the plant pulled for wear in a replay. Any other policy has to catch them, or miss them."""

from dataclasses import replace

import numpy as np
import pandas as pd

from rulfront.replay.ledger import Ledger
from rulfront.survival.completion import EXCESS_CHANCE, even_levels, is_removed, looked_worn


def with_averted_failures(lives: pd.DataFrame, lists: pd.DataFrame, every: float, horizon: float) -> pd.DataFrame:
    """The `lives`, each completed by its last forecast on the `lists`.

    The columns `taken_out` and `pulled` have when the plant replaced a unit that looked worn, and one that would have
    failed. Otherwise they are NaN.
    """
    ends, failed = lives["end"].to_numpy(), lives["failed"].to_numpy()
    # A unit that was taken out stays on the lists, as a quiet one.
    lists = lists[lists["date"] <= ends[lists["life"]]]
    last = lists.drop_duplicates("life", keep="last")
    last = last[is_removed(ends, failed, every / 2)[last["life"]]]
    would_fail = np.full(len(lives), np.inf)
    taken_out = np.full(len(lives), np.nan)
    if len(last):
        is_worn = looked_worn(-lists["p_fail"].to_numpy(), np.ones(len(lists)), -last["p_fail"].to_numpy())
        taken_out[last["life"][is_worn]] = ends[last["life"][is_worn]]
        worn = last[is_worn & (last["p_fail"] >= lists["p_fail"].mean() + EXCESS_CHANCE)]
        doomed = worn[even_levels(len(worn)) < worn["p_fail"]]
        forecast_end = doomed["date"] + doomed["rul"].clip(upper=horizon)
        would_fail[doomed["life"]] = np.maximum(forecast_end, ends[doomed["life"]] + every / 2)
    # A failure that would have come after the records stop is no part of the period.
    is_averted = would_fail <= ends.max()
    return lives.assign(
        taken_out=taken_out,
        end=np.where(is_averted, would_fail, ends),
        failed=failed | is_averted,
        pulled=np.where(is_averted, ends, np.nan),
    )


def with_later_marks(ledger: Ledger) -> Ledger:
    """No list saw a unit after the plant's pull. If it was unmarked then, it gets the warning of one that did fail."""
    lives = ledger.lives
    is_averted = lives["pulled"].notna().to_numpy()
    unmarked = is_averted & np.isinf(ledger.marked)
    warnings = ledger.warning[lives["failed"].to_numpy() & ~is_averted]
    if not (unmarked.any() and len(warnings)):
        return ledger
    marked = ledger.marked.copy()
    later = np.maximum(lives["end"][unmarked] - np.resize(warnings, unmarked.sum()), lives["pulled"][unmarked])
    marked[unmarked] = later.fillna(np.inf)
    return replace(ledger, marked=marked)
