"""The `rulfront` command. Each command imports what it needs when it runs, so that the light ones start quickly."""

import gc
import sys
from typing import Annotated

import typer

from rulfront.cli import backtest, check, export, front, life, place, predict, report, run, score, select, serve, watch
from rulfront.cli.output import notice
from rulfront.errors import InputError
from rulfront.notices import OpenQuestions

app = typer.Typer(no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False, rich_markup_mode=None)
for command in (
    run.run,
    front.front,
    place.place,
    score.score,
    report.report,
    check.check,
    watch.watch,
    life.life,
    select.select,
    predict.predict,
    backtest.backtest,
    export.export,
    serve.serve,
    serve.backup,
    serve.restore,
):
    app.command()(command)


def _print_version(wanted: bool) -> None:
    if wanted:
        from importlib.metadata import version

        typer.echo(f"rulfront {version('rulfront')}")
        raise typer.Exit


@app.callback()
def _root(
    version: Annotated[bool, typer.Option("--version", callback=_print_version, help="Print the version.")] = False,
) -> None:
    """Train remaining-useful-life models, place them on the accuracy-safety front, and turn one into a work list."""


def main() -> None:
    # A name that the terminal's encoding lacks must not end a finished job.
    sys.stdout.reconfigure(errors="backslashreplace")  # type: ignore[union-attr]
    # Loading libraries makes many objects and no garbage, and by default the collector would go through them often.
    gc.set_threshold(200_000)
    try:
        app(prog_name="rulfront")
    except InputError as error:
        notice(*(f"Error: {error}".split("\n") if isinstance(error, OpenQuestions) else [f"Error: {error}"]))
        sys.exit(2)
    finally:
        # Nor need it go through them on the way out.
        gc.freeze()
