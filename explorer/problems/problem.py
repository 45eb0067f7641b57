"""A classification problem whose truth is known."""

from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import ArrayLike

from explorer.arrays import Floats, Ints, Seed
from explorer.problems.marginal import Marginal
from explorer.user_functions import evaluate_user_function

DEFAULT_NODE_COUNT = 2**16


@dataclass(frozen=True, eq=False)
class Problem:
    """A binary classification problem: X ~ Π on the unit cube, and Y = ±1 with E[Y | X] = η(X).

    Parameters
    ----------
    name : str
        The identifier in menus and URLs.
    regression : callable
        η. It maps points of shape (n_points, n_features) to n_points values in [−1, 1].
    marginal : Marginal
        The distribution Π of X.
    smoothness, noise_exponent : float, optional
        The exponents β and γ, if they are known. No theoretical rate is shown without both.
    title : str, optional
        The text in menus.
    increasing_in : int, optional
        The index of a feature in which η increases. The page then offers the threshold method.
    guess_rate : float, optional
        The lower plateau of P(Y = 1) along that feature, which the threshold method is told.

    Examples
    --------
    >>> problem = Problem("slope", lambda x: x[:, 0] - 0.5, Marginal.uniform(1))
    >>> round(problem.bayes_risk, 3)
    0.375
    """

    name: str
    regression: Callable[[Floats], ArrayLike]
    marginal: Marginal
    smoothness: float | None = None
    noise_exponent: float | None = None
    title: str = ""
    increasing_in: int | None = None
    guess_rate: float | None = None
    _quadratures: dict[int, tuple[Floats, Floats]] = field(
        default_factory=dict, init=False, repr=False
    )

    def __post_init__(self) -> None:
        if not callable(self.regression):
            raise ValueError(f"regression must be a function, not {self.regression!r:.60}.")
        if not isinstance(self.marginal, Marginal):
            raise ValueError(
                f"marginal must be a Marginal, such as Marginal.uniform(1), not {self.marginal!r}."
            )
        if self.increasing_in not in (None, *range(self.dimension)):
            raise ValueError(
                f"increasing_in must be from 0 to {self.dimension - 1}, not {self.increasing_in!r}."
            )
        for name in "smoothness", "noise_exponent":
            if (value := getattr(self, name)) is not None and not value >= 0:
                raise ValueError(f"{name} must be non-negative or None, not {value}.")

    @property
    def dimension(self) -> int:
        """The number of features d."""
        return self.marginal.dimension

    @property
    def bounds(self) -> list[tuple[float, float]]:
        """The unit cube, in the form that `ActiveLearner` takes."""
        return [(0.0, 1.0)] * self.dimension

    def eta(self, points: ArrayLike) -> Floats:
        """Return η at each of `points`, after checking that it lies in [−1, 1]."""
        x = np.asarray(points, dtype=float).reshape(-1, self.dimension)
        return evaluate_user_function(self.regression, "η", x, bounds=(-1, 1))

    def label(self, points: ArrayLike, seed: Seed) -> Ints:
        """Draw a label ±1 at each of `points`. Pass one generator as `seed` to successive calls."""
        eta = self.eta(points)
        return 2 * (np.random.default_rng(seed).uniform(-1, 1, len(eta)) < eta) - 1

    def sample(self, count: int, seed: Seed) -> tuple[Floats, Ints]:
        """Draw `count` points from Π, and return them with their labels."""
        rng = np.random.default_rng(seed)
        points = self.marginal.sample(count, rng)
        return points, self.label(points, rng)

    def quadrature(self, nodes: int = DEFAULT_NODE_COUNT) -> tuple[Floats, Floats]:
        """Return `nodes` points of equal weight under Π, and η at those points."""
        if nodes not in self._quadratures:
            points = self.marginal.get_nodes(nodes)
            self._quadratures[nodes] = points, self.eta(points)
        return self._quadratures[nodes]

    @property
    def bayes_risk(self) -> float:
        """The error rate of the Bayes classifier, sign η."""
        return float(1 - np.abs(self.quadrature(2**18)[1]).mean()) / 2

    def excess_risk(
        self,
        classify: Callable[[Floats], ArrayLike],
        level: float = 0.5,
        nodes: int = DEFAULT_NODE_COUNT,
    ) -> float:
        """Integrate E 2|P − level|·1{wrong side}, which at level ½ is E |η|·1{wrong sign}.

        Parameters
        ----------
        classify : callable
            Maps points to positive numbers, or True, where it predicts P ≥ `level`.
        level : float, default=0.5
            The probability that separates the two classes.
        nodes : int, default=65536
            The number of quadrature points.

        Returns
        -------
        float
            The excess risk of `classify`.
        """
        points, eta = self.quadrature(nodes)
        margin = eta - (2 * level - 1)
        is_wrong = (np.asarray(classify(points)).ravel() > 0) != (margin >= 0)
        return float(np.abs(margin[is_wrong]).sum() / nodes)
