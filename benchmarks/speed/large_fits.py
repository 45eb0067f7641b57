"""Timings of the table estimators on wide and many-class tables, against boosting."""

from functools import partial

import numpy as np

from benchmarks.accuracy.interactions import make_boosting
from benchmarks.harness import Timing, measure_seconds
from explorer.dictionary import MixtureClassifier, MixtureRegressor


def generate_training_sets():
    rng = np.random.default_rng(0)
    X, noise = rng.normal(size=(500, 5000)), rng.normal(size=500)
    yield "wide, noise", X, noise
    yield "wide, two classes", X, np.sin(X[:, 0]) + X[:, 1] + noise / 2 > 0
    X, labels = rng.normal(size=(5000, 20)), rng.integers(100, size=5000)
    yield "100 classes, noise", X, labels
    yield "100 classes, ordered", X, (X[:, 0] + X[:, 1] + X[:, 2]).argsort().argsort() // 50
    yield "100 classes, clusters", X + rng.normal(size=(100, 20))[labels], labels


def generate_timings():
    for name, X, y in generate_training_sets():
        is_regression = y.dtype.kind == "f"
        model = (MixtureRegressor if is_regression else MixtureClassifier)()
        seconds = measure_seconds(partial(model.fit, X, y))
        peer_seconds = measure_seconds(partial(make_boosting(is_regression).fit, X, y))
        feature, size = f"Default estimator: {name}", f"{len(y):,} × {X.shape[1]:,}"
        yield Timing(feature, "call", size, seconds, None, "early-stopped boosting", peer_seconds)
