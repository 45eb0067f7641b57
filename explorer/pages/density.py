"""The density page: section 3.6 on simulated samples, and the density of a table's columns."""

from collections.abc import Callable, Iterable
from typing import Any

from explorer.models.density import DensityModel
from explorer.pages.base import Page
from explorer.pages.components.column_types import make_column_type_controls
from explorer.pages.components.transfer import make_result_download, make_upload_button
from explorer.views import density, density_table, density_text
from explorer.views.blocks import Text, make_grid

THEOREM_TEXT = (
    "With no penalty at all, weights that must be positive and sum to one come out sparse, and "
    "gather on the true support (Theorem 3.6.1). If the atoms can form the truth, the error then "
    "falls faster than any kernel estimate's. If they cannot, it levels off."
)
TUNED_TEXT = (
    "MixtureDensity mixes atoms of many scales and shapes, and learns which are needed from "
    "held-out parts of the sample. It never sees the truth. The kernel estimate does: it is "
    "given the bandwidth that is best for this very sample."
)
HELD_OUT_TEXT = (
    "Each row is scored by fits that saw neither it nor its duplicates, and smaller is better. "
    "Excess is a peer's error less the mixture density's, with its standard error. Rounded values "
    "and point masses are spread over the data's resolution, so no method gains by spikes."
)


class DensityPage(Page[DensityModel]):
    """Three tabs on simulated samples, and one that fits a table."""

    model_class = DensityModel

    def sidebar(self) -> Iterable[Any]:
        builders = {False: self.build_simulation_controls, True: self.build_table_controls}
        yield self.add_switch("tab", builders, key=lambda tab: tab == "table")

    def build_simulation_controls(self) -> Iterable[Any]:
        yield self.controls("density", "sparsity", "spike_width", "n")
        yield self.controls("kernel", "width", "penalty", "seed")

    def build_table_controls(self) -> Iterable[Any]:
        yield make_upload_button(self, self.model.upload)
        yield self.controls("source", "column", "second", "bounds", "seed")
        yield make_column_type_controls(self)
        yield self._make_download("curve", lambda fit: fit.make_curve_table())
        yield self._make_download("weights", lambda fit: fit.make_weights_table())
        yield self._make_download("predictions", lambda fit: fit.predictions())
        label, filename = "Download the model", "density_model.json"
        yield make_result_download(
            self, "table_fit", label, filename, lambda fit: fit.estimator.to_json()
        )

    def _make_download(self, name: str, make_table: Callable[[Any], Any]) -> Any:
        def serialize(fit: Any) -> bytes:
            from explorer.tables import serialize_table

            return serialize_table(make_table(fit))

        label, filename = f"Download the {name}", f"density_{name}.csv"
        return make_result_download(self, "table_fit", label, filename, serialize)

    def main(self) -> Iterable[Any]:
        builders = {
            "fixed": self.build_fixed_tab,
            "theorem": self.build_theorem_tab,
            "tuned": self.build_tuned_tab,
            "table": self.build_table_tab,
        }
        yield self.tabs("tab", builders)

    def build_fixed_tab(self) -> Iterable[Any]:
        errors, outside = density.ErrorsPlot(), density.OutsidePlot()
        self.subscribe("penalty", errors.mark)
        self.subscribe("penalty", outside.mark)
        yield self.add_headlines("estimate", density_text.figures)
        yield self.text("estimate", density_text.render_diagnosis, line_count=2)
        curve = self.plot("estimate", density.DensityPlot())
        weights = self.plot("estimate", density.WeightsPlot())
        plots = curve, self.plot("path", errors), weights, self.plot("path", outside)
        yield make_grid(*plots, columns=(1.4, 1))

    def build_theorem_tab(self) -> Iterable[Any]:
        yield self.add_headlines("unpenalized", density_text.figures)
        yield Text(THEOREM_TEXT)
        weights = self.plot("unpenalized", density.WeightsPlot(330))
        yield make_grid(weights, self.plot("mean_errors", density.SampleSizePlot(330)))
        yield self.text("oracle", density_text.render_oracle_table, line_count=4)

    def build_tuned_tab(self) -> Iterable[Any]:
        yield self.add_headlines("rivals", density_text.tuned_figures)
        yield Text(TUNED_TEXT)
        yield self.plot("rivals", density.TunedPlot())
        yield self.plot("tuned", density.AtomsPlot())

    def build_table_tab(self) -> Iterable[Any]:
        yield self.add_headlines("table_fit", density_table.make_headlines)
        yield self.text("table_fit", density_table.format_notes)
        builders = {1: self.build_column_plots, 2: self.build_joint_plot}
        plots = self.add_switch("table_fit", builders, key=lambda fit: len(fit.axes))
        scores = self.text("held_out", density_table.render_losses, line_count=6)
        yield make_grid(plots, make_grid(scores, Text(HELD_OUT_TEXT), columns=1), columns=(1.45, 1))

    def build_column_plots(self) -> Iterable[Any]:
        yield self.plot("table_fit", density_table.ColumnDensityPlot())
        yield self.plot("table_fit", density_table.ColumnAtomsPlot())

    def build_joint_plot(self) -> Iterable[Any]:
        yield self.plot("table_fit", density_table.JointDensityPlot())
