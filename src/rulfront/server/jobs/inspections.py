"""Inspections of the units that are in alert. "Nothing found" quiets an alert until it worsens."""

from dataclasses import dataclass
from typing import Any

from django.db import transaction

from rulfront.errors import InputError
from rulfront.server.models import Finding, Fleet, Inspection, Survey

_WORSE = 1.5


@dataclass(frozen=True)
class Alert:
    """A `row` of `rulfront watch`, and the latest `inspection` since its alert began."""

    row: dict[str, Any]
    inspection: Inspection | None

    @property
    def has_worsened(self) -> bool:
        return self.inspection is not None and self.row["deviation"] > _WORSE * max(self.inspection.deviation, 1)

    @property
    def is_quiet(self) -> bool:
        return self.inspection is not None and self.inspection.finding == Finding.NOTHING and not self.has_worsened


def alerts_of(fleet: Fleet) -> list[Alert]:
    found = Survey.objects.filter(fleet=fleet).values_list("alerts", flat=True).first()
    latest = {one.unit: one for one in fleet.inspection_set.filter(withdrawn_at=None)}

    def inspection_of(row: dict[str, Any]) -> Inspection | None:
        one = latest.get(row["unit"])
        is_of_this_alert = one and type(one.read_at) is type(row["since"]) and one.read_at >= row["since"]
        return one if is_of_this_alert else None

    return [Alert(row, inspection_of(row)) for row in (found["alerts"] if found else ()) if row["action"] == "inspect"]


@transaction.atomic
def record(fleet: Fleet, unit: str, finding: str, note: str, deviation: float, who: str) -> None:
    """`deviation` is the one that the page showed. A finding that is sent twice is kept once."""
    fleet = fleet.locked()
    alert = next((alert for alert in alerts_of(fleet) if alert.row["unit"] == unit), None)
    if alert is None:
        raise InputError(
            f"{unit} is no longer in alert, so nothing was recorded." + f" Your note was: {note}" * bool(note)
        )
    what = {"unit": unit, "finding": finding, "note": note, "deviation": min(deviation, alert.row["deviation"])}
    if alert.inspection is None or any(getattr(alert.inspection, name) != value for name, value in what.items()):
        fleet.inspection_set.create(read_at=alert.row["time"], made_by=who, **what)
