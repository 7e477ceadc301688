"""Share array work among the cores. NumPy lets other threads run while it computes."""

import os
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

from threadpoolctl import threadpool_limits

_Item = TypeVar("_Item")
_Result = TypeVar("_Result")
# More would wait on memory, and each holds working arrays of its own.
_MOST_THREADS = 4


def in_threads(work: Callable[[_Item], _Result], items: Iterable[_Item]) -> list[_Result]:
    """In the order of the `items`, as is the first error."""
    pool = ThreadPoolExecutor(min(os.cpu_count() or 1, _MOST_THREADS))
    with threadpool_limits(1, "blas"):
        try:
            return list(pool.map(work, items))
        finally:
            pool.shutdown(cancel_futures=True)
