"""An array in a file, searched as it is: nothing is scaled, filled or left out, and rows are numbered from 0."""

from typing import Any

import numpy as np
import polars as pl

from howfar.engine.rows import Rows
from howfar.errors import InputError
from howfar.inputs.arrays import from_array
from howfar.storage.atomic import PathLike
from howfar.storage.reading import FileOptions, read_file
from howfar.tables.gower import refuse_gower
from howfar.tables.ids import Lookup
from howfar.tables.search import Queries, Search
from howfar.tables.searchable import Searchable


class PlainRows(Searchable):
    def __init__(self, rows: Rows, metric: Any = "euclidean", **params: Any) -> None:
        refuse_gower(metric)
        self._rows = rows
        self._search = Search(lambda: rows, rows.ids, metric, params)

    def __len__(self) -> int:
        return len(self._rows)

    def _prepare(self, rows: Any, ids: Any) -> tuple[Search, Queries]:
        mine = self._rows
        if ids is not None:
            own = Lookup(mine.ids).positions(ids)
            return self._search, Queries(Rows(mine.values[own], mine.name, mine.ids.gather(own)), "polars", own)
        queries = None if rows is None else read_array(rows, mine.values.shape[1])
        return self._search, Queries(queries, "polars")


def read_array(path: PathLike, width: int | None = None) -> Rows:
    """Read a .npy file. `width` is that of the rows it will be compared with; a flat array is then one row."""
    values = read_file(path, FileOptions())
    if not isinstance(values, np.ndarray):
        raise InputError(f"{path} is a table, and is to be compared with an array. Save both in the same format.")
    if values.ndim not in (1, 2) or values.dtype.kind not in "biuf":
        raise InputError(
            f"{path} holds {values.dtype} values in the shape {values.shape}, and a command reads rows of numbers. "
            "Save text as CSV. For series with several channels, call howfar.neighbors from Python."
        )
    rows = from_array(values[:, None] if values.ndim == 1 and width in (None, 1) else values, str(path))[0]
    if not rows.values.size:
        raise InputError(f"{path} holds an empty array, of shape {values.shape}. Give one with rows and columns.")
    if width not in (None, rows.values.shape[1]):
        raise InputError(f"{path} has {rows.values.shape[1]} columns. It needs {width}, like the rows to search.")
    return Rows(rows.values, rows.name, pl.Series(np.arange(len(rows))))
