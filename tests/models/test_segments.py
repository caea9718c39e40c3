import pickle

import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy.cluster import hierarchy
from sklearn.cluster import DBSCAN
from sklearn.datasets import make_blobs, make_moons
from sklearn.metrics import adjusted_rand_score, silhouette_score

import howfar
from howfar.models import linkage, segment_trials, vectors
from howfar.models.segmentation import METHODS

BLOBS, TRUTH = make_blobs([90, 60, 30], centers=[[0, 0, 0], [9, 9, 0], [0, 9, 18]], random_state=0)


@pytest.mark.parametrize("method", [*METHODS, "single", "average", "complete"])
def test_every_method_finds_blobs_and_assigns_new_rows(method):
    found = howfar.segments(BLOBS, "auto" if method == "dbscan" else 3, method)
    kept = found.labels >= 0
    assert kept.mean() > 0.95
    assert np.array_equal(found.labels[kept], TRUTH[kept])
    assert pickle.loads(pickle.dumps(found)).assign([[9, 9, 0], [0, 9, 18], [0, 0, 0]]).tolist() == [1, 2, 0]
    assert found.evidence is True
    assert found.stability > 0.9
    assert TRUTH[found.profile["typical"].to_numpy()].tolist() == [0, 1, 2]


@pytest.mark.parametrize("method", linkage.LINKAGES)
def test_trees_are_scipys(rng, method):
    X = rng.normal(size=(80, 3))
    tree = hierarchy.linkage(X / X.std(axis=0), method, "euclidean" if method == "ward" else "cityblock")
    assert adjusted_rand_score(hierarchy.fcluster(tree, 5, "maxclust"), howfar.segments(X, 5, method).labels) == 1


@pytest.mark.parametrize("digits", [0, 8])
def test_single_linkage_without_a_matrix(rng, monkeypatch, digits):
    X = rng.normal(0, 3, (300, 2)).round(digits)
    monkeypatch.setattr(linkage, "_FEW_ROWS", 0)
    ours = linkage.merges_of(howfar.Index(X).source(), "single")
    np.testing.assert_allclose(hierarchy.cophenet(ours), hierarchy.cophenet(hierarchy.linkage(X, "single")))


@pytest.mark.parametrize("shape", [(300, 1), (400, 5)])
def test_wards_linkage_without_a_matrix(rng, monkeypatch, shape):
    X = rng.normal(size=shape)
    X[:40] = X[rng.integers(40, 45, 40)]
    monkeypatch.setattr(linkage, "_FEW_ROWS", 0)
    ours = linkage.merges_of(howfar.Index(X).source(), "ward")
    np.testing.assert_allclose(hierarchy.cophenet(ours), hierarchy.cophenet(hierarchy.ward(X)), atol=1e-12)


def test_wards_heights_add_up_to_the_variance_among_ties(rng, monkeypatch):
    X = rng.integers(9, size=(500, 3)).astype(float)
    monkeypatch.setattr(linkage, "_FEW_ROWS", 0)
    ours = linkage.merges_of(howfar.Index(X).source(), "ward")
    assert hierarchy.is_valid_linkage(ours)
    assert (ours[:, 2] ** 2).sum() / 2 == pytest.approx(X.var(axis=0).sum() * 500)


def test_evidence_in_a_wide_table_comes_from_some_columns(rng, monkeypatch):
    monkeypatch.setattr(segment_trials, "_MOST_COLUMNS", 12)
    X = rng.normal(size=(200, 60))
    assert not howfar.segments(X, 2).evidence
    assert howfar.segments(X + 5 * rng.integers(2, size=(200, 1)), 2).evidence


def test_covariances_of_too_many_columns_are_refused(monkeypatch):
    monkeypatch.setattr(vectors, "MOST_COVARYING", 2)
    with pytest.raises(howfar.InputError, match="method='kmeans'"):
        howfar.segments(BLOBS, 3, "gmm")


def test_dbscan_suggests_a_radius_and_follows_shapes():
    X, truth = make_moons(600, noise=0.06, random_state=1)
    found = howfar.segments(X, method="dbscan")
    assert adjusted_rand_score(truth, found.labels) > 0.95
    assert found.evidence
    assert found.assign([[9.0, 9.0]]).tolist() == [-1]
    theirs = DBSCAN(0.15, min_samples=4, metric="manhattan").fit_predict(X / X.std(axis=0))
    assert adjusted_rand_score(theirs, howfar.segments(X, method="dbscan", radius=0.15, min_rows=4).labels) == 1


def test_dbscan_may_find_nothing():
    found = howfar.segments(BLOBS, method="dbscan", radius=1e-6)
    assert (found.k, found.evidence, len(found.profile), len(found.centers)) == (0, False, 0, 0)
    assert "180 rows are in no segment" in " ".join(found.summary)


def test_kmeans_is_spherical_under_cosine(rng):
    truth = rng.integers(0, 3, 150)
    X = (np.eye(3)[truth] + rng.normal(0, 0.1, (150, 3))) * rng.lognormal(0, 2, (150, 1))
    found = howfar.segments(X, 3, metric="cosine", scale="none")
    assert adjusted_rand_score(truth, found.labels) == 1
    assert "spherical" in found.note
    assert np.array_equal(found.assign(X * 1000), found.labels)


def test_places_meet_across_the_date_line(rng):
    longitude = (np.repeat([180.0, 90], 40) + rng.normal(0, 2, 80) + 180) % 360 - 180
    found = howfar.segments({"lat": rng.normal(0, 2, 80), "lon": longitude}, 2, metric="haversine")
    assert adjusted_rand_score(np.repeat([0, 1], 40), found.labels) == 1


def test_a_method_says_what_it_used():
    assert (
        "euclidean distance between the prepared rows; method='kmedoids' would use manhattan"
        in howfar.segments(BLOBS, 3).note
    )
    words = {"word": [stem + end for stem in ("kitten", "bumblebee") for end in "abcdefghijklmno"]}
    found = howfar.segments(words, 2, metric="levenshtein")
    assert (found.method, found.evidence) == ("kmedoids", True)
    assert "kmedoids was used" in found.note
    assert adjusted_rand_score(np.repeat([0, 1], 15), found.labels) == 1


def test_the_profile_is_by_id_and_in_the_tables_units():
    table = pd.DataFrame({"income": BLOBS[:, 0] * 1000 + 50_000, "city": np.array(["Oslo", "Lima", "Pune"])[TRUTH]})
    table["joined"] = pd.Timestamp("2020-01-01") + pd.to_timedelta((BLOBS[:, 2] * 30).round(), "D")
    table.index = [f"c{row}" for row in range(len(table))]
    found = howfar.segments(table, 3)
    assert found.to_frame().set_index("id")["segment"].to_dict() == dict(zip(table.index, TRUTH, strict=True))
    assert found.profile["size"].tolist() == [90, 60, 30]
    assert table.loc[found.profile["typical"], "city"].tolist() == found.centers["city"].tolist()
    np.testing.assert_allclose(found.centers["income"], table.groupby(TRUTH)["income"].median())
    assert "city Lima (100%, others 0%)" in found.profile["sets_apart"][1]
    assert f"income high (median {table['income'][TRUTH == 1].median():.0f}," in found.profile["sets_apart"][1]
    assert "joined high (median 2021-" in found.profile["sets_apart"][2]
    assert found.silhouette == pytest.approx(silhouette_score(found.space.transform(), TRUTH))


@pytest.mark.parametrize("method", ["kmeans", "kmedoids", "agglomerative"])
def test_rows_too_alike_for_k(method):
    found = howfar.segments({"a": [1.5, 2.5] * 10, "b": [3.5, 4.5] * 10}, 4, method)
    assert found.profile["size"].to_list() == [10, 10]
    assert "too alike to make 4" in found.summary[-1]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"k": 500}, "at least 500 rows"),
        ({"k": "many"}, "whole number"),
        ({"k": 3, "method": "dbscan"}, "radius="),
        ({"radius": 1}, "method='dbscan'"),
        ({"method": "kmean"}, "Did you mean 'kmeans'"),
        ({"k": 2, "method": "average", "metric": "dot"}, "negative"),
    ],
)
def test_refusals(arguments, message):
    with pytest.raises(howfar.HowfarError, match=message):
        howfar.segments(BLOBS, **arguments)


def test_penguins_fall_into_species(shared):
    path = shared / "data/penguins-raw.csv"
    table = pl.read_csv(path)
    found = howfar.segments(path, 3, columns=table.columns[9:13])
    assert adjusted_rand_score(table["Species"], found.labels) >= 0.75
    assert found.evidence
