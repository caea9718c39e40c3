"""Kernels that walk the stored entries of one sparse row, or of a pair."""

import math
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from enum import IntEnum
from typing import NamedTuple, TypeAlias

from howfar.codegen.builder import DOUBLE, INT, INT32, VOID, Array, Function, Operand, Pointer, Value, Variable
from howfar.codegen.evaluate import Table, Tile
from howfar.codegen.jit import kernel, new_function
from howfar.codegen.target import Target
from howfar.formula import graph
from howfar.formula.graph import NEUTRAL, Node, X, Y
from howfar.formula.sparse_program import Merged, Quick, RowWork

LANES = 8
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


class Entries(NamedTuple):
    """What a reduction runs over: the leaves `at` each position from `first` to `last`, so many at a time."""

    first: Operand
    last: Value
    at: Callable[[Value], Leaves]
    lanes: int = 1

    def are_real(self, position: Value) -> Value:
        code = position.code
        flags: Value = (code.lane_numbers(self.lanes) if self.lanes > 1 else 0) < self.last - position
        return flags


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

    def with_reductions(self, roots: tuple[Node, ...], leaves: Leaves, entries: Entries) -> Tile:
        """Return a tile that knows the roots' reductions too."""
        numbers = tuple(of for of in graph.walk(*roots) if of.width is None)
        tile = self.tile(numbers, leaves)
        for of in numbers:
            if of.op in NEUTRAL:
                neutral = self.code.value(NEUTRAL[of.op], DOUBLE).splat(entries.lanes)
                total, lost = self.code.variable(neutral), self.code.variable(neutral.like(0))
                with self.each_entry(tile, of.args, entries) as (position, inner):
                    term = entries.are_real(position).choose(inner.number(of.args[0]), neutral)
                    total.value, lost.value = _combine(of.op, total.value, lost.value, term)
                tile.assume(of, _across_lanes(of.op, total.value, lost.value))
        return tile

    @contextmanager
    def each_entry(self, outer: Tile, terms: tuple[Node, ...], entries: Entries) -> Iterator[tuple[Value, Tile]]:
        for term in terms:
            for of in graph.within_loop(term):
                if of.width is None:
                    outer.value(of)
        with self.code.loop(entries.first, entries.last, entries.lanes) as position:
            yield position, self.tile(terms, entries.at(position), entries.lanes, known=outer)


def _combine(op: str, total: Value, lost: Value, term: Value) -> tuple[Value, Value]:
    """A sum keeps what each addition rounds away, so that its error does not grow with the number of entries."""
    if op == "sum":
        after = total + term
        taken = after - total
        return after, lost + ((total - (after - taken)) + (term - taken))
    if op == "prod":
        return total * term, lost
    return (term != term).choose(term, term.max(total) if op == "max" else term.min(total)), lost


def _across_lanes(op: str, total: Value, lost: Value) -> Value:
    if total.lanes == 1:
        return (abs(total) < math.inf).choose(total + lost, total)
    (low, high), (low_lost, high_lost) = _halves(total), _halves(lost)
    return _across_lanes(op, *_combine(op, low, low_lost + high_lost, high))


def _halves(vector: Value) -> list[Value]:
    half = vector.lanes // 2
    return [vector[start] if half == 1 else vector.shuffle(vector, range(start, start + half)) for start in (0, half)]


def _load_where(flags: Value, place: Pointer) -> Value:
    """Read no memory for the other lanes, which get 0."""
    if flags.lanes == 1:
        return place[0]
    code, zero = place.code, place.code.value(0, DOUBLE).splat(flags.lanes)
    return code.external(
        f"llvm.masked.load.v{flags.lanes}f64.p0", zero.ir.type, [place, code.value(1, INT32), flags, zero]
    )


def _store_where(flags: Value, place: Pointer, value: Value) -> None:
    if flags.lanes == 1:
        place[0] = value
        return
    arguments: list[Value | Pointer] = [value.splat(flags.lanes), place, place.code.value(1, INT32), flags]
    place.code.external(f"llvm.masked.store.v{flags.lanes}f64.p0", VOID, arguments)


@kernel
def row_work_kernel(target: Target, work: RowWork) -> Function:
    """row_work(table, side, first, last): fill in the side's row values and features for these rows."""
    code = new_function(target, [Array, Array, INT, INT])
    table, fields, first_row, last_row = code.args
    evaluator, side, roots = Evaluator(table.data(INT)), Side(fields.data(INT)), (*work.values, *work.features)
    lanes = 1 if any(of.op == "weight" for of in graph.walk(*roots)) else LANES  # weights are found one by one

    def at(entry: Value) -> Leaves:
        value = _load_where(entries.are_real(entry), side.entries + entry)
        return lambda of: value if of.op == "entry" else evaluator.constant(of, side.columns[entry])

    with code.loop(first_row, last_row) as row:
        entries = Entries(side.offsets[row], side.offsets[row + 1], at, lanes)
        tile = evaluator.with_reductions(roots, lambda count: (entries.last - entries.first).to(DOUBLE), entries)
        for which, value in enumerate(work.values):
            side.row_values(which)[row] = tile.number(value)
        with evaluator.each_entry(tile, work.features, entries) as (entry, inner):
            for which, feature in enumerate(work.features):
                _store_where(entries.are_real(entry), side.features(which) + entry, inner.number(feature))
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

    entries = Entries(0, count.value, at)
    tile = evaluator.with_reductions((merged.usual, merged.needs_care), of_pair, entries)
    usual = tile.number(merged.usual)
    if merged.careful is not merged.usual:
        with code.when(tile.flag(merged.needs_care), likely=False):
            code.finish(evaluator.with_reductions((merged.careful,), of_pair, entries).number(merged.careful))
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
