import re
from html import unescape

import numpy as np
import pytest

from explorer.models.lower_bound import LowerBoundModel
from explorer.pages.layout import apply_query
from explorer.pages.report import build_report
from explorer.problems import Marginal
from explorer.theory import ConditionCheck, CustomFamily, LowerBoundFamily
from explorer.views.constructions import serialize_sweep
from explorer.views.hypercube import CheckPlot
from explorer.views.member_windows import OverviewMap, WitnessMap, WitnessProfile
from tests.support.headless import HeadlessPage

BUMP_COUNT = 9


def make_tents(budget, dimension=1, height=None, power=1, **options):
    """Return 9 bumps along x₁, whose height follows the budget."""
    height = height or 0.3 / np.sqrt(budget)

    def eta(points, signs):
        cells = np.minimum(BUMP_COUNT * points[:, 0], BUMP_COUNT - 1).astype(int)
        profile = 1 - 2 * np.abs(BUMP_COUNT * points[:, 0] - cells - 0.5)
        return height * signs[cells] * profile**power

    return CustomFamily(eta, Marginal.uniform(dimension), BUMP_COUNT, budget, **options)


def make_family(budget, dimension):
    return make_tents(budget, dimension)


@pytest.mark.parametrize("dimension", [1, 3])
def test_every_tab_shows_only_the_users_family(dimension, monkeypatch):
    def fail(*arguments):
        raise AssertionError("The built-in family was built.")

    monkeypatch.setattr(LowerBoundFamily, "__post_init__", fail)
    settings = {"dimension": dimension, "budget": 100, "repetitions": 2}
    page = HeadlessPage("lower_bound", family=make_family, **settings)
    tabs, visible = list(page.model.param.tab.objects), set()
    assert tabs == ["family", "checklist", "code", "rate", "learners"]
    for tab in tabs:
        page.model.tab = tab
        assert page.page.status.error == "" and page.get_figures()
        assert not re.search("A₀|annul|moat|Theorem 2|theorem's", page.get_text())
        visible.update(page.page.list_visible_settings())
    assert visible == {"construction", "tab", "word", "flipped", "focus", "seed", "methods"} | {
        *settings
    }
    assert {family.bump_count for family in page.model.simulation.families.values()} == {9}
    assert page.model.rate.sweep.growing_constants == ["Low noise"]
    assert serialize_sweep(page.model.rate).splitlines()[1].split(",")[1] == "9"


def test_report_code_rebuilds_the_users_family():
    page = HeadlessPage("lower_bound", family=make_family, dimension=1)
    html = build_report(page.page, "Lower bound", page.body)
    code = unescape(re.findall("<pre>(.*?)</pre>", html, re.DOTALL)[-1])
    with pytest.raises(NameError, match="construction"):
        exec(code, {})
    exec(code, namespace := {"construction": make_family})
    assert namespace["model"].family.assouad_bound == page.model.family.assouad_bound


def test_overview_is_eta_and_a_click_flips_that_bump():
    model = LowerBoundModel(family=make_family, budget=900, word=0)
    model.flip(model.overview.find_bump_index(0.5, 0.3) + 1)
    assert model.flipped == "5" and model.slice.find_bump_index(1.5) == -1
    image = OverviewMap().showing(model.overview).image.source.data["image"][0]
    x = (np.arange(image.shape[1]) + 0.5) / image.shape[1]
    assert ((image[0] < 0) <= (np.abs(x - 0.5) < 1 / 18)).all() and image.min() < -100
    assert model.overview.eta_image.max() == pytest.approx(0.01, rel=0.02)


def test_holder_failure_is_drawn_at_its_pair_of_points():
    model = LowerBoundModel(family=make_tents(100, 2, power=0))
    drawn = WitnessMap("Hölder").showing(model.witnesses).points.data
    cells = np.floor(BUMP_COUNT * drawn["x"])
    assert abs(cells[0] - cells[1]) == 1  # on both sides of a jump
    profile = WitnessProfile("Hölder").showing(model.witnesses)
    (_, x), (_, y) = profile.points.data["x"], profile.points.data["y"]
    band = profile.allowed.data
    assert not np.interp(x, band["x"], band["y1"]) <= y <= np.interp(x, band["x"], band["y2"])


def test_noise_and_fano_failures_are_drawn_at_their_threshold_and_label():
    model = LowerBoundModel(family=make_tents(10**5, height=0.05, noise_bound=2))
    assert list(model.witnesses) == ["Low noise", "Fano"]
    check = model.checks["Low noise"]
    (threshold,) = CheckPlot("Low noise", check.axes).showing(model.checks).threshold.data["x"]
    assert min(threshold / 0.05, 1) > 2 * threshold
    assert WitnessProfile("Low noise").showing(model.witnesses).band.data["y1"] == [threshold]
    label = WitnessProfile("Fano").showing(model.witnesses)
    assert abs(label.points.data["y"][0]) == pytest.approx(0.05, rel=0.01)
    assert np.abs(label.curve.data["y"] - label.flipped.data["y"]).max() == pytest.approx(0.1, 0.02)


def test_fixed_family_hides_the_class_controls_and_escapes_its_checks():
    def check_markup(family):
        return ConditionCheck("", "<i>q", 2, "≤", 1, "<i>c $x", requirement="<i>r $y$")

    family = make_tents(100, conditions={"<i>n": check_markup})
    page = HeadlessPage("lower_bound", family=family)
    assert not {"budget", "dimension", "smoothness"} & set(page.page.list_visible_settings())
    assert "rate" not in page.model.param.tab.objects
    for tab in "family", "checklist":
        page.model.tab = tab
        assert "&lt;i&gt;n" in page.get_text() and "<i>" not in page.get_text()
        assert page.page.status.error == ""


def raise_error(budget):
    return 1 / 0


def return_none(budget):
    pass


def ignore_budget(budget):
    return make_tents(7)


def make_undefined_family(budget):
    def undefined_eta(points, signs):
        return np.full(len(points), np.nan)

    return CustomFamily(undefined_eta, Marginal.uniform(1), 8, budget)


@pytest.mark.parametrize(
    ("function", "pattern"),
    [
        (raise_error, "raise_error.*ZeroDivisionError"),
        (return_none, "return_none.*must return a CustomFamily"),
        (ignore_budget, "ignore_budget.*budget=7"),
        (make_undefined_family, "undefined_eta.*nan"),
    ],
)
def test_error_names_the_function_on_every_tab(function, pattern):
    page = HeadlessPage("lower_bound", family=function)
    for tab in "family", "checklist", "rate", "learners":
        page.model.tab = tab
        assert re.search(pattern, page.page.status.error) and page.get_figures() == []


def test_family_cannot_come_from_text():
    model = LowerBoundModel()
    for query in {"construction": "os:getcwd"}, {"construction": "own:f"}, {"family": "print"}:
        assert apply_query(model, query) and model.construction == "thesis"
    for value in "os:getcwd", 3, object(), lambda a, b, c, d, e: None:
        with pytest.raises(ValueError, match=r"family|construction"):
            LowerBoundModel(family=value)


def test_passive_bound_is_not_held_against_active_learners():
    settings = {"dimension": 1, "budget": 100, "repetitions": 2, "tab": "learners"}
    page = HeadlessPage("lower_bound", construction="audibert_tsybakov", **settings)
    assert page.model.simulation.unbounded_curves == {"plugin"}
    assert "does not cover" in page.get_text() and page.page.status.error == ""


def test_comparison_shows_which_sampling_each_construction_resists():
    page = HeadlessPage("lower_bound", tab="comparison", dimension=1)
    for name, rate in page.model.comparison.items():
        growth = {key: values[-1] / values[0] for key, values in rate.signal_ratios.items()}
        assert growth[rate.sweep.families[0].sampling] == pytest.approx(1, abs=0.1), name
        assert growth["active"] > 10 * growth["passive"]
    page.model.noise_exponent = 2
    assert "needs βγ ≤ d" in page.get_text() and page.page.status.error == ""
