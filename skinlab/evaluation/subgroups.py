"""Turns a column of the cohort into a few subgroups."""

import numpy as np
import pandas as pd

MOST_LEVELS = 20
_AGE_BANDS = {"under 45": 45, "45 to 59": 60, "60 to 74": 75, "75 and over": np.inf}


def subgroups(column: pd.Series) -> pd.Categorical:
    """Ages fall into bands, and other numbers into quartiles if they are many. No image is left out."""
    if not pd.api.types.is_numeric_dtype(column):
        column = column.fillna("")
        counts = column[column != ""].value_counts().sort_index().sort_values(ascending=False, kind="stable")
        names = list(counts.index)
        if len(names) > MOST_LEVELS:
            rest = f"({len(names) - MOST_LEVELS + 1:,} others)"
            names = [*names[: MOST_LEVELS - 1], rest]
            column = column.where(column.isin(["", *names]), rest)
        levels = pd.Categorical(column.where(column != ""), names)
    elif column.name == "age":
        levels = pd.cut(column, [-np.inf, *_AGE_BANDS.values()], right=False, labels=list(_AGE_BANDS)).array
    elif column.nunique() > MOST_LEVELS:
        levels = pd.qcut(column, 4, duplicates="drop").array.rename_categories(str)
    else:
        levels = pd.Categorical(column).rename_categories(lambda number: f"{number:.12g}")
    missing = "(missing)"
    if missing not in levels.categories:
        levels = levels.add_categories(missing)
    return levels.fillna(missing).remove_unused_categories()
