"""What a formula on two series comes to: a way to match their steps. codegen/series.py has the kernels."""

from typing import Literal, NamedTuple


class Matching(NamedTuple):
    """The distance is the root of the least total that the squared gaps between matched steps can have.

    Every step of either series is matched with at least one of the other.
    """

    total: Literal["sum", "max"]
    # Whether matches may never cross, and join the first steps and the last.
    in_order: bool
    # The largest difference between the positions of matched steps.
    window: int | None = None
