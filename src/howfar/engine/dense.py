"""The tile source for arrays of numbers under a compiled formula. It computes every pair that it is asked for."""

import numpy as np
from numpy.typing import NDArray

from howfar.codegen import search, tiles
from howfar.codegen.packing import HAS_INFINITY, HAS_UNDEFINED
from howfar.codegen.tiles import ROW_MULTIPLE
from howfar.engine import schedule
from howfar.engine.collectors import Best, Collector
from howfar.engine.compiled import Compiled
from howfar.engine.panels import Side, panels_of
from howfar.engine.recipe import Recipe
from howfar.engine.rows import Rows
from howfar.engine.shortcuts import opening
from howfar.engine.shortcuts.choose import shortcut
from howfar.engine.source import Floats, Kept, TileSource

# With no more queries than this, references are packed a block at a time as they are used, and never copied whole.
_FEW_QUERIES = 64
# Nor are float16 or 8-bit references, once their packed copy would be larger than this.
LARGEST_WIDENED_COPY = 64 << 20
# Fewer queries than this go one at a time.
_FEWEST_IN_A_TILE = 3
# References of another dtype are converted this much at a time.
_CONVERTED_BYTES = 1 << 20
# Against few references a query is so cheap that a block takes many, or Python would be most of the work.
_SHORTEST_BLOCK_SECONDS, _MOST_QUERY_BYTES = 1e-3, 1 << 20


class DenseSource(TileSource):
    def __init__(
        self, recipe: Recipe, queries: Rows, references: Rows, compiled: Compiled, kept: Kept | None = None
    ) -> None:
        super().__init__(recipe, queries, references)
        self.panels = panels = panels_of(compiled)
        self.kept = kept
        self.pair_seconds, self.row_seconds = panels.pair_seconds, panels.row_seconds
        self.resident: Floats | None = None
        self._one_query = self.shape[0] < _FEWEST_IN_A_TILE
        # Each packed row's position among the references, if they were reordered.
        self.order: NDArray[np.int32] | None = None

    @property
    def symmetric(self) -> bool:  # type: ignore[override]
        return self.panels.is_symmetric

    def between(self, queries: Rows, references: Rows) -> "DenseSource":
        return DenseSource(self.recipe, queries, references, self.panels.compiled)

    def for_search(self, k: int | None, radius: float | None) -> TileSource:
        return shortcut(self, k, radius) or super().for_search(k, radius)

    def reordered(self, packed: Floats, order: NDArray[np.int32]) -> "DenseSource":
        """Return a source that searches these rows among themselves, packed in another order. It has no other use."""
        source = self.between(self.queries, self.references)
        source.resident, source.order, source.query_order = packed, order, order[: self.shape[0]].astype(np.int64)
        source.prepare()
        return source

    def found_undefined(self, query: int, reference: int) -> None:
        super().found_undefined(query if self.order is None else int(self.order[query]), reference)

    def prepare(self) -> None:
        panels, values = self.panels, self.references.values
        reused = self.kept is not None or self.shape[0] > _FEW_QUERIES or self.queries is self.references
        is_narrow = values.itemsize < 4 and len(values) * panels.row_bytes > LARGEST_WIDENED_COPY
        if self.resident is None and (is_narrow or not reused):
            if values.dtype != panels.dtype:
                self.most_columns = max(_CONVERTED_BYTES * (8 if reused else 1) // panels.row_bytes, 128)
            if self.kept is not None and panels not in self.kept:  # an Index refuses bad rows when it is built
                self.references.check_cells(self.recipe.skips_gaps)
                self.kept[panels] = None
            return
        query_seconds = len(values) * self.pair_seconds + self.row_seconds + opening.HIT_SECONDS
        many = min(int(_SHORTEST_BLOCK_SECONDS / query_seconds), _MOST_QUERY_BYTES // panels.row_bytes)
        self.most_rows = max(min(max(panels.block * 2, 128), 1024), many)
        self.pack_references()
        if self.kept is not None:
            self.kept[panels] = self.resident

    def pack_references(self) -> Floats:
        if self.resident is None and self.kept is not None:
            self.resident = self.kept.get(self.panels)
        if self.resident is None:
            self.resident = self.panels.pack_all(self.references.values, self.check)
        return self.resident

    def fill(self, rows: range, columns: range, out: Floats) -> bool:
        x, y = self.side(self.queries, rows), self.side(self.references, columns)
        if len(columns) < _FEWEST_IN_A_TILE and len(rows) > _FEW_QUERIES and self.symmetric:
            return self._fill(y, x, out.T, one_query=True)  # the many go in the lanes
        return self._fill(x, y, out, self._one_query)

    def _fill(self, x: Side, y: Side, out: Floats, one_query: bool) -> bool:
        panels = self.panels
        direct = out.dtype == panels.dtype and out.strides[1] == out.itemsize
        place = out if direct else np.empty(out.shape, panels.dtype)
        block = panels.streamed_block if y[1] is None and len(out) <= ROW_MULTIPLE else panels.block
        found = panels.kernel(tiles.matrix_kernel, one_query)(*panels.sides(x, y, block), place, block)
        if found & ~HAS_UNDEFINED:
            self.check(found)
        if not direct:
            out[...] = place
        return bool(found & HAS_UNDEFINED)

    def scan(self, rows: range, columns: range, collector: Collector) -> None:
        if isinstance(collector, Best) and len(rows) >= ROW_MULTIPLE and self.resident is not None:
            columns = opening.start_lists(self, rows, columns, collector)
        if columns:
            self._scan(rows, columns, collector, None)

    def scan_both_ways(self, rows: range, columns: range, of_rows: Collector, of_columns: Collector) -> None:
        self._scan(rows, columns, of_rows, of_columns)

    def _scan(self, rows: range, columns: range, of_rows: Collector, of_columns: Collector | None) -> None:
        panels = self.panels
        x, y = self.side(self.queries, rows), self.side(self.references, columns)
        block = min(panels.block, search.LARGEST_BLOCK)
        if len(rows) <= ROW_MULTIPLE and of_columns is None:  # they wait on memory, which likes longer runs
            block = max(block, panels.streamed_block)
        found = panels.kernel(search.scan_kernel, self._one_query, of_columns is not None, self.order is not None)(
            *panels.sides(x, y, block),
            *(self.order, block, schedule.scattering_stride(-(-len(columns) // block))),
            *(rows.start, len(rows), of_rows.fields),
            *(columns.start, len(columns), (of_columns or of_rows).fields),
        )
        if found:
            self.check(found)

    def paired(self, rows: range, out: Floats) -> None:
        x, y = (side.values[rows.start : rows.stop] for side in (self.queries, self.references))
        out[...] = self.panels.paired(x, y, self.check)

    def side(self, rows: Rows, span: range) -> Side:
        if rows is self.references and self.resident is not None:
            return self.resident, span.start
        return rows.values[span.start : span.stop], None

    def check(self, findings: int) -> None:
        """Kernels say only that some cell is NaN or infinite. Name the first, unless it is an allowed gap."""
        if findings & HAS_INFINITY or not self.recipe.skips_gaps:
            self.check_cells()
