"""The memory that a search keeps its hits in. codegen/lists.py has the kernels that work on it."""

from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from howfar.codegen import lists
from howfar.codegen.builder import float_type
from howfar.codegen.lists import LAST, NOBODY, Field
from howfar.codegen.target import target

Integers: TypeAlias = NDArray[np.int64]

# Up to here, keeping a list in order costs less than the looser bound of an unsorted pile.
_LARGEST_SORTED_K = 40
# A kernel reads a whole strip's bounds at once, even past the last query.
_SPARE = 16


class Collector:
    """Hits for a range of queries. The last axis of `entries` is the two halves of one entry."""

    def __init__(self, take: Any, rows: range, leave_out_own: bool, bound: float, entries: Integers, size: int) -> None:
        self.rows, self.entries, self._take = rows, entries, take
        self.bounds = np.full(len(rows) + _SPARE, bound)
        self._ties = np.full(len(rows), LAST)
        self.counts = np.zeros(len(rows), np.int64)
        self.fields = np.zeros(len(Field), np.int64)
        self.fields[: Field.WANTED] = (
            take.address,
            self.bounds.ctypes.data,
            self._ties.ctypes.data,
            rows.start if leave_out_own else NOBODY,
            -1,
            -1,
            entries.ctypes.data,
            self.counts.ctypes.data,
            size,
        )

    def offer(self, block: NDArray[np.floating], first_index: int) -> None:
        """Search distances that were computed elsewhere: a row for each query, and references from `first_index` on."""
        rows, columns = block.shape
        padded = np.empty((rows, columns + _SPARE))  # the kernel reads whole vectors
        padded[:, :columns], padded[:, columns:] = block, np.inf
        lists.offer_kernel(target())(self.fields, padded[:, :columns], first_index)

    def undefined_pair(self) -> tuple[int, int] | None:
        """Return a pair whose distance was NaN, if there was one."""
        query = self.fields[Field.UNDEFINED_QUERY]
        return None if query < 0 else (self.rows[query], int(self.fields[Field.UNDEFINED_INDEX]))


class Best(Collector):
    """Each query's k nearest so far."""

    def __init__(self, rows: range, leave_out_own: bool, k: int, candidates: int) -> None:
        self.k, self._is_sorted = k, k <= _LARGEST_SORTED_K
        capacity = k if self._is_sorted else max(min(2 * k, candidates + 1), k)
        take = (lists.insert_kernel if self._is_sorted else lists.batch_kernel)(target())
        entries = np.empty((len(rows), capacity, 2), np.int64)
        entries[:, :k] = LAST  # sorts after every real hit
        super().__init__(take, rows, leave_out_own, np.nan, entries, capacity)
        self.fields[Field.WANTED] = k

    def ranked(self) -> Integers:
        """Return the k entries of each query, nearest first."""
        if not self._is_sorted:
            _rank_rows(self.entries, self.counts, self.k)
        return self.entries[:, : self.k]


class Pile(Collector):
    """Every hit within a radius, in the order found. Hits past the capacity are counted and not kept."""

    def __init__(self, rows: range, leave_out_own: bool, radius: float, capacity: int) -> None:
        entries = np.empty((capacity, 2), np.int64)
        super().__init__(lists.append_kernel(target()), rows, leave_out_own, radius, entries, capacity)
        self.queries = np.empty(capacity, np.int32)
        self.fields[Field.QUERIES] = self.queries.ctypes.data

    @property
    def found(self) -> int:
        return int(self.fields[Field.WANTED])

    def shrink(self) -> None:
        """Give back the unused room, once the scan is over."""
        self.entries, self.queries = self.entries[: self.found].copy(), self.queries[: self.found].copy()


def _rank_rows(entries: Integers, counts: Integers, k: int) -> None:
    lists.rank_kernel(target())(entries, np.arange(len(entries)) * entries.shape[1], counts, k)


def merge(parts: list[Integers], k: int) -> Integers:
    """Return the best k of the same queries' lists from different references."""
    if len(parts) == 1:
        return parts[0]
    entries = np.concatenate(parts, axis=1)
    _rank_rows(entries, np.full(len(entries), entries.shape[1]), k)
    return entries[:, :k]


def gather(piles: list[Pile], counts: Integers) -> Integers:
    """Return the hits of piles for the same queries as one list: query by query, and nearest first."""
    starts = np.cumsum(counts) - counts
    entries, places = np.empty((1, counts.sum(), 2), np.int64), starts.copy()
    for pile in piles:
        lists.group_kernel(target())(pile.entries, pile.queries, places, entries)
    lists.rank_kernel(target())(entries, starts, counts, LAST)
    return entries


def unpack(entries: Integers, distances: NDArray[np.floating], indices: Integers) -> None:
    lists.unpack_kernel(target(), float_type(distances.dtype))(entries, distances, indices)
