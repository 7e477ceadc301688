"""A simulated plant, made as a real one would be: uploads, a training, and then some weeks of lists and jobs."""

import io

import pandas as pd
from django.utils import timezone

from rulfront.datasets.plant import Plant
from rulfront.errors import InputError
from rulfront.server.data import batches
from rulfront.server.data.inbox import make_inbox
from rulfront.server.jobs import moves
from rulfront.server.lists.fleet_state import FleetState
from rulfront.server.models import Fleet, Holds, Job, State, Status
from rulfront.server.runtime import work
from rulfront.server.training import deployment

NAME, BY_THE_DEMO = "Cooling pumps", "the demo"
_TERMS = {"failure_cost": 40_000, "replacement_cost": 4_000, "currency": "EUR", "lead_time": 3, "every": 7}
_SEED = 3
# One job in this many is left undone, so that the track record has failures to judge by.
_NEGLECTED = 2


def make(pumps: int = 60, days_before: int = 380, weeks: int = 10) -> None:
    """Its last reading is of today. One that was cut off stays as far as it got, like any other fleet."""
    if Fleet.objects.filter(simulated=True).exists():
        return
    if Fleet.objects.filter(name=NAME).exists():
        raise InputError(f"The simulated plant is called {NAME}, as one of your fleets is. Use another folder.")
    fleet = Fleet.objects.create(name=NAME, simulated=True, time_unit="days", **_TERMS)
    make_inbox(fleet)
    plant = Plant(pumps, pd.Timestamp(timezone.localdate()) - pd.Timedelta(days=days_before + 7 * weeks - 1), _SEED)
    _upload(fleet, *plant.run(days_before))
    model = deployment.ask_to_train(fleet, BY_THE_DEMO, methods=["age", "trees"])
    _do_the_work(fleet)
    model.refresh_from_db()
    deployment.put_in_use(model, BY_THE_DEMO, despite_the_evidence=True)
    _do_the_work(fleet)
    for _ in range(weeks):
        _live_a_week(fleet, plant)


def _live_a_week(fleet: Fleet, plant: Plant) -> None:
    """What the list asks for is ordered at once, and done a lead time later unless the pump has failed by then."""
    fleet.refresh_from_db()
    state, lead_time = FleetState.of(fleet), int(fleet.lead_time)
    assert state is not None
    latest = state.latest
    ordered = [line.job.id for line in state.agenda.now if line.job and line.job.id % _NEGLECTED]
    early_readings, early_orders = plant.run(lead_time)
    for job in Job.objects.filter(pk__in=ordered).exclude(unit__in=list(early_orders["pump"])):
        plant.replace(job.unit)
        moves.move(job, State.DONE, job.version, BY_THE_DEMO, latest, latest.about["as_of"] + lead_time)
    readings, orders = plant.run(7 - lead_time)
    _upload(fleet, pd.concat([early_readings, readings]), pd.concat([early_orders, orders]))


def _upload(fleet: Fleet, readings: pd.DataFrame, orders: pd.DataFrame) -> None:
    for holds, table in ((Holds.READINGS, readings), (Holds.EVENTS, orders)):
        if len(table):
            name = f"simulated-{holds}-{readings['date'].max():%Y-%m-%d}.csv"
            text = table.astype({"date": "datetime64[s]"}).to_csv(index=False)
            batches.take_file(fleet, holds, name, io.BytesIO(text.encode()), BY_THE_DEMO)
    _do_the_work(fleet)


def _do_the_work(fleet: Fleet) -> None:
    work.perform_all(fleet)
    if failed := fleet.work_set.filter(status=Status.FAILED).first():
        raise InputError(failed.text)
