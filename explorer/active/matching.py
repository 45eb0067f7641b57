"""Assignment of answers to the queries that they respond to."""

import numpy as np
from scipy.spatial import KDTree

from explorer.arrays import Floats, Ints

UNMATCHED = -1
ROUNDING_TOLERANCE = 0.006  # fraction of a variable's range that rounding may change


def match_points(answers: Floats, queries: Floats, tolerance: float = ROUNDING_TOLERANCE) -> Ints:
    """Return the index in `queries` for each row of `answers`, or UNMATCHED.

    The matching is one-to-one and greedy: closest pairs first, up to `tolerance` in the maximum
    norm.

    >>> match_points(np.array([[0.7], [0.502], [0.5]]), np.array([[0.5], [0.701]])).tolist()
    [1, -1, 0]
    """
    matches, available = np.full(len(answers), UNMATCHED), np.arange(len(queries))
    while len(available) and len(unmatched := np.flatnonzero(matches == UNMATCHED)):
        distances, nearest = KDTree(queries[available]).query(
            answers[unmatched], p=np.inf, distance_upper_bound=tolerance
        )
        order = np.argsort(distances)[: np.isfinite(distances).sum()]
        if not len(order):
            break
        matched, first = np.unique(nearest[order], return_index=True)
        matches[unmatched[order[first]]] = available[matched]
        available = np.delete(available, matched)
    return matches


def match_quantized_points(
    answers: Floats, queries: Floats, matches: Ints, history: Floats
) -> Ints:
    """Extend `matches` to answers whose variables were set to one of a few available values.

    The values in `answers` and `history` are taken as the available ones. An answer can match a
    query if, in each variable, no available value lies between them.
    """
    rows = np.flatnonzero(matches == UNMATCHED)
    available = np.setdiff1d(np.arange(len(queries)), matches)
    ranks = np.vstack([answers[rows], queries[available]])
    for column, observed in zip(ranks.T, np.vstack([answers, history]).T, strict=True):
        values = np.unique(np.append(observed, [observed.min() - 0.6, observed.max() + 0.6]))
        column[:] = np.interp(column, values, np.arange(len(values)))
    extra = match_points(ranks[: len(rows)], ranks[len(rows) :], tolerance=1)
    matches = matches.copy()
    matches[rows[extra != UNMATCHED]] = available[extra[extra != UNMATCHED]]
    return matches
