"""Search among sparse rows of which few share a column with any one query.

The references that a query's lists touch are finished first. The others share nothing with it, so their distances
depend only on their row values, and those come in few profiles: under cosine, in one. They are finished only while the
least distance of any profile is within the query's bound.
"""

import math
import operator
from functools import reduce

from howfar.codegen.builder import BYTE, DOUBLE, INT, Array, Function, Value
from howfar.codegen.jit import kernel, new_function
from howfar.codegen.lists import Collector, Field
from howfar.codegen.sparse_rows import LANES, Leaves
from howfar.codegen.sparse_tiles import BLOCK_PARAMETERS, Block
from howfar.codegen.target import Target
from howfar.formula import graph
from howfar.formula.graph import Node, Y
from howfar.formula.sparse_program import Merged, Quick

# The values of this many touched references are put side by side at a time.
_BATCH = 256
# A query's distances are folded into the minima of this many groups. As in opening.py, the k-th of those is a bound.
GROUPS = 32


class _Search:
    def __init__(self, code: Function, quick: Quick, merged: Merged) -> None:
        header, self._k, is_touched, touched, found, self._odd, self._profiles, varies = code.args[-8:]
        self.code, self.block = code, Block(code, quick, merged, spreads=False)
        self.collector = Collector(header.data(INT))
        self._is_touched, self._touched, self._found = is_touched.data(BYTE), touched.data(INT), found.data(DOUBLE)
        self._count, self._varies = code.variable(0), varies.data(INT)
        self._sums = [code.stack(DOUBLE, _BATCH) for _ in quick.terms]
        leaves = graph.walk(quick.result, quick.trusted)
        self._values = {of: code.stack(DOUBLE, _BATCH) for of in leaves if of.op == "row_value" and of.sides == Y}

    def run(self, query: Value) -> None:
        code, block, row = self.code, self.block, self.block.first_row + query
        self._count.value = 0
        with code.loop(0, self._odd.shape(0)) as which:
            self._touch(self._odd.data(INT)[which])
        block.accumulate(row, block.first, block.first + block.count, self._touch)
        of_query = block.of_query(row)
        self._finish_touched(query, of_query)
        self._offer_touched(query)
        self._offer_others(query, of_query)

    def _touch(self, place: Value) -> None:
        """Repeats are listed too: leaving them out would make each store's address wait for a load."""
        self._touched[self._count.value] = place
        self._count.value += 1

    def _finish_touched(self, query: Value, of_query: dict[Node, Value]) -> None:
        """Write each touched reference's distance, and clear its sums.

        One whose sums are all 0 is a repeat, or is as good as untouched. It is struck off, as is the query itself: its
        place becomes the block's end, and its distance infinity.
        """
        code, block = self.code, self.block
        own = self.collector.fields[Field.OWN] + query - block.first
        # A value that all references share is read from the first, and so stays in cache.
        tables = {of: (block.y.row_values(of.detail) + block.first, self._varies[of.detail]) for of in self._values}
        with code.loop(0, self._count.value, _BATCH) as start:
            places, count = self._touched + start, (self._count.value - start).min(_BATCH)
            with code.loop(0, count) as which:
                place = places[which]
                for batch, sums in zip(self._sums, block.sums, strict=True):
                    batch[which], sums[place] = sums[place], 0.0
                for of, (values, mask) in tables.items():
                    self._values[of][which] = values[place & mask]
            with code.loop(0, count, LANES) as which:
                totals, lanes = [batch.load(which, LANES) for batch in self._sums], code.lane_numbers(LANES) + which
                is_odd, given = lanes + start < self._odd.shape(0), places.load(which, LANES)
                is_real = (
                    reduce(operator.or_, (total != 0 for total in totals), is_odd) & (lanes < count) & (given != own)
                )
                places[which] = is_real.choose(given, block.count)

                def leaf(of: Node) -> Value:
                    if of.op == "shared":
                        return totals[int(of.detail)]
                    return of_query[of] if of in of_query else self._values[of].load(which, LANES)

                distances = block.finish(block.first_row + query, leaf, lambda lane: block.first + places[which + lane])
                self._found[start + which] = is_real.choose(distances, math.inf)
        self._found[self._count.value] = code.value(math.inf, DOUBLE).splat(GROUPS)

    def _offer_touched(self, query: Value) -> None:
        code, found, count = self.code, self._found, self._count.value
        limit, minima = code.variable(code.value(math.inf, DOUBLE)), code.stack(DOUBLE, GROUPS)
        with code.when((self._k <= GROUPS) & (self._k < count)):
            least = code.variable(limit.value.splat(GROUPS))
            with code.loop(0, count, GROUPS) as which:
                least.value = found.load(which, GROUPS).min(least.value)
            minima[0], ranks = least.value, code.variable(code.value(0).splat(GROUPS))
            with code.loop(0, GROUPS) as group:
                ranks.value += (least.value >= minima[group]).to(INT)
            limit.value = (ranks.value >= self._k).choose(least.value, math.inf).fold(Value.min)
        with code.loop(0, count, GROUPS) as which:
            is_near = ~(found.load(which, GROUPS) > self.collector.bounds[query].min(limit.value))
            is_real = self._touched.load(which, GROUPS) < self.block.count
            with code.each_bit((is_near & is_real).as_bits() & ((1 << (count - which).min(GROUPS)) - 1)) as lane:
                self._offer(query, found[which + lane], self._touched[which + lane])

    def _mark_touched(self, flag: int) -> None:
        with self.code.loop(0, self._count.value) as which:
            self._is_touched[self._touched[which]] = flag

    def _offer_others(self, query: Value, of_query: dict[Node, Value]) -> None:
        code, block, collector = self.code, self.block, self.collector
        least, place = self._least_apart(of_query), code.variable(0)

        def may_be_wanted() -> Value:
            bound, loses_ties = collector.bounds[query], collector.ties[query] <= block.first + place.value
            return (place.value < block.count) & ~((least > bound) | ((least == bound) & loses_ties))  # type: ignore[no-any-return]

        with code.when(may_be_wanted()):
            self._mark_touched(1)
            with code.as_long_as(may_be_wanted):
                first, count = block.first + place.value, (block.count - place.value).min(LANES)
                leaves = self._apart(of_query, lambda of: block.y.row_values(of.detail).load(first, LANES))
                distances = block.finish(block.first_row + query, leaves, lambda lane: first + lane)
                hits = ~(distances > collector.bounds[query]) & (self._is_touched.load(place.value, LANES) == 0)
                with code.each_bit(hits.as_bits() & ((1 << count) - 1)) as lane:
                    self._offer(query, distances[lane], place.value + lane)
                place.value += LANES
            self._mark_touched(0)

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

    def _offer(self, query: Value, distance: Value, place: Value) -> None:
        self.collector.offer(query, distance.splat(2), self.block.first + place, self.code.value(1))


@kernel
def search_kernel(target: Target, quick: Quick, merged: Merged) -> Function:
    """search(..., collector, k, is_touched, touched, found, odd, profiles, varies): offer every pair within its bounds.

    `k` is the most hits that a query can want. `odd` lists the places of the references that `profiles` does not speak
    for. `touched` and `found` have room for those, for any one query's postings and for GROUPS more. `is_touched` has a
    zero byte for each reference and a vector more. `varies` has -1 for each row value that does, and 0 for the others.
    """
    code = new_function(target, [*BLOCK_PARAMETERS, Array, INT, *[Array] * 6])
    search = _Search(code, quick, merged)
    with code.loop(0, search.block.rows) as query:
        search.run(query)
    code.finish()
    return code
