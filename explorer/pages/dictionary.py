"""The dictionary page: chapter III on simulated problems, and on the user's own table."""

from collections.abc import Iterable
from typing import Any

from explorer.models.dictionary import DictionaryModel
from explorer.pages.dictionary_table import TableFitSections
from explorer.views import functional, geometry, mixture, mixture_text
from explorer.views.blocks import Text, make_grid


class DictionaryPage(TableFitSections):
    model_class = DictionaryModel

    def sidebar(self) -> Iterable[Any]:
        builders = {False: self._build_simulation_controls, True: self._build_table_controls}
        yield self.add_switch("tab", builders, key=lambda tab: tab == "table")

    def _build_simulation_controls(self) -> Iterable[Any]:
        fit_settings = "dictionary", "loss", "domain", "penalty", "penalty_share"
        truth_settings = "sparsity", "width", "separation", "blocks", "correlation"
        sample_settings = "n", "observations", "noise"
        yield self.controls(*fit_settings, *sample_settings, *truth_settings, "seed")

    def main(self) -> Iterable[Any]:
        tabs = self.model.param.tab.objects
        yield self.tabs("tab", {tab: getattr(self, f"_build_{tab}_tab") for tab in tabs})

    def _build_mixture_tab(self) -> Iterable[Any]:
        yield self.add_headlines("solutions", mixture_text.figures)
        yield self.text("solutions", mixture_text.render_description, line_count=3)
        errors = mixture.ErrorsPlot()
        yield make_grid(
            self.plot("solutions", mixture.WeightsPlot()),
            self.plot("solutions", mixture.FitPlot()),
            self._add_path_plot("penalty", "tradeoff", mixture.PathPlot()),
            self._add_path_plot("penalty", "tradeoff", errors),
        )
        self.subscribe("error_band", errors.draw_bands)
        yield Text(mixture_text.ERRORS_TEXT)

    def _build_alignment_tab(self) -> Iterable[Any]:
        yield self.add_headlines("problem", mixture_text.build_alignment_headlines)
        yield make_grid(*map(Text, mixture_text.ALIGNMENT_TEXT))
        yield make_grid(
            self.plot("directions", geometry.DirectionPlot()),
            self.plot("directions", geometry.DirectionEffectPlot()),
        )
        yield Text(mixture_text.DIRECTION_TEXT)
        yield make_grid(
            self.plot("by_sparsity", geometry.AlignmentPlot("sparsity")),
            self.plot("by_separation", geometry.AlignmentPlot("separation")),
            self.plot("design", geometry.AtomsPlot()),
            self.plot("design", geometry.SpectrumPlot()),
        )
        yield self.text("problem", mixture_text.describe_caveats)

    def _build_bounds_tab(self) -> Iterable[Any]:
        approximation_text, random_error_text, complexity_text = map(Text, mixture_text.BOUNDS_TEXT)
        yield approximation_text
        yield make_grid(
            self.text("solutions", mixture_text.render_approximation_table, line_count=9),
            self.plot("solutions", mixture.WeightsPlot()),
        )
        yield random_error_text
        yield make_grid(
            self.text("prediction_terms", mixture_text.render_prediction_terms, line_count=13),
            self.text("random_error_terms", mixture_text.render_random_error_terms),
        )
        yield complexity_text
        yield make_grid(
            self.plot("geometry", geometry.CoverPlot()),
            self.plot("geometry", geometry.ModulusPlot()),
            self.text("geometry", mixture_text.render_geometry_table),
            self.text("stump_terms", mixture_text.render_stump_terms),
        )

    def _build_functional_tab(self) -> Iterable[Any]:
        yield self.add_headlines("functional_fit", functional.build_headlines)
        yield Text(functional.INTRODUCTION)
        builders = {1: self._build_curve_plots, 2: self._build_image_plots}
        yield self.add_switch("functional_study", builders, key=lambda study: study.truth.ndim)
        yield self.text("functional_study", functional.describe_separation)

    def _build_curve_plots(self) -> Iterable[Any]:
        yield make_grid(
            self.plot("functional_fit", functional.SlopePlot()),
            self.plot("functional_study", functional.CurvesPlot()),
            self._add_path_plot("penalty_share", "functional_study", functional.SlopePathPlot()),
            self._add_functional_risk_plot(),
        )

    def _build_image_plots(self) -> Iterable[Any]:
        yield make_grid(
            self.plot("functional_study", functional.InputImage()),
            self.plot("functional_fit", functional.SlopeImage("truth")),
            self.plot("functional_fit", functional.SlopeImage("slope")),
            columns=3,
        )
        yield self._add_functional_risk_plot()

    def _add_functional_risk_plot(self) -> Any:
        plot = functional.FunctionalRiskPlot()
        card = self._add_path_plot("penalty_share", "functional_study", plot)
        self.subscribe("risk_band", plot.draw_bands)
        return card
