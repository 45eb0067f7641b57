"""The stopping rule, and the size of the islands that it cannot exclude."""

import math

import numpy as np
import pytest

from explorer.active import ActiveLearner, PoolLearner
from explorer.problems import Marginal, Problem
from explorer.studies.simulation import learn, run_learner

RAMP = Problem("ramp", lambda x: np.tanh(8 * (x[:, 0] - 0.4)), Marginal.uniform(1))


def make_island_problem(seed, mass, depth):
    center = np.random.default_rng(seed).uniform([0.15, 0.15], [0.85, 0.4])

    def eta(x):
        is_inside = np.linalg.norm(x - center, axis=1) < np.sqrt(mass / np.pi)
        return np.where(is_inside, depth, 0.9 * np.tanh(20 * (x[:, 1] - 0.7)))

    return Problem("island", eta, Marginal.uniform(2))


@pytest.mark.parametrize(("mass", "depth"), [(0.014, 0.9), (0.03, 0.4)])
@pytest.mark.parametrize("seed", range(2))
def test_run_does_not_stop_before_finding_a_costly_island(mass, depth, seed):
    problem = make_island_problem(seed, mass, depth)
    learner = learn(problem, 5000, seed, tolerance=0.01)
    assert learner.result.stop_reason == "tolerance"
    assert problem.excess_risk(learner.predict, nodes=2**12) < 0.01


@pytest.mark.parametrize(
    "settings", [{}, {"method": "plugin"}, {"method": "certified", "holder": (1, 8)}]
)
def test_run_stops_at_first_round_below_tolerance(settings):
    result = learn(RAMP, 20_000, 0, tolerance=0.03, **settings).result
    risks = [round_.stopping_risk for round_ in result.rounds]
    assert result.stop_reason == "tolerance"
    assert min(risks[:-1], default=math.inf) >= 0.03 > risks[-1] == result.stopping_risk
    assert all(round_.estimate.risk <= round_.stopping_risk for round_ in result.rounds)
    assert (result.stopping_risk == result.risk) == result.risk_is_bound
    assert f"{100 * result.hidden_mass:.2g}% of Π" in str(result)


def test_later_labels_withdraw_a_stop():
    learner, rng = ActiveLearner([(0, 1)], 2000, tolerance=0.05), np.random.default_rng(0)
    learner.ask(1)  # stays pending, so that later labels form an incomplete round
    while len(X := learner.ask(20)):
        learner.tell(X, X[:, 0] > 0.4)
    assert learner.result.stop_reason == "tolerance"
    X = rng.random((30, 1))
    learner.tell(X, X[:, 0] < 0.4, earlier=True)
    assert learner.result.rounds[-1].stopping_risk < 0.05 < learner.result.stopping_risk
    assert not learner.done


@pytest.mark.parametrize("settings", [{}, {"method": "certified", "holder": (1, 8)}])
@pytest.mark.parametrize("gap", [0.02, 0.1])
def test_hidden_mass_matches_an_unlabeled_interval(settings, gap):
    X = np.linspace(0, 1, 4000)[:, None]
    X = X[np.abs(X[:, 0] - 0.8) > gap / 2]
    learner = ActiveLearner([(0, 1)], 10, **settings)
    learner.tell(X, RAMP.label(X, np.random.default_rng(0)), earlier=True)
    assert 0.7 * gap < learner.result.hidden_mass < 2 * gap


def test_hidden_mass_bounds_a_missed_island():
    missed_count = 0
    for seed in range(6):
        problem = make_island_problem(seed, mass=0.01, depth=0.9)
        learner, (points, eta) = learn(problem, 150, seed), problem.quadrature(2**12)
        if (learner.predict(points[eta == 0.9]) < 0).all():
            missed_count += 1
            assert 0.01 < learner.result.hidden_mass < 0.3
    assert missed_count


def test_one_class_never_meets_the_tolerance():
    learner = ActiveLearner([(0, 1)], 150, tolerance=0.2)
    list(run_learner(learner, lambda X: np.zeros(len(X), bool)))
    assert (learner.result.stop_reason, learner.result.stopping_risk) == ("budget", math.inf)


def test_pool_with_three_classes_stops():
    X = np.random.default_rng(0).lognormal(size=(4000, 2))
    y = np.digitize(X[:, 0], [0.6, 2])
    learner = PoolLearner(X, 1500, tolerance=0.05)
    list(run_learner(learner, y.__getitem__))
    assert learner.result.stop_reason == "tolerance"
    assert np.mean(learner.predict(X) != y) < 0.05
