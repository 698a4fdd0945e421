import shutil
import subprocess
import sys
import weakref
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

import skinlab as package
from skinlab.errors import UserError
from skinlab.inference.images import named
from skinlab.inference.model import TrainedModel
from tests.helpers import train_tiny, write_data_set, write_image


def probabilities(table):
    table = pd.read_csv(table) if isinstance(table, str) else table
    return table.set_index("image_id").filter(like="p_")


def assert_same(a, b, atol=1e-5):
    a, b = probabilities(a), probabilities(b)
    pd.testing.assert_frame_equal(a, b.loc[a.index], atol=atol, rtol=0)


def test_a_moved_run_repeats_its_predictions(skinlab, each_run, copied, tmp_path, monkeypatch):
    monkeypatch.setenv("SKINLAB_CACHE", str(tmp_path / "empty"))
    rows = each_run.cohort.part("test")
    (tmp_path / "images").mkdir()
    for path in rows["path"]:
        shutil.copy(path, "images")
    run = copied(each_run)
    assert skinlab("predict", run, "images", "--metadata", run / "cohort.csv", "--out", "out.csv").code == 0
    saved = each_run.predictions.part("test").table.drop(columns=["split", "label"]).reset_index(drop=True)
    pd.testing.assert_frame_equal(pd.read_csv("out.csv"), saved, atol=1e-5, rtol=0)
    assert not (tmp_path / "empty").exists()


def test_a_shuffled_table_is_joined_by_id(skinlab, with_metadata):
    table = with_metadata.cohort.table
    shuffled = table[["site", "image_id", "sex", "age"]].sample(frac=1, random_state=0)
    shuffled = shuffled.assign(image_id=shuffled["image_id"].str.upper() + ".JPG", sex=shuffled["sex"].str[0])
    shuffled.loc[len(shuffled)] = ["the moon", "surplus", "?!", 999]
    shuffled.rename(columns={"sex": "Gender"}).to_csv("meta.csv", sep=";", index=False)
    paths = with_metadata.cohort.part("test")["path"]
    outcome = skinlab("predict", with_metadata.folder, *paths, "--metadata", "meta.csv", "--out", "out.csv")
    assert f"{len(shuffled) - len(paths)} of the {len(shuffled)} metadata rows" in outcome.out
    ours = pd.read_csv("out.csv")
    assert_same(ours.assign(image_id=ours["image_id"].str.lower()), with_metadata.predictions.table)


def test_options_give_one_images_metadata(skinlab, with_metadata):
    row = with_metadata.cohort.part("test").dropna().query("site != ''").iloc[0]
    options = "--age", row["age"], "--sex", row["sex"], "--site", row["site"]
    assert row["image_id"] in skinlab("predict", with_metadata.folder, row["path"], *options, "--out", "a.csv").out
    assert_same("a.csv", with_metadata.predictions.table)
    assert skinlab("predict", with_metadata.folder, row["path"], "--age", "unknown", "--out", "b.csv").code == 0
    assert np.abs(probabilities("a.csv") - probabilities("b.csv")).max(axis=None) > 1e-4


@pytest.mark.parametrize(
    ("table", "options", "message"),
    [
        (None, [], "uses metadata (age, sex, site), and there is none for"),
        (None, ["--age", "40"], "never by order"),
        ("image_id,age,sex,site\na,40,male,back", [], "b.jpg. Add their rows"),
        ("image_id,age,sex,site\na,40,male,back\nb,40,robot,back", [], "'robot' (meta.csv, line 3)"),
        ("image_id,age,sex,site\na,40,male,back\nb,400,male,back", [], "'400'"),
        ("image_id,age,sex,site\na,40,male,back\nb,4,male,back\nb,5,male,back", [], "Several rows name"),
        ("image_id,Alter,sex,site\na,40,male,back\nb,4,male,back", [], "does not know 'Alter'"),
        ("age,sex,site\n40,male,back\n4,male,back", [], "no column of image ids"),
        ("image_id,age\na,40", ["--age", "3"], "no effect beside --metadata"),
        ("image_id,age\na,40\nb,3", ["--out", "meta.csv"], "would replace an input"),
    ],
)
def test_bad_metadata_is_refused(skinlab, with_metadata, table, options, message):
    write_image("images/a.jpg"), write_image("images/b.jpg", 1)
    if table:
        Path("meta.csv").write_text(table)
    metadata = ["--metadata", "meta.csv"] if table else []
    outcome = skinlab("predict", with_metadata.folder, "images", "--out", "out.csv", *metadata, *options)
    assert outcome.code == 1
    assert message in outcome.err
    assert "data.synonyms" not in outcome.err
    assert not Path("out.csv").exists()


def test_a_row_never_serves_two_patients_images(skinlab, with_metadata):
    write_image("images/p1/IMG.jpg"), write_image("images/p2/IMG.jpg", 1)
    command = "predict", with_metadata.folder, "images", "--metadata", "meta.csv", "--out", "out.csv"
    Path("meta.csv").write_text("image,age\nIMG,40")
    assert "fits different files" in skinlab(*command).err
    Path("meta.csv").write_text("image,age\np2/IMG.jpg,90\np1/IMG.jpg,5")
    assert skinlab(*command).code == 0
    alone = package.load(with_metadata.folder).predict({"p2/IMG": "images/p2/IMG.jpg"}, {"age": 90})
    assert_same(alone, "out.csv")


@pytest.mark.parametrize("prefix", ["", "patient_"])
def test_a_row_serves_only_its_own_patients_folder(skinlab, with_metadata, prefix):
    sheet = pd.DataFrame({"PatNr": [str(row // 2) for row in range(32)], "Foto": ["IMG_1.JPG", "IMG_2.JPG"] * 16})
    sheet = sheet.assign(label=["nevus", "melanoma"] * 16, age=range(20, 84, 2))
    for row in sheet.itertuples():
        write_image(f"own/{prefix}{row.PatNr}/{row.Foto}", row.Index)
    sheet.to_csv("own/all.csv", index=False)
    data = "data=local", "data.root=own", "data.columns.patient=PatNr", "data.columns.image=Foto"
    run = train_tiny("runs", *data, "fusion=metadata_concat")
    model, folder = package.load(run.folder), f"own/{prefix}13"
    everyone = model.predict("own", "own/all.csv")
    assert_same(run.predictions.table, everyone)
    assert_same(model.predict(folder, "own/all.csv"), everyone)
    other_model = package.load(with_metadata.folder)
    by_id = sheet.drop(columns="label").rename(columns={"Foto": "image"})
    assert_same(other_model.predict(folder, by_id), other_model.predict("own", by_id))

    sheet.query("PatNr == '3'").to_csv("one.csv", index=False)
    outcome = skinlab("predict", run.folder, f"{folder}/IMG_1.JPG", "--metadata", "one.csv")
    assert outcome.code == 1
    assert "have no row" in outcome.err
    shutil.copy(f"own/{prefix}3/IMG_1.JPG", folder)
    with pytest.raises(UserError, match="1 of 2 images have no row"):
        model.predict([f"own/{prefix}3/IMG_1.JPG", f"{folder}/IMG_1.JPG"], "one.csv")


def test_a_ham10000_table_is_read_as_in_training(skinlab, with_metadata):
    write_image("a.jpg")
    Path("ham.csv").write_text("lesion_id,image_id,dx,dx_type,age,sex,localization\nHAM_1,a,nv,histo,0.0,male,back")
    model = package.load(with_metadata.folder)
    assert_same(model.predict("a.jpg", "ham.csv"), model.predict("a.jpg", {"sex": "m", "site": "posterior torso"}))


def test_own_columns_and_spellings_are_remembered(skinlab, tmp_path):
    columns = {"Alter": range(30, 54), "sex": ["w", "m", "w"] * 8, "mm": range(24), "itch": ["Yes", "No", ""] * 8}
    data = "data=local", f"data.root={write_data_set(tmp_path / 'own', **columns)}", "data.inputs=[mm,itch]"
    run = train_tiny("runs", *data, "fusion=metablock", "data.columns.age=Alter", "+data.synonyms.sex.w=female")
    model = package.load(run.folder)
    assert_same(run.predictions.table, model.predict("own", "own/labels.csv"))
    known = {"age": 40, "sex": "female", "mm": "3,5"}
    answers = {itch: model.predict("own/images/img_00.jpg", known | {"itch": itch}) for itch in ("Yes", "YES", "new")}
    assert_same(answers["Yes"], answers["YES"], atol=0)
    assert not answers["Yes"].equals(answers["new"])
    never_trained = model.predict("own/images/img_00.jpg", known | {"itch": "Yes", "site": "back"})
    assert_same(answers["Yes"], never_trained, atol=0)
    with pytest.raises(UserError, match="also needs itch"):
        model.predict("own/images/img_00.jpg", known)
    with pytest.raises(UserError, match="must hold numbers"):
        model.predict("own/images/img_00.jpg", known | {"itch": "", "mm": "large"})
    assert skinlab("evaluate", run.folder, *data[:2], "data.columns.age=Alter", "+data.synonyms.sex.w=female").code == 0
    assert_same(run.predictions.table, str(next(Path("runs/evaluations").glob("*/predictions.csv"))))


def test_unreadable_images_are_listed_and_the_rest_is_predicted(skinlab, plain):
    good = write_image("images/good.jpg", size=(200, 150))
    Path("images/cut.jpg").write_bytes(good.read_bytes()[:2000])
    Path("images/text.png").write_text("hello")
    write_image("images/good_superpixels.png")
    outcome = skinlab("predict", plain.folder, "images", "absent.jpg", "--out", "new/out.csv")
    assert outcome.code == 1
    assert all(name in outcome.err for name in ("cut.jpg", "text.png", "absent.jpg", "3 of 4"))
    assert pd.read_csv("new/out.csv")["image_id"].tolist() == ["good"]


def test_a_runs_own_files_are_never_replaced(skinlab, plain, copied):
    run = copied(plain)
    assert "part of a run" in skinlab("predict", run, write_image("a.jpg"), "--out", run / "predictions.csv").err


def test_a_folder_of_images_with_a_cohort_csv_is_no_run(skinlab, with_metadata):
    write_image("clinic/a.jpg")
    Path("clinic/cohort.csv").write_text("image_id,age,sex,site\na,40,male,back")
    outcome = skinlab("predict", with_metadata.folder, "clinic", "--metadata", "clinic/cohort.csv", "--out", "out.csv")
    assert outcome.code == 0, outcome.err
    assert pd.read_csv("out.csv")["image_id"].tolist() == ["a"]


def test_several_runs_are_averaged(skinlab, plain, with_metadata):
    paths, table = plain.cohort.part("test")["path"], plain.folder / "cohort.csv"
    assert (
        skinlab("predict", plain.folder, with_metadata.folder, *paths, "--metadata", table, "--out", "o.csv").code == 0
    )
    mean = (probabilities(plain.predictions.table) + probabilities(with_metadata.predictions.table)) / 2
    assert_same("o.csv", mean.reset_index())


def test_tta_is_the_mean_over_flips_and_turns(plain):
    model = package.load(plain.folder)
    square = np.asarray(Image.open(plain.cohort.table["path"][0]).resize((40, 40)))
    views = [np.rot90(side, turns) for side in (square, square[::-1]) for turns in range(4)]
    each = probabilities(model.predict(views))
    assert each.std().max() > 1e-5
    np.testing.assert_allclose(probabilities(model.predict(square, tta=True)).iloc[0], each.mean(), atol=1e-5)


def test_the_submission_format_is_the_scorers(skinlab, plain):
    command = "predict", plain.folder, write_image("ISIC_0000001.jpg"), "--out"
    assert skinlab(*command, "plain.csv").code == skinlab(*command, "isic.csv", "--format", "isic2019").code == 0
    ours, theirs = pd.read_csv("plain.csv"), pd.read_csv("isic.csv")
    assert list(theirs) == ["image", "MEL", "NV", "BCC", "AK", "BKL", "DF", "VASC", "SCC", "UNK"]
    assert theirs["image"].tolist() == ["ISIC_0000001"]
    assert (theirs.dtypes.iloc[1:] == "float64").all()
    assert (theirs["BKL"][0], theirs["MEL"][0]) == (ours["p_seborrheic_keratosis"][0], ours["p_melanoma"][0])


def test_a_class_that_a_challenge_lacks_is_refused():
    from skinlab.inference.submission import submission_columns

    assert submission_columns("isic2018", ["actinic_keratosis", "scc"])["AKIEC"] == ["actinic_keratosis", "scc"]
    with pytest.raises(UserError, match="no column for the model's class akiec"):
        submission_columns("isic2019", ["akiec", "nevus"])


def test_paths_arrays_and_pil_images_agree(plain, tmp_path):
    path = write_image(tmp_path / "a.png", size=(64, 48))
    image = Image.open(path)
    pixels, turned = np.asarray(image), image.rotate(90, expand=True)
    turned.getexif()[0x0112] = 6
    forms = [path, Image.open(path), image, image.convert("RGBA"), turned, pixels, path.read_bytes()]
    table = package.load(plain.folder).predict(forms)
    assert table["image_id"].tolist() == ["a", *map(str, range(1, 7))]
    assert np.ptp(probabilities(table).to_numpy(), axis=0).max() < 1e-6
    with pytest.raises(UserError, match="must be uint8"):
        package.load(plain.folder).predict(pixels / 255)


def test_python_metadata_takes_many_forms(with_metadata):
    model, rows = package.load(with_metadata.folder), with_metadata.cohort.part("test")
    facts = rows.set_index("image_id")[["age", "sex", "site"]]
    for metadata in (rows[::-1], facts[::-1], facts.to_dict("index"), facts.reset_index().to_dict("records")):
        assert_same(model.predict(rows["path"], metadata), with_metadata.predictions.table)
    nameless = model.predict([Path(path).read_bytes() for path in rows["path"]], facts.to_dict("records"))
    assert_same(nameless.assign(image_id=facts.index), with_metadata.predictions.table)
    with pytest.raises(UserError, match="never by order"):
        model.predict(rows["path"], facts.to_dict("records"))


def test_pixels_are_streamed(plain, tmp_path, monkeypatch):
    alive, most, real = {}, [0], TrainedModel.pixels

    def counted(self, source):
        pixels = real(self, source)
        alive[key := object()] = weakref.ref(pixels, lambda _: alive.pop(key))
        most.append(len(alive))
        return pixels

    monkeypatch.setattr(TrainedModel, "pixels", counted)
    assert len(package.load(plain.folder).predict([write_image(tmp_path / "a.jpg").read_bytes()] * 700)) == 700
    assert max(most) < 300


@given(st.lists(st.from_regex(r"/nowhere(/[ab]){0,2}/[xyX]\.(jpg|png)", fullmatch=True), min_size=1))
def test_every_file_gets_an_id_of_its_own(paths):
    images = named(paths)
    assert [image.image for image in images] == list(dict.fromkeys(paths))
    assert len({image.id for image in images}) == len(images)


def test_importing_skinlab_imports_nothing_heavy():
    code = "import sys, skinlab, skinlab.cli; assert not {'torch', 'numpy', 'pandas'} & set(sys.modules)"
    subprocess.run([sys.executable, "-c", code], check=True)
