"""The `analyse` that users call: its result shows itself in a notebook."""

import functools
from collections.abc import Callable
from typing import ParamSpec

from rulfront.analysis import analyse as plain
from rulfront.analysis.findings import Analysis

_Arguments = ParamSpec("_Arguments")


class ShownAnalysis(Analysis):
    def _repr_html_(self) -> str:
        # The chart libraries are slow to load, and only a notebook asks for this.
        from rulfront.report.page import notebook_html

        return notebook_html(self)


def _shown(function: Callable[_Arguments, Analysis]) -> Callable[_Arguments, Analysis]:
    @functools.wraps(function, assigned=("__doc__", "__name__", "__qualname__", "__annotations__"))
    def wrapper(*arguments: _Arguments.args, **options: _Arguments.kwargs) -> Analysis:
        return ShownAnalysis(**vars(function(*arguments, **options)))

    wrapper.__module__ = __name__
    return wrapper


analyse = _shown(plain.analyse)
