"""Keeping the hits of a search. These kernels know no metric, so each is compiled once.

A hit is one 128-bit entry: the distance's bits, arranged to sort as an integer with NaN last, above the row's position.
So one comparison applies the tie rule, and no two entries of a list are equal.

A collector is an array of 64-bit fields. A search reads each query's bound from it and hands hits to its `take`.
"""

import math
from collections.abc import Callable
from enum import IntEnum

from howfar.codegen.builder import BOOL, BYTE, DOUBLE, INT, INT32, INT128, VOID, Array, Function, Pointer, Value
from howfar.codegen.jit import kernel, new_function
from howfar.codegen.sorting import emit_select, emit_sort
from howfar.codegen.target import Target

LAST = 2**63 - 1
# The value of Field.OWN when queries are not among the references.
NOBODY = -(2**62)
# A sorted list has room for a multiple of this many entries, which is what one step of an insertion moves.
SORTED_STEP = 4
_BATCH = 24
_NAN_BITS = 0x7FF8 << 48


class Field(IntEnum):
    TAKE = 0  # address of take(collector, query, index, distance)
    BOUNDS = 1  # address of each query's largest wanted distance; NaN wants all
    TIES = 2  # address of each query's first unwanted index at exactly that distance
    OWN = 3  # the first query's own index, which is left out
    UNDEFINED_QUERY = 4  # a pair whose distance is NaN, if one was seen
    UNDEFINED_INDEX = 5
    ENTRIES = 6  # address of the hits
    COUNTS = 7  # for a large k, the address of each query's number of entries
    CAPACITY = 8  # entries for each query; for a radius, in all
    WANTED = 9  # k; for a radius, the entries so far
    QUERIES = 10  # for a radius, the address of each entry's query


class Collector:
    """A collector, as a search kernel sees it. `order` has the 32-bit indices of reordered references."""

    def __init__(self, fields: Pointer, order: Pointer | None = None) -> None:
        self.code, self.fields, self._order = fields.code, fields, order
        self.bounds, self.ties = fields.follow(Field.BOUNDS, DOUBLE), fields.follow(Field.TIES, INT)

    def _index_of(self, reference: Value) -> Value:
        return reference if self._order is None else self._order[reference].to(INT)

    def offer(self, query: Value, distances: Value, first: Value, count: Value) -> None:
        """Pass on those of a query's distances that beat its bound. They are to `count` references from `first` on."""
        numbers = self.code.lane_numbers(distances.lanes, INT32)

        def lane_of(position: Value) -> Value:
            return position.max(-1).min(distances.lanes).to(INT32)

        real = (numbers < lane_of(count)) & (numbers != lane_of(self.fields[Field.OWN] + query - first))
        if self._order is None:
            wins_tie = numbers < lane_of(self.ties[query] - first)
        else:
            wins_tie = self._order.load(first, distances.lanes) < self.ties[query].min(2**31 - 1).to(INT32)
        hits = self._hits(distances, real, self.bounds[query], wins_tie)
        self._pass_on(distances, hits, lambda lane: (query, self._index_of(first + lane)))

    def offer_mirrored(self, first_query: Value, distances: Value, reference: Value, count: Value) -> None:
        """Pass on the distances of one reference to `count` queries from `first_query` on."""
        lanes, index = distances.lanes, self._index_of(reference)
        real = self.code.lane_numbers(lanes, INT32) < count.min(lanes).to(INT32)
        hits = self._hits(
            distances, real, self.bounds.load(first_query, lanes), self.ties.load(first_query, lanes) > index
        )
        self._pass_on(distances, hits, lambda lane: (first_query + lane, index))

    def _hits(self, distances: Value, real: Value, bound: Value, wins_tie: Value) -> Value:
        """Return the lanes to take, as bits. NaN is taken until one has been noted, so that it can be reported."""
        bound, unnoted = bound.to(distances.element), self.fields[Field.UNDEFINED_QUERY] < 0
        wanted = (distances < bound) | ((distances == bound) & wins_tie) | (bound != bound)
        return (real & (wanted | ((distances != distances) & unnoted))).as_bits()

    def _pass_on(self, distances: Value, hits: Value, pair_in: Callable[[Value], tuple[Value, Value]]) -> None:
        with self.code.each_bit(hits) as lane:
            self.take(*pair_in(lane), distances[lane].to(DOUBLE))

    def take(self, query: Value, index: Value, distance: Value) -> None:
        """Hand over one pair. A list for the k nearest drops it if it is not among them."""
        fields = self.fields
        with self.code.when(distance != distance, likely=False):
            fields[Field.UNDEFINED_QUERY], fields[Field.UNDEFINED_INDEX] = query, index
        bound = self.bounds[query]
        with self.code.when((distance == distance) | (bound != bound), likely=True):
            self.code.call_address(fields[Field.TAKE], VOID, fields, query, index, distance)

    def start_from(self, query: Value, bound: Value) -> None:
        """Fill an empty list with entries that come after everything within a bound."""
        capacity, entry = self.fields[Field.CAPACITY], _encode(bound, self.code.value(LAST))
        entries = self.fields.follow(Field.ENTRIES, INT128) + query * capacity
        with self.code.loop(0, capacity) as place:
            entries[place] = entry
        self.tighten(query, entry)

    def tighten(self, query: Value, entry: Value) -> None:
        """From now on want only what comes before this entry."""
        self.bounds[query], self.ties[query] = _decode(entry)


class QueuedCollector(Collector):
    """Takes hits in batches. Then no branch waits on a distance, and the lists' cache misses overlap."""

    def __init__(self, fields: Pointer, order: Pointer | None = None) -> None:
        super().__init__(fields, order)
        self.waiting = self.code.variable(0)
        self._queries, self._indices = (self.code.stack(INT, 2 * _BATCH) for _ in range(2))
        self._distances = self.code.stack(DOUBLE, 2 * _BATCH)

    def _pass_on(self, distances: Value, hits: Value, pair_in: Callable[[Value], tuple[Value, Value]]) -> None:
        code, left = self.code, self.code.variable(hits)
        stored = code.stack(distances.element, distances.lanes)
        stored[0] = distances

        def queue_one() -> Value:
            # Most vectors have one hit or none, so a lane is always written, and counted only if it is one.
            place, bits = self.waiting.value, left.value
            lane = code.intrinsic("cttz", INT, [bits, code.value(0, BOOL)]) & (distances.lanes - 1)
            self._queries[place], self._indices[place] = pair_in(lane)
            self._distances[place] = stored[lane].to(DOUBLE)
            self.waiting.value, left.value = place + (bits != 0).to(INT), bits & (bits - 1)
            return left.value != 0

        with code.as_long_as(queue_one):
            pass

    def is_full(self) -> Value:
        """Return whether to flush before offering another vector."""
        return self.waiting.value >= _BATCH

    def flush(self) -> None:
        with self.code.loop(0, self.waiting.value) as i:
            self.take(self._queries[i], self._indices[i], self._distances[i])
        self.waiting.value = 0


def _flip_negatives(bits: Value) -> Value:
    return bits ^ ((bits >> 63) & LAST)


def _encode(distance: Value, index: Value) -> Value:
    bits = (distance != distance).choose(_NAN_BITS, _flip_negatives((distance + 0.0).view(INT)))  # -0.0 + 0.0 is 0.0
    return (bits.to(INT128) << 64) | index.to(INT128)


def _decode(entry: Value) -> tuple[Value, Value]:
    return _flip_negatives((entry >> 64).to(INT)).view(DOUBLE), entry.to(INT)


def _start_take(target: Target) -> tuple[Function, Collector, Value, Value]:
    code = new_function(target, [Pointer, INT, INT, DOUBLE])
    fields, query, index, distance = code.args
    return code, Collector(fields), query, _encode(distance, index)


@kernel
def insert_kernel(target: Target) -> Function:
    """A take for a small k: each query's list is kept full and in order, so its bound is always the tightest."""
    code, collector, query, entry = _start_take(target)
    k, capacity, lanes = collector.fields[Field.WANTED], collector.fields[Field.CAPACITY], 2 * SORTED_STEP
    entries = collector.fields.follow(Field.ENTRIES, INT128) + query * capacity
    halves, index, distance = entries.of(INT), entry.to(INT), (entry >> 64).to(INT)
    new = ((code.lane_numbers(lanes) & 1) == 0).choose(index, distance)
    # Every entry after the new one moves up a place. No branch depends on the data, so the search runs on meanwhile.
    previous = code.variable(new)
    with code.loop(0, 2 * capacity, lanes) as place:
        here = halves.load(place, lanes)
        indices, distances = (here.shuffle(here, [lane & ~1 | half for lane in range(lanes)]) for half in (0, 1))
        moves = (distances > distance) | ((distances == distance) & (indices > index))
        moving = moves.choose(here, new)
        code.forget_memory(halves)  # or the store is masked, and the next load of it stalls
        halves[place] = moves.choose(previous.value.shuffle(moving, range(lanes - 2, 2 * lanes - 2)), here)
        previous.value = moving
    collector.tighten(query, entries[k - 1])
    code.finish()
    return code


@kernel
def batch_kernel(target: Target) -> Function:
    """A take for a large k: hits pile up, and a full pile is cut back to its best k, at a constant cost for each."""
    code, collector, query, entry = _start_take(target)
    fields = collector.fields
    k, capacity, counts = fields[Field.WANTED], fields[Field.CAPACITY], fields.follow(Field.COUNTS, INT)
    entries = fields.follow(Field.ENTRIES, INT128) + query * capacity
    count = counts[query]
    entries[count], counts[query] = entry, count + 1
    with code.when(count + 1 == capacity, likely=False):
        emit_select(entries, capacity, k - 1)
        counts[query] = k
        collector.tighten(query, entries[k - 1])
    code.finish()
    return code


@kernel
def append_kernel(target: Target) -> Function:
    """A take for a radius: hits of all queries go in one pile. Past its capacity they are only counted."""
    code, collector, query, entry = _start_take(target)
    fields = collector.fields
    count = fields[Field.WANTED]
    with code.when(count < fields[Field.CAPACITY], likely=True):
        fields.follow(Field.ENTRIES, INT128)[count] = entry
        fields.follow(Field.QUERIES, INT32)[count] = query.to(INT32)
    fields[Field.WANTED] = count + 1
    code.finish()
    return code


@kernel
def start_kernel(target: Target) -> Function:
    """start(collector, bounds): let each empty list want only what is within its bound, unless that is NaN."""
    code = new_function(target, [Array] * 2)
    header, bounds = code.args
    collector = Collector(header.data(INT))
    with code.loop(0, bounds.shape(0)) as query:
        bound = bounds.data(DOUBLE)[query]
        with code.when(bound == bound):
            collector.start_from(query, bound)
    code.finish()
    return code


@kernel
def group_kernel(target: Target) -> Function:
    """group(entries, queries, places, out): move each entry to its query's next place."""
    code = new_function(target, [Array] * 4)
    entries, queries, places, out = code.args
    source, owners, next_place, grouped = entries.data(INT128), queries.data(INT32), places.data(INT), out.data(INT128)
    with code.loop(0, queries.shape(0)) as i:
        query = owners[i].to(INT)
        grouped[next_place[query]] = source[i]
        next_place[query] += 1
    code.finish()
    return code


@kernel
def rank_kernel(target: Target) -> Function:
    """rank(entries, starts, counts, most): put each query's best `most` entries first, in order."""
    code = new_function(target, [Array, Array, Array, INT])
    entries, starts, counts, most = code.args
    with code.loop(0, counts.shape(0)) as query:
        mine, count = entries.data(INT128) + starts.data(INT)[query], counts.data(INT)[query]
        with code.when(count > most):
            emit_select(mine, count, most - 1)
        emit_sort(mine, count.min(most))
    code.finish()
    return code


@kernel
def unpack_kernel(target: Target, element: object) -> Function:
    """unpack(entries, starts, counts, places, distances, indices): decode each query's entries to its place."""
    code = new_function(target, [Array] * 6)
    entries, starts, counts, places, distances, indices = code.args
    with code.loop(0, counts.shape(0)) as query:
        mine, place = entries.data(INT128) + starts.data(INT)[query], places.data(INT)[query]
        my_distances, my_indices = distances.data(element) + place, indices.data(INT) + place
        with code.loop(0, counts.data(INT)[query]) as i:
            distance, my_indices[i] = _decode(mine[i])
            my_distances[i] = (distance != distance).choose(math.nan, distance).to(element)
    code.finish()
    return code


@kernel
def merge_kernel(target: Target, element: object) -> Function:
    """merge(distances, indices, distances, indices, distances, indices): the best of two sorted lists, into the third.

    Each has a contiguous row for each query. An index of LAST is no entry, wherever it stands.
    """
    code = new_function(target, [Array] * 6)
    given: list[Array]
    *given, distances, indices = code.args
    k, nothing = indices.shape(1), (code.value(LAST).to(INT128) << 64) | code.value(LAST).to(INT128)
    with code.loop(0, indices.shape(0)) as query:
        places = [code.variable(0), code.variable(0)]

        def head(which: int) -> Value:
            values, positions, place = given[2 * which], given[2 * which + 1], places[which]
            length = positions.shape(1)
            last = query * length + length - 1

            def index() -> Value:
                return positions.data(INT)[(query * length + place.value).min(last)]

            with code.as_long_as(lambda: (place.value < length) & (index() == LAST)):
                place.value += 1
            entry = _encode(values.data(element)[(query * length + place.value).min(last)].to(DOUBLE), index())
            return (place.value < length).choose(entry, nothing)

        with code.loop(query * k, query * k + k) as i:
            first, second = head(0), head(1)
            takes_first = first < second
            distance, indices.data(INT)[i] = _decode(takes_first.choose(first, second))
            distances.data(element)[i] = (distance != distance).choose(math.nan, distance).to(element)
            places[0].value += takes_first.to(INT)
            places[1].value += 1 - takes_first.to(INT)
    code.finish()
    return code


@kernel
def offer_pairs_kernel(target: Target) -> Function:
    """offer_pairs(collector, queries, indices, distances): search single pairs, in float64."""
    code = new_function(target, [Array] * 4)
    header, queries, indices, distances = code.args
    collector = Collector(header.data(INT))
    with code.loop(0, queries.shape(0)) as i:
        query = queries.data(INT)[i]
        pair = distances.data(DOUBLE)[i].splat(2)  # `offer` works on vectors
        collector.offer(query, pair, indices.data(INT)[i], code.value(1))
    code.finish()
    return code


@kernel
def offer_kernel(target: Target) -> Function:
    """offer(collector, block, first_index): search a contiguous float64 block that was computed elsewhere.

    Each row of the block has a vector's worth of room after it.
    """
    code = new_function(target, [Array, Array, INT])
    header, block, first_index = code.args
    collector, count, lanes = Collector(header.data(INT)), block.shape(1), 8
    with code.loop(0, block.shape(0)) as query:
        row = (block.data(BYTE) + query * block.stride(0)).of(DOUBLE)
        with code.loop(0, count, lanes) as column:
            distances = row.load(column, lanes)
            with code.when((~(distances > collector.bounds[query])).any()):
                collector.offer(query, distances, first_index + column, count - column)
    code.finish()
    return code
