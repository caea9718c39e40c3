"""A frame of labels. Its own library finds each column's different labels, so that only those reach Python."""

from collections.abc import Callable
from typing import Any

import narwhals.stable.v2 as nw
import numpy as np
from numpy.typing import NDArray

from howfar.engine.rows import Rows
from howfar.inputs.frames import _open

# Below this many rows, asking the library costs more than reading every cell.
_WORTH_ASKING = 2000


def numbered_frame(data: Any, name: str, numbered: Callable[[list[Any]], NDArray[np.float64]]) -> Rows | None:
    """Return a frame with the numbers that `numbered` gives its labels, or None for anything else."""
    frame = _open(data, name)
    if not isinstance(frame, nw.DataFrame):
        return None
    values = np.empty(frame.shape, order="F")
    for position, series in enumerate(frame.iter_columns()):
        labels, places = _different_labels(series) if len(frame) >= _WORTH_ASKING else (series.to_list(), slice(None))
        values[:, position] = numbered(labels)[places]
    return Rows(values, name, nw.maybe_get_index(frame), frame.columns, frame.implementation.value)


def _different_labels(series: Any) -> tuple[list[Any], Any]:
    """Return some labels, and where each cell's is among them."""
    dtype, native = series.dtype, series.to_native()
    is_text = dtype in (nw.String, nw.Categorical, nw.Enum)
    if series.implementation.is_pandas():
        # pandas ends a Python string at its first NUL when it compares them.
        holds_objects = native.dtype == object or getattr(native.dtype, "storage", None) == "python"
        if (is_text or dtype.is_numeric() or dtype == nw.Boolean) and not holds_objects:
            places, labels = native.factorize()
            return [*labels.tolist(), None], places  # a gap is at -1
    elif is_text or dtype.is_signed_integer():
        column = series.cast(nw.String) if is_text else series
        different = column.drop_nulls().unique().to_list()
        if 0 < len(different) <= len(series) // 4:
            places = column.replace_strict(different, list(range(len(different))), return_dtype=nw.Int64)
            return [*different, None], places.fill_null(-1).to_numpy()
    return series.to_list(), slice(None)
