"""Turns the text of a table into the cohort's labels, ages, sexes, sites and ids. Nothing is guessed."""

import re
import unicodedata
from collections.abc import Callable, Mapping

import pandas as pd

from skinlab.data.labels import DIAGNOSES
from skinlab.data.reading.formats import Format
from skinlab.data.vocabulary import (
    MISSING,
    NUMBER,
    SEX_SPELLINGS,
    SITE_SPELLINGS,
    SPLIT_SPELLINGS,
    WHOLE_NUMBER,
    each,
    first_filled,
    plain,
    spelling,
)
from skinlab.errors import Problems, some
from skinlab.settings import Settings

MAX_AGE = 120


class Synonyms(Settings):
    """The user's spellings, each with the value that it stands for. An empty value means missing."""

    label: dict[str, str | None] = {}
    sex: dict[str, str | None] = {}
    site: dict[str, str | None] = {}
    split: dict[str, str | None] = {}

    def of(self, role: str) -> Callable[[str], str]:
        renamed = {spelling(word): value or "" for word, value in getattr(self, role, {}).items()}
        return lambda cell: renamed.get(spelling(cell), cell)


def standardise(rows: pd.DataFrame, data_format: Format, synonyms: Synonyms, problems: Problems) -> pd.DataFrame:
    """Besides the cohort's columns, the result has each row's `finest` class and its `diagnosis` as written."""
    roles = "patient", "lesion", "split", "official_split", "age", "sex", "site", "finest", "diagnosis"
    rows = rows.assign(**{role: "" for role in roles if role not in rows})
    rows["split"] = rows["split" if (rows["split"] != "").any() else "official_split"]

    def convert(role: str, meaning: Callable[[str], object], fix: str) -> pd.Series:
        """`meaning` sees each distinct cell once, and answers None for one that it does not know."""
        renamed = synonyms.of(role)
        meanings = {cell: meaning(renamed(cell)) for cell in rows[role].unique()}
        unknown = rows[rows[role].isin([cell for cell, value in meanings.items() if value is None])]
        if len(unknown):
            first = unknown.drop_duplicates(role)
            places = first.get(f"where_{role}", first["where"])
            examples = some((f"{cell!r} ({where})" for cell, where in zip(first[role], places, strict=True)), 5)
            problems.add(f"Unknown {role} in {len(unknown):,} of {len(rows):,} rows: {examples}. {fix}")
        return rows[role].map(meanings)

    def one_of(role: str, spellings: Mapping[str, str]) -> pd.Series:
        known = dict.fromkeys(MISSING, "") | {plain(value): value for value in spellings.values()} | dict(spellings)
        ignore = "" if role == "label" else f", or ignore the column with data.columns.{role}=none"
        fix = (
            f"Known: {', '.join(sorted(set(spellings.values())))}. Correct the table, "
            f"or add +data.synonyms.{role}.WORD=MEANING{ignore}."
        )
        word = site_spelling if role == "site" else spelling
        return convert(role, lambda cell: known.get(word(cell)), fix).fillna("?").astype(str)

    age_fix = f"An age is one number from 0 to {MAX_AGE}. Correct or empty it, or pass data.columns.age=none."
    if data_format.labels:
        label = one_of("label", data_format.labels)
    else:
        label = own_labels(each(rows["label"], synonyms.of("label")))
    diagnosed = each(rows["diagnosis"], lambda cell: DIAGNOSES.get(plain(cell), ""))
    return pd.DataFrame(
        {
            "image_id": rows["image_id"],
            "label": label,
            "finest": first_filled(rows["finest"], diagnosed, label),
            "diagnosis": rows["diagnosis"],
            "age": convert("age", _age, age_fix).astype(float),
            "sex": one_of("sex", SEX_SPELLINGS),
            "site": one_of("site", SITE_SPELLINGS),
            "patient": one_spelling(rows["patient"]),
            "lesion": one_spelling(rows["lesion"]),
            "given_split": one_of("split", SPLIT_SPELLINGS),
            "image": rows["image"],
            "where": rows["where"],
        }
    )


def site_spelling(cell: str) -> str:
    return re.sub(r"^(left|right)_|,?_\(?(left|right)\)?$", "", spelling(cell))


def _age(cell: str) -> float | None:
    if plain(cell) in MISSING:
        return float("nan")
    number = re.fullmatch(rf"({NUMBER})\s*(?:y|yrs?|years?)?", cell, re.IGNORECASE)
    age = float(number[1].replace(",", ".")) if number else None
    return age if age is not None and age <= MAX_AGE else None


def own_labels(cells: pd.Series) -> pd.Series:
    return one_spelling(cells, missing=MISSING - {"unknown", "unk", "none"})  # these can be real classes


def one_spelling(cells: pd.Series, missing: frozenset[str] = MISSING) -> pd.Series:
    """Cells that differ only in case, spacing, coding of accents or a trailing `.0` take their commonest form."""
    forms = {"": ""}
    chosen = {}
    for cell in cells.value_counts().sort_index().sort_values(ascending=False, kind="stable").index:
        text = WHOLE_NUMBER.sub(r"\1", unicodedata.normalize("NFC", cell))
        key = "" if plain(text) in missing else " ".join(text.casefold().replace("_", " ").split())
        chosen[cell] = forms.setdefault(key, text)
    return cells.map(chosen).astype(str)
