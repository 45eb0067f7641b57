"""The loss interface and registry, and the losses of quadratic type of section 3.4.1."""

from abc import ABC, abstractmethod
from typing import ClassVar

import numpy as np

from explorer.arrays import Floats
from explorer.user_functions import is_same_definition

LN2 = float(np.log(2))
MAX_EXPONENT = 600  # keeps exp finite, so that an absent class contributes 0 and not 0·∞


class Loss(ABC):
    """A loss ℓ(y, f) that is convex and smooth in the score f.

    A subclass implements the value and two derivatives in f, elementwise on arrays. Pass an
    instance as `loss`, or call `register_loss` to select it by name.

    Attributes
    ----------
    name : str
        Key in `LOSSES`. Only `register_loss` requires it.
    title : str
        Label in menus. Only `register_loss` requires it.
    is_classification : bool, default=False
        Whether y is a label ±1 rather than a real target.
    supports_population : bool, default=False
        Whether the loss at y = E[Y | x] equals the expected loss up to a term without f, which
        turns the empirical problem (3.3.2) into the population problem (3.3.1).
        `DiscreteDistribution` requires this, with `compute_optimal_score` and `compute_mean`.
    """

    name: ClassVar[str]
    title: ClassVar[str]
    is_classification: ClassVar[bool] = False
    supports_population: ClassVar[bool] = False

    @abstractmethod
    def compute_value(self, y: Floats, score: Floats) -> Floats:
        """Return ℓ(y, score)."""

    @abstractmethod
    def compute_derivative(self, y: Floats, score: Floats) -> Floats:
        """Return ∂ℓ/∂f at `score`."""

    @abstractmethod
    def compute_curvature(self, y: Floats, score: Floats) -> Floats:
        """Return ∂²ℓ/∂f² at `score`, which must be non-negative."""

    def compute_expansion(self, y: Floats, score: Floats) -> tuple[Floats, Floats, Floats]:
        """Return the value and both derivatives. Override this if they can share their work."""
        value, derivative = self.compute_value(y, score), self.compute_derivative(y, score)
        return value, derivative, self.compute_curvature(y, score)

    def compute_optimal_score(self, mean: Floats) -> Floats:
        """Return the score f* that minimizes the expected loss when E[Y | x] = `mean`."""
        raise NotImplementedError(f"{type(self).__name__} has no compute_optimal_score.")

    def compute_mean(self, score: Floats) -> Floats:
        """Return the E[Y | x] for which `score` is optimal."""
        raise NotImplementedError(f"{type(self).__name__} has no compute_mean.")


LOSSES: dict[str, Loss] = {}


def register_loss[LossType: Loss](loss_class: type[LossType]) -> type[LossType]:
    """Add an instance of `loss_class` to `LOSSES`, so that `loss=` and menus can name it.

    Parameters
    ----------
    loss_class : subclass of Loss
        Declares `name` and `title`, and takes no constructor arguments. It may replace only a
        class of the same module and name, as when a cell or a served script is run again.

    Returns
    -------
    subclass of Loss
        `loss_class`, so that this function can be a class decorator.
    """
    if not (isinstance(loss_class, type) and issubclass(loss_class, Loss)):
        raise TypeError(f"loss_class must be a subclass of Loss, not {loss_class!r}.")
    if not (hasattr(loss_class, "name") and hasattr(loss_class, "title")):
        raise TypeError(f"{loss_class.__name__} must declare the attributes name and title.")
    loss = loss_class()
    registered_class = type(LOSSES.get(loss.name, loss))
    if not is_same_definition(registered_class, loss_class):
        raise ValueError(f"name={loss.name!r} is already registered by {registered_class!r}.")
    LOSSES[loss.name] = loss
    return loss_class


def get_loss(loss: str | Loss) -> Loss:
    """Return the registered loss named `loss`, or `loss` itself if it is an instance."""
    if isinstance(loss, Loss):
        return loss
    if not isinstance(loss, str) or loss not in LOSSES:
        raise ValueError(
            f"loss must be one of {', '.join(LOSSES)} or an instance of Loss, not {loss!r}."
        )
    return LOSSES[loss]


def is_squared_loss(loss: Loss) -> bool:
    """Return whether least-squares algorithms apply; a subclass may change the formula."""
    return type(loss) is SquaredLoss


@register_loss
class SquaredLoss(Loss):
    """(y − f)²"""

    name = "squared"
    title = "Squared"
    supports_population = True

    def compute_value(self, y: Floats, score: Floats) -> Floats:
        return (y - score) ** 2

    def compute_derivative(self, y: Floats, score: Floats) -> Floats:
        return 2 * (score - y)

    def compute_curvature(self, y: Floats, score: Floats) -> Floats:
        return np.full(np.shape(score), 2.0)

    def compute_optimal_score(self, mean: Floats) -> Floats:
        return mean

    def compute_mean(self, score: Floats) -> Floats:
        return score


@register_loss
class LogitLoss(Loss):
    """log₂(1 + exp(−yf)) for y = ±1, and linear in y between the labels."""

    name = "logit"
    title = "Logit"
    is_classification = True
    supports_population = True

    def compute_value(self, y: Floats, score: Floats) -> Floats:
        magnitude = np.abs(score)
        return (np.log1p(np.exp(-magnitude)) + (magnitude - y * score) / 2) / LN2

    def compute_derivative(self, y: Floats, score: Floats) -> Floats:
        return (self.compute_mean(score) - y) / (2 * LN2)

    def compute_curvature(self, y: Floats, score: Floats) -> Floats:
        odds = np.exp(-np.abs(score))
        return np.asarray(odds / (LN2 * (1 + odds) ** 2))

    def compute_expansion(self, y: Floats, score: Floats) -> tuple[Floats, Floats, Floats]:
        magnitude = np.abs(score)
        odds = np.exp(-magnitude)
        probability = 1 / (1 + odds)  # of the more probable label
        value = ((magnitude - y * score) / 2 - np.log(probability)) / LN2
        mean = np.copysign(2 * probability - 1, score)
        return value, (mean - y) / (2 * LN2), odds * probability**2 / LN2

    def compute_optimal_score(self, mean: Floats) -> Floats:
        return 2 * np.arctanh(mean)

    def compute_mean(self, score: Floats) -> Floats:
        return np.tanh(score / 2)


@register_loss
class ExponentialLoss(Loss):
    """exp(−yf) for y = ±1, and linear in y between the labels."""

    name = "exponential"
    title = "Exponential"
    is_classification = True
    supports_population = True

    def compute_value(self, y: Floats, score: Floats) -> Floats:
        positive, negative = self._compute_class_terms(y, score)
        return positive + negative

    def compute_derivative(self, y: Floats, score: Floats) -> Floats:
        positive, negative = self._compute_class_terms(y, score)
        return negative - positive

    compute_curvature = compute_value

    def compute_optimal_score(self, mean: Floats) -> Floats:
        return np.arctanh(mean)

    def compute_mean(self, score: Floats) -> Floats:
        return np.tanh(score)

    @staticmethod
    def _compute_class_terms(y: Floats, score: Floats) -> tuple[Floats, Floats]:
        exp_score = np.exp(np.clip(score, -MAX_EXPONENT, MAX_EXPONENT))
        return (1 + y) / 2 / exp_score, (1 - y) / 2 * exp_score


class TemperedLoss(Loss):
    """ℓ(y, f / temperature)"""

    def __init__(self, loss: Loss, temperature: float) -> None:
        self.loss, self.temperature = loss, temperature

    def compute_value(self, y: Floats, score: Floats) -> Floats:
        return self.loss.compute_value(y, score / self.temperature)

    def compute_derivative(self, y: Floats, score: Floats) -> Floats:
        return self.loss.compute_derivative(y, score / self.temperature) / self.temperature

    def compute_curvature(self, y: Floats, score: Floats) -> Floats:
        return self.loss.compute_curvature(y, score / self.temperature) / self.temperature**2
