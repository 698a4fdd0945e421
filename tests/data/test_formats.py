"""Each format, as a made-up set in its real layout."""

import pandas as pd
import pytest

from skinlab.data import LocalData
from skinlab.errors import UserError
from tests.data import public_sets as sets
from tests.helpers import only_run, tiny, write_image

MOLES = {"nevus": 12, "melanoma": 12}
SIDES = {"benign": 12, "malignant": 12}
BACK = "posterior torso"
EXPECTED = {  # labels, groups, given splits, site
    sets.ham_kaggle: (MOLES, 12, "", BACK),
    sets.ham_dataverse: ({"nevus": 23, "melanoma": 24}, 24, "test train", BACK),
    sets.isic2016: ({"benign": 24, "malignant": 24}, 48, "test train", ""),
    sets.isic2017: ({"nevus": 36, "melanoma": 36}, 72, "test train val", ""),
    sets.isic2018: (MOLES, 12, "train", BACK),
    sets.isic2019: ({"nevus": 12, "melanoma": 24, "unknown": 12}, 36, "test train", BACK),
    sets.isic2020: (SIDES, 11, "train", "torso"),
    sets.isic2020_kaggle: (SIDES, 12, "train", "torso"),
    sets.isic2024: (SIDES, 12, "", BACK),
    sets.isic2024_kaggle: (SIDES, 12, "", BACK),
    sets.milk10k: ({"nevus": 12, "akiec": 12}, 24, "", "head/neck"),
    sets.pad_ufes_20: ({"nevus": 12, "actinic_keratosis": 12}, 12, "", "upper extremity"),
    sets.derm7pt: (MOLES, 24, "test train val", "lower extremity"),
    sets.flat_archive: ({"vascular_lesion": 12, "melanoma": 12}, 24, "", "palms/soles"),
    sets.archive: ({"vascular_lesion": 12, "actinic_keratosis": 12}, 12, "", "lateral torso"),
    sets.paper1: ({"nevus": 12, "seborrheic_keratosis": 12}, 12, "", "head/neck"),
    sets.class_folders: ({"Benign mole": 48, "Mélanome": 48}, 96, "test train", ""),
}
every_set = pytest.mark.parametrize("write", EXPECTED, ids=lambda write: write.__name__)


def read(root, **settings):
    return LocalData(root=root, **settings).read()


def counts(cohort):
    return cohort.table["label"].value_counts().to_dict()


@every_set
def test_a_set_is_read_as_downloaded(write, tmp_path):
    write(tmp_path)
    labels, groups, splits, site = EXPECTED[write]
    table = (cohort := read(tmp_path)).table
    assert counts(cohort) == labels
    assert table["group"].nunique() == groups
    assert " ".join(sorted(set(table["given_split"]))) == splits
    assert set(table["site"]) == {site}
    assert cohort.given_split_binds == (write is sets.class_folders)
    ageless = write in (sets.isic2016, sets.derm7pt, sets.class_folders)
    assert table["age"].isna().all() if ageless else (table["age"] == 45).all()


@pytest.mark.slow
@every_set
def test_a_set_trains(write, tmp_path, skinlab):
    write(tmp_path / "my data")
    outcome = skinlab("train", *tiny("data=local", "data.root=my data"))
    assert outcome.code == 0, outcome.err
    assert counts(only_run(tmp_path / "runs").cohort) == EXPECTED[write][0]


def _resaved(lines):
    """All at once: a title, an index, semicolons, decimal commas, another case, spaces and empty rows."""
    rows = [[cell.replace(".0", ",0") if cell[:1].isdigit() else cell for cell in row] for row in lines]
    rows[0] = [cell.upper() for cell in rows[0]]
    body = [";".join([str(number or ""), *(f" {cell} " for cell in row), ""]) for number, row in enumerate(rows)]
    return "\ufeff" + "\r\n".join(["Export of January;;", "", body[0], ";;", *body[1:], ";;", ""])


@every_set
@pytest.mark.parametrize("form", ["resaved", pytest.param("workbook", marks=pytest.mark.slow)])
def test_a_resaved_table_gives_the_same_cohort(write, form, tmp_path):
    write(tmp_path)
    clean = read(tmp_path).table
    for path in [path for path in tmp_path.rglob("*.csv") if "indexes" not in path.name]:
        if form == "workbook":
            pd.read_csv(path, header=None if write is sets.isic2016 else 0).to_excel(
                path.with_suffix(".xlsx"), index=False, header=write is not sets.isic2016, startrow=1, startcol=1
            )
            path.unlink()
        else:
            lines = pd.read_csv(path, header=None, dtype=str, keep_default_na=False).to_numpy().tolist()
            path.write_text(_resaved(lines), encoding="utf-8", newline="")
    pd.testing.assert_frame_equal(read(tmp_path).table, clean)


def test_derm7pt_splits_by_row_position(tmp_path):
    sets.derm7pt(tmp_path)
    assert read(tmp_path).table["given_split"].tolist() == ["train"] * 12 + ["val"] * 4 + ["test"] * 8
    sets.table(tmp_path / "release_v0/meta/test_indexes.csv", indexes=[16, 24])
    with pytest.raises(UserError, match=r"test_indexes.csv, line 3: '24'"):
        read(tmp_path)


@pytest.mark.parametrize(
    ("write", "file", "role"),
    [
        (sets.isic2019, "ISIC_2019_Training_Metadata.csv", "lesion"),
        (sets.isic2024, "ISIC_2024_Training_Input/metadata.csv", "patient"),
    ],
)
def test_a_set_without_the_table_of_its_groups_is_refused(write, file, role, tmp_path):
    write(tmp_path)
    (tmp_path / file).unlink()
    with pytest.raises(UserError, match=f"{file.rpartition('/')[2]}.*data.columns.{role}=none"):
        read(tmp_path)
    assert read(tmp_path, columns={role: "none"}).grouped_by == "image"


def test_milk10k_needs_the_table_that_names_its_images(tmp_path):
    sets.milk10k(tmp_path)
    assert read(tmp_path, image_types=None).table.groupby("group").size().tolist() == [2] * 24
    (tmp_path / "MILK10k_Training_Metadata.csv").unlink()
    with pytest.raises(UserError, match="MILK10k_Training_Metadata"):
        read(tmp_path)


@pytest.mark.parametrize("content", [b"", b"image_id,other\n", "image_id,m\xe9lanome".encode("cp1252")])
def test_a_damaged_table_does_not_lose_its_split_silently(tmp_path, content):
    sets.isic2017(tmp_path)
    (tmp_path / "ISIC-2017_Validation_Part3_GroundTruth.csv").write_bytes(content)
    with pytest.raises(UserError, match="Validation_Part3_GroundTruth"):
        read(tmp_path)


def test_a_row_with_two_classes_is_named(tmp_path):
    sets.isic2018(tmp_path)
    (truth,) = tmp_path.glob("*/*GroundTruth.csv")
    truth.write_text(truth.read_text().replace("ISIC_0000002,0.0", "ISIC_0000002,1.0"))
    with pytest.raises(UserError, match=r"not a single 1.*GroundTruth.csv, line 4"):
        read(tmp_path)


def test_a_fault_in_a_side_table_is_placed_there(tmp_path):
    sets.isic2019(tmp_path)
    side = tmp_path / "ISIC_2019_Test_Metadata.csv"
    side.write_text(side.read_text().replace("ISIC_0000101,45", "ISIC_0000101,45-50"))
    with pytest.raises(UserError, match=r"'45-50' \(ISIC_2019_Test_Metadata.csv, line 3\)"):
        read(tmp_path)


def test_dicom_points_to_the_jpeg_release(tmp_path):
    sets.isic2020_kaggle(tmp_path)
    for path in tmp_path.rglob("*.jpg"):
        path.unlink()
    for missing in ("error", "drop"):
        with pytest.raises(UserError, match=r"only as DICOM.*JPEG release"):
            read(tmp_path, missing_images=missing)


def test_an_export_keeps_real_dermoscopic_images_and_says_what_it_left(tmp_path):
    sets.export(
        tmp_path,
        diagnosis_1=sets.cycle("Benign", "Malignant", "Benign", "Benign", "", "Benign"),
        diagnosis_3=sets.cycle("Nevus", "Melanoma in situ", "Nevus", "Nevus", "", "Epidermal nevus"),
        image_type=sets.cycle("dermoscopic", "dermoscopic", "clinical: close-up", *["dermoscopic"] * 3),
        image_manipulation=sets.cycle("", "altered", "", "synthetic", "", ""),
    )
    cohort = read(tmp_path)
    assert counts(cohort) == {"nevus": 4, "melanoma": 4}
    assert sorted(cohort.dropped["reason"].value_counts().items()) == [
        ("image type other than dermoscopic (see data.image_types): clinical: close-up", 4),
        ("no label", 4),
        ("outside the label scheme: Epidermal nevus", 4),
        ("synthetic image (data.synthetic=true keeps it)", 4),
    ]
    assert counts(read(tmp_path, image_types=None, synthetic=True))["nevus"] == 12
    assert cohort.licence == "CC-BY"


def test_an_export_with_no_finer_diagnosis_is_benign_against_malignant(tmp_path):
    sets.export(tmp_path, diagnosis_1=sets.cycle("Benign", "Malignant", "Indeterminate"))
    assert counts(read(tmp_path)) == {"benign": 8, "malignant": 8}


@pytest.mark.parametrize(
    ("write", "scheme", "expected"),
    [
        (sets.isic2016, "melanoma", {"melanoma": 24, "non_melanoma": 24}),
        (sets.isic2019, "isic2019", {"melanoma": 24, "nevus": 12}),
        (sets.isic2020, "ten_classes", {"melanoma": 12, "nevus": 6}),
        (sets.isic2024, "melanoma", {"melanoma": 6, "non_melanoma": 18}),
        (sets.milk10k, "isic2019", {"nevus": 12, "actinic_keratosis": 12}),
        (sets.pad_ufes_20, "ham10000", {"nevus": 12, "akiec": 12}),
        (sets.paper1, "isic2019", {"nevus": 12, "benign_keratosis": 12}),
        (sets.archive, "benign_malignant", SIDES),
        (sets.ham_kaggle, {"mel": "excise", "benign": "watch"}, {"excise": 12, "watch": 12}),
    ],
)
def test_label_schemes(write, scheme, expected, tmp_path):
    write(tmp_path)
    assert counts(read(tmp_path, labels=scheme)) == expected


def test_a_patient_column_added_to_a_public_layout_is_never_ignored(tmp_path):
    sets.ham_kaggle(tmp_path)
    table = pd.read_csv(path := tmp_path / "HAM10000_metadata.csv")
    table.assign(PatNr=table.index // 4).to_csv(path, index=False)
    with pytest.raises(UserError, match=r"'patnr' of HAM10000_metadata.csv looks like a patient id"):
        read(tmp_path)
    assert read(tmp_path, columns={"patient": "none"}).table["group"].nunique() == 12
    table.assign(patient_id=table.index // 4).to_csv(path, index=False)
    assert read(tmp_path).table["group"].nunique() == 6


def test_two_label_tables_need_a_choice(tmp_path):
    sets.ham_kaggle(tmp_path)
    (tmp_path / "old.csv").write_bytes((tmp_path / "HAM10000_metadata.csv").read_bytes())
    with pytest.raises(UserError, match=r"several label tables: HAM10000_metadata.csv.*old.csv.*data.table=FILE"):
        read(tmp_path)
    assert counts(read(tmp_path, table="old.csv")) == MOLES


def test_folders_of_parts_or_beside_an_unknown_table_are_not_taken_for_classes(tmp_path):
    sets.images(tmp_path / "a/HAM10000_images_part_1")
    sets.images(tmp_path / "a/HAM10000_images_part_2", 100)
    with pytest.raises(UserError, match="No label table"):
        read(tmp_path / "a")
    sets.class_folders(tmp_path / "b")
    sets.table(tmp_path / "b/list.csv", Bild=["x"], Befund=["y"])
    with pytest.raises(UserError, match=r"(?s)data.table=none.*list.csv starts with: Bild, Befund"):
        read(tmp_path / "b")
    assert len(read(tmp_path / "b", table="none").table) == 96


def test_class_and_split_folders_with_longer_names(tmp_path):
    for row, folder in enumerate(["train_images/nevus_images", "train_images/melanoma_images/images", "Test set/0"]):
        write_image(tmp_path / folder / f"{row}.jpg", row)
    rows = read(tmp_path).table[["given_split", "label"]].to_numpy().tolist()
    assert rows == [["train", "nevus_images"], ["train", "melanoma_images"], ["test", "0"]]


@pytest.mark.parametrize("setting", [{"image_types": ["clinical: close-up"]}, {"related_diagnoses": True}])
def test_a_setting_without_effect_is_refused(tmp_path, setting):
    sets.ham_kaggle(tmp_path)
    with pytest.raises(UserError, match="has no effect"):
        read(tmp_path, **setting)


def test_subfolders_of_classes_are_patients_only_when_the_user_says_so(tmp_path):
    for row in range(8):
        write_image(tmp_path / ("nevus", "melanoma")[row // 4] / f"{row // 2:03}" / f"IMG_{row % 2}.jpg", row)
    with pytest.raises(UserError, match=r"data.columns.patient=folder"):
        read(tmp_path)
    assert set(read(tmp_path, columns={"patient": "folder"}).table["group"]) == {"000", "001", "002", "003"}
    assert read(tmp_path, columns={"patient": "none"}).table["group"].nunique() == 8


@pytest.mark.parametrize("zero", ["0", "0.0", "0,0", "0E-01"])
def test_ham10000s_age_of_zero_is_missing_however_it_is_written(tmp_path, zero):
    sets.ham_kaggle(tmp_path)
    table = next(tmp_path.rglob("HAM10000_metadata*"))
    pd.read_csv(table).assign(age=zero).to_csv(table, index=False)
    assert read(tmp_path).table["age"].isna().all()
