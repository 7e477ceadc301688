from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Exit, Option

from rulfront.cli.options import DATA_HELP, Json, table_options, with_options
from rulfront.cli.output import FEED_STOPPED, notice, say, say_grid, say_json

_SHOWN = 20


@with_options(table_options)
def watch(
    *,
    data: Annotated[str | None, Argument(help=DATA_HELP)] = None,
    output: Annotated[
        Path | None, Option("-o", "--output", metavar="FILE", help="The list: .html, .json, or else CSV.")
    ] = None,
    as_of: Annotated[
        str | None, Option(metavar="DATE", help="Judge as of this date, or 'now', and ignore later rows.")
    ] = None,
    history: Annotated[bool, Option("--history", help="Write every step, not just each unit's latest.")] = False,
    false_alerts: Annotated[
        float, Option(metavar="RATE", help="The false alerts to bear, for one unit in a year.")
    ] = 0.05,
    as_json: Json = False,
    options: dict[str, Any],
) -> None:
    """From readings alone: the units that are away from their normal, since when and why."""
    from rulfront.report import alert_file, alert_words
    from rulfront.workflows import watch

    frame = watch.watch(data, output, as_of=as_of, history=history, false_alerts=false_alerts, **options)
    summary, rows = frame.attrs["summary"], alert_words.latest(frame)
    notice(*frame.attrs["notices"])
    if as_json:
        say_json(alert_file.as_json(frame))
    else:
        say(alert_words.headline(summary), *alert_words.record_lines(summary), "")
        shown = rows.head(max(_SHOWN, 0 if output else summary["actions"]["inspect"]))
        say_grid(alert_words.alerts_grid(shown, summary), ["Action", "Why"])
    if output:
        notice(f"Wrote {output}.")
    if summary["feed_stopped"]:
        raise Exit(FEED_STOPPED)
