"""The one protocol between metrics and reductions."""

from abc import ABC, abstractmethod
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from howfar.engine.collectors import Collector
from howfar.engine.recipe import Recipe
from howfar.engine.rows import Rows, result_dtype
from howfar.errors import UndefinedError

Floats: TypeAlias = NDArray[np.floating]
# What a source has prepared of the reference rows. An Index keeps it between calls.
Kept: TypeAlias = dict[Any, Any]

_CELLS_IN_A_BLOCK = 1 << 17
_WAYS_OUT = "Drop it, or pass undefined='unrelated' (similarity 0) or undefined='nan' (ranked last)."


class TileSource(ABC):
    """Computes any block of the matrix of distances from `queries` to `references`.

    A new kind of data needs only `fill`; the other methods have defaults built on it. Blocks start at multiples of
    codegen.tiles.ROW_MULTIPLE, and several threads may ask for blocks at once unless `parallel` is false.
    """

    parallel = True
    # Roughly what a pair costs, and what reading a row does. They size the tasks.
    pair_seconds: float = 1e-6
    row_seconds: float = 0.0
    # The most queries and references that one block should have.
    most_rows, most_columns = 1024, 1 << 40
    # Whether a pair has the same bits either way round, so that a self-comparison can compute it once.
    symmetric = False
    # A source that skips work may want all references in one scan, and may take the queries in an order of its own.
    splits_references = True
    query_order: NDArray[np.int64] | None = None

    def __init__(self, recipe: Recipe, queries: Rows, references: Rows) -> None:
        self.recipe, self.queries, self.references = recipe, queries, references
        # The rows as they were read, where `queries` and `references` are copies in another form.
        self.given = (queries, references)
        self.shape = (len(queries), len(references))
        self.dtype = result_dtype(queries.values, references.values)

    def prepare(self) -> None:  # noqa: B027 (optional)
        """Do the work that all blocks share. Reductions call it once they know that the result will fit."""

    def for_search(self, k: int | None, radius: float | None) -> "TileSource":
        """Return the source, prepared, that finds these hits soonest. It may skip pairs, but never changes a result."""
        self.prepare()
        return self

    @abstractmethod
    def fill(self, rows: range, columns: range, out: Floats) -> bool:
        """Write a block's distances to `out`, and return whether any is NaN."""

    def scan(self, rows: range, columns: range, collector: Collector) -> None:
        """Offer a block's distances to a collector. Those beyond its bounds may be left out."""
        step = max(_CELLS_IN_A_BLOCK // len(rows) // 32, 1) * 32
        for start in columns[::step]:
            part = range(start, min(start + step, columns.stop))
            block = np.empty((len(rows), len(part)), self.dtype)
            self.fill(rows, part, block)
            collector.offer(block, start)

    def scan_both_ways(self, rows: range, columns: range, of_rows: Collector, of_columns: Collector) -> None:
        """Offer a block of a symmetric matrix to the collector of its rows, and its mirror image to the other."""
        block = np.empty((len(rows), len(columns)), self.dtype)
        self.fill(rows, columns, block)
        of_rows.offer(block, columns.start)
        of_columns.offer(block.T, rows.start)

    def search(self, rows: range, columns: range, collector: Collector) -> None:
        """Scan a block, and report any undefined distance in it."""
        self.scan(rows, columns, collector)
        if pair := collector.undefined_pair():
            self.found_undefined(*pair)

    def check_cells(self) -> None:
        """Refuse the first cell on either side that holds no usable number."""
        for side in (self.queries, self.references):
            side.check_cells(self.recipe.skips_gaps)

    def paired(self, rows: range, out: Floats) -> None:
        """Write the distance from each of these queries to the reference at the same position."""
        for i, row in enumerate(rows):
            out[i] = self._alone(self.queries.one(row), self.references.one(row))

    def between(self, queries: Rows, references: Rows) -> "TileSource":
        """Return a source of the same kind for other rows."""
        return type(self)(self.recipe, queries, references)

    def _alone(self, query: Rows, reference: Rows) -> float:
        source, out = self.between(query, reference), np.empty((1, 1), self.dtype)
        source.prepare()
        source.fill(range(1), range(1), out)
        return float(out[0, 0])

    def found_undefined(self, query: int, reference: int) -> None:
        """Report a pair whose distance is NaN. Unless the caller allowed that, name the row that is to blame."""
        if self.recipe.undefined != "error":
            return
        metric, sides = self.recipe.metric, ((self.queries, query), (self.references, reference))
        start = f"The {metric.name} distance is undefined"
        for rows, row in sides:
            if np.isnan(self._alone(rows.one(row), rows.one(row))):
                is_blank = self.recipe.skips_gaps and np.isnan(rows.item(row)).all()
                why = "has no values" if is_blank else metric.undefined_for or "makes the formula give NaN"
                raise UndefinedError(f"{start}: {rows.describe_row(row)} {why}. {_WAYS_OUT}")
        pair, why = " and ".join(rows.describe_row(row) for rows, row in sides), self.why_undefined(query, reference)
        raise UndefinedError(f"{start} between {pair}: {why}. {_WAYS_OUT.replace('it', 'one', 1)}")

    def why_undefined(self, query: int, reference: int) -> str:
        """Say what is wrong with a pair whose rows each have a distance to themselves."""
        if self.recipe.skips_gaps:
            if (np.isnan(self.queries.item(query)) | np.isnan(self.references.item(reference))).all():
                return "they share no column"
            if self.recipe.metric.undefined_for:
                return f"on the columns that they share, one {self.recipe.metric.undefined_for}"
        return "the formula gives NaN"

    def settle(self, distances: Floats) -> bool:
        """Give undefined distances the value that the caller asked for, and return whether any is still NaN."""
        undefined = np.isnan(distances)
        if self.recipe.undefined == "unrelated":
            distances[undefined] = self.recipe.unrelated
            return False
        return bool(undefined.any())
