"""Kernels for sparse queries against an inverted index of the references.

For one query, each of its entries adds a term to the sums of the references that store the same column. Then the sums
become distances, a vector of references at a time, and are cleared for the next query.

The index is a side whose rows are the columns: `offsets` finds a column's list, `columns` holds the references in it,
in order, and `features` their features.
"""

import math

from howfar.codegen.builder import BYTE, DOUBLE, INT, INT32, Array, Function, Pointer, Type, Value
from howfar.codegen.jit import kernel, new_function
from howfar.codegen.lists import Collector
from howfar.codegen.sparse_rows import Evaluator, Side, add_term, merge_kernel
from howfar.codegen.target import Target
from howfar.formula import graph
from howfar.formula.graph import Node, X
from howfar.formula.sparse_program import Merged, Quick

LANES = 8
# The marks of this many vectors are tested at once.
GROUP = 64
_SHARED_PARAMETERS = [*[Array] * 7, INT, INT, INT, INT]


class Block:
    """What both kernels do, with the arguments that they start with:

    table, x, y, index   see sparse_rows.py
    lists                for each entry of the queries, its column's list in the index
    sums                 zeros: a row for each shared term, with a number for each reference and a vector to spare
    scratch              room for a merge
    first_row, rows, first_column, columns
    """

    def __init__(self, code: Function, quick: Quick, merged: Merged) -> None:
        table, x, y, index, lists, sums, scratch, self.first_row, self.rows, self.first, self.count = code.args[:11]
        self.code, self.quick, self.evaluator = code, quick, Evaluator(table.data(INT))
        self.x, self.y, self._index = (Side(side.data(INT)) for side in (x, y, index))
        self._lists, self._scratch = lists.data(INT), scratch.data(INT)
        self._sums: list[Pointer] = [sums.data(DOUBLE) + sums.shape(1) * which for which in range(len(quick.terms))]
        self._merge = code.link(merge_kernel, merged)
        self._distances = code.stack(DOUBLE, LANES)

    def accumulate(self, row: Value, marks: Pointer | None = None) -> None:
        """Add up a query's shared terms, and mark the vectors that get any."""
        code, x, index, terms = self.code, self.x, self._index, self.quick.terms
        if not terms:
            return
        references = index.columns.of(INT32)
        with code.loop(x.offsets[row], x.offsets[row + 1]) as entry:
            which = self._lists[entry]
            first = self._first_from(self.first, index.offsets[which], index.offsets[which + 1])
            last = self._first_from(self.first + self.count, first, index.offsets[which + 1])
            fixed = {
                of: x.features(of.detail)[entry] if of.sides else self.evaluator.constant(of, x.columns[entry])
                for of in graph.walk(*terms)
                if of.op == "weight" or (of.op == "feature" and of.sides == X)
            }
            with code.loop(first, last) as posting:
                place = references[posting].to(INT) - self.first
                tile = self.evaluator.tile(
                    terms, lambda of: fixed[of] if of in fixed else index.features(of.detail)[posting]
                )
                for term, sums in zip(terms, self._sums, strict=True):
                    sums[place] = add_term(tile, term, sums[place])
                if marks is not None:
                    marks[place // LANES] = 1

    def _first_from(self, reference: Value, first: Value, last: Value) -> Value:
        """Return where a list reaches a reference. A block often spans them all, and then no search is needed."""
        code, references = self.code, self._index.columns.of(INT32)
        low, high = code.variable(first), code.variable(last)
        with code.when(first < last):
            high.value = (references[first].to(INT) >= reference).choose(first, last)
            low.value = (references[last - 1].to(INT) < reference).choose(last, first)
        with code.as_long_as(lambda: low.value < high.value):
            middle = (low.value + high.value) >> 1
            is_before = references[middle].to(INT) < reference
            low.value, high.value = is_before.choose(middle + 1, low.value), is_before.choose(high.value, middle)
        return low.value

    def of_query(self, row: Value) -> dict[Node, Value]:
        """Load what the finish reads of one query, ahead of the loop over references."""
        leaves = graph.walk(self.quick.result, self.quick.trusted, self.quick.trusted_apart)
        return {of: self.x.row_values(of.detail)[row] for of in leaves if of.op == "row_value" and of.sides == X}

    def finish(self, row: Value, of_query: dict[Node, Value], place: Value) -> Value:
        """Return the distances to the vector of references at a place in the block."""
        code, quick, column = self.code, self.quick, self.first + place

        def leaf(of: Node) -> Value:
            if of.op == "shared":
                return self._sums[int(of.detail)].load(place, LANES)
            return of_query[of] if of in of_query else self.y.row_values(of.detail).load(column, LANES)

        tile = self.evaluator.tile((quick.result, quick.trusted), leaf, LANES)
        distances = code.variable(tile.number(quick.result).splat(LANES))
        doubts = (~tile.flag(quick.trusted)).splat(LANES).as_bits()
        for sums in self._sums:
            sums[place] = code.value(0, DOUBLE).splat(LANES)
        with code.when(doubts != 0, likely=False):
            self._distances[0] = distances.value
            with code.each_bit(doubts) as lane, code.when(place + lane < self.count):
                arguments = (self.evaluator.fields, self.x.fields, row, self.y.fields, column + lane, self._scratch)
                self._distances[lane] = code.call_address(self._merge, DOUBLE, *arguments)
            distances.value = self._distances.load(0, LANES)
        return distances.value

    def least_apart(self, of_query: dict[Node, Value], profiles: Array) -> Value:
        """Return the least distance to a reference that shares no column, from every profile of row values."""
        code, quick = self.code, self.quick
        least = code.variable(code.value(math.inf, DOUBLE).splat(LANES))
        with code.loop(0, profiles.shape(1), LANES) as place:

            def leaf(of: Node) -> Value:
                if of.op == "shared":
                    return code.value(0, DOUBLE)
                return (
                    of_query[of]
                    if of in of_query
                    else profiles.data(DOUBLE).load(profiles.shape(1) * of.detail + place, LANES)
                )

            tile = self.evaluator.tile((quick.result, quick.trusted_apart), leaf, LANES)
            distances = tile.number(quick.result).splat(LANES)
            is_known = tile.flag(quick.trusted_apart).splat(LANES) & (distances == distances)
            least.value = least.value.min(is_known.choose(distances, -math.inf))
        result = least.value[0]
        for lane in range(1, LANES):
            result = result.min(least.value[lane])
        return result


@kernel
def matrix_kernel(target: Target, quick: Quick, merged: Merged, element: Type) -> Function:
    """matrix(..., out) -> whether any distance is NaN. The rows of `out` are contiguous."""
    code = new_function(target, [*_SHARED_PARAMETERS, Array], INT)
    block, out = Block(code, quick, merged), code.args[-1]
    any_nan, partial = code.variable(0), code.stack(element, LANES)
    with code.loop(0, block.rows) as query:
        row, line = block.first_row + query, (out.data(BYTE) + query * out.stride(0)).of(element)
        block.accumulate(row)
        of_query = block.of_query(row)
        with code.loop(0, block.count, LANES) as place:
            distances, left = block.finish(row, of_query, place), block.count - place
            undefined = (distances != distances).as_bits()
            with code.either(left >= LANES, likely=True) as (whole, part):
                with whole:
                    line[place] = distances.to(element)
                    any_nan.value |= undefined
                with part:
                    partial[0] = distances.to(element)
                    any_nan.value |= undefined & ((1 << left) - 1)
                    with code.loop(0, left) as lane:
                        line[place + lane] = partial[lane]
    code.finish(any_nan.value)
    return code


def _offer(block: Block, collector: Collector, query: Value, of_query: dict[Node, Value], place: Value) -> None:
    distances = block.finish(block.first_row + query, of_query, place)
    with block.code.when((~(distances > collector.bounds[query])).any(), likely=False):
        collector.offer(query, distances, block.first + place, block.count - place)


@kernel
def scan_kernel(target: Target, quick: Quick, merged: Merged) -> Function:
    """scan(..., collector): offer every pair within its bounds."""
    code = new_function(target, [*_SHARED_PARAMETERS, Array])
    block, collector = Block(code, quick, merged), Collector(code.args[-1].data(INT))
    with code.loop(0, block.rows) as query:
        block.accumulate(block.first_row + query)
        of_query = block.of_query(block.first_row + query)
        with code.loop(0, block.count, LANES) as place:
            _offer(block, collector, query, of_query, place)
    code.finish()
    return code


@kernel
def skipping_kernel(target: Target, quick: Quick, merged: Merged) -> Function:
    """skipping(..., collector, marks, always, profiles): the same, for queries that share a column with few references.

    It finishes the marked vectors first. The others share nothing, and are finished only while the least distance that
    such a reference can have is within the bound. `marks` starts as a copy of `always`, which marks the vectors with a
    reference that `profiles` does not speak for; both have a byte for each vector, and are padded to whole groups.
    """
    code = new_function(target, [*_SHARED_PARAMETERS, Array, Array, Array, Array])
    header, marks, always, profiles = code.args[-4:]
    block, collector, marked = Block(code, quick, merged), Collector(header.data(INT)), marks.data(BYTE)
    vectors = (block.count + LANES - 1) // LANES
    with code.loop(0, block.rows) as query:
        block.accumulate(block.first_row + query, marked)
        of_query = block.of_query(block.first_row + query)
        least = block.least_apart(of_query, profiles)
        with code.loop(0, 2) as turn, code.loop(0, vectors, GROUP) as group:
            chosen = code.variable((marked.load(group, GROUP) != 0).as_bits())
            with code.when(turn == 1):
                bound, is_late = collector.bounds[query], collector.ties[query] <= block.first + group * LANES
                chosen.value = ((least > bound) | ((least == bound) & is_late)).choose(0, ~chosen.value)
                marked[group] = always.data(BYTE).load(group, GROUP)
            with code.each_bit(chosen.value) as vector, code.when(group + vector < vectors):
                _offer(block, collector, query, of_query, (group + vector) * LANES)
    code.finish()
    return code
