"""Collect a fleet's new data from its inbox and its configured source, and ask for a list."""

from contextlib import suppress

from rulfront.errors import CannotWrite, InputError, NoRows
from rulfront.ingest.config import read_config
from rulfront.server.data import inbox, sources
from rulfront.server.folder import current
from rulfront.server.models import Fleet, Holds, TroubleKind, Work
from rulfront.server.runtime import troubles, work
from rulfront.server.web.wording import reworded


def collect(asked: Work, tell: work.StatusCallback) -> None:
    """One bad file or source holds up no other, and no list."""
    fleet = asked.fleet
    tell("Looking in the inbox", 0.1)
    inbox.empty(fleet, is_last_try=asked.starts >= work.MOST_STARTS)
    troubles.set_all(fleet, TroubleKind.SOURCE, _from_sources(fleet, tell))
    work.ask_after_change(fleet)


def _from_sources(fleet: Fleet, tell: work.StatusCallback) -> dict[str, str]:
    """What went wrong, by the kind of table."""
    file, problems = sources.source_file(fleet), {}
    try:
        described = read_config(current().path / file) if file else {}
    except InputError as error:
        return {"": str(error)}
    for number, holds in enumerate(Holds.values, 1):
        if source := described.get("data" if holds == Holds.READINGS else holds):
            tell(f"Asking for {Holds(holds).label.lower()}", number / (len(Holds) + 1))
            try:
                with suppress(NoRows):
                    sources.follow(fleet, holds, source)
            except CannotWrite:
                raise
            except InputError as error:
                problems[holds] = reworded(error)
    return problems
