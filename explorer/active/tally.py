"""The sufficient statistics of a projection."""

import itertools
from dataclasses import dataclass

import numpy as np

from explorer.active.polynomials import Basis
from explorer.arrays import Floats, Ints, Numbers
from explorer.problems.dyadic import DyadicCells


@dataclass(frozen=True)
class Tally:
    """Σ 1, Σ Y·φ(X) and optionally Σ φ(X)·φ(X)ᵀ in each cell."""

    counts: Ints
    sums: Floats  # (functions, cells)
    products: Floats | None  # (cells, functions, functions)

    @classmethod
    def from_labels(
        cls, cells: DyadicCells, basis: Basis, points: Floats, labels: Numbers, with_products: bool
    ) -> Tally:
        count, size = len(cells), len(basis)
        counts, sums = np.zeros(count, np.int64), np.zeros((size, count))
        products = np.zeros((count, size, size)) if with_products and basis.degree else None
        for rows, cell, values in basis.evaluate_in_cells(cells, points):
            counts += np.bincount(cell, minlength=count)
            for total, terms in zip(sums, values * labels[rows], strict=True):
                total += np.bincount(cell, terms, count)
            if products is not None:
                add_products(products, cell, values)
        return cls(counts, sums, products)


def add_products(totals: Floats, cell: Ints, values: Floats) -> None:
    """Accumulate φφᵀ by looping over cells or over pairs of functions, whichever is faster."""
    size, count = values.shape
    if size > 4 and count * size**2 > 2000 * len(totals):
        ends = np.cumsum(np.bincount(cell, minlength=len(totals))).tolist()
        # A stable sort of small integers is a radix sort.
        order = np.argsort(cell.astype(np.min_scalar_type(len(totals))), kind="stable")
        grouped = values.take(order, axis=1)
        for index, (start, end) in enumerate(itertools.pairwise([0, *ends])):
            if start < end:
                totals[index] += grouped[:, start:end] @ grouped[:, start:end].T
    else:
        for i, j in zip(*np.triu_indices(size), strict=True):
            totals[:, i, j] += np.bincount(cell, values[i] * values[j], len(totals))
            totals[:, j, i] = totals[:, i, j]
