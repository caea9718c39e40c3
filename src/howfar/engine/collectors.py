"""The memory that a search keeps its hits in. codegen/lists.py has the kernels that work on it."""

from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from howfar.codegen import lists
from howfar.codegen.builder import float_type
from howfar.codegen.lists import LAST, NOBODY, Field
from howfar.codegen.target import target
from howfar.engine import memory

Integers: TypeAlias = NDArray[np.int64]

# Up to here, keeping a list in order costs less than the looser bound of an unsorted pile.
_LARGEST_SORTED_K = 40
# A kernel reads a whole strip's bounds at once, even past the last query.
_SPARE = 32


class Lists(NamedTuple):
    """Each query's entries: where they start, and how many there are."""

    entries: Integers
    starts: Integers
    counts: Integers


class Collector:
    """Hits for a range of queries. The last axis of `entries` is the two halves of one entry."""

    def __init__(self, take: Any, rows: range, leave_out_own: bool, bound: float, entries: Integers, size: int) -> None:
        self.rows, self.entries, self._take = rows, entries, take
        self.bounds = np.full(len(rows) + _SPARE, bound, np.float64)
        self._ties = np.full(len(rows) + _SPARE, LAST)
        self.fields = np.zeros(len(Field), np.int64)
        self.fields[: Field.WANTED] = (
            take.address,
            self.bounds.ctypes.data,
            self._ties.ctypes.data,
            rows.start if leave_out_own else NOBODY,
            -1,
            -1,
            entries.ctypes.data,
            0,
            size,
        )

    def offer(self, block: NDArray[np.floating], first_index: int) -> None:
        """Search distances that were computed elsewhere: a row for each query, and references from `first_index` on."""
        rows, columns = block.shape
        padded = np.empty((rows, columns + _SPARE))  # the kernel reads whole vectors
        padded[:, :columns], padded[:, columns:] = block, np.inf
        lists.offer_kernel(target())(self.fields, padded[:, :columns], first_index)

    def offer_pairs(self, queries: Integers, indices: Integers, distances: NDArray[np.float64]) -> None:
        """Search single pairs, given in three contiguous arrays. The first of the queries is number 0."""
        lists.offer_pairs_kernel(target())(self.fields, queries, indices, distances)

    def undefined_pair(self) -> tuple[int, int] | None:
        """Return a pair whose distance was NaN, if there was one."""
        query = self.fields[Field.UNDEFINED_QUERY]
        return None if query < 0 else (self.rows[query], int(self.fields[Field.UNDEFINED_INDEX]))


class Best(Collector):
    """Each query's k nearest so far, within its bound if it has one. A list that is not full ends in the index LAST."""

    def __init__(
        self, rows: range, leave_out_own: bool, k: int, candidates: int, bounds: NDArray[np.floating] | None = None
    ) -> None:
        self.k, self.is_sorted = k, k <= _LARGEST_SORTED_K
        capacity = k + -k % lists.SORTED_STEP if self.is_sorted else max(min(2 * k, candidates + 1), k)
        take = (lists.insert_kernel if self.is_sorted else lists.batch_kernel)(target())
        # Aligned, so that an insertion moves whole cache lines.
        entries = memory.aligned(np.empty, (len(rows), capacity, 2), np.int64)
        entries[:, : k + lists.SORTED_STEP] = LAST  # sorts after every real hit
        super().__init__(take, rows, leave_out_own, np.nan, entries, capacity)
        self._counts = np.zeros(len(rows), np.int64)
        self.fields[Field.WANTED], self.fields[Field.COUNTS] = k, self._counts.ctypes.data
        if bounds is not None:
            lists.start_kernel(target())(self.fields, np.ascontiguousarray(bounds, np.float64))

    def is_empty(self) -> bool:
        return bool((self.entries[:, 0, 1] == LAST).all())

    def ranked(self) -> Lists:
        """Return the k entries of each query, nearest first."""
        if not self.is_sorted:
            _ranked(_rows_of(self.entries, self._counts), self.k)
        return _rows_of(self.entries, np.full(len(self.rows), self.k))

    def decoded(self) -> tuple[NDArray[np.float64], Integers]:
        """Return distances and indices, as queries x k."""
        shape = (len(self.rows), self.k)
        distances, indices = np.empty(shape), np.empty(shape, np.int64)
        unpack(self.ranked(), np.arange(shape[0]) * self.k, distances, indices)
        return distances, indices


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
        del self.bounds, self._ties


def merge(parts: list[Best]) -> Lists:
    """Return the best of the same queries' ranked lists from different references."""
    k = parts[0].k
    entries = np.concatenate([part.entries[:, :k] for part in parts], axis=1)
    return _ranked(_rows_of(entries, np.full(len(entries), entries.shape[1])), k)


def gather(piles: list[Pile], counts: Integers) -> Lists:
    """Return the hits of piles for the same queries, nearest first."""
    starts = np.cumsum(counts) - counts
    entries, places = np.empty((counts.sum(), 2), np.int64), starts.copy()
    for pile in piles:
        lists.group_kernel(target())(pile.entries, pile.queries, places, entries)
    return _ranked(Lists(entries, starts, counts), LAST)


def _rows_of(entries: Integers, counts: Integers) -> Lists:
    return Lists(entries, np.arange(len(entries)) * entries.shape[1], counts)


def _ranked(unsorted: Lists, most: int) -> Lists:
    lists.rank_kernel(target())(*unsorted, most)
    return unsorted._replace(counts=np.minimum(unsorted.counts, most))


def positions(rows: range, order: Integers | None) -> Integers:
    """Return where in the result some queries belong, which a source may have taken in an order of its own."""
    return np.arange(rows.start, rows.stop) if order is None else order[rows.start : rows.stop]


def unpack(found: Lists, places: Integers, distances: NDArray[np.floating], indices: Integers) -> None:
    """Write each query's list to its place in two contiguous arrays."""
    lists.unpack_kernel(target(), float_type(distances.dtype))(*found, places, distances, indices)
