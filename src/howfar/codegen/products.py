"""The largest entries in each row of a product of two sparse matrices, which is never stored.

A matrix is three arrays, as in CSR: 64-bit offsets, 32-bit columns and float64 values.
"""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from howfar.codegen.builder import DOUBLE, INT, INT32, Array, Function, Value
from howfar.codegen.jit import kernel, new_function
from howfar.codegen.lists import Collector
from howfar.codegen.target import Target

# So that rounding never turns away an entry that ties with the last one kept.
_WIDENED = 1 - 1e-12


class _Matrix:
    def __init__(self, code: Function, arrays: Sequence[Array]) -> None:
        self._code = code
        self.offsets, self._columns, self._values = (
            array.data(kind) for array, kind in zip(arrays, (INT, INT32, DOUBLE), strict=True)
        )

    @contextmanager
    def each_in(self, row: Value) -> Iterator[tuple[Value, Value]]:
        """Emit a loop over a row's columns and values."""
        with self._code.loop(self.offsets[row], self.offsets[row + 1]) as entry:
            yield self._columns[entry].to(INT), self._values[entry]


@kernel
def best_products_kernel(target: Target) -> Function:
    """best(*left, *right, *barred, first, count, shrinkage, sums, collector): offer minus each positive entry.

    An entry with c terms is multiplied by c / (c + shrinkage), and those that `barred` stores are left out. `sums` is
    columns x 2 of zeros, for an entry and its number of terms, and is left so.
    """
    code = new_function(target, [*[Array] * 9, INT, INT, DOUBLE, Array, Array])
    left, right, barred = (_Matrix(code, code.args[start : start + 3]) for start in (0, 3, 6))
    first, count, shrinkage, scratch, header = code.args[9:]
    sums, width, collector = scratch.data(DOUBLE), scratch.shape(0), Collector(header.data(INT))
    nothing, ones = (code.value(number, DOUBLE).splat(2) for number in (0, 1))

    with code.loop(0, count) as query:
        terms = code.variable(0)
        with left.each_in(first + query) as (middle, factor):
            terms.value += right.offsets[middle + 1] - right.offsets[middle]
            with right.each_in(middle) as (column, value):
                sums[2 * column] = sums.load(2 * column, 2) + (factor * value).splat(2).shuffle(ones, [0, 2])
        with barred.each_in(first + query) as (column, _):
            sums[2 * column] = nothing
        least = code.variable(code.value(0, DOUBLE))

        def collect(column: Value) -> None:
            pair = sums.load(2 * column, 2)
            sums[2 * column] = nothing
            total, shared = pair[0], pair[1]
            # Most entries are turned away without a division. Those at 0 fail, since the comparison is strict.
            with code.when(total * shared > least.value * (shared + shrinkage), likely=False):
                collector.take(query, column, -total * (shared / (shared + shrinkage)))
                least.value = (-collector.bounds[query] * _WIDENED).max(0)

        with code.either(terms.value > width) as (is_full, is_sparse):
            with is_full, code.loop(0, width) as column:
                collect(column)
            with is_sparse, left.each_in(first + query) as (middle, _), right.each_in(middle) as (column, _):
                collect(column)
    code.finish()
    return code


@kernel
def largest_terms_kernel(target: Target) -> Function:
    """largest(*left, *right, first, count, wanted, places, sizes, middles): find some entries' largest terms.

    `wanted` is rows x n columns of the product, or -1. `middles`, of that shape, gets the row of `right` that adds most
    to each. `places` has a zero for each column and one before them, and `sizes` has room for n + 1 numbers.
    """
    code = new_function(target, [*[Array] * 6, INT, INT, *[Array] * 4])
    left, right = (_Matrix(code, code.args[start : start + 3]) for start in (0, 3))
    first, count, all_wanted, all_places, all_sizes, all_middles = code.args[6:]
    n, places, sizes = all_wanted.shape(1), all_places.data(INT32) + 1, all_sizes.data(DOUBLE)

    with code.loop(first, first + count) as row:
        wanted, middles = all_wanted.data(INT) + row * n, all_middles.data(INT) + row * n
        # Place 0 stands for every column that is not wanted, and no term is large enough for it.
        sizes[0] = float("inf")
        with code.loop(0, n) as place:
            places[wanted[place]], sizes[place + 1] = (place + 1).to(INT32), 0
        with left.each_in(row) as (middle, factor), right.each_in(middle) as (column, value):
            place = places[column].to(INT)
            with code.when(factor * value > sizes[place], likely=False):
                sizes[place], middles[place - 1] = factor * value, middle
        with code.loop(0, n) as place:
            places[wanted[place]] = 0
    code.finish()
    return code
