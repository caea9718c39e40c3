"""Reductions over the pairs within a radius that keep one number for each row, however many pairs there are.

Each thread has a tally of its own, and the tallies are combined in a way that knows no order.
"""

import threading
from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from howfar.codegen import linking
from howfar.codegen.lists import LAST, Field
from howfar.codegen.target import target
from howfar.engine import blocks, collectors, schedule
from howfar.engine.collectors import Collector, Integers
from howfar.engine.radius import rounded_radius
from howfar.engine.source import TileSource


def reaches(source: TileSource, radius: float, weights: Integers, enough: int) -> NDArray[np.bool_]:
    """Return, for rows among themselves, whether a row's weight and those within the radius add up to enough."""
    # Counting can stop early only if a count never falls.
    stop_at = enough if weights.min() >= 0 else LAST
    tallies = _visit(source, radius, linking.count_kernel(target()), np.zeros_like(weights), weights, stop_at)
    return np.asarray(sum(tallies, weights) >= enough)


def components(source: TileSource, radius: float) -> Integers:
    """Return, for rows among themselves, the first row that each is linked to by steps within the radius."""
    roots = np.arange(source.shape[0])
    for forest in _visit(source, radius, linking.join_kernel(target()), roots, roots):
        linking.merge_kernel(target())(roots, forest)
    return roots


def lowest_claims(source: TileSource, radius: float, claims: Integers, unclaimed: int) -> Integers:
    """Return for each reference the lowest of the claims of the queries that have it within the radius."""
    tallies = _visit(source, radius, linking.claim_kernel(target()), np.full(source.shape[1], LAST), claims)
    lowest = np.min(tallies, axis=0)
    return np.where(lowest == LAST, unclaimed, lowest)


class _Visitor(Collector):
    def __init__(self, take: Any, source: TileSource, rows: range, radius: float, given: Integers, enough: int) -> None:
        super().__init__(take, rows, source.queries is source.references, radius, given, 0)
        self._positions = collectors.positions(rows, source.query_order)
        self.fields[Field.COUNTS], self.fields[Field.QUERIES] = given.ctypes.data, self._positions.ctypes.data
        self.fields[Field.WANTED] = enough

    def writing_to(self, tally: Integers) -> "_Visitor":
        self.fields[Field.ENTRIES] = tally.ctypes.data
        return self


def _visit(
    source: TileSource, radius: float, take: Any, blank: Integers, given: Integers, enough: int = LAST
) -> list[Integers]:
    """Hand every pair within the radius to a take of codegen/linking.py, and return the threads' tallies."""
    radius = rounded_radius(source, radius)
    source, given = source.for_search(None, radius), np.ascontiguousarray(given, np.int64)
    tallies: dict[int, Integers] = {}

    def my_tally() -> Integers:
        if (thread := threading.get_ident()) not in tallies:
            tallies[thread] = blank.copy()
        return tallies[thread]

    def work(block: blocks.Block) -> Iterator[float]:
        visitor = _Visitor(take, source, block.rows, radius, given, enough).writing_to(my_tally())
        for columns in blocks.steps(source, block):
            source.search(block.rows, columns, visitor)
            yield len(block.rows) * len(columns)

    if not blocks.is_mirrored(source):
        schedule.run(blocks.tasks(source), work, source.shape[0] * source.shape[1], blocks.threads(source))
        return list(tallies.values())

    triangle = blocks.Triangle(source)
    visitors = {rows: _Visitor(take, source, rows, radius, given, enough) for rows in triangle.strips}
    blocks.search_triangle(source, triangle, lambda rows: visitors[rows].writing_to(my_tally()))
    return list(tallies.values())
