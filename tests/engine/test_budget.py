import pytest

import howfar
from howfar.engine import memory


@pytest.mark.parametrize(
    ("given", "count"), [("500MB", 5e8), ("1.5 GiB", 1.5 * 2**30), ("2g", 2e9), (10**6, 1e6), (3e16, 3e16)]
)
def test_sizes(given, count):
    with howfar.settings(memory=given):
        assert memory.budget() == count


@pytest.mark.parametrize("given", [500, "lots", -1, True, "50%"])
def test_what_is_no_size(given):
    with pytest.raises(howfar.InputError, match="500MB"), howfar.settings(memory=given):
        pass


@pytest.mark.parametrize(
    ("line", "folder", "limit_file", "use"),
    [
        ("0::/jobs/mine", "jobs", "memory.max", "anon 30000000\nfile 900000000\nanon_thp 5\nshmem 10000000"),
        ("0::/", "", "memory.max", "anon 40000000"),
        ("4:memory:/docker/unseen", "memory", "memory.limit_in_bytes", "rss 7\ntotal_rss 40000000\ntotal_cache 9"),
    ],
)
def test_the_default_is_half_of_what_a_container_has_left(tmp_path, monkeypatch, line, folder, limit_file, use):
    (tmp_path / "jobs" / "mine").mkdir(parents=True)
    (tmp_path / "jobs" / "mine" / "memory.max").write_text("max\n")
    (tmp_path / folder).mkdir(exist_ok=True)
    (tmp_path / folder / limit_file).write_text("100000000\n")
    (tmp_path / folder / "memory.stat").write_text(use + "\n")
    (tmp_path / "own").write_text(f"9:name=systemd:/\n{line}\n")
    monkeypatch.setattr(memory, "_GROUPS", tmp_path)
    monkeypatch.setattr(memory, "_OWN_GROUPS", tmp_path / "own")
    assert memory.budget() == 30_000_000
