"""A user's own table: which of its columns hold what."""

import re
import shlex

import pandas as pd

from skinlab.data.formats import position_of
from skinlab.data.tables import Header, read_columns
from skinlab.data.vocabulary import plain
from skinlab.errors import Problems
from skinlab.settings import Settings

_USUAL_NAMES = {
    "image": "path image_path filepath file_path filename file_name file image image_id image_name img img_id isic_id",
    "label": "label diagnosis dx class target category",
    "patient": "patient patient_id",
    "lesion": "lesion lesion_id",
    "split": "split partition subset set",
    "age": "age age_approx age_approximate age_years patient_age",
    "sex": "sex gender patient_sex",
    "site": "site localization localisation body_site anatom_site anatom_site_general",
}
_ID = r"(id|nr|no|num|number|nummer|code|name|key|ref|identifier|uid|hash)"
_LIKELY_IDS = {
    "patient": re.compile(
        rf"(pat|pt|subj|subject|person|participant|case|individual|proband|fall|group){_ID}?|pid|mrn{_ID}?"
        rf"|{_ID}(pat|subject|person|case)|.*pa[tcz]ient(e|en)?{_ID}?|(hospital|nhs|record|medicalrecord){_ID}"
    ),
    "lesion": re.compile(rf"(les|lesion|laesion|läsion|mole){_ID}?|{_ID}lesion"),
}


class Columns(Settings):
    """For each role: a column's name, `auto` for the usual names, or None if the table has no such column."""

    image: str = "auto"
    label: str = "auto"
    patient: str | None = "auto"
    lesion: str | None = "auto"
    split: str | None = "auto"
    age: str | None = "auto"
    sex: str | None = "auto"
    site: str | None = "auto"

    def named(self) -> dict[str, str]:
        return {role: name for role, name in self if name != "auto" and role not in self.declined()}

    def declined(self) -> list[str]:
        return [role for role, name in self if name is None or name.lower() == "none"]

    def _candidates(self, role: str, header: Header) -> list[str]:
        if role in self.declined():
            return []
        named = {role: plain(name) for role, name in self.named().items()}
        if role in named:
            return [named[role]] if named[role] in header.names else []
        return [name for name in _USUAL_NAMES[role].split() if name in header.names and name not in named.values()]

    def matches(self, header: Header) -> bool:
        return bool(self._candidates("image", header) and self._candidates("label", header))

    def read(self, header: Header, problems: Problems) -> pd.DataFrame:
        positions = {}
        for role in _USUAL_NAMES:
            names = self._candidates(role, header)
            # An id and a path lead to the same image, so the first will do. Other columns may disagree.
            if len(names) > 1 and role != "image" and names[0] != role:
                problems.add(
                    f"{header.path.name} has several columns that could be the {role}: {', '.join(names)}. "
                    f"Choose one, as in data.columns.{role}={names[0]}."
                )
            if names:
                positions[role] = position_of(names[0], header)
            elif role in self.named():
                problems.add(
                    f"data.columns.{role}={self.named()[role]} names no column of {header.path.name}. "
                    f"It has: {', '.join(filter(None, header.cells))}."
                )
        self._refuse_unnamed_ids(header, positions, problems)
        return read_columns(header, positions)

    def _refuse_unnamed_ids(self, header: Header, positions: dict[str, int], problems: Problems) -> None:
        unused = [cell for position, cell in enumerate(header.cells) if position not in positions.values()]
        for role, pattern in _LIKELY_IDS.items():
            if getattr(self, role) != "auto" or positions.keys() & {"patient", role}:
                continue
            for cell in unused:
                if pattern.fullmatch(re.sub(r"[\W_]", "", cell.casefold())):
                    problems.add(
                        f"Column {cell!r} of {header.path.name} looks like a {role} id. Ignoring it could put one "
                        f"{role} in both training and test. Pass {shlex.quote(f'data.columns.{role}={cell}')}, or "
                        f"data.columns.{role}=none if the table has no {role} ids."
                    )
