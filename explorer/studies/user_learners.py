"""Checked runs of a user's learner: any object with `ask`, `tell`, `done` and `predict`."""

from collections.abc import Callable, Collection, Iterator, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from explorer.arrays import Bools, Floats
from explorer.cancellation import raise_if_cancelled
from explorer.problems import Problem
from explorer.problems.problem import DEFAULT_NODE_COUNT
from explorer.studies.simulation import LEARNERS, make_label_rng
from explorer.user_functions import (
    UserFunctionError,
    call_user_function,
    convert_to_floats,
    describe_function,
    evaluate_user_function,
)

type LearnerFactory = Callable[[list[tuple[float, float]], int, int], Any]  # bounds, budget, seed
LEARNER_MEMBERS = "ask", "tell", "done", "predict"


def check_learners(learners: object, reserved_names: Collection[str] = LEARNERS) -> None:
    """Raise ValueError unless `learners` maps unreserved names to learner factories."""
    if not isinstance(learners, Mapping):
        raise ValueError(f"learners must map names to functions, but is {learners!r:.60}.")
    for name, factory in learners.items():
        if not (isinstance(name, str) and name.strip()):
            raise ValueError(f"The keys of learners must be non-empty strings, not {name!r}.")
        if name in reserved_names:
            raise ValueError(f"{name!r} names a built-in learner. Choose another key in learners.")
        if not callable(factory):
            raise ValueError(
                f"learners[{name!r}] must be a function (bounds, budget, seed) that returns a new "
                f"learner, not {factory!r:.60}."
            )


@dataclass(frozen=True, eq=False)
class UserLearner:
    """The factory of a user's learner, with the name under which its results appear."""

    name: str
    factory: LearnerFactory

    def iterate_run(
        self,
        problem: Problem,
        budget: int,
        seed: int,
        level: float = 0.5,
        node_count: int = DEFAULT_NODE_COUNT,
    ) -> Iterator[float | None]:
        """Yield None after each batch of labels, and then the learner's excess risk.

        The run ends when the learner is done or has `budget` labels, whichever is first.
        """
        learner, rng = self._make_learner(problem, budget, seed), make_label_rng(seed)
        remaining_budget = budget
        while remaining_budget and not self._is_done(learner):
            raise_if_cancelled()
            points = self._ask_points(learner, problem.dimension, remaining_budget)
            if len(points):
                labels = problem.label(points, rng)
                call_user_function(learner.tell, self._describe("tell"), points, labels)
                remaining_budget -= len(points)
            yield None
        yield problem.excess_risk(lambda x: self._predict_classes(learner, x), level, node_count)

    def simulate_risk(self, problem: Problem, budget: int, seed: int) -> float:
        """Return the excess risk at the end of `iterate_run`."""
        return next(risk for risk in self.iterate_run(problem, budget, seed) if risk is not None)

    def _describe(self, member: str) -> str:
        return f"Learner {self.name!r}: {member}"

    def _make_error(self, function: Any, member: str, problem: str) -> UserFunctionError:
        return UserFunctionError(f"{describe_function(function, self._describe(member))} {problem}")

    def _make_learner(self, problem: Problem, budget: int, seed: int) -> Any:
        role = self._describe("the factory")
        learner = call_user_function(self.factory, role, problem.bounds, budget, seed)
        names = {*dir(learner)}  # hasattr would evaluate the property `done`
        if missing := [n for n in LEARNER_MEMBERS if n not in names and not hasattr(learner, n)]:
            problem_text = f"returned {learner!r:.60}, which has no {', '.join(missing)}."
            raise self._make_error(self.factory, "the factory", problem_text)
        return learner

    def _is_done(self, learner: Any) -> bool:
        try:
            return bool(done() if callable(done := learner.done) else done)
        except Exception as error:
            problem = f"raised {type(error).__name__}: {error}"
            raise self._make_error(type(learner), "done", problem) from error

    def _ask_points(self, learner: Any, dimension: int, remaining_budget: int) -> Floats:
        def make_error(problem: str) -> UserFunctionError:
            return self._make_error(learner.ask, "ask", problem)

        output = call_user_function(learner.ask, self._describe("ask"))
        if (points := convert_to_floats(output)) is None:
            raise make_error(f"must return an array of points, but returned {output!r:.60}.")
        if not points.size:
            if self._is_done(learner):
                return np.empty((0, dimension))
            raise make_error("returned no points while done is false, so the run would never end.")
        if points.ndim < 2 and dimension in (1, points.size):
            points = points.reshape(-1, dimension)
        if points.shape[1:] != (dimension,):
            shape = f"(n_points, {dimension})"
            raise make_error(f"must return shape {shape}, but returned shape {points.shape}.")
        if len(points) > remaining_budget:
            raise make_error(
                f"returned {len(points):,} points, but only {remaining_budget:,} labels of the "
                "budget remain."
            )
        is_inside = ((points >= 0) & (points <= 1)).all(axis=1)
        if not is_inside.all():
            raise make_error(f"returned {points[np.argmin(is_inside)]}, which is outside bounds.")
        return points.copy()

    def _predict_classes(self, learner: Any, points: Floats) -> Bools:
        labels = evaluate_user_function(learner.predict, self._describe("predict"), points)
        # A probability is positive on both sides of the boundary, so its sign is not a class.
        if len(invalid := labels[~np.isin(labels, (-1, 0, 1))]):
            problem = f"must return labels ±1 or booleans, but returned {invalid[0]:g}."
            raise self._make_error(learner.predict, "predict", problem)
        return labels > 0
