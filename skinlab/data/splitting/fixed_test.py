"""Splits whose test part is not drawn at random: a challenge's, the latest images, a centre's, or another set."""

from abc import abstractmethod
from dataclasses import replace
from datetime import date
from typing import Literal, Self

import pandas as pd
from pydantic import Field, NonNegativeInt, model_validator

from skinlab.data.cohort import SET_COLUMN, Cohort
from skinlab.data.combined import pooled, with_common_classes
from skinlab.data.groups import without_leaks
from skinlab.data.source import Source
from skinlab.data.splitting.dates import read_dates
from skinlab.data.splitting.splits import Folds, Split, check_fold, in_fold, official_part, with_validation
from skinlab.data.vocabulary import MISSING, each, spelling
from skinlab.errors import UserError, some
from skinlab.settings import Share


class FixedTestSplit(Split):
    val: Share = 0.15
    """Of the images that are not tested."""
    fold: NonNegativeInt | None = None
    """Rotates the validation part through all images that are not tested."""
    folds: Folds = 5

    @model_validator(mode="after")
    def _fold_exists(self) -> Self:
        check_fold(self.fold, self.folds)
        return self

    @abstractmethod
    def hold_out(self, cohort: Cohort) -> Cohort:
        """Sets `split` for each image, with no regard to groups."""

    def assign(self, cohort: Cohort) -> Cohort:
        cohort = self._with_duplicates(self.hold_out(replace(cohort, given_split_binds=False)))
        split = cohort.table["split"]
        if self.fold is None:
            return with_validation(without_leaks(cohort, split), self.val, self.seed)
        cohort = without_leaks(cohort, split.replace("val", "train"))
        if (train := cohort.part("train")).empty:
            return cohort
        validates = in_fold(train, self.fold, self.folds, self.seed).reindex(cohort.table.index, fill_value=False)
        return cohort.with_columns(split=cohort.table["split"].mask(validates, "val"))

    def idle(self, cohort: Cohort) -> dict[str, str]:
        if self.fold is None:
            return {"folds": "split.fold is not set. Set it, or remove this"}
        return {"val": "split.fold makes one of split.folds parts the validation part. Remove one of the two"}

    def _too_few(self, cohort: Cohort) -> UserError:
        sizes = ", ".join(f"{count:,} in {split}" for split, count in cohort.table["split"].value_counts().items())
        return UserError(
            f"This split leaves too few images ({sizes}) to train on two classes and hold any out. "
            f"{len(cohort.dropped):,} were left out ({some(cohort.dropped['reason'].unique(), 3, '; ') or 'none'}). "
            "Hold out less, add data, or use split=grouped."
        )


class OfficialSplit(FixedTestSplit):
    """The source's own split. Where it has no validation part, one is carved from training."""

    def hold_out(self, cohort: Cohort) -> Cohort:
        given = cohort.table["given_split"]
        if (given == "").any():
            raise UserError(f"{cohort.name} has no official split for all of its images. Use split=grouped.")
        if not (given == "test").any():
            cohort = cohort.noting(
                f"No official test labels were found for {cohort.name}, so there are no test scores."
            )
        return cohort.with_columns(split=given)

    def idle(self, cohort: Cohort) -> dict[str, str]:
        if self.fold is not None or not (cohort.table["given_split"] == "val").any():
            return super().idle(cohort)
        keys = ["val", "seed"] if self.train_share == 1 else ["val"]
        return super().idle(cohort) | dict.fromkeys(keys, f"{cohort.name} has its own validation part. Remove it")


class _ByColumn(FixedTestSplit):
    column: str

    def _cells(self, cohort: Cohort) -> pd.Series:
        if self.column not in cohort.table:
            raise UserError(f"split.column={self.column} was not read. Add it to data.keep, or correct the name.")
        return cohort.table[self.column].astype(str).fillna("")

    def _testing(self, cohort: Cohort, tested: pd.Series, unplaced: pd.Series, what: str) -> Cohort:
        cohort = cohort.with_columns(split=tested.map({True: "test", False: "train"}))
        left_out = f" {unplaced.sum():,} image(s) have no {self.column}, and are left out." if unplaced.any() else ""
        return cohort.without(unplaced, f"no {self.column}").noting(f"The test split is {what}.{left_out}")


class ByDateSplit(_ByColumn):
    """Tests on the latest images."""

    test: float = Field(0.15, gt=0, lt=1)
    test_from: date | None = None
    """The first day that is tested. By default, the day that gives the share `test`."""
    date_format: str | None = None

    def hold_out(self, cohort: Cohort) -> Cohort:
        days = read_dates(self._cells(cohort), self.date_format)
        if days.nunique() < 2:
            raise UserError(f"Column {self.column!r} has fewer than two dates. Name another with split.column=NAME.")
        first = pd.Timestamp(self.test_from or days.quantile(1 - self.test, interpolation="higher"))
        if not days.min() < first <= days.max():
            raise UserError(
                f"Testing from {first.date()} leaves one side empty, because {self.column!r} runs from "
                f"{days.min().date()} to {days.max().date()}. Choose a day in between with split.test_from=DAY."
            )
        return self._testing(cohort, days >= first, days.isna(), f"the images from {first.date()} on")

    def idle(self, cohort: Cohort) -> dict[str, str]:
        return super().idle(cohort) | ({"test": "split.test_from is set. Remove one"} if self.test_from else {})


class ByCentreSplit(_ByColumn):
    """Tests on the images with certain values in a column, such as a hospital or a camera."""

    held_out: list[str] | str

    def hold_out(self, cohort: Cohort) -> Cohort:
        cells = self._cells(cohort)
        words = each(cells, spelling)
        wanted = [self.held_out] if isinstance(self.held_out, str) else self.held_out
        unplaced = words.isin(MISSING - set(map(spelling, wanted)))
        if not wanted or not set(map(spelling, wanted)) <= set(words):
            raise UserError(
                f"split.held_out={some(wanted)} must be among the values of {self.column!r}: "
                f"{some(sorted(cells[~unplaced].unique()), 20)}."
            )
        tested = words.isin(map(spelling, wanted))
        return self._testing(cohort, tested, unplaced, f"the images whose {self.column} is {some(wanted, 20, ' or ')}")


class ExternalSplit(FixedTestSplit):
    """Trains and validates on the data, and tests on another set."""

    test_set: Source
    test_part: Literal["all", "test"] = "all"
    """`test` takes only the other set's official test part."""
    shared_ids: bool = True
    """Whether the same patient or lesion id in the two sets means the same patient or lesion."""

    def hold_out(self, cohort: Cohort) -> Cohort:
        external = self.test_set.read()
        if self.test_part == "test":
            external = official_part(external, "test", "split.test_part=test")
        own, external = with_common_classes([cohort, external])
        labels = external.table["label"]
        foreign = ~labels.isin(own.classes)
        if foreign.all():
            raise UserError(
                f"{external.name} ({some(external.classes)}) has none of the classes of {own.name} "
                f"({some(own.classes)}). Give the labels the same names with synonyms in its data config."
            )
        if foreign.any():
            external = external.without(foreign, "the training data lacks the class: " + labels[foreign]).noting(
                f"{foreign.sum():,} image(s) are not tested, because the training data lacks their class "
                f"({some(labels[foreign].unique())})."
            )
        sides = [external.with_columns(split="test"), own.with_columns(split="train")]
        both = pooled(sides, self.shared_ids)
        name = f"{own.name}, tested on {external.name}"
        both = replace(both, name=name, inputs=own.inputs, malignant=own.malignant, given_split_binds=False)
        if both.table[SET_COLUMN].nunique() < 2:
            raise UserError(f"Every image of {own.name} is also in {external.name}. Choose another split.test_set.")
        return both
