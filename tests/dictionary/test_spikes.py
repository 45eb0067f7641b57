import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from explorer.dictionary import LOSSES, solve_mixture
from explorer.dictionary.diagnostics import block_geometry, mass_outside
from explorer.dictionary.examples import CAUCHY_SCALE, CELL_COUNTS, EXAMPLES, get_design
from explorer.dictionary.spikes import SparseProblem


def test_gram_matrices_match_closed_forms():
    t = get_design("steps", 1).grid.nodes
    assert np.allclose(get_design("steps", 1).gram.matrix, np.minimum.outer(t, t))
    assert np.allclose(get_design("stumps", 1).gram.matrix, 1 - 2 * abs(t[:, None] - t))
    cauchy = np.exp(-CAUCHY_SCALE * abs(t[:, None] - t)) + np.exp(-CAUCHY_SCALE * (t[:, None] + t))
    assert np.allclose(get_design("fourier", 1).gram.matrix, cauchy / 2)


@pytest.mark.parametrize("blocks", list(CELL_COUNTS)[1:])
def test_blocks_are_exactly_uncorrelated(blocks):
    stumps = get_design("stumps", blocks)
    geometry = block_geometry(stumps.covariance.matrix, stumps.blocks, [0, blocks - 1])
    assert (geometry.inflation, geometry.correlation) == pytest.approx((1, 0), abs=1e-8)


@given(
    st.sampled_from(list(EXAMPLES)),
    st.integers(1, 8),
    st.floats(0.01, 1),
    st.floats(0, 1),
    st.sampled_from([1, 3]),
)
def test_sobolev_bound_holds(name, sparsity, width, separation, blocks):
    blocks = min(blocks, EXAMPLES[name].max_blocks)
    problem = SparseProblem(name, "squared", 0, sparsity, width, separation, blocks)
    result = problem.design.gram.alignment(problem.log_density)
    assert result.at_least <= problem.sobolev_bound * (1 + 1e-6)
    assert np.all(problem.subgradient[problem.support] == 1)
    assert mass_outside(problem.truth, problem.support) < 1.1 * problem.background


@pytest.mark.parametrize("name", ["steps", "stumps", "fourier", "laplace"])
def test_sobolev_bound_is_tight_for_wide_spike(name):
    problem = SparseProblem(name, sparsity=1, width=0.9, background=0.5)
    result = problem.design.gram.alignment(problem.log_density)
    assert result.value == pytest.approx(problem.sobolev_bound, rel=0.02)


@pytest.mark.parametrize("loss", LOSSES)
def test_true_weights_are_optimal_without_noise(loss):
    problem = SparseProblem("stumps", loss, noise=0, blocks=2)
    population = problem.population
    assert (
        population.excess_risk(problem.truth)
        < 1e-14
        < 1e-3
        < population.excess_risk(population.base)
    )
    assert population.excess_risk(population.solve(1e-6).weights) < 1e-8


@pytest.mark.parametrize("loss", LOSSES)
def test_excess_risk_matches_simulation(loss):
    problem = SparseProblem("stumps", loss, noise=0.3, sparsity=1)
    population, sample = problem.population, problem.sample(400_000, seed=0)
    scores = (
        population.values @ population.base,
        population.loss.compute_optimal_score(population.mean),
    )
    base_risk, optimal_risk = (
        sample.mass @ population.loss.compute_value(sample.mean, score) for score in scores
    )
    assert base_risk - optimal_risk == pytest.approx(
        population.excess_risk(population.base), rel=0.1
    )


@pytest.mark.parametrize("loss", LOSSES)
def test_aggregated_sample_matches_solution_on_rows(loss):
    sample = SparseProblem(loss=loss).sample(150, seed=1)
    counts = np.rint(150 * sample.mass).astype(int)
    rows, y = np.repeat(sample.values, counts, axis=0), np.repeat(sample.mean, counts)
    direct = solve_mixture(rows, y, 1e-2, loss, base=sample.base)
    assert sample.solve(1e-2).weights == pytest.approx(direct.weights, abs=1e-4)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"dictionary": "trees"}, "dictionary"),
        ({"dictionary": "fourier", "blocks": 2}, "blocks"),
        ({"sparsity": 0}, "sparsity"),
        ({"width": np.nan}, "width"),
        ({"loss": "logit", "noise": 2}, "at most 1"),
    ],
)
def test_sparse_problem_rejects_invalid_settings(settings, message):
    with pytest.raises(ValueError, match=message):
        SparseProblem(**settings)
