"""One side of a tiled job: where its rows are, how a block of them is decoded, and what they are called."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import compress
from typing import Any, ClassVar

import numpy as np
from numpy.typing import NDArray

from howfar.engine.rows import Rows
from howfar.errors import InputError, suggest
from howfar.storage.stored import HeldPart, Stored
from howfar.streaming.opening import open_stored


def _as_it_is(block: Any) -> Any:
    return block


def _labels(frame: Any) -> Any:
    """The levels of a saved pandas index are joined into text, as they are in any file of results."""
    if len(frame.columns) == 1:
        return frame[frame.columns[0]]
    import polars as pl

    return pl.Series(list(map(str, frame.iter_rows())), dtype=pl.String)


@dataclass(frozen=True, eq=False)
class Scan:
    """Rows that stay in their files, or on their cluster, until a call reads them. `howfar.scan` makes one.

    `decode` turns a block into something that the calls accept, and is sent to workers. `ids` is None, every label, or
    a stored column of them, whose blocks go through `decode_ids`. `library` is the kind of frame that results come in.
    `is_one_row` says that it is a flat array of numbers, which cannot be cut.
    """

    is_scan: ClassVar[bool] = True  # how the packages below this one know it

    stored: Stored
    name: str
    decode: Callable[[Any], Any] = _as_it_is
    ids: Any = None
    library: str | None = None
    decode_ids: Callable[[Any], Any] = _labels
    is_one_row: bool = False

    def __len__(self) -> int:
        return len(self.stored)

    def __repr__(self) -> str:
        return f"Scan({len(self):,} rows of {self.name})"

    def read(self, start: int, stop: int) -> Any:
        return self.decode(self.stored.read(start, stop))

    def of_sets(self) -> "Scan":
        """Return the scan that reads a column of lists as sets."""
        return replace(self, decode=partial(_sets, self.decode))

    @classmethod
    def of_rows(cls, rows: Rows) -> "Scan":
        """Rows that are in memory already take no more of it to read."""
        return cls(Stored([HeldPart(rows)], rows.name, 0), rows.name, ids=rows.ids, library=rows.library)

    @property
    def is_in_memory(self) -> bool:
        return isinstance(self.stored.parts[0], HeldPart)


def scan(data: Any, *, columns: str | Sequence[Any] | None = None, id: Any = None) -> Scan:
    """Name stored rows for `pairwise`, `neighbors` or `within`, which read them a block at a time.

    data: .npy or Parquet files (a path, a folder, a pattern or a list of them), or a Dask array or frame.
    columns: those to compare. By default it is a table's one column of vectors if it has one, and else all but the id.
    id: the column that names the rows. By default it is a column called "id" beside a column of vectors, or else the
        index that pandas or Dask saved. False numbers the rows from 0.
    """
    return scan_of(open_stored(data), columns, id)


def scan_of(stored: Stored, columns: str | Sequence[Any] | None = None, id: Any = None) -> Scan:
    head = stored.head()
    if isinstance(head, np.ndarray):
        if columns is not None or id not in (None, False):
            raise InputError(f"{stored.name} is an array, and has no column names. Leave out columns= and id=.")
        return Scan(stored, stored.name, is_one_row=head.ndim == 1 and head.dtype.kind in "biuf")
    names = list(head.columns)
    vectors = [name for name in names if _holds_vectors(head[name])]
    if id is None:
        naming = ["id"] if vectors and "id" in names and "id" not in vectors else stored.levels
    elif id is False or id in (*names, *stored.levels):
        naming = [] if id is False else [id]
    else:
        raise InputError(f"{stored.name} has no column {id!r} to take ids from. {suggest(id, names)}")
    if columns is None:
        columns = vectors or [name for name in names if name not in (*stored.levels, *naming)]
    columns = [columns] if isinstance(columns, str) else list(columns)
    if not columns:
        raise InputError(f"{stored.name} has no columns to compare. Name some with columns=.")
    if len(columns) > 1 and (nested := [name for name in columns if name in vectors]):
        raise InputError(
            f"{stored.name} has whole vectors in {' and '.join(map(repr, nested))}, and a row is one vector. Choose "
            f"it with howfar.scan(..., columns={nested[0]!r})."
        )
    is_vector, library = columns[0] in vectors, "pandas" if hasattr(head, "iloc") else "polars"
    return Scan(
        stored if columns == names else stored.select(columns),
        stored.name,
        _vectors if is_vector else _without_index,
        stored.select(naming) if naming else None,
        None if is_vector and not naming else library,
    )


def _holds_vectors(column: Any) -> bool:
    if hasattr(column, "iloc"):
        first = next(iter(column.dropna()), None)
        return isinstance(first, list | np.ndarray) and _as_array(first).dtype.kind in "biuf"
    dtype = _innermost(column.dtype)
    return dtype != column.dtype and (dtype.is_numeric() or dtype.to_python() is bool)


def _innermost(dtype: Any) -> Any:
    return _innermost(dtype.inner) if hasattr(dtype, "inner") else dtype


def _without_index(frame: Any) -> Any:
    return frame.reset_index(drop=True) if hasattr(frame, "iloc") else frame


def _sets(decode: Callable[[Any], Any], block: Any) -> Any:
    cells = [] if isinstance(block, np.ndarray) or len(block.columns) > 1 else block[block.columns[0]].to_list()
    if cells and all(isinstance(cell, list | np.ndarray | None) for cell in cells):
        return [set() if cell is None else set(cell) for cell in cells]
    return decode(block)


def _vectors(frame: Any) -> Any:
    """Return a column of vectors as an array, or as a list of them where their lengths differ."""
    column = frame[frame.columns[0]]
    return _pandas_vectors(column) if hasattr(column, "iloc") else _polars_vectors(column)


def _pandas_vectors(column: Any) -> Any:
    is_present = column.notna().to_numpy()
    cells = [_as_array(cell if present else []) for cell, present in zip(column, is_present, strict=True)]
    vectors = list(compress(cells, is_present))
    if len({vector.shape for vector in vectors}) != 1:
        return cells
    values = np.array(vectors)
    if is_present.all():
        return values
    with_gaps = np.full((len(cells), *values.shape[1:]), np.nan, values.dtype if values.dtype.kind == "f" else float)
    with_gaps[is_present] = values
    return with_gaps


def _as_array(cell: Any) -> NDArray[Any]:
    """Arrow gives a series of several channels to pandas as an array of arrays."""
    array = np.asarray(cell)
    return np.array(array.tolist()) if array.dtype.hasobject else array


def _polars_vectors(column: Any) -> Any:
    import polars as pl

    inner = _innermost(column.dtype)
    if not hasattr(column.dtype, "shape"):
        lengths = column.list.len()
        if column.dtype.inner.is_nested() or lengths.min() != lengths.max() or not lengths.max():
            dtype = np.float32 if inner == pl.Float32 else np.float64
            return [np.array(cell or [], dtype) for cell in column.to_list()]
        column = column.list.to_array(lengths.max())
    values = column.to_numpy()
    if not inner.is_float() and values.dtype.kind not in "biu":  # a gap has made float32 of small integers
        return column.cast(pl.Array(pl.Float64, column.dtype.shape)).to_numpy()
    return values
