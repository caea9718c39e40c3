"""Kernels for pruning: order rows so that near ones are together, box them, and search only the boxes in reach.

The tree is implicit. A leaf is one tile's width of consecutive rows, and every node has that many children, so that
testing a strip of queries against all of a node's boxes is itself one tile. Boxes are packed like rows: each lane holds
one, as the lowest value at every position and then the highest.
"""

import math
import operator
from functools import reduce

import numpy as np

from howfar.codegen.builder import BOOL, DOUBLE, INT, INT32, SINGLE, Array, Function, Pointer, Value, float_type
from howfar.codegen.jit import kernel, new_function
from howfar.codegen.packing import aligned
from howfar.codegen.search import Run, Search, tested_key
from howfar.codegen.sorting import emit_select
from howfar.codegen.target import Target
from howfar.codegen.tiles import Shape, Tiling
from howfar.formula.graph import Node
from howfar.formula.program import PairCode

# Enough for 2**31 rows at the narrowest fan-out.
_MOST_LEVELS = 16
_SAMPLED_PAIRS = 8


def _at(packed: Pointer, width: Value, lanes: int, row: Value) -> Pointer:
    """Return the address of a packed row. Its positions are `lanes` apart."""
    lane = row % lanes
    return packed + ((row - lane) * width + lane)


@kernel
def split_kernel(target: Target, dtype: np.dtype[np.floating]) -> Function:
    """split(packed, sensitivity, items, smallest): order the rows whose numbers are in the low halves of `items`.

    Each run of items is cut at the largest power of two below its length, along the position where its rows differ
    most, until runs are no longer than `smallest`. So every aligned run of 2**i items is one cell of a k-d tree.
    """
    code = new_function(target, [Array, Array, Array, INT])
    packed, sensitivity, item_array, smallest = code.args
    rows, lanes, width = aligned(packed, float_type(dtype)), target.lanes(dtype), sensitivity.shape(1)
    gains = sensitivity.data(DOUBLE)
    waiting, depth = code.stack(INT, 128), code.variable(2)
    waiting[0], waiting[1] = 0, item_array.shape(0)
    with code.as_long_as(lambda: depth.value > 0):
        depth.value -= 2
        start, count = waiting[depth.value], waiting[depth.value + 1]
        items = item_array.data(INT) + start

        def row(item: Value) -> Pointer:
            return _at(rows, width, lanes, items[item] & (2**32 - 1))

        with code.when(count > smallest):
            sample = [row(count * i // (2 * _SAMPLED_PAIRS)) for i in range(2 * _SAMPLED_PAIRS)]
            widest, widest_spread = code.variable(0), code.variable(code.value(-1, DOUBLE))
            with code.loop(0, width) as position:
                values = [one[position * lanes].to(DOUBLE) for one in sample]
                # Each is compared with two others, far and near in the run, since file order may mean something.
                gaps = [abs(value - values[(i * 5 + 7) % len(values)]) for i, value in enumerate(values)]
                spread = reduce(operator.add, [(gap * gains[position]).min(gains[width + position]) for gap in gaps])
                widest.value = (spread > widest_spread.value).choose(position, widest.value)
                widest_spread.value = spread.max(widest_spread.value)
            offset = widest.value * lanes
            origin, gain = sample[0][offset], gains[widest.value]
            with code.loop(0, count) as item:
                bits = ((row(item)[offset] - origin).to(DOUBLE) * gain).to(SINGLE).view(INT32).to(INT)
                items[item] = ((bits ^ ((bits >> 31) & (2**31 - 1))) << 32) | (items[item] & (2**32 - 1))
            half = 1 << (63 - code.intrinsic("ctlz", INT, [count - 1, code.value(1, BOOL)]))
            emit_select(items, count, half)
            for i, value in enumerate((start + half, count - half, start, half)):
                waiting[depth.value + i] = value
            depth.value += 4
    code.finish()
    return code


@kernel
def reorder_kernel(target: Target, dtype: np.dtype[np.floating]) -> Function:
    """reorder(packed, width, order, out, first): copy the rows that `order` names to `out`, from its row `first` on."""
    code = new_function(target, [Array, INT, Array, Array, INT])
    packed, width, order, out, first = code.args
    element, lanes = float_type(dtype), target.lanes(dtype)
    rows, ordered = aligned(packed, element), aligned(out, element)
    with code.loop(0, order.shape(0)) as i:
        source, place = _at(rows, width, lanes, order.data(INT32)[i].to(INT)), _at(ordered, width, lanes, first + i)
        with code.loop(0, width * lanes, lanes) as offset:
            place[offset] = source[offset]
    code.finish()
    return code


@kernel
def box_kernel(target: Target, dtype: np.dtype[np.floating]) -> Function:
    """box(children, first_child, count, child_width, boxes, first, padded, width) -> whether no value is NaN.

    It boxes each tile's width of `count` children, which are rows or boxes, and repeats the last box up to `padded`.
    """
    code = new_function(target, [Array, INT, INT, INT, Array, INT, INT, INT], INT)
    child_array, first_child, count, child_width, box_array, first, padded, width = code.args
    element, lanes = float_type(dtype), target.lanes(dtype)
    children, boxes, across = aligned(child_array, element), aligned(box_array, element), lanes * target.tile_vectors
    any_nan = code.variable(code.value(0, BOOL).splat(lanes))
    with code.loop(0, padded) as number:
        panels = children + (first_child + number.min((count - 1) // across) * across) * child_width
        box = _at(boxes, 2 * width, lanes, first + number)
        with code.loop(0, width) as position:
            for extreme, theirs, mine in ((Value.min, 0, 0), (Value.max, child_width - width, width)):
                places = [(child_width * v + position + theirs) * lanes for v in range(target.tile_vectors)]
                vectors = [panels.load(place, lanes) for place in places]
                any_nan.value |= reduce(operator.or_, [vector != vector for vector in vectors])
                box[(position + mine) * lanes] = reduce(extreme, vectors).fold(extreme)
    code.finish((~any_nan.value.any()).to(INT))
    return code


@kernel
def descend_kernel(target: Target, dtype: np.dtype[np.floating], work: PairCode, shape: Shape, bound: Node) -> Function:
    """descend(table, x, x_first, rows, y, columns, order, boxes, levels, collector) -> the tiles computed.

    `levels` has a row for each level, leaves first: where its boxes start in `boxes`, and their count.
    """
    code = new_function(target, [Array, Array, INT, INT, Array, INT, Array, Array, Array, Array], INT)
    slots, x, x_first, rows, y, columns, order, box_array, level_array, header = code.args
    tiling = Tiling(slots, x, y, dtype, work.result, shape, tested_key(work))
    search = Search(tiling, work, header, order=order)
    lanes, across, zero, tiles = tiling.lanes, tiling.across, code.value(0), code.variable(0)
    boxes, levels, top = aligned(box_array, tiling.element), level_array.data(INT), level_array.shape(0) - 1
    # The path from the root. For each level: its first child, its children's keys, and the order to visit them in.
    firsts, all_ranks = code.stack(INT, _MOST_LEVELS), code.stack(INT32, _MOST_LEVELS * across)
    all_keys = code.stack(tiling.element, _MOST_LEVELS * shape.rows * across)
    children, done = code.lane_numbers(across, INT32), 2**31 - 1

    with code.loop(0, rows, shape.rows) as row:
        strip = Run(x_first, zero, zero, rows).after(row)
        search.start_strip(strip)
        level, entering = code.variable(top), code.variable(code.value(1, BOOL))
        firsts[top] = 0
        with code.as_long_as(lambda: level.value <= top):
            here = level.value
            first, keys, ranks = firsts[here], all_keys + here * (shape.rows * across), all_ranks + here * across
            with code.when(entering.value):
                panels = boxes + (levels[2 * here] + first) * (2 * tiling.width)
                tile = tiling.tile(strip.packed, panels, 2 * tiling.width, shape)
                for cell in tile.cells():
                    key = tile.number(bound, cell).splat(lanes)
                    # Zero times infinity, or an overflow that repair would undo, says nothing about the box.
                    keys[tiling.place(cell)] = (key < math.inf if search.overflow_misleads else key == key).choose(
                        key, 0
                    )
                nearness = reduce(operator.add, [keys.load(r * across, across) for r in range(shape.rows)])
                # A float that is not negative sorts as its bits do. The child's number rides in the lowest of them.
                rank = (abs(nearness).to(SINGLE).view(INT32) & -across) | children
                ranks[0] = (children < (levels[2 * here + 1] - first).min(across).to(INT32)).choose(rank, done)
                tiles.value += 1
            beyond = reduce(
                operator.and_, [keys.load(r * across, across) > search.limits[r] for r in range(shape.rows)]
            )
            left = beyond.choose(done, ranks.load(0, across))
            best = left.fold(Value.min)
            ranks[0] = (left == best).choose(done, left)
            child = first + (best & (across - 1)).to(INT)
            entering.value = (best != done) & (here > 0)
            with code.either(best == done) as (finished, unfinished):
                with finished:
                    level.value = here + 1
                with unfinished, code.either(here > 0) as (branch, leaf):
                    with branch:
                        level.value, firsts[here - 1] = here - 1, child * across
                    with leaf:
                        search.tile(strip, Run(zero, zero, zero, columns).after(child * across), zero)
                        search.collector.flush()  # the next box is judged by what this one held
                        search.start_strip(strip)
                        tiles.value += 1
    code.finish(tiles.value)
    return code
