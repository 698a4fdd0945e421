from tests.helpers import only_run, tiny, write_image


def test_runs_says_where_it_looked(skinlab):
    outcome = skinlab("runs", "elsewhere")
    assert outcome.code == 1
    assert "no runs in elsewhere" in outcome.err


def test_the_cache_is_shown_and_freed_but_other_files_stay(skinlab, tmp_path, monkeypatch):
    monkeypatch.setenv("SKINLAB_CACHE", str(tmp_path))
    parts = "images", "downloads", "audit", "demo"
    own = [write_image(tmp_path / part / name) for part in parts for name in ("20240101.jpg", "clinic/a.jpg")]
    downloaded = write_image(tmp_path / "downloads" / "ham10000" / "a.jpg")
    assert skinlab("train", *tiny("split=by_image")).code == 0
    assert "preprocessed images 0.3 MB" in " ".join(skinlab("cache").out.split())  # 60 images of 40 x 40 x 3 bytes

    assert "no part 'runs'" in skinlab("cache", "--clear", "images", "--clear", "runs").err
    assert "Freed 0.3 MB" in skinlab("cache", "--clear", "images").out
    assert not list(tmp_path.rglob("*.shard"))
    assert downloaded.exists()
    assert skinlab("cache", *(f"--clear={part}" for part in parts)).code == 0
    assert {path for part in parts for path in (tmp_path / part).rglob("*.*")} == set(own)

    only_run("runs").folder.joinpath("metrics.json").unlink()
    assert "interrupted" in skinlab("runs").out
