"""Large files of a given shape, generated in seconds by repeating a block of random rows."""

import io
import zipfile

import numpy as np
import pandas as pd
import xlsxwriter
from xlsxwriter.utility import xl_rowcol_to_cell

BLOCK_ROW_COUNT = 500
SHEET_PATH = "xl/worksheets/sheet1.xml"


def make_table(row_count, column_count, class_count=2):
    """Return uniform columns with three decimals, and the classes of the first as the last."""
    values = np.random.default_rng(0).random((row_count, column_count - 1))
    table = pd.DataFrame(values.round(3, out=values), copy=False).add_prefix("x")
    names = np.array([f"class {code}" for code in range(class_count)])
    return table.assign(y=names[(table.x0.rank(method="first") - 1).astype(int) % class_count])


def _repeat_rows(template, row_count, column_count, digit_count):
    """Yield the text of `row_count` rows, in blocks. `template(cells)` formats one row."""
    shape = min(row_count, BLOCK_ROW_COUNT), column_count
    values = np.random.default_rng(0).integers(10 ** (digit_count - 1), 10**digit_count, shape)
    rows = [template(cells).encode() for cells in values.tolist()]
    for start in range(0, row_count, len(rows)):
        yield b"".join(rows[: row_count - start])


def make_csv(row_count, column_count, digit_count=2):
    header = ",".join(f"x{index}" for index in range(column_count)).encode() + b"\n"
    shape = row_count, column_count, digit_count
    return header + b"".join(_repeat_rows(lambda row: ",".join(map(str, row)) + "\n", *shape))


def make_workbook(row_count, column_count, digit_count=2):
    with xlsxwriter.Workbook(file := io.BytesIO()) as book:
        book.add_worksheet().write_row(0, 0, [f"x{index}" for index in range(column_count)])

    def format_row(cells):
        return "<row>" + "".join(f"<c><v>{cell}</v></c>" for cell in cells) + "</row>"

    options = {"compression": zipfile.ZIP_DEFLATED, "compresslevel": 1}
    with (
        zipfile.ZipFile(file) as source,
        zipfile.ZipFile(output := io.BytesIO(), "w", **options) as archive,
    ):
        for name in set(source.namelist()) - {SHEET_PATH}:
            archive.writestr(name, source.read(name))
        head, separator, tail = source.read(SHEET_PATH).partition(b"</sheetData>")
        old, new = (f':{xl_rowcol_to_cell(row, column_count - 1)}"' for row in (0, row_count))
        with archive.open(SHEET_PATH, "w") as sheet:
            sheet.write(head.replace(old.encode(), new.encode(), 1))
            sheet.writelines(_repeat_rows(format_row, row_count, column_count, digit_count))
            sheet.write(separator + tail)
    return output.getvalue()
