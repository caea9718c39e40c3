"""Pruning: search only the boxes of references that are within a strip of queries' bounds."""

import math
from typing import TYPE_CHECKING

import numpy as np

from howfar import config
from howfar.codegen import trees
from howfar.engine import blocks
from howfar.engine.collectors import Best, Collector, Pile
from howfar.engine.panels import INSTRUCTIONS
from howfar.engine.rows import Rows
from howfar.engine.shortcuts import tree as kd
from howfar.engine.source import Floats, TileSource
from howfar.formula.bounds import BoxBound

if TYPE_CHECKING:
    from howfar.engine.dense import DenseSource

# Wider rows leave every box in reach.
_WIDEST = 96
# The share of brute force's time that may go into a tree which then turns out not to pay. Narrow rows nearly always do.
_STAKE, _STAKE_FOR_NARROW_ROWS, _NARROW = 0.12, 0.6, 7
# The instructions for choosing the next box, and the time for a query's hits.
_VISIT_OVERHEAD, _QUERY_SECONDS = 2000, 4e-7
_PROBED_STRIPS = 12
# A tree of many wide rows is costly and seldom pays, so one is first tried on every 32nd row.
_WIDE, _THINNING, _FEWEST_THINNED, _NEARLY_ALL = 32, 32, 4096, 0.98
# With fewer queries than this, a probe would be a large part of the search.
FEWEST_PROBED = 1024
# Queries this much sparser than the references share few boxes, so each goes alone.
_SPARSE_QUERIES = 48


def attempt(dense: "DenseSource", k: int | None, radius: float | None, brute_seconds: float) -> TileSource | None:
    """Return a pruning source if a trial on some of the queries shows that it pays."""
    panels, (n, m) = dense.panels, dense.shape
    bound = panels.box_bound if panels.width <= _WIDEST else None
    if bound is None:
        return None
    is_self = dense.queries is dense.references
    kept = {} if dense.kept is None else dense.kept
    if (PrunedSource, panels) not in kept:
        seconds = kd.ordering_seconds(panels, m) + (0 if is_self else kd.ordering_seconds(panels, n))
        if not ordering_pays(seconds, brute_seconds, panels.width):
            return None
        if k and panels.width >= _WIDE and m >= _THINNING * _FEWEST_THINNED:
            if (_prunes_nothing, panels) not in kept:
                kept[_prunes_nothing, panels] = _prunes_nothing(dense, bound)
            if kept[_prunes_nothing, panels]:
                return None
        kept[PrunedSource, panels] = kd.build(panels, bound, dense.pack_references(), m)
    tree = kept[PrunedSource, panels]
    if tree is None:
        return None

    source = PrunedSource(dense, tree, bound, tree.leaves if is_self else _ordered_queries(dense, tree))
    if n >= FEWEST_PROBED or is_self:
        source.pair_seconds = source.probe(k, radius)
    else:
        # The references stand in for the queries.
        if (PrunedSource.probe, panels) not in kept:
            kept[PrunedSource.probe, panels] = PrunedSource(dense, tree, bound, tree.leaves).probe(10, None)
        source.pair_seconds = kept[PrunedSource.probe, panels]
    if pays(source.pair_seconds, dense.pair_seconds * blocks.share_computed(dense)):
        return source
    # The order still helps: a row meets its nearest early, so fewer pairs are hits.
    return dense.reordered(tree.leaves.rows, tree.leaves.order) if blocks.is_mirrored(dense) else None


def _prunes_nothing(dense: "DenseSource", bound: BoxBound) -> bool:
    """Return whether, among a small share of the references, finding the one nearest row takes nearly every box."""
    some = Rows(dense.references.values[::_THINNING], dense.references.name)
    tree = kd.build(dense.panels, bound, dense.panels.pack_all(some.values, dense.check), len(some))
    if tree is None:
        return False
    source = PrunedSource(dense.between(some, some), tree, bound, tree.leaves)
    return source.probe(1, None) > _NEARLY_ALL * source.probe(None, math.inf)


def ordering_pays(seconds: float, brute_seconds: float, width: int) -> bool:
    seconds *= math.sqrt(config.thread_count())  # ordering uses more threads less well than a search does
    return seconds < brute_seconds * (_STAKE_FOR_NARROW_ROWS if width <= _NARROW else _STAKE)


def pays(seconds: float, brute_seconds: float) -> bool:
    return seconds < 0.8 * brute_seconds


def _ordered_queries(dense: "DenseSource", tree: kd.Tree) -> kd.Ordered:
    count, packed = dense.shape[0], dense.panels.pack_all(dense.queries.values, dense.check)
    if count < FEWEST_PROBED:
        return kd.Ordered(packed, np.arange(count, dtype=np.int32), count)
    return kd.put_in_order(dense.panels, packed, count, tree.sensitivity)


class PrunedSource(TileSource):
    splits_references = False

    def __init__(self, dense: "DenseSource", tree: kd.Tree, bound: BoxBound, queries: kd.Ordered) -> None:
        super().__init__(dense.recipe, dense.queries, dense.references)
        self._dense, self._tree, self._bound, self._queries = dense, tree, bound, queries
        self._order = self.query_order = queries.order[: queries.count].astype(np.int64)
        self._alone_each = self.shape[0] < FEWEST_PROBED or self.shape[0] * _SPARSE_QUERIES < self.shape[1]
        self.row_seconds = _QUERY_SECONDS * self.shape[0] / sum(self.shape)  # a reference costs nothing until it is met

    def fill(self, rows: range, columns: range, out: Floats) -> bool:
        return self._dense.fill(rows, columns, out)

    def found_undefined(self, query: int, reference: int) -> None:
        self._dense.found_undefined(int(self._order[query]), reference)

    def scan(self, rows: range, columns: range, collector: Collector) -> None:
        self._descend(rows, collector)

    def _descend(self, rows: range, collector: Collector) -> int:
        (leaves, boxes, levels, _), panels = self._tree, self._dense.panels
        descend = panels.kernel(trees.descend_kernel, self._alone_each, self._bound.code)
        queries, references = (self._queries.rows, rows.start, len(rows)), (leaves.rows, leaves.count, leaves.order)
        return int(descend(self._bound.table, *queries, *references, boxes, levels, collector.fields))

    def probe(self, k: int | None, radius: float | None) -> float:
        """Search a few evenly spaced strips, and return the seconds that this suggests for each pair of the matrix."""
        panels, count, m = self._dense.panels, self._queries.count, self.shape[1]
        shape = panels.shape(self._alone_each)
        starts = {(2 * i + 1) * count // (2 * _PROBED_STRIPS) // 8 * 8 for i in range(_PROBED_STRIPS)}
        strips = [range(start, min(start + 8, count)) for start in starts]
        own = self._queries is self._tree.leaves
        tiles = sum(
            self._descend(rows, Best(rows, own, k, m) if k else Pile(rows, own, radius or 0, 0)) for rows in strips
        )
        # A tile of few cells waits for each sum in turn, and takes as long as one of eight.
        instructions = max(shape.rows * shape.vectors, 8) * panels.program.pair_cost + _VISIT_OVERHEAD
        return tiles * instructions / INSTRUCTIONS / (sum(map(len, strips)) * m)
