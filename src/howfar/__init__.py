"""How far apart things are, and which are nearest: exactly, and fast."""

import importlib
from typing import Any

from howfar.api.calls import distance, neighbors, paired, pairwise, within
from howfar.api.index import Index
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

# These are imported when first used, so that a program pays only for what it calls.
_HOMES = {
    "Space": "howfar.tables.space",
    "Recommender": "howfar.models.recommender",
    "audit": "howfar.diagnose.auditing",
    "check_axioms": "howfar.diagnose.axioms",
    "compare": "howfar.diagnose.comparison",
    "fit_p": "howfar.diagnose.travel",
    "outliers": "howfar.models.outlier_scores",
    "predict": "howfar.models.prediction",
    "report": "howfar.reporting.page",
    "segments": "howfar.models.segmentation",
    "tune": "howfar.diagnose.tuning",
    "between_gaussians": "howfar.api.gaussians",
    "between_samples": "howfar.api.gaussians",
    "catalog": "howfar.api.catalogue",
    "similarity": "howfar.api.similarities",
    "to_distance": "howfar.api.conversions",
    "to_similarity": "howfar.api.conversions",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'howfar' has no attribute {name!r}")
    globals()[name] = getattr(importlib.import_module(_HOMES[name]), name)
    return globals()[name]
