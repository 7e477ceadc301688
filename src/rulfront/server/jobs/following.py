"""What a new list means for the jobs: whose lives are over, whose advice has changed, and who needs one."""

import math
from collections.abc import Collection
from datetime import datetime, timedelta
from typing import Any

import pandas as pd
from django.utils import timezone

from rulfront.ingest.as_of import not_after
from rulfront.replay.observed import ObservedLives
from rulfront.server.jobs.book import BY_THE_LIST, JobBook
from rulfront.server.jobs.timelines import Name
from rulfront.server.models import STILL_OPEN, Fleet, Job, JobStep, Kind, State

NEEDS_A_JOB = ("replace", "plan")
# Advice that comes back within this time is the same advice: its job keeps its number, and is no news.
SAME_ADVICE = timedelta(days=1)
# Advice that first came longer than this after a batch is not put down to it.
_SWAYS_FOR = timedelta(days=14)
_FOUND = ["unit", "marked", "marked_read_at", "marked_at", "tables_say", "tables_end", "retracted_at"]
_COLUMNS = ["unit", "component", "action", "quiet", "began", "read_at", "date"]


class _Mistakes:
    """Tells advice that was wrong from advice that the unit has outlived by easing."""

    def __init__(self, fleet: Fleet) -> None:
        withdrawn = fleet.batch_set.filter(held="", withdrawn_at__gt=timezone.now() - SAME_ADVICE)
        self._swayed = [
            (made, min(gone, made + _SWAYS_FOR)) for made, gone in withdrawn.values_list("made_at", "withdrawn_at")
        ]

    def explain(self, row: Any, read_at: float, given_at: datetime | None) -> bool:
        """Why the `row` lacks the advice that was given at this reading and time.

        Either the unit has no newer reading, so the data was corrected or the model changed; or the advice followed a
        batch that has just been withdrawn.
        """
        was_swayed = given_at is not None and any(start <= given_at <= end for start, end in self._swayed)
        return not row.quiet and (bool(not_after(row.read_at, read_at)) or was_swayed)


def follow_list(
    fleet: Fleet, rows: pd.DataFrame, record: ObservedLives, pace: float, known: set[int], renewed: Collection[Name]
) -> None:
    """The list was made with the events that are `known`. Parts that were `renewed` have had no reading since."""
    book = JobBook(fleet)
    before = list(map(_found, book.jobs))
    running = rows.loc[rows["action"] != "failed", _COLUMNS]
    if book.jobs:
        _note_endings(book, running, record, pace, known, renewed)
    jobs_of, opened, mistakes = book.by_name(), [], _Mistakes(fleet)
    for row in running.itertuples():
        name = row.unit, row.component
        if name not in jobs_of and row.action not in NEEDS_A_JOB:
            continue
        # Something was recorded while the list was made. The next list will follow it.
        if book.timelines.overtaking(name, row.began, row.read_at, known) or book.timelines.taken_back(name, known):
            continue
        job = _job_for(book, jobs_of.get(name, []), row, mistakes)
        if job is None and row.action in NEEDS_A_JOB:
            job = Job(fleet=fleet, unit=row.unit, component=row.component, began=row.began, read_at=row.read_at)
            job.changed_by = BY_THE_LIST
            opened.append(job)
        if job:
            _mark(job, row, mistakes)
    Job.objects.bulk_update(
        [job for job, was in zip(book.jobs, before, strict=True) if _found(job) != was], _FOUND, 200
    )
    book.settle(BY_THE_LIST)
    Job.objects.bulk_create(opened, batch_size=500)
    JobStep.objects.bulk_create([JobStep(job=job, state=State.OPEN, made_by=BY_THE_LIST) for job in opened], 500)


def _found(job: Job) -> list[Any]:
    return [getattr(job, name) for name in _FOUND]


def _note_endings(
    book: JobBook, running: pd.DataFrame, record: ObservedLives, pace: float, known: set[int], renewed: Collection[Name]
) -> None:
    """The `record` has the recorded events among its endings, and those are not put down to the tables."""
    for job in book.jobs:
        job.tables_say, job.tables_end = "", None
    events = [book.timelines.closing(job, known) for job in book.jobs]
    anchors = [
        (job.unit, job.component, pace * (min(job.read_at, event.time) if event else job.read_at))
        for job, event in zip(book.jobs, events, strict=True)
    ]
    lives = record.life_of(pd.DataFrame(anchors, columns=["unit", "component", "read_at"])).tolist()
    # If only its earliest readings are gone, an open job goes on with the first life that is left.
    firsts = record.lives.reset_index(drop=True).drop_duplicates(["unit", "component"])
    first_life = dict(zip(zip(firsts["unit"], firsts["component"], strict=True), firsts.index.tolist(), strict=True))
    lives = [
        first_life.get((job.unit, job.component), life) if life < 0 and job.state in STILL_OPEN else life
        for job, life in zip(book.jobs, lives, strict=True)
    ]
    listed = record.life_of(running.assign(read_at=running["read_at"] * pace)).tolist() if len(running) else []
    in_service = dict(zip(listed, running["unit"].tolist(), strict=True))
    next_began = (record.lives.groupby(["unit", "component"])["first"].shift(-1).fillna(math.inf) / pace).tolist()
    failed, ends = record.lives["failed"].tolist(), (record.lives["end"] / pace).tolist()
    for job, event, life in zip(book.jobs, events, lives, strict=True):
        if event and life >= 0 and not_after(next_began[life], event.time):
            event = None
        if life in in_service:
            # The tables may have come to spell it another way.
            job.unit = in_service[life]
        elif life < 0:
            job.tables_say = "" if event else State.DISMISSED
        elif failed[life] and not (event and event.kind == Kind.FAILURE):
            job.tables_say, job.tables_end = State.FAILED, ends[life]
        elif not event:
            was_replaced = next_began[life] < math.inf or (job.unit, job.component) in renewed
            job.tables_say, job.tables_end = State.DONE if was_replaced else State.DISMISSED, ends[life]


def _job_for(book: JobBook, jobs: list[Job], row: Any, mistakes: _Mistakes) -> Job | None:
    """The one that speaks for the row's life. A job that nobody has touched goes if its advice was a mistake."""
    needs_one, speaker = row.action in NEEDS_A_JOB, book.speaker(jobs)
    of_this_life = [job for job in jobs if book.life_of(job) is None]
    for job in of_this_life:
        is_advised = needs_one and job is speaker
        if not (is_advised or job.touched_at or job.retracted_at) and mistakes.explain(row, job.read_at, job.opened_at):
            job.retracted_at = timezone.now()
            _unmark(job)
    speaker = book.speaker(jobs)
    if speaker is None and needs_one:
        lately = timezone.now() - SAME_ADVICE
        if speaker := next((job for job in of_this_life if job.retracted_at > lately), None):
            speaker.retracted_at = None
    return speaker


def _mark(job: Job, row: Any, mistakes: _Mistakes) -> None:
    if job.marked is None and row.action == "replace":
        job.marked, job.marked_read_at, job.marked_at = row.date, row.read_at, timezone.now()
    elif (
        job.marked is not None and row.action != "replace" and mistakes.explain(row, job.marked_read_at, job.marked_at)
    ):
        _unmark(job)


def _unmark(job: Job) -> None:
    job.marked = job.marked_read_at = job.marked_at = None
