"""Location families on the line and the torus, and location-and-scale families (section 3.7.4)."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike

from explorer.arrays import Floats
from explorer.dictionary.atoms import Parametric
from explorer.dictionary.base import ALL_ATOMS, AtomIndex, Dictionary, Grid
from explorer.dictionary.kernels import KERNELS, Kernel
from explorer.dictionary.validation import check_finite_array, normalize_weights

MAX_ATOMS = 4000  # the Gram matrix is stored
MAX_UNBINNED_POINTS = 2000
CHUNK_SIZE = 2**16  # values computed at once, which fit in the CPU cache


@dataclass(frozen=True, eq=False)
class LocationFamily:
    """The densities h((x − θ)/s)/s, with a base measure on the pairs (θ, s).

    Construct one with `line` or `torus`. Prediction uses the `Dictionary` that `at` returns;
    density estimation uses `gram` and `means`.

    Parameters
    ----------
    kernel : Kernel
        The density h.
    locations, scales, base : ndarray of shape (n_atoms,)
        θ, s and the base mass of each atom.
    periodic : bool, default=False
        Whether the atoms are wrapped around the torus [0, 1).

    Notes
    -----
    `line` spaces the shifts three to a scale unless `size` is given, and gives several scales equal
    base mass. Gram matrices are in closed form. A sample of over 2,000 points enters through its
    sums on cells of 1/32 of a scale (1/1,024 for the box kernel).

    Examples
    --------
    >>> LocationFamily.line(0.1, size=20).at([0.2, 0.5]).shape
    (2, 20)
    """

    kernel: Kernel
    locations: Floats
    scales: Floats
    base: Floats
    periodic: bool = False

    @classmethod
    def line(
        cls,
        scale: float | Sequence[float],
        low: float = 0.0,
        high: float = 1.0,
        kernel: str = "gaussian",
        size: int | None = None,
    ) -> LocationFamily:
        """Return a family on the line, with a base measure uniform in location and in scale.

        Parameters
        ----------
        scale : float or sequence of float
            The scales s.
        low, high : float, default=0 and 1
            Range of the locations θ.
        kernel : {"gaussian", "laplace", "triangle", "box"}, default="gaussian"
            The density h.
        size : int, optional
            Number of locations at each scale. By default they are s/3 apart, and at least 16.
        """
        scales = check_finite_array(np.atleast_1d(scale), "scale", 1)
        sizes = [_resolve_size(size, value, high - low) for value in scales]
        if sum(sizes) > MAX_ATOMS:
            raise ValueError(f"{scale=} needs {sum(sizes)} atoms; the limit is {MAX_ATOMS}.")
        grids = [Grid.uniform(count, low, high) for count in sizes]
        locations = np.concatenate([grid.nodes for grid in grids])
        base = np.concatenate([grid.masses for grid in grids]) / len(grids)
        return cls(_get_kernel(kernel), locations, np.repeat(scales, sizes), base)

    @classmethod
    def torus(
        cls, scale: float, kernel: str = "gaussian", size: int | None = None
    ) -> LocationFamily:
        """Return a family on the torus with its Haar measure. The parameters are as in `line`."""
        if scale > 1:
            raise ValueError(f"scale must be at most 1, the length of the torus, not {scale}.")
        size = _resolve_size(size, scale, 1)
        ones = np.ones(size)
        return cls(_get_kernel(kernel), np.arange(size) / size, scale * ones, ones / size, True)

    def values(self, x: ArrayLike, atoms: AtomIndex = ALL_ATOMS) -> Floats:
        """Return h_j(x_i) for j in `atoms`, with one row per point."""
        scales = self.scales[atoms]
        offsets = self._compute_offsets(check_finite_array(x, "x", 1), atoms, radius_factor=1)
        return np.asarray(sum(self.kernel.pdf(offset / scales) for offset in offsets) / scales)

    def at(self, x: ArrayLike) -> Dictionary:
        """Return the family as a dictionary on the points `x`."""
        grid = Grid(self.locations, self.base)
        return Parametric(lambda points, _: self.values(points[:, 0]), x, grid)

    @cached_property
    def gram(self) -> Floats:
        """⟨h_j, h_k⟩ in L2(dx), in closed form."""
        offsets = self._compute_offsets(self.locations, ALL_ATOMS, radius_factor=2)
        scales = self.scales[:, None], self.scales
        return np.asarray(sum(self.kernel.inner_product(offset, *scales) for offset in offsets))

    def means(self, x: ArrayLike, weights: ArrayLike | None = None) -> Floats:
        """Return each atom's weighted mean P_n h over the sample `x`, which is binned if large."""
        points = check_finite_array(x, "The sample", 1)
        masses = normalize_weights(weights, len(points), "sample_weight")
        if len(points) > MAX_UNBINNED_POINTS:
            points, masses = self._bin_sample(points % 1 if self.periodic else points, masses)
        chunks = _split_rows(len(points), len(self.base))
        return np.asarray(sum(masses[rows] @ self.values(points[rows]) for rows in chunks))

    def mix(self, weights: Floats, x: ArrayLike) -> Floats:
        """Return the density f_λ = Σ λ_j h_j at the points `x`, for λ = `weights`."""
        points, atoms = check_finite_array(x, "x", 1), np.flatnonzero(weights)
        chunks = _split_rows(len(points), len(atoms))
        return np.hstack([self.values(points[rows], atoms) @ weights[atoms] for rows in chunks])

    def _compute_offsets(self, x: Floats, atoms: AtomIndex, radius_factor: float) -> list[Floats]:
        """Return x − θ for each period of the torus within `radius_factor` support radii."""
        offsets = x[:, None] - self.locations[atoms]
        if not self.periodic:
            return [offsets]
        period_count = int(radius_factor * self.kernel.support_radius * self.scales.max() + 0.5)
        wrapped = (offsets + 0.5) % 1 - 0.5
        return [wrapped + period for period in range(-period_count, period_count + 1)]

    def _bin_sample(self, points: Floats, masses: Floats) -> tuple[Floats, Floats]:
        margin = 2 * self.kernel.support_radius * self.scales.max() + self.periodic
        points = np.clip(points, self.locations.min() - margin, self.locations.max() + margin)
        bins_per_unit = self.kernel.bins_per_scale / self.scales.min()
        bins = ((points - points.min()) * bins_per_unit).astype(np.int64)
        if bins.max() > 16 * len(points):
            return points, masses
        totals, moments = np.bincount(bins, masses), np.bincount(bins, masses * points)
        return moments[totals > 0] / totals[totals > 0], np.asarray(totals[totals > 0], float)


def _split_rows(row_count: int, column_count: int) -> list[slice]:
    step = CHUNK_SIZE // (column_count + 1) + 1
    return [slice(start, start + step) for start in range(0, row_count, step)]


def _resolve_size(size: int | None, scale: float, length: float) -> int:
    if not scale > 0:
        raise ValueError(f"scale must be positive, not {scale}.")
    size = max(int(3 * length / scale) + 1, 16) if size is None else size
    if not 2 <= size <= MAX_ATOMS:
        raise ValueError(f"size must be from 2 to {MAX_ATOMS}, not {size} (at scale={scale:g}).")
    return size


def _get_kernel(name: str) -> Kernel:
    if name not in KERNELS:
        raise ValueError(f"kernel must be one of {', '.join(KERNELS)}, not {name!r}.")
    return KERNELS[name]
