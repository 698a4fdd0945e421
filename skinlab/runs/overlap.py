"""Which images of another cohort a run has already learned from."""

import pandas as pd

from skinlab.data import Cohort
from skinlab.data.cohort import ID_COLUMNS
from skinlab.data.groups import lesion_keys
from skinlab.data.tables import write_csv
from skinlab.data.vocabulary import isic_id
from skinlab.runs.folder import Run

_INHERITED = "inherited.csv"
_COLUMNS = ["data_name", "image_id", "split", *ID_COLUMNS]


def seen_images(run: Run) -> pd.DataFrame:
    """Its training and validation rows, and those of the runs that it started from."""
    own = pd.concat([member.cohort.table for member in run.members or [run]])  # members may have different folds
    own = own.assign(data_name=run.cohort.name).reindex(columns=_COLUMNS, fill_value="").drop_duplicates()
    inherited = [run.table(_INHERITED, _COLUMNS, _COLUMNS)] if run.config.get("init_from") else []
    return pd.concat([own[own["split"] != "test"], *inherited], ignore_index=True)


def inherit(run: Run, earlier: Run) -> None:
    write_csv(seen_images(earlier), run.folder / _INHERITED)


def roles_in(run: Run, cohort: Cohort) -> pd.Series:
    """For each row `train` or `val` if the run used its image, or another of its group, in that way. Else empty."""
    seen, table = seen_images(run), cohort.table
    roles = pd.Series("", table.index)
    for data_name, rows in seen.groupby("data_name"):
        ours, theirs = _keys(table), _keys(rows)
        shares_images = any(_matching(ours[key], theirs[key]).any() for key in ("content", "isic"))
        # Two clinics can both have a patient 7, so such ids count within one collection only.
        keys = list(ours) if shares_images or data_name == cohort.name else []
        for split in ("val", "train"):
            for key in keys:
                hits = _matching(ours[key], theirs[key][rows["split"] == split])
                roles[table["group"].isin(table["group"][hits]) & (roles != "train")] = split
    return roles


def _keys(table: pd.DataFrame) -> dict[str, pd.Series]:
    return {
        "content": table["content"],
        "isic": table["image_id"].map(isic_id),  # the public sets share images, in other sizes
        "duplicate": table.get("duplicate", pd.Series("", table.index)),
        "patient": table["patient"],
        "lesion": lesion_keys(table),
    }


def _matching(keys: pd.Series, known: pd.Series) -> pd.Series:
    return keys.isin(known) & (keys != "")
