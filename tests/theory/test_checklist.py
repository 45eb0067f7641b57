"""The checklist's verdicts and witnesses, a construction's own conditions, and the sweep."""

import math
from dataclasses import replace

import numpy as np
import pytest
from pytest import approx

from explorer.theory import (
    ConditionCheck,
    LowerBoundFamily,
    check_holder_function,
    check_low_noise,
    check_strong_density,
    checklist,
    sweep_budgets,
)
from explorer.theory.conditions import list_proved_bounds
from explorer.theory.lower_bound import list_asymptotic_budgets
from tests.support.hypercubes import list_planted_flaws, make_tent_row, make_tents, split_cells

FLAWS = list_planted_flaws()
BUDGETS = [10, 50, 300, 2000, 10_000]


def list_failures(family):
    return [name for name, check in checklist(family).items() if not check.passed]


def get_witness(flaw):
    name, family, _ = FLAWS[flaw]
    return family, checklist(family)[name].witness


@pytest.mark.parametrize("flaw", FLAWS)
def test_planted_flaw_fails_only_its_line_and_its_repair_passes(flaw):
    name, flawed, repaired = FLAWS[flaw]
    checks = checklist(flawed)
    assert [key for key, check in checks.items() if not check.passed] == [name]
    assert checks[name].is_resolved and len(checks[name].witness.points)
    assert list_failures(repaired) == [] and repaired.assouad_bound > repaired.fano_bound > 0


def test_keys_are_those_of_the_thesis_family():
    assert list(checklist(make_tents(4))) == list(checklist(LowerBoundFamily.for_budget(100)))


def test_holder_witness_violates_the_condition():
    family, witness = get_witness("bumps 5% too steep")
    values = family.eta(witness.points, witness.signs)
    assert np.ptp(values) > 1.04 * np.ptp(witness.points, axis=0).max()


def test_noise_witness_is_the_threshold_that_attains_the_constant():
    family = make_tents(16, height=0.01, profile="box", noise_bound=50)
    check = checklist(family)["Low noise"]
    assert not check.passed and check.measured == approx(100, rel=1e-3)
    assert check.witness.threshold == approx(0.01)
    assert np.abs(family.eta(check.witness.points, check.witness.signs)) == approx(0.01)


def test_witnesses_name_the_bumps():
    assert get_witness("a product of signs")[1].bumps == (0, 7)
    _, witness = get_witness("a tall bump where Π has no mass")
    assert witness.bumps == (5,) and witness.points[0] == approx(0.8, abs=1e-4)


def test_one_steep_bump_among_many_is_found():
    cosines = make_tents(32, 2, height=0.99 / 32 / np.pi, profile="cosine")
    factors = np.where(np.arange(1024) == 700, 1.03, 1)
    steep = replace(cosines, eta=lambda x, s: cosines.eta(x, s) * factors[split_cells(x, 32)[0]])
    check = checklist(steep)["Hölder"]
    assert not check.passed and check.witness.bumps == (700,)


@pytest.mark.parametrize(
    ("function", "smoothness", "expected"),
    [
        (lambda x: np.abs(x[:, 0] - 0.3) ** 0.5, 0.5, 1),
        (lambda x: np.sin(20 * x[:, 0] + 10 * x[:, 1]), 1, 30),
        (lambda x: np.sin(20 * x[:, 0] + 10 * x[:, 1]), 2, 30**2 / 2),
        (lambda x: np.sin(20 * x[:, 0] + 10 * x[:, 1]), 3, 30**3 / 6),
    ],
)
def test_holder_constant_matches_closed_form(function, smoothness, expected):
    check = check_holder_function(function, 2, smoothness, expected, length_scale=0.1)
    assert check.passed and check.measured == approx(expected, rel=0.02)


@pytest.mark.parametrize(("smoothness", "length_scale"), [(4, 0.1), (3, 1e-5)])
def test_holder_constant_beyond_the_resolution_does_not_pass(smoothness, length_scale):
    check = check_holder_function(lambda x: x[:, 0], 1, smoothness, 1, length_scale)
    assert not check.passed and check.cause.startswith("Unresolved")


@pytest.mark.parametrize("gamma", [0.4, 1, 3])
def test_noise_exponent_is_resolved_to_a_fifth(gamma):
    tents = make_tents(4, 2)

    def eta(points, signs):
        values = tents.eta(points, signs)
        return np.sign(values) * np.abs(values) ** (1 / gamma)

    family = replace(tents, eta=eta, noise_exponent=gamma)
    check = check_low_noise(family)
    assert check.passed and check.measured == approx(16, rel=0.15)
    assert not check_low_noise(replace(family, noise_exponent=1.25 * gamma)).passed


@pytest.mark.parametrize("budget", [30, 10**5])
def test_noise_constant_includes_a_thin_band_outside_the_bumps(budget):
    check = check_low_noise(replace(make_tent_row(budget), noise_bound=5.5))
    assert check.passed and check.measured == approx(4 + 1, rel=0.1)


def test_own_conditions_replace_add_and_remove_lines():
    def check_height(family):
        return ConditionCheck("", "height", family.height, "≥", 1, "The bumps are too low.")

    conditions = {
        "Low noise": lambda family: check_low_noise(family, include_zero=False),
        "Hölder": None,
        "Height": check_height,
    }
    checks = checklist(replace(FLAWS["η = 0 between the bumps"][1], conditions=conditions))
    assert checks["Low noise"].passed and "Hölder" not in checks
    assert checks["Height"].name == "Height" and list_proved_bounds(checks) == []
    with pytest.raises(ValueError, match=r"'Height'.*must return a ConditionCheck"):
        checklist(make_tents(4, conditions={"Height": lambda family: True}))


def test_strong_density_measures_the_corner_of_a_square_and_a_thin_strip():
    assert check_strong_density(make_tents(4, 2), max_radius=0.5).measured == approx(4, rel=0.2)
    strip = make_tents(4, 2, marginal=lambda x: (np.abs(x[:, 1] - 0.4) < 0.01) * 50.0)
    assert not check_strong_density(strip, min_fraction=0.1, max_radius=0.5).passed


def test_sweep_fits_the_exponent_of_the_thesis():
    budgets = list_asymptotic_budgets(2, 1, 1)
    sweep = sweep_budgets(lambda budget: LowerBoundFamily.for_budget(budget, 2), budgets)
    assert sweep.proved_exponent == approx(2 / 3, abs=0.01)


@pytest.mark.parametrize(
    ("options", "exponent"), [({}, 2 / 3), ({"side_exponent": 0.5, "factor": 2.5}, 1)]
)
def test_sweep_fits_the_exponent_that_is_proved(options, exponent):
    sweep = sweep_budgets(lambda budget: make_tent_row(budget, **options), BUDGETS)
    assert sweep.proved_exponent == approx(exponent, abs=0.02)
    assert f"{sweep.exponent:.3f}" in sweep.describe()


@pytest.mark.parametrize(
    ("options", "name", "growth"),
    [({"row_exponent": 0.4}, "Low noise", 0.4 / 3), ({"height_exponent": 0.9}, "Hölder", 0.1 / 3)],
)
def test_sweep_flags_a_growing_constant(options, name, growth):
    sweep = sweep_budgets(lambda budget: make_tent_row(budget, **options), BUDGETS)
    assert sweep.growing_constants == [name] and name not in sweep.failed_conditions
    assert sweep.growth_exponents[name] == approx(growth, rel=0.25)
    assert math.isnan(sweep.proved_exponent) and name in sweep.describe()


def test_sweep_flags_bumps_that_shrink_too_slowly():
    sweep = sweep_budgets(lambda n: make_tent_row(n, side_exponent=0.25, factor=10), BUDGETS)
    assert sweep.failed_conditions == [] and sweep.exponent < 0.55
    assert math.isnan(sweep.proved_exponent) and "will reach 0" in sweep.describe()


@pytest.mark.parametrize(
    ("make_family", "budgets", "message"),
    [
        (make_tent_row, [10, 10, 100], "at least 3 distinct"),
        (make_tent_row, [0, 10, 100], "budget must be"),
        (lambda budget: make_tent_row(10), [5, 10, 100], "budget=5, but returned budget=10"),
        (lambda: None, [5, 10, 100], "make_family.*TypeError"),
    ],
)
def test_sweep_rejects_invalid_input(make_family, budgets, message):
    with pytest.raises(ValueError, match=message):
        sweep_budgets(make_family, budgets)
