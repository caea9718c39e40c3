"""A long table of who rated or bought what, as a sparse matrix of users by items."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import polars as pl
from scipy.sparse import csr_array

from howfar.errors import InputError, InputTypeError, check_choice, suggest, warn
from howfar.once import once
from howfar.storage.reading import FileOptions
from howfar.tables import ids, names
from howfar.tables.column import Flags, Floats, Positions, Spelling
from howfar.tables.judge import judge
from howfar.tables.parsing import Parser
from howfar.tables.sources import open_table

REPEATS = ("mean", "sum", "last")


@dataclass(frozen=True, eq=False)
class Ratings:
    """One entry for each line of the table. `users` and `items` are positions in the sorted ids; a gap is NaN."""

    user_ids: pl.Series
    item_ids: pl.Series
    users: Positions
    items: Positions
    values: Floats | None
    times: Floats | None
    repeats: str
    library: str
    notes: tuple[str, ...]

    def take(self, lines: Flags | Positions) -> "Ratings":
        values, times = (None if each is None else each[lines] for each in (self.values, self.times))
        return replace(self, users=self.users[lines], items=self.items[lines], values=values, times=times)

    @once
    def matrix(self) -> csr_array:
        """Users x items, with an entry for each pair that occurs: its rating, or 1 where there are no ratings."""
        matrix = self._summed(np.ones(len(self.users)) if self.values is None else self.values)
        if matrix.nnz == len(self.users):
            return matrix
        if self.values is None:
            matrix.data = matrix.data if self.repeats == "sum" else np.ones(matrix.nnz)
            return matrix
        is_rated = ~np.isnan(self.values)
        if self.repeats == "last":
            order = np.lexsort((is_rated,) if self.times is None else (np.nan_to_num(self.times), is_rated))[::-1]
            pairs = self.users.astype(np.int64) * len(self.item_ids) + self.items
            return self.take(order[np.unique(pairs[order], return_index=True)[1]]).matrix
        sums, counts = self._summed(np.nan_to_num(self.values)).data, self._summed(is_rated * 1.0).data
        matrix.data = np.where(counts > 0, sums / (np.maximum(counts, 1) if self.repeats == "mean" else 1), np.nan)
        return matrix

    def _summed(self, values: Floats) -> csr_array:
        return csr_array((values, (self.users, self.items)), (len(self.user_ids), len(self.item_ids)))


def read_ratings(
    data: Any,
    wanted: dict[str, Any],
    repeats: str,
    /,
    decimal: str | None = None,
    dayfirst: bool | None = None,
    **layout: Any,
) -> Ratings:
    """`wanted` names the columns of the user, the item, the rating and the time. The last two may be None."""
    check_choice("decimal", decimal, (".", ",", None))
    for name in layout.keys() - vars(FileOptions()).keys():
        raise InputTypeError(f"Recommender has no argument {name!r}. See help(howfar.Recommender) for those it has.")
    source = open_table(data, "the ratings", FileOptions(**layout))
    frame, parser = source.table.frame, Parser(source.table, decimal, dayfirst)
    for role in ("user", "item"):
        if wanted[role] is None:
            raise InputError(f"Name the column of {role}s with {role}=. {suggest(role, frame.columns)}")
    found = {role: names.find(name, frame.columns, role) for role, name in wanted.items() if name is not None}
    if len(set(found.values())) < len(found):
        raise InputError(f"One column cannot have two roles, and {found} were given. Name different columns.")
    values = parser.read(frame[found["rating"]], "number", Spelling()).values if "rating" in found else None
    times = _times(frame[found["time"]], parser) if "time" in found else None

    users, items = (ids.as_ids(cells) for cells in frame[found["user"], found["item"]].fill_nan(None))
    if users.has_nulls() or items.has_nulls():
        is_whole = users.is_not_null() & items.is_not_null()
        warn(f"Left out {len(frame) - is_whole.sum():,} of the {len(frame):,} rows, which name no user or no item.")
        users, items = (ids.as_ids(each.filter(is_whole)) for each in (users, items))
        values, times = (None if each is None else each[is_whole.to_numpy()] for each in (values, times))
    if not len(users):
        raise InputError(f"There are no rows in {source.table.name}. Give one for each rating or purchase.")
    (user_ids, user_codes), (item_ids, item_codes) = _numbered(users), _numbered(items)
    notes = tuple(source.table.notes)
    return Ratings(
        user_ids, item_ids, user_codes, item_codes, values, times, repeats, source.library or "polars", notes
    )


def _times(cells: pl.Series, parser: Parser) -> Floats:
    column = judge(cells, parser)
    return column.values if column.kind == "date" else parser.read(cells, "number", Spelling()).values


def _numbered(cells: pl.Series) -> tuple[pl.Series, Positions]:
    distinct = cells.unique().sort()
    return distinct, cells.replace_strict(distinct, pl.int_range(len(distinct), dtype=pl.Int32, eager=True)).to_numpy()
