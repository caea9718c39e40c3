"""Keep BLAS to one thread. Its rounding changes with their number, and on small matrices they compete with ours."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from typing import Any

# The limit holds for the whole process, so the first to ask sets it, and the last to finish lifts it.
_limits: list[Any] = []
_changing = threading.Lock()


@cache
def _pools() -> Any:
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController()


@contextmanager
def one_blas_thread() -> Iterator[None]:
    with _changing:
        _limits.append(None if _limits else _pools().limit(limits=1, user_api="blas"))
    try:
        yield
    finally:
        with _changing:
            if (first := _limits.pop()) is not None:
                first.restore_original_limits()
