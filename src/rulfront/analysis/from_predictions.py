"""A predictions table, from any tool, as a source."""

import numpy as np
import pandas as pd

from rulfront.analysis.keys import choose_split, key_frame, refuse_repeats
from rulfront.analysis.objectives import of_predictions
from rulfront.analysis.request import Request
from rulfront.analysis.source import Source
from rulfront.errors import InputError
from rulfront.metrics import nasa_cost
from rulfront.notices import notice
from rulfront.phrases import listing
from rulfront.study.scores import Predictions, Scores, Scoring, score_predictions
from rulfront.tables.table import Table
from rulfront.tables.write import unguarded

UNIT = ("unit", "unit id", "engine", "engine id", "asset", "asset id")
TRUE = ("rul_true", "true rul", "y_true", "actual rul")
PREDICTED = ("rul_pred", "predicted rul", "pred rul", "rul predicted", "y_pred")
# A share of the cap overshoots 1 by no more than the first of these, and is never as much as the second.
_A_SHARE, _NO_SHARE = 1.5, 10


def read_predictions(table: Table, request: Request) -> Source:
    objectives = of_predictions(request.objectives, table.source, is_study=False)
    table, split = choose_split(table, request.split)
    frame, time = key_frame(table), table.find("time", "cycle")
    frame["unit"] = unguarded(table.text(table.require(*UNIT), required=True))
    frame["true"], frame["predicted"] = (table.numbers(table.require(*n), required=True) for n in (TRUE, PREDICTED))
    keys = ["dataset", "method", "seed", "unit"]
    if time:
        frame["time"] = table.days(time, None) if table.kind(time) == "date" else table.numbers(time, required=True)
    refuse_repeats(table, frame, keys + ["time"] * bool(time), "Remove it, or add a seed or time column.")
    if weight := table.find("weight"):
        frame["weight"] = table.numbers(weight, required=True)
        table.refuse((frame["weight"] <= 0).to_numpy(), weight, "is not a positive weight")
    else:
        frame["weight"] = 1 / frame.groupby(keys, sort=False)["true"].transform("size")
    constants = {"cap": table.find("cap"), "early": table.find("nasa_early"), "late": table.find("nasa_late")}
    for name, column in constants.items():
        frame[name] = table.numbers(column) if column and getattr(request, name) is None else np.nan
        table.refuse((frame[name] <= 0).to_numpy(), column or "", "is not a positive number")
    source = Source(table.source, {}, objectives, split)
    for name, rows in frame.groupby("dataset", sort=False):
        scoring = request.scoring(
            Scoring(**_constants(table, rows), per_unit=split == "validation", objectives=objectives)
        )
        source.sets[str(name)] = _scores(table, rows, scoring, split)
        labels = "as they stand, with no cap" if scoring.cap is None else f"against labels capped at {scoring.cap:g}"
        source.protocol.append(
            f"{name}: predictions are scored {labels}; NASA constants {scoring.early:.4g} early and "
            f"{scoring.late:.4g} late. Every row counts, and "
            + ("the weight column weights it." if weight else "each unit weighs the same.")
            + " The NASA score is the weighted mean cost of a row"
            + ("." if scoring.per_unit else ", times the number of units.")
        )
    source.warnings.extend(map(str, table.notices))
    return source


def _constants(table: Table, rows: pd.DataFrame) -> dict[str, float]:
    found: dict[str, float] = {}
    for name in ("cap", "early", "late"):
        if len(values := rows[name].unique()) > 1:
            raise InputError(
                f"{table.where(rows.index[rows[name].factorize(use_na_sentinel=False)[0].argmax()])}: the {name} "
                f"differs within one data set ({listing(f'{v:g}' for v in values)}). Score all alike with "
                f"--{name if name == 'cap' else 'nasa-' + name}."
            )
        found |= {} if np.isnan(values[0]) else {name: float(values[0])}
    return found


def _scores(table: Table, rows: pd.DataFrame, scoring: Scoring, split: str | None) -> Scores:
    unit, units = rows["unit"].factorize()
    rows = rows.assign(position=unit, run=rows["seed"].factorize()[0], label=rows["true"].clip(upper=scoring.cap))
    overflows = ~(nasa_cost((rows["predicted"] - rows["label"]).to_numpy(), scoring.early, scoring.late) < 1e140)
    if overflows.any():
        raise InputError(
            f"{table.where(rows.index[overflows.argmax()])}: the error is so large that the NASA score overflows. "
            "Correct the row or, if RUL is not in cycles, scale --nasa-early and --nasa-late."
        )
    seen = rows.drop_duplicates(["method", "seed", "unit"])
    # Seeds that hold out different units are folds, and only together make a score.
    partial = (seen.groupby(["method", "seed"]).size() < len(units)).all()
    pooled = (split == "validation" and partial) or not seen.duplicated(["method", "unit"]).any()
    for key, group in seen.groupby(["method"] if pooled else ["method", "seed"], sort=False):
        if len(missing := units.difference(group["unit"])):
            who = f"method {key[0]}" + ("" if key[-1] == "all" or pooled else f", seed {key[1]},")
            other = rows.index[(rows["unit"] == missing[0]).argmax()]
            raise InputError(
                f"{table.where(other)}: {who} has no prediction for unit {listing(missing)}, which others have. "
                "Scores compare only on the same units: add the rows, or remove those units for all."
            )
    _check_labels(table, rows)
    _check_scales(table, rows)
    age = rows["time"] if "time" in rows else -rows["true"]
    predictions = {}
    for method, own in rows.assign(age=age).groupby("method", sort=False):
        track = Predictions(*(own[c].to_numpy() for c in ("run", "position", "age", "true", "predicted", "weight")))
        predictions[str(method)] = track.pooled() if pooled else track
    return score_predictions(table.source, predictions, list(units), scoring, {"split": split} if split else {})


def _check_scales(table: Table, rows: pd.DataFrame) -> None:
    """Networks are often trained on the RUL as a share of its cap, and their output is saved as it came."""
    largest = rows.groupby("method", sort=False)[["predicted", "label"]].agg(lambda cells: cells.abs().max())
    varies = rows.groupby("method", sort=False)["predicted"].nunique() > 2
    for small, large in (("predicted", "label"), ("label", "predicted")):
        scaled = largest.index[varies & (largest[small] <= _A_SHARE) & (largest[large] >= _NO_SHARE)]
        if len(scaled):
            what = {"predicted": "predictions", "label": "labels"}
            raise InputError(
                f"{table.source}: the {what[small]} of {listing(scaled)} are about 0 to 1, and the {what[large]} "
                f"reach {largest[large][scaled].max():.4g}. Were they divided by the cap? Multiply them back, so that "
                "both are in the same unit."
            )


def _check_labels(table: Table, rows: pd.DataFrame) -> None:
    """Methods scored on different labels, or at different steps, followed different protocols."""
    labels = rows.groupby(["method", "position"], sort=False)["label"].mean()
    spread = labels.groupby("position").agg(["min", "max"])
    differing = spread.index[~np.isclose(spread["min"], spread["max"], rtol=1e-4)]
    if len(differing):
        row = rows.index[(rows["position"] == differing[0]).argmax()]
        table.notices.append(notice("labels-differ", table.where(row), units=len(differing)))
