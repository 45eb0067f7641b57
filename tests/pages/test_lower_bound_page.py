import numpy as np
import pytest

from explorer.models.lower_bound import LowerBoundModel
from explorer.pages.lower_bound import LowerBoundPage
from explorer.studies.lower_bound import compute_bound_curves
from explorer.theory import LowerBoundFamily
from explorer.views.hypercube import BoundsPlot, draw_family
from explorer.views.hypercube_text import checklist_table, describe_grids, figures, story

EXPECTED_FAILURES = {
    "Break it: βγ > d": {"Hölder", "Low noise"},
    "Break it: the printed factor": {"Bounded η", "Hölder"},
    "Break it: too many labels": {"Fano"},
    "Break it: too many bumps": {"Low noise"},
    "Break it: no room for A₀": {"Total mass", "Regular Π"},
    "Break it: words too close": {"Separation"},
}


@pytest.mark.parametrize("preset", LowerBoundModel.presets)
def test_preset_fails_expected_checks_and_shows_causes(preset):
    model = LowerBoundModel()
    model.family  # noqa: B018 (a cached grid must not override the preset)
    model.apply_preset(preset)
    failed = {name for name, check in model.checks.items() if not check.passed}
    assert failed == EXPECTED_FAILURES.get(preset, set())
    html = checklist_table(model.checks)
    assert html.count('class="bad"') == html.count("<b style") == len(failed)
    assert (figures(model.verdict)[2].value == "none") == bool(failed)
    assert (
        ("must guess" in story(*model.verdict))
        == ("falls like" in story(*model.verdict))
        != bool(failed)
    )
    plot = BoundsPlot().showing(model.bounds)
    assert bool(len(plot.fano.data["x"])) != bool(failed)
    assert bool(len(plot.assouad.data["x"])) == (failed <= {"Fano", "Separation"})


def test_rate_is_claimed_only_where_the_grid_follows_the_budget():
    assert "only beyond N = 2,700,000" in story(LowerBoundModel(smoothness=2).family)
    flat = LowerBoundModel(smoothness=2, methods=["majority vote"])
    assert "q = 8, 8, 8, 8" in describe_grids(flat.simulation)
    assert flat.majority_rate.slopes.slope[0] == pytest.approx(-1, abs=0.05)
    too_fine = LowerBoundModel(by_hand=True, level=7, bumps=32)
    assert "must guess" in story(too_fine.family) and "falls like" not in story(too_fine.family)


def test_manual_grid_is_initialized_from_automatic_grid():
    model = LowerBoundModel(dimension=1, noise_exponent=0.5, budget=10**6)
    family = model.family
    model.by_hand = True
    assert (model.level, model.bumps) == (9, 22) and model.family == family


@pytest.mark.parametrize(("dimension", "layer"), [(1, 1), (2, 1), (3, 2)])
def test_flip_changes_only_the_selected_bump(dimension, layer):
    model = LowerBoundModel(dimension=dimension, layer=layer)
    before, x, y = model.slice, *(np.array([2.5, 1.5]) / model.family.cells_per_side)
    point = np.array([[x, y, y]])[:, :dimension]
    bump_number = before.find_bump_index(x, y) + 1
    model.flip(bump_number)
    assert model.slice.compute_scaled_eta(point) == -before.compute_scaled_eta(point) != 0
    assert np.count_nonzero(model.signs != before.signs) == 1
    rows, columns = np.nonzero(model.slice.compute_eta_image() != before.compute_eta_image())
    pixel = before.detail_cell_count / before.compute_eta_image().shape[1]
    assert set(np.floor(columns * pixel + pixel / 2)) == {2}
    assert dimension == 1 or set(np.floor(rows * pixel + pixel / 2)) == {1}
    model.flip(bump_number)
    assert (
        model.flipped == ""
        and before.find_bump_index(0.9, 0.9) == before.find_bump_index(-0.01, 0.01) == -1
    )


def test_flipped_accepts_only_non_negative_integers():
    assert (LowerBoundModel(word=0, flipped="0, 2 999").signs[:3] == [1, -1, 1]).all()
    with pytest.raises(ValueError, match="flipped"):
        LowerBoundModel(flipped="-1")


def test_bound_curves_match_for_budget():
    curves = compute_bound_curves(LowerBoundFamily.for_budget(12_345, 2))
    families = [LowerBoundFamily.for_budget(int(budget), 2) for budget in curves.budgets]
    assert curves.assouad.tolist() == [family.assouad_bound for family in families]
    assert 12_345 in curves.budgets and curves.budgets[-1] == 10**8
    assert compute_bound_curves(curves.family, fixed_grid=True).fano[-1] == 0
    assert len(draw_family(curves.family).items) == 3


def test_every_tab_renders_and_invalid_settings_report_errors():
    page = LowerBoundPage(repetitions=2, budget=100)
    page.view()
    for tab in page.model.param.tab.objects:
        page.model.tab = tab
        assert page.status.error == ""
    assert page.model.simulation.complete
    page.model.param.update(tab="learners", smoothness=3)
    assert "βγ ≤ d" in page.status.error
    page.model.param.update(tab="family", by_hand=True, level=2, bumps=100)
    assert "number of cells" in page.status.error
