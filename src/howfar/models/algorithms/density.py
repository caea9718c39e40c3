"""Exact kernel density, up to the kernel's volume."""

import math

import numpy as np

from howfar.codegen.sums import FAINTEST_EXPONENT, TERMS
from howfar.engine.collectors import Integers
from howfar.engine.nearest import nearest
from howfar.engine.source import TileSource
from howfar.engine.sums import Doubles, Term, sums
from howfar.errors import InputError, check_choice
from howfar.models.algorithms.subsets import between

KERNELS = tuple(name for name in TERMS if name != "distance")
# The logs of the kernels that are nowhere 0, at a distance in bandwidths.
_LOG_TAILS = {"gaussian": lambda u: -0.5 * u * u, "exponential": lambda u: -u}
# Beside a larger sum, the terms that were too faint to count are less than a rounding.
_FAINT = math.exp(FAINTEST_EXPONENT + 70)


def log_kernel_sums(
    source: TileSource,
    bandwidth: float,
    kernel: str = "gaussian",
    weights: Doubles | None = None,
    leave_out_own: bool = False,
) -> Doubles:
    """Return for each query the log of the sum of weight x K(distance / bandwidth), where K(0) is 1."""
    check_choice("kernel", kernel, KERNELS)
    if not np.finfo(float).tiny <= bandwidth < math.inf:
        raise InputError(f"bandwidth={bandwidth!r} is not a width. Give a positive, finite number.")
    count = source.shape[1]
    weights = np.ones(count) if weights is None else np.asarray(weights, np.float64)
    heaviest = weights.max(initial=0) or 1.0
    weights, own = weights / heaviest, np.arange(count) if leave_out_own else None
    totals = sums(source, Term(kernel, bandwidth), weights, own=own)[:, 0]
    with np.errstate(divide="ignore"):
        logs = np.log(totals)
    faint = np.flatnonzero(totals < _FAINT)
    if kernel in _LOG_TAILS and len(faint) and count > leave_out_own and weights.any():
        counted = np.flatnonzero(weights)
        own = np.where(weights[faint] > 0, np.searchsorted(counted, faint), -1) if leave_out_own else None
        logs[faint] = _far_logs(between(source, faint, counted), Term(kernel, bandwidth), weights[counted], own)
    return np.asarray(logs + math.log(heaviest))


def _far_logs(source: TileSource, term: Term, weights: Doubles, own: Integers | None) -> Doubles:
    """Sum relative to each query's largest term, which would underflow by itself."""
    distances, indices = nearest(source, min(1 if own is None else 2, source.shape[1]), False)
    if own is not None:
        distances[indices == own[:, None]] = np.inf
    shifts = distances.min(axis=1).astype(np.float64)
    with np.errstate(divide="ignore", over="ignore"):
        relative = np.log(sums(source, term._replace(shifts=shifts), weights, own=own)[:, 0])
        return np.asarray(relative + _LOG_TAILS[term.name](shifts / term.bandwidth))
