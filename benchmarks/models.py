"""Recommendations for every user, and the one-call analyses beside what scikit-learn needs for their core."""

import warnings
from functools import partial

import numpy as np
import polars as pl
from scipy.sparse import csr_matrix

import howfar
from benchmarks.harness import Group, Workload


def purchases(count, users, items):
    """Return ratings in no order, with a long tail of both users and items, and no pair twice."""
    random = np.random.default_rng(0)
    activity, fame = random.lognormal(0, 1, users), 1 / (np.arange(items) + 20.0)
    drawn = [
        random.choice(len(odds), count * 3 // 2, p=odds / odds.sum()) for odds in (activity, random.permutation(fame))
    ]
    pairs = random.permutation(np.unique(drawn[0] * items + drawn[1]))[:count]
    return pl.DataFrame({"user": pairs // items, "item": pairs % items, "rating": random.integers(1, 6, count) * 1.0})


def with_implicit(table):
    from implicit.nearest_neighbours import CosineRecommender

    matrix = csr_matrix((table["rating"].to_numpy(), (table["user"].to_numpy(), table["item"].to_numpy())))
    model = CosineRecommender(K=20)
    with warnings.catch_warnings(action="ignore"):  # of its own conversions
        model.fit(matrix, show_progress=False)
    return model.recommend(np.arange(matrix.shape[0]), matrix, N=10)


def check_lists(table, found):
    """Work out one user's scores from the definition."""
    assert len(found) == 10 * table["user"].n_unique()
    assert found.join(table, on=["user", "item"]).is_empty()
    matrix = csr_matrix((table["rating"].to_numpy(), (table["user"].to_numpy(), table["item"].to_numpy())))
    user, by_item = found["user"][0], found["because"][0].startswith("similar to")
    rows, own = (matrix.T.tocsr(), matrix[user].indices) if by_item else (matrix, [user])
    lengths = np.maximum(np.sqrt(rows.power(2).sum(axis=1).A1), 1e-9)
    shared = (rows[own].sign() @ rows.sign().T).toarray()
    alike = (rows[own] @ rows.T).toarray() / lengths / lengths[own, None] * shared / (shared + 5)
    alike[np.arange(len(own)), own] = 0
    alike[np.argsort(np.argsort(-alike, axis=1, kind="stable"), axis=1) >= (20 if by_item else 30)] = 0
    scores = matrix[user].data @ alike if by_item else alike[0] @ matrix
    scores[matrix[user].indices] = 0
    np.testing.assert_allclose(found["score"][:10], -np.sort(-scores)[:10])


def recommendations():
    for count, users, items, target in (
        (5_000_000, 100_000, 20_000, 2),
        (1_000_000, 6_000, 4_000, 0),
        (100_000, 600, 10_000, 0),
    ):
        table = purchases(count, users, items)
        yield Workload(
            f"top 10 for all: {count:,} ratings, {users:,} users, {items:,} items",
            lambda table=table: howfar.Recommender(table, "user", "item", "rating").recommend(),
            {"implicit": partial(with_implicit, table)},
            partial(check_lists, table),
            target,
        )


def analyses():
    from sklearn.cluster import KMeans
    from sklearn.datasets import make_blobs
    from sklearn.metrics import adjusted_rand_score
    from sklearn.model_selection import cross_val_score
    from sklearn.neighbors import KNeighborsClassifier, LocalOutlierFactor

    X, truth = make_blobs(20_000, 16, centers=5, cluster_std=3, random_state=0)
    X[0] *= 4
    scaled = X / X.std(axis=0)
    table = pl.DataFrame(X).with_columns(label=pl.Series(truth).replace_strict(range(5), list("abcde")))

    def holds(condition):
        assert condition

    yield Workload(
        "outliers with reasons 20,000x16",
        lambda: howfar.outliers(X).to_frame(),
        {"scikit-learn LOF": lambda: LocalOutlierFactor(metric="manhattan", n_jobs=-1).fit(scaled)},
        lambda found: holds(found["rank"][0] == 1),
    )

    def their_prediction():
        model = KNeighborsClassifier(15, metric="manhattan", n_jobs=-1)
        return cross_val_score(model, scaled[:10_000], truth[:10_000]), model.fit(
            scaled[:10_000], truth[:10_000]
        ).predict_proba(scaled[10_000:])

    yield Workload(
        "predict, choosing k by cross-validation 10,000x10,000x16",
        lambda: howfar.predict(table[:10_000], table[10_000:], "label").to_frame(),
        {"scikit-learn, one k": their_prediction},
        lambda found: holds((found["prediction"] == table["label"][10_000:]).mean() > 0.99),
    )

    yield Workload(
        "segments, labels only 20,000x16",
        lambda: howfar.segments(X, 5).labels,
        {"scikit-learn": lambda: KMeans(5, n_init=10).fit(scaled)},
        lambda labels: holds(adjusted_rand_score(truth, labels) > 0.99),
    )

    def our_segments():
        found = howfar.segments(X, 5)
        return found.labels, found.profile, found.summary

    yield Workload(
        "segments with profile, stability and evidence 20,000x16",
        our_segments,
        {"scikit-learn, labels only": lambda: KMeans(5, n_init=10).fit(scaled)},
        lambda found: holds(adjusted_rand_score(truth, found[0]) > 0.99),
    )


def groups():
    yield Group("Recommendations", recommendations())
    yield Group("Analyses in one call", analyses())
