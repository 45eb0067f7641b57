"""The parser for Excel workbooks."""

import io
import posixpath
import re
import zipfile
from collections.abc import Iterator
from typing import Any
from xml.etree import ElementTree

import numpy as np
from python_calamine import CalamineError, CalamineWorkbook, CellError, SheetVisibleEnum
from xlsxwriter.utility import xl_cell_to_rowcol

from explorer.tables.cells import RawTable, StringTable
from explorer.tables.limits import MAX_UNCOMPRESSED_BYTES, check_limit, check_line_count

type CellIndex = tuple[int, int]  # 0-based row and column
type Rows = list[list[Any]]

FORMULA_CELL = re.compile(rb"<c ([^>]*)>\s*<f\b(?:[^>]*/>|[^>]*>[^<]*</f>)\s*(?:<v>([^<]*)</v>)?")
SHARED_STRING_CELL = re.compile(rb't="s"[^>]*>\s*<v>(\d+)')
MIN_CELL_BYTES = len("<c><v>0</v></c>")
SHARED_STRINGS_PATH = "xl/sharedStrings.xml"
RELATIONSHIP_ID = "{http://schemas.openxmlformats.org/officeDocument/2006/relationships}id"


def parse_workbook(data: bytes, sheet_name: str | None) -> RawTable:
    """Parse the sheet `sheet_name`, by default the visible sheet with the largest area."""
    try:
        if is_zip := data.startswith(b"PK"):
            _check_declared_size(data)
        book = CalamineWorkbook.from_filelike(io.BytesIO(data))
        if sheet_name is not None and sheet_name not in book.sheet_names:
            raise ValueError(f"the workbook has no sheet {sheet_name!r}, only {book.sheet_names}")
        entries = book.sheets_metadata
        visible_names = [item.name for item in entries if item.visible == SheetVisibleEnum.Visible]
        is_ods = b"opendocument.spreadsheet" in data[:200]  # whose merged cells calamine omits
        sheets = (
            book.get_sheet_by_name(name, load_merged_cells=not is_ods)
            for name in ([sheet_name] if sheet_name else visible_names)
        )
        sheet = max(sheets, key=lambda candidate: candidate.height * candidate.width)
        check_line_count(sheet.total_height, sheet.total_width)
        rows: Rows = list(sheet.to_python(skip_empty_area=False, preserve_errors=True))
        uncalculated_cells = _apply_sheet_xml(data, sheet.name, rows) if is_zip else []
    except (CalamineError, zipfile.BadZipFile, ElementTree.ParseError) as error:
        raise ValueError(f"the file is not a valid workbook ({error})") from error
    _fill_merged_cells(rows, [] if is_ods else sheet.merged_cell_ranges)
    columns = list(zip(*rows, strict=True))
    numbers = [[cell if _is_number(cell) else np.nan for cell in column] for column in columns]
    cells = StringTable.from_columns(list(map(_format_cell, column)) for column in columns)
    sheet_count = len(visible_names)
    notes = [f"Sheet {sheet.name!r} was read, of {sheet_count}."] if sheet_count > 1 else []
    return RawTable(cells, notes, "", np.array(numbers, dtype=float).T, uncalculated_cells)


def _is_number(cell: object) -> bool:
    return type(cell) in (int, float)


def _format_cell(cell: object) -> str:
    if type(cell) is float and abs(cell) < 2**53:  # longer digit strings are read as text
        return str(cell).removesuffix(".0")
    return cell.value if isinstance(cell, CellError) else str(cell)


def count_declared_cells(data: bytes) -> int:
    """Return the area of an .xlsx file's sheets, or the cells that their XML can hold if more."""
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        area = sum(height * width for height, width in _iterate_declared_shapes(archive))
        return max(area, sum(member.file_size for member in archive.infolist()) // MIN_CELL_BYTES)


def _iterate_declared_shapes(archive: zipfile.ZipFile) -> Iterator[tuple[int, int]]:
    for member in archive.infolist():
        with archive.open(member) as file:
            last_cell = re.search(rb'<dimension ref="\w+:([A-Z]{1,3}\d+)"', file.read(4096))
        if last_cell:
            row_index, column_index = xl_cell_to_rowcol(last_cell[1].decode())
            yield row_index + 1, column_index + 1


def _check_declared_size(data: bytes) -> None:
    """Check the limits before parsing, which allocates a sheet's whole bounding range."""
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        members = archive.infolist()
        byte_count = sum(member.file_size for member in members)
        check_limit(byte_count, MAX_UNCOMPRESSED_BYTES, "uncompressed bytes")
        for shape in _iterate_declared_shapes(archive):
            check_line_count(*shape)
        if SHARED_STRINGS_PATH in archive.namelist():
            _check_shared_strings(archive, byte_count)


def _check_shared_strings(archive: zipfile.ZipFile, byte_count: int) -> None:
    """A string is stored once, but the parser copies it to each cell that refers to it."""
    lengths = list(map(len, archive.read(SHARED_STRINGS_PATH).split(b"<si")[1:]))
    max_cell_count = byte_count // len('<c t="s"><v>0</v></c>')
    if max(lengths, default=0) * max_cell_count <= MAX_UNCOMPRESSED_BYTES:
        return
    size_by_index = {b"%d" % index: length for index, length in enumerate(lengths)}
    sheets = (archive.read(name) for name in archive.namelist() if "worksheets/sheet" in name)
    indices = (match[1] for xml in sheets for match in SHARED_STRING_CELL.finditer(xml))
    text_size = sum(size_by_index.get(index, 0) for index in indices)
    check_limit(text_size, MAX_UNCOMPRESSED_BYTES, "bytes of text")


def _fill_merged_cells(rows: Rows, ranges: list[tuple[CellIndex, CellIndex]]) -> None:
    """Copy a merged range's value to all its cells, unless it is a title or a group heading."""
    first_numeric_row = next((i for i, row in enumerate(rows) if any(map(_is_number, row))), 0)
    for (top, left), (bottom, right) in ranges:
        if top >= len(rows) or left >= len(rows[top]):
            continue
        if sum(cell != "" for cell in rows[top]) < 2 and (right > left or top < first_numeric_row):
            continue
        if bottom + 1 < first_numeric_row:  # the row below has these columns' own names
            right = left
        for row in rows[top : bottom + 1]:
            row[left : right + 1] = [rows[top][left]] * len(row[left : right + 1])


def _apply_sheet_xml(data: bytes, sheet_name: str, rows: Rows) -> list[CellIndex]:
    """Apply zero-padding formats to `rows`, and return the formula cells with no stored value.

    calamine exposes neither number formats nor formulas.
    """
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        try:
            book_xml = archive.read("xl/workbook.xml")
            sheet_xml = archive.read(_find_sheet_path(archive, book_xml, sheet_name))
        except KeyError:  # not the .xlsx layout
            return []
        has_styles = "xl/styles.xml" in archive.namelist()
        widths = _find_padding_styles(archive.read("xl/styles.xml")) if has_styles else {}
    for style, width in widths.items():
        cells = re.findall(rb'<c ([^>]*\bs="%d"[^>]*)>\s*<v>\d+</v>' % style, sheet_xml)
        for row, column in _find_cell_indices(cells):
            if _is_number(rows[row][column]):
                rows[row][column] = f"{int(rows[row][column]):0{width}}"
    formulas = FORMULA_CELL.findall(sheet_xml) if b"<f" in sheet_xml else []
    # XlsxWriter stores 0 for every formula, and asks the spreadsheet to recalculate.
    if b"fullCalcOnLoad" in book_xml and all(value == b"0" for _, value in formulas):
        return _find_cell_indices([attributes for attributes, _ in formulas])
    return _find_cell_indices(
        [attributes for attributes, value in formulas if not value and b't="str"' not in attributes]
    )


def _find_cell_indices(attribute_lists: list[bytes]) -> list[CellIndex]:
    matches = (re.search(rb'\br="([A-Z]+\d+)"', attributes) for attributes in attribute_lists)
    return [xl_cell_to_rowcol(match[1].decode()) for match in matches if match]


def _find_sheet_path(archive: zipfile.ZipFile, book_xml: bytes, sheet_name: str) -> str:
    sheets = ElementTree.fromstring(book_xml).iterfind("{*}sheets/{*}sheet")
    relationship_ids = {sheet.get("name"): sheet.get(RELATIONSHIP_ID) for sheet in sheets}
    relationships = ElementTree.fromstring(archive.read("xl/_rels/workbook.xml.rels"))
    targets = {item.get("Id"): item.get("Target", "") for item in relationships}
    return posixpath.join("/xl", targets[relationship_ids[sheet_name]]).lstrip("/")


def _find_padding_styles(styles_xml: bytes) -> dict[int, int]:
    """Map the index of each cell style with a number format such as 000000 to that width."""
    styles = ElementTree.fromstring(styles_xml)
    widths = {
        item.get("numFmtId"): len(code)
        for item in styles.iterfind("{*}numFmts/{*}numFmt")
        if re.fullmatch("0{2,}", code := item.get("formatCode", ""))
    }
    format_ids = (style.get("numFmtId") for style in styles.iterfind("{*}cellXfs/{*}xf"))
    return {index: widths[key] for index, key in enumerate(format_ids) if key in widths}
