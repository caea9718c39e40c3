"""What the estimators share: their metric, and the rows that they were fitted on."""

import copy
from contextlib import suppress
from typing import Any, Self

import numpy as np
from scipy import sparse
from sklearn.base import BaseEstimator

from howfar.api.index import Index
from howfar.engine.choose import open_source
from howfar.engine.collectors import Integers
from howfar.engine.rows import Rows
from howfar.engine.source import TileSource
from howfar.errors import HowfarError
from howfar.inputs.sides import read_call, read_queries, read_references
from howfar.models.algorithms.subsets import take
from howfar.sklearn.measure import Measure

PRECOMPUTED = "precomputed"


class AnyMetric(BaseEstimator):  # type: ignore[misc]
    """Gives an estimator that has `metric` and `metric_params` the tags that follow from them."""

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        tags.input_tags.pairwise = tags.input_tags.positive_only = self.metric == PRECOMPUTED
        with suppress(HowfarError, TypeError, ValueError):  # a wrong parameter is for `fit` to report
            tags.input_tags.allow_nan = Measure(self.metric, self.metric_params).skips_gaps
        return tags


def rows_at(X: Any, positions: Integers) -> Any:
    """Return some rows of a matrix, or some of a list's strings, sets or series."""
    if sparse.issparse(X):
        return X.tocsr()[positions]
    if hasattr(X, "shape"):
        return np.asarray(X)[positions]
    return [X[position] for position in positions]


def one_source(measure: Measure, sides: list[Any], keeps_single: bool = False) -> TileSource:
    """Return the source for one or two sides of checked rows, which are compared only once."""
    X, *others = (measure.converted(side, keeps_single) for side in sides)
    return open_source(*read_call(X, others[0] if others else None, measure.metric_for(sides[-1]), measure.params))


class References(Index):
    """An index of checked rows, which converts them and its queries as the measure says.

    In cross-validation an estimator is asked once. So the first search prepares only what it repays by itself.
    """

    def __init__(self, X: Any, measure: Measure) -> None:
        self.measure, params = measure, copy.deepcopy(measure.params)
        self._recipe, rows = read_references(measure.converted(X), measure.metric_for(X), params)
        self._rows, self._kept = rows.copy(), {}
        self.source()  # which refuses a bad parameter, and traces a function as it is now
        self._is_new = measure.name is not None

    @property
    def values(self) -> Any:
        return self._rows.values

    def source_for(self, X: Any) -> TileSource:
        """Return the source for checked queries. If they equal the references, each pair is computed only once."""
        if X is not None:
            X = self.measure.converted(X)
            is_comparable = type(self._rows) is Rows and isinstance(X, np.ndarray) and X.dtype == self.values.dtype
            X = None if is_comparable and np.array_equal(X, self.values) else X
        if not self._is_new:
            return self.source(X)
        self._is_new = False
        return open_source(self._recipe, self._rows if X is None else read_queries(X, self._rows), self._rows)

    def only(self, positions: Integers) -> Self:
        """Return some of the rows, under the metric as it was fitted on all."""
        part = copy.copy(self)
        part._rows, part._kept = take(self._rows, positions), {}
        return part
