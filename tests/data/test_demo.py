import pytest

from skinlab.data import DemoData, demo


def test_the_data_is_the_same_on_every_machine_and_says_what_it_is(tmp_path, monkeypatch):
    cohorts = []
    for folder in "one", "other":
        monkeypatch.setenv("SKINLAB_CACHE", str(tmp_path / folder))
        cohorts.append(DemoData(images=30).read())
    one, other = cohorts
    assert one.table["content"].tolist() == other.table["content"].tolist()
    assert (len(one.table), len(one.classes), one.has_metadata) == (30, 4, True)
    assert one.table["lesion"].duplicated().any()
    assert any("synthetic" in note and "data=local data.root=" in note for note in one.notes)


def test_interrupted_generation_is_not_taken_for_whole(tmp_path, monkeypatch):
    def interrupt(*_):
        raise KeyboardInterrupt

    monkeypatch.setenv("SKINLAB_CACHE", str(tmp_path))
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(demo, "_with_hair", interrupt)
        DemoData(images=20).read()
    assert len(DemoData(images=20).read().table) == 20
