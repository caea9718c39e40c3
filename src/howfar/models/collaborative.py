"""Collaborative filtering on a matrix of users by items, by position. `Recommender` adds the ids."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from scipy.sparse import csr_array

from howfar.api.conversions import own_similarities
from howfar.api.index import Index
from howfar.engine.collectors import Best
from howfar.engine.recipe import make_recipe
from howfar.models.products import as_matrix, best_products, largest_terms, unpacked
from howfar.once import once
from howfar.tables.column import Floats, Positions

_CELLS_IN_A_BLOCK = 1 << 22
# A user gets the neighbours of every item that they have, so each item needs fewer.
_USUAL_K = {"user": 30, "item": 20}


@dataclass(frozen=True)
class Settings:
    by: str
    k: int | None
    shrinkage: float
    center: bool
    metric: Any


class Lists(NamedTuple):
    """Users x n. An item of -1 pads a short list. A reason is the item or user that adds most, or -1 for none."""

    items: Positions
    scores: Floats
    reasons: Positions


class Likeness:
    """The similarities among a matrix's rows, each multiplied by shared / (shared + shrinkage)."""

    def __init__(self, rows: csr_array, turned: csr_array, settings: Settings) -> None:
        self._rows, self._turned, self._settings = rows, turned, settings
        self._recipe = make_recipe(settings.metric, {})

    def best(self, positions: Positions | None, n: int) -> tuple[Floats, Positions]:
        """Return the n most similar others of some rows, or of all. Rows that share nothing are never similar."""
        count = self._rows.shape[0]
        own = np.arange(count) if positions is None else positions
        if self._settings.metric != "cosine":
            return self._by_any_metric(own, n)
        rows, turned = self._units
        selves = as_matrix(np.ones((len(own), 1)), own[:, None], count)
        found, others = best_products(
            rows if positions is None else rows[own], turned, selves, n, self._settings.shrinkage
        )
        return np.minimum(found, 1), others

    @once
    def _units(self) -> tuple[csr_array, csr_array]:
        """Cosines are products of unit rows, so only the pairs that share something need be visited."""
        rows, turned = self._rows, self._turned
        size = max(rows.data.max(), -rows.data.min()) or 1
        lengths = size * np.sqrt(with_values(rows, (rows.data / size) ** 2).sum(axis=1))
        lengths[lengths == 0] = 1
        units = rows.data / np.repeat(lengths, np.diff(rows.indptr))
        return with_values(rows, units), with_values(turned, turned.data / lengths[turned.indices])

    def _by_any_metric(self, own: Positions, n: int) -> tuple[Floats, Positions]:
        count, index = self._rows.shape[0], Index(self._rows, self._settings.metric, undefined="nan")
        has, turned = (with_values(each, np.ones(each.nnz)) for each in (self._rows, self._turned))
        lists = [(np.empty((0, n)), np.empty((0, n), np.int64))]
        for start in range(0, len(own), step := max(_CELLS_IN_A_BLOCK // count, 1)):
            block = own[start : start + step]
            shared = (has[block] @ turned).toarray()
            shared[np.arange(len(block)), block] = 0
            alike = np.nan_to_num(own_similarities(index.pairwise(self._rows[block]), self._recipe.metric))
            best = Best(range(len(block)), False, n, max(count, n))
            best.offer(-alike * shared / np.maximum(shared + self._settings.shrinkage, 1), 0)
            lists.append(unpacked(best))
        return np.vstack([found for found, _ in lists]), np.vstack([others for _, others in lists])


def with_values(matrix: csr_array, values: Floats) -> csr_array:
    return csr_array((values, matrix.indices, matrix.indptr), matrix.shape)


class Filter:
    """`ratings` stores every pair that was seen. NaN is a pair without a rating, which counts for nothing."""

    def __init__(self, ratings: csr_array, settings: Settings) -> None:
        self._settings, is_rated = settings, ~np.isnan(ratings.data)
        values = ratings.data if is_rated.all() else np.where(is_rated, ratings.data, 0)
        per_user, self.popularity = np.diff(ratings.indptr), np.bincount(ratings.indices, minlength=ratings.shape[1])
        if settings.center:
            sums, counts = (with_values(ratings, each).sum(axis=1) for each in (values, is_rated * 1.0))
            centred = values - np.repeat(sums / np.maximum(counts, 1), per_user)
            # A user who gives everything the same rating must be left with zeros, and not with rounding.
            values = np.where(is_rated & (np.abs(centred) > 1e-12 * np.abs(values)), centred, 0)
        self.ratings = with_values(ratings, values)
        self.by = settings.by
        if self.by == "auto":
            # Comparing users costs a term for each two who share an item, and comparing items likewise.
            self.by = "user" if np.sum(self.popularity**2.0) <= np.sum(per_user**2.0) else "item"
        self.k = settings.k or _USUAL_K[self.by]

    @once
    def likeness(self) -> dict[str, Likeness]:
        by_user, by_item = self.ratings, self.ratings.T.tocsr()
        return {"user": Likeness(by_user, by_item, self._settings), "item": Likeness(by_item, by_user, self._settings)}

    def _neighbours(self, side: str, positions: Positions | None) -> csr_array:
        count = self.ratings.shape[side == "item"]
        return as_matrix(*self.likeness[side].best(positions, min(self.k, count)), count)

    @once
    def _item_neighbours(self) -> csr_array:
        return self._neighbours("item", None)

    def recommend(self, users: Positions, n: int) -> Lists:
        """Rank unseen items by the sum of similarity x rating, then by popularity. The user -1 is a new one."""
        is_known, n = users >= 0, min(n, self.ratings.shape[1])
        seen = self.ratings[users[is_known]]
        if self.by == "item":
            left, right = seen, self._item_neighbours
        else:
            left, right = self._neighbours("user", users[is_known]), self.ratings
        lists = Lists(np.full((len(users), n), -1), np.zeros((len(users), n)), np.full((len(users), n), -1))
        lists.scores[is_known], lists.items[is_known] = best_products(left, right, seen, n)
        lists.reasons[is_known] = largest_terms(left, right, lists.items[is_known])
        short = np.flatnonzero(lists.items[:, -1] < 0)
        lists.items[short] = self.filled(users[short], lists.items[short])
        return lists

    def filled(self, users: Positions, items: Positions) -> Positions:
        """Return lists with their empty places given to the most popular items that are neither seen nor listed."""
        (count, n), width = items.shape, self.ratings.shape[1]
        seen = self.ratings[np.maximum(users, 0)]
        barred = with_values(seen, np.repeat(users >= 0, np.diff(seen.indptr)).astype(float))
        barred = barred + as_matrix(np.ones(items.shape), items, width)
        popular = np.argsort(-self.popularity, kind="stable")[None, : n + np.diff(barred.indptr).max(initial=0)]
        everyone = csr_array(np.ones((count, 1)))
        fills = best_products(everyone, as_matrix(self.popularity[popular].astype(float), popular, width), barred, n)[1]
        places = np.arange(n) - (items >= 0).sum(axis=1, keepdims=True)
        return np.where(items >= 0, items, np.take_along_axis(fills, np.maximum(places, 0), axis=1))
