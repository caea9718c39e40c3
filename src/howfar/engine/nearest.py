"""The reduction that keeps each query's k nearest references."""

from collections import defaultdict
from collections.abc import Iterator

import numpy as np

from howfar.engine import blocks, collectors, memory, schedule
from howfar.engine.collectors import Best, Integers
from howfar.engine.source import Floats, TileSource

# The lists of one task should stay in cache.
_ENTRIES_IN_A_TASK = 1 << 16


def nearest(source: TileSource, k: int, leave_out_own: bool) -> tuple[Floats, Integers]:
    """Return distances and positions, ordered by (distance, position). There must be k candidates."""
    n, m = source.shape
    size = n * k * (source.dtype.itemsize + 8)
    memory.check_fits(size, f"A list of {k:,} neighbours for each of {n:,} rows", "Ask for a smaller k or fewer rows.")
    distances, indices = np.empty((n, k), source.dtype), np.empty((n, k), np.int64)
    if not (n and k):
        source.check_cells()
        return distances, indices
    source.prepare()
    partial: dict[range, list[Integers]] = defaultdict(list)

    def deliver(rows: range, entries: Integers) -> None:
        collectors.unpack(entries, distances[rows.start : rows.stop], indices[rows.start : rows.stop])

    def work(block: blocks.Block) -> Iterator[float]:
        best = Best(block.rows, leave_out_own, k, len(block.columns))
        for columns in blocks.steps(source, block):
            source.search(block.rows, columns, best)
            yield len(block.rows) * len(columns)
        if len(block.columns) == m:
            deliver(block.rows, best.ranked())
        else:
            partial[block.rows].append(best.ranked())

    tasks = blocks.tasks(source, min(source.most_rows, _ENTRIES_IN_A_TASK // k + 1))
    schedule.run(tasks, work, n * m, blocks.threads(source))
    for rows, parts in partial.items():
        deliver(rows, collectors.merge(parts, k))
    return distances, indices
