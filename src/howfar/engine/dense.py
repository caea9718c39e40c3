"""The tile source for arrays of numbers under a compiled formula. It computes every pair that it is asked for."""

import numpy as np
from numpy.typing import NDArray

from howfar import config
from howfar.codegen import opening, search, tiles
from howfar.codegen.packing import HAS_INFINITY
from howfar.codegen.tiles import ROW_MULTIPLE
from howfar.engine import schedule
from howfar.engine.collectors import Best, Collector
from howfar.engine.compiled import Compiled
from howfar.engine.panels import panels_of
from howfar.engine.recipe import Recipe
from howfar.engine.rows import Rows
from howfar.engine.shortcuts.choose import shortcut
from howfar.engine.source import Floats, Kept, TileSource

# With no more queries than this, references are packed a block at a time as they are used, and never copied whole.
_FEW_QUERIES = 64
_STREAMED_BYTES = 1 << 20
# Nor are float16 or 8-bit references, once their packed copy would be larger than this.
LARGEST_WIDENED_COPY = 64 << 20
# Doubling an opening block saves 0.7 k hits, which is worth this long for each of the k. It is done in cache.
_OPENING_SECONDS, _OPENING_BYTES, WORTH_AN_OPENING = 1e-7, 512 << 10, 2e-3


class DenseSource(TileSource):
    def __init__(
        self, recipe: Recipe, queries: Rows, references: Rows, compiled: Compiled, kept: Kept | None = None
    ) -> None:
        super().__init__(recipe, queries, references)
        self.panels = panels = panels_of(compiled)
        self.kept = kept
        self.pair_seconds, self.row_seconds = panels.pair_seconds, panels.row_seconds
        self.resident: Floats | None = None
        self._one_query = self.shape[0] < 3
        self._order: NDArray[np.int32] | None = None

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
        source.resident, source._order, source.query_order = packed, order, order[: self.shape[0]].astype(np.int64)
        source.prepare()
        return source

    def found_undefined(self, query: int, reference: int) -> None:
        super().found_undefined(query if self._order is None else int(self._order[query]), reference)

    def prepare(self) -> None:
        panels, values = self.panels, self.references.values
        reused = self.kept is not None or self.shape[0] > _FEW_QUERIES or self.queries is self.references
        is_narrow = values.itemsize < 4 and len(values) * panels.row_bytes > LARGEST_WIDENED_COPY
        if self.resident is None and (is_narrow or not reused):
            self.most_columns = max(_STREAMED_BYTES * (8 if reused else 1) // panels.row_bytes, 128)
            if self.kept is not None and panels not in self.kept:  # an Index refuses bad rows when it is built
                self.references.check_cells(self.recipe.skips_gaps)
                self.kept[panels] = None
            return
        self.most_rows = min(max(panels.block * 2, 128), 1024)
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
        panels = self.panels
        direct = out.dtype == panels.dtype and out.strides[1] == out.itemsize
        place = out if direct else np.empty(out.shape, panels.dtype)
        any_nan = panels.kernel(tiles.matrix_kernel, self._one_query)(
            panels.program.table,
            *self._packed(self.queries, rows),
            *self._packed(self.references, columns),
            place,
            panels.block,
        )
        if not direct:
            out[...] = place
        return bool(any_nan)

    def scan(self, rows: range, columns: range, collector: Collector) -> None:
        if isinstance(collector, Best) and len(rows) >= ROW_MULTIPLE and self.resident is not None:
            columns = self._open(rows, columns, collector)
        if columns:
            self._scan(rows, columns, collector, None)

    def _open(self, rows: range, columns: range, best: Best) -> range:
        """Start empty lists from a plain block of the first references, where that pays. Return the rest."""
        count = (
            int(min(best.k * _OPENING_SECONDS / self.pair_seconds, len(columns), self.shape[1] / 10))
            // opening.GROUPS
            * opening.GROUPS
        )
        worth_it = count >= 4 * opening.GROUPS and self.shape[0] * count * self.pair_seconds > WORTH_AN_OPENING
        if not (worth_it and best.is_sorted and best.is_empty() and config.current().shortcuts):
            return columns
        panels, step = self.panels, max(_OPENING_BYTES // (count * self.panels.dtype.itemsize) // ROW_MULTIPLE, 1)
        block = np.empty((step * ROW_MULTIPLE, count), panels.dtype)
        search_block = opening.opening_kernel(panels.compiled.target, panels.dtype, self._order is not None)
        needed = best.k + (self.queries is self.references)  # a row may find itself
        for start in range(0, len(rows), len(block)):
            part = rows[start : start + len(block)]
            self.fill(part, columns[:count], block[: len(part)])
            search_block(best.fields, self._order, start, block[: len(part)], columns.start, needed)
        return columns[count:]

    def scan_both_ways(self, rows: range, columns: range, of_rows: Collector, of_columns: Collector) -> None:
        self._scan(rows, columns, of_rows, of_columns)

    def _scan(self, rows: range, columns: range, of_rows: Collector, of_columns: Collector | None) -> None:
        panels = self.panels
        block = min(panels.block, search.LARGEST_BLOCK)
        panels.kernel(search.scan_kernel, self._one_query, of_columns is not None, self._order is not None)(
            panels.program.table,
            self._order,
            block,
            schedule.scattering_stride(-(-len(columns) // block)),
            *(*self._packed(self.queries, rows), rows.start, len(rows), of_rows.fields),
            *(*self._packed(self.references, columns), columns.start, len(columns), (of_columns or of_rows).fields),
        )

    def paired(self, rows: range, out: Floats) -> None:
        x, y = (side.values[rows.start : rows.stop] for side in (self.queries, self.references))
        out[...] = self.panels.paired(x, y, self.check)

    def _packed(self, side: Rows, rows: range) -> tuple[Floats, int]:
        """Return a buffer that holds these rows, and where they start in it."""
        if side is self.references and self.resident is not None:
            return self.resident, rows.start
        return self.panels.pack(side.values[rows.start : rows.stop], self.check), 0

    def check(self, findings: int) -> None:
        """Kernels say only that some cell is NaN or infinite. Name the first, unless it is an allowed gap."""
        if findings & HAS_INFINITY or not self.recipe.skips_gaps:
            self.check_cells()
