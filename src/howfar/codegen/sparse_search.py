"""Search among sparse rows of which few share a column with any one query.

The references that a query's lists touch are finished first. The others share nothing with it, so their distances
depend only on their row values, and those come in few profiles: under cosine, in one. They are finished only while the
least distance of any profile is within the query's bound.
"""

import math

from howfar.codegen.builder import BYTE, DOUBLE, INT, Array, Function, Value
from howfar.codegen.jit import kernel, new_function
from howfar.codegen.lists import Collector
from howfar.codegen.sparse_rows import Leaves
from howfar.codegen.sparse_tiles import BLOCK_PARAMETERS, LANES, Block
from howfar.codegen.target import Target
from howfar.formula import graph
from howfar.formula.graph import Node, Y
from howfar.formula.sparse_program import Merged, Quick

# The values of this many touched references are put side by side at a time.
_BATCH = 256


class _Search:
    def __init__(self, code: Function, quick: Quick, merged: Merged) -> None:
        header, is_touched, touched, self._odd, self._profiles = code.args[-5:]
        self.code, self.block, self.collector = (
            code,
            Block(code, quick, merged, spreads=False),
            Collector(header.data(INT)),
        )
        self._is_touched, self._touched, self._count = is_touched.data(BYTE), touched.data(INT), code.variable(0)
        leaves = graph.walk(quick.result, quick.trusted)
        self._batch = {
            of: code.stack(DOUBLE, _BATCH)
            for of in leaves
            if of.op == "shared" or (of.op == "row_value" and of.sides == Y)
        }

    def run(self, query: Value) -> None:
        code, block, row = self.code, self.block, self.block.first_row + query
        self._count.value = 0
        with code.loop(0, self._odd.shape(0)) as which:
            self._touch(self._odd.data(INT)[which])
        block.accumulate(row, block.first, block.first + block.count, self._touch)
        of_query = block.of_query(row)
        self._offer_touched(query, of_query)
        self._offer_others(query, of_query)
        with code.loop(0, self._count.value) as which:
            self._is_touched[self._touched[which]] = 0

    def _touch(self, place: Value) -> None:
        """Repeats are listed too: leaving them out would make each store's address wait for a load."""
        self._touched[self._count.value] = place
        self._count.value += 1

    def _offer_touched(self, query: Value, of_query: dict[Node, Value]) -> None:
        code, block, is_repeat = self.code, self.block, self.code.stack(BYTE, _BATCH)
        with code.loop(0, self._count.value, _BATCH) as start:
            places, count = self._touched + start, (self._count.value - start).min(_BATCH)
            with code.loop(0, count) as which:
                place = places[which]
                is_repeat[which], self._is_touched[place] = self._is_touched[place], 1
                for of, batch in self._batch.items():
                    is_sum = of.op == "shared"
                    batch[which] = (
                        block.sums[of.detail][place] if is_sum else block.y.row_values(of.detail)[block.first + place]
                    )
                for sums in block.sums:
                    sums[place] = 0.0
            with code.loop(0, count, LANES) as which:
                distances = block.finish(
                    block.first_row + query,
                    lambda of: of_query[of] if of in of_query else self._batch[of].load(which, LANES),
                    lambda lane: block.first + places[which + lane],
                    count - which,
                )
                is_new = (is_repeat.load(which, LANES) == 0).as_bits()
                with code.each_bit(self._hits(query, distances, count - which) & is_new) as lane:
                    self._offer(query, distances[lane], places[which + lane])

    def _offer_others(self, query: Value, of_query: dict[Node, Value]) -> None:
        code, block, collector = self.code, self.block, self.collector
        least, place = self._least_apart(of_query), code.variable(0)

        def may_be_wanted() -> Value:
            bound, loses_ties = collector.bounds[query], collector.ties[query] <= block.first + place.value
            return (place.value < block.count) & ~((least > bound) | ((least == bound) & loses_ties))  # type: ignore[no-any-return]

        with code.as_long_as(may_be_wanted):
            first, count = block.first + place.value, block.count - place.value
            leaves = self._apart(of_query, lambda of: block.y.row_values(of.detail).load(first, LANES))
            distances = block.finish(block.first_row + query, leaves, lambda lane: first + lane, count)
            untouched = (self._is_touched.load(place.value, LANES) == 0).as_bits()
            with code.each_bit(self._hits(query, distances, count) & untouched) as lane:
                self._offer(query, distances[lane], place.value + lane)
            place.value += LANES

    def _apart(self, of_query: dict[Node, Value], of_reference: Leaves) -> Leaves:
        """Return the leaves of a pair that shares no column."""
        zero = self.code.value(0, DOUBLE)
        return lambda of: zero if of.op == "shared" else of_query[of] if of in of_query else of_reference(of)

    def _least_apart(self, of_query: dict[Node, Value]) -> Value:
        code, quick = self.code, self.block.quick
        profiles, count = self._profiles.data(DOUBLE), self._profiles.shape(1)
        least = code.variable(code.value(math.inf, DOUBLE).splat(LANES))
        with code.loop(0, count, LANES) as place:
            leaves = self._apart(of_query, lambda of: profiles.load(count * of.detail + place, LANES))
            tile = self.block.evaluator.tile((quick.result, quick.trusted_apart), leaves, LANES)
            distances = tile.number(quick.result).splat(LANES)
            is_known = tile.flag(quick.trusted_apart).splat(LANES) & (distances == distances)
            least.value = least.value.min(is_known.choose(distances, -math.inf))
        return least.value.fold(Value.min)

    def _hits(self, query: Value, distances: Value, count: Value) -> Value:
        return (~(distances > self.collector.bounds[query])).as_bits() & ((1 << count.min(LANES)) - 1)

    def _offer(self, query: Value, distance: Value, place: Value) -> None:
        self.collector.offer(query, distance.splat(2), self.block.first + place, self.code.value(1))


@kernel
def search_kernel(target: Target, quick: Quick, merged: Merged) -> Function:
    """search(..., collector, is_touched, touched, odd, profiles): offer every pair within its bounds.

    `odd` lists the places of the references that `profiles` does not speak for. `touched` has room for those and for
    any one query's postings, and `is_touched` a zero byte for each reference and a vector more.
    """
    code = new_function(target, [*BLOCK_PARAMETERS, *[Array] * 5])
    search = _Search(code, quick, merged)
    with code.loop(0, search.block.rows) as query:
        search.run(query)
    code.finish()
    return code
