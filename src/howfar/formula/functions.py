"""NumPy's functions on symbols, written in terms of the graph's few operations.

A signature here leaves out the options that are not supported, so using one makes the function untraceable.
"""

import math
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from howfar.formula import graph
from howfar.formula.facts import may_be_integer
from howfar.formula.graph import Untraceable
from howfar.formula.symbol import FUNCTIONS, Symbol, as_node, call

_LARGEST_MULTIPLIED_POWER = 8


def _implements(*functions: Callable[..., Any]) -> Callable[[Callable[..., Any]], Callable[..., Any]]:
    def register(implementation: Callable[..., Any]) -> Callable[..., Any]:
        FUNCTIONS.update(dict.fromkeys(functions, implementation))
        return implementation

    return register


def _reduce(op: str, a: Any, axis: int | None = None, *, where: Any = None) -> Any:
    if axis not in (None, 0, -1):
        raise Untraceable(f"{op} along axis {axis}")
    if op in ("max", "min") and where is None and a.node.boolean and a.size:
        return np.any(a) if op == "max" else np.all(a)
    if where is not None:
        a = np.where(where, a, graph.NEUTRAL[op])
    term = as_node(a)
    if term.width == 0 and op in ("max", "min"):
        raise Untraceable(f"the {op} of no columns")
    return Symbol(graph.reduce(op, term))


@_implements(np.power, np.float_power)
def _power(base: Any, exponent: Any) -> Any:
    known = graph.number(as_node(exponent))
    if known == 0.5:
        return np.sqrt(base)
    if known is None or not (known.is_integer() and 1 <= abs(known) <= _LARGEST_MULTIPLIED_POWER):
        return call("power", base, exponent)
    if known < 0:
        return 1 / _power(base, -known)
    if known == 1:
        return base.astype(float)
    if known % 2:
        return _power(base, known - 1) * base
    half = _power(base, known / 2)
    return half * half


@_implements(np.remainder)
def _remainder(a: Any, b: Any) -> Any:
    if not graph.number(as_node(b)) and may_be_integer(as_node(a)) and may_be_integer(as_node(b)):
        raise Untraceable("% or // of whole numbers, whose result for a divisor of 0 depends on their dtype")
    rest = np.fmod(a, b)
    return np.copysign(np.where((rest != 0) & ((rest < 0) != np.less(b, 0)), rest + b, rest), b)


@_implements(np.round)
def _round(a: Any, decimals: int = 0) -> Any:
    factor = 10.0 ** abs(decimals)
    return np.rint(a * factor) / factor if decimals >= 0 else np.rint(a / factor) * factor


@_implements(np.floor_divide)
def _floor_divide(a: Any, b: Any) -> Any:
    whole = np.rint((a - _remainder(a, b)) / b)
    return whole if graph.number(as_node(b)) else np.rint(np.where(np.equal(b, 0), a / b, whole))


@_implements(np.dot, np.matmul)
def _dot(a: Any, b: Any) -> Any:
    if np.ndim(a) != 2 and np.ndim(b) != 2:
        return _inner(a, b)
    vector, matrix = (a, np.transpose(b)) if np.ndim(b) == 2 else (b, np.asarray(a))
    product = Symbol(graph.matvec(vector.node, matrix))
    return product.astype(bool) if vector.node.boolean and matrix.dtype == bool else product


@_implements(np.inner, np.vdot, np.vecdot)
def _inner(a: Any, b: Any) -> Any:
    product = np.multiply(a, b)
    if np.ndim(a) == 0 or np.ndim(b) == 0:
        return product
    return np.any(product) if product.node.boolean else np.sum(product)


@_implements(np.average)
def _average(a: Any, axis: int | None = None, weights: Any = None) -> Any:
    if weights is None:
        return np.mean(a, axis)
    # The total weight is part of the graph, so that skipping a gap skips its weight too.
    weights = Symbol(as_node(weights)).astype(float)
    return np.sum(a * weights, axis) / np.sum(weights)


@_implements(np.var)
def _variance(a: Any, axis: int | None = None, *, ddof: float = 0) -> Any:
    return np.sum((a - np.mean(a)) ** 2, axis) / (a.size - ddof)


@_implements(np.linalg.norm)
def _norm(a: Any, ord: float | None = None, axis: int | None = None) -> Any:
    if ord is None or ord == 2:
        return np.sqrt(np.sum(a**2, axis))
    if math.isinf(ord):
        return (np.max if ord > 0 else np.min)(abs(a), axis)
    return np.count_nonzero(a, axis) if ord == 0 else np.sum(abs(a) ** ord, axis) ** (1 / ord)


@_implements(np.clip)
def _clip(a: Any, a_min: Any = None, a_max: Any = None, *, min: Any = None, max: Any = None) -> Any:
    for limit, keep in ((a_min, np.maximum), (min, np.maximum), (a_max, np.minimum), (max, np.minimum)):
        if limit is not None:
            a = keep(a, limit)
    return a.copy()


@_implements(np.zeros_like)
def _filled(a: Any, fill_value: Any = 0, dtype: Any = None) -> Any:
    is_float = not a.may_truncate if dtype is None else np.dtype(dtype).kind == "f"
    filled = Symbol(as_node(np.full(a.shape, fill_value, dtype)), is_float=is_float)
    if not is_float and not may_be_integer(filled.node):
        raise Untraceable("np.full_like with a fraction, on whole numbers (give it dtype=float)")
    return filled.astype(bool) if dtype is None and a.node.boolean else filled


@_implements(np.logaddexp)
def _logaddexp(a: Any, b: Any) -> Any:
    return np.maximum(a, b) + np.log1p(np.exp(np.where(a == b, 0, -abs(a - b))))


@_implements(np.isclose)
def _isclose(a: Any, b: Any, rtol: float = 1e-5, atol: float = 1e-8) -> Any:
    return (a == b) | ((abs(a - b) <= atol + rtol * np.abs(b)) & np.isfinite(b))


@_implements(np.nan_to_num)
def _nan_to_num(a: Any, *, nan: float = 0.0, posinf: float | None = None, neginf: float | None = None) -> Any:
    largest = call("largest")
    above, below = (largest if posinf is None else posinf), (-largest if neginf is None else neginf)
    return np.where(a != a, nan, np.where(a == np.inf, above, np.where(a == -np.inf, below, a)))


def _complement_of_sine(a: Any) -> Any:
    return np.sqrt((1 - a) * (1 + a))


FUNCTIONS.update(
    {
        np.sum: partial(_reduce, "sum"),
        np.prod: partial(_reduce, "prod"),
        np.max: partial(_reduce, "max"),
        np.amax: partial(_reduce, "max"),
        np.min: partial(_reduce, "min"),
        np.amin: partial(_reduce, "min"),
        np.mean: lambda a, axis=None: np.sum(a, axis) / a.size,
        np.std: lambda a, axis=None, *, ddof=0: np.sqrt(np.var(a, axis, ddof=ddof)),
        np.ptp: lambda a, axis=None: np.max(a, axis) - np.min(a, axis),
        np.nansum: lambda a, axis=None: np.sum(a, axis, where=a == a),
        np.nanmean: lambda a, axis=None: np.nansum(a, axis) / np.sum(a == a),
        np.count_nonzero: lambda a, axis=None: np.sum(a.astype(bool), axis),
        np.any: lambda a, axis=None: np.count_nonzero(a, axis) != 0,
        np.all: lambda a, axis=None: np.count_nonzero(a == 0, axis) == 0,
        np.where: lambda condition, a, b: call("where", condition, a, b),
        np.cumsum: lambda a: call("cumsum", a.astype(float)) if a.ndim else a.copy(),
        np.diff: lambda a: a[1:] != a[:-1] if a.node.boolean else a[1:] - a[:-1],
        np.flip: lambda a: a[::-1],
        np.roll: lambda a, shift: a[np.roll(np.arange(len(a)), shift)],
        np.ones_like: lambda a, dtype=None: _filled(a, 1, dtype),
        np.full_like: _filled,
        np.copy: Symbol.copy,
        np.ravel: lambda a: a[:],
        np.shape: lambda a: a.shape,
        np.size: lambda a: a.size,
        np.ndim: lambda a: a.ndim,
        np.greater: lambda a, b: call("less", b, a),
        np.greater_equal: lambda a, b: call("less_equal", b, a),
        np.positive: Symbol.copy,
        np.fabs: lambda a: abs(a),
        np.square: lambda a: a**2,
        np.reciprocal: lambda a: 1 / a,
        np.sign: lambda a: np.where(a > 0, 1, np.where(a < 0, -1, a)),
        np.heaviside: lambda a, middle: np.where(a == 0, middle, np.maximum(np.sign(a), 0)),
        np.fmax: lambda a, b: np.where((a > b) | np.isnan(b), a, b),
        np.fmin: lambda a, b: np.where((a < b) | np.isnan(b), a, b),
        np.isnan: lambda a: a != a,
        np.isinf: lambda a: abs(a) == np.inf,
        np.isfinite: lambda a: abs(a) < np.inf,
        np.radians: lambda a: a * (np.pi / 180),
        np.deg2rad: lambda a: np.radians(a),
        np.degrees: lambda a: a * (180 / np.pi),
        np.rad2deg: lambda a: np.degrees(a),
        np.arctan: lambda a: np.arctan2(a, 1),
        np.arcsin: lambda a: np.arctan2(a, _complement_of_sine(a)),
        np.arccos: lambda a: np.arctan2(_complement_of_sine(a), a),
    }
)
