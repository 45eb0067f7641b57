import numpy as np
import pandas as pd
import pytest

from explorer.dictionary import MixtureRegressor
from explorer.models.table_fit import TableFitModel
from explorer.pages.dictionary import DictionaryPage
from explorer.pages.report import build_report
from explorer.studies.dictionary.pair_effects import build_pair_shape
from explorer.studies.dictionary.table_effects import FeatureEffects
from explorer.views import save_figure, table_fit
from explorer.views.export import describe_plots
from explorer.views.pair_effects import PairPlot


@pytest.fixture(scope="module")
def page():
    page = DictionaryPage(tab="table", source="bicycles")
    page.view()
    yield page
    page.close()


def make_grid_table(first, second, **outputs):
    grid = pd.DataFrame({"first": first}).merge(pd.DataFrame({"second": second}), "cross")
    return grid.assign(count=5, **outputs)


def test_example_shows_its_two_true_interactions(page):
    assert not page.scheduler.errors
    strongest, second, *_ = page.model.effects.pairs
    assert (second.first.name, second.second.name) == ("temperature", "humidity")
    assert (strongest.first.labels, strongest.second.name) == (["weekday", "weekend"], "hour")
    hours = np.array(strongest.second.labels, dtype=float)
    weekend_gain = strongest.effects[1] - strongest.effects[0]
    assert weekend_gain[np.abs(hours - 13).argmin()] > 40
    assert weekend_gain[np.abs(hours - 8).argmin()] < -40
    titles = [plot.title for plot in describe_plots(page)]
    assert any(title.startswith("day × hour: ") for title in titles)


def test_weights_list_the_cells_of_each_pair(page):
    fit = page.model.table_fit
    cells = fit.weights().query("feature == 'day × hour'")
    assert cells["effect"].tolist() == fit.estimator.pair_shapes_["day", "hour"]["effect"].tolist()
    assert cells["rows"].sum() == len(fit.dataset.train_indices)


def test_penalty_path_is_additive_and_marks_the_fit_with_products(page):
    steps = page.model.table_path
    assert min(step.test_error for step in steps) > 1.5 * page.model.table_fit.error
    marker = table_fit.PenaltyPlot().showing(steps).product_error.data
    assert (list(marker["x"]), list(marker["y"])) == ([1], [page.model.table_fit.error])


@pytest.mark.parametrize(
    ("settings", "description"),
    [({"max_order": 1}, "With no interactions"), ({"penalty_factor": 2}, "only at the chosen ε")],
)
def test_page_says_why_a_fit_is_additive(page, settings, description):
    assert "added products" in table_fit.render_description(page.model.table_fit)
    model = TableFitModel(source="bicycles", **settings)
    assert description in table_fit.render_description(model.table_fit)
    assert not model.effects.pairs and "second value" not in model.table_fit.weights()


def test_cells_without_rows_have_no_effect_and_do_not_set_the_color_scale():
    dates = pd.to_datetime(["2024-01-20", "2024-01-05", None])
    table = make_grid_table(dates, ["<b>a</b>", "b"], effect=[1, -2, 99, 3, 0, -1.0])
    table.loc[2, "count"] = 0
    pair = build_pair_shape(["$$day$$", "<i>kind"], 0.1, table)
    assert pair.first.labels == ["2024-01-05", "2024-01-20", "(missing)"]
    np.testing.assert_equal(pair.effects, [[np.nan, 3], [1, -2], [0, -1]])
    plot = PairPlot().showing(FeatureEffects([], [], 2, [pair]))
    [description] = describe_plots(plot)
    assert description.color_bars[0].limits == (-3, 3) and list(description.legend) == ["no rows"]
    assert [layer.row_count for layer in description.layers] == [5, 1]
    assert "<i>kind" not in plot.card.caption and "$$" not in plot.figure.xaxis.axis_label


@pytest.mark.parametrize(
    ("last_date", "expected"),
    [("2024-03-01 08:00", "03-01 08:00"), ("2025-01-01 08:00", "25-01-01 08:00")],
)
def test_date_labels_omit_the_year_only_if_it_is_constant(last_date, expected):
    dates = pd.to_datetime(["2024-02-01 09:00", "2024-02-01 10:00", last_date])
    pair = build_pair_shape(["time", "site"], 0.1, make_grid_table(dates, ["a"], effect=1.0))
    assert pair.first.labels[-1] == expected


def test_legend_does_not_claim_that_the_plotted_subset_has_the_unexplained_share(page):
    legend = table_fit.render_shape_legend(page.model.effects)
    assert "All the shapes and pairs together" in legend


@pytest.mark.parametrize(
    ("shape", "description"),
    [((30, 3), "too few rows or features"), ((99, 2), "too few"), ((99, 3), "kept no product")],
)
def test_page_says_whether_products_were_tried(shape, description):
    table = pd.DataFrame(np.random.default_rng(0).normal(size=shape)).add_prefix("x")
    fit = TableFitModel(source="upload", uploaded=table).table_fit
    assert description in table_fit.render_description(fit)


def test_multiclass_pair_shows_the_class_that_it_affects_most():
    table = make_grid_table([0.101, 0.102], [1500, 2e7], a=0.1, b=[1, -1, -1, 1], c=0)
    pair = build_pair_shape(["x", "y"], 0.1, table)
    assert (pair.first.labels, pair.second.labels) == (["0.101", "0.102"], ["1500", "2e+07"])
    assert "for b" in PairPlot().showing(FeatureEffects([], [*"abc"], 2, [pair])).title


def test_saved_figure_of_an_estimator_has_its_pair(tmp_path):
    X = np.random.default_rng(0).uniform(-1, 1, (500, 2))
    estimator = MixtureRegressor().fit(X, np.sign(X).prod(axis=1) + X[:, 0])
    save_figure(estimator, tmp_path / "fit.pdf")
    save_figure(estimator, tmp_path / "fit.csv")
    cells = pd.read_csv(tmp_path / "fit.csv").query("plot.str.startswith('feature 0 × feature 1')")
    expected = estimator.pair_shapes_[0, 1].query("count > 0")["effect"]
    assert sorted(cells["value"].dropna()) == pytest.approx(sorted(expected))


def test_long_categories_with_a_common_prefix_have_distinct_ticks():
    names = ["Treatment group A", "Treatment group B"]
    pair = build_pair_shape(["arm", "dose"], 0.1, make_grid_table(names, [1, 2], effect=1.0))
    plot = PairPlot().showing(FeatureEffects([], [], 2, [pair]))
    assert plot.figure.xaxis[0].formatter.args["labels"] == ["Treatm…group A", "Treatm…group B"]


def test_report_explains_the_code_of_the_interactions_setting(page):
    assert "<td>max_order</td><td>0 (Any that help)</td>" in build_report(page, "Fit", [])
