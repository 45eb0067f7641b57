"""Latent semantic analysis of a column of free text."""

import numpy as np
import pandas as pd

from explorer.arrays import Floats

_IDEOGRAPH = "[\u3040-\u9fff]"  # Chinese and Japanese have no spaces, so a character is a word
_MIN_MEAN_WORD_COUNT = 2.5
_MIN_DISTINCT_COUNT = 65  # fewer distinct values are categories, unless most occur once
_MAX_COMPONENT_COUNT = 100
_MAX_VOCABULARY_SIZE = 20_000
_MAX_CHARACTER_COUNT = 5_000  # of a cell
_MAX_VARIANCE = 16  # a text weighs as much as one column per word, up to this


def is_free_text(cells: pd.Series) -> bool:
    cells = cells.dropna()
    is_varied = cells.nunique() >= min(_MIN_DISTINCT_COUNT, len(cells) / 2)
    return is_varied and _compute_mean_word_count(cells) >= _MIN_MEAN_WORD_COUNT


def _compute_mean_word_count(cells: pd.Series) -> float:
    return float(cells.str.count(rf"\S\s+|{_IDEOGRAPH}").mean()) + 1


class TextEmbedding:
    """The leading singular vectors of the TF-IDF matrix of `cells`."""

    def __init__(self, cells: pd.Series) -> None:
        from sklearn.feature_extraction.text import TfidfVectorizer
        from sklearn.utils.extmath import randomized_svd

        self.norm = np.sqrt(min(_MAX_VARIANCE, _compute_mean_word_count(cells)))
        self.vectorizer = TfidfVectorizer(
            token_pattern=rf"{_IDEOGRAPH}|\w+",
            min_df=2,
            max_features=_MAX_VOCABULARY_SIZE,
            sublinear_tf=True,
        )
        try:
            counts = self.vectorizer.fit_transform(_truncate_cells(cells))
        except ValueError:  # no word occurs twice
            self.components = np.empty((0, 0))
        else:
            count = min(_MAX_COMPONENT_COUNT, *counts.shape)
            self.components = randomized_svd(counts, count, n_iter=3, random_state=0)[2].T

    def transform(self, cells: pd.Series) -> Floats:
        if not self.components.size or cells.empty:
            return np.empty((len(cells), self.components.shape[1]))
        vectors = self.vectorizer.transform(_truncate_cells(cells)) @ self.components
        norms = np.linalg.norm(vectors, axis=1, keepdims=True)
        return np.asarray(self.norm * vectors / norms.clip(min=1e-12))


def _truncate_cells(cells: pd.Series) -> list[str]:
    return list(cells.fillna("").str.slice(stop=_MAX_CHARACTER_COUNT))
