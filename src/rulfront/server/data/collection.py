"""Collect a fleet's new data from its inbox and its configured source, and ask for a list."""

import time
from contextlib import suppress
from pathlib import Path

from django.utils import timezone

from rulfront.errors import InputError, NoRows
from rulfront.files import write_atomic
from rulfront.ingest.batches import unseen_rows
from rulfront.ingest.config import read_config
from rulfront.server.data import batches
from rulfront.server.folder import current
from rulfront.server.models import Fleet, Holds, Work
from rulfront.server.runtime import work
from rulfront.tables.read import TableLike, digest

BY_THE_SCHEDULE = "the schedule"
# A file that changed within this many seconds may still be being written.
_SETTLING = 5


def collect(asked: Work, tell: work.StatusCallback) -> None:
    """One bad file holds up no other, and no list."""
    fleet, problems = asked.fleet, []
    config = current().config.sources.get(fleet.name)
    try:
        sources = read_config(current().path / config) if config else {}
    except InputError as error:
        sources, problems = {}, [str(error)]
    for number, holds in enumerate(Holds.values):
        tell(f"Looking for {Holds(holds).label.lower()}", number / len(Holds))
        problems += _from_inbox(fleet, holds)
        if source := sources.get("data" if holds == Holds.READINGS else holds):
            try:
                with suppress(NoRows):
                    _from_source(fleet, holds, source)
            except InputError as error:
                problems.append(str(error))
    work.ask_after_change(fleet)
    if problems:
        raise InputError(" ".join(problems[:3]) + (f" And {len(problems) - 3} more." if problems[3:] else ""))


def make_inbox(fleet: Fleet) -> None:
    for holds in Holds.values:
        (current().inbox(fleet.id) / holds).mkdir(parents=True, exist_ok=True)


def _from_inbox(fleet: Fleet, holds: str) -> list[str]:
    """A file is moved only once it is stored, and storing it twice does no harm."""
    make_inbox(fleet)
    problems = []
    for path in sorted((current().inbox(fleet.id) / holds).iterdir()):
        if not path.is_file() or path.name.startswith((".", "~$")) or time.time() - path.stat().st_mtime < _SETTLING:
            continue
        try:
            with path.open("rb") as content:
                batches.take_file(fleet, holds, path.name, content, BY_THE_SCHEDULE)
        except InputError as error:
            problems.append(str(error))
            moved = _moved(path, "refused")
            write_atomic(moved.with_name(f"{moved.name}.why.txt"), f"{error}\n")
        else:
            _moved(path, "taken")
    return problems


def _moved(path: Path, where: str) -> Path:
    (path.parent / where).mkdir(exist_ok=True)
    return path.rename(path.parent / where / f"{timezone.now():%Y%m%d-%H%M%S-%f}-{path.name[-150:]}")


def _from_source(fleet: Fleet, holds: str, source: TableLike) -> None:
    """A source gives its old rows again each time. Those are not stored twice, nor brought back once withdrawn."""
    table, options = batches.opened(fleet, holds, source), batches.options_of(fleet)
    earlier = list(fleet.batch_set.filter(holds=holds, withdrawn_at=None)[:1])
    if holds != Holds.ASSETS and not (holds == Holds.READINGS and batches.holds_life_tables(fleet, earlier)):
        stored = list(map(batches.stored, fleet.batch_set.filter(holds=holds)))
        table = table.keep(unseen_rows(table, stored, options, batches.spelling_of(fleet, options)))
    elif same := fleet.batch_set.filter(holds=holds, digest=digest(table)).order_by("id").last():
        has_changed_since = fleet.batch_set.filter(holds=holds, made_by=BY_THE_SCHEDULE, pk__gt=same.pk).exists()
        if same.withdrawn_at or not has_changed_since:
            return
    if len(table):
        batches.take(fleet, holds, table, BY_THE_SCHEDULE)
