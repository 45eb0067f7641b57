"""The active page with the methods for thresholds and for wide tables."""

import numpy as np
import pandas as pd
import pytest
from scipy.special import erfinv

from explorer.models.active import ActiveModel
from explorer.models.rates import RatesModel
from explorer.problems import DISCRIMINATION, Marginal, Problem
from explorer.studies.simulation import learn
from explorer.tables import read_table
from explorer.views.replay import RowBandPlot, RowsPlot
from tests.support.headless import HeadlessPage

THRESHOLD_SETTINGS = ActiveModel.presets["A 75% threshold"] | {"budget": 30, "run_count": 1}


def list_offered(model, setting):
    return set(model.param[setting].get_range().values())


def test_menus_offer_only_methods_that_apply():
    general, model = {"multiscale", "plugin", "certified"}, ActiveModel()
    assert list_offered(model, "method") == set(model.options) == general
    assert list_offered(RatesModel(), "methods") == general | {"passive"}
    model.problem = "discrimination"
    assert list_offered(model, "method") == general | {"threshold"}
    assert set(model.options) == general  # the level 0.5 is the guess rate, so it is never crossed
    model.method = "threshold"
    assert model.level == 0.75 and set(model.options) == general | {"threshold"}
    model.level = 0.2
    assert model.level == 0.55
    model.problem = "islands"
    assert model.method == "multiscale"
    with pytest.raises(ValueError, match="'threshold' does not apply"):
        _ = ActiveModel(method="threshold").run


def test_threshold_preset_shows_the_learners_interval_and_the_true_threshold():
    view = HeadlessPage("active", **THRESHOLD_SETTINGS)
    found = view.model.section.thresholds
    learner = learn(DISCRIMINATION, 30, 0, increasing_in=1, guess_rate=0.5, level=0.75)
    expected = learner.estimate_threshold(found.contexts[:, None])
    for column in "threshold", "lower", "upper":
        assert getattr(found, column) == pytest.approx(expected[column].to_numpy())
    context = 2 * found.contexts - 1
    scale = 0.1 + 0.8 * context**2 * (1 - 0.2 * context) ** 2
    assert found.truth == pytest.approx(scale * erfinv(0.5) / 8**0.5, abs=1e-6)
    assert "95% interval" in view.get_text() and "True: 0.017" in view.get_text()
    assert view.page.status.error == ""


@pytest.mark.parametrize("dimension", [1, 2])
def test_user_problem_that_states_a_direction_gets_a_threshold(dimension):
    marginal = Marginal.uniform(dimension)
    problem = Problem("dose", lambda x: np.tanh(9 * (x[:, 0] - 0.3)), marginal, increasing_in=0)
    view = HeadlessPage("active", problem=problem, method="threshold", budget=30, run_count=1)
    assert view.model.section.thresholds.truth == pytest.approx(0.3)
    assert view.page.status.error == ""


@pytest.fixture(scope="module")
def mixed_table(tmp_path_factory):
    rng, row_count = np.random.default_rng(0), 150
    table = pd.DataFrame(rng.normal(size=(row_count, 8)).round(3)).add_prefix("x")
    label = np.where(table.x0 > 0, "keep", "drop")
    table.insert(0, "id", range(row_count))
    table["day"] = pd.Timestamp("2024-01-01") + pd.to_timedelta(rng.integers(0, 90, row_count), "D")
    table["color"] = rng.choice(["red", "green", None], row_count)
    table["note"] = [" ".join(rng.choice(list("abcdefgh"), 9)) + f" to {word}" for word in label]
    table.loc[::7, "x3"] = np.nan
    table["label"] = np.where(np.arange(row_count) % 50, label, None)
    table.to_csv(path := tmp_path_factory.mktemp("tables") / "mixed.csv", index=False)
    return read_table(path)


def test_wide_table_is_replayed_with_the_mixture(mixed_table):
    settings = {"tab": "table", "source": "upload", "uploaded": mixed_table, "table_budget": 26}
    view = HeadlessPage("active", **settings)
    model, text = view.model, view.get_text()
    assert model.features == list(mixed_table.columns[1:-1]) and view.page.status.error == ""
    assert list_offered(model, "table_method") == {"auto", "mixture"}
    assert all(title in text for title in ["Weights of the mixture", "Held-out error", "in doubt"])

    run = model.replay
    last, rows = run.steps[-1], mixed_table.iloc[run.selection.rows]
    held_out = rows.drop(rows.index[last.pool])
    assert len(rows) == 147 and len(held_out) in range(42, 47)
    assert last.active_error == np.mean(last.learner.predict(held_out) != held_out["label"])
    model.table_round = 1
    assert len(model.pool_map.labeled_points) == len(run.steps[0].rows) < 26
    assert model.pool_map.labeled_points == pytest.approx(run.locate_rows(run.steps[0].rows))
    for plot in RowsPlot(), RowBandPlot():  # the lesson's views of a narrow table
        plot.update(model.table_moment)

    model.param.update(features=["x0", "x1"], table_method="plugin")
    assert list_offered(model, "table_method") == {"auto", "multiscale", "plugin", "mixture"}
    assert not model.replay.is_wide and "The rows" in view.get_text()
    model.features = ["x0", "note"]
    assert model.table_method == "auto" and model.replay.is_wide and view.page.status.error == ""


def test_mistyped_cell_of_wide_table_is_named_by_its_row(tmp_path):
    table = pd.DataFrame(np.random.default_rng(0).random((200, 8))).add_prefix("x").astype(object)
    table.loc[6, "x2"] = "4o.5"
    table.assign(label=["a", "b"] * 100).to_csv(tmp_path / "typo.csv", index=False)
    with pytest.raises(ValueError, match=r"(?is)row 8.*'x2'.*4o\.5"):
        _ = ActiveModel(source="upload", uploaded=read_table(tmp_path / "typo.csv")).replay


def test_table_with_many_classes_and_unnamed_columns_uses_the_mixture():
    table = pd.DataFrame({0: np.random.default_rng(0).random(120), 1: [*"abcdefghijklmno"] * 8})
    model = ActiveModel(source="upload", uploaded=table, table_budget=20)
    assert model.columns.methods == ["mixture"] and len(model.replay.selection.classes) == 15
