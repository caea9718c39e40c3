"""One column of a table, parsed."""

import re
import unicodedata
from dataclasses import dataclass, replace
from datetime import datetime, timedelta
from typing import Any, NamedTuple, TypeAlias

import numpy as np
import polars as pl
from numpy.typing import NDArray

from howfar.once import once
from howfar.storage.cells import GAP_MARKS

Floats: TypeAlias = NDArray[np.float64]
Flags: TypeAlias = NDArray[np.bool_]
Positions: TypeAlias = NDArray[np.int64]

KINDS = ("id", "target", "number", "category", "flag", "ordinal", "date", "place", "set", "ignored")
TRUTH = dict.fromkeys(("1", "true", "yes", "y"), 1) | dict.fromkeys(("0", "false", "no", "n"), 0)
DAY = 86_400
ZERO_OR_ONE = "0 or 1"
# What joins the items of a cell that was a list.
LIST_SEPARATOR = "\x1f"
_CELL_TYPES: dict[Any, str] = {pl.Boolean: "bool", pl.Datetime: "datetime"}
_FEW_CELLS = 500
_WHOLE = re.compile(r"(-?\d+)\.0*")


def level_key(text: str | None) -> str:
    """Return what all spellings of one level have in common. A gap's key is empty."""
    key = " ".join(unicodedata.normalize("NFKC", text or "").casefold().split()).strip("\0")
    if key in GAP_MARKS:
        return ""
    return whole[1] if (whole := _WHOLE.fullmatch(key)) else key.removesuffix(".")


def gap_cells(cells: pl.Series, spellings: frozenset[str] = GAP_MARKS) -> Flags:
    if cells.dtype == pl.String and len(cells) <= _FEW_CELLS:  # quicker than starting a query
        return np.array([(cell or "").strip().lower() in spellings for cell in cells.to_list()], bool)
    if cells.dtype == pl.String:
        return cells.str.strip_chars().str.to_lowercase().is_in(list(spellings)).fill_null(True).to_numpy()
    return (cells.fill_nan(None) if cells.dtype.is_float() else cells).is_null().to_numpy()


class Spelling(NamedTuple):
    """How a column was written, so that new rows are read the same way."""

    decimal: str | None = None
    unit: str | None = None
    dayfirst: bool | None = None
    date_format: str | None = None
    is_clock: bool = False
    # What stands between the items of a set, and the levels of an ordinal from low to high.
    separator: str | None = None
    order: tuple[str, ...] = ()
    # For a latitude, the column with its longitude.
    longitude: str | None = None
    # Whether the user named the kind, so that a cell of another kind is a gap and not an error.
    is_declared: bool = False
    # "bool", "number" or "datetime" if the cells were no text, so that they are shown as they were given.
    cell_type: str | None = None
    # Whether cells cannot change the rest, because they are one block of a column that has been judged.
    is_final: bool = False


class Variety(NamedTuple):
    """How many of a column's rows have a text, how many texts there are, and how many of those occur once."""

    rows: int
    distinct: int
    singles: int
    # Spellings of one level count once.
    levels: int | None = None

    @classmethod
    def of(cls, counts: NDArray[np.int64], levels: int | None = None) -> "Variety":
        return cls(int(counts.sum()), len(counts), int(np.count_nonzero(counts == 1)), levels)

    @property
    def is_mostly_single(self) -> bool:
        return self.singles * 2 > self.rows


class Labels:
    """The different texts in a column, as they were written. Subsets of a table share them."""

    def __init__(self, texts: pl.Series) -> None:
        self.texts = texts

    @once
    def keys(self) -> list[str]:
        return [level_key(text) for text in self.texts.to_list()]

    @once
    def gaps(self) -> Flags:
        return gap_cells(self.texts)


@dataclass(frozen=True, eq=False)
class Column:
    """`values` are positions in `labels` where there are labels, and else floats with NaN for a gap.

    A date is in seconds from 1970, and an ordinal is its position in the order.
    """

    name: str
    kind: str
    reason: str
    values: NDArray[Any]
    labels: Labels | None = None
    spelling: Spelling = Spelling()  # noqa: RUF009 (immutable)

    @classmethod
    def of_text(cls, cells: pl.Series, kind: str, reason: str = "") -> "Column":
        # Each call of Polars counts when there is one row.
        if (dtype := cells.dtype) != pl.String:
            cells = (cells.fill_nan(None) if dtype.is_float() else cells).cast(pl.String)
        cells = cells.fill_null("") if cells.has_nulls() else cells
        distinct = cells.unique(maintain_order=True) if len(cells) > 1 else cells
        if len(distinct) == len(cells):
            return cls(cells.name, kind, reason, np.arange(len(cells), dtype=np.uint32), Labels(cells))
        codes = cells.cast(pl.Enum(distinct)).to_physical().to_numpy()
        # A copy of the texts, since a view would keep all the cells in memory.
        return cls(cells.name, kind, reason, codes, Labels(pl.Series(distinct.to_list(), dtype=pl.String)))

    @classmethod
    def of_ids(cls, name: str, ids: pl.Series, reason: str = "") -> "Column":
        return cls(name, "id", reason, np.arange(len(ids), dtype=np.uint32), Labels(ids))

    @classmethod
    def of_gaps(cls, name: str, gaps: Flags, kind: str, reason: str) -> "Column":
        """Return a column whose values are not kept."""
        return cls(name, kind, reason, np.where(gaps, np.float16("nan"), np.float16(0)))

    @classmethod
    def of_zeros_and_ones(cls, name: str, values: Floats) -> "Column":
        codes = np.where(np.isnan(values), 2, values == 1).astype(np.uint8)
        return cls(name, "flag", ZERO_OR_ONE, codes, Labels(pl.Series(["0", "1", ""])))

    def as_kind(self, kind: str, reason: str) -> "Column":
        return replace(self, kind=kind, reason=reason)

    def given_as(self, dtype: pl.DataType) -> "Column":
        """Return the column knowing its cells' type, where levels or seconds have taken their place."""
        found = "number" if dtype.is_numeric() and self.labels else _CELL_TYPES.get(dtype.base_type())
        if found == self.spelling.cell_type:
            return self
        return replace(self, spelling=self.spelling._replace(cell_type=found))

    def take(self, rows: Positions) -> "Column":
        return Column(self.name, self.kind, self.reason, self.values[rows], self.labels, self.spelling)

    def gaps(self) -> Flags:
        return np.asarray(np.isnan(self.values) if self.labels is None else self.labels.gaps[self.values])

    @once
    def has_gaps(self) -> bool:
        return bool(np.count_nonzero(self.gaps()))

    @once
    def extremes(self) -> tuple[float, float]:
        """The least and the greatest value, or NaN if there is none. It is for columns without labels."""
        return float(np.fmin.reduce(self.values)), float(np.fmax.reduce(self.values))

    def levels(self) -> list[str]:
        """Return the keys of the levels that occur, sorted."""
        assert self.labels is not None
        return sorted({self.labels.keys[code] for code in np.flatnonzero(np.bincount(self.values))} - {""})

    def is_zeros_and_ones(self) -> bool:
        return self.kind == "flag" and set(self.levels()) <= {"0", "1"}

    def through(self, meanings: list[Any]) -> Floats:
        """Return, for each row, what its label means."""
        return np.array(meanings, np.float64).take(self.values)

    def numbers(self) -> Floats:
        """Return the column as floats. Yes and no are 1 and 0, and any other word is NaN."""
        if self.labels is None:
            return self.values
        keys = pl.Series([str(TRUTH.get(key, key)) for key in self.labels.keys], dtype=pl.String)
        return keys.cast(pl.Float64, strict=False).to_numpy().take(self.values)

    def original(self, row: int, is_rounded: bool = False) -> Any:
        """Return one cell for people to read, or None for a gap. A mean of several has more digits than they want."""
        if self.labels is not None:
            text = str(self.labels.texts[int(self.values[row])]).strip()
            if not level_key(text):
                return None
            if self.spelling.cell_type == "number":
                return int(text) if text.removeprefix("-").isdecimal() else float(text)
            return text == "true" if self.spelling.cell_type == "bool" else text.replace(LIST_SEPARATOR, ", ")
        value = float(self.values[row])
        if np.isnan(value):
            return None
        if self.kind == "ordinal":
            return self.spelling.order[round(value)]
        if self.kind == "date":
            elapsed = timedelta(seconds=value)
            elapsed = timedelta(seconds=round(value)) if is_rounded else elapsed
            moment = datetime(1970, 1, 1) + elapsed
            if self.spelling.cell_type == "datetime":
                return moment
            return str(elapsed if self.spelling.is_clock else moment if value % DAY else moment.date())
        return (
            int(value) if value.is_integer() and abs(value) < 2**53 else float(f"{value:.7g}") if is_rounded else value
        )
