"""Lepski's level selection in the pilot round, compared with the oracle level."""

from dataclasses import dataclass

import numpy as np

from explorer.active.plugin import PluginEstimate
from explorer.active.projection import projection_bias
from explorer.active.selection import LepskiComparison
from explorer.arrays import Floats
from explorer.studies.active.runs import LearnerOptions, SimulatedRun
from explorer.studies.simulation import oracle_level, simulate_rounds

NODE_COUNT = 2**12


@dataclass(frozen=True, eq=False)
class PilotSelection:
    label_count: int
    lepski: LepskiComparison
    biases: Floats  # ‖η − η̄_m‖∞ at each of Lepski's levels
    oracle: int  # m̄ of (2.5.5)


def simulate_pilot(run: SimulatedRun, options: LearnerOptions) -> PilotSelection:
    problem = run.problem
    pilot = next(simulate_rounds(problem, run.budget, run.seed, NODE_COUNT, **options)).round
    assert isinstance(pilot.estimate, PluginEstimate)
    lepski, degree = pilot.estimate.lepski, options["degree"]
    biases = np.array(
        [projection_bias(problem, degree, level, NODE_COUNT) for level in lepski.levels]
    )
    return PilotSelection(
        pilot.labels_used, lepski, biases, oracle_level(problem, degree, lepski, NODE_COUNT)
    )
