"""The interface between the loop and a method. All points here lie in the unit cube."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, ClassVar, Protocol

import numpy as np
from numpy.typing import ArrayLike, NDArray

from explorer.active.labels import MAX_CLASSES, Label
from explorer.arrays import Bools, Floats

# Locations to label: points (n_sites, n_features) in a box, row indices (n_sites,) in a pool.
type Sites = NDArray[Any]

MAX_BUDGET = 10**7  # takes up to 4 GB in six dimensions
_NODE_COUNT = 2**12  # quadrature nodes of a BandEstimate
_CANDIDATE_COUNT = 2**13  # minimum number of draws that the default proposal filters


@dataclass(frozen=True)
class LabeledData:
    """All labeled points, in the order of the calls to `tell`.

    Attributes
    ----------
    points : ndarray of shape (n_labels, n_features)
        Scaled to the unit cube.
    targets : ndarray of bool, of shape (n_labels, n_columns)
        One column for the positive class if there are two classes, otherwise one per class.
    round_start : int
        The index of the latest round's first label.
    classes : tuple
        The user's labels, in the order of the columns. Of two, the positive one is last.
    """

    points: Floats
    targets: Bools
    round_start: int
    classes: tuple[Label, ...] = ()

    def __len__(self) -> int:
        return len(self.points)

    @property
    def has_one_class(self) -> bool:
        """Whether all labels are equal, or there are none."""
        return bool((self.targets == self.targets[:1]).all())

    @property
    def signs(self) -> NDArray[np.int8]:
        """Y = ±1, for two classes."""
        return self.targets[:, 0].view(np.int8) * np.int8(2) - np.int8(1)


@dataclass(frozen=True)
class MethodConfig:
    """The learner's `budget`, `level` and `alpha`, which every method receives."""

    budget: int
    level: float
    alpha: float

    @property
    def threshold(self) -> float:
        """The level on the scale of η."""
        return 2 * self.level - 1


@dataclass(frozen=True)
class PoolError:
    """The share of a pool's rows that `predict` misclassifies, with its 1 − alpha interval.

    Parameters
    ----------
    value, lower, upper : float
        The estimate and its limits.
    """

    value: float
    lower: float
    upper: float

    def __str__(self) -> str:
        return f"{self.value:.1%} (between {self.lower:.1%} and {self.upper:.1%})"


class Domain(Protocol):
    """The sites that can be labeled, and the distribution Π that weights errors."""

    dimension: int

    def get_nodes(self, count: int) -> Floats:
        """Return up to `count` fixed, equally weighted quadrature nodes for Π."""

    def sample_candidates(self, count: int, excluded: Sites, rng: np.random.Generator, /) -> Sites:
        """Draw up to `count` sites from Π. A pool omits the rows in `excluded`."""

    def get_points(self, sites: Sites) -> Floats:
        """Return the coordinates of `sites`, with shape (n_sites, n_features)."""


class Estimate(Protocol):
    """An immutable fit. Probabilities have one column per column of `LabeledData.targets`."""

    @property
    def resolution(self) -> int:
        """The finest dyadic level m in use."""

    @property
    def active_mass(self) -> float:
        """Π of the active set."""

    @property
    def band_width(self) -> float:
        """The band's mean half-width δ on the active set, on the scale of η = 2P − 1."""

    @property
    def risk(self) -> float:
        """The excess risk E 2|P − level|·1{misclassified}: a bound if `Method.bounds_risk`."""

    def probability(self, points: Floats) -> Floats:
        """Return the estimate of P, with shape (n_points, n_columns)."""

    def band(self, points: Floats) -> tuple[Floats, Floats]:
        """Return the lower and upper confidence limits for P, in the shape of `probability`."""

    def active(self, points: Floats) -> Bools:
        """Return whether each point is in the active set, where its class is undetermined."""


class BandEstimate:
    """An `Estimate` derived from one function that gives probabilities and their error bounds.

    The active set is where the band admits more than one class. `risk` is the largest excess risk
    that is consistent with the band.

    Parameters
    ----------
    method : Method
        Supplies Π and the level.
    predict : callable
        `predict(points)` returns the probabilities, of shape (n_points,) or (n_points, n_columns),
        and the band's half-width: a scalar, one value per point, or one per probability.
    resolution : int, default 0
        The dyadic level of the fit, if it has one.
    """

    def __init__(
        self,
        method: Method,
        predict: Callable[[Floats], tuple[ArrayLike, ArrayLike]],
        resolution: int = 0,
    ) -> None:
        self._predict, self._level, self.resolution = predict, method.config.level, resolution
        nodes = method.domain.get_nodes(_NODE_COUNT)
        regrets = self._compute_max_regret(nodes)
        lower, upper = self.band(nodes)
        is_active = regrets > 0
        self.risk, self.active_mass = float(regrets.mean()), float(is_active.mean())
        self.band_width = float((upper - lower)[is_active].mean()) if is_active.any() else 0.0

    def probability(self, points: Floats) -> Floats:
        return self._evaluate(points)[0]

    def band(self, points: Floats) -> tuple[Floats, Floats]:
        return self._evaluate(points)[1:]

    def active(self, points: Floats) -> Bools:
        return self._compute_max_regret(points) > 0

    def _evaluate(self, points: Floats) -> tuple[Floats, Floats, Floats]:
        center, radius = (np.column_stack([values]) for values in self._predict(points))
        return center.clip(0, 1), (center - radius).clip(0, 1), (center + radius).clip(0, 1)

    def _compute_max_regret(self, points: Floats) -> Floats:
        probability, lower, upper = self._evaluate(points)
        if probability.shape[1] == 1:
            level = self._level
            regrets = 2 * np.where(probability >= level, level - lower, upper - level)
        else:
            is_predicted = np.arange(probability.shape[1]) == probability.argmax(axis=1)[:, None]
            regrets = np.where(is_predicted, 0, upper - lower[is_predicted][:, None])
        return np.asarray(regrets.max(axis=1, initial=0))


class Method(ABC):
    """A rule that fits an estimate to the labels and proposes the next round.

    A subclass implements `update`, and may override `propose` and the class attributes. It must
    keep no state between calls, because a saved run is rebuilt from its labels. The learner passes
    keywords that it does not know to `__init__`.

    Parameters
    ----------
    domain : Domain
        The box or the pool, scaled to the unit cube.
    config : MethodConfig
        The learner's `budget`, `level` and `alpha`.

    Attributes
    ----------
    name : str
        The key in `METHODS`, saved files and URLs. The default is the class name in lower case.
    title : str
        The menu entry. The default is the class name.
    description : str
        One sentence for help texts.
    has_nested_active_sets : bool
        A point that leaves the active set never returns, so an empty active set stops the run.
    has_strict_rounds : bool
        The method accepts only its own queries, and is updated only when none is pending.
    has_pointwise_band : bool
        The band is meant to hold at each point separately, not at all points at once.
    bounds_risk : bool
        `Estimate.risk` is an upper bound with probability 1 − alpha.
    risk_safety_factor : float
        Unless `bounds_risk`, a run stops only when this multiple of `Estimate.risk` is below
        `tolerance`. It covers the estimate's error on a boundary that the fit cannot resolve.
    needs_regular_marginal : bool
        Π must be nearly uniform, so the columns of a pool are quantile-transformed.
    needs_holder_bound : bool
        `__init__` requires `holder=(β, B)`.
    needs_direction : bool
        `__init__` requires `increasing_in` or `decreasing_in`.
    supports_multiclass : bool
        The method accepts more than two classes.
    max_classes : int
        The limit on their number.
    needs_table : bool
        The method runs only in a `PoolLearner`, on columns of any type. Its estimates have an
        `error`, which is a `PoolError`, and no excess risk.
    page_settings : tuple of str
        The settings of the active-learning page that `__init__` takes as keywords.
    max_budget : int
        The largest budget that a learner accepts.
    max_study_budget : int or None
        The largest budget in a page's study, where a single run cannot be cancelled.
    max_smoothness : float
        The largest Hölder exponent β that improves the method's rate.

    Examples
    --------
    >>> import math
    >>> from scipy.spatial import KDTree
    >>> from explorer.active import ActiveLearner, BandEstimate, Method
    >>> class LocalMean(Method):
    ...     def update(self, previous, data):
    ...         tree, count = KDTree(data.points), math.isqrt(len(data))
    ...
    ...         def predict(points):
    ...             _, indices = tree.query(points, range(1, count + 1))
    ...             return data.targets[indices].mean(axis=1), count**-0.5
    ...
    ...         return BandEstimate(self, predict)
    >>> learner = ActiveLearner([(20, 80)], budget=100, method=LocalMean)
    >>> while not learner.done:
    ...     X = learner.ask()
    ...     learner.tell(X, X[:, 0] > 43)
    >>> learner.predict([[30], [60]])
    array([False,  True])
    """

    name: ClassVar[str]
    title: ClassVar[str]
    description: ClassVar[str] = ""
    has_nested_active_sets: ClassVar[bool] = False
    has_strict_rounds: ClassVar[bool] = False
    has_pointwise_band: ClassVar[bool] = False
    bounds_risk: ClassVar[bool] = False
    risk_safety_factor: ClassVar[float] = 4.5
    needs_regular_marginal: ClassVar[bool] = False
    needs_holder_bound: ClassVar[bool] = False
    needs_direction: ClassVar[bool] = False
    supports_multiclass: ClassVar[bool] = False
    max_classes: ClassVar[int] = MAX_CLASSES
    needs_table: ClassVar[bool] = False
    page_settings: ClassVar[tuple[str, ...]] = ()
    max_budget: ClassVar[int] = MAX_BUDGET
    max_study_budget: ClassVar[int | None] = None
    max_smoothness: ClassVar[float] = math.inf

    def __init_subclass__(cls) -> None:
        super().__init_subclass__()
        # An inherited name would make a saved run load as the parent class.
        cls.name = vars(cls).get("name", cls.__name__.lower())
        cls.title = vars(cls).get("title", cls.__name__)

    def __init__(self, domain: Domain, config: MethodConfig) -> None:
        self.domain, self.config = domain, config

    @abstractmethod
    def update(self, previous: Any, data: LabeledData, /) -> Estimate:
        """Fit an estimate to all of `data`.

        Parameters
        ----------
        previous : Estimate or None
            This method's estimate after the previous round, or None in the first round.
        data : LabeledData
            At least one label.

        Returns
        -------
        Estimate
        """

    def propose(
        self,
        estimate: Any,
        data: LabeledData,
        queried: Sites,
        max_count: int,
        rng: np.random.Generator,
        /,
    ) -> Sites:
        """Select the sites of the next round.

        The default draws from Π restricted to the active set, or from all of Π if no candidate is
        active. Each round adds half as many labels as there are, and at least √budget.

        Parameters
        ----------
        estimate : Estimate or None
            The latest result of `update`, or None before the first label.
        data : LabeledData
        queried : ndarray
            The labeled sites, followed by the failed, pending and queued ones.
        max_count : int
            The maximum number of sites.
        rng : numpy.random.Generator
            The only permitted source of randomness.

        Returns
        -------
        ndarray
            Points in a box or row indices in a pool, ordered so that every prefix is space-filling.
        """
        count = min(max_count, max(math.isqrt(self.config.budget), len(data) // 2))
        sites = self.domain.sample_candidates(max(_CANDIDATE_COUNT, 8 * count), queried, rng)
        if estimate is not None and len(sites):
            is_active = estimate.active(self.domain.get_points(sites))
            sites = sites[is_active] if is_active.any() else sites
        return sites[:count]
