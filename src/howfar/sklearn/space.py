"""A `Space` as a step of a pipeline."""

from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from sklearn.base import BaseEstimator, OneToOneFeatureMixin, TransformerMixin
from sklearn.utils.validation import check_is_fitted, validate_data

from howfar.errors import check_choice
from howfar.tables.space import Space


class SpaceTransformer(TransformerMixin, BaseEstimator):  # type: ignore[misc]
    """Learns a `Space` from the training rows of a frame as it is, with its text, dates and gaps.

    output: "features" gives `Space.transform`'s numbers. "distances" gives each row's distance to each training row,
    for a next step with metric="precomputed", and "similarities" gives a kernel.

    The other parameters are `Space`'s. After `fit`, `space_` is the space.
    """

    def __init__(
        self,
        *,
        id: Any = None,
        columns: Any = None,
        ignore: Any = (),
        kinds: Any = None,
        weights: Any = None,
        metric: Any = "manhattan",
        scale: str = "standard",
        missing: str = "median",
        metric_params: dict[str, Any] | None = None,
        decimal: str | None = None,
        dayfirst: bool | None = None,
        output: str = "features",
    ) -> None:
        self.id, self.columns, self.ignore, self.kinds, self.weights = id, columns, ignore, kinds, weights
        self.metric, self.scale, self.missing, self.metric_params = metric, scale, missing, metric_params
        self.decimal, self.dayfirst, self.output = decimal, dayfirst, output

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = self.missing != "error"
        tags.input_tags.string = True
        return tags

    def fit(self, X: Any, y: Any = None) -> Self:
        choices = self.get_params(deep=False)
        check_choice("output", choices.pop("output"), ("features", "distances", "similarities"))
        params = choices.pop("metric_params") or {}
        # A pipeline pairs rows with targets by position, so rows that share an id all stay.
        self.space_ = Space(self._checked(X, reset=True), repeats="rows", **choices, **params)
        return self

    def transform(self, X: Any) -> Any:
        check_is_fitted(self)
        X = self._checked(X, reset=False)
        if self.output == "features":
            return self.space_.transform(X)
        return self.space_.matrix(X, as_similarity=self.output == "similarities")[0]

    def get_feature_names_out(self, input_features: Any = None) -> NDArray[np.object_]:
        """Return the name of each column of `transform`."""
        OneToOneFeatureMixin.get_feature_names_out(self, input_features)  # for its check of the names
        if self.output == "features":
            return np.array([str(name) for name in self.space_.feature_names], object)
        return np.array([f"row{position}" for position in range(len(self.space_))], object)

    def _checked(self, X: Any, reset: bool) -> Any:
        """A frame keeps its columns' types, which an array would lose."""
        how = {"dtype": None, "ensure_all_finite": "allow-nan", "ensure_min_samples": 2 if reset else 1}
        return validate_data(self, X, reset=reset, skip_check_array=hasattr(X, "columns"), **how)
