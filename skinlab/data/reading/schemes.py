"""Gives a cohort the classes of a label scheme, and says which of them are malignant."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import pandas as pd

from skinlab.data.cohort import Cohort
from skinlab.data.labels import RELATED, SCHEMES, SchemeName, class_of, is_malignant, map_to_classes
from skinlab.data.vocabulary import each, first_filled
from skinlab.errors import Problems, UserError, some

MAX_CLASSES = 500


def relabel(cohort: Cohort, scheme: SchemeName | Mapping[str, str], related: bool, problems: Problems) -> Cohort:
    """A row takes the narrowest class that surely holds it, and is left out where there is none."""
    table = cohort.table
    finest = each(table["finest"], lambda name: RELATED.get(name, name)) if related else table["finest"]

    def classes_of(labels: pd.Series, classes: Sequence[str]) -> pd.Series:
        return each(labels, lambda label: map_to_classes(label, classes) or "")

    if isinstance(scheme, str):
        labels = classes_of(finest, SCHEMES[scheme])
    else:
        keys = first_filled(classes_of(finest, list(scheme)), classes_of(table["label"], list(scheme)))
        labels = each(keys, lambda key: scheme.get(key, ""))
        if typos := [key for key in scheme if key not in set(keys) and is_malignant(key) is None]:
            problems.add(f"data.labels maps {some(typos)}, but the labels are {some(cohort.classes, 20)}.")
    if len(table) and (labels == "").all():
        raise UserError(
            f"None of the labels ({some(cohort.classes, 10)}) falls into a class of data.labels={scheme}. Choose "
            "another scheme, or say what they mean, as in +data.synonyms.label.WORD=melanoma."
        )
    outside = first_filled(table["diagnosis"], table["label"])[labels == ""]
    cohort = cohort.with_columns(label=labels).without(labels == "", "outside the label scheme: " + outside)
    if outside.empty:
        return cohort
    counts = outside.value_counts()
    return cohort.noting(f"Outside the label scheme: {some((f'{name} ({n:,})' for name, n in counts.items()), 8)}.")


def with_malignant(cohort: Cohort, listed: Sequence[str] | None, problems: Problems) -> Cohort:
    if listed is None:
        if unknown := [label for label in cohort.classes if is_malignant(label) is None]:
            return cohort.noting(
                f"Benign against malignant is not scored, because skinlab cannot place {some(unknown)}. "
                "List the malignant labels with 'data.malignant=[LABEL,...]'."
            )
        return replace(cohort, malignant=frozenset(filter(is_malignant, cohort.classes)))
    if absent := [label for label in listed if class_of(label) not in map(class_of, cohort.classes)]:
        problems.add(f"data.malignant lists {some(absent)}, but the labels are {some(cohort.classes, 20)}.")
    wanted = set(map(class_of, listed))
    malignant = frozenset(label for label in cohort.classes if class_of(label) in wanted)
    # The list may be older than the table, which has since gained a label.
    if doubtful := [label for label in cohort.classes if label not in malignant and is_malignant(label) is not False]:
        cohort = cohort.noting(
            f"These count as benign, because data.malignant does not list them: {some(doubtful, 20)}."
        )
    return replace(cohort, malignant=malignant)


def check_class_count(cohort: Cohort) -> None:
    if len(cohort.classes) > MAX_CLASSES:
        raise UserError(
            f"The label column has {len(cohort.classes):,} different values ({some(cohort.classes)}), and "
            f"the limit is {MAX_CLASSES}. Name the right column with data.columns.label=NAME."
        )
