"""The reductions that keep every distance: the whole matrix, or its diagonal."""

from collections.abc import Callable, Iterator
from typing import TypeAlias

import numpy as np

from howfar.codegen import tiles
from howfar.codegen.target import target
from howfar.engine import blocks, memory, schedule
from howfar.engine.rows import DOUBLE, SINGLE
from howfar.engine.source import Floats, TileSource

# Changes distances in place, into similarities for one.
Conversion: TypeAlias = Callable[[Floats], None] | None

_WAYS_OUT = (
    "For each row's nearest rows use `neighbors`, and for the pairs within a distance use `within`: neither builds the "
    "matrix. To keep it on disk, pass out='distances.npy'."
)
# What copying a byte to its mirror image costs. A pair that is cheaper than its copy is computed again.
MIRROR_SECONDS = 1.2e-10
# A block is copied while it is still in cache.
_LARGEST_MIRRORED = 384
_SHORTEST_TASK = 1e-4
_PAIRED_CELLS = 1 << 19


def matrix(source: TileSource, out: Floats | None = None, copies: int = 1) -> Floats:
    """Return all distances. `copies` is how many times the caller will need their memory."""
    n, m = source.shape
    if out is None:
        out = new_matrix(source.shape, source.dtype, copies)
    if not (n and m):
        source.check_cells()
        return out
    source.prepare()
    if blocks.seconds(source) < schedule.WORTH_A_THREAD and m <= source.most_columns:
        fill_checked(source, range(n), range(m), out)
        return out

    def work(block: blocks.Block) -> Iterator[float]:
        rows = block.rows
        for columns in blocks.steps(source, block):
            fill_checked(source, rows, columns, out[rows.start : rows.stop, columns.start : columns.stop])
            yield len(rows) * len(columns)

    def work_mirrored(block: blocks.Block) -> Iterator[float]:
        rows, columns = (slice(span.start, span.stop) for span in block)
        fill_checked(source, *block, out[rows, columns])
        if rows != columns:
            _mirror(out[rows, columns], out[columns, rows])
        yield len(block.rows) * len(block.columns)

    if source.pair_seconds > MIRROR_SECONDS * out.itemsize and blocks.is_mirrored(source):
        triangle = blocks.Triangle(source, _LARGEST_MIRRORED)
        schedule.run(triangle, work_mirrored, triangle.pairs, blocks.threads(source))
        return out
    # Against a few references a query is cheap, so a task takes more of them.
    most_rows = max(source.most_rows, int(_SHORTEST_TASK / (m * source.pair_seconds + source.row_seconds)))
    schedule.run(blocks.tasks(source, most_rows), work, n * m, blocks.threads(source))
    return out


def new_matrix(shape: tuple[int, int], dtype: np.dtype[np.floating], copies: int) -> Floats:
    n, m = shape
    if n * m * 8 * copies > memory.ALWAYS_FITS:
        memory.check_fits(n * m * dtype.itemsize * copies, f"A {n:,} x {m:,} matrix", _WAYS_OUT)
    return np.empty(shape, dtype)


def fill_checked(source: TileSource, rows: range, columns: range, out: Floats) -> None:
    """Fill a block, and report any undefined distance in it."""
    if source.fill(rows, columns, out) and source.recipe.undefined == "error":
        row, column = np.argwhere(np.isnan(out))[0]
        source.found_undefined(rows[row], columns[column])


def _mirror(block: Floats, out: Floats) -> None:
    if out.dtype in (SINGLE, DOUBLE) and out.strides[1] == out.itemsize:
        tiles.mirror_kernel(target(), out.dtype)(block, out)
    else:
        out[...] = block.T


def diagonal(source: TileSource) -> Floats:
    """Return the distance from each query to the reference at the same position."""
    count = source.shape[0]
    out = np.empty(count, source.dtype)

    def work(rows: range) -> Iterator[float]:
        part = out[rows.start : rows.stop]
        source.paired(rows, part)
        for row in np.flatnonzero(np.isnan(part))[:1]:
            source.found_undefined(rows[row], rows[row])
        yield len(rows)

    row_seconds = source.pair_seconds + 2 * source.row_seconds
    most = _PAIRED_CELLS // source.queries.cells_per_row
    schedule.run(schedule.split_rows(count, row_seconds, most), work, count, None if source.parallel else 1)
    return out
