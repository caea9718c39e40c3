"""Adding up a block of distances, or a smoothing kernel of them. This knows no metric."""

import math
from collections.abc import Callable

from howfar.codegen import elementary
from howfar.codegen.builder import BYTE, DOUBLE, INT, Array, Function, Type, Value
from howfar.codegen.jit import kernel, new_function
from howfar.codegen.target import Target

# The same on every CPU, so that the order of a sum is too. Several vectors, so that their long chains overlap.
LANES = 32
# Below this exp is subnormal, which is slow on many CPUs. Such terms count as 0.
FAINTEST_EXPONENT = -700.0


def _exp(exponent: Value) -> Value:
    return (exponent > FAINTEST_EXPONENT).choose(elementary.exp(exponent.max(FAINTEST_EXPONENT)), 0.0)


def _compact(shape: Callable[[Value], Value]) -> Callable[[Value, Value, Value], Value]:
    return lambda d, h, shift: (d < h).choose(shape(d / h), 0.0)


# Each is term(distance, bandwidth, shift). The two with endless tails are divided by their value at `shift`.
TERMS: dict[str, Callable[[Value, Value, Value], Value]] = {
    "distance": lambda d, h, shift: d,
    "gaussian": lambda d, h, shift: _exp((d - shift) * (1 / h) * ((d + shift) * (-0.5 / h))),
    "exponential": lambda d, h, shift: _exp((shift - d) * (1 / h)),
    "tophat": _compact(lambda u: u.like(1.0)),
    "epanechnikov": _compact(lambda u: (1 - u) * (1 + u)),
    "linear": _compact(lambda u: 1 - u),
    # As a sine, which keeps its digits at the edge.
    "cosine": _compact(lambda u: elementary.FUNCTIONS["sin"]((1 - u).max(0.0) * (math.pi / 2))),
}


@kernel
def sum_kernel(target: Target, element: Type, term: str, both_ways: bool) -> Function:
    """add(block, bandwidth, shifts, row_weights, row_groups, column_weights, column_edges, of_rows, of_columns).

    Columns come in groups between `column_edges`, and of_rows[row, group] is set to a weighted sum over one of them.
    `both_ways`, each term is also added to of_columns[row's group, column]. All that has columns has LANES to spare.
    """
    code = new_function(target, [Array, DOUBLE, *[Array] * 7])
    block, bandwidth, shifts, row_weights, row_groups, column_weights, column_edges, of_rows, of_columns = code.args
    edges, weights, groups = column_edges.data(INT), column_weights.data(DOUBLE), of_rows.shape(1)
    with code.loop(0, block.shape(0)) as row:
        distances = (block.data(BYTE) + row * block.stride(0)).of(element)
        shift, weight = shifts.data(DOUBLE)[row], row_weights.data(DOUBLE)[row]
        mirror = of_columns.data(DOUBLE) + row_groups.data(INT)[row] * of_columns.shape(1)
        with code.loop(0, groups) as group:
            total, stop = code.variable(code.value(0, DOUBLE).splat(LANES)), edges[group + 1]
            with code.loop(edges[group], stop, LANES) as column:
                terms = TERMS[term](distances.load(column, LANES).to(DOUBLE), bandwidth, shift)
                terms = (code.lane_numbers(LANES) < stop - column).choose(terms, 0.0)
                total.value = terms.fma(weights.load(column, LANES), total.value)
                if both_ways:
                    mirror[column] = terms.fma(weight, mirror.load(column, LANES))
            of_rows.data(DOUBLE)[row * groups + group] = total.value.fold(lambda a, b: a + b)
    code.finish()
    return code
