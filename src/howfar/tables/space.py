"""A table with a distance fitted to it."""

import copy
import difflib
import inspect
from collections import Counter
from collections.abc import Mapping
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from howfar.engine.memory import budget, fits_budget
from howfar.engine.source import TileSource
from howfar.errors import HowfarError, InputError, InputTypeError, check_choice
from howfar.once import once
from howfar.storage.atomic import PathLike
from howfar.storage.reading import FileOptions
from howfar.tables import explanation
from howfar.tables.column import Floats, Positions
from howfar.tables.fitting import Choices, fit
from howfar.tables.gower import find_for_table
from howfar.tables.loading import TableOptions
from howfar.tables.new_rows import load_new_rows
from howfar.tables.opening import open_new_rows, open_training_rows
from howfar.tables.sampling import Sample
from howfar.tables.search import Queries, Search
from howfar.tables.searchable import Searchable
from howfar.tables.sources import files_of
from howfar.tables.table import Table
from howfar.tables.view import View

_LARGEST_STAND_IN = 200_000


class Space(Searchable):
    """The rows of a table, with a distance between them that gives each column one vote.

    table: a path, a frame or an array: the training rows. A file that is larger than the memory budget, or a Dask
        frame, is scanned and stays where it is.
    id: the column that names the rows; None finds it, and False numbers the rows.
    target: a column to predict, which is kept out of the distance. It is never guessed.
    columns, ignore: the only columns to compare, and columns to leave out.
    kinds: what some columns are, as in {"zip": "category", "size": ["S", "M", "L"], "tags": "set"}.
    weights: votes by column name. The others have 1.
    metric: "gower", or anything that `howfar.pairwise` takes. `params` are its parameters.
    scale: "standard", "minmax", "robust", "rank", "log", "unit" or "none".
    missing: "median", "mean", "knn", "skip" or "error".
    repeats: what to do with rows that share an id: "error", "rows" or "aggregate".
    sample, seed: keep only so many rows, chosen at random.
    decimal, dayfirst: settle numbers such as 1,234 and dates such as 01/02/2024, where the table does not.
    sheet, header, separator, encoding: how a file is laid out, where that is not worked out rightly.
    """

    def __init__(
        self,
        table: Any,
        id: Any = None,
        target: Any = None,
        columns: Any = None,
        ignore: Any = (),
        kinds: Mapping[Any, Any] | None = None,
        weights: Any = None,
        metric: Any = "manhattan",
        scale: str = "standard",
        missing: str = "median",
        repeats: str = "error",
        *,
        sample: int | None = None,
        seed: int = 0,
        decimal: str | None = None,
        dayfirst: bool | None = None,
        sheet: str | int | None = None,
        header: bool | None = None,
        separator: str | None = None,
        encoding: str | None = None,
        **params: Any,
    ) -> None:
        for name in params.keys() - set(find_for_table(metric)[0].parameters or ()):
            if close := difflib.get_close_matches(name, inspect.signature(Space).parameters, n=1, cutoff=0.8):
                raise InputTypeError(f"Space has no argument {name!r}. Did you mean {close[0]!r}?")
        choices = Choices(metric, scale, missing, copy.deepcopy(weights), copy.deepcopy(params))
        choices.recipe()  # a mistyped option should not wait for a long file
        file = FileOptions(sheet, header, separator, encoding)
        options = TableOptions(id, target, columns, ignore, kinds, repeats, decimal, dayfirst, file)
        judged = open_training_rows(table, options)
        judged = judged if sample is None else _sampled(judged, sample, seed)
        self.__setstate__((judged, choices))

    def __getstate__(self) -> tuple[Table, Choices]:
        return self._training, self.choices

    def __setstate__(self, state: tuple[Table, Choices]) -> None:
        table, self.choices = state
        # It may be a scanned table, whose columns are no rows. `table` is the one that always has them.
        self._training = table.whole("missing='knn'") if self.choices.missing == "knn" else table
        self._fit = fit(self._training, self.choices)
        self._compared = [name for vote in self.view.votes for name in vote]
        self._searches: dict[View, Search] = {}

    @classmethod
    def of_table(cls, table: Table, choices: Choices) -> "Space":
        """Return a space on a table that is already read and judged, such as a changed copy of another's."""
        space = cls.__new__(cls)
        space.__setstate__((table, choices))
        return space

    def refit(self, positions: ArrayLike | None = None, **changes: Any) -> "Space":
        """Return a space on some of the rows, or with another target, metric, scale, missing, weights or parameters.

        The table is not read or judged again. A new metric drops the old one's parameters.
        """
        own = {name: changes.pop(name) for name in ("metric", "scale", "missing", "weights") if name in changes}
        table = self._training.with_target(changes.pop("target")) if "target" in changes else self._training
        params = changes if "metric" in own else {**self.choices.params, **changes}
        table = table if positions is None else table.take(self._positions(positions))
        return self.of_table(table, replace(self.choices, **own, params=params))

    def in_memory(self, seed: int = 0) -> "Space":
        """Return the space itself or, if its rows do not fit the memory budget, one on a sample that does."""
        if fits_budget(size := self._training.size):
            return self
        count = int(np.clip(len(self) * budget() / size / 2, 100, _LARGEST_STAND_IN))
        return self.of_table(_sampled(self._training, count, seed), self.choices)

    @once
    def table(self) -> Table:
        """The training rows, parsed. Those of a scanned table are read now, if they fit the memory budget."""
        return self._training.whole()

    @property
    def name(self) -> str:
        """The file's name, or "the table"."""
        return self._training.name

    @property
    def view(self) -> View:
        """How the metric sees the table: the array that is searched, and the formula on it."""
        return self._fit.view

    def __len__(self) -> int:
        return len(self._training)

    def __repr__(self) -> str:
        kinds = Counter(self.decisions()["kind"])
        counts = ", ".join(f"{count} {kind}" for kind, count in kinds.most_common())
        return f"Space({len(self):,} rows; columns: {counts}; metric={self.view.metric.name!r})"

    @once
    def ids(self) -> NDArray[Any]:
        """The id of each training row."""
        ids = self._training.all_ids().to_numpy()
        ids.flags.writeable = False
        return ids

    @property
    def notes(self) -> tuple[str, ...]:
        """What was decided about the table as a whole, such as a title or a row of totals that was skipped."""
        return self._training.notes

    def decisions(self) -> dict[str, list[Any]]:
        """Return `columns` as plain lists, without the shares, which take some work."""
        return explanation.decisions(self._training, self._fit)

    @property
    def columns(self) -> Any:
        """A frame of every column's kind, the reason, its number of gaps, and its share of a typical distance."""
        share = explanation.column_shares(self._training, self.view.votes, self._typical)
        return explanation.as_frame({**self.decisions(), "share": share}, self._training.library)

    def explain(self, a: Any, b: Any) -> Any:
        """Return a frame of each column's part in the distance between two rows, given as ids or as new rows.

        The parts add up to the distance. `typical` is the column's mean part among pairs of training rows.
        """
        first, second = self._one_row(a), self._one_row(b)
        view = self.view.suiting(first).suiting(second)
        parts = view.parts(view.encode(first), view.encode(second), self._search(view).paired)[0]
        if np.isnan(parts).any():
            raise InputError(f"The {view.metric.name} distance is undefined between these rows. Choose others.")
        return explanation.explanation(first, second, view.votes, parts, self._typical, self._training.library)

    def parts(self, first: ArrayLike, second: ArrayLike) -> tuple[Floats, list[str]]:
        """Return pairs x columns of parts, and the columns' names, for pairs of training rows given by position."""
        parts = self.view.parts(self._encoded(first), self._encoded(second), self._search(self.view).paired)
        return parts, [", ".join(vote) for vote in self.view.votes]

    def paired(self, first: ArrayLike, second: ArrayLike) -> Floats:
        """Return the distances of pairs of training rows given by position, with NaN where there is none."""
        return self._search(self.view).paired(self._encoded(first), self._encoded(second))

    def read(self, rows: Any) -> Table:
        """Return new rows parsed like the training rows. Any method takes them as `rows`, without reading again."""
        return rows if isinstance(rows, Table) else load_new_rows(rows, self._training, self._compared)

    def source(self, rows: Any = None) -> TileSource:
        space = self if self.table is self._training else self.of_table(self.table, self.choices)
        return Searchable.source(space, None if rows is None else self.read(rows))

    def transform(self, rows: Any = None) -> NDArray[Any]:
        """Return new rows, or the training rows, as an array: scaled numbers, and categories one-hot at 0.5."""
        return self.view.transform(self.table if rows is None else self.read(rows))[0]

    @property
    def feature_names(self) -> list[str]:
        """The name of each column of `transform`."""
        return self.view.transform(self._training.take(np.arange(1)))[1]

    def save(self, path: PathLike) -> None:
        """Write the space to one file, which holds no code."""
        from howfar.tables.saving import save_space

        save_space(path, self._training.whole("Saving a space"), self.choices, self._compared)

    @classmethod
    def load(cls, path: PathLike, library: str | None = None) -> "Space":
        """Return a saved space. Its frames are of the kind that it was fitted on, unless `library` names another."""
        from howfar.tables.saving import load_space

        check_choice("library", library, ("pandas", "polars", "pyarrow", None))
        table, choices = load_space(path)
        return cls.of_table(replace(table, library=library or table.library, files=tuple(files_of(path))), choices)

    @once
    def _typical(self) -> Floats:
        pairs = explanation.typical_pairs(len(self), self.view.affordable_pairs())
        return explanation.mean_parts(self.parts(*pairs)[0])

    def _files(self, rows: Any) -> list[str]:
        return [*self._training.files, *super()._files(rows)]

    def _search(self, view: View) -> Search:
        if view not in self._searches:
            self._searches[view] = Search(partial(self._training.rows, view), len(self), view.metric, view.params)
        return self._searches[view]

    def _encoded(self, positions: ArrayLike) -> NDArray[Any]:
        return self.view.encode(self._training.take(self._positions(positions)))

    def _positions(self, given: ArrayLike) -> Positions:
        """Read positions as NumPy does: counted from the end if negative, or as a mask."""
        rows = np.asarray(given)
        if rows.dtype == bool:
            return np.asarray(np.arange(len(self))[rows])
        if rows.size and (rows.dtype.kind not in "iu" or not -len(self) <= rows.min() <= rows.max() < len(self)):
            raise InputError(f"Positions of rows are whole numbers under {len(self):,}, and these are not: {rows}.")
        return np.where(rows < 0, rows + len(self), rows).astype(np.int64)

    def _one_row(self, given: Any) -> Table:
        if not (isinstance(given, Mapping | list) or hasattr(given, "shape")) or isinstance(given, np.generic):
            return self._training.take(np.array([self._training.lookup.position(given)]))
        if len(row := self.read(given)) != 1:
            raise InputError(f"`explain` compares two single rows, and {len(row):,} were given as one. Pick one.")
        return row

    def _prepare(self, rows: Any, ids: Any) -> tuple[Search, Queries]:
        view, training = self.view, self._training
        if ids is not None:
            own = training.lookup.positions(ids)
            return self._search(view), Queries(training.take(own).rows(view), training.library, own)
        if rows is None:
            return self._search(view), Queries(None, training.library)
        try:
            table = rows if isinstance(rows, Table) else open_new_rows(rows, training, self._compared)
        except HowfarError:
            if training.lookup.are_all_ids(rows):
                raise InputError(f"`rows` takes new rows. For training rows, pass ids={rows!r}.") from None
            raise
        view = view.suiting(table)
        return self._search(view), Queries(table.rows(view), table.library)


def _sampled(table: Table, size: int, seed: int) -> Table:
    rows = Sample(size, seed).positions(len(table))
    if len(rows) == len(table):
        return table
    note = f"Took a sample of {len(rows):,} of the {len(table):,} rows, with seed {seed}."
    return replace(table.take(rows), notes=(*table.notes, note))
