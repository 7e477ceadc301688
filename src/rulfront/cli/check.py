import textwrap
from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

from rulfront.cli.options import DATA_HELP, Json, Scheduler, table_options, with_options
from rulfront.cli.output import notice, say, say_grid, say_json
from rulfront.errors import InputError
from rulfront.notices import OpenQuestions

if TYPE_CHECKING:
    from rulfront.ingest.inference.roles import ColumnRole


@with_options(table_options)
def check(
    *,
    data: Annotated[str | None, Argument(help=DATA_HELP)] = None,
    save_config: Annotated[
        Path | None, Option(metavar="FILE.toml", help="Write what was inferred, to edit and to give as --config.")
    ] = None,
    scheduler: Scheduler = None,
    as_json: Json = False,
    options: dict[str, Any],
) -> None:
    """Say how a fleet's tables are read, and audit them: lifetimes, gaps, sensors, conditions and leaks."""
    from rulfront.analysis.grid import Grid
    from rulfront.datasets.sources import load_all
    from rulfront.executors import executor_for
    from rulfront.ingest.audit import summary
    from rulfront.ingest.config import chosen_options, write_config

    try:
        with executor_for(scheduler) as executor:
            datasets = load_all(data, options, executor)
    except OpenQuestions as asked:
        if save_config:
            write_config(save_config, *chosen_options(data, options), {}, asked.questions)
            notice(f"Wrote {save_config}. Answer the questions there, and give it as --config.")
        raise
    audits = [summary.audit(dataset) for dataset in datasets]
    for found in audits:
        notice(*found.notices)
        if found.columns and not as_json:
            rows, header = _grouped(found.columns), ["Column", "Taken for", "Why"]
            say_grid(Grid(header, rows, [False] * len(rows), ""), header)
        if not as_json:
            say(*found.summary(), *(f"Warning: {warning}" for warning in found.warnings))
    if save_config:
        if (described := datasets[0].description) is None:
            raise InputError(f"{data} is not a table, so there is no description to save. Leave out --save-config.")
        write_config(save_config, described.data, described.options, described.reasons)
        notice(f"Wrote {save_config}.")
    if as_json and len(audits) == 1:
        say_json(asdict(audits[0]))
    elif as_json:
        totals = {key: sum(getattr(found, key) for found in audits) for key in ("rows", "units", "failed", "censored")}
        warnings = [f"{found.name}: {warning}" for found in audits for warning in found.warnings]
        say_json(totals | {"warnings": warnings, "datasets": {found.name: asdict(found) for found in audits}})


def _grouped(roles: Sequence["ColumnRole"]) -> list[list[str]]:
    """Columns that share a role and a reason share a row."""
    groups: dict[tuple[str, str], list[str]] = {}
    for role in roles:
        groups.setdefault((role.role, role.why), []).append(role.column)
    return [[line, *both] for both, columns in groups.items() for line in textwrap.wrap(", ".join(columns), 60)]
