"""The kernel that starts empty lists of nearest rows from a block of finished distances.

A search with no bound yet meets most of its hits among the first references, and a hit costs as much as hundreds of
misses. Here a query's distances are first folded, without a branch, into the minima of some groups. The k-th smallest
of those is a distance that k different references are within, and hardly more than k are. Among few references,
that is the whole search.
"""

import math

import numpy as np

from howfar.codegen.builder import BYTE, DOUBLE, INT, INT32, Array, Function, Value, float_type
from howfar.codegen.jit import kernel, new_function
from howfar.codegen.lists import QueuedCollector
from howfar.codegen.packing import Packer
from howfar.codegen.target import Target
from howfar.codegen.tiles import ROW_MULTIPLE

# The rows of a block are padded with infinity to a multiple of this.
GROUPS = 64


@kernel
def opening_kernel(target: Target, dtype: np.dtype[np.floating], reordered: bool) -> Function:
    """opening(*Packer.ARGUMENTS, matrix, at_once, block, rows, collector, order, first_index, k).

    It searches some references for k rows each. The kernel at the address `matrix` computes the distances of a strip of
    queries at a time, into `block`. Both sides are packed already.
    """
    code = new_function(target, [*Packer.ARGUMENTS, INT, INT, Array, INT, Array, Array, INT, INT])
    packer = Packer(code)
    matrix, at_once, block, rows, header, order, first_index, k = packer.other_args
    element, lanes, count = float_type(dtype), target.lanes(dtype), block.shape(1)
    collector = QueuedCollector(header.data(INT), order.data(INT32) if reordered else None)
    minima, bound = code.stack(element, GROUPS), code.variable(code.value(0, element))
    with code.loop(0, rows) as query:
        row = query % ROW_MULTIPLE
        with code.when(row == 0):
            code.call_address(matrix, INT, *packer.from_query(query), block.pointer, at_once)
        distances = (block.data(BYTE) + row * block.stride(0)).of(element)
        least = code.variable(code.value(math.inf, element).splat(GROUPS))
        with code.loop(0, count, GROUPS) as column:
            least.value = distances.load(column, GROUPS).min(least.value)
        with code.either(k == 1) as (smallest, kth):
            with smallest:
                bound.value = least.value.fold(Value.min)
            with kth:
                minima[0], ranks = least.value, code.variable(code.value(0, INT32).splat(GROUPS))
                with code.loop(0, count.min(GROUPS)) as group:
                    ranks.value += (least.value >= minima[group]).to(INT32)
                bound.value = (ranks.value >= k.to(INT32)).choose(least.value, math.inf).fold(Value.min)
        # An infinite minimum may stand for a group of NaN, which is no promise of anything.
        collector.start_from(query, (bound.value < math.inf).choose(bound.value, math.nan).to(DOUBLE))
        # The vectors with a hit are noted first, since a branch for each would often be mispredicted.
        with code.loop(0, count, 64 * lanes) as first:
            marks = code.variable(0)
            with code.loop(0, ((count - first + (lanes - 1)) // lanes).min(64)) as vector:
                is_near = ~(distances.load(first + vector * lanes, lanes) > bound.value)
                marks.value |= is_near.any().to(INT) << vector
            with code.each_bit(marks.value) as vector:
                start = first + vector * lanes
                collector.offer(query, distances.load(start, lanes), first_index + start, count - start)
                with code.when(collector.is_full()):
                    collector.flush()
    collector.flush()
    code.finish()
    return code
