"""Getting memory: whether a result would fit, asked before any work is done, and arrays on a cache line."""

import math
import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

from numpy.typing import DTypeLike, NDArray

from howfar import config
from howfar.errors import TooLargeError

# Smaller results are not worth asking the system about.
ALWAYS_FITS = 64 << 20
_CACHE_LINE = 64
_GROUPS = Path("/sys/fs/cgroup")
_OWN_GROUPS = Path("/proc/self/cgroup")
# For each version of Linux's control groups: its folder, the limit's file, and the use that cannot be given back.
_GROUP_FILES = {"": ("memory.max", "anon|shmem"), "memory": ("memory.limit_in_bytes", "total_rss|total_shmem")}


def available() -> int:
    """Return the bytes that can be had now, within the limits of any container or batch job."""
    import psutil

    return max(int(min([psutil.virtual_memory().available, *_room_in_groups()])), 0)


def _room_in_groups() -> Iterator[int]:
    """A limit may be on the process's own group or on any above it. In a container, only the top is in view."""
    for line in _OWN_GROUPS.read_text().splitlines() if _OWN_GROUPS.exists() else ():
        _, controller, own = line.split(":", 2)
        if controller in _GROUP_FILES:
            limit_file, held = _GROUP_FILES[controller]
            group = Path(own.lstrip("/"))
            for folder in (_GROUPS / controller / each for each in (group, *group.parents)):
                with suppress(OSError, ValueError):  # no such group, or no limit
                    limit, use = int((folder / limit_file).read_text()), (folder / "memory.stat").read_text()
                    yield limit - sum(map(int, re.findall(rf"^(?:{held}) (\d+)$", use, re.MULTILINE)))


def budget() -> int:
    """Return the bytes that a job's work may take. A result that is returned in memory comes on top."""
    return config.current().memory or available() // 2


def fits_budget(size: float) -> bool:
    return (size <= ALWAYS_FITS and config.current().memory is None) or size <= budget()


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
