"""A matrix, or its diagonal, a tile at a time."""

from collections.abc import Iterator
from itertools import product

import numpy as np

from howfar.engine import matrix
from howfar.engine.matrix import Conversion
from howfar.engine.source import Floats
from howfar.streaming.blocks import Block, Job
from howfar.streaming.runners import Handle
from howfar.streaming.tiling import Tiler

# Larger tiles gain nothing, and on a cluster several are on their way at once.
_LARGEST_TILE = 32 << 20
_BYTES_IN_A_COLUMN = 16 << 10
# A tile is computed, and the one before may be in use, as a frame and as text too.
_COPIES = 8


def tiles(tiler: Tiler, convert: Conversion) -> Iterator[tuple[tuple[range, range], Floats]]:
    """Yield each tile's queries and references, and its values. Each block of references is prepared once."""
    sizes, runner = tiler.sizes(0, share=0.5), tiler.runner
    cells = _cells(tiler, _LARGEST_TILE)
    shared = runner.share(convert)
    block_size = min(sizes.block, cells)
    strips = tiler.strips(min(sizes.strip, cells / block_size))

    def submitted() -> Iterator[tuple[tuple[range, range], Handle]]:
        for columns in tiler.blocks(block_size):
            references = tiler.block(columns, is_reused=len(strips) > 1)
            for rows in strips:
                yield (rows, columns), _submit(tiler, rows, columns, references, shared)

    runner.expect(np.prod(tiler.call.shape, dtype=float))
    return runner.in_order(submitted())


def whole_rows(tiler: Tiler, convert: Conversion) -> Iterator[tuple[range, Floats]]:
    """Yield strips of queries with their distances to every reference."""
    m, sizes = tiler.call.shape[1], tiler.sizes(0, share=0.5)
    # A frame has a cost for each column, which only some hundreds of rows repay.
    cells = _cells(tiler, max(_LARGEST_TILE, _BYTES_IN_A_COLUMN * m))
    strips, blocks = tiler.strips(min(sizes.strip, cells / max(m, 1))), tiler.blocks(sizes.block)
    only_block = tiler.block(blocks[0], is_reused=len(strips) > 1) if len(blocks) == 1 else None
    shared = tiler.runner.share(convert)
    submitted = (
        ((rows, columns), _submit(tiler, rows, columns, only_block or tiler.block(columns), shared))
        for rows, columns in product(strips, blocks)
    )
    tiler.runner.expect(np.prod(tiler.call.shape, dtype=float))
    pieces = []
    for (rows, columns), values in tiler.runner.in_order(submitted):
        pieces.append(values)
        if columns.stop == m:
            yield rows, np.hstack(pieces) if len(pieces) > 1 else values
            pieces.clear()


def diagonal(tiler: Tiler) -> Floats:
    """Return the distance from each query to the reference at the same position."""
    runner = tiler.runner

    def submitted() -> Iterator[tuple[range, Handle]]:
        for rows in tiler.blocks(min(tiler.sizes(8))):
            runner.wait_for_room()
            yield rows, runner.submit(_pair_up, tiler.job, tiler.strip(rows), tiler.block(rows), work=len(rows))

    runner.expect(tiler.call.shape[0])
    return np.concatenate([values for _, values in runner.in_order(submitted())])


def _cells(tiler: Tiler, most_bytes: int) -> int:
    return int(min(most_bytes, tiler.runner.budget / 2 / _COPIES) / tiler.call.sample.dtype.itemsize)


def _submit(tiler: Tiler, rows: range, columns: range, references: Handle, convert: Handle) -> Handle:
    tiler.runner.wait_for_room()
    work = len(rows) * len(columns)
    return tiler.runner.submit(_fill, tiler.job, tiler.strip(rows), references, convert, work=work)


def _fill(job: Job, queries: Block, references: Block, convert: Conversion) -> Floats:
    with job.opened(queries, references) as source:
        values = matrix.matrix(source)
    if convert is not None:
        convert(values)
    return values


def _pair_up(job: Job, queries: Block, references: Block) -> Floats:
    with job.opened(queries, references) as source:
        return matrix.diagonal(source)
