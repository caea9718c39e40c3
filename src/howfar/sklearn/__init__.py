"""scikit-learn's names on howfar's engine: `from howfar.sklearn import KNeighborsClassifier`.

An estimator that scikit-learn has is a subclass of it, so the parameters and defaults are the same. What is already a
matrix (metric="precomputed") leaves the engine nothing to do, and is handed to scikit-learn itself.
"""

from howfar.sklearn.cluster import DBSCAN, KMedoids
from howfar.sklearn.density import KernelDensity
from howfar.sklearn.neighbors import (
    KNeighborsTransformer,
    NearestNeighbors,
    RadiusNeighborsTransformer,
    kneighbors_graph,
    radius_neighbors_graph,
)
from howfar.sklearn.outliers import LocalOutlierFactor
from howfar.sklearn.pairwise import (
    cosine_distances,
    cosine_similarity,
    euclidean_distances,
    haversine_distances,
    manhattan_distances,
    pairwise_distances,
    pairwise_distances_argmin,
    pairwise_distances_argmin_min,
)
from howfar.sklearn.prediction import (
    KNeighborsClassifier,
    KNeighborsRegressor,
    RadiusNeighborsClassifier,
    RadiusNeighborsRegressor,
)
from howfar.sklearn.silhouette import silhouette_samples, silhouette_score
from howfar.sklearn.space import SpaceTransformer

__all__ = [
    "DBSCAN", "KMedoids", "KNeighborsClassifier", "KNeighborsRegressor", "KNeighborsTransformer", "KernelDensity",
    "LocalOutlierFactor", "NearestNeighbors", "RadiusNeighborsClassifier", "RadiusNeighborsRegressor",
    "RadiusNeighborsTransformer", "SpaceTransformer", "cosine_distances", "cosine_similarity", "euclidean_distances",
    "haversine_distances", "kneighbors_graph", "manhattan_distances", "pairwise_distances", "pairwise_distances_argmin",
    "pairwise_distances_argmin_min", "radius_neighbors_graph", "silhouette_samples", "silhouette_score",
]  # fmt: skip
