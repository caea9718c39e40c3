"""Whether segments are real: the same method on structureless copies, and on parts of the rows."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from howfar.errors import InputError
from howfar.models import grouping
from howfar.models.grouping import Points
from howfar.models.segment_plan import Plan, Reader
from howfar.models.structureless import Structureless
from howfar.tables.column import Floats, Positions
from howfar.tables.space import Space

_MOST_ROWS, _FEWEST_ROWS, _CELLS = 1000, 400, 50_000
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


def some_rows(count: int, most: int, random: np.random.Generator) -> Positions:
    return np.sort(random.permutation(count)[:most])


def affordable_rows(space: Space) -> int:
    """Return how many rows a trial takes. There are hundreds of fits, so wide rows must be fewer."""
    return min(max(_CELLS // len(space.view.vector_owners), _FEWEST_ROWS), _MOST_ROWS)


def gather_evidence(space: Space, plan: Plan, settings: Settings, rows: int) -> Evidence:
    """Measure several samples, since a few rows can tip a method between two answers with very different measures."""
    random = np.random.default_rng(plan.seed)

    def measures(of: Space) -> list[float]:
        points = Reader(of, plan).points
        split = plan.splitter(of, points, _STARTS)
        return [plan.measure(points, split(setting).labels) for setting in settings(points)]

    samples, copies = [], []
    for _ in range(_SAMPLES):
        sample = _sample_of(space, some_rows(len(space), min(rows, len(space) - len(space) // 20), random))
        structureless = Structureless(sample)
        samples.append(measures(sample))
        copies += [measures(Space.of_table(structureless.draw(random), space.choices)) for _ in range(_COPIES)]
    return Evidence(np.array(samples), np.array(copies), _LEAST_SHARE if plan.follows_chains else _LEAST_LEAD)


def _sample_of(space: Space, rows: Positions) -> Space:
    try:
        return space.refit(rows)
    except InputError:  # the sample missed the few rows that differ from the rest, so no column varies in it
        return space


def counts_for(counts: list[int], points: Points) -> list[int]:
    return [min(count, len(points)) for count in counts]


def radius_for(core_share: float, min_rows: int, points: Points) -> list[float]:
    """Fewer rows lie further apart, so a trial takes the radius that makes the same share of them core rows."""
    return [float(np.quantile(grouping.core_radii(points, min_rows), core_share, method="higher"))]


def stability(
    space: Space, plan: Plan, points: Points, labels: Positions, settings: Settings, rows: int
) -> tuple[float, Floats]:
    """Segment parts of the rows afresh. Return the mean adjusted Rand index, and each segment's Jaccard overlap."""
    from sklearn.metrics import adjusted_rand_score

    random, count = np.random.default_rng(plan.seed + 1), int(labels.max()) + 1
    agreements, overlaps, times = [], np.zeros(count), np.zeros(count)
    for _ in range(_REPEATS):
        chosen = some_rows(len(labels), min(2 * rows, max(len(labels) * 4 // 5, 2)), random)
        part, before = points.take(chosen), labels[chosen]
        after = plan.splitter(space, part, _STARTS)(settings(part)[0]).labels
        agreements.append(adjusted_rand_score(before, after))
        shared = np.zeros((count + 1, after.max() + 2))
        np.add.at(shared, (before + 1, after + 1), 1)
        either = shared.sum(axis=1, keepdims=True) + shared.sum(axis=0) - shared
        overlaps += (shared / np.maximum(either, 1))[1:, 1:].max(axis=1, initial=0)
        times += shared[1:].any(axis=1)
    return float(np.mean(agreements)), np.divide(overlaps, times, out=np.full(count, np.nan), where=times > 0)
