"""The reduction that keeps each query's k nearest references."""

from collections import defaultdict
from collections.abc import Callable, Iterator

import numpy as np

from howfar.engine import blocks, collectors, memory, schedule
from howfar.engine.collectors import Best, Integers, Lists
from howfar.engine.source import Floats, TileSource

# The lists of one task should stay in cache.
_ENTRIES_IN_A_TASK = 1 << 16
# Mirroring keeps every query's list at once, so it is for the lists that are small beside the work.
_MOST_MIRRORED_BYTES = 1 << 30
_PAIRS_PER_MIRRORED_ENTRY = 64


def nearest(source: TileSource, k: int, leave_out_own: bool) -> tuple[Floats, Integers]:
    """Return distances and positions, ordered by (distance, position). There must be k candidates."""
    n, m = source.shape
    size = n * k * (source.dtype.itemsize + 8)
    memory.check_fits(size, f"A list of {k:,} neighbours for each of {n:,} rows", "Ask for a smaller k or fewer rows.")
    distances, indices = np.empty((n, k), source.dtype), np.empty((n, k), np.int64)
    if not (n and k):
        source.check_cells()
        return distances, indices
    source = source.for_search(k, None)

    def deliver(rows: range, lists: Lists) -> None:
        collectors.unpack(lists, collectors.positions(rows, source.query_order) * k, distances, indices)

    lists_are_small = n * k * 32 <= _MOST_MIRRORED_BYTES and k * _PAIRS_PER_MIRRORED_ENTRY <= m
    search = _each_pair_once if lists_are_small and blocks.is_mirrored(source) else _strip_by_strip
    search(source, k, leave_out_own, deliver)
    return distances, indices


def _strip_by_strip(source: TileSource, k: int, leave_out_own: bool, deliver: Callable[[range, Lists], None]) -> None:
    n, m = source.shape
    partial: dict[range, list[Best]] = defaultdict(list)

    def work(block: blocks.Block) -> Iterator[float]:
        best = Best(block.rows, leave_out_own, k, len(block.columns))
        for columns in blocks.steps(source, block):
            source.search(block.rows, columns, best)
            yield len(block.rows) * len(columns)
        lists = best.ranked()
        if len(block.columns) == m:
            deliver(block.rows, lists)
        else:
            partial[block.rows].append(best)

    tasks = blocks.tasks(source, min(source.most_rows, _ENTRIES_IN_A_TASK // k + 1))
    schedule.run(tasks, work, n * m, blocks.threads(source))
    for rows, parts in partial.items():
        deliver(rows, collectors.merge(parts))


def _each_pair_once(source: TileSource, k: int, leave_out_own: bool, deliver: Callable[[range, Lists], None]) -> None:
    triangle = blocks.Triangle(source)
    best = {rows: Best(rows, leave_out_own, k, source.shape[1]) for rows in triangle.strips}
    blocks.search_triangle(source, triangle, best.__getitem__)

    def finish(rows: range) -> Iterator[float]:
        deliver(rows, best.pop(rows).ranked())
        yield 0

    schedule.run(triangle.strips, finish, threads=blocks.threads(source))
