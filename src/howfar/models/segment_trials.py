"""Whether segments are real: the same method on structureless copies, and on parts of the rows."""

from collections.abc import Callable, Iterator
from contextlib import nullcontext
from typing import Any, NamedTuple, TypeVar

import numpy as np

from howfar import config
from howfar.blas import one_blas_thread
from howfar.engine import schedule
from howfar.errors import InputError
from howfar.models import grouping
from howfar.models.algorithms.subsets import some_rows
from howfar.models.compared import copy_numbers
from howfar.models.grouping import Points
from howfar.models.segment_plan import Plan, Reader
from howfar.models.structureless import Structureless
from howfar.tables.column import Floats, Positions
from howfar.tables.space import Space
from howfar.tables.table import Table

T = TypeVar("T")
R = TypeVar("R")

_MOST_ROWS, _FEWEST_ROWS, _CELLS = 1000, 400, 50_000
_MOST_COLUMNS = 1000
_SAMPLES, _COPIES, _REPEATS, _STARTS = 4, 4, 8, 3
# Segments must lead the copies' mean by so many of their standard deviations, and by enough to matter.
_DEVIATIONS = 3.5
# Silhouettes are small in many dimensions, so part of the least lead goes with the copies' own.
_LEAST_LEAD, _LEAST_RELATIVE_LEAD, _LEAST_SHARE = 0.025, 0.08, 0.1
_NEARLY = 0.75

# From the points of a trial to what its splitter is given: numbers of segments, or a radius.
Settings = Callable[[Points], list[Any]]


class Evidence(NamedTuple):
    """The measure in samples of the table and in structureless copies of them, with a column for each setting."""

    samples: Floats
    copies: Floats
    least_lead: float

    @property
    def real(self) -> Floats:
        return np.asarray(self.samples.mean(axis=0))

    @property
    def leads(self) -> Floats:
        return np.asarray(self.real - self.copies.mean(axis=0))

    @property
    def holds(self) -> Any:
        enough = self.least_lead + _LEAST_RELATIVE_LEAD * self.copies.mean(axis=0)
        noise = np.maximum(self.copies.std(axis=0, ddof=1), self.samples.std(axis=0, ddof=1))
        return self.leads > np.maximum(_DEVIATIONS * noise, enough)

    def best(self) -> int:
        """Return the setting that measures best, of those that lead by nearly the most.

        The measure alone would favour cutting off a tail. Where none holds, the lead alone decides.
        """
        if not self.holds.any():
            return int(np.argmax(self.leads))
        is_leading = self.holds & (self.leads >= _NEARLY * self.leads[self.holds].max())
        return int(np.argmax(np.where(is_leading, self.real, -np.inf)))


def affordable_rows(space: Space) -> int:
    """Return how many rows a trial takes. There are hundreds of fits, so wide rows must be fewer."""
    return min(max(_CELLS // len(space.view.vector_owners), _FEWEST_ROWS), _MOST_ROWS)


def gather_evidence(space: Space, plan: Plan, settings: Settings, rows: int) -> Evidence:
    """Measure several samples, since a few rows can tip a method between two answers with very different measures."""
    random, spaces = np.random.default_rng(plan.seed), []
    space = _narrowed(space, random)
    for _ in range(_SAMPLES):
        sample = _sample_of(space, some_rows(len(space), min(rows, len(space) - len(space) // 20), random))
        structureless = Structureless(sample)
        spaces += [sample, *(Space.of_table(structureless.draw(random), space.choices) for _ in range(_COPIES))]

    def measures(of: Space) -> list[float]:
        points = Reader(of, plan).points
        split = plan.splitter(of, points, _STARTS)
        return [plan.measure(points, split(setting).labels) for setting in settings(points)]

    found = np.array(_each(measures, spaces, space, plan))
    is_sample = np.arange(len(found)) % (_COPIES + 1) == 0
    return Evidence(found[is_sample], found[~is_sample], _LEAST_SHARE if plan.follows_chains else _LEAST_LEAD)


def _each(trial: Callable[[T], R], inputs: list[T], space: Space, plan: Plan) -> list[R]:
    """Run trials side by side, since each is too small to share out."""
    found: dict[int, R] = {}

    def work(at: int) -> Iterator[float]:
        with config.settings(threads=1, progress=False):
            found[at] = trial(inputs[at])
        yield 1

    threads = None if plan.needs_vectors or space.source().parallel else 1
    with one_blas_thread() if plan.method == "gmm" else nullcontext():
        schedule.run(range(len(inputs)), work, len(inputs), threads)
    return [found[at] for at in range(len(inputs))]


def _narrowed(space: Space, random: np.random.Generator) -> Space:
    """Return a very wide space on some of its columns, among which distances keep their proportions."""
    votes, choices = space.view.votes, space.choices
    # Weights and parameters may name any column, and a series needs all its steps.
    if (
        len(votes) <= _MOST_COLUMNS
        or choices.weights is not None
        or choices.params
        or space.view.metric.takes == "series"
    ):
        return space
    names = (name for at in some_rows(len(votes), _MOST_COLUMNS, random) for name in votes[at])
    table = Table({name: space.table.columns[name] for name in names}, space.table.ids)
    return Space.of_table(table, choices)


def _sample_of(space: Space, rows: Positions) -> Space:
    try:
        return space.refit(rows)
    except InputError:  # the sample missed the few rows that differ from the rest, so no column varies in it
        return space.refit(np.union1d(rows, np.unique(copy_numbers(space), return_index=True)[1][: len(rows)]))


def counts_for(counts: list[int], points: Points) -> list[int]:
    return [min(count, len(points)) for count in counts]


def radius_for(core_share: float, min_rows: int, points: Points) -> list[float]:
    """Fewer rows lie further apart, so a trial takes the radius that makes the same share of them core rows."""
    return [float(np.quantile(grouping.core_radii(points, min_rows), core_share, method="higher"))]


def stability(
    space: Space, plan: Plan, points: Points, labels: Positions, settings: Settings, rows: int
) -> tuple[float, Floats]:
    """Segment parts of the rows afresh. Return the mean adjusted Rand index, and each segment's Jaccard overlap."""
    random, count = np.random.default_rng(plan.seed + 1), int(labels.max()) + 1

    def crossed(chosen: Positions) -> Floats:
        """Return how many rows have each old label and each new one, from -1."""
        part = points.take(chosen)
        after = plan.splitter(space, part, _STARTS)(settings(part)[0]).labels
        shared = np.zeros((count + 1, after.max() + 2))
        np.add.at(shared, (labels[chosen] + 1, after + 1), 1)
        return shared

    size = min(2 * rows, max(len(labels) * 4 // 5, 2))
    tables = _each(crossed, [some_rows(len(labels), size, random) for _ in range(_REPEATS)], space, plan)
    overlaps, times = np.zeros(count), np.zeros(count)
    for shared in tables:
        either = shared.sum(axis=1, keepdims=True) + shared.sum(axis=0) - shared
        overlaps += (shared / np.maximum(either, 1))[1:, 1:].max(axis=1, initial=0)
        times += shared[1:].any(axis=1)
    agreement = float(np.mean([adjusted_rand_index(shared) for shared in tables]))
    return agreement, np.divide(overlaps, times, out=np.full(count, np.nan), where=times > 0)


def adjusted_rand_index(shared: Floats) -> float:
    """It is worked out here because importing scikit-learn takes longer than finding the segments."""
    counts = (shared, shared.sum(axis=0), shared.sum(axis=1), shared.sum())
    both, first, second, total = (float(np.sum(each * (each - 1))) for each in counts)
    by_chance = first * second / total
    return 1.0 if both == first == second else (both - by_chance) / ((first + second) / 2 - by_chance)
