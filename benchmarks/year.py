"""A year of the web application on a moved clock, with a list each day: its last day against its thirtieth.

python benchmarks/year.py
"""

import copy
import statistics
import sys
import tempfile
from pathlib import Path

import time_machine
from common import table

sys.path.append(str(Path(__file__).parents[1] / "tests"))
import soak
from application import Application
from serving import Listener

MACHINES, COMPARED, REPEATS = 30, (30, 365), 7


def main(scratch):
    with time_machine.travel(soak.at(0, 4)) as clock, Listener() as listener:
        settings = f'time_zone = "{soak.ZONE}"\n[notifications]\nPlanners = "{listener.address("all")}"'
        app, plant, saved = Application(scratch, settings), soak.Plant(MACHINES, seed=1), {}
        fleet = soak.set_up(app, plant)
        soak.scheduled(app, fleet, "daily")
        year = soak.Year(app, plant, fleet, clock, listener)
        for day in range(max(COMPARED)):
            if day + 3 in COMPARED:
                saved[day + 3] = app.copy_to(scratch / str(day)), copy.deepcopy((plant, year.booked))
            year.live(day)
        # The two days are timed in turn, as a machine's own speed drifts. Two days before each fill the caches.
        seconds = {last: [] for last in COMPARED}
        for last in COMPARED * REPEATS:
            folder, books = saved[last]
            plant, booked = copy.deepcopy(books)
            year = soak.Year(Application(scratch, settings, folder), plant, fleet, clock, listener)
            year.booked = booked
            for day in range(last - 3, last):
                year.live(day)
            seconds[last].append(year.seconds[last - 1])
    first, final = (statistics.median(seconds[last]) for last in COMPARED)
    table(
        "A day's collection, list, messages and upkeep",
        ["Day 30, s", "Day 365, s", "Ratio"],
        [[first, final, final / first]],
    )


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as place:
        main(Path(sys.argv[1] if sys.argv[1:] else place))
