"""A distance that allows for how the columns vary together."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from howfar.errors import InputError
from howfar.formula.accuracy import keyed, length, repaired, room_to_subtract
from howfar.metrics.covariances import Whitening, estimate, square_root
from howfar.metrics.registry import METRIC, NONNEGATIVE, PSEUDOMETRIC, register_metric

# Whitened rows are off by a few ulps of their size. A gap under this share of that size would show it.
_NEAR = 2.0**-9
_NO_UNDERFLOW = 1e-290


def _fit(reference: NDArray[Any], names: Sequence[Any], covariance: str | None = None, **_: Any) -> dict[str, Any]:
    return {"VI": estimate(reference, names, covariance or "sample"), "covariance": None}


def _whitening(VI: Any, covariance: Any, width: int) -> Whitening:
    if VI is None:
        return Whitening(square_root("covariance", covariance, width, must_be_symmetric=True).inverse("covariance"))
    if covariance is not None:
        raise InputError("VI is the inverse of the covariance, so give only one of VI and covariance.")
    return VI if isinstance(VI, Whitening) else Whitening(square_root("VI", VI, width, must_be_symmetric=False).factor)


@register_metric(
    family="Shape-aware",
    satisfies=METRIC,
    varies=lambda VI=None, **_: {} if VI is None else {"satisfies": PSEUDOMETRIC},  # a given VI may be singular
    range=NONNEGATIVE,
    fit=_fit,
    needs_fit=lambda VI=None, covariance=None, **_: VI is None and isinstance(covariance, str | None),
    needs_double=lambda **_: True,  # whitening multiplies rounding errors by the condition number
    no_skip="each set of shared columns would need a covariance of its own",
    definition="sqrt((x - y)' VI (x - y)); VI is by default the inverse of the reference rows' covariance, with ddof "
    "1; covariance is 'sample', 'shrunk' (Ledoit-Wolf), 'robust' (minimum covariance determinant) or a matrix",
    use_when="Columns are correlated or have different units, and an unusual combination should count as far.",
    fails_when="It magnifies directions that hold only noise, and needs many more rows than columns unless it is "
    "shrunk. Outliers hide themselves by widening the covariance, unless it is robust.",
)
def mahalanobis(x: Any, y: Any, VI: Any = None, covariance: Any = None) -> Any:
    matrix, centre = _whitening(VI, covariance, len(x))
    # Whitening each row once leaves a Euclidean distance. Whitening the gap is slower, and does not cancel.
    shrink = room_to_subtract(x, y)
    careful = length(matrix @ (x * shrink - y * shrink)) / shrink
    if centre is None:
        # The answer must not depend on other rows, so nothing is centred, and what counts as near depends on the pair.
        reach = np.max(abs(matrix), axis=0) * _NEAR
        total = np.sum((matrix @ x - matrix @ y) ** 2)
        near = np.sum((x * reach) ** 2) + np.sum((y * reach) ** 2) + _NO_UNDERFLOW
    else:
        total = np.sum((matrix @ centre.subtracted_from(x) - matrix @ centre.subtracted_from(y)) ** 2)
        near = _NEAR**2 * len(x)
    unless_near = np.where(total <= near, 0, total)
    value = repaired(np.sqrt(total), careful, unless_near, fragile=np.any(x != y))
    if centre is None:
        return keyed(value, unless_near, np.square)
    return keyed(value, total, lambda bound: np.maximum(bound**2, near))
