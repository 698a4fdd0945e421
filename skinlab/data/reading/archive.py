"""The ISIC Archive's diagnosis and site hierarchies, in any generation of its exports."""

import pandas as pd

from skinlab.data.labels import DIAGNOSES, RELATED, SCHEMES
from skinlab.data.vocabulary import MISSING, each, first_filled, plain, text_where

_SIDES = "benign", "malignant"


def _column(rows: pd.DataFrame, name: str) -> pd.Series:
    """An export has only the columns that some of its images have."""
    cells = rows.get(name, pd.Series("", rows.index, dtype=str))
    return each(cells, lambda cell: "" if plain(cell) in MISSING else cell)


def _known(cells: pd.Series) -> pd.Series:
    return each(cells, lambda cell: DIAGNOSES.get(plain(cell), ""))


def _hierarchy_classes(rows: pd.DataFrame) -> pd.Series:
    side, family, name = (_column(rows, f"diagnosis_{level}") for level in (1, 2, 3))
    side = each(side, plain)
    other = side.mask(side.isin(_SIDES) & (family != ""), "other_" + side)
    return first_filled(_known(name), _known(family), other)


def with_diagnoses(rows: pd.DataFrame) -> pd.DataFrame:
    """Adds the `finest` class that the hierarchy gives, and the `diagnosis` as it is written."""
    names = ("diagnosis_3", "diagnosis_2", "diagnosis", "diagnosis_1")
    return rows.assign(finest=_hierarchy_classes(rows), diagnosis=first_filled(*(_column(rows, n) for n in names)))


def refine_export(rows: pd.DataFrame) -> pd.DataFrame:
    flat, side = _known(_column(rows, "diagnosis")), each(_column(rows, "benign_malignant"), plain)
    rows = with_diagnoses(rows)
    deep = rows["finest"].mask(rows["finest"].isin(_SIDES) & (_column(rows, "diagnosis_2") == ""), "")
    label = first_filled(deep, flat, rows["finest"], side, rows["diagnosis"])
    conflict = flat.isin([*SCHEMES["ten_classes"], *RELATED]) & (flat != label)
    remark = "the flat diagnosis disagrees with the hierarchy, which is followed"
    return rows.assign(
        label=label,
        finest=label,
        site=_sites(rows),
        remark=text_where(conflict, remark),
        left_out=text_where(label == "", "no label"),
    )


def _sites(rows: pd.DataFrame) -> pd.Series:
    special = {"acral_palms_or_soles": "palms/soles", "oral_or_genital": "oral/genital"}
    special |= dict.fromkeys(["palm_of_hand", "sole_of_foot"], "palms/soles")
    region, part = _column(rows, "site_1"), _column(rows, "site_2")
    return first_filled(
        *(each(_column(rows, name), lambda cell: special.get(plain(cell), "")) for name in ("site_special", "site_3")),
        _column(rows, "site"),
        part.where(each(region, plain) == "trunk", ""),
        region,
    )
