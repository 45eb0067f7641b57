"""Dyadic cubes, indexed along the Z-order curve.

The descendants of a cube have consecutive codes, so a set of cubes is a sorted array of integers,
and no full grid is ever stored.
"""

from dataclasses import dataclass
from functools import cache, cached_property

import numpy as np

from explorer.arrays import Bools, Floats, Ints

_CHUNK_BITS = 10  # interleaved by one table lookup


def get_max_level(dimension: int) -> int:
    """Return the finest level whose codes fit an int64 and whose cubes a float64 resolves."""
    return min(60 // dimension, 44)


@cache
def _get_interleave_table(dimension: int) -> Ints:
    bits = np.arange(_CHUNK_BITS)
    table: Ints = ((np.arange(2**_CHUNK_BITS)[:, None] >> bits & 1) << bits * dimension).sum(axis=1)
    return table


def encode_cells(points: Floats, level: int) -> Ints:
    """Return the code of the cube of side 2^−level that contains each point."""
    dimension = points.shape[1]
    codes = np.zeros(len(points), dtype=np.int64)
    for axis in range(dimension):
        index = np.empty(len(points), dtype=np.int64)
        np.multiply(points[:, axis], 2**level, out=index, casting="unsafe")
        np.minimum(index, 2**level - 1, out=index)
        if dimension == 1:
            return index
        for low in range(0, level, _CHUNK_BITS):
            chunk = index if level <= _CHUNK_BITS else index >> low & 2**_CHUNK_BITS - 1
            codes |= (_get_interleave_table(dimension) << low * dimension + axis)[chunk]
    return codes


@dataclass(frozen=True, eq=False)
class EncodedPoints:
    """Points with their codes at `level`, from which those of coarser levels follow by a shift."""

    coordinates: Floats
    codes: Ints
    level: int

    @classmethod
    def encode(cls, points: Floats, level: int) -> EncodedPoints:
        return cls(points, encode_cells(points, level), level)

    def __getitem__(self, rows: slice) -> EncodedPoints:
        return EncodedPoints(self.coordinates[rows], self.codes[rows], self.level)

    @property
    def dimension(self) -> int:
        return int(self.coordinates.shape[1])

    def get_codes(self, level: int) -> Ints:
        return self.codes >> self.dimension * (self.level - level)


def decode_corners(codes: Ints, level: int, dimension: int) -> Floats:
    """Return the lowest corner of the cube with each code."""
    if dimension == 1:
        return np.asarray(codes[:, None] / 2**level)
    index = np.zeros((len(codes), dimension), dtype=np.int64)
    for bit in range(level):
        index |= (codes[:, None] >> bit * dimension + np.arange(dimension) & 1) << bit
    return np.asarray(index / 2**level)


def expand_ranges(first: Ints, counts: Ints) -> tuple[Ints, Ints]:
    """List the integers of the ranges [first, first + count), as (range index, integer)."""
    range_index = np.repeat(np.arange(len(counts)), counts)
    offsets = first - np.cumsum(counts) + counts
    return range_index, np.arange(len(range_index)) + offsets[range_index]


@dataclass(frozen=True, eq=False)
class DyadicCells:
    """A set of dyadic cubes of one level."""

    dimension: int
    level: int
    codes: Ints  # sorted

    @classmethod
    def make_grid(cls, dimension: int, level: int = 0) -> DyadicCells:
        return cls(dimension, level, np.arange(2 ** (dimension * level)))

    def __len__(self) -> int:
        return len(self.codes)

    def __getitem__(self, mask: Bools | slice) -> DyadicCells:
        return DyadicCells(self.dimension, self.level, self.codes[mask])

    @property
    def side(self) -> float:
        return 0.5**self.level

    @cached_property
    def corners(self) -> Floats:
        return decode_corners(self.codes, self.level, self.dimension)

    @property
    def centers(self) -> Floats:
        return self.corners + self.side / 2

    def get_code_ranges(self) -> tuple[Ints, Ints]:
        """Return the half-open range of each cube's descendants at the maximum level."""
        shift = self.dimension * (get_max_level(self.dimension) - self.level)
        return self.codes << shift, self.codes + 1 << shift

    def split(self, times: int = 1) -> DyadicCells:
        """Return the same set as cubes that are `times` levels finer."""
        bits = self.dimension * times
        codes = (self.codes[:, None] << bits) + np.arange(2**bits)
        return DyadicCells(self.dimension, self.level + times, codes.ravel())

    def coarsen(self, level: int) -> DyadicCells:
        """Return the cubes of the coarser `level` that contain these."""
        return DyadicCells(self.dimension, level, np.unique(self.get_ancestor_codes(level)))

    def get_ancestor_codes(self, level: int) -> Ints:
        return self.codes >> self.dimension * (self.level - level)

    def find_codes(self, codes: Ints) -> Ints:
        """Return the index of each code in this set, or −1 if it is absent."""
        if not len(self):
            return np.full(len(codes), -1)
        grid_size = 2 ** (self.dimension * self.level)
        if grid_size <= 4 * len(codes):  # a lookup table this small is faster than a search
            table = np.full(grid_size, -1)
            table[self.codes] = np.arange(len(self))
            return table[codes]
        indices = np.minimum(np.searchsorted(self.codes, codes), len(self) - 1)
        return np.where(self.codes[indices] == codes, indices, -1)

    def find_points(self, points: Floats) -> Ints:
        """Return the index of the cube that contains each point, or −1 if there is none."""
        return self.find_codes(encode_cells(points, self.level))

    def find_face_neighbors(self) -> Ints:
        """Return the indices, or −1, of the cubes across each face, with shape (n_cubes, 2d)."""
        steps = self.side * np.vstack([np.eye(self.dimension), -np.eye(self.dimension)])
        adjacent = (self.centers[:, None] + steps).reshape(-1, self.dimension)
        inside = ((adjacent > 0) & (adjacent < 1)).all(axis=1)
        return np.where(inside, self.find_points(adjacent.clip(0, 1)), -1).reshape(
            len(self), len(steps)
        )
