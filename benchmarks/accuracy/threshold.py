"""The threshold method beside QUEST+ and `multiscale`, on simulated observers."""

import argparse
from functools import partial

import numpy as np

from benchmarks.harness import print_table
from benchmarks.observers import generate_observer, make_standard_observer, run_observer
from benchmarks.quest import get_matrix_quest
from explorer.active import ActiveLearner

FIRST_HELD_OUT_SEED = 2000  # the priors were chosen on seeds below this
WRONG_SHAPES = "normal", "reversed weibull", "cauchy"


def run_threshold(observer, budget, seed):
    learner = run_observer(observer.make_learner(budget, seed), observer, seed)
    at = observer.get_test_contexts() if observer.dimension > 1 else None
    return learner.estimate_threshold(at)[["threshold", "lower", "upper"]].to_numpy().T


def run_quest(shape, observer, budget, seed):
    quest = get_matrix_quest(observer.dimension, shape, observer.guess, observer.level)
    return quest.estimate_threshold(observer, budget, seed)


def run_multiscale(observer, budget, seed):
    """Take the length of the line on which P is predicted below the level. It has no interval."""
    learner = ActiveLearner([(0, 1)] * observer.dimension, budget, seed, level=observer.level)
    contexts, ticks = observer.get_test_contexts(), (np.arange(200) + 0.5) / 200
    points = np.column_stack([contexts.repeat(len(ticks), axis=0), np.tile(ticks, len(contexts))])
    probability = run_observer(learner, observer, seed).predict_proba(points)[:, 1]
    lengths = (probability.reshape(len(contexts), -1) < observer.level).mean(axis=1)
    return lengths, lengths * np.nan, lengths * np.nan


def measure_method(run_method, make_observer, run_count):
    """Return the pooled RMSE, the mean of each run's RMSE, the coverage and the mean width."""
    rows = []
    for seed in range(FIRST_HELD_OUT_SEED, FIRST_HELD_OUT_SEED + run_count):
        observer = make_observer(seed)
        expected = observer.threshold(observer.get_test_contexts())
        center, lower, upper = run_method(observer, 60 if observer.dimension == 1 else 150, seed)
        widths = upper.clip(0, 1) - lower.clip(0, 1)
        is_covered = np.where(np.isnan(widths), np.nan, (lower <= expected) & (expected <= upper))
        rows.append([np.mean((center - expected) ** 2), is_covered.mean(), widths.mean()])
    squared_errors, coverages, widths = np.transpose(rows)
    pooled = squared_errors.mean() ** 0.5
    return pooled, np.sqrt(squared_errors).mean(), coverages.mean(), widths.mean()


def make_misspecified_observer(name, seed):
    return make_standard_observer(name, seed, WRONG_SHAPES[seed % len(WRONG_SHAPES)])


def generate_cases(section):
    """Yield a title, a function from seeds to observers, and the peers."""
    if section == "generated":
        for dimension in 1, 2, 3:
            title = f"generated, d={dimension}"
            yield title, partial(generate_observer, dimension), {"multiscale": run_multiscale}
        return
    for name in {"points": ("forced", "yesno"), "surfaces": ("contrast", "audiogram", "field")}[
        section
    ]:
        peers = {"QUEST+": partial(run_quest, make_standard_observer(name, 0).shape)}
        if section == "points":
            yield f"{name}, other shapes", partial(make_misspecified_observer, name), peers
        else:
            peers["multiscale"] = run_multiscale
        yield name, partial(make_standard_observer, name), peers


def main():
    run_counts = {"points": 200, "surfaces": 30, "generated": 30}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sections", nargs="*", choices=run_counts)
    parser.add_argument("--runs", type=int, help=f"per row; the defaults are {run_counts}")
    parser.add_argument("--no-peers", action="store_true", help="omit QUEST+ and multiscale")
    arguments = parser.parse_args()
    rows = (
        (title, name, count, *measure_method(run_method, make_observer, count))
        for section in arguments.sections or run_counts
        for count in [arguments.runs or run_counts[section]]
        for title, make_observer, peers in generate_cases(section)
        for name, run_method in {"threshold": run_threshold, **peers}.items()
        if name == "threshold" or not arguments.no_peers
    )
    print_table(["Observer", "Method", "Runs", "RMSE", "Mean RMSE", "Coverage", "Width"], rows)


if __name__ == "__main__":
    main()
