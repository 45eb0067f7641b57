"""How large the error truly is when the label page first says "You can stop".

`python -m benchmarks.accuracy.advice defaults` uses the form's defaults, which have two variables.
"""

import sys
from itertools import count, islice

import numpy as np

from benchmarks.generated import generate_problem
from benchmarks.harness import print_table
from explorer.experiments import Answer, Experiment
from explorer.experiments.status import ExperimentStatus
from explorer.models.label import LabelModel

TARGET = LabelModel.target / 100


def measure_risk_at_stop(seed, budget):
    """The labels used and the true excess risk; None if the budget ran out first."""
    problem, rng = generate_problem(seed), np.random.default_rng(seed)
    ranges = [(f"x{axis}", 0, 1) for axis in range(problem.dimension)]
    experiment = Experiment.from_ranges(ranges, ["no", "yes"], budget, seed=seed)
    experiment.learner.loop.set_advice_tolerance(TARGET)
    while (status := ExperimentStatus.from_experiment(experiment)).result.stopping_risk >= TARGET:
        if status.trial is None:
            return None
        trials = experiment.ask(len(experiment.learner.loop.queue) + 1)  # the whole round
        points = experiment.sites[np.array(trials) - 1]
        labels = np.where(rng.random(len(points)) < (1 + problem.eta(points)) / 2, "yes", "no")
        experiment.tell(list(map(Answer, trials, points, labels.tolist(), strict=True)))
    points = rng.random((20_000, problem.dimension))
    eta = problem.eta(points)
    wrong = (experiment.learner.predict(points) == "yes") != (eta >= 0)
    return status.labels_used, np.mean(np.abs(eta) * wrong)


if __name__ == "__main__":
    seeds, budget = range(30), 400
    if sys.argv[1:] == ["defaults"]:
        seeds = [*islice((seed for seed in count() if generate_problem(seed).dimension == 2), 12)]
        budget = LabelModel.budget
    stops = [stop for seed in seeds if (stop := measure_risk_at_stop(seed, budget))]
    labels, errors = np.transpose(stops)
    print_table(
        ["Advised to stop", "Median labels", "Median error", f"Within {TARGET:.0%}", "Worst"],
        [
            [
                f"{len(stops)} of {len(seeds)}",
                np.median(labels),
                f"{np.median(errors):.2%}",
                int(np.sum(errors <= TARGET)),
                f"{errors.max():.1%}",
            ]
        ],
    )
