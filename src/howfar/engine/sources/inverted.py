"""Sparse rows as the kernels read them, and the inverted index of the references."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from howfar.codegen import sparse_index, sparse_rows
from howfar.codegen.sparse_rows import LANES
from howfar.codegen.target import Target
from howfar.engine import memory, schedule
from howfar.engine.collectors import Integers
from howfar.engine.kinds import SparseRows
from howfar.engine.rows import DOUBLE
from howfar.engine.source import Floats
from howfar.formula import graph
from howfar.formula.sparse_program import SparseProgram
from howfar.once import once

_ENTRY_SECONDS = 3e-9
# With more columns than this, as hashed features have, a column finds its list through a hash table.
_MOST_SLOTS_FOR_AN_ENTRY, _FEW_SLOTS = 16, 1 << 14
_NONE = np.empty(0, np.int64)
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
        matrix, self.program, self.target = rows.values, program, cpu
        self.count, self.width = matrix.shape
        self.offsets, self.columns = (np.ascontiguousarray(part, np.int64) for part in (matrix.indptr, matrix.indices))
        self._entries = np.ascontiguousarray(matrix.data, DOUBLE)
        self.longest = int((self.offsets[1:] - self.offsets[:-1]).max(initial=0))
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
    def varies(self) -> Integers:
        """Return -1 for each row value that differs between rows, and 0 for the others."""
        values = self.row_values[:, : self.count].view(np.int64)
        return -(values != values[:, :1]).any(axis=1).astype(np.int64)  # type: ignore[no-any-return]

    @once
    def profiles(self) -> tuple[Floats, Integers]:
        """Return the different sets of row values that decide a row's distance to one it shares nothing with.

        Rows with NaN among theirs are left out, and listed. The table has whole vectors, and may have none.
        """
        quick = self.program.quick
        leaves = graph.walk(quick.result, quick.trusted_apart)
        read = [of.detail for of in leaves if of.op == "row_value" and of.sides == graph.Y]
        keys = self.row_values[read, : self.count]
        is_odd = np.asarray(np.isnan(keys).any(axis=0))
        order = np.lexsort(keys) if len(keys) else np.arange(self.count)
        order = order[~is_odd[order]]
        is_first = np.ones(len(order), bool)
        is_first[1:] = (keys[:, order[1:]] != keys[:, order[:-1]]).any(axis=0)
        chosen = order[is_first]
        table = self.row_values[:, np.resize(chosen, len(chosen) + -len(chosen) % LANES)]
        return np.ascontiguousarray(table), np.flatnonzero(is_odd)


class Inverted:
    """The inverted index of some rows. Given `queries`, it serves those alone, and may lack other columns."""

    def __init__(self, rows: Prepared, queries: Prepared | None = None) -> None:
        entries, asked = len(rows.columns), len(queries.columns) if queries else 0
        learned = queries if queries and asked < entries else rows
        most = min(len(learned.columns), learned.width)
        is_hashed = learned.width > max(_MOST_SLOTS_FOR_AN_ENTRY * (entries + asked), _FEW_SLOTS)
        self._find = sparse_index.lists_kernel(rows.target, is_hashed)
        self._slots = np.zeros(4 << most.bit_length() if is_hashed else learned.width + 1, np.int32)
        self._keys, lengths = np.empty(most + 1, np.int64), np.zeros(most + 1, np.int64)
        lists = np.zeros(entries + sparse_index.ENTRIES_AHEAD, np.int32)
        made = 0
        if learned is not rows:
            made = self._find(self._slots, self._keys, learned.columns, lists, _NONE, True)
        made += self._find(self._slots, self._keys, rows.columns, lists, lengths, learned is rows)
        self.lengths = lengths[: made + 1]
        self.lengths[0] = 0

        self._offsets = np.zeros(made + 2, np.int64)
        postings, features = int(self.lengths.cumsum(out=self._offsets[1:])[-1]) + 1, len(rows.features)
        self._rows, self._features = np.empty(postings, np.int32), np.empty((features, postings))
        (common,) = (self.lengths > max(_COMMON * rows.count, LANES)).nonzero()
        self._spread_rows = np.full(made + 1, -1, np.int32)
        self._spread_rows[common] = np.arange(len(common))
        self._spread = aligned_zeros(len(common), features, rows.count)
        stride = self._spread.shape[2]
        self._flags = np.zeros((len(common), stride), bool)
        listed = (self._offsets, self._rows, self._features, postings)
        self.fields = _fields(*listed, self._spread_rows, self._flags, self._spread, stride, features)
        places = self._offsets[:-1].copy()
        places[0] = postings - 1
        sparse_index.turn_kernel(rows.target, features)(self.fields, rows.fields, rows.count, lists, places)

    def lists_of(self, columns: Integers) -> NDArray[np.int32]:
        lists = np.empty(len(columns), np.int32)
        self._find(self._slots, self._keys, columns, lists, _NONE, False)
        return lists
