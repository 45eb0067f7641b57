"""The threshold method: a Bayesian fit of a monotone response, refitted after each trial."""

import numpy as np

from explorer.active.domains import Box
from explorer.active.loop import check_integer
from explorer.active.method import Domain, LabeledData, Method, MethodConfig, Sites
from explorer.active.threshold.acquisition import select_candidates
from explorer.active.threshold.curves import CurvePrior
from explorer.active.threshold.direction import compute_reversed_log_evidence
from explorer.active.threshold.estimate import IntensityAxis, ThresholdEstimate
from explorer.active.threshold.particles import ParticlePosterior
from explorer.active.threshold.posterior import ThresholdPosterior
from explorer.active.threshold.surface import SurfacePosterior
from explorer.threads import limit_blas_threads

_NODE_COUNT = 1024
_SAMPLE_COUNT = 256  # posterior samples that score the candidates
_CONTEXT_COUNT, _OFFSET_COUNT = 32, 6  # candidates, if there are other variables
_LABELS_PER_EXTRA_TRIAL = 50  # a round has one trial for each this many labels
_MAX_ROUND_SIZE = _MAX_PENDING = 64
_EXPLORATION_PROBABILITY = 0.25
_SLOPE_WEIGHT = 0.1  # of the log slope's variance, relative to the threshold's current variance
_PROBE_PROBABILITY = 0.4
_MIN_OUTSIDE_PROBABILITY = 0.8


class Threshold(Method):
    """For a response that is monotone in one variable. It is not from the thesis."""

    name = "threshold"
    title = "Threshold"
    description = "Threshold is for a response that rises or falls with one variable."
    has_pointwise_band = True
    needs_direction = True

    def __init__(
        self,
        domain: Domain,
        config: MethodConfig,
        increasing_in: int | None = None,
        decreasing_in: int | None = None,
        guess_rate: float | None = None,
        lapse_rate: float | None = None,
    ) -> None:
        if not isinstance(domain, Box):
            raise ValueError(
                "method='threshold' sets the intensity itself, so it needs ActiveLearner."
            )
        if (increasing_in is None) == (decreasing_in is None):
            raise ValueError(
                "method='threshold' needs exactly one of increasing_in and decreasing_in."
            )
        self.domain: Box = domain
        self.config = config
        index = decreasing_in if increasing_in is None else increasing_in
        index = check_integer("The variable's index", index, 0, domain.dimension - 1)
        self.axis = IntensityAxis(index, increasing_in is not None)
        prior = CurvePrior(config.level, guess_rate, lapse_rate)
        self.nodes = domain.get_nodes(_NODE_COUNT)
        with limit_blas_threads():
            self.initial_posterior: ThresholdPosterior = (
                SurfacePosterior.from_prior(prior, domain.dimension - 1)
                if domain.dimension > 1
                else ParticlePosterior.from_prior(prior)
            )

    @limit_blas_threads()
    def update(self, previous: ThresholdEstimate | None, data: LabeledData) -> ThresholdEstimate:
        trials = self.axis.split_data(data)
        posterior = (previous.posterior if previous else self.initial_posterior).update(trials)
        log_odds = compute_reversed_log_evidence(trials) - posterior.log_evidence
        return ThresholdEstimate(posterior, self.axis, self.config, self.nodes, log_odds)

    @limit_blas_threads()
    def propose(
        self,
        estimate: ThresholdEstimate | None,
        data: LabeledData,
        queried: Sites,
        max_count: int,
        rng: np.random.Generator,
    ) -> Sites:
        posterior = estimate.posterior if estimate else self.initial_posterior
        pending = queried[len(data) :][-_MAX_PENDING:]
        count = max(1, len(data) // _LABELS_PER_EXTRA_TRIAL, (len(queried) - len(data)) // 2)
        count = min(count, max_count, _MAX_ROUND_SIZE)
        # The best contexts for a smooth surface are few, and would never reveal a rough one.
        has_contexts = self.domain.dimension > 1
        is_exploring = has_contexts and rng.random() < _EXPLORATION_PROBABILITY
        context_count = min(2 * count, _CONTEXT_COUNT) if is_exploring else _CONTEXT_COUNT
        drawn = self.domain.sample_candidates(context_count, queried, rng)
        if count <= 0 or not len(drawn):
            return drawn[:0]
        candidates = np.vstack([pending, self._make_candidates(posterior, drawn, queried, rng)])
        intensities, contexts = self.axis.split_points(candidates)
        node_count = 32 * min(contexts.shape[1], 4) or 1
        node_contexts = self.axis.split_points(self.nodes[:node_count])[1]
        indices, thresholds = posterior.sample_thresholds(
            np.vstack([node_contexts, contexts]), _SAMPLE_COUNT, rng
        )
        offsets = intensities - thresholds[:, node_count:]
        offsets *= posterior.compute_steepness(contexts)[indices]
        probabilities = posterior.curves[indices].approximate_probability(offsets)
        thresholds = thresholds[:, :node_count]
        targets = thresholds.clip(-0.05, 1.05)
        if has_contexts:  # the slope scales every interval, so it is a minor target too
            weight = np.sqrt(_SLOPE_WEIGHT * targets.var(axis=0).sum())
            targets = np.hstack([targets, weight * np.log(posterior.curves.scales[0, indices])])
        selected = select_candidates(targets, probabilities, len(pending), count)
        sites = candidates[len(pending) + selected]
        is_outside = (np.abs(thresholds - 0.5) > 0.5).mean() > _MIN_OUTSIDE_PROBABILITY
        if estimate and (is_outside or estimate.reversal_log_odds > 1):
            return self._add_direction_probes(sites, queried, rng)
        return np.asarray(sites)

    def _make_candidates(
        self, posterior: ThresholdPosterior, drawn: Sites, queried: Sites, rng: np.random.Generator
    ) -> Sites:
        """Return allowed points around the threshold, at the contexts of `drawn`."""
        contexts = self.axis.split_points(drawn)[1]
        if not self.domain.marginal.levels.any():  # the faces of the box determine trends best
            contexts = (1.16 * contexts - 0.08).clip(0, 1)
        center, lower, upper = posterior.compute_interval(contexts, 0.32)
        width = posterior.weights @ posterior.curves.scales[0, :, 0]
        spread = np.hypot((upper - lower) / 2, width)
        step_count = _OFFSET_COUNT if contexts.size else 2
        jitter = (np.arange(len(contexts)) + rng.random()) / len(contexts)
        steps = (np.arange(step_count)[:, None] + jitter) / step_count
        intensities = (center.clip(0, 1) + spread * (3.4 * steps - 1.6)).clip(0, 1)
        points = self.axis.join_points(intensities.ravel(), np.tile(contexts, (step_count, 1)))
        allowed = self.domain.filter_sites(self.domain.snap_points(points), queried)
        return allowed if len(allowed) == len(points) else np.vstack([allowed, drawn])

    def _add_direction_probes(
        self, sites: Sites, queried: Sites, rng: np.random.Generator
    ) -> Sites:
        """Move some of `sites` to the end of the intensity's range that has fewer trials.

        A reversed response drives the trials to one end, where it resembles a threshold beyond it.
        """
        end = float(self.axis.split_points(queried)[0].mean() < 0.5)
        probes = self.axis.join_points(np.full(len(sites), end), self.axis.split_points(sites)[1])
        is_probe = rng.random(len(sites)) < _PROBE_PROBABILITY
        allowed = self.domain.filter_sites(self.domain.snap_points(probes[is_probe]), queried)
        return np.vstack([allowed, sites[~is_probe], sites[is_probe]])[: len(sites)]
