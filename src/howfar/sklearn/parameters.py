"""Checks of the estimators' parameters. scikit-learn's own are private, and would refuse howfar's metrics."""

import math
from collections.abc import Callable
from numbers import Integral, Real
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.utils.validation import check_array

from howfar.errors import InputError
from howfar.models.algorithms.density import KERNELS

# What a value must be, in words and as a test.
Rule = tuple[str, Callable[[Any], Any]]


def _named(*names: str) -> Rule:
    return ", ".join(map(repr, names)), lambda value: isinstance(value, str) and value in names


def _number(words: str, holds: Callable[[Any], bool], kind: type = Real) -> Rule:
    return words, lambda value: isinstance(value, kind) and holds(value)


_NONE: Rule = "None", lambda value: value is None
_FLAG: Rule = "True or False", lambda value: isinstance(value, bool | np.bool_)
_COUNT = _number("a whole number, 1 or more", lambda value: value >= 1, Integral)
_LENGTH = _number("a finite number above 0", lambda value: 0 < value < math.inf)
_NOT_NEGATIVE = _number("a number, 0 or more", lambda value: value >= 0)

# A parameter means the same in every estimator that has it. The catalogue checks `metric`.
_RULES: dict[str, list[Rule]] = {
    "algorithm": [_named("auto", "ball_tree", "kd_tree", "brute")],
    "atol": [_NOT_NEGATIVE],
    "bandwidth": [_LENGTH, _named("scott", "silverman")],
    "breadth_first": [_FLAG],
    "contamination": [_number("a share above 0, up to 0.5", lambda value: 0 < value <= 0.5), _named("auto")],
    "eps": [_LENGTH],
    "init": [_named("random"), ("the positions of rows", lambda value: np.ndim(value) == 1)],
    "kernel": [_named(*KERNELS)],
    "leaf_size": [_COUNT],
    "max_iter": [_number("a whole number, 0 or more", lambda value: value >= 0, Integral)],
    "metric_params": [("a dict", lambda value: isinstance(value, dict)), _NONE],
    "min_samples": [_COUNT],
    "mode": [_named("distance", "connectivity")],
    "n_clusters": [_COUNT],
    "n_jobs": [("a whole number", lambda value: isinstance(value, Integral)), _NONE],
    "n_neighbors": [_COUNT, _NONE],
    "novelty": [_FLAG],
    "p": [_NOT_NEGATIVE, _NONE],
    "radius": [_NOT_NEGATIVE, _NONE],
    "rtol": [_NOT_NEGATIVE],
    "weights": [_named("uniform", "distance"), ("a function of the distances", callable), _NONE],
}


def check_parameters(estimator: Any) -> None:
    for name, value in vars(estimator).items():
        if name in _RULES and not any(holds(value) for _, holds in _RULES[name]):
            wanted = " or ".join(words for words, _ in _RULES[name])
            raise InputError(f"The {name!r} parameter of {type(estimator).__name__} must be {wanted}, not {value!r}.")


def row_weights(sample_weight: Any, count: int) -> NDArray[np.float64]:
    """Return a new array with a weight for each of `count` rows."""
    if sample_weight is None or isinstance(sample_weight, Real):
        sample_weight = np.full(count, 1 if sample_weight is None else sample_weight)
    weights = check_array(sample_weight, ensure_2d=False, dtype=np.float64, copy=True, input_name="sample_weight")
    if weights.shape != (count,):
        raise InputError(f"sample_weight has shape {weights.shape}, and there are {count:,} rows. Give one for each.")
    if not weights.any():
        raise InputError("Every sample weight is zero, so no row counts. Give at least one a weight.")
    return np.asarray(weights)
