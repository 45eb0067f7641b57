import json
import os
import signal

import pytest

from explorer.tables import read_table
from tests.support.commands import assert_command_fails, run_command


def test_study_prints_slopes_and_writes_one_row_per_run():
    command_line = (
        "study -m passive --budgets 256 4096 --steps 2 --repetitions 3 --json -o runs.csv"
    )
    assert json.loads(run_command(command_line).stdout)[0]["slope"] < 0
    assert len(read_table("runs.csv")) == 6


@pytest.mark.parametrize(
    ("command_line", "exit_code", "message"),
    [
        ("study -m magic", 1, "magic"),
        ("study --dimension 40", 1, "40"),
    ],
)
def test_invalid_input_is_reported_and_modifies_no_file(command_line, exit_code, message):
    assert_command_fails(command_line, exit_code, message)


def test_unwritable_output_is_reported_before_any_run(monkeypatch, tmp_path):
    monkeypatch.setattr("explorer.studies.runner.stream_study", pytest.fail)
    (tmp_path / "link.csv").symlink_to(tmp_path / "missing" / "runs.csv")
    assert "link.csv: No such file" in run_command(f"study -o {tmp_path}/link.csv", 1).stderr
    if os.geteuid():  # root can write any file
        (tmp_path / "old.csv").touch(0o444)
        assert "old.csv" in run_command(f"study -o {tmp_path}/old.csv", 1).stderr


def test_sigterm_saves_the_finished_runs(monkeypatch):
    seeds = []

    def terminate_fourth_run(*arguments):
        if len(seeds) == 3:
            signal.raise_signal(signal.SIGTERM)
        seeds.append(arguments[-1])
        return 0.5

    monkeypatch.setattr("explorer.studies.rates._run_rate_trial", terminate_fourth_run)
    run_command("study -o runs.csv", 128 + signal.SIGTERM)
    assert read_table("runs.csv").risk.tolist() == [0.5] * 3
    assert signal.getsignal(signal.SIGTERM) == signal.SIG_DFL
