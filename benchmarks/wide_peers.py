"""Active learners for wide pools: margin sampling, and strategies of scikit-activeml."""

from functools import partial

import numpy as np
from sklearn.compose import make_column_selector, make_column_transformer
from sklearn.ensemble import ExtraTreesClassifier
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler
from sklearn.svm import SVC

PILOT_SIZE, BATCH_SIZE = 20, 5
MODELS = {
    "logistic": lambda seed: LogisticRegression(max_iter=1000),
    "trees": lambda seed: ExtraTreesClassifier(100, random_state=seed),
    "SVM": lambda seed: SVC(C=10),
}


def encode_tables(pool, test):
    """Standardize the numbers, impute their medians, and one-hot encode the other columns."""
    numbers = make_pipeline(SimpleImputer(strategy="median", add_indicator=True), StandardScaler())
    encoder = make_column_transformer(
        (numbers, make_column_selector(dtype_include="number")),
        remainder=OneHotEncoder(handle_unknown="ignore", sparse_output=False),
    )
    return encoder.fit_transform(pool), encoder.transform(test)


def select_by_margin(model, X, y, rows, seed):
    is_svm = isinstance(model, SVC)
    scores = model.decision_function(X) if is_svm else model.predict_proba(X)
    margins = np.abs(scores) if scores.ndim == 1 else np.diff(np.sort(scores)[:, -2:])[:, 0]
    margins[rows] = np.inf
    return np.argsort(margins, kind="stable")[:BATCH_SIZE]


def select_by_strategy(name, model, X, y, rows, seed):
    from skactiveml import pool
    from skactiveml.classifier import SklearnClassifier

    known = np.full(len(X), np.nan)
    known[rows] = y[rows]
    strategy = getattr(pool, name)(random_state=seed + len(rows))
    classifier = SklearnClassifier(model, classes=model.classes_)
    return strategy.query(X, known, classifier, fit_clf=False, batch_size=BATCH_SIZE)


def run_peer(model_name, select, pool, labels, test, budgets, seed):
    """Return the predictions for `test` at each of `budgets`."""
    X, X_test = encode_tables(pool, test)
    order, predictions = np.random.default_rng(seed).permutation(len(X)), []
    rows = order[:PILOT_SIZE]
    while len(set(labels[rows])) < 2:
        rows = order[: len(rows) + BATCH_SIZE]
    while True:
        model = MODELS[model_name](seed).fit(X[rows], labels[rows])
        if len(rows) in budgets:
            predictions.append(model.predict(X_test))
        if len(rows) >= max(budgets):
            return predictions
        rows = np.append(rows, select(model, X, labels, rows, seed))


PEERS = {name: partial(run_peer, name, select_by_margin) for name in MODELS}
# FALCUN had lower errors on the reference tables than BADGE and least-confidence sampling.
PEERS["FALCUN"] = partial(run_peer, "trees", partial(select_by_strategy, "Falcun"))
