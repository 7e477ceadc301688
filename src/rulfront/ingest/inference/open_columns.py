"""Ask at once for every column that cannot be told, so that one answer settles them all."""

from collections.abc import Callable
from dataclasses import replace

from rulfront.errors import InputError
from rulfront.ingest.inference.columns import ending, time_column
from rulfront.ingest.options import Options
from rulfront.ingest.tags import infer_tag_columns, signal_names
from rulfront.ingest.units import infer_unit
from rulfront.notices import Notice, OpenQuestions, ask
from rulfront.tables.table import Table


def ask_for_columns(head: Table, options: Options) -> None:
    table, questions = replace(head, notices=[]), list[Notice]()

    def find_time() -> None:
        column, dated = time_column(table, options, [])
        if dated and options.day_first is None and len(table.date_orders(column)) > 1 and not table.files:
            table.days(column, None, required=False)

    def find_ending() -> None:
        tags = infer_tag_columns(table, replace(options, unit=None))
        ending(signal_names(table, tags.tag, tags.value) if tags.tag else table, table, options)

    searches: list[Callable[[], object]] = [lambda: options.unit or infer_unit(table, options), find_time]
    # The table of assets may have the flag, and so may a column that names a unit.
    for search in [*searches, *([] if options.assets is not None or options.unit_pattern else [find_ending])]:
        try:
            search()
        except OpenQuestions as asked:
            questions += asked.questions
        except InputError:
            # The first rows may lack what later ones have. If it stands, the error comes again.
            continue
    if len(questions) > 1:
        ask(questions)
