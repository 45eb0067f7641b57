"""How often the certificate fails, and how loose it is, on problems with an exact Hölder bound."""

import numpy as np

from benchmarks.harness import print_table
from explorer.studies.simulation import simulate_rounds
from tests.support.active import make_cone_problem

ALPHA = 0.05


def measure_failures(dimension, budget, seeds):
    band_failures = risk_failures = withdrawn = 0
    bounds, ratios, certain_masses = [], [], []
    for seed in seeds:
        problem, holder = make_cone_problem(dimension, seed)
        settings = {"method": "certified", "holder": holder, "alpha": ALPHA}
        steps = list(simulate_rounds(problem, budget, seed, node_count=2**12, **settings))
        band_failures += any(step.coverage < 1 for step in steps)
        risk_failures += any(step.excess_risk > step.result.risk for step in steps)
        last = steps[-1]
        withdrawn += last.result.stop_reason == "contradiction"
        bounds.append(last.result.risk)
        ratios.append(last.result.risk / max(last.excess_risk, 1e-9))
        certain_masses.append(1 - last.round.estimate.active_mass)
    medians = (float(np.median(values)) for values in (bounds, ratios, certain_masses))
    return dimension, budget, len(seeds), band_failures, risk_failures, withdrawn, *medians


if __name__ == "__main__":
    cases = [(1, 2000, 700), (1, 20_000, 600), (2, 20_000, 600), (2, 200_000, 100)]
    print_table(
        [
            *("d", "Budget", "Runs", "Band failed", "Bound failed", "Withdrawn"),
            *("Bound", "Bound / risk", "Certain"),
        ],
        (
            measure_failures(d, n, range(1000 * i, 1000 * i + runs))
            for i, (d, n, runs) in enumerate(cases)
        ),
    )
