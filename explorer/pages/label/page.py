"""The label page: a setup form for an experiment, and then its trials and results."""

import threading
from collections.abc import Callable
from functools import cached_property, partial
from typing import TYPE_CHECKING, Any

from explorer.active.table_snapshot import PoolMap
from explorer.models.job import describe_error
from explorer.models.label import LabelModel, drafts
from explorer.models.label.drafts import Preview, TableDraft, complete_row
from explorer.models.label.form import OPTIONAL_NUMBERS
from explorer.pages.base import Page
from explorer.pages.components.transfer import make_upload_button
from explorer.pages.label.components import (
    RangeEditor,
    RecentExperimentList,
    StartButton,
    make_heading,
)
from explorer.views.blocks import Markup, Text, escape_text, make_grid, make_stack
from explorer.views.label.snapshot_plots import MapPlot, ProfilePlot
from explorer.views.wide_pool import PoolMapPlot

if TYPE_CHECKING:
    from explorer.pages.label.experiment_panel import ExperimentPanel

INTRODUCTION = Markup(
    "<h2 style='margin: 12px 0 8px'>Find where an outcome changes, in few trials</h2>"
    "The page proposes a trial, you run it and give the outcome: its <i>label</i>. Each trial goes "
    "where the answer is least sure, so a map of the boundary forms sooner than on a grid. Every "
    "answer is saved at once, and you can leave and come back."
)
TABLE_HELP = (
    "One row for each case that you could label, in a CSV, Excel or Parquet file. It may have "
    "thousands of columns, with text, dates and gaps. Each trial shows its whole row."
)


class LabelPage(Page[LabelModel]):
    model_class = LabelModel

    def __init__(self, model: LabelModel | None = None, **settings: Any) -> None:
        super().__init__(model, **settings)
        self.recent_experiments = RecentExperimentList()
        self._is_starting, self.is_served = False, bool(self._session)
        if self.scheduler.call_later:
            self.model.labeler = None  # until the browser sends its id

    @cached_property
    def experiment_panel(self) -> ExperimentPanel:
        from explorer.pages.label.experiment_panel import ExperimentPanel  # imports pandas

        return ExperimentPanel(self)

    def sidebar(self) -> list[Any]:
        builders = {False: self._build_options, True: lambda: self.experiment_panel.build_sidebar()}
        return [self.add_switch("experiment", builders, key=bool), self.recent_experiments]

    def main(self) -> list[Any]:
        builders = {False: self._build_form, True: lambda: self.experiment_panel.build_main()}
        return [self.add_switch("experiment", builders, key=bool)]

    def _build_options(self) -> list[Any]:
        return [self.controls(*OPTIONAL_NUMBERS, "column_types", "seed", title="Options")]

    def _build_form(self) -> list[Any]:
        steps = make_stack(
            make_heading("1. What can vary?"),
            self.tabs("source", {"ranges": self._build_ranges_tab, "table": self._build_table_tab}),
            make_heading("2. What can come out?"),
            self.controls("labels", "direction"),
            self.controls("guess_rate", "level", layout="row"),
            make_heading("3. How much can you spend?"),
            self.controls("budget", "experiment_name"),
            StartButton(lambda message: self.apply_change(self.start_experiment)),
        )
        previews = {
            name: partial(self._build_preview, f"{name}_preview") for name in ("ranges", "table")
        }
        return [
            Text(INTRODUCTION),
            make_grid(steps, self.add_switch("source", previews), columns=(1, 1)),
        ]

    def _build_preview(self, name: str) -> list[Any]:
        def count_axes(preview: Preview | None) -> int | None:
            if preview is None:
                return None
            return 0 if isinstance(preview, PoolMap) else len(preview.grid.axes)

        plots = {
            0: lambda: [self.plot(name, PoolMapPlot())],
            1: lambda: [self.plot(name, ProfilePlot(300))],
            2: lambda: [self.plot(name, MapPlot())],
        }
        return [self.add_switch(name, plots, key=count_axes)]

    def _build_ranges_tab(self) -> list[Any]:
        def set_variables(rows: list[list[Any]]) -> None:
            editor.rows = list(map(complete_row, rows))
            self.apply_change(lambda: self.model.param.update(variables=rows))

        def show_variables(variables: list[list[Any]]) -> None:
            if (rows := list(map(complete_row, variables))) != editor.rows:
                editor.param.update(rows=rows, revision=editor.revision + 1)

        def load_trials(trials: tuple[Any, str], filename: str) -> None:
            self.model.set_earlier_trials(*trials)

        editor = RangeEditor(set_variables, rows=list(map(complete_row, self.model.variables)))
        self.subscribe("variables", show_variables)
        label = "Optional: upload trials run elsewhere"
        upload = make_upload_button(self, load_trials, label, drafts.read_trial_table)
        return [editor, upload, self.controls("outcome_column")]

    def _build_table_tab(self) -> list[Any]:
        def describe_draft(draft: TableDraft | None) -> str:
            if draft is None:
                return TABLE_HELP
            text = " ".join([f"{draft.row_count:,} rows to choose among.", *draft.notes])
            return Markup(f'<p class="small">{escape_text(text)}</p>')

        def load_table(pool: tuple[Any, list[str]], filename: str) -> None:
            self.model.set_table(*pool)

        return [
            make_upload_button(self, load_table, reader=drafts.read_pool_table),
            self.controls("features", "known"),
            self.text("draft", describe_draft),
        ]

    def start_experiment(self) -> None:
        """Store the experiment that the form describes, and open it."""
        if self._is_starting or self.model.experiment:
            return
        try:
            build = self.model.make_experiment_builder()
        except ValueError as error:
            self.show_notice(str(error))
            return
        task = partial(drafts.store_new_experiment, build, self.model.experiment_name)
        self._is_starting = True

        def open_experiment(experiment_id: str | None, error: str) -> None:
            self._is_starting = False
            self.model.experiment = experiment_id or ""

        run_task = partial(self.scheduler.run_task, "Creating the experiment", task)
        self.run_in_background(run_task, open_experiment)

    def run_in_background(
        self, task: Callable[[], Any], on_complete: Callable[[Any, str], None]
    ) -> None:
        """Call `task` in a thread that outlives the session, then `on_complete(result, error)`."""

        def run_task() -> None:
            try:
                result, error = task(), ""
            except Exception as exception:
                result, error = None, describe_error(exception)

            def report_result() -> None:
                self.show_notice(error)
                on_complete(result, error)

            self.schedule_change(report_result)

        if self.scheduler.call_later:
            threading.Thread(target=run_task).start()
        else:
            run_task()
