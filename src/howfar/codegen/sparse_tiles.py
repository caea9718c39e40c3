"""Kernels for sparse queries against an inverted index of the references.

For one query, each of its entries adds a term to the sums of the references that store the same column. Then the sums
become distances, a vector of references at a time, and are cleared for the next query.
"""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

from howfar.codegen.builder import BYTE, DOUBLE, INT, INT32, Array, Function, Pointer, Type, Value
from howfar.codegen.jit import kernel, new_function
from howfar.codegen.lists import Collector
from howfar.codegen.sparse_index import IndexField
from howfar.codegen.sparse_rows import LANES, Evaluator, Leaves, Side, add_term, merge_kernel
from howfar.codegen.target import Target
from howfar.formula import graph
from howfar.formula.graph import Node, X
from howfar.formula.sparse_program import Merged, Quick

# The sums of this many references stay in the first-level cache, and their postings in the second.
CHUNK = 4096
_ENTRIES_AHEAD, _POSTINGS_AHEAD = 6, 64
SPARE_CURSORS = 2 * _ENTRIES_AHEAD
BLOCK_PARAMETERS = [*[Array] * 8, INT, INT, INT, INT]


class Block:
    """What every kernel of a block does, with the arguments that they start with:

    table, x, y      see sparse_rows.py
    index, lists     the inverted index, and the list in it of each entry of the queries
    cursors          room for two numbers for each entry of these queries, and SPARE_CURSORS
    sums             zeros: a row for each shared term, with a number for each reference at hand and a vector to spare
    scratch          room for a merge
    first_row, rows, first_column, columns
    """

    def __init__(self, code: Function, quick: Quick, merged: Merged, spreads: bool = True) -> None:
        table, x, y, index, lists, cursors, sums, scratch = code.args[:8]
        self.first_row, self.rows, self.first, self.count = code.args[8:12]
        self.code, self.quick, self.evaluator = code, quick, Evaluator(table.data(INT))
        self.x, self.y = Side(x.data(INT)), Side(y.data(INT))
        self._index, self._lists, self._scratch = index.data(INT), lists.data(INT32), scratch.data(INT)
        self._cursors = cursors.data(INT) + self.x.offsets[self.first_row] * -2
        self._references = self._index.follow(IndexField.REFERENCES, INT32)
        self.sums: list[Pointer] = [sums.data(DOUBLE) + sums.shape(1) * which for which in range(len(quick.terms))]
        self._merge = code.link(merge_kernel, merged)
        self._distances = code.stack(DOUBLE, LANES)
        self._start_cursors(spreads)

    def _start_cursors(self, spreads: bool) -> None:
        """Find where each list reaches the block, and where it ends. A spread column's end is -1 - its row."""
        code, offsets = self.code, self._index.follow(IndexField.OFFSETS, INT)
        with code.loop(self.x.offsets[self.first_row], self.x.offsets[self.first_row + self.rows]) as entry:
            mine = self._lists[entry].to(INT)
            low, end = code.variable(offsets[mine]), offsets[mine + 1]
            high = code.variable((self.first == 0).choose(low.value, end))
            with code.as_long_as(lambda: low.value < high.value):
                middle = (low.value + high.value) >> 1
                is_before = self._references[middle].to(INT) < self.first
                low.value, high.value = is_before.choose(middle + 1, low.value), is_before.choose(high.value, middle)
            self._cursors[entry * 2], self._cursors[entry * 2 + 1] = low.value, end
            if spreads:
                spread_row = self._index.follow(IndexField.SPREAD_ROWS, INT32)[mine].to(INT)
                self._cursors[entry * 2 + 1] = (spread_row < 0).choose(end, -1 - spread_row)

    def accumulate(self, row: Value, first: Value, last: Value, touch: Callable[[Value], None] | None = None) -> None:
        """Add up a query's shared terms with the references from `first` to `last`, which follow those of last time.

        `touch` emits more work for the place of each reference that gets a term. It needs a block without `spreads`.
        """
        code, x, terms = self.code, self.x, self.quick.terms
        if not terms:
            return
        features = self._index.follow(IndexField.FEATURES, DOUBLE)
        with code.loop(x.offsets[row], x.offsets[row + 1]) as entry, code.when(self._lists[entry] != 0):
            of_entry = {
                of: x.features(of.detail)[entry] if of.sides else self.evaluator.constant(of, x.columns[entry])
                for of in graph.walk(*terms)
                if of.op == "weight" or (of.op == "feature" and of.sides == X)
            }
            # A list is a few cache lines at an unforeseen place, so the CPU must be told of it.
            coming, end = (self._cursors[(entry + _ENTRIES_AHEAD) * 2 + which] for which in range(2))
            for ahead in range(0, _POSTINGS_AHEAD + 1, LANES):
                posting = (coming + ahead).min(end)
                (features + posting).prefetch()
                if ahead % (2 * LANES) == 0:
                    (self._references + posting).prefetch()
            spread_row = -1 - self._cursors[entry * 2 + 1]
            with code.either(spread_row < 0) as (listed, spread):
                with listed:
                    self._add_list(entry, of_entry, first, last, touch)
                with spread:
                    self._add_spread(spread_row, of_entry, first, last)

    def _add_list(
        self,
        entry: Value,
        of_entry: dict[Node, Value],
        first: Value,
        last: Value,
        touch: Callable[[Value], None] | None,
    ) -> None:
        code, terms, references = self.code, self.quick.terms, self._references
        features, stride = self._index.follow(IndexField.FEATURES, DOUBLE), self._index[IndexField.FEATURES_STRIDE]
        posting, end = code.variable(self._cursors[entry * 2]), self._cursors[entry * 2 + 1]

        def leaf(of: Node) -> Value:
            return of_entry[of] if of in of_entry else features[stride * of.detail + posting.value]

        # The references have one to spare, so the end of the last list can be read.
        with code.as_long_as(lambda: (posting.value < end) & (references[posting.value].to(INT) < last)):
            place, tile = references[posting.value].to(INT) - first, self.evaluator.tile(terms, leaf)
            for term, sums in zip(terms, self.sums, strict=True):
                sums[place] = add_term(tile, term, sums[place])
            if touch:
                touch(place)
            posting.value += 1
        self._cursors[entry * 2] = posting.value

    def _add_spread(self, row: Value, of_entry: dict[Node, Value], first: Value, last: Value) -> None:
        index, terms, stride = self._index, self.quick.terms, self._index[IndexField.SPREAD_STRIDE]
        flags = index.follow(IndexField.SPREAD_FLAGS, BYTE) + (row * stride + first)
        features = index.follow(IndexField.SPREAD_FEATURES, DOUBLE) + (
            row * stride * index[IndexField.FEATURE_COUNT] + first
        )
        with self.code.loop(0, last - first, LANES) as place:

            def leaf(of: Node) -> Value:
                return of_entry[of] if of in of_entry else features.load(stride * of.detail + place, LANES)

            tile, is_stored = self.evaluator.tile(terms, leaf, LANES), flags.load(place, LANES) != 0
            for term, sums in zip(terms, self.sums, strict=True):
                before = sums.load(place, LANES)
                sums[place] = is_stored.choose(add_term(tile, term, before), before)

    def of_query(self, row: Value) -> dict[Node, Value]:
        """Load what the finish reads of one query, ahead of the loop over references."""
        leaves = graph.walk(self.quick.result, self.quick.trusted, self.quick.trusted_apart)
        return {of: self.x.row_values(of.detail)[row] for of in leaves if of.op == "row_value" and of.sides == X}

    def finish(self, row: Value, leaves: Leaves, reference_in: Callable[[Value], Value]) -> Value:
        """Return a query's distances to a vector of references. One that is past the block's end is not real."""
        code, quick = self.code, self.quick
        tile = self.evaluator.tile((quick.result, quick.trusted), leaves, LANES)
        distances = code.variable(tile.number(quick.result).splat(LANES))
        doubts = (~tile.flag(quick.trusted)).splat(LANES).as_bits()
        with code.when(doubts != 0, likely=False):
            self._distances[0] = distances.value
            with code.each_bit(doubts) as lane, code.when(reference_in(lane) < self.first + self.count):
                sides = (self.x.fields, row, self.y.fields, reference_in(lane))
                self._distances[lane] = code.call_address(
                    self._merge, DOUBLE, self.evaluator.fields, *sides, self._scratch
                )
            distances.value = self._distances.load(0, LANES)
        return distances.value

    @contextmanager
    def every_vector(self) -> Iterator[tuple[Value, Value, Value]]:
        """Emit loops that give each query, the place in the block of each vector of references, and the distances."""
        code = self.code
        with code.loop(0, self.count, CHUNK) as start, code.loop(0, self.rows) as query:
            row, count, first = self.first_row + query, (self.count - start).min(CHUNK), self.first + start
            self.accumulate(row, first, first + count)
            of_query = self.of_query(row)
            with code.loop(0, count, LANES) as place:

                def leaf(of: Node) -> Value:
                    if of.op == "shared":
                        return self.sums[int(of.detail)].load(place, LANES)
                    return of_query[of] if of in of_query else self.y.row_values(of.detail).load(first + place, LANES)

                distances = self.finish(row, leaf, lambda lane: first + place + lane)
                for sums in self.sums:
                    sums[place] = code.value(0, DOUBLE).splat(LANES)
                yield query, start + place, distances


@kernel
def matrix_kernel(target: Target, quick: Quick, merged: Merged, element: Type) -> Function:
    """matrix(..., out) -> whether any distance is NaN. The rows of `out` are contiguous."""
    code = new_function(target, [*BLOCK_PARAMETERS, Array], INT)
    block, out = Block(code, quick, merged), code.args[-1]
    lines, stride = out.data(BYTE), out.stride(0)
    any_nan, partial = code.variable(0), code.stack(element, LANES)
    with block.every_vector() as (query, place, distances):
        line, left = (lines + query * stride).of(element), block.count - place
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


@kernel
def scan_kernel(target: Target, quick: Quick, merged: Merged) -> Function:
    """scan(..., collector): offer every pair within its bounds."""
    code = new_function(target, [*BLOCK_PARAMETERS, Array])
    block, collector = Block(code, quick, merged), Collector(code.args[-1].data(INT))
    with (
        block.every_vector() as (query, place, distances),
        code.when((~(distances > collector.bounds[query])).any(), likely=False),
    ):
        collector.offer(query, distances, block.first + place, block.count - place)
    code.finish()
    return code
