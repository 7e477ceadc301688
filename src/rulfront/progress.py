"""Progress, as data. The command and the web application each put it in their own words."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal, TypeAlias

from rulfront.notices import Notice


@dataclass(frozen=True)
class Count:
    """So many of a study's runs, or of a replay's lists, are done."""

    of: Literal["run", "list"]
    done: int
    total: int


ProgressCallback: TypeAlias = Callable[[Count | Notice], None]


def silent(event: Count | Notice) -> None:
    pass
