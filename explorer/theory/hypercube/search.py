"""Derivative-free local searches on the unit cube, from many starting points at once."""

from collections.abc import Callable
from functools import cache

import numpy as np

from explorer.arrays import Bools, Floats, Ints
from explorer.theory.support import make_lattice

FACE_OFFSET = 2.0**-44  # a user's function need not be defined on the faces of the cube
MIN_EXPONENT = -44


def clip_to_cube(points: Floats) -> Floats:
    return np.asarray(points.clip(FACE_OFFSET, 1 - FACE_OFFSET))


def maximize_locally(
    evaluate: Callable[[Floats, Ints], Floats],
    points: Floats,
    values: Floats,
    steps: Floats,
    round_count: int = 14,
) -> tuple[Floats, Floats, Floats]:
    """Improve each of `points` by a pattern search whose `steps` halve in every round.

    `evaluate(candidates, rows)` gets the index of each candidate's starting point. Return the best
    points, their values, and the gain in the last third of the rounds, which estimates the error.
    """
    points, values, late_gains = points.copy(), values.copy(), np.zeros(len(values))
    pattern, rows = _make_pattern(points.shape[1]), np.flatnonzero(np.isfinite(values))
    steps = np.broadcast_to(steps, points.shape)
    for index in range(round_count):
        if not len(rows):
            break
        candidates = clip_to_cube(points[rows, None] + steps[rows, None] * pattern / 2**index)
        results = evaluate(candidates.reshape(-1, points.shape[1]), rows.repeat(len(pattern)))
        results = results.reshape(len(rows), -1)
        gains = (results.max(axis=1) - values[rows]).clip(0)
        is_plateau = (results == values[rows, None]).all(axis=1)
        best = candidates[np.arange(len(rows)), results.argmax(axis=1)]
        points[rows[gains > 0]] = best[gains > 0]
        values[rows] += gains
        if 3 * index >= 2 * round_count:
            late_gains[rows] += gains
        rows = rows[~is_plateau & np.isfinite(gains)]
    return points, values, late_gains


def bisect_exit_distances(
    is_inside: Callable[[Floats], Bools], starts: Floats, directions: Floats
) -> None:
    """Evaluate `is_inside` along each ray, up to within a factor of 2 of where it turns False."""
    low, high = np.full(len(starts), float(MIN_EXPONENT)), np.zeros(len(starts))
    for _ in range(6):
        middle = (low + high) / 2
        inside = is_inside(clip_to_cube(starts + directions * 2 ** middle[:, None]))
        low, high = np.where(inside, middle, low), np.where(inside, high, middle)


def find_label_flips(
    evaluate_extremes: Callable[[Floats], tuple[Floats, Floats]], starts: Floats, ends: Floats
) -> Floats:
    """Return points of the segments where the signs decide the Bayes label, however thin the set.

    Such points surround the roots of η₊ + η₋, which bisection finds.
    """
    start_sides, end_sides = (np.sign(np.add(*evaluate_extremes(x))) for x in (starts, ends))
    is_active = start_sides * end_sides < 0
    found = [starts[:0]]
    for _ in range(-MIN_EXPONENT):
        starts, ends, start_sides = starts[is_active], ends[is_active], start_sides[is_active]
        if not len(starts):
            break
        middles = (starts + ends) / 2
        positive, negative = evaluate_extremes(middles)
        is_active = np.sign(positive) * np.sign(negative) >= 0
        found.append(middles[~is_active])
        is_start_side = (np.sign(positive + negative) == start_sides)[:, None]
        starts = np.where(is_start_side, middles, starts)
        ends = np.where(is_start_side, ends, middles)
    return np.concatenate(found)


@cache
def _make_pattern(dimension: int) -> Floats:
    """Return the directions to the neighbors of a lattice point along at most three axes."""
    offsets = make_lattice(3, dimension) - 1.0
    axis_counts = np.count_nonzero(offsets, axis=1)
    is_included = (axis_counts > 0) & (axis_counts <= (3 if dimension <= 4 else 2))
    return np.asarray(offsets[is_included])
