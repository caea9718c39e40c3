import numpy as np
import polars as pl
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import howfar


@pytest.fixture
def command(howfar_command):
    return lambda line, **options: howfar_command(*line.split(), **options)


@pytest.mark.parametrize("memory", [None, "100kB"])
def test_series_with_several_channels(command, rng, memory):
    series = rng.normal(size=(60, 20, 3))
    np.save("all.npy", series)
    np.save("one.npy", series[7])
    expected = howfar.neighbors(series, k=2, metric="dtw")
    with howfar.settings(memory=memory):
        assert_allclose(command("neighbors all.npy -k 2 --metric dtw").frame["distance"], expected[0].ravel())
        assert_array_equal(
            command("neighbors all.npy -k 2 --metric dtw --for 7").frame["neighbor"].astype(int), expected[1][7]
        )
        assert command("neighbors all.npy -k 1 --metric dtw --queries one.npy").out.endswith("\n0,1,7,0.0\n")
        assert "--metric dtw" in command("neighbors all.npy", status=2).err


@pytest.mark.parametrize("memory", [None, "100kB"])
def test_embeddings_in_parquet_and_in_a_folder_of_arrays(command, rng, memory, tmp_path):
    vectors = rng.normal(size=(400, 32))
    pl.DataFrame({"doc": [f"d{row}" for row in range(400)], "vector": vectors}).write_parquet("docs.parquet")
    (tmp_path / "parts").mkdir()
    for number, part in enumerate(np.split(vectors, 4)):
        np.save(f"parts/{number}.npy", part)
    nearest = howfar.neighbors(vectors, k=3).indices
    with howfar.settings(memory=memory):
        found = command("neighbors docs.parquet --id doc --for d305 -k 3").frame
        assert found["neighbor"].to_list() == [f"d{row}" for row in nearest[305]]
        assert_array_equal(command("neighbors parts -k 3").frame["neighbor"].astype(int), nearest.ravel())
        assert command("matrix parts --sample 5").frame.shape == (5, 6)
