"""How far apart things are, and which are nearest: exactly, and fast."""

from howfar.api import Index, distance, neighbors, paired, pairwise, within
from howfar.config import settings
from howfar.errors import HowfarError, HowfarWarning, InputError, InputTypeError, TooLargeError, UndefinedError
from howfar.metrics.registry import METRIC, PSEUDOMETRIC, SEMIMETRIC, SYMMETRIC, register_metric
from howfar.results import Matches, Neighbors

__version__ = "0.1.0.dev0"
__all__ = [
    "METRIC",
    "PSEUDOMETRIC",
    "SEMIMETRIC",
    "SYMMETRIC",
    "HowfarError",
    "HowfarWarning",
    "Index",
    "InputError",
    "InputTypeError",
    "Matches",
    "Neighbors",
    "TooLargeError",
    "UndefinedError",
    "distance",
    "neighbors",
    "paired",
    "pairwise",
    "register_metric",
    "settings",
    "within",
]
