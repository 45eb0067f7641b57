"""The hypercube of distributions in the proof of Theorem 2.6.1, and its lower bounds."""

import math
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cache, cached_property, lru_cache, partial
from typing import ClassVar

import numpy as np
from numpy.typing import ArrayLike

from explorer.arrays import Floats, Ints, Seed
from explorer.problems import FamilyMember, ProblemFamily, ReachableRegion, register_problem
from explorer.problems.marginal import Marginal, make_kronecker_points
from explorer.problems.problem import DEFAULT_NODE_COUNT, Problem
from explorer.theory.bump import MAX_SMOOTHNESS, compute_holder_factor, smooth_step
from explorer.theory.hypercube.bounds import MAX_FANO_RATIO, Sampling
from explorer.theory.hypercube.check import ConditionCheck, Witness
from explorer.theory.hypercube.family import (
    Conditions,
    HypercubeFamily,
    validate_budget,
    validate_points,
    validate_signs,
)
from explorer.theory.hypercube.locator import BumpLocator
from explorer.theory.hypercube.measurements import BumpMeasurements, collect_measurements
from explorer.theory.hypercube.quadrature import Quadrature, draw_pairs
from explorer.theory.hypercube.signs import NO_BUMP, ProbedPoints
from explorer.theory.rates import Rates
from explorer.theory.support import (
    OUTER_RADIUS,
    DyadicCubes,
    Support,
    compute_norms,
    make_lattice,
)
from explorer.user_functions import evaluate_user_function

MIN_FAR_VOLUME = 1 / 4
MAX_FAMILY_DIMENSION = 3
MIN_BUMPS = 8  # for the code of Proposition 1.2.10
MAX_ASYMPTOTIC_BUDGET = 10**18  # fits in an int64
MAX_ASYMPTOTIC_BUMPS = 2**15  # finer grids are too slow to build interactively


@dataclass(frozen=True)
class LowerBoundFamily(HypercubeFamily):
    """The 2^m problems that differ only in the signs σ of m bumps of η.

    The bounds apply to the expected excess risk of any active learner with `budget` labels, over
    the family and not on a single member. `for_budget` selects q and m as in the proof. The
    constructor also accepts values that violate its conditions, which `checklist` reports. The
    bounds are measured from `eta`, so they follow a subclass that overrides `phi` or `eta`.

    Parameters
    ----------
    budget : int
        The number of labels N.
    dimension : int
        The dimension d, from 1 to 3.
    smoothness : float
        The Hölder exponent β, at most 3.
    noise_exponent : float
        Tsybakov's noise exponent γ.
    cells_per_side : int
        The grid size q, a power of two.
    bumps : int
        The number of bumps m, from 8 to q^d.
    holder_bound : float, default=1
        The Hölder constant L.
    printed_outer_factor : bool, default=False
        Whether η outside S has the factor printed in the thesis, and not the corrected one.

    Attributes
    ----------
    support : Support
        The geometry of the marginal.

    Examples
    --------
    >>> family = LowerBoundFamily.for_budget(10_000, dimension=2, smoothness=1, noise_exponent=1)
    >>> family.cells_per_side, family.bumps
    (32, 32)
    """

    budget: int
    dimension: int
    smoothness: float
    noise_exponent: float
    cells_per_side: int
    bumps: int
    holder_bound: float = 1.0
    printed_outer_factor: bool = False
    support: Support = field(init=False, repr=False, compare=False)

    name: ClassVar[str] = "lower bound"
    sampling: ClassVar[Sampling] = "active"
    density_bound: ClassVar[float] = 1 / MIN_FAR_VOLUME  # on A₀
    seed: ClassVar[int] = 0

    def __post_init__(self) -> None:
        _validate_parameters(
            self.budget, self.dimension, self.smoothness, self.noise_exponent, self.holder_bound
        )
        for name in ("dimension", "cells_per_side", "bumps"):
            if not (float(value := getattr(self, name)).is_integer() and value > 0):
                raise ValueError(f"{name} must be a positive integer, not {value}.")
            object.__setattr__(self, name, int(value))
        gap_width = self.cells_per_side ** (-self.smoothness * self.noise_exponent / self.dimension)
        support = _get_support(self.dimension, self.cells_per_side, self.bumps, gap_width)
        object.__setattr__(self, "support", support)

    @classmethod
    def for_budget(
        cls,
        budget: int,
        dimension: int = 1,
        smoothness: float = 1,
        noise_exponent: float = 1,
        holder_bound: float = 1,
    ) -> LowerBoundFamily:
        """Build the coarsest family whose members `budget` labels cannot distinguish.

        Parameters
        ----------
        budget, dimension, smoothness, noise_exponent, holder_bound : int or float
            As in the constructor. Theorem 2.6.1 requires βγ ≤ d.

        Returns
        -------
        LowerBoundFamily
            The family on the first grid with Fano's α ≤ 1/16 and Vol(A₀) ≥ 1/4.
        """
        if not Rates(smoothness, noise_exponent, dimension).lower_bound_proved:
            raise ValueError(
                f"Theorem 2.6.1 needs βγ ≤ d, but βγ = {smoothness * noise_exponent:g} and "
                f"d = {dimension}."
            )
        family = select_family(budget, dimension, smoothness, noise_exponent, holder_bound)
        if family.scale > 1:
            raise ValueError(
                f"holder_bound can be at most {holder_bound / family.scale:.3g} here, or η may "
                "exceed 1. A lower bound for a smaller holder_bound also holds for this one."
            )
        parameters = budget, dimension, smoothness, noise_exponent
        return cls(*parameters, family.cells_per_side, family.bumps, holder_bound)

    @property
    def bump_count(self) -> int:
        return self.bumps

    @property
    def marginal(self) -> Marginal:
        return self.support.marginal

    @property
    def conditions(self) -> Conditions:
        return {"Regular Π": _check_far_density}

    @property
    def noise_bound(self) -> float:
        """A K that is valid for all q, given m ≤ 8·q^(d−βγ) and p ≤ 4 on A₀.

        In units of the gap width, the bumps have mass at most 8, and {η ≤ t} ∩ A₀ is a shell at
        distances 1 to s from S, where t^γ = C^γ·(s/√d)^d.
        """
        dimension, gamma = self.dimension, self.noise_exponent
        ball_volume = (1, math.pi / 4, math.pi / 6)[dimension - 1]  # the volume of B₊(0, 1)
        radius = (8 / ball_volume) ** (1 / dimension) + math.sqrt(dimension)  # at least r_S
        s = np.linspace(1, 20, 2000)
        shell_volume = ball_volume * ((radius + s) ** dimension - (radius + 1) ** dimension)
        far_ratios = (8 + shell_volume / MIN_FAR_VOLUME) * (math.sqrt(dimension) / s) ** dimension
        bump_ratio = 8 / get_min_step_value(dimension) ** gamma
        return float(max(bump_ratio, far_ratios.max()) / self.scale**gamma)

    def get_cache_key(self) -> LowerBoundFamily | None:
        """Return this family at a budget of 1, unless its functions are overridden."""
        functions = type(self).eta, type(self).phi, type(self).psi
        is_original = type(self) is LowerBoundFamily and functions == _ORIGINAL_FUNCTIONS
        return replace(self, budget=1) if is_original else None

    def explain_failure(self, name: str) -> str:
        """Return the cause of a failure of the check `name`, if the parameters show it."""
        if name in ("Bounded η", "Hölder") and self.printed_outer_factor:
            return "The printed outer factor 1/(C√d) divides by C where it should multiply."
        if name == "Total mass":
            return "S and its moat fill the cube, so A₀ is empty and its mass is missing."
        if name == "Bounded η" and self.scale > 1:
            return "L is so large that (1+η)/2 is no longer a probability."
        if name == "Hölder" and not self.rates.lower_bound_proved:
            return "With βγ > d the outer part, of power d/γ < β, rises too sharply from S."
        if name == "Low noise" and not self.rates.lower_bound_proved:
            return "With βγ > d the condition allows fewer and fewer bumps, but the code needs 8."
        return ""

    @property
    def rates(self) -> Rates:
        """The rate exponents at this (β, γ, d)."""
        return Rates(self.smoothness, self.noise_exponent, self.dimension)

    @property
    def is_theorem_applicable(self) -> bool:
        """Whether these parameters meet the conditions on every grid that `for_budget` selects."""
        return self.rates.lower_bound_proved and self.scale <= 1 and not self.printed_outer_factor

    @cached_property
    def scale(self) -> float:
        """C, the factor that makes a bump β-Hölder with constant `holder_bound`."""
        return self.holder_bound * compute_holder_factor(self.smoothness, self.dimension)

    @property
    def height(self) -> float:
        """a = C·q^−β, the maximum of a bump."""
        return float(self.scale * self.cells_per_side**-self.smoothness)

    def phi(self, offsets: Floats) -> Floats:
        """Evaluate Φ, the bump on a unit cell, at `offsets` from the cell center."""
        return self.scale * smooth_step(compute_norms(offsets))

    def psi(self, points: Floats) -> Floats:
        """Evaluate Ψ, which increases from 0 at radius r_S to 1 halfway to A₀."""
        return smooth_step(0.5 - self.distance(points) / self.support.gap_width)

    def distance(self, points: Floats) -> Floats:
        """Return the distance from each point to the ball of radius r_S that contains S."""
        return np.maximum(compute_norms(points) - self.support.radius, 0)

    def eta(self, points: ArrayLike, signs: ArrayLike | None = None) -> Floats:
        """Evaluate the regression function η_σ.

        Parameters
        ----------
        points : array_like of shape (n_points, dimension)
            Points of the unit cube.
        signs : array_like of shape (bumps,), optional
            σ, with entries ±1. The default is σ₀ = (1, …, 1).

        Returns
        -------
        ndarray of shape (n_points,)
            η_σ at `points`.
        """
        x = validate_points(points, self.dimension)
        power = self.dimension / self.noise_exponent
        factor = self.scale * self.dimension ** (-power / 2)
        if self.printed_outer_factor:
            factor = 1 / (self.scale * math.sqrt(self.dimension))
        values = self.distance(x)
        if len(outer := np.flatnonzero(values)):
            values[outer] = factor * values[outer] ** power * self.psi(x.take(outer, axis=0))
        bump_indices = self.support.find_bump_index(x)
        bump_signs = None if signs is None else validate_signs(signs, self.bumps)
        if len(inner := np.flatnonzero(bump_indices >= 0)):
            offsets = self.support.compute_cell_offsets(x.take(inner, axis=0))
            profile = evaluate_user_function(self.phi, "Φ", offsets)
            profile = profile if bump_signs is None else profile * bump_signs[bump_indices[inner]]
            values[inner] = profile * self.cells_per_side**-self.smoothness
        return np.asarray(values)

    def density(self, points: Floats) -> Floats:
        """Evaluate the density of Π at `points`, of shape (n_points, dimension)."""
        return self.support.density(points)

    def member(self, signs: ArrayLike) -> Problem:
        """Build the problem P_σ.

        Parameters
        ----------
        signs : array_like of shape (bumps,)
            σ, with entries ±1.

        Returns
        -------
        Problem
            The member, with exact sampling and excess risk.
        """
        if not self._has_identical_bumps:
            return super().member(signs)
        signs = validate_signs(signs, self.bumps).copy()
        eta, marginal = partial(self.eta, signs=signs), self.support.marginal
        exponents = self.smoothness, self.noise_exponent
        return LowerBoundProblem(self.name, eta, marginal, *exponents, family=self, signs=signs)

    @property
    def max_budget(self) -> int:
        """The largest budget with α ≤ 1/16 for bumps of height a, beyond which q is doubled."""
        divergence = 2 * self.height * math.atanh(self.height) if self.height < 1 else math.inf
        return math.floor(MAX_FANO_RATIO / 2 * self.log_hypotheses / divergence * (1 - 1e-12))

    def probe(self, points: Floats) -> ProbedPoints:
        """Return the owner of each point, and η under both signs of that owner."""
        if not self._has_identical_bumps:
            return super().probe(points)
        values, owners = self.eta(points), self.support.find_bump_index(points)
        owners[values == 0] = NO_BUMP
        return ProbedPoints(points, values, np.where(owners < 0, values, -values), owners)

    @cached_property
    def total_mass(self) -> tuple[float, float]:
        """∫p, which is less than 1 if A₀ is empty, and its quadrature error."""
        return self.support.total_mass, 0.0

    @cached_property
    def measurements(self) -> BumpMeasurements:
        """The measurements of the first bump, which stands for all of them."""
        if not self._has_identical_bumps:
            return collect_measurements(*self._survey)
        if type(self).phi is not _ORIGINAL_PHI:
            return self._measure_first_bump()
        # The thesis's bumps are similar on every grid, so one measurement serves each dimension.
        reference, measurements = _measure_reference_bump(self.dimension)
        length_ratio = reference.cells_per_side / self.cells_per_side
        return measurements.rescale(length_ratio, self.height / reference.height, self.bumps)

    @cached_property
    def quadrature(self) -> Quadrature:
        """A rule for integrals against Π, in which the first annulus stands for all of them."""
        if not self._has_identical_bumps:
            return self._survey[1]
        annulus = self._sample_first_annulus(depth=(7, 2, 1)[self.dimension - 1])
        far = self._sample(self.support.far_strata)
        nodes = ProbedPoints.concatenate([annulus.nodes, far.nodes])
        weights = np.append(annulus.weights * self.bumps, far.weights)
        return Quadrature(nodes, weights, np.append(annulus.densities, far.densities), far.has_edge)

    @cached_property
    def noise_quadrature(self) -> Quadrature:
        """`quadrature`, whose strata are already finest where η is smallest."""
        return self.quadrature

    @property
    def _has_identical_bumps(self) -> bool:
        """Whether the bumps are translates of the first, as they are unless `eta` is overridden."""
        return type(self).eta is _ORIGINAL_ETA

    def _measure_first_bump(self) -> BumpMeasurements:
        locator = BumpLocator(self, 1)
        quadrature = self._sample_first_annulus(depth=9 // self.dimension)
        locator.record_probed(quadrature.nodes, quadrature.densities)
        points = make_kronecker_points(2**13, self.dimension)
        points[0] = 0.5
        locator.record(points / self.cells_per_side)
        locator.refine_peaks()
        return collect_measurements(locator, quadrature, multiplicity=self.bumps)

    def _sample_first_annulus(self, depth: int) -> Quadrature:
        cubes = self.support.annuli(max_count=1)
        return self._sample(cubes.split(cubes.levels + depth))

    def _sample(self, cubes: DyadicCubes) -> Quadrature:
        points, volumes = draw_pairs(cubes, np.random.default_rng(self.seed))
        densities = self.density(cubes.centers).repeat(2)
        return Quadrature(self.probe(points), volumes * densities, densities, np.zeros(1, bool))


_ORIGINAL_ETA, _ORIGINAL_PHI = LowerBoundFamily.eta, LowerBoundFamily.phi
_ORIGINAL_FUNCTIONS = _ORIGINAL_ETA, _ORIGINAL_PHI, LowerBoundFamily.psi


class _ReferenceFamily(LowerBoundFamily):
    """The thesis's family, even if the methods of `LowerBoundFamily` are reassigned."""

    eta, phi = _ORIGINAL_ETA, _ORIGINAL_PHI


@cache
def _measure_reference_bump(dimension: int) -> tuple[LowerBoundFamily, BumpMeasurements]:
    family = _ReferenceFamily(1, dimension, 1, 1, 32, MIN_BUMPS)
    return family, family._measure_first_bump()


@dataclass(frozen=True, eq=False, kw_only=True)
class LowerBoundProblem(Problem):
    """One member of a `LowerBoundFamily`."""

    family: LowerBoundFamily
    signs: Ints

    def excess_risk(
        self,
        classify: Callable[[Floats], ArrayLike],
        level: float = 0.5,
        nodes: int = DEFAULT_NODE_COUNT,
    ) -> float:
        """Integrate the excess risk over about `nodes` dyadic cubes that tile the support.

        The result is exact if `classify` is constant on each cube. Every annulus has nodes,
        regardless of its mass.
        """
        centers, masses, magnitudes, bump_indices = _compute_cube_means(
            self.family, nodes, type(self.family).phi
        )
        eta = np.where(bump_indices >= 0, self.signs[bump_indices], 1) * magnitudes
        margin = eta - (2 * level - 1)
        is_misclassified = (np.asarray(classify(centers)).ravel() > 0) != (margin >= 0)
        return float(np.abs(margin[is_misclassified]) @ masses[is_misclassified])


def select_family(
    budget: int,
    dimension: int,
    smoothness: float,
    noise_exponent: float,
    holder_bound: float = 1,
    min_side: int = 2,
) -> LowerBoundFamily:
    """Return the family on the first grid q = `min_side`·2^k with α ≤ 1/16 and Vol(A₀) ≥ 1/4.

    It has m = max(8, ⌊q^(d−βγ)⌋) bumps, the largest m that the low-noise condition allows.
    """
    parameters, side = (budget, dimension, smoothness, noise_exponent), min_side
    _validate_parameters(*parameters, holder_bound)
    while True:  # `Support` raises a ValueError once the grid is too fine
        bump_count = max(
            MIN_BUMPS, _get_max_bump_count(side, dimension - smoothness * noise_exponent)
        )
        if bump_count <= side**dimension:
            family = LowerBoundFamily(*parameters, side, bump_count, holder_bound)
            if budget <= family.max_budget and family.support.far_volume >= MIN_FAR_VOLUME:
                return family
        side *= 2


def list_asymptotic_budgets(
    dimension: int, smoothness: float, noise_exponent: float, count: int = 4
) -> list[int]:
    """Return the `max_budget` of the first `count` grids on which the bounds follow the rate.

    Smaller budgets share the coarsest grid that has room for A₀, or have m = 8 where the rate needs
    m ∝ q^(d−βγ). The list is shorter if the grids become too fine to build.
    """
    parameters = dimension, smoothness, noise_exponent
    bump_exponent, budgets = dimension - smoothness * noise_exponent, list[int]()
    with suppress(ValueError):  # the next grid is too fine to build
        family = select_family(1, *parameters)
        while len(budgets) < count and family.max_budget <= MAX_ASYMPTOTIC_BUDGET:
            side = family.cells_per_side
            if bump_exponent < 1e-9 or _get_max_bump_count(side, bump_exponent) >= MIN_BUMPS:
                budgets.append(family.max_budget)
            if len(budgets) > 2 and family.bumps > MAX_ASYMPTOTIC_BUMPS:
                break
            family = select_family(family.max_budget + 1, *parameters, min_side=2 * side)
    return budgets


def _get_max_bump_count(cells_per_side: int, exponent: float) -> int:
    return int(cells_per_side**exponent * (1 + 1e-12))


def make_lower_bound_member(
    smoothness: float, noise_exponent: float, dimension: int, budget: int, seed: Seed
) -> FamilyMember:
    """Draw a member of the family for `budget`, at the nearest supported (β, γ, d).

    Parameters
    ----------
    smoothness, noise_exponent, dimension, budget : int or float
        As in `LowerBoundFamily`. They are clipped to β ≤ 3, d ≤ 3 and βγ ≤ d.
    seed : int or numpy.random.Generator
        The source of the signs σ.

    Returns
    -------
    FamilyMember
        The problem, and a note that names any clipped parameter.
    """
    note = ""
    if dimension > MAX_FAMILY_DIMENSION:
        dimension = MAX_FAMILY_DIMENSION
        note = f"This family is built for d ≤ {dimension}. Shown instead: d = {dimension}. "
    beta = min(smoothness, MAX_SMOOTHNESS)
    gamma = min(noise_exponent, dimension / beta)
    if (beta, gamma) != (smoothness, noise_exponent):
        note += f"This family needs β ≤ {MAX_SMOOTHNESS} and βγ ≤ d. "
        note += f"Shown instead: β = {beta:.2f}, γ = {gamma:.2f}."
    family = LowerBoundFamily.for_budget(budget, dimension, beta, gamma)
    return FamilyMember(family.member(family.random_signs(seed)), note)


_REGION_REASON = "The bumps fill a fraction of the cube only if βγ ≤ d."
register_problem(
    ProblemFamily(
        "lower_bound",
        "Lower bound",
        make_lower_bound_member,
        region=ReachableRegion(1, False, _REGION_REASON, scales_with_dimension=True),
        max_dimension=MAX_FAMILY_DIMENSION,
    )
)


def _validate_parameters(
    budget: int, dimension: int, smoothness: float, noise_exponent: float, holder_bound: float
) -> None:
    Rates(smoothness, noise_exponent, dimension)
    if dimension > MAX_FAMILY_DIMENSION:
        raise ValueError(f"The family has dimensions 1 to {MAX_FAMILY_DIMENSION}, not {dimension}.")
    if smoothness > MAX_SMOOTHNESS:
        raise ValueError(f"smoothness must be at most {MAX_SMOOTHNESS}, not {smoothness}.")
    validate_budget(budget)
    if not 0 < holder_bound < math.inf:
        raise ValueError(f"holder_bound must be positive and finite, not {holder_bound}.")


def _check_far_density(family: LowerBoundFamily) -> ConditionCheck:
    """Check Definition 2.3 on A₀. The density on the annuli does not depend on q."""
    x, density = np.linspace(0, 1, 200), family.support.far_density
    points = np.repeat(x[:, None], family.dimension, axis=1)
    curve = np.where(family.distance(points) > 0, family.density(points), np.nan)
    description = f"A₀ has volume {family.support.far_volume:.3g} and density {density:.3g}."
    cause = "S and its moat leave A₀ too little room for the mass that it must hold."
    return ConditionCheck(
        *("Regular Π", "density on A₀", density, "≤", family.density_bound, cause, x, curve),
        witness=Witness(description, points[-1:], np.array([density])),
        is_class_constant=True,
        requirement="the density on A₀ is bounded, whatever q is",
        axes=("along the diagonal", "density outside S", "linear", "linear"),
    )


@cache
def get_min_step_value(dimension: int) -> float:
    """Return u_min, the value of u at the outer corner of an annulus."""
    return float(smooth_step(OUTER_RADIUS * math.sqrt(dimension)))


def _make_gauss_rule(order: int, dimension: int) -> tuple[Floats, Floats]:
    """Return the Gauss–Legendre nodes and weights on the unit cube."""
    nodes, weights = np.polynomial.legendre.leggauss(order)
    index = make_lattice(order, dimension)
    return (nodes[index] + 1) / 2, (weights[index] / 2).prod(axis=1)


_get_support = lru_cache(4)(Support)  # shared by families that differ only in budget


@lru_cache(4)
def _compute_cube_means(
    family: LowerBoundFamily, node_count: int, _phi: object
) -> tuple[Floats, Floats, Floats, Ints]:
    """Return each cube's center, mass, mean η_σ₀ and bump index. `_phi` keys the cache."""
    support = family.support
    parts = support.annuli(), support.far_set
    cubes = DyadicCubes.concatenate([part.refine(node_count // 2) for part in parts])
    centers = cubes.centers
    nodes, weights = _make_gauss_rule(2, family.dimension)
    magnitudes = weights @ np.array([family.eta(cubes.get_points(node)) for node in nodes])
    return centers, support.compute_masses(cubes), magnitudes, support.find_bump_index(centers)
