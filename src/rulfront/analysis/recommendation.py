"""The one method to use. It is chosen on validation, and only then scored on test."""

from dataclasses import dataclass, field, replace

import numpy as np

from rulfront.analysis.front import Front
from rulfront.analysis.source import Source
from rulfront.notices import Notice
from rulfront.policy import choice
from rulfront.policy.candidates import HeldOut
from rulfront.policy.trust import against_age
from rulfront.predictors.age import AgeCurve
from rulfront.study.lines import split_rule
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
    def is_age(self) -> bool:
        return self.method == AgeCurve.name

    @property
    def beats_age(self) -> bool:
        return not any(notice.code.endswith("no-better-than-age") for notice in self.cautions)

    @property
    def pays(self) -> bool:
        """False if, at the costs given, it is not shown to beat a fixed age or running to failure."""
        return not any(
            notice.code in ("follow-fixed-age", "follow-run-to-failure", "saving-unproven") for notice in self.cautions
        )


def by_selection(source: Source, weight: float | None, costs: tuple[float, float] | None) -> dict[str, Recommendation]:
    """For each data set of a study: what `select` chose, or would choose among the source's methods.

    `weight` is the user's, if they gave one now. Where it follows from the `costs`, late and early, those choose.
    """
    # Costs choose by themselves, so they need no particular objectives: only the predictions.
    if source.study is None or not (source.objectives == RUL_OBJECTIVES or (costs and source.rules)):
        return {}
    options = choice.SelectionOptions(None, None, *costs) if costs else choice.SelectionOptions(rmse_weight=weight)
    return {dataset: _as_select_does(source, dataset, options) for dataset in source.sets}


def recommend(
    selected: Recommendation | None, source: Source, front: Front, held_front: Front, weight: float
) -> Recommendation | None:
    """With its scores. Where nothing is `selected`, it is the weight's pick on the validation front."""
    if selected is None and held_front.ranges:
        selected = Recommendation(held_front.pick(weight), held_front.pick(weight))
    if selected is None:
        return None
    test = _scores(selected.name, front) if source.split == "test" else None
    return replace(selected, validation=_scores(selected.name, held_front), test=test)


def _as_select_does(source: Source, dataset: str, options: choice.SelectionOptions) -> Recommendation:
    assert source.study is not None
    manifest, decision = source.study.manifest, source.study.notes("decisions").get(dataset)
    methods = source.sets[dataset].methods
    if decision and options == choice.SelectionOptions() and split_rule(decision["method"], methods)[0] in methods:
        name, method = decision["method"], split_rule(decision["method"], methods)[0]
        rest = (
            decision["explanation"],
            [Notice(**saved) for saved in decision.get("notices", [])],
            decision["runner_up"],
            decision["runner_up_within_noise"],
        )
        return Recommendation(name, method, True, *rest)
    held = HeldOut.of(source.study, dataset)
    layout = manifest.datasets[dataset].layout
    offered = [name for name in held.offered if held.candidates[name].method in methods]
    held = choice.with_points_asked(
        replace(held, offered=offered or held.offered), options, manifest.declared_rmse_weight
    )
    chosen = choice.by_options(held, options, manifest.declared_rmse_weight, layout)
    notices = against_age(held, chosen.name)
    rest = chosen.reasons, notices, chosen.runner_up, chosen.within_noise
    return Recommendation(chosen.name, held.candidates[chosen.name].method, False, *rest)


def _scores(name: str, front: Front) -> np.ndarray | None:
    scores = front.scores
    return np.asarray(scores.values[scores.methods.index(name)]) if name in scores.methods else None
