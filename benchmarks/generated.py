"""Seeded problems and pools of many kinds. The multiscale method's constants were set on these."""

from collections.abc import Callable

import numpy as np

from explorer.arrays import Bools, Floats
from explorer.problems import Marginal, Problem

Field = Callable[[Floats], Floats]  # roughly the signed distance to the boundary
Rng = np.random.Generator


def _sample_direction(dimension: int, rng: Rng) -> Floats:
    vector = rng.normal(size=dimension)
    return vector / np.linalg.norm(vector)


def _make_smooth_field(dimension: int, rng: Rng, frequency: float) -> Field:
    """A smooth random function whose slope is about 1."""
    frequencies = frequency * rng.normal(size=(dimension, 24)) / np.sqrt(dimension)
    phases = rng.uniform(0, 2 * np.pi, 24)
    return lambda x: np.cos(x @ frequencies + phases).sum(axis=1) / (frequency * np.sqrt(12))


def _threshold_field(field: Field, dimension: int, rng: Rng) -> Field:
    threshold = np.quantile(field(rng.random((512, dimension))), rng.uniform(0.3, 0.8))
    return lambda x: field(x) - threshold


def make_plane(dimension: int, rng: Rng) -> Field:
    normal = _sample_direction(dimension, rng)
    return _threshold_field(lambda x: x @ normal, dimension, rng)


def make_random_field(dimension: int, rng: Rng) -> Field:
    frequency = rng.uniform(1, 2.5) * {1: 9, 2: 4}.get(dimension, 2.2)
    return _threshold_field(_make_smooth_field(dimension, rng, frequency), dimension, rng)


def make_graph(dimension: int, rng: Rng) -> Field:
    """The graph of a smooth or a rough function; in d = 1, a chirp."""
    if dimension == 1:
        frequency, power, phase = rng.uniform([8, 1, 0], [25, 2.5, 6])
        return lambda x: 2 * np.sin(frequency * x[:, 0] ** power + phase) / frequency
    is_rotated = rng.random() < 0.4
    axes = np.linalg.qr(rng.normal(size=(dimension,) * 2))[0] if is_rotated else np.eye(dimension)
    octaves = 2.0 ** np.arange(rng.choice([1, 1, 2, 6]))
    tangents = np.column_stack([_sample_direction(dimension - 1, rng) for _ in octaves])
    if rng.random() < 0.5:
        tangents = np.eye(dimension - 1)[:, rng.integers(dimension - 1, size=len(octaves))]
    frequencies = axes[:, 1:] @ tangents * octaves * rng.uniform(4, 11)
    amplitudes = rng.uniform(0.08, 0.2) * octaves ** -rng.uniform(0.5, 1)
    phases = rng.uniform(0, 6, len(octaves))
    return _threshold_field(
        lambda x: x @ axes[:, 0] + np.sin(x @ frequencies + phases) @ amplitudes, dimension, rng
    )


def _make_ellipsoid(dimension: int, rng: Rng, mass: float, center: Floats) -> Field:
    axis_scales = np.exp(rng.choice([0, 0.3]) * rng.normal(size=dimension))

    def compute_distance(x: Floats) -> Floats:
        return np.linalg.norm((x - center) * axis_scales, axis=1)

    radius = np.quantile(compute_distance(rng.random((4096, dimension))), mass)
    return lambda x: radius - compute_distance(x)


def make_ellipsoids(dimension: int, rng: Rng) -> Field:
    count = rng.integers(1, 5 if dimension < 3 else 3)
    parts = [
        _make_ellipsoid(
            dimension, rng, rng.uniform(0.08, 0.45) / count, rng.uniform(0.2, 0.8, dimension)
        )
        for _ in range(count)
    ]
    return lambda x: np.max([part(x) for part in parts], axis=0)


def make_island(dimension: int, rng: Rng) -> Field:
    """A plain boundary, and far from it an island of 1% to 4% of the cube."""
    half_space = make_plane(dimension, rng)
    centers = rng.uniform(0.1, 0.9, (6, dimension))
    island = _make_ellipsoid(
        dimension, rng, rng.uniform(0.01, 0.04), centers[half_space(centers).argmin()]
    )
    return lambda x: np.maximum(half_space(x), 2 * island(x))


def make_box_or_xor(dimension: int, rng: Rng) -> Field:
    """A box, or the exclusive or of two half-spaces."""
    if rng.random() < 0.5:
        center = rng.uniform(0.3, 0.7, dimension)
        return _threshold_field(lambda x: -np.abs(x - center).max(axis=1), dimension, rng)
    first, second = make_plane(dimension, rng), make_plane(dimension, rng)
    return lambda x: np.sign(first(x) * second(x)) * np.minimum(abs(first(x)), abs(second(x)))


def make_ring(dimension: int, rng: Rng) -> Field:
    disc = _make_ellipsoid(dimension, rng, rng.uniform(0.2, 0.4), rng.uniform(0.4, 0.6, dimension))
    width = rng.uniform(0.06, 0.13)
    return lambda x: width - np.abs(disc(x))


def make_notch(dimension: int, rng: Rng) -> Field:
    """A plain boundary with a narrow inlet; in d = 1, an island."""
    if dimension == 1:
        return make_island(1, rng)
    normal, tangents = np.linalg.qr(rng.normal(size=(dimension,) * 2))[0][:2]
    offset, width, depth = rng.uniform([-0.25, 0.03, 0.2], [0.25, 0.07, 0.4])

    def field(x: Floats) -> Floats:
        height, lateral = (x - 0.5) @ normal, (x - 0.5) @ tangents - offset
        return np.maximum(height, 2 * np.minimum(width - np.abs(lateral), height + depth))

    return field


def make_checkerboard(dimension: int, rng: Rng) -> Field:
    """A product of sinusoids on two axes, or for d = 1 on the same axis."""
    frequencies = rng.uniform(4, 10, 2) * (2 if dimension == 1 else 1)
    axes, phases = [0, dimension - 1], rng.uniform(0, 6, 2)
    return lambda x: np.sin(x[:, axes] * frequencies + phases).prod(axis=1) / frequencies.mean()


SHAPES = [
    make_plane,
    make_random_field,
    make_graph,
    make_ellipsoids,
    make_island,
    make_box_or_xor,
    make_ring,
    make_graph,
    make_ellipsoids,
    make_notch,
    make_checkerboard,
]
SHAPES += [make_random_field, make_graph]
DIMENSIONS = [2, 1, 2, 3, 2, 4, 2, 1, 3, 5, 6]
PROFILES: dict[str, Field] = {
    "tanh": np.tanh,
    "linear": lambda t: np.clip(0.7 * t, -1, 1),
    "root": lambda t: np.sign(t) * np.minimum(1, np.abs(0.5 * t) ** 0.5),
    "step": np.sign,
}


def generate_problem(seed: int) -> Problem:
    rng = np.random.default_rng([1, seed])
    dimension, shape = DIMENSIONS[seed % len(DIMENSIONS)], SHAPES[seed % len(SHAPES)]
    relevant = dimension if dimension < 4 or rng.random() < 0.5 else rng.integers(2, dimension)
    axes = rng.permutation(dimension)[:relevant]
    field = shape(relevant, rng)
    profile = rng.choice(list(PROFILES), p=[0.6, 0.15, 0.1, 0.15])
    height = rng.choice([0.6, 0.8, 0.9, 1.0], p=[0.15, 0.3, 0.35, 0.2])
    deviation = field(rng.random((512, relevant))).std()
    slope = np.exp(rng.uniform(np.log(0.9), np.log(3.5))) / deviation
    slope_gradient = rng.choice([0, 0, 0, 1.2]) * _sample_direction(dimension, rng)
    asymmetry = rng.choice([0, 0, 0, 0.4])  # of the two classes' noise
    frequency = rng.uniform(6, 14) * (2 if dimension == 1 else 1)
    modulation = rng.choice([0, 0, 0, 1.0])
    modulator = _make_smooth_field(dimension, rng, frequency)

    def eta(x: Floats) -> Floats:
        steepness = slope * np.exp(
            2 * (x - 0.5) @ slope_gradient + modulation * (frequency * modulator(x) - 0.4)
        )
        values = height * PROFILES[profile](steepness * field(x[:, axes]))
        return values - asymmetry * np.maximum(values, 0) ** 2

    return Problem(
        f"{shape.__name__.removeprefix('make_')}, {profile} to {height}",
        eta,
        Marginal.uniform(dimension),
    )


def generate_pool(seed: int, row_count: int = 20_000) -> tuple[Floats, Bools]:
    """Correlated clusters seen through skewed and rounded columns, often with rare positives."""
    rng = np.random.default_rng([2, seed])
    dimension, clusters = 2 + seed % 5, rng.integers(3, 9)
    cluster = rng.choice(clusters, row_count, p=rng.dirichlet(np.full(clusters, 2.0)))
    shapes = rng.normal(size=(clusters, dimension, dimension)) * 0.11
    shapes *= np.exp(0.7 * rng.normal(size=(clusters, 1, dimension))) / np.sqrt(dimension)
    latent = rng.uniform(0.2, 0.8, (clusters, dimension))[cluster]
    latent += np.einsum("nij,nj->ni", shapes[cluster], rng.normal(size=(row_count, dimension)))
    positive_fraction = rng.choice([0.02, 0.1, 0.25, 0.4])
    if rng.random() < 0.35:
        positive = cluster == np.abs(np.bincount(cluster) / row_count - positive_fraction).argmin()
    else:
        relevant = rng.integers(1, dimension + 1)
        score = rng.choice([make_plane, make_random_field, make_ellipsoids, make_box_or_xor])(
            relevant, rng
        )(latent[:, :relevant])
        score += rng.choice([0, 0.05, 0.2]) * score.std() * rng.normal(size=row_count)
        positive = score > np.quantile(score, 1 - positive_fraction)
    positive ^= rng.random(row_count) < rng.choice([0, 0.005, 0.02])
    table = latent.copy()
    for column, kind in zip(table.T, rng.integers(5, size=dimension), strict=True):
        if kind < 2:
            column[:] = np.exp(rng.uniform(0.5, 1.8) * column / column.std())
        elif kind == 2:
            column[:] = np.round(np.maximum(column, np.quantile(column, 0.2)) * 40)
    return (table - table.min(axis=0)) / np.ptp(table, axis=0), positive


def generate_island_problem(seed: int) -> Problem:
    """A plane, and far from it an ellipsoid of 0.3% to 3% of Π, from deep to shallow."""
    rng = np.random.default_rng([3, seed])
    dimension, mass = 1 + seed % 6, [0.003, 0.01, 0.02, 0.03, 0.015][seed % 5]
    plane, centers = make_plane(dimension, rng), rng.uniform(0.05, 0.95, (6, dimension))
    center = centers[plane(centers).argmin()]
    island = _make_ellipsoid(dimension, rng, mass, center)
    height = rng.choice([0.6, 0.9, 0.9, 1.0])
    depth = height * rng.choice([1, 1, 0.7, 0.4])
    slope = rng.choice([3, 10, 100]) / island(center[None])[0]

    def eta(x: Floats) -> Floats:
        profile = np.tanh(slope * island(x))
        inside = np.where(profile > 0, depth, height) * profile
        return np.maximum(height * np.tanh(8 * plane(x)), inside)

    return Problem(f"island of {mass:.1%}, depth {depth:.2g}", eta, Marginal.uniform(dimension))


def generate_rough_problem(seed: int) -> Problem:
    """A boundary with Hölder exponent 0.5 to 1, from a Weierstrass function."""
    rng = np.random.default_rng([4, seed])
    dimension, is_graph = [2, 1, 2, 3][seed % 4], seed % 3 == 0
    exponent, frequencies = rng.uniform(0.5, 1), 2.1 ** np.arange(10)
    phases, amplitudes = rng.uniform(0, 2 * np.pi, (10, dimension)), frequencies**-exponent

    def eta(x: Floats) -> Floats:
        terms = np.sin(6 * frequencies * x[..., None] + phases.T) @ amplitudes
        if is_graph:
            return 0.9 * PROFILES["root"](5 * (x[:, -1] - 0.47 - 0.11 * terms[:, 0]))
        return 0.95 * np.tanh(terms.sum(axis=1) / np.sqrt(dimension))

    return Problem(f"rough, exponent {exponent:.2f}", eta, Marginal.uniform(dimension))
