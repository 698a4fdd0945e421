"""Reads metadata that may come without labels: a public set's table, a user's own, or values from Python."""

import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, TypeAlias

import pandas as pd

from skinlab.data.cohort import METADATA
from skinlab.data.images import image_ids
from skinlab.data.reading.finding import in_folders
from skinlab.data.reading.formats import FORMATS
from skinlab.data.reading.guessing import by_name
from skinlab.data.reading.layouts import Layout
from skinlab.data.reading.own_table import Columns
from skinlab.data.tables import Header, possible_headers
from skinlab.data.vocabulary import plain
from skinlab.errors import UserError, some
from skinlab.terminal import note

Metadata: TypeAlias = (
    str | os.PathLike[str] | pd.DataFrame | pd.Series | Mapping[str, Any] | Sequence[Mapping[str, Any]]
)


class _InMemory(Header):
    place = "the metadata"


def read_metadata(metadata: Metadata, columns: Mapping[str, str], fields: Sequence[str]) -> pd.DataFrame:
    """Text: `image` and `image_id` unless Python gave no ids, age, sex, site, `extra NAME`, and `where`.

    `columns` has the names that the training table had, and `fields` what the model uses.
    """
    further = [name for name in fields if name not in METADATA]
    is_file = isinstance(metadata, str | os.PathLike)
    headers = _in_file(metadata) if is_file else [_in_memory(metadata)]
    for header in headers:
        rows = _public_rows(header, further)
        if rows is None and (_names(header, "image", columns) or not is_file):
            rows = _own_rows(header, columns, fields)
        if rows is None:
            continue
        if absent := [name for name in further if f"extra {name}" not in rows]:
            raise UserError(f"The model also needs {some(absent)}. Pass a table with such a column; it may be empty.")
        if is_file and (absent := [name for name in fields if name in METADATA and name not in rows]):
            note(f"{header.place} has no column for {', '.join(absent)}, which counts as missing.")
        return rows.assign(image_id=image_ids(rows["image"])) if "image" in rows else rows
    seen = f"It starts with: {some(headers[0].cells, 12)}. " if headers else ""
    raise UserError(f"{metadata} has no column of image ids. {seen}Name that column image_id.")


def _in_file(name: Any) -> list[Header]:
    if not (path := Path(name).expanduser()).is_file():
        raise UserError(f"The metadata table {path} does not exist.")
    return possible_headers(path)


def _in_memory(metadata: Any) -> Header:
    if isinstance(metadata, Mapping) and metadata and all(isinstance(row, Mapping) for row in metadata.values()):
        metadata = [{"image_id": name, **row} for name, row in metadata.items()]
    is_one = isinstance(metadata, Mapping) and not any(map(pd.api.types.is_list_like, metadata.values()))
    table = pd.DataFrame([metadata] if is_one or isinstance(metadata, pd.Series) else metadata)
    if (index := table.index.name or "image_id") not in table and (table.index.name or table.index.dtype == "str"):
        table = table.reset_index(names=index)
    rows = [(row, ["" if pd.isna(cell) else str(cell) for cell in cells]) for row, cells in enumerate(table.values, 1)]
    return _InMemory(Path(), "sheet", "", rows.__iter__, 0, tuple(map(str, table.columns)), is_first=True)


def _public_rows(header: Header, further: Sequence[str]) -> pd.DataFrame | None:
    """A public set's own quirks apply, such as HAM10000's age of 0."""
    for data_format in FORMATS:
        layout = data_format.layout
        if layout.matches(header) and "image" in layout.columns and "sex" in {*layout.columns, *layout.optional}:
            rows = layout.read(header, further)
            return data_format.refine(rows.assign(image_id=image_ids(rows["image"]))).drop(
                columns="patient", errors="ignore"
            )
    return None


def _own_rows(header: Header, columns: Mapping[str, str], fields: Sequence[str]) -> pd.DataFrame:
    names = {role: found for role in Columns.model_fields if (found := _names(header, role, columns))}
    for role in METADATA:
        if len(names.get(role, ())) > 1 and names[role][0] != role:
            raise UserError(f"{header.place} has several columns for the {role}: {some(names[role])}. Keep one.")
    known = {*(name for found in names.values() for name in found), *map(plain, fields), ""}
    unknown = [cell for cell in header.cells if plain(cell) not in known]
    # One of the unknown columns may well be it, and an answer without it would look like any other.
    if unknown and (absent := [name for name in fields if name in METADATA and name not in names]):
        raise UserError(
            f"{header.place} has no column for {', '.join(absent)}, which the model uses, and skinlab does not know "
            f"{some(map(repr, unknown))}. Rename the right column, or add an empty one named {absent[0]}."
        )
    chosen = {role: names[role][0] for role in ("image", "folder", "patient", *METADATA) if role in names}
    if header.names[:2] == ["image_id", "path"]:  # a run's cohort.csv, whose paths may be another machine's
        chosen["image"] = "image_id"
        chosen.pop("patient", None)  # the ids already have the patients' folders
    rows = Layout(chosen).read(header, [name for name in fields if name not in METADATA])
    if "folder" in rows and "image" in rows:
        rows["image"] = in_folders(rows["image"], rows["folder"])
    return rows


def _names(header: Header, role: str, columns: Mapping[str, str]) -> list[str]:
    """The name that the column had in training, or else the usual ones."""
    if role in columns and plain(columns[role]) in header.names:
        return [plain(columns[role])]
    if role == "patient":  # training refuses to ignore a likely one
        return list(map(plain, by_name(role, header)))
    others = {"site": ["anatom_site_general_challenge", "region"]}.get(role, [])
    return Columns().candidates(role, header) or [name for name in others if name in header.names]
