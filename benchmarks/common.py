"""What the benchmark scripts share. They print Markdown tables, which the docs quote."""

import os
import subprocess
import sys
import time
from contextlib import suppress
from dataclasses import dataclass

import psutil

SUBSETS = ("FD001", "FD002", "FD003", "FD004")
BANDS = ("0 to 20% of the cap", "20 to 40%", "40 to 60%", "60 to 80%", "Over 80%")
NINE = ("baseline", "amnl", "gaba", "grace", "dwa", "gradnorm", "uncertainty", "pcgrad", "cagrad")


@dataclass(frozen=True)
class Measured:
    """Peak memory in GB, of the command itself, of its largest child process, and of all of them at one time."""

    seconds: float
    memory: float
    worker_memory: float
    total_memory: float


def measure(*arguments, status=0, cwd=None, source=None):
    """Run `rulfront` in a new process, from a cold start. `source` is a folder with another version of it."""
    start, peaks = time.perf_counter(), {}
    command = [sys.executable, "-m", "rulfront", *map(str, arguments)]
    environment = os.environ | ({"PYTHONPATH": str(source)} if source else {})
    process = psutil.Popen(command, stdout=subprocess.DEVNULL, cwd=cwd, env=environment)
    family, polls = [process], 0
    total = 0.0
    while process.poll() is None:
        with suppress(psutil.Error):
            family = family if polls % 50 else [process, *process.children()]
            now = {p.pid: p.memory_info().rss / 1e9 for p in family}
            peaks |= {pid: max(peaks.get(pid, 0), size) for pid, size in now.items()}
            total = max(total, sum(now.values()))
        polls += 1
        time.sleep(0.04)
    if process.returncode != status:
        sys.exit(f"{' '.join(command)} failed")
    return Measured(time.perf_counter() - start, peaks.pop(process.pid), max(peaks.values(), default=0), total)


def timed(function, *arguments, **options):
    start = time.perf_counter()
    result = function(*arguments, **options)
    return time.perf_counter() - start, result


def cover_by_band(work, cap):
    """The share of the `weight` whose `label` is in the range, in each fifth of the cap by predicted RUL."""
    covered = work["label"].between(work["rul_low"] - 1e-6, work["rul_high"] + 1e-6)
    band = (work["rul"] / cap * len(BANDS)).astype(int).clip(upper=len(BANDS) - 1)
    shares = (covered * work["weight"]).groupby(band).sum() / work["weight"].groupby(band).sum()
    return [f"{shares[number]:.1%}" if number in shares else "" for number in range(len(BANDS))]


def table(title, header, rows):
    lines = [header, ["---"] * len(header), *rows]
    cells = [[f"{cell:.2f}" if isinstance(cell, float) else str(cell) for cell in line] for line in lines]
    print(f"\n{title}\n", *(f"| {' | '.join(line)} |" for line in cells), sep="\n", flush=True)
