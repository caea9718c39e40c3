"""How far apart things are, and which are nearest: exactly, and fast."""

import importlib
from typing import TYPE_CHECKING, Any

from howfar.api.calls import distance, neighbors, paired, pairwise, within
from howfar.api.index import Index
from howfar.config import settings
from howfar.errors import (
    ClusterError,
    HowfarError,
    HowfarWarning,
    InputError,
    InputTypeError,
    TooLargeError,
    UndefinedError,
)
from howfar.metrics.registry import METRIC, PSEUDOMETRIC, SEMIMETRIC, SYMMETRIC, register_metric
from howfar.results import Matches, Neighbors

if TYPE_CHECKING:
    from howfar.api.catalogue import catalog
    from howfar.api.conversions import to_distance, to_similarity
    from howfar.api.gaussians import between_gaussians, between_samples
    from howfar.api.similarities import similarity
    from howfar.diagnose.auditing import audit
    from howfar.diagnose.axioms import check_axioms
    from howfar.diagnose.comparison import compare
    from howfar.diagnose.travel import fit_p
    from howfar.diagnose.tuning import tune
    from howfar.models.outlier_scores import outliers
    from howfar.models.prediction import predict
    from howfar.models.recommender import Recommender
    from howfar.models.segmentation import segments
    from howfar.reporting.page import report
    from howfar.streaming.scans import scan
    from howfar.tables.space import Space

__version__ = "0.1.0.dev0"
__all__ = [
    "METRIC",
    "PSEUDOMETRIC",
    "SEMIMETRIC",
    "SYMMETRIC",
    "ClusterError",
    "HowfarError",
    "HowfarWarning",
    "Index",
    "InputError",
    "InputTypeError",
    "Matches",
    "Neighbors",
    "Recommender",
    "Space",
    "TooLargeError",
    "UndefinedError",
    "audit",
    "between_gaussians",
    "between_samples",
    "catalog",
    "check_axioms",
    "compare",
    "distance",
    "fit_p",
    "neighbors",
    "outliers",
    "paired",
    "pairwise",
    "predict",
    "register_metric",
    "report",
    "scan",
    "segments",
    "settings",
    "similarity",
    "to_distance",
    "to_similarity",
    "tune",
    "within",
]

# These are imported when first used, so that a program pays only for what it calls.
_HOMES = {
    "Recommender": "howfar.models.recommender",
    "Space": "howfar.tables.space",
    "audit": "howfar.diagnose.auditing",
    "between_gaussians": "howfar.api.gaussians",
    "between_samples": "howfar.api.gaussians",
    "catalog": "howfar.api.catalogue",
    "check_axioms": "howfar.diagnose.axioms",
    "compare": "howfar.diagnose.comparison",
    "fit_p": "howfar.diagnose.travel",
    "outliers": "howfar.models.outlier_scores",
    "predict": "howfar.models.prediction",
    "report": "howfar.reporting.page",
    "scan": "howfar.streaming.scans",
    "segments": "howfar.models.segmentation",
    "similarity": "howfar.api.similarities",
    "to_distance": "howfar.api.conversions",
    "to_similarity": "howfar.api.conversions",
    "tune": "howfar.diagnose.tuning",
}


def __getattr__(name: str) -> Any:
    if name in ("scipy", "sklearn"):
        return importlib.import_module(f"howfar.{name}")
    if name not in _HOMES:
        raise AttributeError(f"module 'howfar' has no attribute {name!r}")
    globals()[name] = getattr(importlib.import_module(_HOMES[name]), name)
    return globals()[name]


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})
