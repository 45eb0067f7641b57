"""Learners on input that is not clean: they neither waste the budget nor claim certainty."""

import numpy as np
import pandas as pd
import pytest

from explorer.active import ActiveLearner, PoolLearner

UNIT_SQUARE = [(0, 1)] * 2
METHOD_SETTINGS = [{}, {"method": "plugin"}, {"method": "certified", "holder": (1, 2)}]
for_all_methods = pytest.mark.parametrize("settings", METHOD_SETTINGS, ids=str)


def run_queries(learner, oracle):
    """Run `learner` to completion, and return all its queries."""
    batches = []
    while not learner.done:
        batches.append(learner.ask())
        assert len(batches[-1])
        learner.tell(batches[-1], oracle(batches[-1]))
    return np.concatenate(batches)


@pytest.mark.parametrize("settings", METHOD_SETTINGS[:2], ids=str)
def test_one_observed_class_is_reported_as_unknown(settings):
    learner = ActiveLearner(UNIT_SQUARE, 60, classes=[False, True], **settings)
    points = run_queries(learner, lambda X: np.zeros(len(X), bool))
    assert "unknown. Only one class" in str(learner.result)
    assert learner.in_doubt(points).all()
    assert (learner.band(points)[1] == 1).all()


@pytest.mark.parametrize("label", ["fail", "no", True, 0])
def test_predict_proba_has_one_column_for_one_known_class(label):
    learner = ActiveLearner(UNIT_SQUARE, 20)
    run_queries(learner, lambda X: [label] * len(X))
    [[probability]] = learner.predict_proba([[0.5, 0.5]])
    assert learner.classes.tolist() == [label]
    assert 0.5 < probability < 1


@pytest.mark.parametrize("has_boundary", [False, True])
def test_single_contrary_label_is_in_the_active_set(has_boundary):
    X = np.random.default_rng(0).random((300, 2))
    X[0] = 0.3, 0.6
    y = (np.arange(300) == 0) | (has_boundary & (X[:, 0] > 0.8))
    learner = ActiveLearner(UNIT_SQUARE, 10)
    learner.tell(X, y, earlier=True)
    assert learner.in_doubt(X[:1])[0]
    assert learner.in_doubt(X).mean() < 0.3


@for_all_methods
def test_point_outside_the_bounds_is_in_the_active_set(settings):
    rng, learner = np.random.default_rng(0), ActiveLearner([(0, 1)], 5000, **settings)
    run_queries(learner, lambda X: rng.random(len(X)) < X[:, 0])
    assert learner.in_doubt([-0.1, 0.1, 0.9, 50]).tolist() == [True, False, False, True]
    assert np.ravel(learner.band([50])).tolist() == [0, 1]


@pytest.mark.parametrize("outliers", [[9999], [-999] * 200, [-1e30, 50, 1e4, 1e30]])
def test_outliers_do_not_reduce_the_resolution(outliers):
    X = np.random.default_rng(0).random((2000, 1))
    X[: len(outliers), 0] = outliers
    y = np.abs(X[:, 0] - 0.5) > 0.46
    learner = PoolLearner(X, 120)
    run_queries(learner, y.__getitem__)
    assert np.mean(learner.predict(X) != y) < 0.005


@pytest.mark.parametrize("settings", METHOD_SETTINGS[:2], ids=str)
def test_pool_rarely_queries_duplicate_rows(settings):
    X = np.random.default_rng(0).random((300, 2)).repeat(20, axis=0)
    rows = run_queries(PoolLearner(X, 100, **settings), lambda rows: X[rows].sum(axis=1) > 1)
    assert len(rows) - len(np.unique(X[rows], axis=0)) <= 3


@pytest.mark.parametrize("settings", METHOD_SETTINGS[::2], ids=str)
def test_copies_of_a_row_count_once(settings):
    rng = np.random.default_rng(0)
    x = rng.random(40)
    X, y = x.repeat(25)[:, None], (rng.random(40) < x).repeat(25)
    with_copies, without_copies = (PoolLearner(X, 10, **settings) for _ in range(2))
    with_copies.tell(np.arange(1000), y, earlier=True)
    without_copies.tell(np.arange(0, 1000, 25), y[::25], earlier=True)
    assert np.array_equal(with_copies.band(x), without_copies.band(x))


@for_all_methods
def test_pool_of_copies_is_exhausted_early(settings):
    X = np.linspace(0, 1, 20).repeat(50)[:, None]
    learner = PoolLearner(X, 500, **settings)
    assert len(run_queries(learner, lambda rows: X[rows, 0] > 0.4)) <= 50


@for_all_methods
def test_independent_replicates_are_all_used(settings):
    X = np.linspace(0, 1, 12).repeat(400)[:, None]
    y = np.random.default_rng(0).random(len(X)) < X[:, 0]
    learner = PoolLearner(X, 1000, **settings)
    run_queries(learner, y.__getitem__)
    assert sum(len(round_.points) for round_ in learner.rounds) > 700
    assert learner.predict([0.2, 0.8]).tolist() == [False, True]


@for_all_methods
@pytest.mark.parametrize("dimension", [2, 3])
def test_learner_avoids_region_of_failed_trials(settings, dimension):
    learner = ActiveLearner([(0, 1)] * dimension, 200, **settings)
    points = run_queries(learner, lambda X: np.where(X[:, 0] > 0.7, np.nan, X[:, 1] > 0.5))
    assert learner.labels_used == 200
    assert (points[:, 0] > 0.7).sum() <= 40  # uniform sampling would fail 86 times
    assert learner.result.hidden_mass > 0.056  # half a ball of radius 0.3 in d = 3


def test_random_failures_exclude_no_region():
    rng, learner = np.random.default_rng(0), ActiveLearner([(0, 1)], 60)
    run_queries(learner, lambda X: np.where(rng.random(len(X)) < 0.5, np.nan, X[:, 0] > 0.4))
    assert learner.labels_used == 60
    assert learner.predict([0.39, 0.41]).tolist() == [False, True]


@for_all_methods
def test_run_stops_if_every_trial_fails(settings):
    learner = ActiveLearner(UNIT_SQUARE, 30, **settings)
    assert len(run_queries(learner, lambda X: [None] * len(X))) < 150
    assert learner.result.stop_reason == "failures"


@pytest.mark.parametrize("value_count", [2, 3, 11, 41])
@pytest.mark.parametrize("chunk_size", [1, 100])
def test_rounded_points_answer_their_queries(value_count, chunk_size):
    rng, learner = np.random.default_rng(0), ActiveLearner(UNIT_SQUARE, 60)
    while not learner.done:
        X = rng.permutation(np.round(learner.ask() * (value_count - 1)) / (value_count - 1))
        for chunk in np.split(X, range(chunk_size, len(X), chunk_size)):
            learner.tell(chunk, chunk.sum(axis=1) > 0.9)
        assert not len(learner.outstanding)


def test_exact_point_answers_no_distant_query():
    learner = ActiveLearner([(0, 1)], 10)
    queries = learner.ask(2)
    learner.tell(queries[:1] * 0.9, [True], exact=True)
    assert np.array_equal(learner.outstanding, queries)


def test_gap_between_dial_settings_prevents_a_stop():
    learner = ActiveLearner([(0, 1)], 300, tolerance=0.05)
    while not learner.done:
        X = np.round(4 * learner.ask()) / 4
        learner.tell(X, X[:, 0] > 0.27)
    assert learner.result.stop_reason == "budget"
    assert learner.in_doubt([0.3, 0.375, 0.45]).all()


@pytest.mark.parametrize(
    "labels",
    [
        [0.137, 2.51, 1.982, 0.74, 3.3],
        [137, 251, 198, 74, 330],
        ["0.1", "2.5", "1.9", "0.1", "2.5"],
    ],
)
def test_measurements_are_rejected_unless_declared(labels):
    learner = ActiveLearner([(0, 1)], 50)
    with pytest.raises(ValueError, match="look like measurements"):
        learner.tell(learner.ask(5), labels)
    declared = ActiveLearner([(0, 1)], 50, classes=set(labels))
    declared.tell(declared.ask(5), labels)
    saved = declared.to_dict() | {"classes": None}  # as an earlier release may have written it
    assert ActiveLearner.from_dict(saved).history[1] == labels


@pytest.mark.parametrize(("classes", "label_count"), [(None, 2), (["pass", "nan", "none"], 3)])
def test_nan_in_string_array_is_a_failed_trial_unless_declared(classes, label_count):
    learner = ActiveLearner([(0, 1)], 20, classes=classes)
    learner.tell(learner.ask(3), np.array(["pass", np.nan, "none"]))
    assert learner.labels_used == len(learner.classes) == label_count


def test_index_labels_are_not_read_as_positions():
    table = pd.DataFrame({"x": np.linspace(0, 1, 200)}).sample(frac=1, random_state=0)
    with pytest.warns(UserWarning, match="row positions"):
        learner = PoolLearner(table, 20)
    rows = learner.ask(5)
    for where in table.index[rows], table.index[rows].to_numpy():
        with pytest.raises(ValueError, match="index labels"):
            learner.tell(where, table.x.iloc[rows] > 0.5)
    learner.tell(rows, table.x.iloc[rows] > 0.5)
    assert learner.labels_used == 5


def test_result_repr_is_short():
    learner = ActiveLearner(UNIT_SQUARE, 30)
    run_queries(learner, lambda X: X[:, 0] > X[:, 1])
    assert len(repr(learner.result)) < 200
    assert len(repr(learner.rounds[-1])) < 200
