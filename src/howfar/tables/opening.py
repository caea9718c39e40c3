"""Whether a table is read into memory or scanned where it is stored. The scanning is imported only if it is needed."""

import json
import os
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import polars as pl

from howfar.engine.memory import budget, fits_budget
from howfar.inputs.whereabouts import is_dask
from howfar.storage.reading import FileOptions, format_of
from howfar.tables.loading import TableOptions, listed, load_table
from howfar.tables.new_rows import file_options_like, load_new_rows
from howfar.tables.sources import are_many_files, files_of
from howfar.tables.table import Table

if TYPE_CHECKING:
    from howfar.storage.stored import Stored

# What reading, judging and searching a table in memory takes: for each byte of a file, and for each cell besides.
_COPIES = {"text": 6, "npy": 5, "parquet": 3}
_BYTES_FOR_A_CELL = 40
_SHARE_FOR_A_CHUNK, _LARGEST_CHUNK = 1 / 128, 8 << 20


def open_training_rows(data: Any, options: TableOptions) -> Table:
    files = files_of(data)
    options = _with_index(options, _saved_index(files[0])) if files else options
    if (stored := open_if_large(data, options.file)) is None:
        table = load_table(data, options)
    else:
        from howfar.tables.scanned.loading import scan_table

        table = _in_memory_if_it_fits(scan_table(stored, _orders(stored.paths), options), data)
    return replace(table, files=tuple(files))


def _saved_index(path: str) -> list[str]:
    """Return the named columns in which pandas kept a frame's index in a Parquet file."""
    schema = parquet_schema(path)
    note = json.loads(pl.read_parquet_metadata(path).get("pandas", "{}")) if schema else {}
    levels = [level for level in note.get("index_columns", ()) if isinstance(level, str)]
    return [level for level in levels if level in schema and not level.startswith("__")]


def _with_index(options: TableOptions, levels: list[str]) -> TableOptions:
    """An index names the rows and is no measurement, unless the user says what it is."""
    said = {name for given in (options.id, options.target, options.columns, options.kinds) for name in listed(given)}
    if not (levels := [level for level in levels if level not in said]):
        return options
    ignored, kinds = listed(options.ignore), options.kinds.values() if isinstance(options.kinds, Mapping) else ()
    if len(levels) == 1 and options.id is None and "id" not in kinds and levels[0] not in ignored:
        return replace(options, id=levels[0])
    return replace(options, ignore=[*ignored, *levels])


def open_new_rows(data: Any, training: Table, needed: list[str]) -> Table:
    if (stored := open_if_large(data, file_options_like(training))) is None:
        return load_new_rows(data, training, needed)
    from howfar.tables.scanned.loading import scan_new_rows

    return _in_memory_if_it_fits(scan_new_rows(stored, training, needed), data)


def _in_memory_if_it_fits(table: Table, data: Any) -> Table:
    """Parsed columns are much smaller than text. A Dask frame's rows stay with the workers."""
    return table.whole() if fits_budget(table.size) and not is_dask(data) else table


def open_if_large(data: Any, options: FileOptions) -> "Stored | None":
    """Return a Dask collection, or files that do not fit the memory budget, as stored rows."""
    if is_dask(data) or are_many_files(data):
        from howfar.streaming.opening import open_stored

        stored = open_stored(data, "the table")
        row_bytes = stored.row_bytes + stored.read(0, 0).shape[-1] * _BYTES_FOR_A_CELL
        return stored if len(stored) and (is_dask(data) or not fits_budget(len(stored) * row_bytes)) else None
    form, path = _format(data)
    if form not in _COPIES or options.sheet is not None:
        return None
    size = os.path.getsize(path) * _COPIES[form] + (_cells(path) * _BYTES_FOR_A_CELL if form == "parquet" else 0)
    if fits_budget(size):
        return None
    if form == "text":
        from howfar.storage.large_text import open_text

        return open_text(path, str(data), options, int(min(budget() * _SHARE_FOR_A_CHUNK, _LARGEST_CHUNK)))
    if form == "npy":
        from howfar.storage.mapped import open_arrays

        return open_arrays([path], str(data))
    from howfar.storage.parquet import open_parquet

    return open_parquet([path], str(data)) or None


def _format(data: Any) -> tuple[str | None, str]:
    """Whatever is wrong with a file is said by the reader of whole files. A pipe can be read only once."""
    path = os.path.abspath(os.path.expanduser(data)) if isinstance(data, str | os.PathLike) else ""
    if not (path and os.path.isfile(path) and os.access(path, os.R_OK)):
        return None, path
    with open(path, "rb") as file:
        return format_of(file.read(1024)), path


def parquet_schema(data: Any) -> dict[str, pl.DataType]:
    """Return the types of a Parquet file's columns, or none for anything else, or for one that is damaged."""
    form, path = _format(data)
    with suppress(pl.exceptions.PolarsError, pl.exceptions.PanicException):
        return dict(pl.scan_parquet(path, glob=False).collect_schema()) if form == "parquet" else {}
    return {}


def _cells(path: str) -> int:
    width = len(parquet_schema(path))
    return width and width * int(pl.scan_parquet(path, glob=False).select(pl.len()).collect().item())


def _orders(files: Sequence[str]) -> dict[str, pl.DataType]:
    """Return the ordered categories of Parquet files, which their blocks give as plain text."""
    schema = parquet_schema(files[0]) if files else {}
    return {name: dtype for name, dtype in schema.items() if isinstance(dtype, pl.Enum)}
