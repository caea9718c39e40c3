"""Building blocks for formulas that must hold over the whole range of floats."""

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


def gap_norm(x: Any, y: Any, p: float, w: Any = None, rooted: bool = True) -> Any:
    """Return sum(w * abs(x - y) ** p), or its p-th root, right wherever the answer is representable."""
    if p < 1 or (p == 1 and w is None):
        return _low_power_norm(x, y, p, w)
    stretch = 1.0 if w is None else w ** (1 / p)
    gap = x - y
    if w is None:
        total = np.sum(gap**2 if p == 2 else abs(gap) ** p)
    else:
        total = np.sum(w * gap * gap if p == 2 else w * abs(gap) if p == 1 else abs(gap * stretch) ** p)

    # Dividing by the largest gap puts the sum between 1 and the number of columns.
    shrink = _room_to_subtract(x, y)
    gaps = abs(x * shrink - y * shrink) * stretch
    largest = np.max(gaps)
    relative = root(np.sum((gaps / np.where(largest == 0, 1, largest)) ** p), p)
    careful = np.where(largest == np.inf, largest, largest * relative / shrink)
    if p > _LARGEST_PLAIN_POWER:
        return careful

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


def _room_to_subtract(x: Any, y: Any) -> Any:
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
