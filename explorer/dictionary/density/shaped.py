"""Mixtures of truncated one-dimensional atoms with location, scale and shape parameters."""

from dataclasses import dataclass
from typing import ClassVar, Self

import numpy as np
from scipy.special import ndtri

from explorer.arrays import Floats, Ints
from explorer.dictionary.density.normal import MAX_COORDINATE, MIN_LOG_DENSITY

MAX_PROBABILITY = 1 - 1e-15
MIN_TRUNCATED_MASS = 1e-9  # a smaller difference of cdfs is rounding error


def compute_bin_nodes(moments: Floats) -> Floats:
    """Return each bin's mean ± standard deviation, given its mean of zzᵀ, z = (1, x)."""
    means = moments[:, 0, 1]
    deviations = np.sqrt(np.maximum(moments[:, 1, 1] - means**2, 0))
    return np.array([means - deviations, means + deviations])


@dataclass(frozen=True)
class ShapedMixture:
    """Weighted atoms of one family, with the same interface as `NormalMixture`.

    A subclass defines the `standard_*` methods, for location 0 and scale 1, and the class
    attributes. Atoms are truncated to `bounds`, since a reflected atom has slope 0 at a bound.
    """

    weights: Floats
    parameters: Floats  # last axis: location, log scale, shape parameters
    bounds: Floats  # last axis: low, high

    family_name: ClassVar[str]
    is_reflected: ClassVar[bool] = False
    is_mode_outside: ClassVar[bool] = False  # whether a fit starts with the mode beyond a bound
    shape_prior: ClassVar[Floats]  # rows: means, standard deviations
    initial_shapes: ClassVar[Floats]  # rows: symmetric, skewed right, skewed left

    def standard_log_pdf(self, z: Floats) -> Floats:
        raise NotImplementedError

    def standard_cdf(self, z: Floats) -> Floats:
        raise NotImplementedError

    def standard_quantile(self, levels: Floats) -> Floats:
        raise NotImplementedError

    def __getitem__(self, index: int | Ints) -> Self:
        return type(self)(self.weights[index], self.parameters[index], self.bounds[index])

    def _get_parameter(self, index: int) -> Floats:
        """Return one parameter of each atom, with a last axis that broadcasts against points."""
        return self.parameters[..., index, None]

    def _standardize(self, x: Floats) -> Floats:
        return np.asarray((x - self._get_parameter(0)) * np.exp(-self._get_parameter(1)))

    @property
    def _is_truncated(self) -> bool:
        return bool(np.isfinite(self.bounds).any())

    def _clip_to_bounds(self, x: Floats) -> Floats:
        return x.clip(self.bounds[..., :1], self.bounds[..., 1:]) if self._is_truncated else x

    def _compute_truncation(self) -> tuple[Floats | float, Floats | float]:
        """Return each untruncated atom's mass below its bounds and its mass within them."""
        if not self._is_truncated:
            return 0.0, 1.0
        finite_bounds = self.bounds.clip(-MAX_COORDINATE, MAX_COORDINATE)
        cdf = self.standard_cdf(self._standardize(finite_bounds))
        return cdf[..., :1], np.maximum(np.diff(cdf), MIN_TRUNCATED_MASS)

    def _compute_log_pdf(self, x: Floats) -> Floats:
        flat_x = x.ravel()
        if not self._is_truncated:
            log_pdf = self.standard_log_pdf(self._standardize(flat_x)) - self._get_parameter(1)
            return np.asarray(log_pdf.reshape(*log_pdf.shape[:-1], *x.shape))
        log_pdf = self.standard_log_pdf(self._standardize(self._clip_to_bounds(flat_x)))
        # The bin of a rounded value can extend past a bound. Using the smaller of the densities at
        # the bound and at the reflected point there rewards neither a spike nor a dip.
        is_outside = (flat_x < self.bounds[..., 0].max()) | (flat_x > self.bounds[..., 1].min())
        if is_outside.any():
            reflected_x = 2 * self._clip_to_bounds(flat_x[is_outside]) - flat_x[is_outside]
            reflected_log_pdf = self.standard_log_pdf(self._standardize(reflected_x))
            log_pdf[..., is_outside] = np.minimum(log_pdf[..., is_outside], reflected_log_pdf)
        log_pdf -= self._get_parameter(1) + np.log(self._compute_truncation()[1])
        return np.asarray(log_pdf.reshape(*log_pdf.shape[:-1], *x.shape))

    def evaluate_points(self, points: Floats) -> Floats:
        return np.exp(np.maximum(self._compute_log_pdf(points[..., 0]), MIN_LOG_DENSITY))

    def evaluate_nodes(self, nodes: Floats) -> Floats:
        """Return each atom's geometric mean over the two rows of `nodes`."""
        log_pdf = self._compute_log_pdf(nodes)
        return np.exp(np.maximum((log_pdf[..., 0, :] + log_pdf[..., 1, :]) / 2, MIN_LOG_DENSITY))

    def evaluate_bins(self, moments: Floats) -> Floats:
        """Of the reflections along the first axis of `moments`, only the identity is used."""
        return self.evaluate_nodes(compute_bin_nodes(moments[0]))

    def cdf(self, x: Floats) -> Floats:
        mass_below, mass_within = self._compute_truncation()
        z = self._standardize(self._clip_to_bounds(x.clip(-MAX_COORDINATE, MAX_COORDINATE)))
        return np.asarray(self.weights @ ((self.standard_cdf(z) - mass_below) / mass_within))

    def compute_box_mass(self, low: Floats, high: Floats) -> float:
        return float(np.diff(self.cdf(np.r_[low, high]))[0])

    def _compute_quantiles(self, levels: Floats) -> Floats:
        mass_below, mass_within = self._compute_truncation()
        z = self.standard_quantile(np.minimum(mass_below + mass_within * levels, MAX_PROBABILITY))
        return self._clip_to_bounds(self._get_parameter(0) + np.exp(self._get_parameter(1)) * z)

    def sample_components(self, rng: np.random.Generator) -> Floats:
        return self._compute_quantiles(rng.random((len(self.weights), 1)))

    @property
    def means(self) -> Floats:
        """The medians, which are robust to heavy tails."""
        return self._compute_quantiles(np.array([0.5]))

    @property
    def covariances(self) -> Floats:
        """The variances of normal densities with the same interquartile ranges."""
        interquartile_ranges = np.diff(self._compute_quantiles(np.array([0.25, 0.75])))
        return np.asarray((interquartile_ranges[..., None] / (2 * ndtri(0.75))) ** 2)
