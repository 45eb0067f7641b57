from functools import partial

import numpy as np
import pandas as pd
import pytest
from sklearn.model_selection import KFold

from explorer.dictionary import MixtureClassifier, MixtureRegressor
from explorer.dictionary.additive import fold_evaluator
from explorer.dictionary.additive.binned_table import BinnedTable
from explorer.dictionary.additive.fold_evaluator import TuningCandidate
from explorer.dictionary.additive.line_search import search_line
from explorer.dictionary.additive.merging import MergedStumps
from explorer.dictionary.additive.risk import AdditiveRisk
from explorer.dictionary.additive.separable_penalty import SeparablePenalty
from explorer.dictionary.additive.stacked_problem import StackedProblem
from explorer.dictionary.additive.table_losses import (
    expand_columnwise,
    expand_huber,
    expand_softmax,
)
from explorer.dictionary.losses import LOSSES
from explorer.dictionary.solvers.solve import minimize_along_path
from explorer.progress import listen_to_progress

ROW_COUNT = 300
UNIFORM_WEIGHTS = np.full(ROW_COUNT, 1 / ROW_COUNT)
AdditiveRegressor = partial(MixtureRegressor, max_order=1)


def make_table(seed=0):
    """Return numeric, incomplete and text columns, and a target of about unit variance."""
    rng = np.random.default_rng(seed)
    table = pd.DataFrame(rng.normal(size=(ROW_COUNT, 8))).add_prefix("x")
    table["site"] = rng.choice(list("abcd"), ROW_COUNT)
    y = np.sin(2 * table["x0"]) + (table["x1"] > 0.3) + (table["site"] == "a") - 0.6
    table.loc[::7, "x2"] = np.nan
    return table, y.to_numpy() + 0.4 * rng.normal(size=ROW_COUNT)


def encode_target(y, loss_name):
    if loss_name == "softmax":
        return np.where(np.digitize(y, [-0.4, 0.4])[:, None] == range(3), 1.0, -1), expand_softmax
    if loss_name == "huber":
        return y[:, None], partial(expand_huber, 0.5)
    loss = LOSSES[loss_name]
    return (np.sign(y) if loss.is_classification else y)[:, None], partial(expand_columnwise, loss)


@pytest.mark.parametrize("loss_name", ["squared", "huber", "logit", "exponential", "softmax"])
@pytest.mark.parametrize("penalty", [SeparablePenalty(0.02, 50), SeparablePenalty(0.002, 1e-3)])
def test_stacked_folds_solve_mixture_problem_at_implied_radius(loss_name, penalty):
    table, y = make_table()
    y, loss = encode_target(y, loss_name)
    stumps = BinnedTable.from_table(table, UNIFORM_WEIGHTS, 32).stumps
    weights = np.random.default_rng(1).integers(3, size=(2, ROW_COUNT)).astype(float)
    problem = StackedProblem(stumps, y, loss, weights, penalty)
    zeros = np.zeros((2 * y.shape[1], len(stumps.masses)))
    fit = problem.minimize_gap(problem.make_fit(zeros, zeros[:, 0]), 1e-10)
    for fold, actual in enumerate(np.split(fit.scores, 2)):
        radius = penalty.compute_radius(fit.coefficients[fold::2], problem.masses)
        risk = AdditiveRisk(stumps, y, loss, weights[fold], radius)
        [mixture] = minimize_along_path(risk, risk.base, [2 * radius * penalty.strength], None)
        expected = stumps.compute_scores(risk.compute_coefficients(mixture.weights))
        errors = actual - expected - risk.intercept
        shift = errors.mean() if loss_name == "softmax" else 0  # common to all classes
        assert np.abs(errors - shift).max() < 2e-3


@pytest.mark.parametrize("name", LOSSES)
def test_loss_expansion_equals_its_separate_terms(name):
    loss, scores = LOSSES[name], np.linspace(-50, 50, 201)
    y = np.resize([-1.0, 1.0, 0.3], len(scores))
    methods = loss.compute_value, loss.compute_derivative, loss.compute_curvature
    expected = [method(y, scores) for method in methods]
    np.testing.assert_allclose(loss.compute_expansion(y, scores), expected, atol=1e-14)


def test_merged_bins_preserve_masses_and_coefficients():
    stumps = BinnedTable.from_table(make_table()[0], UNIFORM_WEIGHTS, 256).stumps
    merged = MergedStumps.from_quantiles(stumps, UNIFORM_WEIGHTS, 16)
    assert merged.stumps.sizes.max() == 17
    np.testing.assert_allclose(
        np.add.reduceat(merged.stumps.masses, merged.stumps.starts),
        np.add.reduceat(stumps.masses, stumps.starts),
    )
    coefficients = np.random.default_rng(0).normal(size=(2, 1)) * merged.stumps.masses
    spread = merged.spread_coefficients(coefficients)
    np.testing.assert_allclose(merged.gather_coefficients(spread), coefficients)
    scores = stumps.compute_scores(spread), merged.stumps.compute_scores(coefficients)
    assert np.std(scores[0][:, 0] - scores[1][:, 0]) < 0.15 * np.std(scores[0][:, 0])


EFFECTS_LOST_BY_MERGING = {
    "smooth": lambda x: np.sin(x / 10),
    "step": lambda x: 2.0 * (x > 22),
    "integer codes": lambda x: x % 2,
}


@pytest.mark.parametrize("name", EFFECTS_LOST_BY_MERGING)
def test_cv_loss_has_resolution_of_final_fit(name):
    rng = np.random.default_rng(0)
    X = np.column_stack([rng.integers(80, size=5000), rng.normal(size=(5000, 2))])
    y = EFFECTS_LOST_BY_MERGING[name](X[:, 0]) + 0.05 * rng.normal(size=5000)
    model = AdditiveRegressor().fit(X[:900], y[:900])
    test_loss = np.mean((model.predict(X[900:]) - y[900:]) ** 2)
    assert model.cv_loss_ == pytest.approx(test_loss, rel=0.2)
    assert model.cv_loss_ < 2 * 0.05**2


def test_tuned_fit_is_certified_and_listed_in_cv_results():
    table, y = make_table()
    model = AdditiveRegressor().fit(table, y)
    assert model.gap_ < 1e-4 * model.cv_loss_ / y.var()
    selected = model.cv_results_.query("radius == @model.radius_ and penalty == @model.penalty_")
    assert selected["loss"].tolist() == pytest.approx([model.cv_loss_])
    exact = AdditiveRegressor(model.penalty_, model.radius_).fit(table, y)
    assert np.mean((exact.predict(table) - model.predict(table)) ** 2) < 1e-4 * model.cv_loss_


def test_batch_size_does_not_change_validation_loss(monkeypatch):
    table, y = make_table()
    expected = AdditiveRegressor().fit(table, y).cv_loss_
    monkeypatch.setattr(fold_evaluator, "MAX_BATCH_SIZE", 1000)
    assert AdditiveRegressor().fit(table, y).cv_loss_ == pytest.approx(expected, rel=0.02)


def test_weights_equal_repeated_rows_on_merged_bins():
    table, y = make_table()
    counts = np.random.default_rng(0).integers(1, 4, ROW_COUNT)
    rows, folds = np.arange(ROW_COUNT).repeat(counts), list(KFold(4).split(y))
    repeated_folds = [[np.flatnonzero(np.isin(rows, part)) for part in fold] for fold in folds]
    weighted = AdditiveRegressor(cv=folds).fit(table, y, counts)
    repeated = AdditiveRegressor(cv=repeated_folds).fit(table.iloc[rows], y[rows])
    np.testing.assert_allclose(weighted.predict(table), repeated.predict(table), atol=1e-4)


@pytest.mark.parametrize("name", ["penalty", "radius"])
def test_tuning_one_hyperparameter_keeps_the_other(name):
    table, y = make_table()
    tuned = AdditiveRegressor().fit(table, y)
    value = getattr(tuned, f"{name}_")
    model = AdditiveRegressor(**{name: value}).fit(table, y)
    assert set(model.cv_results_[name]) == {value}
    assert model.cv_loss_ == pytest.approx(tuned.cv_loss_, rel=0.05)


@pytest.mark.parametrize("is_overfitted", [False, True])
@pytest.mark.parametrize("minimum", [-7.3, -0.4, 0.6, 5.1])
def test_line_search_finds_minimum_from_either_direction(minimum, is_overfitted):
    def evaluate_position(position, start=None):
        return TuningCandidate(
            position, 0, 1 + (position - minimum) ** 2, 1e-3, is_overfitted, None
        )

    best = search_line(evaluate_position, evaluate_position(0), 1.0)
    assert best.radius == pytest.approx(minimum, abs=0.13)


@pytest.mark.filterwarnings("ignore:The number of unique classes")
def test_classes_of_one_row_are_fitted_and_not_validated():
    x = np.random.default_rng(0).normal(size=(100, 1))
    model = MixtureClassifier(max_order=1).fit(x[:30], np.arange(30))
    assert np.isfinite(model.predict_log_proba(x)).all()
    labels = np.r_[2, 3, 4, x[3:, 0] > 0]
    assert MixtureClassifier(max_order=1).fit(x, labels).cv_loss_ < 0.5


def test_fit_reports_each_column_and_candidate():
    table, y = make_table()
    stages = []
    with listen_to_progress(lambda stage, completed, total: stages.append(stage)):
        model = AdditiveRegressor().fit(table, y)
    assert stages.count("Binning the columns") == table.shape[1]
    assert stages.count("Tuning the additive model") == len(model.cv_results_)
