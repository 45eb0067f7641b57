"""Conversion of a fitted distribution to and from JSON-compatible values."""

from dataclasses import fields, is_dataclass
from typing import Any

import numpy as np

from explorer.dictionary.density import families
from explorer.dictionary.density.bounded import BoundedDensity
from explorer.dictionary.density.normal import NormalMixture
from explorer.dictionary.density.strata import StratifiedDistribution, Stratum
from explorer.dictionary.density.support import BoxSupport
from explorer.dictionary.density.warp import AxisWarp

# The keys are part of the file format. No other class can be constructed from a file.
TYPES: dict[str, type] = {
    "distribution": StratifiedDistribution,
    "stratum": Stratum,
    "box": BoxSupport,
    "warp": AxisWarp,
    "density": BoundedDensity,
    "normal": NormalMixture,
    "johnson_su": families.JohnsonSUMixture,
    "johnson_sb": families.JohnsonSBMixture,
    "two_piece": families.TwoPieceMixture,
    "laplace": families.LaplaceMixture,
}
TYPE_NAMES = {cls: name for name, cls in TYPES.items()}


def encode_value(value: Any) -> Any:
    """Return dictionaries, lists and numbers. Infinities become "inf" and "-inf"."""
    if is_dataclass(value):
        members = {field.name: encode_value(getattr(value, field.name)) for field in fields(value)}
        return {"type": TYPE_NAMES[type(value)], **members}
    if isinstance(value, np.ndarray | np.generic):
        value = value.tolist()
    if isinstance(value, list):
        return list(map(encode_value, value))
    return str(value) if value in (np.inf, -np.inf) else value


def decode_value(value: Any) -> Any:
    """Invert `encode_value`."""
    if isinstance(value, dict):
        members = {key: decode_value(member) for key, member in value.items() if key != "type"}
        return TYPES[value["type"]](**members)
    if not isinstance(value, list):
        return None if value is None else float(value)
    if not value or isinstance(value[0], dict):
        return list(map(decode_value, value))
    return np.array(value, dtype=bool if isinstance(value[0], bool) else float)
