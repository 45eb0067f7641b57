import numpy as np
import pandas as pd
import pytest

from explorer.models.base import Computed
from explorer.models.scheduler import Job
from explorer.models.table_fit import TableFitModel
from explorer.pages.dictionary import DictionaryPage
from explorer.studies.dictionary.table_fit import fit_dataset, split_indices
from explorer.tables import read_table
from explorer.views import table_fit


@pytest.fixture(scope="module")
def table():
    """y depends on a number, a category, a missing value and a date, but not on `irrelevant`."""
    rng = np.random.default_rng(0)
    dose, irrelevant, incomplete = rng.uniform(-1, 1, (3, 600))
    color, day = rng.choice(["<b>red</b>", "$$x$$"], 600), rng.integers(3652, size=600)
    incomplete[:150] = np.nan
    y = 3 * dose**2 + (color == "$$x$$") + 0.5 * np.isnan(incomplete) + day / 7000
    columns = {
        "<i>dose</i>": dose,
        "irrelevant": irrelevant,
        "incomplete": incomplete,
        "color": color,
    }
    date = pd.Timestamp("2010") + pd.to_timedelta(day, "D")
    return pd.DataFrame(columns | {"date": date, "y": y + rng.normal(0, 0.1, 600)})


def test_the_shapes_recover_a_known_additive_model(table):
    model = TableFitModel(source="upload", uploaded=table, feature="irrelevant")
    irrelevant, dose, *others = model.effects.shapes
    shapes = {shape.name: shape for shape in others}
    assert (irrelevant.name, dose.name) == (
        "irrelevant",
        "<i>dose</i>",
    ) and irrelevant.importance < 0.03
    assert dose.effects[:, 0] == pytest.approx(3 * dose.values**2 - 1, abs=0.3)
    assert shapes["color"].categories == ["$$x$$", "<b>red</b>"]
    assert np.diff(shapes["color"].effects[:, 0]) == pytest.approx(-1, abs=0.1)
    assert shapes["incomplete"].missing_effects - shapes[
        "incomplete"
    ].effects.mean() == pytest.approx(0.5, abs=0.1)
    assert shapes["date"].values[[0, -1]] == pytest.approx([2010, 2020], abs=0.2)
    assert "<i>dose" not in table_fit.ShapePlot(1).showing(model.effects).card.caption
    assert len(table_fit.draw_table_fit(model.table_fit).items[-1].items) == 5

    max_penalty, *_, min_penalty = model.table_path
    assert min_penalty.train_error < model.table_fit.error < 0.15 < max_penalty.test_error


def test_changing_the_table_resets_the_column_settings(table):
    model = TableFitModel(source="iris", target="petal width (cm)", left_out=["target"])
    assert model.dataset.X.shape[1] == 3
    model.upload(table, "trial.csv")
    assert (model.dataset.target, model.left_out) == ("y", [])
    assert "read_table('trial.csv')" in model.generate_code()
    model.param.update(source="wine", target="hue")
    assert model.dataset.target == "hue"
    assert TableFitModel().param.target.objects == [""]


def test_upload_keeps_the_choices_of_the_url_and_of_the_previous_upload(table):
    choices = {
        "target": "color",
        "left_out": ["y"],
        "task": "classes",
        "column_types": "date=identifier",
    }
    model = TableFitModel(source="upload", **choices)
    for filename in "trial.csv", "corrected.csv":
        model.upload(table.copy(), filename)
        assert {
            name: getattr(model, name) for name in choices
        } == choices and model.filename == filename
    assert list(model.dataset.X) == ["<i>dose</i>", "irrelevant", "incomplete"]
    model.upload(table.drop(columns=["color", "date"]), "other.csv")
    assert [getattr(model, name) for name in choices] == ["", ["y"], "auto", ""]


def test_refused_upload_changes_nothing(table):
    model = TableFitModel()
    model.upload(table, "trial.csv")
    model.target = "color"
    with pytest.raises(ValueError, match=r"short\.csv was not loaded.*20 rows"):
        model.upload(table.head(3), "short.csv")
    assert model.table is table and (model.filename, model.target) == ("trial.csv", "color")


def test_predictions_keep_every_row_and_column(table):
    uploaded = table.head(60).assign(row="mine", y=table["y"].mask(table.index == 2))
    model = TableFitModel(source="upload", uploaded=uploaded, target="y", left_out=["color"])
    predictions = model.table_fit.predictions()
    pd.testing.assert_frame_equal(predictions[list(uploaded)], uploaded, check_dtype=False)
    assert predictions["role"][2] == "no target" and predictions["predicted"].notna().all()


def test_lower_penalty_is_more_jagged_and_higher_penalty_is_flatter():
    def compute_total_variation(penalty_factor):
        model.penalty_factor = penalty_factor
        shapes = model.table_fit.estimator.shapes_.values()
        return sum(shape.iloc[:, 1].diff().abs().sum() for shape in shapes)

    model = TableFitModel()
    variations = [compute_total_variation(factor) for factor in (0.01, 0.1, 1, 10, 100)]
    assert (np.diff(variations) < 0).all() and variations[-1] < variations[2] / 4


def test_held_out_rows_play_no_part_in_fitting_or_tuning(table):
    model = TableFitModel(source="upload", uploaded=table.head(200), held_out=0.4)
    fit, altered = model.table_fit, table.head(200)
    assert len(fit.actual) == 80
    altered.loc[fit.dataset.test_indices, "y"] += 100
    model.uploaded = altered
    assert np.array_equal(model.table_fit.predicted, fit.predicted)
    assert model.table_fit.error > 99


def test_seed_holds_out_other_rows():
    first, second = (set(TableFitModel(seed=seed).dataset.test_indices) for seed in (0, 1))
    assert len(first) == len(second) and len(first & second) < len(first) / 2


def test_confusion_matrix_matches_the_held_out_error():
    fit = TableFitModel(source="iris", penalty_factor=100).table_fit
    counts = table_fit.HeldOutPlot().showing(fit).counts.data
    error_count = np.array(counts["text"], dtype=int)[counts["x"] != counts["y"]].sum()
    assert error_count / len(fit.actual) == pytest.approx(fit.error)


@pytest.mark.parametrize("seed", range(3))
def test_split_is_stratified_and_keeps_duplicate_rows_together(seed):
    X = np.random.default_rng(0).random((101, 2))
    y = np.repeat(["common", "rare", "singleton"], [92, 8, 1])
    rows = np.r_[0:101, 0:40]
    train, test = split_indices(X[rows], y[rows], 0.25, seed, stratify=True)
    assert sorted([*train, *test]) == list(range(len(rows)))
    assert set(rows[train]).isdisjoint(rows[test])
    assert pd.Series(y[np.unique(rows[test])]).value_counts().to_dict() == {"common": 23, "rare": 2}


def test_page_limits_the_number_of_rows(table, monkeypatch):
    monkeypatch.setattr("explorer.studies.dictionary.table_fit.MAX_PAGE_ROWS", 100)
    dataset = TableFitModel(source="upload", uploaded=table).dataset
    assert (len(dataset.train_indices), len(dataset.test_indices)) == (100, 100)
    assert "at most 100 random rows" in dataset.notes[-1]


def test_spectra_are_fitted_as_curves(data):
    columns = {"target": "fat", "task": "curves", "left_out": ["water", "protein"]}
    spectra = read_table(data / "tecator.csv")
    page = DictionaryPage(tab="table", source="upload", uploaded=spectra, **columns)
    page.view()
    assert not page.scheduler.errors
    assert page.model.table_fit.error < page.model.table_fit.constant_error / 4


def test_a_cancelled_job_stops_inside_the_cross_validation():
    fits = []

    def tune_penalty(dataset):
        fits.append(fit_dataset(dataset, dataset.make_estimator(seed=0)))

    job = Job(Computed(tune_penalty), (TableFitModel().dataset,), print)
    job.cancelled = True
    job.start()
    job.join()
    assert (fits, job.error, job.finished) == ([], "", True)
