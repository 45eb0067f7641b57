"""Read files into validated tables, and write results to files."""

from explorer.tables.atomic import replace_file
from explorer.tables.bundled import bundled_table
from explorer.tables.column_types import (
    get_column_type,
    list_numeric_columns,
    parse_column_types,
    set_column_types,
)
from explorer.tables.columns import (
    describe_row,
    find_column,
    get_row_numbers,
    has_column,
    read_date_column,
    read_label_column,
    read_number_column,
)
from explorer.tables.features import read_features
from explorer.tables.limits import MAX_BYTES
from explorer.tables.read import read_table
from explorer.tables.results import append_results, select_prediction_rows
from explorer.tables.select import Selection, select
from explorer.tables.spelling import get_cell_text
from explorer.tables.write import OUTPUT_SUFFIXES, serialize_table, write_table

__all__ = [
    "MAX_BYTES",
    "OUTPUT_SUFFIXES",
    "Selection",
    "append_results",
    "bundled_table",
    "describe_row",
    "find_column",
    "get_cell_text",
    "get_column_type",
    "get_row_numbers",
    "has_column",
    "list_numeric_columns",
    "parse_column_types",
    "read_date_column",
    "read_features",
    "read_label_column",
    "read_number_column",
    "read_table",
    "replace_file",
    "select",
    "select_prediction_rows",
    "serialize_table",
    "set_column_types",
    "write_table",
]
