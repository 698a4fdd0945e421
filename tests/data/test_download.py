import hashlib
import io
import re
import shutil
import socket
import zipfile
from concurrent.futures import ThreadPoolExecutor
from importlib.resources import files
from types import SimpleNamespace

import numpy as np
import pytest
import yaml
from hypothesis import given, settings
from hypothesis import strategies as st

from skinlab.data import NamedData, OfficialSplit
from skinlab.data.downloading import fetching
from skinlab.data.downloading.fetching import Fetcher, FetchError
from skinlab.data.downloading.release import Release
from skinlab.errors import UserError
from tests.data.cohorts import ids, planned
from tests.data.server import serving
from tests.helpers import only_run, tiny, write_data_set, write_image

NAMED = ["ham10000", "isic2016", "isic2017", "isic2018", "isic2019", "isic2020", "milk10k", "paper1"]
TABLE, IMAGES = "ISBI2016_ISIC_Part3_Training_GroundTruth.csv", "ISBI2016_ISIC_Part3_Training_Data.zip"
IDS = [f"ISIC_{number:07}" for number in range(24)]
BODY = np.random.default_rng(0).bytes(600_000)


@pytest.fixture(autouse=True)
def pauses(monkeypatch, tmp_path):
    """Also gives each test an empty cache with room, and keeps a proxy from seeing its requests."""
    monkeypatch.setenv("SKINLAB_CACHE", str(tmp_path / "cache"))
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    monkeypatch.setattr(shutil, "disk_usage", lambda folder: SimpleNamespace(free=10**12))
    slept = []
    monkeypatch.setattr(fetching, "sleep", slept.append)
    return slept


@pytest.fixture
def server():
    with serving() as running:
        yield running


@pytest.fixture
def closed_port():
    with socket.socket() as reserved:
        reserved.bind(("127.0.0.1", 0))
        yield f"http://127.0.0.1:{reserved.getsockname()[1]}"


@pytest.fixture(scope="module")
def jpegs(tmp_path_factory):
    folder = tmp_path_factory.mktemp("jpegs")
    return {name: write_image(folder / f"{name}.jpg", seed).read_bytes() for seed, name in enumerate(IDS)}


def zipped(members):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return buffer.getvalue()


def release_of(name):
    return yaml.safe_load((files("skinlab.conf") / "data" / f"{name}.yaml").read_text())["release"]


@pytest.fixture
def small(server, jpegs):
    """A release in the form of ISIC 2016."""
    server.files[TABLE] = "".join(f"{name},{('benign', 'malignant')[int(name[-1]) % 2]}\n" for name in IDS).encode()
    server.files[IMAGES] = zipped({f"Data/{name}.jpg": content for name, content in jpegs.items()})
    checksum = "md5:" + hashlib.md5(server.files[IMAGES]).hexdigest()
    listed = {TABLE: {"rows": 24, "header": False}, IMAGES: {"megabytes": 602, "images": 24, "checksum": checksum}}
    return {"name": "small", "format": "ISIC 2016", "licence": "CC0", "base": server.url, "files": listed}


@pytest.fixture
def singles(server, jpegs):
    """A release in the form of paper 1."""
    rows = [f"{name},{('1. nevus', '9. melanoma')[int(name[-1]) % 2]},50,male,head/neck" for name in IDS]
    lesions = [f"{name},50,head/neck,BCN_{int(name[-1]) % 2},male" for name in IDS[:4]]
    server.files["MetaData2.csv"] = "\n".join(["name,diagnosis,age,sex,anatomloc", *rows]).encode()
    server.files["ISIC_2019_Training_Metadata.csv"] = "\n".join(
        ["image,age_approx,anatom_site_general,lesion_id,sex", *lesions]
    ).encode()
    listed = {name: {} for name in server.files}
    server.files |= {f"images/{name}.jpg": content for name, content in jpegs.items()}
    return NamedData(release=release_of("paper1") | {"files": listed}, mirror=server.url)


def downloads(tmp_path, name="small"):
    return tmp_path / "cache" / "downloads" / name


class TestFetching:
    def test_a_cut_file_goes_on_from_where_it_broke(self, server, tmp_path):
        server.files["a"], server.faults["a"] = BODY, ["cut", "cut"]
        Fetcher().fetch(f"{server.url}/a", tmp_path / "a")
        starts = [start for _, start in server.asked]
        assert (tmp_path / "a").read_bytes() == BODY
        assert 0 == starts[0] < starts[1] < starts[2]

    def test_any_run_of_passing_faults_gives_the_whole_file(self, server, tmp_path):
        @settings(max_examples=20)
        @given(st.lists(st.sampled_from(["cut", "hang up", 429, 503]), max_size=5), st.booleans(), st.integers(0, 4))
        def check(faults, resumes, quarters):
            server.files["a"], server.faults["a"], server.resumes = BODY, [503, *faults], resumes
            (tmp_path / "a").write_bytes(BODY[: len(BODY) * quarters // 4])
            Fetcher().fetch(f"{server.url}/a", tmp_path / "a")
            assert (tmp_path / "a").read_bytes() == BODY

        check()

    def test_a_busy_server_gets_longer_pauses_and_the_wait_it_asks_for(self, server, tmp_path, pauses, capsys):
        server.files["a"], server.faults["a"] = BODY, [503, 429, *[503] * 9]
        with pytest.raises(FetchError, match="answered 503"):
            Fetcher().fetch(f"{server.url}/a", tmp_path / "a")
        assert pauses == [1, 7, 4, 8, 16, 32]
        assert "Trying again in 7 s" in capsys.readouterr().out


def test_a_set_downloads_on_first_use_and_trains(skinlab, server, small, tmp_path):
    option = {"defaults": ["local"], "_target_": "skinlab.data.NamedData", "root": None, "release": small}
    (tmp_path / "conf/data").mkdir(parents=True)
    (tmp_path / "conf/data/small.yaml").write_text(yaml.safe_dump(option))
    server.faults[IMAGES] = [503, "cut", 429]
    outcome = skinlab("train", "--config-dir", "conf", *tiny("data=small"))
    assert outcome.code == 0, outcome.err
    assert outcome.out.startswith(f"Downloading small, about 602 MB, to {downloads(tmp_path)}. Licence: CC0.")
    assert len(only_run(tmp_path / "runs").cohort.table) == 24
    assert {path.name for path in downloads(tmp_path).iterdir()} - {".lock"} == {TABLE, IMAGES[:-4]}

    server.asked.clear()
    again = skinlab("train", "--config-dir", "conf", *tiny("data=small"))
    assert "Already finished" in again.out and "Downloading" not in again.out and not server.asked


def test_finished_files_survive_a_break(server, small):
    server.faults[IMAGES] = [404]
    with pytest.raises(UserError, match="answered 404") as error:
        NamedData(release=small).read()
    assert f"{IMAGES} from {server.url}/{IMAGES}" in str(error.value) and TABLE not in str(error.value)
    assert len(NamedData(release=small).read().table) == 24
    assert [name for name, _ in server.asked] == [TABLE, IMAGES, IMAGES]


def test_two_readers_download_once(server, small):
    with ThreadPoolExecutor(2) as pool:
        assert list(pool.map(lambda _: len(NamedData(release=small).read().table), range(2))) == [24, 24]
    assert len(server.asked) == 2


@pytest.mark.parametrize(
    ("name", "facts", "content", "message"),
    [
        (TABLE, {}, b"<html>Please log in</html>", "has 1 rows instead of 24"),
        (IMAGES, {}, zipped({"a.jpg": ""}), "has the md5 checksum"),
        (IMAGES, {"checksum": None}, zipped({"a.jpg": "", "__MACOSX/._a.jpg": ""}), "holds 1 images instead of 24"),
        (IMAGES, {"checksum": None}, zipped({"a.jpg": "x"})[:-30], "is not a whole zip archive"),
        (IMAGES, {"checksum": None, "images": 1}, zipped({"../a.jpg": ""}), "outside its folder"),
    ],
    ids=["rows", "checksum", "images", "broken", "outside"],
)
def test_a_wrong_file_is_discarded(server, small, tmp_path, name, facts, content, message):
    right, server.files[name] = server.files[name], content
    with pytest.raises(UserError, match=message):
        NamedData(release=small | {"files": small["files"] | {name: small["files"][name] | facts}}).read()
    assert {path.name for path in downloads(tmp_path).rglob("*")} <= {".lock", TABLE} - {name}
    assert not list(tmp_path.rglob("*.jpg"))
    server.files[name] = right
    assert len(NamedData(release=small).read().table) == 24


def test_a_full_disk_is_told_before_the_first_byte(server, small, monkeypatch):
    monkeypatch.setattr(shutil, "disk_usage", lambda folder: SimpleNamespace(free=10**9))
    with pytest.raises(UserError, match=r"needs 1\.2 GB .* has 1\.0 GB free"):
        NamedData(release=small).read()
    assert not server.asked


@pytest.mark.parametrize("name", NAMED)
def test_offline_the_error_names_the_files_and_their_folder(skinlab, closed_port, tmp_path, pauses, name):
    outcome = skinlab("train", f"data={name}", f"data.mirror={closed_port}")
    assert outcome.code == 1 and f"put these files into {downloads(tmp_path, name)}" in outcome.err
    assert all(f"{file} from {closed_port}/{file}" in outcome.err for file in release_of(name)["files"])
    assert "Licence: CC" in outcome.out and sum(pauses) <= 3


def test_files_put_there_by_hand_are_checked_and_kept(server, small, closed_port, tmp_path):
    folder, data = downloads(tmp_path), NamedData(release=small, mirror=closed_port)
    folder.mkdir(parents=True)
    (folder / TABLE).write_bytes(server.files[TABLE])
    (folder / IMAGES).write_bytes(server.files[IMAGES][:-1])
    with pytest.raises(UserError, match="Delete it, or replace it"):
        data.read()
    assert (folder / IMAGES).exists()
    (folder / IMAGES).write_bytes(server.files[IMAGES])
    assert len(data.read().table) == 24 and (folder / IMAGES).exists()


def test_a_root_is_read_in_place_of_downloading(server, small, jpegs, tmp_path):
    (tmp_path / "mine").mkdir()
    for name, content in {TABLE: server.files[TABLE], **{f"{name}.jpg": jpegs[name] for name in IDS}}.items():
        (tmp_path / "mine" / name).write_bytes(content)
    assert len(NamedData(release=small, root=tmp_path / "mine").read().table) == 24
    assert not server.asked and not downloads(tmp_path).exists()
    with pytest.raises(UserError, match="holds another data set"):
        NamedData(release=small, root=write_data_set(tmp_path / "other")).read()
    with pytest.raises(UserError, match="has no effect"):
        NamedData(release=small, root=tmp_path / "mine", mirror=server.url).read()


class TestSingleImages:
    def test_those_that_are_gone_are_listed_and_not_asked_for_again(self, server, singles, tmp_path):
        del server.files[f"images/{IDS[9]}.jpg"]
        server.faults[f"images/{IDS[5]}.jpg"] = [429, "cut", 503]
        cohort = singles.read()
        assert cohort.dropped["image_id"].tolist() == [IDS[9]] and len(cohort.table) == 23
        assert (downloads(tmp_path, "paper1") / "gone.txt").read_text() == f"{IDS[9]}\n"
        assert cohort.table["group"][:5].tolist() == ["BCN_0", "BCN_1", "BCN_0", "BCN_1", IDS[4]]
        server.asked.clear()
        assert "1 image(s) are gone" in singles.read().notes[-1] and not server.asked

    def test_many_that_are_gone_need_consent(self, server, singles):
        for name in IDS[:4]:
            del server.files[f"images/{name}.jpg"]
        with pytest.raises(UserError, match="lacks over 5% of the images"):
            singles.read()
        assert len(singles.model_copy(update={"missing_images": "drop"}).read().table) == 20

    def test_a_break_keeps_the_images_that_came(self, server, singles):
        last = f"images/{IDS[-1]}.jpg"
        right, server.files[last] = server.files[last], b"<html>Please log in</html>"
        with pytest.raises(UserError, match="is not a JPEG image"):
            singles.read()
        server.files[last], server.asked[:] = right, []
        assert len(singles.read().table) == 24 and server.asked == [(last, 0)]


def unchecked(name):
    release = release_of(name)
    return release | {"files": {file: {} for file in release["files"]}}


def test_isic_2018_scores_its_official_test_set(server, jpegs):
    parts = {"Training": IDS[:16], "Validation": IDS[16:18], "Test": IDS[18:]}

    def table(header, part, row):
        return "\n".join([header, *(row(name, int(name[-1]) % 2) for name in parts[part])]).encode()

    for part, names in parts.items():
        start = f"ISIC2018_Task3_{part}_"
        truth = table("image,MEL,NV,BCC,AKIEC,BKL,DF,VASC", part, lambda name, m: f"{name},{m},{1 - m},0,0,0,0,0")
        server.files[f"{start}GroundTruth.zip"] = zipped({f"{start}GroundTruth/{start}GroundTruth.csv": truth})
        images = {f"{start}Input/{name}.jpg": jpegs[name] for name in names}
        server.files[f"{start}Input.zip"] = zipped(images | {f"{start}Input/LICENSE.txt": "CC BY-NC, version 4.0"})
    server.files["ISIC2018_Task3_Training_LesionGroupings.csv"] = table(
        "image,lesion_id,diagnosis_confirm_type", "Training", lambda name, m: f"{name},HAM_{name},histopathology"
    )
    for file, part in {"HAM10000_metadata.csv": "Training", "ISIC2018_Task3_Test_Metadata.csv": "Test"}.items():
        header = "lesion_id,image_id,dx,dx_type,age,sex,localization,dataset"
        server.files[file] = table(header, part, lambda name, m: f"HAM_{name},{name},nv,histo,45.0,male,back,vienna")
    split = OfficialSplit()(NamedData(release=unchecked("isic2018"), mirror=server.url).read())
    assert [sorted(ids(split, part)) for part in ("train", "val", "test")] == list(parts.values())
    assert split.part("test")["label"].tolist() == ["nevus", "melanoma"] * 3
    assert set(split.part("train")["age"]) == set(split.part("test")["age"]) == {45}


@pytest.fixture(scope="module")
def real(shared):
    """The publishers' tables, by the names that they are downloaded under."""
    paths = {path.name: path for folder in ("data", "tables") for path in (shared / folder).rglob("*.csv")}
    return paths | {"HAM10000_metadata.csv": shared / "tables/ham10000_dataverse/HAM10000_metadata"}


@pytest.mark.slow
@pytest.mark.parametrize("name", ["ham10000", "isic2016", "isic2019", "isic2020", "milk10k"])
def test_a_set_is_read_as_it_arrives(real, server, tmp_path, name):
    release = unchecked(name)
    tables = {file: real[file].read_bytes() for file in release["files"] if file.endswith(".csv")}
    listed = sorted(set(re.findall(r"ISIC_\d{7}(?:_downsampled)?", b"".join(tables.values()).decode())))
    sample = listed[:: len(listed) // 300]
    images = {f"Input/{id}.jpg": write_image(tmp_path / "a.jpg", seed).read_bytes() for seed, id in enumerate(sample)}
    archives = [file for file in release["files"] if file not in tables]
    server.files |= tables | dict.fromkeys(archives, zipped({})) | {archives[0]: zipped(images)}
    cohort = NamedData(release=release, mirror=server.url, missing_images="drop").read()
    assert set(cohort.table["image_id"]) <= set(sample) and len(cohort.table) > 100
    assert len(cohort.table) + len(cohort.dropped) == len(listed)
    assert cohort.has_metadata == (name != "isic2016")


@pytest.mark.slow
def test_the_publishers_tables_pass_their_checks(real):
    listed = {name: file for option in NAMED for name, file in Release(**release_of(option)).files.items()}
    assert len(listed.keys() & real.keys()) >= 16
    for name in listed.keys() & real.keys():
        listed[name].check_table(real[name])


@pytest.mark.slow
def test_isic_2017_downloads_whole(shared, server):
    for path in (shared / "data/isic2017").iterdir():
        if path.is_dir():
            members = {f"{path.name}/{file.name}": file.read_bytes() for file in path.iterdir()}
            server.files[f"{path.name}.zip"], server.faults[f"{path.name}.zip"] = zipped(members), ["cut", 503]
        else:
            server.files[path.name] = path.read_bytes()
    cohort = planned("data=isic2017", f"data.mirror={server.url}", "split=official")
    assert len(ids(cohort, "test")) == 600 and len(cohort.table) + len(cohort.dropped) == 2750
    assert cohort.has_metadata
