"""The multiscale method: refit to all labels, then select the next round."""

import numpy as np

from explorer.active.method import Domain, LabeledData, Method, MethodConfig, Sites
from explorer.active.multiscale import acquisition
from explorer.active.multiscale.estimate import LatentPosterior, MultiscaleEstimate
from explorer.active.multiscale.fitting import ClassFit, get_max_cells, update_fit
from explorer.active.multiscale.islands import IslandScan
from explorer.active.multiscale.latent import LatentFunction
from explorer.active.multiscale.space import InputSpace
from explorer.arrays import Floats
from explorer.threads import limit_blas_threads

_EXPLORATION_FRACTIONS = 0.025, 0.4  # the minimum and maximum for island search, per round
_FOLLOW_UP_ROUND_COUNT = 4  # confirming an island and locating its boundary takes this many rounds
_MAX_PENDING = 256  # a round is conditioned on this many of the latest pending points


class Multiscale(Method):
    """Kernel splines on nested dyadic grids, refined in the active set, with every label reused."""

    name = "multiscale"
    title = "Multiscale"
    description = "Multiscale needs the fewest labels."
    has_pointwise_band = True
    supports_multiclass = True
    max_budget = 10**6
    max_study_budget = 10_000

    def __init__(self, domain: Domain, config: MethodConfig) -> None:
        self.domain, self.config = domain, config
        self.space = InputSpace.from_domain(domain)
        # Rounds grow faster at a large budget, since small runs can afford more refits.
        self.growth = np.clip(np.sqrt(config.budget) / 88, 0.1, 0.36)
        function = LatentFunction.make_initial(domain.dimension, config.level)
        log_ratios = np.zeros((1, 2), np.float32)
        radii = self.space.island_radii[:2]
        scan = IslandScan(function.knots, log_ratios, radii, 0, function.knots[:0], radii[:0])
        self.initial_fit = ClassFit(function, scan)

    @limit_blas_threads()
    def update(self, previous: MultiscaleEstimate | None, data: LabeledData) -> MultiscaleEstimate:
        columns, points = data.targets.T, self.space.warp(data.points)
        fits = (self.initial_fit,) * len(columns)
        if previous is not None and len(previous.fits) == len(columns):
            fits = previous.fits
        max_cells = get_max_cells(len(points), self.domain.dimension, self.config.budget)
        fits = tuple(
            update_fit(fit, points, column, self.space.island_radii, max_cells)
            for fit, column in zip(fits, columns, strict=True)
        )
        return MultiscaleEstimate(self.space, self.config, fits)

    @limit_blas_threads()
    def propose(
        self,
        estimate: MultiscaleEstimate | None,
        data: LabeledData,
        queried: Sites,
        max_count: int,
        rng: np.random.Generator,
    ) -> Sites:
        count = min(max_count, self._get_round_size(len(data)))
        if len(data):  # a long plan becomes outdated if labels arrive in small batches
            count = min(count, max(32, 4 * (len(queried) - data.round_start)))
        has_one_class = data.has_one_class
        candidate_count = max(2048 if has_one_class else 400, 2 * count)
        sites = self.domain.sample_candidates(candidate_count, queried, rng)
        if estimate is None or len(sites) <= count or not count:
            return sites[:count]
        candidates = self._get_warped_points(sites)
        pending = self._get_warped_points(queried[len(data) :][-_MAX_PENDING:])
        posterior = LatentPosterior.from_points(estimate.functions, candidates)
        fractions, offset = (1, 1) if has_one_class else _EXPLORATION_FRACTIONS, rng.random()
        count_range = [int(fraction * count + offset) for fraction in fractions]
        # The gain from the budget's last label, if the risk decreases like 1/labels.
        min_gain = posterior.compute_regret().mean() * len(data) / (len(data) + max_count) ** 2
        min_gain /= self._estimate_follow_up_fraction(len(data) + count, max_count - count)
        scan_count = max(300, 2 * count_range[1])
        is_positive = (posterior.mean > posterior.threshold)[:, :scan_count]
        exploration = acquisition.select_exploration_points(
            estimate.fits, candidates[:scan_count], is_positive, pending, count_range, min_gain, rng
        )
        if has_one_class:  # a rare class often lies at the extremes, where Π has little mass
            points, visited = map(self.domain.get_points, (sites[:2048], queried[-1024:]))
            farthest = acquisition.select_farthest_points(points, visited, min(count // 2, 64))
            exploration = exploration[~np.isin(exploration, farthest)][: count - len(farthest)]
            return np.asarray(sites[acquisition.interleave_arrays(farthest, exploration)])
        if len(exploration) == count:
            return sites[exploration]
        losses = acquisition.compute_expected_losses(posterior, self.domain.dimension)
        # A narrow active set contains few candidates, so draw more.
        shortfall = (100 + 1.8 * count) * (losses**2).sum() / losses.sum() ** 2 - 1
        if shortfall > 0.2:
            extra_count = int(min(shortfall * len(sites), 8192 + 12 * count))
            excluded = np.concatenate([queried, sites])
            extra = self.domain.sample_candidates(extra_count, excluded, rng)
            extra_points = self._get_warped_points(extra)
            kept, extra_losses = acquisition.screen_candidates(
                estimate.functions, extra_points, posterior, losses, 8192 + 3 * count, rng
            )
            sites = np.concatenate([sites, extra[kept]])
            candidates = np.vstack([candidates, extra_points[kept]])
            losses = np.append(losses, extra_losses)
        unused = np.delete(np.arange(len(sites)), exploration)
        labeled, count = self.space.warp(data.points), count - len(exploration)
        refinement = acquisition.select_by_variance_reduction(
            estimate.functions, candidates[unused], losses[unused], labeled, pending, count, rng
        )
        return np.asarray(sites[acquisition.interleave_arrays(unused[refinement], exploration)])

    def _get_round_size(self, label_count: int) -> int:
        pilot_size = 1.7 * np.sqrt(self.config.budget)
        return int(max(pilot_size - label_count, 5, self.growth * label_count))

    def _estimate_follow_up_fraction(self, label_count: int, remaining_count: int) -> float:
        """Return the fraction of an island's risk that `remaining_count` more labels can remove."""
        round_count = np.log1p(remaining_count / label_count) / np.log1p(self.growth)
        return float(np.clip(round_count / _FOLLOW_UP_ROUND_COUNT, 0.2, 1) ** 2)

    def _get_warped_points(self, sites: Sites) -> Floats:
        return self.space.warp(self.domain.get_points(sites))
