"""The questions that only a whole fleet's lives can raise, in training and for a list alike."""

from rulfront.fleet.fleet import Fleet
from rulfront.ingest.coverage import Coverage
from rulfront.ingest.doubts.names import renamed_units
from rulfront.ingest.doubts.readings import error_codes, level_shifts
from rulfront.ingest.layout import Layout
from rulfront.notices import Notice


def doubts_about(fleet: Fleet, coverage: Coverage, layout: Layout) -> list[Notice]:
    sensors = zip(layout.table_sensors, fleet.readings.T, strict=False)
    return [
        *renamed_units(coverage, fleet),
        *error_codes(sensors, layout.trusted),
        *level_shifts(fleet, layout, layout.trusted),
    ]
