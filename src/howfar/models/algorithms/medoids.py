"""k-medoids by swaps, as in FasterPAM (Schubert and Rousseeuw, 2021), with distances computed as they are needed.

A sweep weighs every row as a replacement for every medoid, until no swap gains. That is a local optimum, so the search
is then shaken a number of times among the best candidates alone, which is cheap, and swept again if that found better.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from howfar.engine import memory, schedule
from howfar.engine.collectors import Integers
from howfar.engine.matrix import matrix
from howfar.engine.source import Floats, TileSource
from howfar.engine.sums import Doubles
from howfar.errors import InputError
from howfar.models.algorithms.swaps import Assignment, Distances

# Swaps are made after each batch of candidates, among the most promising of it.
_BATCH, _PROMISING = 1024, 32
_POOL, _SHAKES, _MOST_SHAKEN = 128, 48, 3
# A sweep computes every pair again. Where one costs more than this many seconds, a small matrix is kept.
_DEAR_PAIR, _LARGEST_KEPT_MATRIX = 4e-9, 256 << 20


class Medoids(NamedTuple):
    """`medoids` are positions, ascending; `labels` index them; `distances` are each row's to its medoid."""

    medoids: Integers
    labels: Integers
    distances: Doubles
    cost: float
    sweeps: int


def k_medoids(
    source: TileSource | Floats, k: int, *, seed: int = 0, start: ArrayLike | None = None, most_sweeps: int = 100
) -> Medoids:
    """Choose k rows so that the sum of each row's distance to the nearest of them is small.

    `source` has rows among themselves, or is their matrix. Unless `most_sweeps` ends the search, no one swap gains.
    """
    count, random = source.shape[0], np.random.default_rng(seed)
    if not 1 <= k <= count:
        raise InputError(f"Cannot choose {k:,} medoids among {count:,} rows. Ask for 1 to {count:,}.")
    memory.check_fits(count * (4 * k + _POOL) * 8, f"A search for {k:,} medoids", "Ask for fewer, or use a sample.")
    distances = Distances(_kept_if_dear(source))
    first = random.choice(count, k, replace=False) if start is None else _checked(start, k, count)
    state = Assignment(first, distances.to(first))
    if not np.isfinite(state.cost):
        raise InputError(
            "Some rows have no finite distance to the first medoids, so costs cannot be compared. Use a metric that "
            "is finite for all of these rows."
        )
    sweeps, pool = _sweep(state, distances, most_sweeps)
    if sweeps < most_sweeps and 1 < k < count:
        shaken = _shake(state, pool, distances.to(pool), random)
        if shaken is not state:
            state = shaken
            sweeps += _sweep(state, distances, most_sweeps - sweeps)[0]
    return _result(state, sweeps)


def _kept_if_dear(source: TileSource | Floats) -> TileSource | Floats:
    if not isinstance(source, TileSource):
        return source
    source.prepare()
    is_small = source.shape[0] ** 2 * source.dtype.itemsize <= _LARGEST_KEPT_MATRIX
    return matrix(source) if is_small and source.pair_seconds > _DEAR_PAIR else source


def _checked(start: ArrayLike, k: int, count: int) -> Integers:
    given = np.asarray(start)
    if given.shape != (k,) or given.dtype.kind not in "iu" or len(np.intersect1d(given, np.arange(count))) != k:
        raise InputError(f"The first medoids must be {k} different positions of rows, from 0 to {count - 1}.")
    return given.astype(np.int64)


def _sweep(state: Assignment, distances: Distances, most_sweeps: int) -> tuple[int, Integers]:
    """Swap until a whole round of the batches gains nothing. Return the sweeps begun, and the best candidates."""
    batches = schedule.cut(range(distances.count), _BATCH)
    stride = schedule.scattering_stride(len(batches))  # in case the rows are sorted
    # For each row, its best swap: what that changes, and for which medoid.
    changes, places = np.zeros(distances.count), np.zeros(distances.count, np.int64)
    turn = settled = 0
    while settled < len(batches) and turn < most_sweeps * len(batches):
        batch = batches[turn * stride % len(batches)]
        span, weighed = slice(batch.start, batch.stop), state.changes(distances, batch)
        changes[span], places[span] = weighed.min(axis=0), weighed.argmin(axis=0)
        promising = _best(changes[span], places[span], _PROMISING) + batch.start
        promising = promising[changes[promising] < -state.least_gain]
        swapped = len(promising) and state.descend(promising, distances.to(promising))
        turn, settled = turn + 1, 0 if swapped else settled + 1
    return -(-turn // len(batches)), _best(changes, places, _POOL)


def _best(changes: Doubles, places: Integers, most: int) -> Integers:
    """Return the candidates that change the cost least, taking each medoid's best before any medoid's second."""
    order = np.lexsort((changes, places))
    ranks = np.arange(len(order)) - np.searchsorted(places[order], places[order])
    return np.asarray(order[np.lexsort((changes[order], ranks))[:most]])


def _shake(best: Assignment, pool: Integers, block: Floats, random: np.random.Generator) -> Assignment:
    """Replace a few medoids at random and descend again, many times over. Return the best that turns up."""
    for _ in range(_SHAKES):
        trial, (unused,) = best.copy(), np.nonzero(~np.isin(pool, best.medoids))
        count = min(int(random.integers(2, _MOST_SHAKEN + 1)), len(trial.medoids), len(unused))
        places, newcomers = random.permutation(len(trial.medoids))[:count], random.permutation(unused)[:count]
        for place, newcomer in zip(places, newcomers, strict=True):
            trial.swap(place, pool[newcomer], block[:, newcomer])
        if np.isfinite(trial.cost):
            trial.descend(pool, block)
            best = trial if trial.cost < best.cost - best.least_gain else best
    return best


def _result(state: Assignment, sweeps: int) -> Medoids:
    order = np.argsort(state.medoids)
    medoids, table = state.medoids[order], state.table[order]
    labels, distances, places = table.argmin(axis=0), table.min(axis=0), np.arange(len(order))
    # A medoid that duplicates an earlier one keeps at least itself.
    labels[medoids] = np.where(table[places, medoids] == distances[medoids], places, labels[medoids])
    return Medoids(medoids, labels, distances, state.cost, sweeps)
