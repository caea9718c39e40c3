"""One self-contained page on a table's distance."""

import base64
import io
import math
import os
import warnings
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from howfar.diagnose.auditing import Audit, audit
from howfar.diagnose.comparison import Comparison, compare
from howfar.diagnose.recipes import own_candidate
from howfar.diagnose.result import said_sample
from howfar.display import cell, shown
from howfar.errors import HowfarError
from howfar.models.outlier_scores import outliers
from howfar.models.segmentation import segments
from howfar.models.spaces import as_space
from howfar.reporting.lookup import lookup_data
from howfar.storage.atomic import PathLike, replacing
from howfar.storage.writing import check_output
from howfar.tables.sampling import Sample
from howfar.tables.space import Space

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_MATRIX_ROWS, _SEGMENT_ROWS = 15, 5000
# Outliers take a search from every row, which is kept to about this many terms.
_OUTLIER_TERMS = 1e11


@dataclass(frozen=True)
class Report:
    """Where the page is, and the sentences that it opens with. It serves as a path."""

    path: Path
    verdict: list[str]

    def __fspath__(self) -> str:
        return str(self.path)


def report(data: Any, path: PathLike, *, seed: int = 0, **options: Any) -> Report:
    """Write one HTML page that works offline: the verdict, the evidence, and a box to look up a row's neighbours.

    `data` is a `Space` or anything that makes one, and `options` are `Space`'s. The page holds values from the rows.
    """
    from jinja2 import Environment, PackageLoader, StrictUndefined

    check_output(path, [data] if isinstance(data, str | os.PathLike) else [])
    space = as_space(data, options | {"seed": seed})
    check_output(path, [space.table.name])
    audited, skipped = audit(space, seed=seed), dict[str, str]()

    def attempt(section: str, work: Callable[[], Any]) -> Any:
        """One part that cannot be made, as on a very small table, must not cost the others."""
        try:
            return work()
        except HowfarError as error:
            skipped[section] = str(error)
            return None

    comparison = attempt("comparison", lambda: compare(space, seed=seed))
    verdict = _verdict(audited, comparison)
    pages = Environment(loader=PackageLoader(__package__, "."), autoescape=True, undefined=StrictUndefined)
    pages.filters.update(cell=cell, shown=shown, image=_image, lines=_lines)
    pages.policies["json.dumps_kwargs"] = {"separators": (",", ":")}
    page = pages.get_template("page.html").render(
        name=Path(space.table.name).name,
        space=space,
        recipe=own_candidate(space).name,
        seed=seed,
        verdict=verdict,
        audit=audited,
        comparison=comparison,
        matrix=_matrix(space, seed),
        lookup=lookup_data(space, seed),
        segments=attempt("segments", lambda: _segments(space, seed)),
        outliers=attempt("outliers", lambda: _outliers(space, seed)),
        skipped=skipped,
    )
    with replacing(path) as file:
        file.write(page.encode(errors="backslashreplace"))
    return Report(Path(path), verdict)


def _verdict(audited: Audit, comparison: Comparison | None) -> list[str]:
    sentences = [audited.verdict, *(finding.message for finding in audited.findings if finding.is_severe)]
    return [*sentences, comparison.verdict] if comparison else sentences


def _segments(space: Space, seed: int) -> dict[str, Any]:
    rows = Sample(_SEGMENT_ROWS, seed).positions(len(space))
    found = segments(space.refit(rows), seed=seed)
    notes = said_sample("These are segments of", len(rows), len(space), seed)
    return {"summary": [*found.summary, *notes], "frame": found.profile if found.evidence else None}


def _outliers(space: Space, seed: int) -> dict[str, Any]:
    rows = Sample(math.isqrt(int(_OUTLIER_TERMS / len(space.view.owners))), seed).positions(len(space))
    found = outliers(space.refit(rows))
    notes, count = said_sample("They were looked for in", len(rows), len(space), seed), int(found.flagged.sum())
    return {"summary": [*found.summary, *notes], "frame": found.top(min(count, 10)) if count else None}


def _matrix(space: Space, seed: int) -> dict[str, Any]:
    from howfar.plots.rows import similar_order

    sample = Sample(_MATRIX_ROWS, seed)
    values = np.asarray(space.matrix(ids=sample)[0], np.float64)
    order = similar_order(values)
    values, finite = values[np.ix_(order, order)], np.append(values[np.isfinite(values)], 0)
    nearness = np.nan_to_num((finite.max() - values) / (np.ptp(finite) or 1), neginf=0)
    ids = space.ids[sample.positions(len(space))[order]].tolist()
    return {"ids": ids, "distances": values.tolist(), "nearness": nearness.round(2).tolist()}


def _lines(frame: Any) -> dict[str, Any]:
    """Return any kind of frame as its headings and rows."""
    import narwhals.stable.v2 as nw

    frame = nw.from_native(frame, eager_only=True)
    numeric = [dtype.is_numeric() for dtype in frame.schema.values()]
    rows = [[None if value != value else value for value in row] for row in frame.iter_rows()]
    return {"headings": [name.replace("_", " ") for name in frame.columns], "numeric": numeric, "rows": rows}


def _image(figure: "Figure") -> str:
    """Return a figure as an address. A browser runs nothing in an image, and sets its text in the reader's fonts."""
    import matplotlib

    buffer = io.BytesIO()
    with warnings.catch_warnings(), matplotlib.rc_context({"svg.fonttype": "none", "svg.hashsalt": "howfar"}):
        warnings.filterwarnings("ignore", "Glyph .* missing from|Matplotlib currently does not support")
        figure.savefig(buffer, format="svg", metadata=dict.fromkeys(("Creator", "Date", "Format", "Type")))
    return "data:image/svg+xml;base64," + base64.b64encode(buffer.getvalue()).decode()
