"""Reads tables as people save them, and writes tables that are safe to open in a spreadsheet."""

import csv
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import islice
from pathlib import Path

import pandas as pd

from skinlab.data.vocabulary import plain
from skinlab.errors import UserError
from skinlab.files import replacing

TABLE_SUFFIXES = frozenset({".csv", ".tsv", ".tab", ".txt", ""})
MAX_ROWS = 2_000_000
_SEPARATORS = ",;\t|"
_LINES_SEARCHED_FOR_HEADER = 50
_FORMULA = r"^('*[=+\-@\t\r])"


@dataclass(frozen=True)
class Header:
    """A row near the top of a file, read with one separator, that may turn out to be its header."""

    path: Path
    separator: str
    line: int
    cells: tuple[str, ...]
    is_first: bool
    """Only titles stand above it."""

    @cached_property
    def names(self) -> list[str]:
        return [plain(cell) for cell in self.cells]


def _rows(path: Path, separator: str) -> Iterator[tuple[int, list[str]]]:
    """The rows that hold anything, each with the number of its line."""
    with path.open(encoding="utf-8-sig", newline="") as file:
        reader = csv.reader(file, delimiter=separator, skipinitialspace=True)
        try:
            for row in reader:
                cells = [cell.strip() for cell in row]
                if any(cells):
                    yield reader.line_num, cells
        except UnicodeDecodeError:
            raise UserError(f"{path} is not UTF-8 text. Save it as 'CSV UTF-8'.") from None
        except csv.Error as error:
            raise UserError(f"{path}, line {reader.line_num}: {error}. Look for an unclosed quote.") from None


def possible_headers(path: Path) -> list[Header]:
    """Top rows first. The formats pick theirs by its names, which also settles the separator."""
    headers = []
    for separator in _SEPARATORS:
        top = islice(_rows(path, separator), _LINES_SEARCHED_FOR_HEADER)
        wide = [(line, tuple(cells)) for line, cells in top if sum(map(bool, cells)) > 1]
        headers += [Header(path, separator, line, cells, line == wide[0][0]) for line, cells in wide]
    return sorted(headers, key=lambda header: (header.line, -len(header.cells)))


def read_columns(header: Header, positions: dict[str, int], header_is_data: bool = False) -> pd.DataFrame:
    """The chosen columns as text, under the given names, and `where` each row stands, for messages."""
    kept: list[list[str]] = []
    places = []
    width, first_line = len(header.cells), header.line + (not header_is_data)
    for line, cells in _rows(header.path, header.separator):
        if line < first_line or (tuple(cells) == header.cells and not header_is_data):
            continue
        where = f"{header.path.name}, line {line}"
        if any(cells[width:]):
            raise UserError(
                f"{where} has {len(cells)} cells, but the header has {width}. "
                f"Put quotes around values that hold a {header.separator!r}."
            )
        if len(kept) == MAX_ROWS:
            raise UserError(f"{header.path} has more than {MAX_ROWS:,} rows, which is the limit. Use a part of it.")
        if any(cell.count("\n") and cell.count(header.separator) >= width - 1 for cell in cells):
            raise UserError(f"{where} ends a cell that has swallowed other rows. Close the quote above it.")
        cells += [""] * (width - len(cells))
        kept.append([cells[position] for position in positions.values()])
        places.append(where)
    return pd.DataFrame(kept, columns=list(positions), dtype=str).assign(where=pd.Series(places, dtype=str))


def write_csv(table: pd.DataFrame, path: Path) -> None:
    """Text that a spreadsheet would run as a formula gets a leading apostrophe, which `read_csv` removes."""
    text = table.select_dtypes(include=["object", "str"])
    safe = table.assign(**{name: text[name].replace(_FORMULA, r"'\1", regex=True) for name in text})
    with replacing(path) as scratch:
        safe.to_csv(scratch, index=False, lineterminator="\n")


def read_csv(path: Path, text_columns: Sequence[str]) -> pd.DataFrame:
    """The inverse of `write_csv`. Text columns keep leading zeros, and words such as `NA`."""
    table = pd.read_csv(path, converters=dict.fromkeys(text_columns, str))
    escaped = f"^'{_FORMULA[1:]}"
    present = [name for name in text_columns if name in table]
    return table.assign(**{name: table[name].astype(str).replace(escaped, r"\1", regex=True) for name in present})
