"""The words that cohorts use, and the spellings that mean them. Spellings are compared as `plain` text."""

import re
import unicodedata
from collections.abc import Callable

import pandas as pd

SEXES = "female", "male"
PAPER_SITES = (
    "anterior torso",
    "head/neck",
    "lateral torso",
    "lower extremity",
    "oral/genital",
    "palms/soles",
    "posterior torso",
    "upper extremity",
)
SITES = *PAPER_SITES, "torso"
NUMBER = r"(?:\d+[.,]?\d*|[.,]\d+)(?:[eE][+-]?\d{1,2})?"
WHOLE_NUMBER = re.compile(r"^(-?\d+)(?:[.,]0+|(?:[.,]0*)?[eE]\+0+)$")  # spreadsheets write 1 as 1.0
_ISIC_ID = re.compile(r"(ISIC_\d{7})(?:_downsampled)?", re.IGNORECASE)


def plain(text: str) -> str:
    """Without the differences that spreadsheets bring: `Image ID` and `image_id` are the same."""
    return re.sub(r"[\s_/\u2010-\u2014-]+", "_", unicodedata.normalize("NFKC", text).casefold()).strip("_")


def squeezed(text: str) -> str:
    """Letters and digits alone, for names that people make up: `Age (years)` and `AgeYears` are the same."""
    return re.sub(r"[\W_]", "", plain(text))


def spelling(text: str) -> str:
    """`plain`, and 1.0 or 1e+00 is 1. Leading zeros stay."""
    return plain(WHOLE_NUMBER.sub(r"\1", text))


def isic_id(image_id: str) -> str:
    """The id that names an image in every public set, or "" for an image from elsewhere."""
    match = _ISIC_ID.fullmatch(image_id.rpartition("/")[2])
    return match[1].upper() if match else ""


def each(cells: pd.Series, convert: Callable[[str], str]) -> pd.Series:
    """Converts each distinct cell once."""
    return cells.map({cell: convert(cell) for cell in cells.unique()}).astype(str)


def numbers_in(cells: pd.Series) -> pd.Series:
    """With a decimal point or comma. A cell that holds no finite number gives NaN."""
    numbers = pd.to_numeric(cells.str.replace(",", "."), errors="coerce").astype(float)
    return numbers.where(numbers.abs() < float("inf"))


def first_filled(first: pd.Series, *others: pd.Series) -> pd.Series:
    for other in others:
        first = first.where(first != "", other)
    return first


def text_where(rows: pd.Series, text: str) -> pd.Series:
    return rows.map({True: text, False: ""}).astype(str)


def spellings(**meanings: str) -> dict[str, str]:
    """From each meaning's words, which spaces set apart, to that meaning."""
    return {plain(word): meaning for meaning, words in meanings.items() for word in [meaning, *words.split()]}


MISSING = frozenset({"", "unknown", "unk", "na", "n_a", "#n_a", "nan", "none", "null", "?", "missing", "n.a."})
SEX_SPELLINGS = spellings(female="f woman w weiblich", male="m man männlich")
SPLIT_SPELLINGS = spellings(train="training", val="valid validation dev", test="testing")
SITE_SPELLINGS = spellings(
    **{
        "anterior torso": "chest abdomen breast anterior_trunk",
        "head/neck": "head face neck scalp ear nose lip cheek forehead head_neck_face head_and_neck",
        "lateral torso": "flank lateral_trunk",
        "lower extremity": "leg lower_leg thigh knee calf ankle foot buttock buttocks lower_limb lower_limbs",
        "oral/genital": "oral genital genital_areas anogenital_region",
        "palms/soles": "acral palm palms sole soles",
        "posterior torso": "back upper_back lower_back posterior_trunk",
        "upper extremity": "arm upper_arm shoulder elbow forearm wrist hand upper_limb upper_limbs",
        "torso": "trunk",
    }
)
