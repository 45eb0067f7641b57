"""The model of the lower-bound page."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from copy import copy
from dataclasses import replace
from functools import partial
from typing import Any, ClassVar

import param

from explorer.arrays import Ints
from explorer.models.base import Computed, Progress
from explorer.models.menus import MenuOptions, make_learner_menu
from explorer.models.settings import LogInteger, LogNumber, OpenSelector, is_user_object
from explorer.models.study import StudyModel, StudyUpdates, stream_study_results
from explorer.studies.constructions import (
    RateComparison,
    RateMeasurement,
    iterate_rate_measurements,
    make_construction_study,
)
from explorer.studies.lower_bound import BoundCurves, FamilySlice, compute_bound_curves
from explorer.studies.member_windows import (
    MemberWindow,
    make_close_up,
    make_overview,
    make_witness_scenes,
)
from explorer.studies.rates import MAJORITY_VOTE, lower_bound_study, make_geometric_sizes
from explorer.theory import (
    ConditionCheck,
    HypercubeFamily,
    LowerBoundFamily,
    checklist,
    gilbert_varshamov,
)
from explorer.theory.bump import MAX_SMOOTHNESS
from explorer.theory.codes import MAX_CODEWORDS, BinaryCode, make_single_flip_code
from explorer.theory.constructions import CONSTRUCTIONS, THESIS, Construction, resolve_construction
from explorer.theory.constructions.registry import FAMILY_PARAMETERS
from explorer.theory.lower_bound import (
    MAX_FAMILY_DIMENSION,
    MIN_BUMPS,
    list_asymptotic_budgets,
    select_family,
)
from explorer.theory.support import MAX_BUMPS

MAX_SIMULATION_BUDGET = 10**5
MANUAL_GRID_PRESET = {"by_hand": True, "tab": "checklist"}
GRID_SETTINGS = {"level", "bumps"}
FAULT_SETTINGS = {"holder_bound", "printed_outer_factor", "close_words"}
THESIS_SETTINGS = {"by_hand", "layer", *GRID_SETTINGS, *FAULT_SETTINGS}
MEMBER_SETTINGS = {"word", "flipped", "layer", "focus"}
TABS = {
    "The family": "family",
    "Checklist": "checklist",
    "The code": "code",
    "The rate": "rate",
    "Learners": "learners",
    "Side by side": "comparison",
}
HIDDEN_SETTINGS = {
    "family": {"close_words"},
    "checklist": MEMBER_SETTINGS,
    "code": {"layer", "holder_bound", "printed_outer_factor"},
    "rate": {"budget", "seed", *THESIS_SETTINGS, *MEMBER_SETTINGS},
    "learners": THESIS_SETTINGS | MEMBER_SETTINGS,
    "comparison": {"construction", "seed", *THESIS_SETTINGS, *MEMBER_SETTINGS},
}
make_methods_menu = partial(make_learner_menu, {"Majority vote (knows the bumps)": MAJORITY_VOTE})


def make_construction_menu() -> MenuOptions:
    doc = " ".join(f"{entry.title}: {entry.description}" for entry in CONSTRUCTIONS.values())
    return {"objects": {entry.title: name for name, entry in CONSTRUCTIONS.items()}, "doc": doc}


def is_thesis(construction: object) -> bool:
    """Return whether `construction` selects the family that has its own settings and plots."""
    return resolve_construction(construction).make_family is THESIS.make_family


def _build_family(
    source: Construction,
    budget: int,
    dimension: int,
    smoothness: float,
    noise_exponent: float,
    holder_bound: float,
    printed_outer_factor: bool,
    by_hand: bool,
    level: int,
    bumps: int,
) -> HypercubeFamily:
    parameters = budget, dimension, smoothness, noise_exponent
    if not is_thesis(source):
        return source.build_family(*parameters)
    if by_hand:
        return LowerBoundFamily(*parameters, 2**level, bumps, holder_bound, printed_outer_factor)
    family = select_family(*parameters, holder_bound)
    return replace(family, printed_outer_factor=printed_outer_factor)


def _measure_family(source: Construction, family: HypercubeFamily) -> HypercubeFamily:
    if is_thesis(source):
        return family
    _ = family.measurements
    return copy(family)  # a worker process would return its argument without the measurements


def _build_code(
    source: Construction, family: HypercubeFamily, close_words: bool, seed: int
) -> BinaryCode:
    length = family.bump_count
    if length < MIN_BUMPS or (close_words and is_thesis(source)):
        return make_single_flip_code(length)
    return gilbert_varshamov(length, seed)


def _compute_signs(code: BinaryCode, word: int, flipped: str) -> Ints:
    signs = code.get_codeword(min(word, len(code) - 1))
    indices = [number - 1 for number in _parse_bump_numbers(flipped) if 1 <= number <= len(signs)]
    signs[indices] *= -1
    return signs


def _parse_bump_numbers(flipped: str) -> set[int]:
    return set(map(int, flipped.replace(",", " ").split()))


def _build_slice(
    source: Construction, measured_family: Any, signs: Ints, layer: int, focus: int
) -> FamilySlice | MemberWindow:
    family = measured_family
    if is_thesis(source):
        return FamilySlice(family, signs, min(layer - 1, int(family.support.cells.max())))
    return make_close_up(family, signs, focus - 1)


def _run_checklist(
    source: Construction, measured_family: HypercubeFamily, code: BinaryCode, seed: int
) -> dict[str, ConditionCheck]:
    return checklist(measured_family, code=code if is_thesis(source) else None, seed=seed)


def _compute_bounds(
    source: Construction, verdict: tuple[HypercubeFamily, dict[str, ConditionCheck]], by_hand: bool
) -> BoundCurves:
    family, checks = verdict
    return compute_bound_curves(family, by_hand or not is_thesis(source), checks)


def _stream_rate(
    source: Construction, dimension: int, smoothness: float, noise_exponent: float
) -> Iterator[RateMeasurement | Progress]:
    parameters = dimension, smoothness, noise_exponent
    for rate in iterate_rate_measurements(source, *parameters):
        yield rate
        count = len(rate.sweep.budgets)
        yield Progress(count / rate.planned_count, f"Budget {count} of {rate.planned_count}")


def _stream_comparison(
    registry: dict[str, Construction], dimension: int, smoothness: float, noise_exponent: float
) -> Iterator[RateComparison | Progress]:
    comparison: RateComparison = {}
    for index, (name, construction) in enumerate(registry.items()):
        try:
            for step in _stream_rate(construction, dimension, smoothness, noise_exponent):
                if isinstance(step, Progress):
                    yield Progress((index + step.fraction) / len(registry), construction.title)
                else:
                    yield (comparison := comparison | {name: step})
        except ValueError as error:  # the construction does not apply at these settings
            yield (comparison := comparison | {name: str(error)})


def _build_examples(
    registry: dict[str, Construction],
    budget: int,
    dimension: int,
    smoothness: float,
    noise_exponent: float,
) -> dict[str, FamilySlice | MemberWindow]:
    """Return a close-up of a member of each registered construction that applies."""
    examples = {}
    for name, construction in registry.items():
        with suppress(ValueError):
            family = construction.build_family(budget, dimension, smoothness, noise_exponent)
            examples[name] = _build_slice(
                construction, family, family.random_signs(0), layer=1, focus=1
            )
    return examples


def _stream_simulation(
    source: Construction,
    budget: int,
    dimension: int,
    smoothness: float,
    noise_exponent: float,
    methods: list[str],
    repetitions: int,
    seed: int,
    all_cores: bool,
) -> StudyUpdates:
    max_budget = min(budget, MAX_SIMULATION_BUDGET)
    budgets = make_geometric_sizes(max(10, max_budget // 1000), max_budget, 4)
    if is_thesis(source):
        settings = smoothness, noise_exponent, dimension, methods, budgets, repetitions, seed
        return stream_study_results(lower_bound_study(*settings), all_cores)

    def make_family(size: int) -> HypercubeFamily:
        return source.build_family(size, dimension, smoothness, noise_exponent)

    if "budget" not in source.parameters:
        budgets = [int(make_family(budget).budget)]
        if budgets[0] > MAX_SIMULATION_BUDGET:
            raise ValueError(
                f"The family's budget is {budgets[0]:,}, but simulations are limited to "
                f"{MAX_SIMULATION_BUDGET:,} labels."
            )
    study = make_construction_study(make_family, methods, budgets, repetitions, seed)
    return stream_study_results(study, all_cores=False)  # workers cannot import a served script


def _stream_majority_rate(
    dimension: int, smoothness: float, noise_exponent: float, repetitions: int, seed: int
) -> StudyUpdates:
    budgets = list_asymptotic_budgets(dimension, smoothness, noise_exponent)
    if len(budgets) < 2:  # the result then reports that the budgets are too small
        budgets = [10, 100, 1000]
    settings = smoothness, noise_exponent, dimension, [MAJORITY_VOTE], budgets, repetitions, seed
    return stream_study_results(lower_bound_study(*settings), all_cores=False)


class LowerBoundModel(StudyModel):
    """A lower-bound family, with its conditions, its code, its rate and simulated learners.

    Parameters
    ----------
    family : callable or CustomFamily, optional
        `family(budget, dimension, smoothness, noise_exponent)` returns a `CustomFamily`. It becomes
        the value of the setting `construction`, which by default selects Theorem 2.6.1.
    **settings
        Values of the parameters below, such as `smoothness`, `dimension` and `budget`.

    Attributes
    ----------
    family : HypercubeFamily
        The construction's family. That of the thesis is on the manual grid if `by_hand`.
    code : BinaryCode
        The code from which `word` selects the signs.
    slice : FamilySlice or MemberWindow
        The selected member on a plane, near its bumps.
    overview : MemberWindow
        The same on the whole cube.
    checks : dict of str to ConditionCheck
        The result of `checklist`.
    verdict : tuple of (HypercubeFamily, dict)
        `family` and `checks`.
    witnesses : dict of str to WitnessScene
        The surroundings of each failed check.
    rate : RateMeasurement
        The sweep of the construction over N.
    comparison : dict of str to RateMeasurement or str
        The same for each registered construction, or the reason why it does not apply.
    simulation : LowerBoundResult
        The result of `lower_bound_study`.
    majority_rate : LowerBoundResult
        The same for majority vote alone, at the budgets that `list_asymptotic_budgets` returns.

    Examples
    --------
    >>> model = LowerBoundModel(dimension=1)
    >>> model.family.cells_per_side, all(check.passed for check in model.checks.values())
    (64, True)
    """

    menus: ClassVar = {"methods": make_methods_menu, "construction": make_construction_menu}

    construction = OpenSelector(resolve_construction, **make_construction_menu())
    tab = param.Selector(objects=TABS)
    smoothness = param.Number(
        1.0,
        bounds=(0.3, MAX_SMOOTHNESS),
        step=0.1,
        label="Smoothness β",
        doc="A bump of width 1/q can be only about q^−β high. On the same grid, a smoother η has "
        "flatter bumps, and a wrong sign costs less.",
    )
    noise_exponent = param.Number(
        1.0,
        bounds=(0.3, 4),
        step=0.1,
        label="Noise exponent γ",
        doc="The mass where |η| ≤ t may be at most K·t^γ. The larger γ, the fewer bumps are "
        "allowed.",
    )
    dimension = param.Integer(
        2,
        bounds=(1, MAX_FAMILY_DIMENSION),
        label="Dimension d",
        doc="The grid has q^d cells, so more dimensions give room for more bumps.",
    )
    budget = LogInteger(
        10_000,
        bounds=(10, 10**8),
        label="Budget N",
        doc="The labels that the learner may buy. A construction lowers its bumps whenever N "
        "labels could begin to tell the signs.",
    )
    word = param.Integer(
        1,
        bounds=(0, MAX_CODEWORDS - 1),
        label="Word of the code",
        doc="Which word gives the signs σ. Word 0 has every bump up.",
    )
    flipped = param.String(
        "",
        regex=r"^[ ,]*(?:[0-9]{1,7}(?:[ ,]+|$))*$",
        label="Flipped bumps",
        doc="The numbers of the bumps whose signs are reversed, counting from 1. Click "
        "a bump, or type here: 1 4 7.",
    )
    layer = param.Integer(
        1,
        bounds=(1, 1000),
        label="Layer in x₃",
        doc="The pictures cut the cube through the centres of this layer of cells.",
    )
    focus = param.Integer(
        1,
        bounds=(1, MAX_BUMPS),
        softbounds=(1, 8),
        label="Close-up on bump",
        doc="The close-up and the curve pass through this bump.",
    )
    by_hand = param.Boolean(
        False,
        label="Set q and m by hand",
        doc="Otherwise q is the first power of two that hides the signs from N labels, and m is "
        "q^(d−βγ), or at least 8.",
    )
    level = param.Integer(
        5,
        bounds=(1, 40),
        softbounds=(2, 12),
        label="Level log₂ q",
        doc="The grid has q = 2^level cells along each side. A finer grid has lower bumps, which "
        "are harder to detect and cheaper to get wrong.",
    )
    bumps = LogInteger(
        32,
        bounds=(8, MAX_BUMPS),
        softbounds=(8, 10_000),
        label="Bumps m",
        doc="More bumps thin out the learner's labels, until they break the low-noise condition.",
    )
    holder_bound = LogNumber(
        1.0,
        bounds=(0.1, 1000),
        label="Hölder bound L",
        doc="Scales all of η. Too large a value carries η beyond ±1.",
    )
    printed_outer_factor = param.Boolean(
        False,
        label="Outer factor as printed",
        doc="The thesis prints 1/(C√d) for the factor of η outside S. The proof needs C·d^(−d/2γ).",
    )
    close_words = param.Boolean(
        False,
        label="A code of single flips",
        doc="Replaces the Gilbert–Varshamov code by words that differ in one or two bumps.",
    )
    methods = param.ListSelector(
        [MAJORITY_VOTE, "passive", "plugin"],
        **make_methods_menu(),
        label="Learners",
        doc="Majority vote is told where the bumps are and shares its labels among them. The "
        "others are told nothing of η.",
    )

    # Jobs take these objects as arguments, because worker processes lack later registrations.
    source = Computed(lambda construction: resolve_construction(construction))
    registry = Computed(lambda: dict(CONSTRUCTIONS))
    family = Computed(_build_family)
    # A result of its own, so that a page draws `overview` while the family is being measured.
    measured_family = Computed(_measure_family)
    code = Computed(_build_code)
    signs = Computed(_compute_signs)
    slice = Computed(_build_slice)
    overview = Computed(make_overview)
    checks = Computed(_run_checklist)
    witnesses = Computed(lambda verdict, signs: make_witness_scenes(verdict[0], verdict[1], signs))
    verdict = Computed(lambda measured_family, checks: (measured_family, checks))
    code_and_signs = Computed(lambda code, signs: (code, signs))
    bounds = Computed(_compute_bounds)
    rate = Computed(_stream_rate)
    comparison = Computed(_stream_comparison)
    examples = Computed(_build_examples)
    simulation = Computed(_stream_simulation)
    majority_rate = Computed(_stream_majority_rate)

    presets: ClassVar[dict[str, dict[str, Any]]] = {
        "Figure 2": {},
        "Eight bumps on a line": {"dimension": 1},
        "A rough η: many bumps": {"smoothness": 0.6, "budget": 1000},
        "In three dimensions": {"dimension": 3},
        "Why choosing labels pays": {"tab": "comparison"},
        "No learner beats the bound": {"tab": "learners"},
        "The rate starts late": {"tab": "learners", "smoothness": 2.0},
        "Break it: βγ > d": {"tab": "checklist", "dimension": 1, "smoothness": 2.0}
        | {"noise_exponent": 0.7},
        "Break it: the printed factor": {"tab": "checklist", "printed_outer_factor": True},
        "Break it: too many labels": MANUAL_GRID_PRESET | {"budget": 10**6},
        "Break it: too many bumps": MANUAL_GRID_PRESET | {"level": 7, "bumps": 5000},
        "Break it: no room for A₀": MANUAL_GRID_PRESET | {"level": 2, "bumps": 10, "budget": 10},
        "Break it: words too close": {"tab": "checklist", "close_words": True},
    }

    def __init__(self, family: object = None, **settings: Any) -> None:
        super().__init__(**settings, **({} if family is None else {"construction": family}))
        self._update_tabs()
        self.param.watch(self._update_tabs, "construction")
        watched = ["by_hand", *GRID_SETTINGS]
        self.param.watch(self._initialize_manual_grid, watched, onlychanged=False)

    def flip(self, bump: int) -> None:
        """Toggle the sign of bump number `bump`, counted from 1."""
        self.flipped = " ".join(map(str, sorted(_parse_bump_numbers(self.flipped) ^ {bump})))

    def get_hidden_settings(self) -> set[str]:
        hidden = HIDDEN_SETTINGS[self.tab] | (set() if self.by_hand else GRID_SETTINGS)
        hidden |= {"layer"} if self.dimension < 3 else set()
        if self.tab != "learners":
            hidden |= {"methods", "repetitions", "all_cores"}
        if is_thesis(self.construction):
            return hidden | {"focus"}
        unused = set(FAMILY_PARAMETERS) - set(resolve_construction(self.construction).parameters)
        return hidden | THESIS_SETTINGS | {"all_cores"} | unused

    def get_setting_adapters(self) -> dict[str, tuple[str, Callable[[Any], None]]]:
        return {
            "word": ("code", self._update_word_bounds),
            "layer": ("family", self._update_layer_bounds),
            "focus": ("family", self._update_focus_bounds),
        }

    def _update_word_bounds(self, code: BinaryCode) -> None:
        self.param.word.softbounds = (0, len(code) - 1)

    def _update_layer_bounds(self, family: HypercubeFamily) -> None:
        if isinstance(family, LowerBoundFamily):
            self.param.layer.softbounds = (1, int(family.support.cells.max()) + 1)

    def _update_focus_bounds(self, family: HypercubeFamily) -> None:
        self.param.focus.softbounds = (1, family.bump_count)

    def _update_tabs(self, *events: Any) -> None:
        """Offer only the tabs that show the selected construction."""
        excluded = {"comparison"} if is_user_object(self.construction) else set()
        if "budget" not in resolve_construction(self.construction).parameters:
            excluded.add("rate")
        self.param.tab.objects = {title: tab for title, tab in TABS.items() if tab not in excluded}
        if self.tab in excluded:
            self.tab = "family"

    def _initialize_manual_grid(self, *events: Any) -> None:
        """Copy the current q and m when `by_hand` is enabled, unless the same update sets them."""
        changes = [(event.name, event.old, event.new) for event in events]
        if changes == [("by_hand", False, True)] and "family" in self.results:
            family = self.results["family"][1]
            if isinstance(family, LowerBoundFamily):
                self.param.update(level=family.support.level, bumps=family.bumps)
