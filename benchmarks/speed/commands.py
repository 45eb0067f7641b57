"""The wall-clock time of each command, compared with a short script that does part of its work."""

import shlex
import shutil
import subprocess
import sys
import tempfile
import time
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.harness import Timing, measure_seconds, print_table
from benchmarks.speed.files import LABELS, make_parts_table
from explorer.experiments import Experiment, ExperimentFile, record_batch

MAX_REPEATED_SECONDS = 10  # a slower command runs only once
CLICK_PEER = "Python importing click", "import click"
PANDAS_PEER = (
    "a script that reads the table with pandas",
    "import pandas; pandas.read_csv('parts.csv')",
)
BOOSTING_SCRIPT = """import pandas, sklearn.ensemble as e
t = pandas.read_csv('fit.csv')
y = t.pop('y')
e.HistGradientBoosting{}(max_iter=1000, early_stopping=True, random_state=0).fit(t, y)"""
BOOSTING_PEER = "a script with one fit of scikit-learn's early-stopped boosting"
KDE_SCRIPT = """import pandas, scipy.stats
a = pandas.read_csv('parts.csv').a
scipy.stats.gaussian_kde(a)(a[:500])"""
SAMPLING_SCRIPT = """import pandas
from explorer.problems import BENCHMARKS
for run in range({}): BENCHMARKS['wave'].sample({}, run)"""
# A child inherits its parent's peak RSS, so a minimal parent process measures it.
PEAK_MEMORY_SCRIPT = """import resource, subprocess, sys
subprocess.run(sys.argv[1:], check=True, capture_output=True)
print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss / 1e3)"""


def run_python(directory, *arguments):
    command = [sys.executable, *arguments]
    return subprocess.run(command, cwd=directory, check=True, capture_output=True).stdout


def time_command(directory, feature, size, command_line, peer, script, setup=lambda: None):
    def run_command(*wrapper):
        setup()
        return run_python(directory, *wrapper, "-m", "explorer", *shlex.split(command_line))

    start_time = time.perf_counter()
    megabytes = float(run_command("-c", PEAK_MEMORY_SCRIPT, sys.executable))
    if (seconds := time.perf_counter() - start_time) < MAX_REPEATED_SECONDS:
        seconds = measure_seconds(run_command, 0.6)
    peer_seconds = measure_seconds(partial(run_python, directory, "-c", script), 0.6)
    return Timing(f"explorer {feature}", "command", size, seconds, megabytes, peer, peer_seconds)


def time_experiment_commands(directory, label_count):
    table = make_parts_table(100 * label_count)
    table.to_csv(directory / "parts.csv", index=False)
    experiment, _ = Experiment.from_table(table, ["a", "b"], LABELS, 2 * label_count)
    while experiment.learner.labels_used < label_count:
        batch = experiment.make_batch(experiment.ask())
        record_batch(experiment, batch.assign(label=batch.result))
    ExperimentFile(saved_path := directory / f"{label_count}.json").create(experiment)
    reset = partial(shutil.copy, saved_path, directory / "run.json")
    size = f"{len(table):,} rows, {experiment.learner.labels_used:,} labels"
    start = "start new.json --table parts.csv -x a -x b --budget 100"
    remove = partial((directory / "new.json").unlink, missing_ok=True)
    yield time_command(directory, "start", f"{len(table):,} rows", start, *PANDAS_PEER, remove)
    yield time_command(directory, "ask, a new round", size, "ask run.json", *PANDAS_PEER, reset)
    batch = experiment.make_batch(experiment.ask())
    batch.assign(label=batch.result).to_csv(directory / "batch.csv", index=False)
    ExperimentFile(pending_path := directory / f"{label_count}-asked.json").create(experiment)
    reset = partial(shutil.copy, pending_path, directory / "run.json")
    yield time_command(directory, "tell", size, "tell run.json batch.csv", *PANDAS_PEER, reset)
    yield time_command(directory, "status", size, "status run.json", *PANDAS_PEER)


def time_supervised_fit(directory, table, size):
    """Time the default command: a scored fit and both baselines."""
    table.to_csv(directory / "fit.csv", index=False)
    is_regression = table["y"].dtype.kind == "f"
    script = BOOSTING_SCRIPT.format("Regressor" if is_regression else "Classifier")
    feature = f"fit, {'regression' if is_regression else 'classification'}"
    return time_command(directory, feature, size, "fit fit.csv -y y", BOOSTING_PEER, script)


def time_fit_command(directory, row_count):
    parts, size = make_parts_table(row_count), f"{row_count:,} rows"
    for y in parts.eval("a + b + Größe"), parts["result"]:
        yield time_supervised_fit(directory, parts[["a", "b"]].assign(y=y), size)
    parts.to_csv(directory / "parts.csv", index=False)
    peer = "a script with SciPy's kernel estimate, untuned", KDE_SCRIPT
    yield time_command(directory, "fit, density", size, "fit parts.csv -x a --holdout 0", *peer)


def time_large_fits(directory):
    rng = np.random.default_rng(0)
    wide = pd.DataFrame(rng.normal(size=(500, 4999))).add_prefix("x")
    y = wide.eval("x0 + sin(2 * x1) + x2**2 / 2") + rng.normal(0, 0.5, 500)
    yield time_supervised_fit(directory, wide.assign(y=y).round(4), "500 × 5,000")
    labels = rng.integers(100, size=5000)
    X = rng.normal(size=(100, 20))[labels] + rng.normal(size=(5000, 20))
    table = pd.DataFrame(X.round(4)).add_prefix("x").assign(y=[f"c{label}" for label in labels])
    yield time_supervised_fit(directory, table, "5,000 × 20, 100 classes")


def generate_timings():
    with tempfile.TemporaryDirectory() as name:
        directory = Path(name)
        yield time_command(directory, "--help", "", "--help", *CLICK_PEER)
        for label_count in (100, 1_000):
            yield from time_experiment_commands(directory, label_count)
        for row_count in (2_000, 20_000):
            yield from time_fit_command(directory, row_count)
        yield from time_large_fits(directory)
        for budget in (10_000, 100_000):
            command_line = f"study --budgets {budget // 2} {budget} --steps 2 --repetitions 5"
            sampling_peer = (
                "a script that draws as many labelled points",
                SAMPLING_SCRIPT.format(15, budget),
            )
            yield time_command(
                directory,
                "study",
                f"20 runs of up to {budget:,} labels",
                command_line,
                *sampling_peer,
            )


if __name__ == "__main__":  # only the two large fits
    with tempfile.TemporaryDirectory() as name:
        header = "Feature", "Size", "Seconds", "Boosting script", "Ratio"
        rows = (
            (t.feature, t.size, t.seconds, t.peer_seconds, t.seconds / t.peer_seconds)
            for t in time_large_fits(Path(name))
        )
        print_table(header, rows)
