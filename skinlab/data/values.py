"""Turns the text of a table into the cohort's labels, ages, sexes, sites and ids. Nothing is guessed."""

import re
from collections.abc import Callable, Mapping

import pandas as pd

from skinlab.data.formats import Format
from skinlab.data.vocabulary import (
    MISSING,
    SEX_SPELLINGS,
    SITE_SPELLINGS,
    SPLIT_SPELLINGS,
    WHOLE_NUMBER,
    plain,
    spelling,
)
from skinlab.errors import Problems, some
from skinlab.settings import Settings

MAX_AGE = 120


class Synonyms(Settings):
    """The user's spellings, each with the value that it stands for. An empty value means missing."""

    label: dict[str, str] = {}
    sex: dict[str, str] = {}
    site: dict[str, str] = {}
    split: dict[str, str] = {}


def standardise(rows: pd.DataFrame, data_format: Format, synonyms: Synonyms, problems: Problems) -> pd.DataFrame:
    absent = [role for role in ("patient", "lesion", "split", "age", "sex", "site") if role not in rows]
    rows = rows.assign(**dict.fromkeys(absent, "")).fillna("")

    def convert(role: str, meaning: Callable[[str], object], fix: str) -> pd.Series:
        """`meaning` sees each distinct cell once, and answers None for one that it does not know."""
        renamed = {spelling(word): value for word, value in getattr(synonyms, role, {}).items()}
        meanings = {cell: meaning(renamed.get(spelling(cell), cell)) for cell in rows[role].unique()}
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
        return convert(role, lambda cell: known.get(spelling(cell)), fix).fillna("?").astype(str)

    age_fix = f"An age is one number from 0 to {MAX_AGE}. Correct or empty it, or pass data.columns.age=none."
    return pd.DataFrame(
        {
            "image_id": rows["image_id"],
            "label": one_of("label", data_format.labels)
            if data_format.labels
            else _own_labels(rows["label"], synonyms.label),
            "age": convert("age", _age, age_fix).astype(float),
            "sex": one_of("sex", SEX_SPELLINGS),
            "site": one_of("site", SITE_SPELLINGS),
            "patient": _one_spelling(rows["patient"]),
            "lesion": _one_spelling(rows["lesion"]),
            "given_split": one_of("split", SPLIT_SPELLINGS),
            "image": rows["image"],
            "where": rows["where"],
        }
    )


def input_values(cells: pd.Series) -> pd.Series:
    """Floats if every cell is a number or missing, and otherwise text."""
    text = _one_spelling(cells)
    numbers = pd.to_numeric(text.str.replace(",", "."), errors="coerce").astype(float)
    return numbers if (numbers.notna() | (text == "")).all() else text


def _age(cell: str) -> float | None:
    if plain(cell) in MISSING:
        return float("nan")
    number = re.fullmatch(r"(\d{1,3}(?:[.,]\d*)?)\s*(?:y|yrs?|years?)?", cell, re.IGNORECASE)
    age = float(number[1].replace(",", ".")) if number else None
    return age if age is not None and age <= MAX_AGE else None


def _own_labels(cells: pd.Series, synonyms: Mapping[str, str]) -> pd.Series:
    renamed = {spelling(word): value for word, value in synonyms.items()}
    labels = cells.map({cell: renamed.get(spelling(cell), cell) for cell in cells.unique()})
    # `unknown` and `none` can be real classes.
    return _one_spelling(labels, missing=MISSING - {"unknown", "unk", "none"})


def _one_spelling(cells: pd.Series, missing: frozenset[str] = MISSING) -> pd.Series:
    """Cells that differ only in case, spacing or a trailing `.0` all take their commonest form."""
    forms = {"": ""}
    chosen = {}
    for cell in cells.value_counts().sort_index().sort_values(ascending=False, kind="stable").index:
        text = WHOLE_NUMBER.sub(r"\1", cell)
        key = "" if plain(text) in missing else " ".join(text.casefold().replace("_", " ").split())
        chosen[cell] = forms.setdefault(key, text)
    return cells.map(chosen).astype(str)
