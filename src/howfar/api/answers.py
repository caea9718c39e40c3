"""From a tile source to a labelled result: what the plain calls and Index share."""

from typing import Any

from numpy.typing import NDArray

from howfar.api import checks
from howfar.engine import matrix, nearest
from howfar.engine import radius as by_radius
from howfar.engine.matrix import Conversion
from howfar.engine.source import TileSource
from howfar.results import Labels, Matches, Neighbors, labelled_matrix, labelled_vector


def pairwise(source: TileSource, out: NDArray[Any] | None, convert: Conversion = None) -> Any:
    if out is not None:
        checks.check_out(out, source.shape, source.dtype, source.given)
    library = None if out is not None else source.queries.library or source.references.library
    values = matrix.matrix(source, out, copies=1 if library in (None, "pandas") else 2)
    if convert is not None:
        convert(values)
    return values if library is None else labelled_matrix(values, Labels.of(source.queries, source.references))


def paired(source: TileSource) -> Any:
    checks.check_paired(source.shape)
    return labelled_vector(matrix.diagonal(source), Labels.of(source.queries, source.references))


def neighbors(source: TileSource, k: int) -> Neighbors:
    leave_out_own = source.queries is source.references
    found = nearest.nearest(source, checks.checked_k(k, source.shape, leave_out_own), leave_out_own)
    return Neighbors(*found, Labels.of(source.queries, source.references))


def within(source: TileSource, radius: float) -> Matches:
    leave_out_own = source.queries is source.references
    found = by_radius.within(source, checks.checked_radius(radius, source.recipe), leave_out_own)
    return Matches(*found, Labels.of(source.queries, source.references))
