"""The mixture method: refit the dictionary and its weights, then query the smallest margins."""

import hashlib
import warnings
from typing import TYPE_CHECKING, Any, cast

import numpy as np
from numpy.typing import NDArray

from explorer.active.method import Domain, LabeledData, Method, MethodConfig, Sites
from explorer.active.mixture import acquisition
from explorer.active.mixture.calibration import Calibration
from explorer.active.mixture.estimate import MixtureEstimate
from explorer.active.mixture.model import MAX_CENTER_COUNT, AtomMixture, fit_mixture
from explorer.active.mixture.predictor import Predictor, ScoringModel
from explorer.active.mixture.reliability import Reliability, compute_class_frequencies
from explorer.active.mixture.space import EmbeddedRows
from explorer.arrays import Floats, Ints
from explorer.threads import limit_blas_threads
from explorer.user_functions import UserFunctionError

if TYPE_CHECKING:
    from explorer.active.mixture.pool import TablePool

_PILOT_SIZE = 20
_ROUND_GROWTH = (80, 160, 500), (0.1, 0.15, 0.2)  # label counts, and the share that a round adds
_CANDIDATES_PER_LABEL = 40
_MAX_DISTANT_COUNT = 200
_AUDIT_INTERVAL, _UNCONFIRMED_AUDIT_INTERVAL = 10, 4


class TableMixture(Method):
    """An entropy-penalized mixture of classifiers, for tables of any width and column types."""

    name = "mixture"
    title = "Mixture"
    description = "Mixture is for tables with over six columns, text, dates or missing values."
    has_pointwise_band = True
    needs_table = True
    supports_multiclass = True
    max_classes = 100

    def __init__(self, domain: Domain, config: MethodConfig) -> None:
        if getattr(domain, "has_geometry", True):
            raise ValueError(f"method={self.name!r} needs a table. Use PoolLearner.")
        super().__init__(domain, config)
        self.pool = cast("TablePool", domain)
        # A new class makes the loop refit every round, but changes no earlier model.
        self._models: dict[tuple[ScoringModel | None, bytes, tuple[Any, ...]], ScoringModel] = {}

    @limit_blas_threads()
    def update(self, previous: MixtureEstimate | None, data: LabeledData) -> MixtureEstimate:
        rows, targets = self.pool.get_rows(data.points), data.targets
        columns = targets.argmax(axis=1) if targets.shape[1] > 1 else targets[:, 0].astype(np.int64)
        classes = columns[np.sort(np.unique(columns, return_index=True)[1])]
        codes = (columns[:, None] == classes).argmax(axis=1)
        labels = np.array(data.classes)[classes] if len(classes) > 1 else classes
        earlier = previous.nominal_predictor.model if previous else None
        digest = hashlib.sha256(np.append(rows, codes).tobytes()).digest()
        key = earlier, digest, tuple(labels.tolist())
        if (model := self._models.get(key)) is None:
            self._models = {k: other for k, other in self._models.items() if k[0] is not earlier}
            model = self._models[key] = self._fit_model(earlier, rows, codes, labels)
        calibration = Calibration.from_scores(model.held_out_scores, codes)
        class_count, frequencies = max(2, targets.shape[1]), compute_class_frequencies(codes)
        predictor = Predictor(model, calibration, classes, class_count, self.config, frequencies)
        reliability = Reliability()
        if previous and previous.codes.any():
            new = slice(len(previous.rows), None)
            reliability = previous.reliability.add_predictions(
                previous.nominal_predictor, previous.compute_scores(rows[new]), codes[new]
            )
        elif codes.any() and len(rows) > 2 * _PILOT_SIZE:  # no fit has selected any of these rows
            scores = model.held_out_scores.astype(float)
            reliability = reliability.add_predictions(predictor, scores, codes)
        return MixtureEstimate(self.pool, predictor, reliability, rows, codes)

    def _fit_model(
        self, previous: ScoringModel | None, rows: Ints, codes: Ints, labels: NDArray[Any]
    ) -> ScoringModel:
        embedded, estimator = self.pool.embed_rows(rows), self.pool.estimator
        if estimator and codes.any():
            try:
                return estimator.fit(
                    previous, embedded, self.pool.select_cells(rows), codes, labels
                )
            except UserFunctionError as error:  # many estimators need several labels per class
                message = f"The built-in mixture replaces the estimator for this round: {error}"
                if len(rows) > 2 * _PILOT_SIZE:
                    warnings.warn(message, stacklevel=2)
        return fit_mixture(previous if isinstance(previous, AtomMixture) else None, embedded, codes)

    @limit_blas_threads()
    def propose(
        self,
        estimate: MixtureEstimate | None,
        data: LabeledData,
        queried: Sites,
        max_count: int,
        rng: np.random.Generator,
    ) -> Sites:
        count = self._get_round_size(len(data), len(queried), max_count)
        visited = self.pool.embed_rows(queried[-MAX_CENTER_COUNT:])
        blocks = self._sample_candidates(queried, visited, count, rng)
        rows = np.concatenate([block_rows for block_rows, _ in blocks])
        if len(rows) <= count or not count:
            return rows[:count]
        if estimate is None or data.has_one_class:
            points = np.vstack([block.get_view("reduced_ranks") for _, block in blocks])
            if not len(queried):
                return rows[acquisition.select_medoids(points, count, rng)]
            known, count = visited.get_view("reduced_ranks"), min(count, _MAX_DISTANT_COUNT)
            return rows[acquisition.select_distant(points, known, count, rng)]
        model, margins = estimate.predictor.model, []
        for block_rows, block in blocks:
            scores = model.compute_scores(block, self.pool.select_cells(block_rows))
            margins.append(estimate.predictor.compute_margins(scores))
        selected = self._select_uncertain(model, rows, np.concatenate(margins), visited, count)
        # Random rows reveal confident errors. They are a quarter of a round until `reliability`
        # confirms the fit. After that, they keep the pilot's share from falling below a tenth.
        ranks = len(queried) + 1 + np.arange(len(selected))
        is_audit = (ranks % _AUDIT_INTERVAL == 0) & (ranks > _AUDIT_INTERVAL * _PILOT_SIZE)
        if estimate.reliability.compute_limits(self.config.alpha)[0] < 1:
            is_audit = ranks % _UNCONFIRMED_AUDIT_INTERVAL == 0
        others = rng.permutation(np.setdiff1d(rows, selected))[: np.count_nonzero(is_audit)]
        selected[np.flatnonzero(is_audit)[: len(others)]] = others
        return selected

    def _get_round_size(self, label_count: int, queried_count: int, max_count: int) -> int:
        budget = max(self.config.budget, max_count)
        pilot_size = min(_PILOT_SIZE, max(2, budget // 2))
        size = int(np.interp(label_count, *_ROUND_GROWTH) * label_count)
        size = min(size, budget // 5)  # after many earlier labels, a run still has several rounds
        pending_count = queried_count - label_count  # a large batch takes few proposals
        return min(max_count, max(size, 3, pilot_size - queried_count, pending_count // 2))

    def _sample_candidates(
        self, queried: Ints, visited: EmbeddedRows, count: int, rng: np.random.Generator
    ) -> list[tuple[Ints, EmbeddedRows]]:
        """Return the unqueried rows of random blocks, without copies if there are enough."""
        blocks: list[tuple[Ints, EmbeddedRows]] = []
        for index in rng.permutation(len(self.pool.blocks)).tolist():
            rows, block = self.pool.blocks[index], self.pool.embed_block(index)
            is_open = ~np.isin(rows, queried)
            distinct = np.flatnonzero(is_open & ~np.isin(block.hashes, visited.hashes))
            distinct = distinct[np.unique(block.hashes[distinct], return_index=True)[1]]
            indices = np.sort(distinct) if len(distinct) else np.flatnonzero(is_open)
            if len(indices) or not blocks:
                blocks.append((rows[indices], block.take(indices)))
            if len(blocks) >= 2 + _CANDIDATES_PER_LABEL * count // len(rows):
                break
        return [block for block in blocks if len(block[0])] or blocks

    def _select_uncertain(
        self, model: ScoringModel, rows: Ints, margins: Floats, visited: EmbeddedRows, count: int
    ) -> Ints:
        """Select from the smallest `margins`, in independent groups if `count` is large."""
        group_count = -(-count // acquisition.GROUP_SIZE)
        shortlist = np.argsort(margins, kind="stable")[: group_count * acquisition.SHORTLIST_SIZE]
        if group_count > 1:  # each group would factorize the kernel matrix again
            visited = visited.take(slice(-acquisition.SHORTLIST_SIZE, None))
        selected = []
        for index in range(group_count):
            group = shortlist[index::group_count]
            size = len(range(index, count, group_count))
            embedded = self.pool.embed_rows(rows[group])
            indices = acquisition.select_informative(
                model.leading_metrics, embedded, margins[group], visited, size
            )
            selected.append(rows[group[indices]])
        return np.concatenate(selected)
