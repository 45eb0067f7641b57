"""The domain whose sites are the rows of a table of any width."""

from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from explorer.active.domains import Pool
from explorer.active.mixture.encoding import TableEncoder, make_frame
from explorer.active.mixture.estimate import CHUNK_ROW_COUNT
from explorer.active.mixture.predictor import ScoringModel
from explorer.active.mixture.serialization import serialize_frame
from explorer.active.mixture.space import EmbeddedRows, FeatureSpace, find_principal_axes
from explorer.active.mixture.user_estimator import UserEstimator
from explorer.arrays import Floats, Ints, Singles
from explorer.progress import report_progress
from explorer.threads import limit_blas_threads

_MAX_CACHED_BLOCKS, _MAX_CACHED_COLUMNS = 8, 5000


class TablePool(Pool):
    """A table with its empirical Π.

    Its rows have no coordinates in a unit cube. The loop sees each as its relative position in
    the table, a point in [0, 1], which `get_rows` converts back.

    Attributes
    ----------
    blocks : list of ndarray
        A fixed random partition of the rows. A round reads only a few blocks.
    reference_rows : ndarray
        The first block, from which `space` is learned.
    reference : EmbeddedRows
        Those rows in `space`.
    """

    has_geometry = False

    @limit_blas_threads()
    def __init__(self, X: Any, estimator: Any = None, seed: int = 0) -> None:
        self.table = make_frame(X)
        row_count = len(self.table)
        if row_count < 2:
            raise ValueError(f"X must have at least two rows, not the shape {self.table.shape}.")
        super().__init__((np.arange(row_count)[:, None] + 0.5) / row_count)
        self.encoder = TableEncoder(self.table, hasattr(X, "columns"), estimator is None)
        self._parsed = self.encoder.parse(self.table)
        order = np.random.default_rng(0).permutation(row_count)
        self.blocks = np.array_split(order, range(CHUNK_ROW_COUNT, row_count, CHUNK_ROW_COUNT))
        self.reference_rows = self.blocks[0]
        self.reference = FeatureSpace.embed_sample(self._encode_rows(self.reference_rows))
        self.space = self.reference.views.space
        self._reference_indices = np.argsort(order) if len(self.blocks) == 1 else None
        self._cached_blocks = {0: self.reference}
        self.estimator = None
        if estimator is not None:
            self.estimator = UserEstimator(estimator, self.encoder.has_names, seed)
            self.estimator.check_fit(self.table.iloc[self.reference_rows], self.reference)

    @cached_property
    def has_duplicates(self) -> bool:
        return False  # of the points; the method handles equal rows

    @cached_property
    def serialized_table(self) -> dict[str, Any]:
        return serialize_frame(self.table)

    def get_rows(self, points: Floats) -> Ints:
        """Invert `get_points`."""
        return (points[:, 0] * len(self.points)).astype(np.int64)

    def embed_rows(self, rows: Ints) -> EmbeddedRows:
        if self._reference_indices is not None:
            return self.reference.take(self._reference_indices[rows])
        return self.space.embed(self._encode_rows(rows))

    def embed_block(self, index: int) -> EmbeddedRows:
        if (block := self._cached_blocks.get(index)) is None:
            block = self.embed_rows(self.blocks[index])
            if index < _MAX_CACHED_BLOCKS and index * len(self.space.center) <= _MAX_CACHED_COLUMNS:
                self._cached_blocks[index] = block
        return block

    def _encode_rows(self, rows: Ints) -> Singles:
        return self.encoder.encode(self._parsed.take(rows))

    def select_cells(self, rows: Ints) -> pd.DataFrame | None:
        """Return the user's own cells in `rows` if the estimator reads them."""
        return self.table.iloc[rows] if self.estimator and self.estimator.reads_table else None

    @limit_blas_threads()
    def project_rows(self, rows: Ints) -> Floats:
        """Return the first two principal components of `rows`."""
        points = self.embed_rows(np.asarray(rows, dtype=np.int64)).get_view("reduced_ranks")
        components = (points @ self._map_axes).astype(float)
        return np.pad(components, [(0, 0), (0, 2 - components.shape[1])])

    @cached_property
    def _map_axes(self) -> Singles:
        return find_principal_axes(self.reference.get_view("reduced_ranks"), 2)


@limit_blas_threads()
def compute_table_scores(
    model: ScoringModel, encoder: TableEncoder, space: FeatureSpace, X: Any
) -> Floats:
    """Return the scores of `model` for a user's table `X`, whose rows need not be in the pool."""
    table = encoder.align_columns(X)
    parsed, scores = encoder.parse(table), [model.held_out_scores[:0].astype(float)]
    cells = table[[name for name in encoder.names if name in table.columns]]
    for start in range(0, len(table), CHUNK_ROW_COUNT):
        report_progress("Predicting", start, len(table))
        rows = slice(start, start + CHUNK_ROW_COUNT)
        embedded = space.embed(encoder.encode(parsed.take(rows)))
        scores.append(model.compute_scores(embedded, cells.iloc[rows]))
    return np.vstack(scores)
