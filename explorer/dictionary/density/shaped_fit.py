"""Fit a `ShapedMixture` by damped Fisher scoring."""

from dataclasses import dataclass

import numpy as np

from explorer.arrays import Floats, Ints
from explorer.dictionary.density.binning import BinnedFolds
from explorer.dictionary.density.normal import NormalMixture
from explorer.dictionary.density.shaped import ShapedMixture, compute_bin_nodes

MAX_ITERATIONS = 20
MULTISTART_ITERATIONS = 2  # after which only the best start continues
MIN_GAIN = 0.1  # nats; a smaller gain ends the iteration
MAX_REMAINING_GAIN = 15  # as a multiple of the last step's gain
DIFFERENCE_STEP = 1e-4
STEP_SIZES = np.array([2.5, 1.2, 0.5, 0.1])[:, None, None, None]
MAX_PRIOR_DEVIATIONS = 4


@dataclass(frozen=True)
class ShapedFit:
    """States, their log posteriors, and each component's term of the density on the bins."""

    states: Floats
    objectives: Floats
    terms: Floats

    def __getitem__(self, index: Ints | tuple[Ints, ...]) -> ShapedFit:
        return ShapedFit(self.states[index], self.objectives[index], self.terms[index])


class ShapedMixtureOptimizer:
    """Maximizes the posterior of states of shape (n_starts, n_components, 1 + n_parameters).

    The last axis holds a component's log weight, then its `ShapedMixture.parameters`.
    """

    def __init__(self, family: type[ShapedMixture], folds: BinnedFolds) -> None:
        self.family, self.folds = family, folds
        self.bounds = np.concatenate([folds.support.low, folds.support.high])
        self.nodes = compute_bin_nodes(folds.bins.moments)
        # The normal prior is flat in location, and nearly flat in log weight and log scale.
        prior = np.hstack([np.array([[0, 0, 0], [3, 1e15, 10]]), family.shape_prior])
        self.prior_mean, self.prior_std = prior
        radius = MAX_PRIOR_DEVIATIONS * self.prior_std
        self.state_range = self.prior_mean - radius, self.prior_mean + radius

    def fit(
        self, normal: NormalMixture, min_objective: float
    ) -> tuple[ShapedMixture, float] | None:
        """Return a mixture and its log-likelihood, or None once `min_objective` is out of reach.

        `normal` holds each fold's mixture with the required number of components.
        """
        fit, damping = self._select_best_states(self._make_initial_states(normal)), 1.0
        for iteration in range(MAX_ITERATIONS):
            if iteration == MULTISTART_ITERATIONS:
                fit = fit[fit.objectives.argmax(keepdims=True)]
            new_fit = self._take_step(fit, damping)
            objective = new_fit.objectives.max()
            gain = objective - fit.objectives.max()
            if gain > 0 and objective + MAX_REMAINING_GAIN * gain < min_objective:
                return None
            if iteration < MULTISTART_ITERATIONS:
                fit = new_fit
            elif gain > 0:
                fit, damping = new_fit, damping / 3
                if gain < MIN_GAIN:
                    break
            elif (damping := 20 * damping) > 100:
                break
        if fit.objectives[0] < min_objective:
            return None
        state, densities = fit.states[0], fit.terms[0].sum(axis=0) + self.folds.tail_density
        bounds = np.tile(self.bounds, (len(state), 1))
        mixture = self.family(_compute_weights(state)[:, 0], state[:, 1:], bounds)
        return mixture, float(self.folds.bins.masses @ np.log(densities))

    def _make_initial_states(self, normal: NormalMixture) -> Floats:
        """Return candidates along the first axis for each of the family's initial shapes."""
        component_count, shapes = normal.weights.shape[-1], self.family.initial_shapes
        normal = normal[np.arange(3 if component_count > 1 else 1)[:, None]]
        states = np.empty((len(normal.weights), len(shapes), component_count, len(self.prior_mean)))
        states[..., 0] = np.log(normal.weights * component_count)
        states[..., 1] = normal.means[..., 0]
        states[..., 2] = np.log(normal.cholesky_factors[..., 0, 0])
        states[..., 3:] = shapes[:, None]
        if component_count > 1:
            return states
        if self.family.is_mode_outside:
            locations = (self.bounds + np.array([-0.5, 0.5]))[np.isfinite(self.bounds)]
            states = states.repeat(len(locations), axis=0)
            states[:, 0, 0, 1] = locations
            return states
        return np.concatenate([states, self._match_quantiles(states[0])])

    def _match_quantiles(self, states: Floats) -> Floats:
        """Shift and scale single atoms to pairs of sample quantiles, which locate a sharp edge."""
        bins = self.folds.bins
        edge = 0.5 / (bins.effective_size + 1)
        levels = np.array([[edge, 0.7], [0.3, 1 - edge], [edge, 1 - edge], [0.15, 0.85]])
        bin_levels = (bins.masses.cumsum() - bins.masses / 2) / bins.effective_size
        observed = np.interp(levels, bin_levels, bins.centers[:, 0])
        atoms = self.family(states[:, 0, 0], states[:, 0, 1:], self.bounds)
        standard = atoms.standard_quantile(levels.ravel()).reshape(-1, *levels.shape)
        scales = np.maximum(np.diff(observed), 1e-6)[..., 0] / np.diff(standard)[..., 0]
        matched = np.tile(states, (len(levels), 1, 1, 1))
        matched[..., 0, 1] = (observed[:, 0] - scales * standard[..., 0]).T
        matched[..., 0, 2] = np.log(scales).T
        return matched

    def _evaluate_atoms(self, states: Floats) -> Floats:
        return self.family(states[..., 0], states[..., 1:], self.bounds).evaluate_nodes(self.nodes)

    def _select_best_states(self, states: Floats) -> ShapedFit:
        """For each start, return the best of the candidates along the first axis of `states`."""
        states = states.clip(*self.state_range)
        terms = _compute_weights(states) * self._evaluate_atoms(states)
        log_densities = np.log(terms.sum(axis=-2) + self.folds.tail_density)
        log_prior = -(((states - self.prior_mean) / self.prior_std) ** 2).sum(axis=(-2, -1)) / 2
        objectives = log_densities @ self.folds.bins.masses + log_prior
        best = objectives.argmax(axis=0), np.arange(objectives.shape[1])
        return ShapedFit(states, objectives, terms)[best]

    def _take_step(self, fit: ShapedFit, damping: float) -> ShapedFit:
        """Search along the Newton step for the empirical Fisher information."""
        states, terms, masses = fit.states, fit.terms, self.folds.bins.masses
        units, weights = np.ones_like(states), _compute_weights(states)
        units[..., 1] = np.exp(states[..., 2])  # a location is measured in its component's scale
        offsets = DIFFERENCE_STEP * units[:, :, None] * np.eye(states.shape[-1])
        perturbed_terms = weights[..., None] * self._evaluate_atoms(states[:, :, None] + offsets)
        derivatives = (perturbed_terms - terms[:, :, None]) / DIFFERENCE_STEP
        densities = terms.sum(axis=1, keepdims=True)
        derivatives[:, :, 0] = terms - weights * densities
        scores = derivatives.reshape(len(states), -1, len(masses))
        scores /= densities + self.folds.tail_density
        precisions = np.ones_like(states[0]) / self.prior_std**2
        prior_gradient = precisions * (self.prior_mean - states)
        gradient = scores @ masses + prior_gradient.reshape(len(states), -1)
        hessian = (scores * masses) @ scores.mT + np.diag(precisions.ravel() + (damping + 0.1))
        step = np.linalg.solve(hessian, gradient[..., None]).reshape(states.shape)
        step /= np.abs(step).max(axis=(1, 2), keepdims=True, initial=1)  # at most 1 in each unit
        return self._select_best_states(states + STEP_SIZES * (units * step))


def _compute_weights(states: Floats) -> Floats:
    """Return the components' weights, with a last axis of length 1."""
    weights = np.exp(states[..., :1])
    return np.asarray(weights / weights.sum(axis=-2, keepdims=True))
