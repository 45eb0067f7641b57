import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from explorer.problems import Marginal, Problem
from explorer.theory import Rates, labels_needed
from explorer.theory.bias import bias_profile
from explorer.theory.rates import compute_region_boundaries, get_density_exponent

EXPONENT_STRATEGY = st.floats(0.1, 4)


def test_exponents_match_closed_forms():
    rates = Rates(smoothness=2, noise_exponent=0.5, dimension=2)
    assert rates.passive == pytest.approx(3 / 6)
    assert rates.active_lower == pytest.approx(3 / 5)
    assert rates.active_upper == pytest.approx(3 / 5.5)
    assert rates.castro_nowak == pytest.approx(3 / 4.5)
    assert rates.hybrid == pytest.approx(3 / 5.5 * 4 / 6)
    assert get_density_exponent(1) == pytest.approx(3 / 4)


@given(EXPONENT_STRATEGY, EXPONENT_STRATEGY, st.integers(1, 6))
def test_exponents_are_ordered(beta, gamma, dimension):
    rates = Rates(beta, gamma, dimension)
    assert rates.passive < rates.active_upper
    assert rates.hybrid <= rates.active_upper * (1 + 1e-12)
    if rates.lower_bound_proved:
        assert rates.gap == 0 if beta <= 1 else rates.gap >= 0
    else:
        assert math.isnan(rates.active_lower)


@given(st.floats(1, 4), st.integers(1, 6))
def test_active_exponent_equals_castro_nowak_at_unit_noise_exponent(beta, dimension):
    rates = Rates(beta, 1, dimension)
    assert rates.active_upper == pytest.approx(rates.castro_nowak)


def test_fast_rate_thresholds_are_one_third_and_one_half_of_dimension():
    assert [Rates(1, gamma, 3).active_is_fast for gamma in (0.99, 1.01)] == [False, True]
    assert [Rates(1, gamma, 3).passive_is_fast for gamma in (1.49, 1.51)] == [False, True]


def test_region_predicates_match_definitions():
    assert Rates(3, 1, 2).can_cross and not Rates(3, 1, 2).lower_bound_proved
    assert Rates(1, 2, 2).can_touch and not Rates(1, 2, 2).can_cross
    assert Rates(1, 2.1, 2).active_upper == math.inf


@given(EXPONENT_STRATEGY, st.integers(1, 6))
def test_region_boundaries_separate_predicate_values(beta, dimension):
    for name, (gamma,) in compute_region_boundaries(np.array([beta]), dimension).items():
        below, above = (Rates(beta, gamma * factor, dimension) for factor in (0.999, 1.001))
        assert getattr(below, name) != getattr(above, name)


def test_labels_needed_inverts_the_rate():
    assert labels_needed(0.01, 0.5) == pytest.approx(10_000)
    assert labels_needed(1e-9, 0.001) == math.inf
    with pytest.raises(ValueError, match="excess_risk"):
        labels_needed(0, 0.5)


@pytest.mark.parametrize("arguments", [(0, 1, 1), (1, math.nan, 1), (1, 1, 0), (1, 1, 1.5)])
def test_invalid_exponents_raise_value_error(arguments):
    with pytest.raises(ValueError, match="must be"):
        Rates(*arguments)


def test_bias_of_linear_function_is_half_a_cell():
    line = Problem("line", lambda x: x[:, 0], Marginal.uniform(1))
    profile = bias_profile(line, smoothness=1)
    np.testing.assert_allclose(profile.biases, 0.5 ** (profile.levels + 1), rtol=0.08)
    # With smoothness=0.5 the assumption fails: no single B₂ is tight at all levels.
    understated = bias_profile(line, smoothness=0.5)
    assert understated.upper_constant > 10 * understated.lower_constant
    assert profile.holds and not understated.holds
    assert bias_profile(line, smoothness=0.5, degree=1).holds  # the fit is exact
