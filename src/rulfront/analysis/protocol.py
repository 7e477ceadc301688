"""How a study was made, in sentences that a paper can use."""

from collections import defaultdict
from collections.abc import Mapping

from rulfront.phrases import counted, listing
from rulfront.predictors.contract import AGE, HISTORY, WINDOW
from rulfront.study.folder import Study
from rulfront.study.manifest import DatasetEntry, MethodEntry
from rulfront.study.scores import Scoring

_STOPPING = "Training stops early"


def about_data(name: str, entry: DatasetEntry, scoring: Scoring) -> str:
    unit, protocol = entry.layout.time_unit, entry.protocol
    labels = (
        f"capped at {scoring.cap:g} {unit}" if scoring.cap else f"not capped (forecasts reach {entry.cap:g} {unit})"
    )
    lines = [
        f"{name} has {entry.units:,} training units ({entry.failed:,} failed) in {entry.folds} folds, and "
        f"{counted(entry.test_units, 'test unit')}. Its labels are {labels}, and the NASA constants are "
        f"{scoring.early:.4g} early and {scoring.late:.4g} late."
    ]
    if entry.test_units and protocol.every_row:
        weights = f"weighted by '{protocol.weight}'" if protocol.weight else "each unit weighing the same"
        lines.append(f"Test units are scored at every row, {weights}.")
    elif entry.test_units and protocol.weight:
        lines.append(f"Test units are scored at their last row, weighted by '{protocol.weight}'.")
    if entry.test_units and (protocol.every_row or protocol.weight):
        lines.append("Their NASA score is the weighted mean cost of a row, times the number of units.")
    return " ".join(lines + ["The data is simulated."] * entry.simulated)


def about_methods(study: Study) -> list[str]:
    manifest = study.manifest
    seeds = sorted({entry.seeds for entry in manifest.methods.values()})
    lines = [f"Each method is trained with {' or '.join(counted(count, 'seed') for count in seeds)}."]
    sights, trainings = defaultdict(list), defaultdict(list)
    for name, entry in manifest.methods.items():
        sights[sight(entry.inputs, entry.settings.get("window"))].append(name)
        if entry.backbone or {"epochs", "batch", "rate"} <= entry.settings.keys():
            trainings[_training(entry)].append(name)
    lines += [f"The input of {listing(names, 20)} is {seen}." for seen, names in sights.items()]
    lines += [f"The training of {listing(names, 20)} {how}." for how, names in trainings.items()]
    stops_early = [name for name, entry in manifest.methods.items() if entry.backbone and entry.settings.get("book")]
    if stops_early and not (study.is_format_1 or any(line.startswith(_STOPPING) for line in manifest.protocol)):
        lines.append(
            f"{_STOPPING} for {listing(stops_early)}, on a fifth of each run's own training units, which it does not "
            "learn from."
        )
    if any("HybridLoss(" in str(entry.settings) for entry in manifest.methods.values()):
        lines.append("The hybrid loss clamps the error in its NASA term only, where the book clamps it in both terms.")
    lines.append(f"The software is rulfront {manifest.versions['rulfront']}.")
    return lines


def sight(inputs: list[str], window: int | None = None) -> str:
    """What a model with these inputs sees."""
    words = {
        WINDOW: f"a window of {window} steps" if window else "a window",
        HISTORY: "the whole history",
        AGE: "the age",
    }
    return listing(words[name] for name in inputs)


def unequal_inputs(inputs: Mapping[str, list[str]]) -> list[str]:
    """A sentence if some methods see a window, and others something else."""
    windowed = [method for method, seen in inputs.items() if seen == [WINDOW]]
    others = [name for name in (HISTORY, AGE) if any(name in seen for seen in inputs.values())]
    if not (windowed and others):
        return []
    return [f"The inputs differ: only a window is given to {listing(windowed)}, where others get {sight(others)}."]


def _training(entry: MethodEntry) -> str:
    settings, scale = entry.settings, entry.settings.get("loss_scale", 1)
    where = f"uses the backbone {entry.backbone} with AdamW, and " if entry.backbone else ""
    return (
        f"{where}runs {'at most ' if settings.get('book') else ''}{counted(settings['epochs'], 'epoch')}, with batches "
        f"of {settings['batch']} and a learning rate of {settings['rate']}"
    ) + (f", and divides the RUL loss by {scale:g}²" if scale != 1 else "")
