"""A user's atoms and losses give the results of the equivalent built-in ones."""

from dataclasses import dataclass

import numpy as np
import pytest

from explorer.dictionary import LOSSES, Loss, Matrix, Parametric, Stumps, solve_mixture
from explorer.dictionary.spikes import SparseProblem
from explorer.studies.dictionary.tradeoff import Tradeoff
from explorer.user_functions import UserFunctionError


def evaluate_stump(x, t):
    return np.where(x <= t + 1e-12, 1.0, -1.0)


@dataclass
class PseudoHuber(Loss):
    scale: float = 0.2

    def compute_value(self, y, score):
        return np.hypot(self.scale, score - y)

    def compute_derivative(self, y, score):
        return (score - y) / np.hypot(self.scale, score - y)

    def compute_curvature(self, y, score):
        return self.scale**2 / np.hypot(self.scale, score - y) ** 3


def copy_loss(name, **overrides):
    """Return a loss with only the three required methods of a built-in one."""
    methods = "compute_value", "compute_derivative", "compute_curvature"
    members = {method: getattr(LOSSES[name], method) for method in methods} | overrides
    members = {key: staticmethod(value) for key, value in members.items()}
    members |= {"is_classification": LOSSES[name].is_classification, "__module__": __name__}
    return type("CopiedLoss", (Loss,), members)()


def summarize_problem(problem):
    solutions = Tradeoff(problem, 300, seed=1).solve(1e-2)
    bias = solutions.approximation
    scalars = bias.excess_risk, bias.alignment, bias.curvature, solutions.random.excess_risk
    return np.r_[scalars, solutions.empirical.weights, solutions.population.weights]


SHUFFLED_POINTS = np.random.default_rng(0).permutation(np.arange(1, 97) / 96)


@pytest.mark.parametrize(
    "dictionary", [evaluate_stump, Parametric(evaluate_stump, SHUFFLED_POINTS, 97)]
)
def test_user_stumps_equal_built_in_stumps(dictionary):
    expected = summarize_problem(SparseProblem("stumps"))
    assert summarize_problem(SparseProblem(dictionary)) == pytest.approx(expected)
    assert SparseProblem(dictionary).sobolev_bound == np.inf


@pytest.mark.parametrize("name", ["squared", "logit", "exponential"])
def test_averaged_loss_equals_closed_form_population_loss(name):
    expected = summarize_problem(SparseProblem("stumps", name))
    actual = summarize_problem(SparseProblem("stumps", copy_loss(name)))
    assert actual == pytest.approx(expected, rel=1e-3, abs=1e-6)


def test_excess_risk_of_robust_loss_matches_simulation_and_theorem():
    problem, rng = SparseProblem(loss=PseudoHuber()), np.random.default_rng(0)
    design, loss = problem.design, PseudoHuber()
    target, uniform = design.values @ problem.truth, design.values @ design.base
    noise = problem.noise * rng.standard_normal((2000, len(target)))
    y = target + np.r_[noise, -noise]
    simulated = np.mean(loss.compute_value(y, uniform) - loss.compute_value(y, target))
    assert problem.population.excess_risk(design.base) == pytest.approx(simulated, rel=0.02)
    for step in Tradeoff(problem, 100, 0).path:
        left, right = step.approximation.optimality
        assert left <= right * (1 + 1e-4) + 1e-11


@pytest.mark.parametrize(
    ("dictionary", "message"),
    [
        (lambda x, t: x, r"The atom \(<lambda>, test_user.* shape \(96, 97\)"),
        (lambda x, t: np.where(x < t, np.nan, x), "must be finite, but returned nan"),
        (lambda x: x, "raised TypeError"),
        (lambda x, t: x + 0 * t, "All atoms of '<lambda>' are equal"),
        (Matrix(np.eye(3)), "4 to 1,000 atoms"),
        (Stumps, "an instance of Dictionary"),
    ],
)
def test_invalid_dictionary_is_named(dictionary, message):
    with pytest.raises(ValueError, match=message):
        SparseProblem(dictionary)


@pytest.mark.parametrize(
    ("overrides", "message"),
    [
        ({"compute_value": lambda y, score: y[:, 0]}, "raised IndexError"),
        ({"compute_value": lambda y, score: y * np.nan}, "returned nan at y="),
        ({"compute_curvature": lambda y, score: np.ones(3)}, r"returned shape \(3,\)"),
        ({"compute_curvature": lambda y, score: -2.0}, "not convex"),
        ({"compute_derivative": lambda y, score: score - y}, "slope of compute_value"),
    ],
)
def test_faulty_loss_method_is_named(overrides, message):
    values, loss = np.random.default_rng(0).random((20, 5)), copy_loss("squared", **overrides)
    for solve in (
        lambda: solve_mixture(values, values[:, 0], loss=loss),
        lambda: SparseProblem(loss=loss).population.solve(0.01),
    ):
        with pytest.raises(UserFunctionError, match=rf"The loss \(<lambda>, test_user.*{message}"):
            solve()
