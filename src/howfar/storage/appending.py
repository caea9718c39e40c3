"""Write a result that comes in pieces and is never whole in memory. The file appears only when it is complete."""

import io
import math
import os
import tempfile
from collections.abc import Callable, Iterable, Iterator
from functools import reduce
from itertools import chain, islice
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
import polars as pl
from numpy.typing import NDArray

from howfar.storage.atomic import PathLike, replacing
from howfar.storage.writing import as_records, check_format, writable, write_csv, write_file

_JSON_CELLS = 1 << 18


def write_frames(frames: Iterable[pl.DataFrame], path: PathLike) -> None:
    """Write one frame or more as one table."""
    check_format(path)
    suffix = Path(path).suffix.casefold()

    def counted() -> Iterator[pl.DataFrame]:
        count = 0
        for frame in frames:
            count += len(frame)
            check_format(path, (count, frame.width))
            yield writable(frame, suffix)

    rest = counted()
    first = list(islice(rest, 2))
    if len(first) == 1 or suffix == ".xlsx":  # a sheet is small
        write_file(pl.concat([*first, *rest]), path)
    else:
        with replacing(path) as file:
            _APPENDERS[suffix](chain((first.pop(0) for _ in range(2)), rest), file)


def append_csv(frames: Iterable[pl.DataFrame], file: BinaryIO, separator: str = ",") -> None:
    for number, frame in enumerate(frames):
        write_csv(frame, file, separator, has_header=number == 0)


def _append_parquet(frames: Iterator[pl.DataFrame], file: BinaryIO) -> None:
    import pyarrow.parquet

    first = next(frames).to_arrow()
    # Distances do not repeat, so a dictionary of them would only cost time.
    repeating = [name for name in ("id", "rank") if name in first.column_names]
    with pyarrow.parquet.ParquetWriter(file, first.schema, use_dictionary=repeating) as writer:
        writer.write_table(first)
        del first
        for frame in frames:
            writer.write_table(frame.to_arrow())


def _append_lines(frames: Iterator[pl.DataFrame], file: BinaryIO) -> None:
    for frame in _slices(frames):
        file.write(frame.write_ndjson().encode())


def _append_json(frames: Iterator[pl.DataFrame], file: BinaryIO) -> None:
    file.write(b"[")
    for number, frame in enumerate(_slices(frames)):
        file.write(b"," * (number > 0) + frame.write_json().encode()[1:-1])
    file.write(b"]")


def _slices(frames: Iterator[pl.DataFrame]) -> Iterator[pl.DataFrame]:
    """JSON repeats a column's name in every cell, so it is several times the size of its frame."""
    return (rows for frame in frames for rows in frame.iter_slices(max(_JSON_CELLS // frame.width, 1)))


def _append_records(frames: Iterator[pl.DataFrame], file: BinaryIO) -> None:
    first = next(frames)
    pieces = map(as_records, chain([first], frames))
    count = 0
    for number, records in enumerate(_equally_wide(pieces, file) if pl.String in first.dtypes else pieces):
        if not number:
            file.write(_header(dtype := records.dtype, (0,)))
        file.write(records.astype(dtype, copy=False).tobytes())
        count += len(records)
    file.seek(0)
    file.write(_header(dtype, (count,)))  # NumPy pads a header so that the count can grow


def _equally_wide(pieces: Iterator[NDArray[Any]], beside: BinaryIO) -> Iterator[NDArray[Any]]:
    """An array gives all its text the width of the longest, so the pieces wait on disk until that is known."""
    with tempfile.TemporaryFile(dir=Path(beside.name).parent) as spool:
        kinds = []
        for records in pieces:
            spool.write(records.tobytes())
            kinds.append((records.dtype, records.nbytes))
        spool.seek(0)
        widest = reduce(np.promote_types, {dtype for dtype, _ in kinds})
        for dtype, size in kinds:
            yield np.frombuffer(spool.read(size), dtype).astype(widest)


def _header(dtype: np.dtype[Any], shape: tuple[int, ...]) -> bytes:
    header, fields = io.BytesIO(), {"descr": np.lib.format.dtype_to_descr(dtype), "fortran_order": False}
    np.lib.format.write_array_header_1_0(header, {**fields, "shape": shape})
    return header.getvalue()


def write_tiles(
    tiles: Iterable[tuple[tuple[range, range], NDArray[Any]]], shape: tuple[int, int], dtype: Any, path: PathLike
) -> None:
    """Write a matrix as .npy from tiles in any order, each with its rows and columns.

    The file is not mapped, because a full disk would then kill the process.
    """
    header = _header(dtype, shape)
    with replacing(path) as file:
        file.write(header)
        if hasattr(os, "posix_fallocate"):  # a disk that is too small is found before the work
            os.posix_fallocate(file.fileno(), 0, len(header) + math.prod(shape) * dtype.itemsize)
        for (rows, columns), values in tiles:
            runs = values.reshape(1, -1) if len(columns) == shape[1] else values
            for row, run in zip(rows, runs, strict=False):
                file.seek(len(header) + (row * shape[1] + columns.start) * dtype.itemsize)
                file.write(run.data)


_APPENDERS: dict[str, Callable[[Iterator[pl.DataFrame], BinaryIO], None]] = {
    ".csv": append_csv,
    ".tsv": lambda frames, file: append_csv(frames, file, "\t"),
    ".parquet": _append_parquet,
    ".json": _append_json,
    ".jsonl": _append_lines,
    ".npy": _append_records,
}
