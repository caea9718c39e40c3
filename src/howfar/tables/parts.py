"""The view for metrics that add up parts. A category is one column of codes, however many levels it has."""

import math
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from howfar.metrics.registry import METRIC, SYMMETRIC, Metric
from howfar.once import once
from howfar.tables.column import Floats
from howfar.tables.features import Feature, Levels, Quantity
from howfar.tables.formula import Block, SumOfParts
from howfar.tables.preparation import Preparation
from howfar.tables.table import Table
from howfar.tables.vectors import owners_of, vector_names, vectors
from howfar.tables.view import Paired, View, share_out

_PAIRS_FOR_PARTS = 20_000
_LARGEST_PLAIN_POWER = 8
_FEW_ROWS = 1000


class Combination(NamedTuple):
    """How parts are combined, and the metric whose name and range the result has."""

    like: Metric
    p: float
    undefined: str = "error"
    # Whether values are in units so large or small that their powers may not be representable.
    has_extreme_units: bool = False


class PartsView(View):
    """A row holds each feature's values, and a mark for whether it is present.

    Marks cost as much as columns, so only features with gaps in the training rows have them. New rows with a gap
    elsewhere get a second view, `marks_all`.
    """

    preparation: Preparation

    def __init__(self, preparation: Preparation, combination: Combination, marks_all: bool = False) -> None:
        self.preparation, self._combination = preparation, combination
        features, skips = preparation.features, preparation.missing == "skip"
        self._unmarked: list[Feature] = []
        groups: dict[Any, list[Feature]] = {}
        for feature in features:
            needs_mark = feature.has_gaps and (skips or feature.fills_gaps)
            # Numbers share a slice of the row, and so do levels. A place or a set has one to itself.
            sort = type(feature) if isinstance(feature, Quantity | Levels) else feature
            groups.setdefault((sort, needs_mark), []).append(feature)

        blocks, self._slots, width = [], {}, 0
        for (_, needs_mark), group in groups.items():
            can_be_marked = skips or group[0].fills_gaps
            values = slice(width, width + sum(feature.width for feature in group))
            is_marked = needs_mark or (marks_all and can_be_marked)
            marks = slice(values.stop, values.stop + len(group)) if is_marked else None
            for at, feature in enumerate(group):
                start = width + at * feature.width
                self._slots[feature] = (slice(start, start + feature.width), marks and marks.start + at)
            self._unmarked += group if can_be_marked and not is_marked else []
            blocks.append(Block(group, values, marks))
            width = (marks or values).stop

        plain = [block for block in blocks if all(map(preparation.is_plain, block.features))]
        self._plain = [(block, block.column_of("fill")) for block in plain]
        self._not_plain = [feature for block in blocks if block not in plain for feature in block.features]

        like, p = combination.like, combination.p
        is_extreme = p > 1 and (combination.has_extreme_units or p > _LARGEST_PLAIN_POWER)
        self._formula = SumOfParts(blocks, p, skips, like.name != "sqeuclidean", like.name == "gower", is_extreme)
        axioms = METRIC if p >= 1 and self._formula.is_rooted and not skips else SYMMETRIC
        self.metric = Metric(
            like.name,
            self._formula,
            (),
            axioms,
            like.range,
            undefined_for="has no value in any column",
            unrelated=like.unrelated,
            similarity=like.conversion,
        )
        self.params = {"undefined": combination.undefined}
        self.votes = [feature.columns for feature in features]
        self.owners = np.zeros(width, np.int64)
        for vote, feature in enumerate(features):
            values, mark = self._slots[feature]
            self.owners[values] = vote
            if mark is not None:
                self.owners[mark] = vote
        self.headings = [features[vote].name for vote in self.owners]

    def encode(self, table: Table) -> Floats:
        rows, others = np.empty((len(table), len(self.owners)), order="F"), self._not_plain
        for block, fills in self._plain:  # a step for each column would be most of the time of a short, wide table
            part = rows.T[block.values]
            np.concatenate([table.columns[each.name].values for each in block.features], out=part.reshape(-1))
            gaps = np.isnan(part)
            if gaps.any():
                np.copyto(part, fills, where=gaps)
            if block.present is not None:
                rows.T[block.present] = ~gaps
        for feature, encoded in zip(others, self.preparation.encode(table, others), strict=True):
            values, mark = self._slots[feature]
            rows[:, values] = encoded.values
            if mark is not None:
                rows[:, mark] = ~encoded.gaps
        return rows

    def transform(self, table: Table) -> tuple[NDArray[Any], list[str]]:
        p = self._combination.p
        return vectors(self.preparation, table, 0 if p == math.inf else 1 / p)

    @property
    def vector_owners(self) -> NDArray[np.int64]:
        return owners_of(vector_names(self.preparation))

    def suiting(self, table: Table) -> View:
        columns = [table.columns[name] for feature in self._unmarked for name in feature.columns]
        numbers = [column.values for column in columns if column.labels is None]
        numbers = [np.concatenate(numbers)] if numbers and len(table) < _FEW_ROWS else numbers
        has_new_gaps = any(np.isnan(each).any() for each in numbers) or any(
            column.has_gaps for column in columns if column.labels is not None
        )
        return self._marking_all if has_new_gaps else self

    @once
    def _marking_all(self) -> "PartsView":
        return PartsView(self.preparation, self._combination, marks_all=True)

    def affordable_pairs(self) -> int:
        return min(_PAIRS_FOR_PARTS, max(_PAIRS_FOR_PARTS * 200 // len(self.owners), 500))

    def parts(self, a: NDArray[Any], b: NDArray[Any], paired: Paired) -> Floats:
        in_blocks = {feature: row for row, feature in enumerate(self._slots)}
        claims = self._formula.claims(a.T, b.T)[[in_blocks[feature] for feature in self.preparation.features]].T
        if self._formula.p == 1 and not (self._formula.skips_gaps or self._formula.is_mean):
            return claims
        return share_out(paired(a, b), claims)
