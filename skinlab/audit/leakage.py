"""What held-out images share with training, and which pairs a split can safely keep together."""

import numpy as np
import pandas as pd
from scipy.cluster.hierarchy import DisjointSet

from skinlab.data.groups import lesion_keys, same_image

_BEYOND_DOUBT = 0.5
_MOST_GROUPS_CHAINED = 10


def judged(pairs: pd.DataFrame, table: pd.DataFrame) -> pd.DataFrame:
    """Adds each end's `label`, `lesion`, `split` and `path`, and the flags `same_lesion`, `same_group`, `listed`.

    One wrong link merges two whole groups, so a weak pair is not `listed` if it would lengthen a long chain.
    """
    rows = table.assign(lesion_key=lesion_keys(table)).set_index("image_id")
    a, b = (rows.loc[pairs[f"image_{end}"]].set_axis(pairs.index) for end in "ab")
    chains, listed = DisjointSet([*a["group"], *b["group"]]), []
    for first, second, similarity in zip(a["group"], b["group"], pairs["similarity"], strict=True):
        short = chains.subset_size(first) + chains.subset_size(second) <= _MOST_GROUPS_CHAINED
        listed.append(short or similarity >= _BEYOND_DOUBT or chains.connected(first, second))
        if listed[-1]:
            chains.merge(first, second)
    shown = ["label", "lesion", "split", "path"]
    return pairs.join([a[shown].add_suffix("_a"), b[shown].add_suffix("_b")]).assign(
        same_lesion=(a["lesion_key"] == b["lesion_key"]) & (a["lesion_key"] != ""),
        same_group=a["group"] == b["group"],
        listed=np.array(listed, bool),
    )


def links(table: pd.DataFrame, pairs: pd.DataFrame) -> pd.DataFrame:
    """A column for each way in which images belong together. Rows with the same non-empty key do."""
    listed, groups = pairs[pairs["listed"] & (pairs["kind"] != "possible")], table.set_index("image_id")["group"]
    keys = pd.DataFrame(
        {
            "patient": table["patient"],
            "lesion": lesion_keys(table),
            "file": same_image(table),
            "pixels": _merged(table["image_id"], listed["image_a"], listed["image_b"]),
            "any": _merged(table["group"], groups[listed["image_a"]], groups[listed["image_b"]]),
        }
    )
    return keys.loc[:, keys.ne("").any()]


def leaks(keys: pd.DataFrame, split: pd.Series, part: str) -> pd.DataFrame:
    """For each image of a held-out part, which of its `links` lead to a training image."""
    train, held_out = keys[split == "train"], keys[split == part]
    return pd.DataFrame({name: held_out[name].isin(train[name]) & (held_out[name] != "") for name in keys})


def _merged(names: pd.Series, first: pd.Series, second: pd.Series) -> pd.Series:
    sets = DisjointSet([*first, *second])
    for pair in zip(first, second, strict=True):
        sets.merge(*pair)
    return names.map(lambda name: sets[name] if name in sets else name)  # noqa: SIM401 - it has no `get`
