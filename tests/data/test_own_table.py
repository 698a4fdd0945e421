"""A user's own table: how it may be saved, and what is wrong with it."""

import datetime

import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from openpyxl import Workbook

from skinlab.data import LocalData, tables
from skinlab.errors import UserError
from tests.helpers import only_run, tiny, write_data_set, write_image


def read(root, **settings):
    return LocalData(root=root, **settings).read()


def refusal(root, **settings):
    with pytest.raises(UserError) as error:
        read(root, **settings)
    return str(error.value)


def rewrite(folder, change):
    path = folder / "labels.csv"
    path.write_text(change(path.read_text()), encoding="utf-8", newline="")


def workbook(path, **sheets):
    book = Workbook()
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    book.save(path)
    return book


@pytest.fixture
def folder(tmp_path):
    patients = [f"{row // 2:03}" for row in range(24)]
    return write_data_set(tmp_path / "data", patient_id=patients, age=["45.5", ""] * 12, sex="F", site="Left arm")


FORMS = {
    "tabs": lambda text: text.replace(",", "\t"),
    "decimal commas": lambda text: text.replace(",", ";").replace(".", ","),
    "separator hint": lambda text: "sep=;\n" + text.replace(",", ";"),
    "old Mac lines": lambda text: text.replace("\n", "\r"),
    "quotes": lambda text: "\n".join('"' + line.replace(",", '","') + '"' for line in text.splitlines()),
    "ids with an extension": lambda text: text.replace(",nevus", ".JPG,nevus"),
    "a label in capitals": lambda text: text.replace("nevus", "NEVUS", 1),
    "other headings": lambda text: text.replace(
        "image,label,patient_id,age", "File Name,Diagnosis,PatientID,Age (years)"
    ),
    "words for missing": lambda text: text.replace(",,", ",N/A,"),
    "header repeated": lambda text: text.replace("img_10", text.partition("\n")[0] + "\nimg_10"),
    "rows reversed": lambda text: "\n".join([text.partition("\n")[0], *text.splitlines()[:0:-1]]),
}


@pytest.mark.parametrize("form", FORMS)
def test_a_table_as_people_save_it(folder, form):
    clean = read(folder).table
    assert clean.loc[0, ["group", "age", "sex", "site"]].tolist() == ["000", 45.5, "female", "upper extremity"]
    rewrite(folder, FORMS[form])
    pd.testing.assert_frame_equal(read(folder).table, clean)


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("45.5", "45-50", "'45-50' (labels.csv, line 2)"),
        ("45.5", "45,5", "labels.csv, line 2 has 7 cells"),
        ("Left arm", '"Left arm', "labels.csv, line 2 opens a quote"),
        ("Left arm", "Rücken", "Unknown site in 1 of 24 rows: 'Rücken' (labels.csv, line 2)"),
        ("img_03", "", "name no image: labels.csv, line 5"),
        ("melanoma", "", "have no label: img_01 (labels.csv, line 3)"),
        ("sex", "age", "several columns named 'age'"),
        ("image,label", "image,dx,class", "several columns that could be the label: dx, class"),
    ],
)
def test_an_ambiguous_table_is_refused_with_its_place(folder, old, new, message):
    rewrite(folder, lambda text: text.replace(old, new, 1))
    assert message in refusal(folder)


def test_another_encoding_is_named(folder):
    (folder / "labels.csv").write_bytes("image,label\nimg_00,mélanome\n".encode("cp1252"))
    assert "labels.csv is not UTF-8 text" in refusal(folder)


def test_every_problem_is_reported_at_once(tmp_path, skinlab):
    folder = write_data_set(tmp_path / "data", label="nevus", PatNr=range(24))
    rewrite(folder, lambda text: text + "IMG_05.jpg,nevus,5\n")
    (folder / "images/img_00.jpg").unlink()
    (folder / "images/img_01.jpg").write_text("<html>")
    (cut := folder / "images/img_02.jpg").write_bytes(cut.read_bytes()[:-100])
    outcome = skinlab("train", *tiny("data=local", "data.root=data", "fusion=metadata_concat"))
    assert outcome.code == 1
    for cause in ["6 problems", "PatNr", "repeat an image id", "two classes", "needs metadata", "img_00", "truncated"]:
        assert cause in outcome.err
    assert "img_01.jpg: not a JPEG" in outcome.err
    assert not (tmp_path / "runs").exists()


def test_no_row_vanishes_and_listed_columns_reach_the_run(tmp_path, skinlab):
    labels = ["", "scar", *["NV", "Mel", "bcc"] * 10]
    folder = write_data_set(tmp_path / "data", 32, label=labels, size=range(32), smoker=["yes", "no"] * 16)
    (folder / "images/img_02.jpg").unlink()
    (folder / "images/img_03.jpg").write_bytes(b"")
    options = (
        "data.missing_images=drop",
        "data.missing_labels=drop",
        "data.labels=melanoma",
        "data.inputs=[size,smoker]",
    )
    outcome = skinlab("train", *tiny("data=local", "data.root=data", "fusion=metadata_only", *options))
    assert outcome.code == 0, outcome.err
    cohort = only_run(tmp_path / "runs").cohort
    reasons = cohort.dropped.set_index("image_id")["reason"].str.split(":").str[0].sort_index()
    assert reasons.tolist() == ["no label", "outside the label scheme", "image not found", "unreadable image"]
    assert sorted([*reasons.index, *cohort.table["image_id"]]) == [f"img_{row:02}" for row in range(32)]
    assert cohort.classes == ["melanoma", "non_melanoma"]
    assert cohort.inputs == ("size", "smoker")
    assert "scar (1)" in outcome.out


@pytest.mark.parametrize("name", ["PatNr", "Subject ID", "MRN", "case_no", "Patienten-Nummer"])
def test_a_likely_patient_column_must_be_named_or_declined(tmp_path, name):
    write_data_set(tmp_path, **{name: [row // 2 for row in range(24)]})
    assert "data.columns.patient=none" in refusal(tmp_path)
    assert read(tmp_path, columns={"patient": name}).table["group"].nunique() == 12
    assert read(tmp_path, columns={"patient": "none"}).table["group"].nunique() == 24


def test_a_table_for_each_split(tmp_path):
    table = pd.read_csv(write_data_set(tmp_path) / "labels.csv")
    (tmp_path / "labels.csv").unlink()
    table[:16].to_csv(tmp_path / "train.csv")
    table[16:].to_csv(tmp_path / "test.csv")
    cohort = read(tmp_path)
    assert cohort.given_split_binds
    assert cohort.table["given_split"].tolist() == ["train"] * 16 + ["test"] * 8


def test_a_workbook_keeps_zeros_and_fills_merged_cells(tmp_path):
    for number in range(4):
        write_image(tmp_path / f"{number:04}.png", number)
    day = datetime.date(2024, 2, 1)
    rows = [["image", "label", "patient", "seen"], ["0000", 0, "007", day], ["0001", 1], ["0002", 0, 7], ["0003", 1, 8]]
    book = workbook(tmp_path / "a.xlsx", Notes=[["made by", "us"]], Cases=[[], ["Study"], *rows])
    book["Cases"].merge_cells("C4:C5")
    book.save(tmp_path / "a.xlsx")
    table = read(tmp_path, keep=["seen"]).table
    assert table[["image_id", "label", "group"]].T.to_numpy().tolist() == [
        ["0000", "0001", "0002", "0003"],
        ["0", "1", "0", "1"],
        ["007", "007", "7", "8"],
    ]
    assert table["seen"][0] == "2024-02-01"

    workbook(tmp_path / "a.xlsx", Old=[["image", "label", "age"], [], ["0000", 0, "old"]], New=rows)
    assert "data.sheet=NAME" in refusal(tmp_path)
    assert "'old' (a.xlsx, sheet Old, row 3)" in refusal(tmp_path, sheet="Old")
    assert len(read(tmp_path, sheet="New").table) == 4


def test_an_accent_is_one_letter_however_it_is_coded(tmp_path):
    write_data_set(
        tmp_path, 4, label=["n\xe6vus", "m\xe9lanome", "n\xe6vus", "me\u0301lanome"], patient=["\xe9", "e\u0301"] * 2
    )
    cohort = read(tmp_path)
    assert (len(cohort.classes), cohort.table["group"].nunique()) == (2, 1)


@pytest.mark.parametrize("place", ["{}", "patient_{}/2024-01-05", "Fotos März/P {}"])
def test_one_file_name_in_many_patients_folders(tmp_path, place):
    patients = ["007", "7", "012", "013"]
    files = [write_image(tmp_path / place.format(name) / "IMG_0001.jpg", row) for row, name in enumerate(patients)]
    table = pd.DataFrame({"image": "IMG_0001.jpg", "label": ["a", "b"] * 2, "patient": patients})
    table.to_csv(tmp_path / "labels.csv")
    assert read(tmp_path).table.set_index("patient")["path"][patients].tolist() == list(map(str, files))
    files[0].unlink()
    assert "1 of 4 images were not found" in refusal(tmp_path)


def test_one_name_for_different_files_is_refused(folder):
    write_image(folder / "masks/img_00.jpg", 99)
    assert "fit several different files" in refusal(folder)
    rewrite(folder, lambda text: text.replace("img_", "C:\\Users\\me\\images\\img_"))
    assert read(folder).table["path"][0] == str(folder / "images/img_00.jpg")


def test_listed_columns_are_numbers_or_categories(tmp_path):
    write_data_set(tmp_path, 4, Size=["1,5", "2", "NA", "3"], therapy=["none", "Laser", "Laser", "?"], age=40)
    cohort = read(tmp_path, inputs=["Size", "therapy", "age"])
    assert cohort.inputs == ("Size", "therapy")
    assert cohort.table["Size"].fillna(-1).tolist() == [1.5, 2, -1, 3]
    assert cohort.table["therapy"].tolist() == ["none", "Laser", "Laser", ""]
    rewrite(tmp_path, lambda text: text.replace(",3,", ",<3,"))
    assert "holds numbers, but also '<3' (labels.csv, line 5)" in refusal(tmp_path, inputs=["Size"])
    write_data_set(tmp_path, 4, Size=["1,200", "2", "3", "4"])
    assert "holds numbers, but also '1,200'" in refusal(tmp_path, inputs=["Size"])
    assert "no table has that column" in refusal(tmp_path, inputs=["weight"])


@pytest.mark.parametrize(
    "name",
    ["dx_type", "diagnosis_confirm_type", "Biopsed", "mel_thick_mm", "iddx_1", "dataset", "management", "Befund"],
)
def test_a_column_that_gives_the_label_away_is_no_input(tmp_path, name):
    write_data_set(tmp_path, 4, label=None, **{name: "x"} | {"Befund": ["a", "b"] * 2})
    assert f"{name!r} gives away the label" in refusal(tmp_path, columns={"label": "Befund"}, inputs=[name])
    assert read(tmp_path, columns={"label": "Befund"}, keep=[name]).extra == (name,)


def test_malignant_labels(tmp_path):
    write_data_set(tmp_path, 6, label=["NV", "BCC", "Melanom"] * 2)
    assert "cannot place Melanom" in read(tmp_path).notes[0]
    assert read(tmp_path, synonyms={"label": {"melanom": "melanoma"}}).malignant == {"BCC", "melanoma"}
    listed = read(tmp_path, malignant=["melanom"])
    assert listed.malignant == {"Melanom"} and listed.notes[0].endswith("does not list them: BCC.")
    sides = read(tmp_path, malignant=["Melanom", "BCC"], labels="benign_malignant").table["label"]
    assert sides.tolist() == ["benign", "malignant", "malignant"] * 2
    assert "data.malignant lists Melanon" in refusal(tmp_path, malignant=["Melanon"])
    assert "data.labels maps Melanon" in refusal(tmp_path, labels={"Melanon": "a", "NV": "b", "BCC": "a"})


def test_limits_on_rows_and_classes(tmp_path):
    (tmp_path / "labels.csv").write_text("image,label\n" + "".join(f"{row},c{row}\n" for row in range(501)))
    assert "the limit is 500" in refusal(tmp_path)
    (tmp_path / "labels.csv").write_text("image,label\n" + "a,b\n" * (tables.MAX_ROWS + 1))
    assert "more than 2,000,000 rows" in refusal(tmp_path)


@given(st.lists(st.text("=+-@'\",;\n 0aé", max_size=5) | st.just("NA"), min_size=1, max_size=5))
def test_text_survives_a_spreadsheet_safe_file(tmp_path_factory, cells):
    path = tmp_path_factory.getbasetemp() / "text.csv"
    tables.write_csv(pd.DataFrame({"id": cells, "number": 1}), path)
    assert tables.read_csv(path, ["id"])["id"].tolist() == cells
    assert not pd.read_csv(path, dtype=str, keep_default_na=False)["id"].str.match("[=+@-]").any()
