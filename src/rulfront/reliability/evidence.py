"""What `life` learns from: any table or fleet, as lives or as machines with their repairs, in groups."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from rulfront.datasets.sources import Data, is_table, load
from rulfront.errors import InputError
from rulfront.fleet.fleet import Fleet
from rulfront.ingest.as_of import Moment
from rulfront.ingest.config import chosen_options
from rulfront.ingest.dataset import Dataset
from rulfront.ingest.from_table import read_dataset
from rulfront.ingest.ids import natural
from rulfront.ingest.inference.excerpt import WHOLE_BYTES, described_blocks
from rulfront.ingest.layout import COMPONENT
from rulfront.ingest.life_tables.columns import has_no_readings, infer_life_columns
from rulfront.ingest.life_tables.lives import UnitLives, levels, read_lives
from rulfront.ingest.life_tables.repairs import component_column, counts_on, read_log, repeats_ids, with_one_machine
from rulfront.ingest.logs.assets import with_assets
from rulfront.ingest.options import Options
from rulfront.notices import Notice, ask, asking_first, notice, warnings_among
from rulfront.survival.life_data import LifeData
from rulfront.survival.recurrences import Recurrences
from rulfront.tables.assemble import from_frame
from rulfront.tables.read import gathered, source_name, table_name
from rulfront.tables.table import Table

MOST_GROUPS = 40
# A record that stops this share of the whole period before the others is of a unit that has left.
_LEFT_EARLIER = 0.05


@dataclass(frozen=True)
class Evidence:
    """With no `lives`, a repair renews nothing. The `machines` have the cells to group the `repairs` by."""

    name: str
    time_unit: str
    lives: UnitLives | None
    repairs: Recurrences | None
    machines: Table | None
    notices: list[Notice]
    by: Sequence[str] = ()
    simulated: bool = False


def read_evidence(
    data: Data | None, given: Mapping[str, Any], as_of: Moment | None, by: Sequence[str], *, renewed: bool
) -> Evidence:
    source, options = chosen_options(data, given)
    if not is_table(source):
        return _of_a_fleet(load(source, **given))
    blocks = described_blocks(source, options)
    table = next(gathered(source_name(source), blocks, WHOLE_BYTES))
    is_whole = next(blocks, None) is None
    if not (is_whole and has_no_readings(table, options)):
        dataset = read_dataset(table if is_whole else source, options, as_of)
        return replace(_of_a_fleet(dataset), name=table_name(source))
    with asking_first(table.notices, options.confirm):
        found = _of_a_table(table, options, as_of, by, renewed=renewed)
    ask(table.notices, options.confirm)
    # The page is handed on, and should not carry the file's whole path.
    notices = [
        replace(one, subject=one.subject.replace(table.source, Path(table.source).name)) for one in found.notices
    ]
    return replace(found, name=table_name(source), notices=notices)


def _of_a_table(table: Table, options: Options, as_of: Moment | None, by: Sequence[str], *, renewed: bool) -> Evidence:
    table = with_one_machine(table, options)
    unheard = replace(table, notices=[])
    is_log = repeats_ids(table, options) and counts_on(unheard, infer_life_columns(unheard, options, is_log=True))
    columns = infer_life_columns(table, options, is_log=is_log)
    named = [*columns.model_dump().values(), *columns.mode, *map(table.find, [*by, *options.ignore])]
    if unused := [name for name in table.columns if name not in named]:
        table.tell(notice("columns-unused", columns=unused))
    if not is_log:
        return Evidence("", columns.time_unit, read_lives(table, columns, as_of), None, None, table.notices)
    log, component = read_log(table, columns, options, as_of), component_column(table, options)
    lives = log.as_lives() if renewed or component or len(log.renewals) else None
    return Evidence(
        "", columns.time_unit, lives, log.failures, log.machines, table.notices, [*filter(None, [component])]
    )


def _of_a_fleet(dataset: Dataset) -> Evidence:
    fleet, layout = dataset.train, dataset.layout
    cells = pd.DataFrame({"(machine)": fleet.machines.tolist()})
    for name, values in zip(fleet.settings, fleet.setting_values[fleet.firsts].T, strict=True):
        if name in layout.settings and name not in layout.assets:
            cells[name] = [f"{value:g}" for value in values]
    for name, values in layout.categories.items():
        is_level = fleet.setting_values[fleet.firsts][:, [fleet.settings.index(f"{name}={one}") for one in values]]
        cells[name] = np.where((is_level == 1).any(axis=1), np.array(values)[(is_level == 1).argmax(axis=1)], "")
    if layout.component_logs:
        cells[COMPONENT] = fleet.components
    table = with_assets(replace(from_frame(cells), source=dataset.name), "(machine)", layout.assets)

    place = pd.factorize(cells["(machine)"] + "/" + (fleet.components if layout.component_logs else ""))[0]
    began, ended = fleet.times(fleet.firsts), fleet.last_origins + fleet.ends
    is_latest = ended >= pd.Series(ended).groupby(place).transform("max").to_numpy()
    has_left = layout.clock & (ended < ended.max() - _LEFT_EARLIER * (ended.max() - began.min()))
    in_service = is_latest & ~fleet.failed & ~has_left
    notices = warnings_among(dataset.noticed)
    if unknown := int((~fleet.age_known).sum()):
        notices.append(notice("ages-unknown", units=unknown))

    known = fleet.age_known
    names = np.array(
        [" ".join(filter(None, name)) for name in zip(cells["(machine)"], fleet.list_names["component"], strict=True)],
        object,
    )
    lives = UnitLives(names[known], LifeData.of(fleet.lives).take(known), in_service[known], {}, table.keep(known))
    is_repaired = place.max() + 1 < len(fleet)
    repairs = _repairs(fleet, place, in_service) if is_repaired else None
    if not (known & fleet.failed).any() and not is_repaired and unknown:
        raise InputError(f"{dataset.name}: the units' ages are unknown. Give them with --age or --installed.")
    machines = table.keep(~pd.Series(place).duplicated().to_numpy())
    by = [COMPONENT] if layout.component_logs else []
    has_lives = (known & fleet.failed).any() or not is_repaired
    return Evidence(
        dataset.name, layout.time_unit, lives if has_lives else None, repairs, machines, notices, by, dataset.simulated
    )


def _repairs(fleet: Fleet, place: np.ndarray, in_service: np.ndarray) -> Recurrences:
    """Each machine's failures, by its running time since its record began."""
    run = pd.Series(fleet.ends - fleet.entries).groupby(place).cumsum()
    end = run.groupby(place).max().to_numpy()
    running = np.bincount(place, in_service) > 0
    return Recurrences(0 * end, end, running, running, place[fleet.failed], run.to_numpy()[fleet.failed])


def grouped(table: Table, by: Sequence[str]) -> dict[tuple[str, ...], np.ndarray]:
    """The rows of each group, as a mask, by its values."""
    if not by:
        return {(): np.ones(len(table), bool)}
    columns = [levels(table, table.require(name)) for name in by]
    groups, group = np.unique(np.column_stack([codes for codes, _ in columns]), axis=0, return_inverse=True)
    if len(groups) > MOST_GROUPS:
        raise InputError(f"--by makes {len(groups):,} groups, over the limit of {MOST_GROUPS}. Group by fewer values.")
    spelled = [[*names, "not given"] for _, names in columns]
    found = {
        tuple(names[code] for names, code in zip(spelled, codes, strict=True)): group == i
        for i, codes in enumerate(groups)
    }
    return dict(sorted(found.items(), key=lambda pair: list(map(natural, pair[0]))))
