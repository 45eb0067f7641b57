"""What each lesson tells its reader to notice is what its live models show."""

import ast
from pathlib import Path

import nbformat
import numpy as np
from pytest import approx

from explorer.course.proofs.base import ProofModel

DIRECTORY = Path(__file__).parents[1] / "notebooks"


def load_live_models(number):
    """The model of each live cell but a proof, as it opens. Nothing is computed yet."""
    notebook = nbformat.read(next(DIRECTORY.glob(f"{number}-*.ipynb")), 4)
    models, namespace = [], {}
    code = "\n".join(cell.source for cell in notebook.cells if cell.cell_type == "code")
    for statement in ast.parse(code).body:
        source = ast.unparse(statement)
        if source.startswith("explore("):
            models.append(eval(ast.unparse(statement.value.args[0]), namespace))
        else:
            exec(source, namespace)
        if len(models) == code.count("explore("):
            break
    return [model for model in models if not isinstance(model, ProofModel)]


def update_settings(model, **settings):
    """Set the model's sliders, which keep their values for later calls."""
    model.param.update(settings)
    return model


def test_plug_in_classifiers():
    fit, study = load_live_models(1)

    def measure_errors(**settings):
        eta, estimate = update_settings(fit, **settings).section.truth, fit.section.estimate
        return np.mean(abs(estimate - eta)), np.mean(abs(eta) * (estimate * eta < 0))

    error, risk = measure_errors()
    assert risk < error / 10
    assert np.mean(abs(update_settings(fit, noise_exponent=0.5).section.truth) <= 0.1) == approx(
        0.5, abs=0.08
    )
    assert np.mean(abs(update_settings(fit, noise_exponent=2).section.truth) <= 0.1) < 0.05
    small_sample, large_sample = (
        np.mean(
            [measure_errors(noise_exponent=1, budget=budget, seed=seed) for seed in range(8)],
            axis=0,
        )
        for budget in (100, 10_000)
    )
    assert small_sample / large_sample == approx([6, 36], rel=0.4)
    for settings, slope in (
        ({}, -1 / 2),
        ({"noise_exponent": 0.5}, -3 / 8),
        ({"smoothness": 1}, -0.5),
    ):
        assert update_settings(study, **settings).learning.slopes.slope[0] == approx(slope, abs=0.1)


def test_bands_and_lepski():
    bias, choice, band = load_live_models(2)
    assert [update_settings(bias, degree=r).bias.exponent for r in range(4)] == approx(
        [0.5] * 4, abs=0.1
    )
    smooth = [update_settings(bias, function="wave", degree=r).bias.exponent for r in range(2)]
    assert smooth == approx([1, 2], abs=0.05)
    for budget, level in (1000, 3), (10**6, 6):
        pilot = update_settings(choice, budget=budget).pilot
        assert [pilot.lepski.chosen, pilot.oracle] == approx([level, level], abs=1)
    default, narrow, wide = (
        update_settings(band, band_scale=scale).run.steps[-1] for scale in (1, 0.3, 3)
    )
    assert default.coverage == wide.coverage == 1 and narrow.coverage == approx(0.8, abs=0.08)
    masses = [step.round.estimate.active_mass for step in (default, narrow, wide)]
    assert masses == approx([0.2, 0.03, 1], abs=0.07)


def test_active_learning():
    line, plane, rates, _ = load_live_models(3)
    first, *_, last = line.run.steps
    masses = [step.round.estimate.active_mass for step in (first, last)]
    assert masses == approx([1, 0.25], abs=0.07)
    assert line.run.passive[-1][1] > 3 * last.excess_risk
    flat, tilted = (update_settings(plane, degree=degree).run.steps[-1] for degree in (0, 1))
    assert flat.coverage == 1 and flat.round.estimate.active_mass == approx(0.4, abs=0.1)
    assert tilted.excess_risk < flat.excess_risk
    assert tilted.round.estimate.resolution < flat.round.estimate.resolution
    assert [rates.rates.passive, rates.rates.active_upper] == approx([1 / 2, 2 / 3])
    assert update_settings(rates, dimension=6).rates.speedup < 1.15
    assert update_settings(rates, dimension=2, noise_exponent=0.3).rates.speedup < 1.15


def test_lower_bound():
    recipe, by_hand, learners = load_live_models(4)
    start, noisier = recipe.family, update_settings(recipe, noise_exponent=0.5).family
    assert noisier.bumps > start.bumps and noisier.fano_bound > start.fano_bound

    def list_failed_checks(**settings):
        return [
            name
            for name, check in update_settings(by_hand, **settings).checks.items()
            if not check.passed
        ]

    assert [
        list_failed_checks(),
        list_failed_checks(budget=10**5),
        list_failed_checks(level=7),
    ] == [[], ["Fano"], []]
    assert 0 < by_hand.family.fano_bound < start.fano_bound / 10
    assert list_failed_checks(bumps=5000) == ["Low noise"]
    standings = learners.simulation.standings
    majority = standings.curve == "majority vote"
    assert (abs(standings.ratio - 1) < 3 * standings.error)[majority].all()
    assert standings.ratio[~majority].min() > 3


def test_mixtures():
    regression, classifier = load_live_models(5)
    path = regression.tradeoff.path
    sparse, flat = path[0], path[-1]
    assert flat.random.distance < flat.approximation.excess_risk / 100
    assert sparse.approximation.excess_risk < sparse.random.distance / 100
    assert np.mean(sparse.empirical.weights > 1e-3) < 0.25
    assert regression.tradeoff.best_penalty == approx(1e-3)
    min_risk = min(step.random.excess_risk for step in path)
    assert sparse.random.excess_risk < 2 * min_risk < flat.random.excess_risk / 5
    small_sample, large_sample = (
        update_settings(classifier, n=n).solutions.random.divergence for n in (5000, 100_000)
    )
    assert large_sample < small_sample / 5


def test_alignment():
    single, curves = load_live_models(6)
    left, right = np.array([step.approximation.risk_bound for step in single.tradeoff.path]).T
    assert (left <= 1.001 * right).all() and left[0] > 0.95 * right[0]
    wide, narrow = (
        update_settings(single, width=width).solutions.approximation for width in (0.24, 0.06)
    )
    assert narrow.alignment > 2 * wide.alignment and narrow.excess_risk > wide.excess_risk
    smooth = update_settings(single, dictionary="gaussian").solutions.approximation
    assert smooth.alignment > 1e6 and smooth.excess_risk < narrow.excess_risk

    by_sparsity, by_separation = curves.by_sparsity, curves.by_separation
    assert by_sparsity.subgradient_alignments[3].value == approx(
        2 * by_sparsity.subgradient_alignments[0].value, 0.1
    )
    assert (
        by_sparsity.log_density_alignments[3].value
        < 1.6 * by_sparsity.log_density_alignments[0].value
    )
    max_index = np.argmax([each.value for each in by_separation.subgradient_alignments])
    assert by_separation.parameter_values[max_index] == approx(curves.width, abs=0.04)


def test_density():
    fixed, tuned = load_live_models(7)
    start = fixed.estimate
    assert np.sum(start.empirical.weights > 1e-3) == approx(8, abs=2)
    assert (
        len(start.empirical.weights) > 100
        and start.population.compute_mass_outside(start.empirical) < 0.05
    )
    assert update_settings(fixed, penalty=0.1).estimate.error > 10 * start.error
    assert (
        update_settings(fixed, penalty=0, n=100_000).estimate.error < fixed.sample.kernel_error / 4
    )
    for width in 0.05, 0.5:
        assert update_settings(fixed, n=1000, width=width).estimate.error > 3 * start.error
    assert tuned.tuned.error < tuned.sample.kernel_error


def test_your_own_data():
    fitting, replay = load_live_models(8)
    fit = fitting.table_fit
    assert len(fit.actual) == 142 and fit.error < 0.06 and fit.constant_error > 1 / 3
    assert (
        update_settings(fitting, penalty_factor=100).table_fit.confidence.mean()
        < fit.confidence.mean() - 0.05
    )
    last_steps = [update_settings(replay, seed=seed).replay.steps[-1] for seed in range(4)]
    assert all(step.active_error == approx(step.random_error, abs=0.04) for step in last_steps)
    assert max(step.active_error for step in last_steps) < 0.1
