"""Turns a column of the cohort into a few subgroups."""

import numpy as np
import pandas as pd

from skinlab.data.vocabulary import MISSING, each, numbers_in, plain

MOST_LEVELS = 20
_AGE_BANDS = {"under 45": 45, "45 to 59": 60, "60 to 74": 75, "75 and over": np.inf}
_MISSING_LEVEL = "(missing)"


def subgroups(column: pd.Series) -> pd.Categorical:
    """Ages fall into bands, and other numbers into quartiles if they are many. No image is left out."""
    levels = _of_numbers(column) if pd.api.types.is_numeric_dtype(column) else _of_text(column.fillna(""))
    if _MISSING_LEVEL not in levels.categories:
        levels = levels.add_categories(_MISSING_LEVEL)
    return levels.fillna(_MISSING_LEVEL).remove_unused_categories()


def _of_numbers(column: pd.Series) -> pd.Categorical:
    if column.name == "age":
        return pd.cut(column, [-np.inf, *_AGE_BANDS.values()], right=False, labels=list(_AGE_BANDS)).array
    if column.nunique() > MOST_LEVELS:
        return pd.qcut(column, 4, duplicates="drop").array.rename_categories(str)
    return pd.Categorical(column).rename_categories(lambda number: f"{number:.12g}")


def _of_text(column: pd.Series) -> pd.Categorical:
    """The commonest values first, and the rarest joined."""
    counts = column[column != ""].value_counts().sort_index().sort_values(ascending=False, kind="stable")
    names = list(counts.index)
    if len(names) > MOST_LEVELS:
        numbers = numbers_in(column)  # data.keep carries a measurement as text
        if each(column[numbers.isna()], plain).isin(MISSING).all():
            return _of_numbers(numbers)
        rest = f"({len(names) - MOST_LEVELS + 1:,} others)"
        names = [*names[: MOST_LEVELS - 1], rest]
        column = column.where(column.isin(["", *names]), rest)
    return pd.Categorical(column.where(column != ""), names)
