"""Distances between strings, which RapidFuzz computes. Each formula names a scorer for engine/sources/text.py."""

import numbers
from collections.abc import Mapping
from typing import Any, NamedTuple

from howfar.errors import InputError
from howfar.metrics.registry import METRIC, NONNEGATIVE, SYMMETRIC, family

of_strings = family(
    "Sequences",
    takes="text",
    satisfies=METRIC,
    range=NONNEGATIVE,
    wants_raw_columns=True,
    no_skip="a string is either there or not",
)


class Scorer(NamedTuple):
    """A module of rapidfuzz.distance, whether its distances are whole numbers, and its keywords."""

    name: str
    counts: bool = True
    keywords: Mapping[str, Any] = {}


@of_strings(
    aliases=("edit",),
    definition="the fewest insertions, deletions and substitutions that turn one string into the other",
    use_when="Strings are names, words or codes with typing errors.",
    fails_when="Words are reordered, or lengths vary so much that short strings are near everything.",
)
def levenshtein(x: Any, y: Any) -> Scorer:
    return Scorer("Levenshtein")


@of_strings(
    aliases=("damerau",),
    definition="as levenshtein, and swapping two neighbours is one edit, however often a stretch is edited",
    use_when="Text was typed, so that swapped letters are common.",
    fails_when="Strings are long: it is far slower than levenshtein.",
)
def damerau_levenshtein(x: Any, y: Any) -> Scorer:
    return Scorer("DamerauLevenshtein")


@of_strings(
    definition="the length of the longer string less that of the longest common subsequence",
    use_when="What matters is how much is kept in order, as between versions of a text.",
    fails_when="The alphabet is small, so that unrelated strings share long subsequences.",
)
def lcs(x: Any, y: Any) -> Scorer:
    return Scorer("LCSseq")


@of_strings(
    satisfies=SYMMETRIC,
    range=(0, 1),
    definition="1 - Jaro's similarity, raised by `prefix_weight` for each of up to four equal first characters",
    use_when="Strings are short names, whose beginnings are seldom wrong.",
    fails_when="Strings share a beginning that means nothing, such as 'The ' or 'http'.",
    similarity="complement",
)
def jaro_winkler(x: Any, y: Any, prefix_weight: float = 0.1) -> Scorer:
    if isinstance(prefix_weight, bool) or not isinstance(prefix_weight, numbers.Real) or not 0 <= prefix_weight <= 0.25:
        raise InputError(f"prefix_weight must be a number from 0 to 0.25, not {prefix_weight!r}.")
    return Scorer("JaroWinkler", False, {"prefix_weight": float(prefix_weight)})
