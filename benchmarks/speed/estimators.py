"""Timings of the stump estimators and the functional lasso against scikit-learn."""

import warnings
from functools import partial

import numpy as np
from scipy.ndimage import gaussian_filter
from sklearn.base import clone, is_classifier
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LassoCV, lars_path

from benchmarks.accuracy.estimators import (
    compute_staged_losses,
    compute_test_loss,
    make_boosted_stumps,
)
from benchmarks.harness import Timing, compare_with_peer, measure_peak_megabytes, measure_seconds
from explorer.dictionary import (
    FunctionalLasso,
    MixtureClassifier,
    MixtureRegressor,
    functional_path,
)

TEST_ROW_COUNT, MAX_ROUNDS, ROUND_STRIDE = 10_000, 1500, 10


def make_train_test_split(model, row_count, effects):
    """Return data with 100 correlated columns. Boosting converges fastest on step effects."""
    rng = np.random.default_rng(5)
    X = rng.normal(size=(row_count + TEST_ROW_COUNT, 100)) + 0.5 * rng.normal(
        size=(row_count + TEST_ROW_COUNT, 1)
    )
    if effects == "steps":
        signal = 1.0 * (X[:, 0] > 0.3) - 0.7 * (X[:, 1] > -0.6)
    else:
        signal = np.cos(2 * X[:, 0]) + np.tanh(X[:, 1:6]) @ [1, -0.8, 0.6, -0.4, 0.2]
    y = signal + rng.normal(size=len(X))
    y = y > 0 if is_classifier(model) else y
    return (X[:row_count], y[:row_count]), (X[row_count:], y[row_count:])


def time_boosting(target_loss, model, train, test):
    """Return the peer's name and its time for the fewest rounds that reach `target_loss`."""
    for round_count in (MAX_ROUNDS // 10, MAX_ROUNDS):
        booster = make_boosted_stumps(model, round_count)
        seconds = measure_seconds(partial(booster.fit, *train), 1e-9)
        is_reached = np.array(compute_staged_losses(booster, *test, ROUND_STRIDE)) <= target_loss
        if is_reached.any():
            booster = make_boosted_stumps(model, ROUND_STRIDE * (1 + int(is_reached.argmax())))
            name = f"boosted stumps to the same loss ({booster.max_iter} rounds)"
            return name, measure_seconds(partial(booster.fit, *train))
    return f"boosted stumps, still short of that loss after {MAX_ROUNDS:,} rounds", seconds


def time_stump_estimator(model, row_count, effects):
    train, test = make_train_test_split(model, row_count, effects)
    tuning_seconds = measure_seconds(partial(model.fit, *train), 1e-9)
    fixed = clone(model).set_params(penalty=model.penalty_, radius=model.radius_)
    job = partial(fixed.fit, *train)
    peer = time_boosting(compute_test_loss(model, *test), model, train, test)
    name, size = f"{model!r}, {effects} effects", f"{row_count:,} × 100"
    megabytes = measure_peak_megabytes(job)
    yield Timing(f"{name}, one penalty", "call", size, measure_seconds(job), megabytes, *peer)
    yield Timing(f"{name}, self-tuned", "call", size, tuning_seconds, None, *peer)


def time_functional_lasso(row_count, *shape):
    rng = np.random.default_rng(5)
    X = gaussian_filter(rng.normal(size=(row_count, *shape)), 2, axes=range(1, len(shape) + 1))
    flat = X.reshape(row_count, -1)
    flat -= flat.mean(axis=0)
    y = flat[:, [20, 70, 150]] @ [1, -1, 0.5] / flat.std() + 0.3 * rng.normal(size=row_count)
    size = " × ".join(f"{length:,}" for length in X.shape)
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        job, peer = partial(FunctionalLasso().fit, X, y), partial(LassoCV().fit, flat, y)
        timings = [compare_with_peer("FunctionalLasso, self-tuned", size, job, "LassoCV", peer)]
        peer = partial(lars_path, flat, y - y.mean(), method="lasso", max_iter=5000)
        path = partial(functional_path, X, y)
        return [*timings, compare_with_peer("functional_path", size, path, "lars_path", peer)]


def generate_timings():
    for row_count in (10**4, 10**5):
        yield from time_stump_estimator(MixtureRegressor(max_order=1), row_count, "smooth")
        yield from time_stump_estimator(MixtureRegressor(max_order=1), row_count, "steps")
        yield from time_stump_estimator(MixtureClassifier(max_order=1), row_count, "smooth")
    yield from time_stump_estimator(
        MixtureClassifier(loss="exponential", max_order=1), 10**4, "smooth"
    )
    for shape in ((500, 200), (5000, 200), (300, 24, 24)):
        yield from time_functional_lasso(*shape)
