"""Cut a call into tiles that fit the budget, and that are enough to keep every worker busy."""

import math
from collections.abc import Iterator
from contextlib import contextmanager
from typing import NamedTuple

from howfar.errors import TooLargeError
from howfar.streaming.blocks import Block
from howfar.streaming.calls import Side, TiledCall
from howfar.streaming.runners import Handle, Runner, open_runner

# Enough that the last task does not leave the other workers idle for long. A long job can afford more of them.
_FEWEST_PER_THREAD, _MOST_PER_THREAD, _LONG_TASK = 4, 16, 30.0
# A shorter task is mostly the scheduler's overhead.
_SHORTEST_TASK = 0.05
# In pairs, roughly: preparing a reference for another strip, and starting a query on another block.
_REFERENCE_COST, _QUERY_COST = 1000, 20_000
# The rest is for the last strip's result, which is still being written.
_USABLE = 0.8


class Sizes(NamedTuple):
    """The most queries in a strip, and the most references in a block."""

    strip: int
    block: int


@contextmanager
def tiling(call: TiledCall) -> Iterator["Tiler"]:
    with open_runner() as runner:
        yield Tiler(call, runner)


class Tiler:
    """Hands a call's job and blocks to a runner."""

    def __init__(self, call: TiledCall, runner: Runner) -> None:
        self.call, self.runner = call, runner
        self.job = runner.share(call.job)
        sides = {id(side): side for side in (call.queries, call.references)}
        self._readings = {key: runner.share(side.reading) for key, side in sides.items()}

    def strip(self, span: range) -> Handle:
        return self._block(self.call.queries, span, False)

    def block(self, span: range, is_reused: bool = False) -> Handle:
        return self._block(self.call.references, span, is_reused)

    def _block(self, side: Side, span: range, is_reused: bool) -> Handle:
        parts = self.runner.parts(side.scan.stored, span)
        make = self.runner.submit if is_reused else self.runner.defer
        return make(Block, self._readings[id(side)], span, parts, is_reused)

    def strips(self, size: float) -> list[range]:
        return self.call.queries.scan.stored.spans(size)

    def blocks(self, size: float) -> list[range]:
        return self.call.references.scan.stored.spans(size)

    def sizes(self, result_bytes: float, share: float = 1.0) -> Sizes:
        """Size the tiles for a result that takes so many bytes for each query, within a share of the budget."""
        n, m = (max(count, 1) for count in self.call.shape)
        room = self.runner.budget * _USABLE * share
        query_bytes, reference_bytes = self.call.queries.row_bytes + result_bytes, self.call.references.row_bytes
        self._check_room(room, query_bytes + reference_bytes)
        for_block = min(m * reference_bytes, room - max(min(n * query_bytes, room / 2), query_bytes))
        strip, block = min((room - for_block) / query_bytes, n), for_block / reference_bytes
        strips, blocks = (math.ceil(count / max(int(size + 1e-6), 1)) for count, size in ((n, strip), (m, block)))
        wanted = self._tasks_wanted()
        cuts = [(max(strips, math.ceil(wanted / more)), more) for more in range(blocks, max(blocks, wanted) + 1)]
        strips, blocks = min(cuts, key=lambda cut: self._cost(*cut))
        return Sizes(math.ceil(n / strips), math.ceil(m / blocks))

    def square_size(self, result_bytes: float, share: float = 1.0) -> int:
        """Size the tiles of a triangle, which have a result for both of their sides."""
        room, row_bytes = self.runner.budget * _USABLE * share, self.call.queries.row_bytes + result_bytes
        self._check_room(room, 2 * row_bytes)
        fewest = math.ceil(math.sqrt(2 * self._tasks_wanted() - 1))
        return min(int(room / 2 / row_bytes), math.ceil(self.call.shape[0] / fewest))

    def _cost(self, strips: int, blocks: int) -> float:
        """Return a cut's work in pairs, with what is done again and the workers that its last round leaves idle."""
        (n, m), width, tiles = self.call.shape, self.runner.width, strips * blocks
        preparations = strips if blocks > 1 else min(strips, width)  # each worker keeps a single block
        work = n * m + preparations * m * _REFERENCE_COST + blocks * n * _QUERY_COST
        return work * math.ceil(tiles / width) / tiles

    def _tasks_wanted(self) -> int:
        if self.runner.is_local:
            return 1
        seconds = math.prod(self.call.shape) * self.call.sample.pair_seconds
        seconds += sum(self.call.shape) * self.call.sample.row_seconds
        each = min(max(int(seconds / self.runner.width / _LONG_TASK), _FEWEST_PER_THREAD), _MOST_PER_THREAD)
        return max(min(each * self.runner.width, int(seconds / _SHORTEST_TASK)), 1)

    def _check_room(self, room: float, needed: float) -> None:
        if needed > room:
            least = needed * self.runner.budget / room
            raise TooLargeError(
                f"One query and its result need {least / 1e6:,.1f} MB, and the memory budget is "
                f"{self.runner.budget / 1e6:,.1f} MB. Raise it with settings(memory=...)."
            )
