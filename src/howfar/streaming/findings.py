"""What a search has found for one strip of queries so far, and how a tile adds to it."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, Generic, NamedTuple, TypeAlias, TypeVar

import numpy as np

from howfar.codegen.lists import LAST
from howfar.engine import nearest, radius
from howfar.engine.collectors import Integers
from howfar.engine.radius import Hits
from howfar.engine.source import Floats, TileSource
from howfar.errors import TooLargeError

Found = TypeVar("Found")

# A hit is found, held, sorted, and then turned into a frame.
_BYTES_PER_HIT = 128


class Tile(NamedTuple):
    """Which queries and references a source has. `is_self` says that both are positions among the same rows."""

    source: TileSource
    rows: range
    columns: range
    is_self: bool

    @property
    def is_diagonal(self) -> bool:
        return self.is_self and self.rows == self.columns

    @property
    def hides_own_rows(self) -> bool:
        """Whether queries are among the references without the engine's knowing it."""
        overlaps = self.rows.start < self.columns.stop and self.columns.start < self.rows.stop
        return self.is_self and overlaps and not self.is_diagonal


class Search(ABC, Generic[Found]):
    # The memory that searching takes for each query, that holding its result does, and the budget's share for rows.
    working_bytes: float
    held_bytes: float
    share_for_rows = 1.0
    # Turns findings into ones that hold no hits and still narrow a search, if they can.
    only_bounds: Callable[[Any], Any] | None = None

    def within_budget(self, budget: int) -> "Search[Found]":
        """Return the search for a result that is not kept, in which no strip's part of it may outgrow the budget."""
        return self

    def is_small(self, result: Any) -> bool:
        """Return whether a strip twice as long would have had room to spare."""
        return False

    @abstractmethod
    def extend(self, tile: Tile, before: Sequence[Found]) -> Found:
        """Return what was found before, together with what is in the tile."""

    @abstractmethod
    def extend_both(self, tile: Tile, before: Sequence[Found], mirror: Sequence[Found]) -> tuple[Found, Found | None]:
        """Extend the findings of a symmetric tile's queries, and those of its references if one pass serves both."""

    @abstractmethod
    def finish(self, found: Sequence[Found], count: int) -> Any:
        """Return the result for a strip of `count` queries, or None if it needs more memory than it may have."""


# Distances and positions, as queries x k. A list that is not full yet ends in NaN and the position LAST.
Lists: TypeAlias = tuple[Floats, Integers]


@dataclass
class Nearest(Search[Lists]):
    k: int

    def __post_init__(self) -> None:
        self.working_bytes, self.held_bytes = 96 * self.k, 16 * self.k
        self.only_bounds = _only_bounds

    def extend(self, tile: Tile, before: Sequence[Lists]) -> Lists:
        before = self._merged(before)
        k = min(self.k + tile.hides_own_rows, len(tile.columns) - tile.is_diagonal)
        distances, indices = nearest.nearest(tile.source, k, tile.is_diagonal, self._bounds(before))
        _shift(indices, tile.columns.start)
        if tile.hides_own_rows:
            indices[indices == np.arange(tile.rows.start, tile.rows.stop)[:, None]] = LAST
        elif not before and k == self.k:
            return distances, indices
        return nearest.merged([*before, (distances, indices)], self.k)

    def extend_both(self, tile: Tile, before: Sequence[Lists], mirror: Sequence[Lists]) -> tuple[Lists, Lists | None]:
        tile = tile._replace(source=tile.source.for_search(min(self.k, len(tile.columns)), None))
        if not tile.source.symmetric:  # a shortcut has stood in
            return self.extend(tile, before), None
        before, mirror = self._merged(before), self._merged(mirror)
        mine, theirs = nearest.nearest_both_ways(tile.source, self.k, self._bounds(before), self._bounds(mirror))
        _shift(mine[1], tile.columns.start)
        _shift(theirs[1], tile.rows.start)
        return nearest.merged([*before, mine], self.k), nearest.merged([*mirror, theirs], self.k)

    def finish(self, found: Sequence[Lists], count: int) -> Lists:
        return self._merged(found)[0]

    def _merged(self, found: Sequence[Lists]) -> Sequence[Lists]:
        return [nearest.merged(found, self.k)] if len(found) > 1 else found

    def _bounds(self, found: Sequence[Lists]) -> Floats | None:
        return found[0][0][:, -1] if found else None


def _only_bounds(found: Lists) -> Lists:
    return found[0][:, -1:], np.full((len(found[0]), 1), LAST)


def _shift(indices: Integers, start: int) -> None:
    np.add(indices, start, out=indices, where=indices != LAST)


# The hits of some tiles, or None once they are too many.
Piles: TypeAlias = list[Hits] | None


@dataclass
class Within(Search[Piles]):
    """`most` is how many hits a strip may have, or None for as many as memory holds."""

    radius: float
    most: int | None = None

    share_for_rows = 0.5

    def within_budget(self, budget: int) -> "Within":
        return Within(self.radius, int(budget * (1 - self.share_for_rows) / _BYTES_PER_HIT))

    def __post_init__(self) -> None:
        self.working_bytes, self.held_bytes = 32, 0 if self.most is None else np.inf

    def is_small(self, result: tuple[Floats, Integers, Integers]) -> bool:
        return self.most is not None and 4 * len(result[0]) < self.most

    def extend(self, tile: Tile, before: Sequence[Piles]) -> Piles:
        piles = _joined(before)
        hits = None if piles is None else self._hits(tile, sum(len(pile.indices) for pile in piles))
        return None if piles is None or hits is None else [*piles, hits]

    def extend_both(self, tile: Tile, before: Sequence[Piles], mirror: Sequence[Piles]) -> tuple[Piles, Piles]:
        hits = self._hits(tile, 0)
        assert hits is not None  # only a search that keeps every hit is mirrored
        flipped = Hits(hits.indices - tile.columns.start, hits.queries + tile.rows.start, hits.distances)
        return _joined([*before, [hits]]), _joined([*mirror, [flipped]])

    def finish(self, found: Sequence[Piles], count: int) -> tuple[Floats, Integers, Integers] | None:
        piles = _joined(found)
        return None if piles is None else radius.in_order(piles, count)

    def _hits(self, tile: Tile, held: int) -> Hits | None:
        try:
            room = None if self.most is None else self.most - held
            distances, indices, offsets = radius.within(tile.source, self.radius, tile.is_diagonal, room)
        except TooLargeError:
            if self.most is None:
                raise
            return None
        hits = Hits(np.repeat(np.arange(len(tile.rows)), np.diff(offsets)), indices + tile.columns.start, distances)
        if tile.hides_own_rows:
            is_other = hits.indices != hits.queries + tile.rows.start
            hits = Hits(hits.queries[is_other], hits.indices[is_other], distances[is_other])
        return hits


def _joined(found: Sequence[Piles]) -> Piles:
    return None if any(piles is None for piles in found) else [pile for piles in found for pile in piles or ()]
