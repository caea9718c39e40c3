"""How often recommendations find what users went on to choose, against recommending what is popular."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl

from howfar.display import Displayed
from howfar.errors import InputError
from howfar.models.collaborative import Filter, Settings
from howfar.models.frames import in_library
from howfar.models.ratings import Ratings
from howfar.models.voting import standard_error
from howfar.tables.column import Flags, Positions


@dataclass(frozen=True, repr=False)
class Evaluation(Displayed):
    """`hit_rate` is the share of users whose list had a hidden item, and `popularity` the same for popular items.

    `error` is the standard error of their difference.
    """

    hit_rate: float
    popularity: float
    error: float
    _frame: pl.DataFrame
    _setting: str
    _library: str

    @property
    def summary(self) -> list[str]:
        lead = self.hit_rate - self.popularity
        verdict = (
            "not clearly different from"
            if not abs(lead) > 2 * self.error
            else "better than"
            if lead > 0
            else "worse than"
        )
        return [
            f"The recommendations are {verdict} popular items: a hit for {self.hit_rate:.1%} of users, against "
            f"{self.popularity:.1%} (the difference is ± {self.error:.1%}).",
            self._setting,
        ]

    def to_frame(self) -> Any:
        """Return a row for each method: its hit rate, that rate's error, its recall, and the share of items it uses."""
        return in_library(self._frame, self._library)

    def _table(self) -> dict[str, list[Any]]:
        return self._frame.to_dict(as_series=False)


def evaluate(ratings: Ratings, settings: Settings, n: int, holdout: int, liked: float | None, seed: int) -> Evaluation:
    width = len(ratings.item_ids)
    pairs, first_lines, pair_of_line = np.unique(
        ratings.users.astype(np.int64) * width + ratings.items, return_index=True, return_inverse=True
    )
    is_hidden = _hidden(ratings.take(first_lines), holdout, seed)
    hits = pairs[is_hidden if liked is None else is_hidden & (ratings.matrix.data >= liked)]
    users, wanted = np.unique(hits // width, return_counts=True)
    if not len(users):
        raise InputError("No user has an item to hide and to find again. That takes two items, and one of them liked.")
    model = Filter(ratings.take(~is_hidden[pair_of_line]).matrix, settings)
    lists = {
        f"by {model.by}": model.recommend(users, n).items,
        "popularity": model.filled(users, np.full((len(users), min(n, width)), -1)),
    }
    found = [(np.isin(users[:, None] * width + items, hits) & (items >= 0)).sum(axis=1) for items in lists.values()]
    ours, theirs = ((each > 0) * 1.0 for each in found)
    columns = {
        "method": list(lists),
        "hit_rate": [ours.mean(), theirs.mean()],
        "error": [standard_error(ours), standard_error(theirs)],
        "recall": [np.mean(each / wanted) for each in found],
        "coverage": [len(np.unique(items[items >= 0])) / width for items in lists.values()],
    }
    setting = (
        f"Up to {holdout} items of each of {len(users):,} users were hidden, "
        f"{'at random' if ratings.times is None else 'the latest'}. A hit is one of them"
        f"{'' if liked is None else f', rated {liked:g} or more,'} in a list of {n}."
    )
    rates = float(ours.mean()), float(theirs.mean())
    return Evaluation(*rates, standard_error(ours - theirs), pl.DataFrame(columns), setting, ratings.library)


def _hidden(pairs: Ratings, holdout: int, seed: int) -> Flags:
    """`pairs` has one line for each user and item, sorted. Hiding a whole pair leaves no repeat to give it away."""
    count = len(pairs.users)
    times = (
        np.random.default_rng(seed).random(count) if pairs.times is None else np.nan_to_num(pairs.times, nan=-np.inf)
    )
    sizes: Positions = np.bincount(pairs.users)
    from_end = np.empty(count, np.int64)
    from_end[np.lexsort((times, pairs.users))] = np.cumsum(sizes)[pairs.users] - np.arange(count)
    return np.asarray(from_end <= np.minimum(holdout, sizes // 2)[pairs.users])
