"""The base class of every hypercube of distributions."""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cached_property, partial
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import ArrayLike

from explorer.arrays import Floats, Ints, Seed
from explorer.problems.marginal import Marginal
from explorer.problems.problem import DEFAULT_NODE_COUNT, Problem
from explorer.theory.hypercube import bounds
from explorer.theory.hypercube.check import ConditionCheck
from explorer.theory.hypercube.locator import BumpLocator
from explorer.theory.hypercube.measurements import (
    BumpMeasurements,
    collect_measurements,
    integrate_risks,
)
from explorer.theory.hypercube.quadrature import (
    Quadrature,
    build_noise_quadrature,
    build_quadrature,
    discretize_density,
    draw_pairs,
    make_grid_cubes,
    sum_pairs,
)
from explorer.theory.hypercube.signs import NO_BUMP, ProbedPoints, SignDecoder

type Density = Callable[[Floats], ArrayLike]
type Conditions = Mapping[str, Callable[..., ConditionCheck] | None]

MAX_MEASURED_BUMPS = 2**16
TARGET_RELATIVE_ERROR = 0.02  # above which the quadrature is refined


class HypercubeFamily:
    """The 2^m problems whose regression functions η_σ differ only in the signs σ of m bumps.

    Everything is measured from `eta` and `density`, on first use. The bounds hold for every learner
    with `budget` labels, have their quadrature error subtracted, and are 0 unless the bumps are
    disjoint and the members are distributions. `checklist` tests whether those lie in the class.
    """

    if TYPE_CHECKING:  # subclasses define these as fields, properties or methods

        @property
        def eta(self) -> Callable[..., Floats]: ...
        @property
        def marginal(self) -> Marginal | Density: ...
        @property
        def bump_count(self) -> int: ...
        @property
        def budget(self) -> int: ...
        @property
        def dimension(self) -> int: ...
        @property
        def smoothness(self) -> float: ...
        @property
        def noise_exponent(self) -> float: ...
        @property
        def holder_bound(self) -> float: ...
        @property
        def noise_bound(self) -> float: ...
        @property
        def density_bound(self) -> float: ...
        @property
        def sampling(self) -> bounds.Sampling: ...
        @property
        def conditions(self) -> Conditions: ...
        @property
        def name(self) -> str: ...
        @property
        def seed(self) -> int: ...

    def density(self, points: Floats) -> Floats:
        """Evaluate the density of Π at `points`, of shape (n_points, dimension)."""
        raise NotImplementedError

    def get_cache_key(self) -> HypercubeFamily | None:
        """Return a hashable family that differs at most in its budget, if checks can be shared."""
        return None

    def explain_failure(self, name: str) -> str:
        """Return a cause of a failure of the check `name` that only this construction knows."""
        return ""

    def random_signs(self, seed: Seed) -> Ints:
        """Draw σ uniformly from {−1, 1}^m."""
        return 2 * np.random.default_rng(seed).integers(2, size=self.bump_count) - 1

    def member(self, signs: ArrayLike) -> Problem:
        """Build the problem P_σ.

        Parameters
        ----------
        signs : array_like of shape (bump_count,)
            σ, with entries ±1.

        Returns
        -------
        Problem
            The member. A marginal that was given as a density is approximated on dyadic cubes.
        """
        signs = validate_signs(signs, self.bump_count).copy()
        eta, exponents = partial(self.eta, signs=signs), (self.smoothness, self.noise_exponent)
        marginal = self._member_marginal
        return HypercubeProblem(self.name, eta, marginal, *exponents, family=self, signs=signs)

    def find_bump_index(self, points: ArrayLike) -> Ints:
        """Return the bump whose sign η depends on at each point: −1 for none, −2 for several."""
        return self.probe(validate_points(points, self.dimension)).owners

    def probe(self, points: Floats) -> ProbedPoints:
        """Return the owner of each point, and η under both signs of that owner."""
        return self.decoder.probe(points)

    @cached_property
    def decoder(self) -> SignDecoder:
        return SignDecoder(self.eta, self.bump_count)

    @cached_property
    def quadrature(self) -> Quadrature:
        """A rule for integrals against Π that resolves every located bump."""
        return self._survey[1]

    @cached_property
    def noise_quadrature(self) -> Quadrature:
        """A rule that also resolves where |η| is as small outside the bumps as on them."""
        nodes, weights = self.quadrature.nodes, self.quadrature.weights
        magnitudes = nodes.min_magnitudes[(nodes.owners == NO_BUMP) & (weights > 0)]
        if not np.any(
            (magnitudes > 0) & (magnitudes < max(self.height, 0.01 * magnitudes.max(initial=0)))
        ):
            return self.quadrature
        return build_noise_quadrature(self._survey[0])

    @cached_property
    def measurements(self) -> BumpMeasurements:
        """The mass, risk, divergence and support of each bump."""
        return collect_measurements(*self._survey)

    @cached_property
    def probed_peaks(self) -> ProbedPoints:
        """The most informative point of each located bump."""
        return self.probe(self.measurements.peaks[self.measurements.is_located])

    @cached_property
    def total_mass(self) -> tuple[float, float]:
        """∫p and its quadrature error."""
        if isinstance(self.marginal, Marginal):
            return 1.0, 0.0
        return self._integrate_density(self.quadrature)

    @property
    def height(self) -> float:
        """The largest |η₊ − η₋|/2, where η₊ and η₋ are the values of η under a bump's signs."""
        return self.measurements.height

    @property
    def bump_risk(self) -> float:
        """The mean over the bumps of the least excess risk that a wrong sign costs."""
        return float(self.measurements.risks.mean())

    @property
    def label_divergence(self) -> float:
        """The largest KL divergence of one label between two members.

        It is a maximum over the cube for active sampling, and a mean under Π for passive sampling.
        """
        bumps = self.measurements
        if not len(bumps.overlap):
            return bounds.combine_divergences(bumps, self.sampling)[0]
        if self.sampling == "active":
            return float(max(bumps.divergences.max(), bumps.overlap.divergences.max()))
        is_weighted = self.quadrature.weights > 0
        divergences = self.quadrature.nodes.divergences[is_weighted]
        return float(divergences @ self.quadrature.weights[is_weighted])

    @property
    def log_hypotheses(self) -> float:
        """ln M, for the M = 2^(m/8) codewords of Proposition 1.2.10."""
        return bounds.get_log_hypotheses(self.bump_count)

    @property
    def fano_ratio(self) -> float:
        """α of Theorem 1.2.9."""
        log_count = self.log_hypotheses
        return self.budget * self.label_divergence / log_count if log_count else math.inf

    @property
    def fano_probability(self) -> float:
        """τ, Fano's lower bound on the worst-case probability of decoding the wrong codeword."""
        return bounds.compute_fano_probability(self.budget * self.label_divergence, self.bump_count)

    @property
    def fano_bound(self) -> float:
        """Fano's lower bound on the expected excess risk at the worst member. Zero if α ≥ 1/8."""
        return self._compute_fano_bound(self.budget)[0]

    @property
    def fano_error(self) -> float:
        """The quadrature error that has been subtracted from `fano_bound`."""
        return self._compute_fano_bound(self.budget)[1]

    @property
    def assouad_bound(self) -> float:
        """Assouad's lower bound on the expected excess risk, averaged over uniform σ."""
        return self._compute_assouad_bound(self.budget)[0]

    @property
    def assouad_error(self) -> float:
        """The quadrature error that has been subtracted from `assouad_bound`."""
        return self._compute_assouad_bound(self.budget)[1]

    def compute_bounds(self, budget: float) -> tuple[float, float]:
        """Return Fano's and Assouad's bounds for this family at another `budget`."""
        validate_budget(budget)
        return self._compute_fano_bound(budget)[0], self._compute_assouad_bound(budget)[0]

    def _compute_assouad_bound(self, budget: float) -> tuple[float, float]:
        # A bump that was not located can only waste labels, so the others still give a bound.
        if not self._is_hypercube:
            return 0.0, 0.0
        return bounds.compute_assouad_bound(self.measurements, budget, self.sampling)

    def _compute_fano_bound(self, budget: float) -> tuple[float, float]:
        if not (self._is_hypercube and self.measurements.is_located.all()):
            return 0.0, 0.0
        return bounds.compute_fano_bound(self.measurements, budget, self.sampling)

    @cached_property
    def _is_hypercube(self) -> bool:
        """Whether the bumps are disjoint and every member is a distribution."""
        bumps, (mass, mass_error) = self.measurements, self.total_mass
        is_normalized = abs(mass - 1) <= get_mass_tolerance(mass_error)
        is_bounded = bool(bumps.extreme.max_magnitudes[0] <= 1)
        return is_normalized and is_bounded and not len(bumps.overlap)

    @cached_property
    def _survey(self) -> tuple[BumpLocator, Quadrature]:
        validate_bump_count(self.bump_count)
        locator = BumpLocator(self, self.bump_count)
        locator.locate()
        for refinement in (1, 4, 16):
            quadrature = build_quadrature(locator, refinement)
            if len(locator.overlap) or self._is_accurate(quadrature):
                break
        locator.refine_peaks()
        locator.test_interactions()
        return locator, quadrature

    def _is_accurate(self, quadrature: Quadrature) -> bool:
        integrals = [integrate_risks(quadrature)]
        if self.sampling == "passive":
            divergences, errors = quadrature.integrate_by_bump(quadrature.nodes.divergences)
            integrals.append((divergences, errors / 2))  # the bounds use its square root
        totals = [
            (float(values.sum()), float(np.linalg.norm(errors))) for values, errors in integrals
        ]
        if not isinstance(self.marginal, Marginal):
            totals.append((1.0, 2 * self._integrate_density(quadrature)[1]))
        return all(error <= TARGET_RELATIVE_ERROR * total for total, error in totals)

    def _integrate_density(self, quadrature: Quadrature) -> tuple[float, float]:
        """Use a finer uniform grid than `quadrature`, unless that misses mass on small bumps."""
        mass, error = quadrature.integrate(1.0)
        grid_mass, grid_error = self._grid_mass
        is_grid_better = grid_error < error and abs(grid_mass - mass) <= error + grid_error
        return (grid_mass, grid_error) if is_grid_better else (mass, error)

    @cached_property
    def _grid_mass(self) -> tuple[float, float]:
        cubes = make_grid_cubes(self.dimension, 2**16)
        points, volumes = draw_pairs(cubes, np.random.default_rng(self.seed))
        return sum_pairs(self.density(points) * volumes)

    @cached_property
    def _member_marginal(self) -> Marginal:
        if isinstance(self.marginal, Marginal):
            return self.marginal
        return discretize_density(self)


@dataclass(frozen=True, eq=False, kw_only=True)
class HypercubeProblem(Problem):
    """One member of a `HypercubeFamily`."""

    family: HypercubeFamily
    signs: Ints

    def excess_risk(
        self,
        classify: Callable[[Floats], ArrayLike],
        level: float = 0.5,
        nodes: int = DEFAULT_NODE_COUNT,
    ) -> float:
        """Integrate the excess risk on the family's quadrature, which has nodes in every bump."""
        points, weights, eta = self._weighted_nodes
        margin = eta - (2 * level - 1)
        is_misclassified = (np.asarray(classify(points)).ravel() > 0) != (margin >= 0)
        return float(np.abs(margin[is_misclassified]) @ weights[is_misclassified])

    @cached_property
    def _weighted_nodes(self) -> tuple[Floats, Floats, Floats]:
        quadrature = self.family.quadrature
        is_weighted = quadrature.weights > 0
        points = quadrature.nodes.points[is_weighted]
        return points, quadrature.weights[is_weighted], self.eta(points)


def get_mass_tolerance(error: float) -> float:
    """Return how far from 1 a total mass with this quadrature error may be."""
    # The error is doubled, because a false alarm would set the bounds of a valid family to 0.
    return min(1e-3 + 2 * error, TARGET_RELATIVE_ERROR) if error else 1e-9


def validate_signs(signs: ArrayLike, bump_count: int) -> Ints:
    values = np.asarray(signs)
    is_numeric = values.dtype.kind in "iuf"
    if values.shape != (bump_count,) or not (is_numeric and np.all(np.abs(values) == 1)):
        raise ValueError(f"signs must be {bump_count} values, each 1 or −1.")
    return values.astype(np.int64, copy=False)


def validate_points(points: ArrayLike, dimension: int) -> Floats:
    values = np.asarray(points, dtype=float)
    if (values.ndim > 1 and values.shape[-1] != dimension) or not np.isfinite(values).all():
        raise ValueError(f"points must be finite, with {dimension} coordinates each.")
    return values.reshape(-1, dimension)


def validate_budget(budget: float) -> None:
    if not 1 <= budget < math.inf:
        raise ValueError(f"budget must be at least 1, not {budget}.")


def validate_bump_count(bump_count: int) -> None:
    if not (1 <= bump_count <= MAX_MEASURED_BUMPS and float(bump_count).is_integer()):
        raise ValueError(
            f"bump_count must be an integer from 1 to {MAX_MEASURED_BUMPS:,}, not {bump_count}."
        )
