"""Timings of the diagnostics against the linear algebra routine that each requires."""

from functools import partial

import numpy as np
import scipy
from sklearn.metrics import pairwise_distances

from benchmarks.harness import compare_with_peer
from explorer.dictionary import diagnostics

POINT_COUNT = 2000


def time_diagnostics(atom_count):
    t, size = (np.arange(atom_count) + 1) / atom_count, f"{atom_count:,} atoms"
    gram, w = np.minimum.outer(t, t), np.sin(3 * t)
    values = (np.linspace(0, 1, POINT_COUNT)[:, None] <= t).astype(float)
    centering = np.eye(atom_count) - 1 / atom_count
    blocks, half = np.arange(atom_count) * 4 // atom_count, atom_count // 2
    block_diagonal = scipy.linalg.block_diag(gram[:half, :half], 0 * gram[half:, half:])
    yield compare_with_peer(
        "alignment",
        size,
        partial(diagnostics.alignment, w, gram),
        "its formula, by NumPy's pinv",
        lambda: w @ np.linalg.pinv(centering @ gram @ centering, hermitian=True) @ w,
    )
    yield compare_with_peer(
        "Gram spectrum",
        size,
        lambda: diagnostics.GramOperator(gram).spectrum,
        "NumPy's eigvalsh",
        partial(np.linalg.eigvalsh, gram),
    )
    yield compare_with_peer(
        "β₂, κ and ρ of blocks",
        size,
        partial(diagnostics.block_geometry, gram, blocks, [0, 1]),
        "one generalised eigenproblem",
        partial(scipy.linalg.eigh, block_diagonal, gram),
    )
    yield compare_with_peer(
        "covering numbers, every radius",
        size,
        lambda: diagnostics.cover(diagnostics.gram_matrix(values)),
        "the pairwise distances alone",
        partial(pairwise_distances, values.T),
    )
    yield compare_with_peer(
        "ρ(H′; L) and U(L)",
        size,
        partial(diagnostics.subspace, values, values[:, :: atom_count // 20]),
        "NumPy's lstsq",
        partial(np.linalg.lstsq, values[:, :: atom_count // 20], values),
    )


def time_modulus(n):
    values = np.triu(np.ones((100, 101)), 1)

    def draw_samples():
        rng = np.random.default_rng(0)
        for _ in range(100):
            rng.integers(100, size=n), rng.standard_normal(n)

    job = partial(diagnostics.continuity_modulus, values, n, 0)
    return compare_with_peer(
        "modulus wₙ, 101 atoms", f"n = {n:,}", job, "drawing its 100 samples", draw_samples
    )


def generate_timings():
    for atom_count in 100, 1000:
        yield from time_diagnostics(atom_count)
    yield from map(time_modulus, (10_000, 100_000))
