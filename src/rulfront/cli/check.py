from dataclasses import asdict
from typing import Annotated, Any

from typer import Argument

from rulfront.cli.options import DATA_HELP, Json, table_options, with_options
from rulfront.cli.output import notice, say, say_json


@with_options(table_options)
def check(*, data: Annotated[str, Argument(help=DATA_HELP)], as_json: Json = False, options: dict[str, Any]) -> None:
    """Audit a fleet before training: lifetimes, gaps, sensors, conditions and leaks."""
    from rulfront.readers import audit
    from rulfront.readers.sources import load_all

    audits = [audit.check(dataset) for dataset in load_all(data, options)]
    for found in audits:
        notice(*found.notices)
        if not as_json:
            say(*found.summary(), *(f"Warning: {warning}" for warning in found.warnings))
    if as_json and len(audits) == 1:
        say_json(asdict(audits[0]))
    elif as_json:
        totals = {key: sum(getattr(found, key) for found in audits) for key in ("rows", "units", "failed", "censored")}
        warnings = [f"{found.name}: {warning}" for found in audits for warning in found.warnings]
        say_json(totals | {"warnings": warnings, "datasets": {found.name: asdict(found) for found in audits}})
