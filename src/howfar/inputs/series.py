"""Series of any lengths, with one channel or several.

A frame is either a table with a series in each row, or one series with a channel in each column. Its columns are put
in the order of the references' if they have the same names. Tables may have others, since lengths may differ.
"""

from collections.abc import Sequence, Set
from typing import Any

import numpy as np
from numpy.typing import NDArray

from howfar.engine.kinds import SeriesRows
from howfar.engine.rows import DOUBLE, SINGLE, Rows
from howfar.errors import InputError, InputTypeError
from howfar.inputs.arrays import from_array
from howfar.inputs.items import holds_numbers, is_sparse, may_be_frame, unwrap


def read_series(data: Any, name: str, references: SeriesRows | None = None, may_be_flat: bool = False) -> SeriesRows:
    """Read a table with a series in each row, an array of series x steps x channels, or a list of series.

    Beside `references`, one series may come alone.
    """
    rows = _unwrap(data, name, references.columns if references else None)
    given: Any = rows.values
    if not isinstance(given, np.ndarray | list | tuple) or (isinstance(given, np.ndarray) and not given.ndim):
        raise InputTypeError(f"{name} must be a list of series or a table of them, not {type(given).__name__}.")
    if isinstance(given, np.ndarray) and given.dtype == object and given.shape[1:] == (1,) and _nests(given.ravel()):
        given, rows = given[:, 0], Rows(None, name, rows.ids, None, rows.library)  # a frame's one column of lists
    if len(given) and not _nests(given):
        series = read_one_series(data, name, references)
        if references is None and not may_be_flat:
            raise InputError(f"{name} is a flat list of numbers. For one series pass [{name}].")
        return series
    if references and references.values.shape[1] > 1 and len(given) and _is_step(given[0]):
        return read_one_series(data, name, references)
    if isinstance(given, np.ndarray) and given.dtype != object and given.ndim in (2, 3) and given.size:
        count, length = given.shape[:2]
        steps = from_array(given.reshape(count, -1), name)[0].values.reshape(count * length, -1)
        return _assemble(rows, steps, np.full(count, length), references)
    return _from_list(given, rows, references)


def read_one_series(data: Any, name: str, references: SeriesRows | None = None) -> SeriesRows:
    """Read a flat series, or one of steps x channels. A frame with one row is a row of a table of series."""
    rows = _unwrap(data, name, None)
    if rows.columns and len(rows) == 1 and not (references and references.values.shape[1] > 1):
        return read_series(data, name, references)
    steps, names = _steps(data, name, _channel_names(references))
    return _assemble(Rows(None, name, None, names), steps, [len(steps)], references)


def _from_list(given: Any, rows: Rows, references: SeriesRows | None) -> SeriesRows:
    names, each = _channel_names(references), []
    for row, series in enumerate(given):
        steps, names = _steps(series, rows.describe_row(row), names)
        each.append(steps)
    filled = [(row, steps) for row, steps in enumerate(each) if len(steps)]
    for row, steps in filled:
        if steps.shape[1] != filled[0][1].shape[1]:
            raise _other_channels(rows.describe_row(row), steps, rows.describe_row(filled[0][0]), filled[0][1])
    is_single = all(steps.dtype == SINGLE for _, steps in filled) and bool(filled)
    parts = [steps for _, steps in filled] or [np.empty((0, 1))]
    steps = np.concatenate(parts, dtype=SINGLE if is_single else DOUBLE)
    return _assemble(Rows(None, rows.name, rows.ids, names, rows.library), steps, list(map(len, each)), references)


def _channel_names(references: SeriesRows | None) -> Sequence[Any] | None:
    return references.columns if references and references.values.shape[1] > 1 else None


def _unwrap(data: Any, name: str, order: Sequence[Any] | None) -> Rows:
    if may_be_frame(data) and not isinstance(data, Rows) and not is_sparse(data) and holds_numbers(data, name):
        from howfar.inputs.frames import from_frame

        rows, bare = from_frame(data, name)
        rows = Rows(rows.values[0], name) if bare else rows
    else:
        rows = unwrap(data, name)
    if order and rows.columns and set(rows.columns) == set(order):
        position = {column: i for i, column in enumerate(rows.columns)}
        return Rows(rows.values[:, [position[column] for column in order]], name, rows.ids, order, rows.library)
    return rows


def _nests(items: Any) -> bool:
    """Return whether a sequence holds sequences, and not numbers."""
    if not hasattr(items, "__len__"):
        return False
    if hasattr(items, "columns"):
        return True
    first = next((item for item in items if item is not None), None)
    return hasattr(first, "__len__") and not isinstance(first, str | bytes)


def _is_step(item: Any) -> bool:
    """Return whether a list's first item is one step of a series, and not a whole series, which may be empty."""
    return not _nests(item) and not (hasattr(item, "__len__") and len(item) == 0)


def _steps(series: Any, name: str, names: Sequence[Any] | None) -> tuple[NDArray[Any], Sequence[Any] | None]:
    """Return one series as steps x channels, and the channels' names if they are known by now."""
    if type(series) is np.ndarray and series.dtype.char in "fd" and series.ndim in (1, 2) and series.size:
        return series.reshape(len(series), -1), names
    if not hasattr(series, "__len__") or isinstance(series, Set):
        raise InputError(f"{name} is {series!r:.60}, not a series. Give it a list of numbers, or drop it.")
    labelled = _unwrap(series, name, names)
    if labelled.columns and len(labelled.columns) > 1:
        if names is not None and list(labelled.columns) != list(names):
            raise InputError(
                f"{name} has the channels {list(labelled.columns)}, and the other series {list(names)}. Frames are "
                "aligned by column name: select the same columns in all."
            )
        names = labelled.columns
    rows, bare = from_array(labelled.values, name)
    if len(rows.values) and not bare and not rows.values.shape[1]:
        raise InputError(f"{name} has no channels. Give each step a number or more.")
    return rows.values.T if bare else rows.values, names


def _assemble(labels: Rows, steps: NDArray[Any], lengths: Any, references: SeriesRows | None) -> SeriesRows:
    if references and len(steps) and len(references.values) and steps.shape[1] != references.values.shape[1]:
        raise _other_channels(labels.name, steps, references.name, references.values)
    steps = np.ascontiguousarray(steps, SINGLE if steps.dtype == SINGLE else DOUBLE)
    return SeriesRows.labelled_like(labels, steps, offsets=np.concatenate([[0], np.cumsum(lengths, dtype=np.int64)]))


def _other_channels(one: str, steps: NDArray[Any], other: str, other_steps: NDArray[Any]) -> InputError:
    return InputError(
        f"{one} has {steps.shape[1]} channels and {other} has {other_steps.shape[1]}. Give each series as steps x "
        "channels; only the steps may differ."
    )
