"""The learner that queries points in a box."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from itertools import compress
from typing import TYPE_CHECKING, Any, Self, cast

import numpy as np

from explorer.active import storage
from explorer.active.domains import Box
from explorer.active.learners import Learner
from explorer.active.loop import check_integer
from explorer.active.method import Sites
from explorer.active.quantized_box import QuantizedBox
from explorer.active.storage import SavedState
from explorer.active.threshold.method import Threshold
from explorer.active.threshold.report import IntervalCriterion, ThresholdReport, make_frame
from explorer.active.units import BoundsLike, PointsLike, Units, Variable
from explorer.arrays import Floats
from explorer.problems import Marginal

if TYPE_CHECKING:
    from pandas import DataFrame

type Points = Floats | DataFrame

_DIRECTION_KEYS = "increasing_in", "decreasing_in"


class ActiveLearner(Learner[Points]):
    """A `Learner` that queries points anywhere in a box.

    Parameters
    ----------
    bounds : sequence or dict of (low, high)
        The range of each variable. With a dict, `ask` returns DataFrames, and the columns of
        DataFrame arguments are matched by name.
    budget : int
        The maximum number of labels.
    seed : int, default 0
        The source of all the learner's randomness.
    marginal : Marginal, optional
        The distribution Π that weights errors, on the unit cube. The default is uniform.
    log_scale : list of names or indices, optional
        Variables with positive bounds that are searched and weighted on a logarithmic axis.
    choices : dict, optional
        For a variable's name or index, the only values that `ask` may return. Each has the weight
        of the interval that is nearest to it. It cannot be combined with `marginal`.
    increasing_in, decreasing_in : name or index, optional
        The variable with which P(positive) rises, or falls. Either one selects the method
        "threshold", which estimates the value of that variable at which P(positive) = `level`.
    guess_rate : float, optional
        The lower plateau of P(positive), such as 0.5 in a forced choice of two. By default it is
        learned, and expected to be near 0.
    lapse_rate : float, optional
        One minus the upper plateau. By default it is learned.
    interval_width, interval_ratio : float, optional
        Stop when upper − lower, or upper / lower, is at most this value for the threshold's
        interval, wherever the threshold may be within the bounds.
    **settings
        `method`, `level`, `tolerance`, `alpha`, `positive`, `classes` and the method's options. See
        `Learner`.

    Examples
    --------
    >>> learner = ActiveLearner(bounds=[(20, 80)], budget=100, seed=0)
    >>> while not learner.done:
    ...     X = learner.ask()
    ...     learner.tell(X, X[:, 0] > 43)
    >>> learner.predict([[30], [60]])
    array([False,  True])
    """

    kind = "box"

    def __init__(
        self,
        bounds: BoundsLike,
        budget: int,
        seed: int = 0,
        *,
        marginal: Marginal | None = None,
        log_scale: Variable | Iterable[Variable] = None,
        choices: Mapping[Variable, Iterable[float]] | None = None,
        increasing_in: Variable = None,
        decreasing_in: Variable = None,
        guess_rate: float | None = None,
        lapse_rate: float | None = None,
        interval_width: float | None = None,
        interval_ratio: float | None = None,
        **settings: Any,
    ) -> None:
        units = Units.from_bounds(bounds).with_log_scale(() if log_scale is None else log_scale)
        self.units = units if choices is None else units.with_choices(choices)
        dimension = self.units.dimension
        self.marginal = marginal or Marginal.uniform(dimension)
        if not isinstance(self.marginal, Marginal) or self.marginal.dimension != dimension:
            raise ValueError(f"marginal must be a Marginal of dimension {dimension}.")
        domain = Box(self.marginal)
        if self.units.choices:
            if self.marginal.levels.any():
                raise ValueError("marginal and choices both define Π. Pass only one of them.")
            domain = QuantizedBox(dimension, self.units.cube_choices)
        for key, variable in zip(_DIRECTION_KEYS, (increasing_in, decreasing_in), strict=True):
            if variable is not None:
                settings = {
                    "method": Threshold,
                    **settings,
                    key: self.units.find_axis(variable, key),
                }
        rates = {"guess_rate": guess_rate, "lapse_rate": lapse_rate}
        limits = {"interval_width": interval_width, "interval_ratio": interval_ratio}
        for key, value in (rates | limits).items():
            if value is not None and increasing_in is None and decreasing_in is None:
                raise ValueError(f"{key} needs increasing_in or decreasing_in.")
        settings |= {key: rate for key, rate in rates.items() if rate is not None}
        super().__init__(domain, budget, seed, **settings)
        self.interval_width, self.interval_ratio = interval_width, interval_ratio
        if interval_width is not None or interval_ratio is not None:
            axis = self.threshold_report.axis.index
            self.loop.interval_criterion = IntervalCriterion(self.units, axis, *limits.values())

    @property
    def threshold_axis(self) -> int | None:
        """The index of the variable in `increasing_in` or `decreasing_in`, if there is one."""
        method = self.loop.method
        return method.axis.index if isinstance(method, Threshold) else None

    @property
    def is_increasing(self) -> bool:
        """Whether `increasing_in` was given."""
        return "increasing_in" in self.settings.options

    @property
    def threshold_report(self) -> ThresholdReport:
        """The current thresholds and slopes, as an immutable object."""
        if not isinstance(method := self.loop.method, Threshold):
            raise ValueError(
                f"method={method.name!r} estimates no threshold. Create the learner with "
                "increasing_in or decreasing_in."
            )
        return ThresholdReport(self.units, cast(Any, self.loop.get_estimate()), method.axis)

    def estimate_threshold(self, at: PointsLike | None = None) -> DataFrame:
        """Estimate the value of the monotone variable at which P(positive) = level.

        Parameters
        ----------
        at : array-like, dict or DataFrame of shape (n_points, n_features − 1), optional
            Values of the other variables. It is None if there are none.

        Returns
        -------
        DataFrame with the columns threshold, lower, upper and status
            One row per point, in the user's units. The limits are a pointwise 1 − alpha credible
            interval, and may extend beyond the bounds. `status` is a key of `THRESHOLD_STATUSES`.
            For "below_range" and "above_range", `threshold` is that bound and the outer limit is
            infinite. For "contradiction" and "no_data", `threshold` is NaN.

        Examples
        --------
        >>> learner = ActiveLearner({"load": (20, 80)}, budget=20, increasing_in="load")
        >>> while not learner.done:
        ...     X = learner.ask()
        ...     learner.tell(X, X["load"] > 43)
        >>> learner.estimate_threshold()[["threshold", "status"]].round()
           threshold    status
        0       43.0  in_range
        """
        return self.threshold_report.estimate_threshold(at)

    def estimate_slope(self, at: PointsLike | None = None) -> DataFrame:
        """Estimate the derivative of P(positive) at the threshold, per unit of its variable.

        Parameters
        ----------
        at : array-like, dict or DataFrame of shape (n_points, n_features − 1), optional
            As for `estimate_threshold`.

        Returns
        -------
        DataFrame with the columns slope, lower and upper
            NaN where the threshold's status is not "in_range".
        """
        return self.threshold_report.estimate_slope(at)

    def track_threshold(self, at: PointsLike | None = None) -> DataFrame:
        """Return the threshold's estimate after each round.

        Parameters
        ----------
        at : array-like, dict or DataFrame of shape (1, n_features − 1), optional
            One point, as for `estimate_threshold`.

        Returns
        -------
        DataFrame
            The column labels_used, which includes earlier data, and those of `estimate_threshold`.
        """
        report, rounds = self.threshold_report, self.loop.get_rounds(include_open=True)
        if len(contexts := report.parse_contexts(at)) != 1:
            raise ValueError(f"at must be one point, not {len(contexts)}.")
        empty = report.compute_columns(contexts[:0])
        reports = (replace(report, estimate=cast(Any, round_.estimate)) for round_ in rounds)
        rows = [empty, *(each.compute_columns(contexts) for each in reports)]
        columns = {key: np.concatenate([row[key] for row in rows]) for key in empty}
        label_counts = np.array([round_.labels_used for round_ in rounds], dtype=int)
        return make_frame({"labels_used": label_counts, **columns})

    def _format_sites(self, sites: Sites) -> Points:
        return self.units.format_points(self.units.from_cube(sites))

    def _parse_sites(self, where: PointsLike) -> tuple[Sites, Sites]:
        values = self.units.parse_points(where)
        self.units.check_bounds(values)
        return values, self.units.to_cube(values)

    def _serialize_domain(self) -> SavedState:
        marginal = {key: getattr(self.marginal, key) for key in ("corners", "levels", "masses")}
        bounds = np.column_stack([self.units.low, self.units.high])
        axes = range(self.units.dimension)
        return {
            "names": self.units.names,
            "bounds": bounds,
            "marginal": marginal,
            "log_scale": [axis in self.units.log_axes for axis in axes],
            "choices": [self.units.choices.get(axis) for axis in axes],
            "interval_width": self.interval_width,
            "interval_ratio": self.interval_ratio,
        }

    @classmethod
    def _from_saved_arguments(cls, saved: SavedState) -> Self:
        names, bounds, marginal = saved["names"], saved["bounds"], Marginal(**saved["marginal"])
        bounds = dict(zip(names, bounds, strict=True)) if names else bounds
        variables = names or range(len(bounds))
        listed = zip(variables, saved["choices"], strict=True)
        arguments = storage.get_learner_arguments(saved)
        for key in arguments.keys() & _DIRECTION_KEYS:  # a name takes precedence over an index
            arguments[key] = variables[check_integer(key, arguments[key], 0, len(variables) - 1)]
        return cls(
            bounds,
            marginal=marginal,
            log_scale=list(compress(variables, saved["log_scale"])),
            choices={variable: values for variable, values in listed if values is not None},
            interval_width=saved.get("interval_width"),
            interval_ratio=saved.get("interval_ratio"),
            **arguments,
        )
