"""The label page for a running experiment: the trial form, the plots and the sidebar."""

import re
from collections.abc import Callable
from functools import partial
from operator import methodcaller
from typing import TYPE_CHECKING, Any

import param

from explorer.experiments.experiment import MAX_BATCH_SIZE
from explorer.experiments.status import ExperimentStatus
from explorer.models.label import edits
from explorer.models.label.model import PLOT_SETTINGS
from explorer.pages.components.transfer import (
    DownloadButton,
    is_large_file,
    make_download_button,
    make_upload_button,
)
from explorer.pages.label.components import TrialForm, make_heading
from explorer.pages.label.result_sections import SECTION_BUILDERS, select_section
from explorer.views.blocks import Markup, Text, make_stack
from explorer.views.label.progress import describe_experiment

if TYPE_CHECKING:
    from explorer.pages.label.page import LabelPage

MAX_LOCAL_BATCH_SIZE = 200  # a server selects a larger batch in a worker
LOADING_MESSAGE = "Opening the experiment…"
BOOKMARK_NOTE = Markup(
    '<p class="note muted">This page\'s address is the key to the experiment. Bookmark it, and '
    "share it only with those who may answer.</p>"
)


class SidebarActions(param.Parameterized):
    """The sidebar's buttons and their inputs. They are not model settings, so not in the URL."""

    batch_size = param.Integer(
        10,
        bounds=(1, None),
        label="Trials",
        doc=f"How many trials to take away, up to {MAX_BATCH_SIZE:,}. Fill in the column “label”, "
        "and upload the file. Small batches learn more from each label than large ones.",
    )
    suffix: Any = param.Selector(
        objects={"CSV": ".csv", "Excel": ".xlsx"},
        label="File type",
        doc="For every download. Choose Excel if your spreadsheet uses decimal commas.",
    )
    extension_size = param.Integer(50, bounds=(1, None), label="Trials", doc="How many to add.")
    extend = param.Event(label="Add to the budget", doc="The experiment goes on from where it is.")
    trial = param.Integer(1, bounds=(1, None), doc="The number of the trial to correct.")
    outcome: Any = param.Selector(objects=[], doc="What its label should have been.")
    correct = param.Event(label="Correct the answer", doc="Every other answer is kept.")
    new_name = param.String(label="Name", doc="Everyone who opens the experiment sees this name.")


class ExperimentPanel:
    def __init__(self, page: LabelPage) -> None:
        self.page, self.model = page, page.model
        self.trial_form = TrialForm(self._handle_message, is_served=page.is_served)
        self._download_buttons: dict[str, DownloadButton] = {}
        self.actions = SidebarActions()  # type: ignore[no-untyped-call]
        self._release_notice = self._name = ""
        self.actions.param.watch(self._rename_experiment, "new_name")
        self.actions.param.watch(self._extend_budget, "extend")
        self.actions.param.watch(self._correct_answer, "correct")

    def build_main(self) -> list[Any]:
        placeholder = Text(LOADING_MESSAGE, styles={"padding": "24px 0"})
        builders = {key: partial(self._build_section, key) for key in SECTION_BUILDERS}
        container = self.page.add_switch("status", builders, key=select_section)
        container.objects = [placeholder]
        self.page.status_callbacks.append(
            lambda: placeholder.set_text(" ".join(self.page.scheduler.errors) or LOADING_MESSAGE)
        )
        return [container]

    def _build_section(self, key: tuple[str, int]) -> list[Any]:
        self.page.subscribe("status", self._show_status)
        title = self.page.text("status", describe_experiment)
        header, plots = SECTION_BUILDERS[key](self.page)
        return [make_stack(title, *header, self.trial_form, *plots)]

    def build_sidebar(self) -> list[Any]:
        make_controls, page = partial(self.page.controls, owner=self.actions), self.page
        make_upload = partial(make_upload_button, page, self._report_upload)
        thresholds = {True: lambda: [self._make_download("thresholds", "Thresholds")]}
        earlier = {
            True: lambda: [make_upload("Add trials run elsewhere", process=self._record_earlier)]
        }
        return [
            page.controls(*PLOT_SETTINGS),
            make_controls("batch_size", "suffix", title="Work offline"),
            self._make_download("batch", "Download a batch"),
            make_upload("Upload the labels", process=self._record_upload),
            page.add_switch("status", earlier, key=lambda status: not status.is_pool),
            make_heading("Results", "small"),
            self._make_download("predictions", "Predictions with bands"),
            self._make_download("answers", "Your answers"),
            self._make_download("experiment", "The whole experiment", ".json"),
            page.add_switch("status", thresholds, key=lambda status: bool(status.threshold)),
            make_controls("extension_size", "extend", title="More budget", collapsed=True),
            make_controls(
                "trial", "outcome", "correct", title="Correct an earlier answer", collapsed=True
            ),
            make_controls("new_name", title="Rename", collapsed=True),
            Text(BOOKMARK_NOTE),
        ]

    def _make_download(self, kind: str, label: str, suffix: str = ".csv") -> DownloadButton:
        export = partial(self._export_file, kind)
        button = make_download_button(label, kind + suffix, export, in_background=True)
        self._download_buttons[kind] = button
        return button

    def _show_status(self, status: ExperimentStatus) -> None:
        self.trial_form.experiment = self.model.experiment
        self.trial_form.show_status(status)
        self._release_notice = self._release_notice or status.release_notice
        if status.name != self._name:
            self._name = self.actions.new_name = status.name
        self.page.recent_experiments.current = {
            "id": self.model.experiment,
            "title": status.name or status.design,
            "progress": f"{status.labels_used:,} of {status.budget:,} labels",
        }
        if self.actions.outcome not in status.outcomes:
            self.actions.param.outcome.objects = list(status.outcomes)
            self.actions.outcome = status.outcomes[0]

    def _handle_message(self, message: dict[str, Any]) -> None:
        """Apply a message from the trial form, and acknowledge it."""

        def send_ack(rejection: str | None, failure: str) -> None:
            error = rejection or failure
            # Also after a failure, since a session without a labeler is never given a trial.
            if message["kind"] == "open" and edits.is_labeler_id(message["labeler"]):
                self.model.labeler = message["labeler"]
            notice = self._release_notice if message["kind"] == "open" else ""
            self.page.show_notice(notice)  # the trial form displays the error
            ack = {"id": message["id"], "error": error, "canRetry": bool(failure)}
            self.trial_form.param.update(is_current=False, ack=ack)
            self._reload_status()

        if message["kind"] == "reload":
            self.page.apply_change(self._reload_status)
            return
        arguments = self.model.file, message, self.model.labeler, self.model.target / 100
        task = partial(edits.handle_message, *arguments)
        self.page.run_in_background(partial(self._run_task, task), send_ack)

    def _edit_in_background(
        self, edit: edits.ExperimentEdit, on_complete: Callable[[str], None] = lambda error: None
    ) -> None:
        """Apply `edit` and save, then call `on_complete` with the error message or ""."""

        def finish_edit(result: object, error: str) -> None:
            on_complete(error)
            self._reload_status()

        task = partial(edits.apply_edit, self.model.file, edit, self.model.target / 100)
        self.page.run_in_background(partial(self._run_task, task), finish_edit)

    def _extend_budget(self, event: Any) -> None:
        self._edit_in_background(methodcaller("extend", self.actions.extension_size))

    def _rename_experiment(self, event: Any) -> None:
        if event.new != self._name:
            self._edit_in_background(methodcaller("rename", event.new))

    def _correct_answer(self, event: Any) -> None:
        trial, label = self.actions.trial, self.actions.outcome
        confirmation = f"Trial {trial} now has the label “{label}”."
        self._edit_in_background(
            methodcaller("correct", trial, label),
            lambda error: self.page.show_notice(error or confirmation),
        )

    def _export_file(self, kind: str) -> bytes:
        model, suffix = self.model, self.actions.suffix
        task = partial(edits.export_result, model.file, kind, suffix)
        if kind == "batch":
            options = self.actions.batch_size, model.target / 100, suffix
            task = partial(edits.export_batch, model.file, model.labeler, *options)
        is_large = kind == "batch" and self.actions.batch_size > MAX_LOCAL_BATCH_SIZE
        try:
            ending, contents = self._run_task(task, f"Writing the {kind}", is_large)
        finally:
            self.page.schedule_change(self._reload_status)
        words = [*re.findall(r"\w+", self._name), kind]
        self._download_buttons[kind].widget.filename = "-".join(words) + ending
        return bytes(contents)

    def _record_earlier(self, contents: bytes, filename: str) -> Any:
        task = partial(edits.record_earlier_trials, self.model.file)
        return self._record_file(task, contents, filename)

    def _record_upload(self, contents: bytes, filename: str) -> Any:
        task = partial(edits.record_labels, self.model.file, self.model.labeler)
        return self._record_file(task, contents, filename)

    def _record_file(self, record: Callable[..., Any], contents: bytes, filename: str) -> Any:
        """A small file is recorded even if the tab closes. A large one can be cancelled."""
        is_large = is_large_file(contents)
        caption = f"Reading {filename}" if is_large else ""
        try:
            return self._run_task(partial(record, contents, filename), caption, is_large)
        finally:  # a job can be cancelled or killed after its save
            self.page.schedule_change(self._reload_status)

    def _run_task(self, task: Callable[[], Any], caption: str = "", is_large: bool = False) -> Any:
        """Run `task` in the process that has the experiment. With no caption it has no Cancel."""
        affinity = self.model.file.get_worker_affinity(is_large)
        return self.page.scheduler.run_task(caption, task, affinity, is_cancellable=bool(caption))

    def _report_upload(self, report: list[str], name: str) -> None:
        self.page.show_notice(" ".join(report))

    def _reload_status(self) -> None:
        self.model.revision += 1
