"""pandas, Polars and Arrow frames."""

from collections import Counter
from typing import Any

import narwhals.stable.v2 as nw
import numpy as np

from howfar.engine.rows import Rows
from howfar.errors import InputError, InputTypeError
from howfar.inputs.arrays import as_numbers, from_array
from howfar.inputs.items import column_names


def from_frame(data: Any, name: str) -> tuple[Rows, bool]:
    """Return rows, and whether they were given as one bare row: a series."""
    frame = _open(data, name)
    if isinstance(frame, nw.Series):
        rows, bare = from_array(frame.to_numpy(), name)
        if bare:
            rows.columns = column_names(nw.maybe_get_index(frame))
        return rows, bare
    if not isinstance(frame, nw.DataFrame):
        return from_array(data, name)

    schema = frame.schema
    rows = Rows(np.empty((len(frame), 0)), name, nw.maybe_get_index(frame), list(schema), frame.implementation.value)
    for column, dtype in schema.items():
        if not (dtype.is_numeric() or dtype in (nw.Boolean, nw.Object, nw.Unknown)):
            raise InputTypeError(
                f"Column {column!r} of {name} holds {dtype}, not numbers. Select the numeric columns, or use "
                "howfar.Space, which handles ids, categories and dates."
            )
    stored = set(data.dtypes) if nw.dependencies.is_pandas_dataframe(data) else set()
    if len(stored) == 1 and isinstance(stored.pop(), np.dtype):
        return as_numbers(rows.with_values(data.to_numpy())), False  # often without a copy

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


def _refuse_repeats(columns: Any, name: str) -> None:
    for column, count in Counter(columns).items():
        if count > 1:
            raise InputError(f"{name} has {count} columns named {column!r}. Give each column its own name.")


def is_numeric_frame(data: Any, name: str) -> bool:
    """Return whether a frame or series has only columns of numbers, without reading them."""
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
