"""Held-out loss of the stump estimators and of boosted stumps, with the same folds for both."""

import numpy as np
import pandas as pd
from sklearn import datasets
from sklearn.base import clone, is_classifier
from sklearn.ensemble import HistGradientBoostingClassifier, HistGradientBoostingRegressor
from sklearn.metrics import log_loss, mean_squared_error
from sklearn.model_selection import KFold, StratifiedKFold

from benchmarks.harness import get_data_path, print_table
from explorer.dictionary import MixtureClassifier, MixtureRegressor

MAX_ROUNDS = 3000


def load_table(name, target):
    frame = pd.read_csv(get_data_path(name))
    text_dtypes = dict.fromkeys(frame.select_dtypes("str").columns.difference([target]), "category")
    frame = frame.dropna(subset=target).astype(text_dtypes)
    return frame.drop(columns=target), frame[target].to_numpy()


def generate_tables():
    yield (
        "concrete",
        MixtureRegressor(max_order=1),
        *load_table("concrete.csv", "compressive_strength"),
    )
    yield "diabetes", MixtureRegressor(max_order=1), *datasets.load_diabetes(return_X_y=True)
    for name in ("iris", "wine", "breast_cancer", "digits"):
        yield (
            name,
            MixtureClassifier(max_order=1),
            *getattr(datasets, f"load_{name}")(return_X_y=True),
        )
    yield (
        "penguins, species",
        MixtureClassifier(max_order=1),
        *load_table("penguins.csv", "species"),
    )
    yield "penguins, sex", MixtureClassifier(max_order=1), *load_table("penguins.csv", "sex")
    yield (
        "penguins, mass",
        MixtureRegressor(max_order=1),
        *load_table("penguins.csv", "body_mass_g"),
    )
    friedman = datasets.make_friedman1(1000, noise=1, random_state=0)
    yield "Friedman 1", MixtureRegressor(max_order=1), *friedman
    yield (
        "Hastie 10.2",
        MixtureClassifier(max_order=1),
        *datasets.make_hastie_10_2(2000, random_state=0),
    )


def make_boosted_stumps(estimator, round_count, **options):
    booster_class = (
        HistGradientBoostingClassifier
        if is_classifier(estimator)
        else HistGradientBoostingRegressor
    )
    return booster_class(max_depth=1, max_iter=round_count, early_stopping=False, **options)


def compute_loss(model, y, predicted):
    if is_classifier(model):
        return log_loss(y, predicted, labels=model.classes_)
    return mean_squared_error(y, predicted)


def compute_test_loss(model, X, y):
    return compute_loss(
        model, y, model.predict_proba(X) if is_classifier(model) else model.predict(X)
    )


def compute_staged_losses(booster, X, y, stride=1):
    """Return the loss after every `stride` boosting rounds."""
    stages = booster.staged_predict_proba if is_classifier(booster) else booster.staged_predict
    return [
        compute_loss(booster, y, predicted)
        for stage, predicted in enumerate(stages(X), 1)
        if stage % stride == 0
    ]


def generate_folds(estimator, X, y):
    splitter = (StratifiedKFold if is_classifier(estimator) else KFold)(
        5, shuffle=True, random_state=1
    )
    for train, test in splitter.split(X, y):
        yield (X.take(train, axis=0), y[train]), (X.take(test, axis=0), y[test])


def cross_validate_estimator(estimator, X, y):
    return np.mean(
        [
            compute_test_loss(clone(estimator).fit(*train), *test)
            for train, test in generate_folds(estimator, X, y)
        ]
    )


def cross_validate_booster(estimator, X, y):
    """Return the test loss after the default 100 rounds, and its minimum over all rounds."""
    round_count = MAX_ROUNDS // (len(set(y)) // 2 if is_classifier(estimator) else 1)
    curves = [
        compute_staged_losses(
            make_boosted_stumps(estimator, round_count).fit(*train), *test, stride=10
        )
        for train, test in generate_folds(estimator, X, y)
    ]
    curve = np.mean(curves, axis=0)
    return curve[9], curve.min()


def generate_rows():
    for name, estimator, X, y in generate_tables():
        estimator_loss = cross_validate_estimator(estimator, X, y)
        (default_loss, best_loss) = cross_validate_booster(estimator, X, y)
        yield (
            name,
            f"{len(y):,} × {X.shape[1]}",
            estimator_loss,
            default_loss,
            best_loss,
            estimator_loss / best_loss,
        )


if __name__ == "__main__":
    print_table(
        ["Table", "Size", "Ours", "Peer, 100 rounds", "Peer at its best", "Ratio"], generate_rows()
    )
