"""A sparse search only skips work: it equals a sort of the matrix, on data built to break it."""

import numpy as np
import pytest
from oracles import assert_matches_match, assert_neighbors_match
from scipy import sparse

import howfar
from howfar.codegen.target import target
from howfar.engine.choose import open_source
from howfar.inputs.sides import read_call


def documents(rng, rows=900, columns=3000, words=5, values=None):
    places = (np.repeat(np.arange(rows), words), rng.integers(columns, size=rows * words))
    return sparse.csr_array((rng.random(rows * words) + 0.1 if values is None else values, places), (rows, columns))


def scaled(X, factors):
    return sparse.csr_array(sparse.diags_array(np.asarray(factors, float)) @ X)


SETS = {
    "ordinary": documents,
    "ties": lambda rng: documents(rng, values=np.ones(4500)),
    "mixed signs": lambda rng: documents(rng, values=rng.choice([-1.0, 1.0], 4500)),
    "hardly any overlap": lambda rng: documents(rng, columns=100_000, values=np.ones(4500)),
    "duplicates": lambda rng: documents(rng)[rng.integers(60, size=900)],
    "empty rows": lambda rng: scaled(documents(rng, values=np.ones(4500)), rng.random(900) < 0.97),
    "huge and tiny rows": lambda rng: scaled(documents(rng, values=np.ones(4500)), rng.choice([1, 1e-200, 1e200], 900)),
    "one row with every column": lambda rng: sparse.vstack([np.ones((1, 3000)), documents(rng)], "csr"),
}


@pytest.mark.parametrize("metric", ["cosine", "dot", "euclidean", "jaccard"])
@pytest.mark.parametrize("name", SETS)
def test_search_equals_a_sort_of_the_matrix(rng, name, metric):
    X, options = SETS[name](rng), {"metric": metric, "undefined": "unrelated" if metric == "cosine" else "nan"}
    matrix = howfar.pairwise(X[:150], X, **options)
    for k in (1, 10, 200):
        assert_neighbors_match(howfar.neighbors(X[:150], X, k=k, **options), matrix)
    for radius in np.sort(matrix[5])[[3, 450]]:
        assert_matches_match(howfar.within(X[:150], X, radius=radius, **options), matrix, radius)
    alone = howfar.neighbors(X, k=4, **options)
    with howfar.settings(shortcuts=False):
        np.testing.assert_array_equal(tuple(alone), tuple(howfar.neighbors(X, k=4, **options)))


@pytest.mark.parametrize("metric", ["cosine", "dot", "euclidean", "jaccard"])
def test_the_data_above_do_reach_the_shortcut(rng, metric):
    assert open_source(*read_call(SETS["ties"](rng), None, metric, {})).for_search(10, None)._skips


def test_an_undefined_row_that_no_query_touches_is_still_reported(rng):
    X = documents(rng)
    with pytest.raises(howfar.UndefinedError, match="row 900 of Y"):
        howfar.neighbors(X, sparse.vstack([X, sparse.csr_array((1, 3000))]), k=1, metric="cosine")


@pytest.mark.parametrize("instructions", sorted({target().name, "generic"}))
@pytest.mark.parametrize("common", [0, 3])
def test_many_references_in_several_blocks(rng, common, instructions):
    Y = sparse.hstack([rng.random((9001, common)).round(1), documents(rng, 9001)], "csr")
    X, norms = Y[[0, 4500, 9000]], np.sqrt(Y.multiply(Y).sum(axis=1))
    with howfar.settings(instructions=instructions):
        matrix = howfar.pairwise(X, Y, "cosine")
        np.testing.assert_allclose(matrix, 1 - (X @ Y.T).toarray() / norms / norms[[0, 4500, 9000], None], atol=1e-15)
        np.testing.assert_array_equal(howfar.paired(X[[1] * 9001], Y, "cosine"), matrix[1])
        assert_neighbors_match(howfar.neighbors(X, Y, k=30, metric="cosine"), matrix)
        source, part = open_source(*read_call(X, Y, "cosine", {})), np.empty((3, 4500))
        source.prepare()
        source.fill(range(3), range(4192, 8692), part)
    np.testing.assert_array_equal(part, matrix[:, 4192:8692])


@pytest.mark.parametrize("spacing", [1, 1 << 30])
@pytest.mark.parametrize("queries", [3, 700])
def test_columns_are_found_however_far_apart_they_are(rng, queries, spacing):
    """Hashed features are looked up in a hash table. Few queries index only their own columns."""
    X, Y = documents(rng, queries, 500), documents(rng, 300, 400)
    expected = -X[:, :400].toarray() @ Y.toarray().T
    X, Y = (
        sparse.csr_array(
            (side.data, side.indices.astype(np.int64) * spacing, side.indptr), (side.shape[0], 500 * spacing)
        )
        for side in (X, Y)
    )
    matrix = howfar.pairwise(X, Y, "dot")
    np.testing.assert_allclose(matrix, expected, rtol=1e-14)
    assert_neighbors_match(howfar.Index(Y, "dot").neighbors(X, k=5), matrix)
