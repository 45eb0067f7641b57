import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import logsumexp, rel_entr, softmax

from explorer.dictionary import (
    LOSSES,
    ConvergenceError,
    Matrix,
    Parametric,
    Union,
    mixture_path,
    refine,
    solve_mixture,
    solve_quadratic,
)
from explorer.dictionary.discrete_distribution import DiscreteDistribution
from explorer.dictionary.solvers.risks import EmpiricalRisk
from explorer.dictionary.solvers.solve import minimize_along_path
from tests.support.mixtures import (
    FAMILIES,
    make_empirical_risk,
    make_mixture_problem,
    make_quadratic_risk,
    solve_with_cvxpy,
    solve_with_nnls,
)

PENALTIES = [10, 1e-2, 1e-4, 1e-6, 1e-8, 0]
CVXPY_OPTIONS = {
    "solver": "CLARABEL",
    "tol_gap_abs": 1e-10,
    "tol_gap_rel": 1e-10,
    "tol_feas": 1e-10,
}


def compute_gap(values, y, weights, penalty, loss="squared"):
    """Return the duality gap, computed from `weights` independently of the solver."""
    score = values @ weights
    derivatives = {
        "squared": lambda: 2 * (score - y),
        "logit": lambda: -y * (1 - np.tanh(y * score / 2)) / (2 * np.log(2)),
        "exponential": lambda: -y * np.exp(-y * score),
    }
    gradient = derivatives[loss]() @ values / len(y)
    gradient -= gradient.min()
    if not penalty:
        return gradient @ weights
    entropy = rel_entr(weights, 1 / len(weights)).sum()
    return gradient @ weights + penalty * (
        entropy + logsumexp(-gradient / penalty, b=1 / len(weights))
    )


@pytest.mark.parametrize("loss", LOSSES)
@pytest.mark.parametrize("penalty", [1, 1e-2, 1e-4, 0])
@pytest.mark.parametrize("family", ["stumps", "chain"])
def test_solution_matches_cvxpy(loss, penalty, family):
    values, y = make_mixture_problem(family, 80, 30, loss)
    rng = np.random.default_rng(1)
    masses, base = rng.dirichlet(np.full(80, 3)), rng.dirichlet(np.full(30, 3))
    fit = solve_mixture(values, y, penalty, loss, sample_weight=7 * masses, base=base)
    risk = make_empirical_risk(values, y, loss, masses)
    expected = solve_with_cvxpy(risk, base, penalty, **CVXPY_OPTIONS).clip(0)
    objective = risk(expected).value + penalty * rel_entr(expected, base).sum()
    assert fit.objective == pytest.approx(objective, abs=1e-7)
    assert fit.risk == pytest.approx(risk(fit.weights).value, abs=1e-12)
    np.testing.assert_allclose(values @ fit.weights, values @ expected, atol=1e-3)


@pytest.mark.parametrize("loss", LOSSES)
@pytest.mark.parametrize("family", FAMILIES)
@pytest.mark.parametrize("shape", [(30, 200), (900, 120)])
def test_reported_gap_matches_recomputed_gap_for_cold_and_warm_starts(loss, family, shape):
    values, y = make_mixture_problem(family, *shape, loss)
    path = mixture_path(values, y, PENALTIES, loss)
    for penalty, warm in zip(PENALTIES, path, strict=True):
        cold = solve_mixture(values, y, penalty, loss)
        for fit in (warm, cold):
            assert fit.weights.min() >= 0
            assert fit.weights.sum() == pytest.approx(1, abs=1e-12)
            assert 0 <= fit.gap <= 1e-9
            gap = compute_gap(values, y, fit.weights, penalty, loss)
            assert gap == pytest.approx(fit.gap, abs=1e-12)
        assert warm.objective == pytest.approx(cold.objective, abs=1e-9)


@given(st.integers(0, 10**6), st.sampled_from(PENALTIES), st.sampled_from(list(LOSSES)))
def test_degenerate_problems_converge(seed, penalty, loss):
    rng = np.random.default_rng(seed)
    row_count, atom_count = rng.choice([1, 2, 20]), rng.choice([1, 2, 60])
    values = rng.integers(-1, 2, (row_count, 5))[:, rng.integers(5, size=atom_count)] * rng.choice(
        [1, 8.0]
    )
    y = rng.choice([-1.0, 1.0], row_count)
    fit = solve_mixture(values, y, penalty, loss)
    assert compute_gap(values, y, fit.weights, penalty, loss) < 1.01e-9


def test_linear_risk_gives_gibbs_weights():
    linear, base = np.array([0.3, -1, 0.2, 5]), np.array([0.2, 0.5, 0.3, 0])
    fit = solve_quadratic(np.zeros((4, 4)), linear, 0.1, base)
    expected = softmax(2 * linear[:3] / 0.1 + np.log(base[:3]))
    np.testing.assert_allclose(fit.weights, [*expected, 0], atol=1e-6)
    assert fit.weights[3] == 0


def test_unpenalized_orthonormal_problem_is_simplex_projection():
    fit = solve_quadratic(np.eye(4), [0.9, 0.5, 0.1, -1], 0)
    np.testing.assert_allclose(fit.weights, [0.7, 0.3, 0, 0], atol=1e-9)


def test_solve_quadratic_matches_cvxpy():
    values, y = make_mixture_problem("bumps", 100, 40)
    fit = solve_quadratic(values.T @ values / 100, y @ values / 100, 1e-2)
    expected = solve_with_cvxpy(
        make_quadratic_risk(values, y), np.full(40, 1 / 40), 1e-2, **CVXPY_OPTIONS
    )
    np.testing.assert_allclose(fit.weights, expected, atol=1e-4)


def test_interpolating_fit_matches_nnls():
    values = np.random.default_rng(0).normal(size=(40, 300))
    y = 0.35 * values[:, :30].sum(axis=1) / 30**0.5
    fit = solve_mixture(values, y, 0)
    np.testing.assert_allclose(values @ fit.weights, values @ solve_with_nnls(values, y), atol=1e-4)


@pytest.mark.parametrize("loss", ["logit", "exponential"])
def test_population_problem_equals_weighted_problem_with_both_labels(loss):
    values, signal = make_mixture_problem("chain", 40, 20)
    mean = np.tanh(signal)
    expanded_fit = solve_mixture(
        np.vstack([values, values]),
        np.repeat([1, -1], 40),
        1e-2,
        loss,
        sample_weight=np.r_[1 + mean, 1 - mean],
    )
    population = DiscreteDistribution(values, mean, loss=loss).solve(1e-2)
    assert population.objective == pytest.approx(expanded_fit.objective, abs=1e-9)
    np.testing.assert_allclose(population.weights, expanded_fit.weights, atol=1e-3)


@pytest.mark.parametrize(("unit", "shift"), [(1e-6, 0), (1e6, 0), (1e-30, 0), (1, 1e4)])
@pytest.mark.parametrize("penalty", [1e-3, 0])
@pytest.mark.parametrize("row_count", [60, 1000])
def test_solution_is_invariant_to_scale_and_shift(unit, shift, penalty, row_count):
    values, y = make_mixture_problem("chain", row_count, 100)
    transformed_fit = solve_mixture(unit * values + shift, unit * y + shift, penalty * unit**2)
    assert compute_gap(values, y, transformed_fit.weights, penalty) < 1e-5


@pytest.mark.parametrize("penalty", [1e-2, 0])
def test_exponential_loss_converges_with_large_scores(penalty):
    rng = np.random.default_rng(2)
    values, y = rng.standard_cauchy((200, 150)), rng.choice([-1.0, 1.0], 200)
    fit = solve_mixture(values, y, penalty, "exponential")
    assert compute_gap(values, y, fit.weights, penalty, "exponential") < 1e-8
    with pytest.raises(ConvergenceError):  # the loss overflows
        solve_mixture(1e4 * values, y, penalty, "exponential", max_steps=20)


def test_path_preserves_order_and_takes_fewer_steps():
    values, y = make_mixture_problem("stumps", 100, 200)
    penalties = np.random.default_rng(0).permutation(np.geomspace(1e-6, 1, 25))
    path = mixture_path(values, y, penalties)
    assert [fit.penalty for fit in path] == list(penalties)
    cold_steps = sum(solve_mixture(values, y, penalty).steps for penalty in penalties)
    assert sum(fit.steps for fit in path) < 0.7 * cold_steps
    assert solve_mixture(values, y, penalties[0], start=path[0]).steps == 0


def test_sparse_warm_start_converges_to_dense_solution():
    values, y = make_mixture_problem("bumps", 100, 50)
    fit = solve_mixture(values, y, 1.0, start=solve_mixture(values, y, 0))
    assert compute_gap(values, y, fit.weights, 1.0) < 1.01e-9


@pytest.mark.parametrize("penalty", [1e-5, 0])
@pytest.mark.parametrize("row_count", [100, 1000])
def test_convergence_error_holds_last_iterate(penalty, row_count):
    values, y = make_mixture_problem("stumps", row_count, 200)
    with pytest.raises(ConvergenceError, match="duality gap is still") as error_info:
        solve_mixture(values, y, penalty, max_steps=2)
    last_iterate = error_info.value.mixture
    assert last_iterate.gap == pytest.approx(compute_gap(values, y, last_iterate.weights, penalty))


@pytest.mark.parametrize(
    ("overrides", "message"),
    [
        ({"y": [1, 2, 3]}, "3 entries"),
        ({"y": [np.nan, 1]}, "NaN"),
        ({"y": ["a", "b"]}, "y must be an array of numbers"),
        ({"y": [0, 1], "loss": "logit"}, "2·y − 1"),
        ({"dictionary": [1, 2]}, "2 axes"),
        ({"loss": "hinge"}, "loss must be one of"),
        ({"penalty": -1}, "not be negative"),
        ({"sample_weight": [0, 0]}, "not all zero"),
        ({"base": [1, 1, 1]}, "base has 3"),
    ],
)
def test_solve_mixture_rejects_invalid_input(overrides, message):
    with pytest.raises(ValueError, match=message):
        solve_mixture(**{"dictionary": np.eye(2), "y": [1, -1]} | overrides)


@pytest.mark.parametrize("loss", ["logit", "exponential"])
@pytest.mark.parametrize("penalty", [1e-2, 1e-6, 0])
def test_classification_losses_converge_with_scores_of_1e4(loss, penalty):
    values, y = make_mixture_problem("stumps", 200, 60, "logit")
    values = 1e4 * np.c_[values, -values[:, :30], 0 * y]
    fit = solve_mixture(values, y, penalty, loss)
    assert fit.risk < 1  # the risk of the zero atom
    assert compute_gap(values, y, fit.weights, penalty, loss) < 1e-8


def test_vanishing_risk_converges_from_warm_start():
    values, y = make_mixture_problem("bumps", 200, 60)
    start = solve_mixture(values, y)
    fit = solve_mixture(1e3 * (values + 1), np.ones(200), 1e-2, "exponential", start=start)
    np.testing.assert_allclose(fit.weights, fit.base)


def test_overflow_is_reported():
    values, y = make_mixture_problem("models", 50, 10, "logit")
    with pytest.raises(ConvergenceError, match="overflows"):
        solve_mixture(1e5 * values, y, loss="exponential", max_steps=20)
    with pytest.raises(ValueError, match="overflows"):
        solve_mixture(1e170 * values, 1e170 * y)


@pytest.fixture
def forecasts():
    rng = np.random.default_rng(0)
    target = 600 * rng.normal(size=200)
    return target[:, None] + rng.normal(size=(200, 6)) * np.linspace(10, 60, 6), target


@pytest.mark.parametrize("penalty", [0, 1e-3, 10])
@pytest.mark.parametrize("offset", [1e6, 1.7e9, 1e12])
def test_solution_is_invariant_to_common_offset(forecasts, penalty, offset):
    values, y = forecasts
    expected = solve_mixture(values, y, penalty)
    union = Union([Matrix(values[:, :3] + offset), Matrix(values[:, 3:] + offset)])
    for dictionary in (values + offset, union):
        actual = solve_mixture(dictionary, y + offset, penalty)
        assert actual.weights == pytest.approx(expected.weights, abs=1e-5)
        gradient = 2 * (values @ actual.weights - y) @ (values + offset) / len(y)
        assert actual.gradient == pytest.approx(gradient, rel=1e-3)


@pytest.mark.parametrize("penalty", [0, 1e-3])
def test_gram_matrix_dominated_by_rounding_error_raises(forecasts, penalty):
    values, y = (array + 1.7e9 for array in forecasts)
    with pytest.raises(ConvergenceError, match="common offset"):
        solve_quadratic(values.T @ values / 200, y @ values / 200, penalty)


def test_gap_at_rounding_error_of_large_offset_is_not_accepted(forecasts):
    values, y = (array + 1.7e9 for array in forecasts)
    risk = EmpiricalRisk(Matrix(values), y, LOSSES["squared"], np.full(200, 1 / 200))
    with pytest.raises(ConvergenceError, match="duality gap"):
        minimize_along_path(risk, np.full(6, 1 / 6), [1e-3], None)


def test_refinement_is_invariant_to_common_offset():
    x = np.linspace(0, 1, 200)

    def refine_with_offset(offset):
        def build_dictionary(size):
            return Parametric(lambda x, t: offset + np.exp(-np.abs(x - t) / 0.02), x, size)

        return refine(build_dictionary, offset + 0.08 * x, accuracy=1e-2)

    assert refine_with_offset(1e6).dictionary.shape == refine_with_offset(0).dictionary.shape
