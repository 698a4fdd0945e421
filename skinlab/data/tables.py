"""Reads tables as people save them, and writes tables that are safe to open in a spreadsheet."""

import csv
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from itertools import islice
from pathlib import Path

import pandas as pd
from python_calamine import CalamineError, CalamineSheet, CalamineWorkbook, SheetTypeEnum

from skinlab.data.vocabulary import plain
from skinlab.errors import UserError
from skinlab.files import replacing

WORKBOOK_SUFFIXES = ".xlsx", ".xlsm", ".xls", ".ods"
TABLE_SUFFIXES = ".csv", ".tsv", ".tab", *WORKBOOK_SUFFIXES
MAX_ROWS = 2_000_000
MAX_BYTES = 2 * 10**9
MAX_SHEET_CELLS = 50_000_000
_SEPARATORS = ",;\t|"
_LINES_SEARCHED_FOR_HEADER = 50
_FORMULA = r"('*[=+\-@\t\r])"
Rows = Iterator[tuple[int, list[str]]]


@dataclass(frozen=True)
class Header:
    """A row near the top of a sheet, or of a file read with one separator, that may turn out to be its header."""

    path: Path
    sheet: str
    separator: str
    rows: Callable[[], Rows]
    line: int
    cells: tuple[str, ...]
    is_first: bool
    """Only titles stand above it."""

    @cached_property
    def names(self) -> list[str]:
        return [plain(cell) for cell in self.cells]

    @property
    def place(self) -> str:
        return f"{self.path.name}, sheet {self.sheet}" if self.sheet else self.path.name

    def position(self, name: str) -> int:
        if self.names.count(name) > 1:
            raise UserError(f"{self.place} has several columns named {name!r}. Rename or remove all but one.")
        return self.names.index(name)


def _text_rows(path: Path, separator: str) -> Rows:
    """The rows that hold anything, each with the number of its line."""
    with path.open(encoding="utf-8-sig", newline="") as file:
        reader = csv.reader(file, delimiter=separator, skipinitialspace=True)
        start = 1
        try:
            for cells in reader:
                if any(map(str.strip, cells)):
                    yield start, cells
                start = reader.line_num + 1
        except UnicodeDecodeError:
            raise UserError(f"{path} is not UTF-8 text. Save it as 'CSV UTF-8'.") from None
        except csv.Error as error:
            raise UserError(f"{path}, line {start}: {error}. Look for an unclosed quote.") from None


def _sheet_rows(sheet: CalamineSheet, merges: bool) -> Rows:
    rows = sheet.to_python(skip_empty_area=False)
    for (top, column), (bottom, _) in sheet.merged_cell_ranges if merges else ():
        for row in rows[top + 1 : bottom + 1]:  # a patient's id may be merged over all of their rows
            row[column : column + 1] = rows[top][column : column + 1]
    for number, row in enumerate(rows, 1):
        cells = [str(int(cell) if isinstance(cell, float) and cell.is_integer() else cell) for cell in row]
        if any(map(str.strip, cells)):
            yield number, cells


def _readings(path: Path) -> list[tuple[str, str, Callable[[], Rows]]]:
    """Each sheet of a workbook, or a text file with each separator."""
    if path.stat().st_size > MAX_BYTES:
        raise UserError(f"{path} is larger than {MAX_BYTES // 10**9} GB, which is the limit. Use a part of it.")
    if path.suffix.lower() not in WORKBOOK_SUFFIXES:
        return [("", separator, partial(_text_rows, path, separator)) for separator in _SEPARATORS]
    merges = path.suffix.lower() != ".ods"
    try:
        with CalamineWorkbook.from_path(path) as book:
            names = [sheet.name for sheet in book.sheets_metadata if sheet.typ == SheetTypeEnum.WorkSheet]
            sheets = [book.get_sheet_by_name(name, load_merged_cells=merges) for name in names]
    except CalamineError as error:
        raise UserError(f"{path} cannot be read as a workbook ({error}). Save it as 'CSV UTF-8'.") from None
    if any((sheet.total_height + 1) * (sheet.total_width + 1) > MAX_SHEET_CELLS for sheet in sheets):
        raise UserError(
            f"A sheet of {path} spans more than {MAX_SHEET_CELLS:,} cells, which is the limit. Delete stray cells "
            "far from the table, or save it as 'CSV UTF-8'."
        )
    return [(sheet.name, "", partial(_sheet_rows, sheet, merges)) for sheet in sheets]


def possible_headers(path: Path, columns: int = 2) -> list[Header]:
    """Top rows first. The formats pick theirs by its names, which also settles the separator."""
    headers = []
    for sheet, separator, rows in _readings(path):
        top = [(line, tuple(map(str.strip, cells))) for line, cells in islice(rows(), _LINES_SEARCHED_FOR_HEADER)]
        wide = [(line, cells) for line, cells in top if sum(map(bool, cells)) >= columns]
        headers += [Header(path, sheet, separator, rows, line, cells, line == wide[0][0]) for line, cells in wide]
    return sorted(headers, key=lambda header: (header.line, -len(header.cells)))


def read_columns(header: Header, positions: Mapping[str, int], header_is_data: bool = False) -> pd.DataFrame:
    """The chosen columns as text, under the given names, and `where` each row stands, for messages."""
    if not header.sheet:
        _check_length(header.path)
    columns: dict[str, list[str]] = {name: [] for name in positions}
    targets = [(columns[name].append, position) for name, position in positions.items()]
    places, place = [], f"{header.place}, {'row' if header.sheet else 'line'} "
    width, first_line = len(header.cells), header.line + (not header_is_data)
    for line, cells in header.rows():
        if line < first_line:
            continue
        if header.separator and (len(cells) != width or "\n" in "".join(cells)):
            cells = _fitted(cells, header, f"{place}{line}")
        if not header_is_data and all(cell.strip() == name for cell, name in zip(cells, header.cells, strict=True)):
            continue
        for append, position in targets:
            append(cells[position].strip())
        places.append(f"{place}{line}")
    return pd.DataFrame({**columns, "where": places}, dtype=str)


def _check_length(path: Path) -> None:
    with path.open("rb") as file:
        if next(islice(file, MAX_ROWS + 1, None), None):
            raise UserError(f"{path} has more than {MAX_ROWS:,} rows, which is the limit. Use a part of it.")


def _fitted(cells: list[str], header: Header, where: str) -> list[str]:
    width = len(header.cells)
    if any(later.count(header.separator) >= width - 1 for cell in cells for later in cell.split("\n")[1:]):
        raise UserError(f"{where} opens a quote that swallows the rows below it. Close the quote.")
    if any(map(str.strip, cells[width:])):
        raise UserError(
            f"{where} has {len(cells)} cells, but the header has {width}. "
            f"Put quotes around values that hold a {header.separator!r}."
        )
    return (cells + [""] * width)[:width]


def write_csv(table: pd.DataFrame, path: Path) -> None:
    """Text that a spreadsheet would run as a formula gets a leading apostrophe, which `read_csv` removes."""
    text = table.select_dtypes(include=["object", "str"])
    safe = table.assign(**{name: text[name].replace(f"^{_FORMULA}", r"'\1", regex=True) for name in text})
    with replacing(path) as scratch:
        safe.to_csv(scratch, index=False, lineterminator="\n")


def read_csv(path: Path, text_columns: Sequence[str]) -> pd.DataFrame:
    """The inverse of `write_csv`. Text columns keep leading zeros, and words such as `NA`."""
    missing = {name: [""] for name in pd.read_csv(path, nrows=0) if name not in text_columns}
    table = pd.read_csv(path, dtype=dict.fromkeys(text_columns, str), keep_default_na=False, na_values=missing)
    guarded = [name for name in text_columns if name in table and "'" in "".join(table[name].tolist())]
    return table.assign(**{name: unguarded(table[name]) for name in guarded})


def unguarded(cells: pd.Series) -> pd.Series:
    """Without the apostrophe that `write_csv` puts before a formula."""
    return cells.replace(f"^'{_FORMULA}", r"\1", regex=True)
