"""The results of `ActiveModel`. Each parameter names one of its settings or another result."""

from collections.abc import Iterator, Mapping
from dataclasses import replace

from explorer.active import METHODS, Method
from explorer.active.registry import resolve_method
from explorer.active.slices import GridSlice
from explorer.arrays import Floats
from explorer.models.active_constraints import is_method_applicable
from explorer.models.base import Progress
from explorer.models.replay import get_round_index
from explorer.problems import (
    MARGINALS,
    FamilyMember,
    fitted_noise_exponent,
    fitted_smoothness,
)
from explorer.problems.drawing import parse_drawing
from explorer.problems.region import ReachableRegion
from explorer.problems.registry import ProblemSource, resolve_family
from explorer.studies.active.ensemble import RunEnsemble, iterate_ensemble
from explorer.studies.active.runs import (
    LearnerOptions,
    MethodComparison,
    RunAtRound,
    SimulatedRun,
    compare_methods,
    iterate_run,
)
from explorer.studies.active.sections import Section, make_run_section
from explorer.studies.active.selection import PilotSelection, simulate_pilot
from explorer.studies.simulation import estimate_holder_bound
from explorer.studies.user_learners import LearnerFactory, UserLearner

type MethodSource = str | type[Method]
type MethodOptions = dict[str, LearnerOptions]  # by method name


def get_member_budget(problem: ProblemSource, budget: int) -> int:
    """Return `budget` if the problem depends on it, else 0, which keeps `member` cached."""
    return budget if "budget" in resolve_family(problem).parameters else 0


def build_member(
    problem: ProblemSource,
    smoothness: float,
    noise_exponent: float,
    dimension: int,
    marginal: str,
    seed: int,
    member_budget: int,
    drawing: str,
) -> FamilyMember:
    family = resolve_family(problem)
    dimension = family.dimension or dimension
    exponents = {"smoothness": smoothness, "noise_exponent": noise_exponent}
    domain = {"dimension": dimension, "marginal": MARGINALS[marginal](dimension)}
    return family.make_member(
        **exponents, **domain, budget=member_budget, seed=seed, drawing=drawing
    )


def get_region_point(
    problem: ProblemSource, dimension: int, smoothness: float, noise_exponent: float
) -> tuple[ReachableRegion | None, float, float]:
    return resolve_family(problem).get_region(dimension), smoothness, noise_exponent


def get_drawn_points(problem: ProblemSource, drawing: str) -> Floats | None:
    """Return the points (x, η) of `drawing`, or None if the problem does not use them."""
    return parse_drawing(drawing) if "drawing" in resolve_family(problem).parameters else None


def fit_exponents(member: FamilyMember) -> tuple[FamilyMember, float, float]:
    return member, fitted_smoothness(member.problem), fitted_noise_exponent(member.problem, 2**12)


def list_methods(problem: ProblemSource, method: MethodSource) -> dict[str, type[Method]]:
    """Return those of the registered methods and `method` that apply to `problem`, by name."""
    selected, family = resolve_method(method), resolve_family(problem)
    methods = {**METHODS, selected.name: selected}
    return {name: each for name, each in methods.items() if is_method_applicable(each, family)}


def build_method_options(
    problem: ProblemSource,
    method: MethodSource,
    alpha: float,
    level: float,
    degree: int,
    constants: str,
    allocation: str,
    band_scale: float,
    min_regularity: float,
) -> MethodOptions:
    """Return the keywords of `ActiveLearner` for each of `list_methods`."""
    band = {"constants": constants, "band_scale": band_scale, "min_regularity": min_regularity}
    shared = {"alpha": alpha, "level": level}
    settings = {"degree": degree, "allocation": allocation, **band, **shared}
    family, options = resolve_family(problem), dict[str, dict[str, object]]()
    direction = {"increasing_in": family.increasing_in, "guess_rate": family.guess_rate}
    for name, each in list_methods(problem, method).items():
        if not each.needs_direction or level > (family.guess_rate or 0):
            options[name] = {"method": name if METHODS.get(name) is each else each, **shared}
            options[name] |= {key: settings[key] for key in each.page_settings}
            options[name] |= direction if each.needs_direction else {}
    return dict(options)


def select_method_options(method: MethodSource, options: MethodOptions) -> LearnerOptions:
    if (name := resolve_method(method).name) not in options:
        raise ValueError(
            f"Method {name!r} does not apply to this problem. Choose one of {', '.join(options)}."
        )
    return options[name]


def build_run_template(
    member: FamilyMember, budget: int, seed: int, passive: str, degree: int
) -> SimulatedRun:
    """Return a run with no method and no rounds. The wavelet baseline requires d = 1."""
    baseline_method = passive if member.problem.dimension == 1 else "passive"
    return SimulatedRun(member.problem, budget, seed, baseline_method, degree)


def _add_holder_bound(options: LearnerOptions, run: SimulatedRun, factor: float) -> LearnerOptions:
    if not resolve_method(options["method"]).needs_holder_bound:
        return options
    return {**options, "holder": estimate_holder_bound(run.problem, factor)}


def simulate_run(
    run_template: SimulatedRun,
    method_choice: LearnerOptions,
    tolerance: float,
    holder_factor: float,
) -> Iterator[SimulatedRun | Progress]:
    method_options = {**method_choice, "tolerance": tolerance or None}
    run_options = _add_holder_bound(method_options, run_template, holder_factor)
    for run in iterate_run(replace(run_template, options=run_options)):
        yield run
        yield Progress(run.steps[-1].round.labels_used / run.budget, f"Round {len(run.steps) + 1}")


def stream_ensemble(run: SimulatedRun, run_count: int) -> Iterator[RunEnsemble | Progress]:
    finished_count = 0
    for ensemble in iterate_ensemble(run, run_count):
        finished_count += ensemble is not None
        yield ensemble or Progress(finished_count / run_count, "Repeating the run")


def select_round(run: SimulatedRun, round: int | None) -> RunAtRound:
    return run, get_round_index(round, len(run.steps))


def build_grid(
    member: FamilyMember,
    across: int,
    up: int,
    x1: float,
    x2: float,
    x3: float,
    x4: float,
    x5: float,
    x6: float,
) -> GridSlice:
    dimension = member.problem.dimension
    if dimension == 1:
        return GridSlice.from_dimension(dimension)
    axes = (0, 1) if dimension == 2 else (across - 1, (up or dimension) - 1)
    return GridSlice(axes, (x1, x2, x3, x4, x5, x6)[:dimension])


def compute_section(moment: RunAtRound, grid: GridSlice, layer: str) -> Section:
    return make_run_section(*moment, grid, layer)


def compute_profile(moment: RunAtRound, grid: GridSlice) -> Section:
    """Evaluate the estimate along the vertical line of `grid`."""
    return make_run_section(*moment, replace(grid, axes=grid.axes[-1:]), "estimate")


def select_level(run_template: SimulatedRun, options: MethodOptions) -> PilotSelection:
    return simulate_pilot(run_template, options["plugin"])


def stream_comparison(
    run_template: SimulatedRun,
    options: MethodOptions,
    learners: Mapping[str, LearnerFactory],
    holder_factor: float,
    repeats: int,
) -> Iterator[MethodComparison | Progress]:
    methods = {
        name: _add_holder_bound(options[name], run_template, holder_factor) for name in options
    }
    user_learners = [UserLearner(name, factory) for name, factory in learners.items()]
    for progress, comparison in compare_methods(run_template, methods, repeats, user_learners):
        yield comparison or Progress(progress, "Racing")
