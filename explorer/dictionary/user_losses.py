"""Wrappers of a user's loss: one that checks its output, and one that averages it over Y."""

from collections.abc import Callable

import numpy as np

from explorer.arrays import Floats
from explorer.dictionary.losses import Loss
from explorer.user_functions import (
    UserFunctionError,
    call_user_function,
    convert_to_floats,
    describe_function,
)

type LossMethod = Callable[[Floats, Floats], Floats]

NOISE_NODE_COUNT = 24
DIFFERENCE_STEP, DERIVATIVE_TOLERANCE = 1e-5, 1e-2  # both relative
MAX_CHECKED_POINTS = 200
MAX_OPTIMAL_SCORE, BISECTION_COUNT = 40, 60  # the first is relative to 1 + |E[Y | x]|


class CheckedLoss(Loss):
    """`loss`, with an error that names the method that raises or returns NaN or a wrong shape."""

    def __init__(self, loss: Loss) -> None:
        self.loss = loss
        vars(self)["is_classification"] = loss.is_classification

    def compute_value(self, y: Floats, score: Floats) -> Floats:
        return _evaluate_method(self.loss.compute_value, y, score)

    def compute_derivative(self, y: Floats, score: Floats) -> Floats:
        return _evaluate_method(self.loss.compute_derivative, y, score)

    def compute_curvature(self, y: Floats, score: Floats) -> Floats:
        return _evaluate_method(self.loss.compute_curvature, y, score, minimum=-1e-12)

    def check_derivative(self, y: Floats, score: Floats) -> None:
        """Raise unless the derivative fits the values, since the duality gap relies on it."""
        stride = len(y) // MAX_CHECKED_POINTS + 1
        y, score = y[::stride], score[::stride]
        self.compute_value(y, score)  # its errors take precedence
        step = DIFFERENCE_STEP * (np.abs(score) + float(np.abs(score).mean() or 1))
        with np.errstate(all="ignore"):  # a NaN outside the loss's domain compares as false
            low, value, high = (self.loss.compute_value(y, score + k * step) for k in (-1, 0, 1))
            # By convexity, the derivative lies between the two one-sided differences.
            left, right = (value - low) / step, (high - value) / step
            derivative = self.compute_derivative(y, score)
            rounding_error = 1e-6 * (1 + np.abs(value)) / step * DIFFERENCE_STEP
            margin = DERIVATIVE_TOLERANCE * np.abs(derivative) + rounding_error
            is_wrong = (derivative < left - margin) | (derivative > right + margin)
        if is_wrong.any():
            index = np.argmax(is_wrong)
            raise UserFunctionError(
                f"{describe_function(self.loss.compute_derivative, 'The loss')} returned "
                f"{derivative[index]:.4g} at y={y[index]:.4g}, score={score[index]:.4g}, but the "
                f"slope of compute_value there is {(left + right)[index] / 2:.4g}."
            )


def _evaluate_method(
    method: LossMethod, y: Floats, score: Floats, minimum: float = -np.inf
) -> Floats:
    def make_error(problem: str) -> UserFunctionError:
        return UserFunctionError(f"{describe_function(method, 'The loss')} {problem}.")

    output = call_user_function(method, "The loss", y.copy(), score.copy())
    values = convert_to_floats(output)
    if values is None or values.shape not in (score.shape, ()):
        actual = f"{output!r:.60}" if values is None else f"shape {values.shape}"
        raise make_error(f"must return real numbers of shape {score.shape}, but returned {actual}")
    values = np.broadcast_to(values, score.shape)
    if not (is_valid := values >= minimum).all():  # an overflow is left to the line search
        index = np.argmin(is_valid)
        reason = "" if np.isnan(values[index]) else ", so the loss is not convex"
        raise make_error(
            f"returned {values[index]:.4g} at y={y[index]:.4g}, score={score[index]:.4g}{reason}"
        )
    return values


def is_user_loss(loss: Loss) -> bool:
    return type(loss).__module__.partition(".")[0] != "explorer"


class ExpectedLoss(Loss):
    """E ℓ(Y, f) as a function of y = E[Y | x], which gives any loss a population problem.

    Y is ±1 for a classification loss. Otherwise it is y + N(0, noise²), by quadrature.
    """

    supports_population = True

    def __init__(self, loss: Loss, noise: float) -> None:
        self.loss, self._checked = loss, CheckedLoss(loss)
        vars(self)["is_classification"] = loss.is_classification
        nodes, weights = np.polynomial.hermite_e.hermegauss(NOISE_NODE_COUNT if noise else 1)
        self._errors, self._weights = noise * nodes, weights / weights.sum()

    def compute_value(self, y: Floats, score: Floats) -> Floats:
        return self._average(self._checked.compute_value, y, score)

    def compute_derivative(self, y: Floats, score: Floats) -> Floats:
        return self._average(self._checked.compute_derivative, y, score)

    def compute_curvature(self, y: Floats, score: Floats) -> Floats:
        return self._average(self._checked.compute_curvature, y, score)

    def compute_optimal_score(self, mean: Floats) -> Floats:
        """Find the zero of the derivative by bisection."""
        score = np.zeros(len(mean))
        step = MAX_OPTIMAL_SCORE * (1 + np.abs(mean) + np.abs(self._errors).max())
        for _ in range(BISECTION_COUNT):
            step = step / 2
            score = score - step * np.sign(self.compute_derivative(mean, score))
        return score

    def compute_mean(self, score: Floats) -> Floats:
        """Return the mean at which `score` is optimal; for a regression loss, `score` itself."""
        if not self.is_classification:
            return score
        ones = np.ones(len(score))
        negative, positive = (self._checked.compute_derivative(y, score) for y in (-ones, ones))
        difference = negative - positive
        return np.asarray((negative + positive) / np.where(difference, difference, 1)).clip(-1, 1)

    def _average(self, method: LossMethod, y: Floats, score: Floats) -> Floats:
        if self.is_classification:
            outcomes = np.outer([-1.0, 1.0], np.ones(len(y)))
            weights = (1 + outcomes * y) / 2
        else:
            outcomes, weights = y + self._errors[:, None], self._weights[:, None]
        values = method(outcomes.ravel(), np.tile(score, len(outcomes)))
        return np.asarray((weights * values.reshape(outcomes.shape)).sum(axis=0))
