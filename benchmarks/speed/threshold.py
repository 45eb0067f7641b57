"""The threshold method beside the `questplus` package, per trial and on earlier trials."""

import time
from functools import partial

import numpy as np

from benchmarks.harness import Timing, compare_with_peer, measure_seconds
from benchmarks.observers import make_standard_observer
from benchmarks.quest import MatrixQuest, make_quest, step_quest
from explorer.active import ActiveLearner


def time_steps(observer, budget):
    """Return the time of each tell and ask(1): the least of three identical runs."""
    times = np.empty((3, budget))
    for row in times:
        learner, rng = observer.make_learner(budget, 0), np.random.default_rng(0)
        point = learner.ask(1)
        for index in range(budget):
            answer, start = observer.answer(point, rng), time.perf_counter()
            learner.tell(point, answer)
            point = learner.ask(1)
            row[index] = time.perf_counter() - start
    return times.min(axis=0)


def time_trials(name, budgets):
    observer = make_standard_observer(name, 0)
    model = observer.dimension, observer.shape, observer.guess, observer.level
    rng, quest = np.random.default_rng(0), make_quest(*model)
    peer_seconds = measure_seconds(partial(step_quest, quest, observer, rng), 2)
    MatrixQuest(make_quest(*model)).check_against_package(observer, 6)
    times = time_steps(observer, max(budgets))
    for budget in budgets:
        for statistic, summarize in ("mean", np.mean), ("worst", np.max):
            feature = f"threshold, d={observer.dimension}, tell and ask(1), {statistic}"
            size, seconds = f"{budget:,} trials", summarize(times[:budget])
            yield Timing(feature, "call", size, seconds, None, "questplus, median", peer_seconds)


def time_earlier_trials(name, count):
    observer, rng = make_standard_observer(name, 0), np.random.default_rng(0)
    points = rng.random((count, observer.dimension))
    answers = observer.answer(points, rng)

    def fit_trials(make_learner):
        learner = make_learner(count, 0)
        learner.tell(points, answers, earlier=True)
        learner.predict(points[:1])

    make_peer = partial(ActiveLearner, [(0, 1)] * observer.dimension, level=observer.level)
    jobs = partial(fit_trials, observer.make_learner), "multiscale", partial(fit_trials, make_peer)
    feature = f"threshold, d={observer.dimension}, earlier trials"
    return compare_with_peer(feature, f"{count:,} trials", *jobs)


def generate_timings():
    yield from time_trials("forced", [60])
    yield from time_trials("contrast", [150, 1200])
    for name in "forced", "contrast", "field":
        yield time_earlier_trials(name, 5000)
