"""A reproducible choice of rows."""

import numbers
from typing import NamedTuple

import numpy as np

from howfar.errors import InputError
from howfar.tables.column import Positions

# Shuffling all the rows takes memory for each. Up to here that is little, and a larger sample holds a smaller one.
_MOST_SHUFFLED = 1 << 20


class Sample(NamedTuple):
    """So many rows at random. It can stand for `ids` in a search, even where ids repeat."""

    size: int
    seed: int = 0

    def positions(self, count: int) -> Positions:
        """Return the same rows for the same seed, in their order in the table."""
        for option, value, least in (("sample", self.size, 1), ("seed", self.seed, 0)):
            if isinstance(value, bool) or not isinstance(value, numbers.Integral) or value < least:
                raise InputError(f"The {option} is {value!r}. Give a whole number, {least} or more.")
        return np.sort(shuffled(np.random.default_rng(self.seed), count, self.size))


def shuffled(generator: np.random.Generator, count: int, most: int) -> Positions:
    """Return at most so many different positions below `count`, in random order."""
    if count > _MOST_SHUFFLED and count > most:
        return generator.choice(count, most, replace=False)
    return generator.permutation(count)[:most]
