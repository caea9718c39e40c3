"""Kernels that build the inverted index: for each column, a list of the references that store it, in order.

Lists are numbered from 1 as their columns are met. List 0 is empty, and serves every other column.
"""

from enum import IntEnum

from howfar.codegen.builder import BYTE, DOUBLE, INT, INT32, Array, Function
from howfar.codegen.jit import kernel, new_function
from howfar.codegen.sparse_rows import Side
from howfar.codegen.target import Target

_GOLDEN = 0x1E3779B97F4A7C15
ENTRIES_AHEAD = 24


class IndexField(IntEnum):
    """The inverted index is an array of these."""

    OFFSETS = 0
    REFERENCES = 1  # 32 bits each
    FEATURES = 2
    FEATURES_STRIDE = 3
    # A column that most references store is also spread out, with a place for every reference.
    SPREAD_ROWS = 4  # for each list, its row of the two tables below, or -1
    SPREAD_FLAGS = 5  # a byte for each reference: whether it stores the column
    SPREAD_FEATURES = 6  # [row][feature][reference]
    SPREAD_STRIDE = 7
    FEATURE_COUNT = 8


@kernel
def lists_kernel(target: Target, hashed: bool) -> Function:
    """lists(slots, keys, columns, out, lengths, learns) -> lists made. It writes each column's list to `out`.

    `slots` has the list of each column, and a last 0 for those beyond. If `hashed` it is a hash table instead, whose
    size is a power of two, and `keys` has the column of each list. A column without a list gets one if it `learns`.
    Unless `lengths` is empty, it counts each list's entries.
    """
    code = new_function(target, [*[Array] * 5, INT], INT)
    table, listed, columns, out, lengths, learns = code.args
    slots, keys, last, made = table.data(INT32), listed.data(INT), table.shape(0) - 1, code.variable(0)
    given, found, counts, is_counting = columns.data(INT), out.data(INT32), lengths.data(INT), lengths.shape(0) > 0
    with code.loop(0, columns.shape(0)) as entry:
        column = given[entry]
        slot = code.variable((column * _GOLDEN >> 32) & last if hashed else column.min(last))
        if hashed:
            with code.as_long_as(lambda: (slots[slot.value] != 0) & (keys[slots[slot.value].to(INT)] != column)):
                slot.value = (slot.value + 1) & last
        with code.when(learns != 0), code.when(slots[slot.value] == 0):
            made.value += 1
            slots[slot.value], keys[made.value] = made.value.to(INT32), column
        found[entry] = which = slots[slot.value]
        with code.when(is_counting):
            counts[which.to(INT)] += 1
    code.finish(made.value)
    return code


@kernel
def turn_kernel(target: Target, feature_count: int) -> Function:
    """turn(index, side, rows, lists, places): fill in an index that has its offsets and its spread rows.

    `lists` has the list of each of the side's entries, and ENTRIES_AHEAD zeros. `places` starts as where each list
    does, and for list 0 is a spare posting.
    """
    code = new_function(target, [Array, Array, INT, Array, Array])
    header, fields, count, listed, starts = code.args
    index, side, lists, places = header.data(INT), Side(fields.data(INT)), listed.data(INT32), starts.data(INT)
    references, offsets = index.follow(IndexField.REFERENCES, INT32), index.follow(IndexField.OFFSETS, INT)
    features = [
        index.follow(IndexField.FEATURES, DOUBLE) + index[IndexField.FEATURES_STRIDE] * which
        for which in range(feature_count)
    ]
    with code.loop(0, count) as row, code.loop(side.offsets[row], side.offsets[row + 1]) as entry:
        coming, mine = places[lists[entry + ENTRIES_AHEAD].to(INT)], lists[entry].to(INT)
        for postings in (references, *features):
            (postings + coming).prefetch()
        place = places[mine]
        references[place], places[mine] = row.to(INT32), place + (mine != 0).to(INT)
        for which, turned in enumerate(features):
            turned[place] = side.features(which)[entry]

    stride = index[IndexField.SPREAD_STRIDE]
    with code.loop(0, starts.shape(0)) as mine:
        row = index.follow(IndexField.SPREAD_ROWS, INT32)[mine].to(INT)
        with code.when(row >= 0), code.loop(offsets[mine], offsets[mine + 1]) as place:
            reference = references[place].to(INT)
            index.follow(IndexField.SPREAD_FLAGS, BYTE)[row * stride + reference] = 1
            for which, turned in enumerate(features):
                spread = index.follow(IndexField.SPREAD_FEATURES, DOUBLE)
                spread[(row * feature_count + which) * stride + reference] = turned[place]
    code.finish()
    return code
