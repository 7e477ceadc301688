"""Release 62c6e2a against the code as it stands, in turn, each from a cold start. It needs the git history.

Usage: faster.py DATA FOLDER [PART ...]

DATA holds real/battery_tju.parquet, and FOLDER must be new. The parts are study, battery, large and growth.
"""

import io
import os
import statistics
import subprocess
import sys
import tarfile
from pathlib import Path

from common import NINE, measure, table
from scale import write_fleet

RELEASE = "62c6e2a"
ROOT = Path(__file__).parents[1]
COSTS = "--failure-cost", 10, "--replacement-cost", 1, "--lead-time", 5
# Both run as they would for a user who has set none of these.
for name in ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "PYTHONDONTWRITEBYTECODE"):
    os.environ.pop(name, None)


def versions(folder):
    """Each version's source, and a folder for what it writes. Both are compiled first, as an installation is."""
    archive = subprocess.check_output(["git", "-C", ROOT, "archive", RELEASE, "src"])
    with tarfile.open(fileobj=io.BytesIO(archive)) as opened:
        opened.extractall(folder / "release", filter="data")
    found = {folder / "release": folder / "release" / "src", folder / "now": ROOT / "src"}
    for place, source in found.items():
        place.mkdir(exist_ok=True)
        subprocess.run([sys.executable, "-m", "compileall", "-q", source], check=True)
    return found


def in_turn(work, *arguments, rounds=1):
    """Print a row: the median seconds of each version, their ratio, and the most memory that one process took."""
    measured = [
        [measure(*arguments, cwd=place, source=source) for place, source in VERSIONS.items()] for _ in range(rounds)
    ]
    before, now = (statistics.median(one.seconds for one in own) for own in zip(*measured, strict=True))
    memory = [max(max(one.memory, one.worker_memory) for one in own) for own in zip(*measured, strict=True)]
    if work:
        cells = (f"{value:.2f}" for value in (before, now, before / now, *memory))
        print(f"| {work} | {' | '.join(cells)} |", flush=True)


def study():
    methods = "--methods", ",".join(NINE), "--workers", 2
    in_turn("Nine methods, four subsets, five seeds", "run", "cmapss", "-o", "nine", *methods)
    in_turn("`select` with costs, on FD002", "select", "nine", "--dataset", "FD002", "-o", "FD002", *COSTS, rounds=3)
    in_turn(None, "select", "nine", "--dataset", "FD001", "-o", "FD001")
    in_turn("`predict` on FD001", "predict", "FD001", "cmapss:FD001", "-o", "work.csv", rounds=5)


def battery():
    file = DATA / "real" / "battery_tju.parquet"
    in_turn("A default study of battery_tju", "run", file, "-o", "battery", "--workers", 2)


def large():
    small, fleet = write_fleet(FOLDER / "small.csv", 100), write_fleet(FOLDER / "large.csv", 10_000, 200)
    in_turn(None, "run", small, "-o", "small", "--methods", "survival", "--epochs", 10, "--workers", 0)
    in_turn(None, "select", "small", "-o", "model")
    in_turn("`predict` on 10,000 units of 200 cycles", "predict", "model", fleet, "-o", "work.csv", rounds=2)


def growth():
    """The code as it stands, on ten times the rows."""
    place, seconds = FOLDER / "now", {"`run` of `survival`": [], "`predict`": []}
    for units in (100, 1000):
        fleet = write_fleet(FOLDER / f"{units}.csv", units)
        seconds["`run` of `survival`"].append(
            measure("run", fleet, "-o", units, "--methods", "survival", cwd=place).seconds
        )
    measure("select", 100, "-o", "grown", cwd=place)
    for units in (1000, 10_000):
        fleet = write_fleet(FOLDER / "current.csv", units, 200)
        seconds["`predict`"].append(measure("predict", "grown", fleet, "-o", "work.csv", cwd=place).seconds)
    rows = [[name, few, many, many / few] for name, (few, many) in seconds.items()]
    table("Ten times the rows", ["Command", "Seconds", "At ten times", "Ratio"], rows)


if __name__ == "__main__":
    DATA, FOLDER = Path(sys.argv[1]).resolve(), Path(sys.argv[2]).resolve()
    VERSIONS = versions(FOLDER)
    table("Side by side", ["Work", f"{RELEASE}, s", "Now, s", "Faster by", f"{RELEASE}, GB", "Now, GB"], [])
    for part in (study, battery, large, growth):
        if part.__name__ in sys.argv[3:] or not sys.argv[3:]:
            part()
