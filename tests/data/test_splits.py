from collections import Counter
from dataclasses import replace

import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from skinlab.data import ByImageSplit, GroupedSplit, KFoldSplit, OfficialSplit
from skinlab.data.groups import linked
from skinlab.data.tables import write_csv
from skinlab.errors import UserError
from skinlab.files import digest
from tests.data.cohorts import assignments, cohort_of, cohorts, ids, leaks, patients, planned
from tests.helpers import only_run, tiny, write_data_set, write_image

seeds = st.integers(0, 2**32 - 1)
few = settings(max_examples=10)


def official(number):
    return ["train", "train", "test", "train", "val"][number % 5]


@given(cohorts(), seeds)
def test_groups_stay_whole_and_every_class_reaches_every_split(cohort, seed):
    split = GroupedSplit(seed=seed)(cohort)
    assert not leaks(split)
    assert len(split.table) == len(cohort.table)
    assert split.counts().shape[1] == 3 and (split.counts() > 0).all(axis=None)


@few
@given(cohorts(), st.sampled_from([GroupedSplit(train_share=0.5), KFoldSplit(fold=2), ByImageSplit()]), seeds)
def test_row_order_does_not_matter(cohort, split, seed):
    rows = cohort.table.drop(columns="group").sample(frac=1, random_state=seed)
    assert assignments(split(cohort_of(**rows.to_dict("list")))) == assignments(split(cohort))


@given(st.lists(st.tuples(*[st.sampled_from(["", "a", "b", "c", "d"])] * 2), min_size=1, max_size=8))
def test_links_chain_like_a_plain_search(rows):
    sets = [{row} for row in range(len(rows))]
    for first, (a, b) in enumerate(rows):
        for second, (c, d) in enumerate(rows):
            if (a and a == c) or (b and b == d):
                for row in (joined := sets[first] | sets[second]):
                    sets[row] = joined
    found = linked(pd.Series(column) for column in zip(*rows, strict=True))
    assert [set(found.index[found == number]) for number in found] == sets


def test_shares_hold_in_each_class():
    counts = GroupedSplit(val=0.1, test=0.3)(patients(1000)).counts()
    wanted = counts.sum(axis=1).to_numpy()[:, None] * [0.6, 0.1, 0.3]
    assert abs(counts - wanted).max(axis=None) <= 4  # the largest patient


def test_a_class_with_too_few_groups_is_named_with_what_follows():
    split = GroupedSplit()(cohort_of(["a", "b"] * 10 + ["lone", "pair", "pair"]))
    assert split.counts().loc[["lone", "pair"]].to_numpy().tolist() == [[1, 0, 0], [1, 0, 1]]
    assert set(split.notes) == {
        "Class lone has 1 group(s) and none in val, so it has no say in choosing the epoch.",
        "Class pair has 2 group(s) and none in val, so it has no say in choosing the epoch.",
        "Class lone has 1 group(s) and none in test, so the test scores do not cover it.",
    }


def test_too_few_groups_are_refused():
    with pytest.raises(UserError, match=r"1 groups \(by patient\) are too few"):
        GroupedSplit()(cohort_of(["a", "b"] * 5, patient="the same"))
    with pytest.raises(UserError, match="leaves a fold empty"):
        KFoldSplit()(cohort_of(["a", "b"] * 4))


def test_lesion_numbers_and_names_do_not_join_strangers():
    cohort = cohort_of(
        ["a"] * 6,
        image_id=["1", "2", "3", "4", "5", "ann"],
        patient=["ann", "bob", "cat", "", "", ""],
        lesion=["1", "1", "2", "2", "", ""],
    )
    assert cohort.table["group"].tolist() == ["ann (1)", "bob", "2", "2", "5", "ann (ann)"]


def test_the_split_has_its_own_seed():
    first = assignments(planned("data.images=60"))
    assert assignments(planned("data.images=60", "seed=1")) == first
    assert assignments(planned("data.images=60", "split.seed=1")) != first


@pytest.mark.parametrize("option", ["grouped", "kfold", "by_image"])
def test_the_same_bytes_or_isic_id_stay_together(tmp_path, option):
    forms = "ISIC_{:07}", "ISIC_{:07}_downsampled", "copy_{}"
    names = [form.format(number) for number in range(12) for form in forms]
    for row, name in enumerate(names):
        write_image(tmp_path / f"{name}.jpg", seed=row - 2 * name.startswith("copy"))
    pd.DataFrame({"image": names, "label": ["ab"[row // 3 % 2] for row in range(36)]}).to_csv(
        tmp_path / "labels.csv", index=False
    )
    split = assignments(planned("data=local", f"data.root={tmp_path}", f"split={option}"))
    assert len(split) == 36
    assert all(len({split[form.format(number)] for form in forms}) == 1 for number in range(12))


@few
@given(cohorts(), seeds, st.integers(2, 5))
def test_folds_test_every_image_once(cohort, seed, folds):
    splits = [KFoldSplit(fold=fold, folds=folds, seed=seed)(cohort) for fold in range(folds)]
    assert Counter(image for split in splits for image in ids(split, "test")) == Counter(cohort.table["image_id"])
    assert all(not leaks(split) and ids(split, "val") for split in splits)


def test_folds_are_stratified_and_each_has_its_own_validation_part():
    cohort = patients(600)
    splits = [KFoldSplit(fold=fold)(cohort) for fold in range(5)]
    for split in splits:
        counts = split.counts()
        assert abs(counts - counts.sum(axis=1).to_numpy()[:, None] * [0.68, 0.12, 0.2]).max(axis=None) <= 5
    assert len(ids(splits[0], "val") & ids(splits[1], "val")) < len(ids(splits[0], "val")) / 3


def test_a_fold_of_the_official_split_rotates_only_validation():
    cohort = patients(given_split=official)
    published = OfficialSplit()(cohort)
    assert published.table["split"].equals(cohort.table["given_split"])
    splits = [OfficialSplit(fold=fold, folds=3)(cohort) for fold in range(3)]
    assert all(ids(split, "test") == ids(published, "test") and not leaks(split) for split in splits)
    validated = Counter(image for split in splits for image in ids(split, "val"))
    assert validated == Counter(ids(published, "train") | ids(published, "val"))


def test_validation_is_carved_from_an_official_training_part():
    split = OfficialSplit(val=0.2)(cohort_of(["a", "b"] * 75, given_split=["train"] * 100 + ["test"] * 50))
    assert split.counts().to_numpy().tolist() == [[40, 10, 25]] * 2
    assert (split.part("test")["given_split"] == "test").all()


def test_an_official_split_that_leaks_loses_the_training_copy():
    cohort = cohort_of(["a", "b"] * 10, given_split=["train"] * 16 + ["test"] * 4, content=[*"abcdefghijklmnopqrsa"])
    split = OfficialSplit()(cohort)
    assert split.dropped.to_numpy().tolist() == [["made up_000000", "its group is also in test"]]
    assert len(split.part("test")) == 4


def test_official_needs_official_parts_and_says_when_the_test_part_is_absent():
    with pytest.raises(UserError, match="no official split"):
        OfficialSplit()(patients(30))
    assert "no test scores" in OfficialSplit()(patients(30, given_split=lambda _: "train")).notes[0]


@few
@given(cohorts(), seeds, st.floats(0.01, 1), st.floats(0.01, 1))
def test_learning_curves_shrink_only_training_and_nest(cohort, seed, one, other):
    whole, small, large = (GroupedSplit(seed=seed, train_share=share)(cohort) for share in [1, *sorted([one, other])])
    assert ids(small, "train") <= ids(large, "train") <= ids(whole, "train")
    assert all(ids(small, part) == ids(whole, part) for part in ("val", "test"))
    assert set(small.dropped["image_id"]) == ids(whole, "train") - ids(small, "train")
    kept = whole.table["patient"].isin(small.part("train")["patient"])
    assert set(whole.table["image_id"][kept]) == ids(small, "train")
    assert (small.counts()["train"] > 0).all()


def test_learning_curves_are_stratified():
    whole, quarter = (GroupedSplit(train_share=share)(patients(1000)).counts()["train"] for share in (1, 0.25))
    assert abs(quarter - whole / 4).max() <= 4


@pytest.mark.parametrize("kind", [GroupedSplit, ByImageSplit, KFoldSplit])
def test_within_splits_the_official_training_part_alone(kind):
    cohort = replace(patients(100, given_split=official), given_split_binds=True)
    split = kind(within="train")(cohort)
    trained = cohort.table["given_split"] == "train"
    assert set(split.table["image_id"]) == set(cohort.table["image_id"][trained])
    assert set(split.dropped["image_id"]) == set(cohort.table["image_id"][~trained])
    assert ids(split, "test")
    assert assignments(kind(within="train")(patients(100))) == assignments(kind()(patients(100)))


def test_by_image_says_how_much_it_leaks():
    split = ByImageSplit()(patients())
    leaked = split.part("test")["patient"].isin(split.part("train")["patient"]).mean()
    assert f"leaks: {leaked:.0%} of the test images share their patient" in split.notes[0]
    assert split.table["split"].value_counts(normalize=True).to_dict() == pytest.approx(
        {"train": 0.8, "test": 0.2}, abs=0.005
    )
    assert split.grouped_by == "image"


def test_a_users_split_column_is_followed_and_checked(skinlab, tmp_path):
    parts = ["train"] * 16 + ["val"] * 4 + ["test"] * 4
    data = "data=local", f"data.root={tmp_path / 'own'}"
    write_data_set(tmp_path / "own", split=parts, patient=[row // 2 for row in range(24)])
    assert planned(*data).table["split"].tolist() == parts
    assert "ignore the table's split column" in " ".join(planned(*data, "split=kfold").notes)
    write_data_set(tmp_path / "own", split=parts, patient=[row % 20 for row in range(24)])
    outcome = skinlab("train", *tiny(*data))
    assert outcome.code == 1 and "The split column leaks: 4 group(s)" in outcome.err


def test_a_limit_takes_whole_groups_of_every_class():
    whole, part = planned("data.images=200").table, planned("data.images=200", "data.limit=100")
    assert abs(len(part.table) - 100) <= 8 and len(part.table) + len(part.dropped) == 200
    assert set(whole["image_id"][whole["lesion"].isin(part.table["lesion"])]) == set(part.table["image_id"])
    assert abs(part.table["label"].value_counts() - whole["label"].value_counts() / 2).max() <= 4


def test_a_fold_trains_and_records_what_it_left_out(skinlab, tmp_path):
    outcome = skinlab("train", *tiny("split=kfold", "split.fold=3", "split.train_share=0.5"))
    run = only_run(tmp_path / "runs")
    assert outcome.code == 0 and run.metrics["grouped_by"] == "lesion"
    assert not leaks(run.cohort, "lesion")
    assert set(run.cohort.dropped["reason"]) == {"beyond split.train_share=0.5"}
    assert len(run.cohort.table) + len(run.cohort.dropped) == 60
    assert assignments(planned("data.images=60", f"split.from={run.folder}")).items() >= assignments(run.cohort).items()


@pytest.mark.parametrize(
    ("overrides", "message"),
    [
        ("split=kfold split.fold=5", "the folds are 0 to 4"),
        ("split=official split.fold=2 split.folds=2", "the folds are 0 to 1"),
        ("split.val=0.5 split.test=0.5", "less than 1"),
        ("split.train_share=0", "split.train_share=0"),
        ("split.fold=1", "no setting split.fold"),
        ("split=official split.val=0.3", "has its own validation part"),
        ("split=official split.folds=3", "split.fold is not set"),
        ("split=official split.fold=1 split.val=0.3", "split.val=0.3 has no effect"),
        ("split.from=nowhere", "holds no cohort.csv"),
        ("split.duplicates=nothing.csv", "is not a file"),
    ],
)
def test_mistakes_are_named(skinlab, overrides, message):
    outcome = skinlab("train", *tiny(*overrides.split()))
    assert outcome.code == 1 and message in outcome.err


class TestFrom:
    @staticmethod
    def after(earlier, now, folder):
        write_csv(earlier.saved_columns, folder / "cohort.csv")
        return GroupedSplit(**{"from": folder, "seed": 5})(now)

    @few
    @given(cohorts(), seeds)
    def test_assignments_survive_new_images_and_new_labels(self, tmp_path_factory, cohort, seed):
        rows = cohort.table.drop(columns="group")
        earlier = GroupedSplit()(cohort_of(**rows.sample(frac=0.8, random_state=seed).to_dict("list")))
        rows = rows.assign(label=rows["label"].sample(frac=1, random_state=seed).to_numpy())
        split = self.after(earlier, cohort_of(**rows.to_dict("list")), tmp_path_factory.mktemp("run"))
        assert assignments(split).items() >= assignments(earlier).items()
        assert split.table["label"].tolist() == rows["label"].tolist()
        assert not leaks(split) and set(split.table["split"]) == {"train", "val", "test"}

    def test_new_patients_make_up_the_shares(self, tmp_path):
        now = patients(1000)
        split = self.after(GroupedSplit()(replace(now, table=now.table.iloc[:800])), now, tmp_path)
        assert split.counts().sum().to_numpy() / len(now.table) == pytest.approx([0.7, 0.15, 0.15], abs=0.01)

    def test_a_patient_whose_old_images_are_gone_keeps_their_split(self, tmp_path):
        earlier = GroupedSplit()(patients(60))
        now = cohort_of(earlier.table["label"].tolist(), "new", patient=earlier.table["patient"].tolist())
        assert self.after(earlier, now, tmp_path).table["split"].equals(earlier.table["split"])

    def test_renamed_files_are_known_by_their_bytes(self, tmp_path):
        earlier = GroupedSplit()(cohort_of(["a", "b"] * 20))
        now = cohort_of(["b", "a"] * 20, content=earlier.table["content"][::-1].tolist())
        assert self.after(earlier, now, tmp_path).table["split"].tolist() == earlier.table["split"][::-1].tolist()

    def test_a_corrected_patient_id_never_moves_a_trained_image_into_test(self, tmp_path):
        earlier = GroupedSplit()(cohort_of(["a", "b"] * 20))
        trained, tested = min(ids(earlier, "train")), min(ids(earlier, "test"))
        patient = ["one" if image in (trained, tested) else "" for image in earlier.table["image_id"]]
        split = self.after(earlier, cohort_of(["a", "b"] * 20, patient=patient), tmp_path)
        assert split.dropped["image_id"].tolist() == [trained]
        assert ids(split, "test") == ids(earlier, "test")

    def test_a_run_on_other_data_is_refused(self, tmp_path):
        with pytest.raises(UserError, match="shares no image or patient"):
            self.after(GroupedSplit()(patients(30)), cohort_of(["a", "b"] * 9, "other"), tmp_path)
        (tmp_path / "cohort.csv").write_text("image,label\n1,a\n")
        with pytest.raises(UserError, match=r"not a cohort\.csv"):
            GroupedSplit(**{"from": tmp_path})(patients(30))


class TestDuplicates:
    @pytest.mark.parametrize("option", ["grouped", "kfold", "by_image"])
    def test_each_pair_stays_together(self, tmp_path, option):
        pairs = [(f"img_{row:02}", f"img_{row + 12:02}") for row in range(12)]
        path = tmp_path / "pairs, checked.csv"
        write_csv(pd.DataFrame(pairs, columns=["image_a", "image_b"]).assign(similarity=0.9), path)
        data = "data=local", f"data.root={write_data_set(tmp_path / 'own')}", f"split={option}"
        apart, together = assignments(planned(*data)), assignments(planned(*data, f"split.duplicates={path}"))
        assert any(apart[a] != apart[b] for a, b in pairs)
        assert all(together[a] == together[b] for a, b in pairs)

    def test_pairs_join_whole_groups_also_through_an_image_that_was_left_out(self, tmp_path):
        names = ["=1", "b", "c", "d", *map(str, range(12))]
        cohort = cohort_of(["a", "b"] * 8, image_id=names, patient=["", "ann", "ann", *[""] * 13])
        (tmp_path / "d.csv").write_text("Checked pairs\n\nImage_B;image_a\n'=1;gone\nGONE.jpg;B\n")
        split = GroupedSplit(duplicates=tmp_path / "d.csv")(cohort)
        assert split.table["group"][:4].tolist() == ["=1", "=1", "=1", "d"]
        assert split.grouped_by == "patient and listed duplicate"

    @pytest.mark.parametrize(
        ("text", "message"),
        [
            ("a,b\nx,y\n", "needs the columns image_a and image_b"),
            ("image_a,image_b\nx,y\n", "names no image"),
            ("image_a,image_b,similarity\nx,,1\n", "lacks an image: d.csv, line 2"),
        ],
    )
    def test_a_wrong_file_is_refused(self, tmp_path, text, message):
        (tmp_path / "d.csv").write_text(text)
        with pytest.raises(UserError, match=message):
            GroupedSplit(duplicates=tmp_path / "d.csv")(patients(30))


@pytest.mark.slow
def test_the_default_split_of_ham10000_never_changes(shared):
    split = planned("data=ham10000", f"data.root={shared / 'data/ham10000'}")
    assert split.counts().sum().tolist() == [7012, 1500, 1503]
    assert digest(list(split.table["image_id"] + split.table["split"])) == "827f518edd579b2b248c1a65e6246c2d"
    assert not leaks(split, "lesion")


@pytest.mark.slow
def test_the_papers_splits_of_isic_2016_and_2017(shared):
    data = "data=isic2016", f"data.root={shared / 'data/isic2016'}", "data.missing_images=drop"
    fourth = planned(*data, "split=official", "split.val=0.2")
    assert ids(fourth, "test") == set(fourth.table["image_id"][fourth.table["given_split"] == "test"])
    assert len(ids(fourth, "val")) == pytest.approx(len(ids(fourth, "train")) / 4, abs=2)
    third = planned("data=isic2017", f"data.root={shared / 'data/isic2017'}", "split=by_image", "split.within=train")
    assert third.counts().sum(axis=1).to_dict() == {"melanoma": 374, "nevus": 1372, "seborrheic_keratosis": 254}
    assert (len(ids(third, "test")), len(third.dropped)) == (400, 750)


def test_an_official_part_without_ids_is_not_divided():
    parts = ["train"] * 80 + ["val"] * 6 + ["test"] * 14
    lesions = [f"lesion {row // 2}" if part == "train" else "" for row, part in enumerate(parts)]
    table = GroupedSplit()(cohort_of(["a", "a", "b", "b"] * 25, lesion=lesions, given_split=parts)).table
    assert table["split"].tolist()[80:] == parts[80:]
    without_any_ids = GroupedSplit()(cohort_of(["a", "b"] * 50, given_split=parts)).table
    assert "train" in without_any_ids["split"].tolist()[80:]
