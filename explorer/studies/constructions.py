"""Studies of any lower-bound construction: its rate, a comparison, and simulated learners."""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from typing import TYPE_CHECKING

import numpy as np

from explorer.arrays import Floats
from explorer.cancellation import raise_if_cancelled
from explorer.problems.marginal import make_kronecker_points
from explorer.studies.rates import (
    MAJORITY_VOTE,
    BoundComparison,
    LowerBoundResult,
    LowerBoundStudy,
    simulate_risk,
)
from explorer.studies.results import StudyRun, make_data_frame
from explorer.studies.simulation import LEARNERS, PASSIVE_METHODS
from explorer.theory import BudgetSweep, CustomFamily, HypercubeFamily, Rates, iterate_sweep
from explorer.theory.constructions import Construction

if TYPE_CHECKING:
    import pandas as pd

type FamilyOfBudget = Callable[[int], HypercubeFamily]

MIN_SWEEP_BUDGET, TYPICAL_MAX_SWEEP_BUDGET, MAX_SWEEP_BUDGET = 10, 10**8, 10**60
MIN_SWEEP_LENGTH, MAX_SWEEP_LENGTH = 4, 6
MAX_SWEEP_BUMPS = 1024  # exceeded only to reach MIN_SWEEP_LENGTH
SWEEP_BUMP_LIMIT = 8192  # never exceeded: each family takes seconds
MAX_PROBED_BUMPS = 16
SWEEP_BUDGET_RATIO = 4  # the minimum, between consecutive budgets
BUDGET_RESOLUTION = 1.01


@dataclass(frozen=True, eq=False)
class RateMeasurement:
    """The sweep of a construction over N at one (β, γ, d).

    Attributes
    ----------
    sweep : BudgetSweep
        The families, checks and bounds of the budgets measured so far.
    planned_count : int
        The number of budgets of the complete sweep.
    note : str
        The error that prevented larger budgets, if any.
    """

    construction: Construction
    sweep: BudgetSweep
    planned_count: int
    note: str = ""

    @property
    def is_complete(self) -> bool:
        return len(self.sweep.budgets) == self.planned_count

    @property
    def has_one_family(self) -> bool:
        """Whether every budget got bumps of the same number and height."""
        return len({(family.bump_count, family.height) for family in self.sweep.families}) == 1

    @property
    def proved_exponent(self) -> float:
        """That of `sweep`, or NaN if there is one family, which enough labels will identify."""
        return math.nan if self.has_one_family else self.sweep.proved_exponent

    @property
    def rates(self) -> Rates:
        family = self.sweep.families[0]
        return Rates(family.smoothness, family.noise_exponent, family.dimension)

    @property
    def published_exponent(self) -> float:
        """The exponent in the construction's paper, or NaN."""
        get_exponent = self.construction.get_exponent
        return get_exponent(self.rates) if get_exponent else math.nan

    @cached_property
    def signal_ratios(self) -> dict[str, Floats]:
        """By sampling: the labels that reach one bump, over the 1/a² that reveal its sign."""
        rows = [list(count_labels_per_bump(family).values()) for family in self.sweep.families]
        squared_heights = np.array([family.height for family in self.sweep.families]) ** 2
        return dict(zip(("passive", "active"), np.transpose(rows) * squared_heights, strict=True))

    @cached_property
    def table(self) -> pd.DataFrame:
        """One row per budget: the family's size, the bounds, the failures and the constants."""
        sweep = self.sweep
        failures = [
            "; ".join(name for name, check in checks.items() if not check.passed)
            for checks in sweep.checks
        ]
        columns = {
            "budget": sweep.budgets,
            "bump_count": [family.bump_count for family in sweep.families],
            "height": [family.height for family in sweep.families],
            "assouad_bound": sweep.assouad_bounds,
            "fano_bound": sweep.fano_bounds,
            "failed_checks": failures,
        } | sweep.constants
        return make_data_frame(list(zip(*columns.values(), strict=True)), list(columns))


# By construction name: its sweep, or the reason why it has none at these settings.
type RateComparison = dict[str, RateMeasurement | str]


def count_labels_per_bump(family: HypercubeFamily) -> dict[str, float]:
    """Return the mean number of the N labels that fall on one bump, by sampling."""
    mean_mass = float(family.measurements.masses.mean())
    return {"passive": family.budget * mean_mass, "active": family.budget / family.bump_count}


def iterate_rate_measurements(
    construction: Construction, dimension: int, smoothness: float, noise_exponent: float
) -> Iterator[RateMeasurement]:
    """Sweep `construction` over the budgets of `select_sweep_budgets`, and yield after each."""

    def make_family(budget: int) -> HypercubeFamily:
        return construction.build_family(budget, dimension, smoothness, noise_exponent)

    budgets, note = select_sweep_budgets(make_family)
    for sweep in iterate_sweep(make_family, budgets):
        yield RateMeasurement(construction, sweep, len(budgets), note)


def measure_rate(
    construction: Construction, dimension: int, smoothness: float, noise_exponent: float
) -> RateMeasurement:
    """Return the last result of `iterate_rate_measurements`."""
    *_, result = iterate_rate_measurements(construction, dimension, smoothness, noise_exponent)
    return result


def select_sweep_budgets(make_family: FamilyOfBudget) -> tuple[list[int], str]:
    """Return budgets for a sweep, and the message of any error that prevented larger ones.

    A grid changes in steps, which would bias a slope. So each budget is the largest that gets its
    family. Of the budgets within the limits, the largest are kept, as the nearest to asymptotic.
    """
    budgets, budget, error = list[int](), MIN_SWEEP_BUDGET, None
    while budget <= MAX_SWEEP_BUDGET:
        try:
            family, error = make_family(budget), None
            if isinstance(family, CustomFamily) and family.bump_count > SWEEP_BUMP_LIMIT:
                raise ValueError(
                    f"At N = {budget:,} there are {family.bump_count:,} bumps, and the sweep "
                    f"measures at most {SWEEP_BUMP_LIMIT:,}."
                )
        except ValueError as raised:
            error = raised
            if budgets or budget > TYPICAL_MAX_SWEEP_BUDGET:
                break
        else:
            is_large = family.bump_count > MAX_SWEEP_BUMPS or budget > TYPICAL_MAX_SWEEP_BUDGET
            if is_large and len(budgets) >= MIN_SWEEP_LENGTH:
                break
            budgets.append(budget := _find_last_budget(make_family, family, budget))
        budget *= SWEEP_BUDGET_RATIO
    if error and len(budgets) < MIN_SWEEP_LENGTH - 1:
        raise error
    return budgets[-MAX_SWEEP_LENGTH:], str(error or "")


def _find_last_budget(make_family: FamilyOfBudget, family: HypercubeFamily, start: int) -> int:
    """Return the largest budget that gets `family`, or `start` if every larger budget does."""
    diagonal = np.geomspace(1e-9, 0.999, 256)[:, None].repeat(family.dimension, axis=1)
    points = np.vstack([make_kronecker_points(256, family.dimension), diagonal])
    if family.bump_count <= MAX_PROBED_BUMPS:  # thin bumps can change while their number does not
        points = np.vstack([points, family.measurements.peaks[family.measurements.is_located]])

    def compute_fingerprint(candidate: HypercubeFamily) -> tuple[int, bytes, bytes]:
        values = candidate.eta(points).tobytes(), candidate.density(points).tobytes()
        return candidate.bump_count, *values

    def is_same_family(budget: int) -> bool:
        raise_if_cancelled()
        try:
            return compute_fingerprint(make_family(budget)) == expected
        except ValueError:
            return budget >= 2**63  # NumPy rejects such an integer, which says nothing of the grid

    expected, low, ratio = compute_fingerprint(family), start, BUDGET_RESOLUTION
    while is_same_family(high := math.ceil(low * ratio)):
        if high > MAX_SWEEP_BUDGET:
            return start
        low, ratio = high, min(ratio**4, 16)
    while high > max(low * BUDGET_RESOLUTION, low + 1):
        middle = max(math.isqrt(low * high), low + 1)
        low, high = (middle, high) if is_same_family(middle) else (low, middle)
    return low


@dataclass(frozen=True)
class ConstructionResult(LowerBoundResult):
    """A `LowerBoundResult` in which a passive family does not bound the active learners."""

    @property
    def unbounded_curves(self) -> set[str]:
        if all(family.sampling == "active" for family in self.families.values()):
            return set()
        return {run.curve for run in self.finished_runs} - {MAJORITY_VOTE, *PASSIVE_METHODS}

    @cached_property
    def comparisons(self) -> list[BoundComparison]:
        exempt, rows = self.unbounded_curves, super().comparisons
        return [row._replace(below=row.below and row.curve not in exempt) for row in rows]


@dataclass(frozen=True, kw_only=True)
class ConstructionStudy(LowerBoundStudy):
    def make_result(self, runs: Sequence[StudyRun]) -> ConstructionResult:
        return ConstructionResult(**vars(super().make_result(runs)))


def make_construction_study(
    make_family: FamilyOfBudget,
    methods: Sequence[str],
    budgets: Sequence[int],
    repetitions: int = 20,
    seed: int = 0,
) -> ConstructionStudy:
    """Define a study of the mean excess risk over random σ, on each budget's own family.

    Budgets at which `make_family` raises, or at which the Assouad bound is 0, are omitted, and
    `note` says why.
    """
    families, notes = {}, []
    for budget in budgets:
        try:
            family = make_family(budget)
            if not family.assouad_bound > 0:
                raise ValueError("The Assouad bound is 0, so there is nothing to compare with.")
            families[budget] = family
        except ValueError as error:
            notes.append(f"N = {budget:,}: {error}")
    if not families:
        raise ValueError(notes[-1])
    trials = {name: partial(_run_trial, families, name) for name in methods}
    return ConstructionStudy(
        trials, list(families), repetitions, seed, note=" ".join(notes), families=families
    )


def simulate_informed_vote(family: HypercubeFamily, seed: int) -> float:
    """Return the excess risk, on a random member, of a likelihood-weighted vote on each bump.

    Under active sampling the labels are shared evenly among the peaks of the bumps.
    """
    rng = np.random.default_rng(seed)
    member = family.member(family.random_signs(rng))
    if family.sampling == "active":
        points = np.resize(family.measurements.peaks, (int(family.budget), family.dimension))
    else:
        points = member.marginal.sample(int(family.budget), rng)
    indices = family.find_bump_index(points)
    points, indices = points[indices >= 0], indices[indices >= 0]
    scores = 1e-9 * family.random_signs(rng)  # breaks ties
    if len(points):
        labels, ones = member.label(points, rng), np.ones(family.bump_count)
        likelihoods = np.array([1 + labels * family.eta(points, sign * ones) for sign in (1, -1)])
        log_ratios = np.subtract(*np.log(likelihoods.clip(1e-300)))
        scores += np.bincount(indices, log_ratios, family.bump_count)
    estimate = np.where(scores > 0, 1, -1)
    return member.excess_risk(lambda nodes: family.eta(nodes, estimate) >= 0)


def _run_trial(families: dict[int, HypercubeFamily], name: str, budget: int, seed: int) -> float:
    family = families[budget]
    if name == MAJORITY_VOTE:
        return simulate_informed_vote(family, seed)
    # A learner that shared the seed of σ would be correlated with the signs.
    return simulate_risk(family.member(family.random_signs(seed)), LEARNERS[name], budget, seed + 1)
