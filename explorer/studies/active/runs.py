"""A simulated run with a passive baseline, and a comparison of methods over repeated runs."""

from collections.abc import Iterator, Mapping, Sequence
from copy import deepcopy
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np

from explorer.active import Method
from explorer.active.registry import resolve_method
from explorer.arrays import Floats, Ints
from explorer.problems import Problem
from explorer.studies.simulation import SimulationStep, final_risk, simulate_rounds
from explorer.studies.user_learners import UserLearner, check_learners

type LearnerOptions = Mapping[str, Any]  # the keywords of ActiveLearner
type RunAtRound = tuple[SimulatedRun, int]  # a run and the index of one of its rounds


@dataclass(frozen=True, eq=False)
class SimulatedRun:
    """The settings of a simulated run and of its passive baseline, and its rounds so far."""

    problem: Problem
    budget: int
    seed: int
    baseline_method: str  # the `method` and `degree` of `passive_fit`
    baseline_degree: int
    options: LearnerOptions = field(default_factory=dict)
    steps: tuple[SimulationStep, ...] = ()

    @property
    def method(self) -> type[Method]:
        return resolve_method(self.options["method"])

    @property
    def node_count(self) -> int:
        """A quadrature size that resolves the errors left after `budget` labels."""
        return 1 << min(max(self.budget.bit_length() - (self.problem.dimension == 1), 12), 17)

    @property
    def label_counts(self) -> Ints:
        """The number of labels used after each round."""
        return np.array([step.round.labels_used for step in self.steps])

    @cached_property
    def passive(self) -> tuple[tuple[int, float], ...]:
        """The baseline's (label count, excess risk) at up to 4 counts; empty until the run stops.

        It is computed on first use, because the page draws an ensemble instead.
        """
        if not self.steps or self.steps[-1].result.stop_reason is None:
            return ()
        sizes = np.geomspace(self.label_counts[0], self.label_counts[-1], 4)
        return tuple(
            (count, self.compute_baseline_risk(count, self.seed, self.options["level"]))
            for count in sorted({round(size) for size in sizes})
        )

    def compute_baseline_risk(self, label_count: int, seed: int, level: float) -> float:
        arguments = self.baseline_method, label_count, seed, level, self.node_count
        return final_risk(self.problem, *arguments, degree=self.baseline_degree)


@dataclass(frozen=True, eq=False)
class MethodComparison:
    """Arrays of shape (n_repetitions, n_budgets) by learner, with NaN for pending runs."""

    budgets: Ints
    risks: dict[str, Floats]
    coverages: dict[str, Floats]  # the minimum of `SimulationStep.coverage` over rounds
    pointwise_methods: tuple[str, ...] = ()  # those with `has_pointwise_band`


def iterate_run(run: SimulatedRun) -> Iterator[SimulatedRun]:
    """Yield a copy of `run` after each round."""
    for step in simulate_rounds(run.problem, run.budget, run.seed, run.node_count, **run.options):
        if run.options.get("tolerance") is not None:
            _ = step.round.hidden_mass  # cached here, so that no view computes it while drawing
        run = replace(run, steps=(*run.steps, step))
        yield run


def compare_methods(
    run: SimulatedRun,
    methods: Mapping[str, LearnerOptions],
    repetition_count: int,
    learners: Sequence[UserLearner] = (),
) -> Iterator[tuple[float, MethodComparison | None]]:
    """Yield (progress, None) after each round, and (progress, results) after each budget."""
    budgets = np.unique(np.geomspace(max(20, run.budget / 27), run.budget, 4).round().astype(int))
    empty = np.full((repetition_count, len(budgets)), np.nan)
    check_learners({learner.name: learner.factory for learner in learners}, methods)
    names = *methods, *(learner.name for learner in learners), run.baseline_method
    risks = {name: empty.copy() for name in names}
    classes = {name: resolve_method(options["method"]) for name, options in methods.items()}
    pointwise = tuple(name for name in methods if classes[name].has_pointwise_band)
    coverages = {name: empty.copy() for name in methods}
    level = next(iter(methods.values()))["level"]
    for index, (repetition, column) in enumerate(np.ndindex(empty.shape)):
        budget, seed = int(budgets[column]), run.seed + repetition
        for learner in learners:  # first, so that an error in one appears at once
            for risk in learner.iterate_run(run.problem, budget, seed, level, run.node_count):
                risks[learner.name][repetition, column] = np.nan if risk is None else risk
                yield index / empty.size, None
        for name, options in methods.items():
            min_coverage = 1.0
            for step in simulate_rounds(run.problem, budget, seed, run.node_count, **options):
                min_coverage = min(min_coverage, step.coverage)
                yield index / empty.size, None
            risks[name][repetition, column] = step.excess_risk
            coverages[name][repetition, column] = min_coverage
        risks[run.baseline_method][repetition, column] = run.compute_baseline_risk(
            budget, seed, level
        )
        yield (
            (index + 1) / empty.size,
            deepcopy(MethodComparison(budgets, risks, coverages, pointwise)),
        )
