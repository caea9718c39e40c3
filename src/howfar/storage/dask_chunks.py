"""Dask arrays and frames as stored rows. A chunk is computed when its rows are read."""

from collections.abc import Sequence
from functools import lru_cache
from typing import Any

import numpy as np

from howfar import config
from howfar.errors import InputError, InputTypeError, suggest
from howfar.storage.stored import HeldPart, Part, Stored

# A chunk, and the array that it is joined into or becomes.
_COPIES = 2
_TEXT_BYTES = 64
_FEW_ROWS = 64


def _compute(delayed: Any) -> Any:
    return delayed.compute(scheduler=config.current().client)


class _Chunks:
    def __init__(self, delayed: Sequence[Any]) -> None:
        self.delayed = delayed
        # A chunk that is larger than a block is read several times in a row.
        self.computed = lru_cache(1)(lambda number: _compute(delayed[number]))

    def __reduce__(self) -> tuple[Any, ...]:
        return _Chunks, (self.delayed,)


class ChunkPart(Part):
    def __init__(self, chunks: _Chunks, number: int, count: int) -> None:
        super().__init__(count)
        self._chunks, self._number, self._count = chunks, number, count

    def read(self) -> Any:
        if self.span.start == 0 and len(self) <= _FEW_ROWS:  # cut where it is computed, which may be on a worker
            return _compute(self.delayed()).read()
        return _held(self._chunks.computed(self._number), self._count, self.span).read()

    def delayed(self) -> Any:
        """Return the task that gives these rows as a part in memory."""
        import dask

        return dask.delayed(_held)(self._chunks.delayed[self._number], self._count, self.span)


def _held(chunk: Any, count: int, span: range) -> Part:
    if not isinstance(chunk, np.ndarray) and not hasattr(chunk, "iloc"):
        raise InputTypeError(f"A Dask array's chunks must be NumPy arrays, not {type(chunk).__name__}. Convert them.")
    if len(chunk) != count:
        raise InputError(
            f"A chunk of a Dask collection had {count:,} rows, and now has {len(chunk):,}. It must give the same rows "
            "whenever it is computed: call .persist() on it, or save it first."
        )
    return HeldPart(chunk).cut(span.start, span.stop).portable()


def _parts(delayed: Sequence[Any], counts: Sequence[int]) -> list[Part]:
    chunks = _Chunks(delayed)
    return [ChunkPart(chunks, number, int(count)) for number, count in enumerate(counts)]


def stored_dask_array(array: Any, name: str) -> Stored:
    if not array.ndim:
        raise InputTypeError(f"{name} must be rows of numbers, not a single value.")
    if np.isnan(array.shape).any():
        array = array.copy().compute_chunk_sizes()
    if any(count > 1 for count in array.numblocks[1:]):
        array = array.rechunk({0: "auto"} | dict.fromkeys(range(1, array.ndim), -1))
    parts = _parts(list(array.to_delayed().ravel()), array.chunks[0])
    return Stored(parts, name, _COPIES * array.nbytes / max(len(array), 1))


class StoredDaskFrame(Stored):
    """Its blocks are pandas frames. An index that has a name or holds no integers is a column of them."""

    def __init__(self, frame: Any, name: str, index: str | None, counts: Sequence[int]) -> None:
        self._frame, self._counts = frame, counts
        row_bytes = sum(dtype.itemsize if dtype.kind in "biufmM" else _TEXT_BYTES for dtype in frame.dtypes)
        super().__init__(_parts(frame.to_delayed(), counts), name, _COPIES * row_bytes, index)
        has_objects = any(isinstance(dtype, np.dtype) and dtype.hasobject for dtype in frame.dtypes)
        if has_objects and len(self):  # each may be a whole embedding
            sample = self.read(0, min(len(self), _FEW_ROWS))
            self.row_bytes = _COPIES * sum(np.asarray(cell).nbytes for cell in sample.to_numpy().flat) / len(sample)

    def select(self, columns: Sequence[Any]) -> "StoredDaskFrame":
        for column in set(columns) - set(self._frame.columns):
            raise InputError(f"{self.name} has no column {column!r}. {suggest(column, self._frame.columns)}")
        index = self.index if self.index in columns else None
        return StoredDaskFrame(self._frame[list(columns)], self.name, index, self._counts)


def stored_dask_frame(frame: Any, name: str) -> Stored:
    frame = frame.to_frame() if frame.ndim == 1 else frame
    # The partitions are fixed first: Dask would otherwise join small ones differently for each choice of columns.
    frame = frame.optimize(fuse=False)
    index = None
    # Unnamed numbers usually start again in each partition, and so name no row.
    if frame.index.name not in frame.columns and (frame.index.name or frame.index.dtype.kind not in "iu"):
        labelled = frame.reset_index()
        index, frame = labelled.columns[0], labelled
    return StoredDaskFrame(frame, name, index, frame.map_partitions(len).compute().tolist())
