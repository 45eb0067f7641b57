"""Recognize and parse dates in text cells."""

import pandas as pd

_TIME = r"(?:,?[T ] ?\d{1,2}:\d\d(?::\d\d(?:\.\d+)?)?(?: ?[AP]M)?(?: ?(?:Z|UTC|[+-]\d\d:?\d\d))?)?"
_MONTH = r"(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]{0,6}\.?"
_YEAR_FIRST = r"[12]\d{3}[-/.]\d{1,2}[-/.]\d{1,2}"
_YEAR_LAST = r"\d{1,2}[-/.]\d{1,2}[-/.][12]\d{3}"
_NAMED_MONTH = rf"(?:\d{{1,2}}[- ]{_MONTH}|{_MONTH} \d{{1,2}}),?[- ]"
# The forms that no code is likely to have, which `read_table` stores as datetime64.
FULL_DATE = rf"(?i)(?:{_YEAR_FIRST}|{_YEAR_LAST}|{_NAMED_MONTH}\d{{4}}){_TIME}"
_SHORT_YEAR = rf"(?:\d{{1,2}}/\d{{1,2}}/|\d\d\.\d\d\.|{_NAMED_MONTH})\d\d{_TIME}"
_YEAR_MONTH = rf"(?:19|20)\d\d-(?:0[1-9]|1[0-2])|{_MONTH}[- ]\d{{4}}"
ANY_DATE = rf"{FULL_DATE}|{_SHORT_YEAR}|{_YEAR_MONTH}"


class AmbiguousDateError(ValueError):
    """Cells are different valid dates with the day first and with the month first."""

    def __init__(self, index: int) -> None:
        super().__init__(index)
        self.index = index  # the label of the first such cell


def parse_dates(cells: pd.Series, day_first: bool | None = None) -> pd.Series:
    """Parse `cells`, with NaT for invalid dates. `day_first` is inferred by default."""
    is_compact = cells.str.fullmatch(r"[12]\d{3}(?:\d{4})?")  # only in a column typed as dates
    cells = cells.where(cells.str.fullmatch(ANY_DATE) | is_compact)
    cells = cells.str.replace(r"^(\d{1,2}[-/.]\d{1,2}[-/.])([0-6]\d)\b", r"\g<1>20\2", regex=True)
    cells = cells.str.replace(r"^(\d{1,2}[-/.]\d{1,2}[-/.])([7-9]\d)\b", r"\g<1>19\2", regex=True)
    pattern = r"^(\d{1,2})[-/.](\d{1,2})[-/.](\d{4}),?"
    if not cells.str.match(pattern).any():
        return _parse_unambiguous_dates(cells)
    if day_first is None and cells.str.match(r"\d{1,2}\.").any():
        day_first = True  # no locale writes month.day.year
    day_dates, month_dates = (
        _parse_unambiguous_dates(cells.str.replace(pattern, order, regex=True))
        for order in (r"\3-\2-\1", r"\3-\1-\2")
    )
    if day_first is None:
        differs = day_dates.notna() & (day_dates != month_dates)
        if day_dates.count() == month_dates.count() and differs.any():
            raise AmbiguousDateError(cells.index.tolist()[differs.argmax()])
        day_first = day_dates.count() > month_dates.count()
    return day_dates if day_first else month_dates


def _parse_unambiguous_dates(cells: pd.Series) -> pd.Series:
    """Parse dates that start with the year or name the month. Any offset converts all to UTC."""
    dates = pd.to_datetime(cells, format="ISO8601", errors="coerce", utc=True)
    if (is_unparsed := dates.isna() & cells.notna()).any():
        others = pd.to_datetime(cells[is_unparsed], format="mixed", errors="coerce", utc=True)
        dates = pd.concat([dates[~is_unparsed], others]).reindex(cells.index)
    has_offset = cells.str.contains(r":\d\d.*(?:Z|UTC|[+-]\d\d:?\d\d)$").any()
    return dates if has_offset else dates.dt.tz_localize(None)
