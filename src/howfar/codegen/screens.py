"""Kernels for screening: a proven lower bound of -u.v or |u - v|**2, from rows rounded to 8-bit integers.

A row u is s * a + e, with a scale s, integers a and a remainder e; likewise v is t * b + f. Then
    u.v = s t a.b + e.v + (u - e).f  <=  s t a.b + |e| |v| + (|u| + |e|) |f|
by Cauchy-Schwarz, and |u - v|**2 = |u|**2 + |v|**2 - 2 u.v. The stored |e| is raised, and |u|**2 lowered, by a `slack`
share of the row's size. That covers all rounding, here and in the ordinary arithmetic that the bound is compared with.

Codes are packed like float32 rows, four to a position, after the figures of Figure.
"""

import math
import operator
from enum import IntEnum
from functools import reduce

import numpy as np

from howfar.codegen.builder import (
    BYTE,
    DOUBLE,
    INT,
    INT16,
    INT32,
    SINGLE,
    Array,
    Function,
    Value,
    float_type,
    vector_of,
)
from howfar.codegen.evaluate import Reader, reader
from howfar.codegen.jit import kernel, new_function
from howfar.codegen.lists import QueuedCollector
from howfar.codegen.packing import aligned
from howfar.codegen.target import Target

# A row's size must leave room for its square in float32. Larger rows pass every screen; smaller ones are rounded up.
_LARGEST, _SMALLEST = 2.0**55, 2.0**-50
_ROUNDER = 1.5 * 2**23
_OFFSET = 128  # the multiply takes one side unsigned, so queries are stored this much higher


class Figure(IntEnum):
    SCALE = 0
    SIZE = 1  # at least |u| + |e|
    ERROR = 2  # at least |e|
    SQUARE = 3  # at most |u|**2 / 2; 0 where the key is a product
    CORRECTION = 4  # minus what the queries' offset adds to a product with this row


def can_screen(target: Target) -> bool:
    return target.name in ("avx512", "avx2")


def largest_code(target: Target, are_queries: bool) -> int:
    """Without VNNI, pairs of products are added in 16 bits, which only 7-bit references cannot overflow."""
    return 127 if are_queries or target.has_vnni else 63


def code_width(width: int) -> int:
    """Return the 32-bit positions that a row of so many columns takes."""
    return len(Figure) + -(-width // 4)


@kernel
def quantise_kernel(target: Target, dtype: np.dtype[np.floating], are_queries: bool, squares: bool) -> Function:
    """quantise(packed, packed_width, start, centre, slack, count, codes, first, scratch).

    It takes `len(centre)` positions from `start` on of `count` packed rows, less the centre, to `codes` from its row
    `first` on. `scratch` holds one float32 panel, rounded up to four positions.
    """
    code = new_function(target, [Array, INT, INT, Array, DOUBLE, INT, Array, INT, Array])
    packed, packed_width, start, centre, slack, count, code_array, first, scratch = code.args
    element, lanes, wide = float_type(dtype), target.lanes(dtype), target.lanes(np.dtype(np.float32))
    width, slack, centred = centre.shape(0), slack.to(SINGLE), aligned(scratch, SINGLE)
    groups, zeros = (width + 3) // 4, code.value(0, vector_of(SINGLE, wide))
    with code.loop(width, groups * 4) as column:
        centred[column * wide] = zeros
    with code.loop(0, count, wide) as row:
        panels = [aligned(packed, element) + (row + i) * packed_width + start * lanes for i in range(0, wide, lanes)]
        largest, square = code.variable(zeros), code.variable(zeros)
        with code.loop(0, width) as column:
            parts = [(panel.load(column * lanes, lanes) - centre.data(element)[column]).to(SINGLE) for panel in panels]
            value = centred[column * wide] = reduce(lambda a, b: a.shuffle(b, range(wide)), parts)
            largest.value, square.value = abs(value).max(largest.value), value.fma(value, square.value)
        ordinary = square.value < _LARGEST**2  # false for NaN too
        scale = largest.value.max(_SMALLEST) / largest_code(target, are_queries)
        inverse, out = 1 / scale, aligned(code_array, SINGLE) + (first + row) * (groups + len(Figure))
        error, total = code.variable(zeros), code.variable(zeros.view(INT32))
        with code.loop(0, groups) as group:
            word, errors = zeros.view(INT32), zeros
            for byte in range(4):
                value = ordinary.choose(centred.load((group * 4 + byte) * wide, wide), 0)
                rounded = ordinary.choose(value * inverse, 0) + _ROUNDER
                rest = (_ROUNDER - rounded).fma(scale, value)
                integer = rounded.view(INT32) - zeros.like(_ROUNDER).view(INT32)
                errors, total.value = rest.fma(rest, errors), total.value + integer
                word |= ((integer + (_OFFSET if are_queries else 0)) & 255) << (8 * byte)
            error.value += errors
            out[(group + len(Figure)) * wide] = word
        size = square.value.apply("sqrt") * (1 + slack)
        margin = error.value.apply("sqrt") * (1 + slack) + size * slack + _SMALLEST
        figures = {
            Figure.SCALE: ordinary.choose(scale, 0),
            Figure.SIZE: ordinary.choose(size + margin, math.inf),
            Figure.ERROR: ordinary.choose(margin, math.inf),
            Figure.SQUARE: ordinary.choose(square.value * ((1 - slack) / 2), 0) if squares else zeros,
            Figure.CORRECTION: total.value * -_OFFSET,
        }
        for figure, value in figures.items():
            out[figure * wide] = value
    code.finish()
    return code


def _add_products(total: Value, unsigned: Value, signed: Value) -> Value:
    """Add, in each 32-bit lane, the four products of its bytes."""
    code, bits = total.code, total.lanes * 32
    if code.target.has_vnni:
        return code.intrinsic(f"x86.avx512.vpdpbusd.{bits}", total.ir.type, [total, unsigned, signed], "")
    names = ("avx512.pmaddubs.w.512", "avx512.pmaddw.d.512") if bits == 512 else ("avx2.pmadd.ub.sw", "avx2.pmadd.wd")
    shorts = vector_of(INT16, 2 * total.lanes)
    pairs = code.intrinsic(f"x86.{names[0]}", shorts, [unsigned.view(BYTE), signed.view(BYTE)], "")
    return total + code.intrinsic(f"x86.{names[1]}", total.ir.type, [pairs, pairs.like(1)], "")


def _lower_bound(products: Value, query: Reader, references: Reader) -> Value:
    u, v = ({figure: read(products.code.value(figure)) for figure in Figure} for read in (query, references))
    lower = (products.to(SINGLE) * v[Figure.SCALE]).fma(-u[Figure.SCALE], v[Figure.SQUARE])
    lower = v[Figure.SIZE].fma(-u[Figure.ERROR], lower)
    return v[Figure.ERROR].fma(-u[Figure.SIZE], lower) + u[Figure.SQUARE]


@kernel
def screen_kernel(target: Target, tile_rows: int) -> Function:
    """screen(x, rows, y, first, columns, width, collector, block, stride): offer the collector lower bounds.

    They are of -u.v, or of |u - v|**2 / 2. The references are `columns` from `first` on, taken as in a scan.
    """
    code = new_function(target, [Array, INT, Array, INT, INT, INT, Array, INT, INT])
    x, rows, y, first, columns, width, header, block, stride = code.args
    lanes, vectors = target.lanes(np.dtype(np.float32)), target.tile_vectors
    collector, cells = QueuedCollector(header.data(INT)), [(r, v) for r in range(tile_rows) for v in range(vectors)]
    stored, blocks = code.stack(SINGLE, len(cells) * lanes), (columns + block - 1) // block
    with code.loop(0, blocks) as turn, code.loop(0, rows, tile_rows) as row:
        start = turn * stride % blocks * block
        # The next block is far away in memory. Each strip fetches its share of it, a little with every step.
        upcoming = aligned(y, SINGLE) + (first + (turn + 1) * stride % blocks * block) * width
        share = (block * tile_rows + rows - 1) // rows
        upcoming += row // tile_rows * width * share
        us = aligned(x, SINGLE) + ((row - row % lanes) * width + row % lanes)
        with code.loop(start, columns.min(start + block), vectors * lanes) as column:
            vs = [aligned(y, SINGLE) + (first + column + v * lanes) * width for v in range(vectors)]
            queries = [reader(us + r, lanes, broadcast=True) for r in range(tile_rows)]
            references = [reader(panel, lanes) for panel in vs]
            totals = {(r, v): code.variable(references[v](code.value(Figure.CORRECTION)).view(INT32)) for r, v in cells}
            with code.loop(len(Figure), width) as position:
                (upcoming + position * share).prefetch()
                signed = [references[v](position).view(INT32) for v in range(vectors)]
                for r in range(tile_rows):
                    unsigned = queries[r](position).view(INT32).splat(lanes)
                    for v in range(vectors):
                        totals[r, v].value = _add_products(totals[r, v].value, unsigned, signed[v])
            marks = code.value(0, vector_of(INT32, lanes))
            for number, (r, v) in enumerate(cells):
                lower = _lower_bound(totals[r, v].value, queries[r], references[v])
                stored[number * lanes] = lower
                marks = (lower > collector.bounds[row + r].to(SINGLE)).choose(marks, marks | (1 << number))
            with code.when((marks != 0).any(), likely=False), code.each_bit(marks.fold(operator.or_).to(INT)) as hit:
                query, offset = row + hit // vectors, column + hit % vectors * lanes
                with code.when(query < rows):
                    collector.offer(query, stored.load(hit * lanes, lanes), first + offset, columns - offset)
                with code.when(collector.is_full()):
                    collector.flush()
    collector.flush()
    code.finish()
    return code
