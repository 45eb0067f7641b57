"""The dictionaries of section 3.7, each on a distribution of X whose integrals are finite sums."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, lru_cache, partial

import numpy as np

from explorer.arrays import Floats, Ints
from explorer.dictionary.atoms import AtomFunction, Parametric
from explorer.dictionary.base import Dictionary, Grid, infer_range
from explorer.dictionary.diagnostics import sobolev
from explorer.dictionary.diagnostics.operators import GramOperator, covariance_matrix, gram_matrix
from explorer.dictionary.validation import check_finite_array
from explorer.user_functions import attribute_user_errors, get_object_name

CAUCHY_SCALE = 8.0
KERNEL_SCALE = 0.05
# Cells along each coordinate, by the number of blocks. With several blocks they must be prime.
CELL_COUNTS = {1: 96, 2: 47, 3: 41, 4: 37, 5: 31, 6: 31, 7: 29, 8: 29}
# Of a user's Dictionary. Fewer atoms cannot form a spike, and more make a slider wait.
MIN_ATOM_COUNT, MAX_ATOM_COUNT, MAX_POINT_COUNT = 4, 1000, 5000


def _make_uniform_marginal(cell_count: int) -> Grid:
    return Grid(np.arange(1, cell_count + 1) / cell_count, np.full(cell_count, 1 / cell_count))


def _make_cauchy_marginal(cell_count: int) -> Grid:
    """Return Π wrapped onto half a period: every atom is even, with period 2π·cell_count."""
    angles = np.pi * (np.arange(4 * cell_count) + 0.5) / (4 * cell_count)
    density = 1 / (np.cosh(CAUCHY_SCALE / cell_count) - np.cos(angles))
    return Grid(angles * cell_count, density / density.sum())


def _evaluate_step(x: Floats, t: Floats) -> Floats:
    return (x <= t + 1e-12).astype(float)


def _evaluate_stump(x: Floats, t: Floats) -> Floats:
    return 2 * _evaluate_step(x, t) - 1


def _evaluate_laplace(x: Floats, t: Floats) -> Floats:
    return np.cosh((0.5 - (x - t) % 1) / KERNEL_SCALE) / math.cosh(0.5 / KERNEL_SCALE)


def _compute_laplace_bound(w: Floats) -> float:
    area = 2 * KERNEL_SCALE * math.tanh(0.5 / KERNEL_SCALE)
    return sobolev.torus_bound(w[:-1], lambda n: area / (1 + (2 * np.pi * KERNEL_SCALE * n) ** 2))


def _evaluate_gaussian(x: Floats, t: Floats) -> Floats:
    return np.exp(-((((x - t + 0.5) % 1 - 0.5) / KERNEL_SCALE) ** 2) / 2)


def _compute_gaussian_bound(w: Floats) -> float:
    area = KERNEL_SCALE * math.sqrt(2 * math.pi)
    return sobolev.torus_bound(
        w[:-1], lambda n: area * np.exp(-2 * (np.pi * KERNEL_SCALE * n) ** 2)
    )


@dataclass(frozen=True, eq=False)
class ExampleDictionary:
    """Atoms h(x, t) for t in [0, 1], or a `Dictionary`, with a marginal and any Sobolev bound."""

    name: str
    title: str
    atom: AtomFunction | Dictionary
    compute_bound: Callable[[Floats], float] | None = None  # of w on a uniform grid over [0, 1]
    make_marginal: Callable[[int], Grid] = _make_uniform_marginal
    max_blocks: int = max(CELL_COUNTS)  # several blocks require a uniform marginal
    is_bound_additive: bool = False  # whether squared bounds add over independent blocks


EXAMPLES = {
    example.name: example
    for example in [
        ExampleDictionary(
            "steps", "Monotone steps", _evaluate_step, sobolev.step_bound, is_bound_additive=True
        ),
        ExampleDictionary(
            "stumps",
            "Decision stumps",
            _evaluate_stump,
            sobolev.stump_bound,
            is_bound_additive=True,
        ),
        ExampleDictionary(
            "fourier",
            "Fourier",
            lambda x, t: np.cos(x * t),
            partial(sobolev.fourier_bound, max_frequency=CAUCHY_SCALE),
            make_marginal=_make_cauchy_marginal,
            max_blocks=1,
        ),
        ExampleDictionary(
            "laplace", "Laplace bumps on the torus", _evaluate_laplace, _compute_laplace_bound
        ),
        ExampleDictionary(
            "gaussian", "Gaussian bumps on the torus", _evaluate_gaussian, _compute_gaussian_bound
        ),
    ]
}


type DictionarySource = str | AtomFunction | Dictionary | ExampleDictionary


def resolve_dictionary(dictionary: DictionarySource) -> ExampleDictionary:
    """Return the example of this name, or wrap a user's atom function or `Dictionary` as one."""
    if isinstance(dictionary, ExampleDictionary):
        return dictionary
    if isinstance(dictionary, str) and dictionary in EXAMPLES:
        return EXAMPLES[dictionary]
    name = get_object_name(dictionary)
    if isinstance(dictionary, Dictionary):
        point_count, atom_count = dictionary.shape
        if not MIN_ATOM_COUNT <= atom_count <= MAX_ATOM_COUNT or point_count > MAX_POINT_COUNT:
            raise ValueError(
                f"dictionary must have {MIN_ATOM_COUNT} to {MAX_ATOM_COUNT:,} atoms and at most "
                f"{MAX_POINT_COUNT:,} points, but has {atom_count:,} and {point_count:,}."
            )
        return ExampleDictionary(name, name, dictionary, max_blocks=1)
    if callable(dictionary) and not isinstance(dictionary, type):
        return ExampleDictionary(name, name, dictionary)
    raise ValueError(
        f"dictionary must be one of {', '.join(EXAMPLES)}, a function atom(x, t) or an instance "
        f"of Dictionary, not {dictionary!r:.60}."
    )


def _compute_plot_positions(values: Floats | None, count: int) -> tuple[Floats, str]:
    """Return one position in [0, 1] for each of `values`, and the suffix of their axis label."""
    if values is None or values.size != count or not np.ptp(values):
        return np.linspace(0, 1, count), ", by index from first to last"
    low, high = infer_range(values)
    suffix = f", from {low:.3g} to {high:.3g}, scaled to [0, 1]" * ((low, high) != (0, 1))
    return (values.ravel() - low) / (high - low), suffix


class Design:
    """One block of an example's atoms per coordinate of X, evaluated on the support of X.

    With several blocks, X is uniform on the rows of an orthogonal array. Its coordinates are then
    pairwise independent, so the Gram matrix is exactly that of independent coordinates, on
    cells² points rather than cells^block_count. A `Dictionary` is one block, and X is uniform on
    its points.
    """

    def __init__(self, dictionary: DictionarySource, block_count: int) -> None:
        self.example = example = resolve_dictionary(dictionary)
        if block_count not in range(1, example.max_blocks + 1):
            raise ValueError(f"blocks must be from 1 to {example.max_blocks} for {example.name!r}.")
        self.atom_label, self.input_label = "atom t", "input x"
        if isinstance(example.atom, Dictionary):
            block = self._tabulate_dictionary(example.atom)
        else:
            self.grid = Grid.uniform(CELL_COUNTS[block_count] + 1)
            self.marginal = example.make_marginal(CELL_COUNTS[block_count])
            block = Parametric(example.atom, self.marginal.nodes, self.grid).values
        if not np.ptp(block, axis=1).any():
            raise ValueError(f"All atoms of {example.name!r} are equal, so weights have no effect.")
        self.cells = cell_count = len(self.grid.nodes) - 1
        self.blocks: Ints = np.repeat(np.arange(block_count), cell_count + 1)
        self.base = np.tile(self.grid.masses, block_count) / block_count
        if block_count == 1:
            self._node_indices = np.arange(len(self.marginal.nodes))[None]
            self.mass = self.marginal.masses
        else:
            start, stride = np.divmod(np.arange(cell_count**2), cell_count)
            self._node_indices = (start + np.arange(block_count)[:, None] * stride) % cell_count
            self.mass = np.full(cell_count**2, cell_count**-2.0)
        self.values = np.hstack([block[indices] for indices in self._node_indices])

    def _tabulate_dictionary(self, dictionary: Dictionary) -> Floats:
        """Set the grid, the marginal and the labels, and return the matrix with its rows sorted."""
        point_count, atom_count = dictionary.shape
        with attribute_user_errors("The dictionary"):
            values = dictionary.columns()
        name = f"{self.example.name}.columns()"
        if (values := check_finite_array(values, name, 2)).shape != dictionary.shape:
            raise ValueError(f"{name} must have shape {dictionary.shape}, not {values.shape}.")
        self.grid = Grid(np.linspace(0, 1, atom_count), dictionary.base)
        t, suffix = _compute_plot_positions(np.asarray(dictionary.coordinates), atom_count)
        is_even = np.allclose(t, self.grid.nodes)
        self.atom_label += suffix if is_even else _compute_plot_positions(None, atom_count)[1]
        x, suffix = _compute_plot_positions(dictionary.points, point_count)
        self.input_label += suffix
        order = np.argsort(x, kind="stable")
        self.marginal = Grid(x[order], np.full(point_count, 1 / point_count))
        return values[order]

    def sample_atom(self, t: float, max_x: float) -> tuple[Floats, Floats]:
        """Return points x up to `max_x`, and h(x, t) there. A `Dictionary` has its nearest atom."""
        if isinstance(atom := self.example.atom, Dictionary):
            return self.marginal.nodes, self.values[:, round(t * self.cells)]
        x = np.linspace(self.marginal.nodes[0], min(self.marginal.nodes[-1], max_x), 301)
        return x, Parametric(atom, x, Grid(np.array([t]), np.ones(1))).values[:, 0]

    @cached_property
    def gram(self) -> GramOperator:
        return GramOperator(gram_matrix(self.values, self.mass), self.base)

    @cached_property
    def covariance(self) -> GramOperator:
        return GramOperator(covariance_matrix(self.values, self.mass), self.base)

    def compute_conditional_means(self, function: Floats, mass: Floats | None = None) -> Floats:
        """Return E[function(X) | X_j = node], one row per block j; NaN at a node without mass."""
        mass = self.mass if mass is None else mass
        sums = [np.bincount(indices, mass * function) for indices in self._node_indices]
        with np.errstate(invalid="ignore"):
            return np.array(sums) / [np.bincount(indices, mass) for indices in self._node_indices]


get_design = lru_cache(maxsize=12)(Design)
