"""Kernels for every query against every reference.

Both keep a tile's sums in registers while they walk the columns, then put them on the stack and finish one cell at a
time. So the finish, which may be long and may repair, is emitted once and not once for each cell.
"""

import math
import operator
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import reduce
from typing import NamedTuple

import numpy as np

from howfar.codegen.builder import BYTE, INT, Array, Function, Pointer, Value, float_type
from howfar.codegen.evaluate import Cell, Table, Tile, reader
from howfar.codegen.jit import kernel, new_function
from howfar.codegen.lists import Collector
from howfar.codegen.packing import aligned
from howfar.codegen.target import Target
from howfar.formula import graph
from howfar.formula.facts import is_never_nan
from howfar.formula.graph import BOTH, Node
from howfar.formula.program import WIDTH_SLOT, PairCode, heaviest_term

# Packed rows are padded to a multiple of this, and blocks start at one: every tile's sides divide it.
ROW_MULTIPLE = 32
# A heavier term keeps the CPU busy with few cells, and many would only spill registers.
_HEAVIEST_LIGHT_TERM = 24
_LONGEST_UNROLLED_KEY = 40


class Shape(NamedTuple):
    """A tile is `rows` queries by `vectors` vectors of references."""

    rows: int
    vectors: int


def tile_shape(target: Target, work: PairCode, one_query: bool = False) -> Shape:
    rows = target.tile_rows if heaviest_term(work.result) <= _HEAVIEST_LIGHT_TERM else 2
    return Shape(1 if one_query else rows, target.tile_vectors)


class Tiling:
    """What the tile kernels share: finding a tile's rows, summing it, and finishing its cells."""

    def __init__(
        self, slots: Array, x: Array, y: Array, dtype: np.dtype[np.floating], result: Node, shape: Shape
    ) -> None:
        self.code = code = slots.pointer.code
        self.element, self.lanes = float_type(dtype), code.target.lanes(dtype)
        self.table = Table(slots.data(INT), self.element)
        self.result, self.shape, self.across = result, shape, shape.vectors * self.lanes
        self._x, self._y = aligned(x, self.element), aligned(y, self.element)
        self._width = self.table.slots[WIDTH_SLOT]
        self._sums = {node: self.cell_stack() for node in _outer_sums(result)}

    def cell_stack(self) -> Pointer:
        """Reserve a vector for each cell."""
        return self.code.stack(self.element, self.shape.rows * self.across)

    def place(self, cell: Cell) -> int:
        return (cell[0] * self.shape.vectors + cell[1]) * self.lanes

    def _tile(self, row: Value, column: Value, shape: Shape) -> Tile:
        lane = row % self.lanes
        x, y = self._x + ((row - lane) * self._width + lane), self._y + column * self._width
        xs = [reader(x + r, self.lanes, broadcast=True) for r in range(shape.rows)]
        ys = [reader(y + self._width * (v * self.lanes), self.lanes) for v in range(shape.vectors)]
        return Tile(self.table, xs, ys, self.lanes)

    def sum(self, row: Value, column: Value) -> Tile:
        """Emit the passes over the columns for the tile that starts at a query and a reference."""
        tile = self._tile(row, column, self.shape)
        for node in self._sums:
            tile.value(node)
        return tile

    def spill(self, tile: Tile) -> None:
        for node, stack in self._sums.items():
            for cell in tile.cells():
                stack[self.place(cell)] = tile.value(node, cell)

    def finish(self, row: Value, column: Value, place: Value) -> Value:
        """Return the distances of one query to one vector of references, whose sums were spilled at `place`."""
        cell = self._tile(row, column, Shape(1, 1))
        for node, stack in self._sums.items():
            cell.assume(node, stack.load(place, self.lanes))
        return cell.number(self.result).splat(self.lanes)


def _outer_sums(result: Node) -> list[Node]:
    """Return the reductions that the usual finish reads, but for any that needs a repaired value."""

    def is_sum(of: Node) -> bool:
        return of.op in graph.REDUCTIONS and of.sides == BOTH and all(n.op != "repair" for n in graph.walk(of))

    def enter(of: Node) -> tuple[Node, ...]:
        return () if of.op in graph.REDUCTIONS else of.args[:1] if of.op == "repair" else of.args

    return [of for of in graph.walk(result, enter=enter) if is_sum(of)]


@kernel
def matrix_kernel(target: Target, dtype: np.dtype[np.floating], work: PairCode, shape: Shape) -> Function:
    """matrix(table, x, x_first, y, y_first, out, block) -> whether any distance is NaN.

    It fills `out`, whose rows are contiguous, taking the references `block` at a time so that they stay in cache.
    """
    code = new_function(target, [Array, Array, INT, Array, INT, Array, INT], INT)
    slots, x, x_first, y, y_first, out, block = code.args
    tiling = Tiling(slots, x, y, dtype, work.result, shape)
    lanes, rows, columns, out_stride = tiling.lanes, out.shape(0), out.shape(1), out.stride(0)
    out_data, partial = out.data(BYTE), code.stack(tiling.element, lanes)
    any_nan = code.variable(code.value(0, tiling.element).splat(lanes) != 0)
    with (
        code.loop(0, columns, block) as start,
        code.loop(0, rows, shape.rows) as row,
        code.loop(start, columns.min(start + block), tiling.across) as column,
    ):
        tiling.spill(tiling.sum(x_first + row, y_first + column))
        left = columns - column
        with code.loop(0, left.min(tiling.across), lanes) as offset, code.loop(0, (rows - row).min(shape.rows)) as r:
            values = tiling.finish(x_first + row + r, y_first + column + offset, r * tiling.across + offset)
            any_nan.value |= values != values
            place = (out_data + (row + r) * out_stride).of(tiling.element) + (column + offset)
            with code.either(left - offset >= lanes, likely=True) as (whole, part):
                with whole:
                    place[0] = values
                with part:
                    partial[0] = values
                    with code.loop(0, left - offset) as lane:
                        place[lane] = partial[lane]
    code.finish(any_nan.value.any().to(INT))
    return code


class Search:
    """Emits the search of one strip of queries: tiles are tested against its bounds, and hits go to a collector."""

    def __init__(self, tiling: Tiling, work: PairCode, collector: Collector) -> None:
        self.code, self.tiling, self.work, self.collector = tiling.code, tiling, work, collector
        self._limits = self.code.stack(tiling.element, tiling.shape.rows)
        self._keys = tiling.cell_stack()
        is_short = work.key is not None and len(graph.walk(work.key, enter=_outside_loops)) <= _LONGEST_UNROLLED_KEY
        self._key = work.key if is_short else None
        self._has_repair = any(node.op == "repair" for node in graph.walk(work.result))

    def limit(self, bound: Value) -> Value:
        """Return the largest key that a distance within the bound can have."""
        tile = Tile(self.tiling.table, [], [], bound.lanes)
        tile.assume(graph.node("bound"), bound.to(self.tiling.element))
        return tile.number(self.work.limit)

    def start_strip(self, query: Value, count: Value) -> None:
        """Take up the `count` queries from the collector's number `query` on."""
        rows = self.tiling.shape.rows
        limits = self.limit(self.collector.bounds.load(query, rows))
        self._limits[0] = limits if rows == 1 else (self.code.lane_numbers(rows) < count).choose(limits, -math.inf)

    @contextmanager
    def _cells_with_hits(self, tile: Tile) -> Iterator[Value]:
        """Emit a loop over the cells whose keys do not rule them out. Most tiles have none, and cost one branch."""
        code, tiling, key = self.code, self.tiling, self._key
        cells = tile.cells()
        if key is None:
            tiling.spill(tile)
            with code.loop(0, len(cells)) as number:
                yield number
            return
        keys = {cell: tile.number(key, cell).splat(tiling.lanes) for cell in cells}
        by_row = [[keys[r, v] for v in range(tiling.shape.vectors)] for r in range(tiling.shape.rows)]
        misses = [reduce(Value.min, row) > self._limits[r] for r, row in enumerate(by_row)]
        # An infinite key may hide a distance that repair would find, and min() drops a NaN. Their sum shows both.
        unusual = self._has_repair or not is_never_nan(key)
        if unusual:
            misses.append(abs(_balanced(operator.add, list(keys.values()))) < math.inf)
        with code.when((~_balanced(operator.and_, misses)).any(), likely=False):
            tiling.spill(tile)
            for cell in cells:
                self._keys[tiling.place(cell)] = keys[cell]
            code.forget_memory(self._keys)
            bits = code.value(0)
            for bit, cell in enumerate(cells):
                stored = self._keys.load(tiling.place(cell), tiling.lanes)
                miss = stored > self._limits[cell[0]]
                bits |= (~(miss & (stored < math.inf) if self._has_repair else miss)).any().to(INT) << bit
            with code.each_bit(bits) as number:
                yield number

    def tile(self, row: Value, query: Value, count: Value, column: Value, index: Value, left: Value) -> None:
        """Search one tile.

        Its packed rows start at `row` and `column`, which the collector knows as `query` and `index`. There are `count`
        queries and `left` references from there on; the rest is padding.
        """
        code, tiling = self.code, self.tiling
        with self._cells_with_hits(tiling.sum(row, column)) as number:
            r, offset = number // tiling.shape.vectors, number % tiling.shape.vectors * tiling.lanes
            with code.when(r < count):
                values = tiling.finish(row + r, column + offset, number * tiling.lanes)
                self.collector.offer(query + r, values, index + offset, left - offset)
                self._limits[r] = self.limit(self.collector.bounds[query + r])


def _outside_loops(of: Node) -> tuple[Node, ...]:
    return () if of.op in graph.REDUCTIONS else of.args


def _balanced(combine: Callable[[Value, Value], Value], values: list[Value]) -> Value:
    """Combine values as a tree, whose levels the CPU can overlap."""
    half = len(values) // 2
    return combine(_balanced(combine, values[:half]), _balanced(combine, values[half:])) if half else values[0]


@kernel
def scan_kernel(target: Target, dtype: np.dtype[np.floating], work: PairCode, shape: Shape) -> Function:
    """scan(table, x, x_first, rows, y, y_first, columns, collector, first_index, block, stride).

    It offers the collector every pair within its bounds. References are taken `block` at a time, every `stride`-th
    block in turn: in file order, sorted rows would each beat the one before.
    """
    code = new_function(target, [Array, Array, INT, INT, Array, INT, INT, Array, INT, INT, INT])
    slots, x, x_first, rows, y, y_first, columns, header, first_index, block, stride = code.args
    tiling = Tiling(slots, x, y, dtype, work.result, shape)
    search = Search(tiling, work, Collector(header.data(INT)))
    blocks = (columns + block - 1) // block
    with code.loop(0, blocks) as turn:
        start = turn * stride % blocks * block
        with code.loop(0, rows, shape.rows) as row:
            search.start_strip(row, rows - row)
            with code.loop(start, columns.min(start + block), tiling.across) as column:
                search.tile(x_first + row, row, rows - row, y_first + column, first_index + column, columns - column)
    code.finish()
    return code
