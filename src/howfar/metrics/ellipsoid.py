"""Distances over the Earth as it is, a little flattened, which pyproj computes."""

from functools import cache
from typing import Any

import numpy as np

from howfar.metrics.domains import PLACES
from howfar.metrics.registry import NONNEGATIVE, PSEUDOMETRIC, register_metric


@cache
def _wgs84() -> Any:
    from pyproj import Geod

    return Geod(ellps="WGS84")


@register_metric(
    family="Geospatial",
    takes="places",
    satisfies=PSEUDOMETRIC,
    range=NONNEGATIVE,
    domain=PLACES,
    wants_raw_columns=True,
    no_skip="a place needs both its latitude and its longitude",
    definition="the shortest way in km between (latitude, longitude) in degrees, over the WGS84 ellipsoid",
    use_when="Rows are places, and the half a per cent that haversine can be off by matters.",
    fails_when="It is far slower than haversine. Swapped columns go unnoticed while every longitude is within 90 "
    "degrees.",
)
def geodesic(x: Any, y: Any) -> Any:
    """`x` and `y` are arrays of places that broadcast against each other."""
    x, y = np.broadcast_arrays(x, y)
    # Lists, because pyproj takes an array of one number for a number, which NumPy warns of.
    parts = [side[..., column].ravel() for side in (x, y) for column in (1, 0)]
    metres = _wgs84().inv(*(part.tolist() if len(part) == 1 else part for part in parts))[2]
    return np.reshape(metres, x.shape[:-1]) / 1000
