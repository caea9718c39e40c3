"""The tile source for arrays of numbers under a compiled formula."""

from collections.abc import Iterator

import numpy as np

from howfar.codegen.packing import HAS_INFINITY
from howfar.codegen.tiles import ROW_MULTIPLE
from howfar.engine import schedule
from howfar.engine.collectors import Collector
from howfar.engine.compiled import Compiled
from howfar.engine.recipe import Recipe
from howfar.engine.rows import Rows
from howfar.engine.source import Floats, Kept, TileSource

# Vector instructions a second on one core, roughly.
_INSTRUCTIONS = 8e9
_PAIR_OVERHEAD = 24
# A block of references that fits this stays in the second-level cache while every query passes over it.
_CACHE_BYTES = 256 << 10
# A search takes smaller blocks, because within one it meets the rows in file order.
_SEARCH_BLOCK = 256
# With no more queries than this, references are packed a block at a time as they are used, and never copied whole.
_FEW_QUERIES = 64
_STREAMED_BYTES = 1 << 20
# Room to move a buffer's start to a 64-byte boundary.
_SPARE = 16


class DenseSource(TileSource):
    def __init__(
        self, recipe: Recipe, queries: Rows, references: Rows, compiled: Compiled, kept: Kept | None = None
    ) -> None:
        super().__init__(recipe, queries, references)
        self.compiled, self._kept = compiled, kept
        self._resident: Floats | None = None
        self._one_query = self.shape[0] < 3
        program = compiled.packed
        self.pair_seconds = (program.pair_cost + _PAIR_OVERHEAD) / (compiled.lanes * _INSTRUCTIONS)
        self.row_seconds = (program.row_cost / compiled.lanes + program.width) * 4 / _INSTRUCTIONS
        self._row_bytes = program.packed_width * compiled.dtype.itemsize
        self._block = max(_CACHE_BYTES // self._row_bytes // ROW_MULTIPLE, 1) * ROW_MULTIPLE

    def between(self, queries: Rows, references: Rows) -> "DenseSource":
        return DenseSource(self.recipe, queries, references, self.compiled)

    def prepare(self) -> None:
        self.most_rows = min(max(self._block * 2, 128), 1024)
        if self._kept is not None:
            if self.compiled not in self._kept:
                self._kept[self.compiled] = self._pack_all(self.references)
            self._resident = self._kept[self.compiled]
        elif self.shape[0] > _FEW_QUERIES or self.queries is self.references:
            self._resident = self._pack_all(self.references)
        else:
            self.most_columns = max(_STREAMED_BYTES // self._row_bytes, 4 * ROW_MULTIPLE)

    def fill(self, rows: range, columns: range, out: Floats) -> bool:
        compiled = self.compiled
        direct = out.dtype == compiled.dtype and out.strides[1] == out.itemsize
        place = out if direct else np.empty(out.shape, compiled.dtype)
        any_nan = compiled.matrix(self._one_query)(
            compiled.packed.table, *self._packed_queries(rows), *self._packed_references(columns), place, self._block
        )
        if not direct:
            out[...] = place
        return bool(any_nan)

    def scan(self, rows: range, columns: range, collector: Collector) -> None:
        compiled, block = self.compiled, min(self._block, _SEARCH_BLOCK)
        compiled.scan(self._one_query)(
            compiled.packed.table,
            *self._packed_queries(rows),
            len(rows),
            *self._packed_references(columns),
            len(columns),
            collector.fields,
            columns.start,
            block,
            schedule.scattering_stride(-(-len(columns) // block)),
        )

    def paired(self, rows: range, out: Floats) -> None:
        compiled = self.compiled
        x, y = (side.values[rows.start : rows.stop] for side in (self.queries, self.references))
        place = out if out.dtype == compiled.dtype else np.empty(len(rows), compiled.dtype)
        scratch = np.empty(2 * compiled.lanes * compiled.width + _SPARE, compiled.dtype)
        x, y = np.asarray(x, compiled.dtype), np.asarray(y, compiled.dtype)
        self._check(compiled.paired(compiled.plain.table, x, y, place, scratch))
        if place is not out:
            out[...] = place

    def _packed_queries(self, rows: range) -> tuple[Floats, int]:
        if self.queries is self.references:
            return self._packed_references(rows)
        return self._pack(self.queries, rows, self._buffer(len(rows)), 0), 0

    def _packed_references(self, columns: range) -> tuple[Floats, int]:
        """Return a buffer that holds these rows, and where they start in it."""
        if self._resident is not None:
            return self._resident, columns.start
        return self._pack(self.references, columns, self._buffer(len(columns)), 0), 0

    def _buffer(self, count: int) -> Floats:
        return np.empty(
            (count + -count % ROW_MULTIPLE) * self.compiled.packed.packed_width + _SPARE, self.compiled.dtype
        )

    def _pack(self, side: Rows, rows: range, buffer: Floats, first: int) -> Floats:
        compiled, count = self.compiled, len(rows)
        program = compiled.packed
        values = np.asarray(side.values[rows.start : rows.stop], compiled.dtype)
        keeps_row = program.row_code.keeps_row
        scratch = buffer if keeps_row else np.empty(compiled.lanes * compiled.width + _SPARE, compiled.dtype)
        found = compiled.pack(program.table, values, count + -count % ROW_MULTIPLE, buffer, first, scratch)
        if found:
            self._check(found)
        return buffer

    def _pack_all(self, side: Rows) -> Floats:
        count = len(side.values)
        buffer = self._buffer(count)
        if count * self.row_seconds < schedule.WORTH_A_THREAD:
            return self._pack(side, range(count), buffer, 0)

        def pack(rows: range) -> Iterator[float]:
            self._pack(side, rows, buffer, rows.start)
            yield 0

        schedule.run(schedule.split_rows(count, self.row_seconds, self._block * 16), pack)
        return buffer

    def _check(self, findings: int) -> None:
        """Kernels say only that some cell is bad. Name the first."""
        if findings & HAS_INFINITY if self.recipe.skips_gaps else findings:
            self.check_cells()
