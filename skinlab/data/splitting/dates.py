"""Reads a column of dates. A column that can be read in two ways is refused."""

import pandas as pd

from skinlab.data.vocabulary import MISSING, plain
from skinlab.errors import UserError, some

_FORMATS = "ISO8601", "%d-%m-%Y", "%m-%d-%Y", "%d-%b-%Y", "%b-%d-%Y", "%d-%B-%Y", "%B-%d-%Y"
_TIME = r"[T ]\d{1,2}:\d\d.*$"


def read_dates(cells: pd.Series, date_format: str | None) -> pd.Series:
    """Each row's day, or NaT where the cell is empty. The series' name is the column's."""
    known = pd.Series([cell for cell in cells.unique() if plain(cell) not in MISSING], dtype=str)
    text = known if date_format else known.str.replace(_TIME, "", regex=True).str.replace(r"[./, ]+", "-", regex=True)
    text = text.where(text.str.contains(r"\d"))  # pandas would read the word `today`
    try:
        readings = [
            pd.to_datetime(text, format=form, errors="coerce") for form in ([date_format] if date_format else _FORMATS)
        ]
    except ValueError as error:
        raise UserError(f"split.date_format={date_format} cannot be used: {error}") from None
    whole = [reading for reading in readings if reading.notna().all()]
    if not whole:
        unread = known[min(readings, key=lambda reading: reading.isna().sum()).isna()]
        raise UserError(
            f"Column {cells.name!r} has cells that are not dates like the others: {some(map(repr, unread), 3)}. "
            "Write them as 2024-01-31, or give their form, as in split.date_format=%d/%m/%y."
        )
    if (differs := whole[0] != whole[-1]).any():
        raise UserError(
            f"In column {cells.name!r}, {known[differs].iloc[0]!r} could have the day or the month first. Say which, "
            "as in split.date_format=%d/%m/%Y."
        )
    days = whole[0].dt.tz_localize(None).dt.normalize().set_axis(known)
    return days.reindex(cells).set_axis(cells.index)
