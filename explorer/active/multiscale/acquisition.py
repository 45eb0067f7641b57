"""Selection of candidates: to refine the boundary, and to explore for islands."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from explorer.active.distances import compute_squared_distances
from explorer.active.multiscale.estimate import LatentPosterior
from explorer.active.multiscale.fitting import ClassFit
from explorer.active.multiscale.islands import ISLAND_MASSES, compute_ball_membership
from explorer.active.multiscale.latent import LatentFunction
from explorer.active.multiscale.link import compute_normal_pdf
from explorer.active.multiscale.partition import encode_z_order
from explorer.arrays import Bools, Floats, Ints, Singles

_SHORTLIST_WIDTH_FACTOR, _WIDTH_FACTOR = 0.75, 0.6
_MAX_GREEDY_COUNT = 400  # greedy selection is cubic, so larger rounds are sampled by weight
_LOG_ODDS_PER_LABEL = 1.4  # the expected decrease in an island's log odds from one label inside it
_TAIL_WEIGHT = 0.04  # of a wider normal density, which covers regions of low slope
_ISLAND_COST = 0.12  # the prior probability of an island, times its excess risk per unit mass
_SMALL_ISLAND_EXPONENT = 0.66  # a smaller island is shallower, and less often confirmed


def compute_risk_weights(posterior: LatentPosterior, width_factor: float) -> Floats:
    """Return the excess risk per unit of posterior variance at each point, up to a factor.

    It is the density of f at the threshold. A `width_factor` below 1 narrows that density, in
    anticipation of future labels.
    """
    z = (posterior.mean - posterior.threshold) / np.sqrt(posterior.variance)
    density = compute_normal_pdf(z / width_factor) + _TAIL_WEIGHT * compute_normal_pdf(z / 1.4)
    return np.asarray(density / np.sqrt(posterior.variance * (1 + posterior.variance)))


def compute_expected_losses(posterior: LatentPosterior, dimension: int) -> Floats:
    """Return the sampling weights of the shortlist."""
    losses = compute_risk_weights(posterior, _SHORTLIST_WIDTH_FACTOR) * posterior.variance
    if dimension == 1:  # otherwise flat regions, with uninformative labels, outweigh a crossing
        noise = posterior.compute_noise_variance()
        losses *= ((1 + posterior.variance) / (noise + posterior.variance)) ** 2
    return np.asarray(losses.sum(axis=0))


def screen_candidates(
    functions: tuple[LatentFunction, ...],
    candidates: Floats,
    reference: LatentPosterior,
    reference_losses: Floats,
    max_count: int,
    rng: np.random.Generator,
) -> tuple[Ints, Floats]:
    """Return the indices of the candidates to keep, and their sampling weights.

    A variance costs several times as much as a mean. Over twice `max_count` candidates are thus
    thinned to `max_count`, by their means and the typical variance in `reference`. The weights
    correct for the thinning.
    """
    kept, probabilities = np.arange(len(candidates)), np.ones(len(candidates))
    dimension = candidates.shape[1]
    if len(candidates) > 2 * max_count:
        mean = np.array([function.compute_mean(candidates) for function in functions])
        typical = np.average(reference.variance, axis=1, weights=reference_losses)
        variance = np.broadcast_to(2 * typical[:, None], mean.shape)
        losses = compute_expected_losses(
            LatentPosterior.from_moments(functions, mean, variance), dimension
        )
        kept, probabilities = sample_stratified(
            candidates, losses + 0.1 * losses.mean(), max_count, rng
        )
    posterior = LatentPosterior.from_points(functions, candidates[kept])
    return kept, compute_expected_losses(posterior, dimension) / probabilities


def select_by_variance_reduction(
    functions: tuple[LatentFunction, ...],
    candidates: Floats,
    losses: Floats,
    labeled: Floats,
    pending: Floats,
    count: int,
    rng: np.random.Generator,
) -> Ints:
    """Greedily select `count` candidates that minimize Σ weight(x)·Var f(x)."""
    if count > _MAX_GREEDY_COUNT:
        return sample_stratified(candidates, losses, count, rng)[0]
    shortlist, probabilities = sample_stratified(candidates, losses, 220 + 6 * count // 5, rng)
    points = np.vstack([pending, candidates[shortlist]])
    means, covariances = zip(*(f.compute_joint(points) for f in functions), strict=True)
    variances = np.array([covariance.diagonal() for covariance in covariances], float)
    posterior = LatentPosterior.from_moments(functions, np.array(means), variances)
    weights = compute_risk_weights(posterior, _WIDTH_FACTOR)
    weights *= np.concatenate([np.zeros(len(pending)), 1 / probabilities])
    steps = len(pending) + min(count, len(shortlist))
    noise = posterior.compute_noise_variance()
    columns = zip(covariances, weights / weights.max(), noise, strict=True)
    trackers = [_CovarianceTracker(*column, steps) for column in columns]
    # A duplicate row tends to repeat its label, so distinct points are preferred.
    codes, novelty = encode_z_order(points), np.full(len(points), 0.1, np.float32)
    novelty[np.unique(codes, return_index=True)[1]] = 1
    novelty[np.isin(codes, encode_z_order(labeled))] = 0.1
    exclusion = np.zeros(len(points), np.float32)
    selected = []
    for step in range(steps):
        gains = sum((novelty * t.gain / t.predictive_variance for t in trackers), exclusion)
        index = step if step < len(pending) else int(gains.argmax())
        selected.append(index - len(pending))
        exclusion[index] = -np.inf
        for tracker in trackers:
            tracker.observe(step, index)
    return shortlist[selected[len(pending) :]]


class _CovarianceTracker:
    """A posterior covariance C, conditioned on the candidates selected so far."""

    def __init__(self, covariance: Singles, weight: Floats, noise: Floats, steps: int) -> None:
        self.weight = weight.clip(1e-12, 1).astype(np.float32)
        self.noise = noise.astype(np.float32)
        self.covariance = covariance
        self.max_factor = np.sqrt(covariance.diagonal())
        self.factors = np.empty((steps, len(weight)), np.float32)  # C = covariance − FᵀF
        self.gain = self.weight @ covariance**2  # Σ_u weight(u)·C(u, x)²
        self.predictive_variance = covariance.diagonal() + self.noise

    def observe(self, step: int, index: int) -> None:
        previous = self.factors[:step]
        factor = self.covariance[index] - previous[:, index] @ previous
        factor *= self.predictive_variance[index] ** -0.5
        # Rounding can make a float32 covariance indefinite, and the factors would then diverge.
        factor = factor.clip(-self.max_factor, self.max_factor)
        weighted = self.weight * factor
        product = self.covariance @ weighted - (previous @ weighted) @ previous
        self.gain -= factor * (product + product - factor * (factor @ weighted))
        self.predictive_variance = np.maximum(self.predictive_variance - factor**2, self.noise)
        self.factors[step] = factor


def select_exploration_points(
    fits: tuple[ClassFit, ...],
    candidates: Floats,
    is_positive: Bools,
    pending: Floats,
    count_range: list[int],
    min_gain: float,
    rng: np.random.Generator,
) -> Ints:
    """Select the candidates where a missed island has the highest expected excess risk.

    The count lies in `count_range`. Beyond its minimum, each label must gain at least `min_gain`.
    """
    (min_count, max_count), radii = count_range, fits[0].scan.radii
    columns = zip(fits, is_positive, strict=True)
    log_odds = np.max([fit.scan.compute_log_odds(candidates, side) for fit, side in columns], 0)
    squares = compute_squared_distances(candidates, pending)
    pending_counts = [compute_ball_membership(squares, radius).sum(axis=1) for radius in radii]
    log_odds -= _LOG_ODDS_PER_LABEL * np.array(pending_counts)
    masses = ISLAND_MASSES[: len(radii)]
    costs = _ISLAND_COST * masses * (masses / masses[0]) ** _SMALL_ISLAND_EXPONENT
    gains = (costs * masses)[:, None] * np.exp(log_odds.clip(-40, 5))
    if max_count > _MAX_GREEDY_COUNT:
        total = gains.sum(axis=0)
        count = int(np.clip((total > min_gain).mean() / masses[-1], min_count, max_count))
        return sample_stratified(candidates, np.maximum(total, np.median(total)), count, rng)[0]
    selected: list[int] = []
    squares = compute_squared_distances(candidates, candidates)
    # A ball at a corner of the box, or at an outlier of a pool, has less mass.
    local_masses = compute_ball_membership(squares, radii[0]).mean(axis=1)
    gains *= np.minimum(local_masses / masses[0], 1) ** 1.5
    scales = radii[:, None] ** -2.0
    while len(selected) < min(max_count, len(candidates)):
        total = gains.sum(axis=0)
        index = int(total.argmax())
        if len(selected) >= min_count and total[index] < min_gain:
            break
        selected.append(index)
        gains *= np.exp(-_LOG_ODDS_PER_LABEL * (1.5 - scales * squares[index]).clip(0, 1))
        gains[:, index] = -1
    return np.array(selected, np.int64)


def select_farthest_points(points: Floats, visited: Floats, count: int) -> Ints:
    """Select `count` points by farthest-point traversal, starting from `visited`."""
    distances, selected = compute_squared_distances(points, visited).min(axis=1), []
    for _ in range(count):
        selected.append(int(distances.argmax()))
        distances = np.minimum(distances, np.square(points - points[selected[-1]]).sum(axis=1))
        distances[selected[-1]] = -1
    return np.array(selected, np.int64)


def sample_stratified(
    candidates: Floats, weights: Floats, count: int, rng: np.random.Generator
) -> tuple[Ints, Floats]:
    """Draw distinct indices in proportion to `weights`, with their inclusion probabilities.

    The sample is systematic along the Z-order curve, and so is every prefix of it.
    """
    count = min(count, len(candidates))
    weights = weights + 1e-9 * weights.max() + 1e-300
    ranked = np.sort(weights)[::-1]
    scales = (count - np.arange(count)) / np.cumsum(ranked[::-1])[::-1][:count]
    probabilities = np.minimum(weights * scales[np.argmax(scales * ranked[:count] <= 1 + 1e-12)], 1)
    order = np.argsort(encode_z_order(candidates), kind="stable")
    targets = np.arange(count) + rng.uniform(0.001, 0.999)
    positions = np.searchsorted(np.cumsum(probabilities[order]), targets)
    drawn = order[np.unique(np.minimum(positions, len(candidates) - 1))]
    permutation = np.argsort(np.argsort(np.arange(len(drawn)) * 0.6180339887498949 % 1))
    return drawn[permutation], probabilities[drawn[permutation]]


def interleave_arrays(*parts: NDArray[Any]) -> NDArray[Any]:
    """Merge `parts` so that every prefix contains a proportional number of each."""
    positions = np.concatenate([(np.arange(len(part)) + 0.5) / max(1, len(part)) for part in parts])
    return np.concatenate(parts)[np.argsort(positions, kind="stable")]
