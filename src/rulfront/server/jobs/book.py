"""A job's state follows from its decisions, its unit's events and what the lists found. It is worked out here alone.

No state is ever set directly, so to withdraw a fact gives back what was there before it.
"""

from collections import defaultdict
from collections.abc import Hashable
from typing import NamedTuple

from django.utils import timezone

from rulfront.server.jobs.timelines import Name, Timelines
from rulfront.server.models import STILL_OPEN, ClosedBy, Decision, Fleet, Job, JobStep, Kind, State

BY_THE_LIST = "the work list"
_AFTER = {Kind.FAILURE: State.FAILED, Kind.REPLACEMENT: State.DONE, Kind.RETIREMENT: State.DISMISSED}
_TABLES_SHOW = {
    State.FAILED: "The tables show that it failed.",
    State.DONE: "The tables show that it was replaced.",
    State.DISMISSED: "The tables no longer show it in service.",
}


class Standing(NamedTuple):
    """`time` is when the job is planned for, or when its life ended. `why` is for its history."""

    state: str
    closed_by: str = ""
    time: float | None = None
    planned_by: str = ""
    why: str = ""


class JobBook:
    """The jobs of a fleet, or of one of its units. The caller holds the fleet's lock."""

    def __init__(self, fleet: Fleet, unit: str | None = None) -> None:
        self.fleet = fleet
        own = {} if unit is None else {"unit": unit}
        self.jobs: list[Job] = list(fleet.job_set.filter(**own))
        self.timelines = Timelines(fleet.event_set.filter(**own))
        self._decisions = defaultdict[int, list[Decision]](list)
        for decision in fleet.decision_set.filter(withdrawn_at=None, **{f"job__{key}": own[key] for key in own}):
            self._decisions[decision.job_id].append(decision)

    def by_name(self) -> dict[Name, list[Job]]:
        found = defaultdict[Name, list[Job]](list)
        for job in self.jobs:
            found[job.unit, job.component].append(job)
        return dict(found)

    def life_of(self, job: Job) -> Hashable:
        """The same for all jobs of one life, and None while that life goes on."""
        if ending := self.timelines.closing(job):
            return "event", ending.id
        if job.tables_say:
            return ("job", job.id) if job.tables_end is None else ("tables", job.tables_end)
        return None

    def speaker(self, jobs: list[Job], life: Hashable = None) -> Job | None:
        """A mistaken ending splits a life, and each part may get a job. Once it is withdrawn, one speaks for both.

        That is the one with a plan, or else the one that a person opened again, or else the first.
        """

        def claim(job: Job) -> tuple[bool, bool, float, int]:
            ending, decision = self.timelines.closing(job), self.last_decision(job)
            is_named = ending is not None and ending.job_id == job.id
            is_planned = decision is not None and decision.state == State.PLANNED
            return is_named, is_planned, job.reopened_at.timestamp() if job.reopened_at else 0, -job.id

        return max((job for job in jobs if not job.retracted_at and self.life_of(job) == life), key=claim, default=None)

    def last_decision(self, job: Job) -> Decision | None:
        return next((decision for decision in reversed(self._decisions[job.id]) if decision.state), None)

    def settle(self, who: str, note: str = "", acted_on: int | None = None) -> None:
        """Bring each job's state in line. One that was `acted_on` gets a line of history even if it is unchanged."""
        changed = []
        for jobs in self.by_name().values():
            for job in jobs:
                standing = self._standing(job, jobs)
                if job.id == acted_on or self._columns(job, standing) != self._stored(job):
                    changed.append((job, standing))
        # A unit can have one open job at a time, so closings come first.
        for job, standing in sorted(changed, key=lambda pair: pair[1].state in STILL_OPEN):
            reason = standing.why or self._why_open_again(job, standing, who)
            job.state, job.closed_by, job.planned_for, job.planned_by, job.note = self._columns(job, standing)
            job.version += 1
            job.changed_by = who
            job.changed_at = timezone.now()
            job.save()
            said = " ".join(filter(None, [reason, note]))
            JobStep.objects.create(job=job, state=job.state, time=standing.time, note=said, made_by=who)
        self.fleet.revise()

    def _standing(self, job: Job, of_its_part: list[Job]) -> Standing:
        if job.retracted_at:
            return Standing(State.DISMISSED, ClosedBy.LIST, why="The advice that opened it no longer holds.")
        speaker = self.speaker(of_its_part, self.life_of(job)) if len(of_its_part) > 1 else job
        if speaker and speaker is not job:
            return Standing(State.DISMISSED, ClosedBy.LIST, why=f"Job {speaker.id} takes its place.")
        decision = self.last_decision(job)
        if decision and decision.state == State.DISMISSED and (decision.was_marked or job.marked is None):
            return Standing(State.DISMISSED, ClosedBy.DECISION)
        ending = self.timelines.closing(job)
        if job.tables_say == State.FAILED or (job.tables_say and not ending):
            return Standing(job.tables_say, ClosedBy.TABLES, job.tables_end, why=_TABLES_SHOW[job.tables_say])
        if ending:
            why = "The unit is retired." * (ending.kind == Kind.RETIREMENT)
            return Standing(_AFTER[ending.kind], ClosedBy.EVENT, ending.time, why=why)
        if decision and decision.state == State.PLANNED:
            return Standing(State.PLANNED, time=decision.time, planned_by=decision.made_by)
        return Standing(State.OPEN)

    def _columns(self, job: Job, standing: Standing) -> tuple[str, str, float | None, str, str]:
        ending = self.timelines.closing(job) if standing.closed_by == ClosedBy.EVENT else None
        entries = [*self._decisions[job.id], *filter(None, [ending])]
        note = max((entry for entry in entries if entry.note), key=lambda entry: entry.made_at, default=None)
        planned_for = standing.time if standing.state == State.PLANNED else None
        return standing.state, standing.closed_by, planned_for, standing.planned_by, note.note if note else ""

    @staticmethod
    def _stored(job: Job) -> tuple[str, str, float | None, str, str]:
        return job.state, job.closed_by, job.planned_for, job.planned_by, job.note

    @staticmethod
    def _why_open_again(job: Job, standing: Standing, who: str) -> str:
        if standing.state not in STILL_OPEN or job.state in STILL_OPEN:
            return ""
        if who != BY_THE_LIST:
            return "It is open again."
        if job.closed_by == ClosedBy.DECISION:
            return "The advice has risen from plan to replace."
        return "What closed it no longer holds."
