"""Kernels for pairs that share no row. They run unhoisted code on plain rows."""

import math

import numpy as np

from howfar.codegen.builder import DOUBLE, INT, Array, Function, float_type
from howfar.codegen.evaluate import Table, Tile, reader
from howfar.codegen.jit import kernel, new_function
from howfar.codegen.packing import HAS_INFINITY, aligned, findings, transpose_into
from howfar.codegen.target import Target
from howfar.formula.graph import Node


@kernel
def one_pair_kernel(target: Target, dtype: np.dtype[np.floating], result: Node, gaps: bool) -> Function:
    """one_pair(table, x, y) -> distance. It is NaN too if a row is not contiguous or has a value that is not allowed.

    A contiguous row is a panel of one lane, so nothing is packed.
    """
    code = new_function(target, [Array, Array, Array], DOUBLE)
    slots, *rows = code.args
    element = float_type(dtype)
    for row in rows:
        with code.when((row.stride(0) != dtype.itemsize) & (row.shape(0) > 1)):
            code.finish(math.nan)
        found = findings(row.data(element), row.shape(0), target.lanes(dtype))
        with code.when((found & HAS_INFINITY if gaps else found) != 0):
            code.finish(math.nan)
    x, y = ([reader(row.data(element), 1)] for row in rows)
    code.finish(Tile(Table(slots.data(INT), element), x, y, 1).number(result).to(DOUBLE))
    return code


@kernel
def paired_kernel(target: Target, dtype: np.dtype[np.floating], result: Node) -> Function:
    """paired(table, x, y, out, scratch) -> findings. `scratch` holds two plain panels."""
    code = new_function(target, [Array] * 5, INT)
    slots, x, y, out, scratch = code.args
    element, lanes = float_type(dtype), target.lanes(dtype)
    table, count = Table(slots.data(INT), element), out.shape(0)
    panels = [aligned(scratch, element) + x.shape(1) * (side * lanes) for side in range(2)]
    found, results = code.variable(0), code.stack(element, lanes)
    with code.loop(0, count, lanes) as row:
        for rows, panel in zip((x, y), panels, strict=True):
            found.value |= transpose_into(code, dtype, rows, row, panel)
        xs, ys = ([reader(panel, lanes)] for panel in panels)
        results[0] = Tile(table, xs, ys, lanes).number(result).splat(lanes)
        with code.loop(0, (count - row).min(lanes)) as lane:
            out.data(element)[row + lane] = results[lane]
    code.finish(found.value)
    return code
