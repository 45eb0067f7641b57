"""The rates page."""

from collections.abc import Callable
from functools import partial
from typing import Any

from explorer.models.rates import RatesModel
from explorer.pages.base import Page
from explorer.pages.components.study_downloads import make_study_downloads
from explorer.views import rates as plots
from explorer.views import rates_text as text
from explorer.views.blocks import Text, make_grid, make_stack
from explorer.views.curve_styles import COROLLARY_STYLES
from explorer.views.plot import Plot
from explorer.views.region import render_region
from explorer.views.study import METHODS, StudyPlot, slope_table
from explorer.views.sweep import SweepPlot, render_sweep_table


class RatesPage(Page[RatesModel]):
    """The page of a `RatesModel`: the theoretical rates and simulations of them."""

    model_class = RatesModel

    def sidebar(self) -> list[Any]:
        return [
            self.controls("swept", "smoothness", "noise_exponent", "dimension"),
            self.text("region_point", render_region),
            self.controls("tolerance", "quantity"),
            self.controls("family", "methods", "fit", "budget", "sweep_budget", "sparsity", "n"),
            self.controls("function", "degree", "level", "repetitions", "seed", "all_cores"),
        ]

    def main(self) -> list[Any]:
        tabs = {
            "phases": self.build_phases_tab,
            "learners": self.build_learners_tab,
            "sweep": self.build_sweep_tab,
            "mixtures": self.build_mixtures_tab,
            "bias": self.build_bias_tab,
        }
        return [self.tabs("tab", tabs)]

    def build_phases_tab(self) -> list[Any]:
        diagram = plots.PhasePlot()
        diagram.on_point(lambda *point: self.apply_change(partial(self.model.choose, *point)))
        self.subscribe("rates", diagram.mark)
        exponents = self.plot("rates", plots.ExponentsPlot())
        side_plots = make_stack(exponents, self.plot("target", plots.LabelsPlot()))
        return [
            self.add_headlines("target", text.figures),
            self.text("rates", text.describe_rates, line_count=2),
            make_grid(self.plot("phases", diagram), side_plots, columns=(1.15, 1)),
            self.text("target", text.render_exponent_table),
        ]

    def build_learners_tab(self) -> list[Any]:
        plot = StudyPlot(METHODS)
        self.subscribe("learners", plot.add_curves)
        intro = self.text("family", text.describe_learning_study)
        return [intro, *self.build_study_views("learning", plot)]

    def build_sweep_tab(self) -> list[Any]:
        plot = SweepPlot()
        self.subscribe("learners", plot.add_curves)
        views = self.build_study_views("sweep", plot, render_sweep_table)
        return [Text(text.SWEEP_INTRO), *views]

    def build_mixtures_tab(self) -> list[Any]:
        plot = StudyPlot(COROLLARY_STYLES, "sample size n", "mean error")
        return [Text(text.MIXTURES_INTRO), *self.build_study_views("mixtures", plot)]

    def build_bias_tab(self) -> list[Any]:
        views = plots.ProjectionPlot(), plots.BiasPlot()
        return [
            self.add_headlines("bias", text.bias_figures),
            Text(text.BIAS_INTRO),
            make_grid(*(self.plot("projection", view) for view in views)),
            self.text("member", lambda member: member.note),
        ]

    def build_study_views(
        self, name: str, plot: Plot, render_table: Callable[[Any], object] = slope_table
    ) -> list[Any]:
        return [
            self.text(name, lambda result: result.note, line_count=1),
            self.plot(name, plot),
            self.text(name, render_table, line_count=6),
            make_study_downloads(self, name),
        ]
