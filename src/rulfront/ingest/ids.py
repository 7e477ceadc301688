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
        by_form[_form(name)].append(name)
    meant = {name: [name] if name in exact else by_form.get(_form(name), []) for name in ids}
    return {name: found[0] if len(found) == 1 else name for name, found in meant.items()}


def _form(name: str) -> str:
    """A file's name has underscores where a log has spaces."""
    return loose_id(name).replace("_", " ")


def resembling(names: Iterable[str], others: Iterable[str]) -> dict[str, str]:
    """For each name that has one, the only other id that adds words to it, drops some, or is punctuated otherwise."""
    by_words, by_part = defaultdict(set), defaultdict(set)
    for other in others:
        by_words[_words(other)].add(other)
        for part in _parts(_words(other)):
            by_part[part].add(other)
    found = {}
    for name in names:
        like = by_part.get(_words(name), set()).union(*(by_words.get(part, ()) for part in _parts(_words(name))))
        if len(like := like - {name}) == 1:
            found[name] = like.pop()
    return found


def _words(name: str) -> tuple[str, ...]:
    return tuple(word.lstrip("0") or "0" for word in re.findall(r"\d+|[^\W\d_]+", spelling(name)))


def _parts(words: tuple[str, ...]) -> set[tuple[str, ...]]:
    """Its beginnings and its ends. If it has a number, each keeps one."""
    cuts = [*(words[:stop] for stop in range(1, len(words) + 1)), *(words[start:] for start in range(len(words)))]
    return {part for part in cuts if any(map(str.isdigit, part)) or not any(map(str.isdigit, words))}


@lru_cache(200_000)
def loose_id(name: str) -> str:
    """The same for all the ids that could mean one unit."""
    return re.sub(r"^0*(\d+)(?:[.,]0)?$", r"\1", spelling(name))
