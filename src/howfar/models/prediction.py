"""A class or a number for each new row, from the training rows that are nearest to it."""

from typing import TYPE_CHECKING, Any

import numpy as np
import polars as pl

from howfar.display import Displayed
from howfar.errors import InputError, check_choice
from howfar.models import voting
from howfar.models.checks import enough_rows, whole_number
from howfar.models.frames import in_library
from howfar.models.spaces import as_space
from howfar.models.targets import could_be_classes, read_target
from howfar.models.validation import FOLDS, Validation
from howfar.tables.ids import as_text
from howfar.tables.space import Space

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_K_TO_TRY = (1, 3, 5, 10, 15, 25, 50)
_NEIGHBORS_NAMED, _MOST_PROBABILITIES, _MOST_SHOWN = 5, 100, 10


def predict(
    data: Any, new: Any = None, target: Any = None, *, k: int | str = "auto", vote: str = "auto", **options: Any
) -> "Predictions":
    """Predict a column for new rows, and say how well that works on the training rows.

    data: a Space, or anything that makes one with `options`: the training rows.
    new: the rows to predict. Without them, the training rows whose target is missing.
    target: the column to predict, unless the Space has one.
    k: how many neighbours vote. "auto" chooses by cross-validation.
    vote: "uniform", "distance" (each neighbour counts as 1 / its distance) or "auto".
    """
    check_choice("vote", vote, ("auto", *voting.VOTES))
    count = None if isinstance(k, str) and k == "auto" else whole_number("k, if not 'auto',", k)
    space = as_space(data, options | {"target": target})
    possible = voting.VOTES if space.view.metric.range[0] >= 0 else ("uniform",)
    return Predictions(space, new, count, possible if vote == "auto" else (vote,))


class Predictions(Displayed):
    """`predicted` and `ids` are in the new rows' order, and `probabilities` has a column for each of `classes`.

    `neighbors` are the training rows that voted, `weights` their shares of the vote, and `score` the cross-validated
    balanced accuracy or R2. `space` has the training rows that have a target.
    """

    def __init__(self, space: Space, new: Any, k: int | None, votes: tuple[str, ...]) -> None:
        self._target = target = read_target(space.table)
        enough_rows(len(target.rows), max(k or 0, 4), f"Predicting from {k} neighbours" if k else "Predicting")
        self._unknown = len(space) - len(target.rows)
        self.space = space.refit(target.rows) if self._unknown else space
        if new is None and not self._unknown:
            raise InputError(f"Every row has a {target.name!r}, so there is nothing to predict. Give new rows.")
        rows = (
            space.table.take(np.setdiff1d(np.arange(len(space)), target.rows)) if new is None else self.space.read(new)
        )
        self._ids, self._library = rows.ids, rows.library if hasattr(new, "columns") else space.table.library

        counts = [k] if k else [each for each in _K_TO_TRY if each <= max(len(self.space) // 2, 1)]
        self._validation = Validation(self.space, target, [(each, vote) for each in counts for vote in votes])
        (self.k, self.vote), self.score = self._validation.best, self._validation.score
        self.neighbors = self.space.neighbors(rows, k=self.k)
        distances, indices = self.neighbors
        self.weights = voting.vote_weights(distances, self.vote)
        self._classes = _as_given(target.classes)
        self.ids, self.classes = rows.ids.to_numpy(), self._classes.to_list()
        self._theirs = target.values[indices]
        self._values = voting.predictions(target.values, indices, distances, len(self.classes), self.vote)
        self.predicted = self._in_units(self._values).to_numpy()

    @property
    def probabilities(self) -> Any:
        """New rows x classes, or None where the target is a number."""
        return voting.class_probabilities(self._theirs, self.weights, len(self.classes)) if self.classes else None

    def _in_units(self, values: Any) -> pl.Series:
        if self.classes:
            return self._classes.gather(values)
        is_date = self.space.table.columns[self._target.name].kind == "date"
        return (
            pl.Series(np.round(values * 1e3).astype(np.int64)).cast(pl.Datetime("ms")) if is_date else pl.Series(values)
        )

    def _frame(self, rows: slice) -> pl.DataFrame:
        values, theirs, weights = self._values[rows], self._theirs[rows], self.weights[rows]
        columns: dict[str, Any] = {"id": self._ids[rows], "prediction": self._in_units(values)}
        if self.classes:
            columns["probability"] = (weights * (theirs == values[:, None])).sum(axis=1)
            if len(self.classes) <= _MOST_PROBABILITIES:
                shares = voting.class_probabilities(theirs, weights, len(self.classes))
                columns |= {f"p({name})": share for name, share in zip(self.classes, shares.T, strict=True)}
        else:
            voted = weights > 0
            columns["low"] = self._in_units(np.where(voted, theirs, np.inf).min(axis=1))
            columns["high"] = self._in_units(np.where(voted, theirs, -np.inf).max(axis=1))
        ids = as_text(self.space.table.ids)
        nearest = pl.DataFrame(
            {str(at): ids.gather(each) for at, each in enumerate(self.neighbors.indices[rows, :_NEIGHBORS_NAMED].T)}
        )
        columns["neighbors"] = nearest.select(pl.concat_str(pl.all(), separator=", ")).to_series()
        return pl.DataFrame(columns)

    def to_frame(self) -> Any:
        """Return each new row's id, its prediction, how sure that is, and the ids of its nearest neighbours."""
        return in_library(self._frame(slice(None)), self._library)

    def explain(self) -> Any:
        """Return every vote: id, rank, neighbor, distance, weight, and the neighbour's value of the target."""
        rows, ranks = np.indices(self.weights.shape).reshape(2, -1)
        columns = {
            "id": self._ids.gather(rows),
            "rank": ranks + 1,
            "neighbor": self.space.table.ids.gather(self.neighbors.indices.ravel()),
            "distance": self.neighbors.distances.ravel(),
            "weight": self.weights.ravel(),
            "value": self._in_units(self._theirs.ravel()),
        }
        return in_library(pl.DataFrame(columns), self._library)

    @property
    def summary(self) -> list[str]:
        score, checked, name = self.score, self._validation, self._target.name
        what = f"one of {len(self.classes):,} classes" if self.classes else "a number"
        weighted = ", weighted by 1 / distance" * (self.vote == "distance")
        accuracy = f"; plain accuracy {np.mean(checked.truth == checked.predicted):.3f}" if self.classes else ""
        sentences = [
            f"Predicted {name!r}, as {what}, for {len(self.ids):,} rows, from the {self.k} nearest of "
            f"{len(self.space):,}{weighted}.",
            f"In {FOLDS}-fold cross-validation: {score}{accuracy}.",
        ]
        if not score.value - score.baseline > 2 * score.error:
            sentences.append("That is not clearly better than no skill, so do not rely on these predictions.")
        if not self.classes and could_be_classes(self._target.values):
            sentences.append(f"If its few whole numbers stand for classes, pass kinds={ {name: 'category'} }.")
        if self._unknown:
            sentences.append(f"{self._unknown:,} training rows have no {name!r}, and were not learned from.")
        return sentences

    def plot(self) -> "Figure":
        """Draw the cross-validated predictions against the truth."""
        from howfar.plots import scores

        truth, predicted = self._validation.truth, self._validation.predicted
        if self.classes:
            return scores.confusion(truth, predicted, self.classes, self._target.name)
        return scores.predicted_against_true(truth, predicted, self._target.name)

    def _table(self) -> dict[str, list[Any]]:
        return self._frame(slice(_MOST_SHOWN)).drop(pl.selectors.starts_with("p(")).to_dict(as_series=False)


def _as_given(classes: list[Any]) -> pl.Series:
    """Classes are kept as text. They are booleans again, or numbers if that changes how none of them is written."""
    texts = pl.Series([str(each) for each in classes], dtype=pl.String)
    if set(texts.str.to_lowercase()) == {"true", "false"}:
        return texts.str.to_lowercase() == "true"
    numbers = (texts.cast(kind, strict=False) for kind in (pl.Int64, pl.Float64))
    return next((each for each in numbers if each.cast(pl.String).equals(texts)), texts)
