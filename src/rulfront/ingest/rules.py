"""Conditions on readings, such as `vibration > 7 and not (load < 0.2)`. They are parsed, and never run as code."""

import operator
import re
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from typing import NoReturn, TypeAlias

import numpy as np

from rulfront.errors import InputError

_LONGEST, _DEEPEST = 2000, 30
_COMPARISONS = {
    ">=": operator.ge,
    "<=": operator.le,
    "==": operator.eq,
    "!=": operator.ne,
    ">": operator.gt,
    "<": operator.lt,
    "=": operator.eq,
}
_COMPARISON = re.compile(
    r"""(?:"([^"]+)"|'([^']+)'|`([^`]+)`|((?:(?!\b(?i:and|or)\b)[^<>=!()"'`&|])+?))\s*"""
    r"(?:(>=|<=|==|!=|>|<|=)\s*([-+]?(?:\d+(?:\.\d*)?|\.\d+)(?:[eE][-+]?\d+)?)"
    r"""|(==|!=|=)\s*("[^"]+"|'[^']+'|[^\W\d][\w-]*))\s*"""
)
# Each signal's latest reading at every row, by name.
LatestValues: TypeAlias = Callable[[str], np.ndarray]


@dataclass(frozen=True)
class Threshold:
    signal: str
    sign: str
    limit: float

    @property
    def rising(self) -> bool:
        return self.sign.startswith(">")

    def holds(self, values: np.ndarray) -> np.ndarray:
        return np.asarray(_COMPARISONS[self.sign](values, self.limit))

    def truth(self, readings: LatestValues) -> np.ndarray:
        """1 or 0, and a half where there is no reading, so that neither it nor its opposite holds."""
        values = readings(self.signal)
        return np.where(np.isnan(values), 0.5, self.holds(values))


@dataclass(frozen=True)
class Opposite:
    part: "Rule"

    def truth(self, readings: LatestValues) -> np.ndarray:
        return 1 - self.part.truth(readings)


@dataclass(frozen=True)
class Joined:
    word: str
    parts: list["Rule"]

    def truth(self, readings: LatestValues) -> np.ndarray:
        join = np.minimum if self.word == "and" else np.maximum
        truth = self.parts[0].truth(readings)
        for part in self.parts[1:]:
            truth = join(truth, part.truth(readings))
        return truth


Rule: TypeAlias = Threshold | Opposite | Joined


def parse_rule(text: str, option: str = "--rule") -> Rule:
    """`mode == idle` tests the signal "mode=idle", which is how a text condition is named among the settings."""
    if len(text) > _LONGEST:
        raise InputError(f"{option} has {len(text):,} characters, over the limit of {_LONGEST:,}.")
    parser = _Parser(text, option)
    rule = parser.joined("or", 0)
    return parser.refuse() if parser.rest else rule


class _Parser:
    """`not` binds first, then `and`, then `or`."""

    def __init__(self, text: str, option: str) -> None:
        self.rest = text.strip()
        self.option = option

    def joined(self, word: str, depth: int) -> Rule:
        parts: list[Rule] = []
        while not parts or self.took(r"or\b|\|\|?" if word == "or" else r"and\b|&&?"):
            parts.append(self.joined("and", depth) if word == "or" else self.single(depth))
        return Joined(word, parts) if len(parts) > 1 else parts[0]

    def single(self, depth: int) -> Rule:
        if depth > _DEEPEST:
            raise InputError(f"{self.option} is nested more than {_DEEPEST} deep. Write it more plainly.")
        if self.took(r"not\b"):
            return Opposite(self.single(depth + 1))
        if self.took(r"\("):
            inner = self.joined("or", depth + 1)
            return inner if self.took(r"\)") else self.refuse()
        match = _COMPARISON.match(self.rest) or self.refuse()
        self.rest = self.rest[match.end() :]
        *names, sign, limit, equality, word = match.groups()
        name = next(filter(None, names)).strip()
        if word:
            return Threshold(name + "=" + word.strip("\"'").lower(), equality, 1.0)
        return Threshold(name, sign, float(limit))

    def took(self, pattern: str) -> bool:
        if match := re.match(rf"(?i)(?:{pattern})\s*", self.rest):
            self.rest = self.rest[match.end() :]
        return match is not None

    def refuse(self) -> NoReturn:
        place = f"at '{self.rest[:40]}'" if self.rest else "at its end"
        raise InputError(
            f"{self.option} is not understood {place}. Compare columns with numbers, and join those with and, or, "
            """not and brackets: 'vibration>7 or (temp>=90 and "load (kW)">5)'. Numbers have a decimal point."""
        )


def parse_limit(text: str) -> Rule:
    """--fails-when. With one comparison, no name needs quotes, and the number may have a decimal comma."""
    if len(re.findall(r"[<>=]+", text)) > 1:
        with suppress(InputError):
            return parse_rule(text)
    signal, sign, limit, *_ = *re.split(r"(<=|>=|<|>)(?=[^<>]*$)", text), "", ""
    with suppress(InputError):
        name = signal.strip() if signal.strip()[:1] in "\"'`" else f"`{signal.strip()}`"
        if isinstance(rule := parse_rule(name + sign + limit.replace(",", ".")), Threshold):
            return rule
    raise InputError(f"--fails-when '{text}' is not understood. Write it as 'capacity<1.4' or 'wear>=7 or heat>90'.")


def share_of_way(rule: Rule, readings: LatestValues, when_new: Mapping[str, float]) -> np.ndarray:
    """0 when new, and 1 where the rule begins to hold: the greatest share among `or`, and the least among `and`."""
    if isinstance(rule, Joined):
        shares = [share_of_way(part, readings, when_new) for part in rule.parts]
        return np.asarray((np.minimum if rule.word == "and" else np.fmax).reduce(shares))
    if isinstance(rule, Opposite):
        return 2 - share_of_way(rule.part, readings, when_new)
    values = readings(rule.signal)
    if rule.sign[0] not in "<>":
        return np.where(np.isnan(values), np.nan, 2.0 * rule.holds(values))
    way = abs(rule.limit - when_new[rule.signal]) or 1.0
    return 1 + (values - rule.limit) / (way if rule.rising else -way)


def thresholds_in(rule: Rule) -> list[Threshold]:
    if isinstance(rule, Threshold):
        return [rule]
    return [one for part in (rule.parts if isinstance(rule, Joined) else [rule.part]) for one in thresholds_in(part)]


def signals_in(rule: Rule) -> list[str]:
    return [threshold.signal for threshold in thresholds_in(rule)]
