from copy import copy
from dataclasses import replace

import numpy as np
import pytest

from explorer.dictionary import LOSSES
from explorer.dictionary.examples import EXAMPLES
from explorer.models.dictionary import DictionaryModel
from explorer.pages.dictionary import DictionaryPage
from explorer.studies.dictionary.functional import PENALTY_FRACTIONS
from explorer.views import mixture_text
from explorer.views.geometry import DirectionEffectPlot, DirectionPlot
from explorer.views.mixture import ErrorsPlot, draw_solutions, draw_tradeoff


def load_preset(name):
    model = DictionaryModel()
    model.apply_preset(name)
    return model


def test_every_preset_draws(draw_every_preset):
    draw_every_preset(DictionaryPage())


def test_presets_produce_the_regimes_that_they_name():
    for name, expected_text in {
        "Too little penalty": "random error leads",
        "Too much penalty": "approximation error leads",
        "Atoms too alike": "rounding hides γ",
    }.items():
        assert expected_text in mixture_text.render_description(load_preset(name).solutions)
    errors = [
        load_preset(name).solutions.random.excess_risk for name in ("Start here", "Plenty of data")
    ]
    assert errors[1] < errors[0] / 30
    stumps = load_preset("Stumps, with idle inputs").solutions
    assert stumps.empirical.weights[stumps.problem.design.blocks < 2].sum() > 0.8
    assert load_preset("A sparse slope").functional_fit.mass_outside < 0.02


@pytest.mark.parametrize("loss", ["squared", "logit", "exponential"])
def test_the_exact_bound_holds_along_the_whole_path(loss):
    model = DictionaryModel(dictionary="stumps", loss=loss, blocks=2, noise=0)
    for step in model.tradeoff.path:
        assert '"bad"' not in mixture_text.render_approximation_table(step)
    left, right = model.tradeoff.path[0].approximation.risk_bound
    if loss == "squared":  # for the other losses, τ is only a lower bound on the curvature
        assert left == pytest.approx(right, rel=0.1)  # the bound is attained as ε → 0
    assert len(draw_solutions(model.solutions).items + draw_tradeoff(model.tradeoff).items) == 4


def test_changing_the_penalty_reuses_the_sample_and_matches_a_cold_start():
    model = DictionaryModel()
    initial_tradeoff = model.tradeoff
    model.penalty = 0.0037
    assert model.tradeoff is initial_tradeoff
    cold_start_fit = model.problem.sample(model.n, model.seed).solve(0.0037)
    assert model.solutions.empirical.weights == pytest.approx(cold_start_fit.weights, abs=1e-4)


def test_alignment_scales_as_sqrt_sparsity_and_satisfies_the_sobolev_bound():
    curve = DictionaryModel(width=0.1, separation=0.24).by_sparsity
    of_log = np.array([alignment.value for alignment in curve.log_density_alignments])
    assert np.all(of_log <= curve.sobolev_bounds)
    ramp = np.pi**2 / (8 * 0.07)  # ∫w′² of a cos² ramp over half the gap, two per spike
    squares = [alignment.value**2 for alignment in curve.subgradient_alignments[:4]]
    assert squares == pytest.approx(2 * ramp * np.arange(1, 5), rel=0.03)


@pytest.mark.parametrize("domain", ["curves", "images"])
def test_the_functional_fit_agrees_with_its_path_and_ends_at_zero(domain):
    model = DictionaryModel(domain=domain, penalty_share=PENALTY_FRACTIONS[12])
    path = model.functional_study.path
    assert model.functional_fit.slope == pytest.approx(path[12].slope, abs=1e-4)
    assert np.abs(path[-1].slope).max() < 1e-12
    assert path[-1].excess_risk == pytest.approx(1, abs=0.05)
    assert path[12].excess_risk < 0.05


def test_menus_list_entries_registered_after_import(monkeypatch):
    loss = copy(LOSSES["squared"])
    loss.name, loss.title = "custom", "Custom loss"
    with monkeypatch.context() as patch:
        patch.setitem(LOSSES, "custom", loss)
        patch.setitem(EXAMPLES, "custom", replace(EXAMPLES["stumps"], title="Custom atoms"))
        model = DictionaryModel(dictionary="custom", loss="custom")
        assert model.param.loss.names["Custom loss"] == "custom"
        assert model.param.dictionary.names["Custom atoms"] == "custom"
        assert model.solutions.empirical.gap < 1e-9
    assert "custom" not in DictionaryModel().param.loss.objects


def test_seed_band_belongs_to_the_curve_on_show(monkeypatch):
    monkeypatch.setattr("explorer.studies.dictionary.seed_band.SAMPLE_COUNT", 3)
    model = DictionaryModel(seed=4)
    plot, band = ErrorsPlot().showing(model.tradeoff), model.error_band
    plot.draw_bands(band)
    risks = [DictionaryModel(seed=seed).solutions.random.excess_risk for seed in (5, 6, 7)]
    assert plot.bands[0].data["y2"][12] == pytest.approx(np.percentile(risks, 90), rel=1e-3)
    assert model.risk_band.limits.shape == (1, 2, 25)
    model.n = 100
    plot.update(model.tradeoff)
    plot.draw_bands(band)
    assert not len(plot.bands[0].data["x"]) and "seeds" not in plot.card.caption


def test_drawn_direction_attains_the_alignment():
    model = DictionaryModel()
    problem, design = model.problem, model.design
    change = DirectionPlot().showing(model.directions).lines[0].data["y"] * design.base
    effect = design.values @ change
    norm = np.sqrt(design.mass @ effect**2)
    assert problem.log_density @ change / norm == pytest.approx(
        model.solutions.approximation.alignment
    )
    drawn_effect = DirectionEffectPlot().showing(model.directions).lines[0].data["y"]
    assert drawn_effect[:-1] == pytest.approx(effect / norm, abs=1e-9)
