"""What the tables in a folder list, before any image is opened."""

from dataclasses import replace
from pathlib import Path
from typing import Literal

import pandas as pd

from skinlab.data.cohort import Cohort
from skinlab.data.images import image_ids
from skinlab.data.labels import SCHEMES, SchemeName, map_to_classes
from skinlab.data.reading.class_folders import read_class_folders
from skinlab.data.reading.discovery import Tables, by_sheet, list_files
from skinlab.data.reading.finding import ImageFinder
from skinlab.data.reading.formats import CLASS_FOLDERS, OWN_TABLE, Format
from skinlab.data.reading.inputs import further_columns
from skinlab.data.reading.joining import read_rows
from skinlab.data.reading.own_table import Columns
from skinlab.data.reading.schemes import check_class_count, relabel, with_malignant
from skinlab.data.reading.values import Synonyms, standardise
from skinlab.data.source import Source
from skinlab.data.vocabulary import each, first_filled, plain, text_where
from skinlab.errors import Problems, UserError, some


class Listing(Source):
    root: Path
    table: Path | None = None
    """The label table, where the folder has several or lacks it. `none` takes the labels from the folders."""
    sheet: str | None = None
    """Of a workbook that has several tables."""
    columns: Columns = Columns()
    synonyms: Synonyms = Synonyms()
    labels: Literal["source"] | SchemeName | dict[str, str] = "source"
    """A label scheme, or each label with its class."""
    related_diagnoses: bool = False
    """Whether a scheme counts keratoacanthoma as squamous cell carcinoma, and the like."""
    malignant: list[str] | None = None
    """Which labels are malignant, where they are not skinlab's own class names."""
    missing_labels: Literal["error", "drop"] = "error"
    image_types: list[str] | None = ["dermoscopic"]
    """Those to keep, of a public set that has several. None keeps all."""
    synthetic: bool = False
    """Whether to keep the images that the ISIC Archive marks as synthetic."""
    keep: list[str] = []
    """Further columns to carry along as text, to split or to score by."""
    inputs: list[str] = []
    """Further columns, of numbers or categories, that a fusion head gets."""

    def listed(self, problems: Problems) -> tuple[Cohort, ImageFinder]:
        """The cohort lacks paths and groups. It has each row's `image` as written, and `where` that stands."""
        root, table = self._locations()
        files = list_files(root)
        finder = ImageFinder(root, files)
        data_format, rows = self._read_text(root, files, table, problems)
        if data_format is OWN_TABLE and "patient" in rows:
            rows["image"] = finder.in_patient_folders(rows["image"], rows["patient"])
            rows["image_id"] = image_ids(rows["image"])
        cohort = self._cohort(root, data_format, rows, problems)
        return self._with_classes(self._check_rows(cohort, problems), data_format, problems), finder

    def _locations(self) -> tuple[Path, Path | None]:
        root = self.root.expanduser().resolve()
        if root.is_file() and not self.table:
            return root.parent, root
        if not root.is_dir():
            raise UserError(f"data.root={self.root} is not a folder. Point it at the images and their table.")
        if not self.table or str(self.table) == "none":
            return root, None
        for table in (root / self.table.expanduser(), self.table.expanduser().absolute()):
            if table.is_file():
                return root, table
        raise UserError(f"data.table={self.table} was found neither in {root} nor in the current folder.")

    def _read_text(
        self, root: Path, files: list[str], table: Path | None, problems: Problems
    ) -> tuple[Format, pd.DataFrame]:
        tables = Tables.among(root, files, self.columns)
        if table:
            candidates = Tables(table, by_sheet(table, self.sheet), [])
        elif self.sheet:
            candidates = replace(tables, headers=[found for found in tables.headers if found[0].sheet == self.sheet])
        else:
            candidates = tables
        if str(self.table) == "none" or not (table or tables.may_hold_labels(self.columns)):
            return CLASS_FOLDERS, read_class_folders(root, files, self.columns, problems)
        data_format, headers = candidates.with_labels(self.columns)
        if not table or data_format.side_tables:  # an unreadable table could be a whole split, or the lesion ids
            problems.messages += tables.unreadable
        return data_format, read_rows(data_format, headers, tables, self.columns, [*self.keep, *self.inputs], problems)

    def _cohort(self, root: Path, data_format: Format, rows: pd.DataFrame, problems: Problems) -> Cohort:
        further = {"source": rows["source"]} if "source" in rows else {}
        further |= further_columns(rows, self.keep, self.inputs, problems)
        table = standardise(rows, data_format, self.synonyms, problems).assign(left_out=self._left_out(rows))
        has_own_split = "split" in rows and bool((rows["split"] != "").any())
        licences = sorted(set(rows.get("licence", ())) - {""})
        cohort = Cohort(
            root.name if data_format in (OWN_TABLE, CLASS_FOLDERS) else data_format.name,
            table.assign(
                **({"duplicate": rows["duplicate"]} if "duplicate" in rows else {}),
                **{f"extra {name}": cells for name, cells in further.items()},
            ).sort_values("image_id", ignore_index=True, kind="stable"),
            given_split_binds=has_own_split and bool((table["given_split"] != "").any()),
            licence=data_format.licence or ", ".join(licences),
            extra=tuple(further),
            inputs=tuple(name for name in further if name in self.inputs),
        )
        if "image_type" not in rows and self.image_types not in (None, ["dermoscopic"]):
            problems.add(f"data.image_types has no effect, because {cohort.name} lists no image types. Remove it.")
        if data_format.scheme and self.image_types and "image_type" not in rows:
            cohort = cohort.noting("The export does not say which images are dermoscopic, so all are kept.")
        remarks = rows[rows["remark"] != ""].groupby("remark") if "remark" in rows else ()
        return cohort.noting(
            *(f"In {len(part):,} row(s) {text} (first: {part['where'].iloc[0]})." for text, part in remarks)
        )

    def _left_out(self, rows: pd.DataFrame) -> pd.Series:
        """For each row the reason, if the format or a filter has one."""
        reasons = [rows.get("left_out", pd.Series("", rows.index, dtype=str))]
        if "manipulation" in rows and not self.synthetic:
            reason = "synthetic image (data.synthetic=true keeps it)"
            reasons.append(text_where(each(rows["manipulation"], plain) == "synthetic", reason))
        if "image_type" in rows and self.image_types is not None:
            wanted = set(map(plain, self.image_types))
            reason = f"image type other than {' or '.join(self.image_types).replace(':', '')} (see data.image_types)"
            reasons.append(each(rows["image_type"], lambda kind: "" if plain(kind) in wanted else f"{reason}: {kind}"))
        return first_filled(*reasons)

    def _check_rows(self, cohort: Cohort, problems: Problems) -> Cohort:
        table = cohort.table
        nameless = table["image_id"] == ""
        if nameless.any():
            places = some(table["where"][nameless], 3, "; ")
            problems.add(f"{nameless.sum():,} row(s) name no image: {places}. Complete or delete them.")
        repeated = table["image_id"].str.casefold().duplicated() & ~nameless
        if repeated.any():
            problems.add(
                f"{repeated.sum():,} row(s) repeat an image id: {examples(table[repeated])}. Keep one row per "
                "image. To even out the classes, use sampling=balanced, which cannot leak."
            )
        unlabelled = (table["label"] == "") & ~nameless & (table["left_out"] == "")
        if unlabelled.any() and self.missing_labels == "error":
            problems.add(
                f"{unlabelled.sum():,} row(s) have no label: {examples(table[unlabelled])}. "
                "Fill them in, or pass data.missing_labels=drop."
            )
        reason = table["left_out"].mask(nameless | repeated | unlabelled, "no label")
        return cohort.without(reason != "", reason[reason != ""])

    def _with_classes(self, cohort: Cohort, data_format: Format, problems: Problems) -> Cohort:
        check_class_count(cohort)
        scheme = _source_scheme(cohort, data_format) if self.labels == "source" else self.labels
        malignant = None if self.malignant is None else list(map(self.synonyms.of("label"), self.malignant))
        if scheme == "benign_malignant" and malignant is not None:
            cohort = with_malignant(cohort, malignant, problems)
            is_listed = cohort.table["label"].isin(cohort.malignant)
            cohort, malignant = cohort.with_columns(finest=is_listed.map({True: "malignant", False: "benign"})), None
        if scheme is not None:
            cohort = relabel(cohort, scheme, self.related_diagnoses, problems)
        elif self.related_diagnoses:
            problems.add("data.related_diagnoses has no effect without a label scheme. Set data.labels, or remove it.")
        if len(cohort.classes) == 1:
            problems.add(f"Every image has the label {cohort.classes[0]!r}. Training needs at least two classes.")
        return with_malignant(cohort, malignant, problems)


def _source_scheme(cohort: Cohort, data_format: Format) -> SchemeName | None:
    """The format's own, unless the table's diagnoses are too coarse for it."""
    scheme = data_format.scheme
    if scheme and not any(map_to_classes(label, SCHEMES[scheme]) for label in cohort.classes):
        return "benign_malignant"
    return scheme


def examples(rows: pd.DataFrame) -> str:
    return some(rows["image_id"] + " (" + rows["where"] + ")", 3)
