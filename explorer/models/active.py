"""The model of the active-learning page."""

from collections.abc import Callable
from typing import Any, ClassVar

import param

from explorer.active import METHODS
from explorer.active.registry import resolve_method
from explorer.models import active_results as results
from explorer.models.active_constraints import (
    constrain_axes,
    constrain_exponents,
    constrain_method,
    has_axis,
    is_method_offered,
)
from explorer.models.base import Computed
from explorer.models.menus import make_method_menu, make_problem_menu
from explorer.models.replay import ReplayModel, make_round_parameter
from explorer.models.settings import FilteredSelector, LogInteger, LogNumber, OpenSelector
from explorer.models.user_settings import DrawingString, LearnerFactories
from explorer.problems import MARGINALS
from explorer.problems.drawing import DEFAULT_DRAWING
from explorer.problems.registry import resolve_family
from explorer.studies.active.runs import SimulatedRun

AXES = {f"x{digit}": axis for axis, digit in enumerate("₁₂₃₄₅₆", 1)}
ANCHOR_SETTINGS = tuple(f"x{axis}" for axis in AXES.values())
FIGURE_SETTINGS = {"problem": "thesis", "budget": 34, "degree": 0, "band_scale": 0.2}


def _make_anchor_parameter(name: str) -> Any:
    doc = "Where the slice, or the dotted line on it, cuts this axis."
    return param.Number(0.5, bounds=(0, 1), step=0.05, label=f"At {name}", doc=doc)


class ActiveModel(ReplayModel):
    """Active learning on a problem with a known regression function, or on a table.

    Parameters
    ----------
    **settings
        Values of the parameters below, such as `problem`, `method` and `budget`. `problem` may be
        a `Problem` or a `ProblemFamily`, and `method` a subclass of `Method`. `learners` maps names
        to functions (bounds, budget, seed) whose learners join `comparison`.

    Attributes
    ----------
    member : FamilyMember
        The problem. If `smoothness` or `noise_exponent` leaves the family's region, the other
        setting moves, so both are always those of the problem.
    run : SimulatedRun
        The rounds of the run, and the risks of the passive baseline.
    ensemble : RunEnsemble
        The risks and coverages of `run_count` repetitions of `run`, by round.
    moment : tuple of (SimulatedRun, int)
        `run` and the index of the round that `round` selects.
    section, profile : Section
        That round's estimate on the slice `grid`, and on its vertical line.
    pilot : PilotSelection
        Lepski's choice of resolution in the first round.
    comparison : MethodComparison
        The risks of the methods and of `learners` over repeated runs.

    Examples
    --------
    >>> ActiveModel(problem="wave", budget=500).run.steps[-1].round.labels_used
    500
    """

    menus: ClassVar = ReplayModel.menus | {"problem": make_problem_menu, "method": make_method_menu}

    tab = param.Selector(
        objects={
            "Round by round": "rounds",
            "Terms and formulas": "terms",
            "Choosing the resolution": "lepski",
            "Race of the methods": "race",
            "Your own table": "table",
        }
    )
    problem = OpenSelector(
        resolve_family,
        default="weierstrass",
        **make_problem_menu(),
        doc="The function η(x), the mean label at x. Those marked (β, γ, d) follow the sliders.",
    )
    drawing = DrawingString(
        DEFAULT_DRAWING,
        label="Points x,η",
        doc="η joins these points. Drag one on the large plot, click to add one, or click one and "
        "press Backspace to remove it.",
    )
    smoothness = param.Number(
        1.0,
        bounds=(0.2, 3),
        step=0.1,
        label="Smoothness β",
        doc="η changes by at most B·distance^β. On Waves, a smoother η is easier: the "
        "excess risk falls as β rises.",
    )
    noise_exponent = param.Number(
        1.0,
        bounds=(0.2, 3),
        step=0.1,
        label="Noise exponent γ",
        doc="The mass where |η| ≤ t is about t^γ. The larger γ, the more steeply η crosses zero, "
        "and the smaller the active set.",
    )
    dimension = param.Integer(
        1,
        bounds=(1, 6),
        label="Dimension d",
        doc="The number of features. Each one multiplies the number of cells to learn, so the "
        "excess risk rises.",
    )
    marginal = param.Selector(
        objects=list(MARGINALS),
        label="Marginal Π",
        doc="Where the points fall, and so where an error counts.",
    )
    method = OpenSelector(
        resolve_method, is_offered=is_method_offered, default="plugin", **make_method_menu()
    )
    learners = LearnerFactories({}, doc="The user's own learners, which join the race.")
    allocation = param.Selector(
        objects={"Weighted": "weighted", "Uniform (the thesis's)": "uniform"},
        doc="Where in the active set a round's labels go: mostly where the estimate is near the "
        "threshold, or evenly, as in the thesis.",
    )
    budget = LogInteger(
        20_000,
        bounds=(30, 10**6),
        label="Budget N",
        doc="The most labels that a learner may buy. With more, the excess risk falls.",
    )
    run_count = param.Integer(
        12,
        bounds=(1, 50),
        label="Runs",
        doc="How often the run is repeated on the same η with new labels, for the shaded risks, "
        "the gain and the band's record.",
    )
    alpha = LogNumber(
        0.05,
        bounds=(0.001, 0.5),
        label="Miss probability α",
        doc="The chance of missing η that the band is built for. On the same labels, a "
        "smaller α widens the band.",
    )
    degree = param.Integer(
        1,
        bounds=(0, 3),
        label="Degree r",
        doc="Of the polynomial on each cell: 0 is Algorithm 1, and more is Algorithm 2. The "
        "passive learner uses it too.",
    )
    min_regularity = param.Number(
        1.0,
        bounds=(0.1, 2),
        step=0.1,
        label="Minimal regularity ν",
        doc="The least smoothness that the band allows for. On the same labels, a smaller ν "
        "widens it.",
    )
    band_scale = LogNumber(
        1.0,
        bounds=(0.01, 10),
        label="Band scale D",
        doc="Multiplies the band's width. Too narrow, and η escapes it; too wide, and more points "
        "stay in doubt.",
    )
    constants = param.Selector(
        objects={"Calibrated": "calibrated", "As printed": "printed"},
        doc="The printed constants serve the proofs. At any practical budget their band is wider "
        "than the range of η.",
    )
    holder_factor = LogNumber(
        1.2,
        bounds=(0.02, 10),
        label="Stated B ÷ true B",
        doc="The Hölder constant given to the certified method, against the one measured from η. "
        "Below 1 it is false, and the labels may show that.",
    )
    level = param.Number(
        0.5,
        bounds=(0.05, 0.95),
        step=0.05,
        label="Decision threshold",
        doc="The boundary sought is where the chance of +1 crosses this. Classification is 0.5.",
    )
    tolerance = LogNumber(
        0,
        bounds=(0, 0.3),
        softbounds=(1e-5, 0.3),
        label="Tolerance ε",
        doc="Stop once the stopping risk is at most ε: the learner's cautious figure for its "
        "excess risk. At 0 it spends the whole budget.",
    )
    passive = param.Selector(
        objects={"Plug-in": "passive", "Wavelet threshold": "wavelet"},
        doc="The learner to compare with, whose labels are drawn at random from Π.",
    )
    repeats = param.Integer(
        5, bounds=(2, 50), doc="Runs of each learner at each budget, on successive seeds."
    )
    round = make_round_parameter()
    layer = param.Selector(
        objects={
            "Estimate and band": "estimate",
            "The truth alone": "truth",
            "The classifier": "classifier",
            "The passive fit": "passive",
        },
        label="Show",
        doc="What the large plot shows.",
    )
    across = FilteredSelector(has_axis, objects=AXES, doc="The slice's horizontal axis.")
    up = FilteredSelector(
        has_axis, objects={"Last axis": 0} | AXES, doc="The slice's vertical axis."
    )
    x1, x2, x3, x4, x5, x6 = map(_make_anchor_parameter, AXES)

    presets: ClassVar[dict[str, dict[str, Any]]] = {
        "Start here": {},
        "Draw your own η": {"problem": "drawn", "budget": 5000},
        "Figure 1: the band": {"problem": "crossings", "budget": 50_000, "round": 5},
        "Figure 3: the model": FIGURE_SETTINGS | {"layer": "truth"},
        "Figure 4: Algorithm 1": FIGURE_SETTINGS | {"layer": "classifier"},
        "Figure 5: wavelets": FIGURE_SETTINGS | {"layer": "passive", "passive": "wavelet"},
        "Section 2.8, more labels": {"problem": "thesis", "degree": 0},
        "Islands in the plane": {"problem": "islands", "budget": 100_000},
        "Hard at every scale": {
            "problem": "cantor",
            "smoothness": 0.8,
            "noise_exponent": 0.7,
            "budget": 100_000,
        },
        "The lower bound's bumps": {"problem": "lower_bound", "budget": 5000, "layer": "truth"},
        "The printed constants": {"constants": "printed", "degree": 0, "budget": 100_000},
        "A band too narrow": {"band_scale": 0.2},
        "No adaptive band can hold": {"problem": "spike"},
        "The thesis's allocation": {"allocation": "uniform"},
        "Stop at a tolerance": {"method": "multiscale", "tolerance": 0.01},
        "Few labels": {"problem": "wave", "method": "multiscale", "budget": 300},
        "A 75% threshold": {
            "problem": "discrimination",
            "method": "threshold",
            "budget": 150,
            "level": 0.75,
            "run_count": 4,
        },
        "A certificate": {
            "problem": "crossings",
            "method": "certified",
            "budget": 10**6,
            "tolerance": 0.01,
        },
        "A false Hölder bound": {
            "problem": "crossings",
            "method": "certified",
            "budget": 50_000,
            "holder_factor": 0.05,
        },
    }

    member_budget = Computed(results.get_member_budget)
    member = Computed(results.build_member)
    region_point = Computed(results.get_region_point)
    drawn_points = Computed(results.get_drawn_points)
    exponents = Computed(results.fit_exponents)
    options = Computed(results.build_method_options)
    method_choice = Computed(results.select_method_options)
    run_template = Computed(results.build_run_template)
    run = Computed(results.simulate_run)
    ensemble = Computed(results.stream_ensemble, deferred=True)
    moment = Computed(results.select_round)
    grid = Computed(results.build_grid)
    section = Computed(results.compute_section)
    profile = Computed(results.compute_profile)
    pilot = Computed(results.select_level)
    comparison = Computed(results.stream_comparison)

    def __init__(self, **settings: Any) -> None:
        super().__init__(**settings)
        self._constrain_settings(set(settings))
        self.param.watch(
            lambda *events: self._constrain_settings({event.name for event in events}),
            [
                "problem",
                "smoothness",
                "noise_exponent",
                "dimension",
                "across",
                "up",
                "method",
                "level",
            ],
        )

    def _constrain_settings(self, changed: set[str]) -> None:
        """Move the settings that conflict with those in `changed`."""
        family = resolve_family(self.problem)
        self.param.dimension.softbounds = (1, family.max_dimension)
        dimension = min(self.dimension, family.max_dimension)
        axis_count = family.dimension or dimension
        exponents = constrain_exponents(self, family.get_region(axis_count), changed)
        axes = constrain_axes(self.across, self.up, axis_count, changed)
        self.param.update(exponents | axes | constrain_method(self, changed), dimension=dimension)

    def get_setting_adapters(self) -> dict[str, tuple[str, Callable[[Any], None]]]:
        return super().get_setting_adapters() | {"round": ("run", self._update_round_bounds)}

    def _update_round_bounds(self, run: SimulatedRun) -> None:
        self.param.round.softbounds = (1, len(run.steps))

    def get_hidden_settings(self) -> set[str]:
        family = resolve_family(self.problem)
        dimension = family.dimension or self.dimension
        methods = [resolve_method("plugin" if self.tab == "lepski" else self.method)]
        if self.tab == "race":
            methods = list(results.list_methods(self.problem, self.method).values())
        method_settings = {key for method in methods for key in method.page_settings}
        vertical = self.up if self.up and dimension > 2 else dimension
        unused = {"smoothness", "noise_exponent", "marginal", "drawing"} - family.parameters
        unused |= set(METHODS["plugin"].page_settings) - method_settings
        unused |= {f"x{vertical}", *ANCHOR_SETTINGS[dimension:]}
        rules = [
            (family.dimension, {"dimension"}),
            (not any(method.needs_holder_bound for method in methods), {"holder_factor"}),
            (self.tab != "rounds", {"tolerance", "run_count", "across", "up", *ANCHOR_SETTINGS}),
            (self.tab not in ("rounds", "terms"), {"method"}),
            (self.tab == "lepski" or self.constants == "printed", {"allocation"}),
            (self.tab == "lepski", {"alpha", "level", "min_regularity", "band_scale", "passive"}),
            (dimension > 1, {"passive"}),
            (dimension < 3, {"across", "up"}),
        ]
        return unused.union(*(hidden for condition, hidden in rules if condition))
