"""The conditions on the marginal Π: its total mass, its density and the shape of its support."""

import math

import numpy as np

from explorer.arrays import Floats, Ints
from explorer.problems.marginal import Marginal, make_kronecker_points
from explorer.theory.hypercube.check import ConditionCheck, Witness, format_point
from explorer.theory.hypercube.family import (
    TARGET_RELATIVE_ERROR,
    HypercubeFamily,
    get_mass_tolerance,
)
from explorer.theory.hypercube.search import clip_to_cube, maximize_locally
from explorer.theory.support import compute_norms

_BIN_COUNT = 100
_START_COUNT = 8
_MAX_LOG_RATIO = 100
_MIN_SINGULAR_CHANGE = 0.2  # of ln p, each time that the distance to a point falls 256-fold


def check_total_mass(family: HypercubeFamily) -> ConditionCheck:
    """Check ∫p = 1. The curve is the cumulative mass by distance from the origin."""
    quadrature, (mass, error) = family.quadrature, family.total_mass
    radii, bins = bin_by_distance(quadrature.nodes.points)
    curve = np.bincount(bins, quadrature.weights, len(radii)).cumsum()
    cause = f"The density integrates to {mass:.4g}: divide it by that."
    if not (is_resolved := error <= max(TARGET_RELATIVE_ERROR / 2, abs(mass - 1) / 2)):
        cause = f"Unresolved: ∫p is known only to within {error:.2g}. Pass a Marginal."
    if not mass:
        cause = "The density is 0 at every tested point. If its support is tiny, pass a Marginal."
    heaviest = np.argsort(-quadrature.densities)[:1]
    located = quadrature.nodes.points[heaviest], quadrature.densities[heaviest]
    return ConditionCheck(
        *("Total mass", "∫p", mass, "=", 1, cause, radii, curve),
        tolerance=get_mass_tolerance(error),
        is_resolved=is_resolved,
        witness=Witness(f"The density integrates to {mass:.4g} ± {error:.1g}.", *located),
        requirement="p is a density: ∫p = 1",
        axes=("distance from 0", "mass within it", "linear", "linear"),
    )


def check_regularity(family: HypercubeFamily) -> ConditionCheck:
    """Measure the least c with 1/c ≤ p ≤ c on the support of Π (Definition 2.3)."""
    quadrature, marginal = family.quadrature, family.marginal
    if isinstance(marginal, Marginal):
        points, densities = marginal.corners + marginal.sides[:, None] / 2, marginal.densities
    else:
        is_positive = quadrature.densities > 0
        points, densities = quadrature.nodes.points[is_positive], quadrature.densities[is_positive]
    log_ratios = np.abs(np.log(densities))
    candidates, values = points, log_ratios
    if not isinstance(marginal, Marginal) and len(points):
        order = np.argsort(densities)
        starts = points[np.append(order[:_START_COUNT], order[-_START_COUNT:])]
        candidates, values = _maximize_log_ratio(family, starts)
    worst = candidates[np.argsort(-values)[:1]]
    measured = math.exp(values.max()) if len(values) else math.inf
    density = family.density(worst)
    description = "The density is 0 at every tested point."
    if len(worst):
        description = f"The density is {density[0]:.3g} at {format_point(worst[0])}."
    cause = "The density is too far from 1 on part of its support."
    if measured == math.inf:
        cause = "The density tends to 0 or to infinity on its support."
    radii, curve = compute_max_by_distance(points, np.exp(log_ratios.clip(max=_MAX_LOG_RATIO)))
    return ConditionCheck(
        *("Regular Π", "max(p, 1/p)", measured, "≤", family.density_bound, cause, radii, curve),
        witness=Witness(description, worst, density),
        is_class_constant=True,
        requirement="the density is bounded above and below on its support, for every budget",
        axes=("distance from 0", "max(p, 1/p)", "linear", "linear"),
    )


def check_strong_density(
    family: HypercubeFamily, min_fraction: float = 0, max_radius: float = 1
) -> ConditionCheck:
    """Measure how much of a ball around a point of the support of Π lies in that support.

    With "Regular Π", this is the strong density assumption of Audibert and Tsybakov (2007): the
    support is (c₀, r₀)-regular. The balls are Euclidean, and centered at 512 sampled points.

    Parameters
    ----------
    family : CustomFamily or LowerBoundFamily
        The family to check.
    min_fraction : float, default=0
        c₀, the least fraction of each ball's volume. By default it only has to be positive.
    max_radius : float, default=1
        r₀, the largest radius.

    Returns
    -------
    ConditionCheck
        The line "Regular support", which measures 1/c₀.
    """
    if not (0 <= min_fraction <= 1 and max_radius > 0):
        raise ValueError(f"Expected {min_fraction=} in [0, 1], and {max_radius=} to be positive.")
    quadrature, dimension = family.quadrature, family.dimension
    rng = np.random.default_rng(family.seed)
    is_weighted = quadrature.weights > 0
    points = quadrature.nodes.points[is_weighted]
    if not len(points):
        return ConditionCheck("Regular support", "1/c₀", math.inf, "≤", math.inf, "Π has no mass.")
    centers = points[rng.integers(len(points), size=512)]
    min_radius = min(float(family.measurements.widths.min(initial=1)), max_radius) / 4
    radii = np.geomspace(min_radius, max_radius, 12)
    offsets = 2 * make_kronecker_points(2**15, dimension) - 1
    offsets = offsets[compute_norms(offsets) <= 1]

    def measure_fractions(centers: Floats, radius: float, count: int) -> Floats:
        samples = (centers[:, None] + radius * offsets[:count]).reshape(-1, dimension)
        is_inside = ((samples > 0) & (samples < 1)).all(axis=1)
        is_inside[is_inside] = family.density(samples[is_inside]) > 0
        return np.asarray(is_inside.reshape(len(centers), -1).mean(axis=1))

    # A coarse pass selects the worst centers, and a fine pass measures them.
    worst_centers, fractions = np.zeros((len(radii), dimension)), np.zeros(len(radii))
    for index, radius in enumerate(radii):
        candidates = centers[np.argsort(measure_fractions(centers, radius, 48))[:6]]
        values = measure_fractions(candidates, radius, 4096)
        worst_centers[index], fractions[index] = candidates[values.argmin()], values.min()
    index, sample_count = int(fractions.argmin()), min(4096, len(offsets))
    curve, hit_count = 1 / fractions.clip(1 / sample_count), fractions[index] * sample_count
    cause = "The support of Π is too thin or too sparse around one of its points."
    limit = 1 / min_fraction if min_fraction else math.inf
    if not (is_resolved := hit_count >= 16 or curve[index] > 2 * limit):
        cause = "Unresolved: the support fills less than 0.4% of a ball around one of its points."
    description = (
        f"The support fills {fractions[index]:.3g} of the ball of radius {radii[index]:.3g} around "
        f"{format_point(worst_centers[index])}."
    )
    return ConditionCheck(
        *("Regular support", "1/c₀", float(curve[index]), "≤", limit, cause, radii, curve),
        error=float(curve[index]) / math.sqrt(max(hit_count, 16)),
        is_resolved=bool(is_resolved),
        witness=Witness(description, worst_centers[[index]], fractions[[index]]),
        is_class_constant=True,
        requirement="the support fills a fraction c₀ of every small ball around each of its points",
        axes=("radius", "1/fraction", "log", "linear"),
    )


def _maximize_log_ratio(family: HypercubeFamily, starts: Floats) -> tuple[Floats, Floats]:
    """Return local maxima of |ln p| on the support, with infinity at a zero or a pole of p."""
    dimension = family.dimension

    def evaluate(points: Floats, _: Ints | None = None) -> Floats:
        densities = family.density(points)
        return np.asarray(np.abs(np.log(np.where(densities > 0, densities, 1))))

    step = np.array(min(1 / 16, family.measurements.widths.min(initial=1)))
    points, values, _ = maximize_locally(evaluate, starts, evaluate(starts), step, 34)
    # Near a zero or a pole, |ln p| changes at every scale. Near a jump, it changes at only one.
    directions = np.vstack([np.eye(dimension), -np.eye(dimension)])
    offsets = directions[:, None] * 2.0 ** np.array([-30, -22, -14])[:, None]
    neighbors = clip_to_cube(points[:, None, None] + offsets).reshape(-1, dimension)
    changes = -np.diff(evaluate(neighbors).reshape(len(points), len(directions), -1))
    is_singular = (changes > _MIN_SINGULAR_CHANGE).all(axis=2).any(axis=1)
    return points, np.where(is_singular | (values > _MAX_LOG_RATIO), np.inf, values)


def bin_by_distance(points: Floats) -> tuple[Floats, Ints]:
    """Return the outer radii of shells around the origin, and the shell of each point."""
    width = math.sqrt(points.shape[1]) / _BIN_COUNT
    bins = (compute_norms(points) / width).astype(np.int64).clip(max=_BIN_COUNT - 1)
    return width * np.arange(1, _BIN_COUNT + 1), bins


def compute_max_by_distance(points: Floats, values: Floats) -> tuple[Floats, Floats]:
    """Return the radii of the shells around the origin that have points, and the largest values."""
    radii, bins = bin_by_distance(points)
    maxima = np.full(len(radii), -np.inf)
    np.maximum.at(maxima, bins, values)
    return radii[maxima > -np.inf], maxima[maxima > -np.inf]
