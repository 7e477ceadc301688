"""Describe a loss, a balancer or a trunk, so that a study can tell when one has changed."""

import hashlib
import inspect
from typing import Any

from torch import nn


def described(thing: Any) -> str:
    """A name and settings that stay the same from one process to the next. A user's code adds a hash of its source."""
    kind = thing if inspect.isroutine(thing) or inspect.isclass(thing) else type(thing)
    values = dict(vars(thing)) if kind is not thing and hasattr(thing, "__dict__") else {}
    values |= getattr(thing, "keywords", {}) | dict(enumerate(getattr(thing, "args", ())))
    if inspect.isfunction(thing):
        values |= inspect.getclosurevars(thing).nonlocals
    plain = (bool, int, float, str)
    shown = [f"{k}={v}" for k, v in values.items() if isinstance(v, plain) and not str(k).startswith("_")]
    if isinstance(thing, nn.Module):
        shown.remove(f"training={thing.training}")
    if not (kind.__module__ or "").startswith(("rulfront.", "torch.", "functools")):
        try:
            shown.append(f"source={hashlib.sha256(inspect.getsource(kind).encode()).hexdigest()[:8]}")
        except (OSError, TypeError):
            shown.append("source unknown")
    return f"{kind.__name__}({', '.join(shown)})"
