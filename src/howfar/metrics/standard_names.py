"""The names that always mean the built-in metric, because howfar's own defaults and recipes are written with them.

They are SciPy's, and the list never grows: a new built-in must not break a program that registers that name.
"""

from collections.abc import Callable
from typing import Any

import numpy as np

from howfar.errors import InputError

_OF_FLAGS = ("dice", "hamming", "jaccard", "rogerstanimoto", "russellrao", "sokalsneath", "yule")
_OF_AMOUNTS = ("braycurtis", "jensenshannon")
_OF_NUMBERS = (
    "canberra", "chebyshev", "cityblock", "correlation", "cosine", "euclidean", "mahalanobis", "minkowski",
    "seuclidean", "sqeuclidean",
)  # fmt: skip
# Each with the name of SciPy's function.
STANDARD = {name: name for name in (*_OF_FLAGS, *_OF_AMOUNTS, *_OF_NUMBERS)}
STANDARD |= {"manhattan": "cityblock", "l1": "cityblock", "l2": "euclidean"}


def check_agrees(name: str, formula: Callable[..., Any]) -> None:
    """Refuse a function that asks for a standard name, unless it gives that metric's values on some trial rows."""
    from scipy.spatial import distance

    refusal = InputError(
        f"{name!r} always means the built-in metric, and your function does not give the same values. Register it "
        "under another name, with name=."
    )
    for x, y in _trial_pairs(name):
        try:
            agrees = np.isclose(formula(x, y), getattr(distance, STANDARD[name])(x, y), rtol=1e-9, atol=0).item()
        except (ArithmeticError, LookupError, TypeError, ValueError) as error:
            raise refusal from error
        if not agrees:
            raise refusal


def _trial_pairs(name: str) -> Any:
    """The scales differ widely, so that a cap or a floor shows."""
    pairs = np.random.default_rng(0).normal(size=(5, 2, 24)) * np.logspace(-12, 12, 5)[:, None, None]
    return pairs > 0 if name in _OF_FLAGS else abs(pairs) if name in _OF_AMOUNTS else pairs
