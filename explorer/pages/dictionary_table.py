"""The dictionary page's tab for the user's own table."""

from collections.abc import Callable, Iterable
from typing import Any

from explorer.models.dictionary import DictionaryModel
from explorer.pages.base import Page
from explorer.pages.components.column_types import make_column_type_controls
from explorer.pages.components.transfer import make_result_download, make_upload_button
from explorer.views import pair_effects, table_fit
from explorer.views.blocks import make_grid

SHAPE_PLOT_COUNT, PAIR_PLOT_COUNT = 6, 4


class TableFitSections(Page[DictionaryModel]):
    """The base of `DictionaryPage` that builds the controls and the views of the table tab."""

    def _build_table_controls(self) -> Iterable[Any]:
        yield make_upload_button(self, self.model.upload)
        yield self.controls("source", "target", "task", "max_order")
        yield self.controls("penalty_factor", "held_out", "seed")
        yield self.controls("feature", "left_out")
        yield make_column_type_controls(self)
        yield self._add_download("Download the weights", "weights", lambda fit: fit.weights())
        yield self._add_download(
            "Download the predictions", "predictions", lambda fit: fit.predictions()
        )
        yield self._add_download(
            "Refit on every row and download",
            "final-predictions",
            lambda _: self.model.final_predictions,
        )

    def _add_download(self, label: str, stem: str, make_table: Callable[[Any], Any]) -> Any:
        """Add a button that saves `make_table` of the displayed fit as CSV."""

        def serialize_fit(fit: Any) -> bytes:
            from explorer.tables import serialize_table  # imports pandas

            return serialize_table(make_table(fit))

        return make_result_download(self, "table_fit", label, f"{stem}.csv", serialize_fit)

    def _build_table_tab(self) -> Iterable[Any]:
        yield self.add_headlines("table_fit", table_fit.figures)
        yield self.text("table_fit", table_fit.render_description, line_count=2)
        yield make_grid(
            self.plot("table_fit", table_fit.HeldOutPlot()),
            self._add_path_plot("penalty_factor", "table_path", table_fit.PenaltyPlot()),
        )
        yield make_grid(
            self.text("comparison", table_fit.render_comparison_table, line_count=7),
            self.text("comparison", table_fit.render_verdict),
            columns=(2, 1),
        )
        builders = {False: self._build_shape_plots, True: self._build_coefficient_plots}
        yield self.add_switch("table_fit", builders, key=lambda fit: fit.dataset.is_functional)

    def _build_shape_plots(self) -> Iterable[Any]:
        yield self.text("effects", table_fit.render_shape_legend, line_count=2)
        plots = map(table_fit.ShapePlot, range(SHAPE_PLOT_COUNT))
        yield make_grid(*(self.plot("effects", plot) for plot in plots), columns=3)
        builders = {True: self._build_pair_plots}
        yield self.add_switch("effects", builders, key=lambda effects: bool(effects.pairs))

    def _build_pair_plots(self) -> Iterable[Any]:
        yield self.text("effects", pair_effects.render_pair_legend, line_count=2)
        plots = map(pair_effects.PairPlot, range(PAIR_PLOT_COUNT))
        yield make_grid(*(self.plot("effects", plot) for plot in plots))

    def _build_coefficient_plots(self) -> Iterable[Any]:
        plots = table_fit.RowCurvesPlot(), table_fit.CoefficientsPlot()
        yield make_grid(*(self.plot("table_fit", plot) for plot in plots))

    def _add_path_plot(self, penalty: str, result: str, plot: Any) -> Any:
        """Add a plot of the path `result`, with a marker at the value of the setting `penalty`."""
        self.subscribe(penalty, plot.mark)
        return self.plot(result, plot)
