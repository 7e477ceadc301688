"""Simulated tables of the sizes that the speed benchmarks need. They use nothing of rulfront."""

import numpy as np
import pyarrow as pa
import pyarrow.csv

WORN_SENSORS = 3
FIRST_MINUTE = np.datetime64("2025-01-01T00:00:00")


def worn_readings(rng, remaining, sensors, warning):
    """[rows, sensors]: noise around 50. The first few sensors rise over the last `warning` of a life."""
    readings = rng.normal(50, 1, (len(remaining), sensors))
    readings[:, :WORN_SENSORS] += 8 * np.clip(1 - remaining / warning, 0, 1)[:, None] ** 2
    return readings.round(2)


def write_csv(path, tables):
    first = next(tables)
    with pyarrow.csv.CSVWriter(
        path, first.schema, write_options=pyarrow.csv.WriteOptions(quoting_style="none")
    ) as file:
        file.write_table(first)
        for table in tables:
            file.write_table(table)
    return path


def _life(rng, unit, rows, remaining, sensors):
    cycle = np.arange(1, rows + 1)
    readings = worn_readings(rng, remaining + rows - cycle, sensors, warning=80)
    named = {f"sensor_{number}": column for number, column in enumerate(readings.T, 1)}
    return {"unit": np.full(rows, unit), "cycle": cycle, **named}


def write_failed_lives(path, units, sensors):
    """Lives of about 200 rows, each of which ends in failure."""
    rng = np.random.default_rng(0)
    lengths = (225 * rng.weibull(4, units)).astype(int).clip(min=90)
    lives = (_life(rng, unit, rows, 0, sensors) | {"failed": np.ones(rows, int)} for unit, rows in enumerate(lengths))
    return write_csv(path, map(pa.table, lives))


def write_running_lives(path, units, rows, sensors):
    """Units in service, of which a fifth show wear."""
    rng = np.random.default_rng(1)
    return write_csv(path, (pa.table(_life(rng, unit, rows, rng.integers(1, 400), sensors)) for unit in range(units)))


def write_historian(folder, days, machines=50, tags=20):
    """A historian's long export with a row for each tag and minute, in order of time, and a log of failures."""
    rng = np.random.default_rng(2)
    lives = 1440 * days * 0.4 * rng.weibull(4, (machines, 40))
    failures = (lives.cumsum(axis=1) - lives[:, :1] * rng.uniform(0, 0.9, (machines, 1))).astype(int)
    # Without these, the averaged readings would give the time left exactly, and be refused as a leak.
    levels, paces = rng.normal(0, 0.5, (machines, tags)).round(2), rng.lognormal(0, 0.2, machines)
    names = pa.array([f"M-{machine:02}" for machine in range(machines)])
    tag_names = pa.array([f"T{tag:02}" for tag in range(tags)])

    def export(minutes):
        remaining = np.column_stack([own[np.searchsorted(own, minutes)] - minutes for own in failures])
        values = worn_readings(rng, (remaining * paces).ravel(), tags, warning=1440 * days * 0.12)
        values = (values + np.tile(levels, (len(minutes), 1))).round(2)
        minute, machine, tag = np.indices((len(minutes), machines, tags)).reshape(3, -1)
        stamps = pa.array(FIRST_MINUTE + 60 * minutes).cast(pa.string())
        columns = {"timestamp": stamps.take(minute), "machine": names.take(machine), "tag": tag_names.take(tag)}
        return pa.table(columns | {"value": values.ravel()})

    machine, number = np.nonzero(failures < 1440 * days)
    log = pa.table({"machine": names.take(machine), "timestamp": FIRST_MINUTE + 60 * failures[machine, number]})
    readings = write_csv(folder / "historian.csv", map(export, np.arange(1440 * days).reshape(days, -1)))
    return readings, write_csv(folder / "failures.csv", iter([log]))
