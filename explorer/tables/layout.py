"""Layout inference: locate the header and the data rows among titles, units and totals."""

import re
from collections.abc import Iterable
from itertools import pairwise
from statistics import median_high

import numpy as np

from explorer.tables.cells import StringTable, is_equal, is_nonempty
from explorer.tables.dates import FULL_DATE
from explorer.tables.values import is_missing, is_number

TOTAL_PATTERN = re.compile(r"(?i)(grand |sub)?(totals?|sum|summe|gesamt|mean|average)\s*:?")
UNIT_PATTERN = re.compile(r"[(\[].*[)\]]|[-–—%°$€£¥]\w?|[µumck]?[gms]|")
REMARK_PATTERN = re.compile(r"^[#*©(]|: | .* ")
DASHES = {"-", "–", "—"}
HEADER_SEARCH_ROW_COUNT = 200
FOOTER_SEARCH_ROW_COUNT = 20
NO_DATA_MESSAGE = "the table has a header and no rows of data"

type StringRow = list[str]


def find_table(
    cells: StringTable, header: bool | None
) -> tuple[StringTable, dict[str, int], list[str]]:
    """Return the data, each column's name and index in `cells`, and notes on dropped rows."""
    masks = [is_nonempty(column) for column in cells.columns]
    column_indices = [index for index, mask in enumerate(masks) if mask.any()]
    if not column_indices:
        raise ValueError("the file is empty")
    cells = cells.select_columns(column_indices).filter_rows(np.any(masks, axis=0))
    head = cells[:HEADER_SEARCH_ROW_COUNT].to_rows()
    start = _find_first_row(head, cells.row_numbers[: len(head)].tolist())
    notes = [f"Left out {format_count(start, 'row')} above the table."] if start else []
    if header is None:
        header = _is_header(head[start], head[start + 1 :], cells.row_numbers[start])
    names = head[start] if header else [""] * len(column_indices)
    body, head = cells[start + header :], head[start + header :]
    if not header:
        notes.append("The table has no header, so its columns are numbered.")
    if not head:
        raise ValueError(NO_DATA_MESSAGE)
    if empty_count := body.row_numbers[-1] - body.row_numbers[0] + 1 - len(body):
        notes.append(f"Left out {format_count(empty_count, 'empty row')}.")
    non_data_rows = {
        "of units": body.row_numbers[:1].tolist() if _is_unit_row(head[0], head[1:]) else [],
        "repeating the header": _find_repeated_headers(body, names),
        "of totals or remarks": _find_footer(body),
    }
    for reason, rows in non_data_rows.items():
        if rows:
            notes.append(f"Left out {format_count(len(rows), 'row')} {reason} (row {rows[0]}).")
            body = body.filter_rows(~np.isin(body.row_numbers, rows))
    if not body:
        raise ValueError(NO_DATA_MESSAGE)
    if header:
        _check_row_lengths(body, names)
    used = [
        index for index, name in enumerate(names) if name or is_nonempty(body.columns[index]).any()
    ]
    unique_names = make_unique_names(names[index] for index in used)
    indices = {name: column_indices[index] for name, index in zip(unique_names, used, strict=True)}
    return body.select_columns(used), indices, notes


def format_count(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def make_unique_names(names: Iterable[str]) -> list[str]:
    """Replace empty names by "column N", and append " (N)" to duplicates."""
    unique_names: dict[str, None] = {}
    for column_number, name in enumerate(names, start=1):
        name = " ".join(name.split()) or f"column {column_number}"
        while name in unique_names:
            name = f"{name} ({column_number})"
        unique_names[name] = None
    return list(unique_names)


def _find_first_row(head: list[StringRow], row_numbers: list[int]) -> int:
    """Skip titles and comments, which are narrower than the table or precede an empty row."""
    nonempty_indices = [[index for index, cell in enumerate(row) if cell] for row in head]
    lower_half = nonempty_indices[len(head) // 2 :]
    last_column = median_high(indices[-1] for indices in lower_half)
    width = median_high(map(len, lower_half))
    full_rows = [
        row
        for row, indices in enumerate(nonempty_indices)
        if indices[-1] >= last_column and len(indices) >= width - (indices[0] > 0 and width > 1)
    ]
    if not full_rows:
        return 0
    first_numeric_row = next((row for row in full_rows if any(map(is_number, head[row]))), None)
    text_rows = [row for row in full_rows if row < (first_numeric_row or 0)]
    if text_rows:
        # Rows of text may be data. The header is the first non-title with no empty row below it.
        last = text_rows[-1]
        return next(
            row
            for row in text_rows
            if row_numbers[last] - row_numbers[row] == last - row
            and (row == last or not _is_title(head[row], head[row + 1]))
        )
    start = full_rows[0]
    if first_numeric_row != start or _count_numeric_column_names(head[start], head[start + 1 :]):
        return start
    # Include adjacent data rows whose last cells are empty, and a header with too few names.
    while start and row_numbers[start - 1] + 1 == row_numbers[start]:
        if head[start - 1][0].startswith("#"):
            break
        start -= 1
        if not any(map(is_number, head[start])):
            break
    return start


def _is_title(row: StringRow, next_row: StringRow) -> bool:
    """Distinguish a title above a header from a header above units or missing values."""
    is_prose = row[0].count(" ") >= min(len(row), 2) or row[0].endswith(":")
    has_only_units = all(map(UNIT_PATTERN.fullmatch, next_row))
    has_missing = any(map(is_missing, filter(None, next_row)))
    return row[0].startswith("#") or (is_prose and not has_only_units and not has_missing)


def _count_numeric_column_names(row: StringRow, next_rows: list[StringRow]) -> int:
    """Count the text cells of `row` whose column is mostly numeric in `next_rows`."""
    return sum(
        2 * sum(map(is_number, column)) > sum(not is_missing(value) for value in column)
        for cell, column in zip(row, zip(*next_rows[:20], strict=True), strict=False)
        if _is_text(cell)
    )


def _is_text(cell: str) -> bool:
    return not (is_number(cell) or is_missing(cell))


def _find_recurring_cells(row: StringRow, next_rows: list[StringRow]) -> set[str]:
    """Return the cells of `row` that occur again in their column."""
    return {
        cell for index, cell in enumerate(row) if any(other[index] == cell for other in next_rows)
    }


def _is_date(cell: str) -> bool:
    return bool(re.fullmatch(FULL_DATE, cell))


def _is_categorical_row(row: StringRow, next_rows: list[StringRow]) -> bool:
    """Return whether at least half of `row` recurs below, other than as a repeated header."""
    other_rows = [other for other in next_rows if other != row]
    recurring_cells = _find_recurring_cells(row, other_rows) - {""}
    recurring_count = sum(cell in recurring_cells for cell in row)
    is_frequent = next_rows.count(row) > max(1, len(next_rows) / 10)
    return is_frequent or 2 * recurring_count >= len(row)


def _is_header(row: StringRow, next_rows: list[StringRow], row_number: int) -> bool:
    numbers, texts = list(filter(is_number, row)), list(filter(_is_text, row))
    if not next_rows or _count_numeric_column_names(row, next_rows):
        return True
    if any(all(map(_is_date, pair)) for pair in zip(row, next_rows[0], strict=True)):
        return False
    if not numbers:
        return not _is_categorical_row(row, next_rows)
    if any(map(_is_text, _find_recurring_cells(row, next_rows))):
        return False
    # Numeric column names, such as wavelengths or years, form an arithmetic progression.
    if len(numbers) > 2 and all(cell.isdecimal() for cell in numbers):
        steps = {int(right) - int(left) for left, right in pairwise(numbers)}
        if len(steps) == 1 and min(steps) > 0 and (texts or len(numbers) > 4 or numbers[0] == "0"):
            return True
    if texts:
        raise ValueError(
            f"row {row_number} could be the header or data, since it contains both {texts[0]!r} "
            f"and the number {numbers[0]}. Name each column, or set the header option"
        )
    return False


def _is_unit_row(row: StringRow, next_rows: list[StringRow]) -> bool:
    """Return whether `row` contains units, with a dash for a dimensionless column."""
    if any(is_number(cell) or cell.startswith(("<", ">")) for cell in row):
        return False
    if not any(is_number(cell) for other in next_rows for cell in other):
        return False
    recurring_cells = _find_recurring_cells(row, next_rows)
    if not all(map(is_missing, recurring_cells)):
        return False
    name_count = _count_numeric_column_names(row, next_rows)
    non_unit_count = sum(not UNIT_PATTERN.fullmatch(cell) for cell in row)
    has_dash = len(row) > 1 and bool(DASHES.intersection(row) - recurring_cells)
    return name_count > min(non_unit_count, 1) or (has_dash and non_unit_count <= name_count)


def _find_repeated_headers(body: StringTable, names: list[str]) -> list[int]:
    for index, name in enumerate(names):
        body = body.filter_rows(is_equal(body.columns[index], name))
    return list(body.row_numbers)


def _find_footer(body: StringTable) -> list[int]:
    """Return the row numbers of the trailing totals and remarks."""
    end = len(body)
    for row in reversed(body[-FOOTER_SEARCH_ROW_COUNT:].to_rows()[1:]):
        first, *others = filter(None, row)
        is_total = TOTAL_PATTERN.fullmatch(first) and not any(
            is_equal(column, first).any() for column in body[: end - 1].columns
        )
        is_detached = body.row_numbers[end - 1] > body.row_numbers[end - 2] + 1
        is_single_text = len(row) > 1 and row[0] and not others and not is_number(first)
        if not (is_total or (is_single_text and (is_detached or _is_remark(first, body[:end])))):
            break
        end -= 1
    return list(body.row_numbers[end:])


def _is_remark(cell: str, body: StringTable) -> bool:
    """Distinguish a remark from a data row that has only its first cell, such as an identifier."""
    cells: list[str] = body[-HEADER_SEARCH_ROW_COUNT:].columns[0].to_pylist()
    above = cells[: max(1, len(cells) - FOOTER_SEARCH_ROW_COUNT, len(cells) // 2)]
    if re.fullmatch(r"([-=*_`~])\1{2,}", cell):  # a rule, or the end of a code block
        return True
    if " " not in cell or _is_date(cell) or any(" " in other for other in above):
        return cell.count(" ") > 2 * max(other.count(" ") for other in above) + 2
    is_below_numbers = any(above) and all(map(is_number, filter(None, above)))
    return (is_below_numbers and not cell[0].isdigit()) or bool(REMARK_PATTERN.search(cell))


def _check_row_lengths(body: StringTable, names: list[str]) -> None:
    """Reject cells to the right of the last named column, which indicate a misaligned row."""
    named_count = max(index for index, name in enumerate(names) if name) + 1
    is_too_long = np.any([is_nonempty(column) for column in body.columns[named_count:]], axis=0)
    if is_too_long.any():
        index = int(is_too_long.argmax())
        value = next(filter(None, body[index : index + 1].to_rows()[0][named_count:]))
        raise ValueError(
            f"row {body.row_numbers[index]} has more cells than the header has names: {value!r} is "
            f"to the right of column {names[named_count - 1]!r}. Name that column, or quote a "
            "value that contains the delimiter; for a decimal comma, set the decimal option to ','"
        )
