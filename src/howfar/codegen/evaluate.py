"""Turn lowered code into instructions for a tile of pairs.

A tile is a grid of cells: cell (r, v) holds query r against vector v of the references, a pair in each lane. A node is
emitted once for each cell that it differs in, so work on one row is shared across the tile. Lanes never mix and
columns are always taken in order, which is why a pair gets the same bits from a tile of any shape.
"""

import math
import operator
from collections.abc import Callable, Sequence
from functools import reduce
from itertools import product
from typing import TypeAlias

from howfar.codegen import elementary
from howfar.codegen.builder import BOOL, DOUBLE, INT, SINGLE, Pointer, Type, Value, Variable, vector_of
from howfar.codegen.marks import Marks
from howfar.formula import graph
from howfar.formula.facts import is_never_nan, is_nonnegative
from howfar.formula.graph import BOTH, Node, X, Y
from howfar.formula.program import BLOCK, CONSTANTS_SLOT

# Returns the values at a position of a packed row: one scalar, or a vector with a row in each lane.
Reader: TypeAlias = Callable[[Value], Value]
Cell: TypeAlias = tuple[int, int]

_ON_NUMBERS: dict[str, Callable[..., Value]] = {
    "add": operator.add,
    "subtract": operator.sub,
    "multiply": operator.mul,
    "divide": operator.truediv,
    "negative": operator.neg,
    "absolute": abs,
    "finite": lambda a: a,
    "less": operator.lt,
    "less_equal": operator.le,
    "equal": operator.eq,
    "not_equal": operator.ne,
    "common_bits": lambda a, b: (a.view(INT) & b.view(INT)).apply("ctpop"),
    "round_to_single": lambda a: a.to(SINGLE).to(a.element),
    **{
        name: lambda a, *others, name=name: a.apply(name, *others)
        for name in ("sqrt", "floor", "ceil", "trunc", "rint", "copysign")
    },
    **elementary.FUNCTIONS,
}
_ON_FLAGS: dict[str, Callable[..., Value]] = {
    "logical_and": operator.and_,
    "logical_or": operator.or_,
    "logical_xor": operator.xor,
    "logical_not": operator.invert,
}
# The operations in a masked term from which it pays to find the columns that count.
_WORTH_MARKING = 4


class Table:
    """A program's table, as a kernel sees it."""

    def __init__(self, slots: Pointer, element: Type) -> None:
        self.code, self.slots, self.element = slots.code, slots, element
        # The constants start with a 1 that LLVM cannot see.
        self.constants = slots.follow(CONSTANTS_SLOT, element)


class Tile:
    """Emits the values of nodes for every pair of a reader in `xs` and a reader in `ys`."""

    def __init__(self, table: Table, xs: Sequence[Reader], ys: Sequence[Reader], lanes: int) -> None:
        self.table, self.code, self.element, self.lanes = table, table.code, table.element, lanes
        self._readers = {X: xs, Y: ys}
        self._known: dict[tuple[Node, Cell], Value] = {}
        self._column: Value | None = None
        self._outer_column: Value | None = None
        self._starts: dict[Node, Value] = {}
        self._running: dict[tuple[Node, Cell], tuple[Variable, Variable]] = {}
        self._marks: dict[Node, Marks] = {}

    def cells(self, sides: int = BOTH) -> list[Cell]:
        rows, vectors = (len(self._readers[side]) if sides & side else 1 for side in (X, Y))
        return list(product(range(rows), range(vectors)))

    def assume(self, node: Node, value: Value, cell: Cell = (0, 0)) -> None:
        """Give a node a value that was computed elsewhere."""
        self._known[node, cell] = value

    def value(self, node: Node, cell: Cell = (0, 0)) -> Value:
        """Return a node's value: flags if it is boolean, and a scalar if it is the same in every lane."""
        cell = (cell[0] if node.sides & X else 0, cell[1] if node.sides & Y else 0)
        if (node, cell) not in self._known:
            if node.op in graph.REDUCTIONS:
                self._reduce(node)
            elif node.op in elementary.FUNCTIONS and node.sides == BOTH and node.width and self._is_in_groups():
                self._emit_together(node, cell)
            else:
                self._known[node, cell] = self._emit(node, cell)
        return self._known[node, cell]

    def number(self, node: Node, cell: Cell = (0, 0)) -> Value:
        value = self.value(node, cell)
        return value.choose(self._literal(1), 0) if value.element == BOOL else value

    def flag(self, node: Node, cell: Cell = (0, 0)) -> Value:
        value = self.value(node, cell)
        return value if value.element == BOOL else value != 0

    def prepare(self, term: Node) -> None:
        """Emit, ahead of a loop over a term's columns, all that does not change in it."""
        for node in graph.within_loop(term):
            if node.width is None:
                for cell in self.cells(node.sides):
                    self.value(node, cell)
            elif node.op in ("load", "data"):
                self._starts[node] = self.table.slots[node.detail]
            elif node.op == "cumsum":
                zero = self._literal(0).splat(self.lanes)
                for cell in self.cells(node.sides):
                    self._running[node, cell] = (self.code.variable(zero), self.code.variable(zero))

    def at(self, column: Value) -> "Tile":
        """Return the tile inside a loop over columns."""
        inner = self._branch()
        inner._known = {key: value for key, value in self._known.items() if key[0].width is None}
        inner._column, inner._outer_column = column, self._column
        return inner

    def _branch(self) -> "Tile":
        """Return a tile for code that may not run, whose values must not be used after it."""
        inner = Tile(self.table, self._readers[X], self._readers[Y], self.lanes)
        inner._known, inner._starts = dict(self._known), dict(self._starts)
        inner._running, inner._marks = dict(self._running), dict(self._marks)
        inner._column, inner._outer_column = self._column, self._outer_column
        return inner

    def _literal(self, value: float) -> Value:
        return self.code.value(value, self.element)

    def _emit(self, node: Node, cell: Cell) -> Value:
        op, args = node.op, node.args
        if not args:
            return self._leaf(node, cell)
        if op == "repair":
            return self._repair(node, cell)
        if op == "cumsum":
            return _add_to_running_sum(*self._running[node, cell], self.number(args[0], cell))
        if op == "where":
            branch = self.flag if node.boolean else self.number
            return self.flag(args[0], cell).choose(branch(args[1], cell), branch(args[2], cell))
        if op in _ON_FLAGS:
            return _ON_FLAGS[op](*(self.flag(arg, cell) for arg in args))
        numbers = [self.number(arg, cell) for arg in args]
        if op in ("maximum", "minimum"):
            return _extreme(op[:3], numbers[0], numbers[1], is_never_nan(args[0]))
        return _on_numbers(node, numbers)

    def _is_in_groups(self) -> bool:
        """Return whether the cells are a power of two, and more than one."""
        count = len(self.cells())
        return self.lanes > 1 and count > 1 and count.bit_count() == 1

    def _emit_together(self, node: Node, cell: Cell) -> None:
        """Emit an elementary function for a few cells as one wide vector.

        Its instructions each wait for the one before. LLVM cuts a wide one into a run of independent ones.
        """
        cells, size = self.cells(), self.code.target.tile_rows  # as many as the registers have room for
        first = cells.index(cell) // size * size
        group, lanes = cells[first : first + size], self.lanes
        wide = _on_numbers(node, [_joined([self.number(arg, at).splat(lanes) for at in group]) for arg in node.args])
        for i, at in enumerate(group):
            self._known[node, at] = wide.shuffle(wide, range(i * lanes, (i + 1) * lanes))

    def _leaf(self, node: Node, cell: Cell) -> Value:
        slots, op = self.table.slots, node.op
        if op == "literal":
            return self._literal(float.fromhex(node.detail))
        if op in ("epsilon", "tiny", "largest"):
            return self._literal(self._limit(op))
        if op == "matrix":
            start, width = node.detail
            return self.table.constants[slots[start] + self._outer_column * slots[width] + self._column]
        if op == "gather":
            assert self._column is not None
            position = slots.follow(node.detail, INT)[self._column]
        else:
            position = self._starts[node] if node in self._starts else slots[node.detail]
            position = position if node.width is None else position + self._column
        if op == "data":
            return self.table.constants[position]
        return self._readers[node.sides][cell[node.sides == Y]](position)

    def _limit(self, name: str) -> float:
        info = elementary.float_info(self._literal(0))
        # Above "tiny", the terms that underflowed are too small to matter to a sum.
        return float({"epsilon": info.eps, "tiny": info.tiny / info.eps * 2, "largest": info.max}[name])

    def _repair(self, node: Node, cell: Cell) -> Value:
        usual, careful, total, fragile = node.args
        code = self.code
        result = code.variable(self.number(usual, cell).splat(self.lanes))
        size = abs(self.number(total, cell))
        tiny, not_finite = size < self._limit("tiny"), ~(size < math.inf)
        with code.when((tiny | not_finite).any(), likely=False):
            rare = self._branch()
            needed = not_finite | (tiny & rare.flag(fragile, cell))
            with code.when(needed.any(), likely=False):
                result.value = needed.choose(rare.number(careful, cell), result.value)
        return result.value

    def _reduce(self, node: Node) -> None:
        """Emit one pass over the columns, for every cell at once."""
        code, (count_slot, is_long) = self.code, node.detail
        of_outer_loop = dict(self._running)
        count, cells = self.table.slots[count_slot], self.cells(node.sides)
        marks = self._marks_for(node, count)  # first, so that the passes which this one needs have them too
        self.prepare(node.args[0])
        if is_long:
            wide = self._totals(node, DOUBLE)
            with code.loop(0, count, BLOCK) as first:
                for total, part in zip(wide, self.part(node, first, count.min(first + BLOCK), marks), strict=True):
                    total.value += part.to(DOUBLE)
        results = [total.value for total in wide] if is_long else self.part(node, 0, count, marks)
        for cell, result in zip(cells, results, strict=True):
            self._known[node, cell] = result.to(self.element)
        self._running = of_outer_loop

    def _totals(self, reduction: Node, element: Type) -> list[Variable]:
        start = self.code.value(graph.NEUTRAL[reduction.op], vector_of(element, self.lanes))
        return [self.code.variable(start) for _ in self.cells(reduction.sides)]

    def part(
        self,
        reduction: Node,
        first: Value | int,
        last: Value,
        marks: Marks | None = None,
        upcoming: Sequence[Pointer] = (),
    ) -> list[Value]:
        """Return each cell's reduction over some of the columns. The term must be prepared.

        The same columns of some `upcoming` panels are fetched meanwhile.
        """
        code, (term,), cells = self.code, reduction.args, self.cells(reduction.sides)
        # A row's own sum is done once a row, so it can afford float64. Bits are counted as integers.
        element = DOUBLE if reduction.op == "sum" and reduction.sides != BOTH else self.element
        totals = self._totals(reduction, INT if term.op == "common_bits" else element)
        # x * 1 + y is x + y to the bit, and runs on the FMA units while the adders subtract.
        one = self.table.constants[0] if code.target.has_fma and len(cells) > 4 else None
        with (marks.loop if marks else code.loop)(first, last) as column:
            inner = self.at(column)
            for panel in upcoming:
                (panel + column * self.lanes).prefetch()
            for cell, total in zip(cells, totals, strict=True):
                total.value = inner._accumulate(reduction.op, total.value, term, cell, one)
        return [total.value for total in totals]

    def _marks_for(self, reduction: Node, count: Value) -> Marks | None:
        """Return the columns that some cell counts, which for ratings are few. A light term does not repay a search."""
        (term,) = reduction.args
        is_masked = term.op == "where" and graph.literal_value(term.args[2]) == graph.NEUTRAL[reduction.op]
        mask = term.args[0] if is_masked else term if reduction.op == "sum" else None
        steps = {of for of in graph.within_loop(term) if of.width is not None}
        if mask is None or mask.op != "logical_and" or any(of.op in ("cumsum", "matrix") for of in steps):
            return None
        if mask.width and mask not in self._marks and len(steps - {*graph.within_loop(mask)}) >= _WORTH_MARKING:
            self.prepare(mask)
            self._marks[mask] = Marks(count, lambda column: self.at(column)._may_hold(mask))
        return self._marks.get(mask)

    def _may_hold(self, mask: Node) -> Value:
        """Return a flag that is set if a mask holds in any cell."""
        if mask.op == "logical_and":
            return self._may_hold(mask.args[0]) & self._may_hold(mask.args[1])
        return reduce(operator.or_, (self.flag(mask, cell) for cell in self.cells(mask.sides))).any()

    def _accumulate(self, op: str, total: Value, term: Node, cell: Cell, one: Value | None) -> Value:
        if op == "prod":
            return total * self.number(term, cell)
        if op != "sum":
            return _extreme(op, self.number(term, cell), total, is_never_nan(term))
        if term.boolean:
            return self.flag(term, cell).choose(total + 1, total)
        # The shapes below must not depend on what was hoisted, so only a term of both rows is looked into.
        if term.sides == BOTH and term.op == "where" and graph.literal_value(term.args[2]) == 0:
            return self.flag(term.args[0], cell).choose(self._accumulate(op, total, term.args[1], cell, None), total)
        if term.sides == BOTH and term.op == "multiply":
            return self.number(term.args[0], cell).fma(self.number(term.args[1], cell), total)
        addend = self.number(term, cell).to(total.element)
        return total + addend if one is None or total.element != self.element else addend.fma(one, total)


def _on_numbers(node: Node, numbers: list[Value]) -> Value:
    if node.op == "power" and is_nonnegative(node.args[0]):
        return elementary.power_of_size(numbers[0], numbers[1], p_is_positive=node.detail == "positive")
    return _ON_NUMBERS[node.op](*(numbers[0].code.unify(*numbers) if node.op in elementary.FUNCTIONS else numbers))


def _joined(vectors: list[Value]) -> Value:
    if len(vectors) == 1:
        return vectors[0]
    left, right = _joined(vectors[: len(vectors) // 2]), _joined(vectors[len(vectors) // 2 :])
    return left.shuffle(right, range(2 * left.lanes))


def add_exactly(total: Variable, lost: Variable, addend: Value) -> None:
    """Add to a total. What the addition rounds away is summed too, so the error does not grow with the count."""
    before = total.value
    after = before + addend
    taken = after - before
    total.value = after
    lost.value += (before - (after - taken)) + (addend - taken)


def _add_to_running_sum(total: Variable, lost: Variable, addend: Value) -> Value:
    add_exactly(total, lost, addend)
    return (abs(total.value) < math.inf).choose(total.value + lost.value, total.value)


def _extreme(op: str, a: Value, b: Value, a_is_never_nan: bool) -> Value:
    """Return the max or min as NumPy does: NaN if either is."""
    result = a.max(b) if op == "max" else a.min(b)
    return result if a_is_never_nan else (a != a).choose(a, result)


def reader(panel: Pointer, lanes: int, broadcast: bool = False) -> Reader:
    """Read a panel's rows, one in each lane; or, to `broadcast`, the one row that the pointer is at."""
    return lambda position: panel.load(position * lanes, 1 if broadcast else lanes)
