import pytest

from howfar import Space


def write(path, words, encoding, plain_rows=3):
    lines = [f"r{row},{row * 3}" for row in range(plain_rows)] + [f"{word},4" for word in words]
    path.write_bytes("\n".join(["id,amount", *lines]).encode(encoding))
    return path


@pytest.mark.parametrize("encoding", ["utf-8", "cp1252", "utf-16-le"])
@pytest.mark.parametrize("plain_rows", [3, 300])
def test_one_accented_word_is_enough(tmp_path, encoding, plain_rows):
    for word in ("Genève", "São", "Køge", "Straße", "£5", "€5", "m²", "Œuvre", "Ísafjörður", "a\N{EN DASH}b"):
        space = Space(write(tmp_path / "t.csv", [word], encoding, plain_rows))
        assert space.ids[-1] == word
        assert any("encoding=" in note for note in space.notes) == (encoding == "cp1252")


def test_a_named_encoding_holds_for_new_rows_too(tmp_path):
    path = write(tmp_path / "t.csv", ["Москва", "Казань"], "cp1251")
    Space(path, encoding="cp1251").save(tmp_path / "saved")
    assert Space.load(tmp_path / "saved").pairwise(path)["id"][-2:].to_list() == ["Москва", "Казань"]
