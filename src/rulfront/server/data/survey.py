"""What a fleet's tables show with no training: alerts from readings, or the lives in a life table."""

from django.utils import timezone

from rulfront.errors import InputError
from rulfront.ingest.config import chosen_options
from rulfront.ingest.life_tables.columns import has_no_readings
from rulfront.report import alert_file
from rulfront.report.life_page import life_page
from rulfront.server.data.snapshot import Snapshot
from rulfront.server.models import Fleet, Survey
from rulfront.tables.read import blocks
from rulfront.workflows.life import life
from rulfront.workflows.watch import watch

_MOST_KEPT = 1000


def survey(fleet: Fleet, snapshot: Snapshot) -> None:
    """If the tables cannot be read, the audit says why, and what they showed before is gone."""
    alerts, page = None, ""
    try:
        readings, options = snapshot.tables(fleet)
        if has_no_readings(next(blocks(readings)), chosen_options(readings, options)[1]):
            terms = {name: getattr(fleet, name) for name in ("failure_cost", "replacement_cost", "lead_time")}
            page = life_page(life(readings, **terms, **options).to_dict() | {"dataset": fleet.name})
        elif not fleet.in_use_id:
            alerts = alert_file.as_json(watch(readings, **options))
            alerts["alerts"] = [row for row in alerts["alerts"] if row["action"] in ("inspect", "monitor")][:_MOST_KEPT]
    except InputError:
        Survey.objects.filter(fleet=fleet).delete()
    else:
        Survey.objects.update_or_create(
            fleet=fleet, defaults={"alerts": alerts, "life_page": page, "made_at": timezone.now()}
        )
