"""The active-learning page."""

from collections.abc import Mapping
from functools import partial
from typing import Any

from explorer.models.active import ANCHOR_SETTINGS, ActiveModel
from explorer.pages.base import Page
from explorer.pages.components.column_types import make_column_type_controls
from explorer.pages.components.guide import GuidedRun
from explorer.pages.components.transfer import make_upload_button
from explorer.studies.active.ensemble import RunEnsemble
from explorer.views import active_terms, comparisons, narration, replay
from explorer.views.blocks import Markup, Text, make_grid, make_stack
from explorer.views.drawing import DrawingHandles
from explorer.views.progress import ShrinkPlot
from explorer.views.region import render_region
from explorer.views.run_summary import RunSummary
from explorer.views.sections import BandPlot, EstimateMap, LabelMap, LabelRows
from explorer.views.wide_pool import PoolMapPlot, WeightHistoryPlot

COMPARISON_INTRO = (
    "Every learner meets the same problem at four budgets. Shading is one standard error. Coverage "
    "is the part of the whole cube where η lies inside a round's band. Only the certified band is "
    "proved."
)
USER_LEARNER_NOTE = (
    " Your learners get the bounds, the budget and a seed, but neither Π nor the decision "
    "threshold."
)
TABLE_NOTE = Markup(
    '<div class="muted small">'
    "Three tenths of the rows (about 10,000 at most) are held out, with their duplicates. The "
    "learner sees the features of the others, and pays for each label that it asks for. Its rival "
    "fits as many rows drawn at random."
    "</div>"
)


def describe_comparison(learners: Mapping[str, object]) -> str:
    return COMPARISON_INTRO + USER_LEARNER_NOTE * bool(learners)


class ActivePage(Page[ActiveModel]):
    """The page of an `ActiveModel`: a run by round, its terms, resolutions, methods and tables."""

    model_class = ActiveModel

    def sidebar(self) -> list[Any]:
        parts = {False: self.build_simulation_controls, True: self.build_table_controls}
        return [self.add_switch("tab", parts, key=lambda tab: tab == "table")]

    def build_simulation_controls(self) -> list[Any]:
        band = "degree", "min_regularity", "band_scale", "holder_factor"
        return [
            self.controls("problem", "drawing", "smoothness", "noise_exponent"),
            self.text("region_point", render_region),
            self.controls("dimension", "across", "up", *ANCHOR_SETTINGS),
            self.controls("method", "allocation", "budget", "alpha", "tolerance", "seed"),
            self.controls(*band, "level", "run_count", "constants", "marginal", "passive"),
            self.text("exponents", narration.render_fitted_exponents, line_count=1),
        ]

    def build_table_controls(self) -> list[Any]:
        return [
            make_upload_button(self, self.model.upload),
            self.controls("source", "target", "features"),
            self.controls("table_method", "table_budget", "seed"),
            make_column_type_controls(self),
        ]

    def main(self) -> list[Any]:
        tabs = {
            "rounds": self.build_rounds_tab,
            "terms": self.build_terms_tab,
            "lepski": self.build_lepski_tab,
            "race": self.build_comparison_tab,
            "table": self.build_table_tab,
        }
        return [self.tabs("tab", tabs)]

    def build_rounds_tab(self) -> list[Any]:
        builders = {1: self.build_line_plots, 2: self.build_plane_plots}
        section_plots = self.add_switch(
            "section", builders, key=lambda section: len(section.grid.axes), keep_hidden=True
        )
        summary = RunSummary(220)
        headlines = self.add_headlines("moment", summary.make_headlines)
        curves = make_stack(self.plot("moment", summary), self.plot("moment", ShrinkPlot(108)))

        def draw_ensemble(ensemble: RunEnsemble) -> None:
            summary.ensemble = ensemble
            if moment := summary.moment:
                summary.update(moment)
                headlines.set_text(summary.make_headlines(moment))

        self.subscribe("ensemble", draw_ensemble)
        round_text = self.text("moment", narration.narrate, line_count=2)
        guide = GuidedRun(self, active_terms.GUIDE_STEPS, {"round", "tab"}, round_text)
        player = self.controls("round", layout="player")
        return [
            headlines,
            guide.row,
            make_grid(player, self.controls("layer"), columns=(3, 1)),
            make_grid(section_plots, curves, columns=(1.75, 1)),
        ]

    def build_line_plots(self) -> list[Any]:
        band = BandPlot(235, show_x_label=False)
        handles = DrawingHandles(band, self._assign_drawing)
        self.subscribe("drawn_points", handles.update)
        return [self.plot("section", band), self.plot("section", LabelRows(132))]

    def _assign_drawing(self, drawing: str) -> None:
        self.apply_change(partial(setattr, self.model, "drawing", drawing))

    def build_plane_plots(self) -> list[Any]:
        estimate = EstimateMap()
        self.subscribe("grid", estimate.mark_profile_line)
        maps = make_grid(self.plot("section", estimate), self.plot("section", LabelMap()))
        # One container, so that hiding it causes one layout pass.
        return [make_stack(maps, self.plot("profile", BandPlot(100, show_x_label=False)))]

    def build_terms_tab(self) -> list[Any]:
        return [
            Text(active_terms.TERMS),
            self.text("method_choice", active_terms.render_band_terms),
        ]

    def build_lepski_tab(self) -> list[Any]:
        add_plot = partial(self.add_composed_plot, "pilot", height=comparisons.HEIGHT)
        selected = add_plot(comparisons.lepski_plot, "What the labels say: m̂")
        oracle = add_plot(comparisons.oracle_plot, "What η says: m̄")
        headlines = self.add_headlines("pilot", comparisons.level_figures)
        return [headlines, Text(active_terms.LEPSKI_INTRO), make_grid(selected, oracle)]

    def build_comparison_tab(self) -> list[Any]:
        title, height = "Excess risk against the budget", comparisons.HEIGHT
        return [
            make_grid(
                self.text("learners", describe_comparison), self.controls("repeats"), columns=(3, 1)
            ),
            self.add_composed_plot("comparison", comparisons.plot_comparison, title, height),
            self.text("comparison", comparisons.render_comparison_table),
        ]

    def build_table_tab(self) -> list[Any]:
        builders = {False: self.build_narrow_table_plots, True: self.build_wide_table_plots}
        return [
            self.add_headlines("table_moment", replay.replay_figures),
            self.controls("table_round", layout="player"),
            self.text("table_moment", replay.describe_table_round, line_count=2),
            self.add_switch("replay", builders, key=lambda run: run.is_wide),
            Text(TABLE_NOTE),
        ]

    def build_narrow_table_plots(self) -> list[Any]:
        plots = replay.RowsPlot(), replay.ErrorPlot(), replay.RowBandPlot()
        rows, *curves = (self.plot("table_moment", plot) for plot in plots)
        return [make_grid(rows, make_stack(*curves), columns=(1.5, 1))]

    def build_wide_table_plots(self) -> list[Any]:
        errors = self.plot("table_moment", replay.ErrorPlot(155))
        weights = self.plot("table_snapshot", WeightHistoryPlot(155))
        pool_map = self.plot("pool_map", PoolMapPlot(370))
        return [make_grid(pool_map, make_stack(errors, weights), columns=(1.2, 1))]
