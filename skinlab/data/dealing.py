"""Deals whole groups into parts of given sizes, keeping the classes' proportions in each.

scikit-learn's grouped splitters make equal folds only, and can leave a rare class out of one.
"""

import hashlib
from collections.abc import Mapping

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy.sparse import csc_array

_ATTEMPTS = 20
_UNDEALT = -1


def _ranks(groups: pd.Series, seed: str) -> NDArray:
    """Each row's group's place in a random order, in which no group depends on another."""
    group_of_row, names = pd.factorize(groups)
    tickets = [hashlib.sha256(f"{seed} {name}".encode()).digest() for name in names.tolist()]
    return np.argsort(np.argsort(np.array(tickets)))[group_of_row]


def leading_share(groups: pd.Series, labels: pd.Series, share: float, seed: int | str) -> pd.Series:
    """The rows of whole groups that hold about `share` of each class. A smaller share is part of a larger one."""
    rows = pd.DataFrame({"rank": _ranks(groups, f"{seed} share"), "label": pd.factorize(labels)[0]}, groups.index)
    by_class = rows.sort_values("rank").groupby("label")
    ahead = by_class.cumcount() / by_class["rank"].transform("size")
    return ahead.groupby(rows["rank"]).transform("min")[groups.index] < share


def deal(
    groups: pd.Series, labels: pd.Series, shares: Mapping[str, float], seed: int | str, fixed: pd.Series | None = None
) -> pd.Series:
    """Each row's part. It depends on the groups, labels and seed, and not on the order of the rows.

    A class reaches every part if it has enough groups; if not, the parts listed first get it.
    Rows whose group has a `fixed` part keep it, and the others make up the shares.
    """
    shares = {name: share for name, share in shares.items() if share > 0}
    names = pd.Index(list(shares))
    given = np.full(len(groups), _UNDEALT) if fixed is None else names.get_indexer(fixed)
    class_of_row = pd.factorize(labels, sort=True)[0]
    attempts = []
    # Groups that hold several classes can block each other, which another order resolves.
    for attempt in range(_ATTEMPTS):
        rank_of_row = _ranks(groups, f"{seed} {attempt}")
        counts = csc_array((np.ones(len(groups)), (rank_of_row, class_of_row)))
        part_of_group = np.empty(counts.shape[0], int)
        part_of_group[rank_of_row] = given
        gaps = _deal_in_order(counts, np.array(list(shares.values())), part_of_group)
        attempts.append((gaps, part_of_group[rank_of_row]))
        if not gaps:
            break
    parts = min(attempts, key=lambda result: result[0])[1]
    dealt = pd.Series(names[parts], groups.index)
    return dealt if fixed is None else fixed.where(fixed != "", dealt)


def _deal_in_order(counts: csc_array, shares: NDArray, part: NDArray) -> int:
    """`counts` is groups x classes. Fills in each group's `part`, and tells how often one lacks a class needlessly."""
    columns = zip(
        np.split(counts.indices, counts.indptr[1:-1]), np.split(counts.data, counts.indptr[1:-1]), strict=True
    )
    rarest_first = sorted(columns, key=lambda column: len(column[0]))

    for members, _ in rarest_first:
        lacking = np.setdiff1d(np.arange(len(shares)), part[members])
        free = members[part[members] == _UNDEALT][: len(lacking)]
        part[free] = lacking[: len(free)]

    gaps = 0
    for members, images in rarest_first:
        free = part[members] == _UNDEALT
        held = np.bincount(part[members[~free]], images[~free], minlength=len(shares))
        wanted = np.maximum(shares / shares.sum() * images.sum() - held, 0)
        if free.any():
            limits = np.cumsum(wanted) / wanted.sum() * images[free].sum()
            middles = np.cumsum(images[free]) - images[free] / 2
            part[members[free]] = np.searchsorted(limits[:-1], middles)
        gaps += len(np.setdiff1d(np.arange(min(len(members), len(shares))), part[members]))
    return gaps
