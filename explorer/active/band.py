"""A simultaneous confidence band for η, from the mean labels in overlapping windows.

A window is a cube of 2^d adjacent cells. If η is monotone along each axis near a cell, its values
in the cell lie between the means of the windows around it, however steep η is and however the
labels are distributed. A bias term allows for extrema and roughness; it is estimated from second
differences of the means, which Assumption 2.2 justifies. docs/methods.md gives the formulas.

Arrays with a leading axis of length 2 hold upper limits for −η and for η, in that order.
"""

import math
from functools import cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from explorer.active.constants import CalibratedConstants
from explorer.active.method import MethodConfig
from explorer.arrays import Bools, Floats, Ints, Numbers
from explorer.problems.dyadic import EncodedPoints, encode_cells

_MIN_LEVEL = 4  # wider windows average out whole features
_MAX_LEVEL = 12
_MAX_GRID_BITS = 16
_LABELS_PER_CELL = {1: 8, 2: 4}  # on average at the finest level, by dimension; otherwise 3
_ROUGHNESS_WEIGHT = 0.7  # multiplies the normal quantile, as `noise_weight` does for the noise
_ROUGHNESS_DECAY = 1 / 3  # the minimum ratio of a level's roughness to the coarser level's
_CURVATURE_THRESHOLD = 1.5  # in standard errors: the part of a second difference treated as noise
_PEAK_THRESHOLD = 3.5  # in standard errors: a second difference that invalidates coarser levels
_HOLDER_CONSTANT = 2.5  # of the variation that is allowed for even if no label shows it
_MIN_DENSITY = 250  # labels per unit volume, below which an island could be anywhere


def get_band_level(label_count: int, dimension: int) -> int:
    """Return the finest level whose windows `compute_band` uses for `label_count` labels."""
    cell_count = max(label_count / _LABELS_PER_CELL.get(dimension, 3), 1)
    bits = min(math.log2(cell_count), _MAX_GRID_BITS)
    return min(int(bits / dimension), _MAX_LEVEL)


def compute_band(
    points: EncodedPoints, labels: Numbers, config: MethodConfig, constants: CalibratedConstants
) -> Floats:
    """Return the lower and upper limits for η on the cells of `get_band_level`, in Z-order."""
    dimension = points.dimension
    max_level = get_band_level(len(labels), dimension)
    cell_count = 2 ** (dimension * max_level)
    codes = points.get_codes(max_level)
    totals = np.stack([np.bincount(codes, weights, cell_count) for weights in (None, labels)])
    quantile = math.sqrt(2 * math.log(config.budget / config.alpha))  # over all windows and rounds
    limits, roughness = np.ones((2, 1)), 0.0
    for level in range(_MIN_LEVEL, max_level + 1):
        grid = _get_code_grid(dimension, level)
        windows = _Windows(totals.reshape(2, grid.size, -1).sum(axis=2)[:, grid])
        roughness = max(windows.estimate_roughness(), _ROUGHNESS_DECAY * roughness)
        coarser = limits.repeat(grid.size // limits.shape[1], axis=1)[:, grid]
        finer = _dilate(windows.compute_limits(roughness, quantile, constants), fill_value=1)
        # As in Lepski's method, a level is dropped where a finer one contradicts it.
        has_peak = _dilate(windows.find_peaks(), fill_value=0)
        limits = np.empty((2, grid.size))
        limits[:, grid] = np.where(has_peak, finer, np.minimum(finer, coarser))
    limits = np.sort(limits.clip(-1, 1) * [[-1], [1]], axis=0)
    return limits.repeat(cell_count // limits.shape[1], axis=1)


class _Windows:
    """The statistics of all windows that overlap the cube, from each cell's label count and sum."""

    def __init__(self, totals: Floats) -> None:
        self.dimension = dimension = totals.ndim - 1
        self.side = 2 / totals.shape[1]
        totals = _pad(totals, 3, fill_value=0)
        for axis in range(dimension):
            totals = _slice_axis(totals, axis, 1, None) + _slice_axis(totals, axis, 0, -1)
        counts, sums = totals
        means = sums / np.maximum(counts, 1)
        variances = (1 - (sums / (counts + 4)) ** 2) / np.maximum(counts, 1)

        center = (slice(2, -2),) * dimension
        self.counts, self.sums = counts[center], sums[center]
        difference, variance, slope, axis_count = np.zeros((4, *self.counts.shape))
        for axis in range(dimension):
            left = (*center[:axis], slice(0, -4), *center[axis + 1 :])
            right = (*center[:axis], slice(4, None), *center[axis + 1 :])
            is_observed = counts[left] * self.counts * counts[right] > 0
            difference += is_observed * (means[center] - (means[left] + means[right]) / 2)
            variance += is_observed * (variances[left] + variances[right]) / 4
            slope += (means[right] - means[left]) ** 2
            axis_count += is_observed
        self.signs = np.reshape([-1.0, 1.0], (2,) + (1,) * dimension)
        self.curvatures = self.signs * difference / math.sqrt(dimension)
        self.variances = (variance + axis_count**2 * variances[center]) / dimension
        self.errors = np.sqrt(self.variances)
        # Inverse-variance weights, bounded, and reduced on slopes, whose bias `_dilate` covers.
        self.weights = (axis_count == dimension) / (self.variances + 0.003 + 0.08 * slope) ** 2

    def estimate_roughness(self) -> float:
        """Return the root mean square second difference of η, corrected for label noise."""
        total = np.vdot(self.weights, self.curvatures[0] ** 2 - self.variances)
        return math.sqrt(total / self.weights.sum()) if total > 0 else 0.0

    def find_peaks(self) -> Bools:
        return np.asarray(self.curvatures > _PEAK_THRESHOLD * self.errors)

    def compute_limits(
        self, roughness: float, quantile: float, constants: CalibratedConstants
    ) -> Floats:
        """Return Wilson's limits for each window's mean, plus the bias terms."""
        counts = np.maximum(self.counts, 1e-9)
        sums = np.minimum(self.signs * self.sums + 1, counts)  # with a continuity correction
        # Divided by d, because a cell's limit fails only if those of many windows do.
        z_squared = (constants.noise_weight * quantile) ** 2 / self.dimension
        noise = np.sqrt(z_squared * (counts - sums**2 / counts + z_squared))
        curvature = np.maximum(self.curvatures - _CURVATURE_THRESHOLD * self.errors, 0)
        observed_bias = constants.jump_weight * (
            curvature + _ROUGHNESS_WEIGHT * quantile * roughness
        )
        hidden_bias = (_MIN_DENSITY * self.side**self.dimension / counts) ** 2
        hidden_bias += _HOLDER_CONSTANT * self.side**constants.min_regularity
        # The biases of the finer levels form a geometric series with ratio 2^−ν.
        bias = observed_bias / (2**constants.min_regularity - 1) + hidden_bias
        return np.asarray((sums + noise) / (counts + z_squared) + bias)


def _dilate(values: NDArray[Any], fill_value: float) -> NDArray[Any]:
    """Return each cell's maximum over the 4^d windows that contain or touch it."""
    values = _pad(values, 1, fill_value)
    for axis in range(values.ndim - 1):
        for step in 1, 2:
            first, last = _slice_axis(values, axis, 0, -step), _slice_axis(values, axis, step, None)
            values = np.maximum(first, last)
    return values


def _pad[T: np.generic](values: NDArray[T], width: int, fill_value: float) -> NDArray[T]:
    """Pad every axis but the first. `np.pad` takes ten times as long on small arrays."""
    shape = [size + 2 * width for size in values.shape[1:]]
    padded = np.full((len(values), *shape), fill_value, values.dtype)
    padded[:, *[slice(width, -width)] * len(shape)] = values
    return padded


def _slice_axis[T: np.generic](
    values: NDArray[T], axis: int, start: int, stop: int | None
) -> NDArray[T]:
    return values[:, *[slice(None)] * axis, start:stop]


@cache
def _get_code_grid(dimension: int, level: int) -> Ints:
    """Return the Z-order code of each cell, in an array with one axis per variable."""
    indices = np.indices((2**level,) * dimension)
    corners = indices.reshape(dimension, -1).T / 2**level
    return encode_cells(corners, level).reshape(indices.shape[1:])
