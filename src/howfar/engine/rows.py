"""The rows on one side of a comparison, with what is needed to name one in a message or a result."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from howfar.errors import InputError

SINGLE, DOUBLE = np.dtype(np.float32), np.dtype(np.float64)
_CELLS_AT_ONCE = 1 << 20


class Rows:
    """A 2-D array of any real dtype and layout. It is never written to.

    `ids` and `columns` are its labels, if it has any, and `library` is the kind of frame that it came in.
    """

    __slots__ = ("columns", "ids", "library", "name", "values")

    def __init__(
        self,
        values: NDArray[Any],
        name: str,
        ids: Any = None,
        columns: Sequence[Any] | None = None,
        library: str | None = None,
    ) -> None:
        self.values, self.name, self.ids, self.columns, self.library = values, name, ids, columns, library

    def __len__(self) -> int:
        return len(self.values)

    def with_values(self, values: NDArray[Any]) -> "Rows":
        return Rows(values, self.name, self.ids, self.columns, self.library)

    def one(self, row: int) -> "Rows":
        return Rows(self.values[row : row + 1], self.name)

    def describe_row(self, row: int) -> str:
        label = row if self.ids is None else self.ids[row]
        label = label.item() if isinstance(label, np.generic) and label.dtype.kind != "M" else label
        is_position = isinstance(label, int) and label == row
        return f"row {row} of {self.name}" if is_position else f"row {row} (id {label!r}) of {self.name}"

    def describe_cell(self, row: int, column: int) -> str:
        return f"{self.describe_row(row)}, column {column if self.columns is None else repr(self.columns[column])}"

    def check_cells(self, allow_gaps: bool) -> None:
        """Refuse the first infinity, or NaN unless gaps are allowed."""
        if self.values.dtype.kind != "f":
            return
        step = max(_CELLS_AT_ONCE // max(self.values.shape[1], 1), 1)
        for start in range(0, len(self), step):
            block = self.values[start : start + step]
            bad = np.isinf(block) if allow_gaps else ~np.isfinite(block)
            if bad.any():
                row, column = map(int, np.unravel_index(np.argmax(bad), bad.shape))
                where = self.describe_cell(start + row, column)
                if np.isinf(block[row, column]):
                    raise InputError(f"There is an infinite value in {where}. Replace it, or drop the row.")
                raise InputError(
                    f"There is a missing value (NaN) in {where}. Fill it, drop the row, or pass missing='skip' to "
                    "compare each pair on the columns that both rows have."
                )


def result_dtype(a: NDArray[Any], b: NDArray[Any]) -> np.dtype[np.floating]:
    """float32 gives float32; everything else gives float64."""
    return SINGLE if a.dtype.char == "f" and b.dtype.char == "f" else DOUBLE
