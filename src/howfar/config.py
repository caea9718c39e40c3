"""Settings that change how a result is computed. Only a CPU without FMA changes its last bits."""

import numbers
import os
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any, NamedTuple

from howfar.errors import InputError, InputTypeError, check_choice, suggest

INSTRUCTION_SETS = ("avx512", "avx2", "neon", "generic")


class Settings(NamedTuple):
    threads: int | None = None
    progress: bool = False
    instructions: str | None = None
    shortcuts: bool = True
    device: str = "cpu"
    client: None = None


_current: ContextVar[Settings] = ContextVar("howfar.settings", default=Settings())  # noqa: B039 (immutable)
current = _current.get


@contextmanager
def settings(**changes: Any) -> Iterator[None]:
    """Change settings inside a `with` block, for this thread or task alone.

    threads: how many to use; None means every core that the process may run on.
    progress: whether long work shows a bar on standard error.
    instructions: "avx512", "avx2", "neon" or "generic"; None means the best that the CPU has.
    shortcuts: whether to skip pairs that cannot be in the answer. False computes every pair, and gives the same bits.
    """
    for name in changes.keys() - Settings._fields:
        raise InputTypeError(f"There is no setting {name!r}. {suggest(name, Settings._fields)}")
    changed = current()._replace(**changes)
    if changed.threads is not None and not (isinstance(changed.threads, numbers.Integral) and changed.threads >= 1):
        raise InputError(f"threads={changed.threads!r} is not a count. Give 1 or more, or None for every core.")
    check_choice("instructions", changed.instructions, (*INSTRUCTION_SETS, None))
    check_choice("device", changed.device, ["cpu"])
    if changed.client is not None:
        raise InputError("This version of howfar runs on one machine. Leave client=None.")
    token = _current.set(changed)
    try:
        yield
    finally:
        _current.reset(token)


def thread_count() -> int:
    """Return the number of threads that work may use now."""
    chosen = current().threads
    if chosen is not None:
        return int(chosen)
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
