"""Release 6d3c1c3 against the code as it stands, each command from a cold start. It needs the git history.

Usage: faster.py DATA FOLDER [--parts long,small,battery,wide,plant,drives] [--sides release,now]

DATA holds real/ and plant/. FOLDER keeps each side's latest figures, so one side can be measured again alone.
"""

import argparse
import io
import json
import os
import shutil
import statistics
import subprocess
import sys
import tarfile
from pathlib import Path

import pandas as pd
import server as web
from common import measure, table, timed
from serving import Server  # The module `server` puts the tests on the path.
from synthetic import write_failed_lives, write_running_lives

RELEASE = "6d3c1c3"
ROOT = Path(__file__).parents[1]
COSTS = "--failure-cost", 10, "--replacement-cost", 1, "--lead-time", 5
PLANT = {"readings": "telemetry", "failures": "failures", "replacements": "maint"}
PLANT |= {"assets": "machines", "alarms": "errors"}


def command(*arguments):
    """The seconds, and the most memory that the command and its workers held together."""
    measured = measure(*arguments)
    return measured.seconds, measured.total_memory


def long(data):
    measure("run", write_failed_lives(Path("lives.csv"), 100, 10), "-o", "study", "--methods", "age,trees")
    measure("select", "study", "-o", "model", *COSTS)
    running = write_running_lives(Path("running.csv"), 1000, 5000, 10)
    # The first list also compiles what a new installation has not.
    measure("predict", "model", "lives.csv", "-o", "work.csv")
    yield (
        "`predict` with a cost policy, 1,000 lives of 5,000 rows",
        command("predict", "model", running, "-o", "work.csv"),
    )


def small(data):
    yield "The default study of 20 units", command("run", write_failed_lives(Path("lives.csv"), 20, 10), "-o", "study")


def battery(data):
    yield "The default study of battery_tju", command("run", data / "real" / "battery_tju.parquet", "-o", "study")


def wide(data):
    lives = write_failed_lives(Path("lives.csv"), 100, 300)
    yield "`run` of `age` and `trees`, 300 sensors", command("run", lives, "-o", "study", "--methods", "age,trees")
    measure("select", "study", "-o", "model", *COSTS)
    running = write_running_lives(Path("running.csv"), 1000, 100, 300)
    yield "`predict`, 1,000 units of 300 sensors", command("predict", "model", running, "-o", "work.csv")


def plant(data):
    with Server(Path("server").resolve()) as server:
        memory = web.Memory(server)
        person = web.new_fleet(server, "Plant")
        for holds, name in PLANT.items():
            person.upload(1, holds, f"{name}.csv", (data / "plant" / f"PdM_{name}.csv").read_bytes())
        person.submit("/fleets/1/set-up/describe", by_component="on")
        person.wait()
        person.submit("/fleets/1/set-up/costs", failure_cost=10, replacement_cost=1, lead_time=2, every=7)
        memory.taken()
        person.submit("/fleets/1/models/train")
        seconds, _ = timed(person.wait, 1, 7200)
        assert person.get("/fleets/1/models/1/replay").ok
        yield "data/plant on the server, from Train to the verdict", (seconds, memory.taken())


def drives(data):
    rows = web.read_drives(data / "real" / "drives.parquet")
    with Server(Path("server").resolve()) as server:
        memory = web.Memory(server)
        web.set_up(server, rows, memory)
        program = web.program_of(server)

        def days():
            memory.taken()
            return statistics.median(web.next_day(program, rows) for _ in range(3)), memory.taken()

        yield "A day of the drives on the server", days()
        # The release holds every row in memory, so ten times the rows are over its limit.
        if RELEASE not in os.environ["PYTHONPATH"]:
            past = rows[rows["date"] <= web.LAST_DAY].assign(failure=0)
            first_day = past["date"].min()
            past = past[past["serial_number"].isin(past.loc[past["date"] == first_day, "serial_number"])]
            period = web.LAST_DAY - first_day + pd.Timedelta(days=1)
            for back in range(1, 11):
                earlier = past.assign(date=past["date"] - back * period)
                server.person("administrator").upload(1, "readings", f"{back}.parquet", earlier.to_parquet())
            program.settled(3600)
            yield "The same with ten times the history", days()


PARTS = {part.__name__: part for part in (long, small, battery, wide, plant, drives)}


def source_of(side, folder):
    """Compiled, as an installation is."""
    source = ROOT / "src"
    if side == "release":
        archive = subprocess.check_output(["git", "-C", ROOT, "archive", RELEASE, "src"])
        with tarfile.open(fileobj=io.BytesIO(archive)) as opened:
            opened.extractall(folder / RELEASE, filter="data")
        source = folder / RELEASE / "src"
    subprocess.run([sys.executable, "-m", "compileall", "-q", source], check=True)
    return source


def figures(folder, side):
    files = (folder / side / f"{part}.json" for part in PARTS)
    return {work: found for file in files if file.exists() for work, found in json.loads(file.read_text()).items()}


if __name__ == "__main__":
    parser = argparse.ArgumentParser()
    parser.add_argument("data", type=lambda text: Path(text).resolve())
    parser.add_argument("folder", type=lambda text: Path(text).resolve())
    parser.add_argument("--parts", type=lambda text: list(filter(None, text.split(","))), default=list(PARTS))
    parser.add_argument("--sides", type=lambda text: text.split(","), default=["release", "now"])
    given = parser.parse_args()
    # Both run as they would for a user who has set none of these.
    for name in ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "PYTHONDONTWRITEBYTECODE"):
        os.environ.pop(name, None)
    sources = {side: source_of(side, given.folder) for side in given.sides}
    for part in given.parts:
        for side, source in sources.items():
            place = given.folder / side / part
            shutil.rmtree(place, ignore_errors=True)
            place.mkdir(parents=True)
            os.chdir(place)
            os.environ["PYTHONPATH"] = str(source)
            place.with_suffix(".json").write_text(json.dumps(dict(PARTS[part](given.data))))

    release, rows = figures(given.folder, "release"), []
    for work, (seconds, memory) in figures(given.folder, "now").items():
        before, memory_before = release.get(work, ("", ""))
        rows.append([work, before, seconds, before and before / seconds, memory_before, memory])
    table("Side by side", ["Work", f"{RELEASE}, s", "Now, s", "Faster by", f"{RELEASE}, GB", "Now, GB"], rows)
