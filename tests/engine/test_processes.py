"""Threads, forks, signals and installs."""

import os
import shutil
import signal
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest

import howfar
from howfar.engine import progress
from howfar.once import once

posix_only = pytest.mark.skipif(os.name != "posix", reason="needs fork and signals")


def python(code, **options):
    return subprocess.run(
        [sys.executable, "-c", code], capture_output=True, text=True, check=True, timeout=60, **options
    )


def test_calls_from_several_threads(rng):
    X = rng.normal(size=(2000, 6))
    index = howfar.Index(X, "minkowski:p=4")
    with ThreadPoolExecutor(6) as pool:
        results = list(pool.map(lambda part: index.neighbors(part).indices, np.split(X, 20)))
    np.testing.assert_array_equal(np.vstack(results), howfar.neighbors(X, X, metric="minkowski:p=4").indices)


@posix_only
def test_a_forked_child_searches_and_compiles():
    code = """
import multiprocessing, numpy as np, howfar
X = np.random.default_rng(0).normal(size=(3000, 20))
def total(metric): return howfar.neighbors(X, metric=metric).indices.sum()
before = total("euclidean")
with multiprocessing.get_context("fork").Pool(2) as pool:
    print(pool.map(total, ["euclidean", "manhattan"]) == [before, total("manhattan")])
"""
    assert python(code).stdout == "True\n"


@posix_only
def test_a_fork_while_another_thread_is_at_work():
    code = """
import os, signal, threading, warnings, numpy as np, howfar
warnings.simplefilter("ignore")
X, done = np.ones((3, 20_000)), threading.Event()
def work():
    while not done.is_set(): howfar.pairwise(X, w=np.random.rand(20_000))
threading.Thread(target=work).start()
for _ in range(6):
    if not (child := os.fork()):
        signal.alarm(20)
        os._exit(int(howfar.pairwise(X, metric="manhattan").sum()))
    print(os.waitpid(child, 0)[1], end="")
done.set()
"""
    assert python(code).stdout == "000000"


def test_threads_that_race_for_an_attribute_get_the_same_one():
    class Slow:
        @once
        def value(self):
            both_are_computing.wait()
            return object()

    slow, both_are_computing = Slow(), threading.Barrier(2, timeout=20)
    with ThreadPoolExecutor(2) as pool:
        assert list(pool.map(lambda _: slow.value, range(2))) == [slow.value] * 2


@posix_only
def test_ctrl_c_stops_long_work():
    code = """
import numpy as np, howfar
X = np.random.default_rng(0).normal(size=(300_000, 60))
howfar.neighbors(X[:99], metric="minkowski:p=1.5")
print(flush=True)
howfar.neighbors(X, metric="minkowski:p=1.5")
"""
    with subprocess.Popen([sys.executable, "-c", code], stdout=subprocess.PIPE, stderr=subprocess.PIPE) as child:
        try:
            child.stdout.readline()
            time.sleep(0.5)
            child.send_signal(signal.SIGINT)
            assert b"KeyboardInterrupt" in child.communicate(timeout=20)[1]  # the whole job takes many minutes
        finally:
            child.kill()


def test_nothing_is_written_and_little_is_imported(tmp_path):
    shutil.copytree(Path(howfar.__file__).parent, tmp_path / "howfar", ignore=shutil.ignore_patterns("__pycache__"))
    before = sorted(tmp_path.rglob("*"))
    code = """
import sys, howfar
print(howfar.neighbors([[0], [3], [4]], k=1).indices.ravel(), {"scipy", "polars", "pandas", "rich"} & set(sys.modules))
"""
    home = {"HOME": str(tmp_path), "PYTHONPATH": str(tmp_path), "PYTHONDONTWRITEBYTECODE": "1"}
    assert python(code, cwd=tmp_path, env=os.environ | home).stdout == "[1 2 1] set()\n"
    assert sorted(tmp_path.rglob("*")) == before


def test_progress_only_when_asked_for(rng, capsys, monkeypatch):
    monkeypatch.setattr(progress, "_QUIET_SECONDS", 0)
    X = rng.normal(size=(2000, 30))
    howfar.neighbors(X)
    assert capsys.readouterr() == ("", "")
    with howfar.settings(progress=True, threads=1):
        howfar.neighbors(X)
    out, err = capsys.readouterr()
    assert not out
    assert "%" in err
