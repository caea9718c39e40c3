import socket
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from howfar.cli import jobs


@pytest.fixture
def files(howfar_command, rng):
    table = pd.DataFrame(
        {"id": [f"=c{i}" for i in range(400)], "age": rng.integers(90, size=400), "city": ["a", "b"] * 200}
    )
    table.to_csv("t.csv", index=False)
    table[:50].to_csv("new.csv", index=False)
    np.save("t.npy", rng.integers(3, size=(400, 30)))
    np.save("new.npy", rng.integers(3, size=(50, 30)))


@pytest.mark.parametrize("suffix", ["csv", "npy"])
@pytest.mark.parametrize(
    "command",
    [["neighbors"], ["neighbors", "--radius", 4.5], ["neighbors", "--queries", "new"], ["matrix", "--similarity"]],
)
def test_a_small_budget_changes_no_output(howfar_command, files, command, suffix):
    command = [command[0], f"t.{suffix}", *(f"new.{suffix}" if word == "new" else word for word in command[1:])]
    assert howfar_command(*command, "--memory", "250kB").out == howfar_command(*command).out
    howfar_command(*command, "--memory", "250kB", "-o", "pieces.npy")
    howfar_command(*command, "-o", "whole.npy")
    assert np.array_equal(np.load("pieces.npy"), np.load("whole.npy"))


def test_a_size_without_a_unit_is_refused(howfar_command):
    assert "'500MB'" in howfar_command("neighbors", "people.csv", "--memory", 500, status=2).err


@pytest.mark.filterwarnings("ignore::ResourceWarning")
def test_a_scheduler_that_is_not_there(howfar_command, monkeypatch):
    monkeypatch.setattr(jobs, "_CONNECT_SECONDS", 0.3)
    Path("found.csv").write_text("earlier")
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        address = f"127.0.0.1:{closed.getsockname()[1]}"
        said = howfar_command("neighbors", "people.csv", "--scheduler", address, "-o", "found.csv", status=2).err
    assert f"Cannot reach a Dask scheduler at {address}" in said
    assert Path("found.csv").read_text() == "earlier"


def test_embeddings_in_parquet_keep_their_ids_in_every_command(howfar_command, rng):
    vectors = rng.normal(size=(60, 6)) + 20 * (np.arange(60)[:, None] % 2)
    docs = pd.DataFrame({"key": [f"d{i}" for i in range(60)], "embedding": list(vectors)})
    docs.to_parquet("docs.parquet")
    docs[5:7].assign(key=["a", "b"]).to_parquet("new.parquet")
    found = howfar_command("neighbors", "docs.parquet", "--id", "key", "--queries", "new.parquet", "-k", 1).frame
    assert found[["id", "neighbor"]].to_numpy().tolist() == [["a", "d5"], ["b", "d6"]]
    groups = howfar_command("segments", "docs.parquet", "--id", "key", "--memory", "1GB").frame
    assert set(groups.groupby("segment")["id"].agg(frozenset)) == {frozenset(docs.key[i::2]) for i in (0, 1)}
