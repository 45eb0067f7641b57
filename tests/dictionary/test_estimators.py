import datetime
from decimal import Decimal

import cvxpy as cp
import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from sklearn.datasets import load_iris
from sklearn.model_selection import GridSearchCV, KFold, cross_val_predict
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import check_estimator

from explorer.dictionary import FunctionalLasso, MixtureClassifier, MixtureRegressor
from explorer.dictionary.additive import stumps
from explorer.dictionary.additive.binning import NumericBins, bin_column
from tests.support.mixtures import solve_with_cvxpy

RNG = np.random.default_rng(0)
X, X_TEST = RNG.normal(size=(200, 3)), RNG.normal(size=(1000, 3))


def compute_signal(x):
    return np.sin(2 * x[:, 0]) + x[:, 1]


Y = compute_signal(X) + 0.3 * RNG.normal(size=200)


def compute_test_error(model):
    return np.mean((model.predict(X_TEST) - compute_signal(X_TEST)) ** 2)


def copy_with_value(array, index, value):
    result = array.copy()
    result[index] = value
    return result


@pytest.fixture(scope="module")
def tuned_model():
    return MixtureRegressor().fit(X, Y)


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize(
    "estimator",
    [
        MixtureRegressor(),
        MixtureClassifier(),
        MixtureClassifier(0.1, 20, loss="exponential"),
        FunctionalLasso(),
    ],
    ids=repr,
)
def test_check_estimator_passes(estimator):
    check_estimator(estimator)


def build_atom_matrix(table):
    """Return the explicit matrix of stumps and ramps, and the base measure."""
    columns, masses = [], []
    for name in table:
        for bins, codes in bin_column(table[name], np.full(len(table), 1 / len(table)), 256, 256):
            compare = np.greater_equal if bins.is_ordered else np.equal
            atoms = np.where(compare(codes[:, None], np.arange(len(bins.masses))), 1.0, -1.0)
            atoms[:, 0] = atoms @ bins.ramp
            columns.append(atoms)
            masses.append(bins.masses)
    values, base = np.hstack(columns), np.concatenate(masses)
    return values[:, base > 0], base[base > 0]


@pytest.mark.parametrize("loss", ["squared", "logit", "exponential", "softmax"])
@pytest.mark.parametrize("chunk_size", [10**6, 1])
def test_table_fit_matches_cvxpy(loss, chunk_size, monkeypatch):
    monkeypatch.setattr(stumps, "CHUNK_SIZE", chunk_size)
    monkeypatch.setattr(stumps, "MIN_BINNINGS_PER_CHUNK", 3)
    text = np.digitize(X[:40, 2], [-0.5, 0.5]).astype(str)
    table = pd.DataFrame(
        {"t": text, "a": X[:40, 0].round(1), "b": copy_with_value(X[:40, 1], 3, np.nan)}
    )
    values, base = build_atom_matrix(table)
    y, classes = (Y[:40] - Y[:40].mean()) / Y[:40].std(), np.digitize(Y[:40], [-0.5, 0.5])
    output_count = 3 if loss == "softmax" else 1
    intercept, score_expressions = cp.Variable((1, output_count)), []

    def build_risk(weights):
        positive, negative = weights[: weights.size // 2], weights[weights.size // 2 :]
        net = cp.reshape(positive - negative, (len(base), output_count), order="F")
        score_expressions.append(scores := 3 * values @ net + np.ones((40, 1)) @ intercept)
        if loss == "softmax":
            losses = cp.log_sum_exp(scores, axis=1) - scores[np.arange(40), classes]
            return cp.mean(losses) / np.log(2)
        margins = cp.multiply(np.sign(y), scores[:, 0])
        losses = {
            "squared": cp.square(y - scores[:, 0]),
            "logit": cp.logistic(-margins) / np.log(2),
            "exponential": cp.exp(-margins),
        }
        return cp.mean(losses[loss])

    solve_with_cvxpy(
        build_risk,
        np.tile(base, 2 * output_count) / (2 * output_count * base.sum()),
        0.05,
        solver="CLARABEL",
    )
    expected = score_expressions[0].value
    if loss == "squared":
        actual = MixtureRegressor(0.05, 3).fit(table, y).predict(table)
    elif loss == "softmax":
        actual = MixtureClassifier(0.05, 3).fit(table, classes).decision_function(table)
        actual, expected = actual - actual[:, :1], expected - expected[:, :1]
    else:
        actual = MixtureClassifier(0.05, 3, loss=loss).fit(table, y > 0).decision_function(table)
    np.testing.assert_allclose(actual, expected.squeeze(), atol=2e-3)


def test_default_fit_recovers_additive_function(tuned_model):
    assert compute_test_error(tuned_model) < 0.05
    assert tuned_model.gap_ < 1e-9
    assert tuned_model.feature_importances_.argsort().tolist() == [2, 0, 1]
    effects = [
        np.interp(X[:, k], shape.value, shape.effect) for k, shape in tuned_model.shapes_.items()
    ]
    np.testing.assert_allclose(
        tuned_model.intercept_ + np.sum(effects, axis=0), tuned_model.predict(X)
    )


def test_selected_hyperparameters_reproduce_fit_and_cv_loss():
    folds = KFold(4)
    model = MixtureRegressor(cv=folds).fit(X, Y)
    fixed = MixtureRegressor(model.penalty_, model.radius_)
    validation_loss = np.mean((cross_val_predict(fixed, X, Y, cv=folds) - Y) ** 2)
    assert model.cv_loss_ == pytest.approx(validation_loss, rel=0.05)
    np.testing.assert_allclose(fixed.fit(X, Y).predict(X_TEST), model.predict(X_TEST), atol=1e-6)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("unit", [1e-200, -3.7, 1e200])
def test_fit_is_invariant_to_units(unit, tuned_model):
    model = MixtureRegressor().fit(unit * (X + 50), unit * (Y + 9))
    predicted = model.predict(unit * (X_TEST + 50)) / unit - 9
    np.testing.assert_allclose(predicted, tuned_model.predict(X_TEST), atol=1e-5)


@pytest.mark.parametrize("outlier", [20, 1e6, 1e300])
def test_target_outlier_warns_and_has_bounded_influence(outlier, tuned_model):
    with pytest.warns(UserWarning, match="outliers"):
        model = MixtureRegressor().fit(X, copy_with_value(Y, 0, outlier))
    assert compute_test_error(model) < 1.5 * compute_test_error(tuned_model)


def test_extreme_targets_explained_by_features_keep_squared_loss():
    y = Y + 100 * (X[:, 0] > np.quantile(X[:, 0], 0.96))
    model = MixtureRegressor().fit(X, y)
    assert model.loss_ == "squared"
    assert model.score(X, y) > 0.99


SKEWED_TARGETS = {
    "lognormal": lambda x, rng: (1 + x) * rng.lognormal(0, 2, len(x)),
    "left-skewed": lambda x, rng: -(1 + x) * rng.pareto(1.5, len(x)),
    "mostly zero": lambda x, rng: (rng.random(len(x)) < 0.1 * x) * rng.lognormal(7, 1.3, len(x)),
    "rare constant": lambda x, rng: 500.0 * (rng.random(len(x)) < 0.01 * x),
    "rare claims on noise": lambda x, rng: (
        rng.normal(size=len(x)) + (rng.random(len(x)) < 0.015) * rng.lognormal(8, 1, len(x))
    ),
    "skew of both signs": lambda x, rng: np.sign(x - 0.5) * rng.lognormal(0, 2, len(x)),
}


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("name", SKEWED_TARGETS)
def test_default_fit_estimates_mean_of_skewed_target(name):
    rng = np.random.default_rng(0)
    x = rng.random((1000, 1))
    y = SKEWED_TARGETS[name](x[:, 0], rng)
    model = MixtureRegressor().fit(x, y)
    assert model.loss_ == "squared"
    assert model.predict(x).mean() == pytest.approx(y.mean())


@pytest.mark.parametrize("estimator", [MixtureRegressor(), FunctionalLasso()], ids=repr)
@pytest.mark.parametrize(("count", "value"), [(1, 1e9), (10, -9999)])
def test_gross_outliers_are_excluded_from_mean_of_skewed_target(estimator, count, value):
    y = np.random.default_rng(0).lognormal(size=200) + X[:, 1]
    with pytest.warns(UserWarning, match=f"outliers in {count} of 200 rows"):
        estimator.fit(X, copy_with_value(y, slice(count), value))
    assert estimator.outlier_indices_.tolist() == list(range(count))
    assert estimator.predict(X[count:]).mean() == pytest.approx(y[count:].mean())


def test_symmetric_heavy_tails_use_huber_loss():
    y = compute_signal(X_TEST) + 0.3 * np.random.default_rng(0).standard_cauchy(1000)
    with pytest.warns(UserWarning, match="Huber"):
        model = MixtureRegressor().fit(X_TEST, y)
    assert compute_test_error(model) < 0.1


@pytest.mark.parametrize("is_classification", [False, True])
def test_fit_is_invariant_to_scale_of_sample_weight(is_classification):
    rng = np.random.default_rng(0)
    x, weights = rng.integers(0, 8, (300, 3)) / 8, rng.integers(500, 3000, 300)
    y = x[:, 0] + rng.normal(size=300)
    model, y = (MixtureClassifier(), y > 0.5) if is_classification else (MixtureRegressor(), y)
    predict = model.predict_proba if is_classification else model.predict
    model.fit(x, y, sample_weight=weights)
    expected = predict(x)
    assert expected.std(axis=0).max() < (0.2 if is_classification else 0.45)
    for scale in (1 / weights.sum(), np.pi):
        model.fit(x, y, sample_weight=scale * weights)
        np.testing.assert_allclose(predict(x), expected, atol=1e-6)


def test_sparse_table_of_counts_is_regularized_at_any_scale():
    rng = np.random.default_rng(0)
    rows = pd.DataFrame(
        {"site": rng.integers(60, size=400).astype(str), "y": rng.random(400) < 0.5}
    )
    table = rows.value_counts().reset_index()
    for scale in (1, 1000, 1 / 400):
        model = MixtureClassifier().fit(table[["site"]], table["y"], scale * table["count"])
        assert model.predict_proba(table[["site"]])[:, 1].std() < 0.08  # the frequencies have 0.2


CATEGORY_COLUMNS = {
    "integers": pd.Categorical([1, 2, 3]),
    "floats": pd.Categorical([1.0, 2.0, 3.0]),
    "nullable": pd.Series([1, 2, 3], dtype="Int64").astype("category"),
    "objects": pd.Series([1, 2.0, "3"], dtype=object).astype("category"),
    "strings": pd.array(["1", "2", "3"], dtype="str"),
}
DAYS = pd.Series(pd.date_range("2024-03-01", periods=60))
DATE_COLUMNS = {
    "nanoseconds": DAYS.astype("datetime64[ns]"),
    "Arrow dates": DAYS.astype("date32[pyarrow]"),
    "Arrow timestamps": DAYS.astype("timestamp[ms][pyarrow]"),
    "Python dates": DAYS.dt.date,
    "ISO text": DAYS.astype("str"),
    "categorical": DAYS.astype("category"),
    "periods": DAYS.dt.to_period("D"),
    "zoned": DAYS.dt.tz_localize("Europe/Paris"),
}


@pytest.mark.parametrize("storage", CATEGORY_COLUMNS)
def test_categories_are_independent_of_storage_type(storage):
    table = pd.DataFrame({"site": CATEGORY_COLUMNS[storage]}).iloc[[0, 1, 2] * 5]
    model = MixtureRegressor(1e-4, 5).fit(table, [10, 30, 20] * 5)
    for column in [*CATEGORY_COLUMNS.values(), [1, 2, 3], [1.0, 2.0, 3.0], [" 1", "2 ", "3"]]:
        with_missing = pd.DataFrame({"site": column}).reindex(range(4))
        assert model.predict(with_missing)[:3] == pytest.approx([10, 30, 20], abs=0.1)


def test_categories_match_ignoring_case_only_if_unambiguous():
    table = pd.DataFrame({"site": ["north", "ab", "AB", "01"] * 5})
    model = MixtureRegressor(1e-4, 5).fit(table, [0, 10, 20, 50] * 5)
    new_table = pd.DataFrame({"site": ["North ", "ab", "AB", "Ab", "1", "unseen"]})
    predicted = model.predict(new_table)
    assert predicted[:3] == pytest.approx([0, 10, 20], abs=0.1)
    assert predicted[3] == predicted[4] == predicted[5]


@pytest.mark.parametrize("storage", DATE_COLUMNS)
def test_dates_are_independent_of_storage_type(storage):
    y = np.arange(60.0)
    model = MixtureRegressor(1e-4, 5).fit(DATE_COLUMNS[storage][::2].to_frame("day"), y[::2])
    for column in DATE_COLUMNS.values():
        predicted = model.predict(column.to_frame("day").reindex(range(61)))
        assert predicted[:59] == pytest.approx(y[:59], abs=0.1)
    with pytest.raises(ValueError, match="'day' was dates in fit"):
        model.predict(pd.DataFrame({"day": [45000]}))


def test_decimal_column_is_numeric():
    decimals = pd.Series(
        [Decimal(k) / 4 for k in range(40)], dtype=pd.ArrowDtype(pa.decimal128(6, 2))
    )
    model = MixtureRegressor(1e-4, 5).fit(decimals.to_frame("price"), np.arange(40) / 4)
    assert model.predict(pd.DataFrame({"price": [3.1]})) == pytest.approx(3.1, abs=0.05)
    with pytest.raises(ValueError, match="'price' was numeric in fit"):
        model.predict(DAYS.to_frame("price"))


def test_fit_is_robust_to_outlying_skewed_tied_and_constant_columns(tuned_model):
    def distort_columns(x):
        return np.column_stack([x[:, 0].round(1), np.exp(4 * x[:, 1]), x[:, 2], 0 * x[:, 0]])

    model = MixtureRegressor().fit(copy_with_value(distort_columns(X), (0, 2), 1e15), Y)
    assert np.mean(
        (model.predict(distort_columns(X_TEST)) - compute_signal(X_TEST)) ** 2
    ) < 2 * compute_test_error(tuned_model)
    assert model.feature_importances_[3] == 0


def test_frequent_value_gets_separate_bin():
    column = pd.Series(np.r_[RNG.normal(size=5000), np.full(500, 0.3)])
    [(bins, codes)] = bin_column(column, np.full(5500, 1 / 5500), 32, 32)
    assert isinstance(bins, NumericBins)
    assert len(bins.masses) < 40
    assert np.count_nonzero(codes == codes[-1]) == 500


def test_fit_supports_text_missing_values_and_dates():
    rng = np.random.default_rng(0)
    days = [datetime.date(2020, 1, 1) + datetime.timedelta(day) for day in range(200)]
    table = pd.DataFrame(
        {
            "kind": rng.choice(["a", "b", None], 200),
            "size": copy_with_value(X[:, 0], slice(0, None, 4), np.nan),
            "day": days,
            "name": [f"row {row}" for row in range(200)],
        }
    )
    y = 2.0 * (table["kind"] == "a") - 3 * table["size"].isna() + np.arange(200) / 100
    model = MixtureRegressor().fit(table, y + 0.1 * rng.normal(size=200))
    assert model.score(table.assign(name="unseen"), y) > 0.99
    kind, size, day = (model.shapes_[name] for name in ("kind", "size", "day"))
    assert list(kind.value) == ["(missing)", "a", "b"]
    assert np.isnan(size.value.iloc[-1])
    assert size.effect.iloc[-1] - size.effect.median() == pytest.approx(-3, abs=0.1)
    assert day.value[0] == pd.Timestamp(2020, 1, 1)
    a, b, unseen = model.predict(table.iloc[[1, 1, 1]].assign(kind=["a", "b", "c"]))
    assert b < unseen < a
    with pytest.raises(ValueError, match="'size' was numeric in fit"):
        model.predict(table.assign(size="large"))


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("row_count", [1, 2, 3, 5])
def test_tiny_sample_predictions_stay_in_target_range(row_count):
    predicted = MixtureRegressor().fit(X[:row_count], Y[:row_count]).predict(X[:row_count])
    assert (
        Y[:row_count].min() - 0.01
        <= predicted.min()
        <= predicted.max()
        <= Y[:row_count].max() + 0.01
    )


def test_uninformative_data_gives_constant_prediction():
    assert MixtureRegressor().fit(0 * X, Y).predict(X_TEST) == pytest.approx(Y.mean())
    assert MixtureRegressor().fit(X, 0 * Y + 3).predict(X_TEST) == pytest.approx(3)
    assert MixtureRegressor().fit(X[:, 2:], Y).predict(X_TEST[:, 2:]).std() < 0.15


def test_zero_penalty_is_limit_of_small_penalties():
    unpenalized, penalized = (MixtureRegressor(penalty, 2).fit(X, Y) for penalty in (0, 1e-6))
    assert unpenalized.penalty_ == 0
    assert unpenalized.gap_ < 1e-6
    np.testing.assert_allclose(unpenalized.predict(X), penalized.predict(X), atol=0.01)


def test_groups_prevent_leakage_of_near_duplicates(tuned_model):
    duplicates, y = np.repeat(X, 3, axis=0), np.repeat(Y, 3) + np.tile([0, 1e-6, 2e-6], 200)
    grouped = MixtureRegressor().fit(duplicates, y, groups=np.arange(600) // 3)
    assert (
        compute_test_error(grouped)
        < 1.3 * compute_test_error(tuned_model)
        < compute_test_error(MixtureRegressor().fit(duplicates, y))
    )


@pytest.mark.parametrize("cv", [None, 4])
def test_exact_duplicates_are_grouped_automatically(cv, tuned_model):
    model = MixtureRegressor(cv=cv).fit(np.tile(X, (4, 1)), np.tile(Y, 4))
    assert compute_test_error(model) < 1.3 * compute_test_error(tuned_model)
    assert model.cv_loss_ == pytest.approx(tuned_model.cv_loss_, rel=0.2)


def test_duplicates_do_not_cause_overfitting():
    rng = np.random.default_rng(1)
    rows, labels = rng.integers(200, size=600), rng.integers(2, size=200)
    assert MixtureClassifier().fit(X[rows], labels[rows]).predict_proba(X_TEST)[:, 1].std() < 0.1
    curves, noise = rng.normal(size=(40, 60)), rng.normal(size=40)
    lasso = FunctionalLasso().fit(np.tile(curves, (3, 1)), np.tile(noise, 3))
    assert lasso.cv_loss_ > 0.6 * noise.var()


@pytest.mark.parametrize("levels", [[0, 1, 2], ["a", "b", "c"]])
def test_contingency_table_gives_its_frequencies(levels):
    rows, y = np.repeat(levels, 2)[:, None], np.tile([0, 1], 3)
    counts = np.array([900, 100, 500, 500, 100, 900])
    for model in (
        MixtureClassifier().fit(rows, y, sample_weight=counts),
        MixtureClassifier().fit(rows.repeat(counts, axis=0), y.repeat(counts)),
    ):
        assert model.predict_proba(rows[::2])[:, 1] == pytest.approx([0.1, 0.5, 0.9], abs=0.02)
    proportion_model = MixtureClassifier().fit(rows, y, sample_weight=counts / counts.sum())
    assert proportion_model.predict_proba(rows[::2])[:, 1] == pytest.approx(
        [0.1, 0.5, 0.9], abs=0.02
    )


def test_repeated_text_categories_are_not_duplicates():
    names, y = np.tile(np.arange(40).astype(str), 10)[:, None], np.tile(Y[:40], 10)
    assert MixtureRegressor().fit(names, y).score(names, y) > 0.99


@pytest.mark.parametrize(("row_count", "noise"), [(900, 0), (240, 0.05)])
def test_repeated_integer_codes_are_not_duplicates(row_count, noise):
    codes = np.arange(row_count)[:, None] % 30
    labels = (codes[:, 0] % 2 == 1) ^ (np.random.default_rng(0).random(row_count) < noise)
    assert MixtureClassifier().fit(codes, labels).score(codes, labels) > 0.9


def test_outlier_among_mostly_zero_targets_has_bounded_influence():
    y = np.where(X[:, 0] > np.sort(X[:, 0])[-8], 5.0, 0.0)
    with pytest.warns(UserWarning, match="outliers"):
        model = MixtureRegressor().fit(X, copy_with_value(y, X[:, 0].argmin() + 1, 1e9))
    assert np.median(np.abs(model.predict(X) - y)) < 0.2


@pytest.mark.parametrize("loss", ["logit", "exponential"])
def test_predict_proba_estimates_true_probabilities(loss):
    probability = 1 / (1 + np.exp(-compute_signal(X_TEST)))
    labels = np.where(np.random.default_rng(0).random(1000) < probability, "yes", "no")
    model = MixtureClassifier(loss=loss).fit(X_TEST, labels)
    assert np.abs(model.predict_proba(X_TEST)[:, 1] - probability).mean() < 0.06


def test_multiclass_fit_works_in_pipeline_and_grid_search():
    table, y = load_iris(return_X_y=True, as_frame=True)
    steps = StandardScaler().set_output(transform="pandas"), MixtureClassifier(0.1)
    search = GridSearchCV(make_pipeline(*steps), {"mixtureclassifier__radius": [0.1, 30]}, cv=3)
    search.set_params(scoring="neg_log_loss").fit(table, y)
    assert search.best_params_ == {"mixtureclassifier__radius": 30}
    assert search.best_score_ > -0.2
    assert list(search.best_estimator_[-1].shapes_["petal width (cm)"]) == ["value", 0, 1, 2]


@pytest.mark.parametrize(
    ("model", "table", "y", "message"),
    [
        (MixtureRegressor(), copy_with_value(X, (0, 1), np.inf), Y, "Column 1 contains infinity"),
        (MixtureRegressor(), X, copy_with_value(Y, 0, np.nan), "y has missing values"),
        (MixtureRegressor(), X, ["a"] * 200, "y must be an array of numbers"),
        (MixtureClassifier(), X, ["a"] * 200, "only one class"),
        (MixtureClassifier(), X, Y, "continuous"),
    ],
)
def test_fit_rejects_invalid_input(model, table, y, message):
    with pytest.raises(ValueError, match=message):
        model.fit(table, y)
