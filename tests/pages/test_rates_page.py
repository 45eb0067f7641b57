import numpy as np
import pytest

from explorer.models.rates import RatesModel
from explorer.models.study import stream_study_results
from explorer.pages.rates import RatesPage
from explorer.studies.phase_diagram import compute_phase_diagram
from explorer.studies.runner import Study, run_study
from explorer.theory import Rates
from explorer.views.numbers import format_number
from explorer.views.rates_text import figures
from explorer.views.study import draw_study, slope_table
from explorer.views.sweep import SweepPlot, render_sweep_table


@pytest.fixture(scope="module")
def page():
    page = RatesPage()
    page.view()
    return page


@pytest.mark.parametrize("preset", RatesModel.presets)
def test_preset_renders_without_error(page, preset):
    small_sizes = {
        "repetitions": 2,
        "budget": 1000,
        "sweep_budget": 1000,
        "methods": ["passive"],
        "n": 1000,
    }
    page.apply_change(
        lambda: (page.model.apply_preset(preset), page.model.param.update(small_sizes))
    )
    assert page.status.error == page.status.notice == ""
    if page.model.tab == "bias":
        assert page.model.bias.holds == preset.endswith("holds")


def test_phase_diagram_has_gamma_by_row_and_nan_where_unproved():
    values = compute_phase_diagram(2, "active_lower").values
    assert values[0, -1] == pytest.approx(Rates(4, 0.1, 2).active_lower, rel=0.01)
    assert np.isnan(values[-1, -1]) and not np.isnan(values[-1, 0])


def test_choose_rounds_and_clips_exponents():
    model = RatesModel()
    model.choose(1.2345, 100)
    assert (model.smoothness, model.noise_exponent) == (1.2, 8)


@pytest.mark.parametrize("family", ["weierstrass", "power", "cantor"])
def test_sliders_always_name_the_simulated_problem(family):
    model, rng = RatesModel(family=family, function=family), np.random.default_rng(0)
    for _ in range(100):
        model.tab = str(rng.choice(["phases", "learners", "bias"]))
        name = rng.choice(["smoothness", "noise_exponent"])
        value = round(rng.uniform(0.2, 4), 1)
        setattr(model, name, value)
        assert getattr(model, name) == value
        if model.tab != "phases":
            problem = model.member.problem
            assert problem.smoothness == model.smoothness
            assert problem.noise_exponent == model.noise_exponent
    assert RatesModel(tab="learners", smoothness=2, noise_exponent=3).noise_exponent == 1


def test_sweep_plot_draws_estimates_and_theory():
    model = RatesModel(swept="dimension", methods=["passive"], sweep_budget=1000, repetitions=2)
    plot = SweepPlot().showing(model.sweep)
    assert plot.theory["passive"].data["y"] == pytest.approx(1.5 / (2 + np.arange(1, 5)))
    assert plot.estimates["passive"].data["y"] == pytest.approx(-model.sweep.slopes.slope)
    assert "budget too small" in render_sweep_table(model.sweep)


def test_headlines_show_label_counts_for_tolerance():
    target = RatesModel(smoothness=1, noise_exponent=1, tolerance=0.001).target
    assert [figure.value for figure in figures(target)[3:]] == ["32,000", "1,000"]


def test_slope_table_flags_flat_slopes_and_escapes_names():
    def compute_inverse_sqrt(size, seed):
        return size**-0.5

    trials = {"<met>": compute_inverse_sqrt, "short": compute_inverse_sqrt}
    result = run_study(Study(trials, [1, 100], 3, exponents={"<met>": 0.5, "short": 0.8}))
    html = slope_table(result)
    assert "within 0.1" in html and "falls short by 0.30<" in html and "<met>" not in html
    assert "short" in draw_study(result).items[0].caption


def test_page_study_respects_max_study_budget():
    sizes = []
    trials = {"multiscale": lambda size, seed: sizes.append(size) or 1}
    *_, result, progress = stream_study_results(
        Study(trials, [10**3, 10**4, 10**5], 1), all_cores=False
    )
    assert sizes == [10**3, 10**4] and result.complete and progress.fraction == 1


def test_format_number_uses_three_significant_digits():
    values = [0, 0.01234, 1234.5, 2.5394e-6, 9.9996e6, np.inf]
    assert list(map(format_number, values)) == [
        "0",
        "0.0123",
        "1,230",
        "2.54×10⁻⁶",
        "1.00×10⁷",
        "∞",
    ]
