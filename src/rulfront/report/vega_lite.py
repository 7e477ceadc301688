"""Vega-Lite specs as plain JSON. Altair takes longer to load and to build a report's charts than all the analysis."""

from typing import Any

Spec = dict[str, Any]
_TYPES = {"Q": "quantitative", "N": "nominal"}


def channel(shorthand: str, **options: Any) -> Spec:
    """From a field and its type, as "age:Q"."""
    name, _, kind = shorthand.rpartition(":")
    return {"field": name, "type": _TYPES[kind], **options}


def mark(kind: str, encoding: Spec, **style: Any) -> Spec:
    return {"mark": {"type": kind, **style}, "encoding": encoding}


def encoded(layer: Spec, **channels: Any) -> Spec:
    return layer | {"encoding": layer["encoding"] | channels}


def filtered(layer: Spec, condition: str) -> Spec:
    return layer | {"transform": [{"filter": condition}]}
