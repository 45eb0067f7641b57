import cvxpy as cp
import numpy as np
import pytest
from scipy.special import rel_entr

from explorer.dictionary import LOSSES, Loss, register_loss, solve_mixture
from explorer.dictionary.discrete_distribution import DiscreteDistribution
from explorer.dictionary.losses import SquaredLoss
from explorer.dictionary.spikes import SparseProblem
from tests.support.mixtures import make_mixture_problem, solve_with_cvxpy


class ClippedHuberLoss(Loss):
    name = "huber"
    title = "Huber"

    def compute_value(self, y, score):
        clipped = np.clip(score - y, -0.3, 0.3)
        return clipped * (2 * (score - y) - clipped)

    def compute_derivative(self, y, score):
        return 2 * np.clip(score - y, -0.3, 0.3)

    def compute_curvature(self, y, score):
        return 2.0 * (np.abs(score - y) < 0.3)


class SquaredHingeLoss(Loss):
    is_classification = True

    def compute_value(self, y, score):
        return np.maximum(1 - y * score, 0) ** 2

    def compute_derivative(self, y, score):
        return -2 * y * np.maximum(1 - y * score, 0)

    def compute_curvature(self, y, score):
        return 2.0 * (y * score < 1)


class TripledSquaredLoss(SquaredLoss):
    name = "tripled"

    def compute_value(self, y, score):
        return 3 * super().compute_value(y, score)

    def compute_derivative(self, y, score):
        return 3 * super().compute_derivative(y, score)

    def compute_curvature(self, y, score):
        return 3 * super().compute_curvature(y, score)


@pytest.fixture(autouse=True)
def restore_registry():
    original = dict(LOSSES)
    yield
    LOSSES.clear()
    LOSSES.update(original)


@pytest.mark.parametrize("penalty", [1e-1, 1e-3, 0])
@pytest.mark.parametrize("family", ["stumps", "chain"])
@pytest.mark.parametrize(
    ("loss", "build_expression"),
    [
        (ClippedHuberLoss(), lambda y, score: cp.huber(score - y, 0.3)),
        (SquaredHingeLoss(), lambda y, score: cp.square(cp.pos(1 - cp.multiply(y, score)))),
        (TripledSquaredLoss(), lambda y, score: 3 * cp.square(score - y)),
    ],
)
def test_custom_loss_instance_matches_cvxpy(loss, build_expression, family, penalty):
    values, y = make_mixture_problem(
        family, 80, 30, "logit" if loss.is_classification else "squared"
    )
    fit = solve_mixture(values, y, penalty=penalty, loss=loss)

    def build_risk(weights):
        return cp.mean(build_expression(y, values @ weights))

    expected = solve_with_cvxpy(build_risk, fit.base, penalty, solver="CLARABEL").clip(0)
    objective = build_risk(expected).value + penalty * rel_entr(expected, fit.base).sum()
    assert fit.gap <= 1e-9
    assert fit.objective == pytest.approx(objective, abs=1e-6)


@pytest.mark.parametrize("loss", LOSSES.values(), ids=LOSSES)
def test_derivatives_match_finite_differences(loss):
    y, score, step = np.array([-1, 0.3, 1]), np.array([0.7, -2, 0.1]), 1e-5
    for function, derivative in [
        (loss.compute_value, loss.compute_derivative),
        (loss.compute_derivative, loss.compute_curvature),
    ]:
        expected = (function(y, score + step) - function(y, score - step)) / (2 * step)
        np.testing.assert_allclose(derivative(y, score), expected, rtol=1e-6)


def test_registered_loss_is_selectable_by_name():
    assert register_loss(ClippedHuberLoss) is register_loss(ClippedHuberLoss) is ClippedHuberLoss
    values, y = make_mixture_problem("chain", 40, 10)
    expected = solve_mixture(values, y, loss=ClippedHuberLoss())
    assert solve_mixture(values, y, loss="huber").objective == expected.objective


def test_simulation_requires_population_support():
    register_loss(TripledSquaredLoss)
    fit = SparseProblem(loss="tripled").sample(200, seed=0).solve(3e-2)
    expected = SparseProblem().sample(200, seed=0).solve(1e-2)
    np.testing.assert_allclose(fit.weights, expected.weights, atol=1e-4)
    with pytest.raises(ValueError, match="supports_population"):
        DiscreteDistribution(np.eye(2), [0, 1], loss=ClippedHuberLoss())


@pytest.mark.parametrize(
    ("loss_class", "message"),
    [
        (ClippedHuberLoss(), "subclass of Loss"),
        (SquaredHingeLoss, "name and title"),
        (type("ConflictingLoss", (SquaredLoss,), {}), "already registered"),
    ],
)
def test_register_loss_rejects_invalid_class(loss_class, message):
    with pytest.raises((TypeError, ValueError), match=message):
        register_loss(loss_class)
