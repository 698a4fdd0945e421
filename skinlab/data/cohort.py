"""The one table that everything after the readers works on."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Self

import pandas as pd

SPLITS = "train", "val", "test"
METADATA = "age", "sex", "site"
COLUMNS = "image_id", "path", "label", "group", "split", *METADATA
ID_COLUMNS = "patient", "lesion", "duplicate", "content"
SET_COLUMN = "data_set"
"""Names each image's set, where a cohort is pooled from several."""


@dataclass(frozen=True, eq=False)
class Cohort:
    """A row per image, sorted by id. Missing text is empty, and a missing age is NaN.

    Besides `COLUMNS`, the table has `patient`, `lesion`, `content` (a digest of the file) and
    `given_split` (the source's own), and may have `duplicate`, a key shared by known copies. Splitting adds `split`.
    """

    name: str
    table: pd.DataFrame
    dropped: pd.DataFrame = field(default_factory=lambda: pd.DataFrame(columns=["image_id", "reason"]))
    malignant: frozenset[str] = frozenset()
    grouped_by: str = "image"
    given_split_binds: bool = False
    """A user's own split column is honoured by the default split; a challenge's only by `split=official`."""
    notes: tuple[str, ...] = ()
    licence: str = ""
    """Of the images, with their credit, where the format tells it."""
    extra: tuple[str, ...] = ()
    """Further columns that the format or the user names: floats, or text. They are saved with a run."""
    inputs: tuple[str, ...] = ()
    """Those of `extra` that a fusion head gets."""

    @cached_property
    def classes(self) -> list[str]:
        return sorted(self.table["label"].unique())

    @property
    def has_metadata(self) -> bool:
        return bool(self.inputs or self.table["age"].notna().any() or self.table[["sex", "site"]].ne("").any(axis=None))

    @property
    def saved_columns(self) -> pd.DataFrame:
        """The content of `cohort.csv`."""
        ids = [name for name in ID_COLUMNS if name in self.table and (self.table[name] != "").any()]
        return self.table[[*COLUMNS, *ids, *self.extra]]

    def part(self, split: str) -> pd.DataFrame:
        return self.table[self.table["split"] == split]

    def counts(self) -> pd.DataFrame:
        """Images by class (rows) and split (columns)."""
        counts = pd.crosstab(self.table["label"], self.table["split"])
        return counts[[split for split in SPLITS if split in counts]]

    def without(self, rows: pd.Series, reason: str | pd.Series) -> Self:
        """The only way for rows to leave, so each of them gets a line in `dropped`."""
        if not rows.any():
            return self
        gone = self.table.loc[rows, ["image_id"]].assign(reason=reason)
        return replace(self, table=self.table[~rows], dropped=pd.concat([self.dropped, gone], ignore_index=True))

    def with_columns(self, **columns: object) -> Self:
        return replace(self, table=self.table.assign(**columns))

    def noting(self, *notes: str) -> Self:
        return replace(self, notes=(*self.notes, *notes))
