"""Turn a DATA argument into data sets."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any, TypeAlias

import numpy as np
import pyarrow as pa

from rulfront.datasets.cmapss import SUBSETS, read_cmapss, read_units
from rulfront.datasets.demo import demo
from rulfront.errors import InputError
from rulfront.executors import THREADS, Executor, executor_for
from rulfront.fleet.cap import default_cap
from rulfront.fleet.fleet import Fleet
from rulfront.fleet.problem import Problem
from rulfront.fleet.protocol import scored_steps
from rulfront.ingest.audit.summary import Audit, audit
from rulfront.ingest.config import chosen_options, is_set
from rulfront.ingest.dataset import Dataset
from rulfront.ingest.layout import Layout
from rulfront.ingest.options import Options, flag_of
from rulfront.ingest.sources import read_any
from rulfront.ingest.test_units import scores_every_row
from rulfront.metrics import Scale, nasa_constants
from rulfront.notices import Notice
from rulfront.phrases import listing
from rulfront.tables.read import TableLike

Data: TypeAlias = TableLike | Fleet | Dataset
_OF_THE_PROTOCOL = ("cap", "nasa", "score_at", "weight")


def load(data: Data | None = None, **options: Any) -> Dataset:
    """Read one data set: "demo", "cmapss:FD002", "ncmapss:FILE", a table's path, a DataFrame or a Fleet.

    `options` are the command's table options, such as `unit="asset"` or `fails_when="capacity<1.4"`, and `data` may be
    left to the `config` file. The result has the fleets `train` and `test`, and the labels `test_rul`.
    """
    return _load(data, options)


def check(data: Data | None = None, *, scheduler: str | None = None, **options: Any) -> Audit:
    """Audit a data set. The arguments are those of `load`, and the address of a Dask `scheduler` to read on."""
    with executor_for(scheduler) as executor:
        return audit(_load(data, options, executor))


def _load(given_data: Data | None, given_options: Mapping[str, Any], executor: Executor = THREADS) -> Dataset:
    options = dict(given_options)
    name = options.pop("name", None)
    data, chosen = chosen_options(given_data, options)
    dataset = _named(data)
    if dataset is None:
        dataset = read_any(data, chosen, executor)
        # Arrow would keep the memory that the table's text took, all through training.
        pa.default_memory_pool().release_unused()
    else:
        given = [key for key, value in options.items() if is_set(key, value) and value is not False]
        if given := sorted(key for key in given if key not in (*_OF_THE_PROTOCOL, "trust") and np.size(options[key])):
            flags = listing(map(flag_of, given))
            raise InputError(f"{dataset.name} is not a table, so {flags} cannot describe it. Leave that out.")
        dataset = replace(
            dataset, trusted=(*dataset.trusted, *chosen.trust), built_in=dataset.built_in or isinstance(data, str)
        )
        dataset = _with_protocol(dataset, chosen)
    return replace(dataset, name=name or dataset.name)


def _with_protocol(dataset: Dataset, options: Options) -> Dataset:
    """What the options say, in place of the data set's own protocol."""
    problem, protocol, labels = dataset.problem, dataset.protocol, dataset.test_rul
    if options.weight not in (None, protocol.weight):
        raise InputError(f"{dataset.name} has no column of weights '{options.weight}'. Leave out --weight.")
    if options.nasa:
        protocol = replace(protocol, nasa=nasa_constants(options.nasa))
    elif dataset.built_in and options.cap == np.inf:
        # Papers score a benchmark's whole RUL with its usual constants.
        protocol = replace(protocol, nasa=protocol.constants(problem.scale))
    protocol, scale = protocol.with_cap(options.cap, problem.scale, dataset.train)
    noticed = list(dataset.noticed)
    if options.score_at:
        if dataset.test is None:
            raise InputError(f"{dataset.name} has no test units. Leave out --score-at.")
        every_row = scores_every_row(dataset.test, dataset.last_labels, options.score_at, noticed)
        protocol = replace(protocol, every_row=every_row)
        steps, labels = scored_steps(dataset.test, dataset.last_labels, every_row=protocol.every_row)
        problem = replace(problem, test_steps=steps)
    problem = replace(problem, scale=scale)
    return replace(dataset, problem=problem, protocol=protocol, test_rul=labels, noticed=tuple(noticed))


def load_all(
    data: Data | Sequence[Data] | None, options: Mapping[str, Any], executor: Executor = THREADS
) -> list[Dataset]:
    """Read each data set that `data` names; "cmapss" stands for its four subsets."""
    items: list[Data | None] = []
    for item in [data] if isinstance(data, str) or not isinstance(data, Sequence) else data:
        items += [f"cmapss:{s}" for s in SUBSETS] if isinstance(item, str) and item.lower() == "cmapss" else [item]
    datasets = [_load(item, options, executor) for item in items]
    names = [dataset.name for dataset in datasets]
    if not names or len(set(names)) < len(names) or "mean" in names:
        raise InputError(
            f"Data sets need different names, none of them 'mean'; these are {listing(names)}. Rename one."
        )
    return datasets


def named_fleet(data: Data, layout: Layout) -> tuple[Fleet, list[Notice]]:
    """The units to predict for, of anything but a table: a fleet itself, or a benchmark's test units."""
    if isinstance(data, Fleet):
        return data, []
    kind, _, subset = data.partition(":") if isinstance(data, str) else ("", "", "")
    if kind.lower() == "cmapss" and subset and not layout.offsets:
        return read_units(subset, "test"), []
    dataset = _named(data, layout)
    assert dataset is not None
    if dataset.layout.offsets != layout.offsets:
        raise InputError(f"{dataset.name} was read with other offsets than the model's. Give the table itself.")
    return dataset.test or dataset.train, list(dataset.noticed) if dataset.simulated else []


def is_table(data: Data) -> bool:
    if isinstance(data, str):
        return data.lower() != "demo" and data.lower().partition(":")[0] not in ("cmapss", "ncmapss")
    return not isinstance(data, Fleet | Dataset)


def _named(data: Data, layout: Layout | None = None) -> Dataset | None:
    """The data set for anything but a table."""
    if isinstance(data, Dataset):
        return data
    if isinstance(data, Fleet):
        layout = Layout(sensors=tuple(data.sensors), settings=tuple(data.settings))
        return Dataset("fleet", Problem(data, Scale(default_cap(data))), layout, rows=int(data.lengths.sum()))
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
        from rulfront.datasets.ncmapss import read_ncmapss

        return read_ncmapss(rest, layout)
    return None
