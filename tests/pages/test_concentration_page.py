import numpy as np
import pytest
from scipy import integrate, stats

from explorer.models.concentration import ConcentrationModel
from explorer.pages.concentration import ConcentrationPage
from explorer.studies.concentration.tails import SimulatedTail, TailBound
from explorer.views.tails import HistogramPlot, draw_tail

FAILING_PRESETS = {"Too bold a constant c", "Too bold a constant K", "A map that stretches"}


def test_only_presets_with_invalid_constants_fail_a_check():
    for name in ConcentrationModel.presets:
        page = ConcentrationPage()
        page.model.apply_preset(name)
        text_panes = page.view().select(lambda pane: hasattr(pane, "html"))
        html = "".join(pane.html for pane in text_panes)
        assert not page.scheduler.errors and ('"good"' in html or name in FAILING_PRESETS), name
        assert ('"bad"' in html) == (name in FAILING_PRESETS), name


@pytest.mark.parametrize("is_upper", [True, False])
def test_check_accepts_a_tight_bound_and_rejects_an_invalid_one(is_upper):
    draws = np.random.default_rng(0).exponential(size=20_000) * (1 if is_upper else -1)
    tight_bound, invalid_bound = (
        TailBound("", lambda t, scale=scale: (scale if is_upper else -scale) * t, is_upper)
        for scale in (1, 0.9)
    )
    for t in 0.5, 1, 2, 4:
        checks = SimulatedTail("", draws, (tight_bound, invalid_bound)).check_bounds(t).checks
        assert [check.holds for check in checks] == [True, False]


def test_bernstein_violation_rate_matches_the_binomial_tail():
    result = ConcentrationModel(n=100, t=1, repetitions=20_000).sum_checks
    threshold = 10 * result.checks[0].threshold
    assert threshold**2 / 2 / (100 + threshold / 3) == pytest.approx(1 + np.log(2))
    exact = 2 * stats.binom.sf(50 + threshold / 2, 100, 0.5)
    assert result.checks[0].share == pytest.approx(exact, rel=0.1)


def test_bernstein_is_omitted_for_unbounded_terms():
    result = ConcentrationModel(variable="Laplace").sum_checks
    assert [check.bound.name for check in result.checks] == ["Sub-exponential"]
    assert "Bernstein" not in draw_tail(result).items[0].html


def test_projection_estimates_are_unbiased_for_the_cell_means():
    projection = ConcentrationModel(n=100_000, level=2).projection
    means = [4 * integrate.quad(projection.evaluate_eta, k / 4, (k + 1) / 4)[0] for k in range(4)]
    assert projection.cell_means == pytest.approx(means)
    assert projection.examples.mean(axis=0) == pytest.approx(means, abs=0.01)


def test_histogram_of_a_lattice_variable_has_no_aliasing():
    result = ConcentrationModel(n=30_000, repetitions=20_000).sum_checks
    frequencies = HistogramPlot().showing(result).bars.data["top"]
    assert frequencies.sum() == pytest.approx(1)
    assert frequencies[1:6].max() < 1.2 * frequencies[1:6].min()
