"""Several data sets as one cohort, in which an image that two of them share appears once."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Annotated, Any

import pandas as pd
from pydantic import BeforeValidator, Field

from skinlab.building import build
from skinlab.data.cohort import METADATA, SET_COLUMN, Cohort
from skinlab.data.groups import find_groups, furthest_split, same_image
from skinlab.data.labels import map_to_classes
from skinlab.data.source import Source
from skinlab.errors import Problems, UserError, some


def _built(node: Any) -> Any:
    return build(node, "data.sets") if isinstance(node, dict) else node


class CombinedData(Source):
    sets: list[Annotated[Source, BeforeValidator(_built)]] = Field(min_length=2)
    """Of an image that several of them have, the first one's copy and label are used."""
    shared_ids: bool = True
    """Whether the same patient or lesion id in two sets means the same patient or lesion."""

    def read(self, needs_metadata: bool = False) -> Cohort:
        cohorts, problems = [], Problems()
        for source in self.sets:
            with problems.collecting():
                lenient = {"missing_images": "drop"} if self.missing_images == "drop" else {}
                cohorts.append(source.model_copy(update=lenient).read())
        problems.raise_if_any()
        cohort = pooled(_with_common_parts(with_common_classes(cohorts)), self.shared_ids)
        if needs_metadata and not cohort.has_metadata:
            raise UserError(f"The fusion head needs metadata, but {cohort.name} has none. Use fusion=image_only.")
        return self._limited(cohort)


def _with_common_parts(cohorts: Sequence[Cohort]) -> list[Cohort]:
    """Beside a set with an official split, a set without one counts as training data."""
    if all((cohort.table["given_split"] == "").all() for cohort in cohorts):
        return list(cohorts)
    return [cohort.with_columns(given_split=cohort.table["given_split"].replace("", "train")) for cohort in cohorts]


def with_common_classes(cohorts: Sequence[Cohort]) -> list[Cohort]:
    """A class that one set has only as part of a wider one becomes the wider one. The first set's spelling wins."""
    names = {label: label for cohort in cohorts for label in cohort.classes}
    for cohort in cohorts:
        offered = sorted({names[label] for label in cohort.classes})
        names = {label: map_to_classes(name, offered) or name for label, name in names.items()}
    return [_renamed(cohort, {label: names[label] for label in cohort.classes}) for cohort in cohorts]


def _renamed(cohort: Cohort, names: dict[str, str]) -> Cohort:
    changes = [f"{old} counts as {new}" for old, new in names.items() if old != new]
    if not changes:
        return cohort
    not_malignant = {new for old, new in names.items() if old not in cohort.malignant}
    cohort = replace(cohort, malignant=frozenset(names.values()) - not_malignant)
    return cohort.with_columns(label=cohort.table["label"].map(names)).noting(
        f"To match the other data, {some(changes, 12)}."
    )


def pooled(cohorts: Sequence[Cohort], shared_ids: bool) -> Cohort:
    """Groups run across the sets, also through the copies that are then left out."""
    titles = [cohort.name for cohort in cohorts]
    names = [f"{name} ({number + 1})" if titles.count(name) > 1 else name for number, name in enumerate(titles)]
    table = _stacked(cohorts, names, shared_ids)
    extra = tuple(dict.fromkeys([*(name for cohort in cohorts for name in cohort.extra), SET_COLUMN]))
    malignant = frozenset().union(*(cohort.malignant for cohort in cohorts))
    placed = {label for cohort in cohorts if cohort.malignant for label in cohort.classes}
    dropped = [
        cohort.dropped.assign(reason=f"in {name}, " + cohort.dropped["reason"])
        for name, cohort in zip(names, cohorts, strict=True)
    ]
    group, grouped_by = find_groups(table, table["group"])
    cohort = Cohort(
        " + ".join(names),
        table.assign(group=group),
        pd.concat(dropped, ignore_index=True),
        malignant if placed.issuperset(table["label"].unique()) else frozenset(),
        grouped_by,
        given_split_binds=any(cohort.given_split_binds for cohort in cohorts),
        notes=tuple(f"{name}: {note}" for name, cohort in zip(names, cohorts, strict=True) for note in cohort.notes),
        licence="; ".join(f"{name}: {each.licence}" for name, each in zip(names, cohorts, strict=True) if each.licence),
        extra=extra,
        inputs=tuple(dict.fromkeys(name for cohort in cohorts for name in cohort.inputs)),
    )
    cohort = _once_each(cohort, same_image(table))
    if shared_ids and (shared := _ids_in_several_sets(cohort.table)):
        cohort = cohort.noting(
            f"{shared:,} patient or lesion id(s) occur in several sets, and are taken to mean the same. If each set "
            "numbers its own, pass data.shared_ids=false, or split.shared_ids=false for an external test."
        )
    return replace(cohort, table=cohort.table.sort_values("image_id", ignore_index=True))


def _stacked(cohorts: Sequence[Cohort], names: Sequence[str], shared_ids: bool) -> pd.DataFrame:
    tables, taken = [], set[str]()
    for name, cohort in zip(names, cohorts, strict=True):
        table = cohort.table
        ids = table["image_id"].mask(table["image_id"].isin(taken), f"{name}/" + table["image_id"])
        taken.update(ids)
        own = ["group"] if shared_ids else ["group", "patient", "lesion"]
        prefixed = {column: table[column].mask(table[column] != "", f"{name}/" + table[column]) for column in own}
        tables.append(table.assign(image_id=ids, **prefixed, **{SET_COLUMN: table.get(SET_COLUMN, name)}))
    table = pd.concat(tables, ignore_index=True)
    return table.assign(**{name: table[name].fillna("").astype(str) for name in table if table[name].dtype != float})


def _once_each(cohort: Cohort, image: pd.Series) -> Cohort:
    """The copy that stays is held out if any copy was, and gets the metadata that only another copy has."""
    table = cohort.table
    first = table[["image_id", "label", SET_COLUMN]].groupby(image, sort=False).transform("first")
    copies = table[SET_COLUMN] != first[SET_COLUMN]
    if not copies.any():
        return cohort
    known = table[list(METADATA)].replace("", None)
    filled = known.fillna(known.groupby(image, sort=False).transform("first")).fillna({"sex": "", "site": ""})
    cohort = cohort.with_columns(given_split=furthest_split(image, table["given_split"]), **filled)
    disputed = first["image_id"][copies & (table["label"] != first["label"])]
    dispute = f" The sets disagree about the label of {len(disputed):,} ({some(disputed, 3)})." if len(disputed) else ""
    return cohort.without(copies, "also in " + first[SET_COLUMN] + ": " + first["image_id"]).noting(
        f"{copies.sum():,} image(s) are in several sets, and are kept once, as in "
        f"{some(first[SET_COLUMN][copies].unique())}.{dispute}"
    )


def _ids_in_several_sets(table: pd.DataFrame) -> int:
    ids = table["patient"].where(table["patient"] != "", table["lesion"])
    return int((table[SET_COLUMN][ids != ""].groupby(ids, sort=False).nunique() > 1).sum())
