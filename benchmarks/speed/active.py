"""The plug-in and certified methods, and saved files, beside a lower bound on the cost."""

import json
import tempfile
from functools import partial
from pathlib import Path

import numpy as np

from benchmarks.harness import compare_with_peer
from explorer.active import ActiveLearner, PoolLearner
from explorer.problems import BENCHMARKS, Marginal, power
from explorer.studies.simulation import learn, run_learner
from explorer.tables import replace_file

SAMPLING_PEER = "drawing as many labelled points"
WAVE = BENCHMARKS["wave"]


def time_run(feature, problem, budget, **settings):
    job = partial(learn, problem, budget, 0, **settings)
    return compare_with_peer(
        feature, f"{budget:,} labels", job, SAMPLING_PEER, partial(problem.sample, budget, 0)
    )


def time_pool(row_count):
    points, labels = WAVE.sample(row_count, 0)

    def job():
        list(run_learner(PoolLearner(points, 2000, method="plugin"), lambda asked: labels[asked]))

    sort = partial(np.lexsort, points.T)
    return compare_with_peer(
        "plugin, pool, 2,000 labels", f"{row_count:,} rows", job, "sorting the rows", sort
    )


def time_files(budget, directory):
    learner, path = learn(WAVE, budget, 0, method="plugin"), Path(directory) / "run.json"
    content, size = learner.to_dict(), f"{budget:,} labels"

    def write():
        replace_file(path, json.dumps(content).encode())

    yield compare_with_peer(
        "save", size, partial(learner.save, path), "writing the same JSON", write
    )
    yield compare_with_peer(
        "load and refit",
        size,
        lambda: ActiveLearner.load(path).rounds,
        "reading the same JSON",
        lambda: json.loads(path.read_bytes()),
    )


def generate_timings():
    for budget in (10**5, 10**6):
        for degree in range(4):
            yield time_run(
                f"plugin, r={degree}, wave", WAVE, budget, method="plugin", degree=degree
            )
        yield time_run("certified, wave", WAVE, budget, method="certified", holder=(1, 13))
    for dimension in (1, 3, 4, 5, 6):
        problem = power(1, 1, Marginal.uniform(dimension), 0).problem
        for budget in (10**4, 10**5):
            yield time_run(f"plugin, r=1, d={dimension}", problem, budget, method="plugin")
    yield from map(time_pool, (10**5, 10**6))
    with tempfile.TemporaryDirectory() as directory:
        for budget in (10**4, 10**5):
            yield from time_files(budget, directory)
