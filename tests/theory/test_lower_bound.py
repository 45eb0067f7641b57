import itertools
import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.integrate import quad

from explorer.theory import (
    LowerBoundFamily,
    Rates,
    checklist,
    gilbert_varshamov,
)
from explorer.theory.bump import compute_max_derivative, smooth_step
from explorer.theory.codes import make_single_flip_code
from explorer.theory.lower_bound import make_lower_bound_member, select_family
from tests.support.lower_bound import REFERENCE_VALUES, measure_family

VALID_PARAMETERS = {"budget": 10_000, "dimension": 1, "smoothness": 1, "noise_exponent": 1}
VALID_PARAMETERS |= {"cells_per_side": 64, "bumps": 8}


@pytest.mark.parametrize("case", REFERENCE_VALUES)
def test_family_matches_reference_values(case):
    grid, values = measure_family(*case)
    assert grid == REFERENCE_VALUES[case][0]
    np.testing.assert_allclose(values, REFERENCE_VALUES[case][1], rtol=0.01)


def test_smooth_step_matches_adaptive_quadrature():
    def integrate_tail(x):
        return quad(lambda t: math.exp(-1 / ((0.5 - t) * (t - 1 / 32))), x, 0.5, epsabs=0)[0]

    x = np.array([0.1, 0.2, 0.27, 0.35, 0.45])
    np.testing.assert_allclose(
        smooth_step(x), [integrate_tail(t) / integrate_tail(1 / 32) for t in x], rtol=1e-5
    )
    assert smooth_step([-1, 1 / 32, 0.5, 2]).tolist() == [1, 1, 0, 0]
    np.testing.assert_allclose(
        [compute_max_derivative(1), compute_max_derivative(2)], [10.6711, 173.837], 1e-5
    )


@given(st.integers(1, 3), st.floats(0.8, 3), st.floats(0.3, 1), st.integers(1, 10**5))
def test_for_budget_satisfies_every_condition(dimension, beta, fraction, budget):
    family = LowerBoundFamily.for_budget(budget, dimension, beta, fraction * dimension / beta)
    assert [name for name, check in checklist(family).items() if not check.passed] == []
    assert 0 < family.fano_bound < family.assouad_bound


@pytest.mark.parametrize(
    ("changes", "expected_failures"),
    [
        ({}, set()),
        (
            {"cells_per_side": 16, "bumps": 15, "budget": 10},
            {"Total mass", "Regular Π", "Low noise"},
        ),
        ({"noise_exponent": 0.08, "budget": 10}, {"Regular Π"}),
        ({"printed_outer_factor": True}, {"Bounded η", "Hölder"}),
        ({"smoothness": 2, "cells_per_side": 16, "noise_exponent": 0.75}, {"Hölder", "Low noise"}),
        ({"bumps": 9}, {"Low noise"}),
        ({"holder_bound": 1000}, {"Bounded η", "Divergence", "Fano"}),
        ({"budget": 100_000}, {"Fano"}),
    ],
)
def test_invalid_parameters_fail_expected_checks(changes, expected_failures):
    checks = checklist(LowerBoundFamily(**VALID_PARAMETERS | changes))
    assert {name for name, check in checks.items() if not check.passed} == expected_failures


def test_single_flip_code_fails_separation():
    family = LowerBoundFamily.for_budget(10_000, 2)
    assert checklist(family)["Separation"].passed
    assert not checklist(family, code=make_single_flip_code(family.bumps))["Separation"].passed


def test_measured_divergence_equals_closed_form():
    family = LowerBoundFamily(**VALID_PARAMETERS)
    check = checklist(family)["Divergence"]
    assert check.measured == pytest.approx(2 * family.height * math.atanh(family.height))
    assert check.limit == pytest.approx(16 * check.measured, rel=1e-5)


@pytest.mark.parametrize("length", [8, 9, 32, 48, 70, 5000])
def test_gilbert_varshamov_code_has_minimum_distance(length):
    code = gilbert_varshamov(length, seed=0)
    codewords = np.array([code.get_codeword(index) for index in range(len(code))])
    assert (codewords[0] == 1).all()
    np.testing.assert_array_equal(code.distances, (codewords[:, None] != codewords).sum(axis=2))
    np.testing.assert_array_equal(code.get_prefixes(9), codewords[:, :9])
    np.testing.assert_array_equal(code.compute_distances_to(codewords[1]), code.distances[1])
    assert code.min_distance >= length / 8
    assert code.is_complete == (length <= 48)


@pytest.mark.parametrize("dimension", [1, 2, 3])
def test_support_matches_enumeration_of_cells(dimension):
    support = LowerBoundFamily.for_budget(1000, dimension).support
    side = support.cells_per_side
    cells = np.array(list(itertools.product(range(side), repeat=dimension)))
    nearest = np.sort(np.linalg.norm(cells + 0.5, axis=1))[: support.bump_count] / side
    np.testing.assert_allclose(np.linalg.norm(support.centers, axis=1), nearest)
    is_far = np.linalg.norm(cells / side, axis=1) > support.radius + support.gap_width
    assert support.far_volume == pytest.approx(is_far.mean())


@pytest.mark.parametrize("dimension", [1, 2, 3])
def test_sampling_and_excess_risk_match_monte_carlo(dimension):
    family = LowerBoundFamily.for_budget(100, dimension)
    problem = family.member(family.random_signs(0))
    points, _ = problem.sample(200_000, seed=1)
    assert family.support.density(points).min() > 0
    bump_fraction = np.mean(family.support.find_bump_index(points) >= 0)
    assert bump_fraction == pytest.approx(family.bumps * family.support.cell_mass, rel=0.04)

    eta = problem.eta(points)
    losses = np.abs(eta) * ((points[:, 0] < 0.75) != (eta >= 0))
    risk = problem.excess_risk(lambda x: x[:, 0] < 0.75)
    assert risk == pytest.approx(losses.mean(), abs=4 * losses.std() / math.sqrt(len(losses)))

    all_positive_risk = problem.excess_risk(lambda x: np.ones(len(x)))
    assert all_positive_risk == pytest.approx(
        np.sum(problem.signs < 0) * family.bump_risk, rel=1e-4
    )
    assert problem.excess_risk(problem.eta) == 0


def test_fano_bound_decays_at_theoretical_rate():
    budgets = np.geomspace(1e12, 1e22, 60)
    bounds = [LowerBoundFamily.for_budget(int(budget), 1, 1, 0.5).fano_bound for budget in budgets]
    slope = np.polyfit(np.log(budgets), np.log(bounds), 1)[0]
    assert slope == pytest.approx(-Rates(1, 0.5).active_lower, abs=0.01)


def test_member_exponents_are_clipped_to_theorem_range():
    member = make_lower_bound_member(2, 2, dimension=2, budget=1000, seed=0)
    assert member.problem.noise_exponent == 1
    assert "γ = 1.00" in member.note


@pytest.mark.parametrize(
    ("build", "message"),
    [
        (lambda: LowerBoundFamily.for_budget(100, 1, 2, 1), "βγ ≤ d"),
        (lambda: LowerBoundFamily.for_budget(100, 4), "dimensions 1 to 3"),
        (lambda: LowerBoundFamily.for_budget(0), "budget"),
        (lambda: select_family(10**12, 3, 0.2, 1), "too fine"),
        (lambda: select_family(10**12, 1, 0.3, 3.3), "too fine"),
        (lambda: LowerBoundFamily(**VALID_PARAMETERS | {"cells_per_side": 48}), "power of two"),
        (lambda: LowerBoundFamily(**VALID_PARAMETERS | {"bumps": 65}), "number of cells"),
        (lambda: LowerBoundFamily(**VALID_PARAMETERS).member([1, 0] * 4), "signs"),
        (
            lambda: LowerBoundFamily(**VALID_PARAMETERS | {"bumps": 63}).member([1] * 63),
            "A₀ is empty",
        ),
    ],
)
def test_invalid_input_raises_value_error(build, message):
    with pytest.raises(ValueError, match=message):
        build()


def test_for_budget_rejects_holder_bound_that_makes_eta_exceed_one():
    with pytest.raises(ValueError, match=r"at most 10\.7"):
        LowerBoundFamily.for_budget(1000, holder_bound=50)


def test_integral_floats_are_accepted_and_invalid_points_rejected():
    family = LowerBoundFamily.for_budget(1e4, dimension=2.0)
    assert (family.cells_per_side, family.bumps) == (32, 32)
    for points in (np.zeros((4, 3)), [[np.nan, 0]]):
        with pytest.raises(ValueError, match="2 coordinates"):
            family.eta(points)
    with pytest.raises(ValueError, match="cells_per_side"):
        LowerBoundFamily(100, 1, 1, 1, 0, 8)
