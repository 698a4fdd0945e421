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


def deal(groups: pd.Series, labels: pd.Series, shares: Mapping[str, float], seed: int) -> pd.Series:
    """Each row's part. It depends on the groups, labels and seed, and not on the order of the rows.

    A class reaches every part if it has enough groups; if not, the parts listed first get it.
    """
    shares = {name: share for name, share in shares.items() if share > 0}
    group_of_row, names = pd.factorize(groups, sort=True)
    class_of_row = pd.factorize(labels, sort=True)[0]
    attempts = []
    # Groups that hold several classes can block each other, which another order resolves.
    for attempt in range(_ATTEMPTS):
        tickets = [hashlib.sha256(f"{seed} {attempt} {name}".encode()).digest() for name in names]
        rank_of_row = np.argsort(np.argsort(np.array(tickets)))[group_of_row]
        counts = csc_array((np.ones(len(groups)), (rank_of_row, class_of_row)))
        part_of_group, gaps = _deal_in_order(counts, np.array(list(shares.values())))
        attempts.append((gaps, part_of_group[rank_of_row]))
        if not gaps:
            break
    parts = min(attempts, key=lambda result: result[0])[1]
    return pd.Series(np.array(list(shares))[parts], groups.index)


def _deal_in_order(counts: csc_array, shares: NDArray) -> tuple[NDArray, int]:
    """`counts` is groups x classes. Returns each group's part, and how often a part lacks a class needlessly."""
    part = np.full(counts.shape[0], _UNDEALT)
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
    return part, gaps
