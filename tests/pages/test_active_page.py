"""Headless tests of the active-learning page."""

from pkgutil import resolve_name

import numpy as np
import pandas as pd
import pytest

from explorer.models.active import ActiveModel
from explorer.pages.notebook import explore
from explorer.pages.report import build_report, iterate_report_parts
from explorer.problems import BENCHMARKS
from explorer.studies.active.runs import MethodComparison
from explorer.studies.simulation import final_risk, learn
from explorer.tables import read_table
from explorer.views.comparisons import render_comparison_table
from explorer.views.jupyter import DRAWINGS
from explorer.views.narration import figures, narrate
from explorer.views.progress import RiskPlot
from explorer.views.run_summary import RunSummary
from explorer.views.sections import BandPlot
from tests.support.headless import HeadlessPage


def make_table(**changes):
    x, y = np.random.default_rng(0).random((2, 200))
    return pd.DataFrame({"a": x, "b": y, "label": np.where(x > y, "yes", "no")} | changes)


def open_table(table, **settings):
    return ActiveModel(source="upload", uploaded=table, table_budget=20, **settings)


@pytest.mark.parametrize("settings", [{}, {"dimension": 2, "budget": 100_000}])
def test_active_set_shrinks_in_at_least_three_rounds(settings):
    steps = ActiveModel(**settings).run.steps
    assert (np.diff([step.round.estimate.active_mass for step in steps]) < 0).sum() >= 3


def test_page_text_matches_settings():
    view = HeadlessPage("active", budget=1000, run_count=2)
    assert "2 of 2 runs" in view.get_text() and "pointwise" not in view.get_text()
    for settings, sentence in [
        ({"constants": "printed"}, "exceeds |η| and settles nothing"),
        ({"method": "multiscale", "budget": 100}, "<b>The pointwise band</b>"),
        ({"dimension": 2}, "Pointwise band along x₂"),
        (ActiveModel.presets["A false Hölder bound"], "certificate is withdrawn"),
        ({"holder_factor": 1.2, "tolerance": 0.1}, "is at most ε = 0.1"),
        ({"tab": "terms"}, "<math"),
    ]:
        view.model.param.update(settings)
        assert sentence in view.get_text()
    assert view.page.status.error == ""


def test_headlines_summarize_ensemble_at_selected_round():
    model = ActiveModel(problem="crossings", budget=2000, run_count=3, round=3, seed=5)
    problem, node_count = model.run.problem, model.run.node_count
    rounds = [learn(problem, 2000, seed, **model.options["plugin"]).rounds[2] for seed in (5, 6, 7)]
    active = [
        problem.excess_risk(lambda x, fit=each.estimate: fit.probability(x) >= 0.5, 0.5, node_count)
        for each in rounds
    ]
    passive = [
        final_risk(problem, "passive", rounds[0].labels_used, seed, node_count=node_count)
        for seed in (5, 6, 7)
    ]
    *_, gain, band = figures(model.moment, model.ensemble)
    assert float(gain.value[:-1]) == pytest.approx(np.mean(passive) / np.mean(active), rel=0.05)
    assert band.value == "3 of 3 runs"


def test_summary_omits_ensemble_of_earlier_settings():
    model, summary = ActiveModel(budget=300, run_count=2), RunSummary(200)
    summary.ensemble = model.ensemble
    assert len(summary.showing(model.moment).plot.bands[0].data["x"]) == len(model.run.steps)
    model.seed = 1
    assert len(summary.showing(model.moment).plot.bands[0].data["x"]) == 0
    assert summary.make_headlines(model.moment)[-1].value == "1 of 1 run"


def test_band_does_not_count_as_held_if_it_misses_outside_active_set():
    model = ActiveModel(**ActiveModel.presets["No adaptive band can hold"], run_count=3)
    missed_points = np.array(BandPlot().showing(model.section).misses.data["x"])[:, None]
    assert len(missed_points) and not model.run.steps[-2].round.estimate.active(missed_points).any()
    assert model.run.steps[-1].coverage < 1
    assert figures(model.moment, model.ensemble)[-1].value == "0 of 3 runs"


@pytest.mark.parametrize("method", ["plugin", "multiscale"])
def test_plotted_stopping_risk_first_crosses_tolerance_at_last_round(method):
    model = ActiveModel(method=method, tolerance=0.03)
    *earlier, last = RiskPlot().showing(model.moment).stopping_risk.data["y"]
    assert last <= 0.03 and not any(risk <= 0.03 for risk in earlier)
    assert "could still hide" in narrate(model.moment)


def test_allocation_reaches_learner():
    def compute_mean_margin(allocation):
        run = ActiveModel(allocation=allocation, budget=3000).run
        return np.mean(abs(run.problem.eta(run.steps[-1].round.points)))

    assert compute_mean_margin("weighted") < 0.7 * compute_mean_margin("uniform")


def test_slice_axes_stay_valid_when_dimension_or_other_axis_changes():
    model = ActiveModel(dimension=4, across=3)
    for dimension in 1, 3:
        model.dimension = dimension
    assert model.grid.axes == (0, 2) and list(model.param.across.get_range().values()) == [1, 2, 3]
    for name, axis, expected in ("across", 3, (2, 0)), ("up", 3, (0, 2)), ("up", 1, (1, 0)):
        setattr(model, name, axis)
        assert model.grid.axes == expected


def test_worst_round_coverage_is_minimum_over_runs():
    risks = {"plugin": np.ones((2, 1)), "passive": np.ones((2, 1))}
    comparison = MethodComparison(np.array([50]), risks, {"plugin": np.array([[1], [0.4]])})
    assert "<td>1 of 2 runs</td><td>40%</td>" in render_comparison_table(comparison)


def test_plotted_band_equals_learner_band():
    model = ActiveModel(problem="crossings", budget=600)
    learner = learn(BENCHMARKS["crossings"], 600, model.seed, **model.options["plugin"])
    band = BandPlot().showing(model.section).band.data
    lower, upper = learner.band(band["x"])
    assert np.allclose([band["y1"], band["y2"]], [2 * lower - 1, 2 * upper - 1])


def test_comparison_and_lepski_tabs_render():
    view = HeadlessPage("active", tab="race", budget=60, repeats=2)
    assert all(np.isfinite(risks).all() for risks in view.model.comparison.risks.values())
    assert all(
        name in view.get_text() for name in ["plug-in", "multiscale", "certified", "passive"]
    )
    view.model.tab = "lepski"
    assert (len(view.get_figures()), view.page.status.error) == (2, "")


def test_invalid_table_reports_its_cause():
    view = HeadlessPage(
        "active", tab="table", table_budget=30, source="upload", uploaded=make_table()
    )
    assert "in 2 classes" in view.get_text()
    for invalid_table, cause in (make_table(label="yes"), "class"), (make_table(b=1.0), "'b'"):
        view.model.upload(invalid_table, "bad.csv")
        view.model.features = ["a", "b"]
        assert cause in view.page.status.error


def test_mistyped_cell_is_named(tmp_path):
    table = make_table().astype({"b": object})
    table.loc[6, "b"] = "4o.5"
    table.to_csv(tmp_path / "typo.csv", index=False)
    with pytest.raises(ValueError, match=r"(?is)row 8.*'b'.*4o\.5"):
        _ = open_table(read_table(tmp_path / "typo.csv")).replay


def test_default_features_include_categories_and_dates_but_no_row_numbers():
    rng, table = np.random.default_rng(1), make_table()
    table.insert(0, "sample", range(1, 201))
    table.insert(1, "children", rng.choice(["1", "2", "3", "4", "5+"], 200))
    table.insert(
        2, "day", pd.Timestamp("2020-01-01") + pd.to_timedelta(rng.integers(0, 50, 200), "D")
    )
    table.loc[::10, "a"] = np.nan
    selection = open_table(table).replay.selection
    assert selection.features == ("children", "day", "a", "b") and len(selection.y) == 200


def test_duplicate_rows_do_not_straddle_holdout():
    table = pd.concat([make_table()] * 3, ignore_index=True)
    pool = open_table(table).replay.steps[0].learner.features
    assert np.unique(pool, axis=0, return_counts=True)[1].tolist() == [3] * 140


def test_probabilities_of_three_classes_sum_to_one():
    table_round = ActiveModel(source="iris", table_budget=30).table_moment
    points = table_round.run.units.to_cube(table_round.run.selection.X)
    probabilities = table_round.step.round.estimate.probability(points)
    assert np.allclose(probabilities.sum(axis=1), 1)
    assert np.allclose(table_round.probability, probabilities.max(axis=1))


def test_column_names_and_labels_are_escaped_in_page_and_report():
    table = make_table(label=["<img src=x>", "</script><i>"] * 100).rename(
        columns={"a": "</script><u>"}
    )
    view = HeadlessPage("active", tab="table", table_budget=20, source="upload", uploaded=table)
    assert "&lt;img src=x&gt;" in view.get_text()
    body = build_report(view.page, "Title", view.body).partition("</head>\n<body>")[2]
    assert not any(text in body for text in ["<img src=x>", "</script><i>", "</script><u>"])


def test_explore_updates_plot_when_model_changes():
    model, plot = ActiveModel(), BandPlot()
    explore(model, ["round"], section=plot, moment=narrate)
    assert model.param.round.softbounds == (1, len(model.run.steps))
    last_round_band = plot.band.data["y1"]
    model.round = 1
    assert not np.array_equal(plot.band.data["y1"], last_round_band)
    with pytest.raises(ValueError, match="no 'rounds'"):
        explore(model, ["rounds"])


@pytest.mark.parametrize("problem", ["crossings", "ball"])
def test_problems_runs_learners_and_results_have_notebook_views(problem):
    run = ActiveModel(problem=problem, budget=200).run
    learner = learn(run.problem, 200, 0, method="plugin")
    for value in run.problem, run, learner, learner.result:
        class_paths = (f"{base.__module__}.{base.__name__}" for base in type(value).__mro__)
        make_view = resolve_name(DRAWINGS[next(path for path in class_paths if path in DRAWINGS)])
        assert not all(isinstance(part, str) for part in iterate_report_parts(make_view(value)))


def test_notebook_view_paths_resolve():
    for class_path, view_path in DRAWINGS.items():
        assert resolve_name(class_path).__module__ == class_path.rpartition(".")[0]
        assert callable(resolve_name(view_path))
