"""Read a column as a kind that is already known. Training rows and new rows both come through here."""

from collections.abc import Callable, Mapping
from dataclasses import replace

import numpy as np
import polars as pl

from howfar.errors import InputError, suggest, warn
from howfar.storage.cells import GAP_WORDS
from howfar.storage.layout import RawTable
from howfar.tables.column import LIST_SEPARATOR, Column, Spelling, Variety, gap_cells, level_key
from howfar.tables.dates import read_dates
from howfar.tables.numerals import NumberReader, Parsed, are_fractions

_USUAL_SEPARATOR = "|"
_SET_SEPARATORS = (LIST_SEPARATOR, _USUAL_SEPARATOR, ";", ",")


class Parser:
    """`decimal` and `dayfirst` settle numbers and dates that read both ways.

    Where the table is a sample, `varieties` has what has been counted over all the rows, by column.
    """

    def __init__(
        self,
        table: RawTable,
        decimal: str | None = None,
        dayfirst: bool | None = None,
        varieties: Mapping[str, Variety] | None = None,
        warn: Callable[[str], object] = warn,
    ) -> None:
        self.table, self._numbers, self._dayfirst = table, NumberReader(table, decimal), dayfirst
        self.varieties, self.warn = varieties or {}, warn

    def variety(self, column: Column) -> Variety:
        assert column.labels is not None
        if column.name in self.varieties:
            return self.varieties[column.name]
        return Variety.of(np.bincount(column.values)[~gap_cells(column.labels.texts, GAP_WORDS)])

    def numbers(self, cells: pl.Series, known: Spelling) -> Parsed:
        return self._numbers.read(cells, known)

    def dates(self, cells: pl.Series, known: Spelling) -> Parsed:
        known = known._replace(dayfirst=self._dayfirst) if known.dayfirst is None else known
        return read_dates(cells, known, self.table.name)

    def read(self, cells: pl.Series, kind: str, known: Spelling, reason: str = "") -> Column:
        if cells.dtype in (pl.List, pl.Array):
            items = cells.cast(pl.List(pl.String))
            cells = items.list.join(known.separator or LIST_SEPARATOR)
        elif known.separator == LIST_SEPARATOR:  # the training rows had lists, and these have text
            known = known._replace(separator=_USUAL_SEPARATOR)
        if kind in ("number", "place", "date"):
            parsed = self.dates(cells, known) if kind == "date" else self.numbers(cells, known)
            return self.accept(cells, parsed, kind, reason)
        column = Column.of_text(cells, kind, reason)
        if kind == "ordinal":
            return self._ranked(column, known)
        if kind == "set" and known.separator is None:
            assert column.labels is not None
            texts = column.labels.texts.str
            found = next(
                (each for each in _SET_SEPARATORS if texts.contains(each, literal=True).any()), _USUAL_SEPARATOR
            )
            known = known._replace(separator=found)
        return replace(column, spelling=known)

    def read_like(self, cells: pl.Series, like: Column) -> Column:
        """Return new rows' cells as their training column was read."""
        column = replace(self.read(cells, like.kind, like.spelling), name=like.name)
        if like.kind == "number" and (row := _at_odds_over_percent(cells, column, like)) is not None:
            theirs = "percentages" if like.spelling.unit == "%" else "fractions"
            raise InputError(
                f"Column {like.name!r} holds {theirs} in the training rows, and {self.table.where(row)} has "
                f"{cells[row]!r}, which could be on another scale. Write it as they do, "
                f"{'with' if like.spelling.unit == '%' else 'without'} a percent sign."
            )
        return column

    def accept(self, cells: pl.Series, parsed: Parsed, kind: str, reason: str) -> Column:
        """Return parsed values as a column, unless some cell cannot be used."""
        name, what = cells.name, "date" if kind == "date" else "number"
        if parsed.strays is not None:
            row, count = int(np.argmax(parsed.strays)), int(parsed.strays.sum())
            others = f" ({count:,} such cells in all)" if count > 1 and self.table.positions is None else ""
            found = f"Column {name!r} holds {what}s, but {self.table.where(row)} has {str(cells[row])[:40]!r}{others}"
            if not parsed.spelling.is_declared:
                raise InputError(
                    f"{found}. Correct it, or pass kinds={ {name: what} } to read it as a gap, or "
                    f"kinds={ {name: 'category'} } to compare the column as text."
                )
            self.warn(f"{found}, read as a gap.")
        if np.isinf(parsed.values).any():
            where = self.table.where(int(np.argmax(np.isinf(parsed.values))))
            raise InputError(f"Column {name!r} is infinite in {where}. Replace the value, or empty the cell.")
        return Column(name, kind, reason, parsed.values, spelling=parsed.spelling)

    def _ranked(self, column: Column, known: Spelling) -> Column:
        assert column.labels is not None
        texts, keys = column.labels.texts, column.labels.keys
        ranks = {"": np.nan} | {level_key(level) or level.casefold(): rank for rank, level in enumerate(known.order)}
        # An order may have a level that would otherwise be a gap, such as NA.
        keys = [
            key or (text.casefold() if text.casefold() in ranks else "") for key, text in zip(keys, texts, strict=True)
        ]
        if unknown := [code for code, key in enumerate(keys) if key not in ranks]:
            code = unknown[0]
            where = self.table.where(int(np.argmax(column.values == code)))
            raise InputError(
                f"Column {column.name!r} has {texts[code]!r} in {where}, which is not in its order. "
                f"{suggest(texts[code], known.order)} Correct it, or add it to the order."
            )
        return Column(column.name, "ordinal", column.reason, column.through([ranks[key] for key in keys]), None, known)


def _at_odds_over_percent(cells: pl.Series, new: Column, training: Column) -> int | None:
    """Return a new row with 15% where the training rows have 0.15, or the other way round."""
    if new.spelling.unit != "%":
        return None
    has_sign = cells.cast(pl.String).str.contains("%", literal=True).fill_null(False).to_numpy()
    if training.spelling.unit == "%":
        doubtful = ~has_sign & are_fractions(new.values) & (np.fmax.reduce(np.abs(new.values), initial=0) <= 1)
    else:
        doubtful = has_sign & (np.fmax.reduce(np.abs(training.values)) <= 1)
    return int(np.argmax(doubtful)) if doubtful.any() else None
