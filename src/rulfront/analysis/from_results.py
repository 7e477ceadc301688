"""A results table as a source: per-seed scores, means with sd and n, or bare means."""

import numpy as np
import pandas as pd

from rulfront import pareto
from rulfront.analysis.keys import MAX_METHODS, choose_split, key_frame, refuse_repeats
from rulfront.analysis.request import Request
from rulfront.analysis.source import Source
from rulfront.errors import InputError
from rulfront.notices import notice
from rulfront.pareto.noise import from_seeds, from_summary
from rulfront.phrases import listing
from rulfront.study.scores import RUL_OBJECTIVES, Scores, Scoring, seed_sem
from rulfront.tables.header import key
from rulfront.tables.table import Table

ALIASES = {"rmse": ("rmse",), "nasa": ("nasa", "nasa score", "score", "s score", "phm score")}
_MAX_TRIALS, _MAX_FRONT = 100_000, 1000
_PROTOCOL = {"cap": ("cap",), "unit count": ("n_units",), "split used for choosing": ("chosen_on", "selected_on")}


def read_results(table: Table, request: Request) -> Source:
    table, split = choose_split(table, request.split)
    frame, rul = key_frame(table, _MAX_TRIALS), request.objectives == RUL_OBJECTIVES
    refuse_repeats(table, frame, ["dataset", "method", "seed"], "Remove it, or add a seed column.")
    values, sd = np.array([_objective(table, objective.name) for objective in request.objectives]).transpose(1, 2, 0)
    column = table.find("n", "n_seeds", "seeds", "n_runs", "runs")
    count = np.full(len(table), np.nan) if column is None else table.numbers(column)
    if column is None and np.isfinite(sd).any():
        table.notices.append(notice("spread-without-count"))
    if request.rescores:
        table.notices.append(notice("already-scored"))
    facts = {name: _fact(table, column) for name, names in _PROTOCOL.items() if (column := table.find(*names))}
    sizes = table.numbers(column) if (column := table.find("n_units")) else np.full(len(table), np.nan)
    # In a study's own results.csv each validation seed is a different fold, and a spread over folds is no noise.
    folds = rul and split == "validation" and column is not None and table.find("seconds") is not None
    sets = {}
    for name, rows in frame.groupby("dataset", sort=False):
        if rows["method"].nunique() > MAX_METHODS:
            rows = _nearest_the_front(table, rows, values, [objective.maximise for objective in request.objectives])
        groups = {str(method): group.index.to_numpy() for method, group in rows.groupby("method", sort=False)}
        protocols = {
            m: {k: listing(dict.fromkeys(v[at])) for k, v in facts.items() if v[at].all()} for m, at in groups.items()
        }
        runs: dict[str, np.ndarray] = {}
        if folds:
            means = np.array([np.average(values[at] ** [2, 1], axis=0, weights=sizes[at]) for at in groups.values()])
            means, noise = means ** [0.5, 1], from_summary(np.nan * means, np.ones(len(means)))
            protocols = {method: {"unit count": f"{sizes[at].sum():.0f}"} for method, at in groups.items()}
        elif len(rows) > len(groups):
            runs = {method: values[at] for method, at in groups.items()}
            means, noise = np.array([run.mean(axis=0) for run in runs.values()]), from_seeds(_by_seed(rows, values))
        else:
            means, noise = values[rows.index], from_summary(sd[rows.index], count[rows.index])
        size = np.unique(sizes[rows.index])
        sets[str(name)] = Scores(
            list(groups),
            means,
            seed_sem(list(runs.values())) if runs else np.sqrt(noise.own.value),
            noise,
            Scoring(per_unit=split == "validation"),
            int(size[0]) if len(size) == 1 and size[0] > 0 and not folds else None,
            runs,
            {method: known | ({"split": split} if split else {}) for method, known in protocols.items()},
        )
    protocol = [f"Scores are as {table.source} gives them."]
    if rul and split == "validation":
        protocol.append("On the validation split, nasa is taken to be a mean per unit, not a sum.")
    if folds:
        protocol.append("Validation folds are pooled. For evidence on them, analyse the study folder instead.")
    return Source(table.source, sets, request.objectives, split, protocol, list(map(str, table.notices)))


def _nearest_the_front(table: Table, rows: pd.DataFrame, values: np.ndarray, maximise: list[bool]) -> pd.DataFrame:
    """The rows of the front, and of as many further ranks as fit. Evidence is weighed for every pair of them."""
    means = pd.DataFrame(values[rows.index]).groupby(rows["method"].to_numpy(), sort=False).mean()
    ranks = pareto.ranks(means, maximise=maximise)
    if (ranks == 1).sum() > _MAX_FRONT:
        raise InputError(
            f"{table.source}: the front has over {_MAX_FRONT:,} members. Use fewer objectives, or fewer rows."
        )
    kept = means.index[ranks <= max(np.sort(ranks)[MAX_METHODS] - 1, 1)]
    table.tell(notice("many-candidates", table.source, count=len(means), kept=len(kept)))
    return rows[rows["method"].isin(kept)]


def _objective(table: Table, name: str) -> tuple[np.ndarray, np.ndarray]:
    """A column's values and standard deviations, from cells such as 7.92 ± 0.4 or a column such as rmse_sd."""
    names = ALIASES.get(name, (name,))
    column = table.require(*names, *(f"{alias} mean" for alias in names), *(f"mean {alias}" for alias in names))
    if name == "nasa" and key(column).replace("mean", "") == "score":
        table.tell(notice("score-assumed", table.source, column=column))
    parts = table.text(column).str.replace(r"\+/-|\+-|\+/−", "±", regex=True).str.partition("±")
    spread = table.find(*(f"{alias} {suffix}" for alias in names for suffix in ("sd", "std", "stdev")))
    if (parts[1] != "").any():
        spread = f"{column} ±"
        table = table.with_text([(column, parts[0]), (spread, parts[2])])
    values = table.numbers(column, required=True)
    table.refuse(np.abs(values) > 1e150, column, "is too large to compare; the score has probably overflowed")
    if name in ALIASES:
        table.refuse(values < 0, column, "is negative, which this score cannot be")
    if spread is None:
        return values, np.nan * values
    sd = table.numbers(spread)
    table.refuse((sd < 0) | (sd > 1e150), spread, "is not a standard deviation")
    return values, sd


def _fact(table: Table, column: str) -> np.ndarray:
    if table.kind(column) != "number":
        return table.text(column).str.lower().to_numpy(object)
    return np.array(["" if np.isnan(value) else f"{value:g}" for value in table.numbers(column)], object)


def _by_seed(rows: pd.DataFrame, values: np.ndarray) -> np.ndarray:
    """[methods, seeds, objectives], NaN where a method lacks a seed."""
    (method, methods), (seed, seeds) = rows["method"].factorize(), rows["seed"].factorize()
    if len(seeds) > 1000:
        raise InputError(f"{len(seeds):,} different seeds are over the limit of 1,000. Check the seed column.")
    scores = np.full((len(methods), len(seeds), values.shape[1]), np.nan)
    scores[method, seed] = values[rows.index]
    return scores
