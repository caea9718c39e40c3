"""How a method is applied to a space: what it can honour of the metric, and how its segments are measured."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from howfar.models import grouping
from howfar.models.algorithms.silhouette import silhouettes
from howfar.models.grouping import Grouping, Points
from howfar.models.vectors import Vectors, has_vectors
from howfar.tables.column import Floats, Positions
from howfar.tables.space import Space

# A smaller share of the rows than this is a loose end of a chain.
_STRAGGLERS = 0.02


@dataclass(frozen=True)
class Plan:
    """`min_rows` is dbscan's. `note` says what distance is used."""

    method: str
    linkage: str | None
    seed: int
    min_rows: int
    note: str

    @classmethod
    def for_space(cls, space: Space, method: str, linkage: str | None, seed: int, min_rows: int) -> "Plan":
        metric = space.view.metric
        if method == "agglomerative" and linkage is None:
            linkage = "ward" if has_vectors(space) else "average"
        name = f"{linkage} linkage" if linkage else method
        if not (method in ("kmeans", "gmm") or linkage == "ward"):
            note = f"They come from {name}, by {metric.name} distance."
        elif not has_vectors(space):
            method, linkage = ("agglomerative", "average") if linkage else ("kmedoids", None)
            used = "average linkage" if linkage else method
            note = f"Rows under {metric.name} have no mean, which {name} needs, so {used} was used, by that distance."
        elif method == "kmeans" and _is_on_sphere(space):
            note = f"They come from spherical kmeans, by the angle between rows, as {metric.name} asks."
        elif metric.name in ("euclidean", "sqeuclidean") and method != "gmm":
            note = f"They come from {name}, by euclidean distance between the rows of `transform`."
        else:
            used = "fits Gaussians to" if method == "gmm" else "uses euclidean distance between"
            rows = "the rows at unit length" if _is_on_sphere(space) else "the prepared rows"
            note = f"They come from {name}, which {used} {rows}; method='kmedoids' would use {metric.name}."
        return cls(method, linkage, seed, min_rows, note)

    @property
    def needs_vectors(self) -> bool:
        return self.method in ("kmeans", "gmm") or self.linkage == "ward"

    @property
    def follows_chains(self) -> bool:
        """Such segments may be rings or crescents, which a silhouette would call bad."""
        return self.method == "dbscan" or self.linkage == "single"

    @property
    def measure_name(self) -> str:
        return "share of rows in segments other than the largest" if self.follows_chains else "silhouette"

    def measure(self, points: Points, labels: Positions) -> float:
        if not self.follows_chains:
            return silhouette(points, labels)
        sizes = np.bincount(labels[labels >= 0], minlength=1)
        sizes[sizes < _STRAGGLERS * len(labels)] = 0
        return float((sizes.sum() - sizes.max()) / len(labels))

    def splitter(self, space: Space, points: Points, starts: int) -> Callable[[Any], Grouping]:
        """Return the function from a number of segments to segments. For dbscan it takes a radius."""
        if self.method == "dbscan":
            return partial(grouping.dense_regions, points, min_rows=self.min_rows)
        if self.linkage:
            return grouping.agglomerative(points, self.linkage)
        if self.method == "kmedoids":
            return partial(grouping.kmedoids, points, seed=self.seed)
        if self.method == "gmm":
            return partial(grouping.mixture, points, seed=self.seed, starts=starts)
        return grouping.kmeans(points, self.seed, starts, _is_on_sphere(space))


class Reader:
    """Makes points of a space's training rows, and of new ones."""

    def __init__(self, space: Space, plan: Plan) -> None:
        self._space, self._vectors = space, Vectors(space) if plan.needs_vectors else None
        self.points = Points(self._shaped(self._vectors.rows)) if self._vectors else Points(measured=space.source())

    def of(self, rows: Any) -> Points:
        if self._vectors is None:
            return Points(measured=self._space.source(rows))
        return Points(self._shaped(self._vectors.of(rows)))

    def _shaped(self, vectors: Floats) -> Floats:
        if not (_is_on_sphere(self._space) and len(vectors)):
            return vectors
        view = self._space.view
        if view.metric.name == "correlation":
            vectors = vectors - np.average(vectors, axis=1, weights=view.params.get("w"))[:, None]
        return grouping.unit_rows(vectors * np.sqrt(view.params.get("w", 1)))


def _is_on_sphere(space: Space) -> bool:
    metric = space.view.metric
    is_about_zero = space.view.params.get("center") is None
    is_of_angles = metric.family == "Angular" and "identity" in metric.satisfies and not metric.ranks
    return metric.family == "Geospatial" or (is_of_angles and is_about_zero)


def silhouette(points: Points, labels: Positions) -> float:
    """Return the mean silhouette of the rows that are in a segment, or 0 if there are not two segments."""
    kept = np.flatnonzero(labels >= 0)
    if len(np.unique(labels[kept])) < 2:
        return 0.0
    return float(silhouettes((points if len(kept) == len(labels) else points.take(kept)).source, labels[kept]).mean())
