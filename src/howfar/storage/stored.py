"""Rows that stay where they are stored, and are read a block at a time."""

import hashlib
import os
import platform
from abc import ABC, abstractmethod
from bisect import bisect_right
from collections.abc import Sequence
from copy import copy
from itertools import accumulate, pairwise
from typing import Any, NamedTuple, Self

import numpy as np

from howfar.errors import InputError

HEAD_ROWS = 64
_OPEN_AT_ONCE = 16
_STAMPED_BYTES = 1 << 12


class Part(ABC):
    """Consecutive rows of one file or chunk. `span` is which of its rows."""

    # Whether what `read` gives is a map, of which a process may have only so many.
    holds_a_file_open = False

    def __init__(self, count: int) -> None:
        self.span = range(count)

    def __len__(self) -> int:
        return len(self.span)

    def cut(self, start: int, stop: int) -> Self:
        part = copy(self)
        part.span = self.span[start:stop]
        return part

    @abstractmethod
    def read(self) -> Any:
        """Return the rows, as an array or a frame."""

    def release(self) -> None:  # noqa: B027 (optional)
        """Give back the memory that reading took, where dropping the rows does not."""

    def portable(self) -> "Part":
        """Return the part in the form that is sent to another process."""
        return self


class HeldPart(Part):
    """Rows that are in memory, as anything that can be sliced."""

    def __init__(self, rows: Any) -> None:
        super().__init__(len(rows))
        self._rows = rows

    def read(self) -> Any:
        return getattr(self._rows, "iloc", self._rows)[self.span.start : self.span.stop]

    def portable(self) -> "HeldPart":
        return HeldPart(self.read())


class Stored:
    """Parts end to end. `row_bytes` is the memory that reading one row takes.

    `levels` name the columns that the writer of a frame kept its row labels in, which `select` can always give.
    `paths` are the files, if known.
    """

    def __init__(
        self, parts: Sequence[Part], name: str, row_bytes: float, levels: Sequence[Any] = (), paths: Sequence[str] = ()
    ) -> None:
        self.parts, self.name, self.row_bytes = list(parts), name, max(row_bytes, 1)
        self.levels, self.paths = list(levels), paths
        self._starts = list(accumulate(map(len, self.parts), initial=0))

    def __len__(self) -> int:
        return self._starts[-1]

    @property
    def index(self) -> Any:
        """Return the one column of row labels, or None."""
        return self.levels[0] if len(self.levels) == 1 else None

    def parts_in(self, span: range) -> list[Part]:
        """Return the parts that hold some rows, cut to them. No rows give one empty part, for its columns."""
        first = min(bisect_right(self._starts, span.start), len(self.parts)) - 1
        last = min(max(bisect_right(self._starts, span.stop - 1), first + 1), len(self.parts))
        cuts = [
            self.parts[i].cut(max(span.start - self._starts[i], 0), span.stop - self._starts[i])
            for i in range(first, last)
        ]
        return [part for part in cuts if len(part)] or cuts[:1]

    def read(self, start: int, stop: int) -> Any:
        return read_parts(self.parts_in(range(start, stop)))

    def head(self) -> Any:
        """Return the few rows that show what kind of data this is."""
        return self.read(0, min(len(self), HEAD_ROWS))

    def spans(self, most: float) -> list[range]:
        """Cut the rows into spans of at most so many. Small parts are joined, and only a large one is cut.

        No rows give one empty span.
        """
        most, edges = max(int(most), 1), [0]
        for start, stop in pairwise(self._starts):
            if stop - edges[-1] > most and start > edges[-1]:
                edges.append(start)
            if (count := stop - start) > most:
                pieces = -(-count // most)
                edges += [start + count * i // pieces for i in range(1, pieces + 1)]
        edges += [len(self)] * (edges[-1] < len(self) or not len(self))
        return [range(start, stop) for start, stop in pairwise(edges)]

    def select(self, columns: Sequence[Any]) -> "Stored":
        """Return some of a frame's columns, which are then the only ones read."""
        raise InputError(f"{self.name} is an array, and has no column names. Leave the columns out.")


def read_parts(parts: Sequence[Part]) -> Any:
    if len(parts) > _OPEN_AT_ONCE and parts[0].holds_a_file_open:
        return np.concatenate([read_parts(parts[i : i + _OPEN_AT_ONCE]) for i in range(0, len(parts), _OPEN_AT_ONCE)])
    blocks = [part.read() for part in parts]
    if len(blocks) == 1:
        return blocks[0]
    if isinstance(blocks[0], np.ndarray):
        return np.concatenate(blocks)
    import narwhals.stable.v2 as nw

    return nw.concat([nw.from_native(block, eager_only=True) for block in blocks]).to_native()


class Stamp(NamedTuple):
    """What shows that a path leads to the same file later, or on another machine.

    Another machine may have a copy, so the time of the last change counts only on the `machine` that noted it.
    """

    path: str
    size: int
    ends: bytes
    machine: str
    changed_at: int

    @classmethod
    def of(cls, path: str) -> Self:
        with open(path, "rb") as file:
            status, start = os.fstat(file.fileno()), file.read(_STAMPED_BYTES)
            file.seek(max(status.st_size - _STAMPED_BYTES, 0))
            ends = hashlib.sha256(start + file.read()).digest()
        return cls(path, status.st_size, ends, platform.node(), status.st_mtime_ns)

    def check(self) -> None:
        try:
            found = self.of(self.path)
        except OSError as error:
            raise InputError(
                f"Cannot read {self.path}: {error.strerror}. It must stay in place while the job runs, and on a "
                "cluster every worker must find it under that path."
            ) from None
        is_retouched = found.machine == self.machine and found.changed_at != self.changed_at
        if is_retouched or (found.size, found.ends) != (self.size, self.ends):
            raise InputError(
                f"{self.path} has changed since it was opened, or a worker has another file under that path. Run the "
                "job again when all have the same file."
            )
