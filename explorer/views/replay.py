"""Views of a replay on a table: the queried rows, the band and the held-out errors."""

from functools import partial

import numpy as np

from explorer.active.registry import resolve_method
from explorer.active.slices import GridSlice
from explorer.studies.active.table_runs import TableRound
from explorer.views.blocks import Headline
from explorer.views.image import compute_zero_contours
from explorer.views.numbers import format_number, format_percent
from explorer.views.plot import LegendEntry, Plot, escape_axis_label, set_data, set_range
from explorer.views.progress import RING_STYLE
from explorer.views.sections import RoundLayer
from explorer.views.theme import BLUE, CATEGORIES, ORANGE, PURPLE, RED, ROUNDS


def replay_figures(table_round: TableRound) -> list[Headline]:
    """Return the headlines of `ReplayModel.table_moment`."""
    selection, step = table_round.run.selection, table_round.step
    mass = step.round.estimate.active_mass
    test_count = len(selection.y) - len(step.pool)
    size_note = f"in {len(selection.classes)} classes; {len(selection.features):,} feature"
    size_note += "s" * (len(selection.features) != 1)
    return [
        Headline("Rows", f"{len(selection.y):,}", size_note),
        Headline("Labels used", f"{step.round.labels_used:,}", "rows whose class was bought"),
        Headline("Active set", format_percent(mass), "of the rows: their class is still in doubt"),
        _make_error_headline("Error, rows chosen", step.active_error, test_count),
        _make_error_headline("Error, rows at random", step.random_error, test_count),
    ]


def _make_error_headline(label: str, error: float, row_count: int) -> Headline:
    standard_error = 100 * np.sqrt(error * (1 - error) / row_count)
    note = f"±{format_number(standard_error, 2)}, on {row_count:,} held-out rows"
    return Headline(label, f"{error:.2%}", note)


def _get_band_name(table_round: TableRound) -> str:
    method = resolve_method(table_round.step.learner.settings.method)
    return "pointwise band" if method.has_pointwise_band else "band"


def describe_table_round(table_round: TableRound) -> str:
    step, estimate = table_round.step, table_round.step.round.estimate
    text = (
        f"Round {table_round.index + 1} paid for {len(step.rows):,} labels. Its "
        f"{_get_band_name(table_round)}, ±{format_number(estimate.band_width / 2, 2)} in "
        f"probability, leaves {format_percent(estimate.active_mass)} of the rows in doubt."
    )
    if step.snapshot and step.snapshot.is_informative:
        error = step.snapshot.estimates[-1].error
        value, lower, upper = map(format_percent, (error.value, error.lower, error.upper))
        text += (
            f" From its labels alone, it estimates its error on the pool at {value} "
            f"({1 - step.snapshot.alpha:.0%} interval {lower} to {upper})."
        )
    return " ".join([text, *table_round.run.selection.notes, *step.learner.notes])


class ErrorPlot(Plot):
    """The held-out errors of active and random sampling against the label count."""

    def __init__(self, height: int = 170) -> None:
        super().__init__("Held-out error", "labels", "error (%)", height, y_range=(0, 1))
        self.active = self.add_marked_line("rows chosen", BLUE)
        self.random = self.add_marked_line("at random", ORANGE, "square")
        self.current = self.add_layer(
            "scatter", "x", "y", export_legend="this round", line_color=BLUE, **RING_STYLE
        )

    def update(self, table_round: TableRound) -> None:
        steps = table_round.run.steps
        labels = np.array([step.round.labels_used for step in steps], dtype=float)
        errors = 100 * np.array([(step.active_error, step.random_error) for step in steps])
        set_range(self.figure.y_range, 0, 1.1 * max(errors.max(), 1))
        set_data(self.active, x=labels, y=errors[:, 0])
        set_data(self.random, x=labels, y=errors[:, 1])
        set_data(self.current, x=labels[[table_round.index]], y=errors[[table_round.index], 0])


class RowBandPlot(Plot):
    """The band at each row, sorted by probability, for any number of features."""

    def __init__(self, height: int = 170) -> None:
        ranges = {"x_range": (0, 100), "y_range": (-0.03, 1.03)}
        super().__init__("The band", "rows in order of probability (%)", "", height, **ranges)
        add_segments = partial(self.add_layer, "segment", "x0", "y0", "x1", "y1")
        self.inactive = add_segments(legend="settled", color=BLUE, alpha=0.15)
        self.active = add_segments(legend="in doubt", color=PURPLE, alpha=0.65)
        self.estimate = self.add_layer("line", "x", "y", export_legend="estimate", color=BLUE)

    def update(self, table_round: TableRound) -> None:
        order = np.argsort(table_round.probability, kind="stable")
        x = 100 * (order.argsort() + 0.5) / len(order)
        lower, upper, is_active = table_round.lower, table_round.upper, table_round.is_active
        for source, rows in (self.inactive, ~is_active), (self.active, is_active):
            set_data(source, x0=x[rows], x1=x[rows], y0=lower[rows], y1=upper[rows])
        set_data(self.estimate, x=x[order], y=table_round.probability[order])
        classes = table_round.run.selection.classes
        label = f"P({classes[-1]})" if len(classes) == 2 else "P(likeliest)"
        self.figure.yaxis[0].axis_label = escape_axis_label(label)
        self.set_caption(f"The {_get_band_name(table_round)}")


class RowsPlot(Plot):
    """The rows on the first two features or principal components, with the queried ones ringed."""

    def __init__(self, height: int = 370) -> None:
        super().__init__("", "", "", height)
        marker_style = {"size": 5, "alpha": 0.7, "line_color": None}
        self.rows = self.add_layer("scatter", "x", "y", "fill_color", **marker_style)
        self.boundary = self.add_layer("line", "x", "y", color=RED)
        self.queried = RoundLayer(self, "line_color", size=11, line_width=2)
        self.export_legend |= {"asked early": None, "asked late": None}  # there is a color bar
        self.export_legend["asked"] = LegendEntry("scatter", {}, self.queried.source)

    def update(self, table_round: TableRound) -> None:
        run = table_round.run
        selection, units, (x, y) = run.selection, run.units, run.locate_rows(table_round.rows).T
        codes = np.searchsorted(np.array(selection.classes), selection.y[table_round.rows])
        colors = [CATEGORIES[code % len(CATEGORIES)] for code in codes]
        set_data(self.rows, x=x, y=y, fill_color=colors)
        queried, rounds = table_round.sample_queried_rows()
        x, y = run.locate_rows(queried).T
        self.queried.update(x, y, rounds, len(run.steps))
        for axis, name in zip(self.figure.axis, run.axis_names, strict=True):
            axis.axis_label = escape_axis_label(name)

        self.clear_legend()
        for label, color in zip(selection.classes, CATEGORIES, strict=False):
            self.add_legend_entry(f"{label}"[:20], "scatter", color=color)
        self.add_legend_entry("asked early", "scatter", color=ROUNDS[0])
        self.add_legend_entry("asked late", "scatter", color=ROUNDS[-1])
        line = {}
        if selection.X.shape[1] == len(selection.classes) == 2:
            grid = GridSlice.from_dimension(2)
            margin = table_round.step.round.estimate.probability(grid.points)[:, 0] - 0.5
            contours = compute_zero_contours(grid.ticks[0], grid.ticks[1], margin)
            points = np.column_stack([contours["x"], contours["y"]])
            line["x"], line["y"] = units.from_cube(points).T
            self.add_legend_entry("boundary", "line", color=RED)
        set_data(self.boundary, **line)
        self.set_caption("The rows")
