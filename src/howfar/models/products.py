"""The best few entries in each row of a sparse product: similar users, similar items, and recommendations."""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from howfar.codegen.products import best_products_kernel, largest_terms_kernel
from howfar.codegen.target import target
from howfar.engine import schedule
from howfar.engine.collectors import Best
from howfar.engine.memory import check_fits
from howfar.tables.column import Floats, Positions

_TERM_SECONDS, _ENTRY_SECONDS = 1.5e-9, 3e-8


def best_products(
    left: csr_array, right: csr_array, barred: csr_array, n: int, shrinkage: float = 0
) -> tuple[Floats, Positions]:
    """Return the n largest positive entries in each row of left @ right, and their columns. Ties go to the first.

    An entry with c terms is multiplied by c / (c + shrinkage), and those that `barred` stores are left out. A short
    list is padded with 0 and -1.
    """
    count, width = left.shape[0], right.shape[1]
    check_fits(count * n * 64, f"A list of {n:,} for each of {count:,} rows", "Ask for fewer.")
    entries, columns = np.empty((count, n)), np.empty((count, n), np.int64)
    kernel, arrays = best_products_kernel(target()), [*_arrays(left), *_arrays(right), *_arrays(barred)]

    def work(rows: range) -> None:
        best = Best(rows, False, n, max(width, n))
        kernel(*arrays, rows.start, len(rows), shrinkage, np.zeros((width, 2)), best.fields)
        entries[rows.start : rows.stop], columns[rows.start : rows.stop] = unpacked(best)

    _run(left, right, n, work)
    return entries, columns


def unpacked(best: Best) -> tuple[Floats, Positions]:
    """Return what was collected as minus a positive number, with 0 and -1 in the other places."""
    negated, columns = best.decoded()
    found = negated < 0
    return np.where(found, -negated, 0), np.where(found, columns, -1)


def largest_terms(left: csr_array, right: csr_array, columns: Positions) -> Positions:
    """Return, for some columns in each row of left @ right, the row of `right` that adds the most."""
    columns, middles = np.ascontiguousarray(columns), np.full(columns.shape, -1)
    kernel, arrays = largest_terms_kernel(target()), [*_arrays(left), *_arrays(right)]

    def work(rows: range) -> None:
        scratch = np.zeros(right.shape[1] + 1, np.int32), np.empty(columns.shape[1] + 1)
        kernel(*arrays, rows.start, len(rows), columns, *scratch, middles)

    _run(left, right, columns.shape[1], work)
    return middles


def as_matrix(entries: Floats, columns: Positions, width: int) -> csr_array:
    """Return padded lists as a sparse matrix."""
    found = columns >= 0
    return csr_array((entries[found], columns[found], np.append(0, np.cumsum(found.sum(axis=1)))), (len(found), width))


def _arrays(matrix: csr_array) -> list[NDArray[Any]]:
    parts = ((matrix.indptr, np.int64), (matrix.indices, np.int32), (matrix.data, np.float64))
    return [np.ascontiguousarray(part, dtype) for part, dtype in parts]


def _run(left: csr_array, right: csr_array, n: int, work: Callable[[range], None]) -> None:
    """Cut the rows into steps of equal work. A popular item costs thousands of times what a rare one does."""
    lengths = np.diff(right.indptr).astype(np.float64)
    terms = csr_array((np.ones(left.nnz), left.indices, left.indptr), left.shape) @ lengths
    seconds = np.append(0, np.cumsum(terms * _TERM_SECONDS + n * _ENTRY_SECONDS))
    step = min(schedule.STEP_SECONDS, seconds[-1] * schedule.share(seconds[-1])) or 1
    edges = np.unique([*np.searchsorted(seconds, np.arange(0, seconds[-1], step)), len(terms)]).tolist()

    def one_step(rows: range) -> Iterator[float]:
        work(rows)
        yield seconds[rows.stop] - seconds[rows.start]

    schedule.run(list(map(range, edges, edges[1:])), one_step, seconds[-1], schedule.threads_for(seconds[-1]))
