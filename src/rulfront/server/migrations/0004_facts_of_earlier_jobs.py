"""Give each stored job the facts from which its state now follows, and each token its owner."""

from django.db import migrations
from django.db.models import F
from django.utils import timezone

BY_THE_LIST = "the work list"


def give_tokens_owners(apps, schema_editor):
    users, tokens = (
        apps.get_model("server", name).objects.using(schema_editor.connection.alias) for name in ("User", "Token")
    )
    for user in users.all():
        tokens.filter(made_by=user.username).update(owner=user)
    tokens.filter(owner__is_active=False, revoked_at=None).update(revoked_at=timezone.now())


def give_jobs_facts(apps, schema_editor):
    jobs, steps, events, decisions = (
        apps.get_model("server", name).objects.using(schema_editor.connection.alias)
        for name in ("Job", "JobStep", "Event", "Decision")
    )
    jobs.exclude(marked=None).update(marked_read_at=F("read_at"))
    successor = {}
    for job in list(jobs.order_by("-id")):
        own = list(steps.filter(job=job).order_by("id"))
        by_people = [step for step in own if step.made_by != BY_THE_LIST]
        moves = [step for step in by_people if step.state in ("open", "planned", "dismissed")]
        plan = next((step for step in reversed(moves) if step.state == "planned"), None)
        for step in moves:
            time = job.planned_for if step is plan else None
            made = {"made_by": step.made_by, "made_at": step.made_at, "was_marked": job.marked is not None}
            decisions.create(fleet_id=job.fleet_id, job=job, state=step.state, time=time, note=step.note, **made)
        if plan:
            steps.filter(pk=plan.pk).update(time=job.planned_for)
        ending = events.filter(job=job, withdrawn_at=None).first()
        if ending:
            steps.filter(pk=own[-1].pk).update(time=ending.time)
        job.touched_at = by_people[-1].made_at if by_people else None
        job.note = next((entry.note for entry in reversed([*moves, *filter(None, [ending])]) if entry.note), "")
        job.planned_by = plan.made_by if plan and job.state == "planned" else ""
        job.planned_for = job.planned_for if job.state == "planned" else None
        part = job.fleet_id, job.unit, job.component
        _say_what_closed(job, own[-1] if own else None, successor.get(part))
        successor[part] = job
        job.save(using=schema_editor.connection.alias)


def _say_what_closed(job, last_step, later_job):
    if job.state in ("done", "failed"):
        job.closed_by, job.tables_say = ("tables", job.state) if job.closed_by_data else ("event", "")
    elif job.state != "dismissed":
        return
    elif last_step.note == "Its readings are gone.":
        job.closed_by, job.tables_say = "tables", "dismissed"
    elif last_step.made_by == BY_THE_LIST or (later_job and later_job.began == job.began):
        # Another job took its place.
        job.closed_by, job.retracted_at = "list", job.changed_at
    else:
        job.closed_by, job.tables_say = "decision", "done" if later_job else ""


class Migration(migrations.Migration):
    dependencies = [("server", "0003_derived_jobs_and_access")]
    operations = [migrations.RunPython(give_tokens_owners), migrations.RunPython(give_jobs_facts)]
