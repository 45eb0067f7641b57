from itertools import combinations

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.integrate import quad
from scipy.linalg import block_diag, eigh

from explorer.dictionary import alignment
from explorer.dictionary.diagnostics import (
    block_geometry,
    continuity_modulus,
    covariance_matrix,
    cover,
    gram_matrix,
    mass_outside,
    subgradient,
    subspace,
    symmetrised_kl,
)

SEEDS = st.integers(0, 2**32 - 1)


def make_step_matrix(cell_count):
    return np.triu(np.ones((cell_count, cell_count + 1)), 1)


def test_block_constants_match_closed_form_for_two_atoms():
    gram = [[4, 1.2], [1.2, 1]]  # correlation 0.6
    one, both = block_geometry(gram, ["a", "b"], ["a"]), block_geometry(gram, [0, 1], [0, 1])
    assert (one.inflation, one.min_eigenvalue, one.correlation) == pytest.approx((1.25, 1, 0.6))
    assert (both.inflation**-2, both.min_eigenvalue, both.correlation) == pytest.approx(
        (0.4, 0.4, 0)
    )


def test_duplicate_block_has_infinite_inflation():
    geometry = block_geometry(np.ones((2, 2)), [0, 1], [0])
    assert geometry.inflation == geometry.inflation_bound == np.inf


@given(SEEDS)
def test_block_constants_satisfy_outer_bound(seed):
    rng = np.random.default_rng(seed)
    values = rng.normal(size=(40, 12)) + rng.normal(size=(40, 1))
    gram, blocks = covariance_matrix(values), np.repeat(np.arange(4), 3)
    geometry = block_geometry(gram, blocks, [0, 1])
    block_diagonal = block_diag(gram[:3, :3], gram[3:6, 3:6], np.zeros((6, 6)))
    assert geometry.inflation**2 == pytest.approx(eigh(block_diagonal, gram)[0][-1])
    assert geometry.inflation <= geometry.inflation_bound
    w = rng.normal(size=12) * (blocks < 2)
    assert alignment(w, gram_matrix(values)) <= alignment(w, gram) <= geometry.alignment_bound(w)


def test_middle_term_of_proposition_3_7_1_has_counterexample():
    w, gram = np.array([1.0, -1, 0, 0]), np.eye(4)
    middle = sum(alignment(part, gram) ** 2 for part in np.diag(w)[:2])
    outer = block_geometry(gram, range(4), [0, 1]).alignment_bound(w)
    assert (alignment(w, gram) ** 2, middle, outer**2) == pytest.approx((2, 1.5, 2))


@given(SEEDS, st.floats(0.2, 2))
def test_cover_size_is_between_exact_covering_numbers(seed, radius):
    points = np.random.default_rng(seed).normal(size=(7, 2))
    distances = np.linalg.norm(points[:, None] - points, axis=2)

    def compute_covering_number(radius):
        subsets = (list(subset) for size in range(1, 8) for subset in combinations(range(7), size))
        return next(
            len(subset) for subset in subsets if distances[subset].min(axis=0).max() <= radius
        )

    assert (
        compute_covering_number(radius)
        <= cover(points @ points.T).number(radius)
        <= compute_covering_number(radius / 2)
    )


def test_subspace_constants_match_closed_form_for_steps():
    values = make_step_matrix(64)
    result = subspace(values, values[:, ::8])
    # L is the functions constant on eighths; the worst step cuts one of them in half.
    assert (result.dimension, result.residual, result.envelope) == pytest.approx(
        (8, np.sqrt(1 / 32), 1 + np.sqrt(8))
    )


@given(SEEDS, st.integers(1, 10))
def test_envelope_is_at_least_sqrt_dimension(seed, dimension):
    values = np.random.default_rng(seed).normal(size=(30, dimension))
    assert subspace(values, values).envelope >= 1 + np.sqrt(dimension)


def test_envelope_depends_on_minimum_positive_mass():
    assert subspace(np.eye(3), np.eye(3), [0.99, 0.01, 0]).envelope == pytest.approx(11)


def test_step_modulus_matches_brownian_range():
    modulus = continuity_modulus(make_step_matrix(100), n=10_000, seed=0, repeats=1000)
    expected = 2 * (np.sqrt(2 / np.pi) - 0.5826 / np.sqrt(100))  # corrected for a discrete walk
    assert modulus(1.01) == pytest.approx(expected, rel=0.03)
    assert modulus(0.09) == 0 < modulus(0.11) < modulus(0.5)


def test_omega_integrates_modulus():
    modulus = continuity_modulus(make_step_matrix(4), n=50, seed=0)
    integral, _ = quad(lambda u: modulus(u) / u**2, 0.6, np.sqrt(2), points=modulus.radii)
    assert modulus.omega(0.6) == pytest.approx(integral**2)
    assert modulus.local(1.2, dimension=4) == pytest.approx(max(1.2 * integral, modulus(0.6)))


def test_symmetrised_kl_matches_closed_form():
    assert symmetrised_kl([0.5, 0.5, 0], [0.25, 0.75, 0]) == pytest.approx(np.log(3) / 4)
    assert symmetrised_kl([1, 0], [0.5, 0.5]) == np.inf


@given(SEEDS)
def test_lemma_3_4_10_holds_with_half_the_divergence(seed):
    rng = np.random.default_rng(seed)
    first, second = rng.dirichlet(np.ones(3), 2)
    inside = np.array([True, False, False])
    bound = 2 * mass_outside(second, inside) + symmetrised_kl(first, second) / 2
    assert 1 - first[0] == pytest.approx(mass_outside(first, inside))
    assert mass_outside(first, inside) <= bound


def test_subgradient_is_one_on_support_and_half_at_half_margin():
    assert subgradient([0, 0.1, 0.2, np.inf], margin=0.2) == pytest.approx([1, 0.5, 0, 0])


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: symmetrised_kl([1, 1], [0.5, 0.5]), "sum to 1"),
        (lambda: mass_outside([0.5, 0.5], [0, 1]), "dtype bool"),
        (lambda: block_geometry(np.eye(2), [0, 1], [2]), "labels in blocks"),
        (lambda: block_geometry(np.eye(2), [0, 1], [0]).alignment_bound([1, 1]), "0 outside"),
        (lambda: gram_matrix(np.eye(2), [1, -1]), "mass"),
    ],
)
def test_diagnostics_reject_invalid_input(call, message):
    with pytest.raises(ValueError, match=message):
        call()
