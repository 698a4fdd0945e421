"""Carries an earlier run's split over to data that has since grown or been corrected."""

from pathlib import Path

import pandas as pd

from skinlab.data.cohort import ID_COLUMNS, SPLITS, Cohort
from skinlab.data.groups import find_groups, furthest_split, without_leaks
from skinlab.data.tables import read_csv
from skinlab.errors import UserError

_COLUMNS = ["image_id", "label", "split", *ID_COLUMNS]


def _read(run: Path) -> pd.DataFrame:
    path = run if run.is_file() else run / "cohort.csv"
    if not path.is_file():
        raise UserError(
            f"split.from={run} holds no cohort.csv. Point it at one run's folder; `skinlab runs` lists them."
        )
    try:
        earlier = read_csv(path, _COLUMNS).reindex(columns=_COLUMNS, fill_value="")
    except ValueError:  # what pandas raises for anything that is not a table
        earlier = pd.DataFrame(columns=_COLUMNS)
    if earlier.empty or not earlier["split"].isin(SPLITS).all() or not earlier["image_id"].is_unique:
        raise UserError(f"{path} is not a cohort.csv as skinlab writes it. Point split.from at a run's own folder.")
    return earlier


def following(cohort: Cohort, run: Path) -> Cohort:
    """Sets `split` for the groups that the run had, and leaves it empty for new ones."""
    earlier, table = _read(run), cohort.table
    by_id = earlier.set_index("image_id")
    by_content = earlier[earlier["content"] != ""].drop_duplicates("content").set_index("content")
    # A renamed file is known by its bytes, even if another file has taken its name.
    unchanged = table["image_id"].map(by_id["content"]) == table["content"]
    former_id = table["content"].map(by_content["image_id"]).mask(unchanged).fillna(table["image_id"])
    split = former_id.map(by_id["split"]).fillna("").astype(str)

    # Images that have left the data still tell where their patient belongs.
    everything = pd.concat(
        [table.assign(split=split), earlier[~earlier["image_id"].isin(former_id)]], ignore_index=True
    )
    groups = find_groups(everything, everything["group"])[0]
    furthest = furthest_split(groups, everything["split"]).iloc[: len(table)].set_axis(table.index)
    if (furthest == "").all():
        raise UserError(f"split.from={run} shares no image or patient with {cohort.name}. Name a run on this data.")

    known = split != ""
    relabelled = known & (former_id.map(by_id["label"]) != table["label"])
    return without_leaks(cohort, split, furthest).noting(
        f"{(known & (split == furthest)).sum():,} image(s) keep their earlier split, and {relabelled.sum():,} have "
        f"a new label. Of the new images, {(~known & (furthest != '')).sum():,} follow their group, and "
        f"{(furthest == '').sum():,} form new groups."
    )
