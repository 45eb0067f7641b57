"""Suprema of empirical and Rademacher processes over a class of functions (section 1.2).

X is uniform on [0, 1] and each function is constant on equal cells. The cell counts are then a
sufficient statistic, so each supremum is exact and its cost is independent of the sample size.
"""

import itertools
import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Self

import numpy as np
import scipy
from numpy.typing import ArrayLike

from explorer.arrays import Floats, Ints, Seed
from explorer.tails import check_positive

DUDLEY_CONSTANT = 12  # unspecified in the thesis; chaining over radii 2^(−k) gives 12
MAX_BLOCK_ENTRIES = 2**16  # limits the memory of one matrix product
MAX_CLASS_SIZE = 10  # two of the example classes have 2^size functions


@dataclass(frozen=True, eq=False)
class FunctionClass:
    """A finite class of functions that are constant on equal cells of [0, 1].

    Parameters
    ----------
    values : array_like of shape (n_functions, n_cells)
        `values[j, k]` is the value of function j on cell k.

    Attributes
    ----------
    means : ndarray of shape (n_functions,)
        Πf for each function f.
    centered : FunctionClass
        The class of the functions f − Πf.
    variance : float
        sup Var f.
    bound : float
        sup |f − Πf|.

    Examples
    --------
    >>> FunctionClass([[0, 1], [1, 1]]).variance
    0.25
    """

    values: Floats

    def __post_init__(self) -> None:
        values = np.asarray(self.values, dtype=float)
        if values.ndim != 2 or values.size == 0 or not np.isfinite(values).all():
            raise ValueError("values must be finite, with shape (n_functions, n_cells).")
        object.__setattr__(self, "values", values)

    @property
    def means(self) -> Floats:
        return np.asarray(self.values.mean(axis=1))

    @property
    def centered(self) -> FunctionClass:
        return FunctionClass(self.values - self.means[:, None])

    @property
    def variance(self) -> float:
        return float(self.values.var(axis=1).max())

    @property
    def bound(self) -> float:
        return float(np.abs(self.centered.values).max())

    def compute_suprema(self, weights: Floats) -> Floats:
        """Return sup_f |Σ_k weights[k]·f(k)| for each row of `weights`."""
        blocks = np.array_split(weights, 1 + len(weights) * len(self.values) // MAX_BLOCK_ENTRIES)
        return np.concatenate([np.abs(self.values @ block.T).max(axis=0) for block in blocks])

    def sample_cell_counts(self, n: int, repetitions: int, rng: np.random.Generator) -> Ints:
        """Return the cell counts of samples of size `n`, with shape (repetitions, n_cells)."""
        check_positive(n=n, repetitions=repetitions)
        cell_count = self.values.shape[1]
        return rng.multinomial(n, np.full(cell_count, 1 / cell_count), repetitions)


def empirical_suprema(functions: FunctionClass, n: int, repetitions: int, seed: Seed) -> Floats:
    """Simulate Z = sup_f |Π_n f − Π f|.

    Parameters
    ----------
    functions : FunctionClass
        The class over which the supremum is taken.
    n : int
        The sample size.
    repetitions : int
        The number of independent samples.
    seed : int, Generator or SeedSequence
        The source of randomness.

    Returns
    -------
    ndarray of shape (repetitions,)
        Z for each sample.
    """
    cell_counts = functions.sample_cell_counts(n, repetitions, np.random.default_rng(seed))
    return functions.centered.compute_suprema(cell_counts / n)


def multiplier_suprema(functions: FunctionClass, n: int, repetitions: int, seed: Seed) -> Floats:
    """Simulate Z for the unbounded class ξ·f(X), where ξ is an independent Laplace variable.

    Parameters
    ----------
    functions : FunctionClass
        The class over which the supremum is taken.
    n : int
        The sample size.
    repetitions : int
        The number of independent samples.
    seed : int, Generator or SeedSequence
        The source of randomness.

    Returns
    -------
    ndarray of shape (repetitions,)
        Z for each sample.
    """
    rng = np.random.default_rng(seed)
    cell_counts = functions.sample_cell_counts(n, repetitions, rng)
    # A sum of k Laplace variables is conditionally normal, with variance 2·Gamma(k).
    return functions.compute_suprema(rng.normal(0, np.sqrt(2 * rng.gamma(cell_counts))) / n)


def multiplier_constants(functions: FunctionClass, n: int) -> tuple[float, float]:
    """Return the constants of Theorem 1.2.5 for the class ξ·f(X) of `multiplier_suprema`.

    Parameters
    ----------
    functions : FunctionClass
        The class over which the supremum is taken.
    n : int
        The sample size.

    Returns
    -------
    variance, envelope_norm : float
        The arguments of the same names in `adamczak_thresholds`.
    """
    check_positive(n=n)
    # The maximum of n exponentials is Σ E_k/k, so E exp(max/C) = Π 1/(1 − 1/kC) = n·B(n, 1 − 1/C).
    norm = scipy.optimize.brentq(lambda C: n * scipy.special.beta(n, 1 - 1 / C) - 2, 1.5, 100)
    variance = 2 * np.mean(functions.values**2, axis=1).max()
    return float(variance), float(norm * np.abs(functions.values).max())


@dataclass(frozen=True)
class Inequality:
    """An inequality between two expectations, both estimated by simulation.

    Attributes
    ----------
    name, statement : str
        The inequality's name and formula.
    smaller, larger : float
        The estimates of its left and right sides.
    standard_error : float
        The standard error of `larger - smaller`.
    holds : bool
        Whether `smaller <= larger`, within three standard errors.
    """

    name: str
    statement: str
    smaller: float
    larger: float
    standard_error: float

    @property
    def holds(self) -> bool:
        return self.smaller <= self.larger + 3 * self.standard_error

    @classmethod
    def from_samples(cls, name: str, statement: str, smaller: Floats, larger: Floats) -> Self:
        """Estimate both sides from paired samples."""
        standard_error = float(np.std(larger - smaller) / math.sqrt(len(smaller)))
        return cls(name, statement, float(smaller.mean()), float(larger.mean()), standard_error)


def rademacher_inequalities(
    functions: FunctionClass,
    n: int,
    repetitions: int,
    seed: Seed,
    contraction: Callable[[Floats], Floats] = np.tanh,
) -> list[Inequality]:
    """Estimate both sides of Theorems 1.2.6 and 1.2.7 by simulation.

    Parameters
    ----------
    functions : FunctionClass
        The class over which the supremum is taken.
    n : int
        The sample size.
    repetitions : int
        The number of independent samples.
    seed : int, Generator or SeedSequence
        The source of randomness.
    contraction : callable, default numpy.tanh
        φ. Theorem 1.2.7 requires that it is 1-Lipschitz, with φ(0) = 0.

    Returns
    -------
    list of Inequality
        Lower and upper symmetrization, centering, and contraction.
    """
    rng = np.random.default_rng(seed)
    cell_counts = functions.sample_cell_counts(n, repetitions, rng)
    weights = _sample_rademacher_sums(cell_counts, rng) / n
    empirical = functions.centered.compute_suprema(cell_counts / n)
    rademacher = functions.compute_suprema(weights)
    centered = functions.centered.compute_suprema(weights)
    contracted = FunctionClass(contraction(functions.values)).compute_suprema(weights)
    mean_term = np.abs(functions.means).max() / math.sqrt(n)
    inequalities = [
        ("Symmetrisation, lower", "½ E‖Rₙ‖ centred ≤ E‖Πₙ−Π‖", centered / 2, empirical),
        ("Symmetrisation, upper", "E‖Πₙ−Π‖ ≤ 2 E‖Rₙ‖", empirical, 2 * rademacher),
        ("Centring", "E‖Rₙ‖ ≤ E‖Rₙ‖ centred + sup|Πf|/√n", rademacher, centered + mean_term),
        ("Contraction", "E‖Rₙ‖ over φ∘F ≤ 2 E‖Rₙ‖", contracted, 2 * rademacher),
    ]
    return list(itertools.starmap(Inequality.from_samples, inequalities))


def entropy_integral(radii: Floats) -> float:
    """Return Dudley's integral ∫ √(ln N(ε)) dε, where N is the covering number.

    Parameters
    ----------
    radii : ndarray
        Decreasing radii, such that k + 1 balls of radius `radii[k]` cover the class.

    Returns
    -------
    float
        The integral from `radii[-1]` to `radii[0]`.
    """
    covering_numbers = np.arange(2, len(radii) + 1)
    return float(-np.diff(radii) @ np.sqrt(np.log(covering_numbers)))


def dudley_bound(
    functions: FunctionClass, n: int, repetitions: int, seed: Seed
) -> tuple[Inequality, Floats]:
    """Estimate both sides of Theorem 1.2.8 for the Rademacher process on one sample.

    Parameters
    ----------
    functions : FunctionClass
        The class over which the supremum is taken.
    n : int
        The sample size.
    repetitions : int
        The number of independent sign vectors.
    seed : int, Generator or SeedSequence
        The source of randomness.

    Returns
    -------
    inequality : Inequality
        The conditional mean of the supremum, and Dudley's bound on it.
    radii : ndarray
        The covering radii in the empirical L₂ metric, as `entropy_integral` takes them.
    """
    from explorer.dictionary.diagnostics import cover  # keeps the solvers out of `explorer.theory`

    rng = np.random.default_rng(seed)
    cell_counts = functions.sample_cell_counts(n, 1, rng)
    weights = _sample_rademacher_sums(np.repeat(cell_counts, repetitions, axis=0), rng) / n
    symmetrized = np.vstack([functions.values, -functions.values])  # sup |R_n| is over F ∪ −F
    radii = cover((symmetrized * cell_counts / n) @ symmetrized.T).radii
    bounds = np.full(repetitions, DUDLEY_CONSTANT * entropy_integral(radii) / math.sqrt(n))
    statement = f"E‖Rₙ‖ given X ≤ {DUDLEY_CONSTANT} ∫√(ln N(ε)) dε / √n"
    suprema = functions.compute_suprema(weights)
    return Inequality.from_samples("Dudley", statement, suprema, bounds), radii


def _sample_rademacher_sums(cell_counts: Ints, rng: np.random.Generator) -> Ints:
    return 2 * rng.binomial(cell_counts, 0.5) - cell_counts


def function_class(name: str, size: int = 6) -> FunctionClass:
    """Build an example class on 4·`size` cells.

    Parameters
    ----------
    name : str
        A key of `FUNCTION_CLASSES`.
    size : int, default 6
        From 2 to 10. A larger size gives more functions.

    Returns
    -------
    FunctionClass

    Examples
    --------
    >>> function_class("Sign patterns", size=3).values.shape
    (8, 12)
    """
    if name not in _CLASS_BUILDERS:
        raise ValueError(f"name must be one of {', '.join(_CLASS_BUILDERS)}, not {name!r}.")
    if size not in range(2, MAX_CLASS_SIZE + 1):
        raise ValueError(f"size must be from 2 to {MAX_CLASS_SIZE}, not {size}.")
    midpoints = (np.arange(4 * size) + 0.5) / (4 * size)
    return FunctionClass(np.asarray(_CLASS_BUILDERS[name](midpoints)))


def _build_intervals(x: Floats) -> ArrayLike:
    endpoints = np.linspace(0, 1, len(x) // 2 + 1)
    return [(low < x) & (x < high) for low, high in itertools.combinations(endpoints, 2)]


def _build_signs(x: Floats) -> Floats:
    return np.array(list(itertools.product([-1.0, 1.0], repeat=len(x) // 4))).repeat(4, axis=1)


_CLASS_BUILDERS: dict[str, Callable[[Floats], ArrayLike]] = {
    "Half-lines": lambda x: x <= x[:, None],
    "Intervals": _build_intervals,
    "Cosines": lambda x: np.cos(np.pi * np.arange(1, len(x) // 2 + 1)[:, None] * x),
    "Lipschitz zigzags": lambda x: (_build_signs(x).cumsum(axis=1) - _build_signs(x) / 2) / len(x),
    "Sign patterns": _build_signs,
    "One rare event": lambda x: [x == x[0]],
}
FUNCTION_CLASSES = {name: function_class(name) for name in _CLASS_BUILDERS}
