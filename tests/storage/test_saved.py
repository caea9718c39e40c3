import numpy as np
import pytest

from howfar import InputError
from howfar.storage import saved
from howfar.storage.atomic import replacing

ARRAYS = {
    "rows": np.arange(12.0).reshape(4, 3),
    "by column": np.asfortranarray(np.arange(6, dtype=np.float32).reshape(2, 3)),
    "strided é": np.arange(10)[::3],
    "names": np.array(["ann", "bö"]),
    "empty": np.empty((0, 5)),
}


@pytest.fixture
def path(tmp_path):
    saved.save(tmp_path / "saved", "index", {"p": 1.5}, ARRAYS)
    return tmp_path / "saved"


def assert_whole(found):
    assert found.metadata == {"p": 1.5}
    assert list(found.arrays) == list(ARRAYS)
    for name, array in found.arrays.items():
        np.testing.assert_array_equal(array, ARRAYS[name], strict=True)


def test_arrays_come_back_aligned_and_read_only(path):
    found = saved.load(path, "index")
    assert_whole(found)
    assert all(array.ctypes.data % 64 == 0 and not array.flags.writeable for array in found.arrays.values())


def test_numpy_reads_the_container(path):
    with np.load(path) as archive:
        np.testing.assert_array_equal(archive["rows"], ARRAYS["rows"])


def test_a_changed_byte_is_reported_or_harmless(path):
    whole, refused = path.read_bytes(), 0
    for position in range(len(whole)):
        copy = path.with_name(f"copy{position}")
        copy.write_bytes(whole[:position] + bytes([whole[position] ^ 0x55]) + whole[position + 1 :])
        try:
            assert_whole(saved.load(copy, "index"))
        except InputError:
            refused += 1
    assert refused > len(whole) / 2


def test_each_wrong_file_has_its_own_message(path, monkeypatch):
    with pytest.raises(InputError, match=r"a saved index, not a saved space.*Index\.load"):
        saved.load(path, "space")
    with monkeypatch.context() as patch:
        patch.setattr(saved, "VERSION", 0)
        with pytest.raises(InputError, match="newer howfar"):
            saved.load(path, "index")
    path.write_bytes(path.read_bytes()[:-40])
    with pytest.raises(InputError, match="cut short"):
        saved.load(path, "index")
    path.write_text("a,b\n1,2\n")
    with pytest.raises(InputError, match="not a file that howfar saved"):
        saved.load(path, "index")
    with pytest.raises(InputError, match="No such file"):
        saved.load(path.with_name("absent"), "index")


def test_a_failed_save_leaves_the_old_file(path):
    with pytest.raises(ValueError, match="pickle"):
        saved.save(path, "index", {}, {"objects": np.array([None])})
    assert_whole(saved.load(path, "index"))
    assert list(path.parent.iterdir()) == [path]


def test_replacing_keeps_links_and_permissions(path):
    path.chmod(0o600)
    link = path.with_name("link")
    link.symlink_to(path)
    with replacing(link) as file:
        file.write(b"new")
    assert link.is_symlink()
    assert (path.read_bytes(), path.stat().st_mode & 0o777) == (b"new", 0o600)
