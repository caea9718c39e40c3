"""Lists of things that are not numbers, however they are held: in a list, an array, a series or a frame."""

import sys
from collections.abc import Iterator, Set, ValuesView
from typing import Any

import numpy as np

from howfar.engine.kinds import ObjectRows
from howfar.engine.rows import Rows
from howfar.errors import InputError, InputTypeError

_FRAME_LIBRARIES = ("pandas", "polars", "pyarrow")
# A column is converted to Python objects whole only if this many rows do not say what it holds.
_HEAD = 16


def is_sparse(data: Any) -> bool:
    return "scipy.sparse" in sys.modules and sys.modules["scipy.sparse"].issparse(data)


def may_be_frame(data: Any) -> bool:
    return not isinstance(data, np.ndarray | list | tuple | str) and any(map(sys.modules.get, _FRAME_LIBRARIES))


def is_gap(value: Any) -> bool:
    """Return whether a value is None, NaN, NaT or pandas' NA."""
    return value is None or type(value).__name__ == "NAType" or (value != value) is True or (value != value) is np.True_


def column_names(index: Any) -> list[Any] | None:
    """Return the columns of a row that came as a pandas series.

    Only names say which value is which. Row numbers of two columns cut from one table do not.
    """
    has_names = index is not None and index.is_unique and all(isinstance(label, str) for label in index)
    return list(index) if has_names else None


def unwrap(data: Any, name: str) -> Rows:
    """Return a frame's or series' content as an array, with its labels. Anything else is passed on as it is."""
    if isinstance(data, Rows):
        return data
    if is_sparse(data):
        raise InputTypeError(
            f"{name} is a sparse matrix, unlike what this call compares. Convert it, as with .toarray()."
        )
    if isinstance(data, ValuesView):
        return Rows(list(data), name)
    if (pandas := sys.modules.get("pandas")) and isinstance(data, pandas.Index | pandas.api.extensions.ExtensionArray):
        return Rows(np.asarray(data), name)  # as a column's .values and .unique() are
    if may_be_frame(data):
        from howfar.inputs.frames import unwrap_frame

        return unwrap_frame(data, name)
    return Rows(data, name)


def holds_numbers(data: Any, name: str) -> bool:
    """Return whether the type of an array or frame says that it holds only numbers."""
    data = data.values if isinstance(data, Rows) else data
    if isinstance(data, np.ndarray) or is_sparse(data):
        return data.dtype.kind in "biuf"
    if may_be_frame(data):
        from howfar.inputs.frames import is_numeric_frame

        return is_numeric_frame(data, name)
    return False


def first_item(data: Any, name: str) -> Any:
    """Return what stands for the items of an argument: the first that is not a gap."""
    if isinstance(data, str | bytes | Set) or is_sparse(data):
        return data
    shape: tuple[int, ...] = getattr(data, "shape", ())
    if (len(shape) == 2 and shape[1] != 1) or holds_numbers(data, name):
        return None
    if (
        shape
        and shape[0] > _HEAD
        and hasattr(data, "head")
        and (first := first_item(data.head(_HEAD), name)) is not None
    ):
        return first
    data = unwrap(data, name).values
    if isinstance(data, np.ndarray):
        is_column = data.ndim == 1 or data.shape[1:] == (1,)
        data = data.flat if is_column and data.dtype.kind in "OSUT" else ()
    if not isinstance(data, list | tuple | np.flatiter):
        return None
    return next((item for item in data if not is_gap(item)), None)


def is_single_row(data: Any) -> bool:
    """Return whether an argument is one row that comes alone: a string, a set, or a flat list of numbers."""
    if isinstance(data, str | bytes | Set):
        return True
    if isinstance(data, list | tuple):
        return bool(data) and not hasattr(first_item(data, ""), "__len__")
    return len(getattr(data, "shape", ())) == 1 and (is_sparse(data) or not hasattr(first_item(data, ""), "__len__"))


def read_items(data: Any, name: str, kinds: Any, what: str) -> tuple[Rows, list[Any]]:
    """Return the labels of a column of items, and the items. One item alone is a column of one."""
    rows = unwrap(data, name)
    items: Any = rows.values
    if isinstance(items, kinds):
        return rows, [items]
    if isinstance(items, np.ndarray) and (items.ndim < 2 or items.shape[1:] == (1,)):
        items = items.ravel().tolist()
    elif isinstance(items, np.ndarray):
        raise InputError(f"{name} has shape {items.shape}, and must be one column of {what}s. Select one column.")
    elif isinstance(items, tuple | Iterator):
        items = list(items)
    elif not isinstance(items, list):
        raise InputTypeError(f"{name} must be a list of {what}s, not {type(items).__name__}.")
    if not all(issubclass(kind, kinds) for kind in set(map(type, items))):
        row, item = next((row, item) for row, item in enumerate(items) if not isinstance(item, kinds))
        if is_gap(item):
            raise InputError(
                f"There is a missing value ({item!r}) in {rows.describe_row(row)}. Drop the row, or give it an empty "
                f"{what}."
            )
        raise InputTypeError(f"{item!r:.60} in {rows.describe_row(row)} is not a {what}. Convert it, or drop the row.")
    return rows, items


def read_text(data: Any, name: str) -> ObjectRows:
    return _column_of(*read_items(data, name, str | bytes, "string"))


def read_frozen_sets(data: Any, name: str) -> ObjectRows:
    labels, sets = read_items(data, name, Set, "set")
    return _column_of(labels, list(map(frozenset, sets)))


def _column_of(labels: Rows, items: list[Any]) -> ObjectRows:
    return ObjectRows(np.fromiter(items, object, len(items))[:, None], labels.name, labels.ids, None, labels.library)
