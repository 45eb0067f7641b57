"""A method that is defined outside the package."""

import math

import numpy as np
import pytest
from scipy.spatial import KDTree

from explorer.active import (
    METHODS,
    ActiveLearner,
    BandEstimate,
    Learner,
    Method,
    PoolLearner,
    register_method,
)
from explorer.active.plugin import Plugin
from explorer.pages.active import ActivePage
from explorer.studies.simulation import run_learner


class Neighbors(Method):
    title = "Nearest neighbors"
    supports_multiclass = True

    def update(self, previous, data):
        tree, count = KDTree(data.points), math.isqrt(len(data))

        def predict(points):
            _, indices = tree.query(points, range(1, count + 1))
            return data.targets[indices].mean(axis=1), count**-0.5

        return BandEstimate(self, predict)


@pytest.fixture
def registered_method():
    yield register_method(Neighbors)
    del METHODS["neighbors"]


def is_positive(X):
    return X[:, 0] > 0.3


def test_unregistered_class_runs_and_queries_the_active_set():
    learner = ActiveLearner([(0, 1)], 200, method=Neighbors)
    first, second, *_ = run_learner(learner, is_positive)
    assert learner.predict([0.25, 0.35]).tolist() == [False, True]
    assert first.estimate.active(second.points).all()
    assert 0 < second.estimate.risk < second.estimate.active_mass < 0.5


def test_default_proposal_supports_a_pool_with_three_classes():
    X = np.linspace(0, 3, 400, endpoint=False)
    learner = PoolLearner(X, 150, method=Neighbors)
    list(run_learner(learner, lambda rows: X[rows].astype(int)))
    assert learner.predict([0.5, 1.5, 2.5]).tolist() == [0, 1, 2]
    assert learner.in_doubt([0.5, 1]).tolist() == [False, True]


def test_registered_method_saves_and_loads(registered_method, tmp_path):
    learner = ActiveLearner([(0, 1)], 100, method="neighbors")
    X = learner.ask(30)
    learner.tell(X, is_positive(X))
    learner.save(tmp_path / "run.json")
    loaded = Learner.load(tmp_path / "run.json")
    assert isinstance(loaded.loop.method, registered_method)
    assert np.array_equal(loaded.ask(), learner.ask())


def test_registered_method_is_in_the_page_menu(registered_method):
    assert ActivePage().model.param.method.get_range()["Nearest neighbors"] == "neighbors"


def test_loading_an_unregistered_method_names_register_method():
    saved = ActiveLearner([(0, 1)], 100, method=Neighbors).to_dict()
    with pytest.raises(ValueError, match=r"method='neighbors'.*register_method"):
        Learner.from_dict(saved)


def test_registered_name_is_neither_inherited_nor_replaced():
    class Variant(Plugin):
        pass

    assert ActiveLearner([(0, 1)], 10, method=Variant).result.method == "variant"
    Variant.name = "plugin"
    with pytest.raises(ValueError, match="already registered"):
        register_method(Variant)
