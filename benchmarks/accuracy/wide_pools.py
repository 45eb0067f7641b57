"""`method="mixture"` beside the peers on real tables, and the coverage of its error interval."""

import argparse
import json
import time
from pathlib import Path

import numpy as np
from scipy.stats import gmean

from benchmarks.harness import print_table
from benchmarks.wide_peers import PEERS
from benchmarks.wide_tables import HELD_OUT_TABLES, REFERENCE_TABLES, TABLES, split_table
from explorer.active import PoolLearner

BUDGETS = 100, 300
CHECKPOINTS = 50, 75, 100, 150, 200, 250, 300


def measure_peer(name, peer, seed, cache_directory):
    """Return the test errors at BUDGETS and the CPU seconds, from the cache if it has them."""
    path = cache_directory and cache_directory / f"{name}-{peer}-{seed}-{BUDGETS[-1]}.json"
    if path and path.exists():
        return json.loads(path.read_text())
    pool, labels, test, test_labels = split_table(name, seed)
    start = time.process_time()
    predictions = PEERS[peer](pool, labels, test, BUDGETS, seed)
    result = [np.mean(each != test_labels) for each in predictions], time.process_time() - start
    if path:
        path.write_text(json.dumps(result))
    return result


def compute_calibration_error(confidence, is_wrong):
    """Return the mean absolute difference of confidence and accuracy, in ten equal groups."""
    groups = np.array_split(np.argsort(confidence), 10)
    return np.mean([abs(np.mean(confidence[rows] + is_wrong[rows] - 1)) for rows in groups])


def measure_mixture(name, seed):
    """Return, for each checkpoint, the test error, the pool's error, its limits and the ECE."""
    pool, labels, test, test_labels = split_table(name, seed)
    learner, records = PoolLearner(pool, BUDGETS[-1], seed), []
    for checkpoint in CHECKPOINTS:
        while learner.labels_used < checkpoint:
            count = min(checkpoint - learner.labels_used, len(learner.loop.queue) or 1)
            rows = learner.ask(count)
            learner.tell(rows, labels[rows])
        error, probability = learner.result.error, learner.predict_proba(test)
        is_wrong = learner.classes[probability.argmax(axis=1)] != test_labels
        targets = learner.result.estimate.classify_rows(np.arange(len(pool)))[0]
        columns = targets.argmax(axis=1) if targets.shape[1] > 1 else targets[:, 0] >= 0.5
        pool_error = np.mean(learner.classes[columns.astype(int)] != labels)
        miscalibration = compute_calibration_error(probability.max(axis=1), is_wrong)
        records.append([is_wrong.mean(), pool_error, error.lower, error.upper, miscalibration])
    return records


def compare_on_table(name, seed_count, cache_directory):
    """Return a row of the printed table, the two error ratios, and every run's records."""
    seeds = range(seed_count)
    peer_errors = {
        peer: np.mean([measure_peer(name, peer, seed, cache_directory)[0] for seed in seeds], 0)
        for peer in PEERS
    }
    records = np.array([measure_mixture(name, seed) for seed in seeds])
    errors, cells, ratios = dict(zip(CHECKPOINTS, records[..., 0].mean(0), strict=True)), [], []
    for index, budget in enumerate(BUDGETS):
        best = min(PEERS, key=lambda peer: peer_errors[peer][index])
        best_error = peer_errors[best][index]
        ratios.append(errors[budget] / best_error)
        cells += [errors[budget], f"{best_error:.3g} ({best})", ratios[-1]]
    match = next((count for count in CHECKPOINTS if errors[count] <= best_error), "over 300")
    _, truth, lower, upper, miscalibration = records.T
    interval = f"{truth[-1].mean():.3f} in [{lower[-1].mean():.3f}, {upper[-1].mean():.3f}]"
    is_covered = (lower <= truth) & (truth <= upper)
    cells += [match, interval, is_covered.mean(), miscalibration[-1].mean()]
    return [name, *cells], ratios, is_covered


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tables", nargs="+", choices=TABLES)
    parser.add_argument("--seeds", type=int, default=2)
    parser.add_argument("--cache", type=Path, help="an existing directory for the peers' results")
    arguments = parser.parse_args()
    names = arguments.tables or [*REFERENCE_TABLES, *HELD_OUT_TABLES]
    results = [compare_on_table(name, arguments.seeds, arguments.cache) for name in names]
    rows, ratios, is_covered = zip(*results, strict=True)
    header = [f"{title} at {n}" for n in BUDGETS for title in ("Error", "Best peer", "Ratio")]
    header += ["Labels to match", "Pool error at 300", "Coverage", "Calibration error at 300"]
    print_table(["Table", *header], rows)
    print(f"\nGeometric mean of the ratios at {BUDGETS}: {gmean(ratios).round(3)}")
    print(f"Coverage at {CHECKPOINTS}: {np.mean(is_covered, axis=(0, 2)).round(2)}")


if __name__ == "__main__":
    main()
