"""The parser for delimited text: CSV, TSV and space-aligned columns."""

import csv
import io
import re
from contextlib import suppress
from itertools import zip_longest

import chardet
import clevercsv
import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from explorer.tables.cells import RawTable, StringTable
from explorer.tables.limits import check_line_count
from explorer.tables.values import is_number
from explorer.tables.write import FORMULA_PREFIX

# A numeric table has too few letters to discriminate between more code pages.
ENCODINGS = ["ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "cp1252"]
# In cp1252, accented letters adjoin ASCII letters. Short files mislead chardet without this test.
# The lookbehind follows the first byte, so that the search can skip ASCII text.
CYRILLIC_WORD = re.compile(rb"[\xc0-\xff](?<![A-Za-z\xc0-\xff].)[\xc0-\xff]++(?![A-Za-z])")
QUOTED_CELL = re.compile(r'(?<![^,;|\t\n])"(?:[^"]++|"")*+"(?![^,;|\t\n])')
SAMPLE_LENGTH = 1_000  # characters from each end of the text, extended to whole lines
MAX_SAMPLE_LENGTH = 200_000
SPACES = "".join(filter(str.isspace, map(chr, range(0x3001)))).replace("\n", "")
SINGLE_COLUMN_DELIMITER = "\x1f"  # a control character that does not occur in cells


def parse_text(data: bytes, encoding: str | None, decimal: str | None) -> RawTable:
    text, notes = _decode_text(data, encoding)
    if "\r" in text:
        text = io.IncrementalNewlineDecoder(None, translate=True).decode(text, final=True)
    if not text.endswith("\n") or text.endswith(("\n\n", "\x1a\n")):
        text = text.rstrip("\x1a\n") + "\n"
    sample = _get_sample(text)
    if declaration := re.match(r'"?sep=(.)"?[,;\t ]*(?=\n)', text, flags=re.IGNORECASE):
        delimiter, text = declaration[1], text[declaration.end() :]
    else:
        delimiter = _detect_delimiter(sample, decimal)
    if not delimiter and _is_space_aligned(sample):
        delimiter, text = ",", re.sub(" +", ",", re.sub("(?m)^ +", "", text))
        notes.append("The columns were split at spaces.")
    cells = _split_cells(text, delimiter or SINGLE_COLUMN_DELIMITER)
    if "'" in text:  # remove the formula escapes that `serialize_table` adds
        pattern = rf"^'({FORMULA_PREFIX})"
        unescaped = [pc.replace_substring_regex(column, pattern, r"\1") for column in cells.columns]
        cells = StringTable(unescaped, cells.row_numbers)
    return RawTable(cells, notes, delimiter)


def _decode_text(data: bytes, encoding: str | None) -> tuple[str, list[str]]:
    """Return the text, and a note if a code page was detected."""
    notes = []
    if encoding is None:
        candidates = ENCODINGS + ["cp1251"] * (
            not data.isascii() and bool(CYRILLIC_WORD.search(data))
        )
        detection = chardet.detect(data, max_bytes=len(data), include_encodings=candidates)
        encoding = detection["encoding"]  # None for binary data
        if encoding and not encoding.lower().startswith(("utf", "ascii")):
            notes.append(f"The text was read as {encoding}; if letters look wrong, save as UTF-8.")
    try:
        if not encoding or "\0" in (text := data.decode(encoding)):
            raise ValueError("the format is not text, Excel or Parquet")
    except (UnicodeError, LookupError) as error:
        raise ValueError(f"decoding failed ({error}). Save the file as CSV UTF-8") from error
    return text.removeprefix("\ufeff"), notes


def _get_sample(text: str) -> str:
    """Return the first and the last lines, since the first may all be comments."""
    head_end = text.find("\n", SAMPLE_LENGTH) + 1 or len(text)
    tail_start = max(head_end, text.rfind("\n", 0, -SAMPLE_LENGTH) + 1)
    return (text[:head_end] + text[tail_start:])[:MAX_SAMPLE_LENGTH]


def _detect_delimiter(sample: str, decimal: str | None) -> str:
    """Return the delimiter, or "" for a single column."""
    # A comma can be both the delimiter and the decimal separator only if cells are quoted.
    excludes_comma = decimal == "," and ',"' not in sample and '",' not in sample
    candidates = ";\t|" if excludes_comma else ";\t|,"
    unquoted = QUOTED_CELL.sub("", sample)
    present = "".join(delimiter for delimiter in candidates if delimiter in unquoted)
    if len(present) < 2 and present in unquoted.partition("\n")[0]:
        return present  # clevercsv would also try other quote characters, and may then tie
    dialect = clevercsv.Sniffer().sniff(sample, delimiters=candidates)
    if dialect is None:
        raise ValueError("the delimiter is ambiguous. Declare it in a first line such as 'sep=;'")
    return dialect.delimiter or ""


def _is_space_aligned(sample: str) -> bool:
    """Return whether a single column holds numbers in the format of `numpy.savetxt`."""
    rows = [row for line in sample.splitlines() if (row := line.split())]
    is_rectangular = len({*map(len, rows)}) == 1 and len(rows[-1]) > 1
    return is_rectangular and "," not in sample and any(map(is_number, rows[-1]))


def _split_cells(text: str, delimiter: str) -> StringTable:
    line_count, quote_count = text.count("\n"), text.count('"') if '"' in text else 0
    check_line_count(line_count, text.count(delimiter) // line_count + 1)
    column_count = text.count(delimiter, 0, text.index("\n")) + 1
    check_line_count(1, column_count)
    if not quote_count or (quote_count % 2 == 0 and ' "' not in text):
        with suppress(pa.ArrowInvalid):  # Arrow rejects rows of unequal length
            return _split_rectangular(text, delimiter, column_count, has_quotes=quote_count > 0)
    reader = csv.reader(io.StringIO(text), delimiter=delimiter, skipinitialspace=True)
    try:
        rows = list(reader)
    except csv.Error as error:
        raise ValueError(f"near row {reader.line_num}, a quote is never closed") from error
    if rows[-1] and rows[-1][-1].endswith("\n") and not text.endswith('"\n'):
        raise ValueError(f"row {len(rows)} opens a quote that is never closed")
    check_line_count(len(rows), max(map(len, rows)))
    return StringTable.from_columns(zip_longest(*rows, fillvalue=""))


def _split_rectangular(
    text: str, delimiter: str, column_count: int, has_quotes: bool
) -> StringTable:
    names = list(map(str, range(column_count)))
    table = pyarrow.csv.read_csv(
        pa.BufferReader(text.encode()),
        pyarrow.csv.ReadOptions(column_names=names, use_threads=False, block_size=1 << 24),
        pyarrow.csv.ParseOptions(
            delimiter=delimiter, newlines_in_values=has_quotes, ignore_empty_lines=False
        ),
        pyarrow.csv.ConvertOptions(check_utf8=False, column_types=dict.fromkeys(names, "utf8")),
    )
    # Trimming takes 15% of the reading time, and most numeric files have no whitespace to trim.
    header_end = text.index("\n")
    has_spaces = any(text.find(space, header_end) >= 0 for space in SPACES.replace(delimiter, ""))
    has_padded_header = any(name != name.strip() for name in text[:header_end].split(delimiter))
    if has_quotes or has_spaces or has_padded_header:
        return StringTable.from_columns(table.columns)
    return StringTable(table.columns, np.arange(1, len(table) + 1))
