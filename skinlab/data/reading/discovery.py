"""Finds the label tables of a folder, and tells their format by their headers."""

import os
import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from skinlab.data.reading.formats import FORMATS, ISIC_2020, OWN_TABLE, Format
from skinlab.data.reading.layouts import Layout
from skinlab.data.reading.own_table import Columns
from skinlab.data.tables import TABLE_SUFFIXES, Header, possible_headers
from skinlab.data.vocabulary import squeezed
from skinlab.errors import UserError, some

_SPLIT_IN_NAME = re.compile(r"(?<![a-z])(train|val(?=id|[^a-z]|$)|test)")
_SAMPLE_SUBMISSIONS = ["image_name", "target"], ["isic_id", "target"]
Match = tuple[Format, Header]


def list_files(root: Path) -> list[str]:
    """Everything under `root`, through links, less hidden files and skinlab's own output."""
    files: list[str] = []
    visited: set[str] = set()
    for folder, subfolders, names in os.walk(root, followlinks=True):
        real = os.path.realpath(folder)
        if real in visited or (visited and "cohort.csv" in names and "dropped.csv" in names):
            subfolders.clear()
            continue
        visited.add(real)
        subfolders[:] = sorted(name for name in subfolders if not name.startswith((".", "__MACOSX")))
        files += [f"{folder}{os.sep}{name}" for name in sorted(names) if not name.startswith((".", "~$"))]
    return files


def split_in_name(header: Header) -> str:
    """A sheet's name is more telling than its file's."""
    found = _SPLIT_IN_NAME.search(header.sheet.lower()) or _SPLIT_IN_NAME.search(header.path.name.lower())
    return found[1] if found else ""


@dataclass(frozen=True)
class Tables:
    """The possible headers of each table in a folder. A workbook's sheets count as tables."""

    root: Path
    headers: list[list[Header]]
    unreadable: list[str]

    @classmethod
    def among(cls, root: Path, files: Sequence[str], columns: Columns) -> "Tables":
        headers, unreadable = [], []
        for file in files:
            name = file.rpartition(os.sep)[2].lower()
            is_table, may_be_table = name.endswith(TABLE_SUFFIXES), name.endswith(".txt") or "." not in name
            if not (is_table or may_be_table) or not Path(file).is_file():
                continue
            try:
                sheets = by_sheet(Path(file))
                headers += sheets
                if is_table:
                    _check_ground_truth(Path(file), sheets, columns)
            except UserError as error:
                if is_table:
                    unreadable.append(str(error))
        return cls(root, headers, unreadable)

    def fitting(self, layout: Layout) -> list[Header]:
        return [match for headers in self.headers if (match := next(filter(layout.matches, headers), None))]

    def may_hold_labels(self, columns: Columns) -> bool:
        """A licence or a readme does not keep the folders from being read as classes."""
        return bool(self.unreadable) or any(
            headers[0].path.suffix.lower() in TABLE_SUFFIXES or recognise(headers, columns) for headers in self.headers
        )

    def with_labels(self, columns: Columns) -> tuple[Format, list[Header]]:
        """One table, or one for each split."""
        found = [match for headers in self.headers if (match := recognise(headers, columns))]
        if not found:
            raise UserError(self._none_found(columns))
        found = [match for match in found if not any(_serves(match, other) for other in found)] or found
        data_format, headers = found[0][0], [header for _, header in found]
        unnamed = "train" if data_format.one_table_per_split else ""
        splits = [split_in_name(header) or unnamed for header in headers]
        if len(found) > 1 and not (
            all(kind is data_format for kind, _ in found)
            and (data_format.one_table_per_split or data_format is OWN_TABLE)
            and len(set(splits) - {""}) == len(found)
        ):
            tables = some((f"{self._named(header)} ({kind.name})" for kind, header in found), 8)
            choice = "data.sheet=NAME" if len({header.path for header in headers}) == 1 else "data.table=FILE"
            raise UserError(f"{self.root} holds several label tables: {tables}. Choose one with {choice}.")
        return data_format, headers

    def _named(self, header: Header) -> str:
        return os.path.relpath(header.path.parent / header.place, self.root)

    def _none_found(self, columns: Columns) -> str:
        widest = [max(headers, key=lambda header: len(header.cells)) for headers in self.headers]
        seen = [f"{header.place} starts with: {some(header.cells, 12)}." for header in widest]
        wanted = [columns.named().get(role, role) for role in ("image", "label")]
        return "\n".join(
            [
                f"No label table was found in {self.root}. skinlab reads the public sets' tables, and any CSV or "
                f"Excel table with the columns {wanted[0]!r} and {wanted[1]!r}. If yours are called otherwise, run "
                "`skinlab init SHEET`, or pass data.columns.image=NAME data.columns.label=NAME. If each class has "
                "its own folder, pass data.table=none.",
                *(self.unreadable[:5] + seen[:5]),
            ]
        )


def by_sheet(path: Path, sheet: str | None = None) -> list[list[Header]]:
    sheets: dict[str, list[Header]] = {}
    for header in possible_headers(path):
        sheets.setdefault(header.sheet, []).append(header)
    if sheet is None:
        return list(sheets.values())
    if sheet not in sheets:
        raise UserError(f"{path} has no sheet {sheet!r} with a table. Its sheets: {some(filter(None, sheets), 20)}.")
    return [sheets[sheet]]


def _check_ground_truth(path: Path, sheets: list[list[Header]], columns: Columns) -> None:
    """Passing over a damaged label table would lose a whole split without a word."""
    if "groundtruth" in squeezed(path.name) and not any(
        recognise(headers, named) for headers in sheets for named in (Columns(), columns)
    ):
        raise UserError(f"{path} is empty, or lacks the columns of a label table. Download it again, or remove it.")


def recognise(headers: list[Header], columns: Columns) -> Match | None:
    """Naming a column makes a table the user's own, whatever it resembles."""
    formats = () if columns.named() else FORMATS
    for header in headers:
        for data_format in formats:
            if data_format.layout.matches(header):
                return data_format, header
        if columns.matches(header):
            return OWN_TABLE, header
    return None


def _serves(match: Match, other: Match) -> bool:
    """Whether a table with labels only accompanies another: a side table, a template, or an older edition."""
    (kind, header), (other_kind, other_header) = match, other
    if kind is other_kind:
        return kind is ISIC_2020 and "lesion_id" in set(other_header.names) - set(header.names)
    if kind is OWN_TABLE:
        return list(filter(None, header.names)) in _SAMPLE_SUBMISSIONS
    return any(layout.matches(header) for layout in other_kind.side_tables)
