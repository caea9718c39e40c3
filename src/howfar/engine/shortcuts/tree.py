"""Packed rows in k-d order, under boxes. codegen/trees.py describes the layout."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from howfar.codegen import trees
from howfar.engine import schedule
from howfar.engine.panels import Panels, new_buffer, padded
from howfar.engine.source import Floats
from howfar.formula import bounds

# A run of rows this long is ordered by one task, in cache.
_RUN = 1 << 15
_SAMPLE = 512
_LEVEL_SECONDS, _COPY_SECONDS = 6e-9, 2e-9


class Ordered(NamedTuple):
    """`rows` are packed, and `order` has each one's original position. Both are padded by repeating the last."""

    rows: Floats
    order: NDArray[np.int32]
    count: int  # type: ignore[assignment]


class Tree(NamedTuple):
    leaves: Ordered
    boxes: Floats
    levels: NDArray[np.int64]
    sensitivity: NDArray[np.float64]


def ordering_seconds(panels: Panels, count: int) -> float:
    return count * (count.bit_length() * _LEVEL_SECONDS + panels.width * _COPY_SECONDS)


def put_in_order(panels: Panels, packed: Floats, count: int, sensitivity: NDArray[np.float64]) -> Ordered:
    cpu, items = panels.compiled.target, np.arange(count)
    split, reorder = trees.split_kernel(cpu, panels.dtype), trees.reorder_kernel(cpu, panels.dtype)
    threads = schedule.threads_for(ordering_seconds(panels, count))

    def split_runs(length: int, down_to: int) -> None:
        def work(start: int) -> Iterator[float]:
            split(packed, sensitivity, items[start : start + length], down_to)
            yield 0

        schedule.run(range(0, count, length), work, threads=threads)

    length = 1 << (count - 1).bit_length()
    while length > min(_RUN, max(count // (4 * threads), 1024)):
        split_runs(length, length // 2)
        length //= 2
    split_runs(length, cpu.tile_rows)  # down to a strip, so that the queries in one are near each other too

    order = np.pad(items.astype(np.int32), (0, padded(count) - count), mode="edge")
    rows = new_buffer(count, panels.width, panels.dtype)

    def copy(part: range) -> Iterator[float]:
        reorder(packed, panels.width, order[part.start : part.stop], rows, part.start)
        yield 0

    schedule.run(schedule.split_rows(len(order), panels.width * _COPY_SECONDS, _RUN), copy)
    return Ordered(rows, order, count)


def build(panels: Panels, bound: bounds.BoxBound, packed: Floats, count: int) -> Tree | None:
    """Return the tree, or None if some row has no place in one because its row work gives NaN."""
    sample = panels.read(packed, np.random.default_rng(0).integers(count, size=_SAMPLE))
    with np.errstate(all="ignore"):
        gaps = np.sort(np.abs(np.diff(sample)))
        # The upper quartile is safe from outliers. Where it is 0, most rows agree, and the largest says what differs.
        typical = gaps[:, _SAMPLE * 3 // 4]
        sensitivity = bounds.sensitivity(panels.program, bound, np.where(typical > 0, typical, gaps[:, -1]))
    leaves = put_in_order(panels, packed, count, sensitivity)

    cpu, width = panels.compiled.target, panels.width
    across = panels.compiled.lanes * cpu.tile_vectors
    counts = [-(-count // across)]
    while counts[-1] > across:
        counts.append(-(-counts[-1] // across))
    starts = np.cumsum([0, *map(padded, counts)]).tolist()
    boxes, box = new_buffer(starts[-1], 2 * width, panels.dtype), trees.box_kernel(cpu, panels.dtype)
    children = (leaves.rows, 0, count, width)
    for start, level_count in zip(starts, counts, strict=False):
        if not box(*children, boxes, start, padded(level_count), width):
            return None
        children = (boxes, start, level_count, 2 * width)
    return Tree(leaves, boxes, np.array(list(zip(starts, counts, strict=False))), sensitivity)
