"""missing="knn": fill a gap with the mean of the nearest training rows that have a value."""

from dataclasses import replace

import numpy as np

from howfar.api.index import Index
from howfar.engine.rows import Rows
from howfar.metrics.registry import find
from howfar.tables.column import Flags, Floats
from howfar.tables.features import Quantity
from howfar.tables.parts import Combination, PartsView
from howfar.tables.preparation import Preparation
from howfar.tables.table import Table

_DONORS = 5


class NearestFill:
    """Nearest is by the default distance on the other features, with their own gaps filled by the median."""

    def __init__(self, training: Table, preparation: Preparation) -> None:
        self._training, self._preparation = training, preparation
        self._searches: dict[str, tuple[PartsView, Index, Floats]] = {}

    def __call__(self, feature: Quantity, table: Table, gaps: Flags) -> Floats:
        others = [each for each in self._preparation.features if each.name != feature.name]
        if not others:
            return np.full(np.count_nonzero(gaps), feature.fill)
        if feature.name not in self._searches:
            # A gap that no training row has is equally far from them all, so it needs no mark.
            view = PartsView(replace(self._preparation, features=others), Combination(find("manhattan")[0], 1))
            values = self._training.columns[feature.name].numbers()
            donors = np.flatnonzero(~np.isnan(values))
            index = Index(Rows(view.encode(self._training.take(donors)), "the table"), view.metric)
            self._searches[feature.name] = view, index, values[donors]
        view, index, values = self._searches[feature.name]
        queries = Rows(view.encode(table.take(np.flatnonzero(gaps))), table.name)
        return values[index.neighbors(queries, k=min(_DONORS, len(values))).indices].mean(axis=1)  # type: ignore[no-any-return]
