"""Replay a fleet's records in calendar time: train on the past, make each date's work list, and score them all."""

import copy
import json
import time
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Unpack

import numpy as np
import pandas as pd
from rich.console import Console

from rulfront.datasets.sources import is_table
from rulfront.environment import keeping_environment
from rulfront.errors import InputError, NoRows
from rulfront.files import PathLike, write_atomic
from rulfront.ingest.as_of import Moment, on_clock
from rulfront.ingest.config import chosen_options
from rulfront.ingest.dataset import Dataset
from rulfront.ingest.from_table import read_current, read_dataset
from rulfront.ingest.inference.description import open_described
from rulfront.ingest.layout import PER_DAY
from rulfront.ingest.names import TIMES, UNITS
from rulfront.ingest.options import SOURCES, Options, TableOptions
from rulfront.ingest.rules import parse_rule
from rulfront.metrics import Scale
from rulfront.notices import Notice, cautions
from rulfront.phrases import counted, span
from rulfront.policy.choice import SelectionOptions
from rulfront.policy.costs import Money
from rulfront.predictors.age import AgeCurve
from rulfront.predictors.trees import HazardTrees
from rulfront.replay import calendar
from rulfront.replay.findings import Terms, findings
from rulfront.replay.folder import ReplayFolder, claim_replay
from rulfront.replay.lists import FOR_SCORING, dated_list
from rulfront.replay.observed import ObservedLives
from rulfront.report.replay_page import write_replay_page
from rulfront.report.replay_words import verdict_lines
from rulfront.study import plan
from rulfront.study.methods import MethodLike
from rulfront.study.training import TrainingOptions, progress_console, trained
from rulfront.tables.read import TableLike, read_table, table_name
from rulfront.tables.table import Table
from rulfront.tables.write import write_csv
from rulfront.worklist.forecasting import Earlier
from rulfront.worklist.model.file import Card
from rulfront.worklist.model.public import Model, load_model, loaded
from rulfront.worklist.model.selection import choose

# These say what `select` made of the past. The replay's own verdict takes their place.
_SUPERSEDED = ("follow-fixed-age", "follow-run-to-failure", "period-seen", "extrapolated-life", "rare-failures")


@dataclass(frozen=True, eq=False)
class Backtest:
    """What `backtest` found. `lists` holds every date's work list, as in lists.csv."""

    lists: pd.DataFrame
    _found: dict[str, Any]

    @property
    def verdict(self) -> str:
        """ "use it", "not yet shown" or "do not use it"."""
        return str(self._found["verdict"])

    def to_dict(self) -> dict[str, Any]:
        """The findings, as `rulfront backtest --json` prints them."""
        return copy.deepcopy(self._found)

    def __repr__(self) -> str:
        return "\n".join([f"{self.verdict.capitalize()}.", *verdict_lines(self._found)])


@keeping_environment()
def backtest(
    data: TableLike | None,
    folder: PathLike,
    *,
    start: Moment,
    failure_cost: float,
    replacement_cost: float,
    lead_time: float = 0.0,
    every: float | None = None,
    horizon: float | None = None,
    retrain: float | None = None,
    rule: str | None = None,
    window: float | None = None,
    currency: str | None = None,
    methods: Sequence[MethodLike] | None = None,
    seeds: int = 5,
    workers: int | None = None,
    quiet: bool = False,
    **options: Unpack[TableOptions],
) -> Backtest:
    """Replay the table from `start`, and write report.html and lists.csv in the `folder`, resuming what is there.

    The arguments are the options of `rulfront backtest`, with `start` for --from, and `options` those of `load`.
    """
    Money(failure_cost, replacement_cost)
    for name, value in {"every": every, "horizon": horizon, "retrain": retrain, "window": window}.items():
        if value is not None and not 0 < value < np.inf:
            raise InputError(f"--{name} must be a positive number, not {value:g}.")
    alarm_rule, training = None if rule is None else parse_rule(rule), TrainingOptions(methods, seeds, workers=workers)
    tables = _Tables.open(data, options)

    with claim_replay(folder, tables.fingerprint() | {"methods": _described(training)}) as stored:
        first = replace(calendar.first_training_set(tables.readings, tables.options, start), name=tables.name)
        layout, cap = first.layout, first.problem.scale.cap
        horizon = horizon or Scale(cap).critical
        every = every or calendar.usual_interval(first, horizon)
        window = window or lead_time + every + horizon
        terms = Terms(every, horizon, lead_time, window, failure_cost, replacement_cost, rule, currency)
        _check_reach(terms, cap, layout.time_unit)

        record = ObservedLives.read(tables.readings, layout, tables.options, alarm_rule)
        begins = on_clock(start, dated=bool(layout.date_unit), day_first=layout.day_first)
        dates = calendar.list_dates(begins * PER_DAY[layout.date_unit or "days"], record.end, every, layout)
        trainings = calendar.training_dates(dates, retrain)
        stored.settle(vars(replace(terms, window=0, rule=None, currency=None)) | {"trainings": trainings})
        lists, cards = _Walk(tables, first, training, terms, stored, progress_console(quiet)).through(dates, trainings)

        found = {"dataset": tables.name, **findings(lists, dates, record, cards, terms)}
        found["warnings"] = _warnings(list(cards.values()), record.notices)
        lists = lists.drop(columns=FOR_SCORING)
        write_csv(lists, Path(folder, "lists.csv"), float_format=None)
        write_atomic(Path(folder, "findings.json"), json.dumps(found, indent=2, allow_nan=False) + "\n")
        write_replay_page(found, Path(folder, "report.html"))
    return Backtest(lists, found)


@dataclass(frozen=True)
class _Tables:
    """The readings and the options, with every source read once, so that all dates see the same."""

    name: str
    readings: Table
    options: Options

    @staticmethod
    def open(data: TableLike | None, given: TableOptions) -> "_Tables":
        source, options = chosen_options(data, {key: value for key, value in given.items() if key != "name"})
        if not is_table(source):
            name = source if isinstance(source, str) else "A Fleet"
            raise InputError(f"{name} has no calendar to replay. Give a table whose rows have dates.")
        if options.test is not None:
            raise InputError("A backtest is judged by what followed each date. Leave out --test.")
        others: dict[str, Any] = {}
        for name in (name for name in SOURCES if getattr(options, name) is not None):
            with suppress(NoRows):
                others[name] = read_table(
                    getattr(options, name), [*filter(None, [options.unit, options.time]), *UNITS, *TIMES]
                )
        return _Tables(
            given.get("name") or table_name(source), open_described(source, options), replace(options, **others)
        )

    def fingerprint(self) -> dict[str, Any]:
        tables = [self.readings, *(getattr(self.options, name) for name in SOURCES)]
        described = {name: repr(value) for name, value in vars(self.options).items() if name not in SOURCES}
        if not self.options.recorded:
            del described["recorded"]
        return {
            "data": [self.name, *(table.digest() for table in tables if isinstance(table, Table))],
            "options": described,
        }


@dataclass(frozen=True)
class _Walk:
    """The part of a replay that may know only the past."""

    tables: _Tables
    first: Dataset
    training: TrainingOptions
    terms: Terms
    stored: ReplayFolder
    console: Console

    def through(self, dates: np.ndarray, trainings: list[float]) -> tuple[pd.DataFrame, dict[float, Card]]:
        """All the lists, and each model's card by its date."""
        layout, lists, cards, seconds = self.first.layout, [], {}, []
        for number, date in enumerate(dates.tolist(), 1):
            as_of, label = calendar.label(date, layout), calendar.file_label(date, layout)
            if date in trainings:
                model, earlier = loaded(self._model(date, is_first=number == 1)), Earlier()
                cards[date] = model.card
            if (frame := self.stored.stored_list(label)) is None:
                began = time.perf_counter()
                current = read_current(self.tables.readings, model.card.layout, self.tables.options, as_of)
                frame = dated_list(model, current, self.terms.horizon, self.terms.every, earlier)
                self.stored.store_list(label, frame)
                seconds.append(time.perf_counter() - began)
                marked, left = (frame["action"] == "replace").sum(), seconds[-1] * (len(dates) - number)
                self.console.print(
                    f"List {number} of {len(dates)}, {as_of}: {marked:,} of {len(frame):,} to replace. "
                    f"About {left:.0f} s of lists left."
                )
            lists.append(frame)
        if len(seconds) < len(dates):
            self.console.print(f"{counted(len(dates) - len(seconds), 'list')} came from {self.stored.path}.")
        return pd.concat(lists, ignore_index=True), cards

    def _model(self, date: float, *, is_first: bool) -> Model:
        layout, terms, label = self.first.layout, self.terms, calendar.file_label(date, self.first.layout)
        if (path := self.stored.model(label)).exists():
            return load_model(path)
        dataset = self.first
        if not is_first:
            # Spans were given in the first model's time unit, and must stay within reach.
            clock: dict[str, Any] = {"time_unit": layout.date_unit, "time_is": "dates" if layout.date_unit else "clock"}
            options = replace(self.tables.options, **clock)
            dataset = read_dataset(self.tables.readings, options, calendar.label(date, layout))
            if dataset.problem.scale.cap <= max(terms.horizon, terms.lead_time + terms.every):
                dataset = replace(dataset, problem=replace(dataset.problem, scale=self.first.problem.scale))
        self.console.print(f"Training on what was known by {calendar.label(date, layout)}.")
        training = replace(self.training, methods=self.training.methods or quick_methods(dataset))
        with trained(
            self.stored.study(label), [replace(dataset, name=self.tables.name)], training, self.console
        ) as study:
            if failures := study.failures():
                raise InputError(
                    f"A model could not be trained. {failures[0]} Repeat the command, or change --methods."
                )
            wishes = SelectionOptions(None, None, None, None, *terms.costs, terms.lead_time, terms.every)
            model = choose(study, None, wishes, self.training.own)
        model.save(path)
        return model


def quick_methods(dataset: Dataset) -> list[str]:
    """Those that train in seconds, as a replay may train many times."""
    large = len(dataset.train.age) > plan.LARGE
    return [AgeCurve.name, HazardTrees.name] if large else plan.without_networks([dataset])


def _described(training: TrainingOptions) -> list[Any]:
    names = None if training.names is None else [predictor.name for predictor in training.predictors([])]
    return [names, training.seeds]


def _check_reach(terms: Terms, cap: float, time_unit: str) -> None:
    if terms.lead_time < 0 or terms.window <= terms.lead_time:
        raise InputError("--lead-time must be 0 or more, and --window longer than that.")
    if not max(terms.horizon, terms.lead_time + terms.every) < cap:
        raise InputError(
            f"From what was known at the start, forecasts reach {span(cap, time_unit)} ahead. --horizon must be under "
            "that, and so must --lead-time and --every together. Shorten them, give a later --from, or raise --cap."
        )


def _warnings(cards: list[Card], of_record: list[Notice]) -> list[str]:
    """The last of each kind, as the models' and the whole table's differ only in their figures."""
    found = [*(found for card in cards[-1:] for found in card.notices), *cautions(of_record)]
    return list({one.code: str(one) for one in found if one.code not in _SUPERSEDED}.values())
