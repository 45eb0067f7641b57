"""Size limits of the tables that `read_table` accepts."""

MAX_BYTES = 100_000_000
MAX_UNCOMPRESSED_BYTES = 1_000_000_000  # workbooks and Parquet files are compressed
MAX_ROWS = 5_000_000
MAX_COLUMNS = 5_000
MAX_CELLS = 25_000_000


def check_limit(count: int, limit: int, unit: str) -> None:
    if count > limit:
        raise ValueError(f"the file has {count:,} {unit}, and the limit is {limit:,}")


def check_line_count(line_count: int, column_count: int) -> None:
    """Check a sheet or a text file, whose first line is the header."""
    check_shape(line_count - 1, column_count)


def check_shape(row_count: int, column_count: int) -> None:
    check_limit(row_count, MAX_ROWS, "rows")
    check_limit(column_count, MAX_COLUMNS, "columns")
    check_limit(row_count * column_count, MAX_CELLS, "cells")
