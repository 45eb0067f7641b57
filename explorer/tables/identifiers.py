"""Recognize columns that identify rows: row numbers, sample numbers, barcodes and names."""

import re

import numpy as np
import pandas as pd

_ENTITY = (
    "row|line|record|entry|obs|observation|sample|specimen|case|subject|patient|participant|"
    "respondent|student|employee|customer|client|user|member|account|order|invoice|ticket|item|"
    "part|product|article|lot|batch|run|trial|phone|serial|ref|reference|accession|tag"
)
KEY_NAME = re.compile(
    r"unnamed 0|row ?(names?)?|#|s n|sample|specimen|subject|patient|participant|respondent|"
    r"(.+ )?(id|identifier|uuid|guid|barcode|bar code|sku|ean|upc|gtin|isbn|nr)( ?\d+)?|id .+|"
    rf"(lfd|sr|sl|s|test|{_ENTITY}) ?(id|no|nr|num|number|code|key|index|#)|serial|.*nummer"
)
ENTITY_NAME = re.compile(rf"{_ENTITY}|version|section|number|key|idx|(.+ )?(code|no)")
ORDERED_NAME = re.compile(
    r"[ntxyz]\d?|.*(time|date|epoch|year|month|week|day|hour|minute|second|period|step|cycle).*|"
    r"(.+ )?(age|dose|level|size|count|depth|position|rank|ts|ms|ns|at)( .+)?"
)
MIN_DISTINCT_FRACTION = 0.9
MIN_DISTINCT_COUNT = 20  # below which values alone are no evidence, and a key is a grouping
MIN_BARCODE = 10**11
ZERO_PADDED = r"0\d+"


def has_identifier_name(name: object) -> bool:
    words = _split_words(name)
    is_chemical = name == "NO"
    return bool(KEY_NAME.fullmatch(words) or ENTITY_NAME.fullmatch(words)) and not is_chemical


def is_identifier(table: pd.DataFrame, column: pd.Series, is_numeric: bool) -> bool:
    """Return whether `column` of `table` identifies rows. `is_numeric` is true if it parses."""
    words = _split_words(name := column.name)
    is_text = column.dtype.kind not in "iuf"
    if not is_text:
        values = column.to_numpy(float, na_value=np.nan)
        if (np.floor(values) < values).any():
            return words.split()[-1:] == ["id"] and column.is_unique
    column = column.dropna()
    if has_identifier_name(name) or (words == "index" and not is_text):
        distinct_count = column.nunique()
        is_key = bool(KEY_NAME.fullmatch(words)) and distinct_count > MIN_DISTINCT_COUNT
        return is_key or distinct_count > max(1, MIN_DISTINCT_FRACTION * len(column))
    if is_text and not is_numeric:
        return column.nunique() > max(MIN_DISTINCT_COUNT, MIN_DISTINCT_FRACTION * len(column))
    if is_text or column.empty or np.isinf(values).any() or ORDERED_NAME.fullmatch(words):
        return False
    if name == "column 1":  # the unnamed index that pandas and R write, also after a filter
        is_filtered = len(column) >= MIN_DISTINCT_COUNT and (np.diff(column) > 0).all()
        return table.shape[1] > 1 and bool(is_filtered or (np.diff(column) == 1).all())
    if len(column) < MIN_DISTINCT_COUNT:
        return False
    if column.min() >= MIN_BARCODE:
        return len(str(int(column.min()))) == len(str(int(column.max())))
    is_counter = column.min() in (0, 1) and column.max() - column.min() == len(column) - 1
    return bool(is_counter and name == table.columns[0] and table.shape[1] > 2 and column.is_unique)


def are_digit_codes(cells: pd.Series) -> bool:
    """Return whether the nonempty text `cells` are zero-padded or too long to be quantities."""
    is_code = cells.str.fullmatch(rf"{ZERO_PADDED}|\d{{16,}}")
    has_fixed_width = cells.str.len().nunique() == 1
    return bool(is_code.any() and (has_fixed_width or is_code.mean() >= 0.1))


def _split_words(name: object) -> str:
    """Return `name` as lowercase words: "SampleNo." gives "sample no"."""
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", str(name))
    return " ".join(re.findall(r"[^\W_]+|#", spaced.lower()))
