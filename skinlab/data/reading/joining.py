"""From label tables and their side tables to one row of text per image."""

import re
from collections.abc import Sequence

import pandas as pd

from skinlab.data.images import image_ids, image_keys
from skinlab.data.reading.discovery import Tables, split_in_name
from skinlab.data.reading.formats import OWN_TABLE, Format
from skinlab.data.reading.layouts import Layout
from skinlab.data.reading.own_table import LIKELY_IDS, Columns
from skinlab.data.tables import Header
from skinlab.data.vocabulary import first_filled, squeezed
from skinlab.errors import Problems, UserError, some


def read_rows(
    data_format: Format,
    headers: Sequence[Header],
    tables: Tables,
    columns: Columns,
    extra: Sequence[str],
    problems: Problems,
) -> pd.DataFrame:
    """`image`, `image_id`, `label`, `where`, and what else the tables hold.

    `split` is the user's own, which binds, and `official_split` a publisher's.
    """
    parts = []
    for header in headers:
        named_split = split_in_name(header) or ("train" if len(headers) > 1 else "")
        if data_format is OWN_TABLE:
            part = columns.read(header, extra, problems)
            parts.append(part.assign(split=named_split) if len(headers) > 1 and "split" not in part else part)
        else:
            layout = data_format.layout.also(patient="patient_id", split="split")  # people add these two
            if columns.patient == "auto":
                _refuse_unread_patients(header, layout, problems)
            part = layout.read(header, extra)
            parts.append(part.assign(official_split=named_split) if data_format.one_table_per_split else part)
        if part.empty:
            raise UserError(f"{header.place} has a header but no rows.")
    rows = pd.concat(parts, ignore_index=True).fillna("")
    for layout in data_format.side_tables:
        if sides := [header for header in tables.fitting(layout) if header not in headers]:
            side = pd.concat([layout.read(header, extra) for header in sides], ignore_index=True).fillna("")
            rows = _join(rows, side, problems)
    _check_needs(data_format, rows, columns, tables, problems)
    rows = data_format.refine(rows.assign(image_id=image_ids(rows["image"])))
    declined = columns.declined()
    if "split" in declined:
        declined.append("official_split")
    return rows.drop(columns=[role for role in declined if role in rows and role not in ("image", "label")])


def _refuse_unread_patients(header: Header, layout: Layout, problems: Problems) -> None:
    """A hospital's table may copy a public layout, and add its patients under a name of its own."""
    likely = [name for name in header.names if re.fullmatch(LIKELY_IDS["patient"], squeezed(name))]
    if likely and {*layout.columns.values(), *layout.optional.values()}.isdisjoint(likely):
        problems.add(
            f"Column {likely[0]!r} of {header.place} looks like a patient id. Ignoring it could put one patient in "
            "both training and test. Rename it to patient_id, or pass data.columns.patient=none."
        )


def _join(rows: pd.DataFrame, side: pd.DataFrame, problems: Problems) -> pd.DataFrame:
    """A side table fills in what is still empty."""
    by = "image" if "image" in rows else "lesion"
    if by not in side:
        return rows
    side = side.assign(key=image_keys(image_ids(side["image"])))
    side = side.drop_duplicates([name for name in side if name not in ("where", "image")])
    repeated = side["key"].duplicated() & (side["key"] != "")
    if repeated.any():
        problems.add(f"Rows disagree about the same image: {some(side['where'][repeated], 3, '; ')}. Keep one.")
    side = side[~repeated & (side["key"] != "")]
    side = side.assign(key=side["lesion"].str.casefold()) if by == "lesion" else side
    keys = rows["lesion"].str.casefold() if by == "lesion" else image_keys(image_ids(rows["image"]))
    rows = rows.assign(key=keys).merge(
        side.drop(columns=by).add_prefix("side "), "left", left_on="key", right_on="side key"
    )
    rows = rows.fillna("")
    for name in side.columns.difference([by, "key", "where"]):
        known = rows.get(name, pd.Series("", rows.index, dtype=str))
        rows[f"where_{name}"] = rows.get(f"where_{name}", rows["where"]).where(known != "", rows["side where"])
        rows[name] = first_filled(known, rows[f"side {name}"])
    return rows.drop(columns=["key", *(name for name in rows if name.startswith("side "))])


def _check_needs(data_format: Format, rows: pd.DataFrame, columns: Columns, tables: Tables, problems: Problems) -> None:
    if not data_format.needs:
        return
    role, file = data_format.needs
    if role == "image" and role not in rows:
        message = f"{data_format.name}'s labels are per lesion. Put {file}, which names the images, in {tables.root}."
        raise UserError("\n".join([message, *tables.unreadable]))
    trained = rows[~rows["official_split"].isin(["val", "test"])] if "official_split" in rows else rows
    if len(trained) and role not in columns.declined() and (role not in rows or (trained[role] == "").all()):
        problems.add(
            f"{data_format.name}'s {role} ids were not found, and without them one {role} lands in both training "
            f"and test. Put {file} in {tables.root}, or pass data.columns.{role}=none to do without."
        )
