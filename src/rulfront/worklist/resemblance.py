"""Name the past lives that a model with `similarity` in it goes by."""

from collections.abc import Sequence

import numpy as np

from rulfront.fleet.fleet import Fleet
from rulfront.predictors.blend import leaves
from rulfront.predictors.contract import Fitted
from rulfront.predictors.similarity import FittedSimilarity, PastLife

_MOST_NAMED, _LEAST_SHARE = 3, 0.05


def similarity_members(members: Sequence[Fitted]) -> list[FittedSimilarity]:
    return [leaf for member in members for _, leaf in leaves(member) if isinstance(leaf, FittedSimilarity)]


def resemblances(members: Sequence[FittedSimilarity], fleet: Fleet) -> list[str]:
    """One text for each unit, at its last step. A unit that was itself trained on is not named as its own likeness."""
    lives = list(dict.fromkeys(life for member in members for life in member.lives))
    position, shares = {life: i for i, life in enumerate(lives)}, np.zeros((len(fleet), len(lives)))
    for member in members:
        shares[:, [position[life] for life in member.lives]] += member.resemblance(fleet, fleet.lasts)
    texts = []
    for unit, own in zip(fleet.units, shares, strict=True):
        own[[not life.failed and unit.id in (life.id, life.id.rpartition("#")[0]) for life in lives]] = 0
        closest = [lives[i] for i in np.argsort(-own)[:_MOST_NAMED] if own[i] > _LEAST_SHARE * own.sum()]
        texts.append("; ".join(map(_described, closest)))
    return texts


def _described(life: PastLife) -> str:
    if not life.age_known:
        return f"{life.id} ({'failed' if life.failed else 'still running'}, age unknown)"
    return f"{life.id} ({'lasted' if life.failed else 'still running at'} {life.end:.5g})"
