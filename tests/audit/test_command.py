import re
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import safetensors.torch
import timm
import torch
from PIL import Image, ImageOps

from skinlab.audit import duplicates, features, matching, neighbours
from skinlab.audit.embeddings import NetworkEmbedder
from skinlab.data.tables import read_csv
from tests.audit.pictures import photographed_again, skin
from tests.helpers import write_data_set

NO_NETWORK = "backbone.pretrained=false"
MARKUP = "<b>mole"
COPIES = {
    "=identical": lambda image: image,
    "007": lambda image: image.resize((64, 64)),
    "mirrored": ImageOps.mirror,
    "turned": lambda image: image.transpose(Image.Transpose.ROTATE_90),
    "tilted": lambda image: image.rotate(40, Image.Resampling.BICUBIC),
}


@pytest.fixture(scope="module")
def planted(tmp_path_factory):
    """Copy n is of `img_n`, and `again` shows `img_9`. Only `turned` has a different label than its original."""
    folder = tmp_path_factory.mktemp("planted")
    rows = [(f"img_{n}", skin(n), (MARKUP, "melanoma")[n % 2], "train" if n < 16 else "val") for n in range(20)]
    for n, (name, edit) in enumerate(COPIES.items()):
        rows.append((name, edit(skin(n)), rows[n - (name == "turned")][2], "test" if n else "train"))
    rows += [("again", photographed_again(skin(9)), "melanoma", "test"), ("other", skin(99), MARKUP, "test")]
    for name, image, *_ in rows:
        image.save(folder / f"{name}.jpg", quality=90)
    table = pd.DataFrame(rows, columns=["image", "pixels", "label", "split"]).drop(columns="pixels")
    table.assign(lesion=range(len(table))).to_csv(folder / "labels.csv", index=False)
    return "data=local", f"data.root={folder}"


@pytest.fixture(scope="module")
def local_weights(tmp_path_factory):
    """An untrained network still tells the generated tints apart."""
    torch.manual_seed(0)
    file = tmp_path_factory.mktemp("weights") / "model.safetensors"
    safetensors.torch.save_file(timm.create_model("test_resnet").state_dict(), file)
    return "backbone.name=test_resnet", f"backbone.weights={file}"


def listed_pairs(folder="runs"):
    pairs = read_csv(Path(folder, "duplicates.csv"), ["image_a", "image_b"])
    assert list(pairs) == ["image_a", "image_b", "similarity"]
    assert pairs["similarity"].is_monotonic_decreasing
    return [set(pair) for pair in pairs[["image_a", "image_b"]].to_numpy()]


def test_planted_duplicates_are_found_and_reported_worst_first(skinlab, planted, local_weights):
    outcome = skinlab("audit", *planted, *local_weights)
    assert outcome.code == 0, outcome.err
    expected = [{name, f"img_{n}"} for n, name in enumerate(COPIES)] + [{"again", "img_9"}]
    assert sorted(map(sorted, listed_pairs())) == sorted(map(sorted, expected))
    assert listed_pairs()[0] == {"=identical", "img_0"}
    assert {path.name for path in Path("runs").iterdir()} == {
        "audit.html",
        "cohort.csv",
        "dropped.csv",
        "duplicates.csv",
    }

    page = Path("runs/audit.html").read_text()
    for text in outcome.out, page:
        leak, conflict = text.index("The split leaks: 5 of 6 test images"), text.index("labels disagree in 1 pair(s)")
        assert (
            leak < conflict < text.index("5 pair(s) of duplicates lie in different groups") < text.index("The pixels")
        )
    assert page.count("<img") == 2 * len(expected)
    assert MARKUP in outcome.out
    assert MARKUP not in page
    assert "\n'=identical," in Path("runs/duplicates.csv").read_text()


def test_the_unedited_list_closes_the_leak(skinlab, planted, local_weights):
    skinlab("audit", *planted, *local_weights)
    overrides = "data.columns.split=none", "split.duplicates=runs/duplicates.csv", "output_dir=again"
    assert "No held-out image" in skinlab("audit", *planted, *local_weights, *overrides).out
    groups = read_csv(Path("again/cohort.csv"), ["image_id", "group"]).groupby("group")["image_id"].agg(set)
    assert sorted(sorted(group) for group in groups if len(group) > 1) == sorted(map(sorted, listed_pairs()))


def test_a_second_audit_reuses_all_work_and_keeps_an_edited_list(skinlab, planted, local_weights, monkeypatch):
    skinlab("audit", *planted, *local_weights)
    first = Path("runs/duplicates.csv").read_text()
    Path("runs/duplicates.csv").write_text("edited")
    for owner, work in (features, "extract"), (matching, "compare"), (neighbours, "nearest_images"):
        monkeypatch.delattr(owner, work)
    monkeypatch.delattr(NetworkEmbedder, "__call__")
    assert skinlab("audit", *planted, *local_weights).code == 0
    assert Path("runs/duplicates.csv").read_text() == first
    assert Path("runs/duplicates.1.csv").read_text() == "edited"


def test_without_weights_copies_are_found_and_the_rest_is_said_to_be_left_out(skinlab, planted, monkeypatch):
    def offline(*arguments, pretrained, **options):
        assert pretrained
        raise ConnectionError("no route")

    monkeypatch.setattr(timm, "create_model", offline)
    outcome = skinlab("audit", *planted)
    for text in outcome.out, Path("runs/audit.html").read_text():
        assert "Only copies were searched for" in text
        assert "backbone.weights=FILE" in text
    assert all({name, f"img_{n}"} in listed_pairs() for n, name in enumerate(COPIES))
    assert "could not be loaded" in skinlab("audit", *planted, "backbone=resnet50").err


def test_many_copies_of_one_image_are_all_linked(skinlab, tmp_path):
    folder = write_data_set(tmp_path / "data", 30)
    for row in range(0, 24, 2):
        skin(0).save(folder / "images" / f"img_{row:02}.jpg", quality=60 + row)
    skinlab("audit", "data=local", "data.root=data", NO_NETWORK)
    linked = {"img_00"}
    for pair in listed_pairs() * 12:
        linked |= pair if pair & linked else set()
    assert linked == {f"img_{row:02}" for row in range(0, 24, 2)}


@pytest.mark.parametrize("gives_away", [False, True])
def test_gaps_and_sizes_that_give_away_the_label_are_named(skinlab, tmp_path, gives_away):
    marked = np.arange(80) % 2 == 1 if gives_away else np.arange(80) % 4 < 2
    folder = write_data_set(tmp_path / "data", 80, sex=np.where(marked, "", "male"), source=marked)
    for path in np.array(sorted((folder / "images").iterdir()))[marked]:
        Image.open(path).resize((30, 20)).save(path)
    out = skinlab("audit", "data=local", "data.root=data", "data.keep=[source]", NO_NETWORK).out
    for clue in "metadata", "which values are missing", "image size", "source":
        assert (f"guessed from {clue} alone: the AUROC for " in out) == gives_away
    assert "sex for 50%" in out
    assert "30 x 20" in out
    assert listed_pairs() == []


def test_the_column_that_gives_most_away_is_named(skinlab, tmp_path):
    columns = {"mm": ["", "", "3", "4", "5"] * 16, "Tumordicke": ["", "1.2"] * 40, "age": [40, 50, ""] * 26 + [1, 2]}
    write_data_set(tmp_path / "data", 80, **columns)
    out = skinlab("audit", "data=local", "data.root=data", "data.inputs=[mm,Tumordicke]", NO_NETWORK).out
    assert set(re.findall(r"The column '(\w+)' gives most away", " ".join(out.split()))) == {"Tumordicke"}


def test_the_leak_of_a_split_by_image_is_counted(skinlab, tmp_path):
    write_data_set(tmp_path / "data", 40, lesion=[f"{row % 2}-{row // 4}" for row in range(40)])
    out = skinlab("audit", "data=local", "data.root=data", "split=by_image", NO_NETWORK).out
    lesions = pd.read_csv("runs/cohort.csv").groupby("split")["lesion"].agg(list)
    leaked = sum(lesion in lesions["train"] for lesion in lesions["test"])
    assert f"The split leaks: {leaked} of 8 test images" in out
    assert "No held-out image" in skinlab("audit", "data=local", "data.root=data", NO_NETWORK).out


@pytest.mark.parametrize(
    ("override", "message"),
    [
        ("loss=focal", "has no effect on an audit"),
        ("split.test=0.3", "own split column is followed"),
        ("split.tset=0.2", "Did you mean split.test"),
        ("backbone.weights=absent.pt", "is not a file"),
    ],
)
def test_a_wrong_override_is_refused_and_nothing_is_written(skinlab, planted, override, message):
    assert message in skinlab("audit", *planted, override).err
    assert not Path("runs").exists()


def test_a_table_that_no_audit_wrote_is_not_overwritten(skinlab, planted):
    Path("cohort.csv").write_text("mine")
    assert "is not from an audit" in skinlab("audit", *planted, "output_dir=.", NO_NETWORK).err
    assert Path("cohort.csv").read_text() == "mine"


def test_a_sheet_that_init_configured_is_audited(skinlab, tmp_path):
    skinlab("init", write_data_set(tmp_path / "data") / "labels.csv")
    (config,) = Path("configs/data").iterdir()
    assert "24 images" in skinlab("audit", "--config-dir", "configs", f"data={config.stem}", NO_NETWORK).out


def test_too_many_images_are_refused(skinlab, planted, monkeypatch):
    monkeypatch.setattr(duplicates, "MAX_IMAGES", 10)
    assert "up to 10 images" in skinlab("audit", *planted, NO_NETWORK).err


@pytest.mark.slow
def test_second_photographs_are_found_in_ham10000(skinlab, shared):
    source = shared / "data" / "ham10000"
    table = pd.read_csv(source / "HAM10000_metadata.csv")
    twice = table["lesion_id"].value_counts().loc[lambda images: images == 2].sort_index().sample(60, random_state=0)
    published = {"ISIC_0033481", "ISIC_0033421"}
    table = table[table["lesion_id"].isin(twice.index) | table["image_id"].isin(published)]
    Path("data").mkdir()
    table.to_csv("data/HAM10000_metadata.csv", index=False)
    for name in table["image_id"]:
        shutil.copy(source / "images" / f"{name}.jpg", "data")
    assert "Only copies" not in skinlab("audit", "data=local", "data.root=data").out
    true = [*table.groupby("lesion_id")["image_id"].agg(set), published]
    assert published in listed_pairs()
    assert len(listed_pairs()) > 50
    assert all(pair in true for pair in listed_pairs())
