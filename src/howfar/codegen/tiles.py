"""Tiles of pairs, and the kernel that fills a matrix with them.

A kernel keeps a tile's sums in registers while it walks the columns, then puts them on the stack and finishes one cell
at a time. So the finish, which may be long and may repair, is emitted once and not once for each cell.
"""

from typing import NamedTuple

import numpy as np

from howfar.codegen.builder import BYTE, INT, Array, Function, Pointer, Value, float_type
from howfar.codegen.evaluate import Cell, Table, Tile, reader
from howfar.codegen.jit import kernel, new_function
from howfar.codegen.packing import HAS_UNDEFINED, Packer, aligned, transposed
from howfar.codegen.target import Target
from howfar.formula import graph
from howfar.formula.graph import BOTH, Node
from howfar.formula.program import WIDTH_SLOT, PairCode, heaviest_term

# Packed rows are padded to a multiple of this, and blocks start at one: every tile's sides divide it.
ROW_MULTIPLE = 32
# A heavier term keeps the CPU busy with few cells, and many would only spill registers.
_HEAVIEST_LIGHT_TERM = 24


class Shape(NamedTuple):
    """A tile is `rows` queries by `vectors` vectors of references."""

    rows: int
    vectors: int


def tile_shape(target: Target, work: PairCode, one_query: bool = False) -> Shape:
    rows = target.tile_rows if heaviest_term(work.result) <= _HEAVIEST_LIGHT_TERM else target.tile_rows // 2
    return Shape(1 if one_query else rows, target.tile_vectors)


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

    def sum(self, row: Value, column: Value) -> Tile:
        """Emit the passes over the columns for the tile that starts at a query and a reference."""
        tile = self.tile(row, self._y + column * self.width, self.width, self.shape)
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
        with code.loop(0, rows, shape.rows) as row, code.loop(0, count, tiling.across) as column:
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
