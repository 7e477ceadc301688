"""Remember the last few results of slow work."""

import time
from collections.abc import Callable, Hashable
from typing import ClassVar, Generic, TypeVar

_Result = TypeVar("_Result")


class Memo(Generic[_Result]):
    """Unlike `functools.lru_cache`, the key is given apart from the work, so it can be a large input's digest."""

    # The seconds that all memos have saved this process, so that work can be timed as if it had been done alone.
    spared: ClassVar[float] = 0.0

    def __init__(self, size: int) -> None:
        self._size = size
        self._results: dict[Hashable, tuple[_Result, float]] = {}

    def get(self, key: Hashable, work: Callable[[], _Result]) -> _Result:
        if key in self._results:
            result, seconds = self._results[key]
            Memo.spared += seconds
            return result
        if len(self._results) == self._size:
            del self._results[next(iter(self._results))]
        start = unshared_clock()
        result = work()
        self._results[key] = result, unshared_clock() - start
        return result


def unshared_clock() -> float:
    """Seconds, as they would have passed with no memos."""
    return time.perf_counter() + Memo.spared
