"""The ordered log of a learner's answers."""

from dataclasses import dataclass

import numpy as np

from explorer.active.method import Sites
from explorer.arrays import Bools, Ints


@dataclass(frozen=True)
class JournalEntries:
    """Parallel arrays with one row per answer."""

    user_sites: Sites  # points in the user's units, or row indices
    sites: Sites
    codes: Ints  # class codes; MISSING for a failed trial
    is_queried: Bools  # the answer matched a pending query
    is_charged: Bools  # the answer counts against the budget

    @property
    def columns(self) -> tuple[Sites, ...]:
        return self.user_sites, self.sites, self.codes, self.is_queried, self.is_charged


class Journal:
    """A dynamic array of `JournalEntries`, with amortized constant time per appended answer."""

    def __init__(self, empty_sites: Sites, capacity: int) -> None:
        codes, flags = np.empty(0, dtype=np.int8), np.empty(0, dtype=bool)
        self._buffers = [empty_sites, empty_sites, codes, flags, flags]
        self._length = self.charged_count = 0
        self._reallocate(capacity)

    def __len__(self) -> int:
        return self._length

    def __getitem__(self, rows: slice) -> JournalEntries:
        return JournalEntries(*(buffer[: self._length][rows] for buffer in self._buffers))

    def append(self, entries: JournalEntries) -> None:
        end = self._length + len(entries.codes)
        if end > len(self._buffers[0]):
            self._reallocate(2 * end)
        for buffer, column in zip(self._buffers, entries.columns, strict=True):
            buffer[self._length : end] = column
        self._length = end
        self.charged_count += int(np.count_nonzero(entries.is_charged))

    def pop(self) -> JournalEntries:
        last = self[-1:]
        self._length -= 1
        self.charged_count -= int(last.is_charged[0])
        self._reallocate(len(self._buffers[0]))  # existing views must not see the next append
        return last

    def _reallocate(self, capacity: int) -> None:
        for index, column in enumerate(self[:].columns):
            self._buffers[index] = np.empty((capacity, *column.shape[1:]), column.dtype, order="F")
            self._buffers[index][: len(column)] = column
