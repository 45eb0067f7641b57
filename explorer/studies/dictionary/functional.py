"""The functional linear model (3.8.1), simulated with a known sparse slope."""

from dataclasses import dataclass

import numpy as np

from explorer.arrays import Floats
from explorer.dictionary.diagnostics import subgradient
from explorer.dictionary.solvers.functional import Lasso, functional_path
from explorer.dictionary.spikes import SparseProblem

DOMAIN_SHAPES = {"curves": (96,), "images": (20, 20)}
PENALTY_FRACTIONS = np.logspace(-3, 0, 25)  # of the minimum penalty that gives a zero estimate


@dataclass(frozen=True)
class FunctionalFit:
    """The solution of (3.8.2) at one penalty. Slopes are masses λ(t)·μ(t) on the grid."""

    truth: Floats
    slope: Floats
    penalty: float
    gap: float
    excess_risk: float  # exact, relative to the signal's variance

    @property
    def mass_outside(self) -> float:
        """The fraction of the estimate's L1 norm outside the true support."""
        magnitudes = np.abs(self.slope)
        return float(magnitudes[self.truth == 0].sum() / (magnitudes.sum() or 1))


class FunctionalStudy:
    """Y = ∫X(t)λ*(t)dt + noise, and the path of (3.8.2) on one sample.

    X is a Gaussian curve or image whose correlation decays as exp(−distance / `correlation`) along
    each axis. λ* has spikes of alternating sign, scaled so that the integral has variance 1.
    """

    def __init__(
        self,
        domain: str,
        observations: int,
        correlation: float,
        noise: float,
        sparsity: int,
        width: float,
        separation: float,
        seed: int,
    ) -> None:
        if domain not in DOMAIN_SHAPES:
            raise ValueError(f"domain must be one of {', '.join(DOMAIN_SHAPES)}, not {domain!r}.")
        if observations < 2 or not correlation > 0:
            raise ValueError(f"{observations=} must be at least 2, and {correlation=} positive.")
        shape = DOMAIN_SHAPES[domain]
        t = (np.arange(shape[0]) + 0.5) / shape[0]
        cholesky = np.linalg.cholesky(np.exp(-np.abs(t[:, None] - t) / correlation))
        self._cholesky = cholesky if len(shape) == 1 else np.kron(cholesky, cholesky)
        spikes = SparseProblem(noise=noise, sparsity=sparsity, width=width, separation=separation)
        build_slope = _build_curve_slope if len(shape) == 1 else _build_image_slope
        slope, actual_separation = build_slope(spikes, t)
        is_reduced = actual_separation < separation - 1e-9 and sparsity > 1
        self.reduced_separation = actual_separation if is_reduced else None
        self.truth = slope / np.linalg.norm(slope.ravel() @ self._cholesky)

        self._observations, self._noise = observations, noise
        X, y = self._draw_sample(seed)
        self.examples = X[:4].reshape(-1, *shape)
        self._lasso = Lasso(X, y, np.ones(observations))
        self._max_penalty = self._lasso.compute_default_penalties()[0]
        self.path = self._solve_path(X, y)

    def simulate_risks(self, seed: int) -> Floats:
        """Return the excess risks at this path's penalties on another sample, as one row."""
        return np.array([[fit.excess_risk for fit in self._solve_path(*self._draw_sample(seed))]])

    def solve(self, penalty_fraction: float) -> FunctionalFit:
        """Solve at a fraction of the maximum penalty, warm-started from the previous call."""
        penalty = penalty_fraction * self._max_penalty
        return self._build_fit(penalty, *self._lasso.solve(penalty))

    def _draw_sample(self, seed: int) -> tuple[Floats, Floats]:
        input_rng, noise_rng = np.random.default_rng(seed).spawn(2)
        X = input_rng.standard_normal((self._observations, self.truth.size)) @ self._cholesky.T
        return X, X @ self.truth.ravel() + self._noise * noise_rng.standard_normal(len(X))

    def _solve_path(self, X: Floats, y: Floats) -> list[FunctionalFit]:
        path = functional_path(X, y, PENALTY_FRACTIONS * self._max_penalty)
        steps = zip(path.penalties, path.coefficients, path.intercepts, path.gaps, strict=True)
        return [self._build_fit(*step) for step in steps]

    def _build_fit(
        self, penalty: float, slope: Floats, intercept: float, gap: float
    ) -> FunctionalFit:
        risk = np.sum(((slope - self.truth.ravel()) @ self._cholesky) ** 2) + intercept**2
        return FunctionalFit(self.truth, slope.reshape(self.truth.shape), penalty, gap, float(risk))


def _build_curve_slope(spikes: SparseProblem, t: Floats) -> tuple[Floats, float]:
    """Return the slope on [0, 1], and the separation of its spikes."""
    shapes = subgradient(np.abs(t - spikes.centers[:, None]), spikes.actual_width / 2)
    return _sum_with_alternating_signs(shapes), spikes.actual_separation


def _build_image_slope(spikes: SparseProblem, t: Floats) -> tuple[Floats, float]:
    """Return a slope with circular spikes on a ring inside the image, and their separation."""
    count, spike_radius = spikes.sparsity, min(max(spikes.width, 1 / len(t)), 0.5)
    ring_radius = spikes.separation / np.sin(np.pi / count) / 2 if count > 1 else 0
    centers = min(ring_radius, 0.5 - spike_radius) * np.exp(2j * np.pi * np.arange(count) / count)
    pixels = (t - 0.5) + 1j * (t[:, None] - 0.5)
    shapes = subgradient(np.abs(pixels - centers[:, None, None]), spike_radius)
    return _sum_with_alternating_signs(shapes), float(abs(centers[0] - centers[-1]))


def _sum_with_alternating_signs(spikes: Floats) -> Floats:
    """Sum with geometrically decreasing heights, so that coincident spikes do not cancel."""
    return np.tensordot((-0.9) ** np.arange(len(spikes)), spikes, axes=1)
