"""Groups of like rows, and whether there are any."""

from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np
import polars as pl

from howfar.display import Displayed
from howfar.errors import InputError, check_choice
from howfar.metrics.parameters import positive
from howfar.models import grouping, segment_profiles, segment_trials
from howfar.models.algorithms.subsets import some_rows
from howfar.models.checks import enough_rows, whole_number
from howfar.models.compared import compared_columns, distinct_rows
from howfar.models.frames import in_library, unused_name
from howfar.models.linkage import LINKAGES
from howfar.models.segment_plan import Plan, Reader, silhouette
from howfar.models.spaces import as_space
from howfar.once import once
from howfar.tables.column import Floats, Positions
from howfar.tables.space import Space

if TYPE_CHECKING:
    from matplotlib.figure import Figure

METHODS = ("kmeans", "kmedoids", "agglomerative", "dbscan", "gmm")
_MOST_TO_TRY, _USUAL_MIN_ROWS, _MOST_SHOWN = 10, 10, 12
_ROWS_FOR_A_SILHOUETTE, _ROWS_IN_A_MAP = 10_000, 1000


def segments(
    data: Any,
    k: int | str = "auto",
    method: str = "kmeans",
    *,
    linkage: str | None = None,
    radius: float | None = None,
    min_rows: int | None = None,
    seed: int = 0,
    **options: Any,
) -> "Segments":
    """Cut the rows into segments, describe each, and say whether they are more than structureless data would give.

    data: a Space, or anything that makes one with `options`.
    k: how many. "auto" tries 2 to 10.
    method: "kmeans", "kmedoids", "agglomerative", "dbscan" or "gmm".
    linkage: for agglomerative, "ward" (the default), "average", "complete" or "single". It may be given as the method.
    radius, min_rows: for dbscan, a row with min_rows within the radius is at a segment's core. Both are suggested.
    """
    check_choice("method", method, METHODS + LINKAGES)
    check_choice("linkage", linkage, (*LINKAGES, None))
    if method in LINKAGES and linkage is None:
        method, linkage = "agglomerative", method
    owned = (("linkage", linkage, "agglomerative"), ("radius", radius, "dbscan"), ("min_rows", min_rows, "dbscan"))
    for name, value, owner in owned:
        if value is not None and method != owner:
            raise InputError(f"Only {owner} takes {name}. Pass method={owner!r}, or leave it out.")
    count = None if isinstance(k, str) and k == "auto" else whole_number("k, if not 'auto',", k)
    if count and method == "dbscan":
        raise InputError("dbscan finds the number of segments itself. Leave k out, and steer it with radius=.")
    radius = None if radius is None else positive("radius", radius)
    seed = whole_number("seed", seed, least=0)
    space = as_space(data, options | {"seed": seed})
    enough_rows(len(space), max(count or 0, 3), f"Finding {count} segments" if count else "Finding segments")
    usual = min(max(len(space) // 20, 3), _USUAL_MIN_ROWS)
    min_rows = usual if min_rows is None else whole_number("min_rows", min_rows, least=2)
    return Segments(space, Plan.for_space(space, method, linkage, seed, min_rows), count, radius)


class Segments(Displayed):
    """`labels` and `ids` are in row order. Segment 0 is the largest, and -1 marks a row that dbscan puts in none.

    `evidence` says whether the segments are clearer than those that the method finds in structureless data.
    """

    def __init__(self, space: Space, plan: Plan, k: int | None, radius: float | None) -> None:
        self.space, self.ids, self.method, self.note, self._plan = space, space.ids, plan.method, plan.note, plan
        self._trial_rows = max(segment_trials.affordable_rows(space), 5 * (k or 0))
        self.radius: float | None = None
        self._settings: segment_trials.Settings
        points = self._reader.points
        split = plan.splitter(space, points, starts=10)

        if plan.method == "dbscan":
            radii = grouping.core_radii(points, plan.min_rows)
            self.radius = grouping.suggested_radius(radii) if radius is None else radius
            self._settings = partial(segment_trials.radius_for, float(np.mean(radii <= self.radius)), plan.min_rows)
        else:
            counts = [k] if k else range(2, min(max(len(space) // 5, 2), _MOST_TO_TRY) + 1)
            distinct = distinct_rows(space, max(counts))
            self._counts = sorted({min(count, distinct) for count in counts})  # or equal rows would be parted
            self._settings = partial(segment_trials.counts_for, self._counts)
        self._chosen = self._trials.best() if k is None and plan.method != "dbscan" else 0
        self._found = split(self._counts[self._chosen] if self.radius is None else self.radius)

        # The last entry serves the label -1.
        sizes = np.bincount(self._found.labels[self._found.labels >= 0], minlength=k or _MOST_TO_TRY)
        self._numbers = np.append(np.argsort(np.argsort(-sizes, kind="stable")), -1)
        self.labels: Positions = self._numbers[self._found.labels]
        self.k, self._asked = int(np.count_nonzero(sizes)), k

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "_reader"}  # kernels belong to one process

    @once
    def _reader(self) -> Reader:
        return Reader(self.space, self._plan)

    @once
    def _trials(self) -> segment_trials.Evidence:
        return segment_trials.gather_evidence(self.space, self._plan, self._settings, self._trial_rows)

    @property
    def evidence(self) -> bool:
        return self.k > 1 and bool(self._trials.holds[self._chosen])

    @once
    def silhouette(self) -> float:
        """The mean silhouette under the distance that the method used, on at most 10,000 rows."""
        rows = some_rows(len(self.labels), _ROWS_FOR_A_SILHOUETTE, np.random.default_rng(0))
        return silhouette(self._reader.points.take(rows), self.labels[rows])

    @once
    def _stability(self) -> tuple[float, Floats]:
        settings = partial(segment_trials.counts_for, [self.k]) if self.radius is None else self._settings
        points = self._reader.points
        return segment_trials.stability(self.space, self._plan, points, self.labels, settings, self._trial_rows)

    @property
    def stability(self) -> float:
        """How well segments made afresh on parts of the rows agree with these: an adjusted Rand index, 1 at best."""
        return self._stability[0]

    @once
    def _profile(self) -> pl.DataFrame:
        members = segment_profiles.members_of(self.labels, self.k)
        if (medoids := self._found.medoids) is not None and len(medoids) == self.k:
            typical = medoids[np.argsort(self._numbers[: self.k])].tolist()
        else:
            typical = [segment_profiles.typical_member(self._reader.points, rows) for rows in members]
        sizes = np.array([len(rows) for rows in members], np.int64)
        columns = {
            "segment": np.arange(self.k),
            "size": sizes,
            "share": sizes / len(self.labels),
            "typical": self.space.table.ids.gather(np.array(typical, np.int64)),
            "stability": self._stability[1],
            "sets_apart": pl.Series(segment_profiles.what_sets_apart(self.space, members), dtype=pl.String),
        }
        return pl.DataFrame(columns, nan_to_null=True)

    @property
    def profile(self) -> Any:
        """A frame of each segment's size, share, typical member's id, stability (0 to 1), and what sets it apart."""
        return in_library(self._profile, self.space.table.library)

    @property
    def centers(self) -> Any:
        """A frame of each segment's median, or commonest level, in every compared column."""
        members, compared = segment_profiles.members_of(self.labels, self.k), compared_columns(self.space)
        columns = {
            each.name: pl.Series(segment_profiles.usual_values(each, members), strict=False) for each in compared
        }
        frame = pl.DataFrame({unused_name("segment", columns): np.arange(self.k), **columns})
        return in_library(frame, self.space.table.library)

    def to_frame(self) -> Any:
        """Return each row's id and segment."""
        return in_library(pl.DataFrame({"id": self.space.table.ids, "segment": self.labels}), self.space.table.library)

    def assign(self, rows: Any) -> Positions:
        """Return the segment of each new row."""
        new = self._reader.of(rows)
        return self._numbers[self._found.assign(self._reader.points, new)] if len(new) else np.empty(0, np.int64)

    @property
    def summary(self) -> list[str]:
        trials, at, count = self._trials, self._chosen, f"{self.k} segment{'s' * (self.k != 1)}"
        sentences = [
            f"There is evidence of {count} among the {len(self.labels):,} rows."
            if self.evidence
            else f"There is no evidence of segments: the {count} found may be only a way to cut up one cloud of rows.",
            f"The {self._plan.measure_name} is {trials.real[at]:.2f}, against {trials.copies[:, at].mean():.2f} in "
            f"structureless copies of the table. Stability is {self.stability:.2f} of 1.",
            self.note,
        ]
        if self.radius is not None:
            sentences.append(
                f"The radius is {self.radius:.4g}, with {self._plan.min_rows} rows in it for a core, and "
                f"{np.sum(self.labels < 0):,} rows are in no segment (-1)."
            )
        if self._asked and self.k < self._asked:
            sentences.append(f"The rows are too alike to make {self._asked} segments.")
        return sentences

    def plot(self, kind: str | None = None) -> "Figure":
        """Draw the "map" of rows, the "evidence", or the "dendrogram", which is the default where there is one."""
        from howfar.engine.matrix import matrix
        from howfar.plots import dendrogram, rows, scores

        merges = self._found.merges
        check_choice("kind", kind, (None, "map", "evidence", *(["dendrogram"] if merges is not None else [])))
        if kind == "evidence":
            counts = np.array(self._counts if self.radius is None else [self.k])
            return scores.against_no_structure(counts, self._trials.real, self._trials.copies, self._plan.measure_name)
        if kind != "map" and merges is not None:
            return dendrogram.dendrogram(merges, self.labels, self.ids.tolist())
        some = some_rows(len(self.labels), _ROWS_IN_A_MAP, np.random.default_rng(0))
        points, _ = rows.flatten(matrix(self._reader.points.take(some).source))
        groups = [f"segment {number}" for number in range(max(self.k, 1))]
        return rows.row_map(points, np.where(self.labels[some] < 0, np.nan, self.labels[some]), groups, "segment")

    def _table(self) -> dict[str, list[Any]]:
        return self._profile.head(_MOST_SHOWN).drop("share").to_dict(as_series=False)
