"""The check that an output file does not replace labels which were never recorded."""

from pathlib import Path

import pandas as pd

from explorer.experiments.batches import ParsedBatch, read_batch
from explorer.experiments.experiment import Experiment
from explorer.experiments.names import LABEL, ROW, read_label_cells
from explorer.experiments.predictions import make_result_name
from explorer.tables import has_column, read_number_column


def has_unrecorded_labels(experiment: Experiment, path: Path) -> bool:
    """Return whether overwriting `path` could lose a label or an edited setting.

    That is the case unless the file is empty, has thresholds or predictions with no label entered,
    or is a batch with nothing entered that the experiment lacks.
    """
    if not path.stat().st_size:
        return False
    try:
        table = read_batch(experiment, path)
        if str(table.columns[-1]).startswith("slope_upper"):
            return False
        if str(table.columns[-1]).startswith("in_doubt"):
            return _has_edited_predictions(experiment, table)
        return ParsedBatch.has_unrecorded_input(experiment, table)
    except ValueError:
        return True


def _has_edited_predictions(experiment: Experiment, table: pd.DataFrame) -> bool:
    row_name, label_name = (make_result_name(experiment, name) for name in (ROW, LABEL))
    if experiment.pool is None or not all(has_column(table, n) for n in (row_name, label_name)):
        return False
    pool_row_numbers = experiment.table.get_row_numbers(range(len(experiment.pool)))
    answers = experiment.answers.values()
    labels = {float(pool_row_numbers[answer.site]): answer.label for answer in answers}
    cells = zip(
        read_number_column(table, row_name), read_label_cells(table, label_name), strict=True
    )
    source = experiment.table
    known = source.columns[LABEL]["text"].to_pylist() if source.known == label_name else ()
    original_cells = dict(zip(map(float, source.row_numbers), known, strict=False))
    return not all(
        experiment.is_unlabeled(cell)
        or cell == original_cells.get(row_number)
        or experiment.denotes_label(cell, labels.get(row_number))
        for row_number, cell in cells
    )
