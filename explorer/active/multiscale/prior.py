"""The Gaussian prior on the latent function: a trend, plus one kernel layer per dyadic width.

    K(x, y) = trend(x)·trend(y) + Σ_m v_m exp(−|axis_scales·(x − y)|² / (2·width_m²))

The variances and the axis scales maximize the marginal likelihood. The decay of v_m with the width
plays the role of the smoothness β.
"""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from explorer.active.distances import compute_squared_distances
from explorer.active.multiscale.hyperprior import (
    SPLINE_COUNTS,
    Hyperprior,
    count_layers,
    make_hyperprior,
)
from explorer.active.multiscale.kernels import evaluate_dyadic_rbfs, evaluate_rbf, sum_layers
from explorer.arrays import Floats, Singles

_SPLINE_KNOTS = [np.linspace(0, 1, count, dtype=np.float32)[:, None] for count in SPLINE_COUNTS]
_DERIVATIVE_SCALE = 0.25  # relative to the patch's bump
_MAX_LOG_VARIANCE = 9.0  # beyond it, single precision no longer resolves the posterior


@dataclass(frozen=True)
class LatentPrior:
    parameters: Floats  # logarithms of the axis scales, layer variances and trend variances
    layer_count: int
    patches: Floats  # (patches, 2, d): the center and radii of the bump on each island

    @classmethod
    def make_initial(cls, dimension: int) -> LatentPrior:
        layer_count = count_layers(0, dimension)
        parameters = make_hyperprior(dimension, layer_count, 0).mean
        return cls(parameters, layer_count, np.empty((0, 2, dimension)))

    @property
    def dimension(self) -> int:
        return int(self.patches.shape[2])

    @cached_property
    def hyperprior(self) -> Hyperprior:
        return make_hyperprior(self.dimension, self.layer_count, len(self.patches))

    @cached_property
    def axis_scales(self) -> Floats:
        return np.exp(self.parameters[: self.dimension])

    @cached_property
    def layer_variances(self) -> Singles:
        return np.exp(self.parameters[self.dimension :][: self.layer_count], dtype=np.float32)

    @cached_property
    def trend_variances(self) -> Singles:
        logarithms = self.hyperprior.groups @ self.parameters[self.dimension + self.layer_count :]
        return np.asarray(np.exp(logarithms, dtype=np.float32))

    def evaluate_trend(self, points: Floats) -> Singles:
        """Evaluate the trend's basis functions, with shape (n_points, n_functions).

        They are a constant, the coordinates, their squares, the squared radius, splines on each
        axis, the products of two coordinates, and for each patch a Gaussian bump with its
        derivatives in location and scale.
        """
        axes = points.T.astype(np.float32, order="C")
        centered = 3 * axes - 1.5
        squares = centered**2 - 0.75
        parts = [np.ones((1, len(points))), centered, squares, squares.sum(axis=0)[None]]
        for knots in _SPLINE_KNOTS[: 1 + (self.dimension > 1)]:
            parts += list(evaluate_rbf(np.square(axes[:, None] - knots), 1 / len(knots)))
        parts += [centered[:axis] * centered[axis] for axis in range(1, self.dimension)]
        if len(self.patches):
            centers, radii = self.patches.astype(np.float32).transpose(1, 0, 2)[..., None]
            offsets = (axes - centers) / radii
            bumps = evaluate_rbf(np.square(offsets).sum(axis=1, keepdims=True), 1)
            shifts = _DERIVATIVE_SCALE * bumps * offsets
            parts += list(np.concatenate([bumps, shifts, shifts * offsets], axis=1))
        return np.concatenate(parts, dtype=np.float32).T

    def compute_variance(self, trend: Singles) -> Singles:
        return np.asarray(trend**2 @ self.trend_variances + self.layer_variances.sum())

    def evaluate_layers(self, left: Floats, right: Floats) -> Singles:
        """Return each layer's correlations, with shape (n_layers, n_left, n_right)."""
        squares = compute_squared_distances(left * self.axis_scales, right * self.axis_scales)
        return evaluate_dyadic_rbfs(squares, self.hyperprior.widths)

    def compute_covariance(
        self, layers: Singles, left_trend: Singles, right_trend: Singles
    ) -> Singles:
        total = sum_layers(self.layer_variances, layers)
        total += (left_trend * self.trend_variances) @ right_trend.T
        return total

    def add_layers(self, label_count: int) -> LatentPrior:
        """Return this prior with the finer layers that `label_count` labels can resolve."""
        extra_count = count_layers(label_count, self.dimension) - self.layer_count
        end = self.dimension + self.layer_count
        if extra_count <= 0:
            return self
        finer = self.parameters[end - 1] - 2 * np.arange(1, extra_count + 1)
        parameters = np.insert(self.parameters, end, finer)
        return LatentPrior(parameters, self.layer_count + extra_count, self.patches)

    def scale_amplitude(self, factor: float) -> LatentPrior:
        """Return the prior of `factor` times f."""
        parameters = self.parameters.copy()
        parameters[self.dimension :] += 2 * np.log(factor)
        return replace(self, parameters=parameters)

    @property
    def max_amplitude_factor(self) -> float:
        """The largest argument of `scale_amplitude` that single precision allows."""
        return float(np.exp((_MAX_LOG_VARIANCE - self.parameters[self.dimension :].max()) / 2))

    def add_patch(self, center: Floats, radius: float, variance: float) -> LatentPrior:
        patch = np.stack([center, np.full(self.dimension, radius)])
        parameters = np.append(self.parameters, min(np.log(variance), _MAX_LOG_VARIANCE))
        return LatentPrior(parameters, self.layer_count, np.vstack([self.patches, patch[None]]))

    def adjust_patches(self, trend: Singles, weights: Floats, margins: Floats) -> LatentPrior:
        """Move each patch along its fitted derivatives, or drop it if it flips no knot."""
        count, size = len(self.patches), 1 + 2 * self.dimension
        functions = trend[:, -count * size :].reshape(-1, count, size)
        coefficients = (weights @ trend * self.trend_variances)[-count * size :].reshape(-1, size)
        reduced_margins = margins[:, None] - np.einsum("ijk,jk->ij", functions, coefficients)
        flips_knot = (reduced_margins * margins[:, None] < 0).any(axis=0)
        keep = flips_knot & (self.parameters[-count:] > -1)
        steps = (0.7 * _DERIVATIVE_SCALE * coefficients[:, 1:] / coefficients[:, :1]).clip(
            -0.3, 0.3
        )
        centers, radii = self.patches.transpose(1, 0, 2)
        centers = (centers + radii * steps[:, : self.dimension]).clip(-0.2, 1.2)
        radii = radii * np.exp(steps[:, self.dimension :])
        parameters = np.append(self.parameters[:-count], self.parameters[-count:][keep])
        return LatentPrior(parameters, self.layer_count, np.stack([centers, radii], axis=1)[keep])

    def take_newton_step(
        self, knots: Floats, layers: Singles, trend: Singles, inverse: Singles, weights: Floats
    ) -> LatentPrior:
        """Take one damped Newton step on the log posterior of the parameters.

        With R = `inverse` = (K + noise)⁻¹ and a = `weights`, the log evidence has gradient
        ½(aᵀK′a − tr RK′). The average information ½(K′a)ᵀR(K′a) approximates its curvature.
        """
        hyperprior, a = self.hyperprior, weights.astype(np.float32)
        scaled = (knots - 0.5) * self.axis_scales
        layer_slopes = self.layer_variances / hyperprior.widths**2
        slopes = sum_layers(layer_slopes.astype(np.float32), layers)
        np.fill_diagonal(slopes, 0)
        powers = np.hstack([np.ones((len(knots), 1)), scaled, scaled**2], dtype=np.float32)

        def sum_by_axis(sums: Singles) -> Floats:  # −Σ_k M_ik·(x_ij − x_kj)², from M @ powers
            first, second = sums[:, 1 : self.dimension + 1], sums[:, self.dimension + 1 :]
            return np.asarray(scaled * (2 * first - scaled * sums[:, :1]) - second)

        groups = hyperprior.groups * self.trend_variances[:, None]
        derivatives = np.hstack(
            [
                sum_by_axis(slopes @ (powers * a[:, None])),
                (layers @ a).T * self.layer_variances,
                (trend * (a @ trend)) @ groups,
            ]
        )
        traces = np.concatenate(
            [
                sum_by_axis((slopes * inverse) @ powers).sum(axis=0),
                layers.reshape(len(layers), -1) @ inverse.ravel() * self.layer_variances,
                np.einsum("ij,ij->j", trend, inverse @ trend) @ groups,
            ]
        )
        gradient = 0.5 * (weights @ derivatives - traces)
        curvature = 0.5 * derivatives.T @ (inverse @ derivatives.astype(np.float32))
        damping = 0.6 * np.abs(gradient)
        damping[: self.dimension] += curvature.diagonal()[: self.dimension]  # against oscillation
        curvature += hyperprior.precision + np.diag(damping)
        gradient -= hyperprior.precision @ (self.parameters - hyperprior.mean)
        step = np.linalg.solve(curvature, gradient)
        step /= max(1.0, np.abs(step).max(), 2.5 * np.abs(step[: self.dimension]).max())
        parameters = (self.parameters + step).clip(-25, _MAX_LOG_VARIANCE)
        return replace(self, parameters=parameters)
