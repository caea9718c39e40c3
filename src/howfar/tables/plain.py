"""An array in a file, searched as it is: nothing is scaled, filled or left out, and rows are numbered from 0."""

from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from howfar.engine.rows import Rows
from howfar.errors import InputError
from howfar.inputs.arrays import from_array
from howfar.metrics.registry import find
from howfar.once import once
from howfar.storage.atomic import PathLike
from howfar.storage.reading import FileOptions, read_file
from howfar.tables import names
from howfar.tables.gower import refuse_gower
from howfar.tables.ids import Lookup, NumberedLookup
from howfar.tables.opening import open_if_large, parquet_schema
from howfar.tables.search import Queries, Search, Side
from howfar.tables.searchable import Searchable
from howfar.tables.sources import are_many_files, files_of


class PlainRows(Searchable):
    def __init__(self, rows: Side, metric: Any = "euclidean", id: Any = None, **params: Any) -> None:
        """`id` is the column that names the rows in files of vectors."""
        refuse_gower(metric)
        self._id = id
        self._rows, self._takes_series = rows, find(metric)[0].takes == "series"
        self._check(rows)
        self._search = Search(lambda: rows, len(rows), metric, params)

    def __len__(self) -> int:
        return len(self._rows)

    @once
    def _ids(self) -> pl.Series | None:
        if isinstance(self._rows, Rows):
            return None
        from howfar.streaming.ids import all_ids

        return all_ids(self._rows)  # type: ignore[no-any-return]

    def _prepare(self, rows: Any, ids: Any) -> tuple[Search, Queries]:
        mine = self._rows
        if ids is not None:
            own = (NumberedLookup(len(mine)) if self._ids is None else Lookup(self._ids)).positions(ids)
            labels = pl.Series(own) if self._ids is None else self._ids.gather(own)
            return self._search, Queries(Rows(_rows_at(mine, own), mine.name, labels), "polars", own)
        if rows is None:
            return self._search, Queries(None, "polars")
        shape, id = shape_of_a_row(mine), self._id if self._id is False or self._id in _schema(rows) else None
        queries = read_vectors(rows, id) if holds_vectors(rows) else read_array(rows, shape)
        self._check(queries)
        if not self._takes_series and (width := shape_of_a_row(queries)[0]) != shape[0]:
            raise InputError(f"{queries.name} has {width} columns. It needs {shape[0]}, like the rows to search.")
        return self._search, Queries(queries, "polars")

    def _check(self, rows: Side) -> None:
        if not self._takes_series:
            refuse_channels(rows)


def refuse_channels(rows: Side) -> None:
    if len(shape := shape_of_a_row(rows)) == 2:
        raise InputError(
            f"{rows.name} holds series of {shape[0]:,} steps with {shape[1]:,} channels. Compare them with "
            "`neighbors` or `matrix` under a metric for series, such as metric='dtw', or save each as one flat row."
        )


def shape_of_a_row(rows: Side) -> tuple[int, ...]:
    return _rows_at(rows, [0]).shape[1:]


def _rows_at(rows: Side, positions: Any) -> NDArray[Any]:
    if isinstance(rows, Rows):
        return rows.values[positions]  # type: ignore[no-any-return]
    found = [np.array(rows.read(at, at + 1)) for at in map(int, positions)]  # a view would hold its file open
    return np.concatenate(found) if found else np.asarray(rows.read(0, 1))[:0]


def holds_arrays(path: PathLike) -> bool:
    """Return whether a path leads to .npy files."""
    return any(file.casefold().endswith(".npy") for file in files_of(path))


def holds_vectors(path: PathLike) -> bool:
    """Return whether a path leads to Parquet embeddings: one column of vectors, and no measurement beside it."""
    schema = _schema(path)
    numbers = (name for name, dtype in schema.items() if dtype.is_numeric())
    return len(_vectors(schema)) == 1 and all(names.says_id(name) or names.says_row_number(name) for name in numbers)


def read_vectors(path: PathLike, id: Any = None) -> Side:
    from howfar.streaming.scans import scan

    return scan(path, columns=_vectors(_schema(path)), id=id)


def vectors_as_table(path: PathLike, id: Any = None) -> pl.DataFrame:
    """Return a file of vectors with a column for each position, after one called "id" if the rows have names."""
    from howfar.streaming.calls import whole
    from howfar.streaming.ids import all_ids

    scan: Any = read_vectors(path, id)
    values, ids = from_array(whole(scan), scan.name)[0].values, all_ids(scan)
    table = pl.DataFrame(values, list(map(str, range(values.shape[1]))), orient="row")
    return table if ids is None else table.insert_column(0, ids.alias("id"))


def _schema(path: PathLike) -> dict[str, pl.DataType]:
    return next(map(parquet_schema, files_of(path)), {})


def _vectors(schema: dict[str, pl.DataType]) -> list[str]:
    """Lists of whole numbers are more often sets."""
    return [name for name, dtype in schema.items() if isinstance(dtype, pl.List | pl.Array) and dtype.inner.is_float()]


def read_array(path: PathLike, row_shape: tuple[int, ...] | None = None) -> Side:
    """Open .npy files of rows, or of series x steps x channels. Beside rows of a known shape, one may come alone."""
    if (stored := open_if_large(path, FileOptions())) is None and are_many_files(path):
        from howfar.streaming.opening import open_stored

        stored = open_stored(path)
    values = read_file(path, FileOptions()) if stored is None else stored.read(0, min(len(stored), 1))
    if not isinstance(values, np.ndarray):
        raise InputError(f"{path} is a table, and is to be compared with an array. Save both in the same format.")
    if values.ndim not in (1, 2, 3) or values.dtype.kind not in "biuf":
        raise InputError(
            f"{path} holds {values.dtype} values in the shape {values.shape}, and a command reads rows of numbers, or "
            "series x steps x channels. Save text as CSV."
        )
    if not values.size:
        raise InputError(f"{path} holds an empty array, of shape {values.shape}. Give one with rows and columns.")
    if stored is not None:
        from howfar.streaming.scans import Scan

        return Scan(stored, stored.name, _as_rows)
    is_one_row = row_shape not in (None, (1,)) and values.ndim == len(row_shape or ())
    values = values[None] if is_one_row else _as_rows(values)
    values = from_array(values, str(path))[0].values if values.ndim == 2 else values
    return Rows(values, str(path), pl.Series(np.arange(len(values))))


def _as_rows(values: NDArray[Any]) -> NDArray[Any]:
    return values[:, None] if values.ndim == 1 else values
