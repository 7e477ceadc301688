"""The names that columns usually have."""

from rulfront.tables.assemble import UNNAMED_TIME

THINGS = ("unit", "asset", "engine", "machine", "battery", "cell", "device", "equipment", "serial", "pump", "turbine")
_SUFFIXES = ("", " id", " number", " nr", " no", " name")
UNITS = (*(thing + suffix for thing in THINGS for suffix in _SUFFIXES), "id", "assetnum")
TIMES = (
    *("cycle", "cycles", "cycle index", "cycle number", "time cycles", "time in cycles", "age", "operating hours"),
    *("running hours", "run hours", "hours", "timestamp", "datetime", "date", "time", "start time", "day", "days", "t"),
    *("t stamp", UNNAMED_TIME),
)
EVENTS = ("event", "failed", "failure", "fail", "has failed")
RULS = ("rul", "remaining useful life", "remaining life", "time to failure", "ttf")
TAGS = (
    *("tag", "tag name", "tag id", "sensor", "sensor name", "sensor id", "signal", "signal name", "variable"),
    *("parameter", "metric", "channel", "measurement", "point", "attribute", "field", "name", "tag path"),
)
VALUES = ("value", "val", "reading", "tag value", "sensor value", "measured value")
KINDS = (
    *("event", "type", "event type", "kind", "order type", "work order type", "work type", "maintenance type"),
    *("wo type", "job type", "task type", "activity type", "activity", "reason", "action", "failed", "failure"),
)
STATUSES = (
    *("status", "order status", "work order status", "wo status", "job status", "system status", "state"),
    *("status code", "order stage"),
)
QUALITIES = ("quality", "quality code", "tag quality", "data quality", "data integrity", "is good", "good", "status")
MEASURES = ("uom", "unit of measure", "engineering units", "eng units", "units", "eu", "unit")
COMPONENTS = ("component", "comp", "component id", "component name", "part", "part name", "subsystem", "assembly")
CODES = ("code", "alarm", "alarm code", "alarm id", "error", "error code", "error id", "fault code", "fault", "event")
INSTALLED = (
    *("installed", "installed on", "installed at", "install date", "installation date", "date installed"),
    *("commissioned", "commissioning date", "commission date", "in service date", "in service since", "start up date"),
)
COSTS = {
    "failure_cost": ("failure cost", "cost of failure", "breakdown cost"),
    "replacement_cost": ("replacement cost", "cost of replacement", "planned cost"),
}
