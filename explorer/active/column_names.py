"""The JSON form of a DataFrame's column names, which may be any hashable values."""

import datetime
from collections.abc import Hashable
from typing import Any

import numpy as np


def encode_name(name: Hashable) -> Any:
    """Return `name` as a JSON scalar, a list for a tuple, or an object with the key "type".

    >>> encode_name(("mass", datetime.date(2024, 1, 31)))
    ['mass', {'type': 'date', 'value': '2024-01-31'}]
    """
    if isinstance(name, tuple):
        return list(map(encode_name, name))
    if isinstance(name, np.number | np.bool_ | np.str_) and not isinstance(name, np.timedelta64):
        name = name.item()
    if name is None or isinstance(name, str | int | float):
        return name
    import pandas as pd

    match name:
        case datetime.datetime() | np.datetime64():
            return {"type": "timestamp", "value": pd.Timestamp(name).isoformat()}
        case datetime.date() | datetime.time():
            return {"type": type(name).__name__, "value": name.isoformat()}
        case datetime.timedelta() | np.timedelta64():
            return {"type": "timedelta", "value": pd.Timedelta(name).isoformat()}
        case pd.Period():
            return {"type": "period", "value": [str(name), name.freqstr]}
        case pd.Interval():
            return {"type": "interval", "value": encode_name((name.left, name.right, name.closed))}
    raise ValueError(f"The column name {name!r} cannot be saved. Use a string.")


def decode_name(encoded: Any) -> Any:
    """Invert `encode_name`."""
    if isinstance(encoded, list):
        return tuple(map(decode_name, encoded))
    if not isinstance(encoded, dict):
        return encoded
    import pandas as pd

    constructors: dict[str, Any] = {
        "timestamp": pd.Timestamp,
        "date": datetime.date.fromisoformat,
        "time": datetime.time.fromisoformat,
        "timedelta": pd.Timedelta,
        "period": lambda arguments: pd.Period(*arguments),
        "interval": lambda arguments: pd.Interval(*arguments),
    }
    return constructors[encoded["type"]](decode_name(encoded["value"]))
