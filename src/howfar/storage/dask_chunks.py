"""Dask arrays and frames as stored rows. A chunk is computed when its rows are read."""

import hashlib
from collections.abc import Sequence
from contextlib import nullcontext
from typing import Any, NamedTuple, Self

import dask
import numpy as np

from howfar import config
from howfar.errors import InputError, InputTypeError, suggest
from howfar.storage.scheduler import talking_to
from howfar.storage.stored import HEAD_ROWS, HeldPart, Part, Stored

# A chunk, and the array that it is joined into or becomes.
_COPIES = 2
_TEXT_BYTES = 64


class _Outline(NamedTuple):
    """What shows that a chunk gives the same rows, in the same order, each time that it is computed."""

    length: int
    digest: bytes = b""

    @classmethod
    def of(cls, chunk: Any) -> Self:
        if isinstance(chunk, np.ndarray):
            return cls(len(chunk))
        if not hasattr(chunk, "iloc"):
            raise InputTypeError(f"Dask's chunks must be NumPy or pandas, not {type(chunk).__name__}. Convert them.")
        some = chunk.iloc[:: max(len(chunk) // 8, 1)]
        return cls(len(chunk), hashlib.sha256(some.to_csv(index=False).encode()).digest())


class _Chunks:
    """`columns` are those of a frame that are wanted."""

    def __init__(self, delayed: Sequence[Any], outlines: Sequence[_Outline], columns: list[Any] | None = None) -> None:
        self.delayed, self.outlines, self.columns = delayed, outlines, columns
        self._latest: dict[int, Part] = {}

    def __reduce__(self) -> tuple[Any, ...]:
        return _Chunks, (self.delayed, self.outlines, self.columns)

    def task(self, number: int, span: range) -> Any:
        return dask.delayed(_held)(self.delayed[number], _Wanted(self.outlines[number], span, self.columns))

    def computed(self, number: int) -> Part:
        """A chunk that is larger than a block is read several times in a row, so the latest is kept."""
        if (chunk := self._latest.get(number)) is None:
            self._latest = {}
            chunk = _compute(self.task(number, range(self.outlines[number].length)))
            self._latest = {number: chunk}
        return chunk

    def parts(self) -> list[Part]:
        return [ChunkPart(self, number) for number in range(len(self.delayed))]


class _Wanted:
    """Not a tuple or a dataclass, which Dask would take apart."""

    def __init__(self, outline: _Outline, span: range, columns: list[Any] | None) -> None:
        self.outline, self.span, self.columns = outline, span, columns


class ChunkPart(Part):
    def __init__(self, chunks: _Chunks, number: int) -> None:
        super().__init__(chunks.outlines[number].length)
        self._chunks, self._number = chunks, number

    def read(self) -> Any:
        if self.span.start == 0 and len(self) <= HEAD_ROWS:  # cut where it is computed, which may be on a worker
            return _compute(self.delayed()).read()
        return self._chunks.computed(self._number).cut(self.span.start, self.span.stop).read()

    def delayed(self) -> Any:
        """Return the task that gives these rows as a part in memory."""
        return self._chunks.task(self._number, self.span)


def _held(chunk: Any, wanted: _Wanted) -> Part:
    if _Outline.of(chunk) != wanted.outline:
        raise InputError(
            "A chunk of a Dask collection gave other rows when it was computed again, so its rows have no fixed "
            "positions. Call .persist() on the collection, or save it first."
        )
    chunk = chunk if wanted.columns is None else chunk[wanted.columns]
    return HeldPart(chunk).cut(wanted.span.start, wanted.span.stop).portable()


def _compute(delayed: Any) -> Part:
    with talking_to(client := config.current().client):
        part: Part = delayed.compute(scheduler=client)
    return part


class _StoredFrame(Stored):
    """Its blocks are pandas frames. `sizes` has the bytes of a cell in each column."""

    def __init__(self, chunks: _Chunks, sizes: dict[Any, float], name: str, index: Any) -> None:
        super().__init__(chunks.parts(), name, _COPIES * sum(sizes.values()), [] if index is None else [index])
        self._chunks, self._sizes = chunks, sizes

    def select(self, columns: Sequence[Any]) -> "_StoredFrame":
        for column in set(columns) - set(self._sizes):
            raise InputError(f"{self.name} has no column {column!r}. {suggest(column, self._sizes)}")
        chunks = _Chunks(self._chunks.delayed, self._chunks.outlines, list(columns))
        sizes = {column: self._sizes[column] for column in columns}
        return _StoredFrame(chunks, sizes, self.name, self.index if self.index in columns else None)


def open_collection(data: Any, name: str) -> Stored:
    if not (hasattr(data, "map_blocks") or hasattr(data, "map_partitions")) or not getattr(data, "ndim", 0):
        raise InputTypeError(f"{name} must be a Dask array or frame of rows, and is a {type(data).__name__}.")
    client = config.current().client
    with talking_to(client), nullcontext() if client is None else client.as_current():
        return _open_array(data, name) if hasattr(data, "map_blocks") else _open_frame(data, name)


def _open_array(array: Any, name: str) -> Stored:
    if np.isnan(array.shape).any():
        array = array.copy().compute_chunk_sizes()
    if any(count > 1 for count in array.numblocks[1:]):
        array = array.rechunk({0: "auto"} | dict.fromkeys(range(1, array.ndim), -1))
    chunks = _Chunks(list(array.to_delayed().ravel()), [_Outline(int(count)) for count in array.chunks[0]])
    return Stored(chunks.parts(), name, _COPIES * array.nbytes / max(len(array), 1))


def _open_frame(frame: Any, name: str) -> Stored:
    frame, index = frame.to_frame() if frame.ndim == 1 else frame, None
    # An index becomes a column, unless it is unnamed numbers: those usually start again in each partition.
    if frame.index.name not in frame.columns and (frame.index.name or frame.index.dtype.kind not in "iu"):
        frame = frame.reset_index()
        index = frame.columns[0]
    # A shuffle, as in a merge, leaves rows in the order that they arrived, and would be run again for each block.
    if any(word in type(step).__name__ for step in frame.expr.lower_completely().walk() for word in ("Shuffle", "P2P")):
        frame = frame.persist()
    delayed = frame.to_delayed()
    chunks = _Chunks(delayed, dask.compute(*map(dask.delayed(_Outline.of), delayed)))
    sizes = {
        column: dtype.itemsize if dtype.kind in "biufmM" else _TEXT_BYTES for column, dtype in frame.dtypes.items()
    }
    if objects := [column for column, dtype in frame.dtypes.items() if isinstance(dtype, np.dtype) and dtype.hasobject]:
        sample = _StoredFrame(chunks, sizes, name, index).head()  # each cell may be a whole embedding
        sizes |= {c: _TEXT_BYTES + max((np.asarray(cell).nbytes for cell in sample[c]), default=0) for c in objects}
    return _StoredFrame(chunks, sizes, name, index)
