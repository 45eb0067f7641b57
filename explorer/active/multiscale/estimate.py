"""An immutable multiscale fit: probabilities, the band, the active set and the estimated risk."""

from dataclasses import dataclass
from functools import cached_property
from itertools import starmap

import numpy as np
from scipy.special import ndtri

from explorer.active.method import MethodConfig
from explorer.active.multiscale.fitting import ClassFit
from explorer.active.multiscale.latent import LatentFunction
from explorer.active.multiscale.link import ProbitLink
from explorer.active.multiscale.space import InputSpace
from explorer.arrays import Bools, Floats
from explorer.threads import limit_blas_threads

_BAND_INFLATION = 1.25  # the posterior ignores the uncertainty of the prior's parameters
_UNEXPLORED_RISK = 0.008  # the expected excess risk from islands, per unit of unexplored mass


@dataclass(frozen=True)
class LatentPosterior:
    """The latent functions' marginals at some points, as arrays of shape (n_columns, n_points)."""

    mean: Floats
    variance: Floats
    probability: Floats
    threshold: Floats  # the latent value at which the prediction changes
    links: list[ProbitLink]

    @classmethod
    @limit_blas_threads()
    def from_points(cls, functions: tuple[LatentFunction, ...], warped: Floats) -> LatentPosterior:
        mean, variance = np.stack([f.compute_moments(warped) for f in functions], axis=1)
        return cls.from_moments(functions, mean, variance)

    @classmethod
    def from_moments(
        cls, functions: tuple[LatentFunction, ...], mean: Floats, variance: Floats
    ) -> LatentPosterior:
        links = [function.link for function in functions]
        columns = zip(links, mean, variance, strict=True)
        probability = np.array(list(starmap(ProbitLink.compute_probability, columns)))
        threshold = np.full_like(mean, functions[0].threshold)
        if len(links) > 1:  # each class's boundary is its tie with the most likely other class
            second, first = np.sort(probability, axis=0)[-2:]
            ties = (probability + np.where(probability == first, second, first)) / 2
            threshold = np.array([link.invert(tie) for link, tie in zip(links, ties, strict=True)])
        return cls(mean, variance, probability, threshold, links)

    @cached_property
    def normalized_probability(self) -> Floats:
        """`probability`, rescaled to sum to 1 if there are three or more classes."""
        return self.probability / (self.probability.sum(axis=0) if len(self.links) > 1 else 1)

    def compute_regret(self) -> Floats:
        """Return the expected excess risk of the prediction, counting each pair of classes once."""
        columns = zip(self.links, self.mean, self.variance, self.threshold, strict=True)
        total = sum(starmap(ProbitLink.compute_regret, columns))
        return np.asarray(total / min(2, len(self.links)))

    def compute_noise_variance(self) -> Floats:
        columns = zip(self.links, self.mean, self.variance, strict=True)
        return np.array(list(starmap(ProbitLink.compute_noise_variance, columns)))


@dataclass(frozen=True)
class MultiscaleEstimate:
    space: InputSpace
    config: MethodConfig
    fits: tuple[ClassFit, ...]  # one for each column of the targets

    @property
    def functions(self) -> tuple[LatentFunction, ...]:
        return tuple(fit.function for fit in self.fits)

    @property
    def resolution(self) -> int:
        """The finest dyadic level whose layer has a standard deviation of at least 0.2."""
        widths = [
            prior.hyperprior.widths[prior.layer_variances > 0.04].min(initial=1)
            / prior.axis_scales.max()
            for prior in (function.prior for function in self.functions)
        ]
        return max(0, round(-np.log2(min(widths))))

    @property
    def active_mass(self) -> float:
        return self._summary[0]

    @property
    def band_width(self) -> float:
        return self._summary[1]

    @property
    def risk(self) -> float:
        """The posterior expected excess risk, plus a term that dominates while labels are few."""
        return float(self._summary[2] + 3 * max(1, self.fits[0].scan.label_count) ** -1.5)

    def probability(self, points: Floats) -> Floats:
        posterior = LatentPosterior.from_points(self.functions, self.space.warp(points))
        return posterior.normalized_probability.T

    def band(self, points: Floats) -> tuple[Floats, Floats]:
        """Return pointwise limits: each holds with probability of about 1 − alpha."""
        return self._compute_band_and_regret(points)[:2]

    def active(self, points: Floats) -> Bools:
        return self._is_active(*self.band(points))

    def _is_active(self, lower: Floats, upper: Floats) -> Bools:
        if len(self.fits) > 1:
            return np.asarray((upper >= lower.max(axis=1, keepdims=True)).sum(axis=1) > 1)
        return np.asarray((lower[:, 0] <= self.config.level) & (self.config.level <= upper[:, 0]))

    @limit_blas_threads()
    def _compute_band_and_regret(self, points: Floats) -> tuple[Floats, Floats, Floats]:
        warped = self.space.warp(points)
        posterior = LatentPosterior.from_points(self.functions, warped)
        z = ndtri(1 - self.config.alpha / 2)
        limits, unexplored = [], []
        for k, fit in enumerate(self.fits):
            link, mean = fit.function.link, posterior.mean[k]
            probability = posterior.normalized_probability[k]
            half_width = z * _BAND_INFLATION * np.sqrt(posterior.variance[k])
            lower = link.compute_band_edge(mean - half_width, -z).clip(0, probability)
            upper = link.compute_band_edge(mean + half_width, z).clip(probability, 1)
            weight = fit.scan.compute_unexplored_weight(warped, mean > posterior.threshold[k])
            unexplored.append(weight)
            weight = np.maximum(weight, fit.scan.is_near_contrary_label(warped))
            limits.append([lower - weight * lower, upper + weight * (1 - upper)])
        lower, upper = np.transpose(limits, (1, 2, 0))
        # The posterior underestimates its error at an unresolved discontinuity.
        risk = posterior.compute_regret() * (2.2 - 1.2 / (1 + posterior.variance.mean(axis=0) / 3))
        return lower, upper, risk + _UNEXPLORED_RISK * np.max(unexplored, axis=0)

    @cached_property
    def _summary(self) -> tuple[float, float, float]:
        lower, upper, regret = self._compute_band_and_regret(self.space.nodes)
        active = self._is_active(lower, upper)
        width = (upper - lower)[active].mean() if active.any() else 0.0
        return float(active.mean()), float(width), float(regret.mean())
