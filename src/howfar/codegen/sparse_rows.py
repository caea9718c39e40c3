"""Kernels that walk the stored entries of one sparse row, or of a pair."""

import math
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from enum import IntEnum
from typing import TypeAlias

from howfar.codegen.builder import DOUBLE, INT, Array, Function, Operand, Pointer, Value, Variable
from howfar.codegen.evaluate import Table, Tile
from howfar.codegen.jit import kernel, new_function
from howfar.codegen.target import Target
from howfar.formula import graph
from howfar.formula.folding import NEUTRAL
from howfar.formula.graph import Node, X, Y
from howfar.formula.sparse_program import Merged, Quick, RowWork

# Gives the value of a leaf of lowered code.
Leaves: TypeAlias = Callable[[Node], Value]
_LEAVES = ("entry", "weight", "parameter", "width", "count", "row_value", "feature", "shared")


class Field(IntEnum):
    """A side is an array of these: addresses, and the lengths of the rows of its two tables."""

    OFFSETS = 0
    COLUMNS = 1
    ENTRIES = 2
    ROW_VALUES = 3
    ROW_VALUES_STRIDE = 4
    FEATURES = 5
    FEATURES_STRIDE = 6


class Side:
    def __init__(self, fields: Pointer) -> None:
        self.fields = fields
        self.offsets, self.columns = fields.follow(Field.OFFSETS, INT), fields.follow(Field.COLUMNS, INT)
        self.entries = fields.follow(Field.ENTRIES, DOUBLE)
        self._values, self._values_stride = fields.follow(Field.ROW_VALUES, DOUBLE), fields[Field.ROW_VALUES_STRIDE]
        self._features, self._features_stride = fields.follow(Field.FEATURES, DOUBLE), fields[Field.FEATURES_STRIDE]

    def row_values(self, which: int) -> Pointer:
        return self._values + self._values_stride * which

    def features(self, which: int) -> Pointer:
        return self._features + self._features_stride * which


class Evaluator:
    """Emits lowered code. `table` holds the address of the parameters, and then that of each constant's weights."""

    def __init__(self, table: Pointer) -> None:
        self.code, self.fields, self._table = table.code, table, Table(table, DOUBLE)

    def constant(self, leaf: Node, column: Value | None = None) -> Value:
        if leaf.op == "weight":
            assert column is not None
            return self.fields.follow(1 + leaf.detail, DOUBLE)[column]
        return self._table.constants[0 if leaf.op == "width" else 1 + leaf.detail]

    def tile(self, roots: tuple[Node, ...], leaves: Leaves, lanes: int = 1, known: Tile | None = None) -> Tile:
        """Return a tile that knows the leaves under some roots. In a loop, single numbers are `known` from outside."""

        def is_known(of: Node) -> bool:
            return known is not None and of.width is None

        tile = Tile(self._table, [], [], lanes)
        for of in graph.walk(*roots, enter=lambda of: () if is_known(of) or of.op in NEUTRAL else of.args):
            if known is not None and is_known(of):
                tile.assume(of, known.value(of))
            elif of.op in _LEAVES:
                tile.assume(of, self.constant(of) if of.op in ("parameter", "width") else leaves(of))
        return tile

    def with_reductions(
        self, roots: tuple[Node, ...], leaves: Leaves, first: Operand, last: Value, at: Callable[[Value], Leaves]
    ) -> Tile:
        """Return a tile that knows the roots' reductions too. Each runs from `first` to `last`, over `at(position)`."""
        numbers = tuple(of for of in graph.walk(*roots) if of.width is None)
        tile = self.tile(numbers, leaves)
        for of in numbers:
            if of.op in NEUTRAL:
                total, lost = (self.code.variable(self.code.value(start, DOUBLE)) for start in (NEUTRAL[of.op], 0))
                with self.each_entry(tile, of.args, first, last, at) as (_, inner):
                    _accumulate(of.op, total, lost, inner.number(of.args[0]))
                tile.assume(of, (abs(total.value) < math.inf).choose(total.value + lost.value, total.value))
        return tile

    @contextmanager
    def each_entry(
        self, outer: Tile, terms: tuple[Node, ...], first: Operand, last: Value, at: Callable[[Value], Leaves]
    ) -> Iterator[tuple[Value, Tile]]:
        for term in terms:
            for of in graph.within_loop(term):
                if of.width is None:
                    outer.value(of)
        with self.code.loop(first, last) as position:
            yield position, self.tile(terms, at(position), known=outer)


def _accumulate(op: str, total: Variable, lost: Variable, term: Value) -> None:
    """A sum keeps what each addition rounds away, so that its error does not grow with the number of entries."""
    before = total.value
    if op == "sum":
        total.value = before + term
        taken = total.value - before
        lost.value += (before - (total.value - taken)) + (term - taken)
    elif op == "prod":
        total.value = before * term
    else:
        total.value = (term != term).choose(term, term.max(before) if op == "max" else term.min(before))


@kernel
def row_work_kernel(target: Target, work: RowWork) -> Function:
    """row_work(table, side, first, last): fill in the side's row values and features for these rows."""
    code = new_function(target, [Array, Array, INT, INT])
    table, fields, first_row, last_row = code.args
    evaluator, side = Evaluator(table.data(INT)), Side(fields.data(INT))

    def at(entry: Value) -> Leaves:
        return lambda of: side.entries[entry] if of.op == "entry" else evaluator.constant(of, side.columns[entry])

    with code.loop(first_row, last_row) as row:
        first, last = side.offsets[row], side.offsets[row + 1]
        roots = (*work.values, *work.features)
        tile = evaluator.with_reductions(roots, lambda count: (last - first).to(DOUBLE), first, last, at)
        for which, value in enumerate(work.values):
            side.row_values(which)[row] = tile.number(value)
        with evaluator.each_entry(tile, work.features, first, last, at) as (entry, inner):
            for which, feature in enumerate(work.features):
                side.features(which)[entry] = inner.number(feature)
    code.finish()
    return code


@contextmanager
def _side_by_side(x: Side, row: Value, y: Side, other: Value) -> Iterator[tuple[Variable, Variable, Value, Value]]:
    """Emit a walk along two rows until either ends. It gives each one's entry, and whether that comes next."""
    code = row.code
    i, j, x_end, y_end = (
        code.variable(x.offsets[row]),
        code.variable(y.offsets[other]),
        x.offsets[row + 1],
        y.offsets[other + 1],
    )
    with code.as_long_as(lambda: (i.value < x_end) & (j.value < y_end)):
        a, b = x.columns[i.value], y.columns[j.value]
        in_x, in_y = a <= b, b <= a
        yield i, j, in_x, in_y
        i.value += in_x.to(INT)
        j.value += in_y.to(INT)


@kernel
def merge_kernel(target: Target, merged: Merged) -> Function:
    """merge(table, x, row, y, row, scratch) -> distance. `scratch` has three numbers for each entry of both rows."""
    code = new_function(target, [Pointer, Pointer, INT, Pointer, INT, Pointer], DOUBLE)
    table, x_fields, row, y_fields, other, scratch = code.args
    evaluator, x, y, values = Evaluator(table), Side(x_fields), Side(y_fields), scratch.of(DOUBLE)
    count = code.variable(0)

    def write(x_value: Operand, y_value: Operand, column: Value) -> None:
        values[count.value * 3], values[count.value * 3 + 1], scratch[count.value * 3 + 2] = x_value, y_value, column

    with _side_by_side(x, row, y, other) as (i, j, in_x, in_y):
        column = x.columns[i.value].min(y.columns[j.value])
        # Masks, because LLVM would make a choice between floats a branch, which no CPU can predict here.
        kept = (side.entries.of(INT)[at.value] & -flag.to(INT) for side, at, flag in ((x, i, in_x), (y, j, in_y)))
        write(*(bits.view(DOUBLE) for bits in kept), column)  # type: ignore[call-arg]
        count.value += (in_x & in_y).to(INT) if merged.shared_only else 1
    if not merged.shared_only:
        with code.loop(i.value, x.offsets[row + 1]) as entry:
            write(x.entries[entry], 0.0, x.columns[entry])
            count.value += 1
        with code.loop(j.value, y.offsets[other + 1]) as entry:
            write(0.0, y.entries[entry], y.columns[entry])
            count.value += 1

    def of_pair(of: Node) -> Value:
        if of.op == "count":
            return count.value.to(DOUBLE)
        return x.row_values(of.detail)[row] if of.sides == X else y.row_values(of.detail)[other]

    def at(place: Value) -> Leaves:
        def leaf(of: Node) -> Value:
            is_entry = of.op == "entry"
            return values[place * 3 + (of.sides == Y)] if is_entry else evaluator.constant(of, scratch[place * 3 + 2])

        return leaf

    tile = evaluator.with_reductions((merged.usual, merged.needs_care), of_pair, 0, count.value, at)
    usual = tile.number(merged.usual)
    if merged.careful is not merged.usual:
        with code.when(tile.flag(merged.needs_care), likely=False):
            code.finish(
                evaluator.with_reductions((merged.careful,), of_pair, 0, count.value, at).number(merged.careful)
            )
    code.finish(usual)
    return code


def add_term(tile: Tile, term: Node, total: Value) -> Value:
    """Add one shared column to a sum, with the same rounding wherever it is done."""
    if term.op == "multiply":
        return tile.number(term.args[0]).fma(tile.number(term.args[1]), total)
    return total + tile.number(term)


@kernel
def paired_kernel(target: Target, quick: Quick, merged: Merged) -> Function:
    """paired(table, x, y, first, out, scratch): each row from `first` on with the row at the same position."""
    code = new_function(target, [Array, Array, Array, INT, Array, Array])
    table, x_fields, y_fields, first, out, scratch = code.args
    evaluator, x, y = Evaluator(table.data(INT)), Side(x_fields.data(INT)), Side(y_fields.data(INT))
    with code.loop(first, first + out.shape(0)) as row:
        sums = [code.variable(code.value(0, DOUBLE)) for _ in quick.terms]
        with _side_by_side(x, row, y, row) as (i, j, in_x, in_y), code.when(in_x & in_y):

            def in_column(of: Node) -> Value:
                if of.op == "weight":
                    return evaluator.constant(of, x.columns[i.value])
                return x.features(of.detail)[i.value] if of.sides == X else y.features(of.detail)[j.value]

            inner = evaluator.tile(quick.terms, in_column)
            for term, total in zip(quick.terms, sums, strict=True):
                total.value = add_term(inner, term, total.value)

        def of_pair(of: Node) -> Value:
            return (
                sums[of.detail].value if of.op == "shared" else (x if of.sides == X else y).row_values(of.detail)[row]
            )

        tile = evaluator.tile((quick.result, quick.trusted), of_pair)
        out.data(DOUBLE)[row - first] = tile.number(quick.result)
        with code.when(~tile.flag(quick.trusted)):
            arguments = (evaluator.fields, x.fields, row, y.fields, row, scratch.data(INT))
            out.data(DOUBLE)[row - first] = code.call_address(code.link(merge_kernel, merged), DOUBLE, *arguments)
    code.finish()
    return code
