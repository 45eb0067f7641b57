"""A distribution of (X, Y) with finitely many values of X: a population P or a sample P_n."""

from functools import cached_property, partial

import numpy as np
from numpy.typing import ArrayLike

from explorer.arrays import Floats, Seed
from explorer.dictionary.atoms import RepeatedRows
from explorer.dictionary.diagnostics import GramOperator, gram_matrix
from explorer.dictionary.losses import Loss, get_loss, is_squared_loss
from explorer.dictionary.solvers.mixture import TOLERANCE, Mixture
from explorer.dictionary.solvers.solve import mixture_path, quadratic_path
from explorer.dictionary.user_losses import ExpectedLoss
from explorer.dictionary.validation import check_finite_array, check_vector, normalize_weights


class DiscreteDistribution:
    """A distribution of (X, Y) on finitely many points x_i, with a dictionary and a loss.

    Up to a constant, the risk depends on Y only through E[Y | x]. So a sample of any size is a
    distribution on the same points, and costs no more to solve than the population.

    Parameters
    ----------
    values : array-like of shape (n_points, n_atoms)
        The matrix h_j(x_i).
    mean : array-like of shape (n_points,)
        E[Y | x_i].
    mass : array-like of shape (n_points,), optional
        P(X = x_i). Uniform by default.
    loss : str or Loss, default="squared"
        A loss with `supports_population`.
    base : array-like of shape (n_atoms,), optional
        Base measure. Uniform by default.
    """

    def __init__(
        self,
        values: ArrayLike,
        mean: ArrayLike,
        mass: ArrayLike | None = None,
        loss: str | Loss = "squared",
        base: ArrayLike | None = None,
    ) -> None:
        self.values = check_finite_array(values, "values", 2)
        point_count, atom_count = self.values.shape
        self.mean = check_vector(mean, point_count, "mean")
        self.mass = normalize_weights(mass, point_count, "mass")
        self.base = normalize_weights(base, atom_count, "base")
        self.loss = get_loss(loss)
        if not self.loss.supports_population:
            raise ValueError(f"loss must have supports_population=True, unlike {loss!r}.")
        # Strictly inside ±1, so that f* is finite and means of 0 and 1 are not rejected as labels.
        self._interior_mean = self.mean * (1 - 1e-15)

    @cached_property
    def operator(self) -> GramOperator:
        return GramOperator(gram_matrix(self.values, self.mass), self.base)

    def solve(
        self, penalty: float, start: Mixture | None = None, tolerance: float = TOLERANCE
    ) -> Mixture:
        """Minimize risk + penalty · KL(λ ‖ base): problem (3.3.1), or (3.3.2) for a sample."""
        return self.path([penalty], start, tolerance)[0]

    def path(
        self, penalties: ArrayLike, start: Mixture | None = None, tolerance: float = TOLERANCE
    ) -> list[Mixture]:
        """Return the solution at each penalty, warm-started from the next larger."""
        return self._path_solver(penalties, base=self.base, start=start, tolerance=tolerance)

    def excess_risk(self, weights: Floats) -> float:
        """Return 𝓔(f_λ), the risk of the mixture minus that of the optimal function f*."""
        losses = self.loss.compute_value(self.mean, self.values @ weights)
        return max(float(self.mass @ (losses - self._optimal_losses)), 0.0)

    def compute_squared_distance(self, first: Floats, second: Floats) -> float:
        """Return ‖f_first − f_second‖² in L₂(Π)."""
        return float(self.mass @ (self.values @ (first - second)) ** 2)

    def sample(self, n: int, seed: Seed, noise: float = 0.0) -> DiscreteDistribution:
        """Return the empirical distribution of `n` draws.

        Y is ±1 for a classification loss, and otherwise its mean plus N(0, noise²). For one
        `seed`, a larger sample extends a smaller one.
        """
        if n < 1:
            raise ValueError(f"n must be at least 1, not {n}.")
        point_rng, label_rng = np.random.default_rng(seed).spawn(2)
        rows = point_rng.choice(len(self.mass), n, p=self.mass)
        if self.loss.is_classification:
            y = np.where(label_rng.uniform(-1, 1, n) < self.mean[rows], 1.0, -1.0)
        else:
            y = self.mean[rows] + noise * label_rng.standard_normal(n)
        counts = np.bincount(rows, minlength=len(self.mass))
        means = np.bincount(rows, y, len(self.mass)) / np.maximum(counts, 1)
        sample = DiscreteDistribution(self.values, means, counts, self.loss, self.base)
        if isinstance(self.loss, ExpectedLoss) and not self.loss.is_classification:
            # The means do not determine this empirical risk, so it needs every observation.
            atoms = RepeatedRows(self.values, rows)
            sample._path_solver = partial(mixture_path, atoms, y, loss=self.loss.loss)
        return sample

    @cached_property
    def _path_solver(self) -> partial[list[Mixture]]:
        """The path solver with this distribution's data bound to it."""
        if is_squared_loss(self.loss):
            linear = (self.mass * self.mean) @ self.values
            return partial(quadratic_path, self.operator.matrix, linear)
        rows = self.mass > 0
        values, mean = self.values[rows], self._interior_mean[rows]
        return partial(mixture_path, values, mean, loss=self.loss, sample_weight=self.mass[rows])

    @cached_property
    def _optimal_losses(self) -> Floats:
        optimal_scores = self.loss.compute_optimal_score(self._interior_mean)
        return self.loss.compute_value(self.mean, optimal_scores)
