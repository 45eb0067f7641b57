"""`explorer ask`, `tell` and `status`: an experiment that any script can drive."""

import json
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from explorer.cli import shared

if TYPE_CHECKING:
    from explorer.experiments import Experiment

STOPPED_EXIT_CODE = 3
REFIT_NOTICE_THRESHOLD = 5_000  # refitting more answers than this causes a noticeable delay
experiment_argument = click.argument("file", type=shared.FILE_PATH)

labeler_option = click.option(
    "--labeler",
    metavar="NAME",
    default="",
    show_default=False,
    callback=lambda context, option, name: name and f"command:{name}",
    help="Your name, to have your own trials and your own undo.",
)


@click.command()
@experiment_argument
@click.option("-n", "--count", type=int, help="The maximum number of trials.  [default: a round]")
@click.option("--fresh", is_flag=True, help="Exclude pending trials.")
@click.option("--extend", type=click.IntRange(1), help="First add this many labels to the budget.")
@labeler_option
@shared.make_output_option("the trials")
@shared.json_option
def ask(
    file: Path,
    count: int | None,
    fresh: bool,
    extend: int | None,
    labeler: str,
    output: Path | None,
    as_json: bool,
) -> None:
    """Print the next trials as CSV, with a column for their labels.

    Pending trials come first, so a script that crashed can ask again.
    The exit code is 3 when the experiment has stopped.

    \b
    Example:
      while explorer ask run.json -n 8 > batch.csv; do
        ./measure batch.csv | explorer tell run.json - || break
      done
    """
    shared.check_output(output, file)
    from explorer.experiments import ExperimentFile

    with ExperimentFile(file).editing() as experiment:
        _check_overwrite(experiment, output)
        if extend:
            experiment.extend(extend)
        _print_refit_notice(experiment)
        trials = experiment.ask(count, fresh=fresh, labeler=labeler)
    if not trials and experiment.learner.done:
        from explorer.experiments.summary import describe_result

        shared.print_notes([describe_result(experiment)])
        raise SystemExit(STOPPED_EXIT_CODE)
    if not trials:
        raise ValueError("There is no other trial to give until pending trials are answered.")
    if experiment.find_foreign_trials(labeler) & set(trials):
        shared.print_notes(
            ["No other trial is left, so these are ones that someone else also has."]
        )
    shared.output_table(experiment.make_batch(trials), output, as_json)


@click.command()
@experiment_argument
@click.argument("batch", type=shared.INPUT_PATH, required=False)
@click.option(
    "-a",
    "--answer",
    "answers",
    type=(int, str),
    multiple=True,
    metavar="TRIAL LABEL",
    help="One answer; repeat for more.",
)
@click.option("--correct", is_flag=True, help="Let --answer change a label that was told.")
@click.option("--earlier", is_flag=True, help="BATCH is older data, and spends no budget.")
@click.option(
    "--replicates", is_flag=True, help="Count unnumbered rows even if they equal recorded answers."
)
@click.option("-y", "--column", help="The column of BATCH with the labels.  [default: label]")
@click.option("--undo", is_flag=True, help="Remove your last answer.")
@labeler_option
@shared.add_reading_options
def tell(
    file: Path,
    batch: Path | None,
    answers: tuple[tuple[int, str], ...],
    correct: bool,
    earlier: bool,
    replicates: bool,
    column: str | None,
    undo: bool,
    labeler: str,
    **read_options: Any,
) -> None:
    """Record labels. If one is refused, none is recorded.

    BATCH is what `ask` gave, with the labels filled in, or - for standard input. An empty label
    leaves its trial pending, and "skip" abandons it. Rows with no trial number are recorded as
    additional points, once however often the file is told.

    \b
    Examples:
      explorer tell run.json batch.xlsx
      explorer tell run.json -a 7 pass -a 8 skip
    """
    if bool(batch) + bool(answers) + undo != 1:
        raise click.UsageError("Give one of BATCH, --answer and --undo.")
    if ((earlier or replicates) and not batch) or (correct and not answers):
        raise click.UsageError(
            "--earlier and --replicates need BATCH, and --correct needs --answer."
        )
    from explorer.experiments import ExperimentFile, read_batch, record_batch
    from explorer.experiments.names import LABEL

    source, report = shared.resolve_input(batch) if batch else None, []
    with ExperimentFile(file).editing() as experiment:
        if source:
            table = read_batch(experiment, *source, **read_options)
            options: dict[str, Any] = {"column": column or LABEL, "replicates": replicates}
            report = record_batch(experiment, table, earlier, labeler=labeler, **options)
        for trial, label in answers:
            (experiment.correct if correct else experiment.answer)(trial, label, labeler=labeler)
        if undo:
            last = experiment.undo(labeler)
            report = [f"Removed {last.label_text!r} for trial {last.trial}."]
    learner = experiment.learner
    shared.print_notes([*report, f"{learner.labels_used:,} of {learner.budget:,} labels are used."])


@click.command()
@experiment_argument
@click.option("--history", is_flag=True, help="Give every answer so far, in place of predictions.")
@click.option(
    "--predict", type=shared.INPUT_PATH, help="Predict these rows, not the pool or a grid."
)
@click.option("--thresholds", is_flag=True, help="Give thresholds, in place of predictions.")
@click.option(
    "--at",
    type=(str, float),
    multiple=True,
    metavar="NAME VALUE",
    help="Another variable's value for the printed threshold.  [default: its center]",
)
@click.option("--rename", metavar="NAME", help="First give the experiment this name.")
@shared.make_output_option("predictions with their bands")
@shared.json_option
@shared.add_reading_options
def status(
    file: Path,
    history: bool,
    predict: Path | None,
    thresholds: bool,
    at: tuple[tuple[str, float], ...],
    rename: str | None,
    output: Path | None,
    as_json: bool,
    **read_options: Any,
) -> None:
    """Print an experiment's progress, and export its results.

    \b
    Examples:
      explorer status run.json -o predictions.xlsx
      explorer status run.json --thresholds --predict sizes.csv
    """
    if history and (predict or thresholds):
        raise click.UsageError("Give either --history, or --predict and --thresholds.")
    shared.check_output(output, file, predict)
    from explorer.experiments import ExperimentFile, estimate_thresholds, predictions
    from explorer.experiments.summary import summarize_experiment

    if rename is not None:
        with ExperimentFile(file).editing() as experiment:
            experiment.rename(rename)
    experiment = ExperimentFile(file).read()
    _check_overwrite(experiment, output)
    if output or not history:
        _print_refit_notice(experiment)
    prints_table = (history or predict or thresholds) and not output
    summary = None if prints_table else summarize_experiment(experiment, dict(at))
    if history:
        shared.output_table(experiment.history(), output, as_json)
    elif predict or thresholds or output:
        rows = shared.read_input_table(predict, read_options) if predict else None
        shared.print_notes([] if rows is None else rows.attrs["notes"])
        table = (estimate_thresholds if thresholds else predictions)(experiment, rows)
        shared.output_table(table, output, as_json)
        shared.print_unpredicted_count(int(table.iloc[:, -4 if thresholds else -1].isna().sum()))
    if summary:
        click.echo(json.dumps(summary) if as_json else shared.format_summary(summary))


def _check_overwrite(experiment: Experiment, output: Path | None) -> None:
    from explorer.experiments import has_unrecorded_labels

    if output and output.exists() and has_unrecorded_labels(experiment, output):
        raise ValueError(
            f"--output {output} may hold labels or settings that were not told. Tell it, remove "
            "it, or pass another path."
        )


def _print_refit_notice(experiment: Experiment) -> None:
    if len(experiment.answered) > REFIT_NOTICE_THRESHOLD:
        shared.print_notes([f"Refitting {len(experiment.answered):,} answers…"])
