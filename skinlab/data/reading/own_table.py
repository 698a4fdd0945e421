"""A user's own table: which of its columns hold what."""

import re
import shlex
from collections.abc import Sequence

import pandas as pd

from skinlab.data.reading.finding import in_folders
from skinlab.data.reading.layouts import extra_positions
from skinlab.data.tables import Header, read_columns
from skinlab.data.vocabulary import plain, squeezed
from skinlab.errors import Problems
from skinlab.settings import Settings

USUAL_NAMES = {
    "image": "path image_path filepath file_path filename file_name file image image_id image_name "
    "image_file img img_id isic_id",
    "folder": "folder directory",
    "label": "label diagnosis dx class target category",
    "patient": "patient patient_id",
    "lesion": "lesion lesion_id",
    "split": "split partition subset set",
    "age": "age age_approx age_approximate age_years patient_age",
    "sex": "sex gender patient_sex",
    "site": "site localization localisation body_site anatom_site anatom_site_general",
}
_ID = r"(id|nr|no|num|number|nummer|code|name|key|ref|identifier|uid|hash)"
LIKELY_IDS = {
    "patient": rf"(pat|pt|subj|subject|person|participant|case|individual|proband|fall|group){_ID}?|pid|mrn{_ID}?"
    rf"|{_ID}(pat|subject|person|case)|.*pa[tcz]ient(e|en)?{_ID}?|(hospital|nhs|record|medicalrecord){_ID}",
    "lesion": rf"(les|lesion|lesión|lésion|laesion|läsion|mole)s?{_ID}?|{_ID}lesion",
}


class Columns(Settings):
    """For each role: a column's name, `auto` for the usual names, or None if the table has no such column."""

    image: str = "auto"
    folder: str | None = "auto"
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

    def candidates(self, role: str, header: Header) -> list[str]:
        if role in self.declined():
            return []
        named = {role: plain(name) for role, name in self.named().items()}
        if role in named:
            return [named[role]] if named[role] in header.names else []
        free = {squeezed(name): name for name in header.names if name not in named.values()}
        usual = dict.fromkeys(map(squeezed, USUAL_NAMES[role].split()))
        return [free[name] for name in usual if name in free]

    def matches(self, header: Header) -> bool:
        is_prediction = "predicted" in header.names and any(name.startswith("p_") for name in header.names)
        return bool(self.candidates("image", header) and self.candidates("label", header)) and not is_prediction

    def read(self, header: Header, extra: Sequence[str], problems: Problems) -> pd.DataFrame:
        positions = {}
        for role in USUAL_NAMES:
            names = self.candidates(role, header)
            # An id and a path lead to the same image, so the first will do. Other columns may disagree.
            if len(names) > 1 and role != "image" and names[0] != role:
                problems.add(
                    f"{header.place} has several columns that could be the {role}: {', '.join(names)}. "
                    f"Choose one, as in data.columns.{role}={names[0]}."
                )
            if names:
                positions[role] = header.position(names[0])
            elif role in self.named():
                problems.add(
                    f"data.columns.{role}={self.named()[role]} names no column of {header.place}. "
                    f"It has: {', '.join(filter(None, header.cells))}."
                )
        self._refuse_unnamed_ids(header, positions, problems)
        rows = read_columns(header, positions | extra_positions(header, extra))
        if "folder" in rows:
            rows["image"] = in_folders(rows["image"], rows["folder"])
        return rows

    def _refuse_unnamed_ids(self, header: Header, positions: dict[str, int], problems: Problems) -> None:
        unused = [cell for position, cell in enumerate(header.cells) if position not in positions.values()]
        for role, pattern in LIKELY_IDS.items():
            if getattr(self, role) != "auto" or positions.keys() & {"patient", role}:
                continue
            for cell in unused:
                if re.fullmatch(pattern, squeezed(cell)):
                    problems.add(
                        f"Column {cell!r} of {header.place} looks like a {role} id. Ignoring it could put one "
                        f"{role} in both training and test. Pass {shlex.quote(f'data.columns.{role}={cell}')}, or "
                        f"data.columns.{role}=none if the table has no {role} ids."
                    )
