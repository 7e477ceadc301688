"""N-CMAPSS (Arias Chao et al. 2021), from NASA's HDF5 file or from a table by flight, under the papers' protocol.

The development engines train. Every test flight is scored against its uncapped RUL, and weighs as its samples do.
"""

import re
from itertools import product
from pathlib import Path

import numpy as np
import pandas as pd

from rulfront.datasets.ncmapss_samples import read_samples
from rulfront.errors import InputError, find_name
from rulfront.fleet.fleet import Fleet
from rulfront.fleet.problem import Problem
from rulfront.fleet.protocol import Protocol
from rulfront.fleet.unit import Unit
from rulfront.ingest.dataset import Dataset
from rulfront.ingest.ids import natural
from rulfront.ingest.layout import Layout
from rulfront.metrics import EARLY, LATE, Scale
from rulfront.notices import notice
from rulfront.phrases import listing
from rulfront.tables.read import read_table

SENSORS = ("T24", "T30", "T48", "T50", "P15", "P2", "P21", "P24", "Ps30", "P40", "P50", "Nf", "Nc", "Wf")
FLIGHT = tuple(map("_".join, product(("alt", "Mach", "TRA", "T2"), ("mean", "std", "min", "max"))))
_LENGTH = "samples"
_SUBSET = r"DS\d\d[a-z]?"


def read_ncmapss(named: str, layout: Layout | None = None) -> Dataset:
    """Read FILE, or FILE:SUBSET. A model passes its own `layout`, so that flights are read as in its training."""
    file, subset = re.fullmatch(rf"(?is)(.*?)(?::({_SUBSET}))?", named).groups()  # type: ignore[union-attr]
    path = Path(file).expanduser()
    if path.suffix.lower() in (".h5", ".hdf5"):
        flights, envelope = read_samples(path, layout.envelope if layout else None)
        sensors = tuple(flights.columns.drop(["unit", "cycle", "RUL", _LENGTH, "split"]))
        read_by = Layout(sensors=sensors, settings=layout.settings if layout else (_LENGTH,), envelope=envelope)
        rows, noticed = int(flights.loc[flights["split"] == "dev", _LENGTH].sum()), notice("flight-envelope", path)
    else:
        read_by = Layout(sensors=tuple(f"{name}_mean" for name in SENSORS), settings=(*FLIGHT, _LENGTH))
        flights, subset = _read_flights(path, subset, read_by)
        rows, noticed = int((flights["split"] == "dev").sum()), notice("by-flight", path)
    if layout and (layout.sensors, layout.settings) != (read_by.sensors, read_by.settings):
        raise InputError(f"{path}: the model was trained on other columns. Give it data in the form that it learned.")

    (train, of_train), (test, of_test) = (_engines(flights, split, read_by, path) for split in ("dev", "test"))
    train = train.but(failure_ages=train.ends + of_train["RUL"].to_numpy()[train.lasts])
    protocol, scale = Protocol(nasa=(EARLY, LATE), every_row=True, weight=_LENGTH).with_cap(np.inf, Scale(), train)
    in_name = re.search(_SUBSET, path.stem)
    return Dataset(
        subset or (in_name[0] if in_name else path.stem),
        Problem(train, scale, test, np.arange(len(test.age))),
        read_by,
        of_test["RUL"].to_numpy(float),
        rows=rows,
        noticed=(noticed,),
        protocol=protocol,
        row_weights=of_test[_LENGTH].to_numpy(float),
    )


def _read_flights(path: Path, subset: str | None, layout: Layout) -> tuple[pd.DataFrame, str | None]:
    """One subset's rows, and its name."""
    table = read_table(path)
    if column := table.find("subset", "dataset"):
        names = table.text(column, required=True)
        known = sorted(names.unique())
        if subset is None and len(known) > 1:
            raise InputError(f"{path} holds {listing(known)}. Name one, as ncmapss:{path}:{known[0]}.")
        subset = find_name(subset or known[0], known, "subset")
        table = table.keep((names == subset).to_numpy())
    numbers = {name: table.numbers(table.require(name), required=True) for name in ("cycle", "RUL", _LENGTH)}
    numbers |= {name: table.numbers(table.require(name)) for name in (*layout.sensors, *FLIGHT)}
    texts = {name: table.text(table.require(name), required=True).str.lower().to_numpy() for name in ("unit", "split")}
    flights = pd.DataFrame(numbers | texts)
    table.refuse(~flights["split"].isin(["dev", "test"]).to_numpy(), table.require("split"), "is neither dev nor test")
    table.refuse(numbers[_LENGTH] <= 0, table.require(_LENGTH), "is not a positive number")
    table.refuse(flights.duplicated(["split", "unit", "cycle"]).to_numpy(), table.require("cycle"), "repeats a flight")
    return flights, subset


def _engines(flights: pd.DataFrame, split: str, layout: Layout, path: Path) -> tuple[Fleet, pd.DataFrame]:
    """One split's unlabelled units, and their flights in the same order."""
    by_unit = flights[flights["split"] == split].sort_values("cycle").groupby("unit")
    engines = [(name, by_unit.get_group(name)) for name in sorted(map(str, by_unit.groups), key=natural)]
    if not engines:
        raise InputError(f"{path}: no flight has the split '{split}'.")
    units = [
        Unit(name, own["cycle"].to_numpy(), own[list(layout.sensors)].to_numpy(), own[list(layout.settings)].to_numpy())
        for name, own in engines
    ]
    return Fleet(units, layout.sensors, layout.settings), pd.concat([own for _, own in engines])
