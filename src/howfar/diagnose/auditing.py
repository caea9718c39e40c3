"""Can this distance be trusted on this table?"""

from typing import TYPE_CHECKING, Any

import numpy as np

from howfar.api.calls import pairwise
from howfar.diagnose import column_checks, noise, row_checks, severe
from howfar.diagnose.evidence import Evidence, contrast
from howfar.diagnose.findings import Finding
from howfar.diagnose.result import Result
from howfar.diagnose.samples import in_memory, said_sample
from howfar.errors import InputError, check_choice
from howfar.models.spaces import as_space
from howfar.models.targets import levels_of
from howfar.once import once
from howfar.tables.explanation import mean_parts, shares
from howfar.tables.sampling import Sample

if TYPE_CHECKING:
    from matplotlib.figure import Figure

PICTURES = ("shares", "distances", "contrast", "matrix", "map", "explanation")
_MATRIX_ROWS = 30
_CHECKS = (
    row_checks.concentration,
    row_checks.hubs,
    row_checks.duplicates,
    column_checks.redundant_columns,
    column_checks.structural_gaps,
    noise.noise_columns,
    column_checks.near_zero,
    row_checks.magnitude_ignored,
    row_checks.not_a_metric,
)


def audit(data: Any, *, seed: int = 0, **options: Any) -> "Audit":
    """Look for reasons to doubt a table's distance.

    `data` is a `Space` or anything that makes one, and `options` are `Space`'s, such as target= and metric=.
    """
    space, notes = in_memory(as_space(data, options | {"seed": seed}), seed)
    if len(space) < 2:
        raise InputError("There is only one row, so there are no distances to judge. Give two or more.")
    evidence = Evidence(space, seed)
    has_parts = space.view.metric.takes == "numbers"
    findings = [
        *(severe.dominant_column(space, evidence.parts) if has_parts else ()),
        *severe.ties(space, evidence.nearest),
        *severe.extreme_values(space),
        *(finding for check in _CHECKS for finding in check(evidence)),
    ]
    notes += said_sample("Distances were judged on", len(evidence.rows), len(space), seed)
    return Audit(sorted(findings, key=lambda finding: not finding.is_severe), evidence, notes)


class Audit(Result):
    """`findings` has the severe ones first, and is empty for a healthy table."""

    def __init__(self, findings: list[Finding], evidence: Evidence, notes: list[str]) -> None:
        self.findings, self.space, self.notes, self._evidence = findings, evidence.space, notes, evidence
        self.relative_contrast, self.intrinsic_dimension = evidence.contrast - 1, evidence.dimension

    @property
    def _library(self) -> str:
        return self.space.table.library

    @property
    def verdict(self) -> str:
        count, severe_count = len(self.findings), sum(finding.is_severe for finding in self.findings)
        if not count:
            return "No findings: nothing suggests that this distance misleads."
        counted = f"{count} finding{'s' * (count > 1)}"
        if severe_count:
            return f"{counted}, {severe_count} of them severe: do not trust the neighbours as they are."
        return f"{counted}, none severe: the distance is usable, with cautions."

    @property
    def summary(self) -> list[str]:
        return [self.verdict, *map(str, self.findings), *self.notes]

    def to_frame(self) -> Any:
        """Return a line for each finding: code, severe, columns, message, fix."""
        import narwhals.stable.v2 as nw

        lines = {
            "code": [finding.code for finding in self.findings],
            "severe": [finding.is_severe for finding in self.findings],
            "columns": [", ".join(finding.columns) for finding in self.findings],
            "message": [finding.message for finding in self.findings],
            "fix": [finding.fix for finding in self.findings],
        }
        schema = {name: nw.Boolean() if name == "severe" else nw.String() for name in lines}
        return nw.from_dict(lines, schema, backend=self._library).to_native()  # type: ignore[arg-type]

    def plot(self, kind: str = "shares", *pair: Any) -> "Figure":
        """Draw the columns' "shares", the spread of "distances", "contrast" against dimension, an ordered "matrix",
        a "map" of the rows, or the "explanation" of the distance between the two ids that follow.
        """
        from howfar.plots import columns, rows

        check_choice("kind", kind, PICTURES)
        space, evidence = self.space, self._evidence
        if len(pair) != 2 * (kind == "explanation"):
            raise InputError("Two ids go with the explanation, as in plot('explanation', 'a', 'b'), and with no other.")
        if kind == "explanation":
            return columns.explanation_parts(space.explain(*pair))
        if kind == "shares":
            names = [", ".join(vote) for vote in space.view.votes]
            return columns.column_shares(names, shares(mean_parts(evidence.parts)))
        if kind == "distances":
            return rows.distance_spread(evidence.others.ravel(), evidence.nearest[:, 0])
        if kind == "matrix":
            sample = Sample(_MATRIX_ROWS, evidence.seed)
            ids = space.ids[sample.positions(len(space))].tolist()
            title = f"Distances among {'a sample of ' * (len(ids) < len(space))}{len(ids)} rows"
            return rows.heat_map(space.matrix(ids=sample)[0], ids, title)
        return self._plot_contrast() if kind == "contrast" else self._plot_map()

    def _plot_contrast(self) -> "Figure":
        from howfar.plots.metrics import contrast_by_dimension

        width, count = len(self.space.view.votes), len(self._evidence.rows)
        dimensions = np.unique(np.geomspace(2, max(300, min(2 * width, 3000)), 12).astype(int))
        random = np.random.default_rng(self._evidence.seed).normal(size=(count + 100, dimensions[-1]))
        curves = {
            name: [contrast(pairwise(random[:100, :each], random[100:, :each], name)) for each in dimensions]
            for name in ("manhattan", "euclidean")
        }
        return contrast_by_dimension(dimensions, curves, (width, self._evidence.contrast), row_checks.LEAST_CONTRAST)

    @once
    def _flat(self) -> tuple[Any, float]:
        from howfar.plots.rows import flatten

        return flatten(self._evidence.matrix)

    def _plot_map(self) -> "Figure":
        from howfar.plots.rows import row_map

        (points, faithfulness), rows, target = self._flat, self._evidence.rows, self.space.table.target
        note = f"A sample of {len(rows):,} rows. " * (len(rows) < len(self.space))
        note += f"Map distances correlate {faithfulness:.2f} with true ones."
        if target is None:
            return row_map(points, note=note)
        target = target.take(rows)
        if target.kind in ("number", "date"):
            return row_map(points, target.values, name=target.name, note=note)
        codes, levels = levels_of(target)
        groups = ["(empty)" if level is None else level for level in levels]
        return row_map(points, codes * 1.0, groups, target.name, note)
