"""Classes and numbers from the nearest training rows."""

from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from sklearn import neighbors as original
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_consistent_length, column_or_1d, validate_data

from howfar.errors import InputError, InputTypeError
from howfar.models.voting import class_probabilities, vote_weights
from howfar.sklearn.neighbors import Searching
from howfar.sklearn.references import ANY_METRIC


class _Voting(Searching):
    def _fit_targets(self, X: Any, y: Any) -> NDArray[Any]:
        """Prepare the rows, and return the targets as checked."""
        y = validate_data(self, y=y, multi_output=True)
        if sparse.issparse(y):
            raise InputTypeError("y is sparse, and dense data is required for targets. Pass y.toarray().")
        self._fit_search(X)
        check_consistent_length(np.empty(self.n_samples_fit_), y)
        return y  # type: ignore[no-any-return]

    def _votes(self, X: Any) -> tuple[NDArray[np.int64], NDArray[np.float64]]:
        """Return each row's neighbours, and their shares of its vote."""
        distances, indices = self.kneighbors(X)
        if not callable(self.weights):
            return indices, vote_weights(distances, self.weights or "uniform")
        weights = np.asarray(self.weights(distances), np.float64)
        totals = weights.sum(axis=1, keepdims=True)
        if not totals.all():
            raise InputError("All neighbors of some sample get zero weights. Make `weights` favour at least one.")
        return indices, weights / totals


class KNeighborsClassifier(_Voting, original.KNeighborsClassifier):  # type: ignore[misc]
    """`sklearn.neighbors.KNeighborsClassifier`, under any of howfar's metrics."""

    _parameter_constraints: ClassVar = original.KNeighborsClassifier._parameter_constraints | ANY_METRIC

    def fit(self, X: Any, y: Any) -> Self:
        y = self._fit_targets(X, y)
        self.outputs_2d_ = y.ndim == 2 and y.shape[1] > 1
        check_classification_targets(y)
        outputs = y.T if self.outputs_2d_ else [column_or_1d(y, warn=True)]
        self._outputs = [np.unique(output, return_inverse=True) for output in outputs]
        self.classes_ = self._one_or_all([classes for classes, _ in self._outputs])
        return self

    def predict_proba(self, X: Any) -> Any:
        """Return rows x classes; for several outputs, a list of those."""
        return self._one_or_all(self._probabilities(X))

    def predict(self, X: Any) -> Any:
        """Return each row's likeliest class. Of tied classes the first wins, as in scikit-learn."""
        shares = self._probabilities(X)
        winners = [classes[share.argmax(axis=1)] for share, (classes, _) in zip(shares, self._outputs, strict=True)]
        return np.column_stack(winners) if self.outputs_2d_ else winners[0]

    def _probabilities(self, X: Any) -> list[NDArray[np.float64]]:
        indices, weights = self._votes(X)
        # Counted in whole votes and divided last, equal shares tie exactly and none is rounded above 1.
        votes = weights / weights.max(axis=1, keepdims=True)
        totals = (class_probabilities(codes[indices], votes, len(classes)) for classes, codes in self._outputs)
        return [total / total.sum(axis=1, keepdims=True) for total in totals]

    def _one_or_all(self, by_output: list[Any]) -> Any:
        return by_output if self.outputs_2d_ else by_output[0]


class KNeighborsRegressor(_Voting, original.KNeighborsRegressor):  # type: ignore[misc]
    """`sklearn.neighbors.KNeighborsRegressor`, under any of howfar's metrics."""

    _parameter_constraints: ClassVar = original.KNeighborsRegressor._parameter_constraints | ANY_METRIC

    def fit(self, X: Any, y: Any) -> Self:
        y = self._fit_targets(X, y)
        self._targets = y.astype(np.float32 if y.dtype == np.float32 else np.float64)
        return self

    def predict(self, X: Any) -> Any:
        """Return the weighted mean of each row's neighbours' targets."""
        indices, weights = self._votes(X)
        if self.weights in ("uniform", None) and weights.all():  # exact where the neighbours agree on a whole number
            return self._targets[indices].mean(axis=1)
        return np.einsum("rk,rk...->r...", weights, self._targets[indices])
