"""Bounds on γ(w) from the smoothness of w (section 3.7).

Each takes w on a uniform grid that resolves it. They bound γ on any subgrid of atoms, and all but
`stationary_bound` and `sobolev_norm` equal γ in the continuum.
"""

import math
from collections.abc import Callable

import numpy as np
from numpy.typing import ArrayLike

from explorer.arrays import Floats

type DensityFunction = Callable[[Floats], Floats]


def _check_grid_values(w: ArrayLike, ndim: int | None = 1) -> Floats:
    values = np.asarray(w, dtype=float)
    if values.size < 2 or ndim not in (None, values.ndim) or not np.isfinite(values).all():
        raise ValueError("w must hold finite values on a uniform grid of two or more points.")
    return values


def step_bound(w: ArrayLike, density: DensityFunction | None = None) -> float:
    """Compute (∫ w′²/p)^½, the bound for the steps 1{x ≤ t}.

    Parameters
    ----------
    w : array-like of shape (n_nodes,)
        Values on a uniform grid over [0, 1].
    density : callable, optional
        The density p of Π. Uniform by default.

    Returns
    -------
    float
    """
    values = _check_grid_values(w)
    cell_count = len(values) - 1
    densities = 1.0 if density is None else density((np.arange(cell_count) + 0.5) / cell_count)
    if not np.all(np.asarray(densities) > 0):
        raise ValueError("density must be positive on [0, 1].")
    return math.sqrt(cell_count * np.sum(np.diff(values) ** 2 / densities))


def stump_bound(w: ArrayLike, density: DensityFunction | None = None) -> float:
    """Compute (¼ ∫ w′²/p)^½, the bound for the stumps 2·1{x ≤ t} − 1.

    It also bounds γ̄ if w(0) = w(1).

    Parameters
    ----------
    w, density
        See `step_bound`.

    Returns
    -------
    float
    """
    return step_bound(w, density) / 2


def fourier_bound(w: ArrayLike, max_frequency: float = 1.0) -> float:
    """Compute (∫ w′² + min_c [∫ (w − c)² + (w(T) − c)²])^½, for cos(tx) with X standard Cauchy.

    Parameters
    ----------
    w : array-like of shape (n_nodes,)
        Values on a uniform grid over the frequencies [0, T].
    max_frequency : float, default=1
        T.

    Returns
    -------
    float
    """
    values = _check_grid_values(w)
    if not max_frequency > 0:
        raise ValueError(f"max_frequency must be positive, not {max_frequency}.")
    spacing = max_frequency / (len(values) - 1)
    shift = (np.trapezoid(values, dx=spacing) + values[-1]) / (max_frequency + 1)
    deviation = np.trapezoid((values - shift) ** 2, dx=spacing) + (values[-1] - shift) ** 2
    return math.sqrt(step_bound(values) ** 2 / max_frequency + deviation)


def _compute_spectral_norm(coefficients: Floats, gains: Floats) -> float:
    """Return ‖coefficients / gains‖, ignoring coefficients below rounding error."""
    is_nonzero = coefficients > 1e-13 * coefficients.max()
    with np.errstate(divide="ignore", over="ignore"):
        return math.sqrt(np.sum((coefficients[is_nonzero] / gains[is_nonzero]) ** 2))


def torus_bound(w: ArrayLike, transform: Callable[..., Floats], min_density: float = 1) -> float:
    """Compute (Σ_{n≠0} |ŵ_n / ĥ_n|² / min p)^½, for shifts h(x − t) on a torus of any dimension.

    Parameters
    ----------
    w : array-like
        Values on a uniform grid over [0, 1) along each axis.
    transform : callable
        `transform(n₁, n₂, …)` returns |ĥ_n|.
    min_density : float, default=1
        Minimum of the density p of Π.

    Returns
    -------
    float
    """
    values = _check_grid_values(w, ndim=None)
    if not min_density > 0:
        raise ValueError(f"min_density must be positive, not {min_density}.")
    orders = np.meshgrid(*(np.fft.fftfreq(size, 1 / size) for size in values.shape), indexing="ij")
    gains = transform(*(order.ravel()[1:] for order in orders))
    coefficients = np.abs(np.fft.fftn(values - values.mean())).ravel()[1:] / values.size
    return _compute_spectral_norm(coefficients, gains) / math.sqrt(min_density)


def stationary_bound(w: ArrayLike, spacing: float, spectral_density: DensityFunction) -> float:
    """Compute ((2π)⁻¹ ∫ |ŵ|² / v)^½, for a Gram kernel K(s − t) on the line.

    Parameters
    ----------
    w : array-like of shape (n_nodes,)
        Values on a uniform grid, which decay to 0 at both ends.
    spacing : float
        Distance between the nodes.
    spectral_density : callable
        The Fourier transform v of K. For shifts of a density h in L₂(dx), v = |ĥ|² with
        ĥ(ω) = ∫ e^{iωx} h(x) dx.

    Returns
    -------
    float
    """
    values = _check_grid_values(w)
    if not spacing > 0:
        raise ValueError(f"spacing must be positive, not {spacing}.")
    size = 8 * len(values)  # zero padding, so that the sum over frequencies is the integral
    frequencies = 2 * np.pi * np.fft.fftfreq(size, spacing)
    coefficients = np.abs(np.fft.fft(values, size)) * math.sqrt(spacing / size)
    return _compute_spectral_norm(coefficients, np.sqrt(spectral_density(frequencies)))


def sobolev_norm(w: ArrayLike, spacing: float, order: float = 1) -> float:
    """Compute the W^{2,order} norm ‖(I − Δ)^{order/2} w‖.

    Parameters
    ----------
    w, spacing
        See `stationary_bound`.
    order : float, default=1
        Number of derivatives.

    Returns
    -------
    float
    """
    return stationary_bound(w, spacing, lambda frequency: (1 + frequency**2) ** -order)
