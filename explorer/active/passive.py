"""Passive baselines, whose labeled points are drawn from Π."""

from collections.abc import Callable

import numpy as np
import pywt

from explorer.active.constants import CalibratedConstants
from explorer.active.domains import Box, Pool
from explorer.active.layered import Layer, evaluate_layers
from explorer.active.polynomials import Basis
from explorer.active.projection import Projection, ladder
from explorer.arrays import Floats, Ints
from explorer.problems.dyadic import DyadicCells

type RegressionFunction = Callable[[Floats], Floats]  # η̂, on the unit cube


def fit_passive_plugin(
    domain: Box | Pool, points: Floats, labels: Ints, degree: int = 1
) -> RegressionFunction:
    """Fit the projection estimator (2.5.2) to labels ±1, at the level that minimizes C_p."""
    cube, basis = DyadicCells.make_grid(domain.dimension), Basis(domain.dimension, degree)
    max_coefficients_per_label = CalibratedConstants().get_max_coefficients_per_label(len(labels))
    fits = list(ladder(domain, cube, basis, points, labels, max_coefficients_per_label))
    best = min(fits, key=Projection.compute_mallows_cp)
    # Coarser levels supply the values in empty cells.
    functions = [fit.function[fit.counts > 0] for fit in fits[: best.level + 1]]
    layers = tuple(Layer(f, np.zeros(len(f.cells)), np.zeros(len(f.cells))) for f in functions)
    return lambda points: evaluate_layers(layers, points)[0].clip(-1, 1)


def fit_wavelet_threshold(
    points: Floats, labels: Ints, wavelet: str = "sym4"
) -> RegressionFunction:
    """Fit Figure 5's estimator for d = 1: bin the labels ±1, and threshold the wavelet details.

    The bins have equal counts, so their variance does not depend on Π. The threshold is the
    universal one, σ·√(2 ln bin_count).
    """
    if points.shape[1] != 1:
        raise ValueError(f"The wavelet estimator needs one dimension, not {points.shape[1]}.")
    bin_count = min(2 ** int(np.log2(len(labels))), 2**14)
    order = np.argsort(points[:, 0])
    bin_index = np.arange(len(labels)) * bin_count // len(labels)
    counts = np.bincount(bin_index)
    centers = np.bincount(bin_index, points[order, 0]) / counts
    means = np.bincount(bin_index, labels[order]) / counts
    coarse, *details = pywt.wavedec(means, wavelet)
    threshold = np.sqrt(2 * np.log(bin_count) * np.mean(1 / counts))
    thresholded = [pywt.threshold(detail, threshold, "hard") for detail in details]
    smooth = pywt.waverec([coarse, *thresholded], wavelet)[:bin_count].clip(-1, 1)
    return lambda points: np.interp(points[:, 0], centers, smooth)
