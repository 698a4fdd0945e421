"""Further columns that the user lists: kept as text, or given to the model."""

import re
from collections.abc import Sequence

import pandas as pd

from skinlab.data.cohort import COLUMNS, ID_COLUMNS, METADATA
from skinlab.data.reading.values import one_spelling
from skinlab.data.vocabulary import MISSING, NUMBER, each, plain
from skinlab.errors import Problems, some

MAX_CATEGORIES = 500
_GIVES_LABEL = re.compile(
    r"(dx|diagnosis|iddx|mel)(_.*)?|diagnostic|label|target|class|malignant|benign_malignant|concomitant_biopsy"
    r"|biopsed|melanocytic|nevus_type|management|invasion_thickness_interval|dataset|attribution|breslow.*"
    r"|melanoma|seborrheic_keratosis|nv|bcc|ak|akiec|bkl|df|vasc|scc|sccka|unk|inf|ben_oth|mal_oth"
    r"|(lesion|patient)(_id)?|split"
)
_OWN_NAMES = {*COLUMNS, *ID_COLUMNS, "given_split"}


def further_columns(
    rows: pd.DataFrame, keep: Sequence[str], inputs: Sequence[str], problems: Problems
) -> dict[str, pd.Series]:
    """Each listed column that is not in the cohort anyway."""
    further = {}
    for name in dict.fromkeys([*keep, *inputs]):
        setting = "data.inputs" if name in inputs else "data.keep"
        cells = rows.get(f"extra {name}")
        is_publishers_source = name == "source" and name in rows and cells is None
        gives_label = _GIVES_LABEL.fullmatch(plain(name)) or rows["label"].equals(cells) or is_publishers_source
        has_role = name in (*METADATA, "patient", "lesion") and name in rows
        if name in inputs and gives_label:
            problems.add(
                f"The column {name!r} gives away the label, so it cannot be a model input. Remove it from "
                "data.inputs; data.keep carries a column along without showing it to the model."
            )
        elif is_publishers_source or (has_role and (cells is None or cells.equals(rows[name]))):
            continue
        elif cells is None:
            problems.add(f"{setting} lists {name!r}, but no table has that column. Correct the name.")
        elif name in _OWN_NAMES:
            problems.add(f"{setting} lists {name!r}, a name that the cohort uses itself. Write it as {name.upper()}.")
        else:
            places = rows.get(f"where_extra {name}", rows["where"])
            further[name] = _input_values(name, cells, places, problems) if name in inputs else cells
    return further


def _input_values(name: str, cells: pd.Series, places: pd.Series, problems: Problems) -> pd.Series:
    """Floats for a column of numbers, and text for one of categories."""
    filled = each(cells, lambda cell: "" if plain(cell) in MISSING else cell)
    numeric = filled.str.fullmatch(f"[+-]?{NUMBER}")
    if numeric.sum() * 2 <= (filled != "").sum():
        categories = one_spelling(cells, MISSING - {"none"})
        if categories.nunique() > MAX_CATEGORIES:
            problems.add(
                f"The column {name!r} has {categories.nunique():,} different values, and the limit for a category "
                f"is {MAX_CATEGORIES}. Merge them, or remove it from data.inputs."
            )
        return categories
    odd = ~numeric & (filled != "")
    # 1,200 is a decimal only beside other decimal commas, and 1.200 only where there are none.
    grouped = filled.str.fullmatch(r"[+-]?[1-9]\d{0,2}[.,]\d{3}")
    has_comma = filled.str.contains(",")
    odd |= grouped & (has_comma != (has_comma & numeric & ~grouped).any())
    if odd.any():
        examples = some(f"{cell!r} ({where})" for cell, where in zip(cells[odd], places[odd], strict=True))
        problems.add(f"The column {name!r} holds numbers, but also {examples}. Write one plain number, or nothing.")
    return filled.where(numeric).str.replace(",", ".").astype(float)
