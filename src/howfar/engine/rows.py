"""The rows on one side of a comparison, with what is needed to name one in a message or a result."""

from collections.abc import Sequence
from typing import Any, ClassVar, NoReturn, Self

import numpy as np
from numpy.typing import NDArray

from howfar.errors import InputError

SINGLE, DOUBLE = np.dtype(np.float32), np.dtype(np.float64)
_CELLS_AT_ONCE = 1 << 20


class PartName(str):
    """The name of rows that start further on in a larger whole, so that messages give their true positions."""

    start: int

    def __new__(cls, name: str, start: int = 0) -> Self:
        made = super().__new__(cls, name)
        made.start = start
        return made


class Rows:
    """A 2-D array of any real dtype and layout. It is never written to.

    `ids` and `columns` are its labels, if it has any, and `library` is the kind of frame that it came in. The other
    kinds of data are subclasses, in kinds.py.
    """

    __slots__ = ("columns", "ids", "library", "name", "values")
    # What a subclass holds besides: each is an array, a number, a list of labels or None.
    extras: ClassVar[tuple[str, ...]] = ()

    def __init__(
        self,
        values: Any,
        name: str,
        ids: Any = None,
        columns: Sequence[Any] | None = None,
        library: str | None = None,
    ) -> None:
        self.values: NDArray[Any] = values
        self.name, self.ids, self.columns, self.library = name, ids, columns, library

    def __len__(self) -> int:
        return int(self.values.shape[0])

    @property
    def cells_per_row(self) -> int:
        """Return how many values an average row stores, and at least 1."""
        return max(self.values.size // max(len(self), 1), 1)

    def working_bytes(self) -> int:
        """Return roughly the most memory that the engine takes for these rows: packed, reordered, and their places."""
        values = self.values
        return int(values.size * (10 if values.dtype.char == "f" else 20) + 32 * values.shape[0])

    @classmethod
    def labelled_like(cls, other: "Rows", values: Any, **extras: Any) -> Self:
        """Return rows of this kind with the name and labels of other rows."""
        rows = cls(values, other.name, other.ids, other.columns, other.library)
        for name in cls.extras:
            setattr(rows, name, extras[name])
        return rows

    def _extra_fields(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in self.extras}

    def with_values(self, values: Any) -> Self:
        return self.labelled_like(self, values, **self._extra_fields())

    def copy(self) -> Self:
        """Return rows that no change to the caller's data can reach."""
        return self.with_values(self.values.copy())

    def part(self, start: int, stop: int, name: str) -> Self:
        """Return some of the rows, under another name and without their labels."""
        return self.labelled_like(Rows(None, name), self.values[start:stop], **self._extra_fields())

    def __getitem__(self, span: slice) -> Self:
        """Return some of the rows with their labels."""
        rows = self.part(span.start, span.stop, self.name)
        rows.ids, rows.columns, rows.library = None if self.ids is None else self.ids[span], self.columns, self.library
        return rows

    def named(self, name: str) -> Self:
        rows = self.with_values(self.values)
        rows.name = name
        return rows

    def one(self, row: int) -> Self:
        return self.part(row, row + 1, self.name)

    def item(self, row: int) -> Any:
        """Return one row as a Python function of two rows sees it."""
        return self.values[row]

    def to_arrays(self) -> dict[str, NDArray[Any]]:
        """Return the rows and their labels as plain arrays, which `kinds.rows_from_arrays` reads."""
        from howfar.engine.plain_arrays import encode

        fields = ("values", "name", "ids", "columns", "library", *self.extras)
        return encode({"kind": type(self).__name__, **{name: getattr(self, name) for name in fields}})

    def describe_row(self, row: int) -> str:
        position = row + self.name.start if isinstance(self.name, PartName) else row
        label = position if self.ids is None else self.ids[row]
        label = label.item() if isinstance(label, np.generic) and label.dtype.kind != "M" else label
        is_position = isinstance(label, int) and label in (row, position)
        return f"row {position} of {self.name}" if is_position else f"row {position} (id {label!r}) of {self.name}"

    def describe_cell(self, row: int, column: int) -> str:
        return f"{self.describe_row(row)}, column {column if self.columns is None else repr(self.columns[column])}"

    def check_cells(self, allow_gaps: bool) -> None:
        """Refuse the first infinity, or NaN unless gaps are allowed."""
        if self.values.dtype.kind != "f":
            return
        step = max(_CELLS_AT_ONCE // max(self.values.shape[1], 1), 1)
        for start in range(0, len(self.values), step):
            block = self.values[start : start + step]
            bad = np.isinf(block) if allow_gaps else ~np.isfinite(block)
            if bad.any():
                row, column = map(int, np.unravel_index(np.argmax(bad), bad.shape))
                self.refuse_cell(start + row, column, block[row, column])

    def refuse_cell(self, row: int, column: int, value: float) -> NoReturn:
        where = self.describe_cell(row, column)
        if np.isinf(value):
            raise InputError(f"There is an infinite value in {where}. Replace it, or drop the row.")
        raise InputError(
            f"There is a missing value (NaN) in {where}. Fill it, drop the row, or pass missing='skip' to compare "
            "each pair on the columns that both rows have."
        )


def result_dtype(a: NDArray[Any], b: NDArray[Any]) -> np.dtype[np.floating]:
    """float32 gives float32; everything else gives float64."""
    return SINGLE if a.dtype.char == "f" and b.dtype.char == "f" else DOUBLE
