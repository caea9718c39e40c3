"""The Hausdorff distance between two large sets of points, by searching each for the other's nearest."""

from howfar import config
from howfar.engine.choose import open_source
from howfar.engine.nearest import nearest
from howfar.engine.recipe import make_recipe
from howfar.engine.rows import Rows
from howfar.engine.source import Floats
from howfar.formula.program import BLOCK

# Up to here a gap has the bits that codegen/series.py gives it. Wider points are summed in blocks.
MOST_CHANNELS = BLOCK
_START_SECONDS, _COORDINATE_SECONDS = 2e-3, 1e-7


def seconds(coordinates: float) -> float:
    return _START_SECONDS + coordinates * _COORDINATE_SECONDS


def hausdorff(x: Floats, y: Floats) -> float:
    euclidean, sets = make_recipe("euclidean", {}), (Rows(x, "x"), Rows(y, "y"))
    with config.settings(progress=False):
        sources = (open_source(euclidean, one, other) for one, other in (sets, sets[::-1]))
        return max(float(nearest(source, 1, leave_out_own=False)[0].max()) for source in sources)
