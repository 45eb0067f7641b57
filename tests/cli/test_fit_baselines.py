import json
import os
import signal
import subprocess
import sys
import time

import numpy as np
import pandas as pd
import psutil
import pytest

from explorer.models.table_fit import TableFitModel
from explorer.tables import read_table
from tests.support.commands import run_command


def test_report_ends_with_the_comparison_unless_it_is_skipped():
    short = run_command("fit parts.csv -y mass --no-baselines").stdout
    heading, *rows, _ = run_command("fit parts.csv -y mass").stdout.removeprefix(short).splitlines()
    assert heading.startswith("comparison on the 24 held-out rows")
    assert [row.split()[0] for row in rows] == [
        "model",
        "mixture",
        "linear",
        "boosting",
        "constant",
    ]


def test_page_and_background_process_give_the_same_comparison(monkeypatch):
    monkeypatch.setattr(sys.modules["explorer.cli.fit"], "MIN_BACKGROUND_SIZE", 0)
    summary = json.loads(run_command("fit parts.csv -y size --seed 2 --json").stdout)
    table = read_table("parts.csv")
    model = TableFitModel(source="upload", uploaded=table, target="size", held_out=0.2, seed=2)
    assert summary["comparison"] == model.comparison.to_dict()
    assert summary["comparison"]["mixture"]["error rate"]["value"] == model.table_fit.error


@pytest.mark.skipif(os.name != "posix", reason="sends a signal to a process group")
def test_long_fit_shows_progress_and_an_interrupt_leaves_no_process_or_file(working_directory):
    rng = np.random.default_rng(0)
    table = pd.DataFrame(rng.normal(size=(20_000, 10))).add_prefix("x")
    labels = np.argmax(table.to_numpy() @ rng.normal(size=(10, 100)), axis=1)
    table.assign(y=labels).to_parquet("classes.parquet")
    arguments = "-m explorer fit classes.parquet -y y --task classification -o out.csv".split()  # noqa: SIM905
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    with subprocess.Popen([sys.executable, *arguments], process_group=0, **pipes) as process:
        assert any("Fitting all but" in line for line in process.stderr)
        children = psutil.Process(process.pid).children()
        os.killpg(process.pid, signal.SIGINT)
        stdout, stderr = process.communicate(timeout=60)
    assert (process.returncode, stdout, stderr.strip()) == (1, "", "Aborted!")
    assert not (working_directory / "out.csv").exists()
    deadline = time.monotonic() + 30
    while any(child.is_running() and child.status() != psutil.STATUS_ZOMBIE for child in children):
        assert time.monotonic() < deadline
        time.sleep(0.05)
