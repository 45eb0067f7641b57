import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from explorer.problems import (
    BENCHMARKS,
    MARGINALS,
    PROBLEMS,
    Marginal,
    Problem,
    cantor,
    fitted_noise_exponent,
    fitted_smoothness,
    holder_constant,
    power,
    register_problem,
    thesis_signal,
    weierstrass,
)
from explorer.problems.dyadic import DyadicCells, decode_corners, encode_cells

LINE = Marginal.uniform(1)


def test_bayes_risk_of_section_2_8():
    assert BENCHMARKS["thesis"].bayes_risk == pytest.approx(0.297979, abs=1e-6)


def test_section_2_8_is_the_sign_of_a_noisy_signal():
    rng = np.random.default_rng(0)
    x = np.array([0.13, 0.4, 0.62, 0.9])
    noisy = thesis_signal(x) + rng.normal(0, np.sqrt(0.2), (100_000, 4))
    assert np.sign(noisy).mean(axis=0) == pytest.approx(BENCHMARKS["thesis"].eta(x), abs=0.012)


@pytest.mark.parametrize("level", [0.5, 0.75])
def test_excess_risk_of_a_misplaced_threshold(level):
    problem = Problem("slope", lambda x: 2 * x[:, 0] - 1, LINE)
    risk = problem.excess_risk(lambda x: x[:, 0] > level + 0.1, level)
    assert risk == pytest.approx(0.1**2, rel=1e-3)


def test_excess_risk_is_the_extra_rate_of_errors():
    problem = power(1, 1, MARGINALS["clustered"](2), 0).problem
    points, labels = problem.sample(400_000, 1)
    errors = np.mean((points[:, 0] > 0.4) != (labels > 0))
    excess = problem.excess_risk(lambda x: x[:, 0] > 0.4)
    assert errors == pytest.approx(problem.bayes_risk + excess, abs=0.003)


@pytest.mark.parametrize("gamma", [0.5, 1, 2])
def test_proposition_2_3_1(gamma):
    """Π(|η| ≤ t) = K·t^γ exactly, so the constants are known, and the third is attained."""
    height = 0.8
    problem = Problem(
        "power", lambda x: height * np.sign(x - 0.5) * abs(2 * x - 1) ** (1 / gamma), LINE
    )
    d1 = height**-gamma
    d3 = d1 ** (-1 / gamma) * gamma / (1 + gamma)
    d2 = d3 ** (-gamma / (2 + gamma))
    points, eta = problem.quadrature()
    rng = np.random.default_rng(0)
    estimates = [eta + rng.normal(0, 0.3) * np.sin(k * points[:, 0] + k) for k in range(1, 20)]
    for f in [*estimates, np.where(abs(eta) < 0.3, -eta, eta)]:
        wrong = (f > 0) != (eta >= 0)
        error = np.abs(f - eta) * wrong
        risk = problem.excess_risk(lambda _, f=f: f)
        lower_bound = d3 * wrong.mean() ** ((1 + gamma) / gamma)
        assert lower_bound - 1e-5 <= risk <= d1 * error.max() ** (1 + gamma) + 1e-5
        assert risk <= d2 * np.mean(error**2) ** ((1 + gamma) / (2 + gamma)) + 1e-5
    assert risk == pytest.approx(lower_bound, rel=1e-3)


@pytest.mark.parametrize("family", [power, cantor])
@pytest.mark.parametrize(("beta", "gamma"), [(1, 0.5), (0.5, 1), (0.7, 1), (0.5, 0.5)])
def test_families_have_their_exponents(family, beta, gamma):
    member = family(beta, gamma, LINE, 0)
    assert member.note == ""
    assert fitted_noise_exponent(member.problem) == pytest.approx(gamma, abs=0.12)
    assert fitted_smoothness(member.problem) == pytest.approx(beta, abs=0.15)


@pytest.mark.parametrize(
    ("beta", "gamma"), [(1, 1), (2, 1), (0.5, 2), (0.3, 1), (1, 0.5), (0.5, 0.5)]
)
def test_weierstrass_has_its_exponents_on_average(beta, gamma):
    problems = [weierstrass(beta, gamma, LINE, seed).problem for seed in range(8)]
    assert np.mean([*map(fitted_noise_exponent, problems)]) == pytest.approx(
        gamma, abs=0.15 * max(gamma, 1)
    )
    assert np.mean([*map(fitted_smoothness, problems)]) == pytest.approx(beta, abs=0.15)


@pytest.mark.parametrize("name", ["weierstrass", "power", "cantor"])
def test_exponents_are_substituted_exactly_outside_the_region(name):
    family, steps = PROBLEMS[name], 0.1 * np.arange(2, 31)
    for beta in steps:
        for gamma in steps:
            member = family.build(beta, gamma, LINE, 0)
            exponents = member.problem.smoothness, member.problem.noise_exponent
            assert family.region.contains(*exponents)
            is_reachable = family.region.contains(beta, gamma)
            assert is_reachable == (exponents == (beta, gamma)) == (member.note == "")


@pytest.mark.parametrize("family", [weierstrass, power, cantor])
def test_impossible_exponents_give_the_nearest_and_the_reason(family):
    member = family(1, 3, LINE, 0)
    assert "cross zero" in member.note
    assert member.problem.smoothness * member.problem.noise_exponent <= 1 + 1e-9


def test_holder_constant_of_a_plane():
    plane = Problem("plane", lambda x: 0.3 * x[:, 0] - 0.5 * x[:, 1], Marginal.uniform(2))
    assert holder_constant(plane, 1) == pytest.approx(0.8)


def test_eta_outside_the_unit_interval_is_rejected():
    with pytest.raises(ValueError, match=r"must lie in \[−1, 1\]"):
        Problem("steep", lambda x: 3 * x[:, 0], LINE).sample(100, 0)


@pytest.mark.parametrize("name", MARGINALS)
@pytest.mark.parametrize("dimension", [1, 2, 3])
def test_sample_frequencies_match_cell_masses(name, dimension):
    marginal, cells = MARGINALS[name](dimension), DyadicCells.make_grid(dimension, 6 // dimension)
    fractions = np.bincount(cells.find_points(marginal.sample(100_000, 0)), minlength=64) / 100_000
    assert fractions == pytest.approx(marginal.compute_mass(cells), abs=0.003)
    assert marginal.density(cells.centers) / 64 == pytest.approx(marginal.compute_mass(cells))
    assert marginal.regularity[0] > 0


@given(st.integers(1, 6), st.integers(0, 10), st.integers(0, 99))
def test_each_point_lies_in_its_cube(dimension, level, seed):
    points = np.random.default_rng(seed).random((50, dimension))
    codes = encode_cells(points, level)
    assert (decode_corners(codes, level, dimension) == np.floor(points * 2**level) / 2**level).all()
    assert (codes >> dimension * level == 0).all()


def test_registered_problem_keeps_a_non_uniform_marginal(monkeypatch):
    problem = Problem("mine", lambda x: x[:, 0] - 0.5, MARGINALS["tilted"](2))
    monkeypatch.setitem(PROBLEMS, "mine", None)  # removes the entry after the test
    register_problem(problem)
    family = PROBLEMS["mine"]
    assert (family.title, family.dimension, family.parameters) == ("mine", 2, set())
    assert family.make_member(marginal=Marginal.uniform(2), seed=0).problem is problem
