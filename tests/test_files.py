import pytest

from skinlab.files import cache_folder, digest, replacing, write_text


def test_a_failed_write_keeps_the_old_file_and_leaves_nothing_else(tmp_path):
    write_text(path := tmp_path / "table.csv", "é\r\n")
    with pytest.raises(KeyboardInterrupt), replacing(path) as scratch:
        scratch.write_text("half")
        raise KeyboardInterrupt
    assert {file: file.read_bytes() for file in tmp_path.iterdir()} == {path: "é\r\n".encode()}


def test_the_cache_follows_its_variable(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.setenv("SKINLAB_CACHE", "~/my cache")
    assert cache_folder("images") == tmp_path / "my cache/images"


def test_a_digest_ignores_the_order_of_keys_but_not_of_items():
    assert digest({"a": 1, "b": [2, 3]}) == digest({"b": [2, 3], "a": 1}) != digest({"a": 1, "b": [3, 2]})
