"""Training, validation and test splits. Those whose test part is not drawn at random are in `fixed_test`."""

import inspect
from abc import abstractmethod
from dataclasses import replace
from pathlib import Path
from typing import Annotated, Literal, Self

import pandas as pd
from pydantic import Field, NonNegativeInt, model_validator

from skinlab.data.cohort import SET_COLUMN, Cohort
from skinlab.data.dealing import deal, leading_share
from skinlab.data.groups import crossing, furthest_split, same_image, without_leaks
from skinlab.data.splitting.earlier import following
from skinlab.data.splitting.pairs import join_pairs
from skinlab.errors import UserError
from skinlab.settings import Seed, Settings, Share

Folds = Annotated[int, Field(ge=2, le=100)]
_CONSEQUENCES = {
    "train": "the model cannot learn it",
    "val": "it has no say in choosing the epoch",
    "test": "the test scores do not cover it",
}


class Split(Settings):
    seed: Seed = 0
    train_share: Annotated[float, Field(gt=0, le=1)] = 1
    """Of the training split that is kept, for learning curves."""
    duplicates: Path | None = None
    """A table of pairs of images to keep together."""
    within: Literal["all", "train"] = "all"
    """`train` splits only the source's official training part."""

    @abstractmethod
    def assign(self, cohort: Cohort) -> Cohort:
        """Adds the `split` column."""

    def idle(self, cohort: Cohort) -> dict[str, str]:
        """The keys that had no effect on this split cohort, and why."""
        return {}

    def __call__(self, cohort: Cohort) -> Cohort:
        if self.within == "train":
            cohort = official_part(cohort, "train", "split.within=train")
        cohort = self.assign(cohort)
        train = cohort.part("train")
        if train["label"].nunique() < 2 or len(train) == len(cohort.table):
            raise self._too_few(cohort)
        if self.train_share < 1:
            kept = leading_share(train["group"], train["label"], self.train_share, self.seed)
            beyond = ~kept.reindex(cohort.table.index, fill_value=True)
            cohort = cohort.without(beyond, f"beyond split.train_share={self.train_share:g}")
        groups = cohort.table.groupby("label")["group"].nunique()
        return cohort.noting(
            *(
                f"Class {label} has {groups[label]:,} group(s) and none in {split}, so {_CONSEQUENCES[split]}."
                for split, counts in cohort.counts().items()
                for label in counts.index[counts == 0]
            )
        )

    def _too_few(self, cohort: Cohort) -> UserError:
        return UserError(
            f"{len(cohort.table):,} images in {cohort.table['group'].nunique():,} groups (by "
            f"{cohort.grouped_by}) are too few to train on two classes and hold any out. Add data, raise "
            "data.limit, or check the patient, lesion and split columns."
        )

    def _with_duplicates(self, cohort: Cohort) -> Cohort:
        if self.duplicates is None:
            return cohort
        basis = "" if cohort.grouped_by == "image" else f"{cohort.grouped_by} and "
        return replace(join_pairs(cohort, self.duplicates.expanduser()), grouped_by=f"{basis}listed duplicate")


class GroupedSplit(Split):
    """Stratified, by whole groups. A split column in the user's own table is honoured instead."""

    model_config = {"populate_by_name": True}
    val: Share = 0.15
    test: Share = 0.15
    earlier: Path | None = Field(None, alias="from")
    """A run or an audit whose assignments are kept."""

    @model_validator(mode="after")
    def _leaves_training_data(self) -> Self:
        if not 0 < self.val + self.test < 1:
            raise ValueError("val and test must add up to more than 0 and less than 1")
        return self

    def assign(self, cohort: Cohort) -> Cohort:
        cohort = self._with_duplicates(cohort)
        if cohort.given_split_binds:
            return self._as_given(cohort)
        fixed = _ungroupable_parts(cohort.table)
        if self.earlier:
            cohort = following(cohort, self.earlier.expanduser())
            fixed = cohort.table["split"]
        elif kept := (fixed != "").sum():
            cohort = cohort.noting(f"{kept:,} held-out image(s) without lesion ids stay in their official part.")
        table, shares = cohort.table, {"train": 1 - self.val - self.test, "test": self.test, "val": self.val}
        return cohort.with_columns(split=deal(table["group"], table["label"], shares, self.seed, fixed))

    def _as_given(self, cohort: Cohort) -> Cohort:
        if self.earlier:
            raise UserError(
                "split.from and the table's split column would both decide the split. Remove split.from, or pass "
                "data.columns.split=none."
            )
        cohort = with_validation(without_leaks(cohort, cohort.table["given_split"]), self.val, self.seed)
        return cohort.noting("The split follows the table's split column; data.columns.split=none ignores it.")

    def idle(self, cohort: Cohort) -> dict[str, str]:
        if not cohort.given_split_binds:
            return {}
        keys = ["test", "val", "seed"] if (cohort.table["given_split"] == "val").any() else ["test"]
        reason = "the table's own split column is followed. Add data.columns.split=none, or remove it"
        return {key: reason for key in keys if key != "seed" or self.train_share == 1}


# `from` cannot be the name of a parameter, so the signature that configs are checked against has to be open.
GroupedSplit.__signature__ = inspect.signature(lambda **settings: None)


class KFoldSplit(Split):
    """Each group is tested in one of the folds. In each fold, `val` of the other images validate."""

    fold: NonNegativeInt = 0
    folds: Folds = 5
    val: Share = 0.15

    @model_validator(mode="after")
    def _fold_exists(self) -> Self:
        check_fold(self.fold, self.folds)
        return self

    def assign(self, cohort: Cohort) -> Cohort:
        cohort = self._with_duplicates(cohort)
        if cohort.given_split_binds:
            cohort = replace(cohort, given_split_binds=False).noting(
                "The folds ignore the table's split column. To keep its test part, use split=official split.fold=N."
            )
        tested = in_fold(cohort.table, self.fold, self.folds, self.seed)
        cohort = cohort.with_columns(split=tested.map({True: "test", False: "train"}))
        return with_validation(cohort, self.val, f"{self.seed} fold {self.fold}")


class ByImageSplit(Split):
    """The papers' split: training and test only, with no regard to patients or lesions."""

    test: Annotated[float, Field(gt=0, lt=1)] = 0.2

    def assign(self, cohort: Cohort) -> Cohort:
        table = cohort.table
        copies = self._with_duplicates(cohort.with_columns(group=same_image(table)))
        split = deal(copies.table["group"], table["label"], {"train": 1 - self.test, "test": self.test}, self.seed)
        leaked = crossing(table["group"], split)[split == "test"]
        shared = " or ".join(kind for kind in ("patient", "lesion") if kind in cohort.grouped_by)
        warning = (
            f"This split is by image and leaks: {leaked.mean():.0%} of the test images share their {shared} with a "
            "training image, which flatters the scores."
            if shared
            else "This split is by image and may leak: the data does not say which images show the same lesion."
        )
        return replace(copies, table=table.assign(split=split), grouped_by="image").noting(warning)


def _ungroupable_parts(table: pd.DataFrame) -> pd.Series:
    """The official part of held-out rows that were published without the ids that the training part has.

    They show some lesions twice, and nothing tells which, so dividing such a part would leak.
    """
    part, has_id = table["given_split"], table[["patient", "lesion"]].ne("").any(axis=1)
    part_has_ids = has_id.groupby([table[name] for name in ("given_split", SET_COLUMN) if name in table]).transform(
        "any"
    )
    ungroupable = part.isin(["val", "test"]) & ~part_has_ids & has_id[part == "train"].any()
    return furthest_split(table["group"], part.where(ungroupable, ""))


def official_part(cohort: Cohort, part: str, setting: str) -> Cohort:
    """Data without official parts is kept whole."""
    others = ~cohort.table["given_split"].isin(["", part])
    if others.all():
        raise UserError(f"{setting} leaves nothing, because {cohort.name} has no official {part} part. Remove it.")
    return replace(cohort.without(others, f"outside the official {part} part ({setting})"), given_split_binds=False)


def check_fold(fold: int | None, folds: int) -> None:
    if fold is not None and fold >= folds:
        raise ValueError(f"fold={fold} does not exist. With folds={folds}, the folds are 0 to {folds - 1}")


def in_fold(rows: pd.DataFrame, fold: int, folds: int, seed: int) -> pd.Series:
    parts = deal(rows["group"], rows["label"], dict.fromkeys(map(str, range(folds)), 1), seed)
    if parts.nunique() < folds:
        raise UserError(
            f"split.folds={folds} leaves a fold empty, because the largest class has only "
            f"{rows.groupby('label')['group'].nunique().max():,} group(s). Lower it, or add data."
        )
    return parts == str(fold)


def with_validation(cohort: Cohort, share: float, seed: int | str) -> Cohort:
    """Where there is no validation part, `share` of the training images become one."""
    split, train = cohort.table["split"].copy(), cohort.part("train")
    if len(train) and not (split == "val").any():
        split[train.index] = deal(train["group"], train["label"], {"train": 1 - share, "val": share}, seed)
    return cohort.with_columns(split=split)
