"""The reduction that adds up each query's distances, or a smoothing kernel of them.

Rounding makes a sum depend on its order. So the blocks are cut without regard to the thread count, and their sums are
added in the blocks' order, whichever is done first.
"""

import threading
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from howfar import config
from howfar.codegen import sums as kernels
from howfar.codegen.builder import float_type
from howfar.codegen.sums import LANES
from howfar.codegen.target import target
from howfar.engine import blocks, schedule
from howfar.engine.collectors import Integers
from howfar.engine.matrix import fill_checked
from howfar.engine.source import Floats, TileSource

Doubles = NDArray[np.float64]

_LARGEST_SIDE = 2048
# Distances are added up while they are still in cache.
_CELLS_AT_ONCE = 1 << 18


class Term(NamedTuple):
    """What a pair adds: one of codegen.sums.TERMS. `shifts` has a distance for each query."""

    name: str = "distance"
    bandwidth: float = 1.0
    shifts: Doubles | None = None


def sums(
    source: TileSource,
    term: Term,
    weights: Doubles | None = None,
    groups: Integers | None = None,
    own: Integers | None = None,
) -> Doubles:
    """Return, as queries x groups, the sum of weight x term over each group of references.

    `groups` numbers the references from 0, in ascending order. `own` has a reference to leave out for each query; among
    the same rows, that must be the query itself.
    """
    n, m = source.shape
    groups = np.zeros(m, np.int64) if groups is None else groups
    out = np.zeros((n, groups[-1] + 1 if m else 1))
    if not (n and m):
        source.check_cells()
        return out
    source.prepare()
    is_mirrored = source.queries is source.references and source.symmetric and term.shifts is None
    adder = _Adder(source, term, np.ones(m) if weights is None else weights, groups, own)
    tasks = _tasks(source, is_mirrored)
    done: dict[int, list[tuple[range, int, Doubles]]] = {}
    due, adding = 0, threading.Lock()

    def work(number: int) -> Iterator[float]:
        nonlocal due
        block = tasks[number]
        done[number] = adder.add(block, is_mirrored and block.rows != block.columns)
        with adding:
            while due in done:
                for rows, first_group, part in done.pop(due):
                    out[rows.start : rows.stop, first_group : first_group + part.shape[1]] += part
                due += 1
        yield 1

    schedule.run(range(len(tasks)), work, len(tasks), blocks.threads(source))
    return out


def sums_of_lists(distances: Floats, term: Term, weights: Doubles, offsets: Integers) -> Doubles:
    """Return the sum of weight x term over each of some lists, which lie end to end between `offsets`."""
    add = kernels.sum_kernel(target(config.current().instructions), float_type(distances.dtype), term.name, False)
    line, weights = np.pad(distances, (0, LANES))[None], np.pad(weights, (0, LANES))
    out, zeros = np.empty((1, len(offsets) - 1)), np.zeros((1, 1))
    add(line, term.bandwidth, zeros, zeros, zeros, weights, offsets, out, zeros)
    return np.asarray(out[0])


def _tasks(source: TileSource, is_mirrored: bool) -> list[blocks.Block]:
    n, m = source.shape
    if is_mirrored and blocks.seconds(source) >= blocks.WORTH_MIRRORING:
        with config.settings(threads=1):
            return list(blocks.Triangle(source, _LARGEST_SIDE))
    if is_mirrored:
        return [blocks.Block(range(n), range(m))]
    spans = schedule.cut(range(m), min(_LARGEST_SIDE, source.most_columns))
    height = min(schedule.STEP_SECONDS / (len(spans[0]) * source.pair_seconds), _LARGEST_SIDE / 2)
    return [blocks.Block(rows, columns) for rows in schedule.cut(range(n), height) for columns in spans]


class _Adder:
    def __init__(
        self, source: TileSource, term: Term, weights: Doubles, groups: Integers, own: Integers | None
    ) -> None:
        self._source, self._term, self._groups, self._own = source, term, groups, own
        self._weights = np.concatenate([weights, np.zeros(LANES)])
        self._shifts = np.zeros(source.shape[0]) if term.shifts is None else np.asarray(term.shifts, np.float64)

    def add(self, block: blocks.Block, both_ways: bool) -> list[tuple[range, int, Doubles]]:
        """Return a block's sums, each with the queries and the first group that it is for."""
        source, term, (rows, columns) = self._source, self._term, block
        add = kernels.sum_kernel(target(config.current().instructions), float_type(source.dtype), term.name, both_ways)
        column_groups = self._groups[columns.start : columns.stop]
        edges = np.searchsorted(column_groups, np.arange(column_groups[0], column_groups[-1] + 2))
        # Queries have weights and groups only where they are references too.
        row_weights, row_groups = np.zeros(len(rows)), np.zeros(len(rows), np.int64)
        if both_ways:
            row_weights = self._weights[rows.start : rows.stop]
            row_groups = self._groups[rows.start : rows.stop] - self._groups[rows.start]
        of_rows = np.empty((len(rows), len(edges) - 1))
        of_columns = np.zeros((row_groups[-1] + 1, len(columns) + LANES))
        own = self._own_cells(block)

        parts = schedule.cut(rows, min(_CELLS_AT_ONCE / len(columns), source.most_rows))
        room = np.empty((max(map(len, parts)), len(columns) + LANES), source.dtype)
        room[:, len(columns) :] = 0
        for part in parts:
            distances, first = room[: len(part), : len(columns)], part.start - rows.start
            fill_checked(source, part, columns, distances)
            if own is not None:
                (here,) = np.nonzero(own[first : first + len(part)] >= 0)
                distances[here, own[first + here]] = 0 if term.name == "distance" else np.inf
            add(
                *(distances, term.bandwidth, self._shifts[part.start :], row_weights[first:], row_groups[first:]),
                *(self._weights[columns.start :], edges, of_rows[first:], of_columns),
            )
        found = [(rows, int(column_groups[0]), of_rows)]
        if both_ways:
            found.append((columns, int(self._groups[rows.start]), of_columns[:, : len(columns)].T))
        return found

    def _own_cells(self, block: blocks.Block) -> Integers | None:
        """Return the column that each row of a block leaves out, or -1; or None if no row has one here."""
        if self._own is None:
            return None
        own = self._own[block.rows.start : block.rows.stop] - block.columns.start
        is_here = (own >= 0) & (own < len(block.columns))
        return np.where(is_here, own, -1) if is_here.any() else None
