"""Experiments: a learner with numbered trials, tabular batches and a locked file."""

from explorer.experiments.batches import read_batch, record_batch
from explorer.experiments.experiment import Experiment
from explorer.experiments.names import SKIP
from explorer.experiments.overwriting import has_unrecorded_labels
from explorer.experiments.predictions import estimate_thresholds, predictions
from explorer.experiments.store import ExperimentFile, open_stored_experiment, store_experiment
from explorer.experiments.trials import Answer

__all__ = [
    "SKIP",
    "Answer",
    "Experiment",
    "ExperimentFile",
    "estimate_thresholds",
    "has_unrecorded_labels",
    "open_stored_experiment",
    "predictions",
    "read_batch",
    "record_batch",
    "store_experiment",
]
