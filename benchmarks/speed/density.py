"""Time density estimation against scikit-learn's mixtures and SciPy's kernel estimate."""

from functools import partial

import numpy as np
from scipy.special import ndtr
from scipy.stats import gaussian_kde

from benchmarks.harness import compare_with_peer
from explorer.dictionary import LocationFamily, MixtureDensity, estimate_density
from explorer.problems.densities import DENSITIES
from explorer.studies.density.baselines import fit_bic_mixture

BIC_PEER_NAME = "GaussianMixture, 1 to 10 components by BIC"
ROW_COUNTS = 200, 1000, 3000, 10**4, 10**5


def make_points(row_count, names=("Claw",)):
    return np.column_stack([DENSITIES[name].sample(row_count, i) for i, name in enumerate(names)])


def make_shapes(row_count):
    """Return (name, X, bounds) for each shape."""
    normal = np.random.default_rng(0).multivariate_normal([0, 0], [[1, 0.8], [0.8, 1]], row_count)
    exponential = -np.log(ndtr(normal))
    return [
        ("normal", normal[:, :1], None),
        ("claw", make_points(row_count), None),
        ("rounded lognormal", np.exp(normal[:, :1]).round(1), None),
        ("bounded exponential", exponential[:, :1], (0, None)),
        ("correlated normal", normal, None),
        ("claw and gamma", make_points(row_count, ["Claw", "Gamma"]), None),
        ("Cauchy and lognormal", make_points(row_count, ["Cauchy", "Lognormal"]), None),
        ("bounded correlated exponential", exponential, [(0, None)] * 2),
    ]


def benchmark_fit(name, X, bounds):
    feature, size = f"MixtureDensity.fit, {X.shape[1]}-d", f"{len(X):,} rows, {name}"
    job = partial(MixtureDensity(bounds).fit, X)
    return compare_with_peer(feature, size, job, BIC_PEER_NAME, partial(fit_bic_mixture, X))


def benchmark_score_samples(row_count):
    X, X_test = make_points(1000), make_points(row_count)
    job = partial(MixtureDensity().fit(X).score_samples, X_test)
    peer_job = partial(gaussian_kde(X.T), X_test.T)
    peer = "gaussian_kde of the same 1,000 rows"
    return compare_with_peer(
        "MixtureDensity.score_samples", f"{row_count:,} rows", job, peer, peer_job
    )


def benchmark_location_family(row_count, penalty):
    x = make_points(row_count)[:, 0]

    def run_estimator():
        return estimate_density(LocationFamily.line(0.1, -3, 3), x, penalty)

    def run_peer():
        return gaussian_kde(x)(np.linspace(-3, 3, 181))

    feature = f"estimate_density, 181 atoms, ε={penalty:g}"
    return compare_with_peer(
        feature, f"{row_count:,} rows", run_estimator, "gaussian_kde at as many points", run_peer
    )


def generate_timings():
    fit_bic_mixture(make_points(100))  # imports scikit-learn's mixtures
    for row_count in ROW_COUNTS:
        yield from (benchmark_fit(*shape) for shape in make_shapes(row_count))
    yield from map(benchmark_score_samples, (10**4, 10**5))
    yield from (
        benchmark_location_family(row_count, penalty)
        for penalty in (1e-3, 0)
        for row_count in (10**4, 10**5)
    )
