"""`skinlab init`: writes a data config for a user's own sheet."""

import json
import re
import shlex
import unicodedata
from collections.abc import Mapping, Sequence
from pathlib import Path

import pandas as pd

from skinlab.data.labels import is_malignant
from skinlab.data.reading.discovery import by_sheet, list_files, recognise
from skinlab.data.reading.finding import ImageFinder
from skinlab.data.reading.formats import OWN_TABLE
from skinlab.data.reading.guessing import ROLES, by_name, guess_columns, likeliest_header
from skinlab.data.reading.own_table import Columns
from skinlab.data.reading.schemes import MAX_CLASSES
from skinlab.data.reading.values import own_labels, site_spelling
from skinlab.data.tables import Header
from skinlab.data.vocabulary import MISSING, SEX_SPELLINGS, SITE_SPELLINGS, spelling
from skinlab.errors import UserError, some
from skinlab.files import write_text
from skinlab.terminal import note, say, show_table


def init(table: Path, images: Path | None, sheet: str | None, choices: Sequence[str], config_dir: Path) -> None:
    table = table.expanduser().absolute()
    root = (images or table.parent).expanduser().resolve()
    if not table.is_file():
        raise UserError(f"{table} is not a file. Name the CSV or Excel table that lists your images.")
    if not root.is_dir():
        raise UserError(f"--images {root} is not a folder.")
    name = _option_name(table)
    target = config_dir / "data" / f"{name}.yaml"
    if target.exists():
        raise UserError(f"{target} exists, and may hold your edits. Delete it, or pass another --config-dir.")
    chosen = _chosen(choices)
    headers = [header for found in by_sheet(table, sheet) for header in found]
    if not headers:
        raise UserError(f"{table} has no row with two or more cells. It needs a column of images and one of labels.")

    known = None if chosen else recognise(headers, Columns())
    if known and known[0] is not OWN_TABLE:
        header, notes = known[1], [f"This is a table of {known[0].name}, whose columns skinlab knows."]
        lines: list[str] = []
    else:
        header = likeliest_header(headers, chosen)
        lines, notes = _settings(header, ImageFinder(root, list_files(root)), chosen)
    target.parent.mkdir(parents=True, exist_ok=True)
    start = ["defaults: [local, _self_]", f"root: {_text(str(root))}", f"table: {_text(str(table))}"]
    if header.sheet:
        start.append(f"sheet: {_text(header.sheet)}")
    write_text(target, "\n".join([*start, *lines, ""]))
    for text in notes:
        note(text)
    say(f"Wrote {target}. Check it, and then train with:", "bold")
    say(f"python -m skinlab.train --config-dir {shlex.quote(str(config_dir.absolute()))} data={name}")


def _option_name(table: Path) -> str:
    """The prefix keeps it apart from skinlab's own options."""
    letters = unicodedata.normalize("NFKD", table.stem).encode("ascii", "ignore").decode().lower()
    return "_".join(["my", *(re.findall("[a-z0-9]+", letters) or ["data"])])


def _chosen(choices: Sequence[str]) -> dict[str, str]:
    chosen = {role: name for role, _, name in (choice.partition("=") for choice in choices)}
    if not all(role in ROLES and name for role, name in chosen.items()):
        raise UserError(f"Write --column ROLE=NAME, where ROLE is one of {', '.join(ROLES)}.")
    return chosen


def _key(text: str) -> str:
    return json.dumps(text, ensure_ascii=not text.isprintable())


def _text(text: str) -> str:
    """As a value that neither YAML nor OmegaConf takes for anything but this text."""
    return _key(re.sub(r"(\\*)\$\{", r"\1\1\\${", text))


def _settings(header: Header, finder: ImageFinder, chosen: Mapping[str, str]) -> tuple[list[str], list[str]]:
    """The config's lines, and what its owner should know."""
    columns, rows = guess_columns(header, finder, chosen)
    if absent := [role for role in ("image", "label") if role not in columns]:
        options = " ".join(f"--column {role}=NAME" for role in absent)
        raise UserError(
            f"skinlab cannot tell which column of {header.place} holds the {' and the '.join(absent)}. Add "
            f"{options}. The columns: {some(filter(None, header.cells), 30)}."
        )
    show_table(["", f"column of {header.place}"], [(role, columns.get(role, "-")) for role in ROLES], text_columns=2)
    unused = [_key(cell) for cell in header.cells if cell and cell not in columns.values()]
    lines = ["", "columns:  # none means that the table has no such column"]
    lines += [f"  {role}: {_text(columns[role]) if role in columns else 'none'}" for role in ROLES]
    lines += ["", f"# Other columns: {', '.join(unused) or 'none'}"]
    lines += ["inputs: []  # for the model, with fusion=metadata_concat", "keep: []  # to split or to score by"]

    notes = []
    for role in sorted({"label", "patient"} - chosen.keys()):
        if rivals := [name for name in dict.fromkeys(by_name(role, header)) if name not in columns.values()]:
            notes.append(f"Check columns.{role}: it could also be {some(rivals)}.")
    if not {"patient", "lesion"} & columns.keys():
        notes.append("No patient or lesion column was found. If there is one, name it: it keeps the splits apart.")
    if not any(map(finder.has, rows["image"])):
        notes.append(f"None of the images is under {finder.root}. Correct root.")
    label_lines, label_notes = _labels(own_labels(rows["label"]), columns["label"])
    lines += label_lines
    notes += label_notes
    for role, known, word in (("sex", SEX_SPELLINGS, spelling), ("site", SITE_SPELLINGS, site_spelling)):
        cells = {spelling(cell): cell for cell in rows[role].unique()} if role in rows else {}
        meanings = {cell: known.get(word(cell), "") for cell in sorted(cells.values()) if word(cell) not in MISSING}
        if meanings:
            lines += [f'  {role}:  # one of {", ".join(sorted(set(known.values())))}, or "" for unknown']
            lines += [f"    {_key(cell)}: {_text(meaning)}" for cell, meaning in meanings.items()]
        if unknown := [cell for cell, meaning in meanings.items() if not meaning]:
            notes.append(f"Fill in synonyms.{role} for {some(unknown)}. Until then they count as missing.")
    return lines, notes


def _labels(cells: pd.Series, column: str) -> tuple[list[str], list[str]]:
    counts = cells[cells != ""].value_counts().sort_index()
    if not 0 < len(counts) <= MAX_CLASSES:
        raise UserError(f"The column {column!r} has {len(counts):,} different labels. Add --column label=NAME.")
    lines, notes = [""], []
    if unlabelled := int((cells == "").sum()):
        lines += ["missing_labels: drop  # or error"]
        notes.append(f"{unlabelled:,} row(s) have no label, and will be left out.")
    if unknown := [label for label in counts.index if is_malignant(label) is None]:
        lines += ["malignant: null  # list the malignant labels, as in [melanoma, bcc]; all others count as benign"]
        notes.append(f"List the malignant labels: skinlab cannot place {some(unknown)}.")
    else:
        # A list would make a melanoma that joins the table later count as benign.
        known = ", ".join(map(_key, filter(is_malignant, counts.index)))
        lines += [f"malignant: null  # skinlab knows every label, and takes [{known}]; or write your own list"]
    lines += ["", "synonyms:", "  label:  # give labels the same name to merge them"]
    lines += [f"    {_key(label)}: {_text(label)}  # {count:,} row(s)" for label, count in counts.items()]
    return lines, notes
