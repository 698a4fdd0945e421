from dataclasses import replace
from typing import Any

import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from skinlab.data import CombinedData, ExternalSplit, GroupedSplit, OfficialSplit, Source
from skinlab.data.labels import is_malignant
from skinlab.errors import UserError
from tests.data.cohorts import cohort_of, ids, leaks, patients, planned
from tests.helpers import only_run, tiny, write_data_set, write_image

TWO = ["nevus", "melanoma"]


class Ready(Source):
    cohort: Any

    def read(self, needs_metadata=False):
        return replace(self.cohort, malignant=frozenset(filter(is_malignant, self.cohort.classes)))


def combined(*cohorts, **settings):
    return CombinedData(sets=[Ready(cohort=cohort) for cohort in cohorts], **settings).read()


def external(own, other, **settings):
    return ExternalSplit(test_set=Ready(cohort=other), **settings)(Ready(cohort=own).read())


def isic(numbers, name, suffix="", **columns):
    names = [f"ISIC_{number:07}{suffix}" for number in numbers]
    return cohort_of([TWO[number % 2] for number in numbers], name, image_id=names, **columns)


def second_folder(folder):
    """Its first four files are those of `write_data_set`, and the other eight only have the same names."""
    write_data_set(folder, 12)
    for row in range(4, 12):
        write_image(folder / "images" / f"img_{row:02}.jpg", 100 + row)
    return folder


def test_an_image_is_kept_once_with_what_either_copy_knows():
    first = isic(range(4), "2017", age=[30, None, None, None])
    second = isic(range(6), "2019", "_downsampled", lesion=[*"aabcde"], sex="male", age=50.0)
    cohort = combined(first, second.with_columns(label=["melanoma", *second.table["label"][1:]]))
    table = cohort.table
    assert table["data_set"].tolist() == ["2017"] * 4 + ["2019"] * 2
    assert table["group"][0] == table["group"][1] and table["group"].nunique() == 5
    assert table["age"].tolist() == [30, *[50] * 5] and set(table["sex"]) == {"male"}
    assert cohort.dropped.iloc[0].tolist() == ["ISIC_0000000_downsampled", "also in 2017: ISIC_0000000"]
    assert table["label"][0] == "nevus" and "disagree about the label of 1 (ISIC_0000000)" in cohort.notes[0]


def test_an_official_test_image_stays_one_whichever_copy_is_kept():
    challenge = isic(range(16, 24), "2016", given_split=["train"] * 2 + ["test"] * 6)
    split = OfficialSplit()(combined(isic(range(20), "unsplit"), challenge))
    assert ids(split, "test") == {f"ISIC_{number:07}" for number in range(18, 24)}
    assert len(split.table) == 24


def test_an_official_part_without_ids_stays_whole_beside_one_that_has_them():
    parts = ["train"] * 40 + ["test"] * 20
    challenge = cohort_of(TWO * 30, "2019", given_split=parts, lesion=[*map(str, range(40)), *[""] * 20])
    split = GroupedSplit()(
        combined(challenge, cohort_of(TWO * 30, given_split=parts, lesion=list(map(hex, range(60)))))
    )
    assert ids(split, "test") >= set(challenge.table["image_id"][40:])


@pytest.mark.parametrize(
    ("first", "second", "classes", "malignant"),
    [
        (["mel", "nv"], TWO, ["mel", "nv"], ["mel"]),
        (
            ["seborrheic_keratosis", "actinic_keratosis", "dermatofibroma"],
            ["benign_keratosis", "akiec", "melanoma"],
            ["akiec", "benign_keratosis", "dermatofibroma", "melanoma"],
            ["akiec", "melanoma"],
        ),
        ([*TWO, "basal_cell_carcinoma"], ["benign", "malignant"], ["benign", "malignant"], ["malignant"]),
    ],
)
def test_classes_meet_at_the_wider_one(first, second, classes, malignant):
    cohort = combined(cohort_of(first, "one"), cohort_of(second, "two"))
    assert cohort.classes == classes
    assert sorted(cohort.malignant) == malignant


def test_the_same_patient_id_is_the_same_patient_unless_told_otherwise():
    own, other = cohort_of(TWO * 10, "own", patient=[*"abcdefghijklmnopqrst"]), cohort_of(TWO, patient=["a", "z"])
    assert external(own, other).dropped["image_id"].tolist() == ["own_000000"]
    assert external(own, other, shared_ids=False).dropped.empty
    assert "1 patient or lesion id(s) occur in several sets" in combined(own, other).notes[0]
    assert combined(own, other, shared_ids=False).table["group"].nunique() == 22


def test_a_limit_counts_the_combined_images():
    cohort = combined(patients(200), cohort_of(TWO * 100, "other"), limit=100)
    assert len(cohort.table) == pytest.approx(100, abs=10) and cohort.table["data_set"].nunique() == 2
    assert not leaks(GroupedSplit()(cohort))


@settings(max_examples=10)
@given(st.sets(st.integers(20, 60), min_size=1), st.sampled_from([None, 0, 1]))
def test_nothing_that_is_tested_externally_trains_or_validates(tested, fold):
    own = isic(range(40), "2019", "_downsampled", lesion=[f"lesion {number // 4}" for number in range(40)])
    split = external(own, isic(sorted(tested), "2016"), fold=fold, folds=2)
    assert ids(split, "test") == {f"ISIC_{number:07}" for number in tested}
    clean = {number for number in range(40) if number // 4 not in {other // 4 for other in tested}}
    assert {int(name[5:12]) for name in ids(split, "train") | ids(split, "val")} == clean
    assert len(split.table) + len(split.dropped) == 40 + len(tested)


def test_an_external_test_takes_the_classes_that_were_trained():
    own = cohort_of(TWO * 10, "own")
    other = cohort_of([*TWO, "dermatofibroma", "nevus"], "other", given_split=["test"] * 3 + ["train"])
    split = external(own, other, test_part="test")
    assert ids(split, "test") == {"other_000000", "other_000001"}
    assert "in other, the training data lacks the class: dermatofibroma" in split.dropped["reason"].tolist()
    assert split.malignant == {"melanoma"}
    with pytest.raises(UserError, match="has none of the classes"):
        external(own, cohort_of(["cat", "dog"]))
    with pytest.raises(UserError, match="Every image of own is also in own"):
        external(own, own)


def test_folders_and_options_combine_on_the_command_line(tmp_path):
    first, second = write_data_set(tmp_path / "clínica 1"), second_folder(tmp_path / "second")
    sets = "data=combined", f"data.sets=[{first},{second}]"
    cohort = planned(*sets)
    assert len(cohort.table) == 32 and cohort.table["image_id"].is_unique
    assert cohort.dropped["image_id"].tolist() == [f"second/img_0{row}" for row in range(4)]
    held_out = planned(*sets, "split=by_centre", "split.column=data_set", "split.held_out=second")
    assert ids(held_out, "test") == {f"second/img_{row:02}" for row in range(4, 12)}
    with_demo = planned("data=combined", f"data.sets=[{{option:demo,images:60}},'{second}']")
    assert with_demo.table["data_set"].value_counts().tolist() == [60, 12]


def test_a_run_is_tested_on_another_folder(skinlab, tmp_path):
    data = "data=local", f"data.root={write_data_set(tmp_path / 'first')}"
    second_folder(tmp_path / "second")
    outcome = skinlab("train", *tiny(*data, "split=external", "split.test_set=second"))
    assert outcome.code == 0, outcome.err
    run = only_run(tmp_path / "runs")
    predictions = pd.read_csv(run.folder / "predictions.csv")
    assert (predictions["split"] == "test").sum() == 12 and len(run.cohort.table) == 32
    assert set(run.cohort.part("test")["data_set"]) == {"second"} and not leaks(run.cohort, "content")


@pytest.mark.parametrize(
    ("overrides", "message"),
    [
        ("data=[ham10000,isic2017]", "data=combined 'data.sets=[ham10000,isic2017]'"),
        ("data=combined data.sets=[demo]", "two or more"),
        ("data=combined data.sets=[demo,ham]", "no option 'ham'"),
        ("data=combined data.sets=[demo,no/such]", "neither a data option nor a folder"),
        ("data=combined data.sets=[demo,local]", "needs root"),
        ("split=external", "split.test_set needs a value"),
    ],
)
def test_mistakes_are_named(skinlab, overrides, message):
    outcome = skinlab("train", *tiny(*overrides.split()))
    assert outcome.code == 1 and message in outcome.err


@pytest.mark.slow
def test_isic_2016s_test_images_leave_isic_2017s_training_set(shared):
    other = f"{{option:isic2016,root:'{shared / 'data/isic2016'}',missing_images:drop}}"
    data = "data=isic2017", f"data.root={shared / 'data/isic2017'}"
    split = planned(*data, "split=external", f"split.test_set={other}", "split.test_part=test")
    tested = {name.rpartition("/")[2] for name in ids(split, "test")}
    on_disk = {path.stem for path in (shared / "data/isic2016/ISBI2016_ISIC_Part3_Test_Data").iterdir()}
    assert tested == on_disk and split.classes == ["benign", "malignant"]
    assert not tested & {name.rpartition("/")[2] for name in ids(split, "train") | ids(split, "val")}
    assert split.dropped["reason"].str.startswith("also in ISIC 2016").sum() >= 305
