"""How a source's matrix is shared out among threads."""

import math
import threading
from collections.abc import Callable, Iterator
from typing import NamedTuple

from howfar import config
from howfar.codegen.tiles import ROW_MULTIPLE
from howfar.engine import schedule
from howfar.engine.collectors import Collector
from howfar.engine.source import TileSource

# Fewer queries than this in a task would read the references too often.
_FEWEST_ROWS = 64
# Less work than this, in seconds, does not repay the kernels and the bookkeeping of mirroring.
WORTH_MIRRORING = 2e-3
_FEWEST_STRIPS = 12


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
    most_rows, work = most_rows or source.most_rows, seconds(source)
    if work < schedule.WORTH_A_THREAD and 0 < n <= most_rows:
        return [Block(range(n), range(m))]
    part = schedule.share(work) if source.parallel else 1.0
    size = min(max(n * part + ROW_MULTIPLE - 1, _FEWEST_ROWS), most_rows)
    if not source.splits_references:
        size = min(size, schedule.STEP_SECONDS / (m * source.pair_seconds))
        return [Block(rows, range(m)) for rows in schedule.cut(range(n), size)]
    strips = schedule.cut(range(n), size)
    # A search starts afresh in each span, so there are only as many as give every thread the same number of tasks.
    count = threads(source)
    pieces = 1 if len(strips) >= 3 * count else count // math.gcd(count, len(strips))
    spans = schedule.cut(range(m), m / pieces + ROW_MULTIPLE)
    return [Block(rows, columns) for rows in strips for columns in spans]


def steps(source: TileSource, block: Block) -> Iterator[range]:
    """Yield a block's references in spans that each take a moment. They come scattered, in case the rows are sorted."""
    affordable = schedule.STEP_SECONDS / (len(block.rows) * source.pair_seconds + source.row_seconds)
    size = min(affordable, source.most_columns)
    if len(block.columns) <= size or not source.splits_references:
        yield block.columns
        return
    spans = schedule.cut(block.columns, size)
    stride = schedule.scattering_stride(len(spans))
    for turn in range(len(spans)):
        yield spans[turn * stride % len(spans)]


def is_mirrored(source: TileSource) -> bool:
    """Return whether to compute each pair once, for both of its rows."""
    is_self = source.queries is source.references
    return is_self and seconds(source) >= WORTH_MIRRORING and config.current().shortcuts and source.symmetric


def share_computed(source: TileSource) -> float:
    """Return the time that brute force takes, as a share of computing every pair."""
    return 0.55 if is_mirrored(source) else 1


class Triangle:
    """The blocks of a symmetric matrix on and above its diagonal, as tasks.

    The diagonal comes first, which gives sorted rows tight bounds at once. The rest come in the rounds of a tournament:
    no strip is in two blocks of one round, so threads seldom want the same rows. A round is made only when it is due.
    """

    def __init__(self, source: TileSource, largest: float = math.inf) -> None:
        n = source.shape[0]
        step = math.sqrt(schedule.STEP_SECONDS / source.pair_seconds)
        fewest = max(_FEWEST_STRIPS, 6 * threads(source))
        self.strips = schedule.cut(range(n), min(n / fewest + ROW_MULTIPLE - 1, step, source.most_columns, largest))
        self.pairs = (n * n + sum(len(strip) ** 2 for strip in self.strips)) / 2

    def __len__(self) -> int:
        return len(self.strips) * (len(self.strips) + 1) // 2

    def __iter__(self) -> Iterator[Block]:
        strips, count = self.strips, len(self.strips)
        yield from (Block(strip, strip) for strip in strips)
        stride = schedule.scattering_stride(count)
        for turn in range(count):
            for i in range(count):
                if i < (j := (turn * stride - i) % count):
                    yield Block(strips[i], strips[j])


def search_mirrored(source: TileSource, block: Block, of_rows: Collector, of_columns: Collector) -> None:
    """Search a block of a Triangle for its rows and, unless it is on the diagonal, for its columns."""
    if block.rows == block.columns:
        source.search(*block, of_rows)
        return
    source.scan_both_ways(*block, of_rows, of_columns)
    if pair := of_rows.undefined_pair():
        source.found_undefined(*pair)


def search_triangle(source: TileSource, triangle: Triangle, collector_of: Callable[[range], Collector]) -> None:
    """Search every block, where each strip has one collector throughout, which one thread at a time may use."""
    in_use = {rows: threading.RLock() for rows in triangle.strips}

    def work(block: Block) -> Iterator[float]:
        rows, columns = block
        with in_use[rows], in_use[columns]:  # always the earlier strip first, so no two threads wait for each other
            search_mirrored(source, block, collector_of(rows), collector_of(columns))
        yield len(rows) * len(columns)

    schedule.run(triangle, work, triangle.pairs, threads(source))
