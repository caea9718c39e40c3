"""SciPy's sparse matrices, and Python sets, which are sparse rows of flags."""

from collections import defaultdict
from collections.abc import Iterable, Set
from itertools import chain, count, repeat
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from howfar.engine.kinds import SetRows, SparseRows
from howfar.engine.rows import Rows
from howfar.errors import InputError, InputTypeError
from howfar.inputs.arrays import as_numbers
from howfar.inputs.items import read_items


def from_sparse(data: Any, name: str) -> tuple[SparseRows, bool]:
    """Return rows, and whether they were one bare row. Repeated entries add up, as they do in SciPy."""
    if data.ndim > 2:
        raise InputError(f"{name} has shape {data.shape}. Flatten each row, as in {name}.reshape({data.shape[0]}, -1).")
    bare = data.ndim == 1
    matrix = (data.reshape(1, -1) if bare else data).tocsr()
    # A new object over the same arrays, which does not trust what the caller's has cached about their order.
    try:
        matrix = csr_array((matrix.data, matrix.indices, matrix.indptr), matrix.shape)
        matrix.check_format()
    except ValueError as error:
        raise InputError(f"{name} is not a valid sparse matrix: {error}. Build it again.") from None
    if not matrix.has_canonical_format:
        matrix = matrix.copy()
        matrix.sum_duplicates()
    rows = SparseRows.labelled_like(Rows(None, name), matrix, fill=0.0)
    matrix.data = as_numbers(_Entries.labelled_like(rows, matrix.data[None], rows=rows)).values[0]
    return rows, bare


class _Entries(Rows):
    """A sparse matrix's stored values as one dense row, whose cells keep their places in messages."""

    extras = ("rows",)
    rows: SparseRows

    def describe_cell(self, row: int, column: int) -> str:
        return self.rows.describe_cell(*self.rows.place_of(column))


def read_sets(data: Any, name: str, universe: Iterable[Any] | None) -> SetRows:
    """Read reference sets. Without a `universe` it is every member that they have."""
    labels, sets = read_items(data, name, Set, "set")
    if universe is None:
        # One pass numbers the members as they come, since walking the sets is most of the cost.
        numbers: dict[Any, int] = defaultdict(count().__next__)
        met = np.fromiter(map(numbers.__getitem__, chain.from_iterable(sets)), np.int64)
        members = dict(zip(_in_order(numbers.keys()), count()))
        return _flags(labels, sets, _columns(numbers, members)[met], members, is_closed=False)
    if isinstance(universe, str) or not isinstance(universe, Iterable):
        raise InputTypeError(f"universe must list every possible member, as range(100) does, not {universe!r}.")
    members = dict(zip(_in_order(universe) if isinstance(universe, Set) else dict.fromkeys(universe), count()))
    return _flags(labels, sets, _columns(chain.from_iterable(sets), members), members, is_closed=True)


def read_query_sets(data: Any, name: str, references: SetRows) -> SetRows:
    (labels, sets), members = read_items(data, name, Set, "set"), references.members
    return _flags(labels, sets, _columns(chain.from_iterable(sets), members), members, references.is_closed)


def _columns(given: Iterable[Any], members: dict[Any, int]) -> NDArray[np.int64]:
    """A stranger gets -1."""
    return np.fromiter(map(members.get, given, repeat(-1)), np.int64)


def _in_order(members: Set[Any]) -> list[Any]:
    """Sums follow the columns, so their order must not depend on the hash seed."""
    try:
        return sorted(members)
    except TypeError:
        return sorted(members, key=repr)


def _flags(
    labels: Rows, sets: list[Any], columns: NDArray[np.int64], members: dict[Any, int], is_closed: bool
) -> SetRows:
    offsets = np.concatenate([[0], np.cumsum(np.fromiter(map(len, sets), np.int64, len(sets)))])
    unknown = np.flatnonzero(columns < 0)
    owners = np.searchsorted(offsets, unknown, "right") - 1
    if is_closed and len(unknown):
        stranger = next(member for member in sets[owners[0]] if member not in members)
        raise InputError(f"{stranger!r} in {labels.describe_row(owners[0])} is not in universe=. Add it there.")
    # No reference has these, so all that counts is how many each query has.
    columns[unknown] = len(members) + np.arange(len(unknown)) - np.searchsorted(owners, owners)
    width = max(len(members), columns.max(initial=0) + 1)
    matrix = csr_array((np.ones(len(columns), bool), columns, offsets), (len(sets), width))
    matrix.sort_indices()
    labels = Rows(None, labels.name, labels.ids, None, labels.library)
    return SetRows.labelled_like(labels, matrix, fill=0.0, is_closed=is_closed, members=members)
