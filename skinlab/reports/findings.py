"""Turns the rows of an assessment into tables to read, and into tables of plain numbers."""

from collections.abc import Iterable, Sequence
from itertools import groupby
from typing import Any, Self

import numpy as np
import pandas as pd

from skinlab.evaluation.assessment import HEADLINES, Row
from skinlab.evaluation.bootstrap import Estimate
from skinlab.reports.tables import RATE_NAMES, SPLIT_NAMES, Table, rate

TITLES = RATE_NAMES | {
    "auroc_macro": "AUROC, macro",
    "f1_macro": "F1, macro",
    "mcc": "MCC",
    "malignant_auroc": "Malignant AUROC",
    "train": "Training",
    "val": "Validation",
    "auroc_difference": "AUROC difference",
    "ece": "ECE",
    "unit": "Scored per",
    "aim": "Aim on validation",
    "p": "p",
    "p_holm": "p, Holm",
    "p_exact": "p, exact",
    "p_exact_holm": "p, exact, Holm",
    "chi_square": "Chi-square",
    "p_chi_square": "p, chi-square",
    "p_chi_square_holm": "p, chi-square, Holm",
}


class Cell(str):
    """A number and its interval or spread. A page sets the second part in smaller type."""

    main: str
    aside: str

    def __new__(cls, main: str, aside: str) -> Self:
        cell = super().__new__(cls, f"{main} {aside}")
        cell.main, cell.aside = main, aside
        return cell


def title(key: str) -> str:
    split, _, score = key.partition("_")
    if split in ("val", "test") and score in HEADLINES:
        return f"{title(score)} on {SPLIT_NAMES[split]}"
    return TITLES.get(key) or key.replace("_", " ").capitalize()


def interval(estimate: Estimate) -> str:
    return f"{rate(estimate.low)} to {rate(estimate.high)}"


def cell(key: str, value: Any) -> str:
    if isinstance(value, str):
        return value
    if isinstance(value, Estimate):
        return "-" if np.isnan(value.value) else Cell(rate(value.value), f"({interval(value)})")
    if isinstance(value, int):
        return f"{value:,}"
    if value is not None and key.partition("_")[0] == "p" and value < 0.001:
        return "<0.001"
    return f"{value:.3g}" if key == "threshold" else rate(value)


def _keys(rows: Iterable[Row]) -> list[str]:
    return list(dict.fromkeys(key for row in rows for key in row))


def readable(rows: Sequence[Row], without: Iterable[str] = ()) -> Table:
    keys = [key for key in _keys(rows) if key not in without]
    return Table([title(key) for key in keys], [[cell(key, row.get(key)) for key in keys] for row in rows])


def subgroup_tables(rows: Sequence[Row]) -> dict[str, Table]:
    """One for each column that the rows are about."""
    by_column = groupby(rows, key=lambda row: row["column"])
    return {column: readable(list(part), without=["column"]) for column, part in by_column}


def numbers(rows: Sequence[Row]) -> pd.DataFrame:
    """An estimate becomes three columns: `name`, `name_low` and `name_high`."""

    def spread_out(key: str, value: Any) -> Row:
        if isinstance(value, Estimate):
            return {key: value.value, f"{key}_low": value.low, f"{key}_high": value.high}
        return {key: value}

    return pd.DataFrame([{k: v for item in row.items() for k, v in spread_out(*item).items()} for row in rows])
