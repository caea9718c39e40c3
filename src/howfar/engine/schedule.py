"""Cut work into steps of some milliseconds, and run them on threads.

Kernels release the GIL. The calling thread works too, and between its steps it answers Ctrl-C and draws the progress
bar. Threads live for one call, so there is no pool for a fork to break.
"""

import math
import threading
from collections.abc import Callable, Iterator
from contextvars import copy_context
from typing import Protocol, TypeVar

from howfar import config
from howfar.codegen.tiles import ROW_MULTIPLE
from howfar.engine.progress import Progress

T = TypeVar("T", covariant=True)

# Seconds of work below which starting a thread costs more than it saves.
WORTH_A_THREAD = 3e-4
STEP_SECONDS = 0.02
# Enough that a thread which falls behind does not hold up the rest for long.
TASKS_PER_THREAD = 6


class Tasks(Protocol[T]):
    def __len__(self) -> int: ...
    def __iter__(self) -> Iterator[T]: ...


def threads_for(seconds: float) -> int:
    return 1 if seconds < WORTH_A_THREAD else min(config.thread_count(), int(seconds * 2 / WORTH_A_THREAD))


def cut(span: range, size: float) -> list[range]:
    """Cut a span into even pieces of about `size` at most, each starting on a tile's edge."""
    tiles = -(-len(span) // ROW_MULTIPLE)
    pieces = -(-tiles // max(int(size) // ROW_MULTIPLE, 1))
    edges = [span.start + tiles * i // pieces * ROW_MULTIPLE for i in range(pieces)]
    return [range(start, stop) for start, stop in zip(edges, [*edges[1:], span.stop], strict=False)]


def share(seconds: float) -> float:
    """Return the part of some work that makes one task."""
    threads = threads_for(seconds)
    return 1.0 if threads == 1 else 1 / max(min(threads * TASKS_PER_THREAD, seconds * 4 / WORTH_A_THREAD), threads)


def split_rows(count: int, row_seconds: float, most: int) -> list[range]:
    """Return tasks for work that goes row by row."""
    size = count * share(count * row_seconds) + ROW_MULTIPLE - 1
    return cut(range(count), min(size, STEP_SECONDS / row_seconds, most))


def scattering_stride(count: int) -> int:
    """Return a stride that visits each of `count` blocks once, every visit far from the earlier ones."""
    stride = max(round(count * 0.381966), 1)
    while math.gcd(stride, count) > 1:
        stride += 1
    return stride


def run(tasks: Tasks[T], work: Callable[[T], Iterator[float]], total: float = 0, threads: int | None = None) -> None:
    """Run `work(task)` to its end for every task. After each step it yields how much of `total` the step did."""
    workers = min(threads or config.thread_count(), len(tasks))
    if workers > 1 or config.current().progress:
        _run_together(tasks, work, total, max(workers, 1))
        return
    for task in tasks:  # a small call cannot afford more
        for _ in work(task):
            pass


def _run_together(tasks: Tasks[T], work: Callable[[T], Iterator[float]], total: float, workers: int) -> None:
    waiting = enumerate(tasks)
    failures: dict[int, BaseException] = {}
    done = [0.0] * workers
    taking = threading.Lock()

    def serve(worker: int, after_step: Callable[[], None]) -> None:
        while not failures:
            with taking:
                taken = next(waiting, None)
            if taken is None:
                return
            number, task = taken
            try:
                for amount in work(task):
                    done[worker] += amount
                    after_step()
                    if failures:
                        return
            except Exception as error:
                failures[number] = error

    # Each helper gets a copy of the context, and with it the caller's settings.
    helpers = [
        threading.Thread(target=copy_context().run, args=(serve, i, lambda: None), daemon=True)
        for i in range(1, len(done))
    ]
    progress = Progress(total)
    try:
        for helper in helpers:
            helper.start()
        serve(0, lambda: progress.show(sum(done)))
    except BaseException as interruption:
        failures[-1] = interruption
    # Helpers write to the result, so they must stop before the caller sees it.
    for helper in helpers:
        if helper.is_alive():
            helper.join()
    progress.close()
    if failures:
        raise failures[min(failures)]
