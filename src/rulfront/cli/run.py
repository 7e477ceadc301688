from pathlib import Path
from typing import Annotated, Any

import typer
from typer import Argument, Option

from rulfront.cli.options import DATA_HELP, Scheduler, Seeds, Weight, Workers, names, table_options, with_options
from rulfront.cli.output import notice, say, say_analysis, warn

_IN_PLAIN_WORDS = (
    "Next, `rulfront select` chooses a model and says whether to follow it. Below is the evidence. RMSE is the typical "
    "error of a forecast, and the NASA score punishes late ones more; lower is better. A method is on the front if no "
    "other beats it on both. Yardsticks are simple models that a good one should beat."
)


@with_options(table_options)
def run(
    *,
    data: Annotated[list[str] | None, Argument(help=DATA_HELP)] = None,
    output: Annotated[Path, Option("-o", "--output", metavar="STUDY", help="The study folder.")] = Path("study"),
    methods: Annotated[
        str | None,
        Option(
            metavar="A,B",
            help="Default: survival, age, trees, forest, degradation, wear, blend; and on a benchmark the "
            "book's nine, single, kernel and similarity too. Also: cnn, lstm, hybrid.",
        ),
    ] = None,
    seeds: Seeds = 5,
    epochs: Annotated[int | None, Option(help="Default: 30 for life, at most 500 for window.")] = None,
    backbone: Annotated[str, Option(metavar="life|window|window-cnn|window-lstm", help="The network.")] = "life",
    workers: Workers = None,
    scheduler: Scheduler = None,
    device: Annotated[str, Option(metavar="auto|cpu|cuda", help="Where to train.")] = "auto",
    rmse_weight: Weight = None,
    grid: Annotated[
        list[str] | None, Option(metavar="SETTING=A,B", help="Try each value, as rate=0.001,0.005; repeat it.")
    ] = None,
    robustness: Annotated[bool, Option("--robustness", help="Also score on noisy, missing and dead readings.")] = False,
    refit: Annotated[bool, Option("--refit", help="Train the final models on all the training units.")] = False,
    options: dict[str, Any],
) -> None:
    """Train the methods, or resume a study, and print their front."""
    from rulfront.report.console import console_progress
    from rulfront.study.training import TrainingOptions
    from rulfront.study.variations import typed
    from rulfront.workflows.run import studied

    settings = (text.partition("=") for text in grid or [])
    tried = {key.strip(): list(map(typed, names(values) or [])) for key, _, values in settings}
    training = TrainingOptions(
        names(methods), seeds, epochs, backbone, workers, scheduler, device, grid=tried, refit=refit
    )
    try:
        with console_progress() as progress:
            study, analysis = studied(
                data or None, output, training, options, progress, rmse_weight, robustness=robustness
            )
    except KeyboardInterrupt:
        notice("Stopped. Finished runs are kept: repeat the command to resume.")
        raise typer.Exit(130) from None
    failures = study.failures()
    if study.manifest.unscored and not failures:
        say("Too few units have failed to compare methods. `degradation` is trained: run `rulfront select` next.")
        notice(f"Wrote report.html in {output}.")
        return
    if analysis is None:
        warn(failures)
        raise typer.Exit(1)
    say("", _IN_PLAIN_WORDS)
    say_analysis(analysis, full=False)
    warn(analysis.warnings)
    notice(f"Wrote results.csv, predictions.csv and report.html in {output}.")
    if failures:
        raise typer.Exit(1)
