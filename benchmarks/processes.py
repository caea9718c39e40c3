"""Whole processes, from start to exit. howfar keeps no cache on disk, so a first run is like any other."""

import os
import subprocess
import sys
from functools import partial

import numpy as np

from benchmarks.harness import Group, Workload

ROWS = "import numpy as np; X = np.random.default_rng(0).normal(size=({}, 16))\n"
# The high-water mark that a child gets from getrusage starts at its parent's.
PEAK = "int(next(line for line in open('/proc/self/status') if 'VmHWM' in line).split()[1]) * 1024"


def run(*command):
    return subprocess.run([str(part) for part in command], check=True, capture_output=True, text=True).stdout


def python(code):
    return run(sys.executable, "-c", code)


def peak_bytes(code, after=""):
    """Return how far `code` raises the resident memory of a process that has run `after`."""
    if not os.path.exists("/proc/self/status"):
        return 0
    return int(python(f"{after}\nbefore = {PEAK if after else 0}\n{code}\nprint({PEAK} - before)").split()[-1])


def against(name, ours, library, peer):
    def check(printed):
        np.testing.assert_allclose(float(printed), float(python(peer)))

    peers = {library: partial(python, peer)}
    return Workload(name, partial(python, ours), peers, check, at_least=1, peak_bytes=partial(peak_bytes, ours))


def first_calls():
    rows = ROWS.format(100)
    yield against(
        "import and a first pairwise",
        rows + "import howfar; print(howfar.pairwise(X, X).sum())",
        "SciPy",
        rows + "from scipy.spatial.distance import cdist; print(cdist(X, X).sum())",
    )
    yield against(
        "import and a first neighbors",
        rows + "import howfar; print(howfar.neighbors(X).distances.sum())",
        "scikit-learn",
        rows + "from sklearn.neighbors import NearestNeighbors as N\n"
        "print(N(n_neighbors=10).fit(X).kneighbors()[0].sum())",
    )


def groups():
    yield Group("A fresh process", first_calls())
