"""Fit and compare stacks of Gaussians. metrics/gaussians.py has their layout."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from howfar import config
from howfar.codegen import gaussians as kernels
from howfar.codegen.gaussians import AFTER_FACTOR, LANES, MEAN, MEAN_REST
from howfar.codegen.target import target
from howfar.engine import memory
from howfar.engine.collectors import Integers
from howfar.engine.rows import DOUBLE
from howfar.engine.source import Floats
from howfar.metrics.gaussians import Comparison

# Beyond these, LAPACK fits a sample sooner, and sums its points more accurately.
_MOST_POINTS, _MOST_CELLS = 1 << 15, 1 << 19
# Wider Gaussians would not stay in cache, side by side.
_WIDEST_IN_LANES = 100
_CELLS_AT_ONCE = 1 << 16
_WAYS_OUT = "Give each sample as points x columns, and not the other way round, or use fewer columns."


def fit(points: Floats, offsets: Integers, comparison: Comparison, fit_unusual: Callable[[int], Any]) -> Floats:
    """Return the Gaussian of each sample. Those that the kernel leaves go to `fit_unusual`, by their positions."""
    width = points.shape[1]
    most = min(_MOST_POINTS, _MOST_CELLS // width, len(points)) if comparison.covariance == "sample" else 0
    shape = (len(offsets) - 1, width + len(AFTER_FACTOR), width)
    memory.check_fits(math.prod(shape) * 8, f"A covariance of {width:,} columns for each sample", _WAYS_OUT)
    fitted = np.zeros(shape)
    scratch = np.empty((most + LANES + 2) * width)
    kernel = kernels.fit_kernel(target(config.current().instructions))
    kernel(np.ascontiguousarray(points, DOUBLE), offsets, most, fitted, scratch)
    for sample in np.flatnonzero(np.isnan(fitted[:, 0, 0])).tolist():
        fitted[sample] = fit_unusual(sample)
    return fitted


def compare(measure: str, a: Floats, b: Floats, in_a: Integers, in_b: Integers) -> Floats:
    """Return the distances between the listed Gaussians of two stacks."""
    if measure == "jeffreys":
        return compare("kl", a, b, in_a, in_b) + compare("kl", b, a, in_b, in_a)
    if measure == "hellinger":
        return np.asarray(np.sqrt(-np.expm1(-compare("bhattacharyya", a, b, in_a, in_b))))
    out, cells = np.empty(len(in_a)), a.shape[1] * a.shape[2]
    if measure == "wasserstein":
        step = max(_CELLS_AT_ONCE // cells, 1)
        for start in range(0, len(out), step):
            some = slice(start, start + step)
            with np.errstate(over="ignore"):  # then the answer is infinite too
                out[some] = _wasserstein(*_in_fixed_order(a[in_a[some]], b[in_b[some]]))
        return out
    lanes = LANES if a.shape[2] <= _WIDEST_IN_LANES else 1
    kernel = kernels.pairs_kernel(target(config.current().instructions), getattr(kernels, measure), lanes)
    kernel(a, b, in_a, in_b, out, np.empty(2 * cells * lanes + LANES))
    return out


def _in_fixed_order(a: Floats, b: Floats) -> tuple[Floats, Floats]:
    """A symmetric measure must give the same bits both ways round, so the first number that differs decides."""
    x, y, pairs = a.reshape(len(a), -1), b.reshape(len(b), -1), np.arange(len(a))
    first = np.argmax(x != y, axis=1)
    swapped = (x[pairs, first] > y[pairs, first])[:, None, None]
    return np.where(swapped, b, a), np.where(swapped, a, b)


def _wasserstein(a: Floats, b: Floats) -> Any:
    """The covariances add the least gap between their factors over all rotations. The usual traces would cancel."""
    x, y = a[:, :MEAN], b[:, :MEAN]
    gaps = x - y
    if x.shape[1] > 1:  # one column cannot turn
        size = np.max(np.maximum(abs(x), abs(y)), axis=(1, 2), keepdims=True, initial=np.finfo(float).tiny)
        left, _, right = np.linalg.svd((x / size) @ (y / size).swapaxes(1, 2))
        gaps = np.where(gaps.any(axis=(1, 2), keepdims=True), x - left @ right @ y, 0)
    mean_gap = (a[:, MEAN] - b[:, MEAN]) + (a[:, MEAN_REST] - b[:, MEAN_REST])
    return np.hypot(np.hypot.reduce(mean_gap, axis=1), np.hypot.reduce(np.hypot.reduce(gaps, axis=2), axis=1))
