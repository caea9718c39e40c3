"""How a source's matrix is shared out among threads."""

from collections.abc import Iterator
from typing import NamedTuple

from howfar.codegen.tiles import ROW_MULTIPLE
from howfar.engine import schedule
from howfar.engine.source import TileSource

# Fewer queries than this in a task would read the references too often.
_FEWEST_ROWS = 64


class Block(NamedTuple):
    rows: range
    columns: range


def seconds(source: TileSource) -> float:
    """Return roughly how long the whole matrix takes on one core."""
    n, m = source.shape
    return n * m * source.pair_seconds + (n + m) * source.row_seconds


def threads(source: TileSource) -> int:
    return schedule.threads_for(seconds(source)) if source.parallel else 1


def tasks(source: TileSource, most_rows: int | None = None) -> list[Block]:
    """Share out the queries; where they are too few to keep every thread busy, share out the references too."""
    n, m = source.shape
    part = schedule.share(seconds(source)) if source.parallel else 1.0
    size = min(max(n * part + ROW_MULTIPLE - 1, _FEWEST_ROWS), most_rows or source.most_rows)
    strips = schedule.cut(range(n), size)
    spans = schedule.cut(range(m), m * min(part * 2 * len(strips), 1) + ROW_MULTIPLE - 1)
    if len(strips) * len(spans) < threads(source):
        spans = schedule.cut(range(m), m * part + ROW_MULTIPLE - 1)
    return [Block(rows, columns) for rows in strips for columns in spans]


def steps(source: TileSource, block: Block) -> Iterator[range]:
    """Yield a block's references in spans that each take a moment. They come scattered, in case the rows are sorted."""
    affordable = schedule.STEP_SECONDS / (len(block.rows) * source.pair_seconds + source.row_seconds)
    size = min(affordable, source.most_columns)
    if len(block.columns) <= size:
        yield block.columns
        return
    spans = schedule.cut(block.columns, size)
    stride = schedule.scattering_stride(len(spans))
    for turn in range(len(spans)):
        yield spans[turn * stride % len(spans)]
