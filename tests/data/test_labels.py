import pytest
from hypothesis import given
from hypothesis import strategies as st

from skinlab.data.labels import DIAGNOSES, SCHEMES, is_malignant, map_to_classes


@pytest.mark.parametrize(
    ("label", "scheme", "expected"),
    [
        ("akiec", "isic2019", None),
        ("akiec", "benign_malignant", "malignant"),
        ("SCC", "ham10000", "akiec"),
        ("benign", "ten_classes", None),
        ("malignant", "melanoma", None),
        ("Melanoma metastasis", "melanoma", None),
        ("Keratoacanthoma", "melanoma", "non_melanoma"),
        ("Lichen planus like keratosis", "isic2019", "benign_keratosis"),
        ("Lichen planus like keratosis", "ten_classes", None),
        ("Epidermal nevus", "ten_classes", None),
    ],
)
def test_a_label_is_never_guessed(label, scheme, expected):
    assert map_to_classes(label, SCHEMES[scheme]) == expected


@given(st.sampled_from(sorted(DIAGNOSES)), st.sampled_from(sorted(set(SCHEMES) - {"melanoma"})))
def test_no_scheme_moves_a_lesion_between_benign_and_malignant(label, scheme):
    mapped = map_to_classes(label, SCHEMES[scheme])
    assert is_malignant(label) is not None
    assert mapped is None or is_malignant(mapped) == is_malignant(label)
