import json
import pickle

import numpy as np
import pandas as pd
import pytest
from scipy import signal, stats
from sklearn.base import clone
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import check_estimator

from explorer.dictionary import MixtureDensity
from explorer.dictionary.density.families import (
    JohnsonSBMixture,
    JohnsonSUMixture,
    LaplaceMixture,
    TwoPieceMixture,
)
from explorer.problems.densities import DENSITIES, mixture


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def fit_density(x, sample_weight=None, **options):
    return MixtureDensity(**options).fit(np.reshape(x, (len(x), -1)), sample_weight=sample_weight)


def get_pdf(model):
    return lambda x: np.exp(model.score_samples(np.reshape(x, (-1, 1))))


def make_standard_atom(family, *shape):
    return family(np.ones(()), np.array([0.0, 0.0, *shape]), np.array([-np.inf, np.inf]))


def make_midpoints(low, high, size):
    return low + (high - low) * (np.arange(size) + 0.5) / size


def find_modes(model, low, high):
    x = make_midpoints(low, high, 2000)
    values = get_pdf(model)(x)
    return x[signal.find_peaks(values, prominence=0.02 * values.max())[0]]


WIDE_CHECKS = """all_zero_sample_weights_error dict_unchanged dont_overwrite_parameters dtype_object
estimators_dtypes estimators_nan_inf estimators_pickle f_contiguous_array_estimator fit2d_predict1d
fit_score_takes_y methods_sample_order_invariance methods_subset_invariance pipeline_consistency
n_features_in_after_fitting positive_only_tag_during_fit sample_weights_list
sample_weight_equivalence_on_dense_data"""


def test_estimator_checks_fail_only_above_two_columns():
    results = check_estimator(MixtureDensity(max_components=2), on_fail=None, on_skip=None)
    for result in (result for result in results if result["status"] == "failed"):
        name, error = result["check_name"], result["exception"]
        assert name.removeprefix("check_") in WIDE_CHECKS.split()
        assert "one or two columns" in f"{error} {error.__cause__}", name


@pytest.mark.parametrize("family", [JohnsonSUMixture, JohnsonSBMixture, TwoPieceMixture])
def test_standard_pdf_cdf_and_quantile_are_consistent(family, rng):
    mean, std = family.shape_prior
    for shape in mean + std * rng.uniform(-1, 1, (5, len(mean))):
        atom = make_standard_atom(family, *shape)
        levels = np.linspace(0.001, 0.999, 20_001)
        z = atom.standard_quantile(levels)
        assert np.allclose(atom.standard_cdf(z), levels)
        density = np.exp(atom.standard_log_pdf((z[1:] + z[:-1]) / 2))
        assert np.allclose(density * np.diff(z), np.diff(levels), rtol=0.01)


def test_families_match_scipy_distributions():
    z = np.linspace(-3, 3, 13)
    johnson = stats.johnsonsu(-1 / 0.5, 1 / 0.5, -np.tanh(1) / 0.5, 1 / (0.5 * np.cosh(1)))
    atom = make_standard_atom(JohnsonSUMixture, 1, np.log(0.5))
    assert np.allclose(atom.standard_log_pdf(z), johnson.logpdf(z))
    atom = make_standard_atom(TwoPieceMixture, 0, 0, 0)
    assert np.allclose(atom.standard_log_pdf(z), stats.laplace(0, 1.25).logpdf(z))
    atom = make_standard_atom(LaplaceMixture)
    assert np.allclose(atom.standard_cdf(z), stats.laplace.cdf(z))
    assert np.allclose(atom.standard_quantile(stats.laplace.cdf(z)), z)


@pytest.mark.parametrize(
    "name", ["Claw", "Kurtotic unimodal", "Lognormal", "Exponential", "Cauchy"]
)
def test_error_is_below_kernel_estimate_on_multiscale_densities(name):
    truth = DENSITIES[name]
    x = truth.sample(1000, 1)
    model = fit_density(x)
    assert model.gap_ <= 1e-9
    assert truth.squared_error(get_pdf(model)) < 0.5 * truth.squared_error(stats.gaussian_kde(x))


def test_error_decreases_with_sample_size():
    truth = DENSITIES["Laplace"]
    small, large = (
        truth.squared_error(get_pdf(fit_density(truth.sample(n, 0)))) for n in (1000, 100_000)
    )
    assert large < small / 10


@pytest.mark.parametrize("bounds", [None, (0, None), (-np.inf, 1), (0, 1)])
def test_pdf_cdf_and_samples_are_consistent(bounds, rng):
    model = fit_density(rng.beta(1, 1.3, 400), bounds=bounds)
    edges = np.r_[-9:-0.2:0.01, -0.2:1.2:1e-4, 1.2:10:0.01]  # fine where the density may jump
    masses = get_pdf(model)((edges[1:] + edges[:-1]) / 2) * np.diff(edges)
    assert masses.sum() == pytest.approx(1, abs=1e-5)
    assert np.allclose(model.cdf(edges[1:]), masses.cumsum(), atol=1e-5)
    assert stats.kstest(model.sample(5000, 1)[:, 0], model.cdf).pvalue > 0.01


def test_bounds_remove_boundary_bias(rng):
    model = fit_density(rng.exponential(size=2000), bounds=(0, None))
    assert get_pdf(model)([-1e-6, 0]) == pytest.approx([0, 1], abs=0.15)
    assert model.score_samples([[-1e-6]]) == -np.inf
    assert model.sample(5000).min() >= 0
    flat = fit_density(rng.random(2000), bounds=(0, 1))
    assert np.allclose(get_pdf(flat)(np.linspace(0, 1, 50)), 1, atol=0.15)


def test_two_bounded_columns_integrate_to_one_and_match_their_samples(rng):
    X = rng.random((300, 2))
    X[:, 1] = (X[:, 0] + X[:, 1]) / 2
    model = fit_density(X, bounds=[(0, 1), (0, 1)])
    grid = np.stack(np.meshgrid(*[make_midpoints(0, 1, 300)] * 2), axis=-1).reshape(-1, 2)
    masses = np.exp(model.score_samples(grid)) / len(grid)
    assert masses.sum() == pytest.approx(1, abs=1e-4)
    assert np.allclose(np.cov(model.sample(40_000).T), np.cov(grid.T, aweights=masses), atol=2e-3)


def test_two_column_score_is_near_true_log_likelihood(rng):
    components = [
        stats.multivariate_normal([0, 0], [[1, 0.99], [0.99, 1]]),
        stats.multivariate_normal([2, -2], [[0.1, 0], [0, 1]]),
    ]
    X, X_test = (
        np.vstack([component.rvs(1000, rng) for component in components]) for _ in range(2)
    )
    expected_score = np.log(
        np.mean([component.pdf(X_test) for component in components], axis=0)
    ).mean()
    assert fit_density(X).score(X_test) == pytest.approx(expected_score, abs=0.02)


@pytest.mark.parametrize("decimals", [1, 15])
def test_fit_is_equivariant_to_shift_and_scale(decimals, rng):
    X = rng.gamma(2, size=(300, 2)).round(decimals)
    scale, shift = np.array([1e-9, 1e7]), np.array([0, -3e9])
    changed = fit_density(X * scale + shift).score_samples(X * scale + shift)
    assert np.allclose(changed + np.log(scale).sum(), fit_density(X).score_samples(X), atol=1e-6)


def test_integer_weights_are_frequencies_and_others_are_relative(rng):
    x, frequencies = rng.normal(size=300), rng.integers(0, 4, 300)
    assert np.allclose(
        get_pdf(fit_density(x, frequencies))(x), get_pdf(fit_density(np.repeat(x, frequencies)))(x)
    )
    x = rng.normal(size=4000)
    weights = np.exp(x / 2)  # turns N(0, 1) into N(1/2, 1)
    model = fit_density(x, weights)
    assert model.cdf([0.5]) == pytest.approx(0.5, abs=0.02)
    assert np.allclose(get_pdf(model)(x), get_pdf(fit_density(x, weights / weights.sum()))(x))


@pytest.mark.parametrize(
    "corrupt",
    [
        lambda x: x.round(),
        lambda x: x.round(1),
        lambda x: np.log(np.exp(x + 3).round().clip(1)) - 3,
        lambda x: np.repeat(x[:1000], 5),
        lambda x: np.r_[x, 1e9],
        lambda x: np.r_[x, -1e300],
    ],
    ids=["integers", "tenths", "rounded, then logged", "duplicated", "outlier", "huge outlier"],
)
def test_fit_is_robust_to_rounding_duplicates_and_outliers(corrupt, rng):
    model = fit_density(corrupt(rng.normal(size=5000)))
    assert DENSITIES["Gaussian"].squared_error(get_pdf(model)) < 1.5e-3


def test_point_mass_does_not_distort_continuous_part(rng):
    model = fit_density(np.r_[np.zeros(600), rng.normal(5, 1, 400)])
    assert model.cdf([-0.1, 0.1, 5, 6]) == pytest.approx([0, 0.6, 0.8, 0.937], abs=0.02)


def test_adjacent_narrow_modes_are_resolved():
    truth = mixture("", [5, 1, 3, 1, 1], [0, 0.9, 1.45, 2.4, 2.6], [0.5, 0.05, 0.25, 0.05, 0.05])
    modes = find_modes(fit_density(truth.sample(2000, 0)), -1, 3)
    assert modes == pytest.approx(truth.locations, abs=0.08)


@pytest.mark.parametrize("columns", [1, 2])
def test_heavy_tailed_score_is_near_true_log_likelihood(columns, rng):
    X, X_test = rng.standard_cauchy((2, 2000, columns))
    model = fit_density(X)
    assert model.score(X_test) > stats.cauchy.logpdf(X_test).sum(axis=1).mean() - 0.08 * columns**2
    assert np.isfinite(model.score_samples(np.full((1, columns), 1e300)))


@pytest.mark.parametrize("x", [[0, 1], [0, 0, 0, 1], [1, 2, 4], [[0, 0], [1, 0], [0, 1]]])
def test_minimal_samples_have_finite_score(x):
    model = fit_density(x)
    assert -3 < model.score(np.reshape(x, (len(x), -1))) < 2


@pytest.mark.parametrize("penalty", [0, 1e-8, 10])
def test_extreme_penalties_converge(penalty):
    model = fit_density(DENSITIES["Bimodal"].sample(500, 0), penalty=penalty)
    assert (model.penalty_, model.weights_.sum()) == pytest.approx((penalty, 1))
    assert model.gap_ <= 1e-9
    assert DENSITIES["Bimodal"].squared_error(get_pdf(model)) < 0.02


@pytest.mark.parametrize(
    ("X", "options", "cause"),
    [
        (pd.DataFrame({"a": [1, 2, 3], "depth": [7, 7, 7]}), {}, "depth is constant"),
        ([[1, 3], [2, 5], [4, 9], [8, 17]], {}, "collinear"),
        ([[1], [np.nan]], {}, "NaN"),
        ([[1], [-2], [3]], {"bounds": (0, None)}, "1 of the 3 rows lie outside"),
        ([[1], [2]], {"bounds": (3, 0)}, "below its upper"),
        ([[1, 2], [2, 1], [3, 3]], {"bounds": (0, 5)}, "each of 2 columns"),
        ([[1], [2]], {"penalty": -1}, "penalty"),
    ],
)
def test_invalid_input_raises_with_cause(X, options, cause):
    with pytest.raises(ValueError, match=cause):
        MixtureDensity(**options).fit(X)


def test_pipeline_grid_search_and_pickle_are_supported(rng):
    frame = pd.DataFrame(rng.normal(size=(100, 2)), columns=["a", "b"])
    pipeline = make_pipeline(StandardScaler(), MixtureDensity())
    search = GridSearchCV(pipeline, {"mixturedensity__penalty": [0.1, 1]}, cv=2).fit(frame)
    assert search.best_score_ == pytest.approx(-np.log(2 * np.pi * np.e), abs=0.3)
    model = MixtureDensity().fit(frame)
    assert list(model.feature_names_in_) == ["a", "b"]
    assert pickle.loads(pickle.dumps(model)).score(frame) == clone(model).fit(frame).score(frame)


def test_modes_of_old_faithful_and_galaxies(data):
    faithful = pd.read_csv(data / "old_faithful.csv").to_numpy()
    assert find_modes(fit_density(faithful[:, 0]), 1, 6) == pytest.approx([1.9, 4.4], abs=0.15)
    assert find_modes(fit_density(faithful[:, 1]), 40, 100) == pytest.approx([54, 80], abs=2)
    velocity_modes = find_modes(
        fit_density(pd.read_csv(data / "galaxies.csv").to_numpy() / 1000), 5, 40
    )
    assert velocity_modes[[0, -1]] == pytest.approx([9.7, 33], abs=0.7)
    assert 3 <= len(velocity_modes) <= 5


def test_slope_at_bound_is_preserved():
    samples = np.random.default_rng(0).exponential(size=(6, 1000))
    heights = [get_pdf(fit_density(x, bounds=(0, None)))([0, 0.2]) for x in samples]
    assert np.mean(heights, axis=0) == pytest.approx([1, np.exp(-0.2)], abs=0.08)


@pytest.mark.parametrize(
    "distribution", [stats.poisson(2), stats.geom(0.2, loc=-1)], ids=["poisson", "geometric"]
)
def test_density_at_bound_matches_rounded_mass(distribution, rng):
    height = get_pdf(fit_density(distribution.rvs(1000, random_state=rng), bounds=(0, None)))([0])
    assert height == pytest.approx(
        2 * distribution.pmf(0), rel=0.4
    )  # they stand for half an interval


def test_huge_bounds_equal_no_bounds(rng):
    x = rng.normal(size=300)
    assert get_pdf(fit_density(x, bounds=(-1e300, 1e300)))(x) == pytest.approx(
        get_pdf(fit_density(x))(x)
    )


def test_frequency_weights_and_resampling_do_not_overfit(rng):
    truth = DENSITIES["Gaussian"]
    x, counts = truth.sample(300, 0), np.ceil(rng.lognormal(1, 1.2, 300))
    weighted = MixtureDensity().fit(x[:, None], sample_weight=counts)
    for model in (
        weighted,
        fit_density(x.repeat(counts.astype(int))),
        fit_density(rng.choice(x, 300)),
    ):
        assert truth.squared_error(get_pdf(model)) < 0.02


def test_skewed_density_is_robust_to_outlier():
    truth = DENSITIES["Lognormal"]
    model = fit_density(np.r_[truth.sample(1000, 0), 1e15])
    assert truth.squared_error(get_pdf(model)) < 0.004


@pytest.mark.parametrize("decimals", [0, 1, 15])
def test_point_masses_are_exact_in_cdf_and_samples(decimals, rng):
    x = np.r_[np.zeros(1200), np.full(200, 500), rng.normal(450, 60, 600).round(decimals)]
    model = fit_density(x)
    assert model.cdf([0, 500]) - model.cdf([-1e-9, 500 - 1e-9]) == pytest.approx([0.6, 0.1], 0.05)
    assert model.cdf([450]) == pytest.approx(0.75, abs=0.02)
    assert np.mean(model.sample(5000) == 0) == pytest.approx(0.6, abs=0.03)
    assert model.score_samples([[0]]) > model.score_samples([[450]])


def test_point_mass_in_small_sample_is_kept(rng):
    model = fit_density(np.r_[np.zeros(8), rng.normal(size=12)])
    assert np.diff(model.cdf([-1e-9, 0])) == pytest.approx(0.4, abs=0.05)


def test_point_mass_at_bound_keeps_density_normalized(rng):
    model = fit_density(rng.normal(1, 1, 1000).round(1).clip(0), bounds=(0, None))
    assert get_pdf(model)(make_midpoints(0, 10, 10_000)).sum() / 1000 == pytest.approx(1, abs=1e-3)
    assert model.cdf([0.05]) == pytest.approx(stats.norm.cdf(-0.95), abs=0.03)


@pytest.mark.parametrize("bounds", [None, (0, None)])
@pytest.mark.parametrize(
    "distribution",
    [stats.poisson(0.4), stats.poisson(20), stats.binom(4, 0.8), stats.nbinom(0.4, 0.05)],
    ids=lambda distribution: distribution.dist.name,
)
def test_counts_have_their_probability_mass_function(distribution, bounds, rng):
    model = fit_density(distribution.rvs(2000, random_state=rng), bounds=bounds)
    k, sample = np.arange(-1, 40), model.sample(2000)
    assert model.cdf(k) == pytest.approx(distribution.cdf(k), abs=0.03)
    assert get_pdf(model)(k[2:]) == pytest.approx(distribution.pmf(k[2:]), abs=0.03)
    assert np.array_equal(sample, np.abs(sample.round()))


@pytest.mark.parametrize("kind", ["counts", "proportions", "percentages", "probabilities"])
def test_frequency_table_keeps_both_modes(kind, rng):
    truth, edges = mixture("", 1, [-2, 2], 0.8), np.arange(-6, 6.1, 0.5)
    counts = np.histogram(truth.sample(5000, rng), edges)[0]
    weights = {
        "counts": counts,
        "proportions": counts / 5000,
        "percentages": (counts / 50).round(1),
        "probabilities": np.diff(truth.cdf(edges)),
    }
    model = fit_density(edges[1:] - 0.25, weights[kind])
    assert get_pdf(model)([-2, 0, 2]) == pytest.approx(truth.pdf([-2, 0, 2]), abs=0.025)


def test_two_column_density_keeps_its_height_at_a_bound(rng):
    x = rng.exponential(size=3000)
    model = fit_density(np.c_[x, x + rng.normal(size=3000)], bounds=[(0, None), (None, None)])
    points = np.array([[0, 0], [0, 1], [0.3, 0], [1, 1]])
    expected = np.exp(-points[:, 0]) * stats.norm.pdf(points[:, 1] - points[:, 0])
    assert np.exp(model.score_samples(points)) == pytest.approx(expected, rel=0.16)


@pytest.mark.parametrize("dimension", [1, 2])
def test_json_rebuilds_the_distribution(dimension, rng):
    X = pd.DataFrame(rng.exponential(size=(300, dimension))).add_prefix("x")
    X.iloc[:100, 0] = 0
    model = MixtureDensity([(0, None)] * dimension).fit(X)
    text = json.dumps(json.loads(model.to_json()), allow_nan=False)
    rebuilt = MixtureDensity.from_json(text)
    assert rebuilt.score_samples(X) == pytest.approx(model.score_samples(X))
    assert rebuilt.sample(20) == pytest.approx(model.sample(20))
    for invalid in ("", "[]", text.replace('"stratum"', '"os"'), text.replace(": 1,", ": 2,", 1)):
        with pytest.raises(ValueError, match="not a result of to_json"):
            MixtureDensity.from_json(invalid)
