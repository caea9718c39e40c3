"""A set of medoids, and what it would cost to swap one of them for another row."""

import copy
from collections.abc import Iterator
from typing import Self

import numpy as np

from howfar import config
from howfar.codegen import swaps
from howfar.codegen.builder import float_type
from howfar.codegen.target import target
from howfar.engine import blocks, schedule
from howfar.engine.collectors import Integers
from howfar.engine.matrix import fill_checked, matrix
from howfar.engine.rows import SINGLE
from howfar.engine.source import Floats, TileSource
from howfar.engine.sums import Doubles
from howfar.models.algorithms.subsets import between

# One task weighs this many candidates, against so many rows at a time that the block stays in cache.
_CANDIDATES_IN_A_TASK, _ROWS_AT_ONCE = 128, 1024
# A smaller gain, as a share of the cost, may be rounding.
_LEAST_GAIN = 1e-12


def padded_block(rows: int, columns: int, dtype: np.dtype[np.floating]) -> Floats:
    """Return room for distances to candidates, each row of which the kernel may read past."""
    room = np.empty((rows, columns + -columns % swaps.LANES), dtype)
    room[:, columns:] = np.inf
    return room[:, :columns]


class Distances:
    """Distances from rows to candidates: computed when they are needed, or looked up in a matrix."""

    def __init__(self, source: TileSource | Floats) -> None:
        self._source, self.count = source, source.shape[0]
        self.dtype = SINGLE if source.dtype == SINGLE else np.dtype(np.float64)
        if isinstance(source, TileSource):
            source.prepare()
            self.threads = blocks.threads(source)
        else:
            self.threads = schedule.threads_for(source.size * 1e-9)

    def fill(self, rows: range, columns: range, out: Floats) -> None:
        if isinstance(self._source, TileSource):
            fill_checked(self._source, rows, columns, out)
        else:
            out[...] = self._source[rows.start : rows.stop, columns.start : columns.stop]

    def to(self, candidates: Integers) -> Floats:
        """Return every row's distances to some candidates, as a padded block."""
        out = padded_block(self.count, len(candidates), self.dtype)
        if isinstance(self._source, TileSource):
            return matrix(between(self._source, None, candidates), out)
        out[...] = self._source[:, candidates]
        return out


class Assignment:
    """Each row's two nearest medoids, from which the change in cost of every swap follows in one pass."""

    def __init__(self, medoids: Integers, distances: Floats) -> None:
        self.medoids, self.table = medoids.copy(), np.array(distances.T, np.float64, order="C")
        self._places, self._distances = np.zeros((len(distances), 2), np.int64), np.empty((len(distances), 2))
        self._rerank(0)

    def _rerank(self, changed: int) -> None:
        swaps.rank_kernel(target())(self.table, changed, self._places, self._distances)
        self.cost = float(self._distances[:, 0].sum())

    def copy(self) -> Self:
        return copy.deepcopy(self)

    def swap(self, place: int, candidate: int, distances: Floats) -> None:
        self.medoids[place], self.table[place] = candidate, distances
        self._rerank(place)

    @property
    def least_gain(self) -> float:
        return _LEAST_GAIN * abs(self.cost)

    def _weigh(self, parts: Iterator[tuple[int, Floats]], count: int) -> Doubles:
        """Return the changes, as medoids x candidates, from padded blocks that each come with their first row."""
        width = count + -count % swaps.LANES
        gains, losses = np.zeros(width), np.zeros((len(self.medoids), width))
        for first, block in parts:
            weigh = swaps.weigh_kernel(target(config.current().instructions), float_type(block.dtype))
            weigh(block, first, self._places, self._distances, gains, losses)
        return np.asarray(losses + gains)[:, :count]

    def changes(self, distances: Distances, candidates: range) -> Doubles:
        """Return the change in cost of swapping each medoid for each of these rows."""
        out, strips = (
            np.empty((len(self.medoids), len(candidates))),
            schedule.cut(range(distances.count), _ROWS_AT_ONCE),
        )

        def blocks_of(columns: range) -> Iterator[tuple[int, Floats]]:
            room = padded_block(_ROWS_AT_ONCE, len(columns), distances.dtype)
            for rows in strips:
                distances.fill(rows, columns, room[: len(rows)])
                yield rows.start, room[: len(rows)]

        def work(columns: range) -> Iterator[float]:
            start = columns.start - candidates.start
            out[:, start : start + len(columns)] = self._weigh(blocks_of(columns), len(columns))
            yield 0

        size = min(_CANDIDATES_IN_A_TASK, len(candidates) / distances.threads)
        schedule.run(schedule.cut(candidates, size), work, threads=distances.threads)
        return out

    def descend(self, candidates: Integers, block: Floats) -> bool:
        """Make the best swap with one of these candidates for as long as it gains, and return whether any did."""
        swapped = False
        while True:
            changes = self._weigh(iter([(0, block)]), len(candidates))
            place, best = divmod(int(changes.argmin()), len(candidates))
            if not changes[place, best] < -self.least_gain:
                return swapped
            self.swap(place, candidates[best], block[:, best])
            swapped = True
