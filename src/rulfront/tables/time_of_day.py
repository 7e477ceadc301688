"""A date and its time of day, where a table keeps them in two columns."""

from dataclasses import replace

import pyarrow as pa
import pyarrow.compute as pc

from rulfront.notices import notice
from rulfront.tables.table import Table

_TIME_OF_DAY = r"(?i)\d{1,2}:\d\d(:\d\d([.,]\d+)?)?( ?[ap]m)?"
_MIDNIGHT = r"[ T]00:00(:00(\.0+)?)?$"


def with_times_of_day(table: Table) -> Table:
    """The table with its column 'time' joined to its column 'date', if they are the two halves of a timestamp."""
    date, time = table.find("date"), table.find("time", "time of day")
    if not (date and time) or table.kind(date) != "date":
        return table
    (date_codes, days), (time_codes, hours) = table.codes(date), table.codes(time)
    days = days.str.replace(_MIDNIGHT, "", regex=True)
    if days.str.contains(":").any() or not hours[hours != ""].str.fullmatch(_TIME_OF_DAY).all() or hours.eq("").all():
        return table
    halves = pa.array(days, pa.string()).take(date_codes), pa.array(hours, pa.string()).take(time_codes)
    stamps = pc.utf8_trim_whitespace(pc.binary_join_element_wise(*halves, " "))
    table.tell(notice("date-and-time", table.source, date=date, time=time))
    return replace(table, cells=table.cells | {date: pa.chunked_array([stamps])})
