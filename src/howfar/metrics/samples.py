"""Distances between samples, through the Gaussian that fits each. A row is a sample, and is read as a series is."""

from typing import Any

from howfar.metrics.gaussians import Comparison
from howfar.metrics.registry import NONNEGATIVE, PSEUDOMETRIC, SYMMETRIC, family

of_samples = family(
    "Shape-aware",
    takes="series",
    range=NONNEGATIVE,
    wants_raw_columns=True,
    undefined_for="has under 2 points, or a singular covariance that is neither shrunk nor robust",
)


@of_samples(
    satisfies={"identity"},
    definition="(tr(B^-1 A) - columns + m' B^-1 m + ln(det B / det A)) / 2; A and B are the covariances of the samples "
    "x and y, and m is the gap between their means",
    use_when="A row is a sample, such as a day's measurements, and y is the baseline that x may have drifted from.",
    fails_when="It is not symmetric, and sees only means and covariances. A narrow direction in y makes it huge.",
)
def gaussian_kl(x: Any, y: Any, covariance: str = "sample") -> Comparison:
    return Comparison.checked("kl", covariance)


@of_samples(
    satisfies=SYMMETRIC,
    definition="gaussian_kl(x, y) + gaussian_kl(y, x)",
    use_when="You want gaussian_kl without choosing a direction.",
    fails_when="It sees only means and covariances. A narrow direction in either sample makes it huge.",
)
def gaussian_jeffreys(x: Any, y: Any, covariance: str = "sample") -> Comparison:
    return Comparison.checked("jeffreys", covariance)


@of_samples(
    satisfies=SYMMETRIC,
    similarity="exponential",
    definition="m' C^-1 m / 8 + ln(det C / sqrt(det A det B)) / 2; A, B and m are as for gaussian_kl, and C is "
    "(A + B) / 2",
    use_when="Rows are the samples of classes, and you are judging how well they can be told apart.",
    fails_when="It sees only means and covariances, and breaks the triangle inequality.",
)
def gaussian_bhattacharyya(x: Any, y: Any, covariance: str = "sample") -> Comparison:
    return Comparison.checked("bhattacharyya", covariance)


@of_samples(
    satisfies=PSEUDOMETRIC,
    range=(0, 1),
    definition="sqrt(1 - exp(-gaussian_bhattacharyya(x, y)))",
    use_when="You want to cluster or search samples, on a bounded scale that does not depend on their units.",
    fails_when="It sees only means and covariances, and all samples that hardly overlap are at about 1.",
)
def gaussian_hellinger(x: Any, y: Any, covariance: str = "sample") -> Comparison:
    return Comparison.checked("hellinger", covariance)


@of_samples(
    satisfies=PSEUDOMETRIC,
    undefined_for="has under 2 points",
    definition="sqrt(m.m + tr(A + B - 2 sqrt(sqrt(B) A sqrt(B)))); A, B and m are as for gaussian_kl",
    use_when="Samples are far apart or have few points, and the answer should be in the columns' own unit.",
    fails_when="It sees only means and covariances, and the column with the largest numbers decides.",
)
def gaussian_wasserstein(x: Any, y: Any, covariance: str = "sample") -> Comparison:
    return Comparison.checked("wasserstein", covariance)
