"""The tile source for sparse rows and sets. formula/overlap.py has the idea."""

import math
from functools import lru_cache
from typing import Any

import numpy as np
from scipy.sparse import csr_array

from howfar import config
from howfar.codegen import sparse_rows, sparse_search, sparse_tiles
from howfar.codegen.builder import float_type
from howfar.codegen.sparse_rows import LANES
from howfar.codegen.sparse_tiles import CHUNK, SPARE_CURSORS
from howfar.codegen.target import target
from howfar.codegen.tiles import ROW_MULTIPLE
from howfar.engine import schedule
from howfar.engine.collectors import Best, Collector
from howfar.engine.compiled import compile_recipe
from howfar.engine.kinds import SetRows, SparseRows
from howfar.engine.recipe import Recipe
from howfar.engine.rows import DOUBLE, Rows, result_dtype
from howfar.engine.source import Floats, Kept, TileSource
from howfar.engine.sources.inverted import Inverted, Prepared, aligned_zeros, table_of
from howfar.errors import InputError, InputTypeError
from howfar.formula import graph
from howfar.formula.counts import by_counts
from howfar.formula.graph import Node, Untraceable, apply, literal
from howfar.formula.sparse_program import SparseProgram
from howfar.formula.unstored import NotSparse

# Roughly: for each shared column of a pair, for each pair's finish, and for each entry of a merged pair.
_POSTING_SECONDS, _FINISH_SECONDS, _MERGE_SECONDS = 5e-10, 3e-10, 6e-9
# For a reference that a search picks out, and for a query's own overhead.
_TOUCH_SECONDS, _QUERY_SECONDS = 4e-9, 1e-6
# Skipping pays while a query's postings, and the profiles of the references, are fewer than this share of them.
_FEW = 1 / 10
# A search that skips has a sum for each reference of its block.
_MOST_TOUCHABLE = 1 << 20
# Fewer queries would each fetch the commonest columns' lists from memory.
_FEWEST_ROWS = 64
_SAMPLED_ENTRIES = 4096


def sparse_source(recipe: Recipe, queries: Rows, references: Rows, formula: Node, kept: Kept | None) -> "SparseSource":
    """Return the source for rows of which at least one side is sparse. `formula` is the traced recipe."""
    dtype, width = result_dtype(queries.values, references.values), references.values.shape[1]
    fill = next(rows.fill for rows in (references, queries) if isinstance(rows, SparseRows))
    # Counted, a yes/no measure needs only one shared sum. A gap is neither yes nor no.
    are_flags = recipe.metric.takes == "flags" and not recipe.skips_gaps

    def program_for(formula: Node, width: int) -> SparseProgram:
        try:
            if recipe.metric.ranks:
                raise NotSparse("it ranks the zeros too")
            return _program(formula, width, math.isnan(fill), dtype, are_flags)
        except NotSparse as why:
            dense = "with NaN for the gaps, and missing='skip'" if math.isnan(fill) else "(.toarray())"
            raise InputTypeError(
                f"{recipe.metric.name} cannot be computed on sparse rows or sets, because {why}. Pass dense arrays "
                f"{dense}, or use a metric that keeps zeros, such as cosine or manhattan."
            ) from None

    program = program_for(formula, width)
    if isinstance(queries, SetRows) and queries.values.indices.max(initial=-1) >= len(queries.members):
        # A query has a member that no reference has. That is fine unless the number of possible members matters.
        try:
            wider = program_for(compile_recipe(recipe, width + 1, DOUBLE, boolean=True).formula, width + 1)
        except (InputError, Untraceable):  # a parameter has a value for each member
            raise _unknown_universe(recipe, queries) from None
        if program.counts_columns or not _are_alike(program, wider):
            raise _unknown_universe(recipe, queries)
    store = {} if kept is None else kept
    if SparseRows not in store:
        store[SparseRows] = _as_sparse(references, fill)
    y = store[SparseRows]
    source = SparseSource(recipe, y if queries is references else _as_sparse(queries, fill), y, program, kept)
    source.given, source.dtype = (queries, references), dtype
    return source


@lru_cache(64)
def _program(formula: Node, width: int, has_gaps: bool, dtype: np.dtype[np.floating], flags: bool) -> SparseProgram:
    def count_common(one: int, other: int) -> Node:
        are_set = (apply("not_equal", graph.row(side, width), literal(0)) for side in (one, other))
        return graph.reduce("sum", apply("logical_and", *are_set))

    counted = by_counts(formula, width, count_common) if flags else None
    return SparseProgram(counted or formula, width, np.nan if has_gaps else 0.0, dtype)


def _as_sparse(rows: Rows, fill: float) -> SparseRows:
    if isinstance(rows, SparseRows):
        return rows
    stored = np.nonzero(rows.values != 0 if fill == 0 else rows.values == rows.values)
    return SparseRows.labelled_like(
        rows, csr_array((rows.values[stored].astype(DOUBLE), stored), rows.values.shape), fill=fill
    )


def _are_alike(one: SparseProgram, other: SparseProgram) -> bool:
    """Return whether two programs differ only in their first parameter, the width."""
    return one.merged == other.merged and np.array_equal(one.parameters[1:], other.parameters[1:])


def _unknown_universe(recipe: Recipe, queries: SetRows) -> InputError:
    row, _ = queries.place_of(int(np.argmax(queries.values.indices >= len(queries.members))))
    return InputError(
        f"{recipe.metric.name} depends on which members are possible, and {queries.describe_row(row)} has one that "
        "the reference sets lack. List them all as universe=, or use a measure such as jaccard."
    )


class SparseSource(TileSource):
    def __init__(
        self, recipe: Recipe, queries: SparseRows, references: SparseRows, program: SparseProgram, kept: Kept | None
    ) -> None:
        super().__init__(recipe, queries, references)
        self._program, self._table, self._target = program, table_of(program), target(config.current().instructions)
        self._is_kept, kept = kept is not None, {} if kept is None else kept
        if program not in kept:
            kept[program] = Prepared(references, program, self._target, recipe.skips_gaps)
        self._y: Prepared = kept[program]
        self._x = self._y if queries is references else Prepared(queries, program, self._target, recipe.skips_gaps)
        self._merge_seconds = self.pair_seconds = (queries.cells_per_row + references.cells_per_row) * _MERGE_SECONDS
        self._skips = self._is_prepared = False
        self.symmetric = program.always_merges and recipe.metric.is_builtin and "symmetry" in recipe.metric.satisfies

    def between(self, queries: Any, references: Any) -> "SparseSource":
        return SparseSource(self.recipe, queries, references, self._program, None)

    def prepare(self) -> None:
        x, y = self._x, self._y
        if not self._is_prepared:
            self._index = y.inverted if self._is_kept else Inverted(y, x)
            self._lists, self._is_prepared = self._index.lists_of(x.columns), True
        sample = self._lists[:: len(self._lists) // _SAMPLED_ENTRIES + 1]
        postings = self._index.lengths[sample].sum() * len(self._lists) / max(len(sample), 1)
        self._shared_columns = float(postings / max(self.shape[0] * self.shape[1], 1))
        self._size_tasks(_FINISH_SECONDS)

    def for_search(self, k: int | None, radius: float | None) -> TileSource:
        self.prepare()
        if config.current().shortcuts and self._shared_columns < _FEW and not self._program.always_merges:
            profiles, odd = self._y.profiles
            others = (profiles.shape[1] + len(odd)) / self.shape[1]
            self._skips = others < _FEW
            if self._skips:
                self._size_tasks(self._shared_columns * _TOUCH_SECONDS + others * _FINISH_SECONDS)
                self.most_columns = _MOST_TOUCHABLE
        return self

    def _size_tasks(self, finish_seconds: float) -> None:
        """Take so few queries at a time that a step can span many references: each span searches the lists anew."""
        program, shared = self._program, self._shared_columns
        merged = 1 if program.always_merges else min(shared, 1) if program.merged.shared_only else 0
        self.pair_seconds = finish_seconds + shared * _POSTING_SECONDS + merged * self._merge_seconds
        self.pair_seconds += _QUERY_SECONDS / max(self.shape[1], 1)
        affordable = schedule.STEP_SECONDS / (max(self.shape[1], 1) * self.pair_seconds) - ROW_MULTIPLE
        self.most_rows = int(min(max(affordable, _FEWEST_ROWS), 1024))

    def fill(self, rows: range, columns: range, out: Floats) -> bool:
        direct = out.dtype.char in "fd" and out.dtype.isnative and out.strides[1] == out.itemsize
        place = out if direct else np.empty(out.shape)
        kernel = sparse_tiles.matrix_kernel(
            self._target, self._program.quick, self._program.merged, float_type(place.dtype)
        )
        any_nan = kernel(*self._arguments(rows, columns), place)
        if not direct:
            out[...] = place
        return bool(any_nan)

    def scan(self, rows: range, columns: range, collector: Collector) -> None:
        code = (self._target, self._program.quick, self._program.merged)
        if not self._skips:
            sparse_tiles.scan_kernel(*code)(*self._arguments(rows, columns), collector.fields)
            return
        profiles, odd = self._y.profiles
        odd = odd[slice(*np.searchsorted(odd, (columns.start, columns.stop)))] - columns.start
        offsets, room = self._x.offsets[rows.start : rows.stop + 1], len(columns) + LANES
        postings = np.cumsum(np.append(0, self._index.lengths[self._lists[offsets[0] : offsets[-1]]]))
        most = np.diff(postings[offsets - offsets[0]]).max() + len(odd) + sparse_search.GROUPS
        k = collector.k if isinstance(collector, Best) else len(columns)
        sparse_search.search_kernel(*code)(
            *self._arguments(rows, columns, room), collector.fields, k,
            np.zeros(room, bool), np.empty(most, np.int64), np.empty(most), odd, profiles, self._y.varies,
        )  # fmt: skip

    def paired(self, rows: range, out: Floats) -> None:
        distances = np.empty(len(rows))
        kernel = sparse_rows.paired_kernel(self._target, self._program.quick, self._program.merged)
        kernel(self._table, self._x.fields, self._y.fields, rows.start, distances, self._scratch())
        out[...] = distances

    def _scratch(self) -> Floats:
        return np.empty(3 * (self._x.longest + self._y.longest + 1))

    def _arguments(self, rows: range, columns: range, room: int = CHUNK) -> tuple[Any, ...]:
        sides = (self._table, self._x.fields, self._y.fields, self._index.fields, self._lists)
        cursors = np.empty(2 * (self._x.offsets[rows.stop] - self._x.offsets[rows.start]) + SPARE_CURSORS, np.int64)
        sums = aligned_zeros(len(self._program.quick.terms), room)
        return *sides, cursors, sums, self._scratch(), rows.start, len(rows), columns.start, len(columns)
