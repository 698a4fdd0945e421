"""How the classes nest, and the label schemes that follow from that."""

from collections.abc import Iterable, Iterator
from typing import Literal

from skinlab.data.vocabulary import spelling, spellings

SchemeName = Literal["ten_classes", "isic2019", "ham10000", "benign_malignant", "melanoma"]
_COMMON = "melanoma nevus basal_cell_carcinoma benign_keratosis dermatofibroma vascular_lesion"
SCHEMES: dict[SchemeName, list[str]] = {
    "ten_classes": f"{_COMMON} actinic_keratosis squamous_cell_carcinoma seborrheic_keratosis solar_lentigo".split(),
    "isic2019": f"{_COMMON} actinic_keratosis squamous_cell_carcinoma".split(),
    "ham10000": f"{_COMMON} akiec".split(),
    "benign_malignant": ["benign", "malignant"],
    "melanoma": ["melanoma", "non_melanoma"],
}
_CHILDREN = {
    "benign": "nevus benign_keratosis dermatofibroma vascular_lesion other_benign inflammatory lentigo melanosis "
    "lichenoid_keratosis ink_spot_lentigo hemorrhage",
    "benign_keratosis": "seborrheic_keratosis solar_lentigo",
    "malignant": "melanoma basal_cell_carcinoma akiec other_malignant "
    "keratoacanthoma verrucous_carcinoma melanoma_metastasis",
    "akiec": "actinic_keratosis squamous_cell_carcinoma",
}
_PARENT = {child: parent for parent, children in _CHILDREN.items() for child in children.split()}
RELATED = {
    "hemorrhage": "vascular_lesion",
    "ink_spot_lentigo": "solar_lentigo",
    "keratoacanthoma": "squamous_cell_carcinoma",
    "lichenoid_keratosis": "benign_keratosis",
    "melanoma_metastasis": "melanoma",
    "verrucous_carcinoma": "squamous_cell_carcinoma",
}
"""Diagnoses that only clinical judgement puts in a class."""
DIAGNOSES = spellings(
    **dict.fromkeys(_PARENT, "")
    | {
        "actinic_keratosis": "ak ack solar_or_actinic_keratosis",
        "basal_cell_carcinoma": "bcc",
        "benign_keratosis": "bkl pigmented_benign_keratosis",
        "dermatofibroma": "df",
        "hemorrhage": "hemorrhagic_lesions",
        "lichenoid_keratosis": "lichen_planus_like_keratosis",
        "malignant": "collision_at_least_one_malignant_proliferation",
        "melanoma": "mel melanoma_invasive melanoma_in_situ melanoma,_nos "
        "malignant_melanocytic_proliferations_(melanoma)",
        "nevus": "nv nev naevus nevus_spilus",
        "other_benign": "clear_cell_acanthoma",
        "seborrheic_keratosis": "sek seborrhoeic_keratosis",
        "squamous_cell_carcinoma": "scc squamous_cell_carcinoma_in_situ squamous_cell_carcinoma,_invasive "
        "squamous_cell_carcinoma,_nos squamous_cell_carcinoma_in_situ,_bowens_disease",
        "vascular_lesion": "vasc angioma angiokeratoma pyogenic_granuloma benign_soft_tissue_proliferations_vascular",
    }
)
"""Whole names only: an epidermal nevus is no nevus."""


def class_of(label: str) -> str:
    return DIAGNOSES.get(spelling(label), spelling(label))


def _lineage(name: str) -> Iterator[str]:
    """A class, and then every wider one that it certainly belongs to."""
    yield name
    if name in _PARENT:
        yield from _lineage(_PARENT[name])


def is_malignant(label: str) -> bool | None:
    """Actinic keratosis counts as malignant, as in the papers. None is for a label that skinlab cannot place."""
    return {"benign": False, "malignant": True}.get(list(_lineage(class_of(label)))[-1])


def map_to_classes(label: str, classes: Iterable[str]) -> str | None:
    """The narrowest of `classes` that holds every lesion with this label, or None."""
    classes = list(classes)
    if label in classes:
        return label
    offered = {class_of(name): name for name in classes}
    lineage = list(_lineage(class_of(label)))
    if lineage[0] == "lichenoid_keratosis" and "seborrheic_keratosis" not in offered:
        lineage.insert(1, "benign_keratosis")  # the challenges define their BKL so
    if "benign" in lineage or (lineage[0] in _PARENT and not lineage[0].startswith("melanoma")):
        lineage.append("non_melanoma")
    return next((offered[name] for name in lineage if name in offered), None)
