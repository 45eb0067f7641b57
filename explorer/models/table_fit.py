"""A mixture of stumps, or the functional lasso, on a bundled or uploaded table."""

from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING, Any

import param

from explorer.models.base import Computed, Progress
from explorer.models.settings import LogNumber, make_seed_parameter
from explorer.models.source import SourceModel, make_source_setting

if TYPE_CHECKING:  # pandas and scikit-learn are imported only when a table is opened
    import pandas as pd

    from explorer.arrays import Floats
    from explorer.studies.dictionary.table_comparison import ModelComparison
    from explorer.studies.dictionary.table_effects import FeatureEffects, PenaltyStep
    from explorer.studies.dictionary.table_fit import TableDataset, TableFit

DEFAULT_TARGET_OPTION, DEFAULT_FEATURE_OPTION = {"The last column": ""}, {"The strongest": ""}


def _select_dataset(
    table: pd.DataFrame, target: str, left_out: list[str], task: str, held_out: float, seed: int
) -> TableDataset:
    from explorer.studies.dictionary.table_fit import select_page_dataset

    return select_page_dataset(table, target, left_out, task, held_out, seed)


def _tune_penalty(
    dataset: TableDataset, seed: int, max_order: int
) -> Iterator[TableFit | Progress]:
    from explorer.studies.dictionary.table_fit import fit_dataset

    yield Progress(text="Choosing the penalty by cross-validation")
    yield fit_dataset(dataset, dataset.make_estimator(seed, max_order or None))


def _apply_penalty_factor(tuned_fit: TableFit, penalty_factor: float) -> TableFit:
    from explorer.studies.dictionary.table_fit import refit_with_penalty

    return refit_with_penalty(tuned_fit, penalty_factor)


def _predict_after_refit(
    dataset: TableDataset, seed: int, max_order: int, penalty_factor: float
) -> pd.DataFrame:
    from explorer.studies.dictionary.table_fit import predict_after_refit

    return predict_after_refit(
        dataset, dataset.make_estimator(seed, max_order or None), penalty_factor
    )


def _predict_baselines(
    dataset: TableDataset, seed: int, outliers: tuple[int, ...]
) -> Iterator[dict[str, Floats] | Progress]:
    from explorer.studies.dictionary.table_baselines import BaselineTask, predict_baselines

    yield Progress(text="Fitting the baselines")
    yield predict_baselines(BaselineTask.from_dataset(dataset, seed, outliers))


def _get_outliers(tuned_fit: TableFit) -> tuple[int, ...]:
    return tuned_fit.outliers


def _compare_models(table_fit: TableFit, baselines: dict[str, Floats]) -> ModelComparison:
    from explorer.studies.dictionary.table_comparison import compare_models

    return compare_models(table_fit, baselines)


def _compute_effects(tuned_fit: TableFit, table_fit: TableFit, feature: str) -> FeatureEffects:
    from explorer.studies.dictionary.table_effects import compute_effects

    return compute_effects(table_fit, tuned_fit, feature)


def _compute_penalty_path(tuned_fit: TableFit) -> Iterator[list[PenaltyStep] | Progress]:
    from explorer.studies.dictionary.table_effects import PENALTY_FACTORS, evaluate_penalty

    steps: list[PenaltyStep] = []
    for penalty_factor in PENALTY_FACTORS:
        yield Progress(len(steps) / len(PENALTY_FACTORS), "Following the penalty")
        steps = [*steps, evaluate_penalty(tuned_fit, penalty_factor)]
        yield steps


class TableFitModel(SourceModel):
    """A cross-validated fit to a table's training rows, scored on its held-out rows.

    The keywords are the settings declared below, and `uploaded`, a DataFrame that is used when
    `source="upload"`.

    Attributes
    ----------
    dataset : TableDataset
        The features, the target and the train/test split.
    table_fit : TableFit
        The fit at `penalty_factor` times the cross-validated penalty; additive unless that is 1.
    final_predictions : pandas.DataFrame
        The table with the predictions of a fit to every labeled row, as `explorer fit` writes it.
    comparison : ModelComparison
        The held-out scores of `table_fit`, of a linear and a boosted baseline, and of a constant.
    effects : FeatureEffects
        The effects of the most important features and pairs.
    table_path : list of PenaltyStep
        The training and test errors for penalty factors from 100 to 0.01.

    Examples
    --------
    >>> fit = TableFitModel(source="wine").table_fit
    >>> fit.error < fit.constant_error / 4
    True
    """

    table_settings = "target", "left_out", "task", "feature"

    source = make_source_setting(
        "diabetes",
        "breast_cancer",
        "iris",
        "wine",
        "bicycles",
        note="Text and missing values are fine.",
    )
    target = param.Selector(
        objects=dict(DEFAULT_TARGET_OPTION),
        check_on_set=False,
        label="Predict",
        doc="The column to be predicted from all the others.",
    )
    left_out = param.ListSelector(
        [],
        objects=[],
        check_on_set=False,
        label="Leave out",
        doc="Columns that the fit must not see, such as a row's name or a copy of the target.",
    )
    task = param.Selector(
        objects={
            "Decide for me": "auto",
            "Regression": "numbers",
            "Classification": "classes",
            "Each row is a curve": "curves",
        },
        doc="Words, or two values, are taken for classes. If the columns sample one curve, such as "
        "a spectrum, the functional lasso is fitted in place of stumps.",
    )
    max_order = param.Selector(
        objects={"Any that help": 0, "Pairs only": 2, "None (additive)": 1},
        label="Interactions",
        doc="How many features may meet in a product of stumps. Products are kept only if "
        "cross-validation supports them, and only at the chosen ε.",
    )
    penalty_factor = LogNumber(
        1.0,
        bounds=(0.01, 100),
        label="Penalty ε, times the chosen",
        doc="Cross-validation chose ε without the held-out rows. Lower it and the fit turns "
        "jagged; raise it and the fit flattens. Away from 1, the fit is additive.",
    )
    held_out = param.Number(
        0.25,
        bounds=(0.05, 0.5),
        step=0.05,
        label="Share held out",
        doc="These rows play no part in fitting or tuning, so their error is an honest one.",
    )
    feature = param.Selector(
        objects=dict(DEFAULT_FEATURE_OPTION),
        check_on_set=False,
        label="First shape",
        doc="Any feature whose shape you want to see. The strongest of the others follow it.",
    )
    seed = make_seed_parameter("Holds out other rows.")

    dataset = Computed(_select_dataset)
    tuned_fit = Computed(_tune_penalty)
    table_fit = Computed(_apply_penalty_factor)
    final_predictions = Computed(_predict_after_refit)
    outliers = Computed(_get_outliers)
    baselines = Computed(_predict_baselines, deferred=True)
    comparison = Computed(_compare_models)
    effects = Computed(_compute_effects)
    table_path = Computed(_compute_penalty_path)

    def check_table(self, table: pd.DataFrame) -> None:
        from explorer.studies.dictionary.table_fit import MIN_PAGE_ROWS

        if len(table) < MIN_PAGE_ROWS or table.shape[1] < 2:
            raise ValueError(
                f"This page needs {MIN_PAGE_ROWS} rows and 2 columns, and the table has "
                f"{len(table):,} and {table.shape[1]:,}."
            )

    def get_setting_adapters(self) -> dict[str, tuple[str, Callable[[Any], None]]]:
        return {
            "target": ("loaded_table", self._update_column_options),
            "feature": ("dataset", self._update_feature_options),
        }

    def _update_column_options(self, table: pd.DataFrame) -> None:
        self.param.left_out.objects = [str(name) for name in table.columns]
        self.param.target.objects = DEFAULT_TARGET_OPTION | _make_column_options(table)

    def _update_feature_options(self, dataset: TableDataset) -> None:
        self.param.feature.objects = DEFAULT_FEATURE_OPTION | _make_column_options(dataset.X)


def _make_column_options(table: pd.DataFrame) -> dict[str, str]:
    # The trailing space prevents a collision with the default option's label.
    return {f"{name} ": str(name) for name in table.columns}
