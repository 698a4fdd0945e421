"""A folder of images and its tables."""

from dataclasses import replace
from pathlib import Path
from typing import Literal

import pandas as pd

from skinlab.data.cohort import Cohort
from skinlab.data.dealing import deal
from skinlab.data.discovery import OWN_TABLE, list_files, read_rows
from skinlab.data.groups import find_groups
from skinlab.data.images import ImageFinder, inspect_images
from skinlab.data.own_table import Columns
from skinlab.data.source import Source
from skinlab.data.splits import check_given_split
from skinlab.data.values import Synonyms, input_values, standardise
from skinlab.data.vocabulary import BENIGN, MALIGNANT, spelling
from skinlab.errors import Problems, UserError, some

MAX_CLASSES = 500


class LocalData(Source):
    root: Path
    table: Path | None = None
    """The label table, where the folder has several or none."""
    columns: Columns = Columns()
    synonyms: Synonyms = Synonyms()
    malignant: list[str] | None = None
    """Which labels are malignant, where they are not skinlab's own class names."""
    missing_labels: Literal["error", "drop"] = "error"
    keep: list[str] = []
    """Further columns to carry along as text, to split or to score by."""
    inputs: list[str] = []
    """Further columns, of numbers or categories, that a fusion head gets."""

    def read(self, needs_metadata: bool = False) -> Cohort:
        root, table = self._locations()
        files = list_files(root)
        problems = Problems()
        cohort = self._read_tables(root, files, table, problems)
        cohort = self._check_rows(cohort, problems)
        cohort = self._check_classes(cohort, problems)
        if needs_metadata and not cohort.has_metadata:
            problems.add(
                f"The fusion head needs metadata, but {cohort.name} has no age, sex or site. Use "
                "fusion=image_only, or name the columns, as in data.columns.age=NAME."
            )
        cohort = self._find_images(cohort, ImageFinder(root, files), problems)
        cohort = self._check_images(self._limit(cohort), problems)
        if len(cohort.table):
            group, grouped_by = find_groups(cohort.table)
            cohort = replace(cohort.with_columns(group=group), grouped_by=grouped_by)
            if cohort.given_split_binds:
                with problems.collecting():
                    check_given_split(cohort.table)
        problems.raise_if_any()
        if len(cohort.classes) < 2:
            reasons = some(cohort.dropped["reason"].unique(), 3, "; ")
            raise UserError(f"Fewer than two classes are left after dropping rows ({reasons}). Check data.root.")
        return _finish(cohort)

    def _locations(self) -> tuple[Path, Path | None]:
        root = self.root.expanduser().resolve()
        if root.is_file() and not self.table:
            return root.parent, root
        if not root.is_dir():
            raise UserError(f"data.root={self.root} is not a folder. Point it at the images and their table.")
        if not self.table:
            return root, None
        for table in (root / self.table.expanduser(), self.table.expanduser().absolute()):
            if table.is_file():
                return root, table
        raise UserError(f"data.table={self.table} was found neither in {root} nor in the current folder.")

    def _read_tables(self, root: Path, files: list[Path], table: Path | None, problems: Problems) -> Cohort:
        extra = tuple(dict.fromkeys([*self.keep, *self.inputs]))
        data_format, rows = read_rows(root, files, table, self.columns, extra, problems)
        if rows.empty:
            raise UserError(f"The label table in {root} has a header but no rows.")
        if absent := [name for name in extra if f"extra {name}" not in rows]:
            raise UserError(f"The table has no column {some(absent)}. Correct data.keep or data.inputs.")
        further = {name: rows[f"extra {name}"].fillna("") for name in extra}
        further |= {name: input_values(further[name]) for name in self.inputs}
        rows = standardise(rows, data_format, self.synonyms, problems).assign(**further)
        listed = Cohort(root.name, rows, extra=extra, inputs=tuple(dict.fromkeys(self.inputs)))
        rows = rows.sort_values("image_id", ignore_index=True, kind="stable")
        if data_format is OWN_TABLE:
            return replace(listed, table=rows, given_split_binds=bool((rows["given_split"] != "").any()))
        cohort = replace(listed, name=data_format.name, table=rows)
        if data_format.zero_age_is_missing and (zero := rows["age"] == 0).any():
            cohort = cohort.with_columns(age=rows["age"].mask(zero)).noting(
                f"The age 0 of {zero.sum():,} image(s) is read as missing, as the ISIC Archive lists it."
            )
        return cohort

    def _check_rows(self, cohort: Cohort, problems: Problems) -> Cohort:
        table = cohort.table
        nameless = table["image_id"] == ""
        if nameless.any():
            places = some(table["where"][nameless], 3, "; ")
            problems.add(f"{nameless.sum():,} row(s) name no image: {places}. Complete or delete them.")
        repeated = table["image_id"].str.casefold().duplicated() & ~nameless
        if repeated.any():
            problems.add(
                f"{repeated.sum():,} row(s) repeat an image id: {_examples(table[repeated])}. Keep one row per "
                "image. To even out the classes, use sampling=balanced, which cannot leak."
            )
        unlabelled = (table["label"] == "") & ~nameless
        if unlabelled.any() and self.missing_labels == "error":
            problems.add(
                f"{unlabelled.sum():,} row(s) have no label: {_examples(table[unlabelled])}. "
                "Fill them in, or pass data.missing_labels=drop."
            )
        return cohort.without(nameless | repeated | unlabelled, "no label")

    def _check_classes(self, cohort: Cohort, problems: Problems) -> Cohort:
        if len(cohort.classes) == 1:
            problems.add(f"Every image has the label {cohort.classes[0]!r}. Training needs at least two classes.")
        if len(cohort.classes) > MAX_CLASSES:
            raise UserError(
                f"The label column has {len(cohort.classes):,} different values ({some(cohort.classes)}), and "
                f"the limit is {MAX_CLASSES}. Name the right column with data.columns.label=NAME."
            )
        spellings = {label: spelling(label) for label in cohort.classes}
        if self.malignant is None:
            if unknown := [label for label, word in spellings.items() if word not in BENIGN | MALIGNANT]:
                return cohort.noting(
                    f"Benign against malignant is not scored, because skinlab cannot place {some(unknown)}. "
                    "List the malignant labels with 'data.malignant=[LABEL,...]'."
                )
            malignant = MALIGNANT
        else:
            malignant = frozenset(map(spelling, self.malignant))
            if absent := [label for label in self.malignant if spelling(label) not in spellings.values()]:
                problems.add(f"data.malignant lists {some(absent)}, but the labels are {some(spellings, 20)}.")
        return replace(cohort, malignant=frozenset(label for label in spellings if spellings[label] in malignant))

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
        if (matches == 0).any() and self.missing_images == "error":
            problems.add(
                f"{(matches == 0).sum():,} of {len(table):,} images were not found under {self.root}: "
                f"{_examples(table[matches == 0])}. Point data.root at the folder that holds them, or pass "
                "data.missing_images=drop."
            )
        cohort = cohort.without(matches != 1, "image not found")
        return cohort.with_columns(path=found[matches == 1].map(lambda paths: paths[0]))

    def _limit(self, cohort: Cohort) -> Cohort:
        table = cohort.table
        if self.limit is None or self.limit >= len(table):
            return cohort
        shares = {"kept": self.limit, "left": len(table) - self.limit}
        # No split's seed is negative, so the choice is independent of the split that follows.
        part = deal(find_groups(table)[0], table["label"] + "\n" + table["given_split"], shares, seed=-1)
        return cohort.without(part == "left", f"beyond data.limit={self.limit}")

    def _check_images(self, cohort: Cohort, problems: Problems) -> Cohort:
        checked = inspect_images(cohort.table["path"])
        broken = checked["fault"] != ""
        if broken.any() and self.missing_images == "error":
            examples = some(cohort.table["path"][broken] + ": " + checked["fault"][broken], 5, "; ")
            problems.add(
                f"{broken.sum():,} image(s) cannot be read: {examples}. Replace them, or pass data.missing_images=drop."
            )
        cohort = cohort.with_columns(content=checked["content"])
        return cohort.without(broken, "unreadable image: " + checked["fault"][broken])


def _examples(rows: pd.DataFrame) -> str:
    return some(rows["image_id"] + " (" + rows["where"] + ")", 3)


def _finish(cohort: Cohort) -> Cohort:
    table = cohort.table.drop(columns=["image", "where"]).reset_index(drop=True)
    if (table[["patient", "lesion"]] == "").all(axis=None):
        cohort = cohort.noting(
            "The data has no patient or lesion ids, so different photographs of one lesion can land in two splits."
        )
    return replace(cohort, table=table)
