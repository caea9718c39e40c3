"""Keeping the hits of a search. These kernels know no metric, so each is compiled once.

A hit is one 128-bit entry: the distance's bits, arranged to sort as an integer with NaN last, above the row's position.
So one comparison applies the tie rule, and no two entries of a list are equal.

A collector is an array of 64-bit fields. A search reads each query's bound from it and hands hits to its `take`.
"""

import math
from enum import IntEnum

from howfar.codegen.builder import BYTE, DOUBLE, INT, INT32, INT128, VOID, Array, Function, Pointer, Value
from howfar.codegen.jit import kernel, new_function
from howfar.codegen.sorting import emit_select, emit_sort
from howfar.codegen.target import Target

LAST = 2**63 - 1
# The value of Field.OWN when queries are not among the references.
NOBODY = -(2**62)
_NAN_BITS = 0x7FF8 << 48


class Field(IntEnum):
    TAKE = 0  # address of take(collector, query, index, distance)
    BOUNDS = 1  # address of each query's largest wanted distance; NaN wants all
    TIES = 2  # address of each query's first unwanted index at exactly that distance
    OWN = 3  # the first query's own index, which is left out
    UNDEFINED_QUERY = 4  # a pair whose distance is NaN, if one was seen
    UNDEFINED_INDEX = 5
    ENTRIES = 6  # address of the hits
    COUNTS = 7  # address of each query's number of hits
    CAPACITY = 8  # entries for each query; for a radius, in all
    WANTED = 9  # k; for a radius, the entries so far
    QUERIES = 10  # for a radius, the address of each entry's query


class Collector:
    """A collector, as a search kernel sees it."""

    def __init__(self, fields: Pointer) -> None:
        self.code, self.fields = fields.code, fields
        self.bounds, self.ties = fields.follow(Field.BOUNDS, DOUBLE), fields.follow(Field.TIES, INT)

    def offer(self, query: Value, distances: Value, first_index: Value, count: Value) -> None:
        """Pass on those of a vector's first `count` distances that beat the query's bound."""
        code, fields, lanes = self.code, self.fields, distances.lanes
        numbers = code.lane_numbers(lanes, INT32)

        def lane_of(index: Value) -> Value:
            return index.max(-1).min(lanes).to(INT32)

        real = (numbers < lane_of(count)) & (numbers != lane_of(fields[Field.OWN] + query - first_index))
        bound = self.bounds[query].to(distances.element)
        tied = (distances == bound) & (numbers < lane_of(self.ties[query] - first_index))
        undefined = (real & (distances != distances)).as_bits()
        with code.when(undefined != 0, likely=False), code.each_bit(undefined & -undefined) as lane:
            fields[Field.UNDEFINED_QUERY], fields[Field.UNDEFINED_INDEX] = query, first_index + lane
        stored = code.stack(distances.element, lanes)
        stored[0] = distances
        with code.each_bit((real & ((distances < bound) | tied | (bound != bound))).as_bits()) as lane:
            code.call_address(fields[Field.TAKE], VOID, fields, query, first_index + lane, stored[lane].to(DOUBLE))

    def tighten(self, query: Value, entry: Value) -> None:
        """From now on want only what comes before this entry."""
        self.bounds[query], self.ties[query] = _decode(entry)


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
    k = collector.fields[Field.WANTED]
    entries = collector.fields.follow(Field.ENTRIES, INT128) + query * k
    with code.when(entry < entries[k - 1]):
        place = code.variable(k - 1)
        with code.as_long_as(lambda: (place.value > 0) & (entries[(place.value - 1).max(0)] > entry)):
            entries[place.value] = entries[place.value - 1]
            place.value -= 1
        entries[place.value] = entry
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
    counts = fields.follow(Field.COUNTS, INT)
    counts[query] += 1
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
    """unpack(entries, distances, indices): decode a 2-D array of entries into two contiguous ones."""
    code = new_function(target, [Array] * 3)
    entries, distances, indices = code.args
    count, distance_data, index_data = entries.shape(1), distances.data(element), indices.data(INT)
    with code.loop(0, entries.shape(0)) as row:
        mine = (entries.data(BYTE) + row * entries.stride(0)).of(INT128)
        with code.loop(0, count) as i:
            distance, index = _decode(mine[i])
            distance_data[row * count + i] = (distance != distance).choose(math.nan, distance).to(element)
            index_data[row * count + i] = index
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
