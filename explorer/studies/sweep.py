"""A study of the rate exponents as one of β, γ and d varies."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from explorer.arrays import Floats
from explorer.problems.registry import ProblemFamily, ProblemSource
from explorer.studies.rates import (
    compute_rate_exponent,
    make_geometric_sizes,
    rate_study,
    resolve_study_family,
)
from explorer.studies.results import SlopeVerdict, StudyResult, StudyRun, make_data_frame
from explorer.studies.runner import Study
from explorer.studies.user_learners import LearnerFactory
from explorer.theory import Rates

if TYPE_CHECKING:
    import pandas as pd

SWEEP_SYMBOLS = {"smoothness": "β", "noise_exponent": "γ", "dimension": "d"}
SWEEP_VALUES: dict[str, Sequence[float]] = {
    "smoothness": (0.3, 0.5, 0.7, 1, 1.5, 2),
    "noise_exponent": (0.3, 0.5, 0.7, 1, 1.5, 2),
    "dimension": (1, 2, 3, 4),
}
# Fewer labels do not resolve the longest wave when γ is small, which biases the slope.
DEFAULT_BUDGETS = tuple(make_geometric_sizes(2000, 600_000))


class ExponentEstimate(NamedTuple):
    """The measured exponent r of N^(−r) at one value of the parameter, with a 95% interval."""

    method: str
    value: float
    exponent: float
    lower: float
    upper: float
    theory: float
    verdict: SlopeVerdict


@dataclass(frozen=True)
class SweepDesign:
    """The parameter that varies, the (method, value) of each curve, and each method's theory."""

    parameter: str
    points: Mapping[str, tuple[str, float]]
    theory_values: Floats
    theory_exponents: Mapping[str, Floats]  # at `theory_values`


@dataclass(frozen=True)
class SweepResult(StudyResult):
    """A `StudyResult` with one curve for each method and value of the parameter."""

    design: SweepDesign

    @cached_property
    def estimates(self) -> pd.DataFrame:
        """One row per curve: method, value, exponent, lower, upper, theory, verdict."""
        return make_data_frame(self.exponent_estimates, ExponentEstimate._fields)

    @cached_property
    def exponent_estimates(self) -> list[ExponentEstimate]:
        return [
            ExponentEstimate(*self.design.points[curve], -slope, -upper, -lower, -theory, verdict)
            for curve, slope, lower, upper, theory, _, verdict in self.slope_fits
        ]


@dataclass(frozen=True, kw_only=True)
class SweepStudy(Study):
    design: SweepDesign

    def get_method(self, curve: str) -> str:
        return self.design.points[curve][0]

    def make_result(self, runs: Sequence[StudyRun]) -> SweepResult:
        return SweepResult(**vars(super().make_result(runs)), design=self.design)


def list_sweep_parameters(family: ProblemFamily) -> list[str]:
    """Return the keys of `SWEEP_VALUES` on which the members of `family` depend."""
    has_free_dimension = not family.dimension and {"dimension", "marginal"} & family.parameters
    exponents = [name for name in ("smoothness", "noise_exponent") if name in family.parameters]
    return exponents + ["dimension"] * bool(has_free_dimension)


def sweep_study(
    parameter: str = "smoothness",
    smoothness: float = 1,
    noise_exponent: float = 0.5,
    dimension: int = 1,
    family: ProblemSource = "weierstrass",
    methods: Sequence[str] = ("passive", "plugin"),
    budgets: Sequence[int] = DEFAULT_BUDGETS,
    repetitions: int = 20,
    seed: int = 0,
    degree: int | None = None,
    values: Sequence[float] | None = None,
    *,
    learners: Mapping[str, LearnerFactory] | None = None,
) -> SweepStudy:
    """Define one `rate_study` for each value of β, γ or d.

    Parameters
    ----------
    parameter : {"smoothness", "noise_exponent", "dimension"}, default="smoothness"
        The parameter that varies. The argument of that name is ignored.
    smoothness, noise_exponent : float
        The exponents β and γ.
    dimension : int, default=1
        The number of variables d.
    family : str or ProblemFamily, default="weierstrass"
        A problem family whose members depend on `parameter`.
    methods : sequence of str, default=("passive", "plugin")
        The learners to compare.
    budgets : sequence of int, optional
        The label budgets. The default is six from 2,000 to 600,000.
    repetitions : int, default=20
        The number of runs for each value, method and budget.
    seed : int, default=0
        The source of all randomness.
    degree : int, optional
        The polynomial degree, as in `rate_study`.
    values : sequence of float, optional
        The values of `parameter`. The default is 0.3 to 2 for β and γ, and 1 to 4 for d. Values at
        which `family` has no member are omitted, and listed in `Study.note`.
    learners : mapping of str to callable, optional
        Further learners, as in `rate_study`.

    Returns
    -------
    SweepStudy
        The input of `run_study`, whose result also has `estimates`.

    Examples
    --------
    >>> sweep_study("dimension", methods=["passive"], values=[1, 4]).exponents
    {'passive, d = 1': 0.5, 'passive, d = 4': 0.25}
    """
    if parameter not in SWEEP_VALUES:
        raise ValueError(f"parameter must be one of {', '.join(SWEEP_VALUES)}, not {parameter!r}.")
    symbol, fixed = SWEEP_SYMBOLS[parameter], Rates(smoothness, noise_exponent, dimension)
    resolved = resolve_study_family(family)
    if parameter not in list_sweep_parameters(resolved):
        raise ValueError(f"“{resolved.title}” does not depend on {symbol}, so it cannot be swept.")
    fixed = replace(fixed, dimension=resolved.dimension or dimension)
    values = sorted(set(SWEEP_VALUES[parameter] if values is None else values))
    if not values:
        raise ValueError("values must not be empty.")

    def get_rates(value: float) -> Rates:
        return replace(fixed, **{parameter: value})  # type: ignore[arg-type]

    def make_study(rates: Rates) -> Study:
        exponents = rates.smoothness, rates.noise_exponent, rates.dimension
        return rate_study(
            *exponents, resolved, methods, budgets, repetitions, seed, degree, learners=learners
        )

    studies = {value: make_study(get_rates(value)) for value in values}
    if not all(study.exponents for study in studies.values()):
        raise ValueError(f"A sweep requires the members of “{resolved.title}” to state β and γ.")
    names, note = list(studies[values[0]].trials), ""
    if omitted := [value for value in values if studies[value].note]:
        region = resolved.region
        note = f"No member has {symbol} = {', '.join(f'{value:g}' for value in omitted)}"
        note += f" at these settings. {region.reason if region else ''}"
        if omitted == values:
            raise ValueError(note)
    points = {
        f"{method}, {symbol} = {value:g}": (method, value)
        for value in values
        if value not in omitted
        for method in names
    }
    start, stop = values[0], values[-1]
    grid = np.union1d(values, np.linspace(start, stop, 60))
    if parameter == "dimension":
        grid = np.arange(start, stop + 1)
    theory = {
        method: np.array([compute_rate_exponent(method, get_rates(x), degree) for x in grid])
        for method in names
    }
    sources = [(curve, method, studies[value]) for curve, (method, value) in points.items()]
    return SweepStudy(
        {curve: study.trials[method] for curve, method, study in sources},
        budgets,
        repetitions,
        seed,
        {curve: study.exponents[method] for curve, method, study in sources},
        note,
        asymptotic_ranges={
            curve: study.asymptotic_ranges[method] for curve, method, study in sources
        },
        design=SweepDesign(parameter, points, grid, theory),
    )
