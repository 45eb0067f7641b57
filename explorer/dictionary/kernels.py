"""Kernels of location families: symmetric densities whose inner products have closed forms."""

from collections.abc import Callable
from dataclasses import dataclass
from itertools import product

import numpy as np
from scipy.special import exprel

from explorer.arrays import Floats


@dataclass(frozen=True)
class Kernel:
    """A symmetric density h on the line. Its atom at location θ and scale s is h((x − θ)/s)/s."""

    pdf: Callable[[Floats], Floats]
    inner_product: Callable[[Floats, Floats, Floats], Floats]  # of (distance, scale s, scale t)
    support_radius: float = 1  # h is below rounding error beyond it
    bins_per_scale: int = 32  # for binning a sample; a discontinuous h needs more


def _compute_gaussian_pdf(z: Floats) -> Floats:
    return np.asarray(np.exp(-0.5 * z * z) / np.sqrt(2 * np.pi))


def _compute_gaussian_product(distance: Floats, s: Floats, t: Floats) -> Floats:
    scale = np.hypot(s, t)
    return _compute_gaussian_pdf(distance / scale) / scale


def _compute_laplace_product(distance: Floats, s: Floats, t: Floats) -> Floats:
    # (s·e^(−d/s) − t·e^(−d/t)) / 2(s² − t²), in a form that is also defined at s = t
    max_scale, min_scale = np.maximum(s, t), np.minimum(s, t)
    z = np.abs(distance) / max_scale
    correction = z * exprel(z * (1 - max_scale / min_scale))
    return np.asarray(np.exp(-z) * (1 + correction) / (2 * (s + t)))


def _compute_box_product(distance: Floats, s: Floats, t: Floats) -> Floats:
    return np.asarray(np.clip(s + t - np.abs(distance), 0, 2 * np.minimum(s, t)) / (4 * s * t))


def _compute_triangle_product(distance: Floats, s: Floats, t: Floats) -> Floats:
    # A triangle is a second difference of a ramp, so this is a fourth difference of a cubic.
    stencil = ((-1, 1), (0, -2), (1, 1))
    total = sum(
        a * b * np.maximum(i * s + j * t - np.abs(distance), 0) ** 3
        for (i, a), (j, b) in product(stencil, stencil)
    )
    return np.asarray(total / (6 * (s * t) ** 2))


KERNELS = {
    "gaussian": Kernel(_compute_gaussian_pdf, _compute_gaussian_product, support_radius=8.5),
    "laplace": Kernel(
        lambda z: np.exp(-np.abs(z)) / 2, _compute_laplace_product, support_radius=36
    ),
    "triangle": Kernel(lambda z: np.maximum(1 - np.abs(z), 0), _compute_triangle_product),
    "box": Kernel(lambda z: ((z >= -1) & (z < 1)) / 2, _compute_box_product, bins_per_scale=1024),
}
