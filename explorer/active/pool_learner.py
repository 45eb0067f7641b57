"""The learner that queries rows of a table."""

import warnings
from dataclasses import replace
from typing import TYPE_CHECKING, Any, Self, cast

import numpy as np
from numpy.typing import ArrayLike

from explorer.active import storage
from explorer.active.domains import Pool
from explorer.active.labels import MAX_CLASSES, LabelsLike
from explorer.active.learners import Learner
from explorer.active.loop import check_integer
from explorer.active.method import Method, Sites
from explorer.active.mixture import MixtureEstimate, TableMixture
from explorer.active.mixture.predictor import Predictor
from explorer.active.registry import DEFAULT_METHOD, resolve_method
from explorer.active.storage import SavedState
from explorer.active.units import PointsLike, Units
from explorer.arrays import Bools, Floats, Ints

if TYPE_CHECKING:
    from pandas import DataFrame

    from explorer.active.mixture.classifier import TableClassifier
    from explorer.active.mixture.pool import TablePool


class PoolLearner(Learner[Ints]):
    """A `Learner` that queries rows of a table, by zero-based index.

    Parameters
    ----------
    X : array-like or DataFrame of shape (n_rows, n_features)
        The unlabeled rows. Their empirical distribution weights errors. A table with more than six
        columns, text, dates, missing values or a constant column selects `method="mixture"`.
    budget : int
        The maximum number of labels.
    seed : int, default 0
        The source of all the learner's randomness.
    estimator : scikit-learn classifier or pipeline, optional
        The model of "mixture", in place of its own. A pipeline receives rows of `X`, and any other
        classifier receives standardized, imputed and one-hot encoded columns.
    **settings
        `method`, `level`, `tolerance`, `alpha`, `positive`, `classes` and the method's options. See
        `Learner`.

    Examples
    --------
    >>> X = np.linspace(0, 1, 500)[:, None]
    >>> learner = PoolLearner(X, budget=50, seed=0)
    >>> while not learner.done:
    ...     rows = learner.ask()
    ...     learner.tell(rows, np.where(X[rows, 0] > 0.3, "high", "low"))
    >>> learner.predict([[0.1], [0.9]]).tolist()
    ['low', 'high']
    """

    kind = "pool"

    def __init__(
        self, X: PointsLike, budget: int, seed: int = 0, *, estimator: Any = None, **settings: Any
    ) -> None:
        if (classes := settings.get("classes")) is not None:
            settings["classes"] = list(classes)
        if settings.get("method") is None:
            class_count = len(set(np.ravel(settings["classes"]))) if classes is not None else 0
            needs_table = estimator is not None or class_count > MAX_CLASSES
            settings["method"] = TableMixture.name if needs_table else select_method(X)
        method, self.estimator = resolve_method(settings["method"]), estimator
        self._table_pool: TablePool | None = None
        if method.needs_table:
            pool: Pool = self._make_table_pool(X, check_integer("seed", seed, 0, 2**64))
        elif estimator is not None:
            raise ValueError(f"estimator= needs method='mixture', not method={method.name!r}.")
        else:
            pool = self._make_numeric_pool(X, method)
        super().__init__(pool, budget, seed, **settings)
        self._index = _get_ambiguous_index(X)
        if self._index is not None:
            message = (
                "The index of X is not 0, 1, 2, …, and `ask` and `tell` use row positions. Select "
                "rows with X.iloc[rows], or pass X.reset_index(drop=True)."
            )
            warnings.warn(message, stacklevel=2)

    def _make_numeric_pool(self, X: PointsLike, method: type[Method]) -> Pool:
        self.units, self.features = Units.from_table(X)
        if not method.needs_holder_bound:  # that bound refers to the linearly scaled columns
            self.units = self.units.fit_outlier_warp(self.features)
        if method.needs_regular_marginal:
            self.units = self.units.fit_quantile_warp(self.features)
        return Pool(self.units.to_cube(self.features))

    def _make_table_pool(self, X: PointsLike, seed: int) -> TablePool:
        from explorer.active.mixture.pool import TablePool  # imports pandas

        pool = self._table_pool = TablePool(X, self.estimator, seed)
        names, (row_count, column_count) = tuple(pool.table.columns), pool.table.shape
        limits = np.zeros(column_count), np.ones(column_count)
        self.units = Units(*limits, names if pool.encoder.has_names else None)
        self.features = np.empty((row_count, 0))
        return pool

    @property
    def row_count(self) -> int:
        """The number of rows in the pool."""
        return len(self.features)

    @property
    def table(self) -> DataFrame | None:
        """The pool as it was passed, if the method is "mixture", and otherwise None."""
        return self._table_pool.table.copy(deep=False) if self._table_pool else None

    @property
    def notes(self) -> tuple[str, ...]:
        """Sentences on the columns that are ignored, or read as categories, dates or text."""
        return self._table_pool.encoder.notes if self._table_pool else ()

    @property
    def model(self) -> TableClassifier:
        """The current fit of "mixture" as a scikit-learn classifier, for deployment."""
        from explorer.active.mixture.classifier import TableClassifier  # imports scikit-learn

        self._get_table_pool("model")
        estimate = self.loop.get_estimate()
        if not isinstance(estimate, MixtureEstimate) or len(self.classes) < 2:
            raise ValueError("There is no model until two classes have been observed.")
        return TableClassifier.from_estimate(estimate, self.classes)

    def project_rows(self, rows: ArrayLike) -> Floats:
        """Return coordinates for a map of the pool, if the method is "mixture".

        Parameters
        ----------
        rows : array-like of shape (n_rows,)
            Row positions.

        Returns
        -------
        ndarray of shape (n_rows, 2)
            The first two principal components, which do not depend on the labels.
        """
        return self._get_table_pool("project_rows").project_rows(self._parse_sites(rows)[1])

    def band(self, X: PointsLike) -> tuple[Floats, Floats]:
        """Return the limits for P(positive). See `Learner.band`."""
        if self._table_pool is None:
            return super().band(X)
        if self.loop.get_estimate() is None:
            row_count = len(self._table_pool.encoder.align_columns(X))
            return np.zeros(row_count), np.ones(row_count)
        predictor, scores = self._compute_scores(X)
        lower, upper = predictor.compute_band(scores)
        return (lower[:, 1], upper[:, 1]) if predictor.class_count == 2 else (lower, upper)

    def in_doubt(self, X: PointsLike) -> Bools:
        """Return whether each row is in the active set. See `Learner.in_doubt`."""
        if self._table_pool is None:
            return super().in_doubt(X)
        if self.loop.get_estimate() is None:
            return np.ones(len(self._table_pool.encoder.align_columns(X)), dtype=bool)
        predictor, scores = self._compute_scores(X)
        return predictor.find_active(predictor.compute_probability(scores))

    def _compute_probability(self, X: PointsLike) -> Floats:
        if self._table_pool is None or self.loop.get_estimate() is None:
            return super()._compute_probability(X)
        predictor, scores = self._compute_scores(X)
        return predictor.select_targets(predictor.compute_probability(scores))

    def _compute_scores(self, X: PointsLike) -> tuple[Predictor, Floats]:
        from explorer.active.mixture.pool import compute_table_scores

        estimate = cast(MixtureEstimate, self.loop.get_estimate())
        predictor, pool = estimate.predictor, estimate.pool
        return predictor, compute_table_scores(predictor.model, pool.encoder, pool.space, X)

    def _get_table_pool(self, attribute: str) -> TablePool:
        if self._table_pool is None:
            method = self.settings.method
            raise ValueError(f"{attribute} needs method='mixture', not method={method!r}.")
        return self._table_pool

    def tell(
        self, where: PointsLike, labels: LabelsLike, *, earlier: bool = False, exact: bool = False
    ) -> None:
        """Record labels for rows, by position. See `Learner.tell`."""
        if self._index is not None:
            self._check_positions(self._index, where)
        super().tell(where, labels, earlier=earlier, exact=exact)

    def _check_positions(self, index: Ints, where: PointsLike) -> None:
        """Raise ValueError if there is evidence that `where` contains index labels."""
        rows, pending = np.ravel(np.asarray(where)), self.loop.pending
        is_misread = not np.isin(rows, pending).all() and (
            hasattr(where, "get_indexer") or np.isin(rows, index[pending]).all()
        )
        if is_misread:
            raise ValueError(
                "where contains index labels of X, but must contain row positions. Pass the rows "
                "that `ask` returned, or X.index.get_indexer(where)."
            )

    def _format_sites(self, sites: Sites) -> Ints:
        return sites.copy()

    def _parse_sites(self, where: PointsLike) -> tuple[Sites, Sites]:
        rows, last_row = np.asarray(where).ravel(), len(self.features) - 1
        if rows.size and (rows.dtype.kind not in "iuf" or (rows % 1 != 0).any()):
            raise ValueError("where must contain integer row indices, as returned by `ask`.")
        if len(invalid := rows[(rows < 0) | (rows > last_row)]):
            raise ValueError(f"Row {invalid[0]} is not among the pool's rows 0 to {last_row}.")
        rows = rows.astype(np.int64)
        return rows, rows

    def _serialize_domain(self) -> SavedState:
        if self._table_pool is None:
            return {"names": self.units.names, "columns": self.features.T}
        estimator = None if self.estimator is None else type(self.estimator).__name__
        columns = self._table_pool.serialized_table
        return {"names": self.units.names, "columns": columns, "estimator": estimator}

    @classmethod
    def _from_saved_arguments(cls, saved: SavedState) -> Self:
        arguments, names = storage.get_learner_arguments(saved), saved["names"]
        if isinstance(saved["columns"], dict):
            from explorer.active.mixture.serialization import parse_frame  # imports pandas

            table = parse_frame(saved["columns"], names)
            X = table if names else table.to_numpy()
            return cls(X, estimator=saved["estimator"], **arguments)
        learner = cls(np.array(saved["columns"], dtype=float).T, **arguments)
        learner.units = replace(learner.units, names=names and tuple(names))
        return learner


def select_method(X: PointsLike) -> str:
    """Return "multiscale" for up to six varying columns of finite numbers, and else "mixture"."""
    try:
        Units.from_table(X)
    except ValueError:
        return TableMixture.name
    return DEFAULT_METHOD


def _get_ambiguous_index(table: PointsLike) -> Ints | None:
    """Return the index of a pandas object if its labels could be mistaken for row positions."""
    index = np.asarray(getattr(table, "index", None))
    is_ambiguous = index.dtype.kind in "iuf" and (index != np.arange(len(index))).any()
    return index if is_ambiguous else None
