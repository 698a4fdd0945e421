"""How the classes nest, and the label schemes that follow from that."""

from collections.abc import Iterable, Iterator

from skinlab.data.vocabulary import CLASS_SPELLINGS, spelling

_CHILDREN = {
    "benign": "nevus benign_keratosis dermatofibroma vascular_lesion other_benign inflammatory",
    "benign_keratosis": "seborrheic_keratosis solar_lentigo",
    "malignant": "melanoma basal_cell_carcinoma akiec other_malignant",
    "akiec": "actinic_keratosis squamous_cell_carcinoma",
}
_PARENT = {child: parent for parent, children in _CHILDREN.items() for child in children.split()}


def _class_of(label: str) -> str:
    return CLASS_SPELLINGS.get(spelling(label), spelling(label))


def _lineage(name: str) -> Iterator[str]:
    """A class, and then every wider one that it certainly belongs to."""
    yield name
    if name in _PARENT:
        yield from _lineage(_PARENT[name])


def map_to_classes(label: str, classes: Iterable[str]) -> str | None:
    """The narrowest of `classes` that holds every lesion with this label, or None."""
    classes = list(classes)
    if label in classes:
        return label
    offered = {_class_of(name): name for name in classes}
    lineage = list(_lineage(_class_of(label)))
    if "benign" in lineage or (lineage[0] in _PARENT and lineage[0] != "melanoma"):
        lineage.append("non_melanoma")
    return next((offered[name] for name in lineage if name in offered), None)
