"""The multiscale method through the learners' public API."""

import numpy as np
import pytest
from scipy.spatial.distance import cdist, pdist

from explorer.active import ActiveLearner, PoolLearner
from explorer.problems import Marginal, Problem
from explorer.studies.rates import rate_study
from explorer.studies.simulation import learn, run_learner

SQUARE = [(0, 1)] * 2
GRID = Marginal.uniform(2).get_nodes(2000)
ARC = Problem(
    "arc", lambda x: 0.9 * np.tanh(8 * (0.7 - np.linalg.norm(x, axis=1))), Marginal.uniform(2)
)


def run_to_completion(learner, label_points):
    list(run_learner(learner, label_points))
    return learner


def measure_risk(problem, learner, level=0.5):
    return problem.excess_risk(learner.predict, level, nodes=2**12)


def test_active_sampling_has_lower_risk_than_random_sampling():
    active_risks, passive_risks = [], []
    for seed in range(4):
        active_risks.append(measure_risk(ARC, learn(ARC, 300, seed)))
        passive = ActiveLearner(SQUARE, 300)
        passive.tell(*ARC.sample(300, seed))
        passive_risks.append(measure_risk(ARC, passive))
    assert np.mean(active_risks) < 0.7 * np.mean(passive_risks)


@pytest.mark.parametrize("dimension", range(1, 7))
def test_one_relevant_axis_is_found_in_every_dimension(dimension):
    problem = Problem("step", lambda x: np.sign(x[:, -1] - 0.37), Marginal.uniform(dimension))
    assert measure_risk(problem, learn(problem, 120, 0)) < 0.005


def test_run_is_invariant_to_batch_size():
    single, rng = ActiveLearner(SQUARE, 80, 3), np.random.default_rng(0)
    while not single.done:
        point = single.ask(1)
        single.tell(point, ARC.label(point, rng))
    rng = np.random.default_rng(0)
    batches = run_to_completion(ActiveLearner(SQUARE, 80, 3), lambda X: ARC.label(X, rng))
    assert np.array_equal(single.history[0], batches.history[0])


def test_batches_cover_the_boundary_and_exclude_pending_points():
    learner = ActiveLearner(SQUARE, 400)
    learner.tell(*ARC.sample(150, 0), earlier=True)
    first, second = learner.ask(12), learner.ask(60)
    near = first[np.abs(ARC.eta(first)) < 0.5]
    assert len(near) >= 7
    assert np.ptp(np.arctan2(*near.T)) > 1
    assert pdist(np.vstack([first, second])).min() > 0


def test_proposals_are_conditioned_on_pending_points():
    """The two crossings are symmetric, except that one has pending points."""
    learner = ActiveLearner([(0, 1)], 100)
    labeled = np.linspace(0, 1, 41)[:, None]
    learner.tell(labeled, np.abs(labeled[:, 0] - 0.5) < 0.26, earlier=True)
    loop = learner.loop
    data = loop.get_labeled_data(len(labeled))
    pending = np.linspace(0.2, 0.3, 40)[:, None]
    queried, rng = np.vstack([data.points, pending]), np.random.default_rng(0)
    asks = loop.method.propose(loop.get_estimate(), data, queried, 6, rng)
    assert (np.abs(asks - 0.75) < 0.1).sum() >= 4


def test_an_island_that_the_pilot_missed_is_found():
    center, missed = np.array([0.8, 0.83]), 0

    def label_points(X):
        return (X.sum(axis=1) < 0.9) | (np.linalg.norm(X - center, axis=1) < 0.06)

    for seed in range(4):
        learner = run_to_completion(ActiveLearner(SQUARE, 600, seed), label_points)
        missed += cdist(learner.rounds[0].points, [center]).min() > 0.06
        assert learner.predict(center)[0]
    assert missed


def test_the_last_round_does_not_search_for_islands():
    rounds = learn(ARC, 1000, 0).rounds
    early, last = (np.mean(np.abs(ARC.eta(rounds[index].points)) > 0.8) for index in (5, -1))
    assert last < 0.1 < 0.2 < early


def test_label_noise_beside_a_step_is_attributed_to_the_asymptotes():
    steps = Problem("steps", lambda x: 0.8 * np.sign(np.sin(20 * x[:, 0] + 1)), Marginal.uniform(1))
    links = [learn(steps, 1000, seed).rounds[-1].estimate.functions[0].link for seed in range(3)]
    assert np.mean([link.amplitude for link in links]) == pytest.approx(0.8, abs=0.05)


@pytest.mark.parametrize("dimension", [1, 2, 3])
def test_an_unexplored_region_stays_in_the_active_set(dimension):
    rng = np.random.default_rng(0)
    labeled, unexplored = rng.random((2, 600, dimension))
    labeled[:, 0] *= 0.6
    unexplored[:, 0] = 0.9 + 0.1 * unexplored[:, 0]
    learner = ActiveLearner([(0, 1)] * dimension, 10)
    learner.tell(labeled, labeled[:, 0] > 0.2, earlier=True)
    lower, upper = learner.band(unexplored)
    assert lower.max() < 0.05 < 0.95 < upper.min()
    assert not learner.in_doubt([0.45, 0.5, 0.5][:dimension])[0]


def test_the_band_and_the_risk_estimate_are_near_the_truth():
    covered, ratios = [], []
    truth = (1 + ARC.eta(GRID)) / 2
    for seed in range(5):
        learner = learn(ARC, 400, seed)
        lower, upper = learner.band(GRID)
        probability = learner.predict_proba(GRID)[:, 1]
        assert ((lower >= 0) & (lower <= probability) & (probability <= upper) & (upper <= 1)).all()
        assert learner.in_doubt(GRID).mean() < 0.6
        covered.append(((lower <= truth) & (truth <= upper))[np.abs(truth - 0.5) < 0.1].mean())
        ratios.append(learner.result.risk / measure_risk(ARC, learner))
    assert np.mean(covered) > 0.9
    assert 1 / 3 < np.median(ratios) < 3


def test_tolerance_stops_the_run_with_a_true_risk_below_it():
    runs = [learn(ARC, 5000, seed, tolerance=0.01) for seed in range(5)]
    assert all(run.result.stop_reason == "tolerance" for run in runs)
    assert max(measure_risk(ARC, run) for run in runs) < 0.01


@pytest.mark.parametrize("level", [0.2, 0.75, 0.9])
def test_any_level_is_found(level):
    ramp = Problem("ramp", lambda x: 2 * x[:, 0] - 1, Marginal.uniform(1))
    learner = learn(ramp, 800, 0, level=level)
    assert learner.predict([[level - 0.08], [level + 0.08]]).tolist() == [-1, 1]


def test_multiclass_boundaries_match_the_voronoi_diagram():
    centers = np.array([[0.2, 0.2], [0.8, 0.3], [0.5, 0.8], [0.1, 0.7]])
    learner = run_to_completion(
        ActiveLearner(SQUARE, 250), lambda X: cdist(X, centers).argmin(axis=1)
    )
    assert np.mean(learner.predict(GRID) != cdist(GRID, centers).argmin(axis=1)) < 0.03


def test_rare_positives_in_a_skewed_pool_with_repeats():
    rng = np.random.default_rng(0)
    X = np.round(rng.lognormal(size=(3000, 3)), 1).repeat(3, axis=0)
    y = X[:, 1] > np.quantile(X[:, 1], 0.99)
    learner = run_to_completion(PoolLearner(X, 100), lambda rows: y[rows])
    assert np.mean(learner.predict(X) != y) < 0.001


@pytest.mark.parametrize(
    "label_points", [lambda X: np.zeros(len(X)), lambda X: np.sin(1e6 * X.sum(axis=1)) > 0]
)
@pytest.mark.parametrize("budget", [1, 2, 7, 150])
def test_constant_labels_and_pure_noise_give_finite_results(label_points, budget):
    learner = run_to_completion(ActiveLearner(SQUARE, budget), label_points)
    assert learner.labels_used == budget
    assert np.isfinite([learner.result.risk, *np.ravel(learner.band(GRID))]).all()


def test_duplicate_rows_are_rarely_queried():
    rng = np.random.default_rng(0)
    X = rng.random((2000, 2)).repeat(np.minimum(rng.zipf(1.5, 2000), 100), axis=0)
    learner = run_to_completion(PoolLearner(X, 80), lambda rows: ARC.eta(X[rows]) > 0)
    assert len(np.unique(X[learner.history[0]], axis=0)) >= 72


def test_a_pool_of_two_distinct_rows():
    X = np.arange(400)[:, None] % 2
    learner = run_to_completion(PoolLearner(X, 60), lambda rows: rows % 2)
    assert learner.predict([[0], [1]]).tolist() == [0, 1]


def test_loaded_run_with_a_patch_resumes_exactly(tmp_path):
    def label_points(X):
        return (X[:, 0] < 0.4) | (np.linalg.norm(X - 0.8, axis=1) < 0.06)

    uninterrupted = run_to_completion(ActiveLearner(SQUARE, 600), label_points)
    assert any(len(record.estimate.functions[0].prior.patches) for record in uninterrupted.rounds)
    interrupted = ActiveLearner(SQUARE, 600)
    while interrupted.labels_used < 400:
        X = interrupted.ask(37)
        interrupted.tell(X, label_points(X))
    interrupted.save(tmp_path / "run.json")
    loaded = run_to_completion(ActiveLearner.load(tmp_path / "run.json"), label_points)
    assert np.array_equal(
        loaded.band(GRID), run_to_completion(interrupted, label_points).band(GRID)
    )


def test_a_budget_above_the_limit_of_the_method_is_refused():
    with pytest.raises(ValueError, match=r"method='multiscale'.* to 1,000,000, not 1000001"):
        ActiveLearner(SQUARE, 10**6 + 1)
    with pytest.raises(ValueError, match="1,000,000, not 1000001"):
        ActiveLearner(SQUARE, 10**6).loop.extend(1)
    with pytest.raises(ValueError, match="at most 1,000,000, not 1,000,001"):
        rate_study(methods=["multiscale"], budgets=[100, 10**6 + 1])
    assert ActiveLearner(SQUARE, 10**6 + 1, method="plugin").budget == 10**6 + 1
