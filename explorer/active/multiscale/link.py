"""The link from the latent function f to P(positive) = floor + (ceiling − floor)·Φ(f).

Both asymptotes are estimated, so that label noise far from the boundary does not bias the boundary.
"""

from dataclasses import dataclass
from functools import lru_cache

import numpy as np
from scipy.special import ndtr, ndtri

from explorer.arrays import Bools, Floats

# An asymptote's distance from 0 or 1, as a fraction of the level's distance from that limit.
_ASYMPTOTE_FRACTIONS = np.array([0.002, 0.02, 0.06, 0.12, 0.2, 0.3, 0.42, 0.55, 0.68, 0.8])
_ASYMPTOTE_PRIOR = np.array([2.0, 1, 1, 1, 1, 0.8, 0.5, 0.3, 0.15, 0.05])
_AMPLITUDE_FACTORS = np.array([1, 1.2, 1.5, 2])
# A factor above 1 needs evidence, since one that is selected by chance makes the band too narrow.
_AMPLITUDE_LOG_PRIOR = np.array([0, -0.7, -0.9, -1.6])
_LATENT_GRID = np.linspace(-4, 4, 65)


def compute_normal_pdf(z: Floats) -> Floats:
    """Return the standard normal density, bounded below by 1e-27 to avoid underflow."""
    return np.asarray(np.exp(-0.5 * (z * z).clip(0, 120)) / 2.5066282746310002)


@lru_cache(maxsize=16)
def _make_asymptote_grid(level: float) -> tuple[Floats, Floats, Floats]:
    """Return pairs (floor, ceiling), their log prior, and log-likelihoods of binned labels."""
    low, high = np.indices((len(_ASYMPTOTE_FRACTIONS), len(_ASYMPTOTE_FRACTIONS))).reshape(2, -1)
    pairs = np.stack(
        [level * _ASYMPTOTE_FRACTIONS[low], 1 - (1 - level) * _ASYMPTOTE_FRACTIONS[high]]
    )
    similarity = 0.05 + np.exp(-((low - high) ** 2) / 2)
    probability = pairs[0, :, None] + (pairs[1] - pairs[0])[:, None] * ndtr(_LATENT_GRID)
    log_prior = np.log(np.sqrt(_ASYMPTOTE_PRIOR[low] * _ASYMPTOTE_PRIOR[high]) * similarity)
    # Labels near the boundary barely constrain the asymptotes, so penalize noise-free ones.
    log_prior += 0.7 * np.log(
        np.minimum(_ASYMPTOTE_FRACTIONS[low], 0.2) * np.minimum(_ASYMPTOTE_FRACTIONS[high], 0.2)
    )
    return pairs, log_prior, np.log(np.hstack([1 - probability, probability]))


def _score_asymptotes(level: float, mean: Floats, variance: Floats, positive: Bools) -> Floats:
    """Return each pair's log prior plus log-likelihood, given the cavity moments of f."""
    _, log_prior, log_likelihood = _make_asymptote_grid(level)
    bins = (8 * (mean / np.sqrt(1 + variance)).clip(-4, 4) + 32.5).astype(np.int64)
    counts = np.bincount(bins + len(_LATENT_GRID) * positive, minlength=2 * len(_LATENT_GRID))
    return np.asarray(log_prior + log_likelihood @ counts)


def select_amplitude_factor(level: float, mean: Floats, variance: Floats, positive: Bools) -> float:
    """Return the multiple of f that best predicts each label from the others, over all asymptotes.

    A steep f with noisy asymptotes and a shallow f without them explain the labels almost equally.
    Updating f and the asymptotes in turn therefore stalls, and this step moves both at once.
    """
    scores = [
        np.logaddexp.reduce(_score_asymptotes(level, factor * mean, factor**2 * variance, positive))
        for factor in _AMPLITUDE_FACTORS
    ]
    return float(_AMPLITUDE_FACTORS[np.argmax(scores + _AMPLITUDE_LOG_PRIOR)])


@dataclass(frozen=True)
class ProbitLink:
    level: float
    floor: float
    ceiling: float
    floor_error: float
    ceiling_error: float

    @classmethod
    def fit(cls, level: float, mean: Floats, variance: Floats, positive: Bools) -> ProbitLink:
        """Estimate the asymptotes, given the cavity moments of f at each label."""
        pairs = _make_asymptote_grid(level)[0]
        score = _score_asymptotes(level, mean, variance, positive)
        weights = np.exp((score - score.max()).clip(-60, 0))
        weights /= weights.sum()
        asymptotes = pairs @ weights
        return cls(level, *asymptotes, *np.sqrt((pairs - asymptotes[:, None]) ** 2 @ weights))

    @property
    def amplitude(self) -> float:
        return self.ceiling - self.floor

    def invert(self, probability: Floats | float) -> Floats:
        return np.asarray(ndtri(np.clip((probability - self.floor) / self.amplitude, 0.01, 0.99)))

    def compute_probability(self, mean: Floats, variance: Floats | float = 0.0) -> Floats:
        """Return E P(positive) for a normal f."""
        return np.asarray(self.floor + self.amplitude * ndtr(mean / np.sqrt(1 + variance)))

    def compute_regret(self, mean: Floats, variance: Floats, threshold: Floats) -> Floats:
        """Approximate E 2|P − level|·1{wrong side} by three conditional quantiles of f."""
        deviation = np.copysign(np.sqrt(variance), mean - threshold)
        error_probability = ndtr(((threshold - mean) / deviation).clip(-10, 0))
        latent = mean + deviation * ndtri(np.multiply.outer([0.135, 0.5, 0.84], error_probability))
        gap = np.abs(ndtr(latent) - ndtr(threshold)).mean(axis=0)
        return np.asarray(2 * self.amplitude * error_probability * gap)

    def compute_band_edge(self, latent: Floats, z_score: float) -> Floats:
        """Return P(positive) at `latent`, plus `z_score` standard errors of the asymptote."""
        signed_probability = 2 * ndtr(latent) - 1
        error = np.where(signed_probability > 0, self.ceiling_error, self.floor_error) + 0.005
        return np.asarray(
            self.compute_probability(latent) + z_score * error * signed_probability**2
        )

    def compute_noise_variance(self, mean: Floats, variance: Floats) -> Floats:
        """Return the variance of a Gaussian observation of f that is as informative as a label."""
        scale = np.sqrt(1 + variance)
        probability = self.compute_probability(mean, variance)
        slope = self.amplitude * compute_normal_pdf(mean / scale) / scale
        return np.minimum(probability * (1 - probability) / slope**2 - variance, 1e12)

    def compute_site_factors(
        self, mean: Floats, variance: Floats, positive: Bools
    ) -> tuple[Floats, Floats]:
        """Match moments, and return each label's Gaussian precision and its slope at `mean`."""
        scale = (2.0 * positive - 1) / np.sqrt(1 + variance)
        z = scale * mean
        probability = np.where(positive, self.floor, 1 - self.ceiling) + self.amplitude * ndtr(z)
        ratio = self.amplitude * compute_normal_pdf(z) / probability
        # An outlying label has negative curvature, which a Gaussian factor cannot represent.
        curvature = np.maximum(ratio * (ratio + z), 0.25 * ratio**2 + 1e-7) * scale**2
        precision = curvature / (1 - curvature * variance).clip(0.02, 1)
        return precision, ratio * scale * (1 + precision * variance)
