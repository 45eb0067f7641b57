import json

import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

from explorer.active.storage import convert_to_json_types
from explorer.experiments.json_cache import BLOCK_LENGTH, CachingEncoder

EDITS = st.tuples(st.integers(0, 3 * BLOCK_LENGTH), st.integers(0, 3 * BLOCK_LENGTH))


@settings(max_examples=25)
@given(st.lists(EDITS, min_size=2, max_size=5))
def test_cached_encoding_equals_json_dumps_after_edits_in_place(edits):
    size, encoder = 3 * BLOCK_LENGTH + 1, CachingEncoder()
    points, labels = np.zeros((size, 2), order="F"), np.full(size, "a", dtype=object)
    trials, imports = list(range(size)), [[0] for _ in range(size)]
    for length, index in edits:
        points[index, 1] += 0.1
        labels[index] = None if labels[index] else "é"
        trials[index] += 1
        imports[index].append(length)
        arrays = {"told": points, "labels": labels, "answered": trials, "imports": imports}
        state = {"id": None} | {key: values[:length] for key, values in arrays.items()}
        actual = b"{" + b"".join(encoder.encode_members(state)) + b"}"
        assert actual.decode() == json.dumps(convert_to_json_types(state))
