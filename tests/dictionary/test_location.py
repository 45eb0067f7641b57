import numpy as np
import pytest

from explorer.dictionary import KERNELS, LocationFamily, solve_mixture

STEP = 1e-4
LINE = np.arange(-4, 5, STEP) + STEP / 2
TORUS = np.arange(0, 1, STEP) + STEP / 2


@pytest.mark.parametrize("name", KERNELS)
def test_kernel_is_density_that_vanishes_beyond_support_radius(name):
    kernel = KERNELS[name]
    x = np.arange(-40, 40, 1e-3) + 5e-4
    assert kernel.pdf(x).sum() * 1e-3 == pytest.approx(1)
    assert kernel.pdf(x[abs(x) > kernel.support_radius]).max() < 1e-15


@pytest.mark.parametrize("kernel", KERNELS)
@pytest.mark.parametrize("periodic", [False, True])
def test_atoms_are_densities_with_closed_form_gram(kernel, periodic):
    if periodic:
        family, x = LocationFamily.torus(0.3, kernel, size=5), TORUS
    else:
        family, x = LocationFamily.line([0.05, 0.2], kernel=kernel, size=5), LINE
    values = family.values(x)
    assert np.allclose(values.sum(axis=0) * STEP, 1, atol=1e-6)
    assert np.allclose(values.T @ values * STEP, family.gram, atol=1e-5)
    assert family.base.sum() == pytest.approx(1)


def test_torus_gram_spectrum_is_squared_fourier_transform():
    family = LocationFamily.torus(0.05, size=64)
    expected = np.exp(-((2 * np.pi * 0.05 * np.arange(10)) ** 2))
    assert np.allclose(np.fft.rfft(family.gram[0]).real[:10] / 64, expected)


@pytest.mark.parametrize("family", [LocationFamily.line(0.05), LocationFamily.torus(0.05)])
def test_binned_means_match_exact_means_with_outlier(family):
    rng = np.random.default_rng(0)
    x, weights = np.r_[rng.normal(0.5, 0.3, 5000), 1e12], rng.random(5001)
    exact = weights @ family.values(x) / weights.sum()
    assert np.allclose(family.means(x, weights), exact, atol=2e-4)


def test_family_works_as_regression_dictionary():
    family = LocationFamily.torus(0.1, "triangle", size=8)
    weights, x = np.array([0.3, 0, 0, 0.7, 0, 0, 0, 0]), TORUS[::100]
    dictionary = family.at(x)
    fit = solve_mixture(dictionary, family.mix(weights, x), penalty=0)
    assert np.allclose(fit.weights, weights, atol=1e-6)
    assert np.allclose(dictionary.at([1.25]).columns(), family.values([0.25]))


@pytest.mark.parametrize(
    ("options", "message"),
    [({"scale": 0}, "positive"), ({"scale": 1e-9}, "4000"), ({"scale": 1, "kernel": "?"}, "box")],
)
def test_line_rejects_invalid_input(options, message):
    with pytest.raises(ValueError, match=message):
        LocationFamily.line(**options)
