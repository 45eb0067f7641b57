"""The base class of the learners, which adds the user's units, labels and files to the loop."""

import json
import warnings
from abc import ABC, abstractmethod
from collections.abc import Iterable
from contextlib import nullcontext
from os import PathLike
from pathlib import Path
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import NDArray

from explorer.active import storage
from explorer.active.concurrency import Checkpoint, lock_file, merge_changes
from explorer.active.domains import Box, Pool
from explorer.active.labels import Label, LabelEncoding, LabelsLike
from explorer.active.loop import LearnerSettings, Loop, check_integer
from explorer.active.method import MAX_BUDGET, Method, Sites
from explorer.active.records import Result, Round
from explorer.active.registry import DEFAULT_METHOD, resolve_method
from explorer.active.storage import SavedState
from explorer.active.units import PointsLike, Units
from explorer.arrays import Bools, Floats


class Learner[Queries = Any](ABC):
    """Estimate the set where P(positive | x) ≥ level, from as few labels as possible.

    This is the base class of `ActiveLearner` and `PoolLearner`.

    Parameters
    ----------
    domain : Box or Pool
        Supplied by the subclass.
    budget : int
        The maximum number of labels. Failed trials do not count.
    seed : int, default 0
        The source of all the learner's randomness.
    method : str or subclass of Method, default "multiscale"
        A key of `METHODS`, or a class. "multiscale" needs the fewest labels, "certified" proves its
        band, and "plugin" implements Algorithms 1 and 2 of the thesis.
    level : float, default 0.5
        The probability that defines the decision boundary.
    tolerance : float, optional
        Stop when `result.stopping_risk` is below this value. Some labels are then spent on the
        search for small regions of another class.
    alpha : float, default 0.05
        The nominal probability that the band fails.
    positive : label, optional
        The positive one of two classes. The default is the one that sorts last.
    classes : iterable of labels, optional
        All valid labels. `tell` then rejects any other.
    **options
        Passed to the method: `holder=(β, B)` for "certified"; `degree`, `constants`, `band_scale`
        and `min_regularity` for "plugin".
    """

    kind: ClassVar[str]  # names the subclass in a saved file
    units: Units
    estimator: Any = None  # a user's classifier, which a saved file does not contain

    def __init__(
        self,
        domain: Box | Pool,
        budget: int,
        seed: int = 0,
        *,
        method: str | type[Method] = DEFAULT_METHOD,
        level: float = 0.5,
        tolerance: float | None = None,
        alpha: float = 0.05,
        positive: Label | None = None,
        classes: Iterable[Label] | None = None,
        **options: Any,
    ) -> None:
        method = resolve_method(method)
        budget = check_integer(f"With method={method.name!r}, budget", budget, 1, method.max_budget)
        seed = check_integer("seed", seed, 0, 2**64)
        settings = LearnerSettings(budget, seed, method.name, level, tolerance, alpha, options)
        encoding = LabelEncoding.from_classes(classes, positive, method.max_classes)
        self.loop = Loop(domain, method, settings, encoding)
        self.extra_keys: SavedState = {}  # from a loaded file; `save` writes them back
        self._checkpoints: dict[Path, Checkpoint] = {}

    def __repr__(self) -> str:
        progress = f"{self.labels_used:,} of {self.budget:,} labels"
        return f"<{type(self).__name__}: {self.settings.method}, {progress}>"

    def ask(self, count: int | None = None) -> Queries:
        """Return the next points or rows to label.

        Parameters
        ----------
        count : int, optional
            The maximum number to return. The default is the remainder of the current round.

        Returns
        -------
        ndarray or DataFrame
            For an `ActiveLearner`, points of shape (n_points, n_features), as a DataFrame if
            `bounds` has names. For a `PoolLearner`, row indices of shape (n_points,). The result is
            empty if the run has stopped, or cannot continue until pending queries are answered.
        """
        count = None if count is None else check_integer("count", count, 0, MAX_BUDGET)
        return self._format_sites(self.loop.ask(count))

    def tell(
        self, where: PointsLike, labels: LabelsLike, *, earlier: bool = False, exact: bool = False
    ) -> None:
        """Record labels for pending queries, in any order, or for other points.

        Parameters
        ----------
        where : array-like or DataFrame
            Points or row indices, in the form that `ask` returns.
        labels : array-like of shape (n_points,)
            Numbers, booleans or strings. None or NaN marks a failed trial, which spends no budget.
        earlier : bool, default False
            Whether this is existing data, which spends no budget.
        exact : bool, default False
            Whether a point far from every pending query is always a point of the user's own. By
            default it answers a query if it can be that query, rounded to a dial's settings.

        Raises
        ------
        ValueError
            If any point or label is invalid. The learner is then unchanged.
        """
        self.loop.tell(*self._parse_sites(where), labels, earlier, exact)

    def undo(self) -> None:
        """Remove the last answer. If it matched a query, that query is pending again."""
        labelers = storage.select_extra_keys(self.extra_keys, len(self.loop.journal)).get(
            "labelers"
        )
        if labelers and labelers[-1]:
            raise ValueError("The last answer is from the table or another labeler, so it is kept.")
        self.loop.undo()
        self.extra_keys = storage.select_extra_keys(self.extra_keys, len(self.loop.journal))

    def extend(self, labels: int) -> None:
        """Increase the budget.

        Parameters
        ----------
        labels : int
            The number of labels to add.
        """
        self.loop.extend(labels)

    @property
    def done(self) -> bool:
        """Whether the run has stopped. `result.stop_reason` gives the reason."""
        return self.loop.get_stop_reason() is not None

    @property
    def result(self) -> Result:
        """The current rounds, excess risk and stop reason."""
        return self.loop.get_result()

    @property
    def rounds(self) -> tuple[Round, ...]:
        """The completed rounds."""
        return tuple(self.loop.get_rounds())

    @property
    def settings(self) -> LearnerSettings:
        """The constructor's arguments."""
        return self.loop.settings

    @property
    def budget(self) -> int:
        """The budget, including any extension."""
        return self.loop.budget

    @property
    def labels_used(self) -> int:
        """The number of labels charged to the budget."""
        return self.loop.journal.charged_count

    @property
    def outstanding(self) -> Queries:
        """The pending queries, in the form that `ask` returns."""
        return self._format_sites(self.loop.pending)

    @property
    def classes(self) -> NDArray[Any]:
        """The declared or observed labels, sorted. Of two, the positive one is last."""
        encoding = self.loop.encoding
        return np.array([encoding.names[code] for code in encoding.sorted_codes])

    @property
    def history(self) -> tuple[Sites, list[Label | None]]:
        """All points or row indices passed to `tell`, and their labels (None for failed trials)."""
        entries = self.loop.journal[:]
        return entries.user_sites.copy(), self.loop.encoding.decode(entries.codes)

    def predict(self, X: PointsLike) -> NDArray[Any]:
        """Predict the class of each point.

        Parameters
        ----------
        X : array-like or DataFrame of shape (n_points, n_features)
            Points in the user's units. Those outside the bounds are clipped.

        Returns
        -------
        ndarray of shape (n_points,)
            The positive label where P(positive) ≥ level. With more than two classes, the most
            probable label.
        """
        probability, classes = self._compute_probability(X), self.classes
        if len(classes) > 2:
            return np.asarray(classes[probability.argmax(axis=1)])
        return np.asarray(classes[np.where(probability[:, 0] >= self.settings.level, -1, 0)])

    def predict_proba(self, X: PointsLike) -> Floats:
        """Estimate the class probabilities.

        Parameters
        ----------
        X : array-like or DataFrame of shape (n_points, n_features)

        Returns
        -------
        ndarray of shape (n_points, n_classes)
            In the order of `classes`. While only one class is known, the remaining probability
            belongs to classes that have not been observed.
        """
        probability, encoding = self._compute_probability(X), self.loop.encoding
        if len(encoding.names) == 1:
            return probability if encoding.target_codes == (0,) else 1 - probability
        if probability.shape[1] == 1:
            return np.hstack([1 - probability, probability])
        return np.asarray(probability / probability.sum(axis=1, keepdims=True))

    def band(self, X: PointsLike) -> tuple[Floats, Floats]:
        """Return the confidence limits for P(positive).

        Parameters
        ----------
        X : array-like or DataFrame of shape (n_points, n_features)

        Returns
        -------
        lower, upper : ndarray of shape (n_points,)
            With more than two classes, the shape is (n_points, n_classes). The limits are 0 and 1
            outside the bounds, and while only one class has been observed (except "certified").
        """
        (points, is_unknown), estimate = self._locate_points(X), self.loop.get_estimate()
        if estimate is None:
            return np.zeros(len(points)), np.ones(len(points))
        lower, upper = np.where(is_unknown[:, None], [[[0]], [[1]]], estimate.band(points))
        return (lower[:, 0], upper[:, 0]) if lower.shape[1] == 1 else (lower, upper)

    def in_doubt(self, X: PointsLike) -> Bools:
        """Return whether each point is in the active set.

        Parameters
        ----------
        X : array-like or DataFrame of shape (n_points, n_features)

        Returns
        -------
        ndarray of bool, of shape (n_points,)
            With "certified", all predictions outside the active set are correct with probability
            1 − alpha.
        """
        (points, is_unknown), estimate = self._locate_points(X), self.loop.get_estimate()
        return estimate.active(points) | is_unknown if estimate else is_unknown

    def save(self, path: str | PathLike[str]) -> None:
        """Write the run to a JSON file, atomically.

        Parameters
        ----------
        path : str or path-like
            An existing file is replaced. If another program has added answers since this learner
            loaded or saved it, they are kept, and this learner receives them too.

        Raises
        ------
        ValueError
            If the file has conflicting changes, or is an experiment that this learner was not
            loaded from. The file and the learner are then unchanged.
        """
        from explorer.tables import replace_file  # imports pandas

        resolved, learner = Path(path).resolve(), self
        with lock_file(resolved, str(path)) if resolved.is_file() else nullcontext():
            if resolved.is_file():
                learner = self._merge_file(resolved, str(path))
            contents = json.dumps(learner.to_dict(), allow_nan=False).encode()
            replace_file(path, contents)
        self.loop, self.extra_keys = learner.loop, learner.extra_keys
        self._checkpoints[resolved] = Checkpoint.from_loop(self.loop, contents)

    def _merge_file(self, path: Path, name: str) -> Self:
        """Return a learner with this one's answers and those that others have added to `path`."""
        contents, base = path.read_bytes(), self._checkpoints.get(path)
        if base is None and storage.has_trials(contents):
            raise ValueError(
                f"{name} is an experiment with trials, and this learner was not loaded from it. "
                "Pass another path, or remove the file."
            )
        if base is None or base.matches_contents(contents):
            return self
        try:
            saved = storage.parse_json(contents, name)
            merged = type(self).from_dict(saved, name, estimator=self.estimator)
            if not storage.is_same_run(merged.to_dict(), self.to_dict()) or not (
                "trials" in saved or base.is_prefix_of(merged.loop)
            ):
                raise ValueError("it now contains another run")
            merge_changes(base, self.loop, merged.loop)
        except ValueError as error:
            raise ValueError(
                f"{name} has changed since this learner loaded or saved it, and is kept: "
                f"{str(error).rstrip('.')}. Save to another path."
            ) from None
        return merged

    def to_dict(self) -> SavedState:
        """Return the JSON object that `save` writes."""
        return dict(storage.convert_to_json_types(self.collect_state()))

    def collect_state(self) -> SavedState:
        """Return the keys of `to_dict`, with arrays that are the learner's own and not copies."""
        extra_keys = storage.select_extra_keys(self.extra_keys, len(self.loop.journal))
        domain_keys = {"kind": self.kind, **self._serialize_domain()}
        return storage.serialize_loop(self.loop, domain_keys) | extra_keys

    @classmethod
    def load(cls, path: str | PathLike[str], *, estimator: Any = None) -> Self:
        """Read a saved learner, which continues exactly as the original would.

        Parameters
        ----------
        path : str or path-like
            A file from `save` or from `explorer start`.
        estimator : scikit-learn classifier, optional
            Required if the run had one, because the file does not contain it.

        Returns
        -------
        Learner

        Raises
        ------
        ValueError
            If the file is corrupt, has a newer format, or names an unregistered method.
        """
        contents = Path(path).read_bytes()
        saved = storage.parse_json(contents, str(path))
        learner = cls.from_dict(saved, str(path), estimator=estimator)
        learner._checkpoints[Path(path).resolve()] = Checkpoint.from_loop(learner.loop, contents)
        if notice := storage.describe_release_change(saved):
            warnings.warn(f"{path}: {notice}", stacklevel=2)
        return learner

    @classmethod
    def from_dict(
        cls, saved: SavedState, source: str = "The content", *, estimator: Any = None
    ) -> Self:
        """Invert `to_dict`. Error messages refer to `saved` as `source`."""
        storage.check_compatibility(saved, source)
        storage.check_estimator(saved, estimator, source)
        saved = saved | {"estimator": estimator}
        with storage.report_corruption(source):
            saved = storage.migrate_state(saved)
            learner_class = {child.kind: child for child in Learner.__subclasses__()}[saved["kind"]]
            learner = learner_class._from_saved_arguments(saved)
            if defaults := storage.find_changed_defaults(learner.loop, saved):
                settings = saved["settings"] | {"options": saved["settings"]["options"] | defaults}
                learner = learner_class._from_saved_arguments(saved | {"settings": settings})
            storage.restore_loop(learner.loop, saved, *learner._parse_sites(saved["told"]))
            learner.extra_keys = storage.select_extra_keys(saved, len(learner.loop.journal))
        if not isinstance(learner, cls):
            name = type(learner).__name__
            raise ValueError(f"{source} contains a {name}; open it with {name}.load.")
        return learner

    def _locate_points(self, X: PointsLike) -> tuple[Floats, Bools]:
        """Return `X` in the unit cube, and the points about which the labels imply nothing."""
        values, latest = self.units.parse_points(X), self.loop.get_latest_round()
        is_uninformed = latest is None or (
            latest.stopping_rule.data.has_one_class and not self.loop.method.bounds_risk
        )
        is_outside = self.units.find_out_of_bounds(values).any(axis=1)
        return self.units.to_cube(values), is_outside | is_uninformed

    def _compute_probability(self, X: PointsLike) -> Floats:
        if estimate := self.loop.get_estimate():
            return estimate.probability(self.units.to_cube(self.units.parse_points(X)))
        raise ValueError("No label has been recorded yet, so there is no estimate to predict from.")

    @abstractmethod
    def _format_sites(self, sites: Sites) -> Queries: ...

    @abstractmethod
    def _parse_sites(self, where: PointsLike) -> tuple[Sites, Sites]:
        """Validate `where`, and return it in the user's units and as sites of the domain."""

    @abstractmethod
    def _serialize_domain(self) -> SavedState: ...

    @classmethod
    @abstractmethod
    def _from_saved_arguments(cls, saved: SavedState) -> Self: ...
