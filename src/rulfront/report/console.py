"""Progress on standard error: a bar in a terminal, and a line for each tenth in a log."""

from collections.abc import Iterator
from contextlib import contextmanager

from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TaskID, TimeElapsedColumn, TimeRemainingColumn

from rulfront.notices import Notice, Severity
from rulfront.phrases import printable
from rulfront.progress import Count, ProgressCallback

_STAGES = {"run": "Training", "list": "Making lists"}


@contextmanager
def console_progress(*, quiet: bool = False) -> Iterator[ProgressCallback]:
    console = Console(stderr=True, quiet=quiet, markup=False, emoji=False, highlight=False, soft_wrap=True)
    columns = "{task.description}", BarColumn(), MofNCompleteColumn(), TimeElapsedColumn(), "left:"
    bar = Progress(*columns, TimeRemainingColumn(), console=console, speed_estimate_period=3600, refresh_per_second=2)

    tasks: dict[str, TaskID] = {}

    def show(event: Count | Notice) -> None:
        if isinstance(event, Notice):
            console.print(printable(f"{event}" if event.severity == Severity.REMARK else f"Warning: {event}"))
            return
        if event.of not in tasks or event.done == 0:
            tasks[event.of] = bar.add_task(_STAGES[event.of], total=event.total)
            if console.is_terminal:
                bar.start()
        task = bar.tasks[tasks[event.of]]
        bar.update(task.id, completed=event.done)
        if not console.is_terminal and 0 < event.done < event.total and event.done % max(event.total // 10, 1) == 0:
            left = (task.elapsed or 0) * (event.total - event.done) / event.done
            console.print(f"{event.done} of {event.total} {event.of}s done, about {left:.0f} s left.")

    try:
        yield show
    finally:
        if bar.live.is_started:
            bar.stop()
