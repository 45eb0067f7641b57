import numpy as np
import pytest

from explorer.active.cover import regular_cover
from explorer.active.domains import Box
from explorer.active.passive import fit_passive_plugin, fit_wavelet_threshold
from explorer.active.polynomials import Basis, PiecewisePolynomial, convert_to_local
from explorer.active.projection import ladder, project
from explorer.active.selection import lepski
from explorer.problems import BENCHMARKS, MARGINALS, Marginal
from explorer.problems.dyadic import DyadicCells


def make_gauss_grid(dimension, count=4):
    """Nodes and weights on the unit cube, exact up to degree 2·count − 1 in each variable."""
    nodes, weights = np.polynomial.legendre.leggauss(count)
    index = np.indices([count] * dimension).reshape(dimension, -1).T
    return (nodes[index] + 1) / 2, (weights[index] / 2).prod(axis=1)


def make_polynomial(dimension, degree, seed):
    slopes = np.random.default_rng(seed).normal(size=(dimension, 3))
    return lambda x: ((x @ slopes - 0.3) ** degree).sum(axis=1)


@pytest.mark.parametrize("dimension", range(1, 7))
@pytest.mark.parametrize("degree", range(4))
def test_the_basis_is_orthonormal(dimension, degree):
    nodes, weights = make_gauss_grid(dimension)
    values = Basis(dimension, degree)(nodes)
    assert (values * weights) @ values.T == pytest.approx(np.eye(len(values)), abs=1e-12)


@pytest.mark.parametrize("name", ["tilted", "clustered"])
def test_the_gram_matrix_is_that_of_the_marginal(name):
    marginal, basis, cells = MARGINALS[name](2), Basis(2, 2), DyadicCells.make_grid(2, 1)
    nodes, weights = make_gauss_grid(2)
    points = (marginal.corners[:, None] + marginal.sides[:, None, None] * nodes).reshape(-1, 2)
    masses, cell = np.outer(marginal.masses, weights).ravel(), cells.find_points(points)
    values = basis(convert_to_local(cells, cell, points))
    for index, gram in enumerate(Box(marginal).compute_gram(cells, basis)):
        fractions = masses * (cell == index) / masses[cell == index].sum()
        assert gram == pytest.approx((values * fractions) @ values.T)


@pytest.mark.parametrize("dimension", [1, 2, 3, 6])
@pytest.mark.parametrize("degree", range(4))
def test_least_squares_recovers_polynomials_exactly(dimension, degree):
    points, test_points = np.random.default_rng(0).random((2, 1500, dimension))
    truth = make_polynomial(dimension, degree, 1)
    cells = DyadicCells.make_grid(dimension, int(dimension < 6))
    fit = project(cells, Basis(dimension, degree), points, truth(points))
    assert fit.function.evaluate(cells.find_points(test_points), test_points) == pytest.approx(
        truth(test_points), abs=1e-8
    )


@pytest.mark.parametrize("name", MARGINALS)
@pytest.mark.parametrize("degree", range(4))
def test_a_box_recovers_polynomials_from_quadrature_nodes(name, degree):
    marginal = MARGINALS[name](1)
    truth = make_polynomial(1, degree, 2)
    cells = DyadicCells.make_grid(1, 1)
    points = marginal.get_nodes(2**16)
    fit = project(cells, Basis(1, degree), points, truth(points), Box(marginal))
    assert fit.function.evaluate(cells.find_points(points), points) == pytest.approx(
        truth(points), abs=5e-3
    )


def test_repeated_rows_lower_the_degree():
    points = np.repeat([[0.1], [0.3]], 20, axis=0)
    fit = project(DyadicCells.make_grid(1), Basis(1, 3), points, 2 * points[:, 0])
    assert fit.coefficient_counts.tolist() == [2]
    assert fit.function.evaluate(np.array([0]), np.array([[0.9]])) == pytest.approx(1.8)


@pytest.mark.parametrize("level", [0, 2, 4])
def test_lepski_finds_the_level_of_a_step_function(level):
    rng = np.random.default_rng(level)
    points = rng.random((8000, 1))
    eta = 0.7 * (-1) ** np.floor(points[:, 0] * 2**level)
    labels = np.where(rng.uniform(-1, 1, len(eta)) < eta, 1, -1)
    box = Box(Marginal.uniform(1))
    fits = list(ladder(box, DyadicCells.make_grid(1), Basis(1, 0), points, labels, 1 / 8))
    assert lepski(fits, points, 1.6).chosen == level


@pytest.mark.parametrize("degree", range(4))
def test_the_cover_contains_every_point_where_the_band_crosses(degree):
    rng, cells, basis = np.random.default_rng(degree), DyadicCells.make_grid(2, 2), Basis(2, degree)
    function = PiecewisePolynomial(cells, basis, rng.normal(0, 0.3, (16, len(basis))))
    widths, points = np.full(16, 0.1), rng.random((20_000, 2))
    cover = regular_cover(Box(Marginal.uniform(2)), function, widths, 0, 2, 6, max_mass_ratio=1.05)
    crossing = np.abs(function.evaluate(cells.find_points(points), points)) <= 0.1
    covered = cover.find_points(points) >= 0
    assert covered[crossing].all()
    assert 0 < covered.mean() < crossing.mean() + 0.25


def test_passive_baselines_are_consistent():
    problem = BENCHMARKS["crossings"]
    sample = problem.sample(50_000, 0)
    for eta in fit_passive_plugin(Box(problem.marginal), *sample), fit_wavelet_threshold(*sample):
        assert problem.excess_risk(eta) < 1e-3
