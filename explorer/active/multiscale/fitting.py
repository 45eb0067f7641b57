"""Expectation propagation for the latent function, with one unknown per cell.

A label at x observes f(knot) + offset, where the offset f(x) − f(knot) comes from the previous fit.
Each label therefore keeps its location, while the linear algebra involves only the knots.
"""

from dataclasses import dataclass

import numpy as np

from explorer.active.multiscale.islands import IslandScan
from explorer.active.multiscale.latent import LatentFunction, compute_inverse_cholesky
from explorer.active.multiscale.link import ProbitLink, select_amplitude_factor
from explorer.active.multiscale.partition import Partition, encode_z_order
from explorer.active.multiscale.prior import LatentPrior
from explorer.arrays import Bools, Floats

_DAMPING = 0.9
_MAX_PATCHES = 12
_LARGE_LABEL_COUNT = 1 << 14


@dataclass(frozen=True)
class ClassFit:
    """The fit to one column of the targets."""

    function: LatentFunction
    scan: IslandScan


def get_max_cells(label_count: int, dimension: int, budget: int) -> int:
    """Return a cell count that grows like log N up to a cap, and doubles in the last rounds."""
    per_doubling, cap = {1: (44, 400), 2: (40, 550), 3: (90, 1000)}.get(dimension, (120, 1000))
    doublings = np.log2(max(label_count, 500) / 64)
    return min(cap, int(per_doubling * doublings * (1 + min(label_count / budget, 1) ** 3)))


def update_fit(
    previous: ClassFit, points: Floats, positive: Bools, radii: Floats, max_cells: int
) -> ClassFit:
    """Fit all labels, with `previous` as the warm start."""
    function = previous.function
    prior = function.adjust_patches().add_layers(len(points))
    doublings = max(0.0, np.log2(len(points) / max(8, previous.scan.label_count)))
    sweeps = 3 + int(4 * max(doublings - 0.3, 0))
    while sweeps > 0:  # after a large round, cells and offsets are recomputed every 6 sweeps
        stride = 1 + len(points) // _LARGE_LABEL_COUNT if sweeps > 8 else 1  # for the warm-up
        function, fitted = _run_sweeps(
            function, prior, points[::stride], positive[::stride], max_cells, min(sweeps, 6)
        )
        prior, sweeps = function.prior, sweeps - 6
    scan = IslandScan.from_labels(points, positive, fitted, function.link, radii)
    for _ in range(1 + int(doublings)):
        island = scan.detect_island()
        if island is None or len(function.prior.patches) >= _MAX_PATCHES:
            break
        center, radius = island
        depth = function.compute_mean(center[None])[0] - function.threshold
        prior = function.prior.add_patch(center, 0.9 * radius, 2 + depth**2)
        inside = np.linalg.norm(points - center, axis=1) < radius
        function, fitted = _run_sweeps(function, prior, points, positive, max_cells, 4, inside)
        scan = IslandScan.from_labels(points, positive, fitted, function.link, radii)
    previous.function.release_cache()
    return ClassFit(function, scan)


def _run_sweeps(
    start: LatentFunction,
    prior: LatentPrior,
    points: Floats,
    positive: Bools,
    max_cells: int,
    sweeps: int,
    is_reset: Bools | None = None,
) -> tuple[LatentFunction, Floats]:
    """Run expectation propagation. Return the new latent function, and P(positive) at the labels.

    Where `is_reset` is true the previous fit is ignored, since it treats those labels as noise.
    """
    link, label_means = start.link, _compute_distinct_means(start, points)
    is_reset = np.zeros(len(points), bool) if is_reset is None else is_reset
    margins = np.where(is_reset, 0, label_means - start.threshold)
    cells = _partition_points(prior, points, margins, max_cells)
    knots, cell = cells.centroids, cells.cell
    mean, variance = (moment[cell] for moment in start.compute_moments(knots))
    offsets = np.where(is_reset, 0, label_means - mean)
    mean[is_reset], variance[is_reset] = start.threshold, 1.0
    precisions, slopes = link.compute_site_factors(mean + offsets, variance, positive)
    shifts = precisions * mean + slopes
    trend, prior_changed = prior.evaluate_trend(knots), True
    for sweep in range(sweeps):
        if prior_changed:
            layers = prior.evaluate_layers(knots, knots)
            kernel = prior.compute_covariance(layers, trend, trend)
        precision, shift = cells.sum_by_cell(precisions), cells.sum_by_cell(shifts)
        observations = shift / precision
        whitener = compute_inverse_cholesky(kernel, 1 / precision)
        weights = whitener.T @ (whitener @ observations)
        diagonal = np.einsum("ij,ij->j", whitener, whitener)
        # The cavity distribution of each knot, and then of each label.
        cavity_precision = 1 / np.maximum(1 / diagonal - 1 / precision, 1e-9)
        cavity_shift = cavity_precision * (observations - weights / diagonal)
        variance = 1 / (cavity_precision[cell] + np.maximum(precision[cell] - precisions, 0))
        mean = variance * ((shift + cavity_shift)[cell] - shifts)
        factor = 1.0
        if sweep == 0 and sweeps > 1:  # a later sweep recomputes the cavities at the new scale
            factor = select_amplitude_factor(link.level, mean + offsets, variance, positive)
            factor = min(factor, prior.max_amplitude_factor)
            prior, mean, offsets = prior.scale_amplitude(factor), factor * mean, factor * offsets
            variance *= factor**2
            precisions, shifts = precisions / factor**2, shifts / factor
        link = ProbitLink.fit(link.level, mean + offsets, variance, positive)
        matched, slopes = link.compute_site_factors(mean + offsets, variance, positive)
        precisions += _DAMPING * (matched - precisions)
        shifts += _DAMPING * (matched * mean + slopes - shifts)
        prior_changed = sweep > 0 or factor != 1
        if sweep > 0:  # the first sweep only initializes the new factors
            single = whitener.astype(np.float32)
            prior = prior.take_newton_step(knots, layers, trend, single.T @ single, weights)
    precision, shift = cells.sum_by_cell(precisions), cells.sum_by_cell(shifts)
    variance = (1 / (cavity_precision + precision))[cell]
    fitted = link.compute_probability((shift + cavity_shift)[cell] * variance + offsets, variance)
    return LatentFunction(prior, link, knots, shift / precision, 1 / precision), fitted


def _compute_distinct_means(function: LatentFunction, points: Floats) -> Floats:
    """Evaluate the mean once per distinct point, since large pools often repeat rows."""
    if len(points) < _LARGE_LABEL_COUNT:
        return function.compute_mean(points)
    keys = points @ np.exp(np.arange(points.shape[1]) / np.pi)
    _, first, inverse = np.unique(keys, return_index=True, return_inverse=True)
    means: Floats = function.compute_mean(points[first])[inverse]
    return means


def _partition_points(
    prior: LatentPrior, points: Floats, margins: Floats, max_cells: int
) -> Partition:
    """Build cells that are smallest near the boundary, and longest along irrelevant axes."""
    weights = 0.1 + np.exp(-0.25 * (margins**2).clip(0, 100))
    scales = (prior.axis_scales / prior.axis_scales.max()) ** 0.3
    return Partition.from_points(points, encode_z_order(points * scales), weights, 1.9, max_cells)
