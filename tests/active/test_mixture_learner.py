"""`PoolLearner` on wide and mixed tables: method selection, new rows, files and estimators."""

import json
import pickle

import numpy as np
import pandas as pd
import pytest
from scipy.sparse import csr_array
from sklearn.base import clone, is_classifier
from sklearn.calibration import CalibratedClassifierCV
from sklearn.compose import make_column_transformer
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.naive_bayes import MultinomialNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler
from sklearn.svm import SVC

from explorer.active import ActiveLearner, Learner, PoolLearner


def make_table(row_count=400, seed=0):
    """Return a table with every kind of column, and labels that two of the columns decide."""
    rng = np.random.default_rng(seed)
    table = pd.DataFrame(
        {
            "customer_id": rng.permutation(row_count) + 1000,
            "income": rng.normal(50, 10, row_count),
            "age": np.where(rng.random(row_count) < 0.2, np.nan, rng.integers(18, 80, row_count)),
            "region": rng.choice(["north", "south", "east", None], row_count),
            "plan": pd.Categorical(rng.choice(["basic", "plus"], row_count)),
            "joined": pd.Timestamp("2020-01-01") + pd.to_timedelta(rng.permutation(row_count), "D"),
            "currency": "EUR",
        }
    )
    return table, np.where(table.income + 12 * (table.region == "north") > 53, "yes", "no")


def run_rounds(learner, labels, count=None):
    while not learner.done:
        rows = learner.ask(count)
        learner.tell(rows, labels[rows])
    return learner


@pytest.fixture(scope="module")
def fitted():
    table, labels = make_table()
    return run_rounds(PoolLearner(table, 60), labels)


def test_method_is_selected_from_the_table():
    numbers = np.random.default_rng(0).random((50, 7))
    narrow = pd.DataFrame(numbers[:, :2], columns=["a", "b"])
    assert PoolLearner(numbers[:, :6], 10).settings.method == "multiscale"
    assert PoolLearner(narrow, 10).settings.method == "multiscale"
    for table in (
        numbers,
        narrow.assign(c=["x", "y"] * 25),
        narrow.assign(c=pd.date_range("2024-01-01", periods=50)),
        narrow.mask(narrow > 0.9),
    ):
        assert PoolLearner(table, 10).settings.method == "mixture"
    assert PoolLearner(narrow, 10, classes=range(20)).settings.method == "mixture"
    with pytest.raises(ValueError, match="needs a table"):
        ActiveLearner([(0, 1)], 10, method="mixture")


def test_mixed_table_is_learned_and_reports_an_error_but_no_risk(fitted):
    table, labels = make_table(seed=1)
    assert np.mean(fitted.predict(table) != labels) < 0.08
    result = fitted.result
    assert result.error.lower <= result.error.value <= result.error.upper < 0.2
    assert np.isnan(result.risk)
    assert "risk" not in str(result)
    assert sum(result.estimate.weights.values()) == pytest.approx(1)
    assert "Ignored as identifiers: 'customer_id'." in fitted.notes
    assert fitted.project_rows([3, 4, 5]).shape == (3, 2)


def test_new_rows_may_have_unseen_categories_gaps_and_other_columns(fitted):
    rows = make_table(3, seed=2)[0].drop(columns="customer_id").iloc[:, ::-1]
    rows = rows.assign(region=["west", None, " North"], age=None, income=[20, 80, 47], extra=1)
    assert fitted.predict(rows).tolist() == ["no", "yes", "yes"]
    lower, upper = fitted.band(rows)
    probability = fitted.predict_proba(rows)[:, 1]
    assert (lower <= probability).all() and (probability <= upper).all()
    assert fitted.predict(rows.iloc[0]).tolist() == ["no"]
    assert fitted.predict(rows.iloc[:0]).shape == fitted.in_doubt(rows.iloc[:0]).shape == (0,)
    with pytest.raises(ValueError, match="'income' are missing"):
        fitted.predict(rows.drop(columns="income"))
    with pytest.raises(ValueError, match="'income': 'inf' is not finite"):
        fitted.predict(rows.assign(income=np.inf))


def test_pool_rows_get_the_same_answer_by_position_and_by_value(fitted):
    probability, is_active = fitted.result.estimate.classify_rows(np.arange(400))
    assert probability[:, 0] == pytest.approx(fitted.predict_proba(fitted.table)[:, 1], abs=1e-3)
    assert np.mean(is_active != fitted.in_doubt(fitted.table)) < 0.01


def test_model_is_a_picklable_classifier_with_the_same_predictions(fitted):
    table, labels = make_table(seed=1)
    model = pickle.loads(pickle.dumps(fitted.model))
    assert is_classifier(model)
    assert model.predict_proba(table) == pytest.approx(fitted.predict_proba(table))
    assert (model.predict(table) == fitted.predict(table)).all()
    assert clone(model).fit(table[:200], labels[:200]).score(table[200:], labels[200:]) > 0.95


@pytest.mark.parametrize("is_array", [False, True])
def test_loaded_run_continues_exactly(tmp_path, is_array):
    table, labels = make_table()
    table = table.assign(mixed=[1, "a", None, "b"] * 100, count=pd.array([1, None] * 200, "Int64"))
    learner = PoolLearner(table.to_numpy() if is_array else table, 45, seed=3)
    for _ in range(4):
        rows = learner.ask()
        learner.tell(rows, labels[rows])
    pending = learner.ask(2)
    learner.save(tmp_path / "run.json")
    loaded = Learner.load(tmp_path / "run.json")
    assert is_array or loaded.table.dtypes.equals(table.dtypes)
    for each in learner, loaded:
        each.tell(pending, labels[pending])
        run_rounds(each, labels)
    assert (loaded.history[0] == learner.history[0]).all()
    assert loaded.result.error == learner.result.error


def test_undo_earlier_labels_and_failed_trials():
    table, labels = make_table()
    learner = PoolLearner(table, 10)
    learner.tell(np.arange(100), labels[:100], earlier=True)
    before, rows = learner.predict_proba(table), learner.ask(2)
    assert rows.min() >= 100
    learner.tell(rows[:1], ["maybe"])
    assert learner.predict_proba(table).shape == (400, 3)
    learner.undo()
    assert learner.predict_proba(table) == pytest.approx(before)
    learner.tell(rows, [None, None])
    assert len(set(run_rounds(learner, labels).history[0])) == 112


def make_own_pipeline(column="region"):
    columns = make_column_transformer((OneHotEncoder(), [column]), (StandardScaler(), ["income"]))
    return make_pipeline(columns, SVC(kernel="linear", C=100))


@pytest.mark.parametrize(
    ("estimator", "max_error"),
    [
        (make_own_pipeline(), 0.05),
        (RandomForestClassifier(10), 0.25),
        (SVC(kernel="linear"), 0.15),
        (MultinomialNB(), 0.3),
        (KNeighborsClassifier(25), 0.4),
        (LogisticRegression(class_weight={"yes": 1.1, "no": 1}), 0.15),
        (CalibratedClassifierCV(LogisticRegression(), cv=3), 0.2),
    ],
)
def test_estimator_is_fitted_and_left_unchanged(estimator, max_error):
    table, labels = make_table()
    learner = run_rounds(PoolLearner(table, 45, estimator=estimator), labels)
    assert 1 - learner.model.score(table, labels) < max_error
    assert type(learner.model.estimator_) is type(estimator)
    assert learner.model.estimator_.classes_.tolist() == ["no", "yes"]
    assert len({tuple(each.estimate.weights) for each in learner.rounds}) == 1
    assert not hasattr(estimator, "classes_")


def test_saved_run_asks_for_its_estimator(tmp_path):
    (table, labels), path = make_table(), tmp_path / "run.json"
    learner = run_rounds(PoolLearner(table, 30, estimator=RandomForestClassifier(5)), labels)
    learner.save(path)
    assert json.loads(path.read_text())["estimator"] == "RandomForestClassifier"
    with pytest.raises(ValueError, match=r"RandomForestClassifier.*estimator=\.\.\."):
        PoolLearner.load(path)
    loaded = PoolLearner.load(path, estimator=RandomForestClassifier(5))
    assert (loaded.predict_proba(table) == learner.predict_proba(table)).all()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"estimator": LinearRegression()}, "must be a scikit-learn classifier"),
        ({"estimator": LogisticRegression}, "must be a scikit-learn classifier"),
        ({"estimator": make_own_pipeline("regoin")}, "estimator .* raised ValueError"),
        ({"estimator": SVC(), "method": "multiscale"}, "needs method='mixture'"),
        ({"X": np.zeros((3, 5001))}, "limit is 5,000"),
        ({"X": np.zeros((30, 8))}, "no column that can predict"),
        ({"X": pd.DataFrame({"a": [np.ones(2)] * 9})}, "contains arrays"),
        ({"classes": range(101)}, "more than 100"),
    ],
)
def test_invalid_arguments_are_refused_before_any_label(arguments, message):
    with pytest.raises(ValueError, match=message):
        PoolLearner(**({"X": make_table()[0], "budget": 10} | arguments))


def make_unusual_tables():
    values = np.random.default_rng(0).permutation(30) / 30
    times = pd.Timestamp("2024-01-01", tz="Europe/Paris") + pd.to_timedelta(values, "D")
    columns = {
        "time_zone": times.where(values > 0.1),
        "duration": pd.to_timedelta(values, "h"),
        "date_objects": (pd.Timestamp("2024-01-01") + pd.to_timedelta(values * 30, "D")).date,
        "nullable": pd.array([*(values[1:] > 0.5), None], "boolean"),
        "huge": values * 1e300,
        "tiny": values * 1e-300,
        "sentinel": np.where(values > 0.95, 1e30, values),
        "stray_word": ["T", *map(str, values[1:])],
        "intervals": pd.cut(values, 3),
        "empty": np.full(30, np.nan),
    }
    yield pytest.param(pd.DataFrame(columns), id="column_types")
    wide = values[:, None] ** np.arange(1, 9)
    yield pytest.param(wide.tolist(), id="list")
    yield pytest.param(wide[:2], id="two_rows")
    yield pytest.param(csr_array(wide), id="sparse")
    yield pytest.param(
        pd.DataFrame(wide, columns=pd.MultiIndex.from_product([["a", "b"], range(4)])), id="tuples"
    )
    yield pytest.param(["a", "b", "c"] * 10, id="one_category")
    yield pytest.param(pd.Series([f"item {k} of lot {k % 3}" for k in range(30)]), id="one_text")


@pytest.mark.parametrize("X", list(make_unusual_tables()))
def test_unusual_tables_are_labeled_saved_and_predicted(X):
    learner = run_rounds(PoolLearner(X, 12), np.arange(30) % 2)
    probability = learner.predict_proba(X)
    assert probability.sum(axis=1) == pytest.approx(np.ones(learner.row_count))
    loaded = Learner.from_dict(json.loads(json.dumps(learner.to_dict())))
    assert loaded.predict_proba(X) == pytest.approx(probability)
    assert loaded.result.error == pickle.loads(pickle.dumps(learner)).result.error


def test_level_moves_the_boundary_and_the_queries():
    X = np.random.default_rng(0).normal(size=(500, 7))
    labels = np.random.default_rng(1).logistic(size=500) < 3 * X[:, 0]
    low, high = (run_rounds(PoolLearner(X, 70, level=level), labels) for level in (0.2, 0.8))
    assert low.predict(X).mean() > 0.5 > high.predict(X).mean()
    assert X[low.history[0][20:], 0].mean() < 0 < X[high.history[0][20:], 0].mean()


def test_corrupt_table_in_a_file_is_reported(fitted):
    saved = fitted.to_dict()
    saved["columns"] = saved["columns"] | {"arrow": saved["columns"]["arrow"][:4000]}
    with pytest.raises(ValueError, match="corrupt"):
        Learner.from_dict(saved)
