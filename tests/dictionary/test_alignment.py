import cvxpy as cp
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.linalg import LinAlgWarning, circulant, null_space

from explorer.dictionary import alignment
from explorer.dictionary.diagnostics import (
    GramOperator,
    covariance_matrix,
    fourier_bound,
    gram_matrix,
    sobolev_norm,
    stationary_bound,
    step_bound,
    stump_bound,
    torus_bound,
)

T = np.linspace(0, 1, 257)
FINE_GRID = np.linspace(0, 1, 4097)
MIDPOINTS = (T[1:] + T[:-1]) / 2
STEPS = (MIDPOINTS[:, None] <= T).astype(float)


def test_orthonormal_alignment_is_centered_norm():
    assert alignment([1, 0, 0, 0], np.eye(4)) ** 2 == pytest.approx(3 / 4)


def test_step_alignment_matches_closed_form():
    assert alignment(1 + T**2, np.minimum.outer(T, T)) ** 2 == pytest.approx(4 / 3, rel=5e-6)
    assert step_bound(1 + FINE_GRID**2) ** 2 == pytest.approx(4 / 3, rel=1e-7)


@pytest.mark.parametrize(
    ("density", "expected_square"), [(np.ones_like, 1 / 3), (lambda t: 0.5 + t, np.log(3) / 4)]
)
def test_stump_alignment_matches_closed_form(density, expected_square):
    gram = gram_matrix(2 * STEPS - 1, density(MIDPOINTS))
    assert alignment(1 + T**2, gram) ** 2 == pytest.approx(expected_square, rel=5e-6)
    assert stump_bound(1 + FINE_GRID**2, density) ** 2 == pytest.approx(expected_square, rel=1e-7)


def test_variance_alignment_is_finite_only_for_equal_endpoints():
    covariance = covariance_matrix(2 * STEPS - 1)
    assert alignment(1 + np.sin(np.pi * T), covariance) ** 2 == pytest.approx(np.pi**2 / 8, 2e-5)
    assert alignment(1 + T**2, covariance) == np.inf
    assert GramOperator(covariance).alignment(1 + T**2).status == "infinite"


def test_sawtooth_alignment_matches_closed_form():
    t = T[:-1]
    gram = circulant(1 / 3 - t * (1 - t) / 2)
    wave = np.cos(2 * np.pi * t)
    assert alignment(wave, gram) ** 2 == pytest.approx(2 * np.pi**2, rel=6e-5)
    assert torus_bound(wave, lambda n: 1 / abs(2 * np.pi * n)) ** 2 == pytest.approx(2 * np.pi**2)


def test_torus_bound_matches_closed_form_in_two_dimensions():
    x, y = np.meshgrid(T[:-1:16], T[:-1:16], indexing="ij")
    bound = torus_bound(np.cos(2 * np.pi * (x + 2 * y)), lambda m, n: 1 / (m**2 + 2 * n**2), 0.25)
    assert bound == pytest.approx(2 * 9 / np.sqrt(2))


@pytest.mark.parametrize("max_frequency", [1, 6])
def test_fourier_alignment_matches_bound_for_cauchy_design(max_frequency):
    t = max_frequency * T
    gram = (np.exp(-abs(t[:, None] - t)) + np.exp(-(t[:, None] + t))) / 2
    assert alignment(T**2, gram) == pytest.approx(
        fourier_bound(FINE_GRID**2, max_frequency), rel=1e-4
    )
    if max_frequency == 1:
        assert alignment(T**2, gram) ** 2 == pytest.approx(74 / 45, rel=5e-6)


def test_stationary_bound_is_attained_by_zero_mean_direction():
    t = np.linspace(-8, 8, 801)
    w = t * np.exp(-(t**2) / 2)
    expected_square = np.sqrt(np.pi) * (1 / 2 + 3 / 4)  # ∫ w² + ∫ w′²
    assert sobolev_norm(w, 0.02) ** 2 == pytest.approx(expected_square)
    bound = stationary_bound(w, 0.02, lambda frequency: 2 / (1 + frequency**2))
    assert alignment(w, np.exp(-abs(t[:, None] - t))) == pytest.approx(bound, rel=1e-3)


def test_block_stump_alignment_requires_equal_endpoints():
    block = 2 * STEPS[::8, ::8] - 1
    values = np.hstack([np.repeat(block, 32, axis=0), np.tile(block, (32, 1))])
    gram, bump = gram_matrix(values), np.sin(np.pi * T[::8])
    assert alignment(np.r_[bump, 0 * bump], gram) ** 2 == pytest.approx(np.pi**2 / 8, rel=1e-3)
    assert alignment(np.r_[bump + 1, 0 * bump], gram) == np.inf


def test_step_spectrum_matches_closed_form():
    spectrum = GramOperator(np.minimum.outer(MIDPOINTS, MIDPOINTS)).spectrum
    assert spectrum[:4] == pytest.approx((np.pi * (np.arange(4) + 0.5)) ** -2.0, rel=1e-3)


@given(st.integers(0, 2**32 - 1), st.integers(2, 12), st.floats(-6, 6), st.floats(-1e3, 1e3))
def test_alignment_equals_supremum_in_any_units(seed, atom_count, log_scale, shift):
    rng = np.random.default_rng(seed)
    values, w = rng.normal(size=(30, atom_count)), rng.normal(size=atom_count)
    gram, zero_sum = gram_matrix(values), null_space(np.ones((1, atom_count)))
    maximizer = zero_sum @ np.linalg.solve(zero_sum.T @ gram @ zero_sum, zero_sum.T @ w)
    supremum = w @ maximizer / np.sqrt(maximizer @ gram @ maximizer)
    scale = 10.0**log_scale
    assert alignment(w + shift, gram * scale**2) * scale == pytest.approx(supremum)
    assert alignment(w, covariance_matrix(values)) >= supremum * (1 - 1e-9)


def test_duplicate_atoms_require_equal_direction_values():
    gram = gram_matrix(np.eye(3)[:, [0, 1, 2, 2]] * np.sqrt(3))
    assert alignment([1, 0, 0, 0], gram) ** 2 == pytest.approx(2 / 3)
    assert alignment([1, 0, 0, 1e-4], gram) == np.inf


def test_degenerate_directions_give_zero_or_infinity():
    assert alignment([3.0], [[1.0]]) == alignment([0.1] * 3, np.zeros((3, 3))) == 0
    assert alignment([0, -np.inf], np.eye(2)) == alignment([0, 1], np.zeros((2, 2))) == np.inf


def test_smooth_kernel_warns_only_for_nonsmooth_direction():
    t = T[:-1:4]
    gains = np.exp(-0.05 * np.fft.fftfreq(64, 1 / 64) ** 2)
    gram = circulant(np.fft.ifft(gains**2).real * 64)
    assert alignment(np.cos(2 * np.pi * t), gram) == pytest.approx(np.exp(0.05) / np.sqrt(2))
    nonsmooth = abs(t - 0.5)
    with pytest.warns(LinAlgWarning, match="ill-conditioned"):
        alignment(nonsmooth, gram)
    exact = torus_bound(nonsmooth, lambda n: np.exp(-0.05 * n**2))
    assert 1e3 < GramOperator(gram).alignment(nonsmooth).at_least < exact


@pytest.mark.parametrize(
    ("w", "gram", "message"),
    [
        ([1, 2], np.eye(3), r"w must have shape \(3,\)"),
        ([1, np.nan], np.eye(2), "NaN"),
        ([1, 2], [[1, 0], [1, 1]], "symmetric"),
        ([1, 2], [[1, 2], [2, 1]], "negative eigenvalue"),
        ([1, 2], np.ones((2, 3)), "square"),
        ([1, 2], [[1, 0], [0, np.inf]], "infinity"),
    ],
)
def test_alignment_rejects_invalid_input(w, gram, message):
    with pytest.raises(ValueError, match=message):
        alignment(w, gram)


@pytest.mark.parametrize("unit", [1e-200, 1e200])
def test_alignment_is_homogeneous_in_w(unit):
    assert alignment([unit, 0, 0, 0], np.eye(4)) / unit == pytest.approx(0.75**0.5)


def test_badly_scaled_atoms_are_ill_conditioned():
    assert GramOperator(np.diag([1e16, 1, 1])).alignment([1, 2, 4]).status == "ill-conditioned"


def test_maximizer_solves_the_constrained_problem_of_the_definition():
    rng = np.random.default_rng(0)
    values, w = rng.normal(size=(30, 8)), rng.normal(size=8)
    u = cp.Variable(8)
    constraints = [cp.norm(values @ u) <= np.sqrt(30), cp.sum(u) == 0]
    supremum = cp.Problem(cp.Maximize(w @ u), constraints).solve()
    maximizer = GramOperator(gram_matrix(values)).find_maximizer(w)
    assert maximizer == pytest.approx(u.value, abs=1e-4)
    assert (w @ maximizer, np.mean((values @ maximizer) ** 2)) == pytest.approx((supremum, 1))
    assert not GramOperator(gram_matrix(values)).find_maximizer(np.ones(8)).any()


def test_maximizer_of_infinite_alignment_leaves_the_mixture_unchanged():
    u = GramOperator(covariance_matrix(2 * STEPS - 1)).find_maximizer(T**2)
    assert (u.sum(), np.ptp(STEPS @ u), np.abs(u).sum()) == pytest.approx((0, 0, 1), abs=1e-9)
    assert T**2 @ u > 0.1


def test_maximizer_of_ill_conditioned_alignment_attains_the_lower_bound():
    values, w = np.exp(-(((MIDPOINTS[:, None] - T) / 0.1) ** 2)), np.abs(T - 0.5)
    operator = GramOperator(gram_matrix(values))
    result, u = operator.alignment(w), operator.find_maximizer(w)
    assert result.status == "ill-conditioned"
    assert w @ u == pytest.approx(result.at_least)
    assert np.mean((values @ u) ** 2) <= 1
