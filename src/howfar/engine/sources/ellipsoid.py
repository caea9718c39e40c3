"""The tile sources for places on the ellipsoid.

A geodesic takes pyproj a microsecond. The chord through the Earth takes a thousandth of that, and is nearly as long, so
a search finds its candidates by chord.
"""

import numpy as np

from howfar import config
from howfar.engine import blocks
from howfar.engine.choose import open_source
from howfar.engine.collectors import Collector, Integers
from howfar.engine.nearest import nearest
from howfar.engine.recipe import Recipe, make_recipe
from howfar.engine.rows import DOUBLE, Rows
from howfar.engine.source import Floats, Kept, TileSource

_EQUATOR_KM, _FLATTENING = 6378.137, 1 / 298.257223563
# The radius of curvature at the poles, where the surface bends least.
_FLATTEST_KM = _EQUATOR_KM / (1 - _FLATTENING)
# Far more than a distance is rounded by: as a share, to float32, and in km, by the coordinates of a chord.
_MARGIN, _MARGIN_KM = 1e-6, 1e-9
_GEODESIC_SECONDS, _WORTH_CHORDS = 7e-7, 5e-4
# With more queries and pairs than this, the chords' references are prepared once for all blocks.
_FEW_QUERIES, _FEW_PAIRS = 256, 1 << 24
# Each block starts a search of its own, so less work than this is done as one.
_WORTH_THREADS = 3e-3
_FIRST_FOR_A_RADIUS, _GROWTH, _CANDIDATES_AT_ONCE = 16, 4, 1 << 17


class GeodesicSource(TileSource):
    symmetric, pair_seconds = True, _GEODESIC_SECONDS

    def __init__(self, recipe: Recipe, queries: Rows, references: Rows, kept: Kept | None = None) -> None:
        super().__init__(recipe, queries, references)
        self._kept = kept
        queries.check_cells(allow_gaps=False)
        if kept is None or GeodesicSource not in kept:
            references.check_cells(allow_gaps=False)
        if kept is not None:
            kept[GeodesicSource] = "has checked the references"

    def for_search(self, k: int | None, radius: float | None) -> TileSource:
        wants_most = k is not None and 2 * k > self.shape[1]
        if wants_most or blocks.seconds(self) < _WORTH_CHORDS or not config.current().shortcuts:
            return self
        is_large = self.shape[0] > max(_FEW_QUERIES, _FEW_PAIRS / self.shape[1])
        return _ByChords(self, k, radius, {} if self._kept is None and is_large else self._kept)

    def fill(self, rows: range, columns: range, out: Floats) -> bool:
        x, y = self.queries.values[rows.start : rows.stop], self.references.values[columns.start : columns.stop]
        out[...] = self.geodesics(x[:, None], y[None])
        return False

    def paired(self, rows: range, out: Floats) -> None:
        out[...] = self.geodesics(*(side.values[rows.start : rows.stop] for side in (self.queries, self.references)))

    def geodesics(self, x: Floats, y: Floats) -> Floats:
        """Return the distances between places that broadcast against each other."""
        distances: Floats = self.recipe.metric.formula(np.asarray(x, DOUBLE), np.asarray(y, DOUBLE))
        return distances.astype(self.dtype, copy=False)


class _ByChords(TileSource):
    splits_references = False

    def __init__(self, exact: GeodesicSource, k: int | None, radius: float | None, kept: Kept | None) -> None:
        super().__init__(exact.recipe, exact.queries, exact.references)
        self._exact, self._radius, self._kept = exact, radius, kept
        # A row may find itself.
        self._needed = 0 if k is None else k + (self.queries is self.references)
        self._first = min(self._needed + 2 if k else _FIRST_FOR_A_RADIUS, self.shape[1])
        self.pair_seconds, self.most_rows = self._first * _GEODESIC_SECONDS / self.shape[1], 1 << 13
        self.parallel = blocks.seconds(self) > _WORTH_THREADS
        store = {} if kept is None else kept
        if _ByChords not in store:
            store[_ByChords] = _in_space(self.references.values)
        self._points: Rows = store[_ByChords]
        if kept is not None:  # before the threads would each do it
            self._chords(self.queries.values[:1]).for_search(self._first, None)

    def fill(self, rows: range, columns: range, out: Floats) -> bool:
        return self._exact.fill(rows, columns, out)

    def _chords(self, places: Floats) -> TileSource:
        return open_source(make_recipe("euclidean", {}), _in_space(places), self._points, self._kept)

    def scan(self, rows: range, columns: range, collector: Collector) -> None:
        """Take each query's references in the order of their chords, until the next must be beyond its limit."""
        places, count = self.queries.values[rows.start : rows.stop], self.shape[1]
        limits = np.full(len(rows), self._radius or 0.0)

        def offer(queries: Integers, indices: Integers) -> Floats:
            distances = self._exact.geodesics(places[queries], self.references.values[indices]).astype(DOUBLE)
            collector.offer_pairs(queries, indices, distances)
            return distances

        def have_more(queries: Integers, seen: int, wanted: int) -> Integers:
            with config.settings(threads=1, progress=False):
                chords, indices = nearest(self._chords(places[queries]), wanted, leave_out_own=False)
            if not seen and self._needed:
                seen = self._needed
                first = offer(np.repeat(queries, seen), indices[:, :seen].ravel())
                limits[queries] = first.reshape(-1, seen).max(axis=1)
            in_reach = _shortest_way(chords[:, seen:]) <= limits[queries, None]
            offer(np.repeat(queries, in_reach.sum(axis=1)), indices[:, seen:][in_reach])
            return queries[in_reach.all(axis=1)]

        pending, seen, wanted = np.arange(len(rows)), 0, self._first
        while len(pending) and seen < count:
            groups = np.array_split(pending, min(len(pending) * wanted // _CANDIDATES_AT_ONCE + 1, len(pending)))
            pending = np.concatenate([have_more(group, seen, wanted) for group in groups])
            seen, wanted = wanted, min(wanted * _GROWTH, count)


def _in_space(places: Floats) -> Rows:
    """Return coordinates in km from the centre of the Earth."""
    latitude, longitude = np.radians(places[:, 0], dtype=DOUBLE), np.radians(np.fmod(places[:, 1], 360, dtype=DOUBLE))
    ring, height = np.cos(latitude), np.sin(latitude) * (1 - _FLATTENING)
    size = _EQUATOR_KM / np.sqrt(ring**2 + height**2)
    ring *= size
    points = (ring * np.cos(longitude), ring * np.sin(longitude), height * size * (1 - _FLATTENING))
    return Rows(np.stack(points, axis=1), "the places")


def _shortest_way(chords: Floats) -> Floats:
    """The surface bends more everywhere than the flattest sphere does, so no way over it beats that sphere's arc."""
    return np.asarray(np.arcsin(chords / (2 * _FLATTEST_KM)) * (2 * _FLATTEST_KM * (1 - _MARGIN)) - _MARGIN_KM)
