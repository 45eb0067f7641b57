"""Plots of the lower-bound family: its support, a member, its code and its bounds."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from explorer.arrays import Floats, Ints
from explorer.studies.lower_bound import (
    CURVE_BUDGETS,
    BoundCurves,
    FamilySlice,
    compute_bound_curves,
)
from explorer.studies.member_windows import MemberWindow
from explorer.studies.rates import MAJORITY_VOTE
from explorer.theory import ConditionCheck, LowerBoundFamily, Rates
from explorer.theory.codes import BinaryCode
from explorer.views.blocks import make_grid
from explorer.views.image import ImageLayer
from explorer.views.plot import (
    Plot,
    escape_axis_label,
    set_data,
    set_log_range,
    set_log_ticks,
    set_range,
)
from explorer.views.sections import SQUARE_OPTIONS
from explorer.views.study import LOG_LOG_OPTIONS, METHODS, StudyPlot, add_color_bar
from explorer.views.theme import BLUE, DIVERGING, GREEN, GREY, ORANGE, PURPLE, RED, SEQUENTIAL

type MemberSlice = FamilySlice | MemberWindow
type CheckAxes = tuple[str, tuple[str, str, str, str]]

MAX_PLOTTED_SIGNS = 96
AXIS_NAMES = "x₁", "x₂", "x₃", "x₄", "x₅", "x₆"


def _configure_ticks(plot: Plot, **options: int) -> None:
    for axis in plot.figure.axis:
        axis.ticker.update(num_minor_ticks=0, **options)


class SquareImagePlot(Plot):
    """A square plot whose axis ranges are the extent of its image."""

    def __init__(self, title: str, x: str, y: str, palette: Any, low: float, high: float) -> None:
        super().__init__(title, x, y, **SQUARE_OPTIONS)
        self.image = ImageLayer(self, palette, low, high)

    def draw_image(self, values: Any, x: tuple[float, float], y: tuple[float, float]) -> None:
        set_range(self.figure.x_range, *x)
        set_range(self.figure.y_range, *y)
        self.image.update(values, x, y)


class SliceImagePlot(SquareImagePlot):
    """An image of a window of a `FamilySlice` or a `MemberWindow`."""

    def __init__(self, palette: Any, low: float, high: float) -> None:
        super().__init__("", "x₁", "x₂", palette, low, high)
        _configure_ticks(self, desired_num_ticks=3)

    def draw_window(self, window: MemberSlice, values: Any, side: float | None = None) -> None:
        """Draw `values` on the ranges of `window`, or on [0, `side`]²."""
        ranges = ((0, side), (0, side)) if side else (window.x_range, window.y_range)
        self.draw_image(values, *ranges)
        dimension = window.family.dimension
        label = AXIS_NAMES[1 if isinstance(window, FamilySlice) else max(dimension - 1, 1)]
        self.figure.yaxis[0].update(visible=dimension > 1, axis_label=label)


class SupportMap(SliceImagePlot):
    """The sets S and A₀ of `LowerBoundModel.slice`, as in Figure 2."""

    def __init__(self) -> None:
        super().__init__(("#00000000", f"{PURPLE}a0", f"{GREEN}50"), -0.5, 2.5)
        self.image.name_colors("neither", "S", "A₀")
        self.add_legend_entry("S", "patch", color=PURPLE, alpha=0.65)
        self.add_legend_entry("A₀", "patch", color=GREEN, alpha=0.3)
        add_outline = partial(self.add_layer, "line", "x", "y", line_width=1.5)
        self.gap_outline = add_outline(legend="moat", color=GREY, line_dash="dashed")
        self.detail_outline = add_outline(legend="close-up", color=BLUE)

    def update(self, family_slice: FamilySlice) -> None:
        family, support = family_slice.family, family_slice.family.support
        pixels = family_slice.compute_region_image().astype(np.uint8)
        side = family_slice.overview_cell_count / family.cells_per_side
        self.draw_window(family_slice, pixels, side)
        detail_side = family_slice.x_range[1]
        radii = np.array([[support.radius], [support.radius + support.gap_width]])
        if family.dimension == 1:
            x, y = radii * [1, 1, np.nan], np.tile([0, side, np.nan], 2)
            set_data(self.detail_outline, x=[detail_side] * 2, y=[0, side])
        else:
            depth = family_slice.line[0, 2:].sum()  # x₃, or 0 for d = 2
            radii = np.sqrt(np.maximum(radii**2 - depth**2, 0))
            angles = np.append(np.linspace(0, np.pi / 2, 32), np.nan)
            x, y = radii * np.cos(angles), radii * np.sin(angles)
            edge = [0, detail_side, detail_side]
            set_data(self.detail_outline, x=edge, y=edge[::-1])
        set_data(self.gap_outline, x=x.ravel(), y=y.ravel())
        self.set_caption("Support")


class ClickableBumpPlot(Plot):
    """A plot of a member that reports clicks on its bumps."""

    family_slice: MemberSlice | None = None
    is_plane = True

    def on_bump(self, callback: Callable[[int], object]) -> None:
        """Call `callback` with the 1-based number of each clicked bump."""

        def handle_click(x: float, y: float) -> None:
            if self.family_slice:
                index = self.family_slice.find_bump_index(x, y if self.is_plane else None)
                if index >= 0:
                    callback(index + 1)

        self.on_click(handle_click)


class BumpMap(SliceImagePlot, ClickableBumpPlot):
    """η_σ/a of `LowerBoundModel.slice` near its bumps, with their annuli or bounding boxes."""

    def __init__(self) -> None:
        super().__init__(DIVERGING, -127, 127)
        self.add_legend_entry("+a", "patch", color=BLUE)
        self.add_legend_entry("−a", "patch", color=ORANGE)
        outline = {"fill_color": None, "line_color": "#222222", "line_width": 0.8}
        self.outlines = self.add_layer("rect", "x", "y", "width", "height", **outline)
        for name in "annuli", "extent":
            self.add_legend_entry(name, "line", color=GREY)

    def update(self, family_slice: MemberSlice) -> None:
        self.export_labels = {"title": "η near the bumps"}
        self.draw_member(family_slice, "η: click a bump" if self.figure.subscribed_events else "η")

    def draw_member(self, family_slice: MemberSlice, title: str) -> None:
        self.family_slice = family_slice
        pixels = self.image.quantize_values(family_slice.compute_eta_image(), "η / a", -1, 1)
        self.draw_window(family_slice, pixels)
        set_data(self.outlines, **family_slice.compute_outlines())
        self.set_caption(title, ("extent" if isinstance(family_slice, FamilySlice) else "annuli",))


class SliceLinePlot(Plot):
    def __init__(self, title: str, y: str, low: float, high: float) -> None:
        super().__init__(title, "x₁", y, 190, x_range=(0, 1), y_range=(low, high))

    def fit_x_range(self, family_slice: MemberSlice) -> Floats:
        x = family_slice.line[:, 0]
        half_step = (x[1] - x[0]) / 2
        set_range(self.figure.x_range, x[0] - half_step, x[-1] + half_step)
        return x


class BumpCurve(SliceLinePlot, ClickableBumpPlot):
    """η_σ/a along a row of bumps."""

    is_plane = False

    def __init__(self) -> None:
        super().__init__("η along a row of bumps", "η / a", -1.3, 2.6)
        _configure_ticks(self, desired_num_ticks=4)
        self.curve = self.add_layer("line", "x", "y", "_on_support", color=GREY, line_width=1.5)
        highlight = {"color": BLUE, "line_width": 4, "line_cap": "round"}
        self.figure.line("x", "_on_support", source=self.curve, **highlight)
        self.add_legend_entry("where Π has mass", "line", color=BLUE)

    def update(self, family_slice: MemberSlice) -> None:
        self.family_slice = family_slice
        line = family_slice.line
        heights = family_slice.compute_scaled_eta(line).clip(max=100).astype(np.float32)
        if isinstance(family_slice, MemberWindow):  # the members need not be symmetric
            limit = 1.3 * float(np.clip(np.abs(heights).max(), 1, 10))
            set_range(self.figure.y_range, -limit, limit)
        on_support = np.where(family_slice.family.density(line) > 0, heights, np.nan)
        set_data(self.curve, x=self.fit_x_range(family_slice), y=heights, _on_support=on_support)


class MarginalPlot(SliceLinePlot):
    """The density of Π along a row of bumps."""

    def __init__(self) -> None:
        super().__init__("The marginal along the same line", "density p", 0, 1)
        self.density = self.add_layer("varea", "x", "y2", y1=0, color=PURPLE, alpha=0.8)

    def update(self, family_slice: MemberSlice) -> None:
        density = family_slice.family.density(family_slice.line).astype(np.float32)
        set_range(self.figure.y_range, 0, 1.1 * float(density.max(initial=1)))
        set_data(self.density, x=self.fit_x_range(family_slice), y2=density)


class BoundsPlot(Plot):
    """The Fano and Assouad bounds against the budget."""

    def __init__(self) -> None:
        x_range = CURVE_BUDGETS[0] / 1.5, CURVE_BUDGETS[-1] * 1.5
        options = SQUARE_OPTIONS | LOG_LOG_OPTIONS | {"x_range": x_range}
        super().__init__("", "labels N", "excess risk", **options)
        set_log_ticks(*self.figure.axis)
        self.slope = self.add_layer("line", "x", "y", legend="rate", color=GREY, line_dash="dotted")
        self.assouad = self.add_layer("line", "x", "y", legend="Assouad", color=RED)
        self.fano = self.add_layer("line", "x", "y", legend="Fano", color=PURPLE)
        self.current = self.add_layer(
            "scatter", "x", "y", export_legend="this N", color=BLUE, size=9
        )

    def update(self, curves: BoundCurves) -> None:
        family, budgets = curves.family, curves.budgets.astype(float)
        set_log_range(self.figure.y_range, np.append(curves.fano, curves.assouad))
        current_values = []
        for source, values in (self.assouad, curves.assouad), (self.fano, curves.fano):
            is_positive = values > 0  # False for NaN, which marks an unproved bound
            columns = {"x": budgets[is_positive], "y": values[is_positive]}
            self.update_layer(source, is_positive.any() and columns)
            current_values += values[is_positive & (curves.budgets == family.budget)].tolist()
        set_data(self.current, x=[family.budget] * len(current_values), y=current_values)
        budget_range, is_proved = budgets[[0, -1]], not np.isnan(curves.assouad).all()
        exponent = Rates(family.smoothness, family.noise_exponent, family.dimension).active_lower
        rate = curves.assouad[-1] * (budget_range / budget_range[1]) ** -exponent
        show_rate = is_proved and not curves.fixed_grid
        self.update_layer(self.slope, show_rate and {"x": budget_range, "y": rate})
        title = "The bounds of this family" if curves.fixed_grid else "The bounds"
        self.set_caption(title if is_proved else "No bound: a condition fails")


def draw_family(family: LowerBoundFamily) -> Any:
    """Return plots of the support, one member, and the bounds on the grid of `family`."""
    family_slice = FamilySlice(family, family.random_signs(0))
    bumps = BumpMap().showing(family_slice)
    bounds = BoundsPlot().showing(compute_bound_curves(family, fixed_grid=True))
    return make_grid(SupportMap().showing(family_slice).card, bumps.card, bounds.card, columns=3)


class LearnersPlot(StudyPlot):
    """The mean risks of `LowerBoundModel.simulation`, with both lower bounds."""

    def __init__(self) -> None:
        names = MAJORITY_VOTE, *METHODS
        super().__init__(names, y="mean excess risk over random σ", show_slopes=False)
        dashed = {"line_dash": "dashed"}
        self.assouad = self.add_layer("line", "x", "y", legend="Assouad bound", color=RED, **dashed)
        self.fano = self.add_layer("line", "x", "y", legend="Fano bound", color=GREY, **dashed)

    def update(self, result: Any) -> None:
        budgets = sorted(result.families)
        assouad = [result.families[budget].assouad_bound for budget in budgets]
        fano = [result.families[budget].fano_bound for budget in budgets]
        set_data(self.assouad, x=budgets, y=assouad)
        set_data(self.fano, x=budgets, y=fano)
        self.draw_means(result, extra_values=np.append(assouad, fano))


def list_check_axes(checks: dict[str, ConditionCheck]) -> tuple[CheckAxes, ...]:
    """Return the arguments of a `CheckPlot` for each check that has a curve."""
    return tuple((name, check.axes) for name, check in checks.items() if len(check.x) > 1)


class CheckPlot(Plot):
    """The curve and the limit of the `ConditionCheck` `name`, and the t at which it fails."""

    def __init__(self, name: str, axes: tuple[str, str, str, str]) -> None:
        x, y, x_type, y_type = axes
        options = {"x_range": (0.1, 1), "y_range": (0.1, 1), "min_border_left": 54}
        x, y = escape_axis_label(x or "x"), escape_axis_label(y or "measured")
        super().__init__(name, x, y, 170, x_axis_type=x_type, y_axis_type=y_type, **options)
        self.name, self.is_log_y = name, y_type == "log"
        _configure_ticks(self, desired_num_ticks=3)
        add_line = partial(self.add_layer, "line", "x", "y")
        self.limit = add_line(export_legend="limit", color=GREY, line_dash="dashed")
        self.passing = add_line(export_legend="measured, met", color=GREEN)
        self.failing = add_line(export_legend="measured, not met", color=RED)
        self.threshold = self.add_layer("vspan", "x", legend="t", color=RED, line_dash="dotted")

    def update(self, checks: dict[str, ConditionCheck]) -> None:
        check = checks[self.name]
        curve, limit = (
            np.where(np.isfinite(y), y, np.nan) for y in (check.curve, check.limit_curve)
        )
        values = np.append(curve, limit)
        values = values[~np.isnan(values)]
        if self.is_log_y:
            floor = 1e-4 * limit.min() if np.isfinite(limit).all() else 0
            set_log_range(self.figure.y_range, values[values > floor])
        else:
            low, high = 1.12 * values.min(initial=0), 1.12 * values.max(initial=0)
            set_range(self.figure.y_range, low, high if high > low else 1)
        set_range(self.figure.x_range, np.min(check.x), np.max(check.x))
        self.update_layer(self.limit, np.isfinite(limit).any() and {"x": check.x, "y": limit})
        self.update_layer(self.passing, check.passed and {"x": check.x, "y": curve})
        self.update_layer(self.failing, not check.passed and {"x": check.x, "y": curve})
        threshold = not check.passed and check.witness and check.witness.threshold
        self.update_layer(self.threshold, threshold and {"x": [threshold]})
        self.set_caption(f"{self.name} {'✓' if check.passed else '✗'}")


class CodewordMap(SquareImagePlot):
    """The signs of each codeword."""

    def __init__(self) -> None:
        super().__init__("", "bump", "word", (ORANGE, BLUE), -1, 1)
        self.image.name_colors("−", "+")
        _configure_ticks(self, min_interval=1)
        self.add_legend_entry("+", "patch", color=BLUE)
        self.add_legend_entry("−", "patch", color=ORANGE)

    def update(self, code: BinaryCode) -> None:
        signs = code.get_prefixes(MAX_PLOTTED_SIGNS).astype(np.int8)
        self.draw_image(signs, (0.5, signs.shape[1] + 0.5), (-0.5, len(code) - 0.5))
        suffix = f", first {MAX_PLOTTED_SIGNS} signs" * (code.length > MAX_PLOTTED_SIGNS)
        self.set_caption(f"The words{suffix}")


class DistanceMap(SquareImagePlot):
    """The pairwise Hamming distances of the codewords."""

    def __init__(self) -> None:
        super().__init__("Signs in which two words differ", "word", "word", SEQUENTIAL, 0, 1)
        _configure_ticks(self, min_interval=1)
        add_color_bar(self, self.image.color_mapper).title = "signs"

    def update(self, code: BinaryCode) -> None:
        self.image.color_mapper.high = int(code.distances.max())
        extent = (-0.5, len(code) - 0.5)
        self.draw_image(code.distances.astype(np.int32), extent, extent)


class CodewordDistancePlot(Plot):
    """The Hamming distance from σ to each codeword."""

    def __init__(self) -> None:
        super().__init__("From σ to each word", "word", "signs that differ", **SQUARE_OPTIONS)
        _configure_ticks(self, min_interval=1)
        self.bars = self.add_layer("vbar", "x", "top", width=0.7, color=BLUE)
        self.limit = self.add_layer("hspan", "y", legend="m/8", color=RED, line_dash="dashed")

    def update(self, code_and_signs: tuple[BinaryCode, Ints]) -> None:
        code, signs = code_and_signs
        distances = code.compute_distances_to(signs)
        set_range(self.figure.x_range, -0.5, len(code) - 0.5)
        set_range(self.figure.y_range, 0, code.length)
        set_data(self.bars, x=np.arange(len(code)), top=distances)
        set_data(self.limit, y=[code.length / 8])
