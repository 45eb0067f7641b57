import json

import numpy as np
import pandas as pd
import pytest

from explorer.dictionary import MixtureClassifier, MixtureRegressor
from explorer.models.table_fit import TableFitModel
from explorer.studies.dictionary import table_fit
from explorer.tables import read_features, read_table, set_column_types, write_table
from tests.support.commands import assert_command_fails, run_command


@pytest.fixture
def mixed_table():
    """Write mixed.csv, whose targets depend on a text column and on missing values."""
    rng = np.random.default_rng(0)
    dose, site = rng.random(300), rng.choice(["north", "south", "west"], 300)
    dose[::4] = np.nan
    response = np.nan_to_num(dose, nan=2) + 5 * (site == "north") + rng.normal(0, 0.2, 300)
    grade = np.where(response + rng.normal(size=300) > 3, "high", "low")
    table = pd.DataFrame({"id": range(300), "dose": dose, "site": site})
    table.assign(response=response, grade=grade).to_csv("mixed.csv", index=False)
    return read_table("mixed.csv")


def run_fit(arguments):
    return json.loads(run_command(f"fit {arguments} --json").stdout)


def test_regression_reports_scores_and_importances():
    summary = run_fit("parts.csv -y mass")
    assert (
        " ".join(summary)
        == "task target rows held out rows fitted features penalty importance additive comparison"
    )
    assert summary["held out"]["RMSE"] < 0.25 * summary["held out"]["RMSE of the mean"]
    assert next(iter(summary["importance"])) == "width"


@pytest.mark.parametrize(
    ("target", "score_names"),
    [
        ("response", ["RMSE", "RMSE of the mean"]),
        ("grade", ["error rate", "error rate of the commonest class"]),
    ],
)
def test_command_and_page_report_the_same_held_out_score(mixed_table, target, score_names):
    summary = run_fit(f"mixed.csv -y {target} --holdout 0.3 --seed 3")
    model = TableFitModel(
        source="upload", uploaded=mixed_table, target=target, held_out=0.3, seed=3
    )
    fit = model.table_fit
    scores = dict(zip(score_names, [fit.error, fit.constant_error], strict=True))
    assert summary["held out"] == {"rows": len(fit.actual)} | scores
    assert fit.error < fit.constant_error / 3
    assert summary["rows"] == 300
    assert summary["features"] == list(mixed_table.columns.drop(["id", target]))


def test_final_fit_uses_and_predicts_every_row(mixed_table, monkeypatch):
    monkeypatch.setattr(table_fit, "MAX_PAGE_ROWS", 50)
    assert run_fit("mixed.csv -y response -x dose -x site -o out.csv")["rows fitted"] == 300
    X = mixed_table[["dose", "site"]]
    expected = MixtureRegressor().fit(X, mixed_table.response).predict(X)
    assert read_table("out.csv").prediction.to_numpy() == pytest.approx(expected)


def test_classifier_skips_rows_with_no_feature_value():
    pd.DataFrame({"Width": [1, None, 9]}, index=list("abc")).to_csv("new.csv")
    result = run_command("fit parts.csv -y size -x width --holdout 0 --predict new.csv -o out.csv")
    predictions = read_table("out.csv")
    assert predictions.prediction.fillna("").tolist() == ["small", "", "big"]
    assert list(predictions.columns[-2:]) == ["P(big)", "P(small)"]
    assert "unknown features: 1" in result.stderr and "held out" not in result.stdout


def test_text_feature_is_matched_case_insensitively():
    pd.DataFrame({"size": ["BIG", "small", "huge"]}).to_csv("new.csv", index=False)
    run_command("fit parts.csv -y width -x size --holdout 0 --predict new.csv -o out.csv")
    assert np.allclose(read_table("out.csv").prediction, [7, 2, np.nan], atol=0.6, equal_nan=True)


def test_fractional_class_labels_are_predicted_as_numbers():
    labels = [2.5] * 6 + [10.5] * 6
    pd.DataFrame({"x": range(12), "dose": labels}).to_csv("small.csv", index=False)
    summary = run_fit("small.csv -y dose -o out.parquet")
    assert (summary["classes"], summary["held out"]) == ([2.5, 10.5], "too few rows to score")
    assert pd.read_parquet("out.parquet").prediction.tolist() == labels


def test_density_is_evaluated_on_the_training_table_or_a_new_one():
    run_command("fit parts.csv -x width --holdout 0 -o density.parquet")
    assert read_table("density.parquet").density.median() == pytest.approx(0.1, rel=0.3)

    pd.DataFrame({"width": [5, None]}, index=list("ab")).to_csv("new.csv")
    summary = run_fit("parts.csv -x width --predict new.csv -o out.csv")
    assert " ".join(summary) == "task target rows held out features penalty atoms"
    expected = {"rows": 24, "mean log-density": np.log(0.1)}
    assert summary["held out"] == pytest.approx(expected, abs=0.3)
    log_densities = read_table("out.csv").log_density
    assert np.allclose(log_densities, [np.log(0.1), np.nan], atol=0.5, equal_nan=True)


def make_shop_table(row_count=240):
    """Return a table with a column of each type, in which `sales` rises by 1 a day."""
    rng = np.random.default_rng(0)
    columns = {
        "Sample No": np.sort(rng.choice(9000, row_count, replace=False)),
        "lot": [f"{number:06}" for number in rng.choice(10**6, row_count, replace=False)],
        "trial": rng.choice(["1.10", "2E3"], row_count),
        "sold": pd.date_range("2024-01-01", periods=row_count).strftime("%d/%m/%Y"),
        "rooms": rng.choice(["1", "2", "3", "5+"], row_count),
        "region": rng.choice(["NA", "EU", "eu ", "none"], row_count),
        "price": rng.choice(["1.50", "2.25", ""], row_count),
    }
    sales = np.arange(row_count) + 50 * (columns["rooms"] == "5+") + rng.normal(size=row_count)
    table = pd.DataFrame(columns | {"sales": [f"{value:.1f} kg" for value in sales]})
    table.loc[5, "sales"] = ""
    return table


@pytest.mark.parametrize("suffix", [".csv", ".xlsx", ".parquet"])
def test_mixed_table_is_fitted_and_returned_unchanged(suffix):
    table = make_shop_table()
    write_table(table, f"shop{suffix}")
    summary = run_fit(f"shop{suffix} -y sales -o out.csv")
    assert summary["features"] == ["trial", "sold", "rooms", "region", "price"]
    assert summary["held out"]["RMSE"] < 4
    output = pd.read_csv("out.csv", dtype=str, keep_default_na=False)
    output["sales"] = output["sales"].str.removeprefix("'")  # "-1 kg" is escaped
    assert output.pop("prediction").astype(float)[5] == pytest.approx(
        5 + 50 * (table.rooms[5] == "5+"), abs=5
    )
    assert output.map(str.strip).equals(table.astype(str).map(str.strip))


def assert_same_predictions(path, target, estimator):
    run_command(f"fit {path} -y {target} --holdout 0 -o out.parquet")
    table, model = read_table(path), TableFitModel()
    model.upload(table, str(path))
    model.target = target
    command_output = pd.read_parquet("out.parquet")
    pd.testing.assert_frame_equal(model.final_predictions, command_output, check_dtype=False)
    X, y = read_features(table, target), table[target]
    expected = estimator.fit(X[y.notna()], y.dropna()).predict(X)
    assert command_output["prediction"].tolist() == expected.tolist()


def test_page_command_and_python_predict_the_same(mixed_table):
    assert_same_predictions("mixed.csv", "response", MixtureRegressor())


@pytest.mark.parametrize(
    ("name", "target", "estimator"),
    [("penguins", "species", MixtureClassifier()), ("penguins", "body_mass_g", MixtureRegressor())],
)
def test_page_command_and_python_predict_the_same_on_public_data(data, name, target, estimator):
    assert_same_predictions(data / f"{name}.csv", target, estimator)


def test_gross_outlier_is_reported_with_its_row_in_the_file(mixed_table):
    mixed_table.loc[[3, 10], "response"] = np.nan, 1e9
    write_table(mixed_table, "typo.csv")
    result = run_command("fit typo.csv -y response --holdout 0")
    assert "gross outlier in 'response': row 12." in result.stderr


def test_held_out_outlier_is_reported_without_a_second_fit(mixed_table):
    row = table_fit.select_dataset(mixed_table, "response").split(0.2, seed=0).test_indices[0]
    mixed_table.loc[row, "response"] = -99999
    write_table(mixed_table, "typo.csv")
    result = run_command("fit typo.csv -y response --no-baselines")
    assert f"dominated by a gross outlier in 'response': row {row + 2}." in result.stderr
    assert "rows fitted: 2" in result.stdout


def test_density_hold_out_divides_a_point_mass():
    values = np.r_[np.zeros(120), np.random.default_rng(0).normal(450, 60, 80)]
    pd.DataFrame({"x": values}).to_csv("t.csv", index=False)
    assert run_fit("t.csv")["held out"]["rows"] == 40


def test_type_option_applies_to_both_tables():
    table = make_shop_table(40)
    table.to_csv("shop.csv", index=False)
    table[["sold", "price"]].head(3).to_csv("new.csv", index=False)
    arguments = "shop.csv -y sales -x sold -x price --holdout 0 --predict new.csv -o out.csv"
    assert_command_fails(f"fit {arguments}", 1, "date-dmy")
    run_fit(f"{arguments} --type sold=date-dmy --type sales=number")
    assert read_table("out.csv")["prediction"].notna().all()


def test_case_variants_are_one_category_unless_the_type_is_set():
    table = pd.DataFrame(
        {"site": ["north", "North ", "north", "south"], "gene": ["AA", "Aa", "aa", "aa"]}
    )
    X = read_features(table)
    assert X.to_dict("list") == {"site": ["north"] * 3 + ["south"], "gene": table["gene"].tolist()}
    assert "'North' counts as 'north'" in X.attrs["notes"][0]
    assert read_features(set_column_types(table, {"site": "category"}))["site"].nunique() == 3


def test_prediction_table_in_another_unit_is_rejected():
    pd.DataFrame({"mass": ["1 kg", "2 kg", "3 kg"], "y": [1, 2, 3]}).to_csv("t.csv", index=False)
    pd.DataFrame({"mass": ["900 g"], "n": 1}).to_csv("new.csv", index=False)
    assert_command_fails(
        "fit t.csv -y y --predict new.csv -o out.csv", 1, "in g, but was fitted in kg"
    )


@pytest.mark.parametrize("level_count", [3, 1000])
def test_copies_with_other_identifiers_stay_in_one_split(level_count):
    rows = np.random.default_rng(0).integers(level_count, size=(100, 6))
    table = pd.DataFrame(np.tile(rows, (4, 1)), columns=[*"abcdey"]).assign(id=range(400))
    dataset = table_fit.select_dataset(table, "y").split(0.25, seed=0)
    assert set(dataset.train_indices % 100).isdisjoint(dataset.test_indices % 100)


@pytest.mark.parametrize(
    ("command_line", "exit_code", "message"),
    [
        ("fit none.csv", 2, "does not exist"),
        ("fit parts.csv -y mas", 1, "no column 'mas'"),
        ("fit parts.csv -y size -x size", 1, "both a feature and the target"),
        ("fit parts.csv -y size --predict parts.csv", 2, "requires --output"),
        ("fit parts.csv -y size --type mass", 2, "must be NAME=TYPE"),
        ("fit parts.csv", 1, "one or two columns"),
        ("fit parts.csv -x width --max-order 2", 2, "needs a --target"),
        ("fit parts.csv -y size --task regression", 1, "row 2, column 'size'"),
        ("fit parts.csv -y size -o parts.csv", 1, "also an input"),
        ("fit parts.csv -y size -o out.doc", 1, "must end in"),
    ],
)
def test_invalid_input_is_reported_and_modifies_no_file(command_line, exit_code, message):
    assert_command_fails(command_line, exit_code, message)


def test_strongest_pair_is_listed_unless_max_order_is_1():
    table = pd.DataFrame(np.random.default_rng(0).uniform(-1, 1, (400, 3)), columns=[*"abc"])
    table.assign(y=table["a"] * table["c"] + table["a"]).to_csv("product.csv", index=False)
    summary = run_fit("product.csv -y y --holdout 0")
    name, share = next(iter(summary["share of variance by pair"].items()))
    assert (name, summary["additive"]) == ("a × c", False)
    assert share == pytest.approx((1 / 9) / (1 / 9 + 1 / 3), abs=0.1)
    summary = run_fit("product.csv -y y --holdout 0 --max-order 1")
    assert summary["additive"] and "share of variance by pair" not in summary
