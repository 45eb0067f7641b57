import io
import json

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LogisticRegression

from explorer.active import PoolLearner
from tests.support.commands import assert_command_fails, run_command
from tests.support.mixed_table import make_ticket_table


def read_output(command_line):
    return pd.read_csv(io.StringIO(run_command(command_line).stdout))


@pytest.fixture
def tickets():
    table, labels = make_ticket_table()
    table.to_csv("tickets.csv", index=False)
    return table, labels


def test_mixed_table_goes_from_start_to_predictions(tickets):
    table, labels = tickets
    notes = run_command(
        "start run.json --table tickets.csv --labels billing,hardware --budget 80 --name 'Q1 mail'"
    ).stderr
    assert "'ticket id'" in notes and "by 29 columns" in notes
    assert json.loads(run_command("status run.json --json").stdout)["estimated error"] is None
    for _ in range(4):
        batch = read_output("ask run.json -n 20")
        source = table.iloc[batch.row - 2].reset_index(drop=True)
        assert batch[table.columns].equals(source) and source.isna().any(axis=None)
        filled = batch.assign(label=labels[batch.row - 2])[::-1]
        run_command("tell run.json -", stdin=filled.to_csv(index=False, sep=";", decimal=","))
    summary = json.loads(run_command("status run.json --json -o out.csv").stdout)
    predicted = pd.read_csv("out.csv")
    error = np.mean(predicted.prediction != labels)
    assert predicted[table.columns].equals(table) and predicted.label.count() == 80
    assert summary["lower"] <= error <= summary["upper"] < 0.3
    assert summary["name"] == "Q1 mail" and not any("risk" in key for key in summary)
    assert not predicted.in_doubt[table.isna().any(axis=1)].all()

    renamed = table.drop(columns="ticket id").rename(columns=str.upper).iloc[:50, ::-1]
    renamed.to_csv("new.csv", index=False)
    new = read_output("status run.json --predict new.csv")
    assert np.allclose(new["P(hardware)"], predicted["P(hardware)"][:50], atol=1e-5)
    assert len(json.loads(run_command("status run.json --history --json").stdout)) == 80


def test_batch_with_a_separately_sorted_column_is_refused(tickets):
    run_command("start run.json --table tickets.csv")
    batch = read_output("ask run.json -n 6").assign(label="yes")
    batch.assign(amount=batch.amount[::-1].to_numpy()).to_csv("batch.csv", index=False)
    assert_command_fails("tell run.json batch.csv", 1, "sorted without the others")
    for _ in range(2):  # an untouched batch may be replaced
        run_command("ask run.json -n 6 -o next.xlsx")


def test_table_of_text_alone_takes_a_hundred_outcomes(tickets):
    tickets[0][["message"]].to_csv("text.csv", index=False)
    outcomes = "\n".join(f"team {number}, north" for number in range(100))
    run_command(f"start run.json --table text.csv --labels '{outcomes}'")
    batch = read_output("ask run.json -n 3").assign(label=["Team 99, north", "team 7, north", ""])
    run_command("tell run.json -", stdin=batch.to_csv(index=False))
    assert_command_fails("tell run.json -a 3 'team 42 north'", 1, "closest are 'team 42, north'")
    run_command("status run.json -o out.csv")
    assert np.allclose(pd.read_csv("out.csv").filter(regex=r"^P\(").sum(axis=1), 1)


@pytest.mark.parametrize(
    ("options", "method", "row_count"),
    [
        ("-x a -x b", "multiscale", 29),
        ("-x a -x gaps", "mixture", 30),
        ("-x a -x gaps --method multiscale", "multiscale", 24),
        ("-x a -x kind", "mixture", 30),
        ("-x a -x lot --type lot=category", "mixture", 30),
        ("--method multiscale", "multiscale", 24),
    ],
)
def test_columns_select_the_method(options, method, row_count):
    rng = np.random.default_rng(0)
    table = pd.DataFrame(rng.random((30, 3)), columns=["a", "b", "gaps"])
    table.loc[4:9, "gaps"] = table.loc[4, "b"] = None
    table.assign(kind=["x", "y"] * 15, lot=[1, 2, 3] * 10).to_csv("small.csv", index=False)
    run_command(f"start run.json --table small.csv {options}")
    learner = PoolLearner.load("run.json")
    assert (learner.settings.method, learner.row_count) == (method, row_count)


def test_pool_saved_from_python_runs_unless_it_has_an_estimator(tickets):
    PoolLearner(tickets[0], budget=9, classes=["a", "b"]).save("plain.json")
    batch = read_output("ask plain.json -n 4").assign(label=[*"abab"])
    run_command("tell plain.json -", stdin=batch.to_csv(index=False))
    run_command("status plain.json -o out.csv")
    assert pd.read_csv("out.csv").message.equals(tickets[0].message)
    PoolLearner(np.eye(9), budget=9, estimator=LogisticRegression()).save("own.json")
    assert_command_fails("ask own.json", 1, "PoolLearner.load(path, estimator=...)")
