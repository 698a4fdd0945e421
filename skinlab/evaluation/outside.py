"""Reads predictions that were made elsewhere, and tables that describe their images."""

from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from skinlab.data import Cohort
from skinlab.data.groups import find_groups
from skinlab.data.images import image_ids
from skinlab.data.labels import class_of, is_malignant
from skinlab.data.tables import possible_headers, read_columns, unguarded
from skinlab.data.vocabulary import MISSING, SPLIT_SPELLINGS, numbers_in, plain, spelling
from skinlab.errors import UserError, some
from skinlab.evaluation.entries import Entry
from skinlab.evaluation.predictions import Predictions

_OTHER_NAMES = {
    "image_id": ["image", "image_name", "isic_id"],
    "label": ["dx", "diagnosis"],
    "lesion": ["lesion_id"],
    "patient": ["patient_id"],
    "age": ["age_approx"],
    "site": ["localization", "anatom_site_general"],
}
_AS_WRITTEN = "image_id", "split", "label", "predicted", "where"
_IDS = "group", "patient", "lesion", "seed", "fold"
_ROUNDING = 0.005


def read_table(path: Path) -> pd.DataFrame:
    """A row per image, as text. Columns get plain names, except that `p_<class>` keeps the spelling of its class."""
    if not path.is_file():
        raise UserError(f"{path} does not exist.")
    id_names = {"image_id", *_OTHER_NAMES["image_id"]}
    header = next((header for header in possible_headers(path) if id_names & set(header.names)), None)
    if header is None:
        raise UserError(f"{path} has no header with an image_id column and at least one more.")
    names = [
        f"p_{cell[2:]}" if name.startswith("p_") else name
        for cell, name in zip(header.cells, header.names, strict=True)
    ]
    for role, others in _OTHER_NAMES.items():
        if role not in names and (found := [name for name in others if name in names]):
            names[names.index(found[0])] = role
    if twice := [name for name in names if name and names.count(name) > 1]:
        raise UserError(f"{path} has two columns named {twice[0]}. Remove or rename one.")
    rows = read_columns(header, {name: position for position, name in enumerate(names) if name})
    _refuse(rows, rows["image_id"] == "", "image_id", "Every row needs an image_id.")
    rows = rows.assign(**{name: unguarded(rows[name]) for name in _AS_WRITTEN if name in rows})
    return rows.assign(image_id=image_ids(rows["image_id"]))


def read_descriptions(path: Path) -> pd.DataFrame:
    """Indexed by image id."""
    rows = read_table(path)
    _refuse(rows, rows["image_id"].duplicated(), "image_id", "An image may stand only once.")
    return (
        _typed(rows)
        .drop(columns=["where", "split", "predicted", "seed", "fold"], errors="ignore")
        .set_index("image_id")
    )


def described(rows: pd.DataFrame, descriptions: pd.DataFrame) -> pd.DataFrame:
    """With the columns that `rows` lack, or have left empty throughout."""
    shared = rows.columns.intersection(descriptions.columns)
    rows = rows.drop(columns=[name for name in shared if (rows[name].isna() | (rows[name] == "")).all()])
    new = descriptions.drop(columns=list(rows), errors="ignore").reindex(rows["image_id"]).set_axis(rows.index)
    return rows.join(new.fillna(dict.fromkeys(new.select_dtypes(exclude="number"), "")))


def _typed(rows: pd.DataFrame) -> pd.DataFrame:
    """Without the probabilities. A column of numbers gets floats, and words that mean "missing" are emptied."""
    rows = rows.drop(columns=[name for name in rows if name.startswith("p_")])
    for name in rows.columns.difference(_AS_WRITTEN):
        forms = dict.fromkeys(MISSING, "")
        rows[name] = rows[name].map({cell: forms.setdefault(spelling(cell), cell) for cell in rows[name].unique()})
        if name not in _IDS:
            numbers = numbers_in(rows[name])
            is_text = numbers.isna() & (rows[name] != "")
            if name == "age" and numbers.notna().any():
                _refuse(rows, is_text, name, "Other ages are numbers, so correct or empty it.")
            rows[name] = rows[name] if is_text.any() else numbers
    return rows


def _refuse(rows: pd.DataFrame, is_bad: pd.Series | NDArray, column: str, rule: str) -> None:
    if len(bad := rows[is_bad]):
        first = bad.iloc[0]
        raise UserError(f"{first['where']}: {column} is {first[column]!r} ({len(bad):,} such row(s)). {rule}")


def _meaning_among(classes: Sequence[str]) -> Callable[[str], str]:
    """`MEL` means melanoma. Two kinds of melanoma stay apart, though."""
    return class_of if len(set(map(class_of, classes))) == len(classes) else spelling


class OutsideReader:
    """What a file leaves out, such as lesion ids, is taken from `descriptions`, or from a run on the same images."""

    def __init__(self, cohorts: Sequence[Cohort], descriptions: pd.DataFrame | None) -> None:
        self._cohorts, self._descriptions = cohorts, descriptions
        known = (
            dict(zip(map(_meaning_among(each.classes), each.classes), each.classes, strict=True)) for each in cohorts
        )
        self._spellings = {frozenset(spellings): spellings for spellings in known}

    def entries(self, path: Path, name: str) -> Iterator[Entry]:
        """One for each seed and fold, if the file has such columns."""
        given = read_table(path)
        columns = [column for column in given if column.startswith("p_")]
        if len(columns) < 2 or given.empty:
            raise UserError(
                f"{path} holds no predictions. It needs rows with image_id, label, and p_<class> for every class."
            )
        rows = _typed(given)
        beside = path.with_name("cohort.csv")
        if self._descriptions is not None:
            rows = described(rows, self._descriptions)
        if path.name == "predictions.csv" and beside.is_file():
            rows = described(rows, read_descriptions(beside))
        rows = self._borrowing(rows)
        if "label" not in rows:
            raise UserError(f"{path} has no label column. Add one, or pass --table with each image_id and label.")
        rows = rows.assign(**{key: "" for key in ("seed", "fold", "patient", "lesion") if key not in rows})
        rows["split"] = _splits(rows)
        tested, validated = (set(rows["fold"][rows["split"] == split]) for split in ("test", "val"))
        if tested and validated - tested:  # such a column tells how the training data was divided, not which model ran
            rows["fold"] = ""
        _refuse(
            rows,
            rows.duplicated(["image_id", "seed", "fold"]),
            "image_id",
            "An image may stand only once, or once for each value of a seed and a fold column.",
        )
        classes = self._classes(path, columns, rows)
        rows["group"], grouped_by = _groups(rows)
        scored = rows["split"] != "train"
        if not scored.any():
            raise UserError(f"{path} has only training rows. Scores need rows whose split is test or val.")
        probabilities = _probabilities(given[scored], list(classes.values()))
        table = Predictions.of(rows[scored], list(classes), probabilities).table.set_axis(rows.index[scored])
        if "predicted" in rows:
            table["predicted"] = rows["predicted"]
        for (seed, fold), part in rows.groupby(["seed", "fold"]):
            cohort = Cohort(name, part, malignant=self._malignant(list(classes)), grouped_by=grouped_by)
            if predictions := Predictions(table[table.index.isin(part.index)]):
                yield Entry(path, name, predictions, cohort, {"file": name}, seed=seed, fold=fold)

    def _borrowing(self, rows: pd.DataFrame) -> pd.DataFrame:
        def meanings(labels: pd.Series) -> list[str]:
            return labels.map({label: class_of(label) for label in labels.unique()}).tolist()

        for cohort in self._cohorts:
            known = cohort.table.set_index("image_id").drop(columns="split")
            if rows["image_id"].isin(known.index).all() and (
                "label" not in rows or meanings(rows["label"]) == meanings(known["label"][rows["image_id"]])
            ):
                return described(rows, known)
        return rows

    def _classes(self, path: Path, columns: list[str], rows: pd.DataFrame) -> dict[str, str]:
        """Each class with its column, sorted. Where another entry has the same classes, `rows` get its spelling."""
        meaning = _meaning_among([column[2:] for column in columns])
        by_meaning = {meaning(column[2:]): column for column in columns}
        if len(by_meaning) < len(columns):
            raise UserError(f"Two of the columns {some(columns, 12)} in {path} name the same class. Remove one.")
        spellings = self._spellings.setdefault(frozenset(by_meaning), {})
        for role in filter(rows.__contains__, ("label", "predicted")):
            cells = [cell for cell in rows[role].value_counts().index if meaning(cell) in by_meaning]
            names = rows[role].map({cell: spellings.setdefault(meaning(cell), cell) for cell in cells})
            rule = f"Each class needs its own column of probabilities, and there are: {some(columns, 12)}."
            _refuse(rows, names.isna() & (rows["split"] != "train"), role, rule)
            rows[role] = names.fillna(rows[role])
        return dict(sorted((spellings.setdefault(key, column[2:]), column) for key, column in by_meaning.items()))

    def _malignant(self, classes: list[str]) -> frozenset[str]:
        for cohort in self._cohorts:
            if cohort.classes == classes:
                return cohort.malignant
        sides = {name: is_malignant(name) for name in classes}
        return frozenset(() if None in sides.values() else filter(sides.get, sides))


def _splits(rows: pd.DataFrame) -> pd.Series | str:
    if "split" not in rows:
        return "test"
    splits = rows["split"].map({cell: SPLIT_SPELLINGS.get(plain(cell)) for cell in rows["split"].unique()})
    _refuse(rows, splits.isna(), "split", "It must be train, val or test.")
    return splits


def _groups(rows: pd.DataFrame) -> tuple[pd.Series, str]:
    if "group" not in rows or (rows["group"] == "").all():
        return find_groups(rows)
    if (rows["patient"] != "").any():  # the groups may be borrowed from a run that did not know the patients
        return find_groups(rows, rows["group"])
    return rows["group"].where(rows["group"] != "", "image " + rows["image_id"]), "the group column"


def _probabilities(rows: pd.DataFrame, columns: list[str]) -> NDArray:
    values = {}
    for column in columns:
        values[column] = numbers_in(rows[column])
        _refuse(rows, ~values[column].between(0, 1 + 1e-6), column, "A probability is a number from 0 to 1.")
    probabilities = np.column_stack(list(values.values())).astype(float)
    totals, name = probabilities.sum(axis=1), f"the sum of {some(columns, 12)}"
    is_off = abs(totals - 1) > _ROUNDING * len(columns) + 1e-9
    _refuse(rows.assign(**{name: np.char.mod("%.3g", totals)}) if is_off.any() else rows, is_off, name, "It must be 1.")
    return probabilities
