"""Made-up data sets in the publishers' layouts."""

import itertools
from pathlib import Path

import pandas as pd

from tests.helpers import write_image

SEVEN = ["MEL", "NV", "BCC", "AKIEC", "BKL", "DF", "VASC"]
NINE = ["MEL", "NV", "BCC", "AK", "BKL", "DF", "VASC", "SCC", "UNK"]
ELEVEN = ["AKIEC", "BCC", "BEN_OTH", "BKL", "DF", "INF", "MAL_OTH", "MEL", "NV", "SCCKA", "VASC"]
ROWS = 24


def cycle(*values):
    return list(itertools.islice(itertools.cycle(values), ROWS))


def pairs(prefix):
    """Rows 0 and 2 share an id, as do 1 and 3, so that a group has one label."""
    return [f"{prefix}{row // 4 * 2 + row % 2:07}" for row in range(ROWS)]


def images(folder, first=0, suffix=""):
    ids = [f"ISIC_{number:07}{suffix}" for number in range(first, first + ROWS)]
    for number, name in enumerate(ids, first):
        write_image(folder / f"{name}.jpg", number)
    return ids


def table(path, header=True, sep=",", **columns):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    pd.DataFrame(columns).to_csv(path, index=False, header=header, sep=sep)


def one_hot(classes, *labels):
    return {name: [float(label == name) for label in cycle(*labels)] for name in classes}


def ham_table(path, ids, prefix="HAM_", sep=",", **more):
    facts = {"dx_type": "histo", "age": 45.0, "sex": "male", "localization": "back"}
    table(path, sep=sep, lesion_id=pairs(prefix), image_id=ids, dx=cycle("nv", "mel"), **facts, **more)


def ham_kaggle(root):
    images(root / "ham10000_images_part_1")
    ham_table(root / "HAM10000_metadata.csv", images(root / "HAM10000_images_part_1"))
    table(root / "hmnist_8_8_L.csv", pixel0000=[1], pixel0001=[2], label=[0])


def ham_dataverse(root):
    ham_table(root / "HAM10000_metadata", images(root), sep="\t", dataset="rosendahl")
    ids = images(root / "ISIC2018_Task3_Test_Images", 35060)
    ham_table(root / "ISIC2018_Task3_Test_GroundTruth.csv", ids, "HAMTEST_", dataset="vienna_dias")
    (root / "ISIC2018_Task3_Test_Images/ISIC_0035068.jpg").unlink()
    write_image(root / "__MACOSX/ISIC_0035060.jpg", 99)


def isic2016(root):
    for part, first, labels in ("Training", 0, ("benign", "malignant")), ("Test", 100, ("0.0", "1.0")):
        ids = images(root / f"ISBI2016_ISIC_Part3_{part}_Data", first)
        table(root / f"ISBI2016_ISIC_Part3_{part}_GroundTruth.csv", header=False, image=ids, label=cycle(*labels))


def isic2017(root):
    for part, first in ("Training", 0), ("Validation", 100), ("Test_v2", 200):
        folder = root / f"ISIC-2017_{part}_Data"
        ids = images(folder, first)
        write_image(folder / f"{ids[0]}_superpixels.png")
        table(folder / f"{folder.name}_metadata.csv", image_id=ids, age_approximate=45, sex="male")
        truth = one_hot(["melanoma", "seborrheic_keratosis"], "nevus", "melanoma")
        table(root / f"ISIC-2017_{part}_Part3_GroundTruth.csv", image_id=ids, **truth)


def isic2018(root):
    ids = images(root / "ISIC2018_Task3_Training_Input/ISIC2018_Task3_Training_Input")
    truth = root / "ISIC2018_Task3_Training_GroundTruth"
    table(truth / f"{truth.name}.csv", image=ids, **one_hot(SEVEN, "NV", "MEL"))
    (truth / "LICENSE.txt").write_text("Attribution, NonCommercial\n")
    groupings = {"lesion_id": pairs("HAM_"), "diagnosis_confirm_type": "histopathology"}
    table(root / "ISIC2018_Task3_Training_LesionGroupings.csv", image=ids, **groupings)
    ham_table(root / "HAM10000_metadata.csv", ids)


def isic2019(root):
    facts = {"age_approx": 45, "anatom_site_general": "posterior torso", "sex": "male"}
    ids = images(root / "ISIC_2019_Training_Input", suffix="_downsampled")
    table(root / "ISIC_2019_Training_GroundTruth.csv", image=ids, **one_hot(NINE, "NV", "MEL"))
    table(root / "ISIC_2019_Training_Metadata.csv", image=ids, lesion_id=pairs("BCN_"), **facts)
    ids = images(root / "ISIC_2019_Test_Input", 100)
    weights = {"score_weight": 1.0, "validation_weight": 1.0}
    table(root / "ISIC_2019_Test_GroundTruth.csv", image=ids, **one_hot(NINE, "UNK", "MEL"), **weights)
    table(root / "ISIC_2019_Test_Metadata.csv", image=ids, **facts)


def isic2020(root, name="ISIC_2020_Training_GroundTruth", folder="train"):
    ids = images(root / folder)
    columns = {"image_name": ids, "patient_id": pairs("IP_"), "sex": "male", "age_approx": 45.0}
    columns |= {
        "anatom_site_general_challenge": "torso",
        "diagnosis": cycle("unknown", "melanoma", "nevus", "melanoma"),
    }
    columns |= {"benign_malignant": cycle("benign", "malignant"), "target": cycle(0, 1)}
    table(root / f"{name}.csv", **columns)
    if folder == "train":
        table(root / f"{name}_v2.csv", **columns, lesion_id=[f"IL_{row}" for row in range(ROWS)])
        table(root / "ISIC_2020_Training_Duplicates.csv", image_name_1=[ids[0]], image_name_2=[ids[4]])


def isic2020_kaggle(root):
    isic2020(root, "train", "jpeg/train")
    (root / "train").mkdir()
    for row in range(ROWS):
        (root / f"train/ISIC_{row:07}.dcm").write_bytes(bytes(128) + b"DICM")
    table(root / "sample_submission.csv", image_name=["ISIC_0000100"], target=0)


def _slice_facts():
    facts = {"patient_id": pairs("IP_"), "age_approx": 45, "sex": "male", "anatom_site_general": "posterior torso"}
    return facts | {"image_type": "TBP tile: close-up", "tbp_tile_type": "3D: XP"}


def _slice_supplement():
    return {
        "attribution": "a clinic",
        "copyright_license": "CC-BY",
        "lesion_id": "",
        "iddx_1": cycle("Benign", "Malignant"),
        "iddx_2": cycle("", "Malignant adnexal epithelial proliferations - Follicular", "", ""),
        "iddx_3": cycle("", "Basal cell carcinoma", "", "Melanoma in situ"),
    }


def isic2024(root):
    ids = images(root / "ISIC_2024_Training_Input")
    table(root / "ISIC_2024_Training_Input/metadata.csv", isic_id=ids, **_slice_facts())
    table(root / "ISIC_2024_Training_GroundTruth.csv", isic_id=ids, malignant=cycle(0.0, 1.0))
    table(root / "ISIC_2024_Training_Supplement.csv", isic_id=ids, **_slice_supplement())


def isic2024_kaggle(root):
    ids = images(root / "train-image/image")
    table(root / "train-metadata.csv", isic_id=ids, target=cycle(0, 1), **_slice_facts(), **_slice_supplement())
    table(root / "test-metadata.csv", isic_id=[f"ISIC_{row + 100:07}" for row in range(ROWS)], **_slice_facts())
    table(root / "sample_submission.csv", isic_id=["ISIC_0000100"], target=0.3)


def milk10k(root):
    lesions = [f"IL_{row:07}" for row in range(ROWS)]
    ids = [f"ISIC_{row:07}" for row in range(2 * ROWS)]
    for row, name in enumerate(ids):
        write_image(root / "MILK10k_Training_Input" / lesions[row % ROWS] / f"{name}.jpg", row)
    table(root / "MILK10k_Training_GroundTruth.csv", lesion_id=lesions, **one_hot(ELEVEN, "NV", "AKIEC"))
    kinds = {"image_type": cycle("dermoscopic") + cycle("clinical: close-up"), "image_manipulation": "altered"}
    facts = {"age_approx": 45, "sex": "male", "skin_tone_class": 3, "site": "head_neck_face"}
    table(root / "MILK10k_Training_Metadata.csv", lesion_id=lesions * 2, isic_id=ids, **kinds, **facts)
    names = cycle("Nevus, Reed", "Solar or actinic keratosis") * 2
    table(root / "MILK10k_Training_Supplement.csv", isic_id=ids, diagnosis_full=names)


def pad_ufes_20(root):
    names = [f"PAT_{row}_7_{row}.png" for row in range(ROWS)]
    for row, name in enumerate(names):
        write_image(root / "imgs_part_1/imgs_part_1" / name, row)
    facts = {"age": 45, "gender": "MALE", "region": "FOREARM", "itch": cycle("True", "False", "UNK"), "biopsed": True}
    ids = {"patient_id": pairs("PAT_"), "lesion_id": 7, "img_id": names}
    table(root / "metadata.csv", **ids, diagnostic=cycle("NEV", "ACK"), **facts)


def derm7pt(root):
    for row in range(ROWS):
        write_image(root / f"release_v0/images/FCL/Fcl{row:03}.JPG", row)
    meta = root / "release_v0/meta"
    paths = {"clinic": "NEL/Nel001.jpg", "derm": [f"FCl/Fcl{row:03}.jpg" for row in range(ROWS)]}
    facts = {"diagnosis": cycle("clark nevus", "melanoma (in situ)"), "location": "lower limbs", "sex": "male"}
    table(meta / "meta.csv", case_num=range(1, ROWS + 1), **facts, **paths, notes="")
    for split, rows in ("train", range(12)), ("valid", range(12, 16)), ("test", range(16, ROWS)):
        table(meta / f"{split}_indexes.csv", indexes=rows)


def export(root, **columns):
    facts = {"attribution": "Hospital Clínic, Barcelona", "copyright_license": "CC-BY", "age_approx": 45, "sex": "male"}
    table(root / "metadata.csv", isic_id=images(root / "images"), **{"image_type": "dermoscopic"} | facts | columns)


def flat_archive(root):
    sides = cycle("benign", "malignant")
    export(root, diagnosis=cycle("angioma", "melanoma"), benign_malignant=sides, anatom_site_general="palms/soles")


def archive(root):
    levels = {
        "diagnosis_1": cycle("Benign", "Indeterminate"),
        "diagnosis_2": cycle("Benign soft tissue proliferations - Vascular", "Indeterminate epidermal proliferations"),
        "diagnosis_3": cycle("", "Solar or actinic keratosis"),
    }
    export(root, **levels, anatom_site_1="Trunk", anatom_site_2="Lateral trunk", lesion_id=pairs("IL_"))


def paper1(root):
    ids = images(root / "images")
    labels = cycle("1. nevus", "4. seborrheic ketarosis")
    table(root / "MetaData2.csv", name=ids, diagnosis=labels, age=45, sex="male", anatomloc="head/neck")
    known = {"age_approx": 50, "anatom_site_general": "", "lesion_id": pairs("MSK4_"), "sex": ""}
    table(root / "ISIC_2019_Training_Metadata.csv", image=[f"{name}_downsampled" for name in ids], **known)


def class_folders(root):
    for split, first in ("Train", 0), ("Test", 100):
        for offset, label in enumerate(["Benign mole", "Mélanome"]):
            images(root / "Skin cancer" / split / label, first + 50 * offset)
    (root / "README.txt").write_text("Two classes, from our clinic\n")
