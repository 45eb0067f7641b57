"""Binary codes with a large minimum Hamming distance (Proposition 1.2.10)."""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from explorer.arrays import Bools, Ints, Seed

type PackedBits = NDArray[np.uint64]
MAX_CODEWORDS = 65  # the complete code for length ≤ 48


@dataclass(frozen=True, eq=False)
class BinaryCode:
    """Codewords of `length` signs, packed as bits. A set bit encodes −1, so σ₀ is all zeros."""

    length: int
    packed: PackedBits

    def __len__(self) -> int:
        return len(self.packed)

    def get_codeword(self, index: int) -> Ints:
        return _unpack_signs(self.packed[index], self.length)

    def get_prefixes(self, count: int) -> Ints:
        """Return the first `count` signs of every codeword."""
        return _unpack_signs(self.packed, min(count, self.length))

    def compute_distances_to(self, signs: Ints) -> Ints:
        """Return the Hamming distance from `signs` to each codeword."""
        return _compute_hamming_distances(self.packed, _pack_bits(signs[None] < 0)[0])

    @cached_property
    def distances(self) -> Ints:
        """The matrix of pairwise Hamming distances."""
        return np.array([_compute_hamming_distances(self.packed, row) for row in self.packed])

    @property
    def min_distance(self) -> int:
        return int(self.distances[np.triu_indices(len(self), 1)].min())

    @property
    def is_complete(self) -> bool:
        """Whether the code has the 2^(m/8) codewords of the proposition, in addition to σ₀."""
        return math.log2(len(self) - 1) >= self.length / 8


def gilbert_varshamov(length: int, seed: Seed, max_words: int = MAX_CODEWORDS) -> BinaryCode:
    """Build σ₀ and 2^(m/8) further codewords with pairwise Hamming distance at least m/8.

    This is the greedy construction of Proposition 1.2.10, applied to random candidates.

    Parameters
    ----------
    length : int
        The codeword length m, at least 8.
    seed : int or numpy.random.Generator
        The source of the candidates.
    max_words : int, default=65
        The code is truncated to this many codewords.

    Returns
    -------
    BinaryCode
        The codewords, starting with σ₀ = (1, …, 1).

    Examples
    --------
    >>> code = gilbert_varshamov(16, seed=0)
    >>> len(code), code.min_distance >= 2
    (5, True)
    """
    if length < 8 or max_words < 2:
        raise ValueError(f"Expected length ≥ 8 and max_words ≥ 2, got {length} and {max_words}.")
    rng = np.random.default_rng(seed)
    codeword_count = min(max_words, math.ceil(2 ** min(length / 8, 60)) + 1)
    bit_mask = _pack_bits(np.ones((1, length), dtype=bool))[0]
    packed, count = np.zeros((codeword_count, len(bit_mask)), dtype=np.uint64), 1
    while count < codeword_count:
        packed[count] = rng.integers(2**64, size=len(bit_mask), dtype=np.uint64) & bit_mask
        count += bool(_compute_hamming_distances(packed[:count], packed[count]).min() >= length / 8)
    return BinaryCode(length, packed)


def make_single_flip_code(length: int, max_words: int = MAX_CODEWORDS) -> BinaryCode:
    """Return σ₀ and its neighbors at Hamming distance 1, which violate the separation condition."""
    flips = np.eye(min(length + 1, max_words), length, k=-1, dtype=bool)
    return BinaryCode(length, _pack_bits(flips))


def _pack_bits(rows: Bools) -> PackedBits:
    return np.packbits(np.pad(rows, ((0, 0), (0, -rows.shape[1] % 64))), axis=1).view(np.uint64)


def _unpack_signs(packed: PackedBits, count: int) -> Ints:
    return 1 - 2 * np.unpackbits(packed.view(np.uint8), axis=-1, count=count).astype(np.int64)


def _compute_hamming_distances(codewords: PackedBits, codeword: PackedBits) -> Ints:
    return np.asarray(np.bitwise_count(codewords ^ codeword).sum(axis=1, dtype=np.int64))
