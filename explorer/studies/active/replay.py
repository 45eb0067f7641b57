"""Active and random sampling, compared on a fully labeled table."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from explorer.active import PoolLearner, Round
from explorer.active.labels import MISSING, LabelEncoding
from explorer.active.passive import fit_passive_plugin
from explorer.active.registry import DEFAULT_METHOD, resolve_method
from explorer.active.table_snapshot import TableSnapshot
from explorer.active.units import Units
from explorer.arrays import Ints
from explorer.studies.simulation import run_learner

TEST_FRACTION, MAX_TEST_COUNT = 0.3, 10_000


@dataclass(frozen=True)
class ReplayStep:
    round: Round
    rows: Ints  # the indices of the table rows labeled in this round
    active_error: float  # on the held-out rows
    random_error: float  # of a fit to the same number of random rows
    learner: PoolLearner  # shared by all steps, and mutated by later ones
    pool: Ints  # the table row of each of the learner's rows
    snapshot: TableSnapshot | None  # after this round, if the method has `needs_table`


def replay_table_labels(
    X: Any, y: Any, budget: int, seed: int, **settings: Any
) -> Iterator[ReplayStep]:
    """Hold out 30% of the rows (about 10,000 at most), and yield each round of labeling the others.

    Duplicate rows are on the same side of the split. `settings` are keywords of `PoolLearner`.
    """
    from explorer.studies.dictionary.table_fit import split_indices  # imports pandas

    method = resolve_method(settings.setdefault("method", DEFAULT_METHOD))
    units, features = (None, X) if method.needs_table else Units.from_table(X)
    classes, codes = LabelEncoding(max_classes=method.max_classes).encode(y)
    if len(codes) != len(features):
        raise ValueError(f"y has {len(codes)} labels, but X has {len(features)} rows.")
    if (codes == MISSING).any():
        raise ValueError(f"Row {np.argmax(codes == MISSING)} has no label. A replay requires all.")
    if len(classes.names) < 2:
        raise ValueError(f"Every label is {classes.names[0]!r}, but 2 classes are required.")
    labels = np.array(classes.names)[codes]
    test_fraction = min(TEST_FRACTION, MAX_TEST_COUNT / len(labels))
    pool, test = split_indices(features, codes, test_fraction, seed, stratify=True)
    if not len(test):
        raise ValueError("No row can be held out, because no class has 2 distinct rows.")

    def take_rows(rows: Ints) -> Any:
        if units is None:
            return X.iloc[rows].reset_index(drop=True)
        return units.format_points(features[rows])

    def make_learner() -> PoolLearner:
        return PoolLearner(take_rows(pool), budget, seed, classes=classes.names, **settings)

    active, random, test_table = make_learner(), make_learner(), take_rows(test)
    for finished_round in run_learner(active, lambda rows: labels[pool[rows]]):
        label_count = finished_round.labels_used
        if method.has_strict_rounds:  # rejects unrequested rows
            domain, class_order = active.loop.domain, active.classes
            signs = np.where(labels[pool[:label_count]] == class_order[-1], 1, -1)
            points = domain.get_points(np.arange(label_count))
            eta = fit_passive_plugin(domain, points, signs, settings.get("degree", 1))
            is_positive = eta(active.units.to_cube(features[test])) >= 2 * active.settings.level - 1
            predictions = class_order[is_positive.astype(int)]
        else:
            new_rows = np.arange(random.labels_used, label_count)
            random.tell(new_rows, labels[pool[new_rows]])
            random.ask(1)  # closes the round, so that the next fit is warm-started
            predictions = random.predict(test_table)
        yield ReplayStep(
            finished_round,
            pool[active.history[0][label_count - len(finished_round.points) :]],
            float(np.mean(active.predict(test_table) != labels[test])),
            float(np.mean(predictions != labels[test])),
            active,
            pool,
            TableSnapshot.from_learner(active) if method.needs_table else None,
        )
