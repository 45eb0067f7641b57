"""The measurements and bounds of `CustomFamily`, against closed forms and simulation."""

import math
import pickle
from dataclasses import FrozenInstanceError, replace

import numpy as np
import pytest
from pytest import approx
from scipy.integrate import quad
from scipy.optimize import minimize
from scipy.special import rel_entr

from explorer.problems import Marginal
from explorer.theory import CustomFamily, LowerBoundFamily, checklist
from explorer.theory.hypercube.signs import SEVERAL_BUMPS, compute_label_divergence
from tests.support.hypercubes import (
    RandomConstruction,
    make_boundary_fragments,
    make_tents,
    split_cells,
)
from tests.support.lower_bound import compute_closed_forms, rewrite_as_custom

TENTS = make_tents(16, budget=10)


def list_failures(family):
    return [name for name, check in checklist(family).items() if not check.passed]


@pytest.mark.parametrize("dimension", [1, 2, 3])
@pytest.mark.parametrize("as_density", [False, True])
def test_thesis_family_matches_closed_forms(dimension, as_density):
    thesis = LowerBoundFamily.for_budget(1000, dimension)
    expected = compute_closed_forms(thesis)
    for family in thesis, rewrite_as_custom(thesis, as_density):
        assert family.label_divergence == approx(expected.divergence, rel=1e-9)
        assert family.measurements.risks == approx(expected.bump_risk, rel=0.01)
        assert expected.assouad_bound <= family.assouad_bound <= 1.1 * expected.assouad_bound
        assert expected.fano_bound <= family.fano_bound <= 1.1 * expected.fano_bound
        assert list_failures(family) == []


@pytest.mark.parametrize("seed", range(24))
def test_bounds_do_not_exceed_simulated_bayes_risk(seed):
    construction = RandomConstruction.draw(seed)
    risk, error = construction.simulate_bayes_risk(repetitions=300)
    assert construction.family.assouad_bound <= risk + 4 * error
    assert construction.family.fano_bound <= risk + 4 * error


@pytest.mark.parametrize("dimension", [1, 2])
@pytest.mark.parametrize("sampling", ["active", "passive"])
def test_assouad_bound_is_within_its_error_of_closed_form(dimension, sampling):
    side, count = round(16 ** (1 / dimension)), 16
    family = make_tents(side, dimension, budget=50, sampling=sampling)
    height = 0.5 / side

    def weigh_divergence(radius):
        value = height * (1 - radius)
        return 2 * value * math.atanh(value) * dimension * radius ** (dimension - 1)

    divergence = 2 * height * math.atanh(height)
    if sampling == "passive":
        divergence = quad(weigh_divergence, 0, 1)[0]
    expected = height / (dimension + 1) / 2 * (1 - math.sqrt(50 * divergence / count / 2))
    assert family.label_divergence == approx(divergence, rel=0.01)
    assert expected - 2 * family.assouad_error <= family.assouad_bound <= expected
    assert 0 < family.assouad_error < 0.02 * expected


def test_unequal_bumps_get_the_allocation_that_is_best_for_the_learner():
    heights, budget = np.array([0.4, 0.1, 0.05, 0.01]), 60

    def eta(points, signs):
        return (signs * heights)[split_cells(points, 4)[0]]

    def compute_risk(counts):
        variations = np.sqrt(np.abs(counts) * heights * np.arctanh(heights))
        return heights @ (1 - variations) / 8

    limits = [(1e-9, 1 / (height * math.atanh(height))) for height in heights]
    constraint = {"type": "eq", "fun": lambda counts: counts.sum() - budget}
    best = minimize(compute_risk, [5, 30, 20, 5], bounds=limits, constraints=constraint, tol=1e-14)
    family = CustomFamily(eta, Marginal.uniform(1), 4, budget)
    assert family.measurements.divergences == approx(2 * heights * np.arctanh(heights))
    assert family.assouad_bound + family.assouad_error == approx(best.fun, rel=1e-3)


def test_passive_divergence_counts_a_tiny_heavy_cube():
    spot = np.array([[1 / 32]])
    corners = [[1 / 32], *(np.arange(1, 16)[:, None] / 16)]
    marginal = Marginal(corners, [30] + [4] * 15, [1] * 16)
    family = replace(TENTS, marginal=marginal, sampling="passive")
    top = family.eta(spot)[0]
    assert family.measurements.divergences[0] == approx(2 * top * math.atanh(top) / 16, rel=1e-4)


@pytest.mark.parametrize(("thickness", "slope"), [(1e-7, 0), (1e-3, 0.3)])
def test_thin_bumps_on_the_boundary_are_measured(thickness, slope):
    family = make_boundary_fragments(16, thickness, slope=slope)
    assert family.bump_risk == approx(0.1 * thickness / 16, rel=0.02)


def test_bumps_too_thin_to_integrate_are_unresolved():
    family = make_boundary_fragments(16, 1e-5, budget=1, slope=0.3)
    check = checklist(family)["Separation"]
    assert not check.passed and check.cause.startswith("Unresolved")
    assert family.assouad_bound <= 0.1 * 1e-5 / 2


@pytest.mark.parametrize(("radius", "is_located"), [(1e-5, True), (1e-10, False)])
def test_tiny_bumps_are_measured_or_unresolved(radius, is_located):
    centers = np.array([0.137, 0.512, 0.871])

    def eta(points, signs):
        return np.clip(radius - np.abs(points - centers), 0, None) @ signs

    family = CustomFamily(eta, Marginal.uniform(1), 3, 10)
    assert family.bump_risk == approx(radius**2 * is_located, rel=0.01, abs=0)
    checks = checklist(family)
    for name in "Hölder", "Separation", "Divergence", "Fano":
        assert checks[name].passed == checks[name].is_resolved == is_located


def test_unused_sign_is_named():
    family = replace(TENTS, bump_count=17)
    check = checklist(family)["Separation"]
    assert not check.passed and check.witness.bumps == (16,) and "signs[16]" in check.cause
    assert family.fano_bound == 0


@pytest.mark.parametrize(
    "eta",
    [
        lambda x, s: np.exp(-8 * (16 * x - np.arange(16) - 0.5) ** 2) @ s / 100,
        lambda x, s: TENTS.eta(x, s) * s.prod(),
        lambda x, s: TENTS.eta(x, s) * (1 + 0.01 * s.mean()),
        lambda x, s: np.maximum(TENTS.eta(x, s), TENTS.eta(1 - x, s)),
        lambda x, s: TENTS.eta(x, s) + (x[:, 0] > 0.999) * np.sign(s[:3].sum()) / 2,
        lambda x, s: np.where(np.abs(x[:, 0] - 0.5) < 1e-4, s[0] * s[9] / 2, TENTS.eta(x, s)),
    ],
    ids=["tails", "parity", "mean", "maximum", "majority", "narrow product"],
)
def test_interacting_bumps_give_no_bound(eta):
    family = replace(TENTS, eta=eta)
    assert family.assouad_bound == family.fano_bound == 0
    check = checklist(family)["Separation"]
    assert not check.passed and "Assouad" in check.required_by and len(check.witness.points)


def test_evaluation_count_grows_slowly_with_bump_count():
    def count_evaluations(side):
        counts, tents = [], make_tents(side, 2)

        def eta(points, signs):
            counts.append(len(points))
            return tents.eta(points, signs)

        family = replace(tents, eta=eta)
        assert family.bump_risk == approx(0.5 / side**3 / 3, rel=0.01)
        assert family.measurements.is_located.all()
        return sum(counts)

    assert count_evaluations(8) < 500_000
    assert count_evaluations(32) < 5000 * 32**2


def test_supports_and_owners_are_recovered():
    family = make_tents(4, 2)
    corners = np.indices((4, 4)).reshape(2, -1).T[:, ::-1] / 4
    assert family.measurements.lower == approx(corners, abs=0.01)
    assert family.measurements.peaks == approx(corners + 1 / 8, abs=1e-4)
    assert family.find_bump_index(corners + 0.1).tolist() == list(range(16))
    doubled = replace(TENTS, eta=lambda x, s: TENTS.eta(x, s) + TENTS.eta(1 - x, s))
    assert doubled.find_bump_index([[0.1]]) == SEVERAL_BUMPS


def test_label_divergence_matches_scipy_and_keeps_precision():
    first, second = np.random.default_rng(0).uniform(-1, 1, (2, 100))
    p, q = (np.array([1 + means, 1 - means]) / 2 for means in (first, second))
    expected = np.maximum(rel_entr(p, q).sum(axis=0), rel_entr(q, p).sum(axis=0))
    assert compute_label_divergence(first, second) == approx(expected)
    values = compute_label_divergence(np.array([1e-14, 1, 1]), np.array([-1e-14, 0.5, 1]))
    assert values == approx([2e-28, math.inf, 0], abs=0)


def test_member_of_a_density_samples_it_and_has_the_measured_risk():
    def density(points):
        return (np.linalg.norm(split_cells(points, 4)[1], axis=1) < 0.5) * 16 / np.pi

    family = make_tents(4, 2, marginal=density)
    problem = family.member(family.random_signs(0))
    points, _ = problem.sample(20_000, seed=0)
    assert np.mean(density(points) > 0) > 0.98
    risk = problem.excess_risk(lambda x: -problem.eta(x))
    assert risk == approx(np.abs(problem.eta(points)).mean(), rel=0.02)


def evaluate_step(points, signs):
    return signs[(points[:, 0] > 0.5) * 1] / 10


def test_measured_family_is_picklable_and_read_only():
    family = CustomFamily(evaluate_step, Marginal.uniform(1), 2, 10)
    bound = family.assouad_bound
    assert pickle.loads(pickle.dumps(family)).assouad_bound == bound > 0
    assert family.compute_bounds(20)[1] == replace(family, budget=20).assouad_bound < bound
    with pytest.raises(FrozenInstanceError):
        family.assouad_bound = 1


@pytest.mark.parametrize(
    ("faulty", "message"),
    [
        (lambda x, s: 1 / 0, "raised ZeroDivisionError"),
        (lambda x, s: np.where(x[:, 0] > 0.9, np.nan, 0), "must be finite"),
        (lambda x, s: s, "must return shape"),
        (lambda x, s: None, "real numbers"),
    ],
)
def test_faulty_eta_is_named(faulty, message):
    with pytest.raises(ValueError, match=rf"η \(<lambda>, test_custom_family.py:\d+\).*{message}"):
        checklist(replace(TENTS, eta=faulty))


def test_eta_beyond_one_is_named_and_gives_no_bound():
    def tall(points, signs):
        return 40 * TENTS.eta(points, signs)

    family = replace(TENTS, eta=tall)
    assert "tall" in checklist(family)["Bounded η"].cause and family.assouad_bound == 0
    with pytest.raises(ValueError, match=r"tall.*must lie in"):
        family.member(family.random_signs(0)).sample(100, seed=0)


def test_negative_density_is_named():
    with pytest.raises(ValueError, match=r"The density \(.*lambda.*must lie in"):
        checklist(replace(TENTS, marginal=lambda x: 4 * x[:, 0] - 1))


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"eta": 3}, "eta must be a function"),
        ({"marginal": "uniform"}, "marginal must be"),
        ({"marginal": np.ones_like, "dimension": 1.5}, "dimension must be"),
        ({"dimension": 2}, "marginal has 1"),
        ({"bump_count": 2.5}, "bump_count"),
        ({"bump_count": 10**6}, "65,536"),
        ({"budget": 0.5}, "budget"),
        ({"smoothness": math.nan}, "smoothness"),
        ({"noise_exponent": "1"}, "noise_exponent"),
        ({"sampling": "pool"}, "sampling"),
        ({"conditions": {"Hölder": 1}}, "conditions"),
    ],
)
def test_invalid_parameters_are_rejected(changes, message):
    with pytest.raises(ValueError, match=message):
        replace(TENTS, **changes)


def evaluate_tent(self, offsets):
    return self.scale * np.clip(1 - 2 * np.linalg.norm(offsets, axis=1), 0, None)


@pytest.mark.parametrize("is_subclass", [True, False])
def test_bounds_follow_an_overridden_phi(is_subclass, monkeypatch):
    thesis = LowerBoundFamily.for_budget(10_000, 2)
    original, holder_constant = thesis.assouad_bound, checklist(thesis)["Hölder"].measured
    family_class = type("TentFamily", (LowerBoundFamily,), {}) if is_subclass else LowerBoundFamily
    monkeypatch.setattr(family_class, "phi", evaluate_tent)
    family = family_class.for_budget(10_000, 2)
    problem = family.member(np.ones(family.bumps))
    guessing_risk = problem.excess_risk(lambda x: family.support.find_bump_index(x) < 0) / 2
    assert 0.95 * guessing_risk < family.assouad_bound < guessing_risk < original
    assert checklist(family)["Hölder"].measured < 0.9 * holder_constant


def test_bounds_follow_an_overridden_eta():
    class LeakyFamily(LowerBoundFamily):
        def eta(self, points, signs=None):
            leak = 0 if signs is None else signs[3] / 2
            return super().eta(points, signs) + leak * (np.asarray(points)[:, 0] > 0.9)

    family = LeakyFamily.for_budget(10_000)
    assert family.assouad_bound < LowerBoundFamily.for_budget(10_000).assouad_bound
    assert checklist(family)["Fano"].witness.bumps == (3,) and family.fano_bound == 0


def evaluate_row_of_arches(points, signs):
    return signs[(4 * points[:, 0]).astype(int)] * np.abs(np.sin(4 * np.pi * points[:, 0])) / 20


def evaluate_grid_of_arches(points, signs):
    cells = (2 * points).astype(int)
    return signs[2 * cells[:, 0] + cells[:, 1]] * np.abs(np.sin(2 * np.pi * points)).prod(1) / 20


def evaluate_linear_density(points):
    return 0.5 + points[:, 0]


@pytest.mark.parametrize(
    ("eta", "density", "dimension", "total_risk"),
    [
        (evaluate_row_of_arches, evaluate_linear_density, 1, 0.1 / math.pi),
        (evaluate_row_of_arches, lambda points: 0.5 + points, 1, 0.1 / math.pi),
        (evaluate_row_of_arches, lambda points: 0.5 + points[:, 2], 3, 0.1 / math.pi),
        (evaluate_grid_of_arches, evaluate_linear_density, 2, 0.2 / math.pi**2),
    ],
)
def test_dimension_is_inferred_from_density_and_eta(eta, density, dimension, total_risk):
    family = CustomFamily(eta, density, bump_count=4, budget=10)
    assert family.dimension == dimension
    assert 4 * family.bump_risk == approx(total_risk, rel=0.02)


def test_ambiguous_dimension_is_rejected():
    def evaluate_cones(points, signs):  # broadcasting also accepts one coordinate
        distances = np.linalg.norm(points[:, None] - [[0.25, 0.25], [0.75, 0.75]], axis=2)
        return (0.25 - distances).clip(0) @ signs

    with pytest.raises(ValueError, match=r"dimension must be given.*both 1 and 2"):
        CustomFamily(evaluate_cones, evaluate_linear_density, 2, 10)


def test_error_in_every_dimension_names_function():
    with pytest.raises(ValueError, match=r"every dimension.*evaluate_row_of_arches.*IndexError"):
        CustomFamily(evaluate_row_of_arches, evaluate_linear_density, 3, 10)


def test_member_is_defined_on_faces_of_cube():
    member = CustomFamily(evaluate_row_of_arches, Marginal.uniform(1), 4, 10).member([1, -1, 1, 1])
    assert member.eta(np.array([[0.0], [1.0]])) == approx(0, abs=1e-12)


def test_thesis_member_accepts_keywords_of_problem():
    family = LowerBoundFamily.for_budget(100)
    member = family.member(np.ones(family.bump_count))
    assert member.excess_risk(lambda points: np.ones(len(points)), nodes=2**10) == 0


@pytest.mark.parametrize("seed", range(6))
def test_noise_constant_is_not_inflated_by_isolated_nodes(seed):
    def evaluate_tent(points, signs):  # Π(|η| ≤ t) = 5·t
        return signs[0] * 0.4 * (0.5 - np.abs(points[:, 0] - 0.5))

    family = CustomFamily(evaluate_tent, Marginal.uniform(1), 1, 3, noise_bound=5.05, seed=seed)
    check = checklist(family)["Low noise"]
    assert check.passed
    assert check.measured == approx(5, rel=0.01)


@pytest.mark.parametrize("seed", range(3))
def test_logarithmic_factor_does_not_pass_low_noise(seed):
    # For a product of two arches, Π(|η| ≤ t) is of order t·ln(1/t).
    family = CustomFamily(evaluate_grid_of_arches, Marginal.uniform(2), 4, 10, seed=seed)
    assert not checklist(family)["Low noise"].passed
    assert checklist(replace(family, noise_exponent=0.8))["Low noise"].passed


def test_witness_of_jump_shows_distinct_points():
    family = CustomFamily(
        lambda points, signs: signs[(2 * points[:, 0]).astype(int)] / 10, Marginal.uniform(1), 2, 3
    )
    words = checklist(family)["Hölder"].witness.description.split()
    assert words[1] != words[3].rstrip(",")
