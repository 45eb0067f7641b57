"""A DataFrame in a saved file: an Arrow stream, which keeps its dtypes and contains no code."""

import base64
from collections.abc import Sequence
from typing import Any

import pandas as pd
import pyarrow as pa

from explorer.tables.column_types import ColumnTypes


def serialize_frame(table: pd.DataFrame) -> dict[str, Any]:
    """Return the cells and the declared column types of `table` in JSON types."""
    frame = table.set_axis(list(map(str, range(table.shape[1]))), axis="columns")
    frame.attrs = {}
    object_columns = [name for name, dtype in frame.dtypes.items() if dtype == object]  # noqa: E721
    for name, dtype in frame.dtypes.items():
        if dtype.kind == "O" or isinstance(dtype, pd.SparseDtype):
            frame[name] = _make_serializable(frame[name])
    arrow_table, sink = pa.Table.from_pandas(frame, preserve_index=False), pa.BufferOutputStream()
    with pa.ipc.new_stream(sink, arrow_table.schema) as writer:
        writer.write_table(arrow_table.combine_chunks())
    declared = table.attrs.get("types", {})
    return {
        "arrow": base64.b64encode(sink.getvalue()).decode(),
        "objects": object_columns,
        "types": [declared.get(name) for name in table.columns],
    }


def _make_serializable(column: pd.Series) -> pd.Series:
    """Return `column`, or its cells as text if Arrow cannot restore them, as for mixed types."""
    if isinstance(column.dtype, pd.SparseDtype):
        return pd.Series(column.to_numpy(), column.index)
    try:
        pa.Table.from_pandas(column.to_frame(), preserve_index=False).to_pandas()
    except pa.ArrowException, OverflowError, TypeError, ValueError:
        text = column.astype("str")
        return text.astype("category") if isinstance(column.dtype, pd.CategoricalDtype) else text
    return column


def parse_frame(saved: dict[str, Any], names: Sequence[Any] | None) -> pd.DataFrame:
    """Invert `serialize_frame`. Without `names`, the columns are numbered."""
    try:
        arrow_table = pa.ipc.open_stream(base64.b64decode(saved["arrow"], validate=True)).read_all()
        arrow_table.validate(full=True)
        frame: pd.DataFrame = arrow_table.to_pandas()
    except (pa.ArrowException, OSError) as error:
        raise ValueError(f"'columns' is not an Arrow stream: {error}") from None
    frame = frame.astype(dict.fromkeys(saved["objects"], object))
    frame.columns = pd.Index(names or range(frame.shape[1]))
    types = zip(frame.columns, saved["types"], strict=True)
    frame.attrs = {"types": ColumnTypes({name: kind for name, kind in types if kind})}
    return frame
