"""The stopping rule for methods whose excess risk is an estimate and not a bound.

A risk estimate cannot see an island: a small region of another class that the fit has missed. So
the labels are also tested against "a ball of mass m belongs to another class". The likelihood ratio
of that alternative to the fit is averaged over centers drawn from Π, and m is rejected once the
average is below α/2. If the fit is right elsewhere, Ville's inequality bounds the probability of
ever rejecting a true island at a random center by α/2, however the labeled points were chosen.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import combinations
from typing import Any

import numpy as np
from scipy.spatial import KDTree
from scipy.special import logsumexp, rel_entr

from explorer.active.method import (
    Domain,
    Estimate,
    LabeledData,
    Method,
    MethodConfig,
    PoolError,
    Sites,
)
from explorer.active.multiscale.acquisition import interleave_arrays, sample_stratified
from explorer.active.multiscale.space import InputSpace
from explorer.active.warp import QuantileWarp
from explorer.arrays import Bools, Floats, Ints
from explorer.problems.dyadic import encode_cells

_MIN_MASS_RANGE = 2.0**-14, 2.0**-10  # of the smallest tested mass, which sets the cost
_DEPTHS = np.array([1.0, 0.5, 0.25])  # the tested values of |η| inside an island, at level ½
_REPORTED_DEPTH_INDEX = 1
_MASS_STEPS = 2 ** (np.arange(7, -1, -1) / 8)  # the tested masses between two powers of 2
_NODES_PER_ISLAND = 12
_CYLINDER_WEIGHT = 0.03  # small, so that only contrary labels make these islands matter
_MAX_BALL_RATIO = 0.8  # a ball without labels has a likelihood ratio of 1
_MIN_LABEL_NOISE = 0.03  # limits the weight of one contrary label
_MAX_UNGROUPED_LABELS = 2**15
_CLASS_SEPARATION = 10.0  # exceeds the cube's diameter, so that balls stay within one class
_MAX_EXPLORED_RISK_RATIO = 4  # exploration starts when the boundary risk is within this factor of ε


@dataclass(frozen=True, eq=False)
class _BallCenters:
    """Quadrature nodes of Π. A ball consists of the nodes nearest to one of them."""

    tree: KDTree
    weights: Floats  # (n_nodes, 1)
    neighbor_weights: Floats  # (n_nodes, n_neighbors), nearest first
    neighbor_log_ratios: Floats  # (n_nodes, n_neighbors, n_depths), of the labels nearest to each

    def sum_balls(self, mass: float) -> Floats:
        """Return the log likelihood ratio of each node's ball of `mass`: (n_nodes, n_depths)."""
        inner_masses = self.neighbor_weights.cumsum(axis=1) - self.neighbor_weights
        fractions = ((mass - inner_masses) / self.neighbor_weights).clip(0, 1)
        fractions[:, 0] = 1  # equal rows of a pool cannot be split
        sums: Floats = np.vecmat(fractions, self.neighbor_log_ratios)
        return sums


@dataclass(frozen=True, eq=False)
class StoppingRule:
    """The quantities of the stopping rule for one fit. Each is computed on first use."""

    method: Method
    domain: Domain
    config: MethodConfig
    estimate: Estimate
    data: LabeledData

    @property
    def hidden_mass(self) -> float:
        return float(self._hidden_masses[_REPORTED_DEPTH_INDEX])

    @property
    def stopping_risk(self) -> float:
        if self.method.bounds_risk or self.data.has_one_class:
            return self._boundary_risk
        island_risk = float((self._hidden_masses * self._depths).max())
        return max(self._boundary_risk, self.estimate.risk + island_risk)

    def is_met(self, tolerance: float) -> bool:
        """Return `stopping_risk < tolerance`, without the island test if it cannot matter."""
        return self._boundary_risk < tolerance and self.stopping_risk < tolerance

    def add_exploration_sites(
        self,
        proposal: Sites,
        tolerance: float,
        domain: Domain,
        queried: Sites,
        rng: np.random.Generator,
    ) -> Sites:
        """Replace part of `proposal` by sites that test the islands which prevent a stop."""
        if self.method.bounds_risk or self._boundary_risk > _MAX_EXPLORED_RISK_RATIO * tolerance:
            return proposal
        is_accurate = self._boundary_risk < tolerance
        final_risk = min(self.estimate.risk, tolerance / self.method.risk_safety_factor)
        target_risk = max(0.85 * (tolerance - final_risk), _MIN_MASS_RANGE[0])
        candidate_count = max(round(_NODES_PER_ISLAND / target_risk), 4 * len(proposal))
        sites = domain.sample_candidates(candidate_count, np.concatenate([queried, proposal]), rng)
        points = domain.get_points(sites)
        density = self._compute_required_density(points, target_risk)
        if self.method.has_nested_active_sets:  # its estimator relies on its own design there
            density[self.estimate.active(points)] = 0
        if not density.any():
            return proposal
        max_count = math.ceil(len(proposal) * (0.9 if is_accurate else 0.5))
        count = min(math.ceil(density.mean()), max_count, int(np.count_nonzero(density)))
        exploration = sites[sample_stratified(points, density, count, rng)[0]]
        kept = proposal[: len(proposal) - count][: len(proposal) // 4 if is_accurate else None]
        return interleave_arrays(exploration, kept)

    @property
    def _boundary_risk(self) -> float:
        if self.method.bounds_risk:
            return self.estimate.risk
        if self.data.has_one_class:
            return math.inf
        return self.method.risk_safety_factor * self.estimate.risk

    @property
    def _log_threshold(self) -> float:
        return math.log(self.config.alpha / 2)

    @property
    def _depths(self) -> Floats:
        """The excess risk per unit of mass of each tested kind of island."""
        level = self.config.level
        return _DEPTHS * 2 * max(level, 1 - level)

    @cached_property
    def _hidden_masses(self) -> Floats:
        """For each depth, the smallest mass from which on all tested masses are rejected."""
        masses, is_rejected = np.ones(len(_DEPTHS)), np.ones(len(_DEPTHS), dtype=bool)
        for mass, is_plausible in self._test_masses():
            is_rejected &= ~is_plausible
            if not is_rejected.any():
                break
            masses[is_rejected] = mass
        return masses

    def _test_masses(self) -> Iterator[tuple[float, Bools]]:
        """Yield decreasing masses, each with the depths at which its islands are not rejected."""
        # Islands that are this small cannot raise `stopping_risk` above `_boundary_risk`.
        limit = np.clip(1.5 * self.estimate.risk, *_MIN_MASS_RANGE)
        for min_mass in 0.5 ** np.arange(1, 1 - math.log2(limit)):
            nodes = self._make_nodes(min_mass)
            cylinder_average = self._average_cylinder_ratios(nodes, min_mass)
            for mass in min_mass * _MASS_STEPS:
                sums = nodes.sum_balls(mass)
                average = np.logaddexp(logsumexp(sums, axis=0, b=nodes.weights), cylinder_average)
                # The average alone would reject the mass of a single ball that contains no label.
                has_gap = sums[:, 0].max() > math.log(_MAX_BALL_RATIO)
                yield mass, has_gap | (average > self._log_threshold)

    def _compute_required_density(self, points: Floats, target_risk: float) -> Floats:
        """Return the labels per unit of mass that would reject all islands of `target_risk`."""
        density = np.zeros(len(points))
        if not len(points):
            return density
        embedded, _, fitted, alternative = self._evaluate_hypotheses(points)
        divergences = rel_entr(fitted, alternative) + rel_entr(1 - fitted, 1 - alternative)
        for index in np.flatnonzero(self._hidden_masses * self._depths > target_risk):
            mass = min(1, target_risk / self._depths[index])
            nodes = self._make_nodes(mass)
            log_ratios = nodes.sum_balls(mass)[nodes.tree.query(embedded)[1], index]
            excess = log_ratios - self._log_threshold
            label_counts = excess / divergences[:, index]
            density = np.maximum(density, label_counts / mass)
        return density

    def _average_cylinder_ratios(self, nodes: _BallCenters, mass: float) -> Floats:
        """Return the log of the weighted likelihood ratios of grid cells on each pair of axes.

        An island that depends on only two of three or more variables is far from any ball.
        """
        embedded, log_ratios = self._label_log_ratios
        points, side_count = np.vstack([embedded, nodes.tree.data]), round(mass**-0.5)
        bins = (points[:, :-1] * side_count).astype(np.int64).clip(max=side_count - 1)
        classes = (points[:, -1] / _CLASS_SEPARATION).astype(np.int64)
        pairs = list(combinations(bins.T, 2)) if self.domain.dimension > 2 else []
        average = np.full(len(_DEPTHS), -np.inf)
        for rows, columns in pairs:
            cells = (classes * side_count + rows) * side_count + columns
            label_cells, node_cells = np.split(cells, [len(embedded)])
            sums = _sum_by_group(log_ratios, label_cells, cells.max() + 1)[node_cells]
            prior = nodes.weights * _CYLINDER_WEIGHT / len(pairs)
            average = np.logaddexp(average, logsumexp(sums, axis=0, b=prior))
        return average

    def _make_nodes(self, mass: float) -> _BallCenters:
        """Return quadrature nodes that resolve balls of `mass` to twice `mass`."""
        nodes = self.domain.get_nodes(round(_NODES_PER_ISLAND / mass))
        nodes, counts = np.unique(nodes, axis=0, return_counts=True)
        tree = KDTree(self._evaluate_hypotheses(nodes)[0])
        embedded, log_ratios = self._label_log_ratios
        sums = _sum_by_group(log_ratios, tree.query(embedded)[1], len(nodes))
        neighbors = tree.query(tree.data, range(1, min(2 * _NODES_PER_ISLAND, len(nodes)) + 1))[1]
        weights = counts / counts.sum()
        return _BallCenters(tree, weights[:, None], weights[neighbors], sums[neighbors])

    @cached_property
    def _label_log_ratios(self) -> tuple[Floats, Floats]:
        """The embedded labeled points, and their log likelihood ratios for each depth."""
        points, targets = self.data.points, self.data.targets
        embedded, predicted, fitted, alternative = self._evaluate_hypotheses(points)
        observed = targets[:, 0] if targets.shape[1] == 1 else targets.argmax(axis=1)
        agrees = (observed == predicted)[:, None]
        log_ratios = np.log(
            np.where(agrees, alternative / fitted, (1 - alternative) / (1 - fitted))
        )
        if len(points) <= _MAX_UNGROUPED_LABELS:
            return embedded, log_ratios
        codes = encode_cells(embedded[:, :-1], 18 // points.shape[1]) + (predicted << 18)
        _, first, groups = np.unique(codes, return_index=True, return_inverse=True)
        return embedded[first], _sum_by_group(log_ratios, groups, len(first))

    @cached_property
    def _warp(self) -> QuantileWarp:
        return InputSpace.from_domain(self.domain).warp

    def _evaluate_hypotheses(self, points: Floats) -> tuple[Floats, Ints, Floats, Floats]:
        """Return the points with their predicted class as an extra coordinate, that class, and its
        probability under the fit, (n_points, 1), and inside an island, (n_points, n_depths)."""
        probability, level = self.estimate.probability(points), self.config.level
        if probability.shape[1] == 1:
            predicted = (probability[:, 0] >= level).astype(np.int64)
            fitted = np.where(predicted[:, None], probability, 1 - probability)
            threshold = np.where(predicted[:, None], level, 1 - level)
        else:
            predicted, fitted = probability.argmax(axis=1), probability.max(axis=1, keepdims=True)
            threshold = np.minimum(fitted, 0.5)
        fitted = np.minimum(fitted, np.maximum(threshold, 1 - _MIN_LABEL_NOISE))
        alternative = np.maximum(threshold - self._depths / 2, 0.1 * threshold)
        embedded = np.column_stack([self._warp(points), _CLASS_SEPARATION * predicted])
        return embedded, predicted, fitted, alternative


class ErrorStoppingRule(StoppingRule):
    """The rule of a method that estimates a pool's error: stop on the interval's upper limit."""

    @property
    def hidden_mass(self) -> float:
        return math.nan

    @property
    def stopping_risk(self) -> float:
        error: PoolError | None = getattr(self.estimate, "error", None)
        return error.upper if error and not self.data.has_one_class else math.inf

    def is_met(self, tolerance: float) -> bool:
        return self.stopping_risk < tolerance

    def add_exploration_sites(self, proposal: Sites, *arguments: Any, **keywords: Any) -> Sites:
        return proposal


def _sum_by_group(rows: Floats, groups: Ints, group_count: int) -> Floats:
    return np.column_stack([np.bincount(groups, column, group_count) for column in rows.T])
