import numpy as np
import pytest

from explorer.active import PoolLearner
from explorer.problems import BENCHMARKS, MARGINALS, Marginal, power
from explorer.studies.simulation import learn, run_learner
from tests.support.active import measure_histogram_risk, measure_plugin_risk


def get_active_masses(learner):
    return [1.0, *(record.estimate.active_mass for record in learner.rounds)]


@pytest.mark.parametrize(
    ("name", "budget"), [("crossings", 20_000), ("wave", 100_000), ("rough", 100_000)]
)
def test_the_active_set_shrinks_in_three_rounds(name, budget):
    learner = learn(BENCHMARKS[name], budget, 0, method="plugin")
    assert (np.diff(get_active_masses(learner)) < 0).sum() >= 3


@pytest.mark.parametrize("degree", range(4))
@pytest.mark.parametrize("dimension", [1, 2, 3, 6])
def test_labels_are_sampled_in_nested_active_sets_within_the_budget(degree, dimension):
    problem = power(1, 1, MARGINALS["tilted"](dimension), 0).problem
    learner = learn(problem, 3001, 0, method="plugin", degree=degree)
    rounds = learner.rounds
    assert sum(len(record.points) for record in rounds) == learner.labels_used == 3001
    for index, record in enumerate(rounds):
        assert all(earlier.estimate.active(record.points).all() for earlier in rounds[:index])
    assert problem.excess_risk(learner.predict) < problem.excess_risk(lambda x: x[:, 0] * 0)


@pytest.mark.parametrize("degree", [0, 1])
def test_printed_constants_leave_the_whole_cube_active(degree):
    settings = {"method": "plugin", "constants": "printed", "degree": degree}
    learner = learn(BENCHMARKS["crossings"], 100_000, 0, **settings)
    assert get_active_masses(learner) == [1] * (len(learner.rounds) + 1)
    assert all(record.estimate.band_width > 1 for record in learner.rounds)
    assert learner.labels_used <= 100_000


def test_risk_is_below_that_of_a_passive_histogram():
    problem = BENCHMARKS["wave"]
    assert measure_plugin_risk(problem, 20_000, 2) < 0.6 * measure_histogram_risk(
        problem, 20_000, 2
    )


def test_no_point_is_asked_outside_the_support():
    marginal = Marginal.from_density(lambda x: x[:, 0] >= 0.25, 2)
    learner = learn(power(1, 1, marginal, 0).problem, 2000, 0, method="plugin")
    assert learner.history[0][:, 0].min() >= 0.25


def test_estimate_is_updated_only_when_no_point_is_pending():
    points, labels = BENCHMARKS["wave"].sample(2000, 0)
    learner = PoolLearner(points, 500, method="plugin")
    rows = learner.ask()
    learner.tell(rows[:-1], labels[rows[:-1]])
    assert (len(learner.ask()), learner.rounds, learner.done) == (0, (), False)
    learner.tell(rows[-1:], [None])
    assert learner.rounds[0].labels_used == len(rows) - 1
    list(run_learner(learner, labels.__getitem__))
    assert learner.labels_used == 500


def test_rounds_are_frozen():
    first = learn(BENCHMARKS["wave"], 500, 0, method="plugin").rounds[0]
    with pytest.raises(AttributeError):
        first.labels_used = 0
    with pytest.raises(ValueError, match="read-only"):
        first.points[0] = 0


def test_skewed_columns_and_an_outlier_do_not_increase_the_error():
    pool = np.vstack([np.random.default_rng(0).lognormal(0, 2, (5000, 2)), [[1e9, 1e9]]])
    labels = pool[:, 0] > pool[:, 1]
    learner = PoolLearner(pool, 400, method="plugin")
    list(run_learner(learner, labels.__getitem__))
    assert np.mean(learner.predict(pool) != labels) < 0.03
