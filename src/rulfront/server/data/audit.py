"""Read a fleet's tables as `rulfront check` does, for the set-up's preview and audit."""

from dataclasses import asdict
from typing import Any

import numpy as np

from rulfront.datasets.sources import load
from rulfront.errors import InputError
from rulfront.fleet.splitters import rests_on_limit
from rulfront.ingest.audit import summary
from rulfront.notices import Notice, OpenQuestions, remarks, warnings_among
from rulfront.notices.questions import CONFIRMABLE
from rulfront.server.clock import Clock
from rulfront.server.data.snapshot import Snapshot
from rulfront.server.data.survey import survey
from rulfront.server.models import Audit, Work
from rulfront.server.runtime.work import StatusCallback
from rulfront.server.web.wording import reworded
from rulfront.tables.read import blocks
from rulfront.tables.table import Table

_PREVIEWED = 3


def check(work: Work, tell: StatusCallback) -> None:
    """What stops the reading is a finding too: it comes with the preview that is needed to mend it."""
    fleet, found = work.fleet, dict[str, Any]()
    snapshot = Snapshot.of(fleet)
    try:
        tell("Opening the batches", 0.1)
        readings, options = snapshot.tables(fleet)
        found["preview"] = _preview(next(blocks(readings)))
        tell("Finding the units and their lives", 0.3)
        dataset = load(readings, name=fleet.name, **options)
        tell("Auditing", 0.7)
        audited, clock, train = summary.audit(dataset), Clock.of(dataset.layout), dataset.train
        found |= {
            "roles": list(map(asdict, audited.columns)),
            "summary": [str(found) for found in audited.overview() if found.code != "scale"],
            "notices": list(map(reworded, remarks(audited.noticed))),
            "warnings": list(map(reworded, warnings_among(audited.noticed))),
            "clock": asdict(clock),
            "cap": audited.cap,
            "last": float(train.times(train.lasts).max()) / clock.pace,
            "life_table": dataset.layout.life_table is not None,
            "unscored": rests_on_limit(dataset.train),
        }
        audited.refuse_training()
    except OpenQuestions as asked:
        found["asked"] = [_asked(question) for question in asked.questions]
        found["error"] = reworded(asked)
        found["lacks_failures"] = [question.code for question in asked.questions] == ["which-failed"]
    except InputError as error:
        found["error"] = reworded(error)
    Audit.objects.update_or_create(fleet=fleet, defaults={"stamp": snapshot.stamp, "found": found})
    tell("Looking for alerts", 0.8)
    survey(fleet, snapshot)


def _asked(question: Notice) -> dict[str, Any]:
    """`renames` has the new names that would answer it, by the old."""
    renames = question.values.get("answers", {}).get("rename", {}) if question.code in CONFIRMABLE else {}
    # Both of its answers are then boxes to tick, so it need not say what to type.
    text = reworded(question).partition(" If ")[0] if renames else reworded(question)
    return {"code": question.code, "text": text, "renames": renames}


def _preview(readings: Table) -> list[list[Any]]:
    """Each column's name and first cells, in the file's order."""
    head = readings.keep(np.arange(len(readings)) < _PREVIEWED)
    return [[name, [cell.removesuffix(".000")[:40] for cell in head.text(name)]] for name in head.columns]
