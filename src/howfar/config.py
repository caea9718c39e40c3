"""Settings that change how a result is computed. Only a CPU without FMA changes its last bits."""

import numbers
import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any, NamedTuple

from howfar.errors import InputError, InputTypeError, check_choice, suggest

INSTRUCTION_SETS = ("avx512", "avx2", "neon", "generic")
# A smaller budget is surely a number whose unit was left out.
_LEAST_MEMORY = 100_000


class Settings(NamedTuple):
    threads: int | None = None
    progress: bool = False
    instructions: str | None = None
    shortcuts: bool = True
    device: str = "cpu"
    memory: int | None = None
    client: Any = None


_current: ContextVar[Settings] = ContextVar("howfar.settings", default=Settings())  # noqa: B039 (immutable)
current = _current.get


@contextmanager
def settings(**changes: Any) -> Iterator[None]:
    """Change settings inside a `with` block, for this thread or task alone.

    threads: how many to use; None means every core that the process may run on.
    progress: whether long work shows a bar on standard error.
    instructions: "avx512", "avx2", "neon" or "generic"; None means the best that the CPU has.
    shortcuts: whether to skip pairs that cannot be in the answer. False computes every pair, and gives the same bits.
    memory: the most that a job's work may take, in bytes or as in "500MB"; None means half of what is free.
    client: a `distributed.Client`, whose workers then run `pairwise`, `neighbors` and `within`.
    """
    for name in changes.keys() - Settings._fields:
        raise InputTypeError(f"There is no setting {name!r}. {suggest(name, Settings._fields)}")
    changed = current()._replace(**changes)
    if changed.threads is not None and not (isinstance(changed.threads, numbers.Integral) and changed.threads >= 1):
        raise InputError(f"threads={changed.threads!r} is not a count. Give 1 or more, or None for every core.")
    check_choice("instructions", changed.instructions, (*INSTRUCTION_SETS, None))
    check_choice("device", changed.device, ["cpu"])
    if changes.get("memory") is not None:
        changed = changed._replace(memory=_bytes_in(changes["memory"]))
    if changed.client is not None and not hasattr(changed.client, "scheduler_info"):
        raise InputTypeError(
            f"client must be a Dask client, not {type(changed.client).__name__}. Make one from an address or a cluster "
            "with distributed.Client(...)."
        )
    token = _current.set(changed)
    try:
        yield
    finally:
        _current.reset(token)


def _bytes_in(size: object) -> int:
    found = re.fullmatch(r"\s*(\d+\.?\d*(?:e\+?\d+)?)\s*(?:([kmgt])(i?))?b?\s*", str(size).casefold())
    if found is None:
        raise InputError(f"memory={size!r} is not a size. Give bytes, or a number and a unit, as in '500MB' or '8GiB'.")
    number, prefix, is_binary = found.groups()
    count = int(float(number) * (1024 if is_binary else 1000) ** " kmgt".index(prefix or " "))
    if count < _LEAST_MEMORY:
        raise InputError(f"memory={size!r} is {count:,} bytes, too little to work in. Give a size such as '500MB'.")
    return count


def thread_count() -> int:
    """Return the number of threads that work may use now."""
    chosen = current().threads
    if chosen is not None:
        return int(chosen)
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
