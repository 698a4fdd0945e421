"""The public data sets' tables. A format is a declaration; `FORMATS` lists them."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

import pandas as pd

from skinlab.data.labels import SchemeName
from skinlab.data.reading import archive
from skinlab.data.reading.layouts import Headerless, Layout, OneHot, Pairs
from skinlab.data.tables import Header, possible_headers, read_columns
from skinlab.data.vocabulary import each, numbers_in, spelling, spellings, text_where
from skinlab.errors import UserError


@dataclass(frozen=True)
class Format:
    name: str
    layout: Layout
    labels: Mapping[str, str] | None = None
    """Each spelling of a label, and its class. None keeps labels as written."""
    side_tables: tuple[Layout, ...] = ()
    """Joined wherever they are found, by image id, or by lesion where the labels are per lesion."""
    needs: tuple[str, str] | None = None
    """A column that training cannot do without, and the side table that has it."""
    refine: Callable[[pd.DataFrame], pd.DataFrame] = pd.DataFrame.copy
    """Works on the joined text. It may add a row's `finest` class, a `remark` on it, or why it is `left_out`."""
    one_table_per_split: bool = False
    """The official split is in the tables' file names."""
    scheme: SchemeName | None = None
    """For a source that has no classes of its own."""
    licence: str = ""


def _refine_ham(rows: pd.DataFrame) -> pd.DataFrame:
    if "age" not in rows:
        return rows
    zero = numbers_in(rows["age"]) == 0
    remark = "the age 0 is read as missing, as the ISIC Archive lists it"
    return rows.assign(age=rows["age"].mask(zero, ""), remark=text_where(zero, remark))


def _refine_dataverse(rows: pd.DataFrame) -> pd.DataFrame:
    absent = rows["image_id"].str.upper() == "ISIC_0035068"
    return _refine_ham(rows).assign(left_out=text_where(absent, "not in the publisher's download"))


def _source_from_lesion(rows: pd.DataFrame) -> pd.DataFrame:
    return rows.assign(source=rows["lesion"].str.extract("^([^_]+)_")[0].fillna("")) if "lesion" in rows else rows


def _malignant_is_melanoma(rows: pd.DataFrame) -> pd.DataFrame:
    return rows.assign(finest=text_where(each(rows["label"], spelling).map(_BINARY) == "malignant", "melanoma"))


def _refine_pad(rows: pd.DataFrame) -> pd.DataFrame:
    remark = "the sex is missing, and in this set that gives away a benign or precancerous label"
    return rows.assign(
        lesion=(rows["patient"] + "_" + each(rows["lesion"], spelling)).where(rows["lesion"] != "", ""),
        remark=text_where(rows["sex"] == "", remark),
    )


@dataclass(frozen=True)
class _Derm7pt(Layout):
    """Its official split is three lists of row positions, beside the table."""

    def read(self, header: Header, extra: Sequence[str] = ()) -> pd.DataFrame:
        rows = super().read(header, extra)
        paths = {split: header.path.with_name(f"{split}_indexes.csv") for split in ("train", "valid", "test")}
        if not all(path.is_file() for path in paths.values()):
            return rows
        splits: dict[str, str] = {}
        for split, path in paths.items():
            lists = [found for found in possible_headers(path, columns=1) if "indexes" in found.names]
            if not lists:
                raise UserError(f"{path} has no column named indexes. Restore the file, or remove it.")
            listed = read_columns(lists[0], {"row": lists[0].position("indexes")})
            for row, where in zip(listed["row"].map(spelling), listed["where"], strict=True):
                if row in splits or not row.isdecimal() or int(row) >= len(rows):
                    raise UserError(f"{where}: {row!r} is listed twice, or is no row of {header.place}. Restore both.")
                splits[row] = split
        return rows.assign(official_split=[splits.get(str(row), "") for row in range(len(rows))])


_CODES = spellings(
    actinic_keratosis="ak ack",
    akiec="",
    basal_cell_carcinoma="bcc",
    benign_keratosis="bkl",
    dermatofibroma="df",
    inflammatory="inf",
    melanoma="mel",
    nevus="nv nev",
    other_benign="ben_oth",
    other_malignant="mal_oth",
    seborrheic_keratosis="sek",
    squamous_cell_carcinoma="scc sccka",
    unknown="unk",
    vascular_lesion="vasc",
)


def _codes(*codes: str) -> dict[str, str]:
    return {code: _CODES[code] for code in codes}


_BINARY = spellings(benign="0 false", malignant="1 true")
_SEVEN = "mel", "nv", "bcc", "akiec", "bkl", "df", "vasc"
_EIGHT = "mel", "nv", "bcc", "ak", "bkl", "df", "vasc", "scc"
_ELEVEN = "akiec", "bcc", "ben_oth", "bkl", "df", "inf", "mal_oth", "mel", "nv", "sccka", "vasc"
_PERSON = {"patient": "patient_id", "lesion": "lesion_id", "age": "age_approx", "sex": "sex"}
_GENERAL_SITE = {"site": "anatom_site_general"}
_KIND = {"image_type": "image_type", "manipulation": "image_manipulation"}
_HAM_FACTS = {"image": "image_id", "lesion": "lesion_id", "age": "age", "sex": "sex", "site": "localization"}
_IDDX = {f"diagnosis_{level}": f"iddx_{level}" for level in (1, 2, 3)}
_VIDIR = "CC BY-NC 4.0, ViDIR Group, Medical University of Vienna (doi:10.7910/DVN/DBW86T)"

HAM10000 = Format(
    "HAM10000",
    Layout(_HAM_FACTS | {"label": "dx"}, {"source": "dataset"}),
    _codes(*_SEVEN),
    refine=_refine_dataverse,
    one_table_per_split=True,
    licence=_VIDIR,
)
ISIC_2016 = Format(
    "ISIC 2016",
    Headerless({}),
    _BINARY,
    refine=_malignant_is_melanoma,
    one_table_per_split=True,
    licence="CC0 (Gutman et al., arXiv:1605.01397)",
)
ISIC_2017 = Format(
    "ISIC 2017",
    OneHot({"image": "image_id"}, classes=("melanoma", "seborrheic_keratosis"), otherwise="nevus"),
    _codes("melanoma", "nevus", "seborrheic_keratosis"),
    (Layout({"image": "image_id", "age": "age_approximate", "sex": "sex"}),),
    one_table_per_split=True,
    licence="CC0 (Codella et al., arXiv:1710.05006)",
)
ISIC_2018 = Format(
    "ISIC 2018",
    OneHot({"image": "image"}, classes=_SEVEN),
    _codes(*_SEVEN),
    (Layout({"image": "image", "lesion": "lesion_id"}, marks=("diagnosis_confirm_type",)), Layout(_HAM_FACTS)),
    needs=("lesion", "ISIC2018_Task3_Training_LesionGroupings.csv"),
    refine=_refine_ham,
    one_table_per_split=True,
    licence=_VIDIR,
)
ISIC_2019 = Format(
    "ISIC 2019",
    OneHot({"image": "image"}, classes=_EIGHT, optional_classes=("unk",)),
    _codes(*_EIGHT, "unk"),
    (Layout({"image": "image"} | _GENERAL_SITE, _PERSON),),
    needs=("lesion", "ISIC_2019_Training_Metadata.csv"),
    refine=_source_from_lesion,
    one_table_per_split=True,
    licence="CC BY-NC 4.0 (Combalia et al., arXiv:1908.02288; Tschandl et al., 2018; Codella et al., arXiv:1710.05006)",
)
ISIC_2020 = Format(
    "ISIC 2020",
    Layout(
        {"image": "image_name", "label": "target", "patient": "patient_id", "site": "anatom_site_general_challenge"},
        _PERSON | {"diagnosis": "diagnosis"},
    ),
    _BINARY,
    (Pairs({"a": "image_name_1", "b": "image_name_2"}), Pairs({"a": "isic_id", "b": "isic_id_paired"})),
    refine=_malignant_is_melanoma,
    one_table_per_split=True,
    licence="CC BY-NC 4.0 (doi:10.34970/2020-ds01)",
)
_LICENCE_2024 = "CC BY-NC 4.0, or CC BY 4.0 for the permissive release (SLICE-3D)"
ISIC_2024 = Format(
    "ISIC 2024",
    Layout({"image": "isic_id", "label": "malignant"}),
    _BINARY,
    (
        Layout({"image": "isic_id", "patient": "patient_id"}, _PERSON | _GENERAL_SITE),
        Layout({"image": "isic_id"}, _IDDX | {"lesion": "lesion_id"}, marks=("iddx_1",)),
    ),
    needs=("patient", "the metadata.csv of ISIC_2024_Training_Input"),
    refine=archive.with_diagnoses,
    licence=_LICENCE_2024,
)
ISIC_2024_KAGGLE = Format(
    "ISIC 2024",
    Layout(
        {"image": "isic_id", "label": "target", "patient": "patient_id"},
        _PERSON | _GENERAL_SITE | _IDDX,
        marks=("tbp_tile_type", "iddx_1"),
    ),
    _BINARY,
    refine=archive.with_diagnoses,
    licence=_LICENCE_2024,
)
MILK10K = Format(
    "MILK10k",
    OneHot({"lesion": "lesion_id"}, classes=_ELEVEN),
    _codes(*_ELEVEN),
    (
        Layout({"lesion": "lesion_id", "image": "isic_id", "site": "site"}, _PERSON | _KIND),
        Layout({"image": "isic_id", "diagnosis": "diagnosis_full"}),
    ),
    needs=("image", "MILK10k_Training_Metadata.csv"),
    licence="CC BY-NC 4.0 (doi:10.34970/648456)",
)
PAD_UFES_20 = Format(
    "PAD-UFES-20",
    Layout(
        {"image": "img_id", "label": "diagnostic", "patient": "patient_id", "lesion": "lesion_id", "sex": "gender"},
        {"age": "age", "site": "region"},
    ),
    _codes("bcc", "ack", "nev", "sek", "scc", "mel"),
    refine=_refine_pad,
    licence="CC BY 4.0 (Pacheco et al., doi:10.17632/zr7vgbcyr2.1)",
)
DERM7PT = Format(
    "Derm7pt",
    _Derm7pt(
        {"image": "derm", "label": "diagnosis", "diagnosis": "diagnosis", "lesion": "case_num"},
        {"sex": "sex", "site": "location"},
    ),
    spellings(
        nevus="clark_nevus reed_or_spitz_nevus dermal_nevus blue_nevus congenital_nevus combined_nevus recurrent_nevus",
        melanoma="melanoma_(in_situ) melanoma_(less_than_0.76_mm) melanoma_(0.76_to_1.5_mm) "
        "melanoma_(more_than_1.5_mm) melanoma_metastasis",
        **dict.fromkeys(["seborrheic_keratosis", "basal_cell_carcinoma", "vascular_lesion", "dermatofibroma"], ""),
        **dict.fromkeys(["lentigo", "melanosis", "miscellaneous"], ""),
    ),
    licence="academic use; the images may not be redistributed (derm.cs.sfu.ca)",
)
PAPER_1 = Format(
    "paper 1",
    Layout({"image": "name", "label": "diagnosis", "age": "age", "sex": "sex", "site": "anatomloc"}),
    spellings(
        vascular_lesion="0._vascular_lesions",
        nevus="1._nevus",
        solar_lentigo="2._solar_lentigo",
        dermatofibroma="3._dermatofibroma",
        seborrheic_keratosis="4._seborrheic_ketarosis",
        benign_keratosis="5._benign_ketarosis",
        actinic_keratosis="6._actinic_keratosis",
        basal_cell_carcinoma="7._basal_cell_carcinoma",
        squamous_cell_carcinoma="8._squamous_cell_carcinoma",
        melanoma="9._melanoma",
    ),
    (Layout({"image": "image", "lesion": "lesion_id"}, marks=("anatom_site_general",)),),
)
_EXPORTED = (
    _PERSON
    | _GENERAL_SITE
    | _KIND
    | {f"site_{level}": f"anatom_site_{level}" for level in (1, 2, 3, "special")}
    | {name: name for name in ("diagnosis", "benign_malignant", *_IDDX)}
    | {"source": "attribution", "licence": "copyright_license"}
)
ARCHIVE, FLAT_ARCHIVE = (
    Format("ISIC Archive", layout, refine=archive.refine_export, scheme="ten_classes")
    for layout in (
        Layout({"image": "isic_id"}, _EXPORTED, marks=tuple(_IDDX)),
        Layout({"image": "isic_id", "licence": "copyright_license"}, _EXPORTED, ("diagnosis", "benign_malignant")),
    )
)

FORMATS = (
    *(HAM10000, ISIC_2016, ISIC_2017, ISIC_2018, ISIC_2019, ISIC_2020, ISIC_2024, ISIC_2024_KAGGLE),
    *(MILK10K, PAD_UFES_20, DERM7PT, PAPER_1, ARCHIVE, FLAT_ARCHIVE),
)
OWN_TABLE = Format("own table", Layout({}))
CLASS_FOLDERS = Format("a folder per class", Layout({}))
