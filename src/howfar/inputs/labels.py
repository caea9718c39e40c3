"""Rows of labels, which are only ever tested for equality."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from howfar.engine.kinds import LabelRows
from howfar.engine.rows import Rows
from howfar.errors import InputError, InputTypeError
from howfar.inputs.items import column_names, first_item, is_gap, may_be_frame, read_text, unwrap

_CODE_POINTS = 0x110000
# The number of a query's label that no reference has.
_UNSEEN = -1


def read_labels(data: Any, name: str, references: LabelRows | None, flat_is_row: bool) -> LabelRows:
    """Read a table of labels, or strings whose characters are the labels.

    A flat list of strings is a column of the latter, unless `flat_is_row`.
    """
    levels = {} if references is None else references.levels

    def numbered(labels: list[Any]) -> NDArray[np.float64]:
        try:
            numbers = {label: _number(label, levels, learn=references is None) for label in dict.fromkeys(labels)}
        except TypeError:
            raise InputTypeError(
                f"{name} has labels that can change, such as lists. Use text, numbers or tuples."
            ) from None
        return np.fromiter(map(numbers.__getitem__, labels), np.float64, len(labels))

    if may_be_frame(data) and len(getattr(data, "shape", ())) == 2:
        from howfar.inputs.label_frames import numbered_frame

        if (table := numbered_frame(data, name, numbered)) is not None:
            return LabelRows.labelled_like(table, table.values, levels=levels, spelled=False)
    rows = unwrap(data, name)
    is_one_string = isinstance(rows.values, str | bytes)
    if is_one_string or (not flat_is_row and _is_column_of_strings(rows)):
        text = read_text(rows, name)
        return LabelRows.labelled_like(text, _characters(text), levels=levels, spelled=True)
    cells = _cells(rows)
    if cells.ndim == 1:
        if any(isinstance(cell, list | np.ndarray) for cell in cells):
            raise InputError(f"The rows of {name} have different lengths. Give each the same number of columns.")
        if references is None and not flat_is_row:
            raise InputError(f"{name} is a flat list, which could be one row or one column. Pass [{name}] for one row.")
        if not len(cells) and references is not None:
            return references.part(0, 0, name)
        cells, rows = cells[None], Rows(None, name, None, column_names(rows.ids))
    codes = numbered(cells.ravel().tolist()).reshape(cells.shape)
    return LabelRows.labelled_like(rows, codes, levels=levels, spelled=False)


def _is_column_of_strings(rows: Rows) -> bool:
    is_table = isinstance(rows.values, np.ndarray) and rows.values.ndim > 1
    return not is_table and isinstance(first_item(rows, rows.name), str | bytes)


def _cells(rows: Rows) -> NDArray[Any]:
    given = rows.values
    cells = given if isinstance(given, np.ndarray) else np.array(given, dtype=object)
    if np.ma.is_masked(cells):
        cells = np.where(np.ma.getmaskarray(cells), None, cells.astype(object))  # type: ignore[call-overload]
    if cells.ndim not in (1, 2):
        raise InputTypeError(f"{rows.name} must be rows of labels or a list of strings, not shape {cells.shape}.")
    if cells.dtype.kind in "Mm":  # only in this unit do they become Python's times
        coarser = cells.astype(f"{cells.dtype.kind}8[us]")
        return coarser if np.array_equal(cells, coarser, equal_nan=True) else cells
    return cells


def _number(label: Any, levels: dict[Any, int], learn: bool) -> float:
    if is_gap(label):
        return np.nan
    if isinstance(label, str) and len(label) == 1:
        return ord(label)
    level = levels.setdefault(label, len(levels)) if learn else levels.get(label)
    return _UNSEEN if level is None else _CODE_POINTS + level


def _characters(text: Rows) -> NDArray[Any]:
    strings = text.values[:, 0].tolist()
    lengths = np.fromiter(map(len, strings), np.int64, len(strings))
    for row in np.flatnonzero(lengths != lengths[:1])[:1]:
        raise unequal_lengths(
            f"{text.describe_row(0)} has {lengths[0]}", f"{text.describe_row(row)} has {lengths[row]}"
        )
    try:
        joined = "".join(strings)
    except TypeError:
        joined = "".join(item if isinstance(item, str) else item.decode("latin-1") for item in strings)
    encoding, dtype = ("ascii", "u1") if joined.isascii() else ("utf-32-le", "<u4")
    points = np.frombuffer(joined.encode(encoding, "surrogatepass"), dtype)
    return points.reshape(len(strings), lengths[0] if strings else 0)


def unequal_lengths(one: str, other: str) -> InputError:
    return InputError(
        f"Strings are compared character by character, so they must have one length, but {one} and {other}. For "
        "strings of any length use metric='levenshtein'."
    )
