"""One side of a tiled job: where its rows are, how a block of them is decoded, and what they are called."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np

from howfar.engine.rows import Rows
from howfar.errors import InputError, suggest
from howfar.storage.stored import HeldPart, Stored
from howfar.streaming.opening import open_stored


def _as_it_is(block: Any) -> Any:
    return block


def _first_column(frame: Any) -> Any:
    return frame[frame.columns[0]]


@dataclass(frozen=True, eq=False)
class Scan:
    """Rows that stay in their files, or on their cluster, until a call reads them. `howfar.scan` makes one.

    `decode` turns a block into something that the calls accept, and is sent to workers. `ids` is None, every label, or
    a stored column of them, whose blocks go through `decode_ids`. `library` is the kind of frame that results come in.
    """

    is_scan: ClassVar[bool] = True  # how the packages below this one know it

    stored: Stored
    name: str
    decode: Callable[[Any], Any] = _as_it_is
    ids: Any = None
    library: str | None = None
    decode_ids: Callable[[Any], Any] = _first_column

    def __len__(self) -> int:
        return len(self.stored)

    def __repr__(self) -> str:
        return f"Scan({len(self):,} rows of {self.name})"

    def read(self, start: int, stop: int) -> Any:
        return self.decode(self.stored.read(start, stop))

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
    id: the column that names the rows. By default it is the index that pandas or Dask saved, or else a column called
        "id" beside a column of vectors. False numbers the rows from 0.
    """
    return scan_of(open_stored(data), columns, id)


def scan_of(stored: Stored, columns: str | Sequence[Any] | None = None, id: Any = None) -> Scan:
    head = stored.read(0, min(len(stored), 1))
    if isinstance(head, np.ndarray):
        if columns is not None or id not in (None, False):
            raise InputError(f"{stored.name} is an array, and has no column names. Leave out columns= and id=.")
        return Scan(stored, stored.name)
    names = list(head.columns)
    vectors = [name for name in names if _holds_vectors(head[name])]
    if id is None:
        id = stored.index or ("id" if vectors and "id" in names and "id" not in vectors else False)
    if id is not False and id not in names:
        raise InputError(f"{stored.name} has no column {id!r} to take ids from. {suggest(id, names)}")
    if columns is None:
        columns = vectors or [name for name in names if name != stored.index and (id is False or name != id)]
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
        None if id is False else stored.select([id]),
        None if is_vector and id is False else library,
    )


def _holds_vectors(column: Any) -> bool:
    if hasattr(column, "iloc"):
        first = column.iloc[0] if len(column) else None
        return isinstance(first, list | np.ndarray) and np.asarray(first).dtype.kind in "biuf"
    dtype = column.dtype
    while hasattr(dtype, "inner"):
        dtype = dtype.inner
    return dtype != column.dtype and (dtype.is_numeric() or dtype.to_python() is bool)


def _without_index(frame: Any) -> Any:
    return frame.reset_index(drop=True) if hasattr(frame, "iloc") else frame


def _vectors(frame: Any) -> Any:
    """Return a column of vectors as an array, or as a list of them where their lengths differ."""
    column = frame[frame.columns[0]]
    if hasattr(column, "iloc"):
        cells = column.tolist()
        return np.array(cells) if len({np.shape(cell) for cell in cells}) == 1 else cells
    if not hasattr(column.dtype, "shape"):
        lengths = column.list.len()
        if column.dtype.inner.is_nested() or lengths.min() != lengths.max() or not lengths.max():
            return [np.array([] if cell is None else cell.to_list(), float) for cell in column]
        column = column.list.to_array(lengths.max())
    return column.to_numpy()
