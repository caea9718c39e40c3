"""The reduction that keeps each pair of one set of rows once, as SciPy's `pdist` does. The square is never made."""

from collections.abc import Iterator

import numpy as np

from howfar.codegen.condensing import condense_kernel
from howfar.codegen.target import target
from howfar.codegen.tiles import ROW_MULTIPLE
from howfar.engine import blocks, memory, schedule
from howfar.engine.source import Floats, TileSource

# A block of this many rows and columns is still in the cache when it is copied out.
_MOST_ROWS, _MOST_COLUMNS = 2 * ROW_MULTIPLE, 1024


def condensed(source: TileSource, out: Floats | None = None) -> Floats:
    """Return the distances of rows i < j, in that order. The source is float64, and its NaNs are kept."""
    count = source.shape[0]
    pairs = count * (count - 1) // 2
    if out is None:
        ways_out = "For each row's nearest rows use howfar.neighbors, or pass a memory-mapped array as `out=`."
        memory.check_fits(pairs * 8, f"The list of the {pairs:,} pairs of {count:,} rows", ways_out)
        out = np.empty(pairs)
    source.prepare()
    condense = condense_kernel(target())

    if blocks.seconds(source) < schedule.WORTH_A_THREAD and count <= min(_MOST_COLUMNS, source.most_columns):
        # Planning would take as long as the work.
        buffer = np.empty((_MOST_ROWS, count))
        for start in range(0, count, _MOST_ROWS):
            block = buffer[: count - start, start:]
            source.fill(range(start, start + len(block)), range(start, count), block)
            condense(block, start, start, count, out)
        return out

    def work(rows: range) -> Iterator[float]:
        affordable = schedule.STEP_SECONDS / (len(rows) * source.pair_seconds)
        spans = schedule.cut(range(rows.start, count), min(affordable, _MOST_COLUMNS, source.most_columns))
        buffer = np.empty((len(rows), max(map(len, spans))))
        for columns in spans:
            block = buffer[:, : len(columns)]
            source.fill(rows, columns, block)
            condense(block, rows.start, columns.start, count, out)
            yield block.size

    threads = blocks.threads(source)
    strips = schedule.cut(range(count), _MOST_ROWS if threads > 1 else 2 * _MOST_ROWS)
    schedule.run(strips, work, sum(len(rows) * (count - rows.start) for rows in strips), threads)
    return out
