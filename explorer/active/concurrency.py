"""Several writers of one saved run: the file lock, and the merge of concurrent answers."""

import hashlib
import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import numpy as np

from explorer.active.journal import JournalEntries
from explorer.active.labels import LabelEncoding
from explorer.active.loop import Loop
from explorer.active.matching import UNMATCHED, match_points
from explorer.active.method import Sites
from explorer.arrays import Ints

LOCK_TIMEOUT_SECONDS = 60
_SAME_SITE_TOLERANCE = 1e-9
_ANSWER_TOLERANCE = 0.5  # between an accepted answer and its query; below 1, so row indices differ


@contextmanager
def lock_file(path: Path, name: str) -> Iterator[None]:
    """Hold the lock of the resolved `path`. Error messages refer to the file as `name`."""
    from filelock import FileLock, Timeout

    lock_path = path.with_name(f".{path.name}.lock")
    if lock_path.exists() and not os.access(lock_path, os.W_OK):  # created by release 0.1.0
        with suppress(OSError):
            lock_path.unlink()
    try:
        # The lock file is empty. The permissions of `path` alone decide who may write.
        with FileLock(lock_path, LOCK_TIMEOUT_SECONDS, mode=0o666):
            yield
    except Timeout:
        raise ValueError(f"{name} is locked by another process. Try again.") from None


@dataclass(frozen=True)
class Checkpoint:
    """The state of a run when it was last read from a file or written to it."""

    digest: bytes
    entries: JournalEntries
    encoding: LabelEncoding
    pending: Sites
    budget: int

    @classmethod
    def from_loop(cls, loop: Loop, contents: bytes) -> Self:
        digest = hashlib.sha256(contents).digest()
        return cls(digest, loop.journal[:], loop.encoding, loop.pending, loop.budget)

    def matches_contents(self, contents: bytes) -> bool:
        return hashlib.sha256(contents).digest() == self.digest

    def is_prefix_of(self, loop: Loop) -> bool:
        entries = loop.journal[: len(self.entries.codes)]
        labels = self.encoding.decode(self.entries.codes)
        has_same_sites = np.array_equal(entries.user_sites, self.entries.user_sites)
        return has_same_sites and loop.encoding.decode(entries.codes) == labels


def merge_changes(base: Checkpoint, ours: Loop, theirs: Loop) -> None:
    """Apply to `theirs` the answers, queries and budget that `ours` has added since `base`.

    A query that was pending in `base` is one trial, whoever answers it. A point that both have
    asked for since then is two trials. Raise ValueError if the changes conflict.
    """
    if not base.is_prefix_of(ours):
        raise ValueError("this learner has undone an answer that the file contains")
    added = ours.journal[len(base.entries.codes) :]
    labels = ours.encoding.decode(added.codes)
    queries = added.sites.copy()
    is_shared = np.ones(len(labels), dtype=bool)  # in a pool, a row is always one trial
    if ours.domain.allows_replicates:
        answered = base.pending[_match_sites(base.pending, ours.pending) == UNMATCHED]
        origins = np.full(len(labels), UNMATCHED)
        origins[added.is_queried] = _match_sites(
            added.sites[added.is_queried], answered, _ANSWER_TOLERANCE
        )
        is_shared = origins != UNMATCHED
        queries[is_shared] = answered[origins[is_shared]]
    for index, label in enumerate(labels):
        row, match = slice(index, index + 1), np.array([UNMATCHED])
        if is_shared[index]:
            match = _match_sites(queries[row], theirs.pending)
            if match[0] == UNMATCHED and _is_recorded(theirs, queries[row], label):
                continue
        is_earlier = not added.is_charged[index]
        theirs.tell(added.user_sites[row], added.sites[row], [label], is_earlier, matches=match)
    known = base.pending
    if not ours.domain.allows_replicates:
        known = np.concatenate([theirs.pending, theirs.journal[:].sites])
    asked = ours.pending[_match_sites(ours.pending, known) == UNMATCHED]
    theirs.pending = np.concatenate([theirs.pending, asked])
    theirs.queue = theirs.domain.empty_sites
    theirs.proposal_count = max(theirs.proposal_count, ours.proposal_count)
    theirs.extend(ours.budget - base.budget)


def _is_recorded(loop: Loop, query: Sites, label: object) -> bool:
    """Return whether `label` adds nothing to the answer that `loop` has for `query`."""
    entries = loop.journal[:]
    index = int(_match_sites(query, entries.sites)[0])
    recorded = None if index == UNMATCHED else loop.encoding.decode(entries.codes[[index]])[0]
    if None not in (label, recorded) and label != recorded:
        site = entries.user_sites[index].tolist()
        raise ValueError(f"the file has the label {recorded!r} at {site}, not {label!r}")
    return label in (None, recorded)


def _match_sites(sites: Sites, others: Sites, tolerance: float = _SAME_SITE_TOLERANCE) -> Ints:
    return match_points(np.column_stack([sites]), np.column_stack([others]), tolerance)
