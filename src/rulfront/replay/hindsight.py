"""A table of assets has no dates, so it may hold what was learned only after a replay's first list."""

import numpy as np
import pandas as pd

from rulfront.ingest.ids import matched
from rulfront.ingest.layout import Layout
from rulfront.notices import Notice, notice
from rulfront.replay.observed import ObservedLives

_FEWEST, _TELLS = 10, 0.9


def assets_with_hindsight(record: ObservedLives, layout: Layout, start: float) -> list[Notice]:
    """Asks about an input that all but gives each machine's failures, those after the `start` included."""
    lives = record.lives
    failures = lives["end"].where(lives["failed"]).groupby(lives["unit"])
    later = (lives["failed"] & (lives["end"] > start)).groupby(lives["unit"]).sum()
    outcomes = [failures.count(), failures.count() > 0, later, later > 0, failures.max()]
    inputs = [name for name in (*layout.settings, *layout.categories) if name in layout.assets]
    columns = []
    for name in (name for name in inputs if name not in layout.trusted and later.sum() >= 3):
        listed = matched(later.index.tolist(), layout.assets[name])
        values = pd.Series([layout.assets[name].get(listed[unit]) for unit in later.index], later.index)
        if any(_explains(values, outcome.astype(float), is_text=name in layout.categories) for outcome in outcomes):
            columns.append(name)
    if not columns:
        return []
    return [notice("assets-know-the-future", ",".join(columns), columns=columns, answers={"ignore": columns})]


def _explains(values: pd.Series, outcome: pd.Series, *, is_text: bool) -> bool:
    known = outcome.notna() & (values.notna() | is_text)
    values, outcome = values[known], outcome[known]
    if len(outcome) < _FEWEST or outcome.nunique() < 2 or values.nunique(dropna=False) < 2:
        return False
    if is_text:
        unexplained = ((outcome - outcome.groupby(values.fillna("")).transform("mean")) ** 2).sum()
        return bool(unexplained / max(len(outcome) - values.nunique(), 1) < (1 - _TELLS) * outcome.var())
    return bool(np.corrcoef(values.astype(float).rank(), outcome.rank())[0, 1] ** 2 > _TELLS)
