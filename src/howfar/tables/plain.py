"""An array in a file, searched as it is: nothing is scaled, filled or left out, and rows are numbered from 0."""

from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from howfar.engine.rows import Rows
from howfar.errors import InputError
from howfar.inputs.arrays import from_array
from howfar.metrics.registry import find
from howfar.storage.atomic import PathLike
from howfar.storage.reading import FileOptions, read_file
from howfar.tables.gower import refuse_gower
from howfar.tables.ids import NumberedLookup
from howfar.tables.opening import open_if_large
from howfar.tables.search import Queries, Search, Side
from howfar.tables.searchable import Searchable
from howfar.tables.sources import are_many_files


class PlainRows(Searchable):
    def __init__(self, rows: Side, metric: Any = "euclidean", **params: Any) -> None:
        refuse_gower(metric)
        self._rows, self._takes_series = rows, find(metric)[0].takes == "series"
        self._check(rows)
        self._search = Search(lambda: rows, len(rows), metric, params)

    def __len__(self) -> int:
        return len(self._rows)

    def _prepare(self, rows: Any, ids: Any) -> tuple[Search, Queries]:
        mine = self._rows
        if ids is not None:
            own = NumberedLookup(len(mine)).positions(ids)
            return self._search, Queries(Rows(_rows_at(mine, own), mine.name, pl.Series(own)), "polars", own)
        if rows is None:
            return self._search, Queries(None, "polars")
        shape = shape_of_a_row(mine)
        queries = read_array(rows, shape)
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
    return np.concatenate([rows.read(0, 0), *(rows.read(at, at + 1) for at in map(int, positions))])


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
