import numpy as np
import pytest

from explorer.active import ActiveLearner
from explorer.active.band import compute_band, get_band_level
from explorer.active.constants import CalibratedConstants
from explorer.active.method import MethodConfig
from explorer.problems import BENCHMARKS, SPIKE, Marginal, Problem, weierstrass
from explorer.problems.dyadic import EncodedPoints, encode_cells
from explorer.studies.simulation import final_risk
from tests.support.plugin import PROBLEM_KINDS, generate_holder_problem, is_eta_covered, run_plugin


def make_waves(seed, smoothness=1, dimension=1):
    return weierstrass(smoothness, 1, Marginal.uniform(dimension), seed).problem


def count_covered_runs(problems, budget, **options):
    return sum(
        is_eta_covered(problem, run_plugin(problem, budget, seed, degree=seed % 4, **options))
        for seed, problem in enumerate(problems)
    )


def test_band_contains_eta_everywhere_after_every_round():
    problems = [
        generate_holder_problem(kind, dimension, seed)
        for kind in PROBLEM_KINDS
        for seed, dimension in enumerate([1, 1, 1, 2, 3], 500)
    ]
    assert count_covered_runs(problems, 20_000) >= 0.95 * len(problems)


def test_coverage_fails_for_a_narrow_band_and_for_a_hidden_spike():
    assert count_covered_runs(map(make_waves, range(6)), 10_000, band_scale=0.15) <= 1
    assert count_covered_runs([SPIKE] * 6, 10_000) <= 1


@pytest.mark.parametrize("dimension", [1, 2, 3])
def test_band_contains_a_monotone_step_without_bias_terms(dimension):
    rng = np.random.default_rng(dimension)
    problem = Problem(
        "step", lambda x: 0.8 * np.sign(x.mean(axis=1) - 0.43), Marginal.uniform(dimension)
    )
    points = rng.random((200_000, dimension)) ** 1.3
    constants = CalibratedConstants(jump_weight=1e-9, min_regularity=9)
    encoded, config = EncodedPoints.encode(points, 12), MethodConfig(10**6, 0.5, 0.05)
    limits = compute_band(encoded, problem.label(points, rng), config, constants)
    nodes, eta = problem.quadrature()
    lower, upper = limits[:, encode_cells(nodes, get_band_level(*points.shape))]
    assert ((lower <= eta) & (eta <= upper)).all()
    assert np.mean((lower > 0) | (upper < 0)) > 0.1


@pytest.mark.parametrize("level", [0.5, 0.7])
def test_band_is_nested_and_excludes_the_level_outside_the_active_set(level):
    problem = make_waves(0)
    points = problem.quadrature(2**12)[0]
    rounds = run_plugin(problem, 20_000, 0, level=level).rounds
    previous_lower, previous_upper = 0, 1
    for record in rounds:
        lower, upper = record.estimate.band(points)
        probability = record.estimate.probability(points)
        assert ((previous_lower <= lower) & (upper <= previous_upper)).all()
        assert ((lower <= probability) & (probability <= upper)).all()
        assert ((lower > level) | (upper < level))[~record.estimate.active(points)].all()
        previous_lower, previous_upper = lower, upper
    assert rounds[-1].estimate.active_mass < 0.6 * rounds[0].estimate.active_mass
    assert rounds[-1].estimate.band_width < 0.6 * rounds[0].estimate.band_width


@pytest.mark.parametrize(
    "options",
    [
        {"alpha": 1e-6},
        {"band_scale": 1.5},
        {"min_regularity": 0.5},
        {"noise_weight": 1},
        {"jump_weight": 2},
    ],
    ids=str,
)
def test_option_widens_the_band(options):
    default, wide = (
        run_plugin(make_waves(0), 20_000, 0, **keywords).rounds[0].estimate.band_width
        for keywords in ({}, options)
    )
    assert wide > 1.05 * default


@pytest.mark.parametrize(
    "options",
    [
        {"pilot_exponent": 0.5},
        {"labels_per_coefficient": 200},
        {"lepski": 0.1},
        {"charge": 6},
        {"cover": 3},
        {"growth": 3},
    ],
    ids=str,
)
def test_option_changes_the_queries(options):
    default, changed = (
        run_plugin(make_waves(0), 10_000, 0, **keywords).history[0] for keywords in ({}, options)
    )
    assert not np.array_equal(default, changed)


def test_weighted_allocation_concentrates_labels_and_uniform_does_not():
    problem = BENCHMARKS["wave"]
    points, eta = problem.quadrature()
    ratios = {}
    for allocation in "weighted", "uniform":
        *_, previous, last = run_plugin(problem, 20_000, 0, allocation=allocation).rounds
        expected = np.mean(np.abs(eta[previous.estimate.active(points)]) < 0.2)
        ratios[allocation] = np.mean(np.abs(problem.eta(last.points)) < 0.2) / expected
    assert ratios["uniform"] == pytest.approx(1, abs=0.1)
    assert ratios["weighted"] > 3


def test_unknown_allocation_is_rejected():
    with pytest.raises(ValueError, match="allocation must be"):
        ActiveLearner([(0, 1)], 100, method="plugin", allocation="even")


def test_risk_falls_with_smoothness_and_rises_with_dimension():
    def measure_risk(seed_count, **settings):
        problems = [make_waves(seed, **settings) for seed in range(seed_count)]
        return np.mean([final_risk(p, "plugin", 10_000, seed) for seed, p in enumerate(problems)])

    by_smoothness = [measure_risk(12, smoothness=beta) for beta in (0.3, 0.5, 1, 2)]
    by_dimension = [measure_risk(3, dimension=dimension) for dimension in (1, 2, 3, 6)]
    assert (np.diff(by_smoothness) < 0).all()
    assert (np.diff(by_dimension) > 0).all()


@pytest.mark.parametrize("dimension", [1, 2, 3])
def test_risk_estimate_is_within_a_factor_of_the_mean_true_risk(dimension):
    problems = [make_waves(seed, dimension=dimension) for seed in range(6)]
    learners = [run_plugin(problem, 5000, seed) for seed, problem in enumerate(problems)]
    risks = [p.excess_risk(run.predict) for p, run in zip(problems, learners, strict=True)]
    assert 0.25 < np.mean(risks) / np.mean([run.result.risk for run in learners]) < 1.5
