"""What each user is likely to want next, from what similar users or similar items say."""

import math
from collections.abc import Iterable
from typing import Any

import numpy as np
import polars as pl

from howfar.display import Displayed
from howfar.engine.recipe import make_recipe
from howfar.errors import InputError, check_choice
from howfar.models.checks import whole_number
from howfar.models.collaborative import Filter, Settings
from howfar.models.frames import in_library
from howfar.models.hit_rates import Evaluation, evaluate
from howfar.models.ratings import REPEATS, read_ratings
from howfar.once import once
from howfar.tables.column import Positions
from howfar.tables.ids import Lookup, as_ids, as_text


class Recommender(Displayed):
    """Recommends items from a long table that has a row for each rating or purchase.

    ratings: a path or a frame.
    user, item, rating, time: its columns. Without a rating every row counts as 1. The time serves `evaluate`.
    by: "user" follows similar users, "item" similar items, and "auto" whichever takes less work to compare.
    k: how many similar users or items count: 30 users, or 20 items.
    shrinkage: a similarity that rests on c shared ratings is multiplied by c / (c + shrinkage).
    center: whether to subtract each user's mean rating, so that a low one counts against an item.
    metric: how users or items are compared: any metric for sparse rows.
    repeats: what several rows for one user and item give: their "mean", their "sum" or the "last".
    reading: Space's options for reading a table: decimal, dayfirst, sheet, header, separator and encoding.
    """

    def __init__(
        self,
        ratings: Any,
        user: Any = None,
        item: Any = None,
        rating: Any = None,
        *,
        time: Any = None,
        by: str = "auto",
        k: int | None = None,
        shrinkage: float = 5,
        center: bool = False,
        metric: Any = "cosine",
        repeats: str = "mean",
        **reading: Any,
    ) -> None:
        check_choice("by", by, ("auto", "user", "item"))
        check_choice("repeats", repeats, REPEATS)
        if not (isinstance(shrinkage, int | float | np.number) and 0 <= float(shrinkage) < math.inf):
            raise InputError(f"shrinkage must be a number, 0 or more, not {shrinkage!r}.")
        if center and rating is None:
            raise InputError("Centring needs ratings: without them every value is its user's mean. Pass rating=.")
        self._metric_name = make_recipe(metric, {}).metric.name
        self._settings = Settings(
            by, None if k is None else whole_number("k", k), float(shrinkage), bool(center), metric
        )
        columns = {"user": user, "item": item, "rating": rating, "time": time}
        self._ratings = read_ratings(ratings, columns, repeats, **reading)
        self._filter = Filter(self._ratings.matrix, self._settings)
        self._ids = {"user": self._ratings.user_ids, "item": self._ratings.item_ids}
        self.by = self._filter.by

    @once
    def _lookups(self) -> dict[str, Lookup]:
        return {side: Lookup(ids) for side, ids in self._ids.items()}

    @property
    def summary(self) -> list[str]:
        ratings, settings = self._ratings, self._settings
        (users, items), pairs = ratings.matrix.shape, ratings.matrix.nnz
        sentences = [
            f"{pairs:,} {'choices' if ratings.values is None else 'ratings'} of {items:,} items by {users:,} users.",
            f"Recommendations follow the {self._filter.k} most similar {self.by}s, by {'centred ' * settings.center}"
            f"{self._metric_name} with a shrinkage of {settings.shrinkage:g}.",
            *ratings.notes,
        ]
        if repeated := len(ratings.users) - pairs:
            is_once = ratings.values is None and ratings.repeats != "sum"
            how = "count once" if is_once else f"give their {ratings.repeats}"
            sentences.append(f"{repeated:,} rows repeat a user and an item; such rows {how}.")
        return sentences

    def recommend(self, users: Any = None, n: int = 10) -> Any:
        """Return n items that each user has not had: user, rank, item, score, because.

        `users` is an id, several, or None for all. Popular items, which score 0, serve new users and fill short lists.
        """
        labels, positions = self._users(users)
        lists = self._filter.recommend(positions, whole_number("n", n))
        rows, ranks = np.nonzero(lists.items >= 0)
        lead = "similar to " if self.by == "item" else "chosen by similar user "
        sentences = pl.concat([pl.Series(["popular"]), lead + as_text(self._ids[self.by])])
        columns = {
            "user": labels.gather(rows),
            "rank": ranks + 1,
            "item": self._ids["item"].gather(lists.items[rows, ranks]),
            "score": lists.scores[rows, ranks],
            "because": sentences.gather(lists.reasons[rows, ranks] + 1),
        }
        return in_library(pl.DataFrame(columns), self._ratings.library)

    def new_users(self, users: Any) -> list[Any]:
        """Return those of some users who are not in the table, and so get popular items."""
        labels, positions = self._users(users)
        return labels.filter(positions < 0).to_list()

    def similar_users(self, users: Any = None, n: int = 10) -> Any:
        """Return up to n most similar others of each user: user, rank, neighbor, similarity."""
        return self._similar("user", users, n)

    def similar_items(self, items: Any = None, n: int = 10) -> Any:
        """Return up to n most similar others of each item: item, rank, neighbor, similarity."""
        return self._similar("item", items, n)

    def evaluate(self, n: int = 10, holdout: int = 5, liked: float | None = None, seed: int = 0) -> Evaluation:
        """Hide some of each user's items, and count how often a list of n has one, against the most popular items.

        The last `holdout` are hidden if there is a time column, else random ones; never more than half. With `liked`,
        only an item with at least that rating is a hit.
        """
        if liked is not None and (self._ratings.values is None or not isinstance(liked, int | float | np.number)):
            raise InputError("liked is the least rating that counts as a hit. Give a number, and pass rating=.")
        counts = whole_number("n", n), whole_number("holdout", holdout)
        return evaluate(self._ratings, self._settings, *counts, liked, whole_number("seed", seed, least=0))

    def _similar(self, side: str, given: Any, n: int) -> Any:
        ids = self._ids[side]
        positions = np.arange(len(ids)) if given is None else self._lookups[side].positions(given)
        similarities, others = self._filter.likeness[side].best(positions, min(whole_number("n", n), len(ids)))
        rows, ranks = np.nonzero(others >= 0)
        columns = {
            side: ids.gather(positions[rows]),
            "rank": ranks + 1,
            "neighbor": ids.gather(others[rows, ranks]),
            "similarity": similarities[rows, ranks],
        }
        return in_library(pl.DataFrame(columns), self._ratings.library)

    def _users(self, given: Any) -> tuple[pl.Series, Positions]:
        """Return the users' ids, and their positions, with -1 for a new user."""
        known = self._ids["user"]
        if given is None:
            return known, np.arange(len(known))
        many = given if isinstance(given, Iterable) and not isinstance(given, str) else [given]
        texts = pl.Series([self._lookups["user"].spelled(each) for each in many], dtype=pl.String)
        positions = texts.replace_strict(as_text(known), np.arange(len(known)), default=-1, return_dtype=pl.Int64)
        _refuse_respellings(texts.filter(positions < 0), as_text(known))
        return as_ids(texts) if known.dtype.is_integer() else texts, positions.to_numpy()


def _refuse_respellings(new: pl.Series, known: pl.Series) -> None:
    """A new user who differs from a known one only in letter case or idle zeros is that user, mistyped."""
    if new.is_empty():
        return
    core = pl.first().str.to_lowercase().str.replace(r"\.0+$", "").str.strip_chars_start("0")
    given, meant = (ids.to_frame(name).with_columns(core=core) for ids, name in ((new, "given"), (known, "meant")))
    for typed, _, written in given.join(meant, on="core", maintain_order="left_right").head(1).iter_rows():
        raise InputError(f"No user has the id {typed!r}. Did you mean {written!r}? Ids match as they are written.")
