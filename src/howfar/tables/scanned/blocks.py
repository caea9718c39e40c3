"""Passes over a stored table: each block as cells, or parsed as its columns were judged."""

import operator
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial, reduce
from itertools import accumulate
from typing import Any, TypeVar

import numpy as np
import polars as pl

from howfar.engine.memory import budget
from howfar.storage.large_text import StoredText
from howfar.storage.layout import RawTable
from howfar.storage.reading import FileOptions
from howfar.storage.stored import Stored
from howfar.streaming.runners import each_block_at
from howfar.tables.column import ZERO_OR_ONE, Column, Labels, Positions, Spelling, gap_cells
from howfar.tables.ids import as_ids, as_written
from howfar.tables.parsing import Parser
from howfar.tables.sources import Source, open_table
from howfar.tables.table import Table

T = TypeVar("T")

# Parsing a block takes as much again, and the sample and the answers are held too. Larger blocks are no faster.
_SHARE_FOR_A_BLOCK, _LARGEST_BLOCK = 1 / 6, 128 << 20


@dataclass(frozen=True)
class Reader:
    """What a worker needs to read a block. `layout` and `judged` have no rows.

    `orders` has the columns that are ordered categories. `names` has the table's name for each stored column that it
    uses, where that is not all of them under their own.
    """

    layout: RawTable
    orders: Mapping[str, pl.DataType]
    names: Mapping[str, str] | None = None
    judged: Table | None = None

    def cells(self, block: Any, first: int) -> RawTable:
        frame = open_table(block, self.layout.name, FileOptions()).table.frame
        if self.orders:
            frame = frame.with_columns(frame[name].cast(dtype) for name, dtype in self.orders.items() if name in frame)
        if self.names is not None:
            frame = pl.DataFrame([frame[theirs].alias(ours) for theirs, ours in self.names.items() if theirs in frame])
        return replace(self.layout, frame=frame, positions=range(first, first + len(frame)))

    def knowing(self, table: Table) -> "Reader":
        nothing = np.arange(0)
        columns = {
            name: replace(column, values=nothing, labels=column.labels and Labels(column.labels.texts.clear()))
            for name, column in table.columns.items()
        }
        return replace(self, judged=replace(table, columns=columns, ids=table.ids.clear()))

    def parser(self, raw: RawTable) -> Parser:
        """Whatever there is to warn of was said when the sample was judged."""
        assert self.judged is not None
        return Parser(raw, self.judged.decimal, warn=lambda _: None)

    def table(self, raw: RawTable, names: Sequence[str]) -> Table:
        """Return some columns of some rows. The rows go by their positions, unless the id is among the columns."""
        assert self.judged is not None
        judged, parser = self.judged, self.parser(raw)
        columns = {name: self.column(raw.frame.get_column(name), parser) for name in names}
        labels = columns[judged.id_name].labels if judged.id_name in columns else None
        positions = raw.positions
        numbers = np.arange(positions.start, positions.stop) if isinstance(positions, range) else positions
        return replace(judged, columns=columns, ids=labels.texts if labels else pl.Series(numbers))

    def column(self, cells: pl.Series, parser: Parser) -> Column:
        assert self.judged is not None
        like = self.judged.columns[cells.name]
        if like.kind == "id":
            found = Column.of_ids(like.name, self.ids(cells))
        elif like.kind == "ignored" and like.labels is None:
            found = Column.of_gaps(like.name, gap_cells(cells), like.kind, like.reason)
        elif like.reason == ZERO_OR_ONE:
            found = Column.of_zeros_and_ones(like.name, parser.numbers(cells, Spelling()).values)
        else:
            found = parser.read(cells, like.kind, like.spelling._replace(is_final=True))
        return replace(like, values=found.values, labels=found.labels)

    def ids(self, cells: pl.Series) -> pl.Series:
        assert self.judged is not None
        return as_ids(cells) if self.judged.ids.dtype.is_integer() else as_written(cells)


@dataclass(frozen=True)
class Blocks:
    """`can_select` says whether cells have the stored columns' names, so that some can be read alone."""

    stored: Stored
    reader: Reader
    can_select: bool

    @classmethod
    def of(cls, stored: Stored, orders: Mapping[str, pl.DataType]) -> tuple["Blocks", Source]:
        """Return the blocks, and a source with their columns and no rows."""
        head = stored.read(0, 1)
        source = open_table(head, stored.name, FileOptions())
        own = RawTable(source.table.frame.clear(), stored.name, has_header=source.table.has_header)
        layout = stored.layout if isinstance(stored, StoredText) else own
        can_select = own.frame.columns == list(getattr(head, "columns", ()))
        return cls(stored, Reader(layout, orders), can_select), Source(
            layout, "pandas" if hasattr(head, "iloc") else None
        )

    def renamed(self, names: Mapping[str, str]) -> "Blocks":
        """Return only some columns, each under another name."""
        return replace(self, stored=self.with_only(list(names)), reader=replace(self.reader, names=names))

    def __len__(self) -> int:
        return len(self.stored)

    def knowing(self, table: Table) -> "Blocks":
        return replace(self, reader=self.reader.knowing(table))

    def with_only(self, names: Sequence[str] | None) -> Stored:
        if not (names and self.can_select):
            return self.stored
        theirs = {ours: theirs for theirs, ours in (self.reader.names or {}).items()}
        return self.stored.select([theirs.get(name, name) for name in dict.fromkeys(names)])

    def each(self, function: Callable[[RawTable], T], names: Sequence[str] | None = None) -> Iterator[T]:
        """Yield what a picklable function makes of each block's cells, in order. `names` are the columns it needs."""
        return self._each(self.with_only(names), function)

    def _each(self, stored: Stored, function: Callable[[RawTable], T]) -> Iterator[T]:
        spans = stored.spans(min(budget() * _SHARE_FOR_A_BLOCK, _LARGEST_BLOCK) / stored.row_bytes)
        return each_block_at(stored, partial(_on_cells, self.reader, function), spans)

    def add_up(self, function: Callable[[Table], T], names: Sequence[str]) -> T:
        """Return the sum of a function of each block, parsed."""
        return reduce(operator.add, self.each(partial(_on_table, self.reader, function, names), names))

    def take(self, rows: Positions, names: Sequence[str] | None = None) -> RawTable:
        """Return the cells of some rows. Of each part, only the stretch that holds any is read."""
        stored = self.with_only(names)
        wanted, order = np.unique(rows, return_inverse=True)
        starts = list(accumulate(map(len, stored.parts), initial=0))
        pieces = np.split(wanted, wanted.searchsorted(starts[1:-1]))
        parts, kept, count = [], [], 0
        for part, start, piece in zip(stored.parts, starts, pieces, strict=False):
            if len(piece):
                parts.append(part.cut(int(piece[0]) - start, int(piece[-1]) + 1 - start))
                kept.append(piece - piece[0] + count)
                count += len(parts[-1])
        if not parts:
            return replace(self.reader.cells(stored.read(0, 0), 0), positions=range(0))
        frames = self._each(Stored(parts, stored.name, stored.row_bytes), partial(_picked, np.concatenate(kept)))
        frame = pl.concat(frames, how="vertical_relaxed")
        return replace(self.reader.layout, frame=frame[order].rechunk(), positions=np.asarray(rows).tolist())


def _on_cells(reader: Reader, function: Callable[[RawTable], T], block: Any, span: range) -> T:
    return function(reader.cells(block, span.start))


def _on_table(reader: Reader, function: Callable[[Table], T], names: Sequence[str], raw: RawTable) -> T:
    return function(reader.table(raw, names))


def _picked(rows: Positions, raw: RawTable) -> pl.DataFrame:
    assert raw.positions is not None
    first = raw.positions[0]
    frame = raw.frame[rows[rows.searchsorted(first) : rows.searchsorted(first + len(raw.frame))] - first]
    # Picked texts are views, which would keep the whole block in memory.
    return pl.read_ipc(frame.write_ipc(None).getvalue()) if pl.String in frame.dtypes else frame
