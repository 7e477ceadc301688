"""The mean over data sets, and where the data sets disagree with it."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from rulfront.pareto.noise import mean_of
from rulfront.phrases import listing
from rulfront.study.scores import RUL_OBJECTIVES, Objective, Scores

MEAN = "mean"


def mean_scores(sets: Mapping[str, Scores], objectives: tuple[Objective, ...], warnings: list[str]) -> Scores | None:
    """Each data set weighs the same. NASA sums of fleets of different size are first made means per unit."""
    everyone = list(dict.fromkeys(method for scores in sets.values() for method in scores.methods))
    absent = {method: [name for name, scores in sets.items() if method not in scores.methods] for method in everyone}
    warnings.extend(
        f"{m} is missing from {listing(names)}, so it is left out of the mean." for m, names in absent.items() if names
    )
    methods = [method for method in everyone if not absent[method]]
    if not methods:
        return None
    parts = [scores.take(methods) for scores in sets.values()]
    per_unit, sizes = parts[0].scoring.per_unit, [part.n_units for part in parts]
    factors = [np.ones(len(objectives))] * len(parts)
    is_summed = np.array([objective == RUL_OBJECTIVES[1] for objective in objectives])
    if is_summed.any() and not per_unit and None not in sizes and len(set(sizes)) > 1:
        per_unit, factors = True, [np.where(is_summed, 1 / (size or 1), 1) for size in sizes]
    if len(caps := {p.get("cap") for part in parts for p in part.protocols.values()} - {None}) > 1:
        warnings.append(f"The mean mixes data sets with different caps ({listing(sorted(map(str, caps)))}).")
    scaled = list(zip(parts, factors, strict=True))
    repeated = [m for m in methods if len({len(part.runs.get(m, ())) for part in parts}) == 1 and m in parts[0].runs]
    return Scores(
        methods,
        np.mean([part.values * factor for part, factor in scaled], axis=0),
        np.sqrt(np.sum([(part.sem * factor) ** 2 for part, factor in scaled], axis=0)) / len(parts),
        mean_of([part.noise for part in parts], factors),
        replace(parts[0].scoring, per_unit=per_unit),
        sizes[0] if len(set(sizes)) == 1 else None,
        {m: np.mean([part.runs[m] * factor for part, factor in scaled], axis=0) for m in repeated},
    )


def protocol_differences(protocols: Mapping[str, Mapping[str, str]]) -> list[str]:
    """A phrase for each known point of protocol on which the named results differ."""
    phrases = []
    for point in dict.fromkeys(point for protocol in protocols.values() for point in protocol):
        holders: dict[str, list[str]] = {}
        for name, protocol in protocols.items():
            if point in protocol:
                holders.setdefault(protocol[point], []).append(name)
        if len(holders) > 1:
            phrases.append(f"the {point} is " + " but ".join(f"{v} for {listing(n, 3)}" for v, n in holders.items()))
    return phrases
