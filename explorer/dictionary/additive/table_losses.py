"""Losses on a matrix of scores with one column per output, and the fit of their intercepts."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from explorer.arrays import Floats
from explorer.dictionary.losses import LN2, Loss
from explorer.dictionary.solvers.mixture import ConvergenceError

type TableLoss = Callable[[Floats, Floats, Floats], ScoreExpansion]  # of (y, scores, row_weights)


@dataclass(frozen=True)
class ScoreExpansion:
    """A mean loss to second order in the scores.

    The Hessian of one row is diag(curvature) − coupling·couplingᵀ.
    """

    value: float
    gradient: Floats
    curvature: Floats
    coupling: Floats | None = None

    def apply_hessian(self, direction: Floats) -> Floats:
        product = self.curvature * direction
        if self.coupling is not None:
            product -= self.coupling * np.einsum("ik,ik->i", self.coupling, direction)[:, None]
        return product

    @property
    def hessian_diagonal(self) -> Floats:
        return self.curvature if self.coupling is None else self.curvature - self.coupling**2

    @cached_property
    def inverse_intercept_hessian(self) -> Floats:
        """The inverse Hessian in the intercepts, regularized along softmax's common shift."""
        hessian = np.diag(self.curvature.sum(axis=0) + 1e-100)
        if self.coupling is not None:
            # The ridge separates classes that have no rows, whose curvatures vanish.
            hessian += 1e-12 * hessian.trace() * np.eye(len(hessian))
            hessian += hessian.trace() / hessian.size - self.coupling.T @ self.coupling
        return 1 / hessian if hessian.size == 1 else np.linalg.inv(hessian).astype(float)


def expand_columnwise(loss: Loss, y: Floats, scores: Floats, row_weights: Floats) -> ScoreExpansion:
    """Expand the sum of `loss` over the columns of `scores`."""
    values, derivatives, curvatures = loss.compute_expansion(y, scores)
    weights = row_weights[:, None]
    return ScoreExpansion(
        float((row_weights @ values).sum()), weights * derivatives, weights * curvatures
    )


def expand_softmax(y: Floats, scores: Floats, row_weights: Floats) -> ScoreExpansion:
    """Expand the multinomial log loss in bits. `y` is +1 in the true class's column, else −1."""
    shifted = scores - scores.max(axis=1, keepdims=True)
    exp_scores = np.exp(np.maximum(shifted, -100))
    totals = exp_scores.sum(axis=1, keepdims=True)
    probabilities, weights, one_hot = exp_scores / totals, row_weights[:, None] / LN2, y > 0
    value = float(weights[:, 0] @ (np.log(totals[:, 0]) - (shifted * one_hot).sum(axis=1)))
    gradient = weights * (probabilities - one_hot)
    return ScoreExpansion(value, gradient, weights * probabilities, weights**0.5 * probabilities)


def expand_huber(
    threshold: float, y: Floats, scores: Floats, row_weights: Floats
) -> ScoreExpansion:
    """Expand the pseudo-Huber loss 2τ²(√(1 + r²/τ²) − 1) of the residual r, for τ = `threshold`."""
    residual, weights = scores - y, 2 * row_weights[:, None]
    norm = np.hypot(1, residual / threshold)
    value = float((weights * residual**2 / (1 + norm)).sum())
    return ScoreExpansion(value, weights * residual / norm, weights / norm**3)


def fit_intercept(
    loss: TableLoss, y: Floats, scores: Floats, row_weights: Floats, start: Floats
) -> tuple[Floats, ScoreExpansion]:
    """Return the optimal intercepts, by trust-region Newton steps, and the expansion at them."""
    intercept, expansion, trust_radius = start, loss(y, scores + start, row_weights), 2.0
    for _ in range(200):
        slope = expansion.gradient.sum(axis=0)
        step = -expansion.inverse_intercept_hessian @ slope
        step_norm = float(np.abs(step).max())
        if step_norm < 1e-4 or np.abs(slope).max() < 1e-14:
            step = step * (step_norm < 1e-4)  # short enough for a first-order update
            correction = expansion.apply_hessian(np.broadcast_to(step, scores.shape))
            gradient = expansion.gradient + correction
            value = expansion.value + float(slope @ step) / 2
            return intercept + step, replace(expansion, value=value, gradient=gradient)
        step *= min(1, trust_radius / step_norm)
        candidate = loss(y, scores + intercept + step, row_weights)
        if candidate.value <= expansion.value * (1 + 1e-13) + 1e-13:
            intercept, expansion, trust_radius = intercept + step, candidate, 2 * trust_radius
        else:
            trust_radius = min(trust_radius, step_norm) / 4
    raise ConvergenceError("The intercept did not converge in 200 Newton steps.")
