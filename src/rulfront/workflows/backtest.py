"""Replay a fleet's records in calendar time: train on the past, make each date's work list, and score them all."""

import copy
import json
from collections.abc import Mapping, Sequence
from contextlib import ExitStack, suppress
from dataclasses import dataclass, replace
from functools import partial
from itertools import islice, pairwise
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from rulfront.datasets.sources import is_table
from rulfront.environment import keeping_environment
from rulfront.errors import InputError, NoRows
from rulfront.executors import executor_for
from rulfront.files import PathLike, write_atomic
from rulfront.ingest.as_of import Moment, on_layouts_clock
from rulfront.ingest.config import chosen_options, is_set
from rulfront.ingest.current import with_newer_options
from rulfront.ingest.dataset import Dataset
from rulfront.ingest.from_table import read_dataset
from rulfront.ingest.inference.excerpt import WHOLE_BYTES, described_blocks
from rulfront.ingest.names import TIMES, UNITS
from rulfront.ingest.options import SOURCES, Options
from rulfront.ingest.parsing import Parsing
from rulfront.ingest.readings import Readings, read_readings
from rulfront.ingest.rules import parse_rule, signals_in
from rulfront.metrics import Scale
from rulfront.notices import Notice, ask, cautions, notice
from rulfront.phrases import span
from rulfront.policy.choice import SelectionOptions
from rulfront.policy.costs import Costs
from rulfront.progress import Count, ProgressCallback
from rulfront.replay import calendar
from rulfront.replay.findings import Terms, findings
from rulfront.replay.folder import ReplayFolder, claim_replay
from rulfront.replay.hindsight import assets_with_hindsight
from rulfront.replay.lists import FOR_SCORING, DatedLists
from rulfront.replay.observed import ObservedLives
from rulfront.report.console import console_progress
from rulfront.report.replay_page import write_replay_page
from rulfront.report.replay_words import verdict_lines
from rulfront.study import plan
from rulfront.study.methods import MethodLike
from rulfront.study.training import TrainingOptions, trained
from rulfront.tables.read import Parts, TableLike, digest, gathered, read_table, source_name, table_name
from rulfront.tables.table import Table
from rulfront.tables.write import write_csv
from rulfront.worklist.model.file import Card
from rulfront.worklist.model.public import Model, load_model, loaded
from rulfront.worklist.model.selection import choose
from rulfront.worklist.states import Detail
from rulfront.worklist.tracking import Tracker

# These say what `select` made of the past. The replay's own verdict takes their place.
_SUPERSEDED = (
    "follow-fixed-age",
    "follow-run-to-failure",
    "saving-unproven",
    "period-seen",
    "extrapolated-life",
    "rare-failures",
)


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


@dataclass(frozen=True)
class ReplayOptions:
    """The options of `backtest`, but for the data's and the training's."""

    start: Moment
    failure_cost: float
    replacement_cost: float
    lead_time: float = 0.0
    every: float | None = None
    horizon: float | None = None
    retrain: float | None = None
    rule: str | None = None
    window: float | None = None
    currency: str | None = None

    def __post_init__(self) -> None:
        Costs(self.failure_cost, self.replacement_cost)
        for name in ("every", "horizon", "retrain", "window"):
            if (value := getattr(self, name)) is not None and not 0 < value < np.inf:
                raise InputError(f"--{name} must be a positive number, not {value:g}.")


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
    scheduler: str | None = None,
    quiet: bool = False,
    **options: Any,
) -> Backtest:
    """Replay the table from `start`, and write report.html and lists.csv in the `folder`, resuming what is there.

    The arguments are the options of `rulfront backtest`, with `start` for --from, and `options` those of `load`.
    """
    asked = ReplayOptions(
        start, failure_cost, replacement_cost, lead_time, every, horizon, retrain, rule, window, currency
    )
    training = TrainingOptions(methods, seeds, workers=workers, scheduler=scheduler)
    with console_progress(quiet=quiet) as progress:
        return replayed(data, folder, asked, training, options, progress)


def replayed(
    data: TableLike | None,
    folder: PathLike,
    asked: ReplayOptions,
    training: TrainingOptions,
    options: Mapping[str, Any],
    progress: ProgressCallback,
) -> Backtest:
    tables = _Tables.open(data, {**options, "rule": asked.rule})
    asked = replace(asked, rule=tables.options.rule)
    rule = None if asked.rule is None else parse_rule(asked.rule)
    with (
        claim_replay(folder, tables.fingerprint() | {"methods": _described(training)}) as stored,
        executor_for(training.scheduler, progress) as executor,
    ):
        first = calendar.first_training_set(tables.readings, tables.options, asked.start, executor)
        terms, layout = _terms(asked, first), with_newer_options(first.layout, tables.options)
        parsing = Parsing(layout, also=signals_in(rule) if rule else (), for_lists=True)
        with read_readings(tables.readings, parsing, executor) as readings:
            record = ObservedLives.read(readings, layout, tables.options, rule)
            start = on_layouts_clock(asked.start, layout, tables.name)
            ask([*record.notices, *assets_with_hindsight(record, layout, start)], layout.confirmed)
            dates = calendar.list_dates(start, record.end, terms.every, layout)
            trainings = calendar.training_dates(dates, asked.retrain)
            stored.settle(vars(replace(terms, window=0, currency=None)) | {"trainings": trainings})
            lists, cards = _Walk(tables, first, readings, training, terms, stored, progress).through(dates, trainings)
        found = {"dataset": tables.name, **findings(lists, dates, record, cards, terms)}
        found["warnings"] = _warnings(list(cards.values()), record.notices)
        lists = lists.drop(columns=FOR_SCORING)
        write_csv(lists, Path(folder, "lists.csv"), float_format=None)
        write_atomic(Path(folder, "findings.json"), json.dumps(found, indent=2, allow_nan=False) + "\n")
        write_replay_page(found, Path(folder, "report.html"))
    return Backtest(lists, found)


def _terms(asked: ReplayOptions, first: Dataset) -> Terms:
    """With the defaults that follow from what was known at the start."""
    cap = first.problem.scale.cap
    horizon = asked.horizon or Scale(cap).critical
    every = asked.every or calendar.usual_interval(first, horizon)
    window = asked.window or asked.lead_time + every + horizon
    costs = asked.failure_cost, asked.replacement_cost
    terms = Terms(every, horizon, asked.lead_time, window, *costs, asked.rule, asked.currency)
    _check_reach(terms, cap, first.layout.time_unit)
    return terms


@dataclass(frozen=True)
class _Tables:
    """The readings and the options, with every source that fits in memory read once, so that all dates see the same."""

    name: str
    readings: TableLike
    options: Options

    @staticmethod
    def open(data: TableLike | None, given: Mapping[str, Any]) -> "_Tables":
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
        name, read = source_name(source), partial(described_blocks, source, options)
        head, *more = islice(gathered(name, read(), WHOLE_BYTES), 2)
        readings = Parts(name, read) if more else head
        return _Tables(given.get("name") or table_name(source), readings, replace(options, **others))

    def fingerprint(self) -> dict[str, Any]:
        tables = [self.readings, *(getattr(self.options, name) for name in SOURCES)]
        described = {
            name: repr(value)
            for name, value in vars(self.options).items()
            if name not in SOURCES and is_set(name, value)
        }
        # Each rule has studies of its own.
        described.pop("rule", None)
        return {
            "data": [self.name, *(digest(table) for table in tables if isinstance(table, Table | Parts))],
            "options": described,
        }


@dataclass(frozen=True)
class _Walk:
    """The part of a replay that may know only the past."""

    tables: _Tables
    first: Dataset
    readings: Readings
    training: TrainingOptions
    terms: Terms
    stored: ReplayFolder
    progress: ProgressCallback

    def through(self, dates: np.ndarray, trainings: list[float]) -> tuple[pd.DataFrame, dict[float, Card]]:
        """All the lists, and each model's card by its date."""
        layout, lists, cards, kept = self.first.layout, list[pd.DataFrame](), {}, 0
        for trained_on, next_training in pairwise([*trainings, np.inf]):
            model = loaded(self._model(trained_on, is_first=not lists))
            cards[trained_on] = model.card
            own_layout = with_newer_options(model.card.layout, self.tables.options)
            with ExitStack() as stack:
                readings = self.readings
                if lists:
                    # A later model may read other columns.
                    parsing = Parsing(own_layout, for_lists=True)
                    readings = stack.enter_context(read_readings(self.tables.readings, parsing, readings.executor))
                dated = DatedLists(Tracker(model, own_layout, Detail.LATEST), readings, self.tables.options)
                self.progress(Count("list", len(lists), len(dates)))
                for date in dates[(dates >= trained_on) & (dates < next_training)].tolist():
                    label = calendar.file_label(date, layout)
                    if (frame := self.stored.stored_list(label)) is None:
                        as_of = on_layouts_clock(calendar.label(date, layout), own_layout, self.tables.name)
                        frame = dated.on(as_of, self.terms.horizon, self.terms.every)
                        self.stored.store_list(label, frame)
                    else:
                        kept += 1
                    lists.append(frame)
                    self.progress(Count("list", len(lists), len(dates)))
        if kept:
            self.progress(notice("lists-kept", self.stored.path, count=kept))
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
            dataset = read_dataset(self.tables.readings, options, calendar.label(date, layout), self.readings.executor)
            if dataset.problem.scale.cap <= max(terms.horizon, terms.lead_time + terms.every):
                dataset = replace(dataset, problem=replace(dataset.problem, scale=self.first.problem.scale))
        self.progress(notice("training-as-of", calendar.label(date, layout)))
        training = replace(self.training, methods=self.training.methods or plan.quick_methods(dataset))
        with trained(
            self.stored.study(label, terms.rule),
            [replace(dataset, name=self.tables.name)],
            training,
            self.readings.executor,
            self.progress,
        ) as study:
            if failures := study.failures():
                raise InputError(notice("training-failed", reason=failures[0]))
            selection = SelectionOptions(None, None, None, None, *terms.costs, terms.lead_time, terms.every)
            model = choose(study, None, selection, self.training.own)
        model.save(path)
        return model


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
