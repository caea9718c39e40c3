"""Parameters that say which column each of their numbers is for: a dict, a pandas series, or a labelled matrix."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from howfar.errors import InputError


def labels_of(value: Any) -> list[str] | None:
    """Return the names along a parameter's last axis. Row numbers, which pandas gives to everything, are not names."""
    if hasattr(value, "keys"):
        labels = list(value.keys())
    else:
        labels = list(getattr(value, "column_names", getattr(value, "columns", ())))
    return labels if labels and all(isinstance(label, str) for label in labels) else None


def in_column_order(name: str, value: Any, columns: Sequence[Any]) -> Any:
    """Return a parameter's numbers in the order of the columns. One that names none of them is left as it is."""
    order = _order(name, labels_of(value), columns)
    if order is None:
        return value
    if isinstance(value, Mapping):
        return [value[column] for column in columns]
    values = np.asarray(value)[..., order]
    if values.ndim == 2 and len(values) == len(order):
        return values[_order(name, list(getattr(value, "index", ())), columns) or order]
    return values


def _order(name: str, labels: list[str] | None, columns: Sequence[Any]) -> list[int] | None:
    position = {label: i for i, label in enumerate(labels or ())}
    if position.keys().isdisjoint(columns):
        return None
    if odd := sorted(position.keys() ^ set(columns), key=str):
        raise InputError(
            f"{name} is aligned with the rows by column name, and only one of the two has {odd[0]!r}. Give {name} a "
            "value for each column, and no others."
        )
    if len(position) != len(labels or ()):
        raise InputError(f"{name} names a column twice. Give it one value for each.")
    return [position[column] for column in columns]
