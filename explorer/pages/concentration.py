"""The concentration page: chapter I's inequalities, each tested by a simulation."""

from collections.abc import Sequence
from typing import Any

from explorer.models.concentration import ConcentrationModel
from explorer.pages.base import Page
from explorer.views import concentration_text, orlicz, processes, tails
from explorer.views.blocks import Card, Markup, Text, make_grid, make_stack


def _lay_out_tab(paragraphs: Sequence[Markup], *views: Any, aside: Sequence[Any] = ()) -> list[Any]:
    """Stack the first paragraph, `views`, and the theorems, in columns or next to `aside`."""
    introduction, *theorems = map(Text, paragraphs)
    columns = [make_stack(*theorems), make_stack(*aside)] if aside else theorems
    return [introduction, *views, make_grid(*columns)]


class ConcentrationPage(Page[ConcentrationModel]):
    model_class = ConcentrationModel

    def sidebar(self) -> list[Any]:
        problem_settings = "variable", "family", "size", "level"
        bound_settings = "n", "t", "sum_constant", "adamczak_constant", "order", "slope"
        return [self.controls(*problem_settings, *bound_settings, "repetitions", "seed")]

    def main(self) -> list[Any]:
        tabs = self.model.param.tab.objects
        return [self.tabs("tab", {tab: getattr(self, f"_build_{tab}_tab") for tab in tabs})]

    def _build_sums_tab(self) -> list[Any]:
        views = self._add_tail_views("sum_checks", show_gaussian=True)
        return _lay_out_tab(concentration_text.SUMS, *views)

    def _build_orlicz_tab(self) -> list[Any]:
        headlines = self.add_headlines("orlicz", orlicz.build_headlines)
        moments = self.plot("orlicz", orlicz.MomentPlot())
        tail = self.plot("orlicz", orlicz.OrliczTailPlot())
        return _lay_out_tab(concentration_text.ORLICZ, headlines, make_grid(moments, tail))

    def _build_suprema_tab(self) -> list[Any]:
        views = self._add_tail_views("supremum_checks")
        aside = [self._add_class_plot(), self.text("functions", processes.render_class_table)]
        return _lay_out_tab(concentration_text.SUPREMA, *views, aside=aside)

    def _build_unbounded_tab(self) -> list[Any]:
        views = self._add_tail_views("unbounded_checks")
        return _lay_out_tab(concentration_text.UNBOUNDED, *views, aside=[self._add_class_plot()])

    def _build_chaining_tab(self) -> list[Any]:
        means = processes.MeansPlot()
        self.subscribe("chaining", means.mark)
        table = self.text("chaining", processes.render_inequality_table, line_count=8)
        entropy = self.plot("chaining", processes.EntropyPlot())
        grid = make_grid(self.plot("chaining_by_n", means), entropy, columns=(1.8, 1))
        aside = [self._add_class_plot()]
        return _lay_out_tab(concentration_text.CHAINING, table, grid, aside=aside)

    def _build_supnorm_tab(self) -> list[Any]:
        headlines, grid = self._add_tail_views("supnorm_checks")
        band = self.plot("band", processes.ProjectionDrawsPlot())
        return _lay_out_tab(concentration_text.SUPNORM, headlines, band, grid)

    def _add_tail_views(self, result_name: str, show_gaussian: bool = False) -> tuple[Any, Any]:
        histogram = self.plot(result_name, tails.HistogramPlot())
        tail = self.plot(result_name, tails.TailPlot(show_gaussian))
        return self.add_headlines(result_name, tails.build_headlines), make_grid(histogram, tail)

    def _add_class_plot(self) -> Card:
        return self.plot("functions", processes.FunctionClassPlot())
