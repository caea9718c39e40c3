"""A latitude and a longitude as one place."""

from collections import defaultdict
from dataclasses import replace

import numpy as np

from howfar.errors import InputError
from howfar.tables import names
from howfar.tables.column import Column, Flags, Floats

# Longitudes are written from -180 to 180, or from 0 to 360.
_LIMITS = {"latitude": 90, "longitude": 360}


def pair_places(columns: dict[str, Column], declared: list[str]) -> dict[str, Column]:
    """Return the columns with each pair of coordinates marked as a place. `declared` are those the user called so."""
    paired = dict(columns)
    for latitude, longitude in _declared_pairs(declared):
        check_degrees(columns[latitude], columns[longitude])
        paired |= _as_place(columns[latitude], columns[longitude])
    axes: dict[tuple[str, ...], dict[str, Column]] = defaultdict(dict)
    for name, column in columns.items():
        if not column.spelling.is_declared and (found := names.axis(name)) and (degrees := _as_degrees(column)):
            axes[found[1]][found[0]] = degrees
    for pair in (pair for pair in axes.values() if len(pair) == 2):
        if all(_beyond(column, axis) is None for axis, column in pair.items()):
            paired |= _as_place(pair["latitude"], pair["longitude"])
        else:
            reason = "numbers; named like coordinates, but out of range for degrees (are they swapped?)"
            paired |= {column.name: column.as_kind("number", reason) for column in pair.values()}
    return paired


def _as_degrees(column: Column) -> Column | None:
    """Coordinates that happen to be all 0 or 1 have been taken for a flag."""
    if column.is_zeros_and_ones():
        return replace(column, values=column.numbers(), labels=None)
    return column if column.kind == "number" else None


def _declared_pairs(declared: list[str]) -> list[list[str]]:
    if len(declared) % 2:
        raise InputError(
            "A place is two columns. In kinds, give the kind 'place' to a latitude and then its longitude."
        )
    pairs = [declared[at : at + 2] for at in range(0, len(declared), 2)]
    return [pair[::-1] if (names.axis(pair[0]) or ("",))[0] == "longitude" else pair for pair in pairs]


def _as_place(latitude: Column, longitude: Column) -> dict[str, Column]:
    spelling = latitude.spelling._replace(longitude=longitude.name)
    return {
        latitude.name: replace(latitude, kind="place", reason=f"a latitude, with {longitude.name}", spelling=spelling),
        longitude.name: longitude.as_kind("place", f"a longitude, with {latitude.name}"),
    }


def are_beyond(degrees: Floats, axis: str) -> Flags:
    return np.abs(degrees) > _LIMITS[axis]


def _beyond(column: Column, axis: str) -> float | None:
    outside = column.values[are_beyond(column.values, axis)]
    return float(outside[0]) if len(outside) else None


def check_degrees(latitude: Column, longitude: Column) -> None:
    for axis, column in zip(_LIMITS, (latitude, longitude), strict=True):
        if (value := _beyond(column, axis)) is not None:
            raise InputError(
                f"Column {column.name!r} has {value:g}, which is not a {axis} in degrees. Correct it, or see whether "
                "the latitude and longitude are swapped."
            )


def unit_vectors(latitude: Floats, longitude: Floats) -> Floats:
    north, east = np.radians(latitude), np.radians(longitude)
    return np.column_stack([np.cos(north) * np.cos(east), np.cos(north) * np.sin(east), np.sin(north)])


def angle(u: Floats, v: Floats) -> Floats:
    """Return the great-circle angle between unit vectors, whose coordinates run along the first axis."""
    return 2 * np.arctan2(np.sqrt(np.sum((u - v) ** 2, axis=0)), np.sqrt(np.sum((u + v) ** 2, axis=0)))  # type: ignore[no-any-return]
