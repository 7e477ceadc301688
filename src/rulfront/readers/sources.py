"""Turn a DATA argument into data sets."""

from collections.abc import Mapping, Sequence
from dataclasses import fields, replace
from pathlib import Path
from typing import Any, TypeAlias, Unpack

from rulfront.errors import InputError
from rulfront.fleet.fleet import Fleet, Problem
from rulfront.metrics import Scale
from rulfront.notices import Notice
from rulfront.phrases import listing
from rulfront.readers.cmapss import SUBSETS, read_cmapss
from rulfront.readers.dataset import Dataset
from rulfront.readers.from_table import read_current, read_dataset
from rulfront.readers.layout import Guesses, Layout, Options, TableOptions
from rulfront.readers.simulated import demo
from rulfront.tables.read import TableLike

Data: TypeAlias = TableLike | Fleet | Dataset


def load(data: Data, **options: Unpack[TableOptions]) -> Dataset:
    """Read one data set: "demo", "cmapss:FD002", "ncmapss:FILE.h5", a table's path, a DataFrame or a Fleet.

    `options` are the command's table options, such as `unit="asset"` or `fails_when="capacity<1.4"`. The result has the
    fleets `train` and `test`, and the labels `test_rul`.
    """
    return _load(data, options, Guesses())


def _load(data: Data, given_options: Mapping[str, Any], guesses: Guesses) -> Dataset:
    options = dict(given_options)
    name = options.pop("name", None)
    known = [option.name for option in fields(Options)]
    if unknown := set(options) - set(known):
        raise InputError(f"{listing(sorted(unknown))} is not a table option. They are {listing(known, 20)}.")
    lists: dict[str, Any] = {
        k: v.split(",") for k, v in options.items() if k in ("settings", "ignore", "trust") and isinstance(v, str)
    }
    chosen = Options(**options | lists)
    guesses.check(chosen)
    dataset = _named(data, guesses)
    if dataset is None:
        assert not isinstance(data, Fleet | Dataset)
        dataset = read_dataset(data, chosen, guesses)
    else:
        given = [k for k in set(options) - {"cap", "trust"} if options[k] is not None and options[k] is not False]
        if given := sorted(k for k in given if not isinstance(options[k], list | tuple) or options[k]):
            flags = listing(f"--{option.replace('_', '-')}" for option in given)
            raise InputError(f"{dataset.name} is not a table, so {flags} cannot describe it. Leave that out.")
        dataset = replace(dataset, trusted=(*dataset.trusted, *chosen.trust))
        if chosen.cap is not None:
            dataset = replace(dataset, problem=replace(dataset.problem, scale=Scale(chosen.cap)))
    return replace(dataset, name=name or dataset.name)


def load_all(data: Data | Sequence[Data], options: Mapping[str, Any], guesses: Guesses | None = None) -> list[Dataset]:
    """Read each data set that `data` names; "cmapss" stands for its four subsets."""
    items: list[Data] = []
    for item in [data] if isinstance(data, str) or not isinstance(data, Sequence) else data:
        items += [f"cmapss:{s}" for s in SUBSETS] if isinstance(item, str) and item.lower() == "cmapss" else [item]
    datasets = [_load(item, options, guesses or Guesses()) for item in items]
    names = [dataset.name for dataset in datasets]
    if not names or len(set(names)) < len(names) or "mean" in names:
        raise InputError(
            f"Data sets need different names, none of them 'mean'; these are {listing(names)}. Rename one."
        )
    return datasets


def current_fleet(data: Data, layout: Layout, events: TableLike | None = None) -> tuple[Fleet, list[Notice]]:
    """The units to predict for, with notices: a table's latest lives, or a benchmark's test units."""
    if isinstance(data, Fleet):
        return data, []
    dataset = _named(data, Guesses(), layout)
    if dataset is None:
        assert not isinstance(data, Dataset)
        return read_current(data, layout, events)
    return dataset.test or dataset.train, list(dataset.noticed) if dataset.simulated else []


def _named(data: Data, guesses: Guesses, layout: Layout | None = None) -> Dataset | None:
    """The data set for anything but a table."""
    if isinstance(data, Dataset):
        return data
    if isinstance(data, Fleet):
        layout = Layout(sensors=tuple(data.sensors), settings=tuple(data.settings))
        return Dataset("fleet", Problem(data, Scale(guesses.cap(data))), layout, rows=int(data.lengths.sum()))
    if not isinstance(data, str):
        return None
    kind, _, rest = data.partition(":")
    if data.lower() == "demo":
        return demo()
    if kind.lower() == "cmapss":
        if not rest:
            raise InputError(f"Name one subset, such as cmapss:FD002. They are {listing(SUBSETS)}.")
        return read_cmapss(rest)
    if kind.lower() == "ncmapss":
        from rulfront.readers.ncmapss import read_ncmapss

        return read_ncmapss(Path(rest).expanduser(), layout)
    return None
