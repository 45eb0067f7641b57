"""Serialization of a run as versioned JSON. docs/files.md describes the format."""

import inspect
import json
import re
from annotationlib import Format
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict, is_dataclass
from functools import cache
from typing import Any

import numpy as np

from explorer.active.column_names import decode_name, encode_name
from explorer.active.journal import JournalEntries
from explorer.active.labels import MISSING
from explorer.active.loop import Loop, check_integer
from explorer.active.method import Method, Sites
from explorer.active.registry import METHODS
from explorer.user_functions import UserFunctionError

type SavedState = dict[str, Any]

FORMAT = "minimax-explorer learner"
VERSION = 3
TABLE_LABELER = "table"  # in "labelers", marks a label that the user's table contained
_BOX_KEYS = "log_scale", "choices", "interval_width", "interval_ratio"
_LEARNER_KEYS = {
    *("format", "version", "kind", "names", "bounds", "marginal", "columns", "settings"),
    *("positive", "classes", "budget", "told", "labels", "asked", "charged", "round_ends"),
    *("queue", "outstanding", "proposals", "estimator", "release", "defaults", "advice_tolerance"),
    *_BOX_KEYS,
}
_PER_ANSWER_KEYS = {"answered", "labelers"}  # extra keys whose lists are parallel to "told"
_PARSE_ERRORS = ValueError, TypeError, LookupError, AttributeError, OverflowError, RecursionError


def select_extra_keys(saved: SavedState, answer_count: int) -> SavedState:
    """Return the keys that other software added, with per-answer lists cut or padded with None."""
    extra = {key: value for key, value in saved.items() if key not in _LEARNER_KEYS}
    for key in _PER_ANSWER_KEYS & extra.keys():
        extra[key] = resize_list(extra[key], answer_count)
    return extra


def resize_list(values: list[Any], length: int) -> list[Any]:
    return (values + [None] * length)[:length]


def remove_answer(saved: SavedState, index: int) -> SavedState:
    """Return `saved` without the answer at `index`, and without any round left with no label."""
    keys = "told", "labels", "asked", "charged"
    saved = saved | {key: saved[key][:index] + saved[key][index + 1 :] for key in keys}
    label_counts = np.cumsum([0, *(label is not None for label in saved["labels"])]).tolist()
    ends = [end - (end > index) for end in saved["round_ends"]]
    first_ends = {label_counts[end]: end for end in reversed(ends) if label_counts[end]}
    return saved | {"round_ends": sorted(first_ends.values()), "queue": []}


@contextmanager
def report_corruption(source: str) -> Iterator[None]:
    """Convert any parsing error in the block to a ValueError that names `source`."""
    try:
        yield
    except UserFunctionError:
        raise
    except _PARSE_ERRORS as error:
        cause = f"{error} is missing" if isinstance(error, KeyError) else str(error).rstrip(".")
        raise ValueError(f"{source} is corrupt, or is not a saved learner: {cause}.") from None


def parse_json(contents: bytes, source: str) -> SavedState:
    with report_corruption(source):
        return {**json.loads(contents)}


def check_compatibility(saved: SavedState, source: str) -> None:
    """Raise ValueError unless the format, version and method of `saved` are supported."""
    with report_corruption(source):
        if saved["format"] != FORMAT:
            raise ValueError(f"its format is {saved['format']!r}")
        version = check_integer("version", saved["version"], 1, 10**6)
        method = str(saved["settings"]["method"]) if version <= VERSION else ""
    if version > VERSION:
        raise ValueError(
            f"{source} has format version {version}, and this release reads up to {VERSION}. "
            "Upgrade minimax-explorer to open it."
        )
    if method not in METHODS:
        raise ValueError(
            f"{source} uses method={method!r}, which is not one of {list(METHODS)}. "
            "Pass its class to register_method before loading."
        )


def check_estimator(saved: SavedState, estimator: Any, source: str) -> None:
    """Raise ValueError unless `estimator` is given exactly if the saved run had one."""
    if saved.get("estimator") and estimator is None:
        raise ValueError(
            f"{source} was run with an estimator ({saved['estimator']!s:.80}), which a saved file "
            "does not contain. Open it in Python with PoolLearner.load(path, estimator=...)."
        )
    if estimator is not None and not saved.get("estimator"):
        raise ValueError(f"{source} was run without an estimator, so do not pass estimator=.")


@cache
def get_release() -> str:
    from importlib.metadata import version

    return version("minimax-explorer")


def has_trials(contents: bytes) -> bool:
    """Return whether `contents` is a saved experiment in which a trial has been numbered."""
    return re.search(rb'"trials":\s*\[\s*[^\s\]]', contents) is not None


def is_same_run(first: SavedState, second: SavedState) -> bool:
    keys = "kind", "names", "bounds", "marginal", "columns", "settings", "positive", "classes"
    return all(first.get(key) == second.get(key) for key in (*keys, *_BOX_KEYS))


def describe_release_change(saved: SavedState) -> str:
    """Return a notice for the user if another release wrote `saved`, and otherwise ""."""
    if saved.get("release") == get_release():
        return ""
    writer = f"release {saved['release']}" if saved.get("release") else "an earlier release"
    return (
        f"This run was saved by {writer}. Its answers and settings are kept. Release "
        f"{get_release()} refits them, so the estimates and the next trials may differ."
    )


def migrate_state(saved: SavedState) -> SavedState:
    """Return `saved` in the current format, with its column names decoded."""
    saved = saved | {"names": decode_name(saved["names"])}
    max_budget = METHODS[saved["settings"]["method"]].max_budget  # was higher in earlier releases
    settings = saved["settings"] | {"budget": min(saved["settings"]["budget"], max_budget)}
    saved |= {"settings": settings, "budget": min(saved["budget"], max_budget)}
    if saved["version"] < 3 and saved["kind"] == "box":
        dimension = len(saved["bounds"])
        saved |= {"log_scale": [False] * dimension, "choices": [None] * dimension}
    if saved["version"] > 1:
        return saved
    saved["defaults"] = {}
    if "answered" in saved:
        # A table's known labels precede every other answer, and are neither asked nor charged.
        flags = zip(saved["asked"], saved["charged"], strict=True)
        known_count = [*map(any, flags), True].index(True) if "details" in saved else 0
        saved["labelers"] = [TABLE_LABELER] * known_count
    return saved


def find_changed_defaults(loop: Loop, saved: SavedState) -> dict[str, Any]:
    """Return the saved defaults of the method's options that differ from the current ones."""
    current = _get_defaults(loop.method, loop.settings.options)
    return {key: old for key, old in saved["defaults"].items() if current.get(key, old) != old}


def _get_defaults(method: Method, options: dict[str, Any]) -> dict[str, Any]:
    """Return the scalar value in force for each option of `method` that is not in `options`."""
    parameters = inspect.signature(type(method), annotation_format=Format.STRING).parameters
    defaults = {name: parameter.default for name, parameter in parameters.items()}
    constants: Any = getattr(method, "constants", None)
    if "overrides" in parameters and is_dataclass(constants):
        defaults |= vars(constants)
    return {
        name: value
        for name, value in defaults.items()
        if name not in options
        and (isinstance(value, str | int) or (isinstance(value, float) and np.isfinite(value)))
    }


def serialize_loop(loop: Loop, domain_keys: SavedState) -> SavedState:
    """Return the state of `loop`, with `domain_keys`. It may contain NumPy types."""
    entries, initial = loop.journal[:], loop.initial_encoding
    return {
        "format": FORMAT,
        "version": VERSION,
        "release": get_release(),
        **domain_keys,
        "names": encode_name(domain_keys["names"]),
        "settings": asdict(loop.settings),
        "defaults": _get_defaults(loop.method, loop.settings.options),
        "positive": initial.positive,
        "classes": initial.names if initial.is_closed else None,
        "budget": loop.budget,
        "told": entries.user_sites,
        "labels": np.array([*loop.encoding.names, None], dtype=object)[entries.codes],
        "asked": entries.is_queried,
        "charged": entries.is_charged,
        "round_ends": loop.round_ends,
        "queue": loop.queue,
        "outstanding": loop.pending,
        "proposals": loop.proposal_count,
        "advice_tolerance": loop.advice_tolerance,
    }


def get_learner_arguments(saved: SavedState) -> dict[str, Any]:
    settings = dict(saved["settings"])
    options = settings.pop("options")
    return {**settings, **options, "positive": saved["positive"], "classes": saved["classes"]}


def restore_loop(loop: Loop, saved: SavedState, user_sites: Sites, sites: Sites) -> None:
    """Set a new `loop` to the state `saved`, whose key "told" was parsed as the two site arrays."""
    loop.encoding, codes = loop.encoding.encode(saved["labels"], verbatim=True)
    loop.check_encoding(loop.encoding)
    is_queried, is_charged = (np.array(saved[key], dtype=bool) for key in ("asked", "charged"))
    if not (len(sites),) == codes.shape == is_queried.shape == is_charged.shape:
        raise ValueError("'told', 'labels', 'asked' and 'charged' differ in length")
    ends = [
        check_integer("each of 'round_ends'", end, 1, len(sites)) for end in saved["round_ends"]
    ]
    label_counts = np.cumsum(codes != MISSING)[np.array(ends, dtype=int) - 1]
    if (np.diff(label_counts, prepend=0) <= 0).any():
        raise ValueError("a round has no labels")
    loop.round_ends = ends
    loop.queue, loop.pending = (
        _parse_queries(loop, saved[key]) for key in ("queue", "outstanding")
    )
    loop.journal.append(JournalEntries(user_sites, sites, codes, is_queried, is_charged))
    loop.proposal_count = check_integer("'proposals'", saved["proposals"], 0, 2**62)
    loop.set_advice_tolerance(saved.get("advice_tolerance"))
    loop.extend(saved["budget"] - loop.budget)


def _parse_queries(loop: Loop, values: list[Any]) -> Sites:
    empty = loop.domain.empty_sites
    sites = np.array(values, dtype=empty.dtype).reshape(len(values), *empty.shape[1:])
    if not ((sites >= 0).all() and (loop.domain.get_points(sites) <= 1).all()):
        raise ValueError("a query lies outside the domain")
    return sites


def convert_to_json_types(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: convert_to_json_types(item) for key, item in value.items()}
    if isinstance(value, tuple | list):
        return [convert_to_json_types(item) for item in value]
    return value.tolist() if isinstance(value, np.ndarray | np.generic) else value
