"""The one method to use. It is chosen on validation, and only then scored on test."""

from dataclasses import dataclass, field, replace

import numpy as np

from rulfront.analysis.front import Front
from rulfront.analysis.source import Source
from rulfront.notices import Notice
from rulfront.policy import choice
from rulfront.policy.candidates import HeldOut
from rulfront.policy.trust import against_age
from rulfront.study.scores import RUL_OBJECTIVES


@dataclass(frozen=True)
class Recommendation:
    """`name` may be a `method` under another decision rule, as survival:0.9. `saved` says that `select` chose it.

    `validation` and `test` are its scores, where it has them.
    """

    name: str
    method: str
    saved: bool = False
    reasons: list[str] = field(default_factory=list)
    cautions: list[Notice] = field(default_factory=list)
    runner_up: str | None = None
    within_noise: bool | None = None
    validation: np.ndarray | None = None
    test: np.ndarray | None = None

    @property
    def beats_age(self) -> bool:
        return not any(notice.code.endswith("no-better-than-age") for notice in self.cautions)

    @property
    def pays(self) -> bool:
        """False if, at the costs given, it is not shown to beat a fixed age or running to failure."""
        return not any(
            notice.code in ("follow-fixed-age", "follow-run-to-failure", "saving-unproven") for notice in self.cautions
        )


def recommend(
    source: Source, held: Source, front: Front, held_front: Front, weight: float | None
) -> Recommendation | None:
    """`held` and `held_front` are those of the validation split. `weight` is the user's, if they gave one now.

    For a study it is what `select` chose, or would choose. Elsewhere it is the weight's pick.
    """
    if source.entry(front.name) and source.objectives == RUL_OBJECTIVES:
        found = _as_select_does(source, front.name, weight)
    elif held_front.ranges:
        declared = source.study.manifest.declared_rmse_weight if source.study else None
        name = held_front.pick(next(given for given in (weight, declared, 0.5) if given is not None))
        found = Recommendation(name, name)
    else:
        return None
    test = _scores(found, source, front) if source.split == "test" else None
    return replace(found, validation=_scores(found, held, held_front), test=test)


def _as_select_does(source: Source, dataset: str, weight: float | None) -> Recommendation:
    assert source.study is not None
    manifest, decision = source.study.manifest, source.study.notes("decisions").get(dataset)
    if decision and weight is None:
        name = decision["method"]
        method = name if name in manifest.methods else name.rpartition(":")[0]
        rest = (
            decision["explanation"],
            [Notice(**saved) for saved in decision.get("notices", [])],
            decision["runner_up"],
            decision["runner_up_within_noise"],
        )
        return Recommendation(name, method, True, *rest)
    held = HeldOut.of(source.study, dataset)
    layout = manifest.datasets[dataset].layout
    chosen = choice.by_options(held, choice.SelectionOptions(rmse_weight=weight), manifest.declared_rmse_weight, layout)
    notices = against_age(held, chosen.name)
    rest = chosen.reasons, notices, chosen.runner_up, chosen.within_noise
    return Recommendation(chosen.name, held.candidates[chosen.name].method, False, *rest)


def _scores(found: Recommendation, source: Source, front: Front) -> np.ndarray | None:
    scores = front.scores
    if found.method not in scores.methods:
        return None
    if found.name == found.method:
        return np.asarray(scores.values[scores.methods.index(found.name)])
    track = source.rules[front.name][found.method][float(found.name.rpartition(":")[2])]
    return track.score(scores.scoring, len(scores.units))
