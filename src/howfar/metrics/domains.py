"""The values that some families accept. Anything else is an error that names the cell."""

import re

import numpy as np

from howfar.metrics.registry import Domain

AMOUNTS = Domain(
    lambda rows: ~(rows < 0),
    "There is a negative value ({value}) in {cell}, and {metric} compares amounts, such as counts or probabilities. "
    "Correct it, or use a metric for signed values, such as manhattan or cosine.",
)


def _is_longitude_first(first: str, second: str) -> bool:
    one, other = ({word.casefold() for word in re.findall("[A-Z]?[a-z]+|[A-Z]+", name)} for name in (first, second))
    return bool(one & {"lon", "lng", "long", "longitude"} and other & {"lat", "latitude"})


_NORTH_POLE = np.array([90, np.inf])
PLACES = Domain(
    lambda rows: ~((rows > _NORTH_POLE) | (rows < -_NORTH_POLE)),
    "The latitude {value} in {cell} is outside -90 to 90. The columns may be swapped: {metric} takes latitude, then "
    "longitude, in degrees.",
    columns=("latitude", "longitude"),
    is_swapped=_is_longitude_first,
)
