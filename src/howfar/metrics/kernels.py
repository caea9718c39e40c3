"""Similarities for kernel methods, with scikit-learn's definitions and defaults.

As a distance, a kernel that is at most 1 gives 1 - k, and any other gives -k, so the nearest row is the most similar.
"""

from collections.abc import Callable
from typing import Any

import numpy as np

from howfar.formula.accuracy import gap_norm, keyed, repaired
from howfar.metrics.angular import inner_product
from howfar.metrics.distributions import chi2_sum
from howfar.metrics.domains import AMOUNTS
from howfar.metrics.parameters import finite, finite_positive
from howfar.metrics.registry import METRIC, SEMIMETRIC, family

# The exponent multiplies the rounding error of a sum by its own size, and so does the degree.
_MAGNIFIES: dict[str, Any] = {"needs_double": lambda **_: True}
of_gaps = family("Kernels", satisfies=SEMIMETRIC, range=(0, 1), similarity_range=(0, 1), **_MAGNIFIES)
of_products = family("Kernels", satisfies={"symmetry"}, unrelated=0)


def _gamma(gamma: float | None, width: int) -> float:
    return 1 / width if gamma is None else finite_positive("gamma", gamma)


def _decaying(exponent: Callable[..., Any]) -> Callable[..., Any]:
    def similarity(x: Any, y: Any, **params: Any) -> Any:
        return np.exp(-exponent(x, y, **params))

    return similarity


def _decayed(exponent: Any) -> Any:
    """Return 1 - exp(-exponent). Close to 1 it is too flat for a search to tell anything from the exponent."""
    return keyed(-np.expm1(-exponent), exponent, lambda bound: np.where(bound < 1, -np.log1p(-bound), np.inf))


def _rbf_exponent(x: Any, y: Any, gamma: float | None = None) -> Any:
    gamma = _gamma(gamma, len(x))
    total = np.sum((x - y) ** 2)
    return repaired(total * gamma, (gap_norm(x, y, 2) * gamma**0.5) ** 2, total, fragile=gamma > 1)


@of_gaps(
    aliases=("gaussian",),
    similarity=_decaying(_rbf_exponent),
    definition="k = exp(-gamma sum (x - y)^2), and the distance is 1 - k; gamma is by default 1 / columns",
    use_when="The usual kernel for support vector machines and spectral clustering, on scaled columns.",
    fails_when="With too large a gamma every pair is unrelated, and with too small a one all are alike.",
)
def rbf(x: Any, y: Any, gamma: float | None = None) -> Any:
    return _decayed(_rbf_exponent(x, y, gamma))


def _laplacian_exponent(x: Any, y: Any, gamma: float | None = None) -> Any:
    return gap_norm(x, y, 1) * _gamma(gamma, len(x))


@of_gaps(
    satisfies=METRIC,
    similarity=_decaying(_laplacian_exponent),
    definition="k = exp(-gamma sum abs(x - y)), and the distance is 1 - k; gamma is by default 1 / columns",
    use_when="As for rbf, when the target changes abruptly or some cells are wild.",
    fails_when="As for rbf, though it is less sensitive to gamma.",
)
def laplacian(x: Any, y: Any, gamma: float | None = None) -> Any:
    return _decayed(_laplacian_exponent(x, y, gamma))


def _chi2_exponent(x: Any, y: Any, gamma: float = 1) -> Any:
    # Halved, so that the sum of the two largest floats is finite.
    return chi2_sum(x / 2, y / 2) * (2 * _gamma(gamma, len(x)))


@of_gaps(
    domain=AMOUNTS,
    wants_raw_columns=True,
    similarity=_decaying(_chi2_exponent),
    definition="k = exp(-gamma sum (x - y)^2 / (x + y)), and the distance is 1 - k; gamma is by default 1",
    use_when="Rows are histograms, as with bags of visual words.",
    fails_when="Unlike chi2 it does not scale the rows to sum 1, so on raw counts every pair is unrelated.",
)
def chi2_kernel(x: Any, y: Any, gamma: float = 1) -> Any:
    return _decayed(_chi2_exponent(x, y, gamma))


@of_products(
    similarity=inner_product,
    definition="k = x.y, and the distance is -k: the same as dot",
    use_when="There are many columns, as with text, and a flat boundary is enough.",
    fails_when="Long rows are similar to everything.",
)
def linear(x: Any, y: Any) -> Any:
    return inner_product(x, y, sign=-1)


def _shifted_product(x: Any, y: Any, gamma: float | None, coef0: float) -> Any:
    return inner_product(x, y) * _gamma(gamma, len(x)) + finite("coef0", coef0)


def _polynomial(x: Any, y: Any, degree: float = 3, gamma: float | None = None, coef0: float = 1) -> Any:
    return _shifted_product(x, y, gamma, coef0) ** finite("degree", degree, least=1)


@of_products(
    aliases=("poly",),
    similarity=_polynomial,
    definition="k = (gamma x.y + coef0)^degree, and the distance is -k; by default gamma is 1 / columns, coef0 is 1 "
    "and degree is 3",
    use_when="Products of columns, up to the degree, explain the target.",
    fails_when="Values explode on unscaled columns. A degree that is not whole is undefined for a negative base.",
    **_MAGNIFIES,
)
def polynomial(x: Any, y: Any, degree: float = 3, gamma: float | None = None, coef0: float = 1) -> Any:
    return 0 - _polynomial(x, y, degree, gamma, coef0)


def _sigmoid(x: Any, y: Any, gamma: float | None = None, coef0: float = 1) -> Any:
    return np.tanh(_shifted_product(x, y, gamma, coef0))


@of_products(
    range=(-1, 1),
    similarity=_sigmoid,
    similarity_range=(-1, 1),
    definition="k = tanh(gamma x.y + coef0), and the distance is -k; by default gamma is 1 / columns and coef0 is 1",
    use_when="You are reproducing a model that used it.",
    fails_when="It saturates on unscaled columns, and its matrices need not be positive semi-definite.",
)
def sigmoid(x: Any, y: Any, gamma: float | None = None, coef0: float = 1) -> Any:
    return 0 - _sigmoid(x, y, gamma, coef0)
