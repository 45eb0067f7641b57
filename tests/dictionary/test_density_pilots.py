"""The numerical routines behind `MixtureDensity`, each against an independent computation."""

import numpy as np
import pytest
from scipy import stats
from sklearn.mixture import GaussianMixture

from explorer.dictionary import MixtureDensity, solve_mixture
from explorer.dictionary.density import families, strata_fit
from explorer.dictionary.density.binning import BinnedFolds, bin_sample
from explorer.dictionary.density.em import run_em
from explorer.dictionary.density.normal import NormalMixture
from explorer.dictionary.density.penalty import PENALTIES, approximate_weights
from explorer.dictionary.density.proposals import CandidateComponents, SplitCandidates
from explorer.dictionary.density.shaped_fit import ShapedMixtureOptimizer
from explorer.dictionary.density.support import BoxSupport


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def make_folds(X, rng):
    ones, infinities = np.ones(len(X)), np.full(X.shape[1], np.inf)
    return BinnedFolds(bin_sample(X, ones, ones, 1), BoxSupport(-infinities, infinities), rng)


def fit_one_component(folds):
    return run_em(folds, CandidateComponents(folds).make_initial_mixture(), 8)


@pytest.mark.parametrize("dimension", [1, 2])
def test_split_preserves_moments_and_em_matches_scikit_learn(dimension, rng):
    X = rng.normal(size=(6000, dimension)) @ np.triu(np.ones((dimension, dimension))) / 4
    X[:2000, 0] += 1
    folds = make_folds(X, rng)
    single = fit_one_component(folds)
    moments = SplitCandidates(folds, single, rng).split_components(1)
    assert np.allclose(moments.sum(axis=1), single.moments[:, 0])
    mixture = run_em(folds, moments, 30).mixture
    index = np.arange(len(moments))[:, None], mixture.weights.argsort(axis=1)
    expected = GaussianMixture(2, tol=1e-6, random_state=0).fit(X)
    order = expected.weights_.argsort()
    assert np.allclose(mixture.weights[index].mean(axis=0), expected.weights_[order], atol=0.01)
    assert np.allclose(mixture.means[index].mean(axis=0), expected.means_[order], atol=0.01)
    covariances = mixture.covariances[index].mean(axis=0)
    assert np.allclose(covariances, expected.covariances_[order], atol=0.005)


def test_single_precision_values_match_scipy_and_vanish_at_an_outlier(rng):
    mixture = NormalMixture(np.ones(1), np.array([[1.0, -1]]), np.array([[[1, 0], [0.5, 2]]]))
    z = np.c_[np.ones(21), np.r_[rng.normal(size=(20, 2)), [[1e12, 0]]]]
    values = mixture.evaluate_bins((z[:, :, None] * z[:, None])[None])[0]
    expected = stats.multivariate_normal(mixture.means[0], mixture.covariances[0]).pdf(z[:, 1:])
    assert np.allclose(values, expected, rtol=1e-5, atol=0)


def test_approximate_weights_match_the_exact_solver(rng):
    folds = make_folds(rng.logistic(size=(1000, 1)) / 2, rng)
    atoms = fit_one_component(folds).mixture.subdivide_components(0.55, 9)
    designs = atoms.evaluate_bins(folds.reflected_moments)
    base, design = atoms.weights[0], designs[0]
    ratios = (design / (base @ design + folds.tail_density)).T
    approximations = approximate_weights(folds, atoms.weights, designs)[0]
    for penalty, approximation in zip(PENALTIES, approximations, strict=True):
        options = {"sample_weight": folds.train_masses[0], "base": base}
        exact = solve_mixture(ratios, np.full(len(ratios), 2.0), penalty, **options).weights
        assert np.abs(approximation - exact).sum() < 0.3 * np.abs(base - exact).sum()


def test_shaped_fit_reaches_the_maximum_likelihood(rng):
    x = stats.johnsonsu(-1, 1.5).rvs(3000, random_state=rng) / 2
    folds = make_folds(x[:, None], rng)
    optimizer = ShapedMixtureOptimizer(families.JohnsonSUMixture, folds)
    normal = fit_one_component(folds).mixture
    expected = stats.johnsonsu(*stats.johnsonsu.fit(x)).logpdf(x).sum()
    mixture, _ = optimizer.fit(normal, min_objective=-np.inf)
    assert np.log(mixture.evaluate_points(x[:, None])).sum() == pytest.approx(expected, abs=0.5)
    assert optimizer.fit(normal, min_objective=expected + 50) is None


def test_smooth_count_column_is_fitted_once(rng, monkeypatch):
    calls, fit = [], strata_fit.fit_adaptive_density
    monkeypatch.setattr(
        strata_fit, "fit_adaptive_density", lambda *args: calls.append(args) or fit(*args)
    )
    model = MixtureDensity().fit(rng.poisson(20, (1000, 1)))
    assert "point mass" not in model.families_
    assert len(calls) == 1


@pytest.mark.parametrize("max_components", [3, 5, 6])
def test_steps_of_several_components_respect_max_components(max_components, rng):
    X = rng.normal(size=(400, 2)) + 10 * rng.integers(4, size=(400, 2))
    model = MixtureDensity(max_components=max_components).fit(X)
    fold_count = 6
    assert len(np.unique(model.means_, axis=0)) == fold_count * max_components


def test_zero_penalty_converges_on_extreme_tails():
    for seed in range(10):
        X = np.random.default_rng(seed).standard_cauchy((150, 1)) ** 3
        assert MixtureDensity(penalty=0).fit(X).gap_ <= 1e-9
