"""The rate at which one core adds up a metric's terms when nothing else is in the way."""

from functools import cache

import numpy as np

from benchmarks.harness import seconds
from howfar import config
from howfar.codegen.builder import INT, Array, float_type
from howfar.codegen.jit import kernel, new_function
from howfar.codegen.target import target

# Each takes the running total, the two values, and a 1 that the compiler cannot see.
STEPS = {
    "square": lambda total, x, y, one: (x - y).fma(x - y, total),
    "size": lambda total, x, y, one: abs(x - y).fma(one, total),
    "largest": lambda total, x, y, one: abs(x - y).max(total),
    "ratio": lambda total, x, y, one: total + abs(x - y) / (abs(x) + abs(y)),
}
STEP_OF = {
    "euclidean": "square",
    "cosine": "square",
    "manhattan": "size",
    "chebyshev": "largest",
    "canberra": "ratio",
}
COLUMNS, REPEATS = 64, 20_000


@kernel
def bare_tile(cpu, dtype, step):
    code = new_function(cpu, [Array, INT])
    array, repeats = code.args
    data, lanes = array.data(float_type(dtype)), cpu.lanes(dtype)
    one = data[0]
    totals = [[code.variable(one.splat(lanes)) for _ in range(cpu.tile_vectors)] for _ in range(cpu.tile_rows)]
    with code.loop(0, repeats), code.loop(0, COLUMNS) as column:
        ys = [data.load((column + v * COLUMNS) * lanes, lanes) for v in range(cpu.tile_vectors)]
        for r, row in enumerate(totals):
            x = data[column * lanes + r]
            for total, y in zip(row, ys, strict=True):
                total.value = STEPS[step](total.value, x, y, one)
    data[lanes] = sum((total.value for row in totals for total in row), one)
    code.finish()
    return code


@cache
def terms_per_second(step, dtype):
    cpu = target()
    padded = np.ones(COLUMNS * 64, dtype)
    data = padded[-padded.ctypes.data % 64 // dtype.itemsize :]
    tile = bare_tile(cpu, dtype, step)

    def once():
        data[:] = 1
        tile(data, REPEATS)

    terms = COLUMNS * REPEATS * cpu.tile_rows * cpu.tile_vectors * cpu.lanes(dtype)
    return terms / min(seconds(once) for _ in range(9))


def ideal_seconds(metric, dtype, terms):
    """Return how long so many terms would take with every core at its ceiling, if the metric has one."""
    if metric not in STEP_OF:
        return None
    return terms / terms_per_second(STEP_OF[metric], np.dtype(dtype)) / config.thread_count()
