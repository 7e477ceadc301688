"""What a fleet's set-up and its earlier batches say of how its tables are read."""

from rulfront.ingest.batches import Spelling
from rulfront.ingest.config import chosen_options
from rulfront.ingest.life_tables.columns import is_life_table
from rulfront.ingest.options import Options
from rulfront.ingest.units import MAX_UNITS
from rulfront.server.data.batch_files import stored
from rulfront.server.models import Batch, Fleet
from rulfront.server.training import model_files


def options_of(fleet: Fleet) -> Options:
    return chosen_options("", fleet.options)[1]


def spelling_of(fleet: Fleet, options: Options) -> Spelling:
    """As the set-up says, or else as the earlier batches agree."""
    proofs = set(fleet.counted_batches().order_by().values_list("day_first", "decimal").distinct())
    orders, marks = ({proof[i] for proof in proofs} - {None, ""} for i in (0, 1))
    day_first = orders.pop() if len(orders) == 1 and options.day_first is None else options.day_first
    decimal = {"point": ".", "comma": ","}.get(options.decimal or "")
    return Spelling(day_first, marks.pop() if len(marks) == 1 and decimal is None else decimal)


def columns_with(roles: list[str], fleet: Fleet, options: Options) -> list[str]:
    """Their columns, once the set-up has named them or an audit has found them."""
    taken = {role["role"]: role["column"] for role in fleet.audited().get("roles", [])}
    return list(filter(None, (getattr(options, role) or taken.get(role) for role in roles)))


def holds_life_tables(fleet: Fleet, readings: list[Batch]) -> bool:
    """Then each of these batches has the whole fleet, and takes the place of the one before."""
    if not readings or readings[0].rows > MAX_UNITS:
        return False
    if fleet.in_use_id and model_files.is_whole(fleet.in_use_id):
        return model_files.layout_of(fleet.in_use_id).life_table is not None
    return is_life_table(stored(readings[0]), options_of(fleet))
