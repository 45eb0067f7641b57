"""Sparse mixture problems with known weights: smooth spikes on a uniform background."""

import math
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from explorer.arrays import Bools, Floats, Seed
from explorer.dictionary.diagnostics import subgradient
from explorer.dictionary.discrete_distribution import DiscreteDistribution
from explorer.dictionary.examples import Design, DictionarySource, get_design, resolve_dictionary
from explorer.dictionary.losses import Loss, get_loss
from explorer.dictionary.user_losses import CheckedLoss, ExpectedLoss

MAX_SPIKES = 64
MIN_SPIKE_CELLS = 3  # a narrower spike could fall between the atoms
OVERSAMPLING = 16  # of the grid on which the Sobolev bounds are integrated


@dataclass(frozen=True)
class SparseProblem:
    """A target whose weights are cos² spikes, assigned round-robin to the blocks.

    Parameters
    ----------
    dictionary : str, callable or Dictionary, default="steps"
        "steps", "stumps", "fourier", "laplace" or "gaussian"; a function atom(x, t) on [0, 1]²,
        as in `Parametric`; or a `Dictionary`, on whose points X is then uniform.
    loss : str or Loss, default="squared"
        Any loss. One without `supports_population` is averaged over Y.
    noise : float, default=0.2
        Standard deviation of Y. For a classification loss, the fraction of labels that are
        replaced by uniformly random ones, which shrinks f* relative to the mixture.
    sparsity : int, default=3
        Number of spikes.
    width, separation : float, default=0.1 and 0.25
        Width of a spike and distance between centers, in the atom parameter t ∈ [0, 1].
    blocks : int, default=1
        Number of uncorrelated inputs, each with a copy of the dictionary.
    background : float, default=0.02
        Fraction of the weight that is uniform, which keeps log λ finite.

    Attributes
    ----------
    truth : ndarray of shape (n_atoms,)
        The true weights.
    population : DiscreteDistribution
        The distribution of (X, Y).

    Examples
    --------
    >>> problem = SparseProblem("stumps", sparsity=2)
    >>> fit = problem.sample(1000, seed=0).solve(penalty=1e-3)
    >>> problem.population.excess_risk(fit.weights) < 0.01
    True
    """

    dictionary: DictionarySource = "steps"
    loss: str | Loss = field(default="squared", hash=False)  # a user's may be unhashable
    noise: float = 0.2
    sparsity: int = 3
    width: float = 0.1
    separation: float = 0.25
    blocks: int = 1
    background: float = 0.02

    def __post_init__(self) -> None:
        if not isinstance(self.dictionary, str):  # a hashable key, which tabulates the atoms anew
            object.__setattr__(self, "dictionary", resolve_dictionary(self.dictionary))
        get_design(self.dictionary, self.blocks)
        max_noise = 1 if get_loss(self.loss).is_classification else math.inf
        for name, is_valid, requirement in [
            ("sparsity", self.sparsity in range(1, MAX_SPIKES + 1), f"from 1 to {MAX_SPIKES}"),
            ("width", 0 < self.width <= 1, "in (0, 1]"),
            ("separation", 0 <= self.separation <= 1, "in [0, 1]"),
            ("background", 0 < self.background < 1, "in (0, 1)"),
            ("noise", 0 <= self.noise < math.inf, "finite and non-negative"),
            ("noise", self.noise <= max_noise, "at most 1 for a classification loss"),
        ]:
            if not is_valid:
                raise ValueError(f"{name} must be {requirement}, not {getattr(self, name)}.")

    @property
    def design(self) -> Design:
        return get_design(self.dictionary, self.blocks)

    @property
    def actual_width(self) -> float:
        return max(self.width, MIN_SPIKE_CELLS / self.design.cells)

    @property
    def actual_separation(self) -> float:
        """`separation`, reduced if necessary so that every spike is inside [0, 1]."""
        return min(self.separation, (1 - self.actual_width) / max(self.sparsity - 1, 1))

    @property
    def centers(self) -> Floats:
        return 0.5 + self.actual_separation * (np.arange(self.sparsity) - (self.sparsity - 1) / 2)

    @cached_property
    def log_density(self) -> Floats:
        """The true log λ at each atom, minus its value on the background."""
        return self._compute_log_density(self.design.grid.nodes).ravel()

    @cached_property
    def truth(self) -> Floats:
        """The true weights, which sum to 1."""
        weights = self.design.base * np.exp(self.log_density)
        return np.asarray(weights / weights.sum())

    @property
    def support(self) -> Bools:
        """The mask of H′, the atoms within a spike."""
        return self.log_density > 0

    @cached_property
    def subgradient(self) -> Floats:
        """A w ∈ ∂‖λ‖₁ for the spikes alone, which is 0 midway between adjacent spikes."""
        margin = max((self.actual_separation - self.actual_width) / 2, 1 / self.design.cells)
        center_distances = self._compute_distances(self.design.grid.nodes)
        support_distances = np.maximum(center_distances - self.actual_width / 2, 0)
        return self._reduce_by_block(subgradient(support_distances, margin), np.maximum).ravel()

    @cached_property
    def sobolev_bound(self) -> float:
        """The bound of section 3.7 on γ(log λ), from the continuous λ and no Gram matrix."""
        example = self.design.example
        if not example.compute_bound or (self.blocks > 1 and not example.is_bound_additive):
            return math.inf
        t = np.linspace(0, 1, OVERSAMPLING * self.design.cells + 1)
        return math.hypot(*map(example.compute_bound, self._compute_log_density(t)))

    @cached_property
    def population(self) -> DiscreteDistribution:
        """The distribution of (X, Y)."""
        design, loss = self.design, get_loss(self.loss)
        if not loss.supports_population:
            checked, loss = CheckedLoss(loss), ExpectedLoss(loss, self.noise)
            scores = design.values @ self.truth
            labels = np.resize([-1.0, 1.0], len(scores))
            checked.check_derivative(labels if loss.is_classification else scores + labels, scores)
        shrinkage = 1 - self.noise if loss.is_classification else 1
        mean = shrinkage * loss.compute_mean(design.values @ self.truth)
        population = DiscreteDistribution(design.values, mean, design.mass, loss, design.base)
        population.operator = design.gram  # decomposed once for all problems on this design
        return population

    def sample(self, n: int, seed: Seed) -> DiscreteDistribution:
        """Return the empirical distribution of `n` draws from `population`."""
        return self.population.sample(n, seed, self.noise)

    def _compute_distances(self, t: Floats) -> Floats:
        """Return the distance from each spike's center (rows) to each t (columns)."""
        return np.abs(t - self.centers[:, None])

    def _reduce_by_block(self, spikes: Floats, operation: np.ufunc) -> Floats:
        groups = (spikes[block :: self.blocks] for block in range(self.blocks))
        return np.array([operation.reduce(rows, axis=0, initial=0) for rows in groups])

    def _compute_log_density(self, t: Floats) -> Floats:
        # A spike is a subgradient's cos² profile. The 1e-12 excludes atoms exactly at its edge.
        spikes = subgradient(self._compute_distances(t), self.actual_width / 2 - 1e-12)
        height = 2 * self.blocks / (self.sparsity * self.actual_width)
        odds = (1 - self.background) / self.background
        return np.log1p(odds * height * self._reduce_by_block(spikes, np.add))
