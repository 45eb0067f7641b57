"""Plots and text for a table fit: its held-out error, and each feature's effect."""

from typing import TYPE_CHECKING, Any

import numpy as np
from bokeh.models import Range1d

from explorer.views import blocks
from explorer.views.blocks import Headline, Markup, escape_text
from explorer.views.formulas import render_formulas
from explorer.views.numbers import format_number
from explorer.views.pair_effects import PairPlot, render_pair_legend
from explorer.views.plot import LegendEntry, Plot, set_data, set_range
from explorer.views.theme import BLUE, CATEGORIES, GREEN, GREY, ORANGE, RED
from explorer.views.ticks import set_category_ticks

if TYPE_CHECKING:  # pandas and scikit-learn are imported only when a table is opened
    from explorer.studies.dictionary.table_comparison import ModelComparison
    from explorer.studies.dictionary.table_effects import FeatureEffects, PenaltyStep
    from explorer.studies.dictionary.table_fit import TableFit

HEIGHT, SHAPE_HEIGHT = 235, 170
MAX_POINTS = 1000
PRODUCTS_LABEL = "with products"
STUMPS_INTRODUCTION = (
    "Each feature has a dictionary of decision stumps, and the fit is their entropy-penalised "
    "mixture (3.3.2)."
)
ADDITIVE_FORMULA = r"$c + g_1(x_1) + g_2(x_2) + \cdots$."
PRODUCT_FORMULA = r"$c + g_1(x_1) + g_2(x_2) + g_{12}(x_1, x_2) + \cdots$."
BASELINES_NOTE = (
    "The baselines are scikit-learn's: ridge, lasso or logistic regression tuned by "
    "cross-validation, and gradient-boosted trees with early stopping."
)
CURVES_INTRODUCTION = (
    "The columns, in order, are the points of a curve X. The prediction is "
    r"$c + \int X(t)\lambda(t)\,dt$, with the penalty $\varepsilon\|\lambda\|_1$ of (3.8.2)."
)


def figures(fit: TableFit) -> list[Headline]:
    """Return the headlines of `fit`: its test and baseline errors, row counts and penalty."""
    dataset, estimator = fit.dataset, fit.estimator
    if dataset.classes:
        spec, metric, baseline = ".1%", "share of wrong classes", "the commonest class"
    else:
        spec, metric, baseline = ".4g", "root mean square", "the mean"
    radius = "" if dataset.is_functional else f"radius {format_number(estimator.radius_)}, "
    penalty, train_count = format_number(estimator.penalty_), len(dataset.train_indices)
    error, baseline_error = fit.error, fit.constant_error
    return [
        Headline("Held-out error", f"{error:{spec}}", metric, good=error < baseline_error),
        Headline("With no features", f"{baseline_error:{spec}}", f"always giving {baseline}"),
        Headline("Rows fitted", f"{train_count:,}", f"{len(dataset.test_indices):,} held out"),
        Headline("Penalty ε", penalty, f"{radius}gap {estimator.gap_:.0e}"),
    ]


def render_description(fit: TableFit) -> Markup:
    notes = [f"The target is “{fit.dataset.target}”.", *fit.dataset.notes]
    if fit.dataset.is_functional:
        first, last = fit.dataset.X.columns[[0, -1]]
        notes.append(f"The curve runs from “{first}” to “{last}”; leave out what is no part of it.")
    notes += fit.describe_outliers()
    return Markup(f"{render_formulas(_describe_model(fit))} {escape_text(' '.join(notes))}")


def _describe_model(fit: TableFit) -> str:
    if fit.dataset.is_functional:
        return CURVES_INTRODUCTION
    if fit.has_products:
        return f"{STUMPS_INTRODUCTION} Cross-validation added products of stumps: {PRODUCT_FORMULA}"
    reason = "Cross-validation kept no product of stumps, so this fit is additive"
    if fit.estimator.max_order == 1:
        reason = "With no interactions, it is additive"
    elif not fit.can_test_products:
        reason = "There are too few rows or features to try products of stumps, so it is additive"
    elif fit.estimator.penalty is not None:
        reason = "Products of stumps are tried only at the chosen ε, so this fit is additive"
    return f"{STUMPS_INTRODUCTION} {reason}: {ADDITIVE_FORMULA}"


def render_comparison_table(comparison: ModelComparison) -> Markup:
    header, *rows = comparison.format_rows()
    return blocks.render_table(header, rows)


def render_verdict(comparison: ModelComparison) -> Markup:
    return Markup(
        f"<p><b>{escape_text(comparison.describe_verdict())}</b></p>"
        '<div class="muted note">Lower is better. In brackets is a 95% interval for the '
        f"difference from the first row, on {comparison.row_count:,} held-out rows. "
        f"{BASELINES_NOTE}</div>"
    )


def _set_padded_range(axis_range: Range1d, low: float, high: float) -> None:
    margin = 0.05 * (high - low or abs(high) or 1)
    set_range(axis_range, low - margin, high + margin)


class HeldOutPlot(Plot):
    """Predicted against actual values of the test rows, or their confusion matrix."""

    def __init__(self) -> None:
        ranges = {"x_range": Range1d(0, 1), "y_range": Range1d(0, 1)}
        super().__init__("The rows held out", "actual", "predicted", HEIGHT, **ranges)
        self.diagonal = self.add_layer(
            "line", "x", "y", export_legend="no error", color=GREY, line_width=1
        )
        self.points = self.add_layer("scatter", "x", "y", color=BLUE, alpha=0.5, size=5)
        cell_style = {"width": 0.96, "height": 0.92, "line_width": 0}
        self.cells = self.add_layer("rect", "x", "y", "fill_color", "fill_alpha", **cell_style)
        text_style = {"text_align": "center", "text_baseline": "middle", "text_font_size": "12px"}
        self.counts = self.add_layer("text", "x", "y", "text", text_color="white", **text_style)

    def update(self, fit: TableFit) -> None:
        labels: Any = np.union1d(fit.estimator.classes_, fit.actual) if fit.dataset.classes else []
        low, high = self._draw_confusion(fit, labels) if len(labels) else self._draw_scatter(fit)
        for source in (self.points, self.diagonal) if len(labels) else (self.cells, self.counts):
            set_data(source)
        for axis_range in self.figure.x_range, self.figure.y_range:
            _set_padded_range(axis_range, low, high)
        for axis in self.figure.axis:
            set_category_ticks(axis, [str(label) for label in labels])
        is_truncated = len(fit.actual) > MAX_POINTS and not len(labels)
        prefix = f"{MAX_POINTS:,} of the" if is_truncated else "The"
        self.set_caption(f"{prefix} rows held out")

    def _draw_confusion(self, fit: TableFit, labels: Any) -> tuple[float, float]:
        """Draw the confusion matrix, and return the limits of both axes."""
        indices = np.searchsorted(labels, [fit.actual, fit.predicted])
        (x, y), counts = np.unique(indices, axis=1, return_counts=True)
        colors, alpha = np.where(x == y, GREEN, RED), 0.7 + 0.3 * counts / counts.max()
        set_data(self.cells, x=x, y=y, fill_color=colors.tolist(), fill_alpha=alpha)
        set_data(self.counts, x=x, y=y, text=[f"{count:,}" for count in counts])
        return -0.4, len(labels) - 0.6

    def _draw_scatter(self, fit: TableFit) -> tuple[float, float]:
        """Draw predicted against actual values, and return the limits of both axes."""
        x, y = fit.actual[:MAX_POINTS], fit.predicted[:MAX_POINTS]
        limits = min(x.min(), y.min()), max(x.max(), y.max())
        set_data(self.points, x=x, y=y)
        set_data(self.diagonal, x=limits, y=limits)
        return limits


class PenaltyPlot(Plot):
    """The training and test errors of `TableFitModel.table_path`."""

    def __init__(self) -> None:
        axes = {"x_axis_type": "log", "x_range": (0.009, 110), "y_range": Range1d(0, 1)}
        super().__init__("Error along the path", "ε, times the chosen", "error", HEIGHT, **axes)
        self.train_error = self.add_layer("line", "x", "y", color=BLUE, legend="rows fitted")
        self.test_error = self.add_layer("line", "x", "y", color=ORANGE, legend="rows held out")
        self.product_error = self.add_layer(
            "scatter", "x", "y", color=GREEN, size=9, legend=PRODUCTS_LABEL
        )
        self.marker = self.add_layer(
            "vspan", "x", export_legend="present ε", line_color=GREY, line_width=1
        )

    def update(self, steps: list[PenaltyStep]) -> None:
        factors, train_errors, test_errors, product_errors = np.transpose(steps)
        has_products = np.isfinite(product_errors)
        points = {"x": factors[has_products], "y": product_errors[has_products]}
        self.update_layer(self.product_error, has_products.any() and points)
        self.set_caption("Additive path" if has_products.any() else "Error along the path")
        set_data(self.train_error, x=factors, y=train_errors)
        set_data(self.test_error, x=factors, y=test_errors)
        _set_padded_range(self.figure.y_range, 0, max(*train_errors, *test_errors, *points["y"]))

    def mark(self, penalty_factor: float) -> None:
        set_data(self.marker, x=[penalty_factor])


def _get_colors(count: int) -> list[str]:
    return [CATEGORIES[index % len(CATEGORIES)] for index in range(count)]


def render_shape_legend(effects: FeatureEffects) -> Markup:
    """Describe the unit of the shapes' vertical axis, and the color of each class."""
    if not effects.shapes:
        return Markup("No feature varies among the rows fitted, so the prediction is a constant.")
    labels = map(escape_text, effects.output_classes)
    pairs = zip(labels, _get_colors(len(effects.output_classes)), strict=True)
    classes = ", ".join(f'<b style="color: {color}">{label}</b>' for label, color in pairs)
    scale = f"the score for {classes}" if classes else "the prediction, in the target's units"
    share = "share of the variation" + " (with half of each of its pairs)" * bool(effects.pairs)
    text = (
        f"The shapes show what each feature adds to {scale}, and its {share}. They are on one "
        f"scale, and show association, not cause. Shown: {len(effects.shapes)} of "
        f"{effects.feature_count:,}."
    )
    if effects.unexplained_share:
        text += (
            " They do not add up to the fit. All the shapes and pairs together, as in the weights "
            f"table, miss {effects.unexplained_share:.1%} of its variance."
        )
    return Markup(text)


class ShapePlot(Plot):
    """The main effect of the feature `effects.shapes[rank]`."""

    def __init__(self, rank: int = 0) -> None:
        ranges = {"x_range": Range1d(0, 1), "y_range": Range1d(-1, 1)}
        super().__init__("", "", "effect", SHAPE_HEIGHT, **ranges)
        self.lines = self.add_layer("multi_line", "xs", "ys", "line_color")
        self.points = self.add_layer("scatter", "x", "y", "fill_color", size=9, line_width=0)
        style = {"line_dash": "dotted", "line_width": 1}
        self.missing_lines = self.add_layer("hspan", "y", "line_color", **style)
        self.add_legend_entry("if missing", "line", color=GREY, **style)
        self._rank = rank

    def update(self, effects: FeatureEffects) -> None:
        self.card.visible = self._rank < len(effects.shapes)
        if not self.card.visible:
            for source in self.lines, self.points, self.missing_lines:
                set_data(source)
            self.set_caption("", hidden_entries=("if missing",))
            return
        shape = effects.shapes[self._rank]
        x, colors = shape.values, _get_colors(shape.effects.shape[1])
        if shape.categories:
            set_data(self.lines)
            y = shape.effects.ravel()
            set_data(self.points, x=x.repeat(len(colors)), y=y, fill_color=colors * len(x))
            _set_padded_range(self.figure.x_range, -0.5, len(x) - 0.5)
        else:
            set_data(self.points)
            curves = list(shape.effects.T)
            set_data(self.lines, xs=[x] * len(curves), ys=curves, line_color=colors)
            # The knots are quantiles of the data, so these limits exclude only extreme outliers.
            limits = np.quantile(x, [0.01, 0.99], method="nearest") if len(x) else (0, 1)
            _set_padded_range(self.figure.x_range, *limits)
        missing = shape.missing_effects
        set_data(self.missing_lines, y=missing, line_color=colors[: len(missing)])
        set_category_ticks(self.figure.xaxis[0], shape.categories)
        self.figure.xaxis.major_label_orientation = 0.5 * (len(shape.categories) > 3)
        y = np.hstack([np.append(other.effects, other.missing_effects) for other in effects.shapes])
        _set_padded_range(self.figure.y_range, y.min(), y.max())
        hidden_entries = () if len(missing) else ("if missing",)
        self.set_caption(f"{shape.name[:60]} ({shape.importance:.0%})", hidden_entries)
        # On the page, one text explains the axes and the colors of all the shapes.
        title = f"{shape.name[:60]}: {shape.importance:.0%} of the variation"
        classes, glyph = effects.output_classes, "scatter" if shape.categories else "line"
        y_label = "effect on the score" if classes else "effect on the prediction"
        self.export_labels = {"title": title, "x": shape.name, "y": y_label}
        self.export_legend = {
            label: LegendEntry(glyph, {"color": color})
            for label, color in zip(classes, colors, strict=False)
        }


class CoefficientsPlot(Plot):
    def __init__(self) -> None:
        super().__init__("The slope", "column, in order", "coefficient", HEIGHT)
        self.stems = self.add_layer("segment", "x0", "x1", "y1", y0=0, color=ORANGE, line_width=3)
        self.axis = self.add_layer("line", "x", "y", color=GREY, line_width=1)

    def update(self, fit: TableFit) -> None:
        if fit.dataset.is_functional:
            slope = fit.estimator.coef_
            support = np.flatnonzero(slope)
            set_data(self.stems, x0=support + 1, x1=support + 1, y1=slope[support])
            set_data(self.axis, x=[1, len(slope)], y=[0, 0])
            self.set_caption(f"The slope uses {len(support)} of {len(slope):,} columns")


class RowCurvesPlot(Plot):
    def __init__(self) -> None:
        super().__init__("A few of the rows, as curves", "column, in order", "value", HEIGHT)
        self.lines = self.add_layer("multi_line", "xs", "ys", "line_color")

    def update(self, fit: TableFit) -> None:
        if fit.dataset.is_functional:
            rows = list(fit.dataset.X.iloc[fit.dataset.train_indices[:5]].to_numpy(dtype=float))
            xs = [np.arange(1, len(row) + 1) for row in rows]
            set_data(self.lines, xs=xs, ys=rows, line_color=_get_colors(len(rows)))


def draw_table_fit(fit: TableFit) -> blocks.GridLayout:
    from explorer.studies.dictionary.table_effects import compute_effects

    test_card = HeldOutPlot().showing(fit).card
    if fit.dataset.is_functional:
        return blocks.make_grid(test_card, CoefficientsPlot().showing(fit).card)
    effects = compute_effects(fit)
    cards = (ShapePlot(rank).showing(effects).card for rank in range(len(effects.shapes)))
    legend = blocks.Text(render_shape_legend(effects))
    items = [test_card, legend, blocks.make_grid(*cards, columns=3)]
    if effects.pairs:
        cards = (PairPlot(rank).showing(effects).card for rank in range(len(effects.pairs)))
        items += [blocks.Text(render_pair_legend(effects)), blocks.make_grid(*cards)]
    return blocks.make_stack(*items)
