"""Lists of image pairs that must not be split, such as an audit's `duplicates.csv`."""

from pathlib import Path

import pandas as pd

from skinlab.data.cohort import Cohort
from skinlab.data.groups import linked, smallest
from skinlab.data.images import image_ids, image_keys
from skinlab.data.reading.layouts import Layout
from skinlab.data.tables import possible_headers, unguarded
from skinlab.errors import UserError, some

_PAIRS = Layout({"a": "image_a", "b": "image_b"})


def join_pairs(cohort: Cohort, path: Path) -> Cohort:
    """Makes one group of the two groups of each pair."""
    if not path.is_file():
        raise UserError(f"split.duplicates={path} is not a file. Point it at the duplicates.csv of `skinlab audit`.")
    header = next(filter(_PAIRS.matches, possible_headers(path)), None)
    if header is None:
        raise UserError(f"{path} needs the columns image_a and image_b, as in the duplicates.csv of `skinlab audit`.")
    pairs, table = _PAIRS.read(header), cohort.table
    if (halves := (pairs[["a", "b"]] == "").any(axis=1)).any():
        raise UserError(f"A pair lacks an image: {some(pairs['where'][halves], 3, '; ')}. Complete or delete the row.")
    named, own = image_keys(image_ids(unguarded(pd.concat([pairs["a"], pairs["b"]])))), image_keys(table["image_id"])
    unknown = named[~named.isin(own) & ~named.isin(image_keys(cohort.dropped["image_id"]))]
    if len(unknown) == len(named) > 0:
        raise UserError(f"{path} names no image of {cohort.name} ({some(unknown, 3)}). Audit this data to get its own.")

    # Each mention of an image is a row too, so two images stay joined through a third that was left out.
    sets = linked(
        [
            pd.Series([*own, *named]),
            pd.Series([*table["group"], *[""] * len(named)]),
            pd.Series([*[""] * len(table), *pairs.index, *pairs.index]),
        ]
    )
    groups = smallest(table["group"], sets.iloc[: len(table)])
    absent = f" It also names {unknown.nunique():,} image(s) that the data lacks." if len(unknown) else ""
    return cohort.with_columns(group=groups).noting(
        f"The {len(pairs):,} pair(s) in {path.name} turn {table['group'].nunique():,} groups into "
        f"{groups.nunique():,}, of at most {groups.value_counts().max():,} images.{absent}"
    )
