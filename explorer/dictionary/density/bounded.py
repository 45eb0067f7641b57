"""The fitted density: atoms of several families, restricted to a support."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from explorer.arrays import Floats
from explorer.dictionary.density.normal import BLOCK_SIZE, MAX_COORDINATE, NormalMixture
from explorer.dictionary.density.shaped import ShapedMixture
from explorer.dictionary.density.support import BoxSupport

type AtomGroup = NormalMixture | ShapedMixture


def concatenate_weights(groups: list[AtomGroup]) -> Floats:
    return np.concatenate([group.weights for group in groups], axis=-1)


def reweight_atoms(groups: list[AtomGroup], weights: Floats, min_weight: float) -> list[AtomGroup]:
    """Assign `weights`, keep the atoms above `min_weight`, and merge groups of the same family."""
    offsets = np.cumsum([len(group.weights) for group in groups[:-1]])
    families: dict[type[AtomGroup], list[AtomGroup]] = {}
    for group, new_weights in zip(groups, np.split(weights, offsets), strict=True):
        if len(kept := np.flatnonzero(new_weights > min_weight)):
            families.setdefault(type(group), []).append(replace(group, weights=new_weights)[kept])
    return [
        family(*map(np.concatenate, zip(*(vars(group).values() for group in members), strict=True)))
        for family, members in families.items()
    ]


@dataclass(frozen=True)
class BoundedDensity:
    """Atoms reflected into or truncated to `support`, plus a heavy tail of mass `tail_mass`."""

    groups: list[AtomGroup]
    support: BoxSupport
    tail_mass: float

    @cached_property
    def _weight_scale(self) -> float:
        box = self.support.extended_box
        mass = sum(group.compute_box_mass(box.low, box.high) for group in self.groups)
        return (1 - self.tail_mass) / mass

    def _sum_groups(
        self, evaluate: Callable[[AtomGroup, Floats], Floats], points: Floats
    ) -> Floats:
        """Sum `evaluate` over the groups. The result has shape (n_reflections, n_points)."""
        reflected_points = self.support.reflect_points(points.clip(-MAX_COORDINATE, MAX_COORDINATE))
        rows = reflected_points.reshape(-1, points.shape[1])
        total = np.zeros(len(rows))
        for group in self.groups:
            step = BLOCK_SIZE // len(group.weights) + 1
            stop = len(rows) if group.is_reflected else len(points)
            for start in range(0, stop, step):
                block = slice(start, min(start + step, stop))
                total[block] += evaluate(group, rows[block])
        return self._weight_scale * total.reshape(reflected_points.shape[:2])

    def log_pdf(self, points: Floats) -> Floats:
        terms = self._sum_groups(lambda group, x: group.weights @ group.evaluate_points(x), points)
        log_tail = np.log(self.tail_mass) + self.support.compute_tail_log_pdf(points)
        log_pdf = np.logaddexp(np.log(terms.sum(axis=0)), log_tail)
        return np.where(self.support.contains(points), log_pdf, -np.inf)

    def cdf(self, points: Floats) -> Floats:
        """Return the mass between the lower bound and each point, in one dimension."""
        points = points.clip(self.support.low, self.support.high)
        endpoints = np.r_[self.support.low[None], points]
        signs = self.support.reflections[:, 1, 1]
        cdf = signs @ self._sum_groups(lambda group, x: group.cdf(x[:, 0]), endpoints)
        tail_cdf = self.tail_mass * self.support.compute_tail_cdf(points)[:, 0]
        return np.asarray(np.clip(cdf[1:] - cdf[0] + tail_cdf, 0, 1))

    def sample(self, size: int, rng: np.random.Generator) -> Floats:
        points = self._sample_atoms(size, rng)
        while (is_rejected := ~self.support.extended_box.contains(points)).any():
            points[is_rejected] = self._sample_atoms(int(is_rejected.sum()), rng)
        points = self.support.reflect_inward(points)
        is_tail = rng.random(size) < self.tail_mass
        points[is_tail] = self.support.sample_tail(int(is_tail.sum()), rng)
        return points

    def _sample_atoms(self, size: int, rng: np.random.Generator) -> Floats:
        weights = concatenate_weights(self.groups)
        counts = rng.multinomial(size, weights / weights.sum()).astype(float)
        samples = []
        for group in reweight_atoms(self.groups, counts, min_weight=0):
            indices = np.arange(len(group.weights)).repeat(group.weights.astype(int))
            samples.append(group[indices].sample_components(rng))
        return rng.permutation(np.concatenate(samples))
