"""Repetitions of a simulated run on the same problem, with successive seeds."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Self

import numpy as np

from explorer.arrays import Floats
from explorer.studies.active.runs import SimulatedRun
from explorer.studies.simulation import simulate_rounds


@dataclass(frozen=True, eq=False)
class RunEnsemble:
    """Arrays of shape (n_runs, n_rounds), at the label counts of the rounds of `run`.

    Row 0 is `run` itself. Another run is read at its last round within each label count.
    """

    run: SimulatedRun
    risks: Floats
    passive_risks: Floats
    coverages: Floats  # of the round's band
    min_coverages: Floats  # over this round and all earlier ones

    @classmethod
    def make_empty(cls, run: SimulatedRun) -> Self:
        """Return the ensemble of `run` before its first row is computed."""
        return cls(run, *np.empty((4, 0, len(run.steps))))

    @property
    def run_count(self) -> int:
        return len(self.risks)


def iterate_ensemble(run: SimulatedRun, run_count: int) -> Iterator[RunEnsemble | None]:
    """Yield None after each fit, and the ensemble so far after each of `run_count` runs."""
    label_counts, rows = run.label_counts, []
    for seed in range(run.seed, run.seed + run_count):
        repetition = simulate_rounds(run.problem, run.budget, seed, run.node_count, **run.options)
        records, passive_risks = [], []
        for step in run.steps if seed == run.seed else repetition:
            records.append((step.round.labels_used, step.excess_risk, step.coverage))
            yield None
        for label_count in label_counts.tolist():
            passive_risks.append(run.compute_baseline_risk(label_count, seed, run.options["level"]))
            yield None
        counts, risks, coverages = np.transpose(records)
        indices = (np.searchsorted(counts, label_counts, side="right") - 1).clip(0)
        min_coverages = np.minimum.accumulate(coverages)
        rows.append([risks[indices], passive_risks, coverages[indices], min_coverages[indices]])
        yield RunEnsemble(run, *np.swapaxes(rows, 0, 1))
