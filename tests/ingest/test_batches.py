"""Batches that repeat a unit and time."""

import numpy as np
import pandas as pd
import pytest

from rulfront.datasets.sources import load
from rulfront.ingest.batches import Spelling, as_one
from rulfront.ingest.options import Options
from rulfront.tables.assemble import from_frame

RNG = np.random.default_rng(0)
RIGHT = pd.DataFrame({"unit": np.repeat(list("abcd"), 30), "cycle": np.tile(np.arange(1, 31), 4)})
RIGHT = RIGHT.assign(heat=RNG.normal(size=120), wear=RNG.normal(size=120))


def readings(*frames):
    table = as_one(
        "All", [from_frame(frame, f"batch {number}") for number, frame in enumerate(frames)], Options(), Spelling()
    )
    return load(table, all_failed=True).train.stacked("readings")


@pytest.mark.parametrize("long", [False, True])
def test_the_later_row_counts(long):
    wrong, correction = RIGHT.assign(wear=RIGHT["wear"].mask(RIGHT["cycle"] > 20, 99)), RIGHT[RIGHT["cycle"] > 15]
    frames = [frame.melt(["unit", "cycle"], var_name="tag") if long else frame for frame in (wrong, correction)]
    # In a long table, one tag can be corrected alone.
    frames[1] = frames[1].query("tag == 'wear'") if long else frames[1]
    assert readings(*frames) == pytest.approx(readings(RIGHT))


def test_a_later_row_with_an_empty_cell_loses_no_reading():
    assert readings(RIGHT, RIGHT.tail(3).assign(heat=np.nan)) == pytest.approx(readings(RIGHT))
    assert readings(RIGHT[:60], RIGHT[60:]) == pytest.approx(readings(RIGHT))
