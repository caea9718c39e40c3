"""Sparse rows as the kernels read them, and the inverted index of the references."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from howfar.codegen import sparse_rows
from howfar.codegen.sparse_tiles import LANES
from howfar.codegen.target import Target
from howfar.engine import memory, schedule
from howfar.engine.collectors import Integers
from howfar.engine.kinds import SparseRows
from howfar.engine.rows import DOUBLE
from howfar.engine.source import Floats
from howfar.formula import graph
from howfar.formula.sparse_program import SparseProgram
from howfar.once import once

_ENTRY_SECONDS = 1e-8
# With more columns than this many for each entry, as hashed features have, only the used ones get a list.
_MOST_LISTS_FOR_AN_ENTRY = 4
# A column that this share of the rows store is quicker to add a vector at a time, zeros and all.
_COMMON = 0.2


def _fields(*parts: NDArray[Any] | int) -> Integers:
    """Return numbers, and the addresses of arrays, as kernels read them. The caller keeps the arrays alive."""
    return np.array([part if isinstance(part, int) else part.ctypes.data for part in parts], np.int64)


def aligned_zeros(*shape: int) -> Floats:
    """Return zeros whose rows each start on a cache line, and have a vector to spare."""
    return memory.aligned(np.zeros, (*shape[:-1], shape[-1] + -shape[-1] % LANES + LANES), DOUBLE)


def table_of(program: SparseProgram) -> Integers:
    return _fields(program.parameters, *program.weights)


class Prepared:
    """Rows with their row work done."""

    def __init__(self, rows: SparseRows, program: SparseProgram, cpu: Target, allow_gaps: bool) -> None:
        rows.check_cells(allow_gaps)
        matrix, self.program = rows.values, program
        self.count, self.width = matrix.shape
        self.offsets, self.columns = (np.ascontiguousarray(part, np.int64) for part in (matrix.indptr, matrix.indices))
        self._entries = np.ascontiguousarray(matrix.data, DOUBLE)
        self.longest = int(np.diff(self.offsets).max(initial=0))
        self.row_values = aligned_zeros(len(program.row_work.values), self.count)
        self.features = np.empty((len(program.row_work.features), len(self.columns)))
        self.fields = _fields(
            self.offsets,
            self.columns,
            self._entries,
            self.row_values,
            self.row_values.shape[1],
            self.features,
            len(self.columns),
        )

        kernel, table = sparse_rows.row_work_kernel(cpu, program.row_work), table_of(program)

        def work(part: range) -> Iterator[float]:
            kernel(table, self.fields, part.start, part.stop)
            yield 0

        row_seconds = rows.cells_per_row * _ENTRY_SECONDS
        if self.count * row_seconds < schedule.WORTH_A_THREAD:
            kernel(table, self.fields, 0, self.count)
        else:
            schedule.run(schedule.split_rows(self.count, row_seconds, self.count), work)

    @once
    def inverted(self) -> "Inverted":
        return Inverted(self)

    @once
    def profiles(self) -> tuple[Floats, Integers]:
        """Return the different sets of row values that decide a row's distance to one it shares nothing with.

        Rows with NaN among theirs are left out, and listed. The table has whole vectors, and may have none.
        """
        quick = self.program.quick
        leaves = graph.walk(quick.result, quick.trusted_apart)
        keys = self.row_values[
            [of.detail for of in leaves if of.op == "row_value" and of.sides == graph.Y], : self.count
        ]
        is_odd = np.asarray(np.isnan(keys).any(axis=0))
        order = np.lexsort(keys) if len(keys) else np.arange(self.count)
        order = order[~is_odd[order]]
        is_first = np.ones(len(order), bool)
        is_first[1:] = (keys[:, order[1:]] != keys[:, order[:-1]]).any(axis=0)
        chosen = order[is_first]
        return np.ascontiguousarray(
            self.row_values[:, np.resize(chosen, len(chosen) + -len(chosen) % LANES)]
        ), np.flatnonzero(is_odd)


class Inverted:
    """For each column, the rows that store it, in order, with their features. A last, empty list serves all others."""

    def __init__(self, rows: Prepared) -> None:
        columns, self._count = rows.columns, rows.width
        self._used: Integers | None = None
        if rows.width > _MOST_LISTS_FOR_AN_ENTRY * len(columns):
            self._used, columns = np.unique(columns, return_inverse=True)
            self._count = len(self._used)
        # Turning one feature is quickest; several are picked by their turned positions.
        is_single = len(rows.features) == 1
        carried = rows.features[0] if is_single else np.arange(len(columns))
        turned = csr_array((carried, columns, rows.offsets), (rows.count, self._count + 1)).tocsc()
        self._features = turned.data[None] if is_single else rows.features.take(turned.data, axis=1)
        self._offsets = turned.indptr.astype(np.int64)
        self._rows = np.concatenate([turned.indices, [0]], dtype=np.int32, casting="same_kind")
        self.lengths = np.diff(self._offsets)

        common = np.flatnonzero(self.lengths > max(_COMMON * rows.count, LANES))
        self._spread_rows = np.full(len(self.lengths), -1, np.int32)
        self._spread_rows[common] = np.arange(len(common))
        self._spread = aligned_zeros(len(common), len(rows.features), rows.count)
        stride = self._spread.shape[2]
        self._flags = np.zeros((len(common), stride), bool)
        for row, which in enumerate(common):
            postings = slice(self._offsets[which], self._offsets[which + 1])
            self._flags[row, self._rows[postings]] = True
            self._spread[row][:, self._rows[postings]] = self._features[:, postings]
        listed = (self._offsets, self._rows, self._features, len(columns))
        self.fields = _fields(*listed, self._spread_rows, self._flags, self._spread, stride, len(rows.features))

    def lists_of(self, columns: Integers) -> Integers:
        if self._used is None or not self._count:
            return np.asarray(np.minimum(columns, self._count))
        places = np.minimum(np.searchsorted(self._used, columns), self._count - 1)
        return np.asarray(np.where(self._used[places] == columns, places, self._count))
