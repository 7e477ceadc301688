"""What to know about a data set before training on it."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from rulfront.errors import InputError
from rulfront.fleet.conditions import cluster, spaced, standardise, wild
from rulfront.fleet.fleet import Fleet
from rulfront.fleet.splitters import FEWEST_FAILURES, FOLDS, failing_assets, rests_on_limit
from rulfront.fleet.weights import usual_step
from rulfront.ingest.audit.cautions import field_notices
from rulfront.ingest.audit.leaks import find_leaks
from rulfront.ingest.dataset import Dataset
from rulfront.ingest.inference.roles import ColumnRole
from rulfront.metrics import Scale
from rulfront.notices import Notice, Severity, notice, remarks, warnings_among
from rulfront.survival.evidence import shortage


@dataclass(frozen=True)
class Audit:
    """`lifetimes` is the shortest, median and longest life among the failed units. `leaks` maps column to reason.

    `noticed` holds the `notices` and `warnings` as data, and `columns` what each of a table's was taken for.
    `units` counts lives, of which one of the `machines` may have several.
    """

    name: str
    rows: int
    units: int
    failed: int
    censored: int
    lifetimes: tuple[float, ...]
    sensors: tuple[str, ...]
    conditions: int
    cap: float
    time_unit: str
    leaks: dict[str, str]
    notices: tuple[str, ...]
    warnings: tuple[str, ...]
    noticed: tuple[Notice, ...]
    columns: tuple[ColumnRole, ...] = ()
    machines: int = 0
    outages: int = 0
    availability: float | None = None
    mtbf: float | None = None
    mttr: float | None = None
    # The NASA constants, early and late, where they do not follow the cap.
    nasa: tuple[float, float] | None = None

    def summary(self) -> list[str]:
        return list(map(str, self.overview()))

    def overview(self) -> list[Notice]:
        scale = Scale(self.cap)
        size = {"rows": self.rows, "units": self.units, "failed": self.failed, "running": self.censored}
        lives = dict(zip(("shortest", "median", "longest"), self.lifetimes, strict=False))
        spans = {name: getattr(scale, name) for name in ("cap", "degrading", "critical")}
        spans["early"], spans["late"] = self.nasa or (scale.early, scale.late)
        code = "life-table" if not self.sensors else "fleet-size" if self.machines == self.units else "fleet-of-lives"
        figures = {"mtbf": self.mtbf, "availability": self.availability, "mttr": self.mttr}
        return [
            notice(code, self.name, conditions=self.conditions, machines=self.machines, **size),
            notice("failed-lives" if lives else "time-unit", time_unit=self.time_unit, **lives),
            *([notice("sensors", sensors=self.sensors)] if self.sensors else []),
            notice("scale", time_unit=self.time_unit, **spans),
            *(
                notice(name, time_unit=self.time_unit, outages=self.outages, **{name: value})
                for name, value in figures.items()
                if value is not None
            ),
        ]

    def refuse_training(self) -> None:
        if any(found.code == "single-rows" for found in self.noticed):
            raise InputError(
                f"{self.name}: every unit has one row, so there are no histories to learn from. Check --unit. If it is "
                "a life table, name its ages with --age."
            )
        if self.leaks:
            raise InputError(f"{self.name}: " + " ".join(str(found) for found in self.noticed if found.code == "leak"))


def audit(dataset: Dataset) -> Audit:
    fleet = dataset.train
    sample = fleet.take(spaced(np.arange(len(fleet)), max(20, int(200_000 / fleet.lengths.mean()))))
    lives = fleet.ends[fleet.failed]
    leaks = {}
    for channel, reason in find_leaks(fleet).items():
        column = next((c for c in dataset.layout.categories if channel.startswith(f"{c}=")), channel)
        if column not in dataset.trusted:
            leaks[column] = reason
    noticed = [
        *dataset.noticed,
        *(notice("leak", column, reason=reason) for column, reason in leaks.items()),
        *_failures(fleet),
        *_limit_under_settings(sample),
        *field_notices(dataset),
        *_gaps(fleet),
        *_wild_readings(sample),
        *_late_starts(dataset),
        *_shared_units(dataset),
        *([] if dataset.layout.life_table else _sensor_faults(dataset)),
    ]
    return Audit(
        name=dataset.name,
        rows=dataset.rows,
        units=len(fleet),
        failed=len(lives),
        censored=len(fleet) - len(lives),
        lifetimes=tuple(np.quantile(lives, [0, 0.5, 1]).tolist()) if len(lives) else (),
        sensors=() if dataset.layout.life_table else tuple(fleet.sensors),
        conditions=int(cluster(sample.setting_values, sample.readings).max()) + 1,
        cap=dataset.problem.scale.cap,
        nasa=dataset.protocol.nasa,
        time_unit=dataset.layout.time_unit,
        leaks=leaks,
        notices=tuple(map(str, remarks(noticed))),
        warnings=tuple(map(str, warnings_among(noticed))),
        noticed=tuple(noticed),
        columns=tuple(dataset.description.roles) if dataset.description else (),
        machines=len(set(fleet.machines)),
        outages=len(dataset.outages),
        **_reliability(dataset),
    )


def _reliability(dataset: Dataset) -> dict[str, Any]:
    """For machines that are repaired and run on. Idle time counts neither for nor against them."""
    fleet = dataset.train
    is_repaired = dataset.outages or len(set(fleet.assets) - {None}) not in (0, len(fleet))
    if not (is_repaired and fleet.failed.any()) or dataset.layout.component_logs:
        return {}
    running = float((fleet.ends - fleet.entries).sum())
    whole = [length for length, is_whole in dataset.outages if is_whole]
    broken = sum(length for length, _ in dataset.outages)
    return {
        "mtbf": running / int(fleet.failed.sum()),
        "availability": running / (running + broken) if broken else None,
        "mttr": float(np.mean(whole)) if whole else None,
    }


def _failures(fleet: Fleet) -> list[Notice]:
    failed = failing_assets(fleet)
    if fleet.limit is not None and rests_on_limit(fleet):
        return [notice("rests-on-limit", fleet.limit.sensor, failed=failed, limit=fleet.limit.value)]
    if failed < FEWEST_FAILURES:
        return [notice("too-few-to-train", failed=failed, needed=FEWEST_FAILURES)]
    return (
        [notice("fewer-folds", failed=failed, folds=FOLDS), *shortage(failed)] if failed < FOLDS else shortage(failed)
    )


def _limit_under_settings(fleet: Fleet) -> list[Notice]:
    if fleet.limit is None or not rests_on_limit(fleet) or fleet.lengths.max() < 3:
        return []
    signal = fleet.readings[:, list(fleet.sensors).index(fleet.limit.sensor)]
    owner = fleet.owner
    changes = pd.DataFrame(np.column_stack([signal, fleet.setting_values])).groupby(owner).diff()
    follows = [name for name, r in zip(fleet.settings, changes.corr()[0][1:], strict=True) if abs(r) > 0.5]
    return [notice("limit-under-settings", fleet.limit.sensor, settings=follows)] if follows else []


def _gaps(fleet: Fleet) -> list[Notice]:
    usual = usual_step(fleet.age, fleet.lengths)
    if not usual:
        return [notice("single-rows")]
    gaps = np.diff(fleet.age, prepend=0)
    gaps[fleet.firsts] = 0
    count = len(np.unique(fleet.owner[gaps > 5 * usual]))
    worst = fleet.ids[fleet.owner[gaps.argmax()]]
    return [notice("gaps", worst, usual=usual, units=count, longest=float(gaps.max()))] if count else []


def _sensor_faults(dataset: Dataset) -> list[Notice]:
    fleet = dataset.train
    missing = np.isnan(fleet.readings).mean(axis=0)
    low = np.fmin.reduce(fleet.readings)
    high = np.fmax.reduce(fleet.readings)
    dead = [name for name, varies in zip(fleet.sensors, high > low, strict=True) if not varies]
    sparse = [f"{name} ({share:.0%})" for name, share in zip(fleet.sensors, missing, strict=True) if share > 0.5]
    found = [notice("sparse-sensors", sensors=sparse)] if sparse else []
    if dead:
        unchanging = notice("dead-sensors" if len(dead) < len(fleet.sensors) else "all-sensors-dead", sensors=dead)
        # A benchmark's constant channels are part of it, and nothing for the user to mend.
        found.append(replace(unchanging, severity=Severity.REMARK) if dataset.benchmark else unchanging)
    return found


def _wild_readings(fleet: Fleet) -> list[Notice]:
    """Those near the end of a record may be the fault itself."""
    is_early = fleet.remaining > (fleet.ends - fleet.entries)[fleet.owner] / 4
    by_sensor = {
        name: column[wild(column) & is_early] for name, column in zip(fleet.sensors, fleet.readings.T, strict=True)
    }
    sensors = [f"{name} ({max(values, key=abs):.4g})" for name, values in by_sensor.items() if len(values)]
    return [notice("wild-readings", sensors=sensors)] if sensors else []


def _late_starts(dataset: Dataset) -> list[Notice]:
    """Models compare a unit with how it ran when new, which a record begun in mid-life does not show."""
    fleet = dataset.train
    if not (fleet.failed.any() and fleet.age_known.all()):
        return []
    late = fleet.entries > 0.15 * np.median(fleet.ends[fleet.failed])
    if late.any():
        return [notice("late-entry", late=int(late.sum()), units=len(fleet))]
    # A log says when each life began.
    if len(fleet) >= 10 and dataset.layout.first_row != "unknown":
        # Without ages, such records show as failures that come early and were already worn on their first rows.
        rows = np.clip(fleet.lengths // 10, 1, 10).tolist()
        firsts = np.array([standardise(unit.readings[:n])[0] for unit, n in zip(fleet.units, rows, strict=True)])
        lasts = np.array([standardise(unit.readings[-n:])[0] for unit, n in zip(fleet.units, rows, strict=True)])
        change = (lasts - firsts)[fleet.failed]
        direction = np.median(change, axis=0) * standardise(change)[1] ** 2
        wear = (firsts - np.median(firsts, axis=0)) @ direction / max(np.median(change @ direction), 1e-300)
        # Units of another make, or under a heavier load, have short lives that began new.
        life = (
            pd.Series(np.where(fleet.failed, fleet.ends, np.nan)).groupby(_peers(fleet)).transform("median").to_numpy()
        )
        late = fleet.failed & (fleet.ends < 0.6 * life) & (wear > np.where(fleet.ends < 0.4 * life, 0.15, 0.3))
    return [notice("late-starts", count=int(late.sum()), units=fleet.ids[late].tolist())] if late.any() else []


def _peers(fleet: Fleet) -> np.ndarray:
    """[units]: a number that those share whose fixed columns, such as a make or a test's temperature, are the same."""
    firsts, lasts = map(fleet.channels, (fleet.firsts, fleet.lasts))
    fixed = (firsts == lasts).all(axis=0) & [len(set(column)) <= len(fleet) / 3 for column in firsts.T]
    return np.unique(firsts[:, fixed], axis=0, return_inverse=True)[1] if fixed.any() else np.zeros(len(fleet), int)


def _shared_units(dataset: Dataset) -> list[Notice]:
    if dataset.test is None:
        return []
    starts = {unit.readings[:5].tobytes() for unit in dataset.train.units}
    shared = [unit.id for unit in dataset.test.units if unit.readings[:5].tobytes() in starts]
    return [notice("test-repeats-training", units=shared)] if shared else []
