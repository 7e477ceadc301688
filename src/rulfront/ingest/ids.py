"""Ids as people type them: in either letter case, with stray spaces, or stripped of their zeros by a spreadsheet."""

import re
from collections import defaultdict
from collections.abc import Iterable
from functools import lru_cache

import numpy as np

from rulfront.notices import notice
from rulfront.tables.header import spelling
from rulfront.tables.table import Table

# Two spellings that have rows at the same times, for this share of the rarer one's, are two units.
_SHARED_TIMES = 0.3


@lru_cache(200_000)
def natural(name: str) -> tuple[list[str], str]:
    """A sort key that puts unit 2 before unit 10. Sorting makes results independent of row and column order."""
    return [part.zfill(20) if part.isdigit() else part for part in re.split(r"(\d+)", name.casefold())], name


def merged_ids(table: Table, codes: np.ndarray, names: list[str], time: np.ndarray) -> list[str]:
    """The id that each of `names` stands for: the commonest of its spellings. `codes` gives each row's name."""
    groups, counts, merged = defaultdict(list), np.bincount(codes), list(names)
    for position, name in enumerate(names):
        groups[spelling(name)].append(position)
    joined, apart = [], []
    for group in (groups[name] for name in sorted(groups) if len(groups[name]) > 1):
        main, *others = sorted(group, key=lambda position: (-counts[position], names[position]))
        for other in others:
            pair = f"{names[other]!r} and {names[main]!r}"
            if np.isin(time[codes == other], time[codes == main]).mean() > _SHARED_TIMES:
                apart.append(pair)
            else:
                merged[other] = names[main]
                joined.append(pair)
    for code, pairs in (("ids-merged", joined), ("ids-alike", apart)):
        if pairs:
            table.tell(notice(code, table.source, pairs="; ".join(pairs[:5]), count=len(pairs)))
    return merged


def matched(ids: Iterable[str], known: Iterable[str]) -> dict[str, str]:
    """For each id of another table, the one `known` id that it means, or itself where there is none."""
    ids, exact, by_form = list(ids), set(known), defaultdict(list)
    for name in () if exact.issuperset(ids) else exact:
        by_form[loose_id(name)].append(name)
    meant = {name: [name] if name in exact else by_form.get(loose_id(name), []) for name in ids}
    return {name: found[0] if len(found) == 1 else name for name, found in meant.items()}


@lru_cache(200_000)
def loose_id(name: str) -> str:
    """The same for all the ids that could mean one unit."""
    return re.sub(r"^0*(\d+)(?:[.,]0)?$", r"\1", spelling(name))
