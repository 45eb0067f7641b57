"""The entropy-penalized mixture (3.3.2) of the kernel ridge classifiers of `METRICS`.

The weights are fitted to two kinds of held-out scores. Leave-one-out scores belong to the current
fit, but favor a metric that was learned from the same labels. Prequential scores, which the
previous fit gave to each new row, are unbiased but older. They also measure that bias.
"""

import math
from dataclasses import dataclass

import numpy as np

from explorer.active.mixture.kernels import compute_kernel, fit_on_centers
from explorer.active.mixture.metrics import METRICS, Metric
from explorer.active.mixture.space import EmbeddedRows
from explorer.arrays import Floats, Ints, Singles
from explorer.cancellation import raise_if_cancelled

MAX_CENTER_COUNT = 1000  # up to this many labels, every atom is fitted exactly
MAX_LABEL_COUNT = 50_000  # a larger set is subsampled
_MAX_ADAPTATION_COUNT = 600  # the labels that a metric learns from, beyond the exact range
_MAX_CHEAP_COUNT = 100  # up to this many labels, a metric takes an extra step in each round
_MIN_STAGE_SIZE, _MAX_STAGE_GROWTH = 20, 1.6
_PENALTY = 1.0  # ε times the number of labels
_MIN_WEIGHT = 0.04  # atoms below it are not evaluated
_MAX_RECORD_COUNT = 2000
_CHUNK_ROW_COUNT = 800  # a chunk of the kernel matrix stays in the CPU's cache


@dataclass(frozen=True, eq=False)
class KernelAtom:
    """A kernel expansion with one column of coefficients per class."""

    metric: Metric
    centers: Singles
    coefficients: Singles

    def compute_scores(self, rows: EmbeddedRows) -> Singles:
        points = self.metric.transform(rows)
        chunks = np.array_split(points, 1 + len(points) // _CHUNK_ROW_COUNT)
        kernels = (compute_kernel(chunk, self.centers, self.metric.is_rough) for chunk in chunks)
        return np.vstack([kernel @ self.coefficients for kernel in kernels])


@dataclass(frozen=True, eq=False)
class PrequentialRecord:
    """Statistics of the atoms' residuals on rows that they had not seen. Recent rows weigh more."""

    gram: Floats  # the weighted sum of the residuals' inner products, (n_atoms, n_atoms)
    indices: Ints  # of the latest rows among the labels
    losses: Floats  # of each atom on those rows, (n_rows, n_atoms)
    mass: float = 0.0

    def append(self, residuals: Floats, indices: Ints, weight: float) -> PrequentialRecord:
        """Add `residuals` of shape (n_atoms, n_rows, n_classes)."""
        flat, recent = residuals.reshape(len(residuals), -1), slice(-_MAX_RECORD_COUNT, None)
        return PrequentialRecord(
            self.gram + weight * flat @ flat.T,
            np.append(self.indices, indices)[recent],
            np.vstack([self.losses, (residuals**2).sum(axis=2).T])[recent],
            self.mass + weight * len(indices),
        )


@dataclass(frozen=True, eq=False)
class AtomMixture:
    """The `ScoringModel` of the built-in dictionary."""

    atoms: dict[int, KernelAtom]  # by index in METRICS
    next_metrics: dict[int, Metric]
    atom_weights: Floats
    record: PrequentialRecord
    held_out_scores: Singles

    @property
    def weights(self) -> dict[str, float]:
        names = (metric.name for metric in METRICS)
        return dict(zip(names, self.atom_weights.tolist(), strict=True))

    @property
    def leading_metrics(self) -> list[tuple[float, Metric]]:
        indices = np.argsort(-self.atom_weights)[:2].tolist()
        weights = self.atom_weights.tolist()
        return [(weights[index], self.atoms[index].metric) for index in indices if weights[index]]

    def compute_scores(self, rows: EmbeddedRows, cells: object = None) -> Floats:
        scores = np.zeros((len(rows), self.held_out_scores.shape[1]))
        for index in np.flatnonzero(self.atom_weights).tolist():
            scores += self.atom_weights[index] * self.atoms[index].compute_scores(rows)
        return scores


def fit_mixture(previous: AtomMixture | None, rows: EmbeddedRows, codes: Ints) -> AtomMixture:
    """Fit to `rows`, of which `previous` has seen a prefix.

    Many new labels are added in stages, in random order, so that they get prequential scores too.
    """
    known_count = len(previous.held_out_scores) if previous else 0
    targets = np.eye(codes.max() + 1, dtype=np.float32)[codes]
    new_rows = known_count + np.random.default_rng(0).permutation(len(codes) - known_count)
    order, ends = np.append(np.arange(known_count), new_rows), [len(codes)]
    while ends[-1] > _MAX_STAGE_GROWTH * max(known_count, _MIN_STAGE_SIZE):
        ends.append(math.ceil(ends[-1] / _MAX_STAGE_GROWTH))
    for end in reversed(ends):
        previous = _fit_stage(previous, rows.take(order[:end]), targets[order[:end]].astype(float))
    assert previous is not None
    record, scores = previous.record, previous.held_out_scores[np.argsort(order)]
    record = PrequentialRecord(record.gram, order[record.indices], record.losses, record.mass)
    return AtomMixture(previous.atoms, previous.next_metrics, previous.atom_weights, record, scores)


def _fit_stage(previous: AtomMixture | None, rows: EmbeddedRows, targets: Floats) -> AtomMixture:
    if previous is None:
        shape = len(METRICS), len(METRICS)
        record = PrequentialRecord(np.zeros(shape), np.empty(0, np.int64), np.empty((0, shape[0])))
        return _fit_exactly(dict(enumerate(METRICS)), record, rows, targets, step_count=3)
    indices = np.arange(len(previous.held_out_scores), len(targets))
    new_rows = rows.take(indices)
    residuals = np.tile(targets[indices].astype(np.float32), (len(METRICS), 1, 1))
    for index, atom in previous.atoms.items():
        residuals[index, :, : atom.coefficients.shape[1]] -= atom.compute_scores(new_rows)
    record = previous.record.append(residuals.astype(float), indices, len(targets))
    if len(targets) > MAX_CENTER_COUNT:
        return _fit_approximately(previous, record, residuals, rows, targets)
    is_large_stage = len(indices) > len(targets) / 4
    step_count = 2 if is_large_stage else int(len(targets) <= _MAX_CHEAP_COUNT)
    return _fit_exactly(previous.next_metrics, record, rows, targets, step_count)


def _fit_exactly(
    metrics: dict[int, Metric],
    record: PrequentialRecord,
    rows: EmbeddedRows,
    targets: Floats,
    step_count: int,
) -> AtomMixture:
    atoms, next_metrics, residuals = {}, {}, np.empty((len(METRICS), *targets.shape))
    for index, metric in metrics.items():
        raise_if_cancelled()
        metric = metric.adapt(rows, targets, step_count)
        fit = metric.fit(rows, targets)
        centers, coefficients = fit.points.astype(np.float32), fit.coefficients.astype(np.float32)
        atoms[index], next_metrics[index] = (
            KernelAtom(metric, centers, coefficients),
            metric.improve(fit),
        )
        residuals[index] = fit.residuals
    residuals *= _estimate_optimism(record, residuals)[:, None, None]
    flat = residuals.reshape(len(METRICS), -1)
    gram = flat @ flat.T / len(targets)
    if record.mass:
        share = len(record.indices) / (len(record.indices) + len(targets))
        gram += share * (record.gram / record.mass - gram)
    weights = _solve_weights(gram, len(targets), list(atoms))
    held_out_scores = (targets - np.tensordot(weights, residuals, 1)).astype(np.float32)
    return AtomMixture(atoms, next_metrics, weights, record, held_out_scores)


def _estimate_optimism(record: PrequentialRecord, residuals: Floats) -> Floats:
    """Return the factors by which learning the metrics has shrunk the leave-one-out `residuals`."""
    is_supervised = np.array([metric.is_supervised for metric in METRICS])
    indices, losses = record.indices[len(record.indices) // 2 :], record.losses
    prequential = losses[len(losses) - len(indices) :].sum(axis=0) + 1
    ratios = prequential / ((residuals[:, indices] ** 2).sum(axis=(1, 2)) + 1)
    ratios /= np.median(ratios[~is_supervised])  # every atom has improved since
    return np.where(is_supervised, np.sqrt(ratios.clip(min=1)), 1)


def _fit_approximately(
    previous: AtomMixture,
    record: PrequentialRecord,
    residuals: Singles,
    rows: EmbeddedRows,
    targets: Floats,
) -> AtomMixture:
    """Refit only the atoms that have weight, on a subset of centers. The cost is linear in n."""
    weights = _solve_weights(record.gram / record.mass, len(targets), list(previous.atoms))
    known = previous.held_out_scores
    scores = targets.astype(np.float32)
    scores[len(known) :] -= np.tensordot(weights, residuals, 1)
    scores[: len(known)] = np.pad(known, [(0, 0), (0, targets.shape[1] - known.shape[1])])
    # Weighted sampling without replacement, which favors hard rows and rare classes.
    masses = ((targets - scores) ** 2).sum(axis=1)
    masses = masses / masses.mean() + targets @ (targets.mean(axis=0) + 1e-9) ** -0.5 / 4
    rng = np.random.default_rng(len(targets))
    order = np.argsort(rng.exponential(size=len(targets)) / masses)
    sample = rng.permutation(len(targets))[:_MAX_ADAPTATION_COUNT]
    fitted = np.sort(order[:MAX_LABEL_COUNT])
    atoms, metrics = {}, {}
    for index in np.flatnonzero(weights).tolist():
        raise_if_cancelled()
        metric = previous.next_metrics[index].adapt(rows.take(sample), targets[sample], 1)
        points, centers = (
            metric.transform(rows.take(i)) for i in (fitted, order[:MAX_CENTER_COUNT])
        )
        coefficients = fit_on_centers(
            points, centers, targets[fitted], metric.is_rough, metric.ridge
        )
        atoms[index] = KernelAtom(metric, centers, coefficients.astype(np.float32))
        metrics[index] = metric
    return AtomMixture(atoms, metrics, weights, record, scores)


def _solve_weights(gram: Floats, label_count: int, indices: list[int]) -> Floats:
    """Return the weights of the atoms `indices` that minimize λᵀ·gram·λ + ε·KL, and else zeros."""
    from explorer.dictionary import solve_quadratic

    gram, weights = gram[np.ix_(indices, indices)], np.zeros(len(METRICS))
    penalty = _PENALTY / label_count
    weights[indices] = solve_quadratic(gram, np.zeros(len(gram)), penalty, tolerance=1e-5).weights
    weights[weights < _MIN_WEIGHT] = 0
    return np.asarray(weights / weights.sum())
