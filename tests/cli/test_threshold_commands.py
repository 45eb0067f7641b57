import io
import json

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit

from explorer.active import ActiveLearner
from tests.support.commands import assert_command_fails, run_command

START = (
    "start run.json -v contrast 1e-7 1 --log-scale contrast --labels wrong,right "
    "--increasing-in contrast --guess-rate 0.5"
)


def read_output(command_line):
    return pd.read_csv(io.StringIO(run_command(command_line).stdout))


def read_status(options=""):
    def reject_constant(name):
        raise AssertionError(f"{name} is not valid JSON.")

    output = run_command(f"status run.json --json {options}").stdout
    return json.loads(output, parse_constant=reject_constant)


def test_forced_choice_on_a_log_axis_with_listed_sizes():
    report = run_command(f"{START} --choices size 1,2,4 --budget 240").stderr
    assert "“right” has a chance of 75%, for each size" in report
    assert (read_status()["status"], read_status()["threshold"]) == ("no_data", None)
    rng, batches = np.random.default_rng(0), []
    for _ in range(8):
        batch = read_output("ask run.json -n 30")
        chance = 0.5 + 0.5 * expit(3 * np.log(batch.contrast * batch["size"] / 4e-6))
        batches.append(batch.assign(label=np.where(rng.random(30) < chance, "right", "wrong")))
        report = run_command("tell run.json -", stdin=batches[-1].to_csv(index=False)).stderr
        assert "other settings" not in report
    told = pd.concat(batches)
    assert set(told["size"]) <= {1, 2, 4}
    assert np.allclose(ActiveLearner.load("run.json").history[0][:, 0], told.contrast, 1e-5, 0)
    summary, curve = read_status("--at size 2"), read_output("status run.json --thresholds")
    assert 1e-6 < summary["lower"] < 2e-6 < summary["upper"] < 4e-6
    assert curve["size"].tolist() == [1, 2, 4]
    assert curve.threshold[1] == pytest.approx(summary["threshold"])
    assert "gives the threshold" in run_command("ask run.json", code=3).stderr
    for _ in range(2):
        run_command("status run.json --thresholds -o curve.csv")
    run_command("status run.json -o grid.csv")
    grid = pd.read_csv("grid.csv")
    assert np.median(grid.contrast) == pytest.approx(1e-7**0.5) and set(grid["size"]) == {1, 2, 4}


def test_small_edit_on_a_log_axis_is_recorded():
    run_command(START)
    batch = read_output("ask run.json -n 10").sort_values("contrast").assign(label="right")
    batch.iloc[0, batch.columns.get_loc("contrast")] += 5e-7  # under 1e-6 of the linear range
    assert "1 row had other" in run_command("tell run.json -", stdin=batch.to_csv()).stderr


@pytest.fixture
def trials():
    rng, doses = np.random.default_rng(1), np.repeat([1, 2, 4, 8, 16, 32], 40)
    outcomes = np.where(rng.random(len(doses)) < expit(2.5 * np.log(doses / 6)), "dead", "living")
    table = pd.DataFrame({"trial": range(1, 241), "dose": doses, "result": outcomes})
    table.to_csv("trials.csv", index=False)
    return table


def test_trials_from_elsewhere_are_fitted_as_in_python(trials):
    run_command("start run.json --table trials.csv --increasing-in dose --log-scale dose")
    learner = ActiveLearner({"dose": (1, 32)}, 100, increasing_in="dose", log_scale="dose")
    learner.tell(trials, trials.result == "dead", earlier=True)
    summary, expected = read_status(), learner.estimate_threshold().iloc[0]
    assert (summary["labels"], summary["known before"]) == (0, 240)
    assert summary["lower"] < 6 < summary["upper"]
    for key in "threshold", "lower", "upper":
        assert summary[key] == pytest.approx(expected[key])


def test_mistyped_outcome_in_trials_from_elsewhere_is_named(trials):
    trials.loc[7, "result"] = "daed"
    trials.to_csv("trials.csv", index=False)
    assert_command_fails("start run.json --table trials.csv --increasing-in dose", 1, "'daed'")


@pytest.mark.parametrize(
    ("options", "status"),
    [
        ("--decreasing-in dose", "contradiction"),
        ("--increasing-in dose --level 0.95", "above_range"),
    ],
)
def test_status_gives_a_notice_in_place_of_a_threshold(trials, options, status):
    trials[trials.dose <= 8].to_csv("trials.csv", index=False)
    run_command(f"start run.json --table trials.csv {options}")
    summary = read_status()
    assert (summary["status"], summary["threshold"], summary["upper"]) == (status, None, None)
    assert summary["notice"] in run_command("status run.json").stdout
    assert read_status("--thresholds")[0]["upper"] is None


@pytest.mark.parametrize(
    ("options", "exit_code", "message"),
    [
        ("-v x 0 1 --log-scale x", 1, "--log-scale, so its lower bound"),
        ("-v x 0 1 --increasing-in level", 1, "--increasing-in has 'level'"),
        ("-v x 0 1 --guess-rate 0.5", 1, "--guess-rate needs --increasing-in"),
        ("-v x 0 1 --increasing-in x --guess-rate 0.5 --level 0.4", 1, "--level"),
        ("-v x 0 1 --increasing-in x --labels a,b,c", 1, "two classes"),
        ("-v x 0 1 --choices x 0,2", 1, "outside the bounds"),
        ("--choices x 3", 1, "--choices needs two or more"),
        ("--choices x '0,5 1,5'", 1, "ambiguous"),
        ("--table parts.csv --log-scale width", 2, "--log-scale does not apply"),
        (f"-v x 0 1 --name {'n' * 81}", 1, "the limit is 80"),
    ],
)
def test_invalid_set_up_names_the_option(options, exit_code, message):
    assert_command_fails(f"start run.json {options}", exit_code, message)
