"""First guesses at what a sheet's columns hold, for a config that its owner then checks."""

import re
from collections.abc import Mapping

import pandas as pd

from skinlab.data.reading.finding import ImageFinder
from skinlab.data.reading.own_table import LIKELY_IDS, USUAL_NAMES, Columns
from skinlab.data.tables import Header, read_columns
from skinlab.data.vocabulary import SPLIT_SPELLINGS, spelling, squeezed
from skinlab.errors import UserError, some

ROLES = tuple(USUAL_NAMES)
_LIKELY = {
    "image": r".*(image|img|photo|foto|picture|bild|file|datei|fichier|archivo|imagen|imagem).*",
    "label": r".*(diagnos|histo(?!ry)|patholog|befund|label).*",
    "patient": r".*pa[tcz]ient(e|en)?(nr|id|no|number|nummer)?|pat(nr|id|no)|mrn",
    "age": r"(age|âge|alter|edad|idade|età|leeftijd)(at.*|in.*|years|yrs|y|jahre)?",
    "sex": r"sex[eo]?|sesso|gender|geschlecht|geslacht",
    "site": r".*(lo[ck]ali[sz]a|location|anatom|bodysite|bodypart|körperstelle|region).*",
}
_ROWS_TRIED = 200


def likeliest_header(headers: list[Header], chosen: Mapping[str, str]) -> Header:
    """The row that names most roles, or else the first of the fullest."""

    def merit(header: Header) -> tuple[int, int]:
        names = [name for name in header.names if not re.search(r"\d\d|\.\w{3,4}$", name)]
        roles = sum(any(re.fullmatch(pattern, squeezed(name)) for name in names) for pattern in _LIKELY.values())
        return roles + sum(cell in chosen.values() for cell in header.cells), sum(map(bool, header.cells))

    return max(headers, key=merit)


def guess_columns(
    header: Header, finder: ImageFinder, chosen: Mapping[str, str]
) -> tuple[dict[str, str], pd.DataFrame]:
    """The column for each role that seems to have one, and the cells of those columns by role."""
    cells = read_columns(header, {f"cell {cell}": header.cells.index(cell) for cell in header.cells if cell})
    table = {cell: cells[f"cell {cell}"] for cell in header.cells if cell}
    if absent := [name for name in chosen.values() if name not in table]:
        raise UserError(f"{header.place} has no column {some(absent)}. It has: {some(table, 30)}.")
    guessed = dict(chosen)
    if "image" not in guessed:
        found = {name: sum(map(finder.has, column[:_ROWS_TRIED])) for name, column in table.items()}
        likely = by_name("image", header)
        best = max(table, key=lambda name: (found[name] > 0, name in likely, found[name]))
        guessed |= {"image": best} if found[best] or best in likely else {}
    for role in ROLES:
        names = [name for name in by_name(role, header) if name not in guessed.values()]
        if role == "split":
            names = [name for name in names if any(spelling(cell) in SPLIT_SPELLINGS for cell in table[name].unique())]
        if names:
            guessed.setdefault(role, names[0])
    return guessed, pd.DataFrame({role: table[name] for role, name in guessed.items()})


def by_name(role: str, header: Header) -> list[str]:
    """Likeliest first."""
    usual = [header.cells[header.names.index(name)] for name in Columns().candidates(role, header)]
    patterns = [re.compile(known[role]) for known in (_LIKELY, LIKELY_IDS) if role in known]
    return usual + [cell for pattern in patterns for cell in header.cells if cell and pattern.fullmatch(squeezed(cell))]
