"""The label page's operations on a stored experiment. Each may run in a worker process."""

import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
import pandas as pd

from explorer.active.storage import TABLE_LABELER
from explorer.cancellation import defer_cancellation, raise_if_cancelled
from explorer.experiments import (
    Experiment,
    estimate_thresholds,
    predictions,
    read_batch,
    record_batch,
)
from explorer.experiments.earlier_trials import find_outcome_column
from explorer.experiments.labelers import Labeler
from explorer.experiments.names import EXPERIMENT_ID, TRIAL
from explorer.models.label.cached_file import CachedExperimentFile, fit_rounds
from explorer.tables import serialize_table
from explorer.user_input import parse_number

type ExperimentEdit = Callable[[Experiment], Any]

RESULT_TABLES: dict[str, Callable[[Experiment], pd.DataFrame]] = {
    "thresholds": estimate_thresholds,
    "predictions": predictions,
    "answers": Experiment.history,
}


def apply_edit(file: CachedExperimentFile, edit: ExperimentEdit, tolerance: float) -> Any:
    """Apply `edit` and save. It is not interrupted, so that it is applied exactly once."""
    with defer_cancellation(), file.editing() as experiment:
        if experiment.wide_pool is None and not experiment.has_threshold:
            experiment.learner.loop.set_advice_tolerance(tolerance)
        return edit(experiment)


def handle_message(
    file: CachedExperimentFile, message: dict[str, Any], labeler_id: str | None, tolerance: float
) -> str:
    """Apply a message from the trial form, and return why it is invalid, or "".

    Any other failure raises, and the browser then keeps the answer to send it again.
    """
    rejections: list[ValueError] = []

    def edit(experiment: Experiment) -> None:
        try:
            _apply_message(experiment, message, labeler_id)
        except ValueError as error:
            rejections.append(error)
            raise  # nothing is saved

    try:
        apply_edit(file, edit, tolerance)
    except ValueError as error:
        if error not in rejections:
            raise
        return str(error)
    return ""


def _apply_message(experiment: Experiment, message: dict[str, Any], labeler_id: str | None) -> None:
    labeler = _get_labeler(experiment, message.get("labeler") or labeler_id)
    match message["kind"]:
        case "open":
            labeler.release_finished_trials()
        case "take_over":
            labeler.take_over_trial()
        case "undo":
            labeler.undo_answer(message["trial"])
        case _:
            texts = message["at"] or ()
            values = list(map(parse_number, experiment.variables, texts, strict=False))
            point = np.array(values) if values else None
            labeler.submit_answer(message["trial"], message["label"], point)


def export_batch(
    file: CachedExperimentFile, labeler_id: str | None, size: int, tolerance: float, suffix: str
) -> tuple[str, bytes]:
    """Reserve a batch, and return the end of its filename and its contents."""

    def ask_batch(experiment: Experiment) -> pd.DataFrame:
        if trials := _get_labeler(experiment, labeler_id).reserve_batch(size):
            return experiment.make_batch(trials)
        raise ValueError(f"There is no trial left to run. {experiment.learner.result}")

    file.inspect(fit_rounds)
    table = apply_edit(file, ask_batch, tolerance)
    ending = f"-{table[EXPERIMENT_ID][0]}-trials-{table[TRIAL].min()}-{table[TRIAL].max()}{suffix}"
    return ending, serialize_table(table, suffix)


def export_result(file: CachedExperimentFile, kind: str, suffix: str) -> tuple[str, bytes]:
    """Return the end of the filename and the contents of a download that reserves no trial."""
    if kind == "experiment":
        return ".json", file.export_copy()
    return suffix, serialize_table(file.inspect(RESULT_TABLES[kind]), suffix)


@contextmanager
def _edit_unless_cancelled(file: CachedExperimentFile) -> Iterator[Experiment]:
    """Run the block without interruption, and then save unless the job was cancelled meanwhile."""
    with file.editing() as experiment:
        with defer_cancellation():
            yield experiment
        raise_if_cancelled()


def record_labels(
    file: CachedExperimentFile, labeler_id: str | None, contents: bytes, filename: str
) -> list[str]:
    with _edit_unless_cancelled(file) as experiment:
        table = read_batch(experiment, contents, filename)
        return record_batch(experiment, table, labeler=_get_labeler(experiment, labeler_id).id)


def record_earlier_trials(file: CachedExperimentFile, contents: bytes, filename: str) -> list[str]:
    with _edit_unless_cancelled(file) as experiment:
        table = read_batch(experiment, contents, filename)
        column = find_outcome_column(table, experiment.variables)
        return record_batch(experiment, table, True, column=column, labeler=TABLE_LABELER)


def is_labeler_id(text: str) -> bool:
    return bool(re.fullmatch("[0-9a-f]{16}", text))


def _get_labeler(experiment: Experiment, labeler_id: str | None) -> Labeler:
    if labeler_id is None:
        raise ValueError("The experiment is still opening. Try again.")
    if not is_labeler_id(labeler_id):
        raise ValueError("The labeler id must have 16 hexadecimal digits.")
    return Labeler(experiment, labeler_id)
