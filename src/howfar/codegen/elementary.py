"""exp, log, pow and the circular functions on whole vectors. LLVM's own would call the C library lane by lane.

Each reduces its argument exactly and sums a Taylor series, to within a few ulps. Only correctly rounded instructions
are used, so a lane's result depends neither on its neighbours nor on the width of the vector.
"""

import math
from collections.abc import Callable, Sequence
from fractions import Fraction

import numpy as np

from howfar.codegen.builder import DOUBLE, INT, INT32, Operand, Type, Value

_LN2 = Fraction("0.693147180559945309417232121458176568075500134360255254120680")
_HALF_PI = Fraction("1.570796326794896619231321691639751442098584699687552910487472")


def float_info(of: Value) -> "np.finfo[np.floating]":
    return np.finfo(np.float64 if of.element == DOUBLE else np.float32)


def _integers(of: Value) -> Type:
    return INT if of.element == DOUBLE else INT32


def _series(x: Value, coefficient: Callable[[int], float], single: int, double: int) -> Value:
    """Return the sum of coefficient(n) * x**n, with as many terms as the precision needs."""
    terms = double if x.element == DOUBLE else single
    total = x.like(coefficient(terms - 1))
    for n in reversed(range(terms - 1)):
        total = total.fma(x, coefficient(n))
    return total


def _subtract_multiple(x: Value, count: Value, step: Fraction, pieces: int) -> Value:
    """Return x - count * step. The step is cut into short pieces, whose products are exact even without FMA."""
    for piece in range(pieces):
        mantissa, exponent = math.frexp(step)
        bits = float_info(x).nmant // 2
        part = float(step) if piece == pieces - 1 else math.ldexp(round(mantissa * 2**bits), exponent - bits)
        x, step = count.fma(-part, x), step - Fraction(part)
    return x


def _rounder(x: Value) -> float:
    """Adding this rounds to an integer, and leaves it in the low bits."""
    return float(1.5 * 2.0 ** float_info(x).nmant)


def _nearest_integer(x: Value) -> Value:
    return (x + _rounder(x)) - _rounder(x)


def _times_power_of_two(x: Value, n: Value) -> Value:
    """Return x * 2**n for a whole n. In two steps, so that it overflows and underflows as the true product does."""
    info = float_info(x)

    def power(exponent: Value) -> Value:
        return ((exponent + (_rounder(x) + info.maxexp - 1)).view(_integers(x)) << info.nmant).view(x.element)

    half = _nearest_integer(n * 0.5)
    return x * power(half) * power(n - half)


def _clamp_exponent(n: Value, scale: float = 1.0) -> Value:
    """Bring an exponent to where the result is 0 or infinite anyway. NaN stays."""
    limit = n.like(1.5 * float_info(n).maxexp * scale)
    return (-limit).max(limit.min(n))


def _exp2_fraction(r: Value) -> Value:
    return _series(r, lambda n: math.log(2) ** n / math.factorial(n), 8, 14)


def exp2(x: Value) -> Value:
    x = _clamp_exponent(x)
    n = _nearest_integer(x)
    return _times_power_of_two(_exp2_fraction(x - n), n)


def _exp_parts(x: Value) -> tuple[Value, Value]:
    """Return m and a whole n with exp(x) = (1 + m) * 2**n."""
    x = _clamp_exponent(x, math.log(2))
    n = _nearest_integer(x * (1 / math.log(2)))
    r = _subtract_multiple(x, n, _LN2, 2)
    return (r * r).fma(_series(r, lambda k: 1 / math.factorial(k + 2), 6, 12), r), n


def exp(x: Value) -> Value:
    m, n = _exp_parts(x)
    return _times_power_of_two(m + 1, n)


def expm1(x: Value) -> Value:
    m, n = _exp_parts(x)
    return (n == 0).choose(m, _times_power_of_two(m + 1, n) - 1)


def tanh(x: Value) -> Value:
    m = expm1(abs(x) * -2)
    return (m / (m + 2)).apply("copysign", x)


def _split(x: Value) -> tuple[Value, Value]:
    """Return m in [0.707, 1.415] and a whole e with x = m * 2**e, for a positive finite x."""
    info, integers = float_info(x), _integers(x)
    subnormal = x < float(info.tiny)
    bits = subnormal.choose(x * 2.0**info.nmant, x).view(integers)
    # Shifting the bits by 1 - sqrt(1/2) makes the exponent step at sqrt(2) and not at 2.
    low, one = (x.like(value).view(integers) for value in (math.sqrt(0.5), 1.0))
    shifted = bits + (one - low)
    m = ((shifted & (2**info.nmant - 1)) + low).view(x.element)
    field = Value(x.code, x.code.builder.lshr(shifted.ir, shifted.like(info.nmant).ir))
    biased = (field | x.like(_rounder(x)).view(integers)).view(x.element)
    bias = _rounder(x) + info.maxexp - 1
    return m, biased - subnormal.choose(x.like(bias + info.nmant), bias)


def _log_near_one(m_less_one: Value, scale: float = 1.0) -> Value:
    """Return scale * log(m), as 2 atanh((m - 1) / (m + 1))."""
    s = m_less_one / (m_less_one + 2)
    return s * _series(s * s, lambda n: 2 * scale / (2 * n + 1), 5, 11)


def _log_edges(x: Value, ordinary: Value) -> Value:
    return ((x > 0) & (x < math.inf)).choose(ordinary, (x == 0).choose(-math.inf, (x < 0).choose(math.nan, x)))


def _logarithm(base: float) -> Callable[[Value], Value]:
    def logarithm(x: Value) -> Value:
        m, e = _split(x)
        return _log_edges(x, e.fma(math.log(2, base), _log_near_one(m - 1, 1 / math.log(base))))

    return logarithm


def log1p(x: Value) -> Value:
    m, e = _split(x + 1)
    return _log_edges(x + 1, e.fma(math.log(2), _log_near_one((e == 0).choose(x, m - 1))))


def power_of_size(x: Value, p: Value, p_is_positive: bool = False) -> Value:
    """Return x**p for an x that is not negative.

    The large part of p * log2(x) is p * e, and one FMA takes the whole part off it without rounding.
    """
    m, e = _split(x)
    small = _log_near_one(m - 1, 1 / math.log(2))
    n = _nearest_integer(_clamp_exponent(p * (e + small)))
    r = p.fma(small, p.fma(e, -n))
    ordinary = _times_power_of_two(_exp2_fraction(r.like(-1).max(r.like(1).min(r))), n)
    inside = (x > 0) & (x < math.inf)
    if p_is_positive:
        return inside.choose(ordinary, x)
    edge = (p > 0).choose(x, (p < 0).choose(1 / x, p))
    steep = ((x > 1) ^ (p > 0)).choose(0, abs(p))
    result = inside.choose((abs(p) == math.inf).choose(steep, ordinary), edge)
    return ((p == 0) | (x == 1)).choose(1, result)


def power(x: Value, p: Value) -> Value:
    size = power_of_size(abs(x), p)
    whole, even = p.apply("floor") == p, (p * 0.5).apply("floor") == p * 0.5
    signed = (whole & ~even).choose(size.apply("copysign", x), size)
    return ((x < 0) & (x > -math.inf) & ~whole).choose(math.nan, signed)


def root(x: Value, p: Value) -> Value:
    """Return x**(1/p). A rounded 1/p would cost up to log(x) ulps, so float32 works in float64."""
    return power_of_size(x.to(DOUBLE), 1 / p.to(DOUBLE), p_is_positive=True).to(x.element)


def inverse_binade(x: Value) -> Value:
    info, integers = float_info(x), _integers(x)
    normal = x.max(float(info.tiny)).min(float(1 / info.tiny))
    exponent = normal.view(integers) & x.like(math.inf).view(integers)
    return (x.like(1).view(integers) * 2 - exponent).view(x.element)


def _sine(quarter_turns: int, name: str) -> Callable[[Value], Value]:
    def sine(x: Value) -> Value:
        rounded = x * (2 / math.pi) + _rounder(x)
        r = _subtract_multiple(x, rounded - _rounder(x), _HALF_PI, 4)
        square = r * r
        odd = (r * square).fma(_series(square, lambda n: (-1) ** (n + 1) / math.factorial(2 * n + 3), 4, 8), r)
        even = _series(square, lambda n: (-1) ** n / math.factorial(2 * n), 6, 9)
        quadrant = rounded.view(_integers(x)) + quarter_turns
        size = ((quadrant & 1) == 0).choose(odd, even)
        result = x.code.variable(((quadrant & 2) == 0).choose(size, -size))
        huge = abs(x) > 2.0 ** (float_info(x).nmant // 2 - 1)
        with x.code.when(huge.any(), likely=False):
            result.value = huge.choose(from_c_library(name, [x]), result.value)
        return result.value

    return sine


def arctan2(y: Value, x: Value) -> Value:
    low, high = abs(x).min(abs(y)), abs(x).max(abs(y))
    t = (low == high).choose((high == 0).choose(0, high.like(1)), low / high)
    # Take off the nearest multiple of pi / 8, which leaves under pi / 16.
    middle, upper = t > math.tan(math.pi / 16), t > math.tan(3 * math.pi / 16)

    def by_range(values: Sequence[Operand]) -> Value:
        return upper.choose(values[2], middle.choose(values[1], t.like(values[0])))

    pivot = by_range([0, math.tan(math.pi / 8), 1])
    u = (t - pivot) / t.fma(pivot, 1)
    angle = u.fma(_series(u * u, lambda n: (-1) ** n / (2 * n + 1), 5, 12), by_range([0, math.pi / 8, math.pi / 4]))
    angle = (abs(y) > abs(x)).choose(math.pi / 2 - angle, angle)
    angle = (x.view(_integers(x)) < 0).choose(math.pi - angle, angle)
    return ((x == x) & (y == y)).choose(angle.apply("copysign", y), math.nan)


def fmod(x: Value, divisor: Value) -> Value:
    """Most values are inside one period already, and need no call."""
    result = x.code.variable(x)
    with x.code.when((~(abs(x) < abs(divisor))).any(), likely=False):
        result.value = from_c_library("fmod", [x, divisor])
    return result.value


def from_c_library(name: str, args: list[Value]) -> Value:
    """Call a C function lane by lane, in float64. For the functions that distances seldom use."""
    code = args[0].code
    args = code.unify(*args)
    lanes = args[0].lanes
    places = [code.stack(DOUBLE, lanes) for _ in args]
    for place, arg in zip(places, args, strict=True):
        place[0] = arg.to(DOUBLE)
    with code.loop(0, lanes) as lane:
        places[0][lane] = code.external(name, DOUBLE, [place[lane] for place in places])
    return places[0].load(0, lanes).to(args[0].element)


def _c_function(name: str) -> Callable[..., Value]:
    return lambda *args: from_c_library(name, list(args))


FUNCTIONS: dict[str, Callable[..., Value]] = {
    **{function.__name__: function for function in (exp, exp2, expm1, tanh, log1p, power, root, arctan2, fmod)},
    "inverse_binade": inverse_binade,
    "log": _logarithm(math.e),
    "log2": _logarithm(2),
    "log10": _logarithm(10),
    "sin": _sine(0, "sin"),
    "cos": _sine(1, "cos"),
    **{name: _c_function(name) for name in ("tan", "sinh", "cosh", "cbrt", "hypot")},
    **{f"arc{name}": _c_function(f"a{name}") for name in ("sinh", "cosh", "tanh")},
}
