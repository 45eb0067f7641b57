"""All stumps of a binned table, as a linear operator.

No stump is evaluated: cumulative sums turn coefficients into a value for each bin, and a sparse
indicator matrix sums the bins of each row.
"""

from collections.abc import Sequence
from copy import copy

import numpy as np
from scipy.sparse import csr_array

from explorer.arrays import Bools, Floats, Ints
from explorer.dictionary.additive.binning import BinCodes, FeatureBins

CHUNK_SIZE = 200_000  # bin codes; a chunk that fits in the CPU cache halves a product's time
MIN_BINNINGS_PER_CHUNK = 8
MAX_TINY_ENTRIES = 2500


class TableStumps:
    """An atom for each bin of each binning, defined up to a constant. Ordered binnings are first.

    Coefficients, jumps and bin values all have shape (n_outputs, n_atoms).
    """

    def __init__(self, binnings: Sequence[FeatureBins], codes: Sequence[BinCodes]) -> None:
        self._set_atoms(
            np.array([len(bins.masses) for bins in binnings]),
            np.concatenate([bins.masses for bins in binnings]),
            np.concatenate([bins.ramp for bins in binnings]),
            sum(len(bins.masses) for bins in binnings if bins.is_ordered),
        )
        step = max(MIN_BINNINGS_PER_CHUNK, CHUNK_SIZE // len(codes[0]))
        self._chunk_edges = np.r_[self.starts[::step], len(self.masses)]
        chunks = []
        for first in range(0, len(binnings), step):
            offsets = self.starts[first : first + step] - self.starts[first]
            chunk = np.array(codes[first : first + step])
            chunk += offsets[:, None].astype(np.int32)
            chunks.append(np.ascontiguousarray(chunk.T))
        self._set_chunks(chunks)

    def _set_atoms(self, sizes: Ints, masses: Floats, ramps: Floats, ordered_count: int) -> None:
        self.sizes, self.masses, self.ramps = sizes, masses, ramps
        self.starts, self.ordered_count = np.cumsum(sizes) - sizes, ordered_count
        self.is_step = np.ones(len(masses))
        self.is_step[self.starts] = 0
        is_ordered_step = self.is_step * (np.arange(len(masses)) < ordered_count)
        self.has_next_step = is_ordered_step * np.roll(is_ordered_step, -1)

    def _set_chunks(self, chunks: list[BinCodes]) -> None:
        """Build the indicator matrices. A chunk holds every row's bins in some of the binnings."""
        self._chunks, self.entry_count = chunks, sum(chunk.size for chunk in chunks)
        ones, self._indicators = np.ones(chunks[0].size), []
        for chunk, bin_count in zip(chunks, np.diff(self._chunk_edges), strict=True):
            row_pointers = np.arange(0, chunk.size + 1, chunk.shape[1], dtype=np.int32)
            csr_parts = ones[: chunk.size], chunk.ravel(), row_pointers
            self._indicators.append(csr_array(csr_parts, (len(chunk), bin_count)))
        self._transposes = [indicator.T for indicator in self._indicators]
        self._bin_weight_cache = (np.empty(0), np.empty(0))

    @property
    def is_tiny(self) -> bool:
        """Whether to solve to rounding error, so that a weight equals a repeated row exactly."""
        return self.entry_count <= MAX_TINY_ENTRIES

    def normalize_masses(self, output_count: int) -> Floats:
        """Return the base masses of one output's atoms, which sum to 1 over all outputs."""
        return np.asarray(self.masses / (output_count * self.masses.sum()))

    def select_rows(self, rows: Ints) -> TableStumps:
        subset = copy(self)
        subset._set_chunks([chunk.take(rows, axis=0) for chunk in self._chunks])
        return subset

    def merge_bins(self, is_kept: Bools, owners: Ints) -> TableStumps:
        """Keep the atoms in the mask `is_kept`, and add each atom's mass to that of its owner."""
        merged, merged_bins = copy(self), (is_kept.cumsum() - 1).astype(np.int32)
        merged._set_atoms(
            np.add.reduceat(is_kept, self.starts),
            np.bincount(owners, self.masses),
            np.bincount(owners, self.ramps),
            int(is_kept[: self.ordered_count].sum()),
        )
        edges = self._chunk_edges[:-1]
        merged._chunk_edges = np.r_[merged_bins[edges], len(merged.masses)]
        tables = [table - table[0] for table in np.split(merged_bins, edges[1:])]
        merged._set_chunks(list(map(np.take, tables, self._chunks, strict=True)))
        return merged

    def count_distinct_rows(self) -> int:
        hashes = self.sum_by_row(np.random.default_rng(0).random((1, len(self.masses))))
        return len(np.unique(hashes))

    def compute_jumps(self, coefficients: Floats) -> Floats:
        """Return the jump at each bin, with the ramps distributed over their steps."""
        jumps: Floats = coefficients.take(self.starts, axis=1).repeat(self.sizes, axis=1)
        jumps *= self.ramps
        jumps += self.is_step * coefficients
        return jumps

    def apply_jumps_adjoint(self, values: Floats) -> Floats:
        """Apply the adjoint of `compute_jumps` in place."""
        values[:, self.starts] = np.add.reduceat(values * self.ramps, self.starts, axis=1)
        return values

    def compute_bin_values(self, coefficients: Floats) -> Floats:
        values = self.compute_jumps(coefficients)
        ordered = values[:, : self.ordered_count]
        ordered.cumsum(axis=1, out=ordered)  # adds a constant to each later binning
        return values

    def sum_by_bin(self, row_values: Floats) -> Floats:
        rows = np.ascontiguousarray(row_values)
        return np.ascontiguousarray(np.concatenate([part @ rows for part in self._transposes]).T)

    def sum_weights_by_bin(self, row_weights: Floats) -> Floats:
        """Return `sum_by_bin`, cached because the curvatures of the squared loss are constant."""
        if not np.array_equal(self._bin_weight_cache[0], row_weights):
            self._bin_weight_cache = (row_weights, self.sum_by_bin(row_weights))
        return self._bin_weight_cache[1]

    def sum_by_row(self, bin_values: Floats) -> Floats:
        """Return shape (n_rows, n_outputs), in Fortran order for fast sums across outputs."""
        values, edges = bin_values.T, self._chunk_edges
        scores = self._indicators[0] @ values[: edges[1]]
        for index in range(1, len(self._chunks)):
            scores += self._indicators[index] @ values[edges[index] : edges[index + 1]]
        return np.asfortranarray(scores)

    def compute_scores(self, coefficients: Floats) -> Floats:
        return self.sum_by_row(self.compute_bin_values(coefficients))

    def apply_values_adjoint(self, sums: Floats) -> Floats:
        """Apply the adjoint of `compute_bin_values` in place."""
        ordered = sums[:, : self.ordered_count][:, ::-1]
        ordered.cumsum(axis=1, out=ordered)
        return self.apply_jumps_adjoint(sums)

    def apply_scores_adjoint(self, residuals: Floats) -> Floats:
        return self.apply_values_adjoint(self.sum_by_bin(residuals))
