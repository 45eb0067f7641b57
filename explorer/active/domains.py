"""The two domains of a learner: a box of points, and a pool of rows."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from copy import copy
from functools import cached_property, partial
from typing import Self

import numpy as np

from explorer.active.journal import JournalEntries
from explorer.active.matching import UNMATCHED, match_points, match_quantized_points
from explorer.active.method import Sites
from explorer.active.polynomials import Basis
from explorer.arrays import Bools, Floats, Ints
from explorer.problems.dyadic import DyadicCells, encode_cells, get_max_level
from explorer.problems.marginal import Marginal, make_kronecker_points

type SiteFilter = Callable[[Sites, Sites], Sites]  # (drawn, excluded) -> the sites to keep
_MAX_DRAW_COUNT = 2**14  # a filtered draw is enlarged until it exceeds this
_QUANTIZATION_TOLERANCE = 0.13  # covers rounding to the nearest of five or more values per variable


class SiteSampler(ABC):
    """Random draws of sites, which an optional filter restricts."""

    _site_filter: SiteFilter | None = None

    def restrict_draws(self, site_filter: SiteFilter) -> Self:
        """Return a copy whose draws are passed through `site_filter`. Its Π is the same."""
        restricted = copy(self)
        restricted._site_filter = site_filter
        return restricted

    def filter_sites(self, sites: Sites, excluded: Sites) -> Sites:
        """Return those of `sites` that a draw may contain."""
        return self._site_filter(sites, excluded) if self._site_filter else sites

    def sample_candidates(self, count: int, excluded: Sites, rng: np.random.Generator) -> Sites:
        return self._draw_filtered(self._draw_candidates, count, excluded, rng)

    def sample_cells(
        self, cells: DyadicCells, count: int, excluded: Sites, rng: np.random.Generator
    ) -> Sites:
        """Draw up to `count` sites from Π(· | cells)."""
        return self._draw_filtered(partial(self._draw_in_cells, cells), count, excluded, rng)

    def _draw_filtered(
        self, draw: Callable[..., Sites], count: int, excluded: Sites, rng: np.random.Generator
    ) -> Sites:
        draw_count = count
        while True:
            drawn = draw(draw_count, excluded, rng)
            sites = self.filter_sites(drawn, excluded)
            if len(sites) >= count or len(drawn) < draw_count or draw_count > _MAX_DRAW_COUNT:
                return sites[:count]
            draw_count *= 3

    @abstractmethod
    def _draw_candidates(self, count: int, excluded: Sites, rng: np.random.Generator) -> Sites: ...

    @abstractmethod
    def _draw_in_cells(
        self, cells: DyadicCells, count: int, excluded: Sites, rng: np.random.Generator
    ) -> Sites: ...


class Box(SiteSampler):
    """The unit cube with a known Π. A site is a point."""

    allows_replicates = True

    def __init__(self, marginal: Marginal) -> None:
        self.marginal = marginal
        self.dimension = marginal.dimension
        self.empty_sites: Sites = np.empty((0, self.dimension))
        self.choices: Mapping[int, Floats] = {}  # the sorted allowed coordinates, by axis

    def snap_points(self, points: Floats) -> Floats:
        """Return the nearest points that `choices` allows."""
        return points

    def get_nodes(self, count: int) -> Floats:
        return self.snap_points(self.marginal.get_nodes(count))

    def _draw_candidates(self, count: int, excluded: Sites, rng: np.random.Generator) -> Sites:
        uniform = make_kronecker_points(count, self.dimension, rng.random(self.dimension))
        return self.snap_points(self.marginal.transform(uniform))

    def get_points(self, sites: Sites) -> Floats:
        return sites

    def match_pending(
        self, sites: Sites, pending: Sites, earlier: bool, history: JournalEntries | None
    ) -> tuple[Bools, Sites]:
        """Return which of `sites` answer a query in `pending`, and the unanswered queries.

        If `history` is given, `sites` may be rounded to a few values per variable.
        """
        count = len(sites)
        if earlier:  # earlier data is near a query only by coincidence
            return np.zeros(count, dtype=bool), pending
        if np.array_equal(sites, pending[:count]) or (
            count == len(pending) and (np.abs(sites - pending) <= _QUANTIZATION_TOLERANCE).all()
        ):
            return np.ones(count, dtype=bool), pending[count:]
        matches = match_points(sites, pending)
        if history is not None and len(pending) and (matches == UNMATCHED).any():
            previous = history.sites[history.is_queried]
            matches = match_quantized_points(sites, pending, matches, previous)
        return matches != UNMATCHED, np.delete(pending, matches[matches != UNMATCHED], axis=0)

    def compute_mass(self, cells: DyadicCells) -> Floats:
        return self.marginal.compute_mass(cells)

    def _draw_in_cells(
        self, cells: DyadicCells, count: int, excluded: Sites, rng: np.random.Generator
    ) -> Sites:
        pieces = self.marginal.intersect_cells(cells)
        return draw_in_boxes(pieces.corners, pieces.sides[:, None], pieces.masses, count, rng)

    def compute_gram(self, cells: DyadicCells, basis: Basis) -> Floats:
        """Return E[φ φᵀ | cell] under Π, or one identity matrix if Π is uniform on every cell."""
        if cells.level >= self.marginal.levels.max():
            return np.eye(len(basis))[None]
        pieces = self.marginal.intersect_cells(cells)
        corners = (pieces.corners - cells.corners[pieces.cell]) / cells.side
        restricted = basis.compute_restrictions(corners, pieces.sides / cells.side)
        weights = pieces.masses / self.compute_mass(cells)[pieces.cell]
        gram = np.zeros((len(cells), len(basis), len(basis)))
        np.add.at(gram, pieces.cell, weights[:, None, None] * restricted @ restricted.mT)
        return gram


class Pool(SiteSampler):
    """Rows scaled to the unit cube, with their empirical Π. A site is a row index."""

    allows_replicates = False
    has_geometry = True  # rows whose points are close have similar features

    def __init__(self, points: Floats) -> None:
        self.points = points
        self.dimension: int = points.shape[1]
        self.empty_sites: Sites = np.empty(0, dtype=np.int64)

    def get_nodes(self, count: int) -> Floats:
        return self.points[self._z_order[0][_sample_systematic(len(self.points), count, 0.5)]]

    def _draw_candidates(self, count: int, excluded: Sites, rng: np.random.Generator) -> Sites:
        return self._draw_in_cells(DyadicCells.make_grid(self.dimension), count, excluded, rng)

    def get_points(self, sites: Sites) -> Floats:
        return self.points[sites]

    @cached_property
    def has_duplicates(self) -> bool:
        return len(np.unique(self._row_hashes)) < len(self.points)

    def find_originals(self, sites: Sites) -> Ints:
        """Return, for each row in `sites`, the index in `sites` of the first equal row."""
        hashes = self._row_hashes[sites]
        _, first, groups = np.unique(hashes, return_index=True, return_inverse=True)
        return first[groups]

    def find_duplicates(self, sites: Sites, excluded: Sites) -> Sites:
        """Return a row equal to each of `sites`, in order, where one is not in `excluded`."""
        rows = np.setdiff1d(
            np.flatnonzero(np.isin(self._row_hashes, self._row_hashes[sites])), excluded
        )
        originals = self.find_originals(np.concatenate([sites, rows]))[len(sites) :]
        return rows[np.unique(originals, return_index=True)[1]]

    def match_pending(
        self, sites: Sites, pending: Sites, earlier: bool, history: JournalEntries | None
    ) -> tuple[Bools, Sites]:
        """As in `Box`. A row index is exact, so an `earlier` label also answers its query."""
        if np.array_equal(sites, pending[: len(sites)]):
            return np.ones(len(sites), dtype=bool), pending[len(sites) :]
        return np.isin(sites, pending), pending[~np.isin(pending, sites)]

    def compute_mass(self, cells: DyadicCells) -> Floats:
        return self._find_ranges(cells)[1] / len(self.points)

    def _draw_in_cells(
        self, cells: DyadicCells, count: int, excluded: Sites, rng: np.random.Generator
    ) -> Sites:
        """Draw up to `count` rows of `cells` that are not in `excluded`, with equal probability."""
        starts, row_counts = self._find_ranges(cells)
        ends = np.cumsum(row_counts)
        ranks = _sample_systematic(int(row_counts.sum()), count + len(excluded), rng.random())
        cell_indices = np.searchsorted(ends, ranks, side="right")
        rows = self._z_order[0][ranks + (starts + row_counts - ends)[cell_indices]]
        return rows[~np.isin(rows, excluded)][:count]

    @cached_property
    def _row_hashes(self) -> Floats:
        # Not a matrix product, whose rounding can depend on the row's position.
        terms = (np.exp(axis / np.pi) * column for axis, column in enumerate(self.points.T))
        return np.asarray(sum(terms))

    @cached_property
    def _z_order(self) -> tuple[Ints, Ints]:
        """The row indices in Z-order, where each cell is contiguous, and their Morton codes."""
        codes = encode_cells(self.points, get_max_level(self.dimension))
        rows = np.argsort(codes, kind="stable")
        return rows, codes[rows]

    def _find_ranges(self, cells: DyadicCells) -> tuple[Ints, Ints]:
        """Return each cell's start index and row count in the Z-order."""
        starts, ends = np.searchsorted(self._z_order[1], cells.get_code_ranges())
        return starts, ends - starts


def draw_in_boxes(
    corners: Floats, sides: Floats, masses: Floats, count: int, rng: np.random.Generator
) -> Floats:
    """Draw uniformly within boxes. Each box's count is proportional to its mass, to within one."""
    cumulative_masses = np.cumsum(masses)
    ends = np.floor(count * cumulative_masses / cumulative_masses[-1] + rng.random())
    indices = np.repeat(np.arange(len(ends)), np.diff(ends.astype(np.int64), prepend=0))
    indices = indices[make_golden_permutation(count)]
    points = rng.random((corners.shape[1], count))
    points *= sides.T.take(indices, axis=1)
    for coordinates, offsets in zip(points, corners.T, strict=True):
        coordinates += offsets[indices]
    return points.T


def _sample_systematic(total: int, count: int, offset: float) -> Ints:
    """Return up to `count` evenly spaced integers in [0, total)."""
    count = min(count, total)
    return (make_golden_permutation(count) * total + int(offset * total)) // max(count, 1)


def make_golden_permutation(count: int) -> Ints:
    """Permute range(count) with a golden-ratio stride, so that every prefix has low discrepancy."""
    stride = round(0.618034 * count)
    while count and math.gcd(stride, count) != 1:
        stride += 1
    multiples = np.arange(count) * stride
    return multiples - multiples // max(count, 1) * count  # faster than %
