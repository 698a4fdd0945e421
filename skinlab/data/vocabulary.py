"""The words that cohorts use, and the spellings that mean them. Spellings are compared as `plain` text."""

import re
import unicodedata

MALIGNANT = frozenset(
    {"melanoma", "basal_cell_carcinoma", "squamous_cell_carcinoma", "actinic_keratosis", "akiec", "malignant"}
)
BENIGN = frozenset(
    {"nevus", "benign_keratosis", "seborrheic_keratosis", "solar_lentigo", "dermatofibroma"}
    | {"vascular_lesion", "benign"}
)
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
WHOLE_NUMBER = re.compile(r"^(-?\d+)[.,]0+$")  # spreadsheets write 1 as 1.0
_ISIC_ID = re.compile(r"(ISIC_\d{7})(?:_downsampled)?", re.IGNORECASE)


def plain(text: str) -> str:
    """Without the differences that spreadsheets bring: `Image ID` and `image_id` are the same."""
    return re.sub(r"[\s_/-]+", "_", unicodedata.normalize("NFC", text).casefold()).strip("_")


def spelling(text: str) -> str:
    return plain(WHOLE_NUMBER.sub(r"\1", text))


def isic_id(image_id: str) -> str:
    """The id that names an image in every public set, or "" for an image from elsewhere."""
    match = _ISIC_ID.fullmatch(image_id.rpartition("/")[2])
    return match[1].upper() if match else ""


def _spellings(**meanings: str) -> dict[str, str]:
    return {plain(word): meaning for meaning, words in meanings.items() for word in [meaning, *words.split()]}


MISSING = frozenset({"", "unknown", "unk", "na", "n_a", "#n_a", "nan", "none", "null", "?", "missing"})
CLASS_SPELLINGS = _spellings(
    actinic_keratosis="ak ack",
    akiec="",
    basal_cell_carcinoma="bcc",
    benign_keratosis="bkl pigmented_benign_keratosis",
    dermatofibroma="df",
    melanoma="mel",
    nevus="nv nev naevus",
    seborrheic_keratosis="sek seborrhoeic_keratosis",
    solar_lentigo="",
    squamous_cell_carcinoma="scc",
    vascular_lesion="vasc",
)
SEX_SPELLINGS = _spellings(female="f woman", male="m man")
SPLIT_SPELLINGS = _spellings(train="training", val="valid validation dev", test="testing")
SITE_SPELLINGS = _spellings(
    **{
        "anterior torso": "chest abdomen anterior_trunk",
        "head/neck": "head face neck scalp ear nose lip head_neck_face head_and_neck",
        "lateral torso": "flank lateral_trunk",
        "lower extremity": "leg thigh foot buttocks lower_limb lower_limbs",
        "oral/genital": "oral genital genital_areas anogenital_region",
        "palms/soles": "acral palm palms sole soles",
        "posterior torso": "back posterior_trunk",
        "upper extremity": "arm forearm hand upper_limb upper_limbs",
        "torso": "trunk",
    }
)
