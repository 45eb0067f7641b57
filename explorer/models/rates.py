"""The model of the rates page."""

from collections.abc import Mapping
from functools import partial
from typing import Any, ClassVar

import numpy as np
import param

from explorer.active.polynomials import MAX_DEGREE
from explorer.models.active_constraints import constrain_exponents
from explorer.models.base import Computed
from explorer.models.menus import make_family_menu, make_learner_menu
from explorer.models.settings import FilteredSelector, LogInteger, LogNumber, OpenSelector
from explorer.models.study import StudyModel, StudyUpdates, stream_study_results
from explorer.models.user_settings import LearnerFactories
from explorer.problems import FamilyMember, Problem, ProblemFamily, ReachableRegion
from explorer.problems.families import SMOOTH_WAVE
from explorer.problems.marginal import MAX_DIMENSION
from explorer.problems.registry import ProblemSource
from explorer.studies.phase_diagram import (
    NOISE_EXPONENT_RANGE,
    QUANTITY_TITLES,
    SMOOTHNESS_RANGE,
    compute_phase_diagram,
)
from explorer.studies.rates import (
    get_stated_rates,
    get_uniform_member,
    make_geometric_sizes,
    mixture_study,
    rate_study,
    resolve_study_family,
)
from explorer.studies.sweep import DEFAULT_BUDGETS, list_sweep_parameters, sweep_study
from explorer.studies.user_learners import LearnerFactory
from explorer.theory import Rates
from explorer.theory.bias import BiasProfile, bias_profile

EXPONENT_SETTINGS = {"smoothness", "noise_exponent"}
STUDY_SETTINGS = {"smoothness", "repetitions", "seed", "all_cores"}
LEARNER_SETTINGS = STUDY_SETTINGS | {"noise_exponent", "dimension", "family", "methods", "fit"}
VISIBLE_SETTINGS = {
    "phases": EXPONENT_SETTINGS | {"dimension", "tolerance", "quantity"},
    "learners": LEARNER_SETTINGS | {"budget"},
    "sweep": LEARNER_SETTINGS | {"swept", "sweep_budget"},
    "mixtures": STUDY_SETTINGS | {"sparsity", "n"},
    "bias": EXPONENT_SETTINGS | {"function", "degree", "level", "seed"},
}
MIN_CURVE_BUDGET = 300
DEGREES = {"Constant": 0, "Linear": 1, "Quadratic": 2, "Cubic": 3}
make_function_menu = partial(make_family_menu, {SMOOTH_WAVE.title: SMOOTH_WAVE.name})


def _is_tab_offered(model: Any, tab: str) -> bool:
    """Return whether `tab` applies to the model's problem."""
    family = resolve_study_family(model.family)
    applies = {
        "phases": not isinstance(model.family, Problem) or bool(get_stated_rates(model.family)),
        "sweep": bool(list_sweep_parameters(family)),
        "bias": (family.dimension or 1) == 1,
    }
    return applies.get(tab, True)


def _make_budgets(min_budget: int, max_budget: int) -> list[int]:
    return make_geometric_sizes(min(min_budget, max_budget // 10), max_budget)


def _stream_rate_study(
    smoothness: float,
    noise_exponent: float,
    dimension: int,
    family: ProblemSource,
    methods: list[str],
    learners: Mapping[str, LearnerFactory],
    fit: int | None,
    budget: int,
    repetitions: int,
    seed: int,
    all_cores: bool,
) -> StudyUpdates:
    parameters = smoothness, noise_exponent, dimension, family
    budgets = _make_budgets(MIN_CURVE_BUDGET, budget)
    study = rate_study(*parameters, methods, budgets, repetitions, seed, fit, learners=learners)
    return stream_study_results(study, all_cores)


def _stream_sweep_study(
    swept: str,
    smoothness: float,
    noise_exponent: float,
    dimension: int,
    family: ProblemSource,
    methods: list[str],
    learners: Mapping[str, LearnerFactory],
    fit: int | None,
    sweep_budget: int,
    repetitions: int,
    seed: int,
    all_cores: bool,
) -> StudyUpdates:
    budgets = _make_budgets(DEFAULT_BUDGETS[0], sweep_budget)
    parameters = swept, smoothness, noise_exponent, dimension, family
    study = sweep_study(*parameters, methods, budgets, repetitions, seed, fit, learners=learners)
    return stream_study_results(study, all_cores)


def _stream_mixture_study(
    sparsity: int, smoothness: float, n: int, repetitions: int, seed: int, all_cores: bool
) -> StudyUpdates:
    sizes = make_geometric_sizes(100, n, 5)
    study = mixture_study(
        sparsity=sparsity, smoothness=smoothness, sizes=sizes, repetitions=repetitions, seed=seed
    )
    return stream_study_results(study, all_cores)


def _resolve_function(function: ProblemSource) -> ProblemFamily:
    family = SMOOTH_WAVE if function == SMOOTH_WAVE.name else resolve_study_family(function)
    if (family.dimension or 1) > 1:
        raise ValueError(f"function must have dimension 1, not {family.dimension}.")
    return family


def _find_region(
    tab: str, swept: str, family: ProblemSource, function: ProblemSource, dimension: int
) -> ReachableRegion | None:
    """Return the region of the family that `tab` builds at the sliders' (β, γ), if any."""
    if tab == "learners" or (tab, swept) == ("sweep", "dimension"):
        return resolve_study_family(family).get_region(dimension)
    return _resolve_function(function).get_region(1) if tab == "bias" else None


def _build_member(
    function: ProblemSource, smoothness: float, noise_exponent: float, seed: int
) -> FamilyMember:
    return get_uniform_member(_resolve_function(function), smoothness, noise_exponent, 1, seed)


def _compute_bias_profile(member: FamilyMember, smoothness: float, degree: int) -> BiasProfile:
    """Test the problem's own β, or else the slider's."""
    return bias_profile(member.problem, member.problem.smoothness or smoothness, degree)


class RatesModel(StudyModel):
    """The theoretical rate exponents, simulated learning curves, and Assumption 2.2.

    Parameters
    ----------
    **settings
        Values of the parameters below, such as `smoothness`, `noise_exponent` and `dimension`.
        `problem` is a `Problem` to study in place of the families. `learners` maps names to
        functions (bounds, budget, seed) whose learners join `learning` and `sweep`.

    Attributes
    ----------
    rates : Rates
        The exponents at the selected (β, γ, d).
    target : tuple of (Rates, float)
        `rates` and the target excess risk `tolerance`.
    phases : PhaseDiagram
        The property `quantity` over the (β, γ) plane.
    learning, mixtures : StudyResult
        The results of `rate_study` and of `mixture_study`.
    sweep : SweepResult
        The result of `sweep_study` over the parameter `swept`.
    bias : BiasProfile
        The projection bias of `function` at each level.
    projection : tuple of (BiasProfile, int)
        `bias` and the selected `level`.

    Examples
    --------
    >>> RatesModel(smoothness=1, noise_exponent=1, dimension=2).rates.passive
    0.5
    """

    menus: ClassVar = {
        "family": make_family_menu,
        "methods": make_learner_menu,
        "function": make_function_menu,
    }

    tab = FilteredSelector(
        _is_tab_offered,
        objects={
            "Phase diagram": "phases",
            "Learning curves": "learners",
            "Sweep β, γ or d": "sweep",
            "Rates of chapter III": "mixtures",
            "Assumption 2.2": "bias",
        },
    )
    smoothness = param.Number(
        1.0,
        bounds=SMOOTHNESS_RANGE,
        step=0.1,
        label="Smoothness β",
        doc="η is within L·distance^β of its Taylor polynomial, so a smoother η needs fewer "
        "cells. In chapter III, β is the smoothness of the kernel.",
    )
    noise_exponent = param.Number(
        0.5,
        bounds=NOISE_EXPONENT_RANGE,
        step=0.1,
        label="Noise exponent γ",
        doc="The mass where |η| ≤ t is at most K·t^γ. The larger γ, the less of the cube stays "
        "in doubt, and the more it pays to ask only there.",
    )
    dimension = param.Integer(
        1,
        bounds=(1, MAX_DIMENSION),
        label="Dimension d",
        doc="The number of features. Choosing the labels is like removing min(β,1)·γ of them.",
    )
    tolerance = LogNumber(
        1e-3,
        bounds=(1e-6, 0.1),
        label="Target excess risk ε",
        doc="A rate N^−r reaches ε with about ε^(−1/r) labels, up to constants and logarithms.",
    )
    quantity = param.Selector(
        objects={title: name for name, title in QUANTITY_TITLES.items()},
        label="Shade by",
        doc="The exponent, or the comparison of two, that colours the diagram.",
    )
    swept = param.Selector(
        objects={
            "Smoothness β": "smoothness",
            "Noise exponent γ": "noise_exponent",
            "Dimension d": "dimension",
        },
        label="Sweep",
        doc="The parameter along the horizontal axis. The sliders fix the other two.",
    )
    problem = param.ClassSelector(
        class_=Problem, doc="A user's problem. Assigning it selects it as `family` and `function`."
    )
    learners = LearnerFactories({}, doc="The user's own learners, which join `methods`.")
    family = OpenSelector(
        resolve_study_family,
        default="weierstrass",
        **make_family_menu(),
        label="Problems",
        doc="The waves are as rough as β allows wherever η crosses zero, so they show the rates. "
        "On the Cantor set the risk falls in steps. With one boundary it may fall faster.",
    )
    methods = param.ListSelector(
        ["passive", "plugin"],
        **make_learner_menu(),
        label="Learners",
        doc="All meet the same problems. The upper bounds are proved for the plug-in method; the "
        "other active learners are shown against the same slope.",
    )
    fit = param.Selector(
        objects={"Degree ⌈β⌉ − 1": None} | DEGREES,
        label="Pieces",
        doc="The polynomials of the passive and plug-in fits. The theorems need degree ⌈β⌉ − 1. "
        "A higher one has the same rate, with other constants.",
    )
    budget = LogInteger(
        100_000,
        bounds=(1000, 10**6),
        label="Largest budget N",
        doc="A slope fitted over a longer range has a narrower interval. Too short a range cannot "
        "show the rate.",
    )
    sweep_budget = LogInteger(
        DEFAULT_BUDGETS[-1],
        bounds=(1000, 10**6),
        label="Largest budget N",
        doc="Each exponent is fitted from 2,000 labels up to this many. A shorter range runs "
        "sooner, but has wider intervals.",
    )
    sparsity = param.Integer(
        2,
        bounds=(1, 4),
        label="Sparsity",
        doc="How many of the dictionary's four blocks the truth uses. It changes the constant, "
        "not the rate.",
    )
    n = LogInteger(
        100_000,
        bounds=(1000, 10**6),
        label="Largest sample n",
        doc="The samples run from 100 up to this size, and the errors fall as they grow.",
    )
    function = OpenSelector(
        _resolve_function,
        default="cantor",
        **make_function_menu(),
        label="Function η",
        doc="The families are no smoother than β says. The smooth wave is infinitely smooth, and "
        "only claimed to be β-smooth, as is any problem that states no β.",
    )
    degree = param.Integer(
        0,
        bounds=(0, MAX_DEGREE),
        label="Degree r",
        doc="Of the polynomial on each cell. It can use smoothness up to r + 1.",
    )
    level = param.Integer(
        4, bounds=(1, 8), label="Level m", doc="The projection on show has 2^m cells."
    )

    rates = Computed(Rates)
    target = Computed(lambda rates, tolerance: (rates, tolerance))
    region = Computed(_find_region)
    region_point = Computed(
        lambda region, smoothness, noise_exponent: (region, smoothness, noise_exponent)
    )
    phases = Computed(compute_phase_diagram)
    learning = Computed(_stream_rate_study)
    sweep = Computed(_stream_sweep_study)
    mixtures = Computed(_stream_mixture_study)
    member = Computed(_build_member)
    bias = Computed(_compute_bias_profile)
    projection = Computed(lambda bias, level: (bias, level))

    presets: ClassVar[dict[str, dict[str, Any]]] = {
        "Fast only if you choose": {"noise_exponent": 1.2, "dimension": 3},
        "The gap for β > 1": {"smoothness": 2.0, "dimension": 2, "quantity": "gap"},
        "Little to gain": {"noise_exponent": 0.3, "dimension": 6},
        "η stays clear of zero": {"noise_exponent": 2.0},
        "Slopes on a line": {"tab": "learners"},
        "Slopes in the plane": {"tab": "learners", "dimension": 2},
        "A budget too small": {"tab": "learners", "family": "cantor", "dimension": 3}
        | {"smoothness": 0.7, "noise_exponent": 1.0},
        "Smoother is faster": {"tab": "sweep"},
        "Less noise, more gain": {"tab": "sweep", "swept": "noise_exponent", "smoothness": 0.5},
        "The curse of dimension": {"tab": "sweep", "swept": "dimension", "noise_exponent": 1.0},
        "Sparse mixtures": {"tab": "mixtures"},
        "Assumption 2.2 holds": {"tab": "bias", "smoothness": 0.5, "noise_exponent": 1.0},
        "Assumption 2.2 fails": {"tab": "bias", "function": "wave", "degree": 1, "level": 2},
    }

    def __init__(self, **settings: Any) -> None:
        super().__init__(**settings)
        self._select_problem({"problem", *settings})
        self._constrain_exponents(set(settings))
        self.param.watch(
            lambda *events: self._select_problem({event.name for event in events}),
            ["problem", "tab"],
            onlychanged=False,
        )
        self.param.watch(
            lambda *events: self._constrain_exponents({event.name for event in events}),
            [*EXPONENT_SETTINGS, "tab", "swept", "family", "function", "dimension"],
        )

    def choose(self, smoothness: float, noise_exponent: float) -> None:
        """Set β and γ, clipped to their bounds and rounded to two significant digits."""
        beta = np.clip(smoothness, *SMOOTHNESS_RANGE)
        gamma = np.clip(noise_exponent, *NOISE_EXPONENT_RANGE)
        self.param.update(smoothness=float(f"{beta:.2g}"), noise_exponent=float(f"{gamma:.2g}"))

    def get_hidden_settings(self) -> set[str]:
        unused = {self.swept} if self.tab == "sweep" else set()
        if self.tab in ("learners", "sweep"):
            family = resolve_study_family(self.family)
            unused |= {*EXPONENT_SETTINGS, "dimension"} - {*list_sweep_parameters(family)}
        if self.tab == "bias":
            unused |= {"noise_exponent", "seed"} - _resolve_function(self.function).parameters
            if isinstance(self.function, Problem) and self.function.smoothness:
                unused.add("smoothness")
        return set().union(*VISIBLE_SETTINGS.values()) - VISIBLE_SETTINGS[self.tab] | unused

    def _select_problem(self, assigned: set[str]) -> None:
        """Study a newly assigned `problem`, and move the sliders to what it states."""
        if "problem" not in assigned or (problem := self.problem) is None:
            return
        changes: dict[str, Any] = {"family": problem, "dimension": problem.dimension}
        if problem.dimension == 1:
            changes["function"] = problem
        for name in EXPONENT_SETTINGS:
            if value := getattr(problem, name):
                changes[name] = float(np.clip(value, *self.param[name].bounds))
        self.param.update(changes if "tab" in assigned else changes | {"tab": "learners"})

    def _constrain_exponents(self, changed: set[str]) -> None:
        region = _find_region(self.tab, self.swept, self.family, self.function, self.dimension)
        self.param.update(constrain_exponents(self, region, changed))
