"""The results of a study: its runs, the mean risks and the fitted slopes."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING, Literal, NamedTuple

import numpy as np
import scipy

from explorer.arrays import Floats

if TYPE_CHECKING:
    import pandas as pd

SLOPE_TOLERANCE = 0.1  # allows for the logarithmic factors in the theorems
MAX_DECISIVE_MARGIN = 0.2  # a slope with a wider margin of error is not called consistent

type SlopeVerdict = Literal[
    "consistent", "steeper", "falls short", "budget too small", "undecided", "no theory"
]


class AsymptoticRange(NamedTuple):
    """A necessary condition for a slope to show the asymptotic rate, known before any run."""

    min_size: float  # a lower limit on the smallest size
    min_ratio: float  # a lower limit on the largest size divided by the smallest


class StudyRun(NamedTuple):
    curve: str
    size: int
    repetition: int
    seed: int
    risk: float


class MeanRisk(NamedTuple):
    curve: str
    size: int
    runs: int
    mean: float
    error: float  # the standard error
    lower: float
    upper: float


class SlopeFit(NamedTuple):
    """The regression of ln(mean) on ln(size), and its comparison with the theoretical slope."""

    curve: str
    slope: float
    lower: float
    upper: float
    theory: float
    falls_short: bool
    verdict: SlopeVerdict


@dataclass(frozen=True)
class StudyResult:
    """The finished runs of a study, with their means and slopes. Intervals are at 95%.

    Attributes
    ----------
    finished_runs : tuple of StudyRun
        The runs that have finished.
    planned_count : int
        The number of runs in the complete study.
    exponents : mapping of str to float
        The theoretical rate exponent, by curve.
    sizes : tuple of int
        All planned budgets or sample sizes.
    note : str
        A description of any substituted setting.
    asymptotic_ranges : mapping of str to AsymptoticRange
        The sizes that the theoretical rate needs, by curve.
    """

    finished_runs: tuple[StudyRun, ...]
    planned_count: int
    exponents: Mapping[str, float]
    sizes: tuple[int, ...]
    note: str
    asymptotic_ranges: Mapping[str, AsymptoticRange] = field(default_factory=dict, kw_only=True)

    @property
    def complete(self) -> bool:
        """Whether all planned runs have finished."""
        return len(self.finished_runs) == self.planned_count

    @cached_property
    def runs(self) -> pd.DataFrame:
        """One row per run: curve, size, repetition, seed, risk."""
        return make_data_frame(self.finished_runs, StudyRun._fields)

    @cached_property
    def curves(self) -> pd.DataFrame:
        """One row per curve and size: curve, size, runs, mean, error, lower, upper."""
        return make_data_frame(self.means, MeanRisk._fields)

    @cached_property
    def slopes(self) -> pd.DataFrame:
        """One row per curve: curve, slope, lower, upper, theory, falls_short, verdict."""
        return make_data_frame(self.slope_fits, SlopeFit._fields)

    @cached_property
    def means(self) -> list[MeanRisk]:
        rows = []
        for curve, (sizes, risks) in self._risk_matrices.items():
            for size, column in zip(sizes, risks.T, strict=True):
                values = column[~np.isnan(column)]
                mean, error = float(values.mean()), _compute_standard_error(values)
                # Risks are positive and skewed, so the interval is for the logarithm of the mean.
                log_margin = get_t_quantile(len(values)) * error / mean if mean > 0 else math.nan
                interval = mean / math.exp(log_margin), mean * math.exp(log_margin)
                rows.append(MeanRisk(curve, int(size), len(values), mean, error, *interval))
        return rows

    @cached_property
    def slope_fits(self) -> list[SlopeFit]:
        rows = []
        for curve, (sizes, risks) in self._risk_matrices.items():
            slope, margin = _fit_slope(sizes, risks)
            theory = -self.exponents.get(curve, math.nan)
            verdict = _judge_slope(slope - theory, margin, np.nanmean(risks, axis=0))
            if not math.isfinite(theory):
                verdict = "no theory"
            elif verdict != "consistent" and self.find_required_sizes(curve):
                verdict = "budget too small"
            interval = slope - margin, slope + margin
            rows.append(
                SlopeFit(curve, slope, *interval, theory, verdict == "falls short", verdict)
            )
        return rows

    def find_required_sizes(self, curve: str) -> tuple[float, float] | None:
        """Return a range of sizes that the rate of `curve` needs, or None if its runs span one."""
        sizes = self._risk_matrices[curve][0]
        is_started = any(run.repetition for run in self.finished_runs) or self.complete
        if curve not in self.asymptotic_ranges or not is_started:  # some sizes are still pending
            return None
        min_size, min_ratio = self.asymptotic_ranges[curve]
        start = max(min_size, float(sizes[0]))
        is_spanned = sizes[0] >= min_size and sizes[-1] >= start * min_ratio * (1 - 1e-6)
        return None if is_spanned else (start, start * min_ratio)

    @cached_property
    def _risk_matrices(self) -> dict[str, tuple[Floats, Floats]]:
        """Each curve's sizes and its risks by (repetition, size), with NaN for pending runs."""
        matrices = {}
        for curve in dict.fromkeys(run.curve for run in self.finished_runs):
            runs = [run for run in self.finished_runs if run.curve == curve]
            _, size, repetition, _, risk = zip(*runs, strict=True)
            sizes, column = np.unique(size, return_inverse=True)
            risks = np.full((max(repetition) + 1, len(sizes)), np.nan)
            risks[repetition, column] = risk
            matrices[curve] = sizes, risks
        return matrices


def make_data_frame(rows: Sequence[tuple[object, ...]], columns: Sequence[str]) -> pd.DataFrame:
    import pandas as pd  # deferred, because plotting a study does not need pandas

    return pd.DataFrame(rows, columns=list(columns))


def _fit_slope(sizes: Floats, risks: Floats) -> tuple[float, float]:
    """Return the least-squares slope and its margin of error.

    The margin combines the sampling error, by the delta method over repetitions, with any scatter
    of the means about the line that sampling error does not explain.
    """
    means = np.nanmean(risks, axis=0)
    is_positive = means > 0
    if (size_count := int(is_positive.sum())) < 2:
        return math.nan, math.nan
    centered = np.log(sizes[is_positive]) - np.log(sizes[is_positive]).mean()
    weights, log_means = centered / (centered @ centered), np.log(means[is_positive])
    slope = float(weights @ log_means)
    relative_risks = risks[:, is_positive] / means[is_positive]
    relative_risks = relative_risks[~np.isnan(relative_risks).any(axis=1)]
    run_count = len(relative_risks)
    margin = get_t_quantile(run_count) * _compute_standard_error(relative_risks @ weights)
    if size_count > 2 and run_count > 1:
        residual_maker = np.eye(size_count) - 1 / size_count - np.outer(centered, weights)
        explained = (relative_risks @ residual_maker).var(axis=0, ddof=1).sum() / run_count
        excess = max(np.sum((residual_maker @ log_means) ** 2) - explained, 0) / (size_count - 2)
        misfit_error = math.sqrt(excess * (weights @ weights))
        margin = math.hypot(margin, get_t_quantile(size_count - 1) * misfit_error)
    return slope, margin


def _judge_slope(difference: float, margin: float, means: Floats) -> SlopeVerdict:
    """Classify `difference`, the fitted minus the theoretical slope. A NaN is undecided."""
    if difference + margin < -SLOPE_TOLERANCE and np.all(np.diff(means) <= 0):
        return "steeper"
    if means.min() <= 0:  # the fit omits the smallest risks, so it is biased
        return "undecided"
    if difference - margin > SLOPE_TOLERANCE:
        return "falls short"
    is_consistent = abs(difference) <= SLOPE_TOLERANCE and margin <= MAX_DECISIVE_MARGIN
    return "consistent" if is_consistent else "undecided"


def _compute_standard_error(values: Floats) -> float:
    return float(values.std(ddof=1) / math.sqrt(len(values))) if len(values) > 1 else math.nan


def get_t_quantile(count: int, level: float = 0.975) -> float:
    """Return the `level` quantile of Student's t distribution for a mean of `count` values."""
    return float(scipy.special.stdtrit(count - 1, level))
