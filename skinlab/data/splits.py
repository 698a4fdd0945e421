"""Training, validation and test splits."""

from abc import abstractmethod
from dataclasses import replace
from typing import Annotated, Self

import pandas as pd
from pydantic import Field, model_validator

from skinlab.data.cohort import Cohort
from skinlab.data.dealing import deal
from skinlab.data.groups import crossing
from skinlab.errors import UserError, some
from skinlab.settings import Seed, Settings, Share

_CONSEQUENCES = {
    "train": "the model cannot learn it",
    "val": "it has no say in choosing the epoch",
    "test": "the test scores do not cover it",
}


class Split(Settings):
    seed: Seed = 0

    @abstractmethod
    def assign(self, cohort: Cohort) -> Cohort:
        """Adds the `split` column."""

    def __call__(self, cohort: Cohort) -> Cohort:
        cohort = self.assign(cohort)
        if cohort.part("train")["label"].nunique() < 2 or len(cohort.part("train")) == len(cohort.table):
            raise UserError(
                f"{len(cohort.table):,} images in {cohort.table['group'].nunique():,} groups (by "
                f"{cohort.grouped_by}) are too few to train on two classes and hold any out. Add data, raise "
                "data.limit, or check the patient, lesion and split columns."
            )
        groups = cohort.table.groupby("label")["group"].nunique()
        return cohort.noting(
            *(
                f"Class {label} has {groups[label]:,} group(s) and none in {split}, so {_CONSEQUENCES[split]}."
                for split, counts in cohort.counts().items()
                for label in counts.index[counts == 0]
            )
        )


class GroupedSplit(Split):
    """Stratified, by whole groups. A split column in the user's own table is honoured instead."""

    val: Share = 0.15
    test: Share = 0.15

    @model_validator(mode="after")
    def _leaves_training_data(self) -> Self:
        if not 0 < self.val + self.test < 1:
            raise ValueError("val and test must add up to more than 0 and less than 1")
        return self

    def assign(self, cohort: Cohort) -> Cohort:
        if cohort.given_split_binds:
            given = OfficialSplit(seed=self.seed, val=self.val).assign(cohort)
            return given.noting("The split follows the table's split column; data.columns.split=none ignores it.")
        shares = {"train": 1 - self.val - self.test, "test": self.test, "val": self.val}
        return cohort.with_columns(split=deal(cohort.table["group"], cohort.table["label"], shares, self.seed))


class OfficialSplit(Split):
    """The source's own split. Where it has no validation part, `val` of the training groups become one."""

    val: Share = 0.15

    def assign(self, cohort: Cohort) -> Cohort:
        if (cohort.table["given_split"] == "").any():
            raise UserError(f"{cohort.name} has no official split for all of its images. Use split=grouped.")
        # Challenges have published the same file in two splits. The copy that would be trained on gives way.
        order = cohort.table["given_split"].map({"train": 0, "val": 1, "test": 2})
        leaking = order < order.groupby(cohort.table["group"]).transform("max")
        if leaking.any():
            cohort = cohort.without(leaking, "its group is also in a held-out official split").noting(
                f"Left out, because the official split also holds their group out: {leaking.sum():,} image(s)."
            )
        split = cohort.table["given_split"].copy()
        train = cohort.table[split == "train"]
        if len(train) and not (split == "val").any():
            shares = {"train": 1 - self.val, "val": self.val}
            split[train.index] = deal(train["group"], train["label"], shares, self.seed)
        return cohort.with_columns(split=split)


class ByImageSplit(Split):
    """The papers' split: training and test only, with no regard to patients or lesions."""

    test: Annotated[float, Field(gt=0, lt=1)] = 0.2

    def assign(self, cohort: Cohort) -> Cohort:
        table = cohort.table
        split = deal(table["image_id"], table["label"], {"train": 1 - self.test, "test": self.test}, self.seed)
        leaked = crossing(table["group"], split)[split == "test"]
        warning = (
            "This split is by image and may leak: the data does not say which images show the same lesion."
            if cohort.grouped_by == "image"
            else f"This split is by image and leaks: {leaked.mean():.0%} of the test images share their "
            f"{cohort.grouped_by.replace(' and ', ' or ')} with a training image, which flatters the scores."
        )
        return replace(cohort.with_columns(split=split), grouped_by="image").noting(warning)


def check_given_split(table: pd.DataFrame) -> None:
    """A user's split column must be complete, and must not leak."""
    ignore = "or pass data.columns.split=none to let skinlab split the data."
    given = table[table["given_split"] != ""]
    messages = []
    if len(given) < len(table):
        empty = table["where"][table["given_split"] == ""]
        messages.append(
            f"The split column is empty in {len(empty):,} row(s): {some(empty, 3, '; ')}. Fill it in, {ignore}"
        )
    leaks = given["group"][crossing(given["group"], given["given_split"])].unique()
    if len(leaks):
        messages.append(
            f"The split column leaks: {len(leaks):,} group(s) of images with the same patient, lesion or file "
            f"lie in more than one split ({some(leaks)}). Move each to one split, {ignore}"
        )
    if messages:
        raise UserError(" ".join(messages))
