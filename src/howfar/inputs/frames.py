"""pandas, Polars and Arrow frames."""

from collections import Counter
from typing import Any

import narwhals.stable.v2 as nw
import numpy as np

from howfar.engine.rows import DOUBLE, Rows
from howfar.errors import InputError, InputTypeError
from howfar.inputs.arrays import as_numbers, from_array, may_be_rounded
from howfar.inputs.items import column_names

# Those whose common type is one that NumPy has.
_POLARS_NUMBERS = {
    name: np.dtype(name.lower())
    for name in ("Float32", "Float64", "Int8", "Int16", "Int32", "Int64", "UInt8", "UInt16", "UInt32")
}


def from_frame(data: Any, name: str) -> tuple[Rows, bool]:
    """Return rows, and whether they were given as one bare row: a series."""
    if (whole := _read_at_once(data, name)) is not None:
        return whole, False
    frame = _open(data, name)
    if isinstance(frame, nw.DataFrame) and frame.shape[1] == 1 and _holds_vectors(column := next(frame.iter_columns())):
        frame = column
    if isinstance(frame, nw.Series):
        rows, bare = from_array(frame.to_numpy(), name)
        if bare:
            rows.columns = column_names(nw.maybe_get_index(frame))
        else:
            rows.ids, rows.library = nw.maybe_get_index(frame), frame.implementation.value
        return rows, bare
    if not isinstance(frame, nw.DataFrame):
        return from_array(data, name)

    schema = frame.schema
    rows = Rows(np.empty((len(frame), 0)), name, nw.maybe_get_index(frame), list(schema), frame.implementation.value)
    for vectors in (each.name for each in frame.iter_columns() if _holds_vectors(each)):
        raise InputTypeError(
            f"Column {vectors!r} of {name} holds whole vectors. Pass it alone, as {name}[{vectors!r}]."
        )
    for label, dtype in schema.items():
        if not (dtype.is_numeric() or dtype in (nw.Boolean, nw.Object, nw.Unknown)):
            raise InputTypeError(
                f"Column {label!r} of {name} holds {dtype}, not numbers. Select the numeric columns, or use "
                "howfar.Space, which handles ids, categories and dates."
            )
    kinds = set(schema.values())
    values = np.empty(frame.shape, np.float32 if kinds == {nw.Float32} else np.float64, order="F")
    for position, series in enumerate(frame.iter_columns()):
        column_values = series.to_numpy()
        if series.dtype.is_integer() and series.null_count():
            # With gaps, to_numpy has rounded to float already.
            as_numbers(Rows(series.fill_null(0).to_numpy()[:, None], name, rows.ids, [series.name]))
        values[:, position] = as_numbers(Rows(column_values[:, None], name, rows.ids, [series.name])).values[:, 0]
    is_boolean = kinds == {nw.Boolean} and not np.isnan(values).any()
    return rows.with_values(values.astype(bool) if is_boolean else values), False


def _holds_vectors(column: Any) -> bool:
    if column.dtype == nw.Object:
        return len(column) > 0 and isinstance(column.item(0), list | np.ndarray)
    return isinstance(column.dtype, nw.List | nw.Array) and column.dtype.inner.is_numeric()


def _plain_dtypes(data: Any) -> set[np.dtype[Any]] | None:
    """Return the dtypes of a pandas or Polars frame, if it has columns and NumPy has a number type for each."""
    if nw.dependencies.is_pandas_dataframe(data):
        dtypes = set(data.dtypes.to_numpy())
    elif nw.dependencies.is_polars_dataframe(data):
        dtypes = {_POLARS_NUMBERS.get(kind.__name__) for kind in set(map(type, data.dtypes))}
    else:
        return None
    are_plain = all(isinstance(dtype, np.dtype) and dtype.kind in "biuf" and dtype.itemsize <= 8 for dtype in dtypes)
    return dtypes if dtypes and are_plain else None


def _read_at_once(data: Any, name: str) -> Rows | None:
    """Return a frame of plain numbers in one call, often without a copy. Column by column, each takes 10 to 50 us."""
    dtypes = _plain_dtypes(data)
    if dtypes is None:
        return None
    if nw.dependencies.is_pandas_dataframe(data):
        _refuse_repeats(data.columns, name)
        values = data.to_numpy(None if len(dtypes) == 1 else DOUBLE)
        rows = Rows(values, name, data.index, data.columns.tolist(), "pandas")
    else:
        values = data.to_numpy()
        is_as_stored = dtypes == {values.dtype}
        rows = Rows(values if is_as_stored else values.astype(DOUBLE, copy=False), name, None, data.columns, "polars")
    has_widened = values.dtype.kind == "f" and any(dtype.kind != "f" and dtype.itemsize == 8 for dtype in dtypes)
    return None if has_widened and may_be_rounded(values) else as_numbers(rows)


def _refuse_repeats(columns: Any, name: str) -> None:
    if columns.is_unique:
        return
    for column, count in Counter(columns).items():
        if count > 1:
            raise InputError(f"{name} has {count} columns named {column!r}. Give each column its own name.")


def is_numeric_frame(data: Any, name: str) -> bool:
    """Return whether a frame or series has only columns of numbers, without reading them."""
    if _plain_dtypes(data):
        return True
    frame = _open(data, name)
    if not isinstance(frame, nw.Series | nw.DataFrame):
        return False
    dtypes = [frame.dtype] if isinstance(frame, nw.Series) else frame.schema.values()
    return all(dtype.is_numeric() or dtype == nw.Boolean for dtype in dtypes)


def unwrap_frame(data: Any, name: str) -> Rows:
    """Return a series as a 1-D array of Python objects and a frame as a 2-D one, so that no value is converted."""
    frame = _open(data, name)
    if not isinstance(frame, nw.Series | nw.DataFrame):
        return Rows(data, name)
    ids, library = nw.maybe_get_index(frame), frame.implementation.value
    if isinstance(frame, nw.Series):
        return Rows(np.fromiter(frame.to_list(), object, len(frame)), name, ids, None, library)
    values = np.empty(frame.shape, object)
    for position, series in enumerate(frame.iter_columns()):
        values[:, position] = np.fromiter(series.to_list(), object, len(frame))
    return Rows(values, name, ids, frame.columns, library)


def _open(data: Any, name: str) -> Any:
    if nw.dependencies.is_pandas_like_dataframe(data):
        _refuse_repeats(data.columns, name)
    if (arrow := nw.dependencies.get_pyarrow()) and isinstance(data, arrow.Array):
        data = arrow.chunked_array([data])  # the only kind of Arrow column that Narwhals opens
    frame = nw.from_native(data, allow_series=True, pass_through=True)
    return frame.collect() if isinstance(frame, nw.LazyFrame) else frame
