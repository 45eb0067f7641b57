"""The ask/tell contract, for all built-in methods."""

import numpy as np
import pandas as pd
import pytest

from explorer.active import ActiveLearner, PoolLearner
from explorer.studies.simulation import run_learner

METHOD_OPTIONS = {"multiscale": {}, "plugin": {}, "certified": {"holder": (1, 4)}}
BOUNDS = [(0, 1), (20, 80)]
EXTREME_POINTS = [[0.5, 22], [0.5, 78]]


@pytest.fixture(params=METHOD_OPTIONS)
def settings(request):
    return {"method": request.param, **METHOD_OPTIONS[request.param]}


def is_warm(X):
    return np.asarray(X)[:, 1] > 47


def run_to_completion(learner, oracle=is_warm):
    list(run_learner(learner, oracle))
    return learner


def test_run_respects_bounds_and_budget(settings):
    learner = run_to_completion(ActiveLearner(BOUNDS, 300, seed=0, **settings))
    points, _ = learner.history
    assert learner.labels_used == len(points) == 300
    assert ((points >= [0, 20]) & (points <= [1, 80])).all()
    assert learner.predict(EXTREME_POINTS).tolist() == [False, True]
    assert learner.predict([[7, -100], [-3, 500]]).tolist() == [False, True]
    lower, upper = learner.band(points)
    probability = learner.predict_proba(points)[:, 1]
    assert (np.diff([0 * lower, lower, probability, upper, 0 * upper + 1], axis=0) > -1e-12).all()
    assert (len(learner.ask()), learner.result.stop_reason) == (0, "budget")


def test_queries_depend_on_seed_and_not_on_inspection(settings):
    reference, inspected, other = (
        ActiveLearner(BOUNDS, 90, seed, **settings) for seed in (1, 1, 2)
    )
    for learner in reference, inspected, other:
        while len(X := learner.ask(4)):
            learner.tell(X, is_warm(X))
            if learner is inspected:
                learner.band(EXTREME_POINTS), learner.result
    assert np.array_equal(reference.history[0], inspected.history[0])
    assert not np.array_equal(reference.history[0], other.history[0])


@pytest.mark.parametrize("names", [(0, 1), (-1, 1), (False, True), (2.5, 7), ("cold", "warm")])
def test_queries_are_invariant_to_label_names(settings, names):
    learner = ActiveLearner(BOUNDS, 70, **settings)
    run_to_completion(
        learner, lambda X: [names[is_positive] for is_positive in is_warm(X).tolist()]
    )
    reference = run_to_completion(ActiveLearner(BOUNDS, 70, **settings))
    assert np.array_equal(learner.history[0], reference.history[0])
    assert learner.predict(EXTREME_POINTS).tolist() == [
        names[is_positive] for is_positive in reference.predict(EXTREME_POINTS).tolist()
    ]


def test_positive_selects_the_class_of_the_band():
    learner = ActiveLearner(BOUNDS, 100, positive="cold")
    run_to_completion(learner, lambda X: np.where(is_warm(X), " Warm", "COLD"))
    assert learner.classes.tolist() == ["Warm", "cold"]
    assert learner.band(EXTREME_POINTS)[0][0] > learner.band(EXTREME_POINTS)[0][1]


def test_failed_trials_spend_no_budget(settings):
    rng = np.random.default_rng(0)
    learner = ActiveLearner(BOUNDS, 80, **settings)
    while not learner.done:
        X = learner.ask()
        learner.tell(X, np.where(rng.random(len(X)) < 0.3, np.nan, is_warm(X)))
    labels = learner.history[1]
    assert len(labels) - labels.count(None) == learner.labels_used == 80 < len(labels)


def test_pending_queries_count_against_the_budget(settings):
    learner = ActiveLearner(BOUNDS, 12, **settings)
    first, second = learner.ask(3), learner.ask(100)
    assert len(first) == 3 < len(learner.outstanding) <= 12
    learner.tell(second[::-1], is_warm(second[::-1]))
    assert np.array_equal(learner.outstanding, first)
    learner.tell(first.round(2), is_warm(first))
    assert len(learner.outstanding) == 0


@pytest.mark.parametrize("method", ["multiscale", "certified"])
def test_unqueried_points_spend_budget_unless_earlier(method):
    learner = ActiveLearner(BOUNDS, 10, method=method, **METHOD_OPTIONS[method])
    X = np.random.default_rng(0).uniform([0, 20], [1, 80], (400, 2))
    learner.tell(X[4:], is_warm(X[4:]), earlier=True)
    learner.tell(X[:4], is_warm(X[:4]))
    assert (learner.labels_used, len(learner.ask(100))) == (4, 6)
    assert learner.predict(EXTREME_POINTS).tolist() == [False, True]


def test_single_class_run_predicts_that_class(settings):
    learner = run_to_completion(ActiveLearner(BOUNDS, 40, **settings), lambda X: ["no"] * len(X))
    assert learner.labels_used == 40
    assert learner.predict(EXTREME_POINTS).tolist() == ["no", "no"]


def test_multiclass_run_predicts_each_class():
    def get_color(X):
        return np.array(["red", "green", "blue"])[np.digitize(np.asarray(X)[:, 1], [40, 60])]

    learner = run_to_completion(ActiveLearner(BOUNDS, 90), get_color)
    points = [*EXTREME_POINTS, [0.5, 50]]
    assert learner.predict(points).tolist() == ["red", "blue", "green"]
    assert learner.predict_proba(points).sum(axis=1) == pytest.approx(1)


def test_level_shifts_the_boundary(settings):
    rng = np.random.default_rng(0)
    learner = ActiveLearner([(0, 1)], 4000, level=0.75, **settings)
    run_to_completion(learner, lambda X: rng.random(len(X)) < X[:, 0])
    assert learner.predict([0.6, 0.9]).tolist() == [False, True]


@pytest.mark.parametrize("method", ["multiscale", "plugin"])
def test_tolerance_stops_on_estimated_risk(method):
    rng = np.random.default_rng(0)
    learner = ActiveLearner([(0, 1)], 20_000, method=method, tolerance=0.01)
    result = run_to_completion(learner, lambda X: rng.random(len(X)) < X[:, 0]).result
    assert (result.stop_reason, result.risk_is_bound) == ("tolerance", False)
    assert result.labels_used < 5000
    assert "is estimated at" in str(result)


def test_named_variables_are_matched_by_column_name():
    learner = ActiveLearner({"dose": (0, 1), "heat": (20, 80)}, 60)
    assert list(learner.ask(1).columns) == ["dose", "heat"]
    learner.tell(learner.outstanding, [None])
    run_to_completion(learner, lambda table: table.heat > 47)
    shuffled = pd.DataFrame({"note": "x", "heat": [22, 78], "dose": 0.5})
    assert learner.predict(shuffled).tolist() == [False, True]


def test_pool_handles_duplicates_skew_and_class_imbalance(settings):
    rng = np.random.default_rng(0)
    table = pd.DataFrame(rng.lognormal(size=(1500, 2)).round(1), columns=["size", "age"])
    labels = table["size"].to_numpy() > 4
    learner = run_to_completion(PoolLearner(table, 600, **settings), labels.__getitem__)
    rows = learner.history[0]
    assert len(set(rows)) == len(rows) <= 600
    assert np.mean(learner.predict(table) != labels) <= labels.mean()


def test_small_pool_stops_as_exhausted(settings):
    X = np.linspace(0, 1, 9)[:, None]
    learner = run_to_completion(PoolLearner(X, 50, **settings), lambda rows: X[rows, 0] > 0.4)
    assert (learner.labels_used, learner.result.stop_reason) == (9, "exhausted")


def test_undo_makes_the_query_pending_again(settings):
    learner = run_to_completion(ActiveLearner(BOUNDS, 70, **settings))
    before, last = learner.band(EXTREME_POINTS), learner.history[0][-1:]
    learner.undo()
    assert (learner.labels_used, learner.done) == (69, False)
    assert learner.outstanding == pytest.approx(last)
    learner.tell(last, is_warm(last))
    assert np.array_equal(learner.band(EXTREME_POINTS), before)


@pytest.mark.parametrize(
    ("corrupt_answer", "message"),
    [
        (lambda X, y: (X * [1, np.nan], y), "Column 1 is nan in row 0"),
        (lambda X, y: (X + np.array([0, 100]), y), r"outside the bounds \[20, 80\]"),
        (lambda X, y: (X[:, :1], y), "2 columns"),
        (lambda X, y: (X, y[1:]), "3 labels for 4 points"),
        (lambda X, y: (X, [1, "a", 0, 1]), "mix text and numbers"),
        (lambda X, y: (X, [0, 1, 2, 3]), "'plugin' handles two classes"),
        (lambda X, y: (X, [0, 1, np.inf, 0]), "infinite"),
        (lambda X, y: (EXTREME_POINTS, [0, 1]), "'plugin' takes only the points that it asked for"),
    ],
)
def test_rejected_tell_leaves_state_unchanged(corrupt_answer, message):
    learner = ActiveLearner(BOUNDS, 50, method="plugin")
    X = learner.ask(4)
    before = learner.to_dict()
    with pytest.raises(ValueError, match=message):
        learner.tell(*corrupt_answer(X, is_warm(X)))
    assert learner.to_dict() == before


@pytest.mark.parametrize(
    ("action", "message"),
    [
        (lambda: ActiveLearner([(0, 1)] * 7, 10), "Reduce the dimension"),
        (lambda: ActiveLearner([(1, 1)], 10), "low < high"),
        (lambda: ActiveLearner(BOUNDS, 0), "budget"),
        (lambda: ActiveLearner(BOUNDS, 10, level=1), "level"),
        (lambda: ActiveLearner(BOUNDS, 10, method="best"), "method must be"),
        (lambda: ActiveLearner(BOUNDS, 10, degree=2), "'multiscale' cannot take"),
        (lambda: ActiveLearner(BOUNDS, 10, level=0.7, classes=["a", "b"]), "positive="),
        (lambda: ActiveLearner(BOUNDS, 10).predict(EXTREME_POINTS), "No label"),
        (
            lambda: PoolLearner(pd.DataFrame({"a": [1, 2], "b": 3}), 9, method="multiscale"),
            "'b' is constant",
        ),
        (
            lambda: PoolLearner(pd.DataFrame({"a": [1, None]}), 9, method="multiscale"),
            "'a' is nan in row 1",
        ),
        (
            lambda: PoolLearner(pd.DataFrame({"a": ["x", "y"]}), 9, method="multiscale"),
            "'a' must hold numbers",
        ),
        (
            lambda: PoolLearner(
                pd.DataFrame({"a": pd.to_datetime([1, 2])}), 9, method="multiscale"
            ),
            "convert dates",
        ),
        (lambda: PoolLearner(EXTREME_POINTS[0], 9).tell([2], [1]), "not among the pool's rows"),
        (lambda: PoolLearner(EXTREME_POINTS[0], 9).tell([1, 1], [1, 0]), "labeled twice"),
    ],
)
def test_invalid_arguments_raise_specific_errors(action, message):
    with pytest.raises(ValueError, match=message):
        action()


def test_labels_with_equal_keys_are_one_class():
    learner = ActiveLearner(BOUNDS, 10)
    learner.tell(learner.ask(4), ["Type A", "typea.", "1", "1.0"])
    assert learner.history[1] == ["Type A", "Type A", "1", "1"]


def test_a_result_without_labels_claims_nothing():
    wide_table = np.random.default_rng(0).random((30, 8))
    for learner in ActiveLearner([(0, 1)], 10), PoolLearner(wide_table, 10):
        assert str(learner.result) == "There are no labels yet. The run goes on."
