"""A judged table whose rows stay where they are stored."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from copy import copy
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
import polars as pl

from howfar.engine.memory import budget, check_fits, fits_budget
from howfar.engine.rows import Rows
from howfar.errors import TooLargeError
from howfar.once import once
from howfar.storage.layout import RawTable
from howfar.streaming.scans import Scan
from howfar.tables.column import Column, Flags, Positions
from howfar.tables.features import Measured
from howfar.tables.ids import Lookup, NumberedLookup, matching, numbered
from howfar.tables.questions import Answers, Seen, about, run, together
from howfar.tables.scanned.blocks import Blocks, Reader
from howfar.tables.table import Table
from howfar.tables.view import View

# A parsed cell, its copy while blocks are joined, and what is searched.
_BYTES_FOR_A_CELL = 32


@dataclass(frozen=True, eq=False, kw_only=True)
class ScannedTable(Table):
    """`columns` are outlines, which show every level and both extremes but are no rows. `ids` are a sample's."""

    blocks: Blocks
    gap_counts: Mapping[str, int]
    # What a row's ids and other texts take in memory.
    text_bytes: float

    def __len__(self) -> int:
        return len(self.blocks)

    @once
    def lookup(self) -> Lookup:
        return NumberedLookup(len(self)) if self.id_name is None else _ScannedLookup(self, self.id_name)

    @property
    def size(self) -> float:
        return len(self) * (_BYTES_FOR_A_CELL * len(self.columns) + 2 * self.text_bytes)

    def whole(self, purpose: str = "This") -> Table:
        if not fits_budget(self.size):
            raise TooLargeError(
                f"{purpose} needs all {len(self):,} rows of {self.name} in memory, which takes about "
                f"{self.size / 1e6:,.0f} MB, and the budget is {budget() / 1e6:,.0f} MB. Use some of the rows, with "
                "sample=, or allow more with memory=."
            )
        names = list(self.columns)
        tables = list(self.blocks.each(partial(self.blocks.reader.table, names=names)))
        ids = pl.concat([table.ids for table in tables], rechunk=True)
        columns = {name: _joined([table.columns[name] for table in tables], ids) for name in names}
        return self._as_own(replace(tables[0], columns=columns, ids=ids))

    def all_ids(self) -> pl.Series:
        check_fits(len(self) * (64 + self.text_bytes), f"Every id of {self.name}", "Results have their own, as .ids.")
        if self.id_name is None:
            return pl.int_range(len(self), eager=True)
        return pl.concat(self.blocks.each(partial(_ids, self.blocks.reader, self.id_name), [self.id_name]))

    def take(self, rows: Positions) -> Table:
        return self._as_own(self.blocks.reader.table(self.blocks.take(rows), list(self.columns)))

    def _as_own(self, table: Table) -> Table:
        changeable = ("target_name", "notes", "is_aggregated", "files")
        return replace(table, **{name: getattr(self, name) for name in changeable})

    def survey(self) -> None:
        """Outlines differ in length, and are short."""

    def _learn(self, features: Sequence[Measured]) -> Iterable[Any]:
        lessons = (about(each.present, each.learn(Seen(each.present(self), is_all=False))) for each in features)
        names = [name for each in features for name in each.columns]
        return run(together(lessons), partial(self.blocks.add_up, names=names))

    def count_gaps(self, name: str) -> int:
        return self.gap_counts[name]

    def find_rows(self, test: Callable[[Table], Flags], columns: list[str]) -> tuple[int, str]:
        count, firsts = self.blocks.add_up(partial(_found, test), [*columns, *filter(None, [self.id_name])]).each
        return count, firsts[0] if firsts else ""

    def describe_row(self, row: int) -> str:
        return self.take(np.array([row])).describe_row(0)

    def rows(self, view: View) -> Scan:
        names = [name for vote in view.votes for name in vote]
        stored = copy(self.blocks.with_only(names))
        stored.row_bytes += 8 * (len(names) + 2 * len(view.owners))
        scan = Scan(stored, self.name, partial(_encoded, self.blocks.reader, view, names))
        if self.id_name is None:
            return scan
        decode_ids = partial(_ids_of_block, self.blocks.reader, self.id_name)
        return replace(scan, ids=self.blocks.with_only([self.id_name]), decode_ids=decode_ids)


def _joined(pieces: list[Column], ids: pl.Series) -> Column:
    first = pieces[0]
    if first.kind == "id":
        return Column.of_ids(first.name, ids, first.reason)
    if first.labels is None:
        return replace(first, values=np.concatenate([piece.values for piece in pieces]))
    texts = [piece.labels.texts for piece in pieces if piece.labels]
    merged = Column.of_text(pl.concat(texts), first.kind)
    codes = np.split(merged.values, np.cumsum([len(each) for each in texts[:-1]]))
    values = np.concatenate([own[piece.values] for own, piece in zip(codes, pieces, strict=True)])
    return replace(first, values=values, labels=merged.labels)


def _found(test: Callable[[Table], Flags], table: Table) -> Answers:
    count, first = table.find_rows(test, [])
    return Answers(count, [first] * bool(count))


def _encoded(reader: Reader, view: View, names: Sequence[str], block: Any) -> Rows:
    table = reader.table(reader.cells(block, 0), names)
    return Rows(view.encode(table), table.name, None, view.headings)


class _ScannedLookup(Lookup):
    """A mistyped id gets its suggestions from the sample."""

    def __init__(self, table: ScannedTable, id_name: str) -> None:
        super().__init__(table.ids)
        self._blocks, self._name = table.blocks, id_name

    def __len__(self) -> int:
        return len(self._blocks)

    def _matching(self, wanted: pl.Series) -> pl.DataFrame:
        return pl.concat(self._blocks.each(partial(_matches, self._blocks.reader, self._name, wanted), [self._name]))


def _ids_of_block(reader: Reader, name: str, block: Any) -> pl.Series:
    return _ids(reader, name, reader.cells(block, 0))


def _ids(reader: Reader, name: str, raw: RawTable) -> pl.Series:
    return reader.ids(raw.frame.get_column(name))


def _matches(reader: Reader, name: str, wanted: pl.Series, raw: RawTable) -> pl.DataFrame:
    assert raw.positions is not None
    found = matching(numbered(_ids(reader, name, raw), raw.positions[0]), wanted)
    return pl.DataFrame(found.to_dict(as_series=False), found.schema)  # a copy, which does not hold on to the block
