"""scikit-learn's names on howfar's engine: `from howfar.sklearn import KNeighborsClassifier`.

An estimator that scikit-learn has is a subclass of it, so the parameters and defaults are the same. What is already a
matrix (metric="precomputed") leaves the engine nothing to do, and is handed to scikit-learn itself.
"""

from howfar.sklearn.cluster import DBSCAN, KMedoids
from howfar.sklearn.density import KernelDensity
from howfar.sklearn.metrics import (
    cosine_distances,
    cosine_similarity,
    pairwise_distances,
    silhouette_samples,
    silhouette_score,
)
from howfar.sklearn.neighbors import KNeighborsTransformer, LocalOutlierFactor, NearestNeighbors
from howfar.sklearn.prediction import KNeighborsClassifier, KNeighborsRegressor
from howfar.sklearn.space import SpaceTransformer

__all__ = [
    "DBSCAN", "KMedoids", "KNeighborsClassifier", "KNeighborsRegressor", "KNeighborsTransformer", "KernelDensity",
    "LocalOutlierFactor", "NearestNeighbors", "SpaceTransformer", "cosine_distances", "cosine_similarity",
    "pairwise_distances", "silhouette_samples", "silhouette_score",
]  # fmt: skip
