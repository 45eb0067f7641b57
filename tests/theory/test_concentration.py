import math

import numpy as np
import pytest
from scipy import stats

from explorer import theory
from explorer.active.domains import Box
from explorer.active.polynomials import Basis
from explorer.active.projection import project
from explorer.problems import Marginal
from explorer.problems.dyadic import DyadicCells, encode_cells
from explorer.theory import FUNCTION_CLASSES, VARIABLES, FunctionClass
from tests.support.concentration import compute_bound_ratios


def test_no_bound_with_explicit_constants_is_exceeded():
    ratios = compute_bound_ratios(sample_sizes=(5, 200), repetitions=2000)
    assert len(ratios) == 10
    assert {name for name, values in ratios.items() if max(values) > 1} == set()


def test_bernstein_tail_bounds_the_binomial_tail_and_inverts_the_deviation():
    n, probability = 200, 0.02
    constants = {"variance": n * probability * (1 - probability), "bound": 1 - probability}
    excess = np.arange(1, 30)
    exact = stats.binom.sf(n * probability + excess - 1, n, probability)
    assert np.all(exact <= theory.bernstein_tail(excess, **constants))
    t = np.array([0.5, 3, 20])
    np.testing.assert_allclose(
        theory.bernstein_tail(theory.bernstein_deviation(t, **constants), **constants), np.exp(-t)
    )


def test_the_subexponential_threshold_inverts_its_tail_in_both_regimes():
    t, constants = np.array([0.5, 3, 200]), {"n": 30, "norm": 2, "constant": 0.4}
    deviations = theory.subexponential_deviation(t, **constants)
    np.testing.assert_allclose(theory.subexponential_tail(deviations, **constants), np.exp(-t))


def test_orlicz_tail_bounds_the_gaussian_tail():
    thresholds, gaussian = np.linspace(0, 6, 13), VARIABLES["Gaussian"]
    np.testing.assert_allclose(
        gaussian.compute_tail(thresholds), 2 * stats.norm.sf(thresholds), rtol=1e-3
    )
    assert np.all(
        gaussian.compute_tail(thresholds)
        <= theory.orlicz_tail(thresholds, gaussian.orlicz_norm(2), 2)
    )


@pytest.mark.parametrize("scale", [1e-200, 1, 1e200])
def test_orlicz_norm_is_scale_equivariant(scale):
    norm = theory.orlicz_norm([0, scale, 9 * scale], order=2, weights=[1 - 1e-9, 1e-9, 0])
    assert norm / scale == pytest.approx(math.log(1 + 1e9) ** -0.5)


def test_thresholds_match_closed_form_values():
    constants = {"t": 2, "n": 100, "mean": 0.1, "variance": 0.05, "bound": 1}
    assert theory.bousquet_threshold(**constants) == pytest.approx(0.1 + 0.1 + 2 / 300)
    assert theory.klein_rio_threshold(**constants) == pytest.approx(0.1 - 0.1 - 2 / 100)
    assert theory.adamczak_thresholds(4, 100, 0.1, 1, 5, constant=2) == pytest.approx((-0.35, 1))


def test_subexponential_bound_fails_for_a_large_constant():
    variable, n = VARIABLES["Laplace"], 100
    simulated = theory.exceedance(np.abs(variable.sums(n, 20_000, seed=0)), 30)
    valid_bound, invalid_bound = (
        theory.subexponential_tail(30, n, variable.orlicz_norm(1), c) for c in (0.5, 4)
    )
    assert invalid_bound < simulated < valid_bound


@pytest.mark.parametrize(
    ("name", "order", "norm"),
    [
        ("Fair signs", 1, 1 / math.log(2)),
        ("Fair signs", 2, 1 / math.sqrt(math.log(2))),
        ("Gaussian", 2, math.sqrt(8 / 3)),
        ("Laplace", 1, 2),
        ("Laplace", 2, math.inf),
    ],
)
def test_orlicz_norms_match_closed_form_values(name, order, norm):
    assert VARIABLES[name].orlicz_norm(order) == pytest.approx(norm, rel=1e-4)


def test_orlicz_norms_satisfy_the_identities_of_section_1_2():
    values = np.random.default_rng(0).normal(size=500)
    psi_1, psi_2 = theory.orlicz_norm(values, 1), theory.orlicz_norm(values, 2)
    assert theory.orlicz_norm(values**2, 1) == pytest.approx(psi_2**2)  # (1.2.2)
    assert psi_1 <= psi_2 / math.sqrt(math.log(2))  # (1.2.1)


@pytest.mark.parametrize("name", VARIABLES)
def test_sums_have_zero_mean_and_the_declared_variance(name):
    sums = VARIABLES[name].sums(50, 40_000, seed=0) / math.sqrt(50 * VARIABLES[name].variance)
    assert (sums.mean(), sums.var()) == pytest.approx((0, 1), abs=0.04)


def test_half_line_suprema_approximate_the_kolmogorov_statistic():
    half_lines = FunctionClass(np.tri(400))
    suprema = theory.empirical_suprema(half_lines, 50, 2000, seed=0)
    assert suprema.mean() == pytest.approx(stats.kstwo.mean(50), rel=0.03)


def test_multiplier_suprema_match_direct_simulation():
    functions, rng = FUNCTION_CLASSES["Cosines"], np.random.default_rng(0)
    noise, cell_indices = rng.laplace(size=(4000, 20)), rng.integers(24, size=(4000, 20))
    direct = np.abs((functions.values[:, cell_indices] * noise).mean(axis=2)).max(axis=0)
    assert stats.ks_2samp(direct, theory.multiplier_suprema(functions, 20, 4000, 1)).pvalue > 0.01
    _, norm = theory.multiplier_constants(functions, 20)
    envelope = np.abs(noise).max(axis=1) * np.abs(functions.values).max()
    assert norm == pytest.approx(theory.orlicz_norm(envelope), rel=0.02)


def test_contraction_fails_for_a_lipschitz_constant_above_one():
    inequalities = theory.rademacher_inequalities(
        FUNCTION_CLASSES["Cosines"], 50, 500, 0, lambda f: 3 * f
    )
    assert [inequality.name for inequality in inequalities if not inequality.holds] == [
        "Contraction"
    ]


def test_entropy_integral_of_two_functions_matches_closed_form():
    _, radii = theory.dudley_bound(FunctionClass(np.ones((1, 4))), 10, 10, seed=0)
    assert theory.entropy_integral(radii) == pytest.approx(2 * math.sqrt(math.log(2)))


@pytest.mark.parametrize("degree", [0, 2])
def test_supnorm_threshold_bounds_the_projection_estimator(degree):
    rng = np.random.default_rng(0)
    cells, grid = DyadicCells.make_grid(1, 2), np.linspace(0, 1, 201)[:, None]
    errors = []
    for _ in range(200):
        points, labels = rng.random((400, 1)), rng.choice([-1.0, 1.0], 400)
        fit = project(cells, Basis(1, degree), points, labels, Box(Marginal.uniform(1)))
        errors.append(np.abs(fit.function.evaluate(encode_cells(grid, 2), grid)).max())
    threshold = theory.supnorm_threshold(2, 400, 4, degree)
    assert theory.exceedance(np.array(errors), threshold) <= math.exp(-2)
    assert threshold < 4 * np.mean(errors)


@pytest.mark.parametrize(
    "call",
    [
        lambda: theory.bernstein_tail(-1, 1, 1),
        lambda: theory.bernstein_deviation(1, 1, math.inf),
        lambda: theory.bousquet_threshold(1, 0, 1, 1, 1),
        lambda: theory.orlicz_norm([]),
        lambda: theory.supnorm_errors([2], 10, 10, 0),
        lambda: FunctionClass(np.ones(3)),
        lambda: theory.orlicz_norm([1, 2], weights=[1, -1]),
        lambda: theory.exceedance([], 1),
        lambda: theory.function_class("Sign patterns", size=40),
    ],
)
def test_invalid_arguments_raise_value_error(call):
    with pytest.raises(ValueError):
        call()
