"""JSON encoding of a state that changes little between calls."""

import json
from collections.abc import Mapping
from typing import Any

import numpy as np

from explorer.active.storage import convert_to_json_types

BLOCK_LENGTH = 512


class CachingEncoder:
    """Encodes long sequences in blocks, and reuses the text of each block that has not changed."""

    def __init__(self) -> None:
        self._blocks: dict[tuple[str, int], tuple[Any, bytes]] = {}

    def encode_members(self, state: Mapping[str, Any]) -> list[bytes]:
        """Return pieces whose concatenation is the JSON object `state` without its braces."""
        pieces: list[bytes] = []
        for key, value in state.items():
            pieces += [b", ", _encode_value(key), b": "]
            if isinstance(value, list | np.ndarray) and len(value) > BLOCK_LENGTH:
                pieces.append(b"[")
                for start in range(0, len(value), BLOCK_LENGTH):
                    pieces += [self._encode_block(key, start, value), b", "]
                pieces[-1] = b"]"
            else:
                pieces.append(_encode_value(value))
        return pieces[1:]

    def _encode_block(self, key: str, start: int, values: Any) -> bytes:
        block = values[start : start + BLOCK_LENGTH]
        fingerprint: Any
        # Python's True equals 1, but one experiment's labels never contain both.
        if isinstance(block, np.ndarray):
            fingerprint = block.tolist() if block.dtype == object else block.tobytes()
        else:
            fingerprint = [item.copy() for item in block] if isinstance(block[0], list) else block
        cached = self._blocks.get((key, start))
        if cached is None or cached[0] != fingerprint:
            cached = self._blocks[key, start] = fingerprint, _encode_value(block)[1:-1]
        return cached[1]


def _encode_value(value: Any) -> bytes:
    return json.dumps(convert_to_json_types(value), allow_nan=False).encode()
