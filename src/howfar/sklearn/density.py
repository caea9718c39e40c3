"""Kernel density estimation."""

import math
from typing import Any, Self

import numpy as np
from scipy import sparse
from scipy.special import gammainc
from sklearn import neighbors as original
from sklearn.utils import check_random_state
from sklearn.utils.validation import check_is_fitted

from howfar.errors import InputError
from howfar.models.algorithms.density import log_kernel_sums
from howfar.sklearn.measure import Measure
from howfar.sklearn.parameters import check_parameters, row_weights
from howfar.sklearn.references import AnyMetric, References

_COSINE_TERMS = 14


class KernelDensity(AnyMetric, original.KernelDensity):  # type: ignore[misc]
    """`sklearn.neighbors.KernelDensity`, under any of howfar's metrics. It is exact, whatever `atol` and `rtol` allow.

    As in scikit-learn, the density integrates to 1 under the Euclidean metric, and up to a constant under others.
    """

    def fit(self, X: Any, y: Any = None, sample_weight: Any = None) -> Self:
        check_parameters(self)
        measure = Measure(self.metric, self.metric_params).for_search()
        X = measure.checked(X, self)
        self._references = References(X, measure)
        count, self._dimensions = len(self._references), X.shape[1] if measure.is_table(X) else 1
        self._weights = row_weights(sample_weight, count)
        if self._weights.min() < 0:
            raise InputError("Negative values in sample_weight make no density. Give weights of 0 or more.")
        rules = {"scott": count, "silverman": count * (self._dimensions + 2) / 4}
        is_rule = isinstance(self.bandwidth, str)
        self.bandwidth_ = rules[self.bandwidth] ** (-1 / (self._dimensions + 4)) if is_rule else self.bandwidth
        return self

    def score_samples(self, X: Any) -> Any:
        """Return the log of the density at each row."""
        check_is_fitted(self)
        source = self._references.source_for(self._references.measure.checked(X, self, reset=False))
        logs = log_kernel_sums(source, float(self.bandwidth_), self.kernel, self._weights)
        log_volume = _log_volume(self.kernel, self._dimensions) + self._dimensions * math.log(self.bandwidth_)
        return logs - (log_volume + math.log(self._weights.sum()))

    def sample(self, n_samples: int = 1, random_state: Any = None) -> Any:
        """Draw rows from a Gaussian or tophat density. A seed gives the same rows as in scikit-learn."""
        check_is_fitted(self)
        if self.kernel not in ("gaussian", "tophat") or self._references.measure.name != "euclidean":
            raise NotImplementedError("Rows can be drawn only for a Euclidean metric and a gaussian or tophat kernel.")
        random, cumulative = check_random_state(random_state), np.cumsum(self._weights)
        centres = self._references.values[np.searchsorted(cumulative, random.uniform(size=n_samples) * cumulative[-1])]
        steps = random.normal(size=(n_samples, self._dimensions))
        if self.kernel == "tophat":
            # The chi-squared distribution turns a normal step's length into a uniform share of the ball.
            squares = (steps**2).sum(axis=1, keepdims=True)
            steps *= gammainc(self._dimensions / 2, squares / 2) ** (1 / self._dimensions) / np.sqrt(squares)
        return (centres.toarray() if sparse.issparse(centres) else centres) + self.bandwidth_ * steps


def _log_volume(kernel: str, d: int) -> float:
    """Return the log of a kernel's integral over d dimensions, at a bandwidth of 1."""
    if kernel == "gaussian":
        return d / 2 * math.log(2 * math.pi)
    log_ball = d / 2 * math.log(math.pi) - math.lgamma(d / 2 + 1)
    if kernel == "exponential":
        return log_ball + math.lgamma(d + 1)
    # The others' means over the unit ball, where the mean of u**n is d / (d + n). The cosine's is by Taylor's series.
    cosine = sum((-(math.pi**2) / 4) ** j / math.factorial(2 * j) * d / (d + 2 * j) for j in range(_COSINE_TERMS))
    return log_ball + math.log({"tophat": 1, "epanechnikov": 2 / (d + 2), "linear": 1 / (d + 1)}.get(kernel, cosine))
