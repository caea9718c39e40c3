"""From a tiled call to a labelled result, or to a file."""

import math
import os
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeAlias

import numpy as np

from howfar.api import checks
from howfar.engine import matrix, memory, nearest
from howfar.errors import InputTypeError, TooLargeError
from howfar.results import Labels, Matches, Neighbors, labelled_matrix, labelled_vector
from howfar.storage import mapped
from howfar.storage.atomic import check_room, check_writable
from howfar.streaming import matrices
from howfar.streaming.calls import TiledCall
from howfar.streaming.findings import Nearest, Within
from howfar.streaming.ids import Ids, all_ids
from howfar.streaming.searches import search_strips
from howfar.streaming.tiling import Tiler, tiling

if TYPE_CHECKING:
    import polars as pl

# A file's name, or a function that takes the result as Polars frames, one after another.
Out: TypeAlias = "str | os.PathLike[str] | Callable[[Iterator[pl.DataFrame]], Any]"

_LINES_IN_A_FRAME = 1 << 19
_LINE_BYTES = 1024
# What a cell takes in the smallest format, and how many pairs are written before the rest is judged by them.
_LEAST_CELL_BYTES, _PAIRS_TO_JUDGE_BY = 1, 10_000_000
# Few programs can open a wider table, and every piece of one costs time and memory for each column.
_WIDEST_TABLE = 100_000


def neighbors(call: TiledCall, k: int, out: "Out | None") -> Any:
    n, k = call.shape[0], checks.checked_k(k, call.shape, call.job.is_self)
    if out is not None:
        _check_file(out, (n * k, 4))
        with tiling(call) as tiler:
            strips = search_strips(tiler, Nearest(k), is_kept=False)
            flat = ((strip, (d.ravel(), i.ravel(), np.arange(len(strip) + 1) * k)) for strip, (d, i) in strips)
            return _write(_lines(call, flat), out)
    distances, indices = nearest.new_lists(n, k, call.sample.dtype)
    with tiling(call) as tiler:
        for strip, found in search_strips(tiler, Nearest(k), is_kept=True):
            distances[strip.start : strip.stop], indices[strip.start : strip.stop] = found
    return Neighbors(distances, indices, _labels(call, Ids(call.references.scan).at(indices)))


def within(call: TiledCall, radius: float, out: "Out | None") -> Any:
    search = Within(checks.checked_radius(radius, call.recipe))
    if out is not None:
        _check_file(out, (0, 4))
        with tiling(call) as tiler:
            found_by_strip = _while_there_is_room(call, search_strips(tiler, search, is_kept=False), out)
            return _write(_lines(call, found_by_strip), out)
    strips, size = [], 0
    with tiling(call) as tiler:
        for _, found in search_strips(tiler, search, is_kept=True):
            strips.append(found)
            size += found[0].nbytes + found[1].nbytes
            memory.check_fits(size, "Joining the pairs found so far", "Write them to disk with out='pairs.parquet'.")
    distances, indices = (np.concatenate([found[i] for found in strips]) for i in (0, 1))
    offsets = np.cumsum(np.concatenate([[0], *(np.diff(found[2]) for found in strips)]))
    return Matches(distances, indices, offsets, _labels(call, Ids(call.references.scan).at(indices)))


def _while_there_is_room(call: TiledCall, strips: Iterable[tuple[range, Any]], out: Out) -> Iterator[tuple[range, Any]]:
    """Stop a radius that takes in far too much once that is plain, and not when the disk is full."""
    pairs = 0
    for strip, found in strips:
        pairs += len(found[0])
        if pairs > _PAIRS_TO_JUDGE_BY and not callable(out):
            rest = pairs / strip.stop * (call.shape[0] - strip.stop)
            check_room(out, rest * 4 * _LEAST_CELL_BYTES, f"about {rest:,.0f} more pairs", "Use a smaller radius.")
        yield strip, found


def write_found(search: Callable[[], Neighbors | Matches], lines: int, out: Out) -> Any:
    """Write the result of a search that is made in memory, as the tiled ones are written."""
    _check_file(out, (lines, 4))
    found = search()
    found.labels = found.labels._replace(library="polars")
    return _write(iter([found.to_frame()]), out)


def _lines(call: TiledCall, strips: Iterable[tuple[range, tuple[Any, Any, Any]]]) -> Iterator["pl.DataFrame"]:
    """Turn strips' distances, positions and offsets into the frames of `Matches.to_frame`, some lines at a time."""
    queries, references = _ids_for_files(call)
    most = min(_LINES_IN_A_FRAME, memory.budget() // _LINE_BYTES)
    for strip, (distances, indices, offsets) in strips:
        mine, theirs, start = queries.in_span(strip), references.at(indices), 0
        while True:
            stop = min(max(int(np.searchsorted(offsets, offsets[start] + most, "right")) - 1, start + 1), len(strip))
            labels, hits = Labels(mine[start:stop], theirs, 0, "polars"), slice(offsets[start], offsets[stop])
            yield Matches(distances[hits], indices[hits], offsets[start : stop + 1] - hits.start, labels).to_frame()
            if (start := stop) == len(strip):
                break


def pairwise(call: TiledCall, out: Any, convert: matrix.Conversion = None) -> Any:
    shape, dtype = call.shape, call.sample.dtype
    if out is not None and not isinstance(out, np.ndarray):
        return _matrix_to_file(call, out, convert)
    if out is not None:
        checks.check_out(out, shape, dtype, call.held_rows)
    library = None if out is not None else call.queries.scan.library or call.references.scan.library
    values = matrix.new_matrix(shape, dtype, 1 if library in (None, "pandas") else 2) if out is None else out
    with tiling(call) as tiler:
        for (rows, columns), tile in matrices.tiles(tiler, convert):
            values[rows.start : rows.stop, columns.start : columns.stop] = tile
            mapped.release(values)
    return values if library is None else labelled_matrix(values, _labels(call, all_ids(call.references.scan)))


def _matrix_to_file(call: TiledCall, out: Out, convert: matrix.Conversion) -> Any:
    _check_file(out, (call.shape[0], call.shape[1] + 1))
    if callable(out) or Path(out).suffix.casefold() != ".npy":
        if call.shape[1] > _WIDEST_TABLE:
            raise TooLargeError(
                f"The matrix has {call.shape[1]:,} columns, and a table may have {_WIDEST_TABLE:,}. Write it with "
                "out='distances.npy', or use `neighbors` for each row's nearest rows."
            )
        with tiling(call) as tiler:
            return _write(_matrix_lines(tiler, convert), out)
    from howfar.storage.appending import write_tiles

    with tiling(call) as tiler:
        write_tiles(matrices.tiles(tiler, convert), call.shape, call.sample.dtype, out)
    return np.load(Path(out).expanduser(), mmap_mode="r" if math.prod(call.shape) else None)


def _matrix_lines(tiler: Tiler, convert: matrix.Conversion) -> Iterator["pl.DataFrame"]:
    queries, references = _ids_for_files(tiler.call)
    for rows, values in matrices.whole_rows(tiler, convert):
        yield labelled_matrix(values, Labels(queries.in_span(rows), references.all, values.shape[1], "polars"))


def paired(call: TiledCall) -> Any:
    checks.check_paired(call.shape)
    with tiling(call) as tiler:
        values = matrices.diagonal(tiler)
    return labelled_vector(values, _labels(call, all_ids(call.references.scan)))


def _labels(call: TiledCall, reference_ids: Any) -> Labels:
    queries, references = call.queries.scan, call.references.scan
    return Labels(all_ids(queries), reference_ids, len(references), queries.library or references.library or "polars")


def _ids_for_files(call: TiledCall) -> tuple[Ids, Ids]:
    references = Ids(call.references.scan, for_files=True)
    return references if call.job.is_self else Ids(call.queries.scan, for_files=True), references


def _check_file(out: Any, shape: tuple[int, int]) -> None:
    """Refuse, before any work, a file that cannot be written."""
    if callable(out):
        return
    if not isinstance(out, str | os.PathLike):
        raise InputTypeError(f"out must be the name of a file, such as 'result.parquet', not {type(out).__name__}.")
    from howfar.storage.writing import check_format

    check_writable(out)
    check_format(out, shape)
    check_room(out, math.prod(shape) * _LEAST_CELL_BYTES, f"{shape[0]:,} lines")


def _write(frames: Iterator["pl.DataFrame"], out: Out) -> Any:
    if callable(out):
        return out(frames)
    from howfar.storage.appending import write_frames

    write_frames(frames, out)
    return Path(out).expanduser()
