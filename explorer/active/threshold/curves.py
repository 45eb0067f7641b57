"""The response curve around a threshold, and its prior.

P = floor + (1 − floor − lapse)·F(offset), where offset = intensity − threshold and F is a mixture
of two normal distribution functions. The mixture approximates the normal, logistic and Weibull
curves and heavy tails, and its average over a normal threshold has a closed form.
"""

from dataclasses import dataclass, fields
from numbers import Real
from typing import Self

import numpy as np
from scipy.special import expit, logit, ndtr, ndtri

from explorer.arrays import Floats, Ints

CURVE_PARAMETER_COUNT = 5  # width, skewness, tail weight, lapse rate, floor
_MIXTURE_WEIGHTS = np.array([0.65, 0.35])[:, None, None]
# As a fraction of the intensity's range, the width has median 0.06, and 95% in [0.009, 0.33].
_LOG_WIDTH_POLYNOMIAL = 0.015, -0.03, 0.87, np.log(0.06)
_MAX_LEARNED_RATE = 0.35
_MIN_RELATIVE_RATE = 1e-3  # gives every answer a positive likelihood
_BISECTION_STEPS = 12


@dataclass(frozen=True, eq=False)
class ResponseCurves:
    """Curves that all equal the level at offset 0. The last two axes are (n_curves, 1)."""

    floor: Floats
    gain: Floats  # 1 − floor − lapse
    centers: Floats  # one row per mixture component
    scales: Floats

    def __getitem__(self, indices: Ints) -> Self:
        return type(self)(*(getattr(self, field.name)[..., indices, :] for field in fields(self)))

    def compute_probability(self, offsets: Floats) -> Floats:
        """Return P, with shape (n_curves, n_offsets)."""
        components = ndtr((offsets - self.centers) / self.scales)
        return np.asarray(self.floor + self.gain * (_MIXTURE_WEIGHTS * components).sum(axis=0))

    def approximate_probability(self, offsets: Floats) -> Floats:
        """Return P to within 0.01 in single precision, which is ten times as fast."""
        amplitudes = (0.5 * self.gain * _MIXTURE_WEIGHTS).astype(np.float32)
        components = offsets.astype(np.float32) - self.centers.astype(np.float32)
        components *= (0.851 / self.scales).astype(np.float32)  # Φ(z) ≈ (1 + tanh(0.851 z)) / 2
        np.tanh(components, out=components)
        components *= amplitudes
        midpoint = (self.floor + 0.5 * self.gain).astype(np.float32)
        return np.asarray(components[0] + components[1] + midpoint)

    def compute_smoothed(
        self, offsets: Floats | float, variances: Floats | float
    ) -> tuple[Floats, Floats, Floats]:
        """Return E P(offset + noise) and two derivatives, for normal noise with `variances`."""
        precisions = 1 / np.sqrt(self.scales**2 + variances)
        scores = (offsets - self.centers) * precisions
        amplitudes = self.gain * _MIXTURE_WEIGHTS
        densities = np.exp(-0.5 * np.minimum(scores**2, 200)) * precisions
        densities *= amplitudes / np.sqrt(2 * np.pi)
        probability = self.floor + (amplitudes * ndtr(scores)).sum(axis=0)
        return probability, densities.sum(axis=0), -(densities * scores * precisions).sum(axis=0)


@dataclass(frozen=True)
class CurvePrior:
    """Maps standard normal parameters to curves. A rate of None is learned."""

    level: float
    guess_rate: float | None
    lapse_rate: float | None

    def __post_init__(self) -> None:
        for name in "guess_rate", "lapse_rate":
            rate = getattr(self, name)
            if rate is not None and not (isinstance(rate, Real) and 0 <= float(rate) < 1):
                raise ValueError(f"{name} must be at least 0 and below 1, not {rate!r}.")
        floor, ceiling = self.plateaus
        if not floor + 1e-9 < self.level < ceiling - 1e-9:
            raise ValueError(
                f"level={self.level:g} must lie strictly between guess_rate={floor:g} and "
                f"1 - lapse_rate = {ceiling:g}, because the response never leaves that interval."
            )

    @property
    def plateaus(self) -> tuple[float, float]:
        """The least and the greatest possible P."""
        return self.guess_rate or 0, 1 - (self.lapse_rate or 0)

    def make_curves(self, parameters: Floats) -> ResponseCurves:
        """Return one curve for each row of `parameters`."""
        width, skewness, tail, lapse, floor = parameters.T[:CURVE_PARAMETER_COUNT, :, None]
        floor = _make_rate(floor, self.guess_rate, 0.01, self.level)
        gain = 1 - floor - _make_rate(lapse, self.lapse_rate, 0.02, 1 - self.level)
        # A separation of 1.8 gives the Weibull curve on a logarithmic axis, the commonest skew.
        separation = 0.4 + 1.1 * skewness
        centers = np.stack([np.zeros_like(separation), -separation])
        scales = np.stack([np.ones_like(tail), 1 + np.exp(0.8 * tail - 0.2)])
        centers -= _solve_mixture_quantile(centers, scales, (self.level - floor) / gain)
        # The shape's own steepness is divided out, so that the width alone sets the slope.
        steepness = (_MIXTURE_WEIGHTS / scales).sum(axis=0) / np.sqrt(1 + 0.12 * separation**2)
        factor = steepness * compute_width(width)
        return ResponseCurves(floor, gain, centers * factor, scales * factor)


def compute_width(parameter: Floats) -> Floats:
    """Return a curve's width, as a fraction of the intensity's range, from its first parameter."""
    return np.asarray(np.exp(np.polyval(_LOG_WIDTH_POLYNOMIAL, parameter).clip(-14, 3)))


def _make_rate(parameter: Floats, given: float | None, median: float, limit: float) -> Floats:
    """Return the distance of a plateau from 0 or 1, which is less than `limit`."""
    if given is not None:
        return np.full_like(parameter, max(given, _MIN_RELATIVE_RATE * limit))
    maximum = min(_MAX_LEARNED_RATE, 0.8 * limit)
    fraction = expit(logit(min(median / maximum, 0.25)) + 1.1 * parameter)
    return np.asarray(maximum * np.maximum(fraction, _MIN_RELATIVE_RATE))


def _solve_mixture_quantile(centers: Floats, scales: Floats, probability: Floats) -> Floats:
    """Bisect between the components' quantiles, which bracket that of the mixture."""
    first, second = centers + scales * ndtri(probability)
    root, step = (first + second) / 2, np.abs(first - second) / 4
    for _ in range(_BISECTION_STEPS):
        values = (_MIXTURE_WEIGHTS * ndtr((root - centers) / scales)).sum(axis=0)
        root += np.copysign(step, probability - values)
        step /= 2
    return np.asarray(root)
