"""Methods and problems that are registered after import appear in menus and run there."""

import numpy as np
import pytest

from explorer.active import METHODS, BandEstimate, Method, register_method
from explorer.models.active import ActiveModel
from explorer.problems import (
    PROBLEMS,
    FamilyMember,
    Marginal,
    Problem,
    ProblemFamily,
    register_problem,
)
from explorer.studies.rates import rate_study
from explorer.studies.runner import run_study
from tests.support.commands import run_command
from tests.support.headless import HeadlessPage


class NearestLabel(Method):
    name, title, description = "nearest", "Nearest label", "It copies the <nearest> label."

    def update(self, previous, data):
        def predict(points):
            distances = np.abs(points[:, None] - data.points).sum(axis=2)
            return data.targets[distances.argmin(axis=1)].astype(float), 0.6

        return BandEstimate(self, predict)


def build_ramp(smoothness, noise_exponent, marginal):
    return FamilyMember(
        Problem("ramp", lambda x: x[:, 0] - 0.4, marginal, smoothness, noise_exponent)
    )


@pytest.fixture
def registrations():
    register_method(NearestLabel)
    register_problem(ProblemFamily("ramp", "Ramp", build_ramp))
    register_problem(Problem("line", lambda x: x[:, 0] - 0.3, Marginal.uniform(1)))
    yield
    del METHODS["nearest"], PROBLEMS["ramp"], PROBLEMS["line"]


def test_active_page_runs_registered_method_and_problem(registrations):
    view = HeadlessPage("active", method="nearest", problem="line", budget=30, repeats=2)
    assert view.model.param.method.get_range()["Nearest label"] == "nearest"
    assert {"smoothness", "degree", "holder_factor"} <= view.model.get_hidden_settings()
    assert "It copies the &lt;nearest&gt; label." in view.get_text()
    view.model.tab = "race"
    assert "nearest label" in view.get_text()
    view.model.param.update(tab="table", table_method="nearest", table_budget=20)
    assert view.model.replay.steps[-1].round.labels_used == 20
    assert view.page.status.error == ""


@pytest.mark.parametrize(
    ("page", "settings"),
    [("rates", {"family": "ramp", "budget": 1000}), ("lower_bound", {"budget": 20})],
)
def test_study_pages_run_registered_method(registrations, page, settings):
    view = HeadlessPage(page, tab="learners", methods=["nearest"], repetitions=2, **settings)
    assert "nearest label" in view.get_text()
    assert view.page.status.error == ""


def test_worker_processes_run_registered_method_and_family(registrations):
    study = rate_study(family="ramp", methods=["nearest"], budgets=[20], repetitions=2)
    assert run_study(study, workers=2).finished_runs == run_study(study).finished_runs


def test_study_command_accepts_registered_method(registrations):
    output = run_command("study -m nearest --budgets 20 40 --repetitions 2").stdout
    assert "nearest" in output


def test_model_rejects_unregistered_method():
    with pytest.raises(ValueError, match="nearest"):
        ActiveModel(method="nearest")
