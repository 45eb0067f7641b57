"""The mixture method beside margin sampling with extra trees, and on large tables."""

import time
from functools import partial

import numpy as np
from sklearn.datasets import make_classification

from benchmarks.harness import Timing, compare_with_peer, measure_peak_megabytes, measure_seconds
from benchmarks.wide_peers import MODELS, PEERS, select_by_margin
from benchmarks.wide_tables import split_table
from explorer.active import PoolLearner

BUDGET, PEER = 300, "extra trees, margin sampling"


def run_rounds(X, y, budget=BUDGET):
    """Return the learner and the duration of each step, the first with the construction."""
    times, learner = [time.perf_counter()], PoolLearner(X, budget)
    while not learner.done:
        rows = learner.ask()
        learner.tell(rows, y[rows])
        times.append(time.perf_counter())
    return learner, np.diff(times)


def make_table(row_count, column_count=50):
    return make_classification(row_count, column_count, n_informative=8, random_state=0)


def time_run(name):
    pool, labels, test, _ = split_table(name, 0)

    def job():
        run_rounds(pool, labels)[0].predict(test)

    peer_job = partial(PEERS["trees"], pool, labels, test, [BUDGET], 0)
    return compare_with_peer(f"mixture, {name}", f"{BUDGET} labels", job, PEER, peer_job)


def time_large_tables():
    X, y = make_table(10**5)
    (learner, steps), size = run_rounds(X, y), "100,000 × 50"
    rows = learner.history[0]

    def refit_and_query():
        select_by_margin(MODELS["trees"](0).fit(X[rows], y[rows]), X, y, rows, 0)

    baseline = f"{PEER}, one refit and query", measure_seconds(refit_and_query)
    yield Timing("mixture, slowest step", "call", size, steps.max(), None, *baseline)
    job = partial(run_rounds, *make_table(10**6))
    seconds, megabytes = measure_seconds(job), measure_peak_megabytes(job)
    baseline = f"the same at {size}", steps.sum()
    yield Timing("mixture, 300 labels", "call", "1,000,000 × 50", seconds, megabytes, *baseline)


def generate_timings():
    yield from map(time_run, ("wdbc", "optdigits", "spambase", "mlc_churn"))
    yield from time_large_tables()
