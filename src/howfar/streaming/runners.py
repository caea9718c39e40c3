"""Where tasks run. This one runs each at once, on every thread of this process; cluster.py has the other."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextvars import copy_context
from typing import Any, Self, TypeAlias, TypeVar

from howfar import config
from howfar.engine import memory
from howfar.engine.progress import COMPARING, Progress
from howfar.storage.stored import Part, Stored, read_parts

T = TypeVar("T")
# Stands for a value that a runner has or will have. It may be passed to `submit`, also within a list.
Handle: TypeAlias = Any


class Runner:
    """`budget` is the memory for one task, and `width` is how many run side by side. `total` is the amount of work."""

    is_local, width = True, 1

    def __init__(self) -> None:
        self.budget = memory.budget()
        self._progress, self._done = Progress(0), 0.0
        self._reader = ThreadPoolExecutor(1)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._progress.close()
        self._reader.shutdown(cancel_futures=True)

    def expect(self, total: float, doing: str = COMPARING) -> None:
        """Say how much work the tasks add up to, for the progress bar."""
        self._progress = Progress(total, doing)

    def share(self, value: Any) -> Handle:
        """Hand over something that many tasks need, and that may hold the user's own functions."""
        return value

    def parts(self, stored: Stored, span: range) -> list[Handle]:
        return stored.parts_in(span)

    def submit(self, function: Callable[..., Any], *arguments: Any, work: float = 0) -> Handle:
        with self._progress.share(self._done, work):
            value = function(*arguments)
        self._done += work
        self._progress.show(self._done)
        return value

    def defer(self, function: Callable[..., Any], *arguments: Any) -> Handle:
        """Leave a quick call to each task that is given its handle. As a task of its own, it would wait in line."""
        return function(*arguments)

    def read_ahead(self, block: Handle) -> None:
        """Decode the next block while this one is searched. If that fails, it fails again when the block is used."""
        if self.is_local and config.thread_count() > 1:
            self._reader.submit(copy_context().run, lambda: len(block.rows))

    def is_done(self, handle: Handle) -> bool:
        return True

    def result(self, handle: Handle) -> Any:
        return handle

    def wait_for_room(self) -> None:
        """Return when it is time to submit more work."""

    def in_order(self, submitted: Iterable[tuple[T, Handle]]) -> Iterator[tuple[T, Any]]:
        """Yield results in the order of submission, which runs only a little ahead of them."""
        waiting: deque[tuple[T, Handle]] = deque()
        for each in submitted:
            waiting.append(each)
            del each  # a result is large, and must not outlive its turn
            while waiting and (self.is_done(waiting[0][1]) or len(waiting) > 4 * self.width):
                yield waiting[0][0], self.result(waiting.popleft()[1])
        while waiting:
            yield waiting[0][0], self.result(waiting.popleft()[1])


def open_runner() -> Runner:
    client = config.current().client
    if client is None:
        return Runner()
    from howfar.streaming.cluster import ClusterRunner

    return ClusterRunner(client)


def each_block(stored: Stored, function: Callable[[Any], T], spans: Sequence[range] | None = None) -> Iterator[T]:
    """Yield what a function gives for each block of some rows, in order. On a cluster, workers read and call.

    By default a block takes half of the memory budget.
    """
    return each_block_at(stored, lambda block, _: function(block), spans)


def each_block_at(
    stored: Stored, function: Callable[[Any, range], T], spans: Sequence[range] | None = None
) -> Iterator[T]:
    """Like `each_block`, for a function that also takes the block's place among the rows."""
    with open_runner() as runner:
        shared = runner.share(function)
        spans = stored.spans(runner.budget / 2 / stored.row_bytes) if spans is None else spans
        runner.expect(sum(map(len, spans)), "Reading rows")

        def submitted() -> Iterator[tuple[range, Handle]]:
            for span in spans:
                runner.wait_for_room()
                yield span, runner.submit(_apply, shared, runner.parts(stored, span), span, work=len(span))

        for _, value in runner.in_order(submitted()):
            yield value


def _apply(function: Callable[[Any, range], T], parts: Sequence[Part], span: range) -> T:
    value = function(read_parts(parts), span)
    for part in parts:
        part.release()
    return value
