"""The page's matrix, segments and outliers, each on as many rows as a page can afford."""

import math
from typing import TYPE_CHECKING, Any, NamedTuple

import narwhals.stable.v2 as nw
import numpy as np

from howfar.diagnose.samples import at_most, said_sample
from howfar.models.outlier_scores import outliers
from howfar.models.segmentation import segments
from howfar.plots.rows import similar_order
from howfar.tables.sampling import Sample
from howfar.tables.space import Space

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_MATRIX_ROWS, _SHOWN_OUTLIERS = 15, 10
_SEGMENT_CELLS, _FEWEST_SEGMENTED, _MOST_SEGMENTED = 4_000_000, 1000, 100_000
# Strings and labels are segmented by medoids, whose time grows with the square of the rows.
_MOST_FOR_MEDOIDS = 5000
# Outliers take a search from every row, which is kept to about this many terms.
_OUTLIER_TERMS = 1e11


class Section(NamedTuple):
    """`verdict` is its sentence at the top of the page."""

    verdict: str
    summary: list[str]
    frame: Any = None
    figure: "Figure | None" = None


def segments_section(space: Space, seed: int) -> Section:
    most = _MOST_FOR_MEDOIDS
    if space.view.metric.takes == "numbers":
        most = min(max(_SEGMENT_CELLS // len(space.view.vector_owners), _FEWEST_SEGMENTED), _MOST_SEGMENTED)
    found = segments(at_most(space, most, seed), seed=seed)
    summary = [*found.summary, *said_sample("These are segments of", most, len(space), seed)]
    if not found.evidence:
        return Section("There is no evidence of segments.", summary)
    return Section(f"There is evidence of {found.k} segments.", summary, found.profile, found.plot("map"))


def outliers_section(space: Space, seed: int) -> Section:
    most = math.isqrt(int(_OUTLIER_TERMS / len(space.view.owners)))
    found = outliers(at_most(space, most, seed))
    summary = [*found.summary, *said_sample("They were looked for in", most, len(space), seed)]
    where = f" in a sample of {most:,}" * (most < len(space))
    if not (count := int(found.flagged.sum())):
        return Section(f"No row{where} stands out from the rest.", summary)
    strangest = nw.from_native(found.top(min(count, _SHOWN_OUTLIERS))).select("id", "score", "kind", "why")
    counted = f"1 row{where} stands" if count == 1 else f"{count:,} rows{where} stand"
    return Section(f"{counted} out from the rest.", summary, strangest.to_native())


def matrix_section(space: Space, seed: int) -> dict[str, Any]:
    sample = Sample(_MATRIX_ROWS, seed)
    values = np.asarray(space.matrix(ids=sample)[0], np.float64)
    order = similar_order(values)
    values, finite = values[np.ix_(order, order)], np.append(values[np.isfinite(values)], 0)
    nearness = np.nan_to_num((finite.max() - values) / (np.ptp(finite) or 1), neginf=0)
    ids = space.ids[sample.positions(len(space))[order]].tolist()
    return {"ids": ids, "distances": values.tolist(), "nearness": nearness.round(2).tolist()}
