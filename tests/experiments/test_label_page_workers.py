"""On a server, a large experiment is opened in a worker, and the page shows the same."""

import pickle
from concurrent.futures import CancelledError
from contextvars import copy_context
from functools import partial

import numpy as np
import pytest

from explorer.active.loop import Loop
from explorer.cancellation import is_cancelled
from explorer.models.label import cached_file, edits, form
from explorer.tables import read_table
from tests.support.headless import HeadlessPage
from tests.support.mixed_table import make_ticket_table


def make_ticket_settings():
    table, labels = make_ticket_table(200)
    table["label"] = np.where(np.arange(200) < 30, labels, "")
    return {"source": "table", "table": read_table(table.to_csv(index=False).encode())}


SETTINGS = {
    "boundary": dict,
    "threshold": partial(dict, direction="increasing_in:pressure"),
    "table": make_ticket_settings,
}


@pytest.fixture(autouse=True)
def set_home(tmp_path, monkeypatch):
    monkeypatch.setenv("EXPLORER_HOME", str(tmp_path))


def start_experiment(kind):
    headless, settings = HeadlessPage("label", labeler="0" * 16), SETTINGS[kind]()
    if "table" in settings:
        headless.model.set_table(settings.pop("table"))
    headless.model.param.update(settings)
    headless.page.start_experiment()
    return headless


def answer_trials(headless, count):
    trial_form = headless.page.experiment_panel.trial_form
    for index in range(count):
        status = headless.model.status
        message = {"trial": status.trial, "label": status.outcomes[index % 2], "at": None}
        trial_form.handle_message({"id": 1, "kind": "answer"} | message)
        assert not (trial_form.ack["error"] or headless.page.status.error)


@pytest.mark.parametrize("kind", SETTINGS)
def test_a_worker_gives_the_same_page_and_the_server_fits_nothing(kind, monkeypatch):
    expected = start_experiment(kind)
    answer_trials(expected, 2)
    headless = start_experiment(kind)
    monkeypatch.setattr(headless.page.scheduler, "_uses_workers", True)
    monkeypatch.setattr(cached_file, "MAX_LOCAL_FILE_BYTES", 0)
    monkeypatch.setattr(Loop, "_fit_round", None)
    answer_trials(headless, 2)
    assert headless.get_text() == expected.get_text()
    assert headless.model.status.trial == expected.model.status.trial
    assert len(pickle.dumps(headless.model.status)) < 20_000
    exported = headless.page.experiment_panel._export_file("predictions")
    monkeypatch.undo()
    assert exported == expected.page.experiment_panel._export_file("predictions")


def test_a_large_table_is_previewed_in_a_worker(monkeypatch):
    headless = HeadlessPage("label", source="table")
    monkeypatch.setattr(headless.page.scheduler, "_uses_workers", True)
    monkeypatch.setattr(form, "MAX_LOCAL_CELL_COUNT", 0)
    monkeypatch.setattr(Loop, "__init__", None)
    headless.page.apply_change(partial(headless.model.set_table, make_ticket_settings()["table"]))
    assert "200 rows to choose among" in headless.get_text() and len(headless.get_figures()) == 1


def test_plots_are_recomputed_after_their_fits_are_lost():
    headless = start_experiment("boundary")
    answer_trials(headless, 4)
    model = headless.model
    expected, path = model.profile.probability, model.file.path
    other_process_file = cached_file.CachedExperimentFile(path, "This experiment")
    profile = type(model).profile.function(other_process_file, model.status, 0, model.anchor)
    assert expected.size and np.array_equal(profile.probability, expected)


def test_sessions_share_the_fits_of_one_experiment(monkeypatch):
    first = start_experiment("boundary")
    answer_trials(first, 4)
    monkeypatch.setattr(cached_file.CachedExperimentFile, "_parse_experiment", None)
    second = HeadlessPage("label", experiment=first.model.experiment)
    answer_trials(second, 1)
    answer_trials(first, 1)
    assert first.model.status.labels_used == 6


def test_labels_in_incomplete_rows_are_reported():
    rows = "".join(f"{'' if n < 2 else n / 7},{'ab'[n % 2] * (n < 6)}\n" for n in range(40))
    headless = HeadlessPage("label", source="table")
    headless.model.set_table(read_table(f"mass,label\n{rows}".encode()))
    assert "Left out 2 of 40 rows" in headless.get_text()
    assert "gave 4 labels. The fit does not use the 2 labels" in headless.get_text()


@pytest.mark.parametrize(("labeler", "expected_trial"), [("1" * 16, 2), ("", None)])
def test_a_valid_labeler_gets_a_trial_after_a_failed_open(labeler, expected_trial, monkeypatch):
    def raise_killed(*arguments):
        raise ValueError("The computation was killed.")

    headless = HeadlessPage("label", experiment=start_experiment("boundary").model.experiment)
    headless.model.labeler, panel = None, headless.page.experiment_panel
    with headless.model.file.editing() as experiment:
        experiment.reservations = {"0" * 16: [1]}
    monkeypatch.setattr(panel, "_run_task", raise_killed)
    panel.trial_form.handle_message({"id": 1, "kind": "open", "labeler": labeler})
    assert panel.trial_form.content["trial"] == expected_trial


@pytest.mark.parametrize("is_earlier", [False, True])
def test_an_upload_that_is_cancelled_before_its_save_records_nothing(is_earlier, monkeypatch):
    def record_and_cancel(*arguments, record_batch=edits.record_batch, **keywords):
        reports.append(record_batch(*arguments, **keywords))

    file, reports = start_experiment("boundary").model.file, []
    arguments = (file,) if is_earlier else (file, "0" * 16)
    record = edits.record_earlier_trials if is_earlier else edits.record_labels
    monkeypatch.setattr(edits, "record_batch", record_and_cancel)
    context = copy_context()
    context.run(is_cancelled.set, lambda: bool(reports))
    with pytest.raises(CancelledError):
        context.run(record, *arguments, b"temperature,pressure,label\n30,2,pass\n", "labels.csv")
    assert "Recorded 1 label." in reports[0]
    assert not file.read().answers
    assert not file.inspect(lambda experiment: experiment.answers)


def test_a_failed_upload_reloads_the_status(monkeypatch):
    def run_and_fail(task, *arguments):
        task()
        raise ValueError("Cancelled.")

    headless = start_experiment("boundary")
    panel = headless.page.experiment_panel
    monkeypatch.setattr(panel, "_run_task", run_and_fail)
    with pytest.raises(ValueError, match="Cancelled"):
        panel._record_upload(b"temperature,pressure,label\n30,2,pass\n", "labels.csv")
    assert "1 of 200" in headless.get_text()
