"""Grid refinement for continuous dictionaries."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import ArrayLike

from explorer.dictionary.base import Dictionary
from explorer.dictionary.losses import Loss
from explorer.dictionary.outliers import compute_mean_and_scale
from explorer.dictionary.solvers.mixture import ConvergenceError, Mixture, normalize_log_weights
from explorer.dictionary.solvers.solve import solve_mixture
from explorer.dictionary.validation import normalize_weights


@dataclass(frozen=True)
class Refined:
    """The result of `refine`.

    Attributes
    ----------
    dictionary : Dictionary
        The atoms on the final grid.
    mixture : Mixture
        The solution on that grid.
    error : float
        Root-mean-square change in f_λ from the previous grid. It bounds the error of the final
        grid if halving the spacing at least halves the error.
    """

    dictionary: Dictionary
    mixture: Mixture
    error: float


def refine(
    build_dictionary: Callable[[int], Dictionary],
    y: ArrayLike,
    penalty: float = 1e-3,
    loss: str | Loss = "squared",
    *,
    sample_weight: ArrayLike | None = None,
    accuracy: float = 1e-3,
    max_nodes: int = 8193,
) -> Refined:
    """Solve the problem of `solve_mixture` on grids of 17, 33, 65, … nodes until f_λ converges.

    Parameters
    ----------
    build_dictionary : callable
        Returns the dictionary for a number of nodes.
    y : array-like of shape (n_points,)
        Targets. A classification loss takes ±1, or a conditional mean in between.
    penalty : float, default=1e-3
        The coefficient ε ≥ 0 of the divergence.
    loss : str or Loss, default="squared"
        A name in `LOSSES`, or an instance.
    sample_weight : array-like of shape (n_points,), optional
        Mass of each point. Uniform by default.
    accuracy : float, default=1e-3
        Stop when two consecutive refinements each change f_λ by at most this fraction of the
        standard deviation of `y`, or of |y| if it is constant. One small change can be chance.
    max_nodes : int, default=8193
        Maximum grid size.

    Returns
    -------
    Refined
        The final dictionary, its solution and an error estimate.

    Raises
    ------
    ConvergenceError
        If `accuracy` is not reached within `max_nodes`.
    """
    size, errors, previous_scores = 17, [np.inf], None
    mixture: Mixture | None = None
    while size <= max_nodes:
        dictionary = build_dictionary(size)
        start = mixture and _interpolate_mixture(mixture, dictionary)
        mixture = solve_mixture(
            dictionary, y, penalty, loss, sample_weight=sample_weight, start=start
        )
        scores = dictionary.mix(mixture.weights)
        masses = normalize_weights(sample_weight, len(scores), "sample_weight")
        if previous_scores is not None:
            errors.append(float(np.sqrt(masses @ (scores - previous_scores) ** 2)))
        mean, scale = compute_mean_and_scale(np.asarray(y, float), masses)
        if max(errors[-2:]) <= accuracy * (scale if scale > 1e-12 * abs(mean) else abs(mean) or 1):
            return Refined(dictionary, mixture, errors[-1])
        size, previous_scores = 2 * size - 1, scores
    raise ConvergenceError(
        f"The fit still changed by {errors[-1]:.2g} on the finest grid within {max_nodes=}. "
        "Increase max_nodes or accuracy.",
        mixture,
    )


def _interpolate_mixture(mixture: Mixture, dictionary: Dictionary) -> Mixture | None:
    """Return a warm start with the log-density of `mixture` on the grid of `dictionary`."""
    if not mixture.penalty or not (mixture.base.all() and dictionary.base.all()):
        return None
    coarse, fine = (np.linspace(0, 1, len(base)) for base in (mixture.base, dictionary.base))
    log_density = np.interp(fine, coarse, mixture.log_weights - np.log(mixture.base))
    log_weights = normalize_log_weights(log_density + np.log(dictionary.base))
    return replace(mixture, weights=np.exp(log_weights), log_weights=log_weights)
