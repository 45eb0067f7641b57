"""The lower-bound page."""

from collections.abc import Callable
from functools import partial
from typing import Any

from explorer.models.lower_bound import LowerBoundModel, is_thesis
from explorer.pages.base import Page
from explorer.pages.components.study_downloads import make_study_downloads
from explorer.pages.components.transfer import make_result_download
from explorer.studies.rates import MAJORITY_VOTE
from explorer.theory.constructions import CONSTRUCTIONS
from explorer.views import constructions as sweeps
from explorer.views import hypercube as plots
from explorer.views import hypercube_text as text
from explorer.views import member_windows as windows
from explorer.views.blocks import Card, Text, make_grid
from explorer.views.study import StudyPlot, slope_table

type SectionBuilder = Callable[[], list[Any]]


class LowerBoundPage(Page[LowerBoundModel]):
    """The page of a `LowerBoundModel`: a lower-bound construction, and the checks of its proof.

    Parameters
    ----------
    model : LowerBoundModel, optional
        By default a new one.
    family : callable or CustomFamily, optional
        `family(budget, dimension, smoothness, noise_exponent)` returns the `CustomFamily` to show.
    **settings
        Values to assign to the parameters of `model`.
    """

    model_class = LowerBoundModel

    def __init__(
        self, model: LowerBoundModel | None = None, family: object = None, **settings: Any
    ) -> None:
        super().__init__(model, **({} if family is None else {"construction": family}), **settings)

    def sidebar(self) -> list[Any]:
        study_settings = "methods", "repetitions", "seed", "all_cores"
        return [
            self.controls("construction", "smoothness", "noise_exponent", "dimension", "budget"),
            self.controls("by_hand", "level", "bumps"),
            self.controls("word", "flipped", "layer", "focus", *study_settings),
            self.controls("holder_bound", "printed_outer_factor", "close_words", title="Break it"),
        ]

    def main(self) -> list[Any]:
        tabs: dict[str, SectionBuilder] = {
            "family": partial(self.add_variants, self.build_thesis_tab, self.build_family_tab),
            "checklist": self.build_checklist_tab,
            "code": self.build_code_tab,
            "rate": self.build_rate_tab,
            "learners": self.build_learners_tab,
            "comparison": self.build_comparison_tab,
        }
        return [self.tabs("tab", tabs)]

    def add_variants(self, thesis: SectionBuilder, other: SectionBuilder) -> list[Any]:
        """Add a section that has one form for Theorem 2.6.1 and another for any construction."""
        return [self.add_switch("construction", {True: thesis, False: other}, key=is_thesis)]

    def build_family_tab(self) -> list[Any]:
        return [
            self.add_headlines("verdict", text.figures),
            self.text("verdict", lambda verdict: text.story(*verdict), line_count=3),
            make_grid(
                self.add_bump_plot(windows.OverviewMap(), "overview"),
                self.plot("overview", windows.DensityMap()),
                self.add_bump_plot(plots.BumpMap()),
                self.plot("bounds", plots.BoundsPlot()),
                columns=4,
            ),
            make_grid(
                self.add_bump_plot(plots.BumpCurve()), self.plot("slice", plots.MarginalPlot())
            ),
            self.text("slice", text.describe_member),
        ]

    def build_thesis_tab(self) -> list[Any]:
        return [
            self.add_headlines("verdict", text.figures),
            self.text("verdict", lambda verdict: text.story(*verdict), line_count=3),
            make_grid(
                self.plot("slice", plots.SupportMap()),
                self.add_bump_plot(plots.BumpMap()),
                self.plot("bounds", plots.BoundsPlot()),
                columns=3,
            ),
            make_grid(
                self.add_bump_plot(plots.BumpCurve()), self.plot("slice", plots.MarginalPlot())
            ),
            self.text("slice", text.describe_member, line_count=2),
        ]

    def build_checklist_tab(self) -> list[Any]:
        return [
            self.text("checks", text.checklist_table),
            self.add_switch("witnesses", self.build_witness_plots, key=tuple),
            self.add_switch("checks", self.build_check_plots, key=plots.list_check_axes),
            Text(text.CHECKLIST_INTRO),
        ]

    def build_witness_plots(self, names: tuple[str, ...]) -> list[Any]:
        return [
            make_grid(
                self.plot("witnesses", windows.WitnessMap(name)),
                self.plot("witnesses", windows.WitnessProfile(name)),
                columns=(1, 2),
            )
            for name in names
        ]

    def build_check_plots(self, checks: tuple[plots.CheckAxes, ...]) -> list[Any]:
        cards = (self.plot("checks", plots.CheckPlot(*check)) for check in checks)
        return [make_grid(*cards, columns=4)]

    def build_code_tab(self) -> list[Any]:
        return [
            self.add_headlines("code", text.make_code_headlines),
            Text(text.CODE_INTRO),
            make_grid(
                self.plot("code", plots.CodewordMap()),
                self.plot("code", plots.DistanceMap()),
                self.plot("code_and_signs", plots.CodewordDistancePlot()),
                columns=3,
            ),
            make_grid(
                self.add_bump_plot(plots.BumpCurve()),
                self.add_switch("checks", self.build_fano_plot, key=plots.list_check_axes),
                columns=(2, 1),
            ),
        ]

    def build_fano_plot(self, checks: tuple[plots.CheckAxes, ...]) -> list[Any]:
        return [self.plot("checks", plots.CheckPlot(*item)) for item in checks if item[0] == "Fano"]

    def build_rate_tab(self) -> list[Any]:
        return [
            self.add_headlines("rate", sweeps.make_rate_headlines),
            self.text("rate", sweeps.describe_rate, line_count=2),
            make_grid(
                self.plot("rate", sweeps.SweepBoundsPlot()),
                self.plot("rate", sweeps.ConstantsPlot()),
            ),
            self.text("rate", sweeps.render_sweep_table),
            Text(sweeps.RATE_INTRO),
            make_result_download(
                self, "rate", "Download the sweep", "sweep.csv", sweeps.serialize_sweep
            ),
        ]

    def build_comparison_tab(self) -> list[Any]:
        maps = (self.plot("examples", windows.ExampleMap(name)) for name in CONSTRUCTIONS)
        ratios = (self.plot("comparison", sweeps.SignalRatioPlot(name)) for name in CONSTRUCTIONS)
        return [
            self.text("comparison", sweeps.render_comparison_table, line_count=6),
            make_grid(*maps, columns=3),
            Text(sweeps.COMPARISON_INTRO),
            make_grid(*ratios, columns=3),
            self.plot("comparison", sweeps.ComparedBoundsPlot()),
        ]

    def build_learners_tab(self) -> list[Any]:
        return self.add_variants(self.build_thesis_simulation, self.build_simulation)

    def build_simulation(self) -> list[Any]:
        return [
            Text(text.CONSTRUCTION_LEARNERS_INTRO),
            self.text("simulation", text.describe_construction_study),
            self.plot("simulation", plots.LearnersPlot()),
            self.text("simulation", text.standings, line_count=6),
            make_study_downloads(self, "simulation"),
        ]

    def build_thesis_simulation(self) -> list[Any]:
        return [
            Text(text.LEARNERS_INTRO),
            self.text("simulation", text.describe_grids, line_count=2),
            self.plot("simulation", plots.LearnersPlot()),
            self.text("simulation", text.standings, line_count=6),
            make_study_downloads(self, "simulation"),
            Text(text.MAJORITY_RATE_INTRO),
            self.plot("majority_rate", StudyPlot([MAJORITY_VOTE], height=240)),
            self.text("majority_rate", slope_table, line_count=3),
        ]

    def add_bump_plot(self, plot: plots.ClickableBumpPlot, name: str = "slice") -> Card:
        """Add a plot on which a click flips the sign of a bump."""
        plot.on_bump(lambda bump: self.apply_change(partial(self.model.flip, bump)))
        return self.plot(name, plot)
