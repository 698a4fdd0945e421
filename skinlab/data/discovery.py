"""Finds the label tables of a folder, tells their format by their headers, and joins them."""

import os
import re
from collections.abc import Sequence
from pathlib import Path

import pandas as pd

from skinlab.data.formats import FORMATS, Format, Layout, position_of
from skinlab.data.images import image_ids
from skinlab.data.own_table import Columns
from skinlab.data.tables import TABLE_SUFFIXES, Header, possible_headers, read_columns
from skinlab.data.vocabulary import isic_id, plain
from skinlab.errors import Problems, UserError, some

OWN_TABLE = Format("own table", Layout({}))
_SPLIT_IN_NAME = re.compile(r"(?<![a-z])(train|val(?=id|[^a-z])|test)")


def list_files(root: Path) -> list[Path]:
    """Everything under `root`, through links, less hidden files and skinlab's own output."""
    files: list[Path] = []
    visited = set()
    for folder, subfolders, names in os.walk(root, followlinks=True):
        real = os.path.realpath(folder)
        if real in visited or {"cohort.csv", "dropped.csv"} <= set(names):
            subfolders.clear()
            continue
        visited.add(real)
        subfolders[:] = sorted(name for name in subfolders if not name.startswith((".", "__MACOSX")))
        files += [Path(folder, name) for name in sorted(names) if not name.startswith(".")]
    return files


def read_rows(
    root: Path, files: Sequence[Path], table: Path | None, columns: Columns, extra: Sequence[str], problems: Problems
) -> tuple[Format, pd.DataFrame]:
    """A row of text per image: `image`, `image_id`, `label`, `where`, and what else the tables hold."""
    headers: dict[Path, list[Header]] = {}
    unreadable = {}
    for path in files:
        if path.suffix.lower() in TABLE_SUFFIXES and path.is_file():
            try:
                headers[path] = possible_headers(path)
            except UserError as error:
                unreadable[path] = str(error)
    candidates = {table: possible_headers(table)} if table else headers
    found = [match for rows in candidates.values() if (match := _recognise(rows, columns))]
    if not found:
        raise UserError(_no_table_message(table or root, candidates, list(unreadable.values()), files))
    data_format = found[0][0]
    if len(found) > 1 and not (data_format.one_table_per_split and all(f is data_format for f, _ in found)):
        tables = some((f"{header.path.relative_to(root)} ({kind.name})" for kind, header in found), 8)
        raise UserError(f"{root} holds several label tables: {tables}. Choose one with data.table=FILE.")
    if data_format is OWN_TABLE:
        return data_format, _with_ids(_with_extra(columns.read(found[0][1], problems), found[0][1], extra))

    if data_format.one_table_per_split and not table:  # the unreadable one could be a whole split
        problems.messages += [message for path, message in unreadable.items() if path.suffix.lower() == ".csv"]
    rows = _with_ids(
        pd.concat(
            [_with_extra(_read_part(data_format, header), header, extra) for _, header in found], ignore_index=True
        )
    )
    for layout in data_format.side_tables:
        rows = _join(rows, layout, headers, problems)
    return data_format, rows.drop(columns=columns.declined(), errors="ignore")


def _recognise(headers: list[Header], columns: Columns) -> tuple[Format, Header] | None:
    """Naming a column makes a table the user's own, whatever it resembles."""
    formats = () if columns.named() else FORMATS
    for header in headers:
        for data_format in formats:
            if data_format.layout.matches(header):
                return data_format, header
        if columns.matches(header):
            return OWN_TABLE, header
    return None


def _read_part(data_format: Format, header: Header) -> pd.DataFrame:
    rows = data_format.layout.read(header)
    split = _SPLIT_IN_NAME.search(header.path.name.lower())
    return rows.assign(split=split[1] if split else "") if data_format.one_table_per_split else rows


def _with_extra(rows: pd.DataFrame, header: Header, extra: Sequence[str]) -> pd.DataFrame:
    positions = {f"extra {name}": position_of(plain(name), header) for name in extra if plain(name) in header.names}
    return rows.assign(**read_columns(header, positions)) if positions else rows


def _with_ids(rows: pd.DataFrame) -> pd.DataFrame:
    return rows.assign(image_id=image_ids(rows["image"]))


def _keys(ids: pd.Series) -> pd.Series:
    return ids.map(lambda name: isic_id(name) or name.casefold())


def _join(rows: pd.DataFrame, layout: Layout, headers: dict[Path, list[Header]], problems: Problems) -> pd.DataFrame:
    matches = [next(filter(layout.matches, candidates), None) for candidates in headers.values()]
    if not any(matches):
        return rows
    side = pd.concat([layout.read(header) for header in matches if header], ignore_index=True)
    side = side.assign(image=_keys(image_ids(side["image"]))).fillna("")
    side = side.drop_duplicates([name for name in side if name != "where"])
    repeated = side["image"].duplicated()
    if repeated.any():
        problems.add(f"Rows disagree about the same image: {some(side['where'][repeated], 3, '; ')}. Keep one.")
    joined = side[~repeated].set_index("image").reindex(_keys(rows["image_id"])).fillna("")
    joined.index = rows.index
    places = {f"where_{name}": joined["where"] for name in joined if name != "where"}
    return rows.assign(**joined.drop(columns="where"), **places)


def _no_table_message(
    place: Path, candidates: dict[Path, list[Header]], unreadable: list[str], files: Sequence[Path]
) -> str:
    widest = [max(headers, key=lambda header: len(header.cells)) for headers in candidates.values() if headers]
    seen = [f"{header.path.name} starts with: {some(header.cells, 12)}." for header in widest]
    sheets = [f"Save {path.name} as 'CSV UTF-8'." for path in files if path.suffix.lower() in (".xlsx", ".xls")]
    return "\n".join(
        [
            f"No label table was found in {place}. skinlab reads {', '.join(kind.name for kind in FORMATS)}, and "
            "any CSV file with an `image` and a `label` column. If yours are called otherwise, pass "
            "data.columns.image=NAME data.columns.label=NAME.",
            *(seen[:5] + unreadable[:5] + sheets[:5]),
        ]
    )
