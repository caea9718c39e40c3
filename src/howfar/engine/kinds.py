"""Rows that are not a plain array of numbers. inputs/ makes them, and choose.py finds each a tile source."""

from collections.abc import Mapping
from typing import Any, ClassVar, NoReturn, Self

import numpy as np
from numpy.typing import NDArray

from howfar.engine.rows import Rows
from howfar.errors import InputError

WORD_BYTES = 8


class ObjectRows(Rows):
    """One column of Python objects that cannot change: strings, or frozen sets for a user's function."""

    def item(self, row: int) -> Any:
        return self.values[row, 0]


class LabelRows(Rows):
    """Labels as numbers that are equal where the labels are, with NaN for a gap.

    A single character's number is its code point; other labels are numbered after those, in the order of `levels`.
    `spelled` says that each row was one string, with a character in each column.
    """

    extras = ("levels", "spelled")
    levels: dict[Any, int]
    spelled: bool


class BitRows(Rows):
    """Rows of `bits` flags, packed into 64-bit words whose spare bits are 0. The words pose as float64."""

    extras = ("bits",)
    bits: int

    @classmethod
    def from_bytes(cls, like: Rows, packed: NDArray[np.uint8], bits: int) -> Self:
        count, used = packed.shape
        if used % WORD_BYTES or bits % 8 or not packed.flags.c_contiguous:
            padded = np.zeros((count, used + -used % WORD_BYTES), np.uint8)
            padded[:, :used] = packed
            padded[:, used - 1] &= 0xFF << (-bits % 8) & 0xFF
            packed = padded
        return cls.labelled_like(like, packed.view(np.float64), bits=bits)

    @classmethod
    def from_flags(cls, rows: Rows) -> Self:
        """Pack numbers, of which any but 0 is true."""
        rows.check_cells(allow_gaps=False)
        flags = rows.values if rows.values.dtype == bool else rows.values != 0
        return cls.from_bytes(rows, np.packbits(flags, axis=1), flags.shape[1])

    def unpacked(self) -> Rows:
        return Rows.labelled_like(self, np.unpackbits(self.values.view(np.uint8), axis=1, count=self.bits).view(bool))

    def check_cells(self, allow_gaps: bool) -> None:
        """Any bits are valid, though some words read as NaN."""

    def item(self, row: int) -> Any:
        return self.one(row).unpacked().values[0]


class SeriesRows(Rows):
    """Series end to end: `values` is steps x channels, and series i is `values[offsets[i] : offsets[i + 1]]`."""

    extras = ("offsets",)
    offsets: NDArray[np.int64]

    def __len__(self) -> int:
        return len(self.offsets) - 1

    def item(self, row: int) -> Any:
        steps = self.values[self.offsets[row] : self.offsets[row + 1]]
        return steps[:, 0] if steps.shape[1] == 1 else steps

    def part(self, start: int, stop: int, name: str) -> Self:
        offsets = self.offsets[start : stop + 1]
        return self.labelled_like(Rows(None, name), self.values[offsets[0] : offsets[-1]], offsets=offsets - offsets[0])

    def without_gaps(self, allow_gaps: bool) -> Self:
        """Return the series less the steps that have a NaN, or refuse the first cell that is not allowed."""
        if np.isfinite(self.values).all():
            return self
        self.check_cells(allow_gaps)
        is_whole = ~np.isnan(self.values).any(axis=1)
        return self.labelled_like(self, self.values[is_whole], offsets=np.append(0, np.cumsum(is_whole))[self.offsets])

    def refuse_cell(self, row: int, column: int, value: float) -> NoReturn:
        series = int(np.searchsorted(self.offsets, row, "right")) - 1
        where = f"{self.describe_row(series)}, step {row - self.offsets[series]}"
        if np.isinf(value):
            raise InputError(f"There is an infinite value in {where}. Replace it, or drop the series.")
        raise InputError(
            f"There is a missing value (NaN) in {where}. Fill it, or pass missing='skip' to leave such steps out, "
            "which also suits series that were padded to one length."
        )


class SparseRows(Rows):
    """A SciPy CSR array whose rows are sorted by column and have no column twice.

    `fill` is what an entry that is not stored means: 0, or NaN for a gap.
    """

    extras: ClassVar[tuple[str, ...]] = ("fill",)
    fill: float
    values: Any

    def item(self, row: int) -> Any:
        matrix = self.values
        stored = slice(matrix.indptr[row], matrix.indptr[row + 1])
        dense = np.full(matrix.shape[1], self.fill, matrix.dtype if self.fill == 0 else float)
        dense[matrix.indices[stored]] = matrix.data[stored]
        return dense

    def check_cells(self, allow_gaps: bool) -> None:
        matrix = self.values
        for entry in np.flatnonzero(np.isinf(matrix.data) if allow_gaps else ~np.isfinite(matrix.data))[:1]:
            self.refuse_cell(*self.place_of(entry), matrix.data[entry])

    def place_of(self, entry: int) -> tuple[int, int]:
        """Return the row and column of a stored entry."""
        return int(np.searchsorted(self.values.indptr, entry, "right")) - 1, int(self.values.indices[entry])


class SetRows(SparseRows):
    """Sets as sparse flags. `members` gives the column of each member of the universe.

    Unless the universe `is_closed`, a query may have other members, which take further columns that no reference has.
    """

    extras = ("fill", "is_closed", "members")
    is_closed: bool
    members: dict[Any, int]


def rows_from_arrays(arrays: Mapping[str, NDArray[Any]]) -> Rows:
    """Rebuild what `Rows.to_arrays` took apart. Large arrays are used as they are, so a memory map stays one."""
    from howfar.engine.plain_arrays import decode

    fields = decode(arrays)
    kinds = (Rows, ObjectRows, LabelRows, BitRows, SeriesRows, SparseRows, SetRows)
    kind = {kind.__name__: kind for kind in kinds}[fields.pop("kind")]
    labels = Rows(None, *(fields.pop(name) for name in ("name", "ids", "columns", "library")))
    return kind.labelled_like(labels, fields.pop("values"), **fields)
