"""The kernel that starts empty lists of nearest rows from a block of finished distances.

A search with no bound yet meets most of its hits among the first references, and a hit costs as much as hundreds of
misses. Here a query's distances are first folded, without a branch, into the minima of some groups. The k-th smallest
of those is a distance that k different references are within, and hardly more than k are.
"""

import math

import numpy as np

from howfar.codegen.builder import DOUBLE, INT, INT32, Array, Function, Value, float_type
from howfar.codegen.jit import kernel, new_function
from howfar.codegen.lists import QueuedCollector
from howfar.codegen.target import Target

# The block's width is a multiple of this.
GROUPS = 64


@kernel
def opening_kernel(target: Target, dtype: np.dtype[np.floating], reordered: bool) -> Function:
    """opening(collector, order, first_query, block, first_index, k): search a contiguous block, for k rows each."""
    code = new_function(target, [Array, Array, INT, Array, INT, INT])
    header, order, first_query, block, first_index, k = code.args
    element, lanes, count = float_type(dtype), target.lanes(dtype), block.shape(1)
    collector = QueuedCollector(header.data(INT), order.data(INT32) if reordered else None)
    minima = code.stack(element, GROUPS)
    with code.loop(0, block.shape(0)) as row:
        query, distances = first_query + row, block.data(element) + row * count
        least = code.variable(code.value(math.inf, element).splat(GROUPS))
        with code.loop(0, count, GROUPS) as column:
            least.value = distances.load(column, GROUPS).min(least.value)
        minima[0], ranks = least.value, code.variable(code.value(0, INT32).splat(GROUPS))
        with code.loop(0, GROUPS) as group:
            ranks.value += (least.value >= minima[group]).to(INT32)
        bound = (ranks.value >= k.to(INT32)).choose(least.value, math.inf).fold(Value.min)
        # An infinite minimum may stand for a group of NaN, which is no promise of anything.
        collector.start_from(query, (bound < math.inf).choose(bound, math.nan).to(DOUBLE))
        with code.loop(0, count, GROUPS) as column:
            near = (~(distances.load(column, GROUPS) > bound)).as_bits()
            vectors = sum(((near >> start) & (2**lanes - 1) != 0).to(INT) << start for start in range(0, GROUPS, lanes))
            with code.when(near != 0, likely=False), code.each_bit(code.value(vectors)) as offset:
                start = column + offset
                collector.offer(query, distances.load(start, lanes), first_index + start, code.value(lanes))
                with code.when(collector.is_full()):
                    collector.flush()
    collector.flush()
    code.finish()
    return code
