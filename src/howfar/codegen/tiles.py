"""Tiles of pairs, and the kernel that fills a matrix with them.

A kernel keeps a tile's sums in registers while it walks the columns, then puts them on the stack and finishes one cell
at a time. So the finish, which may be long and may repair, is emitted once and not once for each cell.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import NamedTuple

import numpy as np

from howfar.codegen.builder import BYTE, DOUBLE, INT, Array, Function, Pointer, Value, float_type
from howfar.codegen.evaluate import Cell, Table, Tile, reader
from howfar.codegen.jit import kernel, new_function
from howfar.codegen.packing import HAS_UNDEFINED, Packer, aligned, transposed
from howfar.codegen.target import Target
from howfar.formula import graph
from howfar.formula.graph import BOTH, Node
from howfar.formula.program import BLOCK, WIDTH_SLOT, PairCode, heaviest_term

# Packed rows are padded to a multiple of this, and blocks start at one: every tile's sides divide it.
ROW_MULTIPLE = 32
# A heavier term keeps the CPU busy with few cells, and many would only spill registers.
_HEAVIEST_LIGHT_TERM = 24
# Of wide rows, this many queries are summed ahead. Their totals are on the stack, which has room for a few sums.
_QUERIES_AHEAD, _MOST_SUMS_AHEAD = 128, 2


class Shape(NamedTuple):
    """A tile is `rows` queries by `vectors` vectors of references.

    A `wide` one's rows do not fit the cache. Its kernel must be given blocks of ROW_MULTIPLE references at most.
    """

    rows: int
    vectors: int
    wide: bool = False


def tile_shape(target: Target, work: PairCode, one_query: bool = False, wide: bool = False) -> Shape:
    rows = target.tile_rows if heaviest_term(work.result) <= _HEAVIEST_LIGHT_TERM else target.tile_rows // 2
    return Shape(1 if one_query else rows, target.tile_vectors, wide and not one_query)


class Tiling:
    """What the tile kernels share: finding a tile's rows, summing it, and finishing its cells.

    With a `key`, only the key's sums are done for the whole tile. The finish does any others, for its one cell.
    """

    def __init__(
        self,
        slots: Array,
        x: Array,
        y: Array,
        dtype: np.dtype[np.floating],
        result: Node,
        shape: Shape,
        key: Node | None = None,
    ) -> None:
        self.code = code = slots.pointer.code
        self.element, self.lanes = float_type(dtype), code.target.lanes(dtype)
        self.table = Table(slots.data(INT), self.element)
        self.result, self.shape, self.across = result, shape, shape.vectors * self.lanes
        self._x, self._y = aligned(x, self.element), aligned(y, self.element)
        self.width = self.table.slots[WIDTH_SLOT]
        self.sums = {node: self.cell_stack() for node in _outer_sums(key or result)}
        ahead = [*filter(_can_be_cut, self.sums)][:_MOST_SUMS_AHEAD] if shape.wide else []
        self._ahead = {node: code.stack(DOUBLE, _QUERIES_AHEAD * ROW_MULTIPLE) for node in ahead}
        self._corner = (code.variable(0), code.variable(0))

    def cell_stack(self) -> Pointer:
        """Reserve a vector for each cell."""
        return self.code.stack(self.element, self.shape.rows * self.across)

    def place(self, cell: Cell) -> int:
        return (cell[0] * self.shape.vectors + cell[1]) * self.lanes

    def tile(self, row: Value, panels: Pointer, width: Value, shape: Shape) -> Tile:
        """Return the tile of the queries from `row` on against some panels of `width` positions."""
        lane = row % self.lanes
        x = self._x + ((row - lane) * self.width + lane)
        xs = [reader(x + r, self.lanes, broadcast=True) for r in range(shape.rows)]
        ys = [reader(panels + width * (v * self.lanes), self.lanes) for v in range(shape.vectors)]
        return Tile(self.table, xs, ys, self.lanes)

    def _tile_at(self, row: Value, column: Value) -> Tile:
        return self.tile(row, self._y + column * self.width, self.width, self.shape)

    @contextmanager
    def strips(self, first_row: Value, rows: Value, first_column: Value, columns: Value) -> Iterator[Value]:
        """Emit a loop over the offsets of the strips of queries, whose tiles for a block of references come next."""
        with self.code.loop(0, rows, self.shape.rows) as row:
            if self._ahead:
                with self.code.when(row % _QUERIES_AHEAD == 0):
                    self._sum_ahead(first_row + row, (rows - row).min(_QUERIES_AHEAD), first_column, columns)
            yield row

    def _sum_ahead(self, first_row: Value, rows: Value, first_column: Value, columns: Value) -> None:
        """Take each block of the columns through many tiles while it is in cache. The arithmetic is a tile's own."""
        code, lanes, width, last_row = self.code, self.lanes, self.width, first_row + rows
        self._corner[0].value, self._corner[1].value = first_row, first_column
        for node, totals in self._ahead.items():
            count = self.table.slots[node.detail[0]]
            with (
                code.loop(0, count, BLOCK) as first,
                code.loop(first_row, last_row, self.shape.rows) as row,
                code.loop(first_column, first_column + columns, self.across) as column,
            ):
                tile = self._tile_at(row, column)
                tile.prepare(node.args[0])
                # Each run of memory is short, so the CPU does not see the next coming. That is the next panel of
                # queries, and the next block of the references, whose panels the strips take in turn.
                panel = row - row % lanes + lanes
                upcoming = (
                    self._x + (panel < last_row).choose(panel * width, first_row * width + BLOCK * lanes),
                    self._y + ((first_column + row // self.shape.rows * lanes % ROW_MULTIPLE) * width + BLOCK * lanes),
                )
                parts = tile.part(node, first, count.min(first + BLOCK), upcoming=upcoming)
                for cell, part in zip(tile.cells(), parts, strict=True):
                    place = totals + self._place_ahead(row, column, cell)
                    place[0] = (first == 0).choose(0, place.load(0, lanes)) + part.to(DOUBLE)

    def _place_ahead(self, row: Value, column: Value, cell: Cell) -> Value:
        corner = (row - self._corner[0].value) * ROW_MULTIPLE + (column - self._corner[1].value)
        return corner + (cell[0] * ROW_MULTIPLE + cell[1] * self.lanes)

    def sum(self, row: Value, column: Value) -> Tile:
        """Emit the passes over the columns for the tile that starts at a query and a reference."""
        tile = self._tile_at(row, column)
        for node, totals in self._ahead.items():
            for cell in tile.cells():
                tile.assume(node, totals.load(self._place_ahead(row, column, cell), self.lanes).to(self.element), cell)
        for node in self.sums:
            tile.value(node)
        return tile

    def spill(self, tile: Tile) -> None:
        for node, stack in self.sums.items():
            for cell in tile.cells():
                stack[self.place(cell)] = tile.value(node, cell)

    def finish(self, row: Value, column: Value, place: Value) -> Value:
        """Return the distances of one query to one vector of references, whose sums were spilled at `place`."""
        cell = self.tile(row, self._y + column * self.width, self.width, Shape(1, 1))
        for node, stack in self.sums.items():
            cell.assume(node, stack.load(place, self.lanes))
        return cell.number(self.result).splat(self.lanes)


def _can_be_cut(reduction: Node) -> bool:
    """Return whether a sum has several blocks, each of which needs nothing from the others, and skips no column."""
    (term,), (_, is_long) = reduction.args, reduction.detail
    return is_long and {"cumsum", "logical_and", *graph.REDUCTIONS}.isdisjoint(of.op for of in graph.walk(term))


def _outer_sums(result: Node) -> list[Node]:
    """Return the reductions that the usual finish reads, but for any that needs a repaired value."""

    def is_sum(of: Node) -> bool:
        return of.op in graph.REDUCTIONS and of.sides == BOTH and all(n.op != "repair" for n in graph.walk(of))

    def enter(of: Node) -> tuple[Node, ...]:
        return () if of.op in graph.REDUCTIONS else of.args[:1] if of.op == "repair" else of.args

    return [of for of in graph.walk(result, enter=enter) if is_sum(of)]


@kernel
def matrix_kernel(target: Target, dtype: np.dtype[np.floating], work: PairCode, shape: Shape) -> Function:
    """matrix(*Packer.ARGUMENTS, out, block) -> findings.

    It fills `out`, whose rows are contiguous, taking the references `block` at a time so that they stay in cache.
    """
    code = new_function(target, [*Packer.ARGUMENTS, Array, INT], INT)
    packer = Packer(code)
    out, block = packer.other_args
    tiling = Tiling(packer.slots, packer.x, packer.y, dtype, work.result, shape)
    lanes, rows, columns, out_stride = tiling.lanes, out.shape(0), out.shape(1), out.stride(0)
    out_data, partial = out.data(BYTE), code.stack(tiling.element, lanes)
    any_nan = code.variable(code.value(0, tiling.element).splat(lanes) != 0)

    def write(values: Value, place: Pointer, left: Value) -> None:
        any_nan.value |= values != values
        with code.either(left >= lanes, likely=True) as (whole, part):
            with whole:
                place[0] = values
            with part:
                partial[0] = values
                with code.loop(0, left) as lane:
                    place[lane] = partial[lane]

    x_first = packer.queries(rows)
    with code.loop(0, columns, block) as start:
        count = block.min(columns - start)
        y_first = packer.references(start, count, tiling.across)
        with tiling.strips(x_first, rows, y_first, count) as row, code.loop(0, count, tiling.across) as column:
            tiling.spill(tiling.sum(x_first + row, y_first + column))
            left, height = count - column, (rows - row).min(shape.rows)
            with code.loop(0, left.min(tiling.across), lanes) as offset, code.loop(0, height) as r:
                values = tiling.finish(x_first + row + r, y_first + column + offset, r * tiling.across + offset)
                line = (out_data + (row + r) * out_stride).of(tiling.element)
                write(values, line + (start + column + offset), left - offset)
    code.finish(packer.found.value | any_nan.value.any().choose(HAS_UNDEFINED, 0))
    return code


@kernel
def mirror_kernel(target: Target, dtype: np.dtype[np.floating]) -> Function:
    """mirror(block, out): write a block's transpose. The rows of both are contiguous."""
    code = new_function(target, [Array, Array])
    block, out = code.args
    element, lanes, rows, columns = float_type(dtype), target.lanes(dtype), block.shape(0), block.shape(1)
    sides = [(array.data(BYTE), array.stride(0)) for array in (block, out)]

    def line(side: int, number: Value) -> Pointer:
        data, stride = sides[side]
        return (data + number * stride).of(element)  # type: ignore[no-any-return]

    with (
        code.loop(0, columns, lanes) as column,
        code.loop(0, rows, lanes) as row,
        code.either((row + lanes <= rows) & (column + lanes <= columns), likely=True) as (whole, edge),
    ):
        with whole:
            square = transposed([line(0, row + lane).load(column, lanes) for lane in range(lanes)])
            for lane, vector in enumerate(square):
                line(1, column + lane)[row] = vector
        with edge, code.loop(column, columns.min(column + lanes)) as j, code.loop(row, rows.min(row + lanes)) as i:
            line(1, j)[i] = line(0, i)[j]
    code.finish()
    return code
