import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from explorer.dictionary import solve_quadratic
from explorer.dictionary.discrete_distribution import DiscreteDistribution
from explorer.dictionary.losses import get_loss
from explorer.dictionary.spikes import SparseProblem
from explorer.theory.oracle import approximation, density_oracle, random_error
from tests.support.oracle import make_random_comparison

seeds, log_penalties = st.integers(0, 2**32 - 1), st.floats(-3, 1)
SOLVER_ERROR = 1e-9  # a first-order condition's residual is about the root of the duality gap


@given(seeds, log_penalties)
def test_theorem_3_5_1_for_the_squared_loss(seed, log_penalty):
    result = make_random_comparison(seed, log_penalty, "squared")
    assert result.optimality.left == pytest.approx(result.optimality.right, abs=SOLVER_ERROR)
    for left, right in (result.risk_bound, result.distance_bound):
        assert left <= right + 1e-9
    thesis_bound = max(result.oracle_risk, (result.alignment * result.penalty) ** 2)
    assert result.distance_bound.left <= 9 / 4 * thesis_bound


@given(seeds, log_penalties, st.sampled_from(["logit", "exponential"]))
def test_theorem_3_5_1_for_the_margin_losses(seed, log_penalty, loss):
    result = make_random_comparison(seed, log_penalty, loss)
    assert result.optimality.left <= result.optimality.right + SOLVER_ERROR
    assert result.risk_bound.left <= result.risk_bound.right + 1e-9


def test_risk_bound_is_tight():
    population = DiscreteDistribution(np.eye(2), [0.8, 0.2])
    result = approximation(population, population.mean, population.solve(1e-3))
    assert result.risk_bound.left / result.risk_bound.right == pytest.approx(1, abs=0.01)


@pytest.mark.parametrize(
    ("loss", "curvature"),
    [("squared", 1), ("exponential", 0.5 / np.e), ("logit", np.e / (1 + np.e) ** 2 / np.log(4))],
)
def test_curvature_on_atoms_bounded_by_one(loss, curvature):
    problem = SparseProblem(loss=loss)
    result = approximation(problem.population, problem.truth, problem.population.solve(1))
    assert result.curvature == pytest.approx(curvature)


@pytest.mark.parametrize("loss", ["logit", "exponential"])
def test_curvature_bounds_the_excess_risk_only_for_a_bayes_score_within_one(loss):
    scores = np.linspace(-1, 1, 9)

    def compute_ratios(optimum):
        population = DiscreteDistribution(
            [scores], get_loss(loss).compute_mean(np.array([optimum])), loss=loss
        )
        curvature = approximation(population, population.base, population.solve(1)).curvature
        return (
            np.array([population.excess_risk(w) for w in np.eye(9)])
            / curvature
            / (scores - optimum) ** 2
        )

    assert compute_ratios(0.9).min() >= 1 > compute_ratios(5).min()


def test_errors_trade_off_in_the_penalty_and_random_error_decreases_with_n():
    problem = SparseProblem()
    population = problem.population

    def compute_errors(n, penalty):
        fit = population.solve(penalty)
        empirical = problem.sample(n, seed=0).solve(penalty)
        return population.excess_risk(fit.weights), random_error(
            population, fit, empirical
        ).distance

    (bias, noise), (large_bias, small_noise) = compute_errors(300, 1e-4), compute_errors(300, 1e-1)
    assert bias < large_bias / 100 and small_noise < noise / 3
    assert compute_errors(100_000, 1e-4)[1] < noise / 30


@given(seeds)
def test_theorem_3_6_1(seed):
    rng = np.random.default_rng(seed)
    atoms, density = rng.dirichlet(np.ones(15), 8).T, rng.dirichlet(np.ones(15))
    gram, sample_means = atoms.T @ atoms, rng.multinomial(50, density) / 50 @ atoms
    estimate = solve_quadratic(gram, sample_means, 0.0).weights
    oracle, w = np.r_[rng.dirichlet(np.ones(3)), np.zeros(5)], np.r_[1, 1, 1, rng.uniform(-1, 1, 5)]
    result = density_oracle(gram, density @ atoms, sample_means, estimate, oracle, w)
    fitted, optimum = atoms @ estimate, atoms @ oracle
    squares = [
        np.sum(difference**2)
        for difference in (fitted - density, optimum - density, fitted - optimum)
    ]
    assert result.risk_bound.left == pytest.approx(squares[0] - squares[1] + squares[2])
    for left, right in result:
        assert left <= right + 1e-8


def test_oracle_with_a_zero_weight_raises_value_error():
    population = DiscreteDistribution(np.eye(2), [1, 0])
    with pytest.raises(ValueError, match="positive"):
        approximation(population, [1, 0], population.solve(0.1))
