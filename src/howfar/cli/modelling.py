"""The commands that put a distance to work."""

from collections.abc import Callable

from howfar.cli import outliers, predict, recommend, segments

COMMANDS: list[Callable[..., None]] = [segments.segments, outliers.outliers, predict.predict, recommend.recommend]
