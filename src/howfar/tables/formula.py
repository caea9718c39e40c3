"""The distance that adds up one part for each column: the Minkowski family, and Gower's coefficient.

It is one formula over slices of a row. The engine traces it, and `explain` runs the same code on real arrays whose
first axis is the row's columns and whose second is the pairs.
"""

import math
import operator
from dataclasses import dataclass
from functools import reduce
from typing import Any

import numpy as np

from howfar.formula.accuracy import root
from howfar.tables.column import Floats
from howfar.tables.features import HALF, Feature, Items, Levels, Place
from howfar.tables.places import angle


@dataclass(frozen=True, eq=False)
class Block:
    """Features of one type, side by side. `present` has a 1 or 0 for each, unless none of them can have a gap."""

    features: list[Feature]
    values: slice
    present: slice | None

    @property
    def is_levels(self) -> bool:
        return isinstance(self.features[0], Levels)

    def column_of(self, attribute: str) -> Floats:
        return np.array([getattr(feature, attribute) for feature in self.features], np.float64)[:, None]

    def each(self, attribute: str, row: Any) -> Any:
        """Return one attribute of every feature, shaped to go with slices of a row."""
        values = self.column_of(attribute)
        return values[0, 0] if self._is_single else values.reshape(-1, *[1] * (row.ndim - 1))

    def presence(self, row: Any) -> Any:
        assert self.present is not None
        return row[self.present.start] if self._is_single else row[self.present]

    def difference(self, x: Any, y: Any) -> Any:
        x, y = x[self.values], y[self.values]
        if isinstance(self.features[0], Place):
            return angle(x, y)
        if isinstance(self.features[0], Items):
            return np.sum(abs(x - y), axis=0) / np.maximum(np.sum(np.maximum(x, y), axis=0), 1)
        return x != y if self.is_levels else abs(x - y)

    @property
    def _is_single(self) -> bool:
        return isinstance(self.features[0], Place | Items)


@dataclass(frozen=True, eq=False)
class SumOfParts:
    """(sum of weight * part ** p) ** (1 / p), as a function of two rows.

    A block gives the same bits with and without `present` wherever both rows have values.
    """

    blocks: list[Block]
    p: float
    skips_gaps: bool = False
    is_rooted: bool = True
    # Gower's coefficient: no part is above 1, and the sum is divided by the weights that counted.
    is_mean: bool = False
    # Whether powers could leave the range of floats, so that the parts must first be divided by the largest.
    is_extreme: bool = False

    def __call__(self, x: Any, y: Any) -> Any:
        if self.p == math.inf:
            return self._where_defined(self._largest(x, y), x, y)
        largest = self._largest(x, y) if self.is_extreme else None
        total = _add(np.sum(term) for block in self.blocks for term in self._terms(block, x, y, largest))
        if self.is_mean:
            total = total / self._shared_weight(x, y)
        elif self.skips_gaps:
            total = total * (self._whole_weight / self._shared_weight(x, y))
        total = root(total, self.p) if self.is_rooted else total
        if largest is not None:
            total = total * largest if self.is_rooted else total * largest * largest
        return self._where_defined(total, x, y)

    def claims(self, x: Floats, y: Floats) -> Floats:
        """Return features x pairs: numbers in proportion to what each feature adds to the sum."""
        parts = np.vstack([_add(self._pieces(block, x, y, 1.0)) for block in self.blocks])
        largest = parts.max(axis=0)
        if self.p == math.inf:
            return (parts == largest) * 1.0  # type: ignore[no-any-return]
        weights = np.array([[feature.weight] for block in self.blocks for feature in block.features])
        return weights * (parts if self.p == 1 else (parts / np.where(largest, largest, 1)) ** self.p)  # type: ignore[no-any-return]

    def _pieces(self, block: Block, x: Any, y: Any, factor: Any) -> list[Any]:
        """Return pieces that add up to factor * part, for each feature of a block."""
        can_lack = block.present is not None
        counts = block.presence(x) * block.presence(y) if can_lack and self.skips_gaps else None

        def counted(value: Any) -> Any:
            return value if counts is None else value * counts

        if block.is_levels:
            return [np.where(block.difference(x, y), counted(factor), 0)]
        piece = counted(factor / block.each("spread", x)) * block.difference(x, y)
        if self.is_mean:
            return [np.minimum(piece, factor)]
        if can_lack and not self.skips_gaps:
            return [piece, np.where(block.presence(x) != block.presence(y), HALF * factor, 0)]
        return [piece]

    def _terms(self, block: Block, x: Any, y: Any, largest: Any) -> list[Any]:
        """Return pieces that add up to weight * part ** p."""
        weights = block.each("weight", x)
        if largest is None and (self.p == 1 or block.is_levels):
            return self._pieces(block, x, y, weights)
        part = _add(self._pieces(block, x, y, 1.0))
        power = (part if largest is None else part / np.where(largest == 0, 1, largest)) ** self.p
        return [power if (weights == 1).all() else weights * power]

    def _largest(self, x: Any, y: Any) -> Any:
        return reduce(np.maximum, (np.max(_add(self._pieces(block, x, y, 1.0))) for block in self.blocks))

    @property
    def _weights(self) -> list[float]:
        return [feature.weight for block in self.blocks for feature in block.features]

    @property
    def _whole_weight(self) -> float:
        return math.fsum(self._weights)

    def _shared_weight(self, x: Any, y: Any) -> Any:
        shared = self._whole_weight
        for block in (block for block in self.blocks if block.present is not None and self.skips_gaps):
            shared = shared - np.sum(np.where(block.presence(x) * block.presence(y) == 0, block.each("weight", x), 0))
        return shared

    def _where_defined(self, distance: Any, x: Any, y: Any) -> Any:
        if not self.skips_gaps or any(block.present is None for block in self.blocks):
            return distance
        return np.where(self._shared_weight(x, y) > min(self._weights) / 2, distance, np.nan)


def _add(values: Any) -> Any:
    return reduce(operator.add, values)
