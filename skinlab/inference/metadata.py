"""Each image's metadata, read by the rules of training and joined by id."""

import os
import re
from collections.abc import Sequence
from pathlib import Path

import pandas as pd

from skinlab.data.cohort import METADATA
from skinlab.data.images import image_ids
from skinlab.data.reading.finding import ImageFinder, in_folders
from skinlab.data.reading.formats import OWN_TABLE
from skinlab.data.reading.values import Synonyms, standardise
from skinlab.data.vocabulary import MISSING, each, plain, spelling
from skinlab.errors import Problems, UserError, some
from skinlab.inference.images import Named
from skinlab.inference.metadata_table import Metadata, read_metadata
from skinlab.inference.model import TrainedModel
from skinlab.terminal import note

_ADVICE_FOR_TRAINING = re.compile(r", or (add \+|pass )data\..*")


def fields_of(models: Sequence[TrainedModel]) -> list[str]:
    return list(dict.fromkeys(field for model in models for field in model.fields))


def metadata_for(
    images: list[Named], metadata: Metadata | None, models: Sequence[TrainedModel]
) -> tuple[list[Named], pd.DataFrame]:
    """The images, under the table's ids where it has some, and a checked row for each."""
    fields = fields_of(models)
    if not images:
        raise UserError("No image was given.")
    if not any(model.recipe.metadata_features for model in models):
        if metadata is not None:
            note("The model uses no metadata, so what was given has no effect.")
        return images, pd.DataFrame(index=range(len(images)))
    if metadata is None:
        raise UserError(
            f"The model uses metadata ({', '.join(fields)}), and there is none for {some(images, 3)}. Pass a table "
            "with --metadata, or --age, --sex and --site for one image; in Python, metadata=... takes both. "
            "A value may be `unknown`."
        )
    columns = {role: name for model in models for role, name in model.recipe.columns.items()}
    rows = read_metadata(metadata, columns, fields)
    is_nameless = all(image.is_numbered for image in images)
    if "image" in rows and not (is_nameless and len(images) == len(rows) == 1):
        prefixes = (model.recipe.patient_prefix for model in models)
        images, rows = _joined(images, rows, next((prefix for prefix in prefixes if prefix is not None), None))
    elif len(rows) != len(images) or not (len(images) == 1 or is_nameless):
        raise UserError(
            f"There are {len(images):,} image(s), and {len(rows):,} row(s) of metadata without ids. Metadata is "
            "joined by id, never by order, so pass a table with an image_id column."
        )
    return images, as_in_training(_checked(rows, fields, models), models)


def _joined(images: list[Named], rows: pd.DataFrame, prefix: str | None) -> tuple[list[Named], pd.DataFrame]:
    rows = rows[rows["image"] != ""].drop_duplicates(rows.columns.difference(["where"])).reset_index(drop=True)
    problems = Problems()
    finder = ImageFinder(Path(os.sep), [image.image for image in images if isinstance(image.image, str)])
    names = _in_patient_folders(rows, finder, prefix) if "patient" in rows else rows["image"]
    moved = names[names != rows["image"]]
    rows = rows.assign(image=names, image_id=image_ids(names), written_id=rows["image_id"])
    found = _rows_of(images, rows, finder)
    if absent := [image for image, positions in zip(images, found, strict=True) if not positions]:
        problems.add(
            f"{len(absent):,} of {len(images):,} images have no row in the metadata, which the model needs: "
            f"{some(absent)}. Add their rows; a value may be empty."
            + (f" A row counts only in its patient's folder, as in {moved.iloc[0]}." if len(moved) else "")
        )
    for image, positions in zip(images, found, strict=True):
        if len(positions) > 1:
            problems.add(
                f"Several rows name {image}: {some(rows['where'][positions], 3, '; ')}. If they mean different "
                "images, add a patient or folder column. Otherwise make them agree."
            )
            break
    problems.raise_if_any()
    used = rows.iloc[[positions[0] for positions in found]]
    if surplus := len(rows) - used.index.nunique():
        note(f"{surplus:,} of the {len(rows):,} metadata rows belong to none of these images, and are not used.")
    if used["image_id"].is_unique:
        images = [image._replace(id=name) for image, name in zip(images, used["image_id"], strict=True)]
    return images, used.reset_index(drop=True)


def _in_patient_folders(rows: pd.DataFrame, finder: ImageFinder, prefix: str | None) -> pd.Series:
    """Training's rule looks at all patients' folders, and the images may be those of one. So its verdict counts."""
    names, patients = rows["image"], rows["patient"]
    if prefix is not None:
        return in_folders(names, patients, prefix)
    is_shared = patients.groupby(rows["image_id"].str.casefold()).transform("nunique") > 1
    placed = in_folders(names, patients, finder.patient_prefix(patients)[0])
    return finder.in_patient_folders(names, patients).mask(is_shared, placed)


def _rows_of(images: list[Named], rows: pd.DataFrame, finder: ImageFinder) -> list[list[int]]:
    """For each image the rows that name its file, as in training, or else its id."""
    names, written = rows["image"].tolist(), rows.groupby(rows["written_id"].str.casefold()).indices
    by_file: dict[str, list[int]] = {}
    by_id: dict[str, list[int]] = {}
    for position, (name, image_id) in enumerate(zip(names, rows["image_id"], strict=True)):
        by_id.setdefault(image_id.casefold(), []).append(position)
        found = finder.find(name)
        if len(found) > 1:
            where = rows["where"][position]
            raise UserError(f"{where} fits different files: {some(found, 2)}. Put the folder in the image column.")
        for file in found:
            by_file.setdefault(file, []).append(position)

    def rows_of(image: Named) -> list[int]:
        if not isinstance(image.image, str):
            return by_id.get(image.id.casefold()) or list(written.get(image.id.casefold(), []))
        if image.image in by_file:
            return by_file[image.image]
        # Of several copies of one file, the finder names only the first. A row with a folder means that very copy.
        copies = finder.find(Path(image.image).name)
        of_copy = by_file.get(copies[0], []) if len(copies) == 1 else []
        return [row for row in of_copy if "/" not in rows["image_id"][row]] or by_id.get(image.id.casefold(), [])

    return list(map(rows_of, images))


def _checked(rows: pd.DataFrame, fields: Sequence[str], models: Sequence[TrainedModel]) -> pd.DataFrame:
    synonyms = Synonyms(**{role: words for model in models for role, words in model.recipe.synonyms.items()})
    given = rows[[name for name in (*METADATA, "where") if name in rows]].assign(image="", image_id="", label="")
    problems = Problems()
    checked = standardise(given, OWN_TABLE, synonyms, problems)[list(METADATA)]
    problems.messages = [_ADVICE_FOR_TRAINING.sub(".", message) for message in problems.messages]
    problems.raise_if_any()
    return checked.assign(**{name: rows[f"extra {name}"] for name in fields if name not in METADATA})


def as_in_training(rows: pd.DataFrame, models: Sequence[TrainedModel]) -> pd.DataFrame:
    """Gives the columns of `data.inputs` the type, and the spelling, that they had in training."""
    for encoding in (model.encoding for model in models if model.fields):
        for name in encoding.numbers:
            cells = rows[name].fillna("").astype(str)
            numbers = pd.to_numeric(cells.str.replace(",", "."), errors="coerce").astype(float)
            if (wrong := ~numbers.abs().lt(float("inf")) & ~each(cells, plain).isin(MISSING)).any():
                examples = some(map(repr, cells[wrong].unique()))
                raise UserError(f"The column {name!r} must hold numbers, as in training, but has {examples}.")
            rows = rows.assign(**{name: numbers})
        for name, values in encoding.categories.items():
            cells = rows[name].fillna("").astype(str)
            known = dict.fromkeys(MISSING, "") | {spelling(value): value for value in values}
            meanings = {cell: cell if cell in values else known.get(spelling(cell), cell) for cell in cells.unique()}
            rows = rows.assign(**{name: cells.map(meanings)})
    return rows
