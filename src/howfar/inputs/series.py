"""Series of any lengths, with one channel or several."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from howfar.engine.kinds import SeriesRows
from howfar.engine.rows import DOUBLE, SINGLE, Rows
from howfar.errors import InputError, InputTypeError
from howfar.inputs.arrays import from_array
from howfar.inputs.items import holds_numbers, may_be_frame, unwrap


def read_series(data: Any, name: str, channels: int | None = None, may_be_flat: bool = False) -> SeriesRows:
    """Read a table with a series in each row, an array of series x steps x channels, or a list of series.

    Where the references have shown the number of `channels`, one series may come alone.
    """
    rows = _unwrap(data, name)
    given: Any = rows.values
    if not isinstance(given, np.ndarray | list | tuple) or (isinstance(given, np.ndarray) and not given.ndim):
        raise InputTypeError(f"{name} must be a list of series or a table of them, not {type(given).__name__}.")
    if isinstance(given, np.ndarray) and given.dtype == object and given.shape[1:] == (1,) and _nests(given.ravel()):
        given = given[:, 0]  # a frame's one column of lists
    if len(given) and not _nests(given):
        if channels is None and not may_be_flat:
            raise InputError(f"{name} is a flat list of numbers. For one series pass [{name}].")
        return read_one_series(data, name, channels)
    if channels and channels > 1 and len(given) and not _nests(given[0]):
        return read_one_series(data, name, channels)
    if isinstance(given, np.ndarray) and given.dtype != object and given.ndim in (2, 3) and given.size:
        count, length = given.shape[:2]
        steps = from_array(given.reshape(count, -1), name)[0].values.reshape(count * length, -1)
        return _check_channels(_assemble(rows, steps, np.full(count, length)), channels)
    each = [_steps(series, rows.describe_row(row)) for row, series in enumerate(given)]
    filled = [(row, steps) for row, steps in enumerate(each) if len(steps)]
    for row, steps in filled:
        if steps.shape[1] != filled[0][1].shape[1]:
            raise InputError(
                f"{rows.describe_row(row)} has {steps.shape[1]} channels and {rows.describe_row(filled[0][0])} has "
                f"{filled[0][1].shape[1]}. Give each series as steps x channels; only the steps may differ."
            )
    is_single = all(steps.dtype == SINGLE for _, steps in filled) and bool(filled)
    parts = [steps for _, steps in filled] or [np.empty((0, channels or 1))]
    steps = np.concatenate(parts, dtype=SINGLE if is_single else DOUBLE)
    return _check_channels(_assemble(rows, steps, list(map(len, each))), channels)


def read_one_series(data: Any, name: str, channels: int | None = None) -> SeriesRows:
    """Read a flat series, or one of steps x channels. A frame with one row is a row of a table of series."""
    rows = _unwrap(data, name)
    if rows.library and len(rows) == 1 and rows.values.ndim == 2:
        return _check_channels(read_series(rows, name), channels)
    steps = _steps(rows.values, name)
    return _check_channels(_assemble(Rows(None, name), steps, [len(steps)]), channels)


def _unwrap(data: Any, name: str) -> Rows:
    if may_be_frame(data) and not isinstance(data, Rows) and holds_numbers(data, name):
        from howfar.inputs.frames import from_frame

        rows, bare = from_frame(data, name)
        return Rows(rows.values[0], name) if bare else rows
    return unwrap(data, name)


def _nests(items: Any) -> bool:
    """Return whether a sequence holds sequences, and not numbers."""
    if not hasattr(items, "__len__"):
        return False
    first = next((item for item in items if item is not None), None)
    return hasattr(first, "__len__") and not isinstance(first, str | bytes)


def _steps(series: Any, name: str) -> NDArray[Any]:
    if type(series) is np.ndarray and series.dtype.char in "fd" and series.ndim in (1, 2) and series.size:
        return series.reshape(len(series), -1)
    if not hasattr(series, "__len__"):
        raise InputError(f"{name} is {series!r}, not a series. Give it a list of numbers, or drop it.")
    rows, bare = from_array(series, name)
    if len(rows.values) and not bare and not rows.values.shape[1]:
        raise InputError(f"{name} has no channels. Give each step a number or more.")
    return rows.values.T if bare else rows.values


def _assemble(labels: Rows, steps: NDArray[Any], lengths: Any) -> SeriesRows:
    steps = np.ascontiguousarray(steps, SINGLE if steps.dtype == SINGLE else DOUBLE)
    offsets = np.concatenate([[0], np.cumsum(lengths, dtype=np.int64)])
    return SeriesRows.labelled_like(Rows(None, labels.name, labels.ids, None, labels.library), steps, offsets=offsets)


def _check_channels(rows: SeriesRows, channels: int | None) -> SeriesRows:
    if channels is not None and rows.values.shape[1] != channels and len(rows.values):
        raise InputError(
            f"{rows.name} has {rows.values.shape[1]} channels, and the series that it is compared with have "
            f"{channels}. Give each series as steps x channels; only the steps may differ."
        )
    return rows
