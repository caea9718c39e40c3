"""The methods that cut rows into segments. Each takes `Points`, and returns a `Grouping`."""

import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cache, partial
from typing import Any, NamedTuple

import numpy as np

from howfar import config
from howfar.api import answers, calls
from howfar.api.index import Index
from howfar.engine.source import TileSource
from howfar.models.algorithms.dbscan import dbscan
from howfar.models.algorithms.medoids import k_medoids
from howfar.models.algorithms.subsets import among, between
from howfar.models.linkage import cut, merges_of
from howfar.once import once
from howfar.tables.column import Floats, Positions

# Starts are tried on so many rows, and only the best is carried on to all of them.
_ROWS_FOR_STARTS = 5000
# At the turn itself, a thin shape still breaks wherever chance has left it sparse.
_PAST_THE_TURN = 1.3
_MOST_STEPS, _CELLS_FOR_THREADS = 100, 1 << 20


@dataclass(frozen=True)
class Points:
    """Rows as a method sees them: as vectors under Euclidean distance, or else through the space's own metric.

    For new rows, `measured` runs from them to the training rows.
    """

    vectors: Floats | None = None
    measured: TileSource | None = None

    @once
    def source(self) -> TileSource:
        return self.measured or Index(self.vectors).source()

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


@cache
def _thread_pools() -> Any:
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController()


@contextmanager
def _fitting(vectors: Floats) -> Iterator[None]:
    """Keep scikit-learn to our threads, and to one for a small fit, where the others would only wait for each other.

    It also warns when it finds fewer groups than asked for, which the result says in its own words.
    """
    from sklearn.exceptions import ConvergenceWarning

    limits = {"openmp": config.thread_count() if vectors.size > _CELLS_FOR_THREADS else 1, "blas": 1}
    with _thread_pools().limit(limits=limits), warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        yield


def _some(vectors: Floats, seed: int) -> Floats:
    if len(vectors) <= _ROWS_FOR_STARTS:
        return vectors
    return vectors[np.random.default_rng(seed).choice(len(vectors), _ROWS_FOR_STARTS, replace=False)]


def kmeans(points: Points, k: int, seed: int, starts: int, on_sphere: bool) -> Grouping:
    from sklearn.cluster import KMeans

    vectors = points.vectors
    assert vectors is not None
    some = vectors if k * 10 > _ROWS_FOR_STARTS else _some(vectors, seed)
    with _fitting(vectors):
        centres = KMeans(k, n_init=starts, random_state=seed).fit(some).cluster_centers_
        if some is not vectors:
            centres = KMeans(k, init=centres, n_init=1).fit(vectors).cluster_centers_
    assign = partial(_with_nearest_centre, _on_sphere(points, centres) if on_sphere else centres)
    return Grouping(assign(points, points), assign)


def _on_sphere(points: Points, centres: Floats) -> Floats:
    """Carry on Lloyd's steps with centres of unit length, so that the nearest one is the nearest in angle."""
    from scipy.sparse import csr_array

    labels, rows = None, np.arange(len(points))
    for _ in range(_MOST_STEPS):
        centres = unit_rows(centres)
        before, labels = labels, Points(centres).nearest(points)[1]
        if np.array_equal(before, labels):  # type: ignore[arg-type]
            break
        sums = csr_array((np.ones(len(rows)), (labels, rows)), (len(centres), len(rows))) @ points.vectors
        centres = np.where(sums.any(axis=1, keepdims=True), sums, centres)
    return unit_rows(centres)


def mixture(points: Points, k: int, seed: int, starts: int) -> Grouping:
    from sklearn.mixture import GaussianMixture

    vectors = points.vectors
    assert vectors is not None
    # With next to no floor under the variances, a component would collapse on one level of a category.
    floor = 1e-3 * vectors.var(axis=0).mean() or 1.0
    model = GaussianMixture(k, reg_covar=floor, n_init=-(-starts // 3), random_state=seed, warm_start=True)
    with _fitting(vectors):
        model.fit(some := _some(vectors, seed))
        labels = model.predict(vectors) if some is vectors else model.fit_predict(vectors)
    return Grouping(labels, partial(_with_likeliest, model))


def kmedoids(points: Points, k: int, seed: int) -> Grouping:
    found = k_medoids(points.source, k, seed=seed)
    return Grouping(found.labels, partial(_with_nearest_row, found.medoids, np.arange(k), np.inf), found.medoids)


def agglomerative(points: Points, linkage: str) -> Callable[[int], Grouping]:
    """Merge the rows once, and return the way to cut the tree into any number of segments."""
    merges = merges_of(points.vectors if linkage == "ward" else points.source, linkage)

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
    return Points(centres).nearest(new)[1]


def _with_likeliest(model: Any, old: Points, new: Points) -> Positions:
    return np.asarray(model.predict(new.vectors))


def core_radii(points: Points, min_rows: int) -> Floats:
    """Return, in order, the radius at which each row has `min_rows` around it, itself included."""
    radii: Any = answers.neighbors(points.source, min(min_rows, len(points)) - 1).distances[:, -1]
    return np.sort(radii[np.isfinite(radii)]) if np.isfinite(radii).any() else np.zeros(1)


def suggested_radius(radii: Floats) -> float:
    """Return a radius a little past the turn in the sorted radii. The last few would drag the turn their way."""
    radii = radii[: max(round(0.99 * len(radii)), 1)]
    return _PAST_THE_TURN * float(radii[np.argmax(np.linspace(radii[0], radii[-1], len(radii)) - radii)])
