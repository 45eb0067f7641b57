"""The multiscale method beside the straddle peer, and on large inputs beside a lower bound."""

import time
from functools import partial

import numpy as np

from benchmarks.generated import generate_pool
from benchmarks.harness import Timing, compare_with_peer, measure_seconds
from benchmarks.peers import Straddle, run_in_box
from explorer.active import ActiveLearner, PoolLearner
from explorer.problems import BENCHMARKS, Marginal, power
from explorer.studies.simulation import learn, run_learner

WAVE = BENCHMARKS["wave"]


def time_run(name, problem, budget):
    def peer():
        run_in_box(Straddle(0), problem, budget)

    job = partial(learn, problem, budget, 0)
    return compare_with_peer(f"multiscale, {name}", f"{budget:,} labels", job, "GP straddle", peer)


def time_steps():
    """Tell and ask(1) from 750 to 1,250 labels: the mean step, and the one that plans a round."""
    learner, rng, times = ActiveLearner(WAVE.bounds, 2000, 0), np.random.default_rng(0), []
    for _ in range(1250):
        start = time.perf_counter()
        point = learner.ask(1)
        learner.tell(point, WAVE.label(point, rng))
        times.append(time.perf_counter() - start)
    points, labels = learner.history
    peer, labeled = Straddle(0), (points[:1000], np.array(labels[:1000]) > 0)
    peer.fit(*(part[:200] for part in labeled), 0)

    def refit_and_query():
        peer.fit(*labeled, 1)
        peer.score(rng.random((30, 2)))

    baseline = "GP straddle, refit and query", measure_seconds(refit_and_query)
    for name, summary in ("mean", np.mean), ("worst", np.max):
        feature = f"multiscale, tell and ask(1), {name}"
        yield Timing(feature, "call", "1,000 labels", summary(times[750:1250]), None, *baseline)


def time_large_run(budget):
    draw = "drawing as many labelled points", partial(WAVE.sample, budget, 0)
    return compare_with_peer(
        "multiscale, wave", f"{budget:,} labels", partial(learn, WAVE, budget, 0), *draw
    )


def time_pool(count):
    points, labels = generate_pool(1, count)

    def job():
        list(run_learner(PoolLearner(points, 1000), lambda asked: labels[asked]))

    sort = "sorting the rows", partial(np.lexsort, points.T)
    return compare_with_peer("multiscale, pool, 1,000 labels", f"{count:,} rows", job, *sort)


def time_predict(count):
    learner, points = learn(WAVE, 1000, 0), WAVE.sample(count, 0)[0]
    job = partial(learner.predict, points)
    return compare_with_peer(
        "multiscale, predict", f"{count:,} points", job, "η", partial(WAVE.eta, points)
    )


def generate_timings():
    for name in ("wave", "islands", "rough", "crossings", "ball"):
        yield time_run(f"{name}, d={BENCHMARKS[name].dimension}", BENCHMARKS[name], 1000)
    yield time_run("d=6", power(1, 1, Marginal.uniform(6), 0).problem, 1000)
    yield from time_steps()
    yield from map(time_large_run, (10**4, 10**5))
    yield from map(time_pool, (10**5, 10**6))
    yield from map(time_predict, (10**4, 10**5))
