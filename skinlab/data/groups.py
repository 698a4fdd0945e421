"""Which images belong together, and must stay on one side of every split."""

import numpy as np
import pandas as pd
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components


def _links(table: pd.DataFrame) -> dict[str, pd.Series]:
    """Rows that share a non-empty key are linked."""
    # Lesions may be numbered anew for each patient, so a lesion id links only where a patient id is absent.
    ownerless = table["lesion"].isin(table["lesion"][table["patient"] == ""])
    return {
        "patient": table["patient"],
        "lesion": table["lesion"].where(ownerless, ""),
        "identical file": table.get("content", pd.Series("", table.index)),
    }


def find_groups(table: pd.DataFrame) -> tuple[pd.Series, str]:
    """Each row's group, named after its first lesion, patient or image, and what the groups rest on."""
    rows = np.arange(len(table))
    sources, targets, used = [rows], [rows], []
    for kind, keys in _links(table).items():
        known = (keys != "").to_numpy()
        first = pd.Series(rows[known]).groupby(keys[known].to_numpy()).transform("first").to_numpy()
        sources.append(rows[known])
        targets.append(first)
        if (first != rows[known]).any() or (known.any() and kind in table):
            used.append(kind)
    edges = np.concatenate(sources), np.concatenate(targets)
    graph = coo_array((np.ones(len(edges[0])), edges), shape=(len(rows), len(rows)))
    component = connected_components(graph, directed=False)[1]

    names = table["patient"].where(table["patient"] != "", table["lesion"])
    names = names.where(names != "", table["image_id"])
    smallest = names.groupby(component).transform("min")
    # Patient 7 and image 7 are different groups.
    clash = pd.Series(component, table.index).groupby(smallest).transform("nunique") > 1
    first_image = table["image_id"].groupby(component).transform("min")
    return smallest.where(~clash, smallest + " (" + first_image + ")"), " and ".join(used) or "image"


def crossing(groups: pd.Series, splits: pd.Series) -> pd.Series:
    """The rows whose group lies in more than one split."""
    return splits.groupby(groups).transform("nunique") > 1
