import io
import json

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner

from explorer.active import METHODS
from explorer.cli import main
from explorer.tables import read_table
from tests.support.commands import assert_command_fails, run_command

START = "start run.json -v heat 20 80 -v dose -1 1 --labels fail,pass --budget 30"


def label_batch(batch):
    table = pd.read_csv(io.StringIO(batch))
    return table.assign(label=np.where(table.heat > 50, "pass", "fail")).to_csv(index=False)


def test_ask_and_tell_run_until_the_budget_is_spent():
    run_command(START)
    for _ in range(3):
        batch = run_command("ask run.json -n 10").stdout
        assert run_command("ask run.json -n 10").stdout == batch  # a retry returns the same batch
        run_command("tell run.json -", stdin=label_batch(batch))
    assert "Recorded 0 labels" in run_command("tell run.json -", stdin=label_batch(batch)).stderr
    stopped = run_command("ask run.json", code=3)
    assert (stopped.stdout, "budget is spent" in stopped.stderr) == ("", True)
    summary = json.loads(run_command("status run.json --json -o map.xlsx").stdout)
    assert (summary["labels"], summary["waiting"]) == (30, 0)
    table = read_table("map.xlsx")
    assert np.mean((table.prediction == "pass") == (table.heat > 50)) > 0.9
    assert len(json.loads(run_command("ask run.json --extend 2 --json").stdout)) == 2


def test_single_answers_skips_undo_and_correction():
    run_command(START)
    run_command("ask run.json -n 2")
    fresh = json.loads(run_command("ask run.json -n 2 --fresh --json").stdout)
    assert [trial["trial"] for trial in fresh] == [3, 4]
    run_command("tell run.json -a 1 PASS -a 2 skip -a 3 fail -a 4 fail")
    assert "'fail' for trial 4" in run_command("tell run.json --undo").stderr
    run_command("tell run.json -a 4 pass -a 1 fail", code=1)
    run_command("tell run.json --correct -a 1 fail")
    history = pd.read_csv(io.StringIO(run_command("status run.json --history").stdout))
    assert history.label.tolist() == ["fail", "skip", "fail"]
    as_json = json.loads(run_command("status run.json --history --json").stdout)
    assert as_json == history.to_dict("records")
    predicted = run_command("status run.json --predict - --json", stdin="heat,dose\n30,0\n40,\n")
    assert [row["prediction"] for row in json.loads(predicted.stdout)] == ["fail", None]


def test_earlier_data_spends_no_budget():
    run_command("start run.json -v width 0 10 --labels small,big --budget 5")
    report = run_command("tell run.json parts.csv --earlier --column size").stderr
    assert "Recorded 120 labels" in report and "0 of 5 labels are used" in report
    assert "known before: 120" in run_command("status run.json").stdout


def test_known_column_defines_the_outcomes():
    report = run_command("start run.json --table parts.csv -x width --known size --budget 5").stderr
    assert "gave 120 labels" in report and "big or small, by width" in report


def test_pool_batches_round_trip_through_excel():
    run_command("start run.json --table parts.csv -x width --labels small,big --budget 20")
    for _ in range(2):
        run_command("ask run.json -n 10 -o batch.xlsx")
        batch = read_table("batch.xlsx")
        batch.assign(label=batch["size"]).to_excel("batch.xlsx", index=False)
        assert "not told" in run_command("ask run.json -o batch.xlsx", code=1).stderr
        run_command("tell run.json batch.xlsx")
    table = pd.read_csv(io.StringIO(run_command("status run.json --predict parts.csv").stdout))
    assert np.mean(table.prediction == table["size"]) > 0.9


@pytest.mark.parametrize("method", ["plugin", "certified --holder 1 4"])
def test_nested_methods_accept_rounded_batches(method):
    run_command(f"start run.json -v heat 20 80 --labels fail,pass --budget 200 --method {method}")
    while (asked := CliRunner().invoke(main, ["ask", "run.json"])).exit_code == 0:
        batch = pd.read_csv(io.StringIO(label_batch(asked.stdout))).round(1)[::-1]
        run_command("tell run.json -", stdin=batch.to_csv(index=False))
    assert asked.exit_code == 3
    assert json.loads(run_command("status run.json --json").stdout)["labels"] > 20


@pytest.mark.parametrize(
    ("command_line", "exit_code", "message"),
    [
        (START, 1, "exists, and is kept"),
        ("start new.json -v heat 80 20 --budget 9", 1, "low < high"),
        ("start new.json -v heat 0 1 --budget 999999999", 1, "100,000"),
        ("start new.json -v heat 0 1 --budget 9 --method certified", 1, "holder"),
        ("start new.json -v label 0 1 --budget 9", 1, "cannot be called 'label'"),
        ("start none/new.json -v heat 0 1 --budget 9", 1, "directory of none/new.json"),
        ("start new.json --budget 9", 2, "either --variable"),
        ("ask none.json", 1, "does not exist"),
        ("ask parts.csv", 1, "not a saved learner"),
        ("ask run.json -n 0", 1, "from 1 to 10,000"),
        ("tell run.json", 2, "one of BATCH"),
        ("tell run.json parts.csv", 1, "no column 'label'"),
        ("tell run.json --undo", 1, "no answer to undo"),
        ("status run.json -o map.csv", 1, "No label"),
    ],
)
def test_invalid_input_is_reported_and_modifies_no_file(command_line, exit_code, message):
    run_command(START)
    assert_command_fails(command_line, exit_code, message)


def test_start_help_lists_the_registered_methods():
    help_text = " ".join(run_command("start --help").stdout.split())
    assert f"One of {', '.join(METHODS)}." in help_text
