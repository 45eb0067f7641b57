import cvxpy as cp
import numpy as np
import pandas as pd
import pytest
from scipy import stats

from explorer.dictionary import KERNELS, LocationFamily, estimate_density, population_density
from explorer.problems.densities import DENSITIES, MARRON_WAND, mixture, sparse_mixture
from tests.support.density import compute_min_kernel_mise


@pytest.mark.parametrize("penalty", [0, 1e-2])
@pytest.mark.parametrize(
    "family", [LocationFamily.line([0.05, 0.2], size=15), LocationFamily.torus(0.1, "laplace", 20)]
)
def test_objective_matches_cvxpy_with_numerical_integration(family, penalty):
    sample = np.random.default_rng(0).beta(2, 5, 200)
    step = 5e-4 if family.periodic else 1e-2  # Laplace atoms have kinks
    x = np.arange(*((0, 1) if family.periodic else (-1.5, 2.5)), step) + step / 2
    weights = cp.Variable(len(family.base), nonneg=True)
    risk = step * cp.sum_squares(family.values(x) @ weights)
    risk -= 2 * family.values(sample).mean(axis=0) @ weights
    divergence = cp.sum(cp.rel_entr(weights, family.base))
    expected = cp.Problem(cp.Minimize(risk + penalty * divergence), [cp.sum(weights) == 1]).solve(
        "CLARABEL"
    )
    fit = estimate_density(family, sample, penalty).mixture
    assert fit.objective == pytest.approx(expected, abs=2e-5)
    assert fit.gap <= 1e-9


@pytest.mark.parametrize("kernel", ["gaussian", "laplace"])
def test_population_density_recovers_mixture_of_atoms(kernel):
    family = LocationFamily.line(0.3, -2, 2, kernel, size=9)
    truth = mixture("", [1, 3], [-1, 0.5], 0.3, {"gaussian": "norm"}.get(kernel, kernel))
    fit = population_density(family, truth)
    assert fit.mixture.weights == pytest.approx([0, 0, 0.25, 0, 0, 0.75, 0, 0, 0], abs=1e-3)
    assert truth.squared_error(fit.pdf) < 1e-6


def test_sample_weight_equals_repeated_points():
    family, sample = LocationFamily.line(0.1), np.array([0.2, 0.5, 0.9])
    weighted = estimate_density(family, sample, 1e-2, sample_weight=[2, 1, 3])
    assert np.allclose(
        weighted.pdf(sample), estimate_density(family, sample.repeat([2, 1, 3]), 1e-2).pdf(sample)
    )


@pytest.mark.parametrize("kernel", KERNELS)
def test_sparse_mixture_is_a_mixture_of_shifted_kernels(kernel):
    truth, x = sparse_mixture(3, 0.2, kernel=kernel), np.linspace(-4, 4, 500)
    atoms = KERNELS[kernel].pdf((x[:, None] - truth.compute_quantiles(0.5)) / 0.2) / 0.2
    assert np.allclose(truth.pdf(x), atoms @ truth.weights)


@pytest.mark.parametrize("truth", DENSITIES.values(), ids=DENSITIES)
def test_known_density_integrates_to_one_and_passes_ks_test(truth):
    _, node_weights, density = truth.quadrature
    assert node_weights @ density == pytest.approx(1, abs=2e-3)
    assert stats.kstest(truth.sample(3000, 0), truth.cdf).pvalue > 1e-3


def test_squared_error_matches_the_closed_form_for_two_normals():
    exact = (1 - np.exp(-1 / 4)) / np.sqrt(np.pi)
    assert DENSITIES["Gaussian"].squared_error(stats.norm(1).pdf) == pytest.approx(exact, rel=1e-4)


def test_marron_wand_kernel_mise_matches_published_values(data):
    published = pd.read_csv(data / "marron_wand_oracle_kde_mise.csv").query("n == 1000")
    errors = [compute_min_kernel_mise(truth, 1000) for truth in MARRON_WAND.values()]
    assert errors == pytest.approx(published["min_mise"].tolist(), rel=1e-3)
