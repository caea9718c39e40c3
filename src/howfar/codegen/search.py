"""Kernels that search tiles: each is tested against its queries' bounds, and only the hits are finished."""

import math
import operator
from collections.abc import Iterator
from contextlib import contextmanager
from typing import NamedTuple

import numpy as np

from howfar.codegen.builder import DOUBLE, INT, INT32, Array, Function, Value, balanced, float_type
from howfar.codegen.evaluate import Cell, Table, Tile
from howfar.codegen.jit import kernel, new_function
from howfar.codegen.lists import Collector, QueuedCollector
from howfar.codegen.packing import Packer
from howfar.codegen.target import Target
from howfar.codegen.tiles import Shape, Tiling
from howfar.formula import graph
from howfar.formula.facts import is_nonnegative
from howfar.formula.graph import Node
from howfar.formula.program import PairCode

# A scan takes the references in blocks of this many at most, because within one it meets them in file order.
LARGEST_BLOCK = 256
_LONGEST_UNROLLED_KEY = 40


class Run(NamedTuple):
    """Consecutive rows of one side: where they start in the packed buffer, in their collector and among all rows."""

    packed: Value
    query: Value
    index: Value  # type: ignore[assignment]
    left: Value  # how many real rows there are from there on; the rest is padding

    def after(self, skipped: Value) -> "Run":
        return Run(self.packed + skipped, self.query + skipped, self.index + skipped, self.left - skipped)


def _limit(table: Table, limit: Node, bound: Value) -> Value:
    """Return the largest key that a distance within the bound can have."""
    tile = Tile(table, [], [], bound.lanes)
    # Duplicates make a bound of 0, and squaring its margin would underflow, which the CPU does very slowly.
    bound = bound.to(table.element)
    tile.assume(graph.node("bound"), (bound == 0).choose(tile.number(graph.node("tiny")).apply("sqrt"), bound))
    return tile.number(limit)


def tested_key(work: PairCode) -> Node | None:
    """Return the key, unless it is too long to emit for every cell of a tile."""
    is_short = work.key is not None and len(graph.walk(work.key, enter=_outside_loops)) <= _LONGEST_UNROLLED_KEY
    return work.key if is_short else None


class Search:
    """Emits the search of tiles for a collector.

    With a `mirror`, the references are queries too, and that is their collector. With an `order`, they were reordered.
    """

    def __init__(
        self,
        tiling: Tiling,
        work: PairCode,
        collector: Array,
        mirror: Array | None = None,
        order: Array | None = None,
    ) -> None:
        self.code, self.tiling, self.work = tiling.code, tiling, work
        indices = order.data(INT32) if order else None
        self.collector = QueuedCollector(collector.data(INT), indices)
        self.mirror = QueuedCollector(mirror.data(INT), indices) if mirror else None
        self.limits = self.code.stack(tiling.element, tiling.shape.rows)
        self._mirror_limits = self.code.stack(tiling.element, LARGEST_BLOCK)
        self._key = tested_key(work)
        self._keys = tiling.sums.get(self._key) or tiling.cell_stack()  # type: ignore[arg-type]
        self.overflow_misleads = _overflow_misleads(work)

    def _limits_of(self, collector: Collector, rows: Run, lanes: int) -> Value:
        limits = _limit(self.tiling.table, self.work.limit, collector.bounds.load(rows.query, lanes))
        limits = limits.min(math.inf)  # no bound yet, which is NaN, rules nothing out
        return limits if lanes == 1 else (self.code.lane_numbers(lanes) < rows.left).choose(limits, -math.inf)

    def start_strip(self, rows: Run) -> None:
        """Take up the queries of the tiles to come."""
        self.limits[0] = self._limits_of(self.collector, rows, self.tiling.shape.rows)

    def start_block(self, columns: Run, count: Value) -> None:
        """Take up the references of the tiles to come."""
        if self.mirror:
            with self.code.loop(0, count, self.tiling.lanes) as place:
                self._mirror_limits[place] = self._limits_of(self.mirror, columns.after(place), self.tiling.lanes)

    def tile(self, rows: Run, columns: Run, in_block: Value) -> None:
        """Search one tile, whose references start at `in_block` in their block."""
        code, tiling = self.code, self.tiling
        with self._cells_with_hits(tiling.sum(rows.packed, columns.packed), in_block) as number:
            r, offset = number // tiling.shape.vectors, number % tiling.shape.vectors * tiling.lanes
            row, column = rows.after(r), columns.after(offset)
            with code.when(row.left > 0, likely=True):
                values = tiling.finish(row.packed, column.packed, number * tiling.lanes)
                self.collector.offer(row.query, values, column.index, column.left)
                with code.when(self.collector.is_full(), likely=False):
                    self.collector.flush()
                    self.start_strip(rows)
                if self.mirror:
                    self.mirror.offer_mirrored(column.query, values, row.index, column.left)
                    with code.when(self.mirror.is_full(), likely=False):
                        self.mirror.flush()
                    self._mirror_limits[in_block + offset] = self._limits_of(self.mirror, column, tiling.lanes)

    def _beyond(self, key: Value, cell: Cell, in_block: Value) -> Value:
        """Return the lanes whose key rules them out. A NaN never does."""
        limit = self.limits[cell[0]]
        if self.mirror:
            limit = self._mirror_limits.load(in_block + cell[1] * key.lanes, key.lanes).max(limit)
        return key > limit

    @contextmanager
    def _cells_with_hits(self, tile: Tile, in_block: Value) -> Iterator[Value]:
        """Emit a loop over the cells that may hold a hit. Most tiles have none, and cost one branch."""
        code, tiling, cells = self.code, self.tiling, tile.cells()
        if self._key is None:
            tiling.spill(tile)
            with code.loop(0, len(cells)) as number:
                yield number
            return
        keys = {cell: tile.number(self._key, cell).splat(tiling.lanes) for cell in cells}
        tests = [self._beyond(keys[cell], cell, in_block) for cell in cells]
        if self.overflow_misleads:
            tests.append(abs(balanced(operator.add, list(keys.values()))) < math.inf)
        with code.when((~balanced(operator.and_, tests)).any(), likely=False):
            tiling.spill(tile)
            if self._key not in tiling.sums:
                for cell in cells:
                    self._keys[tiling.place(cell)] = keys[cell]
            code.forget_memory(self._keys)
            marks = code.value(0, INT32).splat(tiling.lanes)
            for cell in reversed(cells):
                key = self._keys.load(tiling.place(cell), tiling.lanes)
                beyond = self._beyond(key, cell, in_block)
                beyond = beyond & (key < math.inf) if self.overflow_misleads else beyond
                marks = marks + marks + (~beyond).to(INT32)
            with code.each_bit(marks.fold(operator.or_).to(INT)) as number:
                yield number


def _overflow_misleads(work: PairCode) -> bool:
    """Return whether an infinite key can hide a small distance, which repair would find.

    It cannot in a sum of terms that are unweighted and never negative: that sum really is above every finite limit.
    """
    if work.key is None or all(of.op != "repair" for of in graph.walk(work.result)):
        return False
    return not is_nonnegative(work.key) or any(of.op == "data" and of.width for of in graph.walk(work.key))


def _outside_loops(of: Node) -> tuple[Node, ...]:
    return () if of.op in graph.REDUCTIONS else of.args


@kernel
def scan_kernel(
    target: Target, dtype: np.dtype[np.floating], work: PairCode, shape: Shape, both_ways: bool, reordered: bool
) -> Function:
    """scan(*Packer.ARGUMENTS, order, block, stride, *queries, *references) -> findings.

    It offers collectors every pair within their bounds. Each side is: where its rows start among all rows, their count,
    and their collector. The references' collector is used only `both_ways`, and `order` only if they were `reordered`.

    It takes the references `block` at a time, and every `stride`-th block in turn. In file order, sorted rows would
    each beat the one before, and all be hits.
    """
    code = new_function(target, [*Packer.ARGUMENTS, Array, INT, INT, *[INT, INT, Array] * 2], INT)
    packer = Packer(code)
    order, block, stride, x_index, x_count, of_rows, y_index, y_count, of_columns = packer.other_args
    tiling = Tiling(packer.slots, packer.x, packer.y, dtype, work.result, shape, tested_key(work))
    search = Search(tiling, work, of_rows, of_columns if both_ways else None, order if reordered else None)
    rows, blocks = Run(packer.queries(x_count), code.value(0), x_index, x_count), (y_count + block - 1) // block
    with code.loop(0, blocks) as turn:
        start = turn * stride % blocks * block
        count = block.min(y_count - start)
        references = Run(packer.references(start, count, tiling.across), start, y_index + start, y_count - start)
        search.start_block(references, (count + (tiling.across - 1)) & -tiling.across)
        with tiling.strips(rows.packed, rows.left, references.packed, count) as row:
            strip = rows.after(row)
            search.start_strip(strip)
            with code.loop(0, count, tiling.across) as column:
                search.tile(strip, references.after(column), column)
    for collector in filter(None, (search.collector, search.mirror)):
        collector.flush()
    code.finish(packer.found.value)
    return code


@kernel
def limits_kernel(target: Target, dtype: np.dtype[np.floating], limit: Node) -> Function:
    """limits(table, bounds): replace each float64 bound by the largest key that can be within it."""
    code = new_function(target, [Array, Array])
    slots, bounds = code.args
    table, values = Table(slots.data(INT), float_type(dtype)), bounds.data(DOUBLE)
    with code.loop(0, bounds.shape(0)) as i:
        values[i] = _limit(table, limit, values[i]).to(DOUBLE)
    code.finish()
    return code
