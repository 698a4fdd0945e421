"""An audit's page, and the same facts in the terminal."""

import numpy as np
import pandas as pd

from skinlab.data.cohort import SPLITS
from skinlab.data.combined import SET_COLUMN
from skinlab.reports.audit_facts import Audit
from skinlab.reports.pages import write_page
from skinlab.reports.tables import SPLIT_NAMES, Table, cohort_table, rate
from skinlab.terminal import say, show_table

_MOST_VALUES = 15
_MOST_PAIRS, _MOST_KNOWN_PAIRS, _MOST_PAIRS_PRINTED = 200, 12, 10
_STYLES = {"problem": "bold red", "warning": "yellow", "note": None}
_LINKS = {
    "patient": "the patient",
    "lesion": "the lesion id",
    "file": "the file, or a known copy",
    "pixels": "a duplicate in the pixels",
    "any": "any, also in a chain",
}
_BY_IMAGE = "test, if split by image"


def write_audit_page(audit: Audit) -> None:
    pairs, agreeing = audit.pairs, audit.pairs.drop(audit.conflicts.index)
    write_page(
        audit.folder / "audit.html",
        "audit.html",
        title=f"Audit of {audit.cohort.name}",
        summary=_summary(audit),
        cohort=audit.cohort,
        findings=audit.findings(),
        leakage=_leakage_tables(audit),
        kinds=_kinds_table(pairs),
        galleries=[
            ("The labels disagree", len(audit.conflicts), audit.conflicts.head(_MOST_PAIRS)),
            ("No shared lesion id", len(new := agreeing[~agreeing["same_lesion"]]), new.head(_MOST_PAIRS)),
            ("The same lesion id", len(known := agreeing[agreeing["same_lesion"]]), known.head(_MOST_KNOWN_PAIRS)),
        ],
        conflicts=_pairs_table(audit.conflicts) if len(audit.conflicts) > _MOST_PAIRS else None,
        shortcuts=_shortcuts_table(audit),
        composition=_composition(audit),
        split_names=SPLIT_NAMES,
    )


def show_audit(audit: Audit) -> None:
    say(f"{_summary(audit)}\n", "bold")
    for level, text in audit.findings():
        say(f"{level.capitalize()}: {text}", _STYLES[level])
    new = audit.pairs[~audit.pairs["same_lesion"]].head(_MOST_PAIRS_PRINTED)
    tables = {
        "Held-out images that leak": _leakage_tables(audit)[0],
        "Pairs of duplicates": _kinds_table(audit.pairs),
        "The likeliest duplicates without a shared lesion id": _pairs_table(new),
        "Shortcuts: AUROC without the lesion": _shortcuts_table(audit),
    }
    for title, table in (tables | _composition(audit)).items():
        if table.rows:
            say(f"\n{title}", "bold")
            show_table(table.header, table.rows)
    say(f"Report: {(audit.folder / 'audit.html').absolute()}", "bold")


def _summary(audit: Audit) -> str:
    table = audit.cohort.table
    return f"{audit.cohort.name}: {len(table):,} images in {table['group'].nunique():,} groups."


def _share(flags: pd.Series) -> str:
    return f"{flags.sum():,} ({flags.mean():.1%})" if len(flags) else "-"


def _leakage_tables(audit: Audit) -> tuple[Table, Table]:
    """By what is shared, and by class."""
    parts, labels = {**audit.leaks, _BY_IMAGE: audit.leaks_by_image}, audit.cohort.table["label"]
    by_link = [[_LINKS[link], *(_share(leaks[link]) for leaks in parts.values())] for link in audit.leaks_by_image]
    by_label = [dict(list(leaks["any"].groupby(labels))) for leaks in parts.values()]
    by_class = [[label, *(_share(part.get(label, pd.Series())) for part in by_label)] for label in audit.cohort.classes]
    return Table(["shared with training", *parts], by_link), Table(["class", *parts], by_class)


def _kinds_table(pairs: pd.DataFrame) -> Table:
    counts = pd.DataFrame(
        {
            "pairs": 1,
            "no shared lesion id": ~pairs["same_lesion"],
            "in different splits": pairs["split_a"] != pairs["split_b"],
            "labels disagree": pairs["label_a"] != pairs["label_b"],
        }
    )
    return _counts_table("kind", counts.groupby(pairs["kind"], sort=False).sum())


def _pairs_table(pairs: pd.DataFrame) -> Table:
    columns = ["image_a", "image_b", "label_a", "label_b", "kind", "similarity"]
    return Table(columns, pairs.assign(similarity=pairs["similarity"].map(rate))[columns].to_numpy().tolist())


def _shortcuts_table(audit: Audit) -> Table:
    scores = audit.shortcuts.pivot(index="label", columns="clue", values="auroc")
    rows = [] if scores.empty else [*scores.iterrows(), ("macro average", scores.mean())]
    return Table(["class", *scores.columns], [[label, *map(rate, row)] for label, row in rows])


def _counts_table(name: str, counts: pd.DataFrame) -> Table:
    return Table([name, *counts], [[str(value), *(f"{count:,}" for count in row)] for value, row in counts.iterrows()])


def _composition(audit: Audit) -> dict[str, Table]:
    table = audit.cohort.table
    decades = pd.cut(
        table["age"],
        [*range(0, 100, 10), np.inf],
        right=False,
        labels=[*(f"{start} to {start + 9}" for start in range(0, 90, 10)), "90 or more"],
    )
    sizes = audit.sizes["width"].astype(str) + " x " + audit.sizes["height"].astype(str)
    tables = {"Classes": cohort_table(audit.cohort)}
    if decades.notna().any():
        tables["Ages"] = _by_split("age", decades.cat.add_categories("missing").fillna("missing"), table["split"])
    for title, column in {"Sexes": "sex", "Sites": "site", "Data sets": SET_COLUMN, "Sources": "source"}.items():
        if column in table and table[column].ne("").any():
            tables[title] = _by_split(column, _commonest(table[column].replace("", "missing")), table["split"])
    tables["Image sizes"] = _by_split("width x height", _commonest(sizes), table["split"])
    by_class = [*audit.missing.groupby(table["label"]), ("all classes", audit.missing)]
    tables["Missing values"] = Table(
        ["class", *audit.missing], [[str(label), *(_share(rows[name]) for name in rows)] for label, rows in by_class]
    )
    tables["Dropped"] = _counts_table("reason", audit.dropped_reasons.to_frame("rows"))
    return tables


def _commonest(values: pd.Series) -> pd.Series:
    """As categories, commonest first, with the rare ones together."""
    ranked = values.value_counts().index.tolist()
    kept, rest = ranked[:_MOST_VALUES], f"{len(ranked) - _MOST_VALUES:,} others"
    return values.where(values.isin(kept), rest).astype(pd.CategoricalDtype(list(dict.fromkeys([*kept, rest]))))


def _by_split(name: str, values: pd.Series, splits: pd.Series) -> Table:
    counts = pd.crosstab(values, splits).filter(SPLITS).rename(columns=SPLIT_NAMES)
    return _counts_table(name, counts.assign(total=counts.sum(axis=1)))
