"""The row of totals that a report ends with, which is none of the table's rows."""

import numpy as np
import polars as pl

from howfar.storage.layout import RawTable
from howfar.tables import names
from howfar.tables.column import Floats, Spelling
from howfar.tables.parsing import Parser

_WORDS = frozenset({"total", "totals", "grandtotal", "sum", "summe", "gesamt"})


def drop(raw: RawTable, parser: Parser) -> None:
    """Leave out a file's last row if it says that it is a total, and is one."""
    if raw.lines is not None and len(raw.frame) > 2 and is_named_so(raw):
        rest, last = sums(raw.frame, parser, len(raw.frame) - 1)
        if agree(last, rest):
            raw.notes.append(note(raw))
            raw.frame = raw.frame.head(-1)


def is_named_so(raw: RawTable) -> bool:
    return any(names.plain(cell) in _WORDS for cell in raw.frame.row(-1))


def sums(frame: pl.DataFrame, parser: Parser, split: int) -> Floats:
    """Return each column's sum over the rows before a position, and over the others."""
    columns = (np.split(parser.numbers(cells, Spelling()).values, [split]) for cells in frame)
    return np.array([list(map(np.nansum, parts)) for parts in columns]).T


def agree(last: Floats, rest: Floats) -> bool:
    return bool((np.isclose(rest, last, rtol=1e-3) & (last != 0)).any())


def note(raw: RawTable) -> str:
    where = raw.where(len(raw.frame) - 1).removesuffix(f" of {raw.name}")
    return f"Skipped the row of totals ({where})."
