"""`scipy.spatial.distance` on howfar's engine: `from howfar.scipy import cdist`.

The engine computes every pair of ordinary rows. Whatever is a matter of SciPy's conventions (a row with NaN, an
argument that is wrong, an array of objects) is handed to SciPy itself, so it gives the same result or the same error.
"""

from scipy.spatial.distance import directed_hausdorff, is_valid_dm, is_valid_y, num_obs_dm, num_obs_y, squareform

from howfar.scipy.matrices import cdist, pdist
from howfar.scipy.vectors import (
    braycurtis,
    canberra,
    chebyshev,
    cityblock,
    correlation,
    cosine,
    dice,
    euclidean,
    hamming,
    jaccard,
    jensenshannon,
    mahalanobis,
    minkowski,
    rogerstanimoto,
    russellrao,
    seuclidean,
    sokalsneath,
    sqeuclidean,
    yule,
)

__all__ = [
    "braycurtis", "canberra", "cdist", "chebyshev", "cityblock", "correlation", "cosine", "dice", "directed_hausdorff",
    "euclidean", "hamming", "is_valid_dm", "is_valid_y", "jaccard", "jensenshannon", "mahalanobis", "minkowski",
    "num_obs_dm", "num_obs_y", "pdist", "rogerstanimoto", "russellrao", "seuclidean", "sokalsneath", "sqeuclidean",
    "squareform", "yule",
]  # fmt: skip
