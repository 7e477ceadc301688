"""A study as a source."""

from rulfront.analysis.request import Request
from rulfront.analysis.source import Source
from rulfront.errors import InputError
from rulfront.phrases import counted, listing
from rulfront.scoring.runs import score_runs, study_scoring
from rulfront.scoring.scores import Scoring
from rulfront.store.manifest import DatasetEntry
from rulfront.store.study import Study


def read_study(study: Study, request: Request, only: str | None = None) -> Source:
    """Score the study's data sets, or the one named. The validation split opens no test label."""
    request.need_rul_objectives(study.path)
    entries = {name: entry for name, entry in study.manifest.datasets.items() if only in (None, name)}
    if unscored := [name for name, entry in entries.items() if entry.unscored]:
        raise InputError(
            f"{study.path}: too few units of {listing(unscored)} have failed to score anything. Its report.html says "
            "what the forecasts assume, and `rulfront select` makes the model."
        )
    untested = [name for name, entry in entries.items() if not entry.test_units]
    split = request.split or ("validation" if untested else "test")
    if split == "test" and untested:
        raise InputError(f"{study.path}: {listing(untested)} has no test units. Use --split validation.")
    source = Source(str(study.path), {}, split=split, study=study, yardsticks=tuple(study.manifest.yardsticks))
    for name, entry in entries.items():
        scoring = request.scoring(study_scoring(entry, split))
        if (scoring.cap or 0) > entry.cap and split == "validation" and entry.failed < entry.units:
            raise InputError(f"{name} has units still running, whose labels are known only up to --cap {entry.cap:g}.")
        source.warnings.extend(f"{name}: {warning}" for warning in entry.notices)
        scored = score_runs(study, name, split, scoring, source.warnings)
        if scored is None:
            continue
        source.sets[name], source.rules[name] = scored.scores, scored.rules
        source.protocol.append(_described(name, entry, scoring))
    if not source.sets:
        raise InputError(f"{study.path}: no method has results to compare. {' '.join(source.warnings[-3:])}")
    source.protocol.extend([*study.manifest.protocol, _trained(study)])
    return source


def _described(name: str, entry: DatasetEntry, scoring: Scoring) -> str:
    return (
        f"{name}: {entry.units:,} training units ({entry.failed:,} failed) in {entry.folds} folds, "
        f"{counted(entry.test_units, 'test unit')}. Labels capped at {scoring.cap:g} {entry.layout.time_unit}; NASA "
        f"constants {scoring.early:.4g} early and {scoring.late:.4g} late.{' The data is simulated.' * entry.simulated}"
    )


def _trained(study: Study) -> str:
    entries = study.manifest.methods.values()
    seeds = f"Seeds: {listing(sorted({entry.seeds for entry in entries}))}."
    epochs = sorted({entry.settings["epochs"] for entry in entries if entry.backbone})
    return f"Backbone: {study.manifest.backbone}. Epochs: {listing(epochs)}. {seeds}" if epochs else seeds
