"""Classes and numbers from the votes of training rows: the nearest k, or those within a radius."""

from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from sklearn import neighbors as original
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import column_or_1d, validate_data

from howfar.errors import InputError, InputTypeError, warn
from howfar.models.voting import class_probabilities, class_support, relative_to_nearest, vote_weights
from howfar.sklearn.searching import Searching, SearchingNearest, SearchingRadius, ragged


class _Supervised(Searching):
    def _fit_targets(self, X: Any, y: Any) -> NDArray[Any]:
        """Prepare the rows, and return the targets as checked."""
        if not (type(y) is np.ndarray and y.ndim == 1 and y.dtype.kind in "biu"):  # which cannot be wrong
            y = validate_data(self, y=y, multi_output=True)
        if sparse.issparse(y):
            raise InputTypeError("y is sparse, and dense data is required for targets. Pass y.toarray().")
        self._fit_search(X)
        if len(y) != self.n_samples_fit_:
            raise InputError(
                f"X and y have inconsistent numbers of samples: {self.n_samples_fit_} and {len(y)}. Give one target "
                "for each row."
            )
        return y  # type: ignore[no-any-return]


class _OfClasses(_Supervised):
    def fit(self, X: Any, y: Any) -> Self:
        y = self._fit_targets(X, y)
        self.outputs_2d_ = y.ndim == 2 and y.shape[1] > 1
        check_classification_targets(y)
        outputs = y.T if self.outputs_2d_ else [y if y.ndim == 1 else column_or_1d(y, warn=True)]
        self._outputs = [np.unique(output, return_inverse=True) for output in outputs]
        self.classes_ = self._one_or_all([classes for classes, _ in self._outputs])
        return self

    def _one_or_all(self, by_output: list[Any]) -> Any:
        return by_output if self.outputs_2d_ else by_output[0]

    def _side_by_side(self, by_output: list[Any]) -> Any:
        return np.column_stack(by_output) if self.outputs_2d_ else by_output[0]


class _OfNumbers(_Supervised):
    def fit(self, X: Any, y: Any) -> Self:
        y = self._fit_targets(X, y)
        self._targets = y.astype(np.float32 if y.dtype == np.float32 else np.float64)
        return self


class _NearestVote(SearchingNearest):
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


class KNeighborsClassifier(_OfClasses, _NearestVote, original.KNeighborsClassifier):  # type: ignore[misc]
    """`sklearn.neighbors.KNeighborsClassifier`, under any of howfar's metrics."""

    def predict_proba(self, X: Any) -> Any:
        """Return rows x classes; for several outputs, a list of those."""
        indices, weights = self._votes(X)
        # Counted in whole votes and divided last, equal shares tie exactly and none is rounded above 1.
        votes = weights / weights.max(axis=1, keepdims=True)
        totals = (class_probabilities(codes[indices], votes, len(classes)) for classes, codes in self._outputs)
        return self._one_or_all([total / total.sum(axis=1, keepdims=True) for total in totals])

    def predict(self, X: Any) -> Any:
        """Return each row's likeliest class. Of tied classes the first wins, as in scikit-learn."""
        (indices, weights), winners = self._votes(X), []
        for classes, codes in self._outputs:
            support = class_support(theirs := codes[indices], weights)
            is_leading = support == support.max(axis=1, keepdims=True)
            winners.append(classes[np.where(is_leading, theirs, len(classes) - 1).min(axis=1)])
        return self._side_by_side(winners)


class KNeighborsRegressor(_OfNumbers, _NearestVote, original.KNeighborsRegressor):  # type: ignore[misc]
    """`sklearn.neighbors.KNeighborsRegressor`, under any of howfar's metrics."""

    def predict(self, X: Any) -> Any:
        """Return the weighted mean of each row's neighbours' targets."""
        indices, weights = self._votes(X)
        if self.weights in ("uniform", None) and weights.all():  # exact where the neighbours agree on a whole number
            return self._targets[indices].mean(axis=1)
        return np.einsum("rk,rk...->r...", weights, self._targets[indices])


class _RadiusVote(SearchingRadius):
    def _votes(self, X: Any) -> sparse.csr_array:
        """Return the weights, as rows x training rows."""
        distances, indices, offsets = self._matches(X, self.radius)
        weights = np.ones(len(distances))
        if callable(self.weights):
            weights = np.concatenate(list(self.weights(ragged(distances, offsets))), dtype=np.float64)
        elif self.weights == "distance":
            nearest = distances[np.repeat(offsets[:-1], np.diff(offsets))]  # since matches are sorted
            weights = relative_to_nearest(distances, nearest)
        return sparse.csr_array((weights, indices, offsets), (len(offsets) - 1, self.n_samples_fit_))


class RadiusNeighborsClassifier(_OfClasses, _RadiusVote, original.RadiusNeighborsClassifier):  # type: ignore[misc]
    """`sklearn.neighbors.RadiusNeighborsClassifier`, under any of howfar's metrics."""

    def fit(self, X: Any, y: Any) -> Self:
        super().fit(X, y)
        label, count = self.outlier_label, len(self._outputs)
        self.outlier_label_: Any = label
        if isinstance(label, str) and label == "most_frequent":
            self.outlier_label_ = [classes[np.bincount(codes).argmax()] for classes, codes in self._outputs]
        elif label is not None:
            self.outlier_label_ = list(label) if np.ndim(label) else [label] * count
            if len(self.outlier_label_) != count:
                raise InputError(f"outlier_label has {len(label)} labels, and y has {count} outputs. Give one each.")
            for (classes, _), each in zip(self._outputs, self.outlier_label_, strict=True):
                if np.ndim(each) or np.append(classes, each).dtype != classes.dtype:
                    raise InputTypeError(
                        f"outlier_label {each!r} does not fit among {classes}. Give one of their type."
                    )
        return self

    def predict_proba(self, X: Any) -> Any:
        """Return rows x classes; for several outputs, a list of those. A row with no neighbour has `outlier_label`."""
        votes, shares = self._votes(X), []
        (alone,) = np.nonzero(np.diff(votes.indptr) == 0)
        if len(alone) and self.outlier_label_ is None:
            raise InputError(f"No neighbors found for test samples {alone}. Widen the radius, or give outlier_label.")
        for at, (classes, codes) in enumerate(self._outputs):
            cells = (votes.data, codes[votes.indices], votes.indptr)
            totals = sparse.csr_array(cells, (votes.shape[0], len(classes))).toarray()
            if len(alone):
                totals[alone] = classes == self.outlier_label_[at]
            sums = totals.sum(axis=1, keepdims=True)
            shares.append(totals / np.where(sums, sums, 1))
        return self._one_or_all(shares)

    def predict(self, X: Any) -> Any:
        """Return each row's likeliest class, or `outlier_label` where it has no neighbour."""
        found, winners = self.predict_proba(X), []
        for at, shares in enumerate(found if self.outputs_2d_ else [found]):
            winners.append(self._outputs[at][0][shares.argmax(axis=1)])
            if self.outlier_label_ is not None:
                winners[-1][~shares.any(axis=1)] = self.outlier_label_[at]
        return self._side_by_side(winners)


class RadiusNeighborsRegressor(_OfNumbers, _RadiusVote, original.RadiusNeighborsRegressor):  # type: ignore[misc]
    """`sklearn.neighbors.RadiusNeighborsRegressor`, under any of howfar's metrics."""

    def predict(self, X: Any) -> Any:
        """Return the weighted mean of each row's neighbours' targets, or NaN where it has none."""
        votes = self._votes(X)
        totals = votes.sum(axis=1)
        if not totals.all():
            warn("One or more samples have no neighbors within specified radius; predicting NaN.")
        return ((votes @ self._targets).T / np.where(totals, totals, np.nan)).T
