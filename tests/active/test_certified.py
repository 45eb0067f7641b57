import numpy as np
import pytest

from explorer.active import ActiveLearner
from explorer.problems import BENCHMARKS, Marginal, Problem
from explorer.studies.simulation import learn, simulate_rounds
from tests.support.active import make_cone_problem

SLOPE = Problem("slope", lambda x: 2 * x[:, 0] - 1, Marginal.uniform(1))


@pytest.mark.parametrize("seed", range(12))
def test_bands_and_bound_hold_in_every_round(seed):
    problem, holder = make_cone_problem(1 + seed % 2, seed)
    settings = {"method": "certified", "holder": holder, "level": [0.5, 0.7][seed % 3 == 0]}
    steps = list(simulate_rounds(problem, 10_000, seed, node_count=2**12, **settings))
    assert all(step.coverage == 1 and step.excess_risk <= step.result.risk for step in steps)
    assert steps[-1].result.risk_is_bound


def test_the_confidence_sequence_is_time_uniform_and_not_conservative():
    method = ActiveLearner([(0, 1)], 10, method="certified", holder=(1, 0.3), alpha=0.4).loop.method
    counts = np.arange(1, 2001)
    means = np.random.default_rng(0).choice([-1, 1], (1000, 2000)).cumsum(axis=1) / counts
    ever_outside = (np.abs(means) > method.compute_noise_radius(0, counts)).any(axis=1)
    assert 0.1 < ever_outside.mean() < 0.2  # the one cell of level 0 has half of α


def test_predictions_outside_the_active_set_are_correct():
    learner = learn(SLOPE, 20_000, 0, method="certified", holder=(1, 2))
    points, eta = SLOPE.quadrature(4096)
    certain = ~learner.in_doubt(points)
    assert certain.mean() > 0.7
    assert (learner.predict(points) == np.sign(eta))[certain].all()


def test_run_stops_when_the_bound_is_below_the_tolerance():
    result = learn(SLOPE, 10**6, 0, method="certified", holder=(1, 2), tolerance=0.05).result
    assert result.stop_reason == "tolerance"
    assert result.risk < 0.05 <= result.rounds[-2].estimate.risk
    assert "is at most" in str(result)


@pytest.mark.parametrize(("name", "bound"), [("crossings", 0.5), ("wave", 0.3)])
def test_a_false_bound_withdraws_the_certificate(name, bound):
    problem = BENCHMARKS[name]
    learner = learn(problem, 50_000, 0, method="certified", holder=(1, bound))
    result, points = learner.result, problem.marginal.get_nodes(9)
    assert (result.stop_reason, result.risk, result.risk_is_bound) == ("contradiction", np.inf, 0)
    assert learner.in_doubt(points).all()
    assert np.ptp(learner.band(points), axis=0).min() == 1


@pytest.mark.parametrize("holder", [None, (1.5, 1), (1, 0), (1, np.inf), 3])
def test_invalid_holder_bound_is_rejected(holder):
    with pytest.raises(ValueError, match="holder"):
        ActiveLearner([(0, 1)], 100, method="certified", holder=holder)
