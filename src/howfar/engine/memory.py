"""Getting memory: whether a result would fit, asked before any work is done, and arrays on a cache line."""

import math
from collections.abc import Callable
from pathlib import Path
from typing import Any

from numpy.typing import DTypeLike, NDArray

from howfar.errors import TooLargeError

# Smaller results are not worth asking the system about.
ALWAYS_FITS = 64 << 20
_CACHE_LINE = 64
_CONTAINER_LIMITS = ("/sys/fs/cgroup/memory.max", "/sys/fs/cgroup/memory/memory.limit_in_bytes")


def available() -> int:
    """Return the bytes that can be had now, within any container's limit."""
    import psutil

    limits = [Path(name).read_text().strip() for name in _CONTAINER_LIMITS if Path(name).exists()]
    used = psutil.Process().memory_info().rss
    return int(min([psutil.virtual_memory().available, *(int(limit) - used for limit in limits if limit.isdigit())]))


def check_fits(size: float, what: str, ways_out: str) -> None:
    if size > ALWAYS_FITS and size > (free := available()):
        raise TooLargeError(
            f"{what} needs {size / 1e9:,.1f} GB of memory, and {free / 1e9:,.1f} GB is free. {ways_out}"
        )


def aligned(allocate: Callable[..., NDArray[Any]], shape: tuple[int, ...], dtype: DTypeLike) -> NDArray[Any]:
    """Return what np.empty or np.zeros would, starting on a cache line."""
    size = math.prod(shape)
    room = allocate(size + _CACHE_LINE, dtype)
    return room[-room.ctypes.data % _CACHE_LINE // room.itemsize :][:size].reshape(shape)
