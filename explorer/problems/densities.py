"""Densities on the line whose truth is known, for testing density estimates."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import scipy
from numpy.typing import ArrayLike
from scipy.special import expit

from explorer.arrays import Floats, Seed

SPARSE_MIXTURE_NAME = "Sparse mixture"
# Each kernel as one of SciPy's distributions: its name, its shape, and its location and scale.
KERNEL_FAMILIES: dict[str, tuple[str, tuple[float, ...], float, float]] = {
    "gaussian": ("norm", (), 0, 1),
    "laplace": ("laplace", (), 0, 1),
    "triangle": ("triang", (0.5,), -1, 2),
    "box": ("uniform", (), -1, 2),
}


@dataclass(frozen=True, eq=False)
class KnownDensity:
    """A mixture of shifted and scaled copies of one of SciPy's distributions, named `family`."""

    name: str
    weights: Floats
    locations: Floats
    scales: Floats
    family: str = "norm"
    shape: tuple[float, ...] = ()

    @cached_property
    def _distribution(self) -> Any:
        return getattr(scipy.stats, self.family)(*self.shape)

    def _standardize(self, x: ArrayLike) -> Floats:
        return np.asarray((np.asarray(x)[..., None] - self.locations) / self.scales)

    def compute_quantiles(self, probabilities: ArrayLike) -> Floats:
        """Return the quantiles of each component, along a new last axis."""
        return np.asarray(
            self.locations + self.scales * self._distribution.ppf(probabilities)[..., None]
        )

    def pdf(self, x: ArrayLike) -> Floats:
        """Return the density at `x`."""
        return np.asarray(
            self._distribution.pdf(self._standardize(x)) @ (self.weights / self.scales)
        )

    def cdf(self, x: ArrayLike) -> Floats:
        """Return the distribution function at `x`."""
        return np.asarray(self._distribution.cdf(self._standardize(x)) @ self.weights)

    def sample(self, size: int, seed: Seed) -> Floats:
        """Draw `size` points. For a fixed seed, a smaller sample is a prefix of a larger one."""
        selector, probability = np.random.default_rng(seed).random((size, 2)).T
        component = np.searchsorted(np.cumsum(self.weights[:-1]), selector)
        return np.asarray(
            self.locations[component] + self.scales[component] * self._distribution.ppf(probability)
        )

    @cached_property
    def plot_range(self) -> tuple[float, float]:
        """An interval to plot: all but about 2% of the mass, and a margin."""
        edges = self._edges
        low, high = np.interp([0.01, 0.99], self.cdf(edges), edges)
        return low - 0.15 * (high - low), high + 0.15 * (high - low)

    @cached_property
    def _edges(self) -> Floats:
        """Quadrature cell edges: dense where a component has mass, and extending past the tails."""
        quantiles = self.compute_quantiles(expit(np.linspace(-12, 12, 301))).ravel()
        low, high = self.compute_quantiles([0.01, 0.99])
        span = high.max() - low.min()
        uniform = np.linspace(low.min() - span, high.max() + span, 3001)
        return np.union1d(quantiles, uniform)

    @cached_property
    def quadrature(self) -> tuple[Floats, Floats, Floats]:
        """Nodes, their lengths and the density there: the midpoint rule for ∫·dx."""
        nodes = (self._edges[1:] + self._edges[:-1]) / 2
        return nodes, np.diff(self._edges), self.pdf(nodes)

    def squared_error(self, estimate: Callable[[Floats], Floats]) -> float:
        """Return the integrated squared error ∫(estimate − density)²."""
        nodes, lengths, truth = self.quadrature
        return float(lengths @ (estimate(nodes) - truth) ** 2)


def mixture(
    name: str,
    weights: ArrayLike = 1,
    locations: ArrayLike = 0,
    scales: ArrayLike = 1,
    family: str = "norm",
    shape: Sequence[float] = (),
) -> KnownDensity:
    """Build a `KnownDensity` from parameters that broadcast, normalizing the weights."""
    weights, locations, scales = np.broadcast_arrays(
        *(np.array(values, dtype=float, ndmin=1) for values in (weights, locations, scales))
    )
    return KnownDensity(name, weights / weights.sum(), locations, scales, family, tuple(shape))


def sparse_mixture(
    spikes: int, width: float, seed: Seed = 0, kernel: str = "gaussian"
) -> KnownDensity:
    """Build section 3.7.4's sparse case: `spikes` shifts of one kernel in [−3, 3]."""
    if spikes < 1 or not width > 0:
        raise ValueError(f"spikes and width must be positive, not {spikes} and {width}.")
    if kernel not in KERNEL_FAMILIES:
        raise ValueError(f"Unknown kernel {kernel!r}; choose from {', '.join(KERNEL_FAMILIES)}.")
    family, shape, start, length = KERNEL_FAMILIES[kernel]
    jitter, weights = np.random.default_rng(seed).random((spikes, 2)).T
    centers = 6 * (np.arange(spikes) + 0.25 + jitter / 2) / spikes - 3
    return mixture(
        SPARSE_MIXTURE_NAME, 1 + weights, centers + start * width, length * width, family, shape
    )


def _make_marron_wand() -> list[KnownDensity]:
    """Table 1 of Marron and Wand (1992), Exact mean integrated squared error, Ann. Statist. 20."""
    two_thirds_powers = (2 / 3) ** np.arange(8)
    half_powers = 0.5 ** np.arange(6)
    return [
        mixture("Gaussian"),
        mixture("Skewed unimodal", [1, 1, 3], [0, 1 / 2, 13 / 12], [1, 2 / 3, 5 / 9]),
        mixture("Strongly skewed", 1, 3 * (two_thirds_powers - 1), two_thirds_powers),
        mixture("Kurtotic unimodal", [2, 1], 0, [1, 0.1]),
        mixture("Outlier", [1, 9], 0, [1, 0.1]),
        mixture("Bimodal", 1, [-1, 1], 2 / 3),
        mixture("Separated bimodal", 1, [-1.5, 1.5], 0.5),
        mixture("Skewed bimodal", [3, 1], [0, 1.5], [1, 1 / 3]),
        mixture("Trimodal", [9, 9, 2], [-1.2, 1.2, 0], [0.6, 0.6, 0.25]),
        mixture("Claw", [5] + [1] * 5, [0, -1, -0.5, 0, 0.5, 1], [1] + [0.1] * 5),
        mixture(
            "Double claw",
            [49 / 100] * 2 + [1 / 350] * 7,
            [-1, 1, *np.linspace(-1.5, 1.5, 7)],
            [2 / 3] * 2 + [0.01] * 7,
        ),
        mixture(
            "Asymmetric claw",
            [31, 16, 8, 4, 2, 1],
            [0, -1.5, -0.5, 0.5, 1.5, 2.5],
            [1, *(0.4 * half_powers[:5])],
        ),
        mixture(
            "Asymmetric double claw",
            [138] * 2 + [1] * 3 + [7] * 3,
            [-1, 1, -0.5, -1, -1.5, 0.5, 1, 1.5],
            [2 / 3] * 2 + [0.01] * 3 + [0.07] * 3,
        ),
        mixture("Smooth comb", half_powers, (65 - 96 * half_powers) / 21, 32 / 63 * half_powers),
        mixture(
            "Discrete comb",
            [6] * 3 + [1] * 3,
            np.array([-15, -3, 9, 16, 18, 20]) / 7,
            [2 / 7] * 3 + [1 / 21] * 3,
        ),
    ]


MARRON_WAND = {density.name: density for density in _make_marron_wand()}

# None of these is a finite mixture of normal densities.
IRREGULAR = {
    density.name: density
    for density in (
        mixture("Lognormal", family="lognorm", shape=[1]),
        mixture("Gamma", family="gamma", shape=[3]),
        mixture("Exponential", family="expon"),
        mixture("Laplace", family="laplace"),
        mixture("Two cusps", [2, 1], [-1, 1.5], [0.6, 0.25], family="laplace"),
        mixture("Skewed triangle", family="triang", shape=[0.15]),
        mixture("Student's t", family="t", shape=[3]),
        mixture("Cauchy", family="cauchy"),
        mixture("Pareto", family="lomax", shape=[2.5]),
    )
}

DENSITIES = MARRON_WAND | IRREGULAR
