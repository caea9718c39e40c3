"""Distances over the Earth, taken as a sphere."""

import math
from typing import Any

import numpy as np

from howfar.formula.accuracy import epsilons, gap_around, keyed
from howfar.metrics.domains import PLACES
from howfar.metrics.parameters import finite_positive
from howfar.metrics.registry import NONNEGATIVE, PSEUDOMETRIC, register_metric

EARTH_RADIUS_KM = 6371.0088
# Sines are multiplied by this before they are squared, so that the smallest do not underflow.
_MAGNIFIED = 2.0**510


def _parallel_radius(latitude: Any) -> Any:
    """Return the cosine of a latitude: accurate near the poles, and exactly 0 at them."""
    return np.sin(np.radians(90 - abs(latitude)))


def _unit_vector(place: Any) -> tuple[Any, Any, Any]:
    ring, longitude = _parallel_radius(place[0]), np.radians(np.fmod(place[1], 360))
    return ring * np.cos(longitude), ring * np.sin(longitude), np.sin(np.radians(place[0]))


def _squared_length(a: Any, b: Any, c: Any) -> Any:
    return a**2 + b**2 + c**2


@register_metric(
    aliases=("great_circle",),
    family="Geospatial",
    satisfies=PSEUDOMETRIC,
    range=NONNEGATIVE,
    domain=PLACES,
    wants_raw_columns=True,
    needs_double=lambda **_: True,
    no_skip="a place needs both its latitude and its longitude",
    definition="the great-circle distance in km between (latitude, longitude) in degrees, on a sphere whose "
    "earth_radius is 6371.0088; earth_radius=3958.7613 gives miles, and 1 gives radians",
    use_when="Rows are places, and half a per cent is accurate enough.",
    fails_when="The Earth is not quite a sphere: geodesic allows for that. Swapped columns go unnoticed while every "
    "longitude is within 90 degrees.",
)
def haversine(x: Any, y: Any, earth_radius: float = EARTH_RADIUS_KM) -> Any:
    diameter = 2 * finite_positive("earth_radius", earth_radius)
    # The sine of half the angle comes from the gaps in degrees, which do not cancel however near the places are.
    north, east = (
        np.sin(gap * (math.pi / 360)) * _MAGNIFIED for gap in (abs(x[0] - y[0]), gap_around(x[1], y[1], 360))
    )
    sine = np.sqrt(north**2 + _parallel_radius(x[0]) * _parallel_radius(y[0]) * east**2)
    # Its cosine is half the length of u + v, which stays accurate at the antipodes where 1 - sine**2 does not.
    u, v = _unit_vector(x), _unit_vector(y)
    cosine = np.sqrt(_squared_length(*(a + b for a, b in zip(u, v, strict=True)))) * (_MAGNIFIED / 2)

    def squared_chord_limit(bound: Any) -> Any:
        # A coordinate is within 8 epsilons of the true one, so the computed chord is within 28 of the true chord.
        return (2 * np.sin(np.minimum(bound / diameter, math.pi / 2)) + epsilons(64)) ** 2

    squared_chord = _squared_length(*(a - b for a, b in zip(u, v, strict=True)))
    return keyed(np.arctan2(sine, cosine) * diameter, squared_chord, squared_chord_limit)
