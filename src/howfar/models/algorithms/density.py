"""Exact kernel density, up to the kernel's volume."""

import math

import numpy as np

from howfar.codegen.sums import FAINTEST_EXPONENT, TERMS
from howfar.engine import blocks
from howfar.engine.collectors import Integers
from howfar.engine.matrix import matrix
from howfar.engine.nearest import nearest
from howfar.engine.radius import within
from howfar.engine.source import TileSource
from howfar.engine.sums import Doubles, Term, sums, sums_of_lists
from howfar.errors import InputError, check_choice
from howfar.models.algorithms.subsets import between, some_rows

KERNELS = tuple(name for name in TERMS if name != "distance")
# The logs of the kernels that are nowhere 0, at a distance in bandwidths.
_LOG_TAILS = {"gaussian": lambda u: -0.5 * u * u, "exponential": lambda u: -u}
# Beside a larger sum, the terms that were too faint to count are less than a rounding.
_FAINT = math.exp(FAINTEST_EXPONENT + 70)
# A pair that a search finds costs about as much as 50 in a plain sum.
_WORTH_A_SEARCH, _PROBED_ROWS, _FEW_IN_REACH, _PAIRS_AT_ONCE = 0.01, 500, 0.02, 1 << 23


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
    term = Term(kernel, bandwidth)
    totals = None if kernel in _LOG_TAILS or leave_out_own else _sums_in_reach(source, term, weights)
    if totals is None:
        totals = sums(source, term, weights, own=own)[:, 0]
    with np.errstate(divide="ignore"):
        logs = np.log(totals)
    faint = np.flatnonzero(totals < _FAINT)
    if kernel in _LOG_TAILS and len(faint) and count > leave_out_own and weights.any():
        counted = np.flatnonzero(weights)
        own = np.where(weights[faint] > 0, np.searchsorted(counted, faint), -1) if leave_out_own else None
        logs[faint] = _far_logs(between(source, faint, counted), term, weights[counted], own)
    return np.asarray(logs + math.log(heaviest))


def _sums_in_reach(source: TileSource, term: Term, weights: Doubles) -> Doubles | None:
    """Add a kernel that ends at its bandwidth over the pairs that a search finds, if those are few of many."""
    count, random = source.shape[0], np.random.default_rng(0)
    if blocks.seconds(source) < _WORTH_A_SEARCH:
        return None
    probe = between(source, *(some_rows(side, _PROBED_ROWS, random) for side in source.shape))
    if (share := np.mean(matrix(probe) < term.bandwidth)) > _FEW_IN_REACH:
        return None
    totals, batches = [], int(share * count * source.shape[1] / _PAIRS_AT_ONCE) + 1
    for rows in np.array_split(np.arange(count), batches):
        distances, indices, offsets = within(source if batches == 1 else between(source, rows), term.bandwidth, False)
        totals.append(sums_of_lists(distances, term, weights[indices], offsets))
    return np.concatenate(totals)


def _far_logs(source: TileSource, term: Term, weights: Doubles, own: Integers | None) -> Doubles:
    """Sum relative to each query's largest term, which would underflow by itself."""
    distances, indices = nearest(source, min(1 if own is None else 2, source.shape[1]), False)
    if own is not None:
        distances[indices == own[:, None]] = np.inf
    shifts = distances.min(axis=1).astype(np.float64)
    with np.errstate(divide="ignore", over="ignore"):
        relative = np.log(sums(source, term._replace(shifts=shifts), weights, own=own)[:, 0])
        return np.asarray(relative + _LOG_TAILS[term.name](shifts / term.bandwidth))
