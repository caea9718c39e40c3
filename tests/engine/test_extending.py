"""A new metric is one file, and a new reduction knows no metric."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from scipy.sparse import csr_array

import howfar
from howfar.engine import blocks, schedule

NEW_FILE = """
import numpy as np

from howfar.metrics.registry import METRIC, NONNEGATIVE, family


@family("Trial")(satisfies=METRIC, range=NONNEGATIVE, definition="sum sqrt(abs(x - y))")
def rooted_gaps(x, y):
    return np.sum(np.sqrt(abs(x - y)))
"""
ITS_USES = """
import pickle

import numpy as np
from scipy.sparse import csr_array

import howfar
from howfar.metrics.registry import named

name, X = "rooted_gaps", np.array([[0.0, 0], [1, 4], [10, 4]])
true = np.sqrt(abs(X[:, None] - X)).sum(axis=2)
assert named(name).is_builtin and name in howfar.catalog()["name"]
assert howfar.distance(X[0], X[1], name) == 3
assert howfar.distance([0, np.nan], X[1], name, missing="skip") == 2
np.testing.assert_allclose(howfar.pairwise(csr_array(X), metric=name), true)
np.testing.assert_allclose(howfar.similarity(X, metric=name), 1 / (1 + true))
index = pickle.loads(pickle.dumps(howfar.Index(X, name)))
assert index.neighbors(k=1).indices.tolist() == [[1], [0], [1]]
assert index.within(radius=3).indices.tolist() == [1, 0, 2, 1]
"""


def test_a_metric_is_one_file(tmp_path):
    package = shutil.copytree(Path(howfar.__file__).parent, tmp_path / "howfar")
    (package / "metrics" / "trial.py").write_text(NEW_FILE)
    (tmp_path / "rows.csv").write_text("a,b\n0.5,0.5\n1.5,4.5\n9.5,4.25\n")
    environment = {**os.environ, "PYTHONPATH": str(tmp_path)}
    for arguments in (["-c", ITS_USES], ["-m", "howfar", "neighbors", "rows.csv", "--metric", "rooted_gaps"]):
        run = subprocess.run(
            [sys.executable, *arguments], cwd=tmp_path, env=environment, capture_output=True, text=True
        )
        assert run.returncode == 0, run.stderr


def farthest(source):
    """A reduction that the engine does not have: each query's largest distance."""
    source.prepare()
    parts = []

    def work(block):
        for columns in blocks.steps(source, block):
            distances = np.empty((len(block.rows), len(columns)), source.dtype)
            source.fill(block.rows, columns, distances)
            parts.append((block.rows, distances.max(axis=1)))
            yield distances.size

    schedule.run(blocks.tasks(source), work, threads=blocks.threads(source))
    largest = np.full(source.shape[0], -np.inf)
    for rows, part in parts:
        np.maximum.at(largest, rows, part)
    return largest


@pytest.mark.parametrize(
    ("metric", "convert"),
    [
        ("mahalanobis", np.asarray),
        (lambda x, y: np.sum(x * y - y), np.asarray),
        ("cosine", csr_array),
        ("jaccard", lambda rows: [set(row) for row in rows.tolist()]),
        ("levenshtein", lambda rows: ["".join(map(str, row)) for row in rows]),
        ("dtw", np.asarray),
    ],
)
def test_a_reduction_serves_every_metric(rng, metric, convert):
    rows = convert(rng.integers(1, 9, size=(700, 5)))
    np.testing.assert_array_equal(
        farthest(howfar.Index(rows, metric).source()), howfar.pairwise(rows, metric=metric).max(1)
    )
