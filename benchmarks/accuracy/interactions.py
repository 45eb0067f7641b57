"""Held-out loss and fit time on real tables, over those of early-stopped boosting or of an EBM."""

import argparse
import time
import warnings

import numpy as np
from scipy.stats import gmean
from sklearn.ensemble import HistGradientBoostingClassifier, HistGradientBoostingRegressor

from benchmarks.accuracy.estimators import compute_test_loss
from benchmarks.harness import print_table
from benchmarks.real_tables import DESIGN_TABLES, HELD_OUT_TABLES, split_table
from explorer.dictionary import MixtureClassifier, MixtureRegressor

TABLES = HELD_OUT_TABLES | DESIGN_TABLES


def make_boosting(is_regression):
    peer = HistGradientBoostingRegressor if is_regression else HistGradientBoostingClassifier
    return peer(early_stopping=True, max_iter=1000, random_state=0)


def make_ebm(is_regression):
    from interpret.glassbox import ExplainableBoostingClassifier, ExplainableBoostingRegressor

    peer = ExplainableBoostingRegressor if is_regression else ExplainableBoostingClassifier
    return peer(n_jobs=1, random_state=0)


PEERS = {"boosting": make_boosting, "ebm": make_ebm}


def measure_split(make_peer, train, test):
    """Return the loss and the seconds of the peer, of the additive model and of the default."""
    is_regression, rows = train[1].dtype.kind == "f", []
    estimator = MixtureRegressor if is_regression else MixtureClassifier
    for model in (make_peer(is_regression), estimator(max_order=1), estimator()):
        start = time.perf_counter()
        model.fit(*train)
        seconds = time.perf_counter() - start
        rows.append((compute_test_loss(model, *test), seconds))
    return rows


def generate_rows(make_peer, names, seed_count):
    all_ratios = []
    for name in names:
        splits = [split_table(TABLES[name], seed) for seed in range(seed_count)]
        peer, *ours = np.mean([measure_split(make_peer, *split) for split in splits], axis=0)
        all_ratios.append((ours / peer).T.ravel())
        yield name, "{:,} × {}".format(*splits[0][0][0].shape), peer[1], *all_ratios[-1]
    yield "geometric mean", "", "", *gmean(all_ratios)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tables", nargs="*", default=list(HELD_OUT_TABLES), help="or `design`")
    parser.add_argument("--peer", choices=PEERS, default="boosting")
    parser.add_argument("--seeds", type=int, default=3)
    options = parser.parse_args()
    names = DESIGN_TABLES if options.tables == ["design"] else options.tables
    warnings.simplefilter("ignore")
    MixtureRegressor().fit(np.eye(50), np.arange(50))  # imports the libraries before any timing
    header = ["Table", "Training size", "Peer, s", "Loss, additive", "Loss", "Time, additive"]
    print_table([*header, "Time"], generate_rows(PEERS[options.peer], names, options.seeds))
