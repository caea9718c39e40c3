"""Whatever a caller gives as a table, as a Polars frame of unjudged cells."""

import glob
import os
import sys
from collections import Counter
from collections.abc import Mapping, Sequence
from datetime import timedelta
from typing import Any, NamedTuple

import numpy as np
import polars as pl
from numpy.typing import NDArray

from howfar.engine.memory import check_fits
from howfar.errors import InputError, InputTypeError
from howfar.inputs.whereabouts import FORMATS, is_dask
from howfar.storage.layout import RawTable, unique_names
from howfar.storage.reading import FileOptions, read_file
from howfar.tables.ids import as_ids

_FEW_COLUMNS = 4


class Source(NamedTuple):
    """`library` is the kind of frame that was given, if it was one. `row_labels` is a pandas frame's index."""

    table: RawTable
    library: str | None = None
    row_labels: pl.Series | None = None

    def ids(self, column: str | None) -> pl.Series:
        """Return the ids in a column, or without one the row labels or else the positions."""
        table = self.table
        if column is not None:
            return as_ids(table.frame.get_column(column))
        if self.row_labels is not None:
            return self.row_labels
        return pl.Series(np.arange(len(table.frame)) if table.positions is None else table.positions)


def open_table(data: Any, name: str, options: FileOptions, flat_is_row: bool = False) -> Source:
    if is_dask(data):
        return open_table(data.compute(), name, options)
    if are_many_files(data):
        from howfar.streaming.opening import open_stored

        stored = open_stored(data)
        check_fits(len(stored) * stored.row_bytes, f"Reading {stored.name}", "Give some of its files at a time.")
        return Source(open_table(stored.read(0, len(stored)), stored.name, options).table)
    if isinstance(data, str | os.PathLike):
        name, data = str(data), read_file(data, options)
        if isinstance(data, RawTable):
            data.frame = _flatten(data.frame)
            return Source(data)
    pandas = sys.modules.get("pandas")
    if pandas and isinstance(data, pandas.Series):
        data = data.to_frame().T.infer_objects() if flat_is_row else data.to_frame()
    if pandas and isinstance(data, pandas.DataFrame):
        frame = _from_pandas_frame(data, name)
        # Columns picked from a larger frame, such as [20, 10], can be a range too, and those numbers are names.
        has_header = not data.columns.equals(pandas.RangeIndex(data.shape[1]))
        return Source(RawTable(frame, name, has_header=has_header), "pandas", _from_index(data.index))
    if isinstance(data, pl.LazyFrame | pl.DataFrame | pl.Series):
        frame = data.collect() if isinstance(data, pl.LazyFrame) else pl.DataFrame(data)
        return Source(RawTable(_frame(frame.get_columns(), frame.columns, name), name), "polars")
    if type(data).__module__.startswith("pyarrow") and hasattr(data, "column_names"):
        return Source(RawTable(_frame(list(map(_from_arrow, data.columns)), data.column_names, name), name), "pyarrow")
    if hasattr(data, "__arrow_c_stream__"):
        return open_table(pl.DataFrame(data), name, options)
    return Source(_from_python(data, name, flat_is_row))


def are_many_files(data: Any) -> bool:
    """Return whether something is a folder, a pattern such as parts/*.parquet, or a list of paths."""
    if isinstance(data, list | tuple):
        return bool(data) and all(isinstance(each, os.PathLike) or _is_stored_file(each) for each in data)
    if not isinstance(data, str | os.PathLike):
        return False
    path = os.path.expanduser(data)
    return os.path.isdir(path) or (glob.has_magic(path) and not os.path.exists(path))


def files_of(data: Any) -> list[str]:
    """Return the files that some rows are read from, which no result may be written over."""
    if are_many_files(data):
        from howfar.streaming.opening import open_stored

        return list(open_stored(data).paths)
    return [os.path.abspath(os.path.expanduser(data))] if isinstance(data, str | os.PathLike) else []


def _is_stored_file(text: Any) -> bool:
    return isinstance(text, str) and text.casefold().endswith(FORMATS) and os.path.isfile(os.path.expanduser(text))


def _from_python(data: Any, name: str, flat_is_row: bool) -> RawTable:
    if isinstance(data, Sequence) and data and all(isinstance(row, Mapping) for row in data):
        data = {key: [row.get(key) for row in data] for key in dict.fromkeys(key for row in data for key in row)}
    elif isinstance(data, np.ndarray) and data.dtype.names:
        data = {key: data[key] for key in data.dtype.names}
    if isinstance(data, Mapping):
        is_one_row = any(isinstance(value, str) or not hasattr(value, "__len__") for value in data.values())
        return RawTable(_frame([_series([each] if is_one_row else each) for each in data.values()], data, name), name)
    values = data if isinstance(data, np.ndarray) else np.array(data, dtype=object)
    if values.ndim not in (1, 2):
        given = f"an array of shape {values.shape}" if values.ndim else type(data).__name__
        raise InputTypeError(f"{name} must be a path, a frame or rows of values, not {given}.")
    if values.ndim == 1:
        if values.dtype.hasobject and any(isinstance(row, list | tuple | np.ndarray) for row in values):
            raise InputError(f"The rows of {name} have different lengths. Give each the same number of columns.")
        values = values[None] if flat_is_row else values[:, None]
    if type(values) is np.ndarray and values.dtype.kind in "iuf" and values.shape[1]:
        return RawTable(_of_numbers(values, list(map(str, range(values.shape[1])))), name, has_header=False)
    return RawTable(_frame(list(map(_series, values.T)), range(values.shape[1]), name), name, has_header=False)


def _frame(columns: list[pl.Series], labels: Any, name: str) -> pl.DataFrame:
    if len({len(cells) for cells in columns}) > 1:
        raise InputError(f"The columns of {name} have different lengths. Give each the same number of rows.")
    return _flatten(pl.DataFrame(dict(zip(unique_names(labels), columns, strict=True))))


def _of_numbers(values: NDArray[Any], labels: list[str]) -> pl.DataFrame:
    """Return a copy, made in one step. NaN is a gap wherever null is."""
    dtype = np.float64 if values.dtype.kind == "f" else values.dtype.newbyteorder("=")
    return pl.DataFrame(np.array(values, dtype, order="F"), labels, orient="row")


def _flatten(frame: pl.DataFrame) -> pl.DataFrame:
    """Give each field of nested records a column of its own, and each column a usable name."""
    if pl.Struct not in set(map(type, frame.dtypes)) and all(frame.columns):
        return frame
    columns = []
    for cells in frame:
        fields = cells.struct.unnest() if cells.dtype == pl.Struct else None
        columns += [cells] if fields is None else [each.alias(f"{cells.name}.{each.name}") for each in fields]
    return _frame(columns, [cells.name for cells in columns], "")


def _series(values: Any) -> pl.Series:
    """Return a column of NumPy or Python values. If their types are mixed it is text, as it would be in a file."""
    if isinstance(values, pl.Series):
        return values
    if type(values).__module__.startswith("pandas"):
        return _from_pandas(sys.modules["pandas"].Series(values))
    if isinstance(values, np.ndarray) and not values.dtype.hasobject:
        return _from_numpy(values)
    cells = [None if _is_absent(cell) else cell.item() if isinstance(cell, np.number) else cell for cell in values]
    types = {type(cell) for cell in cells if cell is not None}
    if types and types <= {list, tuple, set, frozenset, np.ndarray}:
        return pl.Series([None if cell is None else sorted(map(str, cell)) for cell in cells], dtype=pl.List(pl.String))
    if types and all(issubclass(each, timedelta) for each in types):
        return pl.Series(cells, dtype=pl.Duration)
    if types == {int, float}:
        return pl.Series(cells, dtype=pl.Float64, strict=False)
    if len(types) <= 1 and types <= {str, int, float, bool}:
        return pl.Series(cells, strict=False)
    return pl.Series([None if cell is None else str(cell) for cell in cells], dtype=pl.String)


def _is_absent(cell: Any) -> bool:
    return cell is None or (isinstance(cell, float) and cell != cell) or type(cell).__name__ in ("NAType", "NaTType")


def _from_numpy(values: Any) -> pl.Series:
    kind = values.dtype.kind
    if kind in "cV":
        raise InputTypeError(f"A column holds {values.dtype} values. Convert it to real numbers or text.")
    if np.ma.is_masked(values):
        return _series(values.tolist())
    # Always a copy, so that the caller may change the array afterwards.
    dtype: Any = {"M": "M8[us]", "m": "m8[us]", "S": "U", "f": np.float64}.get(kind, values.dtype.newbyteorder("="))
    return pl.Series(np.array(values, dtype), nan_to_null=kind == "f")


def _from_pandas_frame(data: Any, name: str) -> pl.DataFrame:
    """Taking a column from pandas is slow, so columns of one numeric type are taken together."""
    dtypes, labels = data.dtypes.tolist(), unique_names(data.columns.tolist())
    columns: dict[int, pl.Series] = {}
    for dtype, count in Counter(dtypes).items():
        if isinstance(dtype, np.dtype) and dtype.kind in "iuf" and count > _FEW_COLUMNS:
            if count == len(dtypes):
                return _of_numbers(data.to_numpy(), labels)
            places = [at for at, other in enumerate(dtypes) if other is dtype]
            alike = _of_numbers(data.take(places, axis=1).to_numpy(), [labels[at] for at in places])
            columns |= zip(places, alike.get_columns(), strict=True)
    if not columns:
        return _frame([_from_pandas(series) for _, series in data.items()], labels, name)
    rest = [at for at in range(len(dtypes)) if at not in columns]
    for at, (_, series) in zip(rest, data.take(rest, axis=1).items(), strict=True):
        columns[at] = _from_pandas(series).alias(labels[at])
    return _flatten(pl.DataFrame([columns[at] for at in range(len(dtypes))]))


def _from_pandas(series: Any) -> pl.Series:
    dtype = series.dtype
    if isinstance(dtype, np.dtype):
        return _series(series.to_numpy())
    if dtype.name == "category":
        levels = _series(dtype.categories.to_numpy()).cast(pl.String)
        levels = levels.cast(pl.Enum(levels) if dtype.ordered else pl.Categorical)
        return levels.gather(pl.Series(series.cat.codes.to_numpy(np.int64)).replace(-1, None))
    if getattr(dtype, "tz", None) is not None:
        return _series(series.dt.tz_convert(None).to_numpy())
    if getattr(dtype, "storage", None) == "pyarrow" and len(series) > 1:
        return _from_arrow(series.array.__arrow_array__())
    return _series(series.to_numpy(dtype=object))


def _from_arrow(column: Any) -> pl.Series:
    cells = pl.Series(column)
    if getattr(column.type, "ordered", False):
        whole = column.combine_chunks() if hasattr(column, "combine_chunks") else column
        return cells.cast(pl.String).cast(pl.Enum(pl.Series(whole.dictionary).cast(pl.String)))
    return cells


def _from_index(index: Any) -> pl.Series:
    """Labels that are not all whole numbers or all text stay the objects that they are."""
    values = index.to_numpy()
    if values.dtype.kind in "iu" or (index.inferred_type == "string" and not index.hasnans):
        return pl.Series(values.tolist() if values.dtype.hasobject else values.copy()).alias(str(index.name or ""))
    return pl.Series(str(index.name or ""), list(index), dtype=pl.Object)
