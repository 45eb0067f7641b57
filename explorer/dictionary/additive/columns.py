"""Conversion of a column to numbers or category names, independently of its storage type."""

import re
from dataclasses import dataclass
from datetime import date, datetime
from decimal import Decimal
from numbers import Real

import numpy as np
import pandas as pd
from pandas.api.types import infer_dtype

from explorer.arrays import Floats, Ints

type TimeOrigin = pd.Timestamp | pd.Timedelta | None

MISSING_CATEGORY = "(missing)"
ISO_DATE = re.compile(r"\d{4}-\d\d-\d\d([T ]\d\d:\d\d.*)?")
DECIMAL_NUMBER = re.compile(r"[-+]?\d+(\.\d*)?")


def normalize_column(column: pd.Series) -> pd.Series:
    """Return dates, durations and numbers in a NumPy-backed dtype, and other columns unchanged."""
    if isinstance(column.dtype, np.dtype) and column.dtype != object:
        return column
    if column.dtype.kind in "biuf" or isinstance(column.dtype, pd.DatetimeTZDtype):
        return column
    if isinstance(column.dtype, pd.CategoricalDtype) and column.dtype.categories.dtype == "str":
        return column
    if isinstance(column.dtype, pd.StringDtype) and len(column):
        first = column.iloc[0]  # one value that is not a date settles a column of text
        if isinstance(first, str) and not ISO_DATE.fullmatch(first):
            return column
    values = column.astype(object).where(column.notna(), None)
    kind = infer_dtype(values)
    if kind == "period":
        return values.map(pd.Period.to_timestamp, na_action="ignore").pipe(_parse_dates)
    if kind in ("date", "datetime", "datetime64"):
        return _parse_dates(values)
    if kind in ("timedelta", "timedelta64", "time"):
        return pd.to_timedelta(values.map(str, na_action="ignore") if kind == "time" else values)
    if isinstance(column.dtype, pd.CategoricalDtype):
        return column
    try:
        if kind == "string" and all(map(ISO_DATE.fullmatch, values.dropna())):
            return _parse_dates(values)
        if column.dtype == object or kind == "decimal":  # as in an array of mixed columns
            return pd.to_numeric(values).astype(float)
    except TypeError, ValueError:
        pass  # the values are categories
    return column


def _parse_dates(values: pd.Series) -> pd.Series:
    try:
        return pd.to_datetime(values, format="ISO8601")
    except ValueError:  # the values may have several time zones
        return pd.to_datetime(values, format="ISO8601", utc=True)


def get_time_origin(column: pd.Series) -> TimeOrigin:
    """Return the zero of a normalized column of dates or durations, and None for other columns."""
    if column.dtype.kind == "M":
        return pd.Timestamp(0, unit="s", tz=column.dt.tz)
    return pd.Timedelta(0, "s") if column.dtype.kind == "m" else None


def convert_to_floats(column: pd.Series, origin: TimeOrigin) -> Floats:
    """Return numbers if `origin` is None, and otherwise seconds since it. Missing values are NaN.

    A date without a time zone is compared with one that has a zone by its local time.
    """
    if origin is None and isinstance(column.dtype, np.dtype) and column.dtype.kind in "biuf":
        return _check_no_infinity(np.asarray(column.to_numpy(), dtype=float), column)
    if column.isna().all():
        return np.full(len(column), np.nan)
    column = normalize_column(column)
    try:
        if origin is not None and column.dtype.kind not in "biufmM":
            parse = pd.to_timedelta if isinstance(origin, pd.Timedelta) else _parse_dates
            column = parse(column.astype(object))
        if type(get_time_origin(column)) is not type(origin):
            raise TypeError(f"it now has dtype {column.dtype}")
        if isinstance(origin, pd.Timestamp):
            dates = pd.DatetimeIndex(column)
            if None in (origin.tz, dates.tz):
                dates = dates.tz_localize(origin.tz, np.zeros(len(dates), bool), "shift_forward")
            return np.asarray((dates - origin).total_seconds())
        if origin is not None:
            return np.asarray(pd.TimedeltaIndex(column).total_seconds())
        if column.dtype.kind == "O":
            column = column.astype(object)
        values = np.asarray(column.to_numpy(dtype=float, na_value=np.nan), dtype=float)
    except (TypeError, ValueError) as error:
        kind = {pd.Timestamp: "dates", pd.Timedelta: "durations"}.get(type(origin), "numeric")
        raise ValueError(f"Column {column.name!r} was {kind} in fit: {error}") from None
    return _check_no_infinity(values, column)


def _check_no_infinity(values: Floats, column: pd.Series) -> Floats:
    if np.isinf(values).any():
        raise ValueError(f"Column {column.name!r} contains infinity.")
    return values


@dataclass(frozen=True)
class CategoryIndex:
    """The categories of a column in fit, by name, in decreasing order of their weights."""

    names: pd.Index
    weights: Floats
    is_text: bool  # whether the values were strings

    @classmethod
    def from_column(cls, column: pd.Series, row_weights: Floats) -> tuple[CategoryIndex, Ints]:
        """Return the categories of `column`, and the index of each row's category."""
        codes, values = _factorize_column(column)
        value_names = np.array(list(map(_format_category, values)), dtype=object)
        names, name_codes = np.unique(value_names, return_inverse=True)
        totals = np.bincount(name_codes, np.bincount(codes, row_weights))
        order = np.argsort(-totals, kind="stable")
        is_text = any(isinstance(value, str) for value in values)
        index = cls(pd.Index(names[order]), totals[order], is_text)
        return index, np.argsort(order)[name_codes][codes]

    def find_indices(self, column: pd.Series) -> Ints:
        """Return the index in `names` of each row, or −1 for an unseen category.

        Without an exact match, a value matches the only name that differs from it in case or in
        surrounding spaces. Numbers also match by value, unless both are text, such as 01 and 1.
        """
        codes, values = _factorize_column(column)
        names = pd.Index(list(map(_format_category, values)))
        indices = self.names.get_indexer(names)
        if (indices < 0).any():
            by_value = not (self.is_text and any(isinstance(value, str) for value in values))
            keys = pd.Index([_make_match_key(name, by_value) for name in self.names], dtype=object)
            is_unique = ~keys.duplicated(keep=False)
            lookup = dict(zip(keys[is_unique], np.flatnonzero(is_unique), strict=True))
            for index in np.flatnonzero(indices < 0).tolist():
                indices[index] = lookup.get(_make_match_key(names[index], by_value), -1)
        return np.asarray(indices[codes])


def _factorize_column(column: pd.Series) -> tuple[Ints, list[object]]:
    try:
        codes, values = pd.factorize(column, use_na_sentinel=False)
    except TypeError, NotImplementedError:  # unhashable values
        codes, values = pd.factorize(column.astype("str"), use_na_sentinel=False)
    pairs = zip(values.tolist(), values.isna(), strict=True)
    return codes, [None if is_missing else value for value, is_missing in pairs]


def _format_category(value: object) -> str:
    """Return a name that is the same for 1, 1.0 and "1", and for a date in any type."""
    if value is None:
        return MISSING_CATEGORY
    if isinstance(value, bytes):
        return value.decode(errors="replace")
    if isinstance(value, date | datetime):
        return str(pd.Timestamp(value)).removesuffix(" 00:00:00")
    return str(value).removesuffix(".0") if isinstance(value, Real) else str(value)


def _make_match_key(name: str, by_value: bool) -> str | Decimal:
    key = name.strip().casefold()
    number = {"false": "0", "true": "1"}.get(key, key)
    return Decimal(number) if by_value and DECIMAL_NUMBER.fullmatch(number) else key
