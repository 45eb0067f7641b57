"""Group testing over sign vectors: which sign does η depend on at a point?"""

import itertools
import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from explorer.arrays import Bools, Floats, Ints

NO_BUMP, SEVERAL_BUMPS = -1, -2
ROUNDING_ERROR = 8 * float(np.finfo(float).eps)
NEGLIGIBLE_FRACTION = 1e-9  # of the largest effect of the signs, such as a Gaussian's far tail


@dataclass(frozen=True, eq=False)
class ProbedPoints:
    """Points with η under each sign of the bump that owns them.

    Where `owners` is `SEVERAL_BUMPS`, `positive` and `negative` are the extremes of η over the
    tested sign vectors.
    """

    points: Floats
    positive: Floats
    negative: Floats
    owners: Ints

    def __len__(self) -> int:
        return len(self.owners)

    def __getitem__(self, rows: Bools | Ints | slice) -> ProbedPoints:
        values = self.positive[rows], self.negative[rows]
        return ProbedPoints(self.points[rows], *values, self.owners[rows])

    @classmethod
    def concatenate(cls, parts: list[ProbedPoints]) -> ProbedPoints:
        columns = ((part.points, part.positive, part.negative, part.owners) for part in parts)
        return cls(*map(np.concatenate, zip(*columns, strict=True)))

    @property
    def is_flipped(self) -> Bools:
        """Whether the sign decides the Bayes label."""
        return np.asarray(np.sign(self.positive) * np.sign(self.negative) < 0)

    @property
    def min_magnitudes(self) -> Floats:
        return np.asarray(np.minimum(np.abs(self.positive), np.abs(self.negative)))

    @property
    def max_magnitudes(self) -> Floats:
        return np.asarray(np.maximum(np.abs(self.positive), np.abs(self.negative)))

    @cached_property
    def divergences(self) -> Floats:
        return compute_label_divergence(self.positive, self.negative)


def compute_label_divergence(first: Floats, second: Floats) -> Floats:
    """Return the KL divergence between labels of these means, in the direction that is larger."""
    # The divergence is larger from the mean nearer 0 to the mean nearer ±1.
    is_first_inner = np.abs(first) < np.abs(second)
    outer = np.where(is_first_inner, second, first)
    difference = np.where(is_first_inner, first, second) - outer
    with np.errstate(divide="ignore", invalid="ignore"):
        up, down = difference / (1 + outer), -difference / (1 - outer)
        exact = (1 + outer + difference) * np.log1p(up) + (1 - outer - difference) * np.log1p(down)
        quadratic = -up * down  # the exact form cancels for small differences
    values = np.where(np.abs(up - down) < 1e-7, quadratic, exact) / 2
    values = np.where(np.abs(outer) < 1, values, np.inf)
    return np.asarray(np.where(difference == 0, 0.0, values))


class SignDecoder:
    """Finds the owner of each point with about log₂ m evaluations of η.

    Each bump has a word of a constant-weight code, and test t gives it the sign of bit t. At a
    point with one owner, η takes two values in the pattern of that word. A sum of bumps takes a
    third value, and a maximum or minimum of bumps gives a pattern of another weight.
    """

    def __init__(self, eta: Callable[[Floats, Ints], Floats], bump_count: int) -> None:
        self._eta, self._ones = eta, np.ones(bump_count, dtype=np.int64)
        self._max_effect = 0.0

    @cached_property
    def _code(self) -> tuple[Ints, Ints]:
        """The sign vector of each test, and the owner that each pattern of results decodes to."""
        count = len(self._ones)
        length = next(n for n in itertools.count(2) if math.comb(n, n // 2) >= count)
        words = np.flatnonzero(np.bitwise_count(np.arange(2**length)) == length // 2)[:count]
        owner_by_word = np.full(2**length, SEVERAL_BUMPS)
        owner_by_word[words] = np.arange(count)
        return 2 * (words >> np.arange(length)[:, None] & 1) - 1, owner_by_word

    def evaluate_extremes(self, points: Floats) -> tuple[Floats, Floats]:
        """Return η at `points` with every sign +1, and with every sign −1."""
        return self._eta(points, self._ones), self._eta(points, -self._ones)

    def probe(self, points: Floats, extra_signs: Ints | None = None) -> ProbedPoints:
        """Decode the owner of each point.

        `extra_signs`, of shape (n_tests, bump_count), also tests each decoded owner, and the points
        without one, against those sign vectors. That detects products of signs.
        """
        positive, negative = self.evaluate_extremes(points)
        probed = ProbedPoints(points, positive, negative, np.full(len(points), NO_BUMP))
        effects, rounding = np.abs(positive - negative), ROUNDING_ERROR * probed.max_magnitudes
        self._max_effect = max(self._max_effect, float(effects.max(initial=0)))
        is_affected = effects > rounding
        rows = np.flatnonzero(is_affected | (extra_signs is not None))
        if not len(rows):
            return probed
        tested = probed[rows]
        tolerance = rounding[rows] + NEGLIGIBLE_FRACTION * self._max_effect
        low = np.minimum(tested.positive, tested.negative)
        high = np.maximum(tested.positive, tested.negative)
        words, is_shared = np.zeros(len(rows), dtype=np.int64), np.zeros(len(rows), dtype=bool)

        def run_test(signs: Ints) -> tuple[Floats, Floats]:
            values = self._eta(tested.points, signs)
            np.minimum(low, values, out=low)
            np.maximum(high, values, out=high)
            return np.abs(values - tested.positive), np.abs(values - tested.negative)

        tests, owner_by_word = self._code
        for bit, signs in enumerate(tests):
            to_positive, to_negative = run_test(signs)
            words += (to_positive < to_negative) * (1 << bit)
            is_shared |= np.minimum(to_positive, to_negative) > tolerance
        owners = owner_by_word[words]
        for signs in () if extra_signs is None else extra_signs:
            is_positive = signs[owners.clip(0)] > 0
            is_shared |= np.where(is_positive, *run_test(signs)) > tolerance
        is_shared |= owners < 0
        owners[is_shared] = SEVERAL_BUMPS
        owners[(high - low <= tolerance) & (is_shared | ~is_affected[rows])] = NO_BUMP
        probed.owners[rows] = owners
        is_shared = owners == SEVERAL_BUMPS
        positive[rows[is_shared]], negative[rows[is_shared]] = high[is_shared], low[is_shared]
        return probed
