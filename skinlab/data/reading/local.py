"""A folder of images and its tables."""

from dataclasses import replace

import pandas as pd

from skinlab.data.cohort import Cohort
from skinlab.data.groups import crossing, find_groups
from skinlab.data.images import inspect_images
from skinlab.data.reading.finding import ImageFinder
from skinlab.data.reading.listing import Listing, examples
from skinlab.errors import Problems, UserError, some
from skinlab.preprocessing.decode import DICOM_ADVICE


class LocalData(Listing):
    def read(self, needs_metadata: bool = False) -> Cohort:
        problems = Problems()
        cohort, finder = self.listed(problems)
        if needs_metadata and not cohort.has_metadata:
            problems.add(
                f"The fusion head needs metadata, but {cohort.name} has no age, sex or site. Use "
                "fusion=image_only, or name the columns, as in data.columns.age=NAME."
            )
        cohort = self._find_images(cohort, finder, problems)
        cohort = self._check_images(self._limited(cohort), problems)
        if len(cohort.table):
            group, grouped_by = find_groups(cohort.table)
            cohort = replace(cohort.with_columns(group=group), grouped_by=grouped_by)
            if cohort.given_split_binds:
                with problems.collecting():
                    _check_given_split(cohort.table)
        problems.raise_if_any()
        if len(cohort.classes) < 2:
            reasons = some(cohort.dropped["reason"].unique(), 3, "; ")
            raise UserError(f"Fewer than two classes are left after dropping rows ({reasons}). Check data.root.")
        return _finish(cohort)

    def _find_images(self, cohort: Cohort, finder: ImageFinder, problems: Problems) -> Cohort:
        table = cohort.table
        found = table["image"].astype(object).map(finder.find)
        matches = found.map(len)
        if (matches > 1).any():
            problems.add(
                f"{(matches > 1).sum():,} image name(s) fit several different files, such as "
                f"{some(found[matches > 1].iloc[0], 2, ' and ')}. Put the folder in the image column, or point "
                "data.root at one copy."
            )
        dicom = table[matches == 0][table["image"][matches == 0].map(finder.is_dicom).astype(bool)]
        if len(dicom) and (self.missing_images == "error" or len(dicom) == len(table)):
            problems.add(f"{len(dicom):,} image(s) are there only as DICOM: {examples(dicom)}. {DICOM_ADVICE}.")
        elif (matches == 0).any() and self.missing_images == "error":
            problems.add(
                f"{(matches == 0).sum():,} of {len(table):,} images were not found under {self.root}: "
                f"{examples(table[matches == 0])}. Point data.root at the folder that holds them, or pass "
                "data.missing_images=drop."
            )
        cohort = cohort.without(matches != 1, "image not found")
        return cohort.with_columns(path=found[matches == 1].map(lambda paths: paths[0]))

    def _check_images(self, cohort: Cohort, problems: Problems) -> Cohort:
        checked = inspect_images(cohort.table["path"])
        broken = checked["fault"] != ""
        if broken.any() and self.missing_images == "error":
            faults = some(cohort.table["path"][broken] + ": " + checked["fault"][broken], 5, "; ")
            problems.add(
                f"{broken.sum():,} image(s) cannot be read: {faults}. Replace them, or pass data.missing_images=drop."
            )
        cohort = cohort.with_columns(content=checked["content"])
        return cohort.without(broken, "unreadable image: " + checked["fault"][broken])


def _finish(cohort: Cohort) -> Cohort:
    table = cohort.table.drop(columns=["image", "where", "finest", "diagnosis", "left_out"]).reset_index(drop=True)
    table = table.rename(columns={f"extra {name}": name for name in cohort.extra})
    loose = (table[["patient", "lesion"]] == "").all(axis=1)
    if loose.any():
        lacking = "The data has" if loose.all() else f"{loose.sum():,} of {len(table):,} images have"
        cohort = cohort.noting(
            f"{lacking} no patient or lesion ids, so different photographs of one lesion can land in two splits."
        )
    return replace(cohort, table=table)


def _check_given_split(table: pd.DataFrame) -> None:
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
