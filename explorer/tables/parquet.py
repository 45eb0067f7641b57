"""The parser for Parquet files."""

import io

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow.parquet import FileMetaData, ParquetFile

from explorer.tables.cells import StringTable
from explorer.tables.layout import make_unique_names
from explorer.tables.limits import MAX_CELLS, MAX_UNCOMPRESSED_BYTES, check_limit, check_shape
from explorer.tables.values import convert_columns


def parse_parquet(data: bytes) -> pd.DataFrame:
    try:
        file = ParquetFile(io.BytesIO(data))
        metadata = file.metadata
        check_shape(metadata.num_rows, metadata.num_columns)
        _check_decoded_size(data, metadata)
        arrow_table = file.read()
        columns = _list_parquet_columns(arrow_table)
        values = [_convert_arrow_column(column) for _, column in columns]
    except (pa.ArrowException, OSError) as error:
        raise ValueError(f"the file is not valid Parquet ({error})") from error
    if not (values and len(arrow_table)):
        raise ValueError("the table has no rows of data")
    table = pd.DataFrame(
        dict(zip(make_unique_names(name for name, _ in columns), values, strict=True))
    )
    table.attrs = {"notes": []}
    return table


def count_parquet_cells(data: bytes) -> int:
    metadata = ParquetFile(io.BytesIO(data)).metadata
    return int(metadata.num_rows * metadata.num_columns)


def _check_decoded_size(data: bytes, metadata: FileMetaData) -> None:
    """Check the size in memory, which the metadata understates if values repeat."""
    groups = list(map(metadata.row_group, range(metadata.num_row_groups)))
    stored_size = sum(group.total_byte_size for group in groups)
    check_limit(stored_size, MAX_UNCOMPRESSED_BYTES, "uncompressed bytes")
    value_count = byte_count = 0
    dictionary_columns, prefix_columns = list[str](), list[str]()
    for index, column in enumerate(metadata.schema):
        chunks = [group.column(index) for group in groups]
        count = sum(chunk.num_values for chunk in chunks)  # includes the items of lists
        value_count, byte_count = value_count + count, byte_count + count * max(column.length, 0)
        if column.physical_type == "BYTE_ARRAY":
            has_prefixes = any("DELTA_BYTE_ARRAY" in chunk.encodings for chunk in chunks)
            (prefix_columns if has_prefixes else dictionary_columns).append(column.path)
    check_limit(value_count, MAX_CELLS, "cells")
    file = ParquetFile(io.BytesIO(data), metadata=metadata, read_dictionary=dictionary_columns)
    arrays = (array for column in file.read(dictionary_columns).columns for array in column.chunks)
    byte_count += sum(map(_compute_decoded_size, arrays))
    for batch in file.iter_batches(256, columns=prefix_columns) if prefix_columns else ():
        if (byte_count := byte_count + batch.nbytes) > MAX_UNCOMPRESSED_BYTES:
            break
    check_limit(byte_count, MAX_UNCOMPRESSED_BYTES, "or more uncompressed bytes")


def _compute_decoded_size(array: pa.Array) -> int:
    if pa.types.is_dictionary(array.type):
        return int(pc.sum(pc.binary_length(array.dictionary).take(array.indices)).as_py() or 0)
    if pa.types.is_struct(array.type):
        return sum(map(_compute_decoded_size, array.flatten()))
    return _compute_decoded_size(array.values) if array.type.num_fields else int(array.nbytes)


def _list_parquet_columns(table: pa.Table) -> list[tuple[str, pa.ChunkedArray]]:
    """Return the levels of a pandas index, unless they are anonymous row numbers, then the rest."""
    levels = (table.schema.pandas_metadata or {}).get("index_columns", [])
    index_columns = []
    for level in levels:
        if isinstance(level, dict):  # a RangeIndex is stored as metadata
            values = range(level["start"], level["stop"], level["step"])
            if level["name"] is not None and len(values) == len(table):
                index_columns.append((str(level["name"]), pa.chunked_array([values], "int64")))
        elif level in table.column_names:
            is_anonymous = level.startswith("__index_level_")
            if not (is_anonymous and len(levels) == 1 and pa.types.is_integer(table[level].type)):
                index_columns.append(("index" if is_anonymous else level, table[level]))
    columns = zip(table.column_names, table.columns, strict=True)
    return index_columns + [(name, column) for name, column in columns if name not in levels]


def _convert_arrow_column(column: pa.ChunkedArray) -> pd.Series:
    """Convert `column` to numbers, booleans, times or strings, without parsing any string."""
    if pa.types.is_dictionary(column.type):
        column = column.cast(column.type.value_type)
    if pa.types.is_decimal(column.type):
        column = column.cast("utf8")
        return convert_columns(StringTable.from_columns([column.fill_null("")]), [""], ".", ",")[""]
    values: pd.Series = column.to_pandas(date_as_object=False)
    if pa.types.is_integer(column.type) and column.null_count and values.abs().max() >= 2**53:
        values = column.cast("utf8").to_pandas()  # float64 would round these integers
    return values if values.dtype.kind in "iufbMm" else values.astype("str")
