"""A table that has been read and judged. Nothing in it depends on a metric or on statistics of its rows."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from operator import methodcaller
from typing import TYPE_CHECKING, Any

import numpy as np
import polars as pl

from howfar.engine.rows import Rows
from howfar.errors import InputError
from howfar.once import once
from howfar.tables import names, wide
from howfar.tables.column import Column, Flags, Positions, Spelling
from howfar.tables.ids import Lookup
from howfar.tables.questions import Seen, run

if TYPE_CHECKING:
    from howfar.tables.features import Measured
    from howfar.tables.search import Side
    from howfar.tables.view import View


@dataclass(frozen=True, eq=False)
class Table:
    """`columns` has every column, in the order given. The target keeps its own kind, such as number or flag."""

    columns: dict[str, Column]
    ids: pl.Series
    name: str = "the table"
    id_name: str | None = None
    target_name: str | None = None
    has_header: bool = True
    # Whether rows that shared an id were combined, as new rows then are too.
    is_aggregated: bool = False
    # The kind of frame that results come back in.
    library: str = "polars"
    # What was decided about the table as a whole.
    notes: tuple[str, ...] = ()
    # The decimal mark and the encoding that the user gave, which hold for new rows too.
    decimal: str | None = None
    encoding: str | None = None
    files: tuple[str, ...] = ()

    def __len__(self) -> int:
        return len(self.ids)

    @property
    def target(self) -> Column | None:
        return None if self.target_name is None else self.columns[self.target_name]

    @once
    def plain_numbers(self) -> dict[str, Spelling]:
        """The columns in which a new row's number is taken as it is, with their spellings."""
        columns = (each for each in self.columns.values() if each.kind == "number" and each.spelling.unit != "%")
        return {each.name: each.spelling for each in columns}

    @once
    def lookup(self) -> Lookup:
        return Lookup(self.ids)

    @property
    def size(self) -> float:
        """About how many more bytes it would take to have all the rows in memory."""
        return 0

    def whole(self, purpose: str = "This") -> "Table":
        """Return the table with all its rows in memory."""
        return self

    def all_ids(self) -> pl.Series:
        return self.ids

    def rows(self, view: "View") -> "Side":
        """Return what the engine compares."""
        return Rows(view.encode(self), self.name, self.ids, view.headings)

    def take(self, rows: Positions) -> "Table":
        columns = {name: column.take(rows) for name, column in self.columns.items()}
        return replace(self, columns=columns, ids=self.ids.gather(rows))

    def with_target(self, target: object) -> "Table":
        """Return the table with another target, or with none. The old one is then compared like any column."""
        name = None if target is None else names.find(target, self.columns, "target")
        if name is not None and (column := self.columns[name]).kind in ("id", "ignored", "place"):
            raise InputError(
                f"Column {name!r} was read as {column.kind} ({column.reason}), so it cannot become the target. Make "
                f"the space again, with target={name!r}."
            )
        return replace(self, target_name=name)

    def teach(self, features: Sequence["Measured"]) -> None:
        """Give features their statistics, from all the rows. They are kept for the next fit."""
        new = [feature for feature in features if feature.lesson not in self._learned]
        self._learned.update(zip((feature.lesson for feature in new), self._learn(new), strict=True))
        for feature in features:
            feature.adopt(self._learned[feature.lesson])

    @once
    def _learned(self) -> dict[object, Any]:
        return {}

    def survey(self) -> None:
        """Find the extremes and the gaps of many columns in one step, where that is quicker."""
        wide.survey(self.columns.values(), len(self))

    def _learn(self, features: Sequence["Measured"]) -> Iterable[Any]:
        from howfar.tables.features import Quantity

        known = Quantity.learn_at_once(features, self)
        for feature in features:
            if feature.lesson in known:
                yield known[feature.lesson]
            else:
                values = feature.present(self)
                yield run(feature.learn(Seen(values, is_all=True)), methodcaller("__call__", values))

    def count_gaps(self, name: str) -> int:
        return int(np.count_nonzero(self.columns[name].gaps()))

    def find_rows(self, test: Callable[["Table"], Flags], columns: list[str]) -> tuple[int, str]:
        """Return how many rows pass a test of some columns, and a description of the first."""
        rows = np.flatnonzero(test(self))
        return len(rows), self.describe_row(rows[0]) if len(rows) else ""

    def describe_row(self, row: int) -> str:
        return f"the row with id {self.ids[int(row)]!r}"
