"""What the user asks of a source when it is read."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

from rulfront.errors import InputError
from rulfront.study.scores import RUL_OBJECTIVES, Objective, Scoring


@dataclass(frozen=True)
class Request:
    objectives: tuple[Objective, ...] = RUL_OBJECTIVES
    split: str | None = None
    # An infinite cap is no cap.
    cap: float | None = None
    early: float | None = None
    late: float | None = None
    # The columns of a table that name a method.
    method: Sequence[str] | None = None

    def __post_init__(self) -> None:
        if self.split not in (None, "test", "validation"):
            raise InputError(f"--split is test or validation, not '{self.split}'.")
        if self.cap is not None and not self.cap > 0:
            raise InputError(f"--cap must be a positive number, not {self.cap:g}.")

    @property
    def rescores(self) -> bool:
        return (self.cap, self.early, self.late) != (None, None, None)

    def scoring(self, default: Scoring) -> Scoring:
        """The source's own scoring, with what the user gave in its place."""
        given: dict[str, Any] = {"cap": self.cap, "early": self.early, "late": self.late}
        scoring = replace(default, **{name: value for name, value in given.items() if value is not None})
        return replace(scoring, cap=None) if self.cap == math.inf else scoring
