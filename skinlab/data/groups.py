"""Which images belong together, and must stay on one side of every split."""

from collections.abc import Iterable

import numpy as np
import pandas as pd
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from skinlab.data.cohort import SPLITS, Cohort
from skinlab.data.vocabulary import isic_id


def linked(keys: Iterable[pd.Series]) -> pd.Series:
    """A number for each set of rows that are joined, directly or in a chain, by sharing a non-empty key."""
    keys = list(keys)
    rows, nodes, size = [], [], len(keys[0])
    for key in keys:
        known = np.flatnonzero(key.fillna("").to_numpy() != "")
        codes, values = pd.factorize(key.iloc[known])
        rows.append(known)
        nodes.append(size + codes)
        size += len(values)
    edges = np.concatenate(rows), np.concatenate(nodes)
    graph = coo_array((np.ones(len(edges[0])), edges), shape=(size, size))
    return pd.Series(connected_components(graph, directed=False)[1][: len(keys[0])], keys[0].index)


def smallest(names: pd.Series, sets: pd.Series) -> pd.Series:
    """For each row, the first name in its set. pandas is far quicker at this with numbers than with text."""
    codes, values = pd.factorize(names, sort=True)
    return pd.Series(values[pd.Series(codes).groupby(sets.to_numpy()).transform("min")], names.index)


def _image_keys(table: pd.DataFrame) -> dict[str, pd.Series]:
    return {
        "identical file": table.get("content", pd.Series("", table.index)),
        "known duplicate": table.get("duplicate", pd.Series("", table.index)),
        "ISIC id": table["image_id"].map(isic_id),
    }


def same_image(table: pd.DataFrame) -> pd.Series:
    """For each row, the first id among the files with its bytes or its ISIC id, and its known duplicates."""
    return smallest(table["image_id"], linked(_image_keys(table).values()))


def find_groups(table: pd.DataFrame, *further: pd.Series) -> tuple[pd.Series, str]:
    """Each row's group, named after its first lesion, patient or image, and what the groups rest on.

    Rows are also joined by sharing one of the `further` keys, such as the groups that they had before.
    """
    # Lesions may be numbered anew for each patient, so a lesion id links only where a patient id is absent.
    ownerless = table["lesion"].isin(table["lesion"][table["patient"] == ""])
    keys = {"patient": table["patient"], "lesion": table["lesion"].where(ownerless, "")} | _image_keys(table)
    known = {kind: key[key != ""] for kind, key in keys.items()}
    used = [kind for kind, key in known.items() if (len(key) if kind in table else not key.is_unique)]
    sets = linked([*keys.values(), *further])

    names = table["patient"].where(table["patient"] != "", table["lesion"])
    names = smallest(names.where(names != "", table["image_id"]), sets)
    # Patient 7 and image 7 are different groups.
    if (clash := crossing(names, sets)).any():
        names[clash] += " (" + smallest(table["image_id"][clash], sets[clash]) + ")"
    return names, " and ".join(used) or "image"


def lesion_keys(table: pd.DataFrame) -> pd.Series:
    """Lesions may be numbered anew for each patient. Empty without a lesion id."""
    return (table["patient"] + "\n" + table["lesion"]).where(table["lesion"] != "", "")


def lesion_numbers(table: pd.DataFrame) -> np.ndarray:
    """Each image's lesion, numbered from 0. An image without a lesion id is a lesion of its own."""
    ids = table.reindex(columns=["group", "patient", "lesion", "label"], fill_value="").fillna("")
    ids["alone"] = table["image_id"].where(ids["lesion"] == "", "")
    return ids.groupby(list(ids), sort=False).ngroup().to_numpy()


def crossing(groups: pd.Series, splits: pd.Series) -> pd.Series:
    """The rows whose group lies in more than one split."""
    return splits.groupby(groups, sort=False).transform("nunique") > 1


def furthest_split(groups: pd.Series, splits: pd.Series) -> pd.Series:
    """For each row, the split furthest from training that its group has. It is empty if the group has none."""
    names = pd.Index(["", *SPLITS])
    furthest = pd.Series(names.get_indexer(splits), splits.index).groupby(groups, sort=False).transform("max")
    return pd.Series(names[furthest], splits.index)


def without_leaks(cohort: Cohort, split: pd.Series, furthest: pd.Series | None = None) -> Cohort:
    """Applies a split that was decided elsewhere. Where it divides a group, the side nearer to training gives way."""
    furthest = furthest_split(cohort.table["group"], split) if furthest is None else furthest
    leaking = (split != furthest) & (split != "")
    cohort = cohort.with_columns(split=furthest)
    if not leaking.any():
        return cohort
    return cohort.without(leaking, "its group is also in " + furthest[leaking]).noting(
        f"{leaking.sum():,} image(s) are left out, because their group is also held out. dropped.csv lists them."
    )
