"""Building blocks for formulas that must hold over the whole range of floats."""

from collections.abc import Callable
from typing import Any

import numpy as np

from howfar.formula.symbol import call

# Past this, ordinary gaps overflow or underflow so often that rescaling every pair is the faster way.
_LARGEST_PLAIN_POWER = 8


def root(total: Any, p: float) -> Any:
    """Return total ** (1 / p), without the error of rounding 1 / p."""
    return total if p == 1 else np.sqrt(total) if p == 2 else call("root", total, p)


def inverse_binade(size: Any) -> Any:
    """Return a power of two near 1 / size. Multiplying by it is exact."""
    return call("inverse_binade", size)


def repaired(usual: Any, careful: Any, total: Any, fragile: Any = False) -> Any:
    """Return `usual`, or `careful` for the rare pair whose `total` left the range where floats are accurate.

    That is a total that is not finite, or a tiny one where `fragile` holds. `careful` and `fragile` are computed
    only when needed. The choice depends on the pair alone, so the answer does too.
    """
    return call("repair", usual, careful, total, fragile)


def refined(quick: Any, careful: Any, needed: Any) -> Any:
    """Return `quick`, or `careful` for the rare pair where `needed` holds. Other pairs do not compute it."""
    return repaired(quick, careful, 0, needed)


def keyed(value: Any, key: Any, limit: Callable[[Any], Any]) -> Any:
    """Return `value`, and tell a search how to avoid computing it.

    The caller vouches that, as computed, `value <= bound` implies that `key <= limit(bound)` or the key is not finite.
    """
    return call("keyed", value, key, limit(call("bound")))


def refined_below(threshold: float, quick: Any, careful: Any) -> Any:
    """Return a sum that cancels when it is small: `quick`, or `careful` where that is under the threshold."""
    return keyed(refined(quick, careful, quick < threshold), quick, lambda bound: np.maximum(bound, threshold))


def epsilons(count: int) -> Any:
    """Return a multiple of the spacing of floats at 1, in whichever precision the formula is run."""
    return call("epsilon") * count


def length(gaps: Any) -> Any:
    """Return the Euclidean length of a vector, even if its squares overflow or underflow."""
    total = np.sum(gaps**2)
    return repaired(np.sqrt(total), _rescaled_norm(abs(gaps), 2), total, fragile=True)


def _rescaled_norm(sizes: Any, p: float) -> Any:
    # Dividing by the largest puts the sum between 1 and the number of columns.
    largest = np.max(sizes)
    relative = root(np.sum((sizes / np.where(largest == 0, 1, largest)) ** p), p)
    return np.where(largest == np.inf, largest, largest * relative)


def scale_free_ratio(parts: Callable[..., tuple[Any, Any]], x: Any, y: Any, w: Any, of_zeros: float = 0) -> Any:
    """Return top / bottom, for `top, bottom = parts(x, y)` that grow alike with the rows, or `of_zeros` for 0 / 0.

    `w` are the weights that the parts use: a column without weight must not set the scale.
    """
    top, bottom = parts(x, y)
    if w is not None:
        x, y = (np.where(w > 0, row, 0) for row in (x, y))
    scale = inverse_binade(np.max(np.maximum(abs(x), abs(y))))
    safe_top, safe_bottom = parts(x * scale, y * scale)
    careful = np.where((safe_top == 0) & (safe_bottom == 0), of_zeros, safe_top / safe_bottom)
    # Over a bottom that is not small, whatever underflowed in the top is too small to be in the answer.
    is_small = bottom < epsilons(1)
    value = repaired(top / bottom, careful, top + bottom * 0, is_small)
    return keyed(value, np.where(is_small, 0, top / bottom), lambda bound: np.maximum(bound, 0))


def gap_around(x: Any, y: Any, period: Any) -> Any:
    """Return the shorter way round a circle from x to y, accurate across the seam too. A period may be infinite."""
    half = period / 2

    def turned(value: Any) -> Any:
        rest = np.fmod(value, period)
        return np.where(abs(rest) > half, rest - np.copysign(period, rest), rest)

    a, b = turned(x), turned(y)
    return np.minimum(abs(a - b), (half - abs(a)) + (half - abs(b)))


def gap_norm(x: Any, y: Any, p: float, w: Any = None, rooted: bool = True, stretch: Any = None) -> Any:
    """Return sum(w * abs(x - y) ** p), or its p-th root, right wherever the answer is representable.

    For p = 2, `stretch` may stand for the root of a `w` that floats cannot hold.
    """
    if p < 1 or (p == 1 and w is None):
        return _low_power_norm(x, y, p, w)
    gap = x - y
    if stretch is not None:
        total, w = np.sum((gap * stretch) ** 2), stretch
    elif w is None:
        total, stretch = np.sum(gap**2 if p == 2 else abs(gap) ** p), 1.0
    else:
        stretch = w ** (1 / p)
        total = np.sum(w * gap * gap if p == 2 else w * abs(gap) if p == 1 else abs(gap * stretch) ** p)

    shrink = room_to_subtract(x, y)
    careful = _rescaled_norm(abs(x * shrink - y * shrink) * stretch, p) / shrink
    if p > _LARGEST_PLAIN_POWER:
        # The largest gap is never more than the distance. One that overflowed may still count little under a weight.
        sizes = abs(gap) if w is None else np.minimum(abs(gap), call("largest")) * stretch
        return keyed(careful, np.max(sizes), lambda bound: bound)

    # Two floats differ by 0 or by at least an ulp of the smaller. So unless a row holds something very near 0, a tiny
    # total means equal rows, and duplicates need no repair.
    least_stretch = 1.0 if w is None else np.min(stretch, where=w > 0, initial=np.inf)
    safe = root(call("tiny"), p) / call("epsilon") * (2 / least_stretch)
    fragile = np.minimum(_smallest(x), _smallest(y)) < safe
    return repaired(root(total, p), careful, total, fragile) if rooted else repaired(total, careful**p, total, fragile)


def _low_power_norm(x: Any, y: Any, p: float, w: Any) -> Any:
    """Powers up to 1 move towards 1, so only the subtraction can overflow."""

    def total(gap: Any) -> Any:
        return np.sum(abs(gap) ** p if w is None else w * abs(gap) ** p)

    usual = total(x - y)
    return root(usual, p) if w is None else repaired(root(usual, p), root(total(x / 2 - y / 2), p) * 2, usual)


def room_to_subtract(x: Any, y: Any) -> Any:
    """Return a factor for both rows that keeps their differences finite."""
    return np.where(np.max(abs(x - y)) == np.inf, 0.5, 1)


def _smallest(row: Any) -> Any:
    return np.min(np.where(row == 0, np.inf, abs(row)))


def unit(row: Any) -> Any:
    """Return a row scaled to length 1, or NaN for a row of zeros. Exactly parallel rows give the same bits."""
    scaled = row / np.max(abs(row))
    return scaled * (1 / np.sqrt(np.sum(scaled**2)))


def centred(row: Any, w: Any = None) -> Any:
    """Return a multiple of the row minus its mean: accurate under a large offset, and exactly 0 if it is constant."""
    counted = {} if w is None else {"where": w > 0}
    high, low = np.max(row, **counted), np.min(row, **counted)
    scale = inverse_binade(np.maximum(high, -low))
    scaled = row * scale if w is None else np.where(w > 0, row * scale, 0)
    once = scaled - np.clip(np.average(scaled, weights=w), low * scale, high * scale)
    return once - np.average(once, weights=w)
