import numpy as np
import pandas as pd
import pytest
from scipy import stats
from sklearn.metrics import log_loss

from explorer.progress import listen_to_progress
from explorer.studies.dictionary.table_baselines import BaselineTask, predict_baselines
from explorer.studies.dictionary.table_comparison import (
    HeldOutScore,
    ModelComparison,
    compare_losses,
    compare_models,
)
from explorer.studies.dictionary.table_fit import fit_dataset, select_dataset


def split_table(table, task="auto"):
    return select_dataset(table, "y", list(table.columns.drop("y")), task).split(0.3, seed=0)


def compute_baseline_errors(table):
    dataset = split_table(table)
    predictions = predict_baselines(BaselineTask.from_dataset(dataset, seed=0))
    y = dataset.y[dataset.test_indices]
    return {name: np.sqrt(np.mean((values - y) ** 2)) for name, values in predictions.items()}


def compare_on_table(table, task="auto"):
    dataset = split_table(table, task)
    fit = fit_dataset(dataset, dataset.make_estimator(seed=0))
    baselines = predict_baselines(BaselineTask.from_dataset(dataset, 0, fit.outliers))
    return fit, baselines, compare_models(fit, baselines)


@pytest.mark.parametrize("unit", [1e-9, 1, 1e9])
def test_baselines_use_text_dates_and_missing_values_in_any_unit(unit):
    rng = np.random.default_rng(0)
    site, day, dose = (
        rng.choice(["a", "b", None], 900),
        rng.integers(999, size=900),
        rng.random(900),
    )
    is_missing = rng.random(900) < 0.3
    y = 2 * (site == "a") - 2 * pd.isna(site) + day / 200 + np.where(is_missing, 4, 3 * dose)
    table = pd.DataFrame({"site": site, "dose": np.where(is_missing, np.nan, dose / unit)})
    table["day"] = pd.Timestamp("2020") + pd.to_timedelta(day, "D")
    errors = compute_baseline_errors(table.assign(y=unit * (y + rng.normal(0, 0.3, 900))))
    assert errors["linear"] < 0.35 * unit and errors["boosting"] < 0.5 * unit


def test_linear_baseline_finds_few_signals_among_many_columns():
    rng = np.random.default_rng(0)
    table = pd.DataFrame(rng.normal(size=(100, 200))).add_prefix("x")
    y = 3 * table["x0"] - 3 * table["x1"] + rng.normal(size=100)
    assert compute_baseline_errors(table.assign(y=y))["linear"] < 1.6  # a ridge has over 3


def test_baselines_take_more_categories_than_boosting_allows():
    rng = np.random.default_rng(0)
    codes = np.where(
        rng.random(2000) < 0.5, rng.integers(600, size=2000), rng.integers(2, size=2000)
    )
    table = pd.DataFrame({"town": [f"t{code}" for code in codes], "y": 5.0 * (codes == 0)})
    errors = compute_baseline_errors(table.assign(y=table["y"] + rng.normal(size=2000)))
    assert max(errors.values()) < 1.2


@pytest.mark.parametrize("seed", range(12))
def test_tiny_tables_with_rare_classes_and_empty_columns_give_probabilities(seed):
    rng = np.random.default_rng(seed)
    row_count = rng.integers(5, 16)
    table = pd.DataFrame(
        {
            "sparse": np.where(np.arange(row_count) < 1 + seed % 3, 1.0, np.nan),
            "x": rng.integers(2 + seed, size=row_count),
            "word": rng.choice(["a", "b", None], row_count),
            "constant": 3,
            "y": ["p", "p", "q", "q", *rng.choice([*"pqrst"], row_count - 4)],
        }
    )
    dataset = split_table(table, "classes")
    predictions = predict_baselines(BaselineTask.from_dataset(dataset, seed))
    assert list(predictions) == ["linear", "boosting"]
    for probabilities in predictions.values():
        assert probabilities.shape == (len(dataset.test_indices), table["y"].nunique())
        assert probabilities.sum(axis=1) == pytest.approx(1)


def test_baselines_do_not_see_the_held_out_targets_and_report_progress():
    rng = np.random.default_rng(0)
    dataset = split_table(pd.DataFrame(rng.random((80, 3)), columns=[*"aby"]))
    stages = []
    with listen_to_progress(lambda stage, completed, total: completed and stages.append(stage)):
        expected = predict_baselines(BaselineTask.from_dataset(dataset, 0))
    dataset = split_table(
        dataset.table.assign(y=dataset.y + np.isin(range(80), dataset.test_indices))
    )
    np.testing.assert_equal(predict_baselines(BaselineTask.from_dataset(dataset, 0)), expected)
    assert set(stages) == {"Tuning the linear baseline", "Fitting the boosted baseline"}


@pytest.mark.filterwarnings("ignore:y has gross outliers")
def test_verdict_admits_that_a_linear_model_wins_despite_a_gross_outlier():
    rng = np.random.default_rng(0)
    table = pd.DataFrame(rng.uniform(-2, 2, (200, 12))).add_prefix("x")
    table["y"] = table.sum(axis=1) + rng.normal(0, 0.1, 200)
    table.loc[split_table(table).train_indices[0], "y"] = -99999
    fit, _, comparison = compare_on_table(table)
    assert len(fit.outliers) == 1 and comparison.scores["linear"]["RMSE"].value < 0.15
    assert comparison.describe_verdict() == "The mixture is beaten by the linear model in RMSE."
    assert comparison.scores["constant"]["RMSE"].value == pytest.approx(fit.constant_error)
    assert fit.constant_error == pytest.approx(fit.actual.std(), rel=0.1)


def test_scores_match_scikit_learn_metrics():
    rng = np.random.default_rng(0)
    x = rng.normal(size=400)
    y = np.array([10, 2, 33])[np.digitize(x + rng.normal(0, 0.5, 400), [-0.5, 0.5])]
    fit, baselines, comparison = compare_on_table(pd.DataFrame({"x": x, "y": y}), "classes")
    own = fit.estimator.predict_proba(fit.dataset.X.iloc[fit.dataset.test_indices])
    for model, probabilities in (baselines | {"mixture": own}).items():
        scores, predicted = comparison.scores[model], np.array([2, 10, 33])[probabilities.argmax(1)]
        assert scores["log loss"].value == pytest.approx(log_loss(fit.actual, probabilities))
        assert scores["error rate"].value == np.mean(predicted != fit.actual) < 0.45
    assert comparison.scores["constant"]["error rate"].value == fit.constant_error
    assert comparison.describe_outcome("constant") == "worse"


@pytest.mark.parametrize(("row_count", "copies"), [(40, 1), (40, 5), (3000, 1)])
def test_interval_is_the_t_interval_for_normal_differences(row_count, copies):
    first, second = np.random.default_rng(0).normal(9, 1, (2, row_count))
    lower, upper = stats.ttest_rel(first, second).confidence_interval()
    groups = np.arange(row_count).repeat(copies)
    score = compare_losses(first[groups], second[groups], groups)
    assert (score.lower, score.upper) == pytest.approx((lower, upper), abs=0.07 * (upper - lower))


@pytest.mark.parametrize(("row_count", "outcome"), [(5, "within noise"), (6, "worse")])
def test_unanimous_rows_count_as_in_a_sign_test(row_count, outcome):
    losses = 10.0 ** np.arange(row_count)
    assert compare_losses(losses, 0 * losses, np.arange(row_count)).outcome == outcome


@pytest.mark.parametrize("unit", [1e-200, 1e200])
def test_scores_follow_the_unit_of_the_target(unit):
    x = np.random.default_rng(0).normal(size=60)
    table = pd.DataFrame({"x": x, "y": x + np.sin(99 * x)})
    expected = compare_on_table(table)[2].scores["linear"]["RMSE"]
    fit, _, comparison = compare_on_table(table.assign(y=unit * table["y"]))
    actual = comparison.scores["linear"]["RMSE"]
    assert (actual.value / unit, actual.upper / unit) == pytest.approx(
        (expected.value, expected.upper), rel=0.01
    )
    assert fit.error == comparison.scores["mixture"]["RMSE"].value


@pytest.mark.parametrize("row_count", [8, 40])
@pytest.mark.parametrize("metric", ["RMSE", "error rate"])
def test_equally_good_models_are_rarely_told_apart(row_count, metric):
    rng, groups = np.random.default_rng(0), np.arange(row_count)
    squares = rng.normal(size=(500, 2, row_count)) ** 2
    losses = squares if metric == "RMSE" else (squares > 1).astype(float)
    outcomes = [
        compare_losses(*pair, groups, 1 if metric == "RMSE" else None).outcome for pair in losses
    ]
    assert outcomes.count("within noise") >= 460


@pytest.mark.parametrize(
    ("linear", "boosting", "suffix"),
    [
        (("worse", "worse"), ("worse", "worse"), ""),
        (("worse", "worse"), ("within noise", "worse"), " in log loss"),
        (("worse", "within noise"), ("within noise", "worse"), " in some metric"),
    ],
)
def test_verdict_names_the_metric_in_which_every_baseline_is_worse(linear, boosting, suffix):
    outcomes = {"mixture": ("within noise",) * 2, "linear": linear, "boosting": boosting}
    scores = {
        model: {
            metric: HeldOutScore(0.5, -1, 1, outcome)
            for metric, outcome in zip(["error rate", "log loss"], pair, strict=True)
        }
        for model, pair in outcomes.items()
    }
    expected = f"The mixture beats every baseline{suffix}."
    assert ModelComparison(scores, 100).describe_verdict() == expected
