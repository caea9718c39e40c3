"""The methods that cut rows into segments. Each takes `Points`, and returns a `Grouping`."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from howfar.api import answers, calls
from howfar.blas import one_blas_thread
from howfar.engine.choose import open_source
from howfar.engine.source import TileSource
from howfar.inputs.sides import read_call
from howfar.models.algorithms import mixtures
from howfar.models.algorithms.dbscan import dbscan
from howfar.models.algorithms.means import Cloud
from howfar.models.algorithms.medoids import k_medoids
from howfar.models.algorithms.subsets import among, between, some_rows
from howfar.models.linkage import cut, merges_of
from howfar.models.vectors import check_covariances
from howfar.once import once
from howfar.tables.column import Floats, Positions

# Starts are tried on so many rows, and only the best is carried on to all of them.
_ROWS_FOR_STARTS, _ROWS_PER_SEGMENT = 5000, 20
# At the turn itself, a thin shape still breaks wherever chance has left it sparse.
_PAST_THE_TURN = 1.3


@dataclass(frozen=True)
class Points:
    """Rows as a method sees them: as vectors under Euclidean distance, or else through the space's own metric.

    For new rows, `measured` runs from them to the training rows.
    """

    vectors: Floats | None = None
    measured: TileSource | None = None

    @once
    def source(self) -> TileSource:
        return self.measured or open_source(*read_call(self.vectors, None, "euclidean", {}))

    def __len__(self) -> int:
        return self.source.shape[0] if self.vectors is None else len(self.vectors)

    def take(self, rows: Positions) -> "Points":
        return Points(measured=among(self.source, rows)) if self.vectors is None else Points(self.vectors[rows])

    def nearest(self, new: "Points", rows: Positions | None = None) -> tuple[Floats, Positions]:
        """Return each new row's distance to the nearest of these `rows`, and its place among them."""
        if self.vectors is None:
            distances, indices = answers.neighbors(between(new.source, None, rows), 1)
        else:
            distances, indices = calls.neighbors(new.vectors, self.vectors if rows is None else self.vectors[rows], k=1)
        return distances[:, 0], indices[:, 0]


class Grouping(NamedTuple):
    """`labels` has -1 for a row in no segment. `assign` takes the training points and new ones, and labels those."""

    labels: Positions
    assign: Callable[[Points, Points], Positions]
    medoids: Positions | None = None
    merges: Floats | None = None


def unit_rows(vectors: Floats) -> Floats:
    lengths = np.linalg.norm(vectors, axis=1, keepdims=True)
    return np.asarray(vectors / np.where(lengths, lengths, 1))


def _for_starts(rows: Floats, k: int, random: np.random.Generator) -> Floats:
    most = max(_ROWS_FOR_STARTS, _ROWS_PER_SEGMENT * k)
    return rows if len(rows) <= most else rows[some_rows(len(rows), most, random)]


def kmeans(points: Points, seed: int, starts: int, on_sphere: bool) -> Callable[[int], Grouping]:
    """Pack the rows once, and return the way to cut them into any number of segments."""
    assert points.vectors is not None
    cloud = Cloud(points.vectors, on_sphere)

    def into(k: int) -> Grouping:
        random = np.random.default_rng(seed)
        if (some := _for_starts(cloud.rows, k, random)) is cloud.rows:
            found = cloud.k_means(k, starts, random)
        else:
            found = cloud.settled(Cloud(some, on_sphere).k_means(k, starts, random).centres)
        return Grouping(found.labels, partial(_with_nearest_centre, found.centres))

    return into


def mixture(points: Points, k: int, seed: int, starts: int) -> Grouping:
    vectors, random = points.vectors, np.random.default_rng(seed)
    assert vectors is not None
    check_covariances(vectors, "gmm", "kmeans")
    origin = vectors.mean(axis=0)
    rows = mixtures.about(origin, vectors)
    some = _for_starts(rows, k, random)
    # With next to no floor under the variances, a component would collapse on one level of a category.
    floor = 1e-3 * np.mean(rows[:, :-1] ** 2) or 1.0
    cloud = Cloud(some[:, :-1])
    with one_blas_thread():
        firsts = (mixtures.of_groups(some, cloud.k_means(k, 1, random).labels, floor) for _ in range(-(-starts // 3)))
        _, best = max((mixtures.settled(first, some, floor) for first in firsts), key=lambda fit: fit[0])
        if some is not rows:
            _, best = mixtures.settled(best, rows, floor)
        return Grouping(best.labels(rows), partial(_with_likeliest, origin, best))


def kmedoids(points: Points, k: int, seed: int) -> Grouping:
    found = k_medoids(points.source, k, seed=seed)
    return Grouping(found.labels, partial(_with_nearest_row, found.medoids, np.arange(k), np.inf), found.medoids)


def agglomerative(points: Points, linkage: str) -> Callable[[int], Grouping]:
    """Merge the rows once, and return the way to cut the tree into any number of segments."""
    merges = merges_of(points.source, linkage)

    def into(k: int) -> Grouping:
        labels = cut(merges, k)
        return Grouping(labels, partial(_with_nearest_row, None, labels, np.inf), merges=merges)

    return into


def dense_regions(points: Points, radius: float, min_rows: int) -> Grouping:
    labels, is_core = dbscan(points.source, radius, min_rows)
    cores = np.flatnonzero(is_core)
    return Grouping(labels, partial(_with_nearest_row, cores, labels[cores], radius))


def _with_nearest_row(rows: Positions | None, labels: Positions, reach: float, old: Points, new: Points) -> Positions:
    if not len(labels):
        return np.full(len(new), -1)
    distances, places = old.nearest(new, rows)
    return np.where(distances <= reach, labels[places], -1)


def _with_nearest_centre(centres: Floats, old: Points, new: Points) -> Positions:
    assert new.vectors is not None
    return Cloud(new.vectors).settled(centres, most_steps=0).labels


def _with_likeliest(origin: Floats, model: mixtures.Mixture, old: Points, new: Points) -> Positions:
    assert new.vectors is not None
    return model.labels(mixtures.about(origin, new.vectors))


def core_radii(points: Points, min_rows: int) -> Floats:
    """Return, in order, the radius at which each row has `min_rows` around it, itself included."""
    radii: Any = answers.neighbors(points.source, min(min_rows, len(points)) - 1).distances[:, -1]
    return np.sort(radii[np.isfinite(radii)]) if np.isfinite(radii).any() else np.zeros(1)


def suggested_radius(radii: Floats) -> float:
    """Return a radius a little past the turn in the sorted radii. The last few would drag the turn their way."""
    radii = radii[: max(round(0.99 * len(radii)), 1)]
    return _PAST_THE_TURN * float(radii[np.argmax(np.linspace(radii[0], radii[-1], len(radii)) - radii)])
