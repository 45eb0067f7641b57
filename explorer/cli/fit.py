"""`explorer fit`: a mixture estimator on a table."""

import json
import warnings
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

import click

from explorer.cli import shared
from explorer.progress import show_progress

if TYPE_CHECKING:
    import pandas as pd

    from explorer.arrays import Floats
    from explorer.studies.dictionary.table_comparison import ModelComparison
    from explorer.studies.dictionary.table_fit import TableDataset, TableFit

MIN_TEST_ROWS = 4
MAX_LISTED_IMPORTANCES, MAX_LISTED_PAIRS = 10, 5
MIN_BACKGROUND_SIZE = 1_000_000  # smaller baselines take less time than the start of a process
FINAL_FIT_TITLE = "Fitting every row"
DATASET_TASKS = {"regression": "numbers", "classification": "classes", None: "auto"}


class FitReport(NamedTuple):
    summary: dict[str, Any]
    predictions: pd.DataFrame | None
    wait_for_comparison: Callable[[], ModelComparison] | None = None


@click.command()
@click.argument("table", type=shared.INPUT_PATH)
@click.option("-y", "--target", help="The column to predict. Omit it for a density.")
@click.option(
    "-x",
    "--feature",
    "features",
    multiple=True,
    help="A column; repeat for more.  [default: all others but identifiers]",
)
@click.option(
    "--task",
    type=click.Choice(["regression", "classification", "density"]),
    help="[default: classification for a text or binary target]",
)
@click.option(
    "--holdout",
    type=click.FloatRange(0, 0.5),
    default=0.2,
    help="The fraction of rows held out to score a fit; 0 skips scoring.",
)
@click.option(
    "--max-order",
    type=click.IntRange(1),
    help="The most columns in one interaction: 1 for an additive fit, 2 for pairs.  "
    "[default: any that cross-validation supports]",
)
@click.option(
    "--baselines/--no-baselines",
    default=True,
    help="Also score a linear and a boosted model on the held-out rows.",
)
@click.option("--predict", type=shared.INPUT_PATH, help="Predict this file's rows instead.")
@shared.make_output_option("the predictions")
@shared.json_option
@shared.seed_option
@shared.add_reading_options
def fit(
    table: Path,
    target: str | None,
    features: tuple[str, ...],
    task: str | None,
    holdout: float,
    max_order: int | None,
    baselines: bool,
    predict: Path | None,
    output: Path | None,
    as_json: bool,
    seed: int,
    **read_options: Any,
) -> None:
    """Fit a regression, a classifier or a density to a table.

    TABLE is a CSV, TSV, Excel or Parquet file, or - for standard input. The estimator is an
    entropy-penalised mixture that tunes itself by cross-validation. For --output it is fitted
    again, to every row.

    \b
    Examples:
      explorer fit concrete.csv --target strength
      explorer fit birds.xlsx -y species --predict new.csv -o predictions.csv
      explorer fit geyser.csv -x waiting
    """
    if predict and not output:
        raise click.UsageError("--predict requires --output.")
    if task and (task == "density") != (target is None):
        raise click.UsageError(f"--task {task} {'takes no' if target else 'needs a'} --target.")
    if max_order and target is None:
        raise click.UsageError("--max-order needs a --target.")
    shared.check_output(output, table, predict)
    with _show_stage("Reading the table"):
        training_table = shared.read_input_table(table, read_options)
    new_table = training_table if output else None
    if predict:
        new_table = _read_prediction_table(predict, read_options)
    with ExitStack() as stack:
        if target is None:
            report = _fit_density(training_table, features, new_table, holdout, seed)
        else:
            dataset = _select_dataset(training_table, target, features, DATASET_TASKS[task])
            report = _fit_supervised(dataset, new_table, holdout, max_order, baselines, seed, stack)
        _output_report(report, output, as_json)


@contextmanager
def _show_stage(title: str) -> Iterator[None]:
    """Show the progress of a block, and its warnings only once the progress bar is cleared."""
    with warnings.catch_warnings(record=True) as caught, show_progress(title):
        yield
    shared.print_notes(f"Warning: {warning.message}" for warning in caught)


def _output_report(report: FitReport, output: Path | None, as_json: bool) -> None:
    """Write the predictions and print the summary, before waiting for the baselines if possible."""
    summary, predictions, wait_for_comparison = report
    if predictions is not None:
        shared.output_table(predictions, output)
        shared.print_unpredicted_count(int(predictions.iloc[:, -1].isna().sum()))
    if not as_json:
        click.echo(shared.format_summary(summary))
    if wait_for_comparison:
        with _show_stage("Baselines"):
            comparison = wait_for_comparison()
        summary = summary | {"comparison": comparison.to_dict()}
        if not as_json:
            click.echo(_format_comparison(comparison))
    if as_json:
        click.echo(json.dumps(summary))


def _format_comparison(comparison: ModelComparison) -> str:
    rows = comparison.format_rows()
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    lines = ["  ".join(map(str.ljust, row, widths, strict=True)).rstrip() for row in rows]
    heading = (
        f"comparison on the {comparison.row_count:,} held-out rows, with 95% intervals for the "
        "differences:"
    )
    return "\n  ".join([heading, *lines, comparison.describe_verdict()])


def _read_prediction_table(path: Path, read_options: dict[str, Any]) -> pd.DataFrame:
    """Read `--predict`, which may lack columns that `--type` names, such as the target."""
    from explorer.tables import has_column, set_column_types

    table = shared.read_input_table(path, read_options | {"types": None})
    shared.print_notes(table.attrs["notes"])
    types = read_options["types"] or {}
    return set_column_types(table, {name: types[name] for name in types if has_column(table, name)})


def _select_dataset(
    table: pd.DataFrame, target: str, features: Sequence[str], task: str
) -> TableDataset:
    with _show_stage("Reading the columns"):
        from explorer.studies.dictionary.table_fit import select_dataset

        dataset = select_dataset(table, target, features or None, task)
    shared.print_notes(dataset.notes)
    return dataset


def _fit_with_baselines(
    dataset: TableDataset, estimator: Any, seed: int, stack: ExitStack
) -> tuple[TableFit, Callable[[], ModelComparison]]:
    """Return the fit, and a function that compares it. `stack` ends the baselines' process."""
    from explorer.cli.background import start_in_background
    from explorer.studies.dictionary.table_baselines import BaselineTask, predict_baselines
    from explorer.studies.dictionary.table_comparison import compare_models
    from explorer.studies.dictionary.table_fit import fit_dataset

    def start_baselines(outliers: Sequence[int] = ()) -> Callable[[], dict[str, Floats]]:
        task = BaselineTask.from_dataset(dataset, seed, outliers)
        predict = partial(predict_baselines, task)
        is_large = task.size >= MIN_BACKGROUND_SIZE
        return stack.enter_context(start_in_background(predict)) if is_large else predict

    wait_for_baselines = start_baselines()
    fit = fit_dataset(dataset, estimator)
    if fit.outliers:  # exclude them from the baselines too
        stack.close()
        wait_for_baselines = start_baselines(fit.outliers)
    return fit, lambda: compare_models(fit, wait_for_baselines())


def _fit_supervised(
    dataset: TableDataset,
    new_table: pd.DataFrame | None,
    holdout: float,
    max_order: int | None,
    has_baselines: bool,
    seed: int,
    stack: ExitStack,
) -> FitReport:
    from explorer.studies.dictionary.table_fit import fit_dataset, predict_rows
    from explorer.tables import append_results

    make_estimator = partial(dataset.make_estimator, seed, max_order)
    if new_table is not None:  # validate before the fit, which may be slow
        new_indices, X_new = dataset.read_features(new_table)
    task = "classification" if dataset.classes else "regression"
    summary: dict[str, Any] = {"task": task, "target": dataset.target, "rows": len(dataset.X)}
    fit: TableFit | None = None
    wait_for_comparison: Callable[[], ModelComparison] | None = None
    if holdout:
        split = dataset.split(holdout, seed)

        def compute_scores() -> dict[str, float]:
            nonlocal fit, wait_for_comparison
            if has_baselines:
                fit, wait_for_comparison = _fit_with_baselines(split, make_estimator(), seed, stack)
            else:
                fit = fit_dataset(split, make_estimator())
            metric = "error rate" if split.classes else "RMSE"
            baseline = "commonest class" if split.classes else "mean"
            return {metric: fit.error, f"{metric} of the {baseline}": fit.constant_error}

        summary["held out"] = _score_holdout(len(split.test_indices), compute_scores)
    notes = fit.describe_outliers() if fit else []
    if fit and new_table is None:  # a second fit would double the time, and predict nothing
        estimator, summary["rows fitted"] = fit.estimator, len(fit.dataset.train_indices)
    else:
        with _show_stage(FINAL_FIT_TITLE):
            estimator = make_estimator().fit(dataset.X, dataset.y)
        notes += dataset.describe_outliers(estimator, dataset.train_indices)
        summary["rows fitted"] = len(dataset.X)
    shared.print_notes(dict.fromkeys(notes))
    summary |= _summarize_estimator(dataset, estimator)
    predictions = None
    if new_table is not None:
        with _show_stage("Predicting"):
            columns = predict_rows(dataset, estimator, X_new)
        predictions = append_results(new_table, new_indices, columns)
    return FitReport(summary, predictions, wait_for_comparison)


def _summarize_estimator(dataset: TableDataset, estimator: Any) -> dict[str, Any]:
    import pandas as pd

    summary: dict[str, Any] = {"features": list(dataset.X.columns)}
    summary["penalty"] = float(estimator.penalty_)
    if dataset.classes:
        summary["classes"] = list(dataset.classes)
    importances = pd.Series(estimator.feature_importances_, dataset.X.columns)
    summary["importance"] = importances.nlargest(MAX_LISTED_IMPORTANCES).to_dict()
    summary["additive"] = not estimator.has_interactions_
    if estimator.has_interactions_:
        if pairs := list(estimator.pair_importances_.head(MAX_LISTED_PAIRS).items()):
            summary["share of variance by pair"] = {" × ".join(key): share for key, share in pairs}
        summary["share of variance in no shape or pair"] = float(estimator.unexplained_share_)
    return summary


def _fit_density(
    table: pd.DataFrame,
    features: Sequence[str],
    new_table: pd.DataFrame | None,
    holdout: float,
    seed: int,
) -> FitReport:
    from explorer.dictionary import MixtureDensity
    from explorer.studies.density.table import fit_table_density, group_density_rows
    from explorer.studies.dictionary.table_fit import split_groups
    from explorer.tables import select, select_prediction_rows

    selection = select(table, features or None)
    X, columns = selection.X, list(selection.features)
    if len(columns) > 2:
        raise ValueError(
            f"A density takes one or two columns, not {len(columns)}. Choose them with --feature, "
            "or pass --target."
        )
    shared.print_notes(selection.notes)
    if new_table is not None:  # validate before the fit, which may be slow
        new_indices, X_new = select_prediction_rows(new_table, columns)
        new_selection = replace(selection, X=X_new, rows=new_indices)
    summary: dict[str, Any] = {"task": "density", "target": None, "rows": len(X)}
    if holdout:
        train, test = split_groups(group_density_rows(table, selection), holdout, seed)

        def compute_scores() -> dict[str, float]:
            estimator = MixtureDensity(random_state=seed).fit(X[train])
            return {"mean log-density": float(estimator.score(X[test]))}

        summary["held out"] = _score_holdout(len(test), compute_scores)
    with _show_stage(FINAL_FIT_TITLE):
        density = fit_table_density(table, columns, seed=seed)
    penalty, atom_count = float(density.estimator.penalty_), len(density.estimator.weights_)
    summary |= {"features": columns, "penalty": penalty, "atoms": atom_count}
    if new_table is None:
        return FitReport(summary, None)
    return FitReport(summary, replace(density, table=new_table, data=new_selection).predictions())


def _score_holdout(
    row_count: int, compute_scores: Callable[[], dict[str, float]]
) -> dict[str, float] | str:
    """Return the summary's "held out" entry: the scores, or the reason why there are none."""
    if row_count < MIN_TEST_ROWS:
        return "too few rows to score"
    try:
        with _show_stage(f"Fitting all but {row_count:,} rows"):
            return {"rows": row_count} | compute_scores()
    except ValueError as error:  # the fit to all rows may still succeed
        return f"no score. {error}"
