"""What searches return, and the labelled frames that results become."""

from collections import Counter
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from howfar.engine.rows import Rows
from howfar.once import once


class Labels(NamedTuple):
    """The ids of a result's queries and references (None for positions), and the kind of frame to return."""

    queries: Any
    references: Any
    reference_count: int
    library: str

    @classmethod
    def of(cls, queries: Rows, references: Rows) -> "Labels":
        return cls(queries.ids, references.ids, len(references), queries.library or references.library or "polars")


class SomeIds(NamedTuple):
    """The labels of only some rows, whose `positions` ascend."""

    positions: NDArray[np.int64]
    labels: Any

    @staticmethod
    def resolve(ids: Any, positions: NDArray[np.int64]) -> tuple[Any, NDArray[np.int64]]:
        """Return plain labels, and where in them to find the rows at some positions."""
        return (ids.labels, np.searchsorted(ids.positions, positions)) if isinstance(ids, SomeIds) else (ids, positions)


class _Found:
    def __init__(self, distances: NDArray[np.floating], indices: NDArray[np.int64], labels: Labels) -> None:
        self.distances, self.indices, self.labels = distances, indices, labels

    @property
    def _offsets(self) -> NDArray[np.int64]:
        raise NotImplementedError

    @once
    def ids(self) -> NDArray[Any]:
        """The labels of the rows in `indices`."""
        references, places = SomeIds.resolve(self.labels.references, self.indices)
        if references is None:
            return self.indices
        if hasattr(references, "gather") and places.size < len(references):  # millions of texts are slow to convert
            return np.asarray(references.gather(places.ravel())).reshape(places.shape)
        return np.asarray(references)[places]

    def to_frame(self) -> Any:
        """Return one line for each pair: id, rank (from 1), neighbor, distance."""
        labels, offsets = self.labels, self._offsets
        queries = np.repeat(np.arange(len(offsets) - 1), np.diff(offsets))
        return _frame(
            {
                "id": _take(labels.queries, queries, labels.library),
                "rank": np.arange(1, len(queries) + 1) - offsets[queries],
                "neighbor": _take(labels.references, self.indices.ravel(), labels.library),
                "distance": self.distances.ravel(),
            },
            labels.library,
        )

    def to_sparse(self) -> Any:
        """Return a SciPy CSR array of queries by references. A distance of 0 is a stored entry."""
        from scipy.sparse import csr_array

        parts = (self.distances.ravel(), self.indices.ravel(), self._offsets)
        return csr_array(parts, shape=(len(self._offsets) - 1, self.labels.reference_count), copy=True)


class Neighbors(_Found):
    """Each query's nearest rows, nearest first: `distances` and `indices` are queries x k.

    It unpacks as `distances, indices`.
    """

    @property
    def _offsets(self) -> NDArray[np.int64]:
        return np.arange(len(self.indices) + 1) * int(self.indices.shape[1])

    def __iter__(self) -> Iterator[NDArray[Any]]:
        return iter((self.distances, self.indices))

    def __getitem__(self, which: int) -> NDArray[Any]:
        return (self.distances, self.indices)[which]

    def __repr__(self) -> str:
        return f"Neighbors(distances=\n{self.distances},\nindices=\n{self.indices})"


class Matches(_Found):
    """The rows within a radius of each query, nearest first. Query i has `offsets[i]:offsets[i + 1]` of the arrays."""

    def __init__(
        self, distances: NDArray[np.floating], indices: NDArray[np.int64], offsets: NDArray[np.int64], labels: Labels
    ) -> None:
        super().__init__(distances, indices, labels)
        self.offsets = offsets

    @property
    def _offsets(self) -> NDArray[np.int64]:
        return self.offsets

    def __repr__(self) -> str:
        return f"Matches({len(self.indices):,} pairs for {len(self.offsets) - 1:,} queries)"


def labelled_matrix(values: NDArray[np.floating], labels: Labels) -> Any:
    """Return a matrix as a frame. Where frames have no index, the queries' ids are a first column named `id`."""
    if labels.library == "pandas":
        import pandas as pd

        return pd.DataFrame(values, index=_index(labels.queries), columns=_index(labels.references), copy=False)
    names = _column_names(range(labels.reference_count) if labels.references is None else labels.references)
    ids = _take(labels.queries, np.arange(len(values)), labels.library)
    if labels.library != "polars" or not values.size:
        return _frame({"id": ids, **dict(zip(names, np.ascontiguousarray(values.T), strict=True))}, labels.library)
    import polars as pl

    # Polars splits the columns itself, several times sooner than Python can hand them over one by one.
    return pl.Series(values).arr.to_struct(names).struct.unnest().insert_column(0, pl.Series("id", ids))


def _column_names(ids: Any) -> list[str]:
    """Return ids as names, of which no two are alike and none is "id"."""
    names, repeats = {"id": None}, Counter[str]()
    for label in map(str, ids):
        name = label
        while name in names:
            repeats[label] += 1
            name = f"{label}_{repeats[label] + 1}"
        names[name] = None
    return list(names)[1:]


def labelled_vector(values: NDArray[np.floating], labels: Labels) -> Any:
    """Return one distance for each query: a series for pandas, whose rows have labels, and else the array."""
    if labels.library != "pandas":
        return values
    import pandas as pd

    return pd.Series(values, index=_index(labels.references if labels.queries is None else labels.queries))


def _index(ids: Any) -> Any:
    return ids if ids is None or hasattr(ids, "get_loc") else np.asarray(ids)


def _take(ids: Any, positions: NDArray[np.int64], library: str) -> Any:
    """Return the ids at some positions, without making a Python object for each."""
    if ids is None:
        return positions
    ids, positions = SomeIds.resolve(ids, positions)
    if library == "pandas":
        return ids.to_flat_index()[positions] if hasattr(ids, "to_flat_index") else np.asarray(ids)[positions]
    taken = as_polars(ids).gather(positions)
    return taken if library == "polars" else taken.to_arrow()


def as_polars(ids: Any) -> Any:
    import polars as pl

    if isinstance(ids, pl.Series):
        return ids
    ids = np.asarray(ids)
    return pl.Series(ids.tolist() if ids.dtype.hasobject else ids, strict=False)


def _frame(columns: dict[str, Any], library: str) -> Any:
    import importlib

    module = importlib.import_module(library)
    return module.table(columns) if library == "pyarrow" else module.DataFrame(columns)
