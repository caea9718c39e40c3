"""SciPy's names, and the rows for which its answer is a convention that howfar's own calls do not share."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

_SPELLINGS = {
    "braycurtis": "",
    "canberra": "",
    "chebyshev": "chebychev cheby cheb ch",
    "cityblock": "cblock cb c",
    "correlation": "co",
    "cosine": "cos",
    "dice": "",
    "euclidean": "euclid eu e",
    "hamming": "matching hamm ha h",
    "jaccard": "jacc ja j",
    "jensenshannon": "js",
    "mahalanobis": "mahal mah",
    "minkowski": "pnorm mi m",
    "rogerstanimoto": "",
    "russellrao": "",
    "seuclidean": "se s",
    "sokalsneath": "",
    "sqeuclidean": "sqeuclid sqe",
    "yule": "",
}
NAMES = {spelling: name for name, others in _SPELLINGS.items() for spelling in (name, *others.split())}
_PARAMETERS = {"jensenshannon": {"base"}, "mahalanobis": {"VI"}, "minkowski": {"p", "w"}, "seuclidean": {"V"}}
# On values other than 0 and 1, SciPy multiplies where howfar asks whether a value is 0.
MULTIPLIED = frozenset({"dice", "rogerstanimoto", "russellrao", "sokalsneath", "yule"})
_UNDEFINED_FOR_ZEROS = frozenset({"braycurtis", "dice", "jensenshannon", "sokalsneath"})
_HAVE_SPECIAL_NUMBERS = MULTIPLIED | _UNDEFINED_FOR_ZEROS
_NONE = np.empty(0, np.intp)


def takes(name: str, params: Mapping[str, Any]) -> bool:
    """Return whether SciPy knows all these parameters."""
    return params.keys() <= _PARAMETERS.get(name, {"w"})


def are_numbers(values: NDArray[Any]) -> bool:
    """Return whether the engine can compute with an array as SciPy would."""
    return values.dtype.kind in "biuf" and values.itemsize <= 8 and values.size > 0


def special_rows(
    name: str | None, rows: NDArray[Any], params: Mapping[str, Any], are_finite: bool = False
) -> NDArray[np.intp]:
    """Return the positions of the rows whose distances are left to SciPy."""
    if are_finite and name not in _HAVE_SPECIAL_NUMBERS:
        return _NONE
    special = np.zeros(len(rows), dtype=bool)
    if rows.dtype.kind != "b":
        usable = (rows == 0) | (rows == 1) if name in MULTIPLIED else np.isfinite(rows)
        if name == "jensenshannon":
            usable &= rows >= 0
        if not usable.all():
            special |= ~usable.all(axis=1)
    if name in _UNDEFINED_FOR_ZEROS:
        w = np.asarray(params.get("w"))
        special |= ~(rows[:, w != 0] if w.shape == rows.shape[1:] else rows).any(axis=1)
    return special.nonzero()[0]
