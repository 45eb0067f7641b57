import pickle

import numpy as np
import pytest

from explorer.dictionary.diagnostics import Modulus, Subspace
from explorer.theory.corollaries import (
    density_terms,
    location_terms,
    prediction_terms,
    random_error_terms,
    stump_terms,
)
from explorer.theory.mixture_rates import COROLLARIES, MixtureStudy, simulate_mixture_error

SUBSPACE = Subspace(dimension=16, residual=0.04, envelope=5)


def test_corollary_3_5_6_matches_closed_form_values():
    bound = prediction_terms(
        256,
        0.1,
        SUBSPACE,
        lambda u: 1 / u,
        oracle_risk=0.5,
        alignment=3,
        outside=0.2,
        alpha=1 / np.e,
    )
    assert bound.min_penalty == pytest.approx(np.log(16) / 8)
    assert bound.terms == pytest.approx(
        {
            "oracle": 1,
            "alignment": 0.09,
            "dimension": (17 + 14 * np.log(2)) / 256,
            "subspace residual": 0.04 * 10 / 16 * np.log(100),
            "mass outside": 0.2 * np.log(16) / 8,
            "envelope": 500 / 256,
        }
    )
    assert bound.leading_term == "envelope" and "up to a constant" in str(bound)


def test_zero_residual_gives_the_parametric_rate():
    exact_subspace = Subspace(4, 0.0, 3)
    constants = {"oracle_risk": 0, "alignment": 2, "max_density": 1, "envelope": 1, "radius": 1}
    small, large = (
        density_terms(n, exact_subspace, lambda u: 3, **constants) for n in (10**20, 10**40)
    )
    assert small.terms["subspace residual"] == 0
    assert np.log10(small.total / large.total) / 20 == pytest.approx(1, abs=0.03)


def test_theorem_3_5_2_matches_closed_form_values():
    modulus = Modulus(np.array([0.5, 2.0]), np.array([1.0, 3.0]))  # √Ω = 1/0.5 − 1/2 below 0.5
    bound = random_error_terms(100, SUBSPACE, modulus, outside=0.5)
    assert bound.min_penalty == pytest.approx(0.15)
    assert bound.terms["subspace residual"] == pytest.approx(0.006)
    assert bound.terms["mass outside"] == pytest.approx(0.075)


@pytest.mark.parametrize("corollary", COROLLARIES)
def test_the_leading_term_has_the_stated_exponent(corollary):
    def compute_terms(n):
        constants = {"oracle_risk": 0, "sobolev_norm": 5}
        if corollary == "3.7.3":
            return stump_terms(n, 2, 10, background_mass=n**-2.0, **constants)
        block_count = 10 if corollary == "3.7.4" else None
        return location_terms(
            n, 2, 2, max_density=3, min_density=0.1, block_count=block_count, **constants
        )

    small, large = compute_terms(10**60), compute_terms(10**120)
    assert (small.name, small.leading_term) == (f"Corollary {corollary}", "rate")
    exponent = MixtureStudy(corollary, smoothness=2).exponent
    assert np.log10(small.total / large.total) / 60 == pytest.approx(exponent, abs=0.01)


@pytest.mark.parametrize("corollary", COROLLARIES)
def test_simulated_error_decays_at_least_at_the_stated_rate(corollary):
    study = pickle.loads(pickle.dumps(MixtureStudy(corollary)))
    small, large = (
        np.mean([simulate_mixture_error(study, n, seed) for seed in range(8)])
        for n in (200, 20_000)
    )
    assert study.exponent - 0.1 < np.log10(small / large) / 2 < 1.2
