"""The reduction that keeps every pair within a radius."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from typing import NamedTuple

import numpy as np

from howfar.codegen.tiles import ROW_MULTIPLE
from howfar.engine import blocks, collectors, memory, schedule
from howfar.engine.collectors import Integers, Pile
from howfar.engine.source import Floats, TileSource
from howfar.errors import TooLargeError

# A hit is held in a pile, and then in the result.
_BYTES_PER_HIT = 36
_FIRST_CAPACITY = 1 << 16
_SAMPLED_STRIPS = 8
_SORT_SECONDS = 3e-8


class Hits(NamedTuple):
    """Pairs in any order."""

    queries: Integers
    indices: Integers
    distances: Floats


def within(
    source: TileSource, radius: float, leave_out_own: bool, most: int | None = None
) -> tuple[Floats, Integers, Integers]:
    """Return distances, positions and each query's offset into them, ordered by (distance, position).

    More hits than `most`, or than memory holds, are a TooLargeError.
    """
    n, m = source.shape
    radius = rounded_radius(source, radius)
    piles: dict[range, list[Pile]] = {}
    if n and m:
        source = source.for_search(None, radius)
        piles = _collect(source, radius, leave_out_own, most)
    else:
        source.check_cells()
    return _sorted(piles, n, source.query_order, source.dtype)


def in_order(parts: Sequence[Hits], count: int) -> tuple[Floats, Integers, Integers]:
    """Return the hits of `count` queries as `within` does."""
    pile = Pile(range(count), False, np.inf, sum(len(hits.indices) for hits in parts))
    for hits in parts:
        pile.offer_pairs(hits.queries, hits.indices, hits.distances.astype(np.float64))
    return _sorted({pile.rows: [pile]}, count, None, parts[0].distances.dtype)


def _sorted(
    piles: dict[range, list[Pile]], count: int, order: Integers | None, dtype: np.dtype[np.floating]
) -> tuple[Floats, Integers, Integers]:
    counts = np.zeros(count, np.int64)
    for rows, theirs in piles.items():
        counts[collectors.positions(rows, order)] = sum(
            np.bincount(pile.queries, minlength=len(rows)) for pile in theirs
        )
    offsets = np.concatenate([[0], np.cumsum(counts)])
    distances, indices = np.empty(offsets[-1], dtype), np.empty(offsets[-1], np.int64)

    def deliver(rows: range) -> Iterator[float]:
        places = collectors.positions(rows, order)
        collectors.unpack(collectors.gather(piles.pop(rows), counts[places]), offsets[places], distances, indices)
        yield 0

    schedule.run(list(piles), deliver, threads=schedule.threads_for(len(indices) * _SORT_SECONDS))
    return distances, indices, offsets


def rounded_radius(source: TileSource, radius: float) -> float:
    """Round a radius as the distances are, so that a float32 distance finds its row even after being printed."""
    with np.errstate(over="ignore"):
        return float(source.dtype.type(radius))


def _collect(source: TileSource, radius: float, leave_out_own: bool, most: int | None) -> dict[range, list[Pile]]:
    n, m = source.shape
    room = memory.available() // _BYTES_PER_HIT if n * m * _BYTES_PER_HIT > memory.ALWAYS_FITS else n * m
    room = room if most is None else min(room, most)
    if n * m > room and (expected := _estimate(source, radius)) > 1.5 * room:
        raise _too_many(f"about {expected:,.0f}", expected, radius)
    piles: dict[range, list[Pile]] = {}
    kept, capacity = 0, _FIRST_CAPACITY

    def collect(block: blocks.Block, strips: Iterable[range], search: Callable[..., None]) -> float:
        """Search a block into a pile for each of the strips, and again with more room if one overflows."""
        nonlocal kept, capacity
        pairs = len(block.rows) * len(block.columns)
        while True:
            new = [Pile(rows, leave_out_own, radius, min(capacity, pairs)) for rows in strips]
            search(*new)
            found = sum(pile.found for pile in new)
            if kept + found > room:
                raise _too_many(f"over {room:,}", room, radius)
            if all(pile.found <= len(pile.entries) for pile in new):
                break
            capacity = max(capacity, 2 * found)
        kept += found
        for pile in new:
            if pile.found:
                pile.shrink()
                piles.setdefault(pile.rows, []).append(pile)
        return pairs

    def work(block: blocks.Block) -> Iterator[float]:
        for columns in blocks.steps(source, block):
            yield collect(blocks.Block(block.rows, columns), [block.rows], partial(source.search, block.rows, columns))

    def work_mirrored(block: blocks.Block) -> Iterator[float]:
        yield collect(block, block, partial(blocks.search_mirrored, source, block))

    if blocks.is_mirrored(source):
        triangle = blocks.Triangle(source)
        schedule.run(triangle, work_mirrored, triangle.pairs, blocks.threads(source))
    else:
        schedule.run(blocks.tasks(source), work, n * m, blocks.threads(source))
    return piles


def _estimate(source: TileSource, radius: float) -> float:
    """Return the number of hits that a few evenly spaced strips of queries suggest."""
    n, m = source.shape
    strips = -(-n // ROW_MULTIPLE)
    count = min(_SAMPLED_STRIPS, strips // _SAMPLED_STRIPS)
    found = []

    def work(strip: int) -> Iterator[float]:
        start = (2 * strip + 1) * strips // (2 * count) * ROW_MULTIPLE
        pile = Pile(range(start, min(start + ROW_MULTIPLE, n)), False, radius, 0)
        for columns in blocks.steps(source, blocks.Block(pile.rows, range(m))):
            source.search(pile.rows, columns, pile)
            yield 0
        found.append(pile.found / len(pile.rows))

    schedule.run(range(count), work, threads=blocks.threads(source))
    return n * sum(found) / max(count, 1)


def _too_many(how_many: str, hits: float, radius: float) -> TooLargeError:
    return TooLargeError(
        f"A radius of {radius:g} takes in {how_many} pairs, which need {hits * _BYTES_PER_HIT / 1e9:,.1f} GB of memory "
        "or more, and that much is not free. Use a smaller radius or `neighbors`, or write the pairs to disk with "
        "out='pairs.parquet'."
    )
