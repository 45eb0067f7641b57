"""A user's problem, learner, method, dictionary and loss on the pages."""

import sys
from functools import partial
from types import ModuleType

import numpy as np
import pytest

from explorer.active import ActiveLearner
from explorer.dictionary import Fourier, Matrix, Stumps, Union
from explorer.models.active import ActiveModel
from explorer.models.rates import RatesModel
from explorer.pages.layout import apply_query
from explorer.problems import Marginal, Problem
from explorer.studies.rates import rate_study
from explorer.studies.runner import run_study
from explorer.studies.simulation import final_risk
from explorer.studies.sweep import sweep_study
from explorer.studies.user_learners import UserLearner
from explorer.user_functions import UserFunctionError
from explorer.views.progress import RiskPlot
from explorer.views.sections import BandPlot
from tests.dictionary.test_user_dictionaries import PseudoHuber
from tests.pages.test_registry_menus import NearestLabel
from tests.support.headless import HeadlessPage


def evaluate_ramp(points):
    return points[:, -1] - 0.3


def make_ramp(dimension=1, name="ramp", **exponents):
    return Problem(name, evaluate_ramp, Marginal.uniform(dimension), **exponents)


class FixedCut:
    """Spends its budget at the center, and predicts +1 above 0.5 on the last axis."""

    def __init__(self, bounds, budget, seed):
        self.dimension, self.remaining = len(bounds), budget

    @property
    def done(self):
        return self.remaining == 0

    def ask(self):
        return np.full((min(self.remaining, 500), self.dimension), 0.5)

    def tell(self, points, labels):
        self.remaining -= len(labels)

    def predict(self, points):
        return points[:, -1] > 0.5


FIXED_CUT_RISK = 0.2**2 / 2  # the integral of |η| from 0.3 to 0.5


@pytest.mark.parametrize("dimension", [1, 2, 3])
def test_active_page_shows_user_problem_in_every_tab(dimension):
    problem = make_ramp(dimension, name="thesis")  # a built-in name must not select its problem
    view = HeadlessPage("active", problem=problem, budget=60, run_count=1, layer="truth")
    section = view.model.section
    assert section.truth == pytest.approx(evaluate_ramp(section.grid.points))
    assert section.signal is None and view.model.run.problem is problem
    hidden = {"smoothness", "noise_exponent", "dimension", "marginal", "drawing"}
    assert hidden.isdisjoint(view.page.list_visible_settings())
    for tab in "terms", "lepski":
        view.model.tab = tab
        assert view.page.status.error == ""


def test_theoretical_slope_is_drawn_only_for_stated_exponents():
    for exponents, point_count in (
        ({"smoothness": 1}, 0),
        ({"smoothness": 1, "noise_exponent": 1}, 2),
    ):
        plot = RiskPlot().showing(ActiveModel(problem=make_ramp(**exponents), budget=300).moment)
        assert [len(source.data["x"]) for source in plot.slopes] == [point_count] * 2
        assert ("theory" in plot.card.caption) == bool(point_count)


def test_user_problem_is_a_choice_of_its_own_model_only():
    first, second = make_ramp(), make_ramp(2)
    model = ActiveModel(problem=first, budget=100)
    assert model.member.problem is first
    model.problem = second
    assert model.member.problem is second
    assert (
        apply_query(model, {"problem": "wave"}) == apply_query(model, {"problem": "own:ramp"}) == []
    )
    assert model.problem is second
    assert "cannot be “own:ramp”" in apply_query(ActiveModel(), {"problem": "own:ramp"})[0]
    with pytest.raises(ValueError, match="Expected a Problem"):
        model.problem = evaluate_ramp


def test_page_names_faulty_eta_and_method():
    class FaultyMethod(NearestLabel):
        def update(self, previous, data):
            return {}["missing"]

    problem = Problem("steep", lambda x: 2 * x[:, 0], Marginal.uniform(1))
    view = HeadlessPage("active", problem=problem, budget=50)
    assert "η (<lambda>, test_user_objects.py" in view.page.status.error
    assert "must lie in [−1, 1]" in view.page.status.error and not view.get_figures()
    view.model.param.update(problem="wave", method=FaultyMethod)
    assert "(FaultyMethod.update, test_user_objects.py" in view.page.status.error


def test_assigning_a_result_raises_and_names_its_parameters():
    model = ActiveModel()
    with pytest.raises(AttributeError, match=r"member is computed.* problem"):
        model.member = make_ramp()
    with pytest.raises(AttributeError, match="member is computed"):
        ActiveModel(member=make_ramp())


def test_generated_code_requires_the_users_objects():
    objects = {"problem": make_ramp(name="x\nraise SystemExit"), "learners": {"cut": FixedCut}}
    model = ActiveModel(budget=40, **objects)
    model.outputs = {"member": [], "learners": []}
    with pytest.raises(NameError, match="problem"):
        exec(model.generate_code(), {})
    exec(model.generate_code(), namespace := dict(objects))
    assert namespace["member"].problem is objects["problem"]
    assert namespace["learners"] == objects["learners"]


def test_all_cores_run_functions_of_a_served_script(monkeypatch):
    monkeypatch.setitem(sys.modules, "bokeh_app_1", script := ModuleType("bokeh_app_1"))
    exec("def eta(points): return points[:, 0] - 0.3", vars(script))
    problem = Problem("served", script.eta, Marginal.uniform(1))
    model = RatesModel(problem=problem, methods=["passive"], budget=1000, repetitions=2)
    expected = model.learning.finished_runs
    model.all_cores = True
    assert model.learning.finished_runs == expected


def test_race_measures_user_learner_and_unregistered_method():
    settings = {"problem": make_ramp(), "budget": 30, "repeats": 2, "run_count": 1}
    view = HeadlessPage("active", learners={"<cut>": FixedCut}, method=NearestLabel, **settings)
    assert "It copies the &lt;nearest&gt; label." in view.get_text()
    view.model.tab = "race"
    risks = view.model.comparison.risks
    assert list(risks) == ["multiscale", "plugin", "certified", "nearest", "<cut>", "passive"]
    assert risks["<cut>"] == pytest.approx(FIXED_CUT_RISK, rel=0.01)
    assert "&lt;cut&gt;" in view.get_text() and view.page.status.error == ""


def test_built_in_learner_has_the_same_risk_as_a_user_learner():
    problem, factory = make_ramp(2), partial(ActiveLearner, method="plugin", positive=1)
    expected = final_risk(problem, "plugin", 200, seed=3)
    assert UserLearner("copy", factory).simulate_risk(problem, 200, 3) == pytest.approx(expected)


@pytest.mark.parametrize(
    ("members", "message"),
    [
        ({"ask": lambda self: np.zeros((11, 2))}, "ask .* 11 points, but only 10 labels"),
        ({"ask": lambda self: []}, "ask .* no points while done is false"),
        ({"ask": lambda self: None}, "ask .* but returned None"),
        ({"ask": lambda self: np.zeros((2, 3))}, r"ask .* but returned shape \(2, 3\)"),
        ({"ask": lambda self: [[0.5, np.nan]]}, "ask .* outside bounds"),
        ({"tell": lambda self, points: None}, "tell .* raised TypeError"),
        ({"done": property(lambda self: self.missing)}, "done .* raised AttributeError"),
        ({"predict": lambda self, points: points}, "predict .* must return shape"),
        ({"predict": lambda self, points: points[:, 0]}, "predict .* labels ±1 or booleans"),
        ({"__init__": lambda self: None}, "the factory .* raised TypeError"),
        ({"__new__": lambda *_: 3}, "the factory .* has no ask, tell, done, predict"),
    ],
)
def test_faulty_learner_is_named(members, message):
    learner = UserLearner("mine", type("Faulty", (FixedCut,), members))
    with pytest.raises(UserFunctionError, match=f"^Learner 'mine': {message}"):
        learner.simulate_risk(make_ramp(2), 10, 0)


def test_learner_that_is_never_done_stops_at_the_budget():
    told = []
    members = {"done": False, "ask": lambda self: [0.5], "tell": lambda self, x, y: told.extend(y)}
    UserLearner("mine", type("Endless", (FixedCut,), members)).simulate_risk(make_ramp(), 25, 0)
    assert len(told) == 25


@pytest.mark.parametrize("learners", [{"plugin": FixedCut}, {"mine": 3}, {1: FixedCut}, [FixedCut]])
def test_invalid_learners_are_rejected_on_assignment(learners):
    with pytest.raises(ValueError, match="learners"):
        ActiveModel(learners=learners)


def test_rate_study_has_theory_only_for_stated_exponents():
    settings = {"learners": {"cut": FixedCut}, "budgets": [50, 100], "repetitions": 2}
    result = run_study(rate_study(problem=make_ramp(2), **settings))
    assert set(result.slopes.verdict) == {"no theory"} and "does not state" in result.note
    assert result.runs.query("curve == 'cut'").risk.tolist() == pytest.approx([0.02] * 4, rel=0.01)
    stated = rate_study(problem=make_ramp(2, smoothness=1, noise_exponent=1), **settings)
    assert stated.exponents == pytest.approx({"passive": 1 / 2, "plugin": 2 / 3, "cut": 2 / 3})
    assert "cut, d = 2" in sweep_study("dimension", **settings).trials
    with pytest.raises(ValueError, match="does not depend on β"):
        sweep_study(family=make_ramp())


@pytest.mark.parametrize(("dimension", "omitted"), [(1, {"sweep"}), (2, {"sweep", "bias"})])
def test_rates_page_studies_user_problem(dimension, omitted):
    problem, settings = make_ramp(dimension), {"budget": 1000, "repetitions": 2, "methods": []}
    view = HeadlessPage("rates", problem=problem, learners={"cut": FixedCut}, **settings)
    assert view.model.learning.curves["mean"].tolist() == pytest.approx([0.02] * 6, rel=0.01)
    assert "</i>cut<" in view.get_text() and "theorem&#x27;s slope</span>" not in view.get_text()
    assert {"smoothness", "noise_exponent", "dimension"} <= view.model.get_hidden_settings()
    tabs = view.model.param.tab
    assert set(tabs.objects) - set(tabs.get_range().values()) == omitted | {"phases"}
    assert view.page.status.error == ""


def test_bias_tab_tests_stated_smoothness_of_user_problem():
    model = RatesModel(problem=make_ramp(smoothness=1), tab="bias")
    assert model.tab == "bias" and "smoothness" in model.get_hidden_settings()
    assert model.bias.biases == pytest.approx(0.5 ** (model.bias.levels + 1.0), rel=0.05)


def test_drawing_in_the_url_sets_eta():
    model = ActiveModel(budget=100)
    assert apply_query(model, {"problem": "drawn", "drawing": "0.75,1; 0.25,-1"}) == []
    truth = BandPlot().showing(model.section).truth.data
    assert truth["y"] == pytest.approx(np.clip(4 * truth["x"] - 2, -1, 1))
    for text in "0,0", "0,0;1,2", "0,0;nan,0", "0,0;1", "0,0;1,exp(0)", "0,0;" * 41, "0" * 10**6:
        assert "The drawing" in apply_query(model, {"drawing": text})[0]
    assert model.drawing == "0.75,1; 0.25,-1"
    model.param.update(drawing="0,1; 1,1", method="certified")  # its Hölder constant is 0
    assert model.run.steps[-1].excess_risk == 0


POINTS = np.linspace(-3, 5, 40)


@pytest.mark.parametrize(
    "settings",
    [
        {"dictionary": lambda x, t: 3 * np.maximum(1 - 8 * abs(x - t), 0), "loss": PseudoHuber()},
        {"dictionary": Matrix(np.random.default_rng(0).uniform(-1, 1, (30, 4))), "loss": "logit"},
        {"dictionary": Union([Stumps(POINTS, 12), Fourier(POINTS, 8)])},
    ],
)
def test_dictionary_page_shows_user_atoms_in_every_tab(settings, monkeypatch):
    monkeypatch.setattr("explorer.studies.dictionary.seed_band.SAMPLE_COUNT", 3)
    view = HeadlessPage("dictionary", **settings)
    assert ("assume |h| ≤ 1" in view.get_text()) == callable(settings["dictionary"])
    for tab in "mixture", "alignment", "bounds":
        view.model.tab = tab
        assert view.get_figures() and view.page.status.error == ""
        assert 'class="bad"' not in view.get_text() and "its Sobolev" not in view.get_text()
