"""Each step of each proof holds, its constants are true, and the lessons' remarks are right."""

from dataclasses import replace

import numpy as np
import pytest
from pytest import approx

from explorer.course import proofs
from explorer.course.proofs import band, oracle, upper_bound
from explorer.course.proofs.base import compute_cell_errors, compute_cell_means
from explorer.problems import Marginal, Problem
from explorer.theory import Rates

CASES = [
    *(proofs.BandProofModel(n=n, smoothness=b) for n in (1000, 10**6) for b in (0.5, 0.8, 1)),
    *(
        proofs.UpperBoundProofModel(noise_exponent=gamma, seed=seed)
        for gamma in (0.5, 0.75, 1, 1.5, 2)
        for seed in range(3)
    ),
    *(proofs.LowerBoundProofModel(seed=seed) for seed in range(3)),
    *(proofs.OracleProofModel(sparsity=sparsity) for sparsity in (1, 5)),
]


def get_ratios(proof):
    """Return bound / quantity, with shape (n_values, n_steps)."""
    return proof.sides[..., 1] / proof.sides[..., 0]


def fit_slopes(sides):
    """Return the log2 change of the quantity and of the bound, per value."""
    return np.polyfit(range(len(sides)), np.log2(sides), 1)[0]


@pytest.mark.parametrize("model", CASES, ids=lambda model: type(model).__name__)
def test_every_step_holds(model):
    assert np.isfinite(model.proof.sides).all()
    assert model.proof.is_satisfied.all()
    html = proofs.render_proof(model.selection)
    assert html.count('class="good"') == len(model.proof.steps)
    assert "$" not in html and "merror" not in html


def test_violated_step_is_marked():
    selection = proofs.LowerBoundProofModel().selection
    swapped = replace(selection.proof, sides=selection.proof.sides[..., ::-1])
    assert not swapped.is_satisfied[:, 1:].any()
    assert proofs.render_proof(replace(selection, proof=swapped)).count('class="bad"') >= 4


@pytest.mark.parametrize("gamma", [0.5, 1, 2])
def test_closed_forms_match_quadrature(gamma):
    def eta(x):
        t = 1.5 * (x[:, 0] - 1 / 3)
        return np.sign(t) * abs(t) ** (1 / gamma)

    problem = Problem("power", eta, Marginal.uniform(1))
    values = problem.eta((np.arange(2**16) + 0.5) / 2**16)
    edge_values, means = compute_cell_means(3, 1 / 3, 1 / gamma)
    assert means == approx(values.reshape(8, -1).mean(axis=1), abs=1e-5)
    estimates = np.random.default_rng(0).uniform(-1, 1, 8)
    errors = abs(values.reshape(8, -1) - estimates[:, None]).max(axis=1)
    assert compute_cell_errors(edge_values, estimates) == approx(errors, abs=1e-4)
    risk = problem.excess_risk(lambda x: estimates[(8 * x[:, 0]).astype(int)])
    assert upper_bound._compute_excess_risk(edge_values, estimates, gamma) == approx(risk, 1e-3)
    for level in 0.05, 0.2, 0.9:
        assert np.mean(abs(values) <= level) <= upper_bound.NOISE_CONSTANT * level**gamma + 1e-4
    # δ_k is twice a bound on the variation of η over any interval of length 2^−k.
    widths = proofs.UpperBoundProofModel(noise_exponent=gamma).proof.sides[:, 0, 1]
    for level, width in zip(upper_bound.ROUNDS, widths, strict=True):
        lag = 2 ** (16 - level)
        assert (values[lag:] - values[:-lag]).max() <= width / 2 * (1 + 1e-9)


@pytest.mark.parametrize("smoothness", [0.5, 0.7, 1])
def test_band_example_is_self_similar(smoothness):
    biases = proofs.BandProofModel(smoothness=smoothness).proof.sides[:, 0, 0]
    assert biases[1:] / biases[:-1] == approx(2**-smoothness)


def test_band_noise_matches_the_estimator_on_labeled_points():
    problem = Problem("line", lambda x: 2 * x[:, 0] - 1, Marginal.uniform(1))
    means, noise = compute_cell_means(3, 0.5, 1)[1], []
    for seed in range(band.SAMPLE_COUNT):
        points, labels = problem.sample(1000, seed)
        noise.append(abs(np.bincount((8 * points[:, 0]).astype(int), labels) * 8 / 1000 - means))
    shown = proofs.BandProofModel(n=1000, smoothness=1).proof.sides[2, 2, 0]
    assert shown == approx(np.quantile(np.max(noise, axis=1), 0.95), rel=0.1)


@pytest.mark.parametrize("gamma", [0.5, 1, 2])
def test_upper_bound_steps_give_the_rate_of_the_theorem(gamma):
    sides = proofs.UpperBoundProofModel(noise_exponent=gamma).proof.sides[-2:, :, 1]
    label_growth, risk_growth = np.log(sides[1, 3:] / sides[0, 3:])
    expected = Rates(min(1, 1 / gamma), gamma, 1).active_upper
    assert -risk_growth / label_growth == approx(expected, rel=0.1)


@pytest.mark.parametrize("sparsity", [1, 3, 5])
def test_oracle_steps_hold_on_every_sample(sparsity):
    comparison = oracle.OracleComparison(sparsity)
    for seed, size in enumerate([10, 30, 100, 1000, 10_000] * 3):
        sides = np.array(comparison.evaluate_sample(comparison.population.truth.sample(size, seed)))
        assert (sides[:, 0] <= sides[:, 1] + 1e-7).all()


def test_remarks_on_the_band():
    proof = proofs.BandProofModel().proof
    assert abs(np.subtract(*proof.sides[:, 4].argmin(axis=0))) <= 1
    assert get_ratios(proof)[:, 1:3].max() < 2
    assert proof.sides[4, 2, 0] < 2 * proof.sides[4, 1, 0]
    assert get_ratios(proof)[4, 3] > 10


def test_remarks_on_the_upper_bound():
    sides = proofs.UpperBoundProofModel().proof.sides
    for step in range(5):
        assert np.subtract(*fit_slopes(sides[3:, step])) == approx(0, abs=0.15)
    assert fit_slopes(sides[3:, 3]) == approx(2, abs=0.2)
    assert sides[:-1, 4, 1] / sides[1:, 4, 1] == approx(4)
    assert 2e6 < sides[7, 3, 0] < 1e7


def test_remarks_on_the_lower_bound():
    proof = proofs.LowerBoundProofModel().proof
    assert get_ratios(proof)[:, 0] == approx(1, abs=1e-3)
    assert get_ratios(proof)[:, 1].max() < 4
    assert proof.sides[:, 3, 0].min() > 0.5
    assert 10 < 1 / get_ratios(proof)[:, 4].max() <= 1 / get_ratios(proof)[:, 4].min() < 25


def test_remarks_on_the_oracle_inequality():
    proof = proofs.OracleProofModel().proof
    assert get_ratios(proof)[:, 0].max() < 1.1
    assert get_ratios(proof)[:, 4].min() > 10
    assert np.subtract(*fit_slopes(proof.sides[:, 4])) == approx(0, abs=0.2)
