"""The real tables give the counts that their publishers' files have."""

from collections import Counter

import pandas as pd
import pytest

from skinlab.data import LocalData
from skinlab.data.labels import map_to_classes
from skinlab.errors import Problems

SHORT = {
    "mel": "melanoma", "nv": "nevus", "bcc": "basal_cell_carcinoma", "bkl": "benign_keratosis", "df": "dermatofibroma",
    "vasc": "vascular_lesion", "ak": "actinic_keratosis", "scc": "squamous_cell_carcinoma",
    "sk": "seborrheic_keratosis", "sl": "solar_lentigo",
}  # fmt: skip


def named(**counts):
    return {SHORT.get(name, name): count for name, count in counts.items()}


HAM = named(mel=1113, nv=6705, bcc=514, bkl=1099, df=115, vasc=142)
MILK = named(akiec=303, bcc=2522, other_benign=44, bkl=544, df=52, inflammatory=50, other_malignant=9, mel=450, nv=746)
COUNTS = {
    "data/ham10000": {"": HAM | {"akiec": 327}},
    "tables/ham10000_dataverse": {"": HAM | {"akiec": 327}},
    "data/isic2016": {"train": named(benign=727, malignant=173), "test": named(benign=304, malignant=75)},
    "data/isic2017": {
        "train": named(nv=1372, mel=374, sk=254),
        "val": named(nv=78, mel=30, sk=42),
        "test": named(nv=393, mel=117, sk=90),
    },
    "tables/isic2018": {
        "train": HAM | {"akiec": 327},
        "val": named(mel=21, nv=123, bcc=15, akiec=8, bkl=22, df=1, vasc=3),
    },
    "tables/isic2019": {
        "train": named(mel=4522, nv=12875, bcc=3323, ak=867, bkl=2624, df=239, vasc=253, scc=628),
        "test": named(mel=1327, nv=2495, bcc=975, ak=374, bkl=660, df=91, vasc=104, scc=165, unknown=2047),
    },
    "tables/isic2020": {"train": named(benign=32542, malignant=584)},
    "tables/isic2020/ISIC_2020_Training_GroundTruth.csv": {"train": named(benign=32542, malignant=584)},
    "tables/milk10k": {"": MILK | named(scc=473, vasc=47)},
    "data/pad_ufes_20": {"": named(bcc=845, ak=730, nv=244, sk=235, scc=192, mel=52)},
    "tables/paper1": {
        "": named(nv=27878, mel=5597, bcc=3393, sk=1464, bkl=1099, ak=869, scc=656, sl=270, vasc=253, df=246)
    },
    "tables/isic_archive/hier_site_levels_ham10000": {"": HAM | named(ak=130, scc=197)},
    "tables/isic_archive/both_flat_and_hier": {"": named(mel=20, nv=69, sk=5, ak=2, scc=1)},
}


@pytest.fixture(scope="module")
def listed(shared):
    cohorts = {}

    def read(place, **settings):
        if (key := (place, str(settings))) not in cohorts:
            problems = Problems()
            cohorts[key] = LocalData(root=shared / place, **settings).listed(problems)[0]
            problems.raise_if_any()
        return cohorts[key]

    return read


@pytest.mark.parametrize("place", COUNTS)
def test_class_counts(listed, place):
    table = listed(place).table
    assert {split: Counter(part["label"]) for split, part in table.groupby("given_split")} == COUNTS[place]


@pytest.mark.parametrize(
    ("place", "column", "count"),
    [
        ("data/ham10000", "lesion", 7470),
        ("tables/isic2018", "lesion", 7470),
        ("tables/isic2019", "lesion", 11847),
        ("tables/isic2020", "patient", 2056),
        ("tables/isic2020", "lesion", 32701),
        ("tables/isic2020", "duplicate", 425),
        ("tables/milk10k", "lesion", 5240),
        ("data/pad_ufes_20", "patient", 1373),
        ("data/pad_ufes_20", "lesion", 1891),
    ],
)
def test_ids(listed, place, column, count):
    assert len(set(listed(place).table[column]) - {""}) == count


def test_missing_values_stay_missing(listed):
    table = listed("tables/isic2019").table.query("given_split == 'train'")
    assert table["age"].isna().sum() == 437
    assert (table[["site", "sex", "lesion"]] == "").sum().tolist() == [2631, 384, 2084]


def test_ham10000_and_its_export_agree(listed):
    ham, export = listed("data/ham10000"), listed("tables/isic_archive/hier_site_levels_ham10000").table
    columns = ["image_id", "site"]
    pd.testing.assert_frame_equal(ham.table[columns], export[columns])
    assert [map_to_classes(label, ham.classes) for label in export["label"]] == ham.table["label"].tolist()


@pytest.mark.parametrize(("related", "kept"), [(False, 4822), (True, 4822 + 313)])
def test_milk10k_and_its_export_agree_on_the_ten_classes(listed, related, kept):
    milk, export = (
        listed(f"tables/{place}", labels="ten_classes", related_diagnoses=related)
        for place in ("milk10k", "isic_archive/hier_site_general_milk10k")
    )
    assert (len(milk.table), len(milk.dropped)) == (kept, 10480 - kept)
    pd.testing.assert_frame_equal(milk.table[["image_id", "label"]], export.table[["image_id", "label"]])


def test_the_hierarchy_wins_over_the_flat_diagnosis_and_says_so(listed):
    assert "In 6 row(s) the flat diagnosis disagrees" in listed("tables/isic_archive/both_flat_and_hier").notes[0]


@pytest.mark.parametrize("tiers", [["core"], ["core", "optional"]])
def test_every_path_of_the_hierarchy(shared, listed, tmp_path, tiers):
    paths = pd.read_csv(shared / "tables/derived/diagnosis_to_class10.csv")
    paths["isic_id"] = [f"ISIC_{row:07}" for row in paths.index]
    paths.to_csv(tmp_path / "metadata.csv")
    inside = paths[paths["tier"].isin(tiers)]
    expected = inside["class10"].str.removeprefix("pigmented ").str.replace(" ", "_")
    table = listed(tmp_path, related_diagnoses=len(tiers) > 1).table
    assert table[["image_id", "label"]].to_numpy().tolist() == list(
        map(list, zip(inside["isic_id"], expected, strict=True))
    )


def test_every_site_of_the_hierarchy(shared, listed, tmp_path):
    paths = pd.read_csv(shared / "tables/derived/anatom_site_hierarchy.csv")
    ids = [f"ISIC_{row:07}" for row in paths.index]
    paths.assign(isic_id=ids, diagnosis_1=["Benign", "Malignant"] * 103).to_csv(tmp_path / "metadata.csv")
    sites = listed(tmp_path).table["site"]
    assert sites.nunique() == 9
    assert (sites == "palms/soles").equals(paths["anatom_site_3"].isin(["Palm of hand", "Sole of foot"]))
