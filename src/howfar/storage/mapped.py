"""Arrays that are mapped from files. Pages that were read count as the process's memory until they are given back."""

import math
import mmap
import os
from collections.abc import Sequence
from contextlib import suppress
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from howfar.errors import InputError
from howfar.storage.stored import HeldPart, Part, Stamp, Stored


def mapping_of(array: NDArray[Any]) -> "np.memmap[Any, Any] | None":
    """Return the map of a file that an array is a view of. A private copy (mode "c") is not the file."""
    while isinstance(array.base, np.ndarray):
        array = array.base
    return array if isinstance(array, np.memmap) and isinstance(array.base, mmap.mmap) and array.mode != "c" else None


def release(array: NDArray[Any]) -> None:
    """Unmap the pages behind a mapped array. The file's cache keeps them, with anything written to them."""
    whole: Any = mapping_of(array)
    if whole is not None and hasattr(mmap, "MADV_DONTNEED"):
        whole.base.madvise(mmap.MADV_DONTNEED)


def reserve(array: NDArray[Any]) -> None:
    """Claim the disk space behind a mapped array. Writing to a page that has none would kill the process."""
    whole = mapping_of(array)
    if whole is None or not hasattr(os, "posix_fallocate") or not _is_still_there(whole):
        return
    try:
        with open(str(whole.filename), "r+b") as file:
            os.posix_fallocate(file.fileno(), whole.offset, whole.nbytes)
    except OSError as error:
        raise InputError(
            f"Cannot write {whole.nbytes / 1e9:,.1f} GB to {whole.filename}: {error.strerror}. Nothing was changed."
        ) from error


def _is_still_there(whole: "np.memmap[Any, Any]") -> bool:
    with suppress(OSError):
        return bool(whole.filename and whole.nbytes) and (
            os.path.getsize(str(whole.filename)) >= whole.offset + whole.nbytes
        )
    return False


class Place(NamedTuple):
    """Where in a file an array lies."""

    stamp: Stamp
    offset: int
    dtype: np.dtype[Any]
    shape: tuple[int, ...]
    strides: tuple[int, ...]

    def mapped(self) -> NDArray[Any]:
        self.stamp.check()
        return np.ndarray(self.shape, self.dtype, np.memmap(self.stamp.path, mode="r"), self.offset, self.strides)


class MappedPart(Part):
    """Rows of an array that the caller has mapped."""

    def __init__(self, array: NDArray[Any]) -> None:
        super().__init__(len(array))
        self._array = array

    def read(self) -> NDArray[Any]:
        return np.asarray(self._array[self.span.start : self.span.stop])

    def release(self) -> None:
        release(self._array)

    def portable(self) -> Part:
        """Another process reads the file itself, unless the path leads elsewhere by now."""
        rows, whole = self.read(), mapping_of(self._array)
        if whole is None or not _is_still_there(whole):
            return HeldPart(rows)
        if whole.mode != "r":
            whole.flush()
        offset = whole.offset + rows.ctypes.data - whole.ctypes.data
        place = Place(Stamp.of(str(whole.filename)), offset, rows.dtype, rows.shape, rows.strides)
        some = slice(None, None, max(len(rows) // 16, 1))
        is_same = place.mapped()[some].tobytes() == rows[some].tobytes()
        self.release()
        return PlacedPart(place) if is_same else HeldPart(rows)


class PlacedPart(Part):
    """Rows that are mapped when they are read, and unmapped when they are dropped."""

    holds_a_file_open = True

    def __init__(self, place: Place) -> None:
        super().__init__(place.shape[0])
        self._place = place

    def read(self) -> NDArray[Any]:
        return self._place.mapped()[self.span.start : self.span.stop]


def open_arrays(paths: Sequence[str], name: str) -> Stored:
    """Open .npy files as one array."""
    first, parts = _load(paths[0]), []
    for path in paths:  # one at a time, since each map holds its file open
        array = _load(path)
        if (array.dtype, array.shape[1:]) != (first.dtype, first.shape[1:]):
            raise InputError(
                f"{path} holds {array.dtype} in the shape {array.shape}, and {paths[0]} holds {first.dtype} in the "
                f"shape {first.shape}. Save all the files with the same dtype and columns."
            )
        parts.append(PlacedPart(Place(Stamp.of(path), array.offset, array.dtype, array.shape, array.strides)))
    copies = 1 if len(parts) == 1 else 2  # joining parts copies them
    return Stored(parts, name, copies * first.itemsize * math.prod(first.shape[1:]), paths=paths)


def stored_array(array: NDArray[Any], name: str) -> Stored:
    file = getattr(mapping_of(array), "filename", None)
    return Stored([MappedPart(array)], name, array[:1].nbytes, paths=[str(file)] if file else [])


def _load(path: str) -> "np.memmap[Any, Any]":
    try:
        array: np.memmap[Any, Any] = np.lib.format.open_memmap(path, "r")
    except (OSError, ValueError, EOFError) as error:
        raise InputError(f"Cannot read {path} ({error}). It must be a whole .npy file of numbers or text.") from None
    if not array.ndim:
        raise InputError(f"{path} holds a single value. Save an array with a row for each item.")
    return array
