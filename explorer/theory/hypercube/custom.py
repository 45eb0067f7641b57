"""A hypercube of distributions given by a user's functions."""

import math
from collections.abc import Callable
from dataclasses import KW_ONLY, dataclass, field
from functools import partial
from numbers import Real
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from explorer.arrays import Floats
from explorer.cancellation import raise_if_cancelled
from explorer.problems.marginal import MAX_DIMENSION, Marginal, check_dimension
from explorer.theory.hypercube.bounds import Sampling
from explorer.theory.hypercube.family import (
    Conditions,
    Density,
    HypercubeFamily,
    validate_budget,
    validate_bump_count,
    validate_points,
    validate_signs,
)
from explorer.theory.hypercube.search import FACE_OFFSET
from explorer.user_functions import UserFunctionError, evaluate_user_function


@dataclass(frozen=True, eq=False)
class CustomFamily(HypercubeFamily):
    """A lower-bound construction: the 2^m problems η(·, σ) for σ in {−1, 1}^m, with one marginal.

    The supports of the bumps, their risks and their divergences are measured from `eta` and
    `marginal` alone, on first use.

    Parameters
    ----------
    eta : callable
        ``eta(points, signs)`` maps points of shape (n_points, dimension) and `bump_count` integers
        ±1 to E[Y | X] at each point, for labels Y = ±1.
    marginal : Marginal or callable
        The distribution Π of X, or its density ``marginal(points)`` on the unit cube.
    bump_count : int
        The number of signs m, at most 65,536.
    budget : int
        The number of labels N.
    smoothness : float, default=1
        The Hölder exponent β.
    noise_exponent : float, default=1
        Tsybakov's noise exponent γ.
    holder_bound : float, default=1
        The Hölder constant L, in the sup norm.
    sampling : {"active", "passive"}, default="active"
        Whether the learner queries any points of the cube, or receives a sample from Π.
    dimension : int, optional
        The dimension d. If `marginal` is a density, the default is the fewest coordinates that it
        and `eta` accept. Required if they accept one coordinate but would also use a second.
    noise_bound : float, default=inf
        K in Π(|η| ≤ t) ≤ K·t^γ. By default K only has to be finite.
    density_bound : float, default=inf
        c in 1/c ≤ p ≤ c on the support of Π. By default c only has to be finite.
    conditions : mapping of str to callable or None, optional
        Changes to `checklist`. A function of the family that returns a `ConditionCheck` adds or
        replaces the line of that name, and None removes it.
    name : str, default="custom"
        The name of the family and of its members.
    seed : int, default=0
        The source of the quadrature nodes.

    Examples
    --------
    >>> def eta(points, signs):
    ...     cells, offsets = np.divmod(16 * points[:, 0], 1)
    ...     return signs[cells.astype(int)] * np.minimum(offsets, 1 - offsets) / 16
    >>> family = CustomFamily(eta, Marginal.uniform(1), bump_count=16, budget=100)
    >>> round(family.assouad_bound, 4)
    0.0072
    """

    eta: Callable[..., Any]
    marginal: Marginal | Density
    bump_count: int
    budget: int
    smoothness: float = 1
    noise_exponent: float = 1
    holder_bound: float = 1
    sampling: Sampling = "active"
    _: KW_ONLY
    dimension: int = 0
    noise_bound: float = math.inf
    density_bound: float = math.inf
    conditions: Conditions = field(default_factory=dict)
    name: str = "custom"
    seed: int = 0

    def __post_init__(self) -> None:
        self._validate_parameters()
        object.__setattr__(self, "dimension", self._infer_dimension())
        object.__setattr__(self, "bump_count", int(self.bump_count))
        object.__setattr__(self, "conditions", dict(self.conditions))
        function = self.eta.function if isinstance(self.eta, CheckedRegression) else self.eta
        eta = CheckedRegression(function, self.dimension, self.bump_count)
        object.__setattr__(self, "eta", eta)

    def density(self, points: Floats) -> Floats:
        """Evaluate the density of Π at `points`, of shape (n_points, dimension)."""
        marginal = self.marginal
        if isinstance(marginal, Marginal):
            return np.ones(len(points)) if marginal.levels[0] == 0 else marginal.density(points)

        def evaluate(chunk: Floats) -> Floats:
            return evaluate_user_function(marginal, "The density", chunk, bounds=(0, math.inf))

        return _evaluate_in_chunks(evaluate, points, self.bump_count)

    def _validate_parameters(self) -> None:
        if not callable(self.eta):
            raise ValueError(f"eta must be a function eta(points, signs), not {self.eta!r:.60}.")
        finite_names = "bump_count", "budget", "smoothness", "noise_exponent", "holder_bound"
        for name in *finite_names, "noise_bound", "density_bound":
            if not isinstance(value := getattr(self, name), Real):
                raise ValueError(f"{name} must be a number, not {value!r:.60}.")
            if not float(value) > 0 or (value == math.inf and name in finite_names):
                raise ValueError(f"{name} must be positive and finite, not {value}.")
        validate_bump_count(self.bump_count)
        validate_budget(self.budget)
        if self.sampling not in ("active", "passive"):
            raise ValueError(f"sampling must be 'active' or 'passive', not {self.sampling!r}.")
        for name, condition in self.conditions.items():
            if not (condition is None or callable(condition)):
                raise ValueError(f"conditions[{name!r}] must be a function of the family, or None.")

    def _infer_dimension(self) -> int:
        if isinstance(self.marginal, Marginal):
            if self.dimension and self.dimension != self.marginal.dimension:
                raise ValueError(
                    f"dimension is {self.dimension}, but marginal has {self.marginal.dimension}."
                )
            return self.marginal.dimension
        if not callable(self.marginal):
            raise ValueError(
                f"marginal must be a Marginal or a density function, not {self.marginal!r:.60}."
            )
        if not self.dimension:
            return _find_min_dimension(self.eta, self.marginal, int(self.bump_count))
        if not isinstance(self.dimension, Real) or self.dimension % 1:
            raise ValueError(f"dimension must be an integer, not {self.dimension!r:.60}.")
        check_dimension(self.dimension)
        return int(self.dimension)


class CheckedRegression:
    """A user's η(points, signs), with its arguments and its result validated.

    Values beyond ±1 are returned, so that `checklist` can show where they are.
    """

    def __init__(self, function: Callable[..., Any], dimension: int, bump_count: int) -> None:
        self.function, self.dimension, self.bump_count = function, dimension, bump_count
        # Error messages name the user's function, and not this class.
        while isinstance(function, partial):
            function = function.func
        self.__wrapped__ = function
        self.__qualname__ = getattr(function, "__qualname__", type(function).__qualname__)

    def __call__(self, points: ArrayLike, signs: ArrayLike | None = None) -> Floats:
        count = self.bump_count
        checked_signs = validate_signs(np.ones(count) if signs is None else signs, count)

        def evaluate(chunk: Floats) -> Floats:
            # On the faces x = 1, the cell index ⌊q·x⌋ of a typical construction is out of range.
            chunk = np.where(chunk == 1, 1 - FACE_OFFSET, chunk)
            return evaluate_user_function(self.function, "η", chunk, checked_signs)

        return _evaluate_in_chunks(evaluate, validate_points(points, self.dimension), count)


def _find_min_dimension(eta: Callable[..., Any], density: Density, bump_count: int) -> int:
    """Return the fewest coordinates that both functions accept, unless that is ambiguous."""
    rng = np.random.default_rng(0)
    # Log-uniform distances from the origin also reach bumps that fill only a corner of the cube.
    points = rng.random((1021, MAX_DIMENSION)) * 2 ** rng.uniform(-12, 12, (1021, 1)).clip(max=0)
    signs = rng.choice([-1, 1], bump_count)
    values, errors = dict[int, Floats](), list[UserFunctionError]()
    for dimension in range(1, MAX_DIMENSION + 1):
        columns = points[:, :dimension]
        try:
            eta_values = evaluate_user_function(eta, "η", columns, signs)
            densities = evaluate_user_function(density, "The density", columns)
        except UserFunctionError as error:
            errors.append(error)
            continue
        if errors and not values:
            return dimension
        # Reductions and broadcasting accept one coordinate even if they were written for more.
        values[dimension] = np.append(eta_values, densities)
        if not np.allclose(values[dimension], values[1], rtol=1e-9, atol=0):
            raise ValueError(
                f"dimension must be given: eta and marginal accept both 1 and {dimension} "
                "coordinates, with different results."
            )
    if not values:
        raise UserFunctionError(
            f"eta or marginal fails for every dimension from 1 to {MAX_DIMENSION}. With 1: "
            f"{str(errors[0]).rstrip('.')}. With 2: {errors[1]}"
        ) from errors[0]
    return 1


def _evaluate_in_chunks(
    evaluate: Callable[[Floats], Floats], points: Floats, bump_count: int
) -> Floats:
    """Bound the memory of a function that builds an array of shape (n_points, bump_count)."""
    values, size = np.empty(len(points)), min(max(2**23 // bump_count, 2**11), 2**13)
    for start in range(0, len(points), size):
        raise_if_cancelled()
        values[start : start + size] = evaluate(points[start : start + size])
    return values
