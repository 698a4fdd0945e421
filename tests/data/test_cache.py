import errno
import multiprocessing
import os
import pickle
import resource
import shutil
import signal
import time
from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace

import numpy as np
import pytest

from skinlab.data import ImageCache, LocalData
from skinlab.errors import UserError
from skinlab.preprocessing import Preprocessing, ShadesOfGray
from tests.helpers import tiny, write_data_set, write_image

PLAIN = Preprocessing(size=16)
in_a_child = pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")


@pytest.fixture
def root(tmp_path, monkeypatch):
    monkeypatch.setenv("SKINLAB_CACHE", str(tmp_path / "cache"))
    monkeypatch.setattr("skinlab.data.cache._IMAGES_PER_SHARD", 10)
    return write_data_set(tmp_path / "data")


@pytest.fixture
def table(root):
    return LocalData(root=root).read().table


@pytest.fixture
def prepared(monkeypatch):
    """The arguments of each call that preprocesses an image."""
    calls, prepare = [], Preprocessing.__call__
    monkeypatch.setattr(Preprocessing, "__call__", lambda *arguments: calls.append(arguments) or prepare(*arguments))
    return calls


def assert_serves(cache, table, preprocessing=PLAIN):
    served = [cache[row] for row in range(len(cache))]
    np.testing.assert_array_equal(served, [preprocessing(path) for path in table["path"]])


def exit_code(work):
    child = multiprocessing.get_context("fork").Process(target=work)
    child.start()
    child.join(60)
    return child.exitcode


def test_each_image_is_prepared_once_whatever_the_rows(table, prepared):
    ImageCache(table.iloc[5:9], PLAIN)
    shuffled = table.sample(40, replace=True, random_state=0)
    cache = ImageCache(shuffled, PLAIN)
    ImageCache(table, PLAIN)
    assert len(prepared) == 24
    assert_serves(pickle.loads(pickle.dumps(cache)), shuffled)  # as a spawned loader worker gets it


def test_the_largest_files_are_prepared_first(table, prepared, monkeypatch):
    monkeypatch.setattr("joblib.cpu_count", lambda: 1)
    ImageCache(table, PLAIN)
    sizes = [len(data) for _, data in prepared]
    assert sizes == sorted(sizes, reverse=True)
    assert sizes[0] > sizes[-1]


def test_moved_images_are_not_prepared_again(root, table, prepared):
    ImageCache(table, PLAIN)
    ImageCache(LocalData(root=root.rename(root.with_name("moved"))).read().table, PLAIN)
    assert len(prepared) == 24


def test_an_edit_that_keeps_size_and_time_is_noticed(root, prepared):
    (root / "images/img_00.jpg").unlink()
    path = write_image(root / "images/img_00.bmp", seed=100)
    ImageCache(LocalData(root=root).read().table, PLAIN)
    before = path.stat()
    time.sleep(0.02)  # a tick of the file system's clock
    os.utime(write_image(path, seed=101), ns=(before.st_atime_ns, before.st_mtime_ns))
    assert path.stat().st_size == before.st_size
    table = LocalData(root=root).read().table
    cache = ImageCache(table, PLAIN)
    assert len(prepared) == 25
    assert_serves(cache, table)


def test_an_edit_during_the_build_is_not_stored_as_the_old_image(table):
    write_image(table["path"].iloc[3], seed=100)
    with pytest.raises(UserError, match=r"img_03\.jpg changed while it was being read"):
        ImageCache(table, PLAIN)


def test_a_changed_setting_gets_its_own_pixels(table):
    colour = [Preprocessing(steps={"colour": ShadesOfGray(power=power)}, size=16) for power in (1, 6)]
    for preprocessing in [PLAIN, Preprocessing(size=20), *colour]:
        assert_serves(ImageCache(table, preprocessing), table, preprocessing)


@in_a_child
def test_a_killed_build_goes_on_from_its_last_whole_shard(table, prepared, tmp_path):
    def build_until_killed():
        prepare = Preprocessing.__call__
        Preprocessing.__call__ = lambda *arguments: (
            prepare(*arguments) if len(prepared) < 15 else os.kill(os.getpid(), signal.SIGKILL)
        )
        ImageCache(table, PLAIN)

    assert exit_code(build_until_killed) == -signal.SIGKILL
    assert list(tmp_path.rglob("*.partial"))
    cache = ImageCache(table, PLAIN)
    assert len(prepared) == 14
    assert not list(tmp_path.rglob("*.partial"))
    assert_serves(cache, table)


@in_a_child
def test_a_write_that_fails_halfway_leaves_nothing(table, tmp_path):
    def build_on_a_small_disk():
        resource.setrlimit(resource.RLIMIT_FSIZE, (5000, 5000))
        try:
            ImageCache(table, PLAIN)
        except OSError as error:
            os._exit(error.errno)

    assert exit_code(build_on_a_small_disk) == errno.EFBIG
    assert not [*tmp_path.rglob("*.partial"), *tmp_path.rglob("*.shard")]
    assert_serves(ImageCache(table, PLAIN), table)


def test_too_little_disk_is_reported_before_any_work(skinlab, root, prepared, monkeypatch):
    monkeypatch.setattr(shutil, "disk_usage", lambda path: SimpleNamespace(free=1000))
    outcome = skinlab("train", *tiny("data=local", f"data.root={root}"))
    assert outcome.code == 1
    assert "set SKINLAB_CACHE to another disk" in outcome.err
    assert not prepared


def test_racing_builds_share_the_work(table, prepared):
    with ThreadPoolExecutor(4) as pool:
        caches = list(pool.map(lambda _: ImageCache(table, PLAIN), range(4)))
    assert len(prepared) == 24
    for cache in caches:
        assert_serves(cache, table)


@pytest.mark.parametrize("kept_bytes", [0, 3, 40, 500, -1])
def test_a_shard_that_was_cut_short_is_built_again(table, kept_bytes):
    shard = min(ImageCache(table, PLAIN).folder.glob("*.shard"))
    shard.write_bytes(shard.read_bytes()[:kept_bytes])
    assert_serves(ImageCache(table, PLAIN), table)
