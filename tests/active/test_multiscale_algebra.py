"""The multiscale method's algebra, against quadrature, dense solves and simulation."""

from dataclasses import replace

import numpy as np
import pytest
from scipy.special import ndtr

from explorer.active.multiscale.acquisition import (
    _CovarianceTracker,
    compute_expected_losses,
    sample_stratified,
    screen_candidates,
)
from explorer.active.multiscale.estimate import LatentPosterior
from explorer.active.multiscale.kernels import evaluate_dyadic_rbfs
from explorer.active.multiscale.latent import LatentFunction
from explorer.active.multiscale.link import ProbitLink, compute_normal_pdf, select_amplitude_factor
from explorer.active.multiscale.partition import Partition, encode_z_order
from explorer.active.multiscale.prior import LatentPrior

LINK = ProbitLink(0.5, 0.05, 0.9, 0, 0)
SCORES = np.linspace(-9, 9, 20_001)
WEIGHTS = compute_normal_pdf(SCORES) / compute_normal_pdf(SCORES).sum()


def compute_kernel(prior, left, right):
    layers = prior.evaluate_layers(left, right)
    return prior.compute_covariance(
        layers, prior.evaluate_trend(left), prior.evaluate_trend(right)
    ).astype(float)


def interpolate_latent(function, dimension):
    knots = np.random.default_rng(0).random((400, dimension))
    prior = LatentPrior.make_initial(dimension)
    return LatentFunction(prior, LINK, knots, function(knots), np.full(len(knots), 0.01))


def test_dyadic_kernels_equal_their_closed_form():
    squares, widths = np.geomspace(1e-9, 6, 5000, dtype=np.float32), 0.3 * 0.5 ** np.arange(11)
    expected = np.exp(-0.5 * squares / widths[:, None] ** 2)
    assert np.abs(evaluate_dyadic_rbfs(squares, widths) - expected).max() < 1e-5


@pytest.mark.parametrize("factor", [1, 2])
def test_the_amplitude_factor_is_recovered_with_unknown_asymptotes(factor):
    rng = np.random.default_rng(0)
    f = rng.uniform(-2, 2, 5000)
    positive = rng.random(5000) < 0.1 + 0.8 * ndtr(factor * f)
    assert select_amplitude_factor(0.5, f, 0 * f, positive) == pytest.approx(factor, abs=0.25)


def test_screening_preserves_the_distribution_of_the_losses():
    functions, rng = (interpolate_latent(lambda x: x @ [9, 4] - 6, 2),), np.random.default_rng(0)
    candidates = rng.random((8000, 2))
    posterior = LatentPosterior.from_points(functions, candidates)
    losses = compute_expected_losses(posterior, 2)
    kept, weights = screen_candidates(functions, candidates, posterior, losses, 1000, rng)
    assert len(kept) == 1000
    assert weights @ candidates[kept] == pytest.approx(losses @ candidates, rel=0.05)


@pytest.mark.parametrize("mean, variance", [(0, 1), (0.7, 0.2), (1.5, 6), (-0.3, 0.01)])
def test_a_factor_gives_the_exact_posterior_moments(mean, variance):
    f = mean + np.sqrt(variance) * SCORES
    posterior = WEIGHTS * LINK.compute_probability(f) / (WEIGHTS @ LINK.compute_probability(f))
    precision, slope = LINK.compute_site_factors(
        np.array([mean]), np.array([variance]), np.array([True])
    )
    posterior_variance = 1 / (1 / variance + precision[0])
    assert mean + posterior_variance * slope[0] == pytest.approx(posterior @ f)
    assert posterior_variance == pytest.approx(posterior @ f**2 - (posterior @ f) ** 2)


@pytest.mark.parametrize("level", [0.5, 0.75])
@pytest.mark.parametrize("deviation", [0.05, 1, 30])
@pytest.mark.parametrize("z", [-2, 0.1, 1])
def test_the_regret_is_near_its_integral(level, deviation, z):
    threshold = LINK.invert(level)
    f = threshold + deviation * (z + SCORES)
    exact = WEIGHTS @ (2 * np.abs(LINK.compute_probability(f) - level) * ((f - threshold) * z < 0))
    regret = LINK.compute_regret(threshold + deviation * z, np.array(deviation**2), threshold)
    assert regret == pytest.approx(exact, rel=0.1)


def test_the_asymptotes_are_estimated():
    rng = np.random.default_rng(0)
    f = rng.uniform(-4, 4, 5000)
    link = ProbitLink.fit(0.5, f, 0 * f, rng.random(5000) < 0.1 + 0.87 * ndtr(f))
    assert (link.floor, link.ceiling) == pytest.approx((0.1, 0.97), abs=0.02)


def test_latent_function_equals_the_dense_posterior_before_and_after_release():
    rng = np.random.default_rng(0)
    prior = LatentPrior.make_initial(2).add_patch(np.array([0.3, 0.6]), 0.1, 4.0).add_layers(10**4)
    knots, points = rng.random((40, 2)), rng.random((3000, 2))
    function = LatentFunction(prior, LINK, knots, rng.normal(size=40), rng.uniform(0.5, 2, 40))
    cross = compute_kernel(prior, points, knots)
    solved = np.linalg.solve(compute_kernel(prior, knots, knots) + np.diag(function.noise), cross.T)
    covariance = compute_kernel(prior, points[:300], points[:300]) - cross[:300] @ solved[:, :300]
    mean, variance = function.compute_moments(points)
    assert np.allclose(mean, function.observations @ solved, atol=2e-3)
    assert np.allclose(variance[:300], covariance.diagonal(), atol=2e-3)
    assert np.allclose(function.compute_joint(points[:300])[1], covariance, atol=2e-3)
    function.release_cache()
    assert np.array_equal(function.compute_moments(points), (mean, variance))


def test_newton_steps_converge_to_a_stationary_point():
    rng = np.random.default_rng(0)
    knots = rng.random((60, 2))
    observations = 3 * np.sin(9 * knots[:, 0] + 4 * knots[:, 1]) + rng.normal(size=60)

    def compute_log_posterior(prior):
        matrix = compute_kernel(prior, knots, knots) + np.eye(60)
        offset = prior.parameters - prior.hyperprior.mean
        misfit = observations @ np.linalg.solve(matrix, observations) + np.linalg.slogdet(matrix)[1]
        return -0.5 * (misfit + offset @ prior.hyperprior.precision @ offset)

    def compute_max_gradient(prior):
        def evaluate_at(step):
            return compute_log_posterior(replace(prior, parameters=prior.parameters + step))

        steps = 0.02 * np.eye(len(prior.parameters))
        return max(abs(evaluate_at(step) - evaluate_at(-step)) / 0.04 for step in steps)

    prior = LatentPrior.make_initial(2)
    assert compute_max_gradient(prior) > 3
    for _ in range(30):
        inverse = np.linalg.inv(compute_kernel(prior, knots, knots) + np.eye(60))
        parts = (
            prior.evaluate_layers(knots, knots),
            prior.evaluate_trend(knots),
            inverse.astype(np.float32),
        )
        prior = prior.take_newton_step(knots, *parts, inverse @ observations)
    assert compute_max_gradient(prior) < 0.05


def test_tracker_equals_the_conditioned_covariance():
    rng = np.random.default_rng(0)
    root, weight, noise = rng.normal(size=(20, 8)), rng.random(20), rng.uniform(1, 2, 20)
    covariance = root @ root.T
    tracker = _CovarianceTracker(covariance.astype(np.float32), weight, noise, 3)
    for step, index in enumerate([4, 11, 7]):
        tracker.observe(step, index)
        column = covariance[index]
        covariance = covariance - np.outer(column, column) / (column[index] + noise[index])
    assert np.allclose(tracker.gain, weight @ covariance**2, rtol=1e-2, atol=1e-3)
    assert np.allclose(tracker.predictive_variance, covariance.diagonal() + noise, rtol=1e-3)


def test_stratified_sampling_matches_its_inclusion_probabilities():
    rng = np.random.default_rng(0)
    points, weights = rng.random((30, 2)), rng.random(30) ** 4
    counts, expected = np.zeros((2, 30))
    for _ in range(1000):
        drawn, probabilities = sample_stratified(points, weights, 10, rng)
        assert len(set(drawn)) == 10
        counts[drawn] += 1
        expected[drawn] = probabilities
    assert np.allclose(counts / 1000, expected, atol=0.05)


def test_cells_are_finest_where_weights_are_largest():
    points = np.random.default_rng(0).random((4000, 2))
    weights = np.where(points[:, 0] < 0.25, 1, 1e-3)
    cells = Partition.from_points(points, encode_z_order(points), weights, 2, 100)
    assert len(cells.centroids) == 100
    assert np.mean(cells.centroids[:, 0] < 0.25) > 0.75
    assert np.allclose(cells.centroids[7], points[cells.cell == 7].mean(axis=0))


def test_covariance_tracker_stays_finite_on_an_indefinite_matrix():
    noise = np.random.default_rng(0).normal(0, 30, (120, 120))
    covariance = (1000 + noise + noise.T).astype(np.float32)
    tracker = _CovarianceTracker(covariance, np.ones(120), np.ones(120), 100)
    for step in range(100):
        tracker.observe(step, step)
    assert np.isfinite(tracker.gain).all()
