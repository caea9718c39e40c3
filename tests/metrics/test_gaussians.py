import mpmath as mp
import numpy as np
import pandas as pd
import pytest
from oracles import assert_matches_match, assert_neighbors_match

import howfar
from howfar import between_gaussians, between_samples

MEASURES = ["kl", "jeffreys", "bhattacharyya", "hellinger", "wasserstein"]


@mp.workdps(60)
def textbook(metric, *parts):
    mean_a, a, mean_b, b = (mp.matrix(np.asarray(part).tolist()) for part in parts)
    gap, middle = mean_a - mean_b, (a + b) / 2

    def trace(matrix):
        return mp.fsum(matrix[i, i] for i in range(matrix.rows))

    def kl(a, b):
        return (trace(b**-1 * a) - a.rows + (gap.T * b**-1 * gap)[0] + mp.log(mp.det(b) / mp.det(a))) / 2

    if metric == "wasserstein":
        root = mp.sqrtm(b)
        return float(mp.re(mp.sqrt(mp.norm(gap) ** 2 + trace(a + b - 2 * mp.sqrtm(root * a * root)))))
    overlap = (gap.T * middle**-1 * gap)[0] / 8 + mp.log(mp.det(middle) / mp.sqrt(mp.det(a) * mp.det(b))) / 2
    values = [kl(a, b), kl(a, b) + kl(b, a), overlap, mp.sqrt(1 - mp.exp(-overlap))]
    return float(values[MEASURES.index(metric)])


@pytest.mark.parametrize("metric", MEASURES)
def test_against_the_textbook(metric, rng):
    A, B = rng.normal(size=(2, 30, 3)) @ rng.normal(size=(2, 3, 3)) + rng.normal(size=(2, 1, 3))
    a, b = ((rows.mean(axis=0), np.cov(rows.T)) for rows in (A, B))
    expected = textbook(metric, *a, *b)
    assert between_gaussians(*a, *b, metric) == pytest.approx(expected, rel=1e-12)
    assert between_samples(A, B, metric) == pytest.approx(expected, rel=1e-12)
    assert between_gaussians(*a, *a, metric) == between_samples(A, A, metric) == 0
    assert (between_samples(A, B, metric) == between_samples(B, A, metric)) == (metric != "kl")


@pytest.mark.parametrize("metric", MEASURES[:4])
@pytest.mark.parametrize("change", [1e-3, 1e-10, 1e12])
def test_nearly_equal_and_very_different_covariances(metric, change):
    a = np.array([[2, 0.3], [0.3, 1]])
    parts = [0, 0], a, [0, 0], a + change * np.array([[1, -0.5], [-0.5, 3]])
    assert between_gaussians(*parts, metric) == pytest.approx(textbook(metric, *parts), rel=1e-12, abs=0)


def test_one_dimension_by_hand():
    assert between_gaussians(0, 1, 1, 4) == pytest.approx(np.log(2) + 2 / 8 - 0.5, rel=1e-14)
    assert between_gaussians(0, 1, 3, 25, "wasserstein") == pytest.approx(5, rel=1e-14)
    assert between_samples([-1, 0, 1], [3, 3, 3], "wasserstein") == pytest.approx(10**0.5, rel=1e-14)


def test_variances_whose_ratio_is_beyond_floats():
    assert between_gaussians(0, 1e-200, 0, 1e200) == pytest.approx(200 * np.log(10) - 0.5, rel=1e-14)
    assert between_gaussians(0, 1e200, 0, 1e-200) == np.inf
    assert between_gaussians(0, 1e200, 0, 1e-200, "bhattacharyya") == pytest.approx(np.log(5e199) / 2, rel=1e-14)


def test_frames_are_aligned_and_singular_samples_are_named(rng):
    A, B = (pd.DataFrame(rows, columns=["u", "v"]) for rows in rng.normal(size=(2, 20, 2)))
    assert between_samples(A[["v", "u"]], B) == between_samples(A, B)
    with pytest.raises(howfar.InputError, match=r"rows of B is singular.*'v'"):
        between_samples(A, B.assign(v=1))
    assert np.isfinite(between_samples(A, B.assign(v=1), covariance="shrunk"))
    with pytest.raises(howfar.InputError, match="nan in row 0 of A, column 'u'"):
        between_samples(A.assign(u=np.nan), B)
    with pytest.raises(howfar.InputError, match="covariance_b is singular"):
        between_gaussians(0, 1, 0, 0)


@pytest.mark.parametrize("measure", MEASURES)
@pytest.mark.parametrize("width", [1, 3])
def test_samples_are_rows_of_every_call(measure, width, rng):
    samples = [rng.normal(size=(rng.integers(8, 20), width)) * rng.uniform(0.5, 2, width) for _ in range(11)]
    samples.append(samples[2] + 1)
    metric = f"gaussian_{measure}"
    matrix = howfar.pairwise(samples, metric=metric)
    np.testing.assert_array_equal(matrix, [[between_samples(a, b, measure) for b in samples] for a in samples])
    np.testing.assert_array_equal(howfar.paired(samples, samples[::-1], metric), matrix[:, ::-1].diagonal())
    assert howfar.distance(samples[0], np.asfortranarray(samples[1]), metric) == matrix[0, 1]
    index = howfar.Index(samples, metric)
    assert_neighbors_match(index.neighbors(k=3), matrix, leave_out_own=True)
    assert_matches_match(index.within(samples, radius=matrix[0, 1]), matrix, matrix[0, 1])
    expected = np.exp(-matrix) if measure == "bhattacharyya" else 1 / (1 + matrix)
    np.testing.assert_allclose(howfar.similarity(samples, metric=metric), expected)


def test_a_sample_without_a_gaussian_is_undefined():
    rows = [[-1, 0, 1], [2, 2, 2], [5], [-1, 1, 3]]
    with pytest.raises(howfar.UndefinedError, match="points in row 1 of X is singular"):
        howfar.pairwise(rows, metric="gaussian_kl")
    with pytest.raises(howfar.UndefinedError, match="2 or more of the points in row 2 of X"):
        howfar.pairwise(rows, metric="gaussian_wasserstein")
    found = howfar.pairwise(rows[:1], rows, "gaussian_kl", undefined="nan")
    np.testing.assert_allclose(found, [[0, np.nan, np.nan, np.log(2) + 2 / 8 - 0.5]])
    assert howfar.distance(rows[1], rows[2], "gaussian_hellinger", undefined="unrelated") == 1
    with pytest.raises(howfar.InputError, match="covariance='shrunken' is not known"):
        howfar.pairwise(rows, metric="gaussian_kl:covariance=shrunken", undefined="nan")


def test_padded_float32_samples():
    rows = np.array([[-1, 0, np.nan, 1], [np.nan, -2, 3, 8]], np.float32)
    found = howfar.pairwise(rows, metric="gaussian_wasserstein", missing="skip")
    assert (found.dtype, found[0, 1]) == (np.float32, 5)
    with pytest.raises(howfar.InputError, match="row 0 of X, step 2"):
        howfar.pairwise(rows, metric="gaussian_wasserstein")


def test_units_do_not_matter_within_the_stated_limits(rng):
    A, B = rng.normal(size=(2, 30, 3)) @ rng.normal(size=(2, 3, 3))
    units = np.array([2.0**-400, 1, 2.0**400])
    assert between_samples(A * units, B * units) == pytest.approx(between_samples(A, B), rel=1e-12)
    with pytest.raises(howfar.InputError, match=r"outside 1e-150 to 1e\+150"):
        between_samples(A * 1e200, B * 1e-200)


@pytest.mark.parametrize("metric", ["kl", "bhattacharyya"])
@pytest.mark.parametrize(("count", "noise"), [(9, 1), (64, 1e-2), (23, 1e-6)])
def test_wider_samples_however_correlated(metric, count, noise, rng):
    """The least noise is too flat for the kernel that fits, and takes the general way."""
    A, B = rng.normal(size=(2, count, 1)) + noise * rng.normal(size=(2, count, 7)) + 1000

    @mp.workdps(60)
    def moments(rows):
        exact = np.vectorize(mp.mpf)(rows)
        centred = exact - exact.sum(axis=0) / count
        return exact.sum(axis=0) / count, centred.T @ centred / (count - 1)

    expected = textbook(metric, *moments(A), *moments(B))
    assert between_samples(A, B, metric) == pytest.approx(expected, rel=1e-13 / noise)


def test_gaussians_too_wide_to_share_a_vector(rng):
    A, B = rng.normal(size=(2, 300, 101))
    (a, b), gap = (np.cov(rows.T) for rows in (A, B)), A.mean(axis=0) - B.mean(axis=0)
    ratio = np.linalg.solve(b, a)
    expected = (np.trace(ratio) - 101 + gap @ np.linalg.solve(b, gap) - np.linalg.slogdet(ratio)[1]) / 2
    assert between_samples(A, B) == pytest.approx(expected, rel=1e-12)


def test_covariances_that_cannot_fit_are_refused():
    with pytest.raises(howfar.TooLargeError, match="2,000,000 columns"):
        howfar.pairwise(np.ones((1, 2, 2_000_000)), metric="gaussian_wasserstein")
