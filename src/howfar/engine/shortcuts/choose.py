"""Which shortcut, if any, is worth trying."""

from typing import TYPE_CHECKING

from howfar import config
from howfar.engine import blocks
from howfar.engine.rows import Rows
from howfar.engine.source import TileSource

if TYPE_CHECKING:
    from howfar.engine.dense import DenseSource

# Less work than this, in seconds on one core, is over before a shortcut's kernels are compiled.
WORTH_A_SHORTCUT = 0.008
# What brute force spends on the hits of one query, for each of the k.
_HIT_SECONDS = 2e-7
# An Index is assumed to be searched with about this many queries, however they come.
_QUERIES_OF_AN_INDEX = 20_000


def shortcut(source: "DenseSource", k: int | None, radius: float | None) -> TileSource | None:
    """Return a prepared source that should find the hits sooner than this one."""
    n, m = source.shape
    queries = n if source.kept is None else max(n, _QUERIES_OF_AN_INDEX)
    brute_seconds = queries * m * source.pair_seconds * blocks.share_computed(source)
    brute_seconds += min(brute_seconds, queries * (k or 0) * _HIT_SECONDS)
    if brute_seconds < WORTH_A_SHORTCUT or m >= 2**31 or not config.current().shortcuts:
        return None
    if type(source.references) is not Rows:  # packed bits are not coordinates
        return None
    from howfar.engine.shortcuts import pruned, screened

    return screened.attempt(source, k, radius, queries) or pruned.attempt(source, k, radius, brute_seconds)
