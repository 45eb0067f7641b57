"""Type inference: convert string cells to numbers, text and missing values, in any locale."""

import re
from contextlib import suppress
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from pandas.api.extensions import ExtensionArray

from explorer.arrays import Bools, Floats, Ints
from explorer.tables.cells import StringColumn, StringTable, is_nonempty
from explorer.tables.dates import FULL_DATE, AmbiguousDateError, parse_dates
from explorer.tables.identifiers import has_identifier_name
from explorer.tables.spelling import SourceCells

# These mean "missing" among numbers or dates. Among words they are values, as in none / mild.
MISSING_TOKENS = {"", "na", "n/a", "n.a.", "nan", "-nan", "null", "nil", "<na>", "missing", "\\n"}
MISSING_TOKENS |= {"none", "nat", "#n/a", "#na", "#null!", "?", ".", "-", "--", "–", "—"}
SPREADSHEET_ERROR = r"#(?:DIV/0!|VALUE!|REF!|NAME\?|NUM!|SPILL!|CALC!)"
UNIT_SUFFIX = r"^(.*\d) ?([%°µa-zA-Z][µ°a-zA-Z/²³]{0,9}|[a-z/]*m[23])$"
ASCII_EQUIVALENTS = {"−": "-", "\u00a0": " ", "\u202f": " ", "\u2009": " ", "’": "'"}
ASCII_EQUIVALENTS |= dict(zip("０１２３４５６７８９．－", "0123456789.-", strict=True))
ASCII_TRANSLATION = str.maketrans(ASCII_EQUIVALENTS)
HEAD_ROW_COUNT = 50
NONCANONICAL_NUMBER = r"^(0\d+|\+\d+|\d+\.\d*[1-9]0+|[\d.]+[eE]\d+)$"  # 007, +49, 1.10, 2E3


def _compile_number_pattern(decimal: str, thousands: str) -> re.Pattern[str]:
    integer = rf"(?:[0-9]+|[1-9][0-9]{{0,2}}(?:[{thousands} '][0-9]{{3}})+)"
    mantissa = rf"(?:{integer}(?:[{decimal}][0-9]*)?|[{decimal}][0-9]+)"
    return re.compile(rf"[+-]?(?:{mantissa}(?:e[+-]?[0-9]+)?|inf)")


NUMBER_PATTERNS = {".": _compile_number_pattern(".", ","), ",": _compile_number_pattern(",", ".")}
ANY_NUMBER = re.compile("|".join(regex.pattern for regex in NUMBER_PATTERNS.values()))


class AmbiguousDecimalError(ValueError):
    """A column parses to different numbers with "." and with "," as the decimal separator."""


def is_number(cell: str) -> bool:
    ascii_cell = cell if cell.isascii() else cell.translate(ASCII_TRANSLATION)
    return bool(ANY_NUMBER.fullmatch(ascii_cell.lower()))


def is_missing(cell: str) -> bool:
    return cell.lower() in MISSING_TOKENS


def convert_columns(
    cells: StringTable,
    names: list[str],
    decimal: str | None,
    delimiter: str,
    numeric_cells: Floats | None = None,
) -> pd.DataFrame:
    """Convert each column to numbers or dates if every cell is one or missing, and else to text."""
    numbers: dict[str, Floats] = {}
    formatted_columns: dict[str, pd.Series] = {}  # numbers that `_cast_numbers` does not parse
    observed_decimals: set[str] = set()
    # Files with these delimiters do not use "." as a thousands separator.
    default_decimal = "." if decimal is None and delimiter in (",", "|") else decimal
    for index, (name, column) in enumerate(zip(names, cells.columns, strict=True)):
        if numeric_cells is not None:
            column = pc.if_else(np.isnan(numeric_cells[:, index]), column, "")
        head = [cell for cell in column[:HEAD_ROW_COUNT].to_pylist() if not is_missing(cell)]
        is_typed_text = numeric_cells is not None and np.isnan(numeric_cells[:, index]).all()
        if _has_codes(name, column, bool(is_typed_text)):
            continue
        if result := _cast_numbers(column, head, decimal or ".,", default_decimal):
            numbers[name], column_decimal = result
            observed_decimals.update(column_decimal)
        elif all(re.search(r"\d|inf", cell, flags=re.IGNORECASE) for cell in head):
            strings = pd.Series(column, cells.row_numbers, dtype="str")
            if all(map(is_number, normalize_numbers(strings.iloc[:HEAD_ROW_COUNT]))):
                strings = normalize_numbers(strings)
                if strings.str.fullmatch(ANY_NUMBER.pattern).all():
                    formatted_columns[name] = strings
    decimals = _infer_decimals(formatted_columns, decimal, delimiter, observed_decimals)
    for name, strings in formatted_columns.items():
        parsed = _parse_formatted_numbers(strings, decimals[name]).reindex(cells.row_numbers)
        numbers[name] = np.asarray(parsed, dtype=np.float64)
    table: dict[str, Any] = {}
    for index, (name, column) in enumerate(zip(names, cells.columns, strict=True)):
        values = numbers.get(name)
        if values is not None and numeric_cells is not None:
            values = np.where(np.isnan(values), numeric_cells[:, index], values)
        if values is None or (np.isnan(values).all() and is_nonempty(column).any()):
            table[name] = _convert_dates_or_text(column)
        else:
            table[name] = _narrow_dtype(values, column)
    frame, source = pd.DataFrame(table), SourceCells(decimal, delimiter)
    if decimal is None and len(observed_decimals) == 1:
        (source["decimal"],) = observed_decimals
    for name, column in zip(names, cells.columns, strict=True):
        if table[name].dtype.kind != "O":
            source.columns[name] = table[name], column
    frame.attrs["source"] = source
    return frame


def _has_codes(name: str, column: StringColumn, is_typed_text: bool) -> bool:
    """Return whether `column` has codes, such as 082347, that conversion to numbers would alter."""
    if is_typed_text or has_identifier_name(name):
        return bool(pc.any(pc.match_substring_regex(column, NONCANONICAL_NUMBER)).as_py())
    is_integer = np.asarray(pc.ascii_is_decimal(column))
    if not is_integer.any():
        return False
    is_padded = np.asarray(pc.starts_with(column, "0")) & (np.asarray(pc.binary_length(column)) > 1)
    return bool((is_integer & is_padded).any())


def parse_numbers(cells: pd.Series, decimal: str | None, delimiter: str) -> pd.Series:
    """Parse text that may have one unit throughout. The result omits missing cells.

    It is NaN for invalid cells. The index of `cells` has the row numbers for error messages.
    """
    cells = drop_missing(cells)
    if unit := find_unit(cells):
        magnitudes, units = split_units(cells)
        cells = magnitudes.where(units == unit, cells)
    strings = normalize_numbers(cells)
    is_valid = strings.str.fullmatch(ANY_NUMBER.pattern)
    if not is_valid.all():
        return pd.Series(0.0, strings.index).where(is_valid)
    name = str(cells.name)
    decimals = _infer_decimals({name: strings}, decimal, delimiter, set())
    return _parse_formatted_numbers(strings, decimals[name])


def find_unit(column: pd.Series) -> str:
    """Return the most frequent unit of `column`, or "" unless most of its cells have one."""
    if column.dtype.kind != "O":
        return ""
    _, units = split_units(drop_missing(column.astype("str").str.strip()))
    return str(units[units != ""].mode()[0]) if (units != "").mean() > 0.5 else ""


def split_units(cells: pd.Series) -> tuple[pd.Series, pd.Series]:
    """Split cells such as "12 kg" into "12" and "kg". The unit of any other cell is ""."""
    units = cells.str.replace(UNIT_SUFFIX, r"\2", regex=True).where(
        cells.str.match(UNIT_SUFFIX), ""
    )
    return cells.str.replace(UNIT_SUFFIX, r"\1", regex=True), units


def drop_missing(cells: pd.Series) -> pd.Series:
    """Drop the text cells that mean "missing" among numbers."""
    return cells[cells.notna() & ~cells.str.lower().isin(MISSING_TOKENS)]


def _parse_formatted_numbers(cells: pd.Series, decimal: str) -> pd.Series:
    thousands = "," if decimal == "." else "."
    digits = cells.str.replace(rf"[{thousands} ']|^\+", "", regex=True).str.replace(",", ".")
    return digits.astype("float64[pyarrow]").astype(float)


def _cast_numbers(
    column: StringColumn, head: list[str], allowed_decimals: str, default_decimal: str | None
) -> tuple[Floats, str] | None:
    """Return the numbers and their decimal separator ("" if none occurs) by an Arrow cast.

    Return None if the cast fails, or if `head`, the first cells, leaves the separator ambiguous.
    """
    candidates = [key for key in allowed_decimals if all(map(NUMBER_PATTERNS[key].fullmatch, head))]
    head_text = "".join(head)
    if not candidates or (len(candidates) > 1 and "," in head_text):
        return None
    decimal = candidates[0]
    if decimal == "," and _contains_substring(column, "."):
        return None
    has_decimal = decimal in head_text or _contains_substring(column, decimal)
    if has_decimal and len(candidates) > 1 and decimal != default_decimal:
        return None
    if decimal == ",":
        column = pc.replace_substring(column, ",", ".", max_replacements=1)
    for is_present in is_nonempty, _is_not_missing:  # the first mask is faster to compute
        with suppress(pa.ArrowInvalid):
            mask, numbers = is_present(column), np.full(len(column), np.nan)
            numbers[mask] = pc.cast(column if mask.all() else column.filter(mask), "float64")
            return numbers, decimal if has_decimal else ""
    return None


def _is_not_missing(column: StringColumn) -> Bools:
    return ~np.asarray(pc.is_in(pc.ascii_lower(column), pa.array(MISSING_TOKENS)))


def _contains_substring(column: StringColumn, substring: str) -> bool:
    return bool(pc.any(pc.match_substring(column, substring)).as_py())


def normalize_numbers(cells: pd.Series) -> pd.Series:
    """Drop missing cells, and normalize signs, spaces and a currency that all cells share."""
    cells = drop_missing(cells).str.lower()
    if not cells.str.isascii().all():
        for character, replacement in ASCII_EQUIVALENTS.items():
            cells = cells.str.replace(character, replacement)
    if cells.str.contains(r"[$€£¥)]|\d-$").any() and cells.str.contains(r"\d").all():
        cells = cells.str.replace(r"^\((.*)\)$", r"-\1", regex=True)  # accounting format
        cells = cells.str.replace(r"^(.*\d)-$", r"-\1", regex=True)
        for currency in filter(lambda sign: cells.str.contains(sign, regex=False).all(), "$€£¥"):
            cells = cells.str.replace(f" ?[{currency}] ?", "", regex=True)
    return cells


def _convert_text(column: StringColumn) -> ExtensionArray:
    text: ExtensionArray = pd.array(pc.if_else(is_nonempty(column), column, None), "str")
    return text


def _convert_dates_or_text(column: StringColumn) -> ExtensionArray:
    text = _convert_text(column)
    head = [cell for cell in column[:HEAD_ROW_COUNT].to_pylist() if not is_missing(cell)]
    if not all(re.fullmatch(FULL_DATE, cell) for cell in head):
        return text
    if head:
        with suppress(pa.ArrowInvalid):  # ISO 8601 with no offset, which Arrow parses much faster
            times = pc.cast(pa.array(text), pa.timestamp("us"))
            return pd.array(times.to_numpy(zero_copy_only=False), "datetime64[us]")
    cells = drop_missing(pd.Series(text))
    if len(cells) and cells.str.fullmatch(FULL_DATE).all():
        with suppress(AmbiguousDateError):  # raised again if the column is used
            if (dates := parse_dates(cells)).notna().all():
                values: ExtensionArray = dates.reindex(range(len(text))).array
                return values
    return text


def _narrow_dtype(values: Floats, column: StringColumn) -> Floats | Ints | ExtensionArray:
    """Return integral `values` as integers, and digit strings too long for float64 as text."""
    magnitude = np.fmax.reduce(np.abs(values))
    if magnitude == np.inf:
        return values
    if magnitude >= 2**53:
        is_digits = pc.all(pc.match_substring_regex(column, r"^(-?\d*|\D*)$")).as_py()
        return _convert_text(column) if is_digits else values
    is_integral = values[0] % 1 == 0 and (values == np.rint(values)).all()
    return values.astype(np.int64) if is_integral else values


def _infer_decimals(
    columns: dict[str, pd.Series], decimal: str | None, delimiter: str, observed_decimals: set[str]
) -> dict[str, str]:
    """Return each column's decimal separator, from its cells or else from the other columns."""
    decimals: dict[str, str] = {}
    ambiguous_cells: dict[str, pd.Series] = {}
    for name, cells in columns.items():
        matches = {
            separator: cells.str.fullmatch(NUMBER_PATTERNS[separator].pattern)
            for separator in decimal or ".,"
        }
        candidates = [separator for separator, mask in matches.items() if mask.all()]
        if not candidates:
            mismatches = min((cells[~mask] for mask in matches.values()), key=len)
            raise ValueError(
                f"row {mismatches.index[0]}, column {name!r}: {mismatches.iloc[0]!r} does not use "
                "the same decimal separator as the rest of the column"
            )
        if len(candidates) == 1:
            decimals[name] = candidates[0]
        else:
            ambiguous_cells[name] = cells[cells.str.contains("[.,]")]
    observed_decimals = observed_decimals | set(decimals.values())
    for name, cells in ambiguous_cells.items():
        if len(observed_decimals) == 1:
            (decimals[name],) = observed_decimals
        elif cells.empty or (delimiter == "," and not cells.str.contains(",").any()):
            decimals[name] = "."
        else:
            raise AmbiguousDecimalError(
                f"row {cells.index[0]}, column {name!r}: {cells.iloc[0]!r} is ambiguous, because "
                "its separator may mark decimals or thousands. Set the decimal option to '.' or "
                "',', or save the numbers with no thousands separator and not with 3 decimals"
            )
    return decimals
