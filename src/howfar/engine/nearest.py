"""The reduction that keeps each query's k nearest references."""

import math
import threading
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from typing import TypeAlias

import numpy as np

from howfar.codegen.builder import float_type
from howfar.codegen.lists import LAST, merge_kernel
from howfar.codegen.target import target
from howfar.engine import blocks, collectors, memory, schedule
from howfar.engine.collectors import Best, Integers, Lists
from howfar.engine.source import Floats, TileSource

# Makes the lists for some queries among so many candidates, and takes them back when they are ranked.
Start: TypeAlias = Callable[[range, int], Best]
Deliver: TypeAlias = Callable[[range, Lists], None]

# The lists of one task should stay in cache.
_ENTRIES_IN_A_TASK = 1 << 16
# Mirroring keeps every query's list at once, so it is for the lists that are small beside the work.
_MOST_MIRRORED_BYTES = 1 << 30
_PAIRS_PER_MIRRORED_ENTRY = 64
_WAYS_OUT = "Ask for a smaller k, or write the lists to disk with out='neighbors.parquet'."


def nearest(source: TileSource, k: int, leave_out_own: bool, bounds: Floats | None = None) -> tuple[Floats, Integers]:
    """Return distances and positions, ordered by (distance, position). There must be k candidates.

    `bounds` are the largest distances that the queries want. A list with fewer within its bound ends in LAST.
    """
    n, m = source.shape
    distances, indices = new_lists(n, k, source.dtype)
    if not (n and k):
        source.check_cells()
        return distances, indices
    source = source.for_search(k, None)

    def start(rows: range, candidates: int) -> Best:
        theirs = None if bounds is None else bounds[collectors.positions(rows, source.query_order)]
        return Best(rows, leave_out_own, k, candidates, theirs)

    def deliver(rows: range, lists: Lists) -> None:
        collectors.unpack(lists, collectors.positions(rows, source.query_order) * k, distances, indices)

    lists_are_small = n * k * 32 <= _MOST_MIRRORED_BYTES and k * _PAIRS_PER_MIRRORED_ENTRY <= m
    if lists_are_small and blocks.is_mirrored(source):
        _each_pair_once(source, start, deliver)
    else:
        _strip_by_strip(source, k, start, deliver)
    return distances, indices


def new_lists(n: int, k: int, dtype: np.dtype[np.floating]) -> tuple[Floats, Integers]:
    memory.check_fits(n * k * (dtype.itemsize + 8), f"A list of {k:,} neighbours for each of {n:,} rows", _WAYS_OUT)
    return np.empty((n, k), dtype), np.empty((n, k), np.int64)


def _strip_by_strip(source: TileSource, k: int, start: Start, deliver: Deliver) -> None:
    n, m = source.shape
    partial: dict[range, list[Best]] = defaultdict(list)

    def work(block: blocks.Block) -> Iterator[float]:
        best = start(block.rows, len(block.columns))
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


def _each_pair_once(source: TileSource, start: Start, deliver: Deliver) -> None:
    triangle = blocks.Triangle(source)
    best = {rows: start(rows, source.shape[1]) for rows in triangle.strips}
    blocks.search_triangle(source, triangle, best.__getitem__)

    def finish(rows: range) -> Iterator[float]:
        deliver(rows, best.pop(rows).ranked())
        yield 0

    schedule.run(triangle.strips, finish, threads=blocks.threads(source))


def nearest_both_ways(source: TileSource, k: int, *bounds: Floats | None) -> list[tuple[Floats, Integers]]:
    """Return the queries' nearest references and the references' nearest queries, computing each pair once.

    The source is symmetric and prepared. Each side has its `bounds`, and a list that is not filled ends in LAST.
    """
    threads, sides = blocks.threads(source), []
    step = min(math.sqrt(schedule.STEP_SECONDS / source.pair_seconds), source.most_columns)
    for count, others, theirs in zip(source.shape, source.shape[::-1], bounds, strict=True):
        strips = schedule.cut(range(count), min(step, count / (3 * threads)))
        within = (None if theirs is None else theirs[rows.start : rows.stop] for rows in strips)
        sides.append([Best(rows, False, k, others, each) for rows, each in zip(strips, within, strict=True)])
    in_use = {best: threading.Lock() for side in sides for best in side}

    def work(pair: tuple[Best, Best]) -> Iterator[float]:
        of_rows, of_columns = pair
        with in_use[of_rows], in_use[of_columns]:
            source.scan_both_ways(of_rows.rows, of_columns.rows, of_rows, of_columns)
        if undefined := of_rows.undefined_pair():
            source.found_undefined(*undefined)
        yield len(of_rows.rows) * len(of_columns.rows)

    # Along the diagonals, so that threads seldom want the same lists.
    down, across = sides
    pairs = [(best, across[(i + turn) % len(across)]) for turn in range(len(across)) for i, best in enumerate(down)]
    schedule.run(pairs, work, math.prod(source.shape), threads)
    found = [new_lists(count, k, source.dtype) for count in source.shape]
    for side, lists in zip(sides, found, strict=True):
        for best in side:
            collectors.unpack(best.ranked(), collectors.positions(best.rows, None) * k, *lists)
    return found


def merged(parts: Sequence[tuple[Floats, Integers]], k: int) -> tuple[Floats, Integers]:
    """Return the best k of several sorted lists for the same queries. The position LAST stands for no entry."""
    count, dtype = len(parts[0][0]), parts[0][0].dtype
    merge = merge_kernel(target(), float_type(dtype))
    found = nothing = np.full((count, 1), np.nan, dtype), np.full((count, 1), LAST)
    filled = [part for part in parts if part[1].shape[1]] or [nothing]
    if len(filled) > 1:
        found = filled.pop()
    for part in filled:
        before, found = found, new_lists(count, k, dtype)
        merge(*map(np.ascontiguousarray, (*before, *part)), *found)
    return found
