import numpy as np
import pandas as pd

from explorer.dictionary import group_duplicate_rows

X = np.random.default_rng(0).random((50, 2))


def test_duplicate_rows_share_a_group_regardless_of_index():
    table = pd.DataFrame(X).assign(text=["a", None] * 25).iloc[[*range(50), 3, 3, 8]]
    groups = group_duplicate_rows(table, table[0].reset_index(drop=True))
    assert groups.tolist() == [*range(50), 3, 3, 8]


def test_rows_with_conflicting_targets_are_singletons():
    assert group_duplicate_rows(np.tile(X, (2, 1)), np.arange(100)).tolist() == list(range(100))


def test_rows_with_low_cardinality_features_are_singletons():
    codes = np.arange(60) % 3
    assert group_duplicate_rows(codes[:, None], codes).tolist() == list(range(60))


def test_duplicates_with_discrete_features_are_identified_by_continuous_target():
    codes, y = np.tile(np.arange(50) % 3, 2), np.tile(X[:, 0], 2)
    assert group_duplicate_rows(codes[:, None], y).tolist() == [*range(50), *range(50)]


def test_one_conflicting_target_leaves_the_other_duplicates_grouped():
    rows = [*range(50), 3, 3]
    groups = group_duplicate_rows(X[rows], np.r_[X[rows[:-1], 0], -1])
    assert groups[-2:].tolist() == [3, 50]
