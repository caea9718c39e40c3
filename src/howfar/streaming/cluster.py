"""Run tasks on a Dask cluster. They are submitted a few at a time, so a job of any size starts at once.

Dask places them, moves what they need, and runs again whatever a lost worker held.
"""

import site
import sys
import sysconfig
import uuid
import warnings
import weakref
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from types import ModuleType
from typing import Any

import cloudpickle
import distributed
from dask.sizeof import sizeof

from howfar import config
from howfar.engine.rows import Rows
from howfar.errors import warn
from howfar.storage.dask_chunks import ChunkPart
from howfar.storage.scheduler import talking_to
from howfar.storage.stored import HeldPart, Stored
from howfar.streaming.blocks import Block
from howfar.streaming.runners import Handle, Runner

# Dask starts to spill at 60% of a worker's limit, and a worker also holds the inputs of its next tasks.
_SHARE_OF_A_WORKER = 1 / 3
_WITHOUT_A_LIMIT = 1 << 30
_POLL_SECONDS, _PATIENCE_SECONDS = 0.25, 10


class ClusterRunner(Runner):
    is_local = False

    def __init__(self, client: Any) -> None:
        super().__init__()
        self._client, settings = client, config.current()
        self._settings = {"threads": 1, "instructions": settings.instructions, "shortcuts": settings.shortcuts}
        self._futures: weakref.WeakSet[Any] = weakref.WeakSet()
        self._running: dict[Any, float] = {}
        self._sent: dict[tuple[Stored, range], list[Handle]] = {}
        self._idle_seconds = 0.0
        with talking_to(self._client):
            workers = client.scheduler_info()["workers"].values()  # a few of them
            self.width = max(sum(client.nthreads().values()), 1)
        limits = [each["memory_limit"] / each["nthreads"] for each in workers if each["memory_limit"]]
        self.budget = settings.memory or int(min(limits) * _SHARE_OF_A_WORKER if limits else _WITHOUT_A_LIMIT)

    def __exit__(self, *_: object) -> None:
        super().__exit__()
        # A traceback would keep the futures, and with them the cluster at work.
        for future in list(self._futures):
            future.release()

    def share(self, value: Any) -> Handle:
        with _own_modules_by_value():
            return self.submit(cloudpickle.loads, cloudpickle.dumps(value))

    def parts(self, stored: Stored, span: range) -> list[Handle]:
        if (stored, span) in self._sent:
            return self._sent[stored, span]
        parts = [part.portable() for part in stored.parts_in(span)]
        if all(isinstance(part, HeldPart) for part in parts):
            # As a task and not scattered, so that the scheduler can make it again when a worker is lost.
            return self._sent.setdefault((stored, span), [self.submit(HeldPart.portable, part) for part in parts])
        return [self._started(self._client.compute, p.delayed()) if isinstance(p, ChunkPart) else p for p in parts]

    def submit(self, function: Callable[..., Any], *arguments: Any, work: float = 0) -> Handle:
        name = f"howfar-{function.__name__.strip('_')}-{uuid.uuid4().hex}"
        options = {"key": name, "priority": 0 if work else 1}  # what is quick goes first, since tiles wait for it
        future = self._started(self._client.submit, _on_worker, self._settings, function, *arguments, **options)
        if work:
            self._running[future] = work
        return future

    def _started(self, start: Callable[..., Any], *arguments: Any, **options: Any) -> Handle:
        with talking_to(self._client), warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Sending large graph")  # rows that are in memory have to be sent
            future = start(*arguments, **options)
        self._futures.add(future)
        return future

    def defer(self, function: Callable[..., Any], *arguments: Any) -> Handle:
        return [_Deferred(function), *arguments]  # Dask finds futures in a list

    def is_done(self, handle: Handle) -> bool:
        if isinstance(handle, list):
            return all(map(self.is_done, handle))
        return not isinstance(handle, distributed.Future) or handle.done()

    def result(self, handle: Handle) -> Any:
        while True:
            with talking_to(self._client):
                if handle.done():
                    return handle.result()
            self._wait([handle])

    def wait_for_room(self) -> None:
        """Each thread has one task to run and one waiting."""
        while len(self._running) >= 2 * self.width:
            self._wait(list(self._running))

    def _wait(self, futures: list[Any]) -> None:
        with talking_to(self._client), self._client.as_current():
            try:
                distributed.wait(futures, _POLL_SECONDS, "FIRST_COMPLETED")
            except TimeoutError:
                self._count_workers()
            for future in [future for future in self._running if future.done()]:
                if future.status not in ("finished", "lost"):
                    future.result()  # which raises what went wrong
                self._done += self._running.pop(future)
        self._progress.show(self._done)

    def _count_workers(self) -> None:
        threads = sum(self._client.nthreads().values())
        self.width = max(threads, 1)
        self._idle_seconds = 0 if threads else self._idle_seconds + _POLL_SECONDS
        if self._idle_seconds == _PATIENCE_SECONDS:
            warn("The Dask cluster has no workers. The job waits until one joins: start one with `dask worker`.")


def _on_worker(settings: dict[str, Any], function: Callable[..., Any], *arguments: Any) -> Any:
    """A worker runs a task on each of its threads, so a task takes one."""
    with config.settings(**settings):
        return function(*map(_resolved, arguments))


class _Deferred:
    def __init__(self, function: Callable[..., Any]) -> None:
        self.function = function


def _resolved(argument: Any) -> Any:
    if type(argument) is not list:
        return argument
    items = list(map(_resolved, argument))
    return items[0].function(*items[1:]) if items and isinstance(items[0], _Deferred) else items


@contextmanager
def _own_modules_by_value() -> Iterator[None]:
    """Workers have the installed packages, but not the user's own files. So functions from those are sent whole."""
    paths = sysconfig.get_paths()
    installed = (paths["stdlib"], paths["platstdlib"], *site.getsitepackages(), site.getusersitepackages())
    known = cloudpickle.list_registry_pickle_by_value()
    own = [module for name, module in list(sys.modules.items()) if name not in known and _is_own(module, installed)]
    for module in own:
        cloudpickle.register_pickle_by_value(module)
    try:
        yield
    finally:
        for module in own:
            with suppress(ValueError):  # a module may be known under two names
                cloudpickle.unregister_pickle_by_value(module)


def _is_own(module: Any, installed: tuple[str, ...]) -> bool:
    if type(module) is not ModuleType or module.__name__ not in sys.modules:
        return False
    file = vars(module).get("__file__") or ""
    is_installed = file.startswith(installed) or "site-packages" in file or module.__name__.split(".")[0] == "howfar"
    return file.endswith(".py") and not is_installed


def _size_of_part(part: HeldPart) -> int:
    rows = part.read()
    return int(sizeof(rows.values if isinstance(rows, Rows) else rows))


def _size_of_block(block: Block) -> int:
    return sum(map(sizeof, block.parts))


# The scheduler moves a task to its data, if it knows how large that is.
sizeof.register(HeldPart, _size_of_part)
sizeof.register(Block, _size_of_block)
