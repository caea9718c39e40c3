"""Numbers as people write them: with separators, currency signs, percent signs and units."""

import re
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
import polars as pl

from howfar.errors import InputError
from howfar.once import once
from howfar.storage.cells import GAP_WORDS, is_gap
from howfar.storage.layout import RawTable
from howfar.tables.column import Flags, Floats, Spelling, gap_cells

_CURRENCY = r"(?:[A-Z]{0,3}\p{Sc}|USD|EUR|GBP|CHF|INR|JPY|CAD|AUD|Rs\.?|kr\.?)"
_AMOUNT = (
    rf"^(?P<sign>[-+]?) ?(?P<before>{_CURRENCY})? ?(?P<sign2>[-+]?)"
    r"(?P<digits>[.,]?\d(?:[\d.,' ]*\d)?\.?(?:[eE][-+]?\d+)?)(?P<sign3>-?)"
    # A unit stands apart, unless it is a common one: 12A is a seat, and 1st is a rank.
    r"(?P<after> ?(?:\p{Sc}|%|°[CF]?|[kcm]?m|[km]?g|lbs?|ml|ms|[KMGT]B)| [^\d\s]{1,12}\d?)?$"
)
_IS_SYMBOL = rf"^(?:{_CURRENCY}|%)$"
_MULTIPLE = re.compile(r"(?i)\W*(?:k|m|b|mn|bn|mio|mrd|cr|thousand|million|billion|trillion|lakh|crore)\.?")
_FORMS = {
    point: rf"^(?:(?:\d+|[1-9]\d{{0,2}}(?:[{group}' ]\d{{3}})+|[1-9]\d?(?:,\d\d)+,\d{{3}}\.?)(?:[{point}]\d*)?"
    rf"|[{point}]\d+)(?:[eE][-+]?\d+)?$"
    for point, group in (".,", ",.")
}
_COULD_BE_GROUPED = re.compile(r"[-+]?(?:[1-9]\d{0,2}\.\d{3}|\d+)")
_STARTS_LIKE_A_NUMBER = re.compile(r"\s*[-+(\N{MINUS SIGN}]?\s?(?:[A-Za-z]{0,3}[^\w\s]|[A-Z]{3}|Rs|kr)?\s?-?\d")
_PLAIN = re.compile(r"[-+]?\d+(?:\.\d*)?(?:[eE][-+]?\d+)?")
_GLANCE, _PROBE = 8, 64
_EVIDENCE_ROWS = 1000


class Parsed(NamedTuple):
    """`strays` marks the cells that are neither a value nor a gap, or is None if there are none."""

    values: Floats
    strays: Flags | None
    spelling: Spelling


def probe(cells: pl.Series) -> list[str]:
    """Return a few cells that are not gaps, from all over a text column."""
    for step in (max(len(cells) // _PROBE, 1), max(len(cells) // _PROBE**2, 1)):
        found = [cell.strip() for cell in cells.gather_every(step).to_list() if cell and not is_gap(cell)]
        if len(found) > _PROBE // 4 or step == 1:
            return found
    present = cells.filter(~gap_cells(cells, GAP_WORDS))
    return [cell.strip() for cell in present.gather_every(max(len(present) // _PROBE, 1))]


def starts_with_plain_numbers(cells: pl.Series) -> bool:
    first = [cell for cell in cells.head(_GLANCE).to_list() if cell]
    return bool(first) and all(map(_PLAIN.fullmatch, first))


def cannot_be_grouped(cells: Iterable[str | None]) -> bool:
    """Return whether some cell is a plain number whose point cannot mark thousands."""
    return any(cell and _PLAIN.fullmatch(cell) and not _COULD_BE_GROUPED.fullmatch(cell) for cell in cells)


def may_be_numbers(sample: list[str]) -> bool:
    return sum(_STARTS_LIKE_A_NUMBER.match(cell) is not None for cell in sample) * 4 >= len(sample)


def are_amounts(sample: list[str]) -> bool:
    """Return whether most of some cells are numbers. It is slower than `may_be_numbers`, and surer."""
    if not sample or all(map(_PLAIN.fullmatch, sample)):
        return bool(sample)
    return may_be_numbers(sample) and _split(pl.Series(sample, dtype=pl.String))["digits"].count() * 2 > len(sample)


def are_fractions(values: Floats) -> Flags:
    """Return which numbers could be shares of 1, as a spreadsheet stores percentages."""
    return np.asarray((values != 0) & (np.abs(values) < 1))


class NumberReader:
    """Reads the numeric columns of one table, which share a decimal mark. `decimal` settles what 1,234 means."""

    def __init__(self, table: RawTable, decimal: str | None) -> None:
        self._table, self._decimal = table, decimal

    def read(self, cells: pl.Series, known: Spelling) -> Parsed:
        dtype = cells.dtype
        if dtype.is_numeric() or dtype in (pl.Boolean, pl.Null):
            return Parsed((cells if dtype == pl.Float64 else cells.cast(pl.Float64)).to_numpy(), None, known)
        if dtype == pl.Duration:
            return Parsed((cells.dt.total_microseconds() / 1e6).to_numpy(), None, known)
        cells = cells if dtype == pl.String else cells.cast(pl.String)
        plain = cells.cast(pl.Float64, strict=False)
        if known.is_final and (known.unit or known.decimal == ","):
            return self._read_formatted(cells, plain, known)
        if plain.null_count() == cells.null_count() or gap_cells(cells.filter(plain.is_null()), GAP_WORDS).all():
            values = plain.to_numpy()
            if known.is_final or not _may_have_thousands_points(cells, values):
                return Parsed(values, None, known)
        return self._read_formatted(cells, plain, known)

    def _read_formatted(self, cells: pl.Series, plain: pl.Series, known: Spelling) -> Parsed:
        parts = _split(cells)
        digits, marks = parts["digits"], parts["mark"]
        unit, decimal = known.unit, known.decimal
        if not known.is_final:
            unit = unit or _usual_mark(marks.drop_nulls())
            decimal = self._own_decimal(digits) or self._settle(cells.name, digits, known._replace(unit=unit))
        fits = digits.str.contains(_FORMS[decimal or "."]) & marks.is_in(["", unit or ""])
        if decimal is None:  # nothing has said what a comma means
            fits &= ~digits.str.contains(",", literal=True)
        ungrouped = digits.str.replace_all("[.' ]" if decimal == "," else "[,' ]", "").str.replace(
            ",", ".", literal=True
        )
        sizes = ungrouped.cast(pl.Float64, strict=False).to_numpy()
        values = np.where(fits.fill_null(False).to_numpy(), np.where(parts["negative"], -sizes, sizes), np.nan)
        values = np.where(np.isinf(plain.to_numpy()), np.inf, values)
        if unit and (known.is_final or not known.unit):
            self._refuse_other_scales(cells, values, marks, unit)
        strays = np.isnan(values) & ~gap_cells(cells, GAP_WORDS)
        return Parsed(values, strays if strays.any() else None, known._replace(decimal=decimal, unit=unit))

    def _refuse_other_scales(self, cells: pl.Series, values: Floats, marks: pl.Series, unit: str) -> None:
        """Most units may be left off a cell, but 0.3 among percentages, or 900000 among millions, is another scale."""
        if unit != "%" and not _MULTIPLE.fullmatch(unit):
            return
        doubtful = (marks != unit).fill_null(False).to_numpy() & (are_fractions(values) if unit == "%" else values != 0)
        if len(rows := np.flatnonzero(doubtful & ~np.isnan(values))):
            raise InputError(
                f"Column {cells.name!r} is in {unit}, but {self._table.where(int(rows[0]))} has "
                f"{cells[int(rows[0])]!r}, which could be on another scale. Write every cell the same way."
            )

    def _own_decimal(self, digits: pl.Series) -> str | None:
        """Return the decimal mark that a column's own cells show, if they do."""
        point, comma = (digits.str.contains(form) for form in _FORMS.values())
        only_point, only_comma = (point & ~comma).sum(), (comma & ~point).sum()
        if only_point or only_comma:
            return "," if only_comma > only_point else "."
        # Whatever writes 900 without decimals would not write the last zero of 52,100 if it were one.
        if self._table.separator in (";", "\t") and not self._decimal and digits.str.contains(r"^[1-9]\d*$").any():
            for group, decimal in (".,", ",."):
                if digits.str.contains(rf"[{group}]\d\d0$").any():
                    return decimal
        return None

    def _settle(self, name: str, digits: pl.Series, known: Spelling) -> str | None:
        """Return the decimal mark of a column that reads both ways."""
        doubtful = digits.filter(digits.str.contains("[.,]"))
        if doubtful.is_empty():
            return known.decimal
        separator, example = self._table.separator, doubtful[0]
        is_english = separator in (",", " ") or known.unit in ("$", "£")
        mark = self._decimal or self._evidence or ("." if is_english else known.decimal)
        if mark or separator is None or (separator != ";" and "." in example):
            return mark or "."
        raise InputError(
            f"Column {name!r} of {self._table.name} has numbers such as {example!r}, whose separator could mark "
            "decimals or thousands. Say which sign marks decimals, with decimal=',' or decimal='.'."
        )

    @once
    def _evidence(self) -> str | None:
        """The decimal mark of the columns that leave no doubt, if they agree."""
        texts = (cells for cells in self._table.frame.head(_EVIDENCE_ROWS) if cells.dtype == pl.String)
        marks = {self._own_decimal(_split(cells)["digits"]) for cells in texts if may_be_numbers(probe(cells))} - {None}
        return marks.pop() if len(marks) == 1 else None


def _may_have_thousands_points(cells: pl.Series, values: Floats) -> bool:
    if np.fmax.reduce(values, initial=0) >= 1000 or cannot_be_grouped(cells.head(_GLANCE).to_list()):
        return False
    return bool(cells.str.contains(".", literal=True).any()) and all(map(_COULD_BE_GROUPED.fullmatch, probe(cells)))


def _split(cells: pl.Series) -> pl.DataFrame:
    """Return each cell's digits, its currency or unit, and whether it is negative. All are null for other text."""
    text = pl.first().str.normalize("NFKC").str.strip_chars()
    text = text.str.replace_many({"\N{MINUS SIGN}": "-", "\N{RIGHT SINGLE QUOTATION MARK}": "'"})
    text = text.str.replace(r"^\((.*)\)$", "-$1")  # how accountants write a loss
    mark = pl.col("before").fill_null("") + pl.col("after").fill_null("").str.strip_chars().str.strip_suffix("s")
    return (
        cells.to_frame()
        .select(text.str.extract_groups(_AMOUNT).struct.unnest())
        .select(
            "digits",
            mark=pl.when(pl.col("digits").is_not_null()).then(mark),
            negative=pl.any_horizontal(pl.col("sign", "sign2", "sign3") == "-").fill_null(False),
        )
    )


def _usual_mark(marks: pl.Series) -> str | None:
    """Return a column's currency or unit. A word after one number in many is a remark, not a unit."""
    counts = marks.filter(marks != "").value_counts().sort("count", marks.name, descending=True)
    if counts.is_empty():
        return None
    is_symbol = counts[marks.name].str.contains(_IS_SYMBOL)[0]
    return str(counts[0, 0]) if is_symbol or counts[0, 1] * 2 > len(marks) else None
