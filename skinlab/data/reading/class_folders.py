"""Labels from the names of folders: `[SPLIT/]CLASS/[PATIENT/]image.jpg`."""

import os
import re
from collections.abc import Sequence
from pathlib import Path

import pandas as pd

from skinlab.data.images import image_ids, is_image
from skinlab.data.reading.own_table import Columns
from skinlab.data.vocabulary import SPLIT_SPELLINGS, plain
from skinlab.errors import Problems, UserError, some

_MASKS = "_superpixels.png", "_segmentation.png"
_WRAPPER = r"(images?|imgs?|jpe?gs?|pngs?|photos?|data|set|input)"
_SPLIT = re.compile(rf"({'|'.join(SPLIT_SPELLINGS)})(_?{_WRAPPER})?")
_NO_CLASS = re.compile(r"(.*_)?(masks?|part_?\d+|data|input)|(p|pat|patient|case|subject|il|id)_?\d+|\d{3,}")


def read_class_folders(root: Path, files: Sequence[str], columns: Columns, problems: Problems) -> pd.DataFrame:
    paths = [file[len(str(root)) :].lstrip(os.sep) for file in files if is_image(file) and not file.endswith(_MASKS)]
    rows = pd.DataFrame({"image": paths}, dtype=str).assign(where=paths)
    folders = rows["image"].map(os.path.dirname)
    levels = {folder: _levels(folder) for folder in folders.unique()}
    while len({tuple(names[:1]) for names in levels.values()}) == 1 and all(len(n) > 1 for n in levels.values()):
        levels = {folder: names[1:] for folder, names in levels.items()}
    facts = {}
    for folder, names in levels.items():
        split = _SPLIT.fullmatch(plain(names[0])) if names else None
        facts[folder] = (split[1], *names[1:], "", "")[:3] if split else ("", *names, "", "")[:3]
    rows[["split", "label", "patient"]] = pd.DataFrame([facts[f] for f in folders], columns=range(3), dtype=str)

    labels = [label for label in rows["label"].unique() if label]
    if not labels or (columns.label != "folder" and any(_NO_CLASS.fullmatch(plain(label)) for label in labels)):
        seen = f" If {some(labels)} really are classes, pass data.columns.label=folder." if labels else ""
        raise UserError(
            f"No label table was found in {root}, and it has no folder per class. Put the table there, or name it "
            f"with data.table=FILE.{seen}"
        )
    if (rows["patient"] != "").any() and columns.patient == "auto":
        problems.add(
            f"The class folders have subfolders, such as {rows['where'][rows['patient'] != ''].iloc[0]}. If each is "
            "a patient or a lesion, pass data.columns.patient=folder, which keeps it in one split. Otherwise pass "
            "data.columns.patient=none."
        )
    stems = image_ids(rows["image"].map(os.path.basename))
    rows["image_id"] = stems.mask(stems.str.casefold().duplicated(keep=False), image_ids(rows["image"]))
    return rows.drop(columns=[role for role in ("patient", "split") if role in columns.declined()])


def _levels(folder: str) -> list[str]:
    """Without folders such as `images`, and with a doubled folder once."""
    names = [name for name in Path(folder).parts if not re.fullmatch(_WRAPPER, plain(name))]
    return [name for name, above in zip(names, ["", *names], strict=False) if name != above or name.isdecimal()]
