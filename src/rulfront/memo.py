"""Remember the last few results of slow work."""

from collections.abc import Callable, Hashable
from typing import Generic, TypeVar

_Result = TypeVar("_Result")


class Memo(Generic[_Result]):
    """Unlike `functools.lru_cache`, the key is given apart from the work, so it can be a large input's digest."""

    def __init__(self, size: int) -> None:
        self._size = size
        self._results: dict[Hashable, _Result] = {}

    def get(self, key: Hashable, work: Callable[[], _Result]) -> _Result:
        if key not in self._results:
            if len(self._results) == self._size:
                del self._results[next(iter(self._results))]
            self._results[key] = work()
        return self._results[key]
