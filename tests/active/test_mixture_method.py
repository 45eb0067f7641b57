"""The model of `method="mixture"`: its algebra, and its accuracy on tables with known labels."""

import numpy as np
import pandas as pd
import pytest
from sklearn.kernel_ridge import KernelRidge as ReferenceRidge

from explorer.active import PoolLearner
from explorer.active.mixture import model
from explorer.active.mixture.kernels import KernelRidge, compute_kernel, fit_on_centers
from explorer.studies.simulation import run_learner


def label_pool(X, labels, budget, **settings):
    learner = PoolLearner(X, budget, **settings)
    list(run_learner(learner, lambda rows: labels[rows]))
    return learner


@pytest.fixture(params=[False, True], ids=["smooth", "rough"])
def fit(request):
    rng = np.random.default_rng(0)
    return KernelRidge(rng.random((25, 4)), np.eye(3)[rng.integers(3, size=25)], request.param, 0.1)


def test_residuals_equal_those_of_refits_without_each_row(fit):
    for row in range(25):
        others = np.delete(np.arange(25), row)
        reference = ReferenceRidge(fit.ridge, kernel="precomputed")
        reference.fit(fit.gram[np.ix_(others, others)], fit.targets[others])
        expected = fit.targets[row] - reference.predict(fit.gram[[row]][:, others])[0]
        assert fit.residuals[row] == pytest.approx(expected)


def test_gradient_equals_finite_differences_of_the_likelihood(fit):
    def compute_log_likelihood(logs):
        points = fit.points * np.exp(logs[:-1] / 2)
        gram = compute_kernel(points, points, fit.is_rough) + 0.1 * np.exp(logs[-1]) * np.eye(25)
        amplitude = np.vdot(fit.targets, np.linalg.solve(gram, fit.targets))
        return -(25 * np.log(amplitude) + np.linalg.slogdet(gram)[1]) / 2

    steps = 1e-5 * np.eye(5)
    expected = [(compute_log_likelihood(h) - compute_log_likelihood(-h)) / 2e-5 for h in steps]
    assert np.subtract(*fit.compute_gradient_terms()) == pytest.approx(expected, abs=1e-3)


def test_fit_on_all_centers_is_the_exact_fit(fit):
    coefficients = fit_on_centers(fit.points, fit.points, fit.targets, fit.is_rough, fit.ridge)
    assert fit.gram @ coefficients == pytest.approx(fit.gram @ fit.coefficients, abs=1e-3)


@pytest.mark.parametrize("column_count", [20, 400])
def test_threshold_rule_on_two_of_many_columns_is_found(column_count):
    X = np.random.default_rng(0).normal(size=(600, column_count))
    labels = (X[:, 3] > 0) & (X[:, 11] < 0.7)
    assert np.mean(label_pool(X, labels, 100).predict(X) != labels) < 0.06


def test_rare_classes_among_many_are_found():
    rng = np.random.default_rng(0)
    labels = np.repeat(np.arange(30), [60] * 15 + [4] * 15)
    X = 2 * rng.normal(size=(30, 12))[labels] + 0.5 * rng.normal(size=(len(labels), 12))
    learner = label_pool(X, labels, 90)  # random labels would find about 20 classes
    assert len(learner.classes) >= 28
    assert np.mean(learner.predict(X) != labels) < 0.02


def test_free_text_is_a_feature():
    rng = np.random.default_rng(0)
    topics = [["refund", "invoice", "charge", "price"], ["crash", "error", "login", "timeout"]]
    labels, filler = rng.integers(2, size=300), [f"word{index}" for index in range(60)]
    texts = [" ".join([*rng.choice(topics[k], 2), *rng.choice(filler, 6)]) for k in labels]
    learner = label_pool(pd.DataFrame({"message": texts}), labels, 40)
    new_rows = pd.DataFrame({"message": ["Please refund this invoice", "A crash after login"]})
    assert learner.predict(new_rows).tolist() == [0, 1]
    assert learner.notes == ("Read as free text: 'message'.",)


def test_copies_are_asked_only_after_every_distinct_row():
    X = np.repeat(np.random.default_rng(0).random((30, 8)), 5, axis=0)
    rows = label_pool(X, X[:, 0] > 0.5, 40).history[0]
    assert len(set(rows[:30] // 5)) == 30
    assert len(set(rows)) == 40


def test_many_sorted_earlier_labels_are_fitted_on_centers(monkeypatch):
    monkeypatch.setattr(model, "MAX_CENTER_COUNT", 100)
    X = np.random.default_rng(0).normal(size=(1500, 8))
    labels = X[:, 0] * X[:, 1] + X[:, 2] > 0
    learner, rows = PoolLearner(X, 10), np.argsort(labels[:1000])
    learner.tell(rows, labels[rows], earlier=True)
    assert np.mean(learner.predict(X[1000:]) != labels[1000:]) < 0.06
    assert learner.ask(10).min() >= 1000


@pytest.mark.parametrize("slope", [1.5, 4])
def test_probabilities_are_calibrated_and_the_interval_covers_the_error(slope):
    predictions, truths, widths, covered_count = [], [], [], 0
    for rng in map(np.random.default_rng, range(5)):
        X = rng.normal(size=(600, 8))
        truths.append(1 / (1 + np.exp(-slope * (X[:, 0] + X[:, 1] / 2))))
        labels = rng.random(600) < truths[-1]
        learner = label_pool(X, labels, 100)
        predictions.append(learner.predict_proba(X)[:, 1])
        error = learner.result.error
        covered_count += error.lower <= np.mean(learner.predict(X) != labels) <= error.upper
        widths.append(error.upper - error.lower)
    assert covered_count >= 4
    assert np.median(widths) < 0.3
    predicted, truth = np.concatenate(predictions), np.concatenate(truths)
    for rows in np.array_split(np.argsort(predicted), 4):
        assert predicted[rows].mean() == pytest.approx(truth[rows].mean(), abs=0.1)


@pytest.mark.parametrize("positive_share", [0.5, 0.3])
def test_pure_noise_is_not_reported_as_signal(positive_share):
    covered_count, confidence_gaps = 0, []
    for seed in range(5):
        rng = np.random.default_rng(seed)
        X, labels = rng.normal(size=(800, 10)), rng.random(800) < positive_share
        learner = label_pool(X, labels, 150, seed=seed)
        error, true_error = learner.result.error, np.mean(learner.predict(X) != labels)
        covered_count += error.lower <= true_error <= error.upper
        confidence_gaps.append(learner.predict_proba(X).max(axis=1).mean() - (1 - true_error))
    assert covered_count >= 4
    assert abs(np.mean(confidence_gaps)) < 0.1


def test_interval_covers_the_error_with_one_label_per_class():
    rng = np.random.default_rng(0)
    labels = rng.integers(50, size=1000)
    X = 6 * rng.normal(size=(50, 20))[labels] + rng.normal(size=(1000, 20))
    learner = label_pool(X, labels, 40)
    error = learner.result.error
    assert error.lower <= np.mean(learner.predict(X) != labels) <= error.upper


def test_interval_covers_the_error_when_copies_share_arbitrary_labels():
    rng = np.random.default_rng(0)
    X, labels = rng.normal(size=(100, 8)).repeat(8, axis=0), rng.integers(2, size=100).repeat(8)
    learner = label_pool(X, labels, 90)
    error, true_error = learner.result.error, np.mean(learner.predict(X) != labels)
    assert error.lower <= true_error < 0.25


@pytest.mark.filterwarnings("error")
def test_single_label_gives_finite_scores():
    X = np.random.default_rng(1).normal(size=(300, 8))
    estimate = label_pool(X, X[:, 0] > 0, 1).result.estimate
    assert np.isfinite(estimate.compute_scores(np.arange(300))).all()


def test_error_is_exact_once_every_row_is_labeled():
    rng = np.random.default_rng(0)
    X, labels = rng.normal(size=(40, 8)), rng.integers(2, size=40)
    learner = label_pool(X, labels, 50)
    error = learner.result.error
    assert learner.result.stop_reason == "exhausted"
    assert error.lower == error.upper == pytest.approx(np.mean(learner.predict(X) != labels))


def test_tolerance_stops_on_the_upper_limit_of_the_error():
    X = np.random.default_rng(0).normal(size=(600, 8))
    learner = label_pool(X, X[:, 0] > 0, 300, tolerance=0.1)
    assert learner.result.stop_reason == "error"
    assert np.mean(learner.predict(X) != (X[:, 0] > 0)) <= learner.result.error.upper < 0.1


def test_one_class_gives_no_claim():
    X = np.random.default_rng(0).normal(size=(200, 8))
    learner = label_pool(X, np.zeros(200, int), 30, tolerance=0.5)
    assert learner.result.stop_reason == "budget"
    assert learner.in_doubt(X).all()
    assert learner.result.error.upper == 170 / 200
    assert learner.result.error.value < 0.02
